//! The symmetric eigendecomposition.
//!
//! linfa-linalg finishes each 2×2 block with a formula that cancels, which leaves that pair of
//! vectors turned in their plane by up to 1e-8. One sweep of Jacobi rotations turns them back.

use linfa_linalg::eigh::EighInto;
use ndarray::{ArrayViewMut2, Zip, s};
use ridge_core::{Backend, Mat, MatRef, Write};

use crate::{Ndarray, largest, to_mat, view_mut};

/// The eigenvalues, and the eigenvectors as rows.
pub(crate) fn eigen(matrix: &Mat, threads: usize) -> Option<(Vec<f64>, Mat)> {
    let size = matrix.rows();
    let times = |a: MatRef<'_>, b: MatRef<'_>| {
        let mut out = Mat::zeros(size, size);
        Ndarray.product(out.view_mut(), Write::Replace, a, b, threads);
        out
    };
    let (values, columns) = view_mut(matrix.clone().view_mut()).reversed_axes().eigh_into().ok()?;
    let mut vectors = to_mat(columns.t());
    let mut rotated = times(times(vectors.view(), matrix.view()).view(), vectors.view().t());
    let noise = 8.0 * f64::EPSILON * largest(&values);
    for (i, j) in (0..size).flat_map(|j| (0..j).map(move |i| (i, j))) {
        if rotated[(j, i)].abs() > noise {
            let angle = 0.5 * (2.0 * rotated[(j, i)] / (rotated[(i, i)] - rotated[(j, j)])).atan();
            rotate(view_mut(vectors.view_mut()), i, j, angle);
            rotate(view_mut(rotated.view_mut()), i, j, angle);
            rotate(view_mut(rotated.view_mut()).reversed_axes(), i, j, angle);
        }
    }
    Some(((0..size).map(|k| rotated[(k, k)]).collect(), vectors))
}

/// Turns rows `i` and `j` in their plane.
fn rotate(mut rows: ArrayViewMut2<'_, f64>, i: usize, j: usize, angle: f64) {
    let (sine, cosine) = angle.sin_cos();
    let (a, b) = rows.multi_slice_mut((s![i, ..], s![j, ..]));
    Zip::from(a).and(b).for_each(|a: &mut f64, b: &mut f64| {
        (*a, *b) = (cosine * *a + sine * *b, cosine * *b - sine * *a);
    });
}
