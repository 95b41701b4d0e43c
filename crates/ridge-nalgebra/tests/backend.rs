//! The conformance suite, and nalgebra's types as data.

use nalgebra::{DMatrix, Vector2};
use ridge_core::conformance::{self, cells};
use ridge_core::{Library, Mat};
use ridge_nalgebra::Nalgebra;

#[test]
fn kernels_conform() {
    conformance::check(&Nalgebra);
}

#[test]
fn matrices_vectors_and_views_keep_their_cells() {
    let x = DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(cells(&x), [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    assert_eq!(cells(&x.view_with_steps((1, 0), (1, 2), (0, 1))), [[4.0, 6.0]]);
    assert_eq!(cells(&x.column(1)), [[2.0], [5.0]]);
    assert_eq!(cells(&Vector2::new(1f32, 2.0)), [[1.0], [2.0]]);
    assert_eq!(Nalgebra::matrix(Mat::from_fn(2, 3, |i, j| x[(i, j)])), x);
}
