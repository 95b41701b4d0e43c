//! How any library's matrix gets in, and how results get back out in its types.

use super::{Dense, Features, Number, Real, Sparse};
use crate::error::{Error, Result, same_size};
use crate::linalg::Mat;

/// A library that holds matrices. Results come back in its types.
pub trait Library {
    /// Its owned `f64` matrix.
    type Matrix;
    /// Its owned `f64` vector.
    type Vector;

    /// Converts a result.
    fn matrix(values: Mat) -> Self::Matrix;

    /// Converts a result for one target.
    fn vector(values: Vec<f64>) -> Self::Vector;
}

/// The [`Library`] of slices, arrays, `Vec`s, [`Mat`], [`Dense`] and [`Sparse`].
#[derive(Clone, Copy, Debug)]
pub struct Native;

impl Library for Native {
    type Matrix = Mat;
    type Vector = Vec<f64>;

    fn matrix(values: Mat) -> Mat {
        values
    }

    fn vector(values: Vec<f64>) -> Vec<f64> {
        values
    }
}

/// A matrix or vector of library `L` that can be borrowed as data. A vector is one column.
///
/// `L` is inferred at the call; it lets a backend crate implement this for its library's types.
pub trait Input<L: Library> {
    /// Borrows the values.
    fn features(&self) -> Result<Features<'_>>;
}

/// An [`Input`] that can be y. Its type decides that of the predictions.
pub trait Target<L: Library>: Input<L> {
    /// [`One`] for a vector, and [`Many`] for a matrix.
    type Count;
}

/// The [`Target::Count`] of a vector.
#[derive(Debug)]
pub enum One {}

/// The [`Target::Count`] of a matrix, even if that has one column.
#[derive(Debug)]
pub enum Many {}

/// A vector of library `L` that holds a class for each row.
pub trait Labels<L: Library> {
    /// What names a class.
    type Label;

    /// The labels in order.
    fn labels(&self) -> Vec<&Self::Label>;
}

impl<L: Library, X: Input<L> + ?Sized> Input<L> for &X {
    fn features(&self) -> Result<Features<'_>> {
        X::features(self)
    }
}

impl<L: Library, Y: Target<L> + ?Sized> Target<L> for &Y {
    type Count = Y::Count;
}

impl<L: Library, Y: Labels<L> + ?Sized> Labels<L> for &Y {
    type Label = Y::Label;

    fn labels(&self) -> Vec<&Y::Label> {
        Y::labels(self)
    }
}

/// Borrows `weights` as one dense column.
pub(crate) fn weights_column<L: Library>(weights: &(impl Input<L> + ?Sized)) -> Result<Dense<'_>> {
    let Features::Dense(values) = weights.features()? else {
        return Err(Error::Conflict {
            what: "weights cannot be sparse",
            remedy: "make them dense",
        });
    };
    same_size("columns of weights", 1, values.cols()).map(|()| values)
}

impl<T: Real + Default> Mat<T> {
    pub(crate) fn dense(&self) -> Result<Dense<'_>> {
        Dense::row_major(self.as_slice(), self.rows(), self.cols())
    }
}

fn rows_of<T: Number, const P: usize>(rows: &[[T; P]]) -> Result<Features<'_>> {
    Dense::row_major(rows.as_flattened(), rows.len(), P).map(Features::Dense)
}

macro_rules! native_input {
    ($([$($generics:tt)*] $type:ty, $count:ty: |$this:ident| $features:expr;)*) => {$(
        impl<$($generics)*> Input<Native> for $type {
            fn features(&self) -> Result<Features<'_>> {
                let $this = self;
                $features
            }
        }

        impl<$($generics)*> Target<Native> for $type {
            type Count = $count;
        }
    )*};
}

native_input! {
    [] Features<'_>, Many: |x| Ok(x.borrowed());
    [] Dense<'_>, Many: |x| Ok(Features::Dense(*x));
    [] Sparse<'_>, Many: |x| Ok(Features::Sparse(x.borrowed()));
    [T: Real + Default] Mat<T>, Many: |x| x.dense().map(Features::Dense);
    [T: Number] [T], One: |x| Ok(Features::Dense(Dense::column(x)));
    [T: Number] Vec<T>, One: |x| Ok(Features::Dense(Dense::column(x)));
    [T: Number, const N: usize] [T; N], One: |x| Ok(Features::Dense(Dense::column(x)));
    [T: Number] [Vec<T>], Many: |x| Dense::nested(x).map(Features::Dense);
    [T: Number] Vec<Vec<T>>, Many: |x| Dense::nested(x).map(Features::Dense);
    [T: Number, const N: usize] [Vec<T>; N], Many: |x| Dense::nested(x).map(Features::Dense);
    [T: Number, const P: usize] [[T; P]], Many: |x| rows_of(x);
    [T: Number, const P: usize] Vec<[T; P]>, Many: |x| rows_of(x);
    [T: Number, const P: usize, const N: usize] [[T; P]; N], Many: |x| rows_of(x);
}

macro_rules! native_labels {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T, $($generics)*> Labels<Native> for $type {
            type Label = T;

            fn labels(&self) -> Vec<&T> {
                self.iter().collect()
            }
        }
    )*};
}

native_labels! { [] [T]; [] Vec<T>; [const N: usize] [T; N]; }
