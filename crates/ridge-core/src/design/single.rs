//! Gram products in `f32`, which are twice as fast.

use crate::linalg::vector::simd;
use crate::linalg::{Backend, Buffer, Mat, MatRef};

/// The `f32` sum is emptied after this many panels, before its rounding builds up.
const PANELS: usize = 64;

pub(crate) struct SingleGram {
    sum: Buffer<f32>,
    narrowed: Buffer<f32>,
    pending: usize,
}

impl SingleGram {
    pub fn new(size: usize) -> Self {
        let mut sum = Buffer::default();
        sum.reshape(size, size, false);
        SingleGram { sum, narrowed: Buffer::default(), pending: 0 }
    }

    /// Adds aᵀa to the lower triangle of `total`, now or at [`SingleGram::flush`].
    pub fn add(&mut self, backend: &dyn Backend, a: MatRef<'_>, total: &mut Mat) {
        self.narrowed.reshape(a.rows, a.cols, !a.row_major);
        simd(
            #[inline(always)]
            || {
                for k in 0..if a.row_major { a.rows } else { a.cols } {
                    let pairs = self.narrowed.line_mut(k).iter_mut().zip(&a.values[k * a.stride..]);
                    pairs.for_each(|(narrow, &wide)| *narrow = wide as f32);
                }
            },
        );
        backend.gram_f32(self.sum.lines_mut(), self.narrowed.view());
        self.pending += 1;
        if self.pending == PANELS {
            self.flush(total);
        }
    }

    pub fn flush(&mut self, total: &mut Mat) {
        for i in 0..self.sum.view().rows {
            for (total, part) in total.row_mut(i).iter_mut().zip(&mut self.sum.line_mut(i)[..=i]) {
                *total += f64::from(std::mem::take(part));
            }
        }
        self.pending = 0;
    }
}
