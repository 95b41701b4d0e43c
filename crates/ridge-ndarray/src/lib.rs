//! Kernels and matrix types from [ndarray] and [linfa_linalg], a pure Rust backend of `ridge`.

mod eigen;
mod input;
mod qr;

use linfa_linalg::cholesky::CholeskyInplace;
use linfa_linalg::svd::SVDInto;
use linfa_linalg::triangular::{SolveTriangularInplace, UPLO};
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, LinalgScalar, ShapeBuilder};
use ridge_core::{Backend, Mat, MatMut, MatRef, Write, gram_by_blocks};

/// The ndarray backend, and the [`Library`](ridge_core::Library) of ndarray's arrays.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ndarray;

impl Backend for Ndarray {
    fn name(&self) -> &'static str {
        "ndarray"
    }

    fn product(&self, out: MatMut<'_>, write: Write, a: MatRef<'_>, b: MatRef<'_>, threads: usize) {
        out.product_in_bands(a, b, threads, |out, a, b| product(out, write, a, b));
    }

    fn gram(&self, out: MatMut<'_>, a: MatRef<'_>, threads: usize) {
        out.gram_in_bands(a, threads, |out, a, b| product(out, Write::Add, a, b));
    }

    fn has_gram_f32(&self) -> bool {
        true
    }

    fn gram_f32(&self, out: MatMut<'_, f32>, a: MatRef<'_, f32>) {
        gram_by_blocks(out, a, |out, a, b| product(out, Write::Add, a, b));
    }

    fn cholesky(&self, mut matrix: Mat, _threads: usize) -> Option<Mat> {
        view_mut(matrix.view_mut()).cholesky_inplace_dirty().ok()?;
        // linfa-linalg lets a NaN pivot through.
        (0..matrix.rows()).all(|i| matrix[(i, i)] > 0.0).then(|| matrix.transposed())
    }

    fn solve_triangular(&self, r: &Mat, transposed: bool, rows: &mut Mat, threads: usize) {
        let r = view(r.view());
        let (r, triangle) = if transposed { (r.t(), UPLO::Lower) } else { (r.view(), UPLO::Upper) };
        rows.view_mut().in_bands(threads, |_, band| {
            let mut columns = view_mut(band).reversed_axes();
            r.solve_triangular_inplace(&mut columns, triangle).expect("the shapes agree");
        });
    }

    fn qr(&self, matrix: &Mat, _threads: usize) -> Mat {
        qr::r_factor(matrix.transposed())
    }

    fn eigen(&self, matrix: &Mat, threads: usize) -> Option<(Vec<f64>, Mat)> {
        eigen::eigen(matrix, threads)
    }

    fn left_singular_vectors(&self, matrix: &Mat, _threads: usize) -> Option<Mat> {
        // Aᵀ = QR, so the left vectors of A are the right vectors of R.
        let mut r = qr::r_factor(matrix.clone());
        // Repeated rows leave remainders of ε, ε², ε³ …, whose squares linfa-linalg lets underflow.
        let floor = f64::EPSILON.powi(2) * largest(r.as_slice());
        (0..r.rows()).for_each(|k| r[(k, k)] += floor.copysign(r[(k, k)]));
        let (_, _, right) = view_mut(r.view_mut()).svd_into(false, true).ok()?;
        right.map(|rows| to_mat(rows.view()))
    }
}

fn product<T: LinalgScalar + Default>(
    out: MatMut<'_, T>,
    write: Write,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    let keep = if write == Write::Add { T::one() } else { T::zero() };
    general_mat_mul(T::one(), &view(a), &view(b), keep, &mut view_mut(out));
}

fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| value.abs().max(most))
}

fn to_mat(a: ArrayView2<'_, f64>) -> Mat {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)])
}

fn view<T: Copy + Default>(a: MatRef<'_, T>) -> ArrayView2<'_, T> {
    ArrayView2::from_shape((a.rows, a.cols).strides(a.strides()), a.values).expect("a valid view")
}

fn view_mut<T>(a: MatMut<'_, T>) -> ArrayViewMut2<'_, T> {
    let shape = (a.rows, a.cols).strides((a.stride, 1));
    ArrayViewMut2::from_shape(shape, a.values).expect("a valid view")
}
