//! The conformance suite, and faer's types as data.

use faer::sparse::{SparseColMat, SparseColMatRef, SparseRowMat, SymbolicSparseColMatRef, Triplet};
use faer::{Col, mat};
use ridge_core::conformance::{self, cells};
use ridge_core::{Library, Mat};
use ridge_faer::Faer;

#[test]
fn kernels_conform() {
    conformance::check(&Faer);
}

#[test]
fn dense_types_keep_their_cells() {
    let x = mat![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    assert_eq!(cells(&x), [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    assert_eq!(cells(&x.transpose().reverse_rows()), [[3.0, 6.0], [2.0, 5.0], [1.0, 4.0]]);
    assert_eq!(cells(&x.row(1).transpose()), [[4.0], [5.0], [6.0]]);
    assert_eq!(cells(&Col::from_fn(2, |i| i as f32)), [[0.0], [1.0]]);
    assert_eq!(Faer::matrix(Mat::from_fn(2, 3, |i, j| x[(i, j)])), x);
}

#[test]
fn sparse_types_keep_their_cells() {
    let entries = [Triplet::new(0u32, 2, 1.0), Triplet::new(1, 0, 2.0)];
    let expected = [[0.0, 0.0, 1.0], [2.0, 0.0, 0.0]];
    assert_eq!(cells(&SparseColMat::try_new_from_triplets(2, 3, &entries).unwrap()), expected);
    assert_eq!(cells(&SparseRowMat::try_new_from_triplets(2, 3, &entries).unwrap()), expected);
    let (starts, counts, indices) = ([0usize, 2, 3, 4], [1, 0, 1], [1, 0, 0, 0]);
    let roomy = SymbolicSparseColMatRef::new_checked(2, 3, &starts, Some(&counts), &indices);
    assert_eq!(cells(&SparseColMatRef::new(roomy, &[2.0, 9.0, 9.0, 1.0])), expected);
}
