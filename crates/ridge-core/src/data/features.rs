//! A borrowed matrix of features, dense or sparse.

use std::ops::Range;

use super::{Dense, RowSet, Shift, Sparse};
use crate::error::{Array, Error, Result};
use crate::linalg::{Mat, MatMut};

/// A borrowed matrix of features.
#[derive(Clone, Debug)]
pub enum Features<'a> {
    /// Every cell is stored.
    Dense(Dense<'a>),
    /// Only the non-zeros are stored.
    Sparse(Sparse<'a>),
}

impl Features<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Features::Dense(x) => x.rows(),
            Features::Sparse(x) => x.rows(),
        }
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        match self {
            Features::Dense(x) => x.cols(),
            Features::Sparse(x) => x.cols(),
        }
    }

    pub(crate) fn borrowed(&self) -> Features<'_> {
        match self {
            Features::Dense(x) => Features::Dense(*x),
            Features::Sparse(x) => Features::Sparse(x.borrowed()),
        }
    }

    /// Runs of so many dense rows. Sparse rows stay together.
    pub(crate) fn parts(&self, height: usize) -> impl Iterator<Item = Features<'_>> {
        let height = if matches!(self, Features::Dense(_)) { height } else { usize::MAX };
        (0..self.rows()).step_by(height).map(move |top| match self {
            Features::Dense(x) => Features::Dense(x.row_range(top..x.rows().min(top + height))),
            Features::Sparse(_) => self.borrowed(),
        })
    }

    /// A copy of some rows.
    pub(crate) fn pick_rows(&self, rows: &[usize]) -> Sparse<'static> {
        Sparse::from_rows(rows.len(), self.cols(), |i, row| match self {
            Features::Dense(x) => row.extend((0..x.cols()).map(|j| (j, x.get(rows[i], j)))),
            Features::Sparse(x) => row.extend(x.entries(rows[i])),
        })
    }

    /// Whether panels of it are best laid out by column.
    pub(crate) fn prefers_columns(&self) -> bool {
        matches!(self, Features::Dense(x) if x.prefers_columns())
    }

    /// Writes the shifted `columns` of `rows` to the rows of `out`, or if `by_column`, which
    /// needs dense features, to its columns.
    pub(crate) fn load(
        &self,
        rows: RowSet<'_>,
        columns: Range<usize>,
        shift: Shift<'_>,
        out: MatMut<'_>,
        by_column: bool,
    ) {
        let x = match self {
            Features::Dense(x) => return x.columns(columns).load(rows, shift, out, by_column),
            Features::Sparse(x) => x,
        };
        let Shift { origin, offset } = shift;
        for i in 0..rows.len {
            let target = &mut out.values[i * out.stride..][..columns.len()];
            for ((cell, origin), offset) in target.iter_mut().zip(origin).zip(offset) {
                *cell = -origin - offset;
            }
            for (j, value) in x.entries(rows.row(i)).filter(|(j, _)| columns.contains(j)) {
                let j = j - columns.start;
                target[j] = (value - origin[j]) - offset[j];
            }
        }
    }

    /// The value in row `i` and column `j`.
    ///
    /// # Panics
    /// If there is no such row, or for dense features no such column.
    pub fn get(&self, i: usize, j: usize) -> f64 {
        match self {
            Features::Dense(x) => x.get(i, j),
            Features::Sparse(x) => {
                let (indices, values) = x.row(i);
                indices.binary_search(&(j as u32)).map_or(0.0, |k| values[k])
            }
        }
    }

    /// A dense copy of the rows in `rows`.
    pub(crate) fn copy_rows(&self, rows: Range<usize>) -> Mat {
        self.shifted_rows(rows, &vec![0.0; self.cols()])
    }

    /// The same, less `origin`.
    pub(crate) fn shifted_rows(&self, rows: Range<usize>, origin: &[f64]) -> Mat {
        let mut out = Mat::zeros(rows.len(), self.cols());
        let shift = Shift { origin, offset: &vec![0.0; self.cols()] };
        self.load(RowSet::run(rows), 0..self.cols(), shift, out.view_mut(), false);
        out
    }

    /// Fails at the first NaN or infinity in row `i`, which is that `row` of the caller's `array`.
    pub(crate) fn check_row(&self, i: usize, (array, row): (Array, usize)) -> Result<()> {
        let refuse = |(column, value)| Err(Error::NotFinite { array, row, column, value });
        self.first_not_finite(i).map_or(Ok(()), refuse)
    }

    /// The column and value of the first NaN or infinity in row `i`.
    pub(crate) fn first_not_finite(&self, i: usize) -> Option<(usize, f64)> {
        let bad = |cell: &(usize, f64)| !cell.1.is_finite();
        match self {
            Features::Dense(x) => (0..x.cols()).map(|j| (j, x.get(i, j))).find(bad),
            Features::Sparse(x) => x.entries(i).find(bad),
        }
    }
}
