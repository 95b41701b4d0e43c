//! nalgebra's matrices as data.

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};
use ridge_core::{Dense, Features, Input, Library, Mat, Number, Result};

use crate::Nalgebra;

impl Library for Nalgebra {
    type Matrix = DMatrix<f64>;

    fn matrix(values: Mat) -> DMatrix<f64> {
        DMatrix::from_row_slice(values.rows(), values.cols(), values.as_slice())
    }
}

/// Matrices, vectors and views, of fixed or dynamic size.
impl<T: Number, R: Dim, C: Dim, S: RawStorage<T, R, C>> Input<Nalgebra> for Matrix<T, R, C, S> {
    fn features(&self) -> Result<Features<'_>> {
        let ((rows, cols), (down, across)) = (self.shape(), self.strides());
        let (down, across) = (down as isize, across as isize);
        // SAFETY: these are the parts of `self`, which the result borrows.
        let x = unsafe { Dense::from_raw_parts(self.as_ptr(), rows, cols, down, across) };
        Ok(Features::Dense(x))
    }
}
