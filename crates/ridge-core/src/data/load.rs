//! The inner loops that read a dense matrix: copying it out less a centre, and multiplying by it.

use std::ops::Range;

use super::Number;
use super::dense::Typed;
use crate::linalg::MatMut;
use crate::linalg::memory::prefetch;
use crate::linalg::vector::dot_by;

/// How much is read between asking for a row and using it.
const PREFETCH_BYTES: usize = 3072;

/// Some rows of a matrix.
#[derive(Clone, Copy)]
pub(crate) struct RowSet<'a> {
    /// `None` is `start..start + len`.
    pub listed: Option<&'a [usize]>,
    pub start: usize,
    pub len: usize,
}

impl RowSet<'_> {
    pub fn run(rows: Range<usize>) -> Self {
        RowSet { listed: None, start: rows.start, len: rows.len() }
    }

    #[inline(always)]
    pub fn row(&self, i: usize) -> usize {
        self.listed.map_or(self.start + i, |rows| rows[i])
    }
}

/// What to take from each column: first `origin`, then `offset`.
#[derive(Clone, Copy)]
pub(crate) struct Shift<'a> {
    pub origin: &'a [f64],
    pub offset: &'a [f64],
}

impl<T: Number> Typed<'_, T> {
    /// Writes the shifted `rows` to the rows of `out`.
    #[inline(always)]
    pub fn load_rows(&self, rows: RowSet<'_>, shift: Shift<'_>, out: MatMut<'_>) {
        match self.cols() {
            8.. if self.has_row_slices() => self.load_chunks::<8>(rows, shift, out),
            4.. if self.has_row_slices() => self.load_chunks::<4>(rows, shift, out),
            cols => {
                for j in 0..cols {
                    let (origin, offset) = (shift.origin[j], shift.offset[j]);
                    for i in 0..rows.len {
                        out.values[i * out.stride + j] =
                            (self.get(rows.row(i), j) - origin) - offset;
                    }
                }
            }
        }
    }

    /// The last chunk of a row overlaps the one before, which leaves no scalar remainder.
    #[inline(always)]
    fn load_chunks<const W: usize>(&self, rows: RowSet<'_>, shift: Shift<'_>, out: MatMut<'_>) {
        let cols = self.cols();
        let (origin, offset) = (&shift.origin[..cols], &shift.offset[..cols]);
        let ahead =
            self.row_bytes().wrapping_mul(PREFETCH_BYTES.div_ceil(cols * size_of::<T>()) as isize);
        for i in 0..rows.len {
            let (source, target) =
                (&self.row(rows.row(i))[..cols], &mut out.values[i * out.stride..][..cols]);
            for left in (0..cols.div_ceil(W)).map(|k| (k * W).min(cols - W)) {
                let (x, origin, offset) =
                    (&source[left..][..W], &origin[left..][..W], &offset[left..][..W]);
                prefetch(&x[0], ahead);
                let mut chunk = [0.0; W];
                for j in 0..W {
                    chunk[j] = (x[j].widen() - origin[j]) - offset[j];
                }
                target[left..][..W].copy_from_slice(&chunk);
            }
        }
    }

    /// Writes the shifted `rows` to the columns of `out`.
    #[inline(always)]
    pub fn load_columns(&self, rows: RowSet<'_>, shift: Shift<'_>, out: MatMut<'_>) {
        for j in 0..self.cols() {
            let (origin, offset) = (shift.origin[j], shift.offset[j]);
            let target = out.values[j * out.stride..][..rows.len].iter_mut();
            if self.has_column_slices() && rows.listed.is_none() {
                let source = &self.column(j)[rows.start..];
                target.zip(source).for_each(|(out, &x)| *out = (x.widen() - origin) - offset);
            } else {
                target
                    .enumerate()
                    .for_each(|(i, out)| *out = (self.get(rows.row(i), j) - origin) - offset);
            }
        }
    }

    /// Adds the product of each of `rows` with `vector` to `out`.
    #[inline(always)]
    pub fn add_products(&self, rows: Range<usize>, vector: &[f64], out: &mut [f64]) {
        if self.has_column_slices() {
            for (j, factor) in vector.iter().enumerate() {
                out.iter_mut()
                    .zip(&self.column(j)[rows.clone()])
                    .for_each(|(out, &x)| *out += factor * x.widen());
            }
        } else if self.has_row_slices() {
            for (out, i) in out.iter_mut().zip(rows) {
                *out += dot_by(self.row(i), vector, T::widen);
            }
        } else {
            for (out, i) in out.iter_mut().zip(rows) {
                *out += vector
                    .iter()
                    .enumerate()
                    .map(|(j, factor)| factor * self.get(i, j))
                    .sum::<f64>();
            }
        }
    }
}
