//! The matrix product, around two traps in nalgebra.
//!
//! When a side is 5 or less, its `gemm` falls back on loops that go out of bounds unless columns
//! are contiguous (nalgebra issue 1616). Its `tr_mul` is a slow loop of dot products at any size.

use nalgebra::{DMatrixView, DMatrixViewMut, DVector, Dyn, RealField};
use ridge_core::{MatMut, MatRef, Write};

/// The longest side that `gemm` treats as small.
const SMALL: usize = 5;

/// Writes or adds a·b to `out`, on one thread.
pub(crate) fn product<T: RealField + Copy + Default>(
    out: MatMut<'_, T>,
    write: Write,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    let MatMut { values, rows, cols, stride } = out;
    if rows.min(cols) <= SMALL {
        let (a, b, strides) =
            if cols <= rows { (a, b, (stride, 1)) } else { (b.t(), a.t(), (1, stride)) };
        return by_columns(values, strides, write, a, b);
    }
    let keep = if write == Write::Add { T::one() } else { T::zero() };
    let mut transposed: DMatrixViewMut<'_, T, Dyn, Dyn> =
        DMatrixViewMut::from_slice_with_strides_mut(values, cols, rows, 1, stride);
    if a.cols <= SMALL {
        let (a, b) = (a.to_mat(), b.to_mat());
        transposed.gemm(T::one(), &view(b.view().t()), &view(a.view().t()), keep);
    } else {
        transposed.gemm(T::one(), &view(b.t()), &view(a.t()), keep);
    }
}

/// The product as one matrix-vector product for each column of b, all on contiguous columns.
fn by_columns<T: RealField + Copy + Default>(
    out: &mut [T],
    (down, across): (usize, usize),
    write: Write,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    let (mut x, mut y, b) = (DVector::zeros(a.cols), DVector::zeros(a.rows), view(b));
    for j in 0..b.ncols() {
        x.iter_mut().enumerate().for_each(|(k, x)| *x = b[(k, j)]);
        if a.row_major {
            y.gemv_tr(T::one(), &view(a.t()), &x, T::zero());
        } else {
            y.gemv(T::one(), &view(a), &x, T::zero());
        }
        for (cell, &y) in out[j * across..].iter_mut().step_by(down).zip(y.as_slice()) {
            *cell = if write == Write::Add { *cell + y } else { y };
        }
    }
}

fn view<T: RealField + Copy + Default>(a: MatRef<'_, T>) -> DMatrixView<'_, T, Dyn, Dyn> {
    let (down, across) = a.strides();
    DMatrixView::from_slice_with_strides(a.values, a.rows, a.cols, down, across)
}
