//! A reused matrix for one panel, laid out as its source is, so that filling it never transposes.

use super::vector::{add_scaled, dot, scale, simd};
use super::{MatMut, MatRef};

/// Every line starts on a cache line.
const ALIGNMENT: usize = 64;
const LANES: usize = 8;

/// The lines are the columns if `by_column`, and otherwise the rows.
#[derive(Default)]
pub(crate) struct Buffer<T = f64> {
    values: Vec<T>,
    start: usize,
    lines: usize,
    length: usize,
    stride: usize,
    pub by_column: bool,
}

impl<T: Copy + Default> Buffer<T> {
    /// The contents are zeros the first time, and after that undefined.
    pub fn reshape(&mut self, rows: usize, cols: usize, by_column: bool) {
        let unit = ALIGNMENT / size_of::<T>();
        (self.lines, self.length) = if by_column { (cols, rows) } else { (rows, cols) };
        // An odd number of cache lines keeps the lines from all falling into the same cache sets.
        let units = self.length.div_ceil(unit);
        (self.stride, self.by_column) =
            (unit * if units > 7 { units | 1 } else { units }, by_column);
        if self.values.len() < self.lines * self.stride + unit {
            self.values = super::memory::zeros(self.lines * self.stride + unit);
        }
        self.start = self.values.as_ptr().align_offset(ALIGNMENT).min(unit);
    }

    pub fn view(&self) -> MatRef<'_, T> {
        let values = &self.values[self.start..][..self.lines * self.stride];
        let lines = MatRef {
            values,
            rows: self.lines,
            cols: self.length,
            stride: self.stride,
            row_major: true,
        };
        if self.by_column { lines.t() } else { lines }
    }

    /// The matrix whose rows are the lines.
    pub fn lines_mut(&mut self) -> MatMut<'_, T> {
        let values = &mut self.values[self.start..][..self.lines * self.stride];
        MatMut { values, rows: self.lines, cols: self.length, stride: self.stride }
    }

    #[inline(always)]
    pub fn line(&self, k: usize) -> &[T] {
        &self.values[self.start + k * self.stride..][..self.length]
    }

    #[inline(always)]
    pub fn line_mut(&mut self, k: usize) -> &mut [T] {
        &mut self.values[self.start + k * self.stride..][..self.length]
    }
}

impl Buffer {
    /// Multiplies row i by `factors[i]`, or if `columns` column j by `factors[j]`.
    pub fn scale(&mut self, factors: &[f64], columns: bool) {
        simd(
            #[inline(always)]
            || {
                for k in 0..self.lines {
                    match columns == self.by_column {
                        true => scale(self.line_mut(k), factors[k]),
                        false => self
                            .line_mut(k)
                            .iter_mut()
                            .zip(factors)
                            .for_each(|(x, factor)| *x *= factor),
                    }
                }
            },
        );
    }

    /// Adds `down[i]·across[j]` to each cell.
    pub fn add_outer(&mut self, down: &[f64], across: &[f64]) {
        let (each, along) = if self.by_column { (across, down) } else { (down, across) };
        simd(
            #[inline(always)]
            || (0..self.lines).for_each(|k| add_scaled(self.line_mut(k), each[k], along)),
        );
    }

    /// Adds this matrix, or if `transposed` its transpose, times `vector` to `out`.
    pub fn add_product(&self, transposed: bool, vector: &[f64], out: &mut [f64]) {
        simd(
            #[inline(always)]
            || {
                for k in 0..self.lines {
                    match transposed == self.by_column {
                        true => out[k] += dot(self.line(k), vector),
                        false => add_scaled(out, vector[k], self.line(k)),
                    }
                }
            },
        );
    }

    /// For each column, its product with `factors` and with itself.
    pub fn column_sums(&self, factors: &[f64], sums: &mut [f64], squares: &mut [f64]) {
        simd(
            #[inline(always)]
            || {
                if self.by_column {
                    for j in 0..self.lines {
                        (sums[j], squares[j]) =
                            (dot(self.line(j), factors), dot(self.line(j), self.line(j)));
                    }
                    return;
                }
                let mut left = 0;
                while left < self.length {
                    left += match (self.length - left).div_ceil(LANES) {
                        1 => self.strip_sums::<LANES>(left, factors, sums, squares),
                        2 => self.strip_sums::<{ 2 * LANES }>(left, factors, sums, squares),
                        _ => self.strip_sums::<{ 3 * LANES }>(left, factors, sums, squares),
                    };
                }
            },
        );
    }

    /// The sums stay in registers. They may run into the padding, whose sums are dropped.
    #[inline(always)]
    fn strip_sums<const W: usize>(
        &self,
        left: usize,
        factors: &[f64],
        sums: &mut [f64],
        squares: &mut [f64],
    ) -> usize {
        let (mut first, mut second) = ([0.0; W], [0.0; W]);
        for (line, factor) in self.view().values.chunks_exact(self.stride).zip(factors) {
            let strip = &line[left..][..W];
            for j in 0..W {
                first[j] += factor * strip[j];
                second[j] += strip[j] * strip[j];
            }
        }
        let width = W.min(self.length - left);
        sums[left..][..width].copy_from_slice(&first[..width]);
        squares[left..][..width].copy_from_slice(&second[..width]);
        width
    }
}
