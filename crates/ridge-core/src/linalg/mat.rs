//! Core's own matrix, and the views that kernels work on.

use std::ops::{Index, IndexMut, Range};

use serde::{Deserialize, Serialize};

use super::vector::{add_scaled, add_squares, distance, dot, order_by, probe, simd};
use super::{PROBE_TOLERANCE, memory};
use crate::error::{Error, Result, same_size};

/// Transposing goes by tiles of this side, which stay in the L1 cache.
const TILE: usize = 16;

/// An owned matrix, stored row by row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<T>")]
pub struct Mat<T = f64> {
    rows: usize,
    cols: usize,
    values: Vec<T>,
}

#[derive(Deserialize)]
struct Unchecked<T> {
    rows: usize,
    cols: usize,
    values: Vec<T>,
}

impl<T> TryFrom<Unchecked<T>> for Mat<T> {
    type Error = Error;

    fn try_from(Unchecked { rows, cols, values }: Unchecked<T>) -> Result<Self> {
        same_size("values in the matrix", rows.saturating_mul(cols), values.len())?;
        Ok(Mat { rows, cols, values })
    }
}

impl<T: Copy + Default> Mat<T> {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Mat { rows, cols, values: memory::zeros(rows * cols) }
    }

    /// Takes `values` row by row.
    pub fn from_vec(rows: usize, cols: usize, values: Vec<T>) -> Result<Self> {
        Unchecked { rows, cols, values }.try_into()
    }

    /// The matrix whose cell (i, j) is `cell(i, j)`.
    pub fn from_fn(rows: usize, cols: usize, mut cell: impl FnMut(usize, usize) -> T) -> Self {
        let mut values = memory::with_capacity(rows * cols);
        for i in 0..rows {
            values.extend((0..cols).map(|j| cell(i, j)));
        }
        Mat { rows, cols, values }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// Row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> &[T] {
        &self.values[i * self.cols..][..self.cols]
    }

    /// Row `i`, to change.
    #[inline]
    pub fn row_mut(&mut self, i: usize) -> &mut [T] {
        &mut self.values[i * self.cols..][..self.cols]
    }

    /// The rows in order.
    pub fn iter_rows(&self) -> impl ExactSizeIterator<Item = &[T]> {
        (0..self.rows).map(|i| self.row(i))
    }

    /// A copy of column `j`.
    pub fn column(&self, j: usize) -> Vec<T> {
        self.iter_rows().map(|row| row[j]).collect()
    }

    /// All values, row by row.
    pub fn as_slice(&self) -> &[T] {
        &self.values
    }

    /// All values, row by row, to change.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Gives up the values, row by row.
    pub fn into_vec(self) -> Vec<T> {
        self.values
    }

    /// A view for a kernel to read.
    pub fn view(&self) -> MatRef<'_, T> {
        let Mat { rows, cols, values } = self;
        MatRef { values, rows: *rows, cols: *cols, stride: *cols, row_major: true }
    }

    /// A view for a kernel to write.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut { values: &mut self.values, rows: self.rows, cols: self.cols, stride: self.cols }
    }

    /// A transposed copy.
    pub fn transposed(&self) -> Self {
        let mut out = Mat::zeros(self.cols, self.rows);
        for top in (0..self.rows).step_by(TILE) {
            for j in 0..self.cols {
                for i in top..(top + TILE).min(self.rows) {
                    out.values[j * self.rows + i] = self.values[i * self.cols + j];
                }
            }
        }
        out
    }

    pub(crate) fn from_rows<R: AsRef<[T]>>(cols: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let rows = rows.into_iter();
        let values = memory::with_capacity(rows.size_hint().0 * cols);
        let mut matrix = Mat { rows: 0, cols, values };
        rows.for_each(|row| matrix.push_row(row.as_ref()));
        matrix
    }

    pub(crate) fn push_row(&mut self, row: &[T]) {
        assert_eq!(row.len(), self.cols);
        self.values.extend_from_slice(row);
        self.rows += 1;
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.append_view(other.view());
    }

    pub(crate) fn append_view(&mut self, other: MatRef<'_, T>) {
        assert_eq!(other.cols, self.cols);
        self.values.reserve(other.rows * other.cols);
        for i in 0..other.rows {
            match other.row_major {
                true => {
                    self.values.extend_from_slice(&other.values[i * other.stride..][..other.cols])
                }
                false => {
                    self.values.extend((0..other.cols).map(|j| other.values[j * other.stride + i]))
                }
            }
        }
        self.rows += other.rows;
    }

    /// Changes the shape and keeps the allocation. Rows survive only if `cols` is unchanged.
    pub(crate) fn reshape(&mut self, rows: usize, cols: usize) {
        self.values.resize(rows * cols, T::default());
        (self.rows, self.cols) = (rows, cols);
    }

    /// The first `cols` columns, in the same allocation.
    pub(crate) fn keep_columns(mut self, cols: usize) -> Self {
        for i in 1..self.rows {
            self.values.copy_within(i * self.cols..i * self.cols + cols, i * cols);
        }
        self.reshape(self.rows, cols);
        self
    }

    pub(crate) fn pick_rows(&self, rows: &[usize]) -> Self {
        Mat::from_rows(self.cols, rows.iter().map(|&i| self.row(i)))
    }

    pub(crate) fn pick_columns(&self, columns: &[usize]) -> Self {
        Mat::from_fn(self.rows, columns.len(), |i, j| self[(i, columns[j])])
    }

    /// Copies the lower triangle of the leading square over its upper one.
    pub(crate) fn mirror_lower(&mut self) {
        let size = self.cols.min(self.rows);
        for top in (0..size).step_by(TILE) {
            for left in (0..=top).step_by(TILE) {
                for j in left..(left + TILE).min(size) {
                    for i in top.max(j + 1)..(top + TILE).min(size) {
                        self[(j, i)] = self[(i, j)];
                    }
                }
            }
        }
    }
}

impl Mat {
    pub(crate) fn identity(size: usize) -> Mat {
        Mat::from_fn(size, size, |i, j| f64::from(i == j))
    }

    /// The sum of matrices of one shape, in order.
    pub(crate) fn sum(parts: impl IntoIterator<Item = Mat>) -> Mat {
        let add = |mut sum: Mat, part: Mat| {
            add_scaled(&mut sum.values, 1.0, &part.values);
            sum
        };
        parts.into_iter().reduce(add).unwrap_or_default()
    }

    pub(crate) fn side_by_side(rows: usize, parts: &[Mat]) -> Mat {
        let cols = parts.iter().map(Mat::cols).sum();
        let mut values = memory::with_capacity(rows * cols);
        for i in 0..rows {
            parts.iter().for_each(|part| values.extend_from_slice(part.row(i)));
        }
        Mat { rows, cols, values }
    }

    /// Multiplies column j by `factors[j]`, as far as those go.
    pub(crate) fn scale_columns(&mut self, factors: &[f64]) {
        for i in 0..self.rows {
            self.row_mut(i).iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
        }
    }

    /// The rows in the order of falling `keys`, and those keys.
    pub(crate) fn sorted_by_falling(&self, keys: &[f64]) -> (Mat, Vec<f64>) {
        let order = order_by(keys.len(), &|a, b| keys[b].total_cmp(&keys[a]));
        (self.pick_rows(&order), order.iter().map(|&k| keys[k]).collect())
    }

    /// This matrix's first columns times `v`.
    pub(crate) fn times(&self, v: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.rows];
        simd(
            #[inline(always)]
            || (0..self.rows).for_each(|i| out[i] = dot(&self.row(i)[..v.len()], v)),
        );
        out
    }

    /// The sum of the rows, each times its entry in `v`.
    pub(crate) fn transpose_times(&self, v: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.cols];
        simd(
            #[inline(always)]
            || (0..v.len()).for_each(|i| add_scaled(&mut out, v[i], self.row(i))),
        );
        out
    }

    pub(crate) fn column_squares(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.cols];
        self.iter_rows().for_each(|row| add_squares(&mut sums, row));
        sums
    }

    /// Whether QᵀQx = x for a fixed x.
    pub(crate) fn is_orthogonal(&self) -> bool {
        let x = probe(self.cols);
        distance(&self.transpose_times(&self.times(&x)), &x) <= PROBE_TOLERANCE
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.values.iter().fold(true, |all, value| all & value.is_finite())
    }
}

impl<T> Index<(usize, usize)> for Mat<T> {
    type Output = T;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &T {
        assert!(j < self.cols, "column out of range");
        &self.values[i * self.cols + j]
    }
}

impl<T> IndexMut<(usize, usize)> for Mat<T> {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        assert!(j < self.cols, "column out of range");
        &mut self.values[i * self.cols + j]
    }
}

/// A matrix that a kernel reads: row- or column-major, with a leading dimension.
#[derive(Clone, Copy, Debug)]
pub struct MatRef<'a, T = f64> {
    /// The memory, starting at cell (0, 0).
    pub values: &'a [T],
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// The distance between rows when `row_major`, and otherwise between columns.
    pub stride: usize,
    /// Whether each row is contiguous, as opposed to each column.
    pub row_major: bool,
}

impl<T: Copy + Default> MatRef<'_, T> {
    /// The transpose, over the same memory.
    pub fn t(self) -> Self {
        MatRef { rows: self.cols, cols: self.rows, row_major: !self.row_major, ..self }
    }

    /// The distances between rows and between columns.
    pub fn strides(&self) -> (usize, usize) {
        if self.row_major { (self.stride, 1) } else { (1, self.stride) }
    }

    /// An owned copy.
    pub fn to_mat(self) -> Mat<T> {
        let (down, across) = self.strides();
        Mat::from_fn(self.rows, self.cols, |i, j| self.values[i * down + j * across])
    }

    pub(crate) fn row_range(self, rows: Range<usize>) -> Self {
        assert!(rows.end <= self.rows);
        let start = (rows.start * self.strides().0).min(self.values.len());
        MatRef { values: &self.values[start..], rows: rows.len(), ..self }
    }

    pub(crate) fn col_range(self, cols: Range<usize>) -> Self {
        self.t().row_range(cols).t()
    }
}

/// A row-major matrix that a kernel writes.
#[derive(Debug)]
pub struct MatMut<'a, T = f64> {
    /// The memory, starting at cell (0, 0).
    pub values: &'a mut [T],
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// The distance between rows.
    pub stride: usize,
}

impl<T> MatMut<'_, T> {
    /// The part in `rows` and `cols`.
    pub fn block(&mut self, rows: Range<usize>, cols: Range<usize>) -> MatMut<'_, T> {
        assert!(rows.end <= self.rows && cols.end <= self.cols);
        let start = (rows.start * self.stride + cols.start).min(self.values.len());
        let values = &mut self.values[start..];
        MatMut { values, rows: rows.len(), cols: cols.len(), stride: self.stride }
    }
}
