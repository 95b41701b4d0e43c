//! A borrowed dense matrix in any layout.

use std::marker::PhantomData;
use std::ops::Range;

use super::{RowSet, Shift};
use crate::error::{Error, Result, same_size};
use crate::linalg::MatMut;
use crate::linalg::vector::simd;

/// The number types of a dense matrix: floats and integers. All are widened a panel at a time.
pub trait Number: Copy + Send + Sync + sealed::Sealed + 'static {}

/// The floating-point types, `f64` and `f32`.
pub trait Real: Number + Into<f64> {}
impl Real for f64 {}
impl Real for f32 {}

macro_rules! numbers {
    ($($variant:ident $type:ty,)*) => {
        mod sealed {
            #[derive(Clone, Copy, Debug)]
            pub enum Start { $($variant(*const $type),)* }

            pub trait Sealed: Sized {
                fn start(pointer: *const Self) -> Start;
                fn widen(self) -> f64;
                fn as_f64(values: &[Self]) -> Option<&[f64]>;
            }

            $(impl Sealed for $type {
                fn start(pointer: *const Self) -> Start {
                    Start::$variant(pointer)
                }

                #[inline(always)]
                fn widen(self) -> f64 {
                    self as f64
                }

                fn as_f64(values: &[Self]) -> Option<&[f64]> {
                    (std::any::TypeId::of::<Self>() == std::any::TypeId::of::<f64>())
                        .then(|| pulp::bytemuck::cast_slice(values))
                }
            })*
        }

        $(impl Number for $type {})*

        /// Evaluates `$work` with `$typed` as the [`Typed`] form of `$dense`.
        macro_rules! typed {
            ($dense:expr, |$typed:ident| $work:expr) => {
                match ($dense, $dense.start) {
                    $((shape, Start::$variant(start)) => {
                        let $typed = Typed { start, shape };
                        $work
                    })*
                }
            };
        }
    };
}

numbers! { F64 f64, F32 f32, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64, }
use sealed::{Sealed, Start};

/// A borrowed dense matrix of any [`Number`], with any strides.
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
    /// If set, `start` is really a pointer to a `Vec` for each row, and this is their first column.
    nested: Option<usize>,
    borrow: PhantomData<&'a [f64]>,
}

// SAFETY: a `Dense` is a shared borrow of plain numbers, like `&[f64]`.
unsafe impl Send for Dense<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Dense<'_> {}

impl<'a> Dense<'a> {
    /// Views `values` row by row.
    pub fn row_major<T: Number>(values: &'a [T], rows: usize, cols: usize) -> Result<Self> {
        same_size("values in the matrix", rows.saturating_mul(cols), values.len())?;
        // SAFETY: the slice holds exactly rows × cols values.
        Ok(unsafe { Self::from_raw_parts(values.as_ptr(), rows, cols, cols as isize, 1) })
    }

    /// Views `values` column by column.
    pub fn column_major<T: Number>(values: &'a [T], rows: usize, cols: usize) -> Result<Self> {
        let by_column = Self::row_major(values, cols, rows)?;
        Ok(Dense { rows, cols, row_stride: 1, col_stride: rows as isize, ..by_column })
    }

    pub(crate) fn nested<T: Number>(rows: &'a [Vec<T>]) -> Result<Self> {
        let cols = rows.first().map_or(0, Vec::len);
        if let Some(row) = rows.iter().position(|row| row.len() != cols) {
            let (name, length) = (format!("the length of row {row}"), rows[row].len() as f64);
            return Err(Error::parameter(name, length, format!("{cols}, as that of row 0")));
        }
        let (start, borrow) = (T::start(rows.as_ptr().cast()), PhantomData);
        let (row_stride, col_stride) = (cols as isize, 1);
        Ok(Dense { start, rows: rows.len(), cols, row_stride, col_stride, nested: Some(0), borrow })
    }

    /// Views `values` as one column.
    pub fn column<T: Number>(values: &'a [T]) -> Self {
        // SAFETY: the cells are the elements of the slice.
        unsafe { Self::from_raw_parts(values.as_ptr(), values.len(), 1, 1, 1) }
    }

    /// Views another library's matrix. Strides count elements and may be zero or negative.
    ///
    /// # Safety
    /// For `'a`, `start + i·row_stride + j·col_stride` must be aligned, initialised and not
    /// written to, for every `i < rows` and `j < cols`.
    pub unsafe fn from_raw_parts<T: Number>(
        start: *const T,
        rows: usize,
        cols: usize,
        row_stride: isize,
        col_stride: isize,
    ) -> Self {
        let (start, borrow) = (T::start(start), PhantomData);
        Dense { start, rows, cols, row_stride, col_stride, nested: None, borrow }
    }

    /// The columns in `range`, over the same memory.
    ///
    /// # Panics
    /// If the range passes the last column.
    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.cols, "columns out of range");
        if let Some(first) = self.nested {
            return Dense { nested: Some(first + range.start), cols: range.len(), ..self };
        }
        let shift = range.start as isize * self.col_stride;
        let start = typed!(self, |x| Sealed::start(x.start.wrapping_offset(shift)));
        Dense { start, cols: range.len(), ..self }
    }

    pub(crate) fn row_range(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.rows, "rows out of range");
        let start = typed!(self, |x| Sealed::start(x.entry(range.start)));
        Dense { start, rows: range.len(), ..self }
    }

    /// The values, if they are one contiguous column of `f64`.
    pub(crate) fn as_slice(self) -> Option<&'a [f64]> {
        let Start::F64(start) = self.start else { return None };
        let is_run =
            self.cols == 1 && self.nested.is_none() && (self.row_stride == 1 || self.rows == 1);
        match self.rows {
            0 => Some(&[]),
            // SAFETY: the cells are contiguous, and borrowed for 'a.
            rows => is_run.then(|| unsafe { std::slice::from_raw_parts(start, rows) }),
        }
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
        typed!(*self, |x| x.get(i, j))
    }

    /// Whether reading it by column is the faster way. A very narrow row fills no vector.
    pub(crate) fn prefers_columns(&self) -> bool {
        self.cols < 4 || self.row_stride.abs() < self.col_stride.abs()
    }

    /// Writes the shifted `rows` to the rows of `out`, or if `by_column` to its columns.
    pub(crate) fn load(
        &self,
        rows: RowSet<'_>,
        shift: Shift<'_>,
        out: MatMut<'_>,
        by_column: bool,
    ) {
        typed!(*self, |x| simd(
            #[inline(always)]
            || if by_column {
                x.load_columns(rows, shift, out)
            } else {
                x.load_rows(rows, shift, out)
            }
        ))
    }

    /// Adds the product of each of `rows` with `vector` to `out`.
    pub(crate) fn add_products(&self, rows: Range<usize>, vector: &[f64], out: &mut [f64]) {
        typed!(*self, |x| simd(
            #[inline(always)]
            || x.add_products(rows, vector, out)
        ))
    }
}

/// A [`Dense`] whose number type is known. All reads of its memory are here.
pub(super) struct Typed<'a, T> {
    start: *const T,
    shape: Dense<'a>,
}

impl<T: Number> Typed<'_, T> {
    pub fn cols(&self) -> usize {
        self.shape.cols
    }

    /// The distance between rows.
    pub fn row_bytes(&self) -> isize {
        self.shape.row_stride.wrapping_mul(size_of::<T>() as isize)
    }

    pub fn has_row_slices(&self) -> bool {
        self.shape.col_stride == 1 && self.shape.cols > 0
    }

    pub fn has_column_slices(&self) -> bool {
        self.shape.row_stride == 1 && self.shape.rows > 1 && self.shape.nested.is_none()
    }

    /// What `start` would be if row `i` came first.
    #[inline(always)]
    fn entry(&self, i: usize) -> *const T {
        match self.shape.nested {
            None => self.start.wrapping_offset(i as isize * self.shape.row_stride),
            Some(_) => self.start.cast::<Vec<T>>().wrapping_add(i).cast(),
        }
    }

    #[inline(always)]
    fn row_start(&self, i: usize) -> *const T {
        assert!(i < self.shape.rows, "row out of range");
        let Some(first) = self.shape.nested else { return self.entry(i) };
        // SAFETY: the entry is one of the borrowed `Vec`s.
        unsafe { &*self.entry(i).cast::<Vec<T>>() }.as_ptr().wrapping_add(first)
    }

    #[inline(always)]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        assert!(j < self.shape.cols, "column out of range");
        // SAFETY: the cell is in range, so the constructor's contract covers it.
        unsafe { *self.row_start(i).offset(j as isize * self.shape.col_stride) }.widen()
    }

    #[inline(always)]
    pub fn row(&self, i: usize) -> &[T] {
        assert!(self.has_row_slices());
        // SAFETY: the row is in range, not empty, and its cells are contiguous.
        unsafe { std::slice::from_raw_parts(self.row_start(i), self.shape.cols) }
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> &[T] {
        assert!(j < self.shape.cols && self.has_column_slices());
        // SAFETY: the column is in range, not empty, and its cells are contiguous.
        unsafe {
            std::slice::from_raw_parts(
                self.start.offset(j as isize * self.shape.col_stride),
                self.shape.rows,
            )
        }
    }
}
