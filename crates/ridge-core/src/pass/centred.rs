//! The rows less their means, and products with them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Pace, Panel, Source};
use crate::context::Context;
use crate::data::{Features, Shift, Sparse};
use crate::error::Result;
use crate::linalg::double::Double;
use crate::linalg::vector::{add_scaled, dot, simd};
use crate::linalg::{Buffer, Mat};

/// The means of [X Y], each as the sum of a value from the data and a small offset.
///
/// One `f64` would round a mean of 1e9 by 1e-7, however small the spread around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Centre {
    pub origin: Vec<f64>,
    pub offset: Vec<f64>,
}

impl Centre {
    pub fn zeros(columns: usize) -> Centre {
        Centre { origin: vec![0.0; columns], offset: vec![0.0; columns] }
    }

    pub fn shift(&self, columns: Range<usize>) -> Shift<'_> {
        Shift { origin: &self.origin[columns.clone()], offset: &self.offset[columns] }
    }

    pub fn means(&self) -> Vec<f64> {
        self.origin.iter().zip(&self.offset).map(|(origin, offset)| origin + offset).collect()
    }

    /// These means less those of `other`.
    pub fn less(&self, other: &Centre) -> Vec<f64> {
        let gap =
            |j: usize| (self.origin[j] - other.origin[j]) + (self.offset[j] - other.offset[j]);
        (0..self.origin.len()).map(gap).collect()
    }

    /// ȳ − intercept − x̄·β: the mean residual, without cancellation.
    pub fn misfit(&self, target: usize, intercept: f64, beta: &[f64]) -> f64 {
        let (p, Shift { origin, offset }) = (beta.len(), self.shift(0..beta.len()));
        let fit = simd(
            #[inline(always)]
            || Double::dot(origin, beta).plus(dot(offset, beta)).plus(intercept),
        );
        -fit.plus(-self.origin[p + target]).plus(-self.offset[p + target]).value()
    }
}

/// Centring for a sparse matrix: X − 1x̄ᵀ is `shifted`, or else X itself, less 1·`mean`ᵀ.
pub(crate) struct SparseCentre {
    shifted: Option<Sparse<'static>>,
    pub mean: Vec<f64>,
}

impl SparseCentre {
    /// A column whose mean dwarfs its spread would cancel if centred implicitly. It has few
    /// zeros anyway, so it is centred in a copy.
    pub fn new(x: &Sparse<'_>, centre: &Centre, variance: impl Fn(usize) -> f64) -> Self {
        let mut mean = centre.means();
        mean.truncate(x.cols());
        let explicit: Vec<usize> =
            (0..x.cols()).filter(|&j| mean[j] * mean[j] > 16.0 * variance(j)).collect();
        explicit.iter().for_each(|&j| mean[j] = 0.0);
        let shifted = (!explicit.is_empty()).then(|| {
            // Repeats are summed in this order, which gives (x − origin) − offset.
            Sparse::from_rows(x.rows(), x.cols(), |i, row| {
                row.extend(x.entries(i));
                row.extend(explicit.iter().map(|&j| (j, -centre.origin[j])));
                row.extend(explicit.iter().map(|&j| (j, -centre.offset[j])));
            })
        });
        SparseCentre { shifted, mean }
    }

    pub fn matrix<'a>(&'a self, original: &'a Sparse<'a>) -> &'a Sparse<'a> {
        self.shifted.as_ref().unwrap_or(original)
    }
}

/// Rows with a centre, which for held-out rows is that of the training rows.
#[derive(Clone, Copy)]
pub(crate) struct Centred<'a> {
    pub context: &'a Context,
    pub source: &'a Source<'a>,
    pub centre: &'a Centre,
    pub sparse: Option<&'a SparseCentre>,
}

/// A panel in other coordinates.
#[derive(Clone, Default)]
pub(crate) struct Projected {
    /// The centred features times each direction.
    pub z: Mat,
    /// The centred targets.
    pub y: Mat,
    pub weights: Vec<f64>,
    pub source_rows: Vec<usize>,
}

impl Projected {
    /// Takes all but `z` from `panel`.
    pub fn describe(&mut self, panel: Panel<'_>, centre: &Centre) {
        let (p, t) = (panel.data.x.cols(), panel.data.y.cols());
        self.y.reshape(panel.len, t);
        panel.load(centre, p..p + t, self.y.view_mut());
        self.weights.clear();
        self.weights.extend((0..panel.len).map(|i| panel.weight(i)));
        self.source_rows.clear();
        self.source_rows.extend((0..panel.len).map(|i| panel.source_row(i)));
    }

    pub fn joined(mut self, other: Projected) -> Projected {
        self.z.append(&other.z);
        self.y.append(&other.y);
        self.weights.extend(other.weights);
        self.source_rows.extend(other.source_rows);
        self
    }

    pub fn pick(&self, rows: &[usize]) -> Projected {
        Projected {
            z: self.z.pick_rows(rows),
            y: self.y.pick_rows(rows),
            weights: rows.iter().map(|&i| self.weights[i]).collect(),
            source_rows: rows.iter().map(|&i| self.source_rows[i]).collect(),
        }
    }
}

impl<'a> Centred<'a> {
    /// The sparse matrix behind `panel` and the means still to take from it.
    pub fn sparse_parts<'b>(&self, panel: &Panel<'b>) -> Option<(&'b Sparse<'b>, &'b [f64])>
    where
        'a: 'b,
    {
        match (&panel.data.x, self.sparse) {
            (Features::Sparse(x), Some(centre)) => Some((centre.matrix(x), &centre.mean)),
            _ => None,
        }
    }

    /// Folds over panels projected on the rows of `directions`.
    /// `flops_per_row` is the work of `step`, and `width` the columns of its largest buffer.
    pub fn project<S: Send>(
        &self,
        directions: &Mat,
        (flops_per_row, width): (usize, usize),
        start: impl Fn() -> S,
        step: impl Fn(&mut S, &Projected) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let (count, p) = (directions.rows(), directions.cols());
        let serial = self.context.serial();
        let by_feature = directions.transposed();
        let mean_fit: Option<Vec<f64>> = self
            .sparse
            .map(|centre| directions.iter_rows().map(|v| -dot(v, &centre.mean)).collect());
        let stored = self.source.sparse_row_length().map_or(p, |length| 8 * length);
        let pace =
            Pace::new(stored.min(p).max(count).max(width), 2 * stored * count + flops_per_row);
        let begin = || (start(), Buffer::default(), Projected::default());
        let lanes = self.source.fold(&self.context.threads, pace, begin, |lane, panel| {
            let (state, x, rows) = lane;
            if let (Some((x, _)), Some(mean_fit)) = (self.sparse_parts(&panel), &mean_fit) {
                rows.z.reshape(panel.len, count);
                simd(
                    #[inline(always)]
                    || {
                        for i in 0..panel.len {
                            let z = rows.z.row_mut(i);
                            z.copy_from_slice(mean_fit);
                            for (j, value) in x.entries(panel.row(i)) {
                                add_scaled(z, value, by_feature.row(j));
                            }
                        }
                    },
                );
            } else {
                panel.fill(self.centre, 0..p, x);
                serial.product_into(&mut rows.z, x.view(), by_feature.view());
            }
            rows.describe(panel, self.centre);
            step(state, rows)
        })?;
        Ok(lanes.into_iter().map(|lane| lane.0).collect())
    }
}
