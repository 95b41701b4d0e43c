//! Kernels and matrix types from [faer], the default backend of `ridge`.

mod input;
mod qr;

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::linalg::{matmul, triangular_solve};
use faer::traits::RealField;
use faer::{Accum, Par};
use ridge_core::{Backend, Mat, MatMut, MatRef, Write};

/// The faer backend, and the [`Library`](ridge_core::Library) of faer's matrices.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faer;

// faer prefers columns, so each kernel works on the transpose of core's row-major memory.
impl Backend for Faer {
    fn name(&self) -> &'static str {
        "faer"
    }

    fn product(&self, out: MatMut<'_>, write: Write, a: MatRef<'_>, b: MatRef<'_>, threads: usize) {
        let accum = if write == Write::Add { Accum::Add } else { Accum::Replace };
        matmul::matmul(transposed_mut(out), accum, view(b.t()), view(a.t()), 1.0, par(threads));
    }

    fn gram(&self, out: MatMut<'_>, a: MatRef<'_>, threads: usize) {
        add_gram(out, a, 1.0, par(threads));
    }

    fn has_gram_f32(&self) -> bool {
        true
    }

    fn gram_f32(&self, out: MatMut<'_, f32>, a: MatRef<'_, f32>) {
        add_gram(out, a, 1.0, Par::Seq);
    }

    fn cholesky(&self, mut matrix: Mat, threads: usize) -> Option<Mat> {
        // Each block rewrites all that is left, which for a large matrix is a pass over main memory.
        let block_size = if matrix.rows() < 4000 { 128 } else { 256 };
        let params = llt::LltParams { block_size, ..faer::Auto::<f64>::auto() };
        let (par, params) = (par(threads), params.into());
        let mut scratch =
            MemBuffer::new(llt::cholesky_in_place_scratch::<f64>(matrix.rows(), par, params));
        let (lower, stack) = (transposed_mut(matrix.view_mut()), MemStack::new(&mut scratch));
        llt::cholesky_in_place(lower, Default::default(), par, stack, params).ok()?;
        Some(matrix)
    }

    fn solve_triangular(&self, r: &Mat, transposed: bool, rows: &mut Mat, threads: usize) {
        let (r, columns, par) = (view(r.view()), transposed_mut(rows.view_mut()), par(threads));
        if transposed {
            triangular_solve::solve_lower_triangular_in_place(r.transpose(), columns, par);
        } else {
            triangular_solve::solve_upper_triangular_in_place(r, columns, par);
        }
    }

    fn qr(&self, matrix: &Mat, threads: usize) -> Mat {
        qr::r_factor(view(matrix.view()), par(threads))
    }

    fn eigen(&self, matrix: &Mat, threads: usize) -> Option<(Vec<f64>, Mat)> {
        let (size, par, params) = (matrix.rows(), par(threads), Default::default());
        let (mut values, mut vectors) = (vec![0.0; size], Mat::zeros(size, size));
        let scratch =
            evd::self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, par, params);
        let (unit, scale) = normalized(view(matrix.view().t()));
        evd::self_adjoint_evd(
            unit.as_ref(),
            DiagMut::from_slice_mut(&mut values),
            Some(transposed_mut(vectors.view_mut())),
            par,
            MemStack::new(&mut MemBuffer::new(scratch)),
            params,
        )
        .ok()?;
        values.iter_mut().for_each(|value| *value *= scale);
        Some((values, vectors))
    }

    fn left_singular_vectors(&self, matrix: &Mat, threads: usize) -> Option<Mat> {
        let (size, par, params) = (matrix.rows(), par(threads), Default::default());
        // Aᵀ = QR, so A has the left vectors of Rᵀ. faer would take this step with its own QR.
        let reduced = (matrix.cols() > size).then(|| qr::r_factor(view(matrix.view().t()), par));
        let square = reduced.as_ref().map_or(matrix.view(), |r| r.view().t());
        let mut left = Mat::zeros(size, size);
        let (thin, none) = (ComputeSvdVectors::Thin, ComputeSvdVectors::No);
        let scratch = svd::svd_scratch::<f64>(size, size, thin, none, par, params);
        svd::svd(
            normalized(view(square)).0.as_ref(),
            DiagMut::from_slice_mut(&mut vec![0.0; size]),
            Some(transposed_mut(left.view_mut())),
            None,
            par,
            MemStack::new(&mut MemBuffer::new(scratch)),
            params,
        )
        .ok()?;
        Some(left)
    }
}

fn add_gram<T: RealField + Copy + Default>(out: MatMut<'_, T>, a: MatRef<'_, T>, one: T, par: Par) {
    let (upper, full) = (BlockStructure::TriangularUpper, BlockStructure::Rectangular);
    let (out, a) = (transposed_mut(out), view(a));
    triangular::matmul(out, upper, Accum::Add, a.transpose(), full, a, full, one, par);
}

/// `a` over a power of two near its largest cell, and that power. From 128 rows up, faer's
/// eigendecomposition drops terms under ε as if the matrix had norm 1, whatever its norm is.
fn normalized(a: faer::MatRef<'_, f64>) -> (faer::Mat<f64>, f64) {
    let scale = a.norm_max().max(f64::MIN_POSITIVE).log2().floor().exp2();
    (a * scale.recip(), scale)
}

fn par(threads: usize) -> Par {
    if threads > 1 { Par::rayon(threads) } else { Par::Seq }
}

fn view<T>(a: MatRef<'_, T>) -> faer::MatRef<'_, T> {
    if a.row_major {
        faer::MatRef::from_row_major_slice_with_stride(a.values, a.rows, a.cols, a.stride)
    } else {
        faer::MatRef::from_column_major_slice_with_stride(a.values, a.rows, a.cols, a.stride)
    }
}

fn transposed_mut<T>(a: MatMut<'_, T>) -> faer::MatMut<'_, T> {
    faer::MatMut::from_column_major_slice_with_stride_mut(a.values, a.cols, a.rows, a.stride)
}
