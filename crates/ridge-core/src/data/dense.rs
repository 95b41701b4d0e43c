//! A borrowed dense matrix in any layout.

use std::marker::PhantomData;
use std::ops::Range;

use crate::error::{Result, same_size};
use crate::linalg::MatMut;

/// The number types that data may have: `f64`, and `f32`, which is widened a panel at a time.
pub trait Real: Copy + Into<f64> + Send + Sync + sealed::Sealed + 'static {}
impl Real for f64 {}
impl Real for f32 {}

mod sealed {
    #[derive(Clone, Copy, Debug)]
    pub enum Start {
        F64(*const f64),
        F32(*const f32),
    }

    pub trait Sealed: Sized {
        fn start(pointer: *const Self) -> Start;
        fn as_f64(values: &[Self]) -> Option<&[f64]>;
    }

    impl Sealed for f64 {
        fn start(pointer: *const f64) -> Start {
            Start::F64(pointer)
        }
        fn as_f64(values: &[f64]) -> Option<&[f64]> {
            Some(values)
        }
    }

    impl Sealed for f32 {
        fn start(pointer: *const f32) -> Start {
            Start::F32(pointer)
        }
        fn as_f64(_: &[f32]) -> Option<&[f64]> {
            None
        }
    }
}
use sealed::Start;

/// A borrowed dense matrix of `f64` or `f32`, with any strides.
///
/// It holds a pointer and not a slice, because the gaps in another library's view may be
/// uninitialised or borrowed by someone else.
#[derive(Clone, Copy, Debug)]
pub struct Dense<'a> {
    start: Start,
    rows: usize,
    cols: usize,
    row_stride: isize,
    col_stride: isize,
    borrow: PhantomData<&'a [f64]>,
}

// SAFETY: a `Dense` is a shared borrow of plain numbers, like `&[f64]`.
unsafe impl Send for Dense<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Dense<'_> {}

impl<'a> Dense<'a> {
    /// Views `values` row by row.
    pub fn row_major<T: Real>(values: &'a [T], rows: usize, cols: usize) -> Result<Self> {
        same_size("values in the matrix", rows.saturating_mul(cols), values.len())?;
        // SAFETY: the slice holds exactly rows × cols values.
        Ok(unsafe { Self::from_raw_parts(values.as_ptr(), rows, cols, cols as isize, 1) })
    }

    /// Views `values` column by column.
    pub fn column_major<T: Real>(values: &'a [T], rows: usize, cols: usize) -> Result<Self> {
        let by_column = Self::row_major(values, cols, rows)?;
        Ok(Dense { rows, cols, row_stride: 1, col_stride: rows as isize, ..by_column })
    }

    /// Views `values` as one column.
    pub fn column<T: Real>(values: &'a [T]) -> Self {
        // SAFETY: the cells are the elements of the slice.
        unsafe { Self::from_raw_parts(values.as_ptr(), values.len(), 1, 1, 1) }
    }

    /// Views another library's matrix. Strides count elements and may be zero or negative.
    ///
    /// # Safety
    /// For `'a`, `start + i·row_stride + j·col_stride` must be aligned, initialised and not
    /// written to, for every `i < rows` and `j < cols`.
    pub unsafe fn from_raw_parts<T: Real>(
        start: *const T,
        rows: usize,
        cols: usize,
        row_stride: isize,
        col_stride: isize,
    ) -> Self {
        Dense { start: T::start(start), rows, cols, row_stride, col_stride, borrow: PhantomData }
    }

    /// The columns in `range`, over the same memory.
    ///
    /// # Panics
    /// If the range passes the last column.
    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.cols, "columns out of range");
        let shift = range.start as isize * self.col_stride;
        let start = match self.start {
            Start::F64(start) => Start::F64(start.wrapping_offset(shift)),
            Start::F32(start) => Start::F32(start.wrapping_offset(shift)),
        };
        Dense { start, cols: range.len(), ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The value in row `i` and column `j`.
    ///
    /// # Panics
    /// If the cell is out of range.
    #[inline]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        assert!(i < self.rows && j < self.cols, "cell out of range");
        let at = i as isize * self.row_stride + j as isize * self.col_stride;
        // SAFETY: the cell is in range, so the constructor's contract covers it.
        unsafe {
            match self.start {
                Start::F64(start) => *start.offset(at),
                Start::F32(start) => f64::from(*start.offset(at)),
            }
        }
    }

    /// Writes `(x − origin) − offset` for source row `row(i)` to each row `i` of `out`.
    #[inline(always)]
    pub(crate) fn load(
        &self,
        row: impl Fn(usize) -> usize,
        origin: &[f64],
        offset: &[f64],
        out: MatMut<'_>,
    ) {
        match self.start {
            Start::F64(start) => self.load_from(start, row, origin, offset, out),
            Start::F32(start) => self.load_from(start, row, origin, offset, out),
        }
    }

    #[inline(always)]
    fn load_from<T: Real>(
        &self,
        start: *const T,
        row: impl Fn(usize) -> usize,
        origin: &[f64],
        offset: &[f64],
        out: MatMut<'_>,
    ) {
        let cols = self.cols;
        let (origin, offset) = (&origin[..cols], &offset[..cols]);
        let row_start = |i: usize| {
            let source = row(i);
            assert!(source < self.rows);
            start.wrapping_offset(source as isize * self.row_stride)
        };
        if self.col_stride == 1 && cols > 1 {
            for i in 0..out.rows {
                // SAFETY: the row is in range and its cells are contiguous.
                let source = unsafe { std::slice::from_raw_parts(row_start(i), cols) };
                let target = &mut out.values[i * out.stride..][..cols];
                for j in 0..cols {
                    target[j] = (source[j].into() - origin[j]) - offset[j];
                }
            }
            return;
        }
        // A few columns at a time: each is a stream for the prefetcher.
        const STRIP: usize = 8;
        for left in (0..cols).step_by(STRIP) {
            let right = (left + STRIP).min(cols);
            let (origin, offset) = (&origin[left..right], &offset[left..right]);
            for i in 0..out.rows {
                let source = row_start(i).wrapping_offset(left as isize * self.col_stride);
                let target = &mut out.values[i * out.stride..][left..right];
                for j in 0..target.len() {
                    // SAFETY: the row is in range, and left + j < cols.
                    let value = unsafe { *source.offset(j as isize * self.col_stride) };
                    target[j] = (value.into() - origin[j]) - offset[j];
                }
            }
        }
    }
}
