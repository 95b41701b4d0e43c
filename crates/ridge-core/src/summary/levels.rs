//! The rows split into their indicators Z and the rest R, with the sums that eliminating Z takes.
//!
//! Nothing is centred. R ends with a column of ones instead, which keeps ZᵀZ diagonal.

use std::ops::Range;

use crate::data::Sparse;
use crate::design::{Indicators, Panel};
use crate::linalg::Mat;

pub(crate) struct Levels {
    /// The columns of Z.
    pub columns: Range<usize>,
    /// R, a row for each row that counts.
    pub rest: Sparse<'static>,
    pub weights: Vec<f64>,
    /// For each level, its rows and their z. The last row of this has those with no level, and z = 0.
    pub members: Sparse<'static>,
    /// The diagonal of ZᵀWZ.
    pub squares: Vec<f64>,
    /// ZᵀWR.
    pub sums: Sparse<'static>,
    /// The lower triangle of RᵀWR.
    pub gram: Mat,
}

impl Levels {
    /// `shifted` is `x` with its large means taken out, which the column of ones makes up for.
    pub fn new(
        indicators: Indicators,
        x: &Sparse<'_>,
        shifted: &Sparse<'_>,
        panel: Panel<'_>,
    ) -> Levels {
        let (columns, count) = (indicators.start..indicators.end, indicators.len());
        let width = x.cols() - count + 1;
        let (mut rest, mut own) = (Sparse::empty(width), Sparse::empty(count + 1));
        for i in 0..panel.len {
            let others = shifted.entries(panel.row(i)).filter(|(j, _)| !columns.contains(j));
            let placed =
                others.map(|(j, value)| (if j < columns.start { j } else { j - count }, value));
            rest.push_row(placed.chain([(width - 1, 1.0)]));
            let level = x.entries(panel.row(i)).find(|(j, _)| columns.contains(j));
            own.push_row([level.map_or((count, 0.0), |(j, z)| (j - columns.start, z))].into_iter());
        }
        let (members, weights) =
            (own.transposed(), Vec::from_iter((0..panel.len).map(|i| panel.weight(i))));
        let mut gram = Mat::zeros(width, width);
        weights.iter().enumerate().for_each(|(i, &weight)| rest.add_outer(i, weight, &mut gram));
        let (mut sums, mut sum, mut met) = (Sparse::empty(width), vec![None; width], Vec::new());
        for level in 0..=count {
            for (i, z) in members.entries(level) {
                for (j, value) in rest.entries(i) {
                    met.extend(sum[j].is_none().then_some(j));
                    *sum[j].get_or_insert(0.0) += weights[i] * z * value;
                }
            }
            met.sort_unstable();
            sums.push_row(met.drain(..).map(|j| (j, sum[j].take().unwrap_or(0.0))));
        }
        let square = |level| members.entries(level).map(|(i, z)| weights[i] * z * z).sum();
        let squares = (0..count).map(square).collect();
        Levels { columns, rest, weights, members, squares, sums, gram }
    }

    /// The row and its z, if `level` has just one.
    pub fn only_row(&self, level: usize) -> Option<(usize, f64)> {
        let is_alone = level < self.columns.len() && self.members.row(level).0.len() == 1;
        self.members.entries(level).next().filter(|&(_, z)| is_alone && z != 0.0)
    }

    /// The entries of a vector over the columns of X that belong to R, and `last` for its ones.
    pub fn others(&self, all: &[f64], last: f64) -> Vec<f64> {
        [&all[..self.columns.start], &all[self.columns.end..], &[last]].concat()
    }
}
