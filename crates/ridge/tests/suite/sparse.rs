//! What only sparse input has: untidy indices, and routes of its own when it is very sparse or large.

use ridge::{Criterion, Error, Grid, Penalty, Ridge, Sparse};

use crate::fits::check_fits;
use crate::support::*;
use crate::validation::{check_gcv, check_three_folds};

#[test]
fn unsorted_and_repeated_indices_are_sorted_and_summed() {
    let x = matrix(&[vec![1.0, 0.0, 5.0], vec![0.0; 3], vec![0.0, -2.0, 0.5], vec![4.0, 3.0, 0.0]]);
    let case = Case { x, ..Case::random(4, 3, 1) };
    let by_row = Sparse::csr(
        4,
        3,
        &[0i64, 3, 3, 5, 9],
        &[2i32, 0, 2, 2, 1, 1, 2, 0, 2],
        &[2f32, 1.0, 3.0, 0.5, -2.0, 3.0, 7.0, 4.0, -7.0],
    );
    let by_column = Sparse::csc(
        4,
        3,
        &[0usize, 2, 5, 7],
        &[3usize, 0, 3, 2, 3, 2, 0],
        &[4.0, 1.0, 1.0, -2.0, 2.0, 0.5, 5.0],
    );
    for x in [by_row, by_column] {
        Checks::default().exact(
            &case,
            &case.ridge(0.5).fit(&x.unwrap(), &case.y).unwrap(),
            "untidy",
        );
    }
}

#[test]
fn indices_out_of_range_are_errors() {
    let values = [1.0; 3];
    let broken: [(&[i32], &[i32]); 7] = [
        (&[0, 2, 3], &[0, 2, 1]),
        (&[0, 2, 3], &[9, 0, 1]),
        (&[0, 2, 3], &[0, -1, 1]),
        (&[0, 2, 4], &[0, 1, 1]),
        (&[0, 3, 2], &[0, 1, 1]),
        (&[-1, 2, 3], &[0, 1, 1]),
        (&[0, 3], &[0, 1, 1]),
    ];
    for (starts, indices) in broken {
        let wide: Vec<i64> = indices.iter().map(|&index| index.into()).collect();
        let attempts = [
            Sparse::csr(2, 2, starts, indices, &values),
            Sparse::csc(2, 2, starts, &wide, &values),
        ];
        assert!(
            attempts.iter().all(|x| matches!(x, Err(Error::Sparse(_)))),
            "{starts:?} {indices:?}"
        );
    }
}

/// Under a seventh full, the Gram matrix is summed from the non-zeros alone.
#[test]
fn very_sparse_data_keeps_the_promise() {
    let mut checks = Checks::default();
    let thin =
        |case: Case| case.map_x(|i, j, x| if (i * 7 + i / 24) % 24 == j { x[(i, j)] } else { 0.0 });
    for kind in [
        Kind::Plain,
        Kind::Timestamps,
        Kind::ConstantColumn,
        Kind::DuplicateColumn,
        Kind::ZeroWeights,
    ] {
        let mut case = kind.apply(thin(Case::random(70, 32, 2)));
        (0..70).filter(|&i| case.weights[i] == 0.0).for_each(|i| case.x.row_mut(i)[1..].fill(0.0));
        assert!(10 * compressed(&case.x).2.len().div_ceil(70) <= 32);
        for case in case.variants().into_iter().step_by(4) {
            check_fits(&mut checks, &case, &[0.0, 1.0]);
            check_three_folds(&mut checks, &case, &[1e-3, 1.0]);
            check_gcv(&mut checks, &case, &[1.0]);
        }
    }
}

/// Rows 2j and 2j + 1 are ±xⱼ in column j alone, so XᵀX is diagonal and the means are 0. Specks are
/// stored beside them, or else the columns would be taken for the levels of a category.
#[test]
fn large_sparse_data_goes_to_conjugate_gradients_and_k_fold() {
    let (features, mut random) = (4500, Random::new(3));
    let sizes: Vec<f64> = (0..features).map(|_| random.between(0.5, 2.0)).collect();
    let values: Vec<f64> = sizes.iter().flat_map(|&size| [size, 1e-30, -size, 1e-30]).collect();
    let starts: Vec<usize> = (0..=2 * features).map(|i| 2 * i).collect();
    let indices: Vec<usize> = (0..4 * features).map(|k| (k / 4 + k % 2) % features).collect();
    let x = Sparse::csr(2 * features, features, &starts, &indices, &values).unwrap();
    let y: Vec<f64> = (0..2 * features).map(|_| 5.0 + random.normal()).collect();
    let grid = Grid::alphas([1.0, 10.0]);
    for (ridge, criterion) in
        [(Ridge::new(Penalty::Alpha(2.0)), None), (Ridge::auto().grid(grid), Some("kfold"))]
    {
        let model = ridge.fit(&x, &y).unwrap();
        let beta = |j: usize| {
            sizes[j] * (y[2 * j] - y[2 * j + 1]) / (2.0 * sizes[j] * sizes[j] + model.alphas[0])
        };
        Checks::default().all(
            model.coefficients.row(0),
            &(0..features).map(beta).collect::<Vec<_>>(),
            PROMISE,
            "β",
        );
        assert_eq!(
            (&*model.solver, model.selection.as_ref().map(|selection| selection.criterion)),
            ("cg", criterion)
        );
    }
    let error = Ridge::select(Criterion::LeaveOneOut).fit(&x, &y).unwrap_err();
    assert!(
        matches!(error, Error::NoSpectrum { .. }) && error.to_string().contains("k-fold"),
        "{error}"
    );
}
