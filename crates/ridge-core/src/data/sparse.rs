//! A validated sparse matrix.

use std::borrow::Cow;

use super::Real;
use crate::error::{Error, Result, within_limit};
use crate::linalg::{Mat, memory};

/// The most columns that a sparse matrix may have: solvers keep several vectors of that length.
const MAX_COLUMNS: usize = 100_000_000;

/// The integer types that may index a sparse matrix.
pub trait SparseIndex: Copy + TryInto<usize> + std::fmt::Display {
    /// The same memory as `u32`, if the layout allows. Negative values become huge ones.
    fn as_u32(_indices: &[Self]) -> Option<&[u32]> {
        None
    }
}

impl SparseIndex for usize {}
impl SparseIndex for u64 {}
impl SparseIndex for i64 {}

impl SparseIndex for u32 {
    fn as_u32(indices: &[u32]) -> Option<&[u32]> {
        Some(indices)
    }
}

impl SparseIndex for i32 {
    fn as_u32(indices: &[i32]) -> Option<&[u32]> {
        Some(pulp::bytemuck::cast_slice(indices))
    }
}

/// A sparse matrix, held row by row.
///
/// Indices may be unsorted, and repeated ones are summed. Sorted CSR input with 32-bit indices
/// and `f64` values is borrowed; any other part is converted once, in O(non-zeros).
#[derive(Clone, Debug)]
pub struct Sparse<'a> {
    cols: usize,
    starts: Cow<'a, [usize]>,
    // Invariant: below `cols`, and strictly increasing within a row.
    indices: Cow<'a, [u32]>,
    values: Cow<'a, [f64]>,
}

impl<'a> Sparse<'a> {
    /// Compressed sparse rows: row `i` owns the entries `starts[i]..starts[i + 1]`.
    pub fn csr<S: SparseIndex, I: SparseIndex, T: Real>(
        rows: usize,
        cols: usize,
        starts: &[S],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        Self::check_width(cols)?;
        Self::compressed([(rows, "row"), (cols, "column")], starts, indices, values)
    }

    /// Compressed sparse columns: column `j` owns the entries `starts[j]..starts[j + 1]`.
    pub fn csc<S: SparseIndex, I: SparseIndex, T: Real>(
        rows: usize,
        cols: usize,
        starts: &[S],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        Self::check_width(cols)?;
        let sides = [(cols, "column"), (rows, "row")];
        Ok(Self::compressed(sides, starts, indices, values)?.transposed())
    }

    fn check_width(cols: usize) -> Result<()> {
        within_limit("the number of sparse columns", cols, MAX_COLUMNS, "drop the empty ones")
    }

    fn compressed<S: SparseIndex, I: SparseIndex, T: Real>(
        [(lines, line), (length, entry)]: [(usize, &str); 2],
        starts: &[S],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        within_limit("a side of the sparse matrix", length, i32::MAX as usize, "split the data")?;
        let starts: Vec<usize> =
            starts.iter().map(|&start| start.try_into().unwrap_or(usize::MAX)).collect();
        let stored = indices.len().min(values.len());
        if starts.len().checked_sub(1) != Some(lines) {
            let found = starts.len();
            let cause = format!("{lines} {line}s need one more start than that, not {found}");
            return Err(Error::Sparse(cause));
        }
        if let Some(i) = (0..lines).find(|&i| starts[i] > starts[i + 1] || starts[i + 1] > stored) {
            let cause = format!("{line} {i} ends before it starts, or past the {stored} entries");
            return Err(Error::Sparse(cause));
        }
        let narrow = |&index: &I| index.try_into().map_or(u32::MAX, |j| j.min(length) as u32);
        let matrix = Sparse {
            cols: length,
            starts: starts.into(),
            indices: I::as_u32(indices)
                .map_or_else(|| indices.iter().map(narrow).collect(), Cow::from),
            values: T::as_f64(values)
                .map_or_else(|| values.iter().map(|&v| v.into()).collect(), Cow::from),
        };
        let mut ordered = true;
        for i in 0..lines {
            let row = matrix.row(i).0;
            let rising = row.iter().zip(row.iter().skip(1)).fold(true, |all, (a, b)| all & (a < b));
            ordered &= rising;
            let suspects = if rising { row.len().saturating_sub(1) } else { 0 }..row.len();
            if let Some(k) = suspects.into_iter().find(|&k| row[k] as usize >= length) {
                let index = indices[matrix.starts[i] + k];
                let cause = format!("{line} {i} names {entry} {index}, but there are {length}");
                return Err(Error::Sparse(cause));
            }
        }
        Ok(if ordered { matrix } else { matrix.sorted_and_summed() })
    }

    fn sorted_and_summed(&self) -> Sparse<'static> {
        Sparse::from_rows(self.rows(), self.cols, |i, row| row.extend(self.entries(i)))
    }

    /// Builds from `fill`, which lists the entries of each row in any order.
    pub(crate) fn from_rows(
        rows: usize,
        cols: usize,
        mut fill: impl FnMut(usize, &mut Vec<(usize, f64)>),
    ) -> Sparse<'static> {
        let (mut matrix, mut row) = (Sparse::empty(cols), Vec::new());
        for i in 0..rows {
            row.clear();
            fill(i, &mut row);
            row.sort_by_key(|entry| entry.0);
            let summed =
                |repeats: &[(usize, f64)]| (repeats[0].0, repeats.iter().map(|e| e.1).sum());
            matrix.push_row(row.chunk_by(|a, b| a.0 == b.0).map(summed));
        }
        matrix
    }

    pub(crate) fn empty(cols: usize) -> Sparse<'static> {
        Sparse { cols, starts: vec![0].into(), indices: vec![].into(), values: vec![].into() }
    }

    /// `entries` must come by rising column.
    pub(crate) fn push_row(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        let (indices, values) = (self.indices.to_mut(), self.values.to_mut());
        for (j, value) in entries {
            assert!(j < self.cols);
            indices.push(j as u32);
            values.push(value);
        }
        self.starts.to_mut().push(indices.len());
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The number of stored values.
    pub fn non_zeros(&self) -> usize {
        self.starts[self.rows()].saturating_sub(self.starts[0])
    }

    /// The columns and values stored in row `i`, by rising column.
    #[inline]
    pub fn entries(&self, i: usize) -> impl Iterator<Item = (usize, f64)> {
        let (indices, values) = self.row(i);
        indices.iter().zip(values).map(|(&j, &value)| (j as usize, value))
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Sparse<'static> {
        Sparse {
            cols: self.cols,
            starts: self.starts.into_owned().into(),
            indices: self.indices.into_owned().into(),
            values: self.values.into_owned().into(),
        }
    }

    pub(crate) fn borrowed(&self) -> Sparse<'_> {
        Sparse {
            cols: self.cols,
            starts: Cow::Borrowed(&self.starts),
            indices: Cow::Borrowed(&self.indices),
            values: Cow::Borrowed(&self.values),
        }
    }

    #[inline]
    pub(crate) fn row(&self, i: usize) -> (&[u32], &[f64]) {
        let span = self.starts[i]..self.starts[i + 1];
        (&self.indices[span.clone()], &self.values[span])
    }

    /// Row `i` times `vector`.
    #[inline]
    pub(crate) fn row_dot(&self, i: usize, vector: &[f64]) -> f64 {
        let (indices, values) = self.row(i);
        let (index_fours, value_fours) = (indices.as_chunks::<4>(), values.as_chunks::<4>());
        // Four sums, so that the additions do not wait for each other.
        let mut sums = [0.0; 4];
        for (indices, values) in index_fours.0.iter().zip(value_fours.0) {
            for k in 0..4 {
                sums[k] += values[k] * vector[indices[k] as usize];
            }
        }
        for (&j, value) in index_fours.1.iter().zip(value_fours.1) {
            sums[0] += value * vector[j as usize];
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// Adds `factor` times row `i` to `out`.
    #[inline]
    pub(crate) fn add_row(&self, i: usize, factor: f64, out: &mut [f64]) {
        self.entries(i).for_each(|(j, value)| out[j] += factor * value);
    }

    /// Adds `factor` times the outer product of row `i` to the lower triangle of `out`.
    pub(crate) fn add_outer(&self, i: usize, factor: f64, out: &mut Mat) {
        let (indices, values) = self.row(i);
        for (k, (a, value)) in self.entries(i).enumerate() {
            let (row, factor) = (out.row_mut(a), factor * value);
            indices[..=k]
                .iter()
                .zip(values)
                .for_each(|(&b, value)| row[b as usize] += factor * value);
        }
    }

    pub(crate) fn transposed(&self) -> Sparse<'static> {
        self.transposed_rows(self.rows(), |i| (i, 1.0))
    }

    /// The transpose of `count` rows, each of which `pick` names and gives a factor.
    pub(crate) fn transposed_rows(
        &self,
        count: usize,
        pick: impl Fn(usize) -> (usize, f64),
    ) -> Sparse<'static> {
        let mut starts = vec![0; self.cols + 2];
        for i in 0..count {
            self.row(pick(i).0).0.iter().for_each(|&j| starts[j as usize + 2] += 1);
        }
        (1..=self.cols).for_each(|j| starts[j + 1] += starts[j]);
        let stored = starts.pop().unwrap_or(0);
        let (mut indices, mut values) = (memory::zeros(stored), memory::zeros(stored));
        for i in 0..count {
            let (row, factor) = pick(i);
            for (j, value) in self.entries(row) {
                let next = &mut starts[j + 1];
                (indices[*next], values[*next]) = (i as u32, factor * value);
                *next += 1;
            }
        }
        let (starts, indices, values) = (starts.into(), indices.into(), values.into());
        Sparse { cols: count, starts, indices, values }
    }
}
