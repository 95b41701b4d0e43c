//! A prediction, taken apart by groups of columns.

use super::{Model, TermModel};
use crate::data::Features;
use crate::error::{Error, Result, same_size};
use crate::linalg::{Mat, Threads};

/// Rows are copied about this many cells at a time.
const CELLS: usize = 1 << 18;

impl Model {
    /// Shows `visit` each of `rows` with its Σxβ over each group of columns: a row for each group,
    /// and a column for each target. `groups` has the group of each column, from 0.
    pub fn effects(
        &self,
        (x, rows): (&Features<'_>, &[usize]),
        groups: &[usize],
        mut visit: impl FnMut(usize, &mut Mat),
    ) -> Result<()> {
        same_size("features, as in the fit", self.coefficients.cols(), x.cols())?;
        same_size("groups, one for each column", x.cols(), groups.len())?;
        let count = groups.iter().max().map_or(0, |last| last + 1);
        let mut sums = Mat::zeros(count, self.coefficients.rows());
        for rows in parts(x, rows)? {
            let picked = x.pick_rows(rows);
            for (i, &row) in rows.iter().enumerate() {
                sums.as_mut_slice().fill(0.0);
                for (j, value) in picked.entries(i) {
                    let betas =
                        sums.row_mut(groups[j]).iter_mut().zip(self.coefficients.iter_rows());
                    betas.for_each(|(sum, beta)| *sum += value * beta[j]);
                }
                visit(row, &mut sums);
            }
        }
        Ok(())
    }
}

impl TermModel {
    /// As [`Model::effects`], with a group for each of the expansion's columns.
    pub fn effects(
        &self,
        (x, rows): (&Features<'_>, &[usize]),
        groups: &[usize],
        mut visit: impl FnMut(usize, &mut Mat),
    ) -> Result<()> {
        self.expansion.check()?;
        for rows in parts(x, rows)?.flat_map(|rows| rows.chunks(1024)) {
            let picked = Features::Sparse(x.pick_rows(rows));
            let columns = self.expansion.apply(&Threads::default(), None, &picked)?;
            let all = (&columns.features(picked)?, &*Vec::from_iter(0..rows.len()));
            self.model.effects(all, groups, |i, sums| visit(rows[i], sums))?;
        }
        Ok(())
    }
}

fn parts<'a>(x: &Features<'_>, rows: &'a [usize]) -> Result<std::slice::Chunks<'a, usize>> {
    match rows.iter().find(|&&row| row >= x.rows()) {
        Some(&row) => Err(Error::parameter("a row", row as f64, format!("below {}", x.rows()))),
        None => Ok(rows.chunks(CELLS.div_ceil(x.cols().max(1)))),
    }
}
