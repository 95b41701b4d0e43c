//! Threads for backends whose library has none: each thread writes a band of the output.

use std::ops::Range;

use rayon::prelude::*;

use super::{Mat, MatMut, MatRef, gram_by_blocks};

impl MatMut<'_> {
    /// Runs `work(rows, band)` on up to `threads` equal bands of rows, in parallel.
    pub fn in_bands(self, threads: usize, work: impl Fn(Range<usize>, MatMut<'_>) + Sync) {
        self.split(threads, |share| share, work);
    }

    /// Shares out `product(self, a, b)`, a one-thread kernel that writes or adds a·b.
    pub fn product_in_bands(
        self,
        a: MatRef<'_>,
        b: MatRef<'_>,
        threads: usize,
        product: impl Fn(MatMut<'_>, MatRef<'_>, MatRef<'_>) + Sync,
    ) {
        if threads <= 1 || self.rows >= self.cols.min(32 * threads) {
            return self.in_bands(threads, |rows, band| product(band, a.row_range(rows), b));
        }
        // With few rows, every thread would read all of b. Columns interleave, so copy them.
        let MatMut { values, rows, cols, stride } = self;
        let width = cols.div_ceil(threads);
        let part = |k: usize| {
            let (left, right) = (k * width, cols.min((k + 1) * width));
            let mut part = Mat::from_fn(rows, right - left, |i, j| values[i * stride + left + j]);
            product(part.view_mut(), a, b.col_range(left..right));
            part
        };
        let parts: Vec<Mat> = (0..cols.div_ceil(width)).into_par_iter().map(part).collect();
        for (k, part) in parts.iter().enumerate() {
            for (i, row) in part.iter_rows().enumerate() {
                values[i * stride + k * width..][..row.len()].copy_from_slice(row);
            }
        }
    }

    /// [`gram_by_blocks`] on up to `threads` threads.
    pub fn gram_in_bands(
        self,
        a: MatRef<'_>,
        threads: usize,
        add_product: impl Fn(MatMut<'_>, MatRef<'_>, MatRef<'_>) + Sync,
    ) {
        // The area of a triangle grows with the square of its height.
        self.split(threads, f64::sqrt, |rows, mut band| {
            let (own, before, all) = (a.col_range(rows.clone()), 0..rows.start, 0..rows.len());
            if !before.is_empty() {
                add_product(band.block(all.clone(), before.clone()), own.t(), a.col_range(before));
            }
            gram_by_blocks(band.block(all, rows), own, &add_product);
        });
    }

    /// `height` maps a share of the work to the share of the rows that holds it.
    fn split(
        self,
        threads: usize,
        height: fn(f64) -> f64,
        work: impl Fn(Range<usize>, MatMut<'_>) + Sync,
    ) {
        if threads <= 1 {
            return work(0..self.rows, self);
        }
        let MatMut { values: mut rest, rows, cols, stride } = self;
        let edge = |k: usize| (height(k as f64 / threads as f64) * rows as f64).round() as usize;
        let mut bands = Vec::with_capacity(threads);
        for range in (0..threads).map(|k| edge(k)..edge(k + 1)).filter(|range| !range.is_empty()) {
            let values;
            (values, rest) = rest.split_at_mut(rest.len().min(range.len() * stride));
            bands.push((range.clone(), MatMut { values, rows: range.len(), cols, stride }));
        }
        bands.into_par_iter().for_each(|(range, band)| work(range, band));
    }
}
