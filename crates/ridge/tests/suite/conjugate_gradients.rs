//! Conjugate gradients ends under its tolerance or with an error.

use ridge::solver::Cg;
use ridge::{Criterion, Error, Folds, Grid, Penalty, Ridge};

use crate::support::*;

const TIGHT: Cg = Cg { tolerance: 1e-12, max_iterations: None };

#[test]
fn the_true_residual_is_under_the_tolerance() {
    let mut checks = Checks::default();
    for case in [(120, 30), (25, 60)]
        .map(|(n, p)| Kind::MostlyZeros.apply(Case::random(n, p, 1)))
        .iter()
        .flat_map(Case::variants)
    {
        let size = norm(descent(&case, 0.0, &vec![0.0; case.features() + 1]));
        for (route, tolerance) in Route::all(&case).iter().zip([1e-4, 1e-10].into_iter().cycle()) {
            let model = route
                .fit(Ridge::new(Penalty::Alpha(0.5)).solver(Cg { tolerance, ..Cg::default() }))
                .unwrap();
            assert!(model.iterations > 0);
            checks.within(norm(descent(&case, 0.5, &theta(&model, 0))) / size, tolerance, route);
        }
    }
}

#[test]
fn a_tight_tolerance_gives_the_exact_path() {
    use Kind::*;
    let (alphas, mut checks) = ([0.1, 1.0, 10.0], Checks::default());
    let kinds =
        [Plain, MostlyZeros, Indicators, DuplicateColumn, ConstantColumn, ZeroColumn, ZeroWeights];
    for case in kinds
        .into_iter()
        .flat_map(|kind| kind.shapes().into_iter().take(2))
        .flat_map(|case| case.variants())
    {
        let oracle = crate::fits::Oracle::new(&case, &alphas);
        for route in Route::all(&case) {
            let path = route.run(Ridge::auto().solver(TIGHT), |ridge, rows| {
                ridge.into_path(Grid::alphas(alphas)).fit_rows(rows)
            });
            oracle.check_path(&mut checks, path, &route.to_string());
        }
    }
}

#[test]
fn at_zero_it_finds_least_squares_of_the_least_norm() {
    let mut checks = Checks::default();
    let kinds = [Kind::Plain, Kind::DuplicateColumn, Kind::Indicators, Kind::ConstantColumn];
    let shapes = kinds.into_iter().flat_map(|kind| kind.shapes().into_iter().take(2));
    let priced =
        |case: &Case| case.clone().with_column(3, |i, x| 1e5 * x[(i, 3)]).named("with a price");
    for case in shapes.flat_map(|case| [priced(&case), case]).flat_map(|case| case.variants()) {
        for alpha in [0.0, 1e-14] {
            if let Some(model) =
                checks.ok(case.fit(Ridge::new(Penalty::Alpha(alpha)).solver(TIGHT)), &case.name)
            {
                checks.exact(&case, &model, &case.name);
            }
        }
    }
}

#[test]
fn large_means_do_not_hide_the_residual() {
    let mut checks = Checks::default();
    for case in [Kind::LargeMeans, Kind::Timestamps]
        .into_iter()
        .flat_map(|kind| kind.shapes().into_iter().take(2))
        .flat_map(|case| case.variants())
    {
        let expected = Expected::new(&case, 1.0);
        for route in Route::all(&case) {
            if let Some(model) =
                checks.ok(route.fit(Ridge::new(Penalty::Alpha(1.0)).solver(TIGHT)), &route)
            {
                checks.within(expected.error(&model), PROMISE, &route);
            }
        }
    }
}

#[test]
fn k_fold_equals_refits() {
    let (alphas, mut checks) = ([0.1, 10.0], Checks::default());
    for case in Case::random(24, 5, 2).variants() {
        let splits = splits_by(24, 3, |i| i % 3);
        let expected = Refits::of_splits(&case, &splits, &alphas).mse(0);
        let ridge = Ridge::select(Criterion::KFold(Folds::custom(splits)))
            .grid(Grid::alphas(alphas))
            .solver(TIGHT);
        for route in Route::all(&case) {
            checks.each(
                route.fit(ridge.clone()).unwrap().selection.unwrap().scores.row(0),
                &expected,
                PROMISE,
                &route,
            );
        }
    }
}

#[test]
fn stopping_short_is_an_error_with_the_residual() {
    let ridge =
        Ridge::new(Penalty::Alpha(0.1)).solver(Cg { max_iterations: Some(2), ..Cg::default() });
    let error = Case::random(40, 12, 3).fit(ridge).unwrap_err();
    assert!(
        matches!(error, Error::NotConverged { iterations: 2, residual, .. } if residual > 1e-10),
        "{error}"
    );
}
