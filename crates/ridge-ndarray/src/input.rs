//! ndarray's arrays as data.

use ndarray::{Array1, Array2, ArrayBase, ArrayRef, ArrayView2, Axis, Data, Ix1, Ix2};
use ridge_core::{Dense, Features, Input, Labels, Library, Many, Mat, Number, One, Result, Target};

use crate::Ndarray;

impl Library for Ndarray {
    type Matrix = Array2<f64>;
    type Vector = Array1<f64>;

    fn vector(values: Vec<f64>) -> Array1<f64> {
        values.into()
    }

    fn matrix(values: Mat) -> Array2<f64> {
        let shape = (values.rows(), values.cols());
        Array2::from_shape_vec(shape, values.into_vec()).expect("a Mat holds rows × cols values")
    }
}

fn dense<T: Number>(x: ArrayView2<'_, T>) -> Result<Features<'_>> {
    let ((rows, cols), strides) = (x.dim(), x.strides());
    // SAFETY: these are the parts of a shared view, whose lifetime the result keeps.
    let x = unsafe { Dense::from_raw_parts(x.as_ptr(), rows, cols, strides[0], strides[1]) };
    Ok(Features::Dense(x))
}

impl<T: Number> Input<Ndarray> for ArrayRef<T, Ix2> {
    fn features(&self) -> Result<Features<'_>> {
        dense(self.view())
    }
}

impl<T: Number> Input<Ndarray> for ArrayRef<T, Ix1> {
    fn features(&self) -> Result<Features<'_>> {
        dense(self.view().insert_axis(Axis(1)))
    }
}

/// Owned arrays and views, of one dimension or two.
impl<T: Number, S: Data<Elem = T>, D> Input<Ndarray> for ArrayBase<S, D, T>
where
    ArrayRef<T, D>: Input<Ndarray>,
{
    fn features(&self) -> Result<Features<'_>> {
        ArrayRef::features(self)
    }
}

impl<T: Number> Target<Ndarray> for ArrayRef<T, Ix1> {
    type Count = One;
}

impl<T: Number> Target<Ndarray> for ArrayRef<T, Ix2> {
    type Count = Many;
}

impl<T: Number, S: Data<Elem = T>, D> Target<Ndarray> for ArrayBase<S, D, T>
where
    ArrayRef<T, D>: Target<Ndarray>,
{
    type Count = <ArrayRef<T, D> as Target<Ndarray>>::Count;
}

impl<T, S: Data<Elem = T>> Labels<Ndarray> for ArrayBase<S, Ix1, T> {
    type Label = T;

    fn labels(&self) -> Vec<&T> {
        self.iter().collect()
    }
}
