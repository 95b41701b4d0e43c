//! Householder QR from ndarray's vector kernels.
//!
//! linfa-linalg's QR refuses wide matrices, and squares each remainder without scaling it. After
//! about ten equal columns that underflows, and spoils the columns that follow.

use ndarray::{Axis, s};
use ridge_core::Mat;

use crate::{largest, view_mut};

/// The R of A = QR, where the rows of `columns` are the columns of A.
pub(crate) fn r_factor(mut columns: Mat) -> Mat {
    let height = columns.rows().min(columns.cols());
    let mut work = view_mut(columns.view_mut());
    for k in 0..height {
        let (mut pivot, mut later) = work.slice_mut(s![k.., k..]).split_at(Axis(0), 1);
        let mut v = pivot.row_mut(0);
        let scale = largest(&v);
        if scale == 0.0 {
            continue;
        }
        // With v = x + ‖x‖e₀, the reflection I − vvᵀ/(‖x‖v₀) takes x to −‖x‖e₀.
        v /= scale;
        let norm = v.dot(&v).sqrt().copysign(v[0]);
        v[0] += norm;
        for mut column in later.rows_mut() {
            let along = column.dot(&v) / (norm * v[0]);
            column.scaled_add(-along, &v);
        }
        v[0] = -norm * scale;
    }
    Mat::from_fn(height, columns.rows(), |i, j| if i <= j { columns[(j, i)] } else { 0.0 })
}
