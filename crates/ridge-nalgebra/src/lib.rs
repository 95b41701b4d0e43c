//! Kernels and matrix types from [nalgebra], a backend of `ridge`.

mod input;
mod product;

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut};
use ridge_core::{Backend, Mat, MatMut, MatRef, Write, gram_by_blocks};

use product::product;

/// An iteration that takes more steps than this for each row is not converging.
const STEPS_PER_ROW: usize = 100;

/// The nalgebra backend, and the [`Library`](ridge_core::Library) of nalgebra's matrices.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nalgebra;

// nalgebra stores columns, so core's row-major memory is the transpose.
impl Backend for Nalgebra {
    fn name(&self) -> &'static str {
        "nalgebra"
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

    fn cholesky(&self, matrix: Mat, _threads: usize) -> Option<Mat> {
        Some(columns_as_rows(rows_as_columns(matrix).cholesky()?.unpack_dirty()))
    }

    fn solve_triangular(&self, r: &Mat, transposed: bool, rows: &mut Mat, threads: usize) {
        let lower = DMatrixView::from_slice(r.as_slice(), r.cols(), r.rows());
        rows.view_mut().in_bands(threads, |_, band| {
            let mut columns = DMatrixViewMut::from_slice(band.values, band.cols, band.rows);
            if transposed {
                lower.solve_lower_triangular_unchecked_mut(&mut columns);
            } else {
                lower.tr_solve_lower_triangular_unchecked_mut(&mut columns);
            }
        });
    }

    fn qr(&self, matrix: &Mat, _threads: usize) -> Mat {
        columns_as_rows(rows_as_columns(matrix.transposed()).qr().unpack_r()).transposed()
    }

    fn eigen(&self, matrix: &Mat, _threads: usize) -> Option<(Vec<f64>, Mat)> {
        let steps = STEPS_PER_ROW * matrix.rows();
        let eigen = rows_as_columns(matrix.clone()).try_symmetric_eigen(f64::EPSILON, steps)?;
        Some((eigen.eigenvalues.data.into(), columns_as_rows(eigen.eigenvectors)))
    }

    fn left_singular_vectors(&self, matrix: &Mat, _threads: usize) -> Option<Mat> {
        let steps = STEPS_PER_ROW * matrix.rows();
        // Aᵀ = QR, so A has the left vectors of Rᵀ, whose columns are the quicker to rotate.
        let mut square = rows_as_columns(matrix.clone()).qr().unpack_r().transpose();
        // Each repeated row leaves a remainder ε times the last, and rotations among those
        // underflow. A floor far below rounding keeps them orthogonal.
        let floor = f64::EPSILON.powi(2) * square.amax();
        square.set_diagonal(&square.diagonal().map(|cell| cell + floor.copysign(cell)));
        let svd = square.try_svd_unordered(true, false, 5.0 * f64::EPSILON, steps)?;
        svd.u.map(columns_as_rows)
    }
}

fn rows_as_columns(matrix: Mat) -> DMatrix<f64> {
    DMatrix::from_vec(matrix.cols(), matrix.rows(), matrix.into_vec())
}

fn columns_as_rows(matrix: DMatrix<f64>) -> Mat {
    let (rows, cols) = matrix.shape();
    Mat::from_vec(cols, rows, matrix.data.into()).expect("a DMatrix holds rows × cols values")
}
