//! One fit in each library's own words: XᵀX and Xᵀy on a share of the rows for each thread, then
//! Cholesky. There is no centring, validation or check of the error.

use std::ops::Add;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::prelude::Solve;
use linfa_linalg::cholesky::SolveCInplace;
use rayon::prelude::*;

use crate::ALPHA;
use crate::problem::Problem;

/// Takes the number of threads, and returns the coefficients.
type Fit = fn(&Problem, usize) -> Vec<f64>;

pub const FITS: [(&str, Fit); 3] =
    [("faer", with_faer), ("nalgebra", with_nalgebra), ("ndarray", with_ndarray)];

fn with_faer(on: &Problem, threads: usize) -> Vec<f64> {
    use BlockStructure::{Rectangular, TriangularLower};
    let p = on.x.cols();
    let (gram, xy) = sum(on, threads, |x, y| {
        let x = faer::MatRef::from_row_major_slice(x, y.len(), p);
        let (mut gram, xt) = (faer::Mat::<f64>::zeros(p, p), x.transpose());
        let (accum, par) = (faer::Accum::Replace, faer::Par::Seq);
        matmul(&mut gram, TriangularLower, accum, xt, Rectangular, x, Rectangular, 1.0, par);
        let mut xy = faer::Col::<f64>::zeros(p);
        faer::linalg::matmul::matmul(&mut xy, accum, xt, faer::ColRef::from_slice(y), 1.0, par);
        (gram, xy)
    });
    let system = gram + ALPHA * faer::Mat::<f64>::identity(p, p);
    system.llt(faer::Side::Lower).expect("α is positive").solve(&xy).iter().copied().collect()
}

fn with_nalgebra(on: &Problem, threads: usize) -> Vec<f64> {
    use nalgebra::{DMatrix, DMatrixView, DVectorView, Dyn};
    let p = on.x.cols();
    let (gram, xy) = sum(on, threads, |x, y| {
        let xt = DMatrixView::from_slice(x, p, y.len());
        let x = DMatrixView::<f64, Dyn, Dyn>::from_slice_with_strides(x, y.len(), p, p, 1);
        (xt * x, xt * DVectorView::from_slice(y, y.len()))
    });
    let system = gram + ALPHA * DMatrix::identity(p, p);
    system.cholesky().expect("α is positive").solve(&xy).data.into()
}

fn with_ndarray(on: &Problem, threads: usize) -> Vec<f64> {
    use ndarray::{Array2, ArrayView2};
    let p = on.x.cols();
    let (gram, xy) = sum(on, threads, |x, y| {
        let x = ArrayView2::from_shape((y.len(), p), x).expect("whole rows");
        let y = ArrayView2::from_shape((y.len(), 1), y).expect("one column");
        (x.t().dot(&x), x.t().dot(&y))
    });
    let mut system = gram + ALPHA * Array2::<f64>::eye(p);
    system.solvec_into(xy).expect("α is positive").into_iter().collect()
}

fn sum<A: Add<Output = A> + Send, B: Add<Output = B> + Send>(
    on: &Problem,
    threads: usize,
    moments: impl Fn(&[f64], &[f64]) -> (A, B) + Sync,
) -> (A, B) {
    let rows = on.y.len().div_ceil(threads);
    let shares = on.x.as_slice().par_chunks(rows * on.x.cols()).zip(on.y.par_chunks(rows));
    let parts = shares.map(|(x, y)| moments(x, y));
    parts.reduce_with(|a, b| (a.0 + b.0, a.1 + b.1)).expect("there are rows")
}
