//! nalgebra's matrices as data.

use nalgebra::{Const, DMatrix, DVector, Dim, Dyn, Matrix, RawStorage, U1};
use ridge_core::{Dense, Features, Input, Labels, Library, Many, Mat, Number, One, Result, Target};

use crate::Nalgebra;

impl Library for Nalgebra {
    type Matrix = DMatrix<f64>;
    type Vector = DVector<f64>;

    fn vector(values: Vec<f64>) -> DVector<f64> {
        values.into()
    }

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

macro_rules! targets {
    ($($columns:literal)*) => { targets!($(Const<$columns>: Many,)*); };
    ($($columns:ty: $count:ty,)*) => {$(
        impl<T: Number, R: Dim, S: RawStorage<T, R, $columns>> Target<Nalgebra> for Matrix<T, R, $columns, S> {
            type Count = $count;
        }
    )*};
}

targets!(U1: One, Dyn: Many,);
// A bound cannot say "any size but 1".
targets!(2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

impl<T, R: Dim, S: RawStorage<T, R>> Labels<Nalgebra> for Matrix<T, R, U1, S> {
    type Label = T;

    fn labels(&self) -> Vec<&T> {
        self.iter().collect()
    }
}
