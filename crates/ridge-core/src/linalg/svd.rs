//! An SVD that stays accurate when columns differ in scale by many orders.

use super::vector::{add_scaled, dot, norm, scale, simd, unit_scale};
use super::{Context, Eigen, Mat};
use crate::error::{Error, Result};

/// Two rows are orthogonal when their product is this small beside that of their magnitudes.
const TOLERANCE: f64 = 16.0 * f64::EPSILON;
/// Rotations this small commute to rounding, so one product applies them all.
const SMALL_ANGLE: f64 = 1e-9;
const MAX_SWEEPS: usize = 30;
/// A backend's rotation is good for rows down to this share of the largest that it was given.
const RESOLVED: f64 = 1e-6;

/// Rotates `rows` until their first `width` columns are orthogonal, which gives ΣVᵀ there and Uᵀ
/// times any further columns. Returns the rows from the largest down, and Σ.
///
/// Rotations from the left perturb each column only relative to its own norm. The backend supplies
/// nearly all of the rotation, one range of sizes at a time, and Jacobi sweeps supply the digits
/// that it lost. Rows with a norm under `floor` are rounding noise, and are left as they are.
pub(crate) fn orthogonal_rows(
    context: &Context,
    mut rows: Mat,
    width: usize,
    floor: f64,
) -> Result<(Mat, Vec<f64>)> {
    let (count, mut resolved, mut sweeps) = (rows.rows(), 0, 0);
    let sorted = |rows: &Mat| {
        rows.sorted_by_falling(&Vec::from_iter(rows.iter_rows().map(|row| norm(&row[..width]))))
    };
    while sweeps < MAX_SWEEPS && rows.is_finite() {
        context.threads.check()?;
        let rest = rows.view().row_range(resolved..count);
        let matters = || rows.iter_rows().skip(resolved).any(|row| norm(&row[..width]) > floor);
        let rotation =
            (rest.rows > 1 && matters()).then(|| rotation(context, rest.col_range(0..width)));
        if let Some(left) = rotation.flatten() {
            let (rotated, norms) = sorted(&context.product(left.view(), rest));
            rows.reshape(resolved, rows.cols());
            rows.append(&rotated);
            resolved += norms.partition_point(|&size| size >= RESOLVED * norms[0]);
        } else {
            (resolved, sweeps) = (count, sweeps + 1);
        }
        // Equal terms round alike, so a product can be off by as many roundings as it has terms.
        let tolerance = TOLERANCE * width.min(1 << sweeps.saturating_sub(1)) as f64;
        if !sweep(context, &mut rows, (resolved, width), (floor, tolerance)) && resolved == count {
            return Ok(sorted(&rows));
        }
    }
    Err(Error::Numerical { step: "the singular value decomposition" })
}

/// Uᵀ from the backend's SVD, or where that fails its check, from an eigendecomposition.
/// faer 0.24 on two threads reports success and returns NaN for some rank-deficient matrices.
fn rotation(context: &Context, rows: super::MatRef<'_>) -> Option<Mat> {
    let (count, width) = (rows.rows, rows.cols);
    let cell = |i: usize, j: usize| if j < width { rows.values[i * rows.stride + j] } else { 0.0 };
    let mut padded = Mat::from_fn(count, width.max(count), cell);
    let factor = unit_scale(padded.as_slice());
    scale(padded.as_mut_slice(), factor);
    let threads = context.threads.count(count * count * width / 4);
    let by_eigen = || Some(Eigen::new(context, &context.gram(padded.view().t())).ok()?.vectors);
    let left = context.backend.left_singular_vectors(&padded, threads);
    left.filter(Mat::is_orthogonal).or_else(by_eigen)
}

/// Rotates each of the first `resolved` rows against any later one that it is not yet orthogonal
/// to, and says whether there was one.
fn sweep(
    context: &Context,
    rows: &mut Mat,
    (resolved, width): (usize, usize),
    (floor, tolerance): (f64, f64),
) -> bool {
    let count = rows.rows();
    let products = context.gram(rows.view().col_range(0..width).t());
    let sizes = context.gram(Mat::from_fn(count, width, |i, j| rows[(i, j)].abs()).view().t());
    let (mut angles, mut any_small, mut large) = (Mat::zeros(count, count), false, Vec::new());
    for i in 0..count {
        for j in 0..i.min(resolved) {
            let (ii, jj, ij) = (products[(i, i)], products[(j, j)], products[(i, j)]);
            if ii.min(jj) <= floor * floor || ij.abs() <= tolerance * sizes[(i, j)] {
                continue;
            }
            let angle = ij / (ii - jj);
            if angle.abs() <= SMALL_ANGLE {
                (angles[(i, j)], angles[(j, i)], any_small) = (angle, -angle, true);
            } else {
                large.push((j, i));
            }
        }
    }
    if any_small {
        let change = context.product(angles.view(), rows.view());
        add_scaled(rows.as_mut_slice(), 1.0, change.as_slice());
    }
    simd(
        #[inline(always)]
        || large.iter().for_each(|&(j, i)| rotate(rows, j, i, width)),
    );
    any_small || !large.is_empty()
}

/// The Jacobi rotation that makes rows `upper` < `lower` orthogonal.
#[inline(always)]
fn rotate(rows: &mut Mat, upper: usize, lower: usize, width: usize) {
    let cols = rows.cols();
    let (head, tail) = rows.as_mut_slice().split_at_mut(lower * cols);
    let (a, b) = (&mut head[upper * cols..][..cols], &mut tail[..cols]);
    let (a_part, b_part) = (&a[..width], &b[..width]);
    let ratio = (dot(b_part, b_part) - dot(a_part, a_part)) / (2.0 * dot(a_part, b_part));
    if !ratio.is_finite() {
        return;
    }
    let tangent = ratio.signum() / (ratio.abs() + ratio.hypot(1.0));
    let cosine = tangent.hypot(1.0).recip();
    let sine = cosine * tangent;
    for (a, b) in a.iter_mut().zip(b) {
        (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
    }
}

/// The first `width` columns of each row divided by its entry in `norms`, as far as those go.
pub(crate) fn unit_rows(rows: &Mat, width: usize, norms: &[f64]) -> Mat {
    Mat::from_fn(norms.len(), width, |k, j| rows[(k, j)] / norms[k])
}

/// Orthonormal rows that span what the orthonormal rows of `basis` do not.
pub(crate) fn complement(context: &Context, basis: &Mat) -> Result<Mat> {
    let (rank, size) = (basis.rows(), basis.cols());
    if rank >= size {
        return Ok(Mat::zeros(0, size));
    }
    // The R of [Bᵀ I] is Qᵀ[Bᵀ I], and the last rows of Qᵀ are orthogonal to B.
    let r = context.qr(&Mat::side_by_side(size, &[basis.transposed(), Mat::identity(size)]))?;
    Ok(Mat::from_rows(size, r.iter_rows().skip(rank).map(|row| &row[rank..])))
}

/// `rows` less their parts along the orthonormal rows of `basis`.
pub(crate) fn without(context: &Context, mut rows: Mat, basis: &Mat) -> Mat {
    let along = context.product(rows.view(), basis.view().t());
    context.subtract_product(&mut rows, along.view(), basis.view());
    rows
}
