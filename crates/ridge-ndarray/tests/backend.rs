//! The conformance suite, and ndarray's types as data.

use ndarray::{array, s};
use ridge_core::conformance::{self, cells};
use ridge_core::{Library, Mat};
use ridge_ndarray::Ndarray;

#[test]
fn kernels_conform() {
    conformance::check(&Ndarray);
}

#[test]
fn arrays_and_views_keep_their_cells() {
    let x = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    assert_eq!(cells(&x), [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    assert_eq!(cells(&x.slice(s![..;-1, ..;2])), [[4.0, 6.0], [1.0, 3.0]]);
    assert_eq!(cells(&x.column(1)), [[2.0], [5.0]]);
    assert_eq!(cells(&array![1f32, 2.0].broadcast((2, 2)).unwrap()), [[1.0, 2.0], [1.0, 2.0]]);
    assert_eq!(Ndarray::matrix(Mat::from_fn(2, 3, |i, j| x[(i, j)])), x);
}
