//! Bad input gets a typed error with the place and the value.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ridge::cause::Array;
use ridge::input::Split;
use ridge::solver::Bounded;
use ridge::{ClassWeights, Criterion, Data, Error, Folds, Grid, Mat, Penalty, Ridge};

use crate::support::*;

macro_rules! assert_refused {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result.map(drop) {
            Err($pattern) $(if $guard)? => {}
            other => panic!("{}: {other:?}", stringify!($result)),
        }
    };
}

fn ridges() -> Vec<Ridge> {
    let criteria = [
        Criterion::LeaveOneOut,
        Criterion::Gcv,
        Criterion::KFold(Folds::shuffled(3, 0)),
        Criterion::KFold(Folds::forward(2)),
    ];
    let fixed = Ridge::new(Penalty::Alpha(1.0));
    let solvers =
        ["auto", "qr", "cg"].map(|name| fixed.clone().solver(ridge::solver::named(name).unwrap()));
    [&criteria.map(Ridge::select)[..], &solvers, &[fixed.solver(Bounded::non_negative())]].concat()
}

fn for_each_route(case: &Case, check: impl Fn(ridge::Result<ridge::Model>)) {
    Route::all(case)
        .iter()
        .for_each(|route| ridges().into_iter().for_each(|ridge| check(route.fit(ridge))));
}

#[test]
fn nan_and_infinity_are_named_with_their_cell() {
    for base in [
        Case::with_targets(12, 3, 2, 1),
        Case::with_targets(6, 9, 2, 1),
        Kind::MostlyZeros.apply(Case::with_targets(12, 3, 2, 1)),
    ] {
        for (bad, at) in [(f64::NAN, 0), (f64::NAN, 4), (f64::INFINITY, 5), (f64::NEG_INFINITY, 0)]
        {
            for side in [Array::X, Array::Y] {
                let mut case = base.clone();
                (if side == Array::X { &mut case.x } else { &mut case.y })[(at, 1)] = bad;
                for_each_route(&case, |result| {
                    assert_refused!(result, Error::NotFinite { array, row, column: 1, value } if (array, row, value.to_bits()) == (side, at, bad.to_bits()));
                });
                assert_refused!(Ridge::auto().accumulate(&case.data()), Error::NotFinite { row, .. } if row == at);
            }
        }
    }
}

#[test]
fn bad_weights_are_named_with_their_row() {
    for bad in [-0.5, f64::NAN, f64::INFINITY] {
        let mut case = Case::random(12, 3, 2);
        case.weights[7] = bad;
        for_each_route(&case, |result| {
            assert_refused!(result, Error::Weight { row: 7, value } if value.to_bits() == bad.to_bits());
        });
    }
}

#[test]
fn nothing_to_fit_is_an_error() {
    let case = Case::random(6, 3, 3);
    let no_targets = Case { y: Mat::zeros(6, 0), ..case.clone() };
    for empty in [
        case.pick_rows(&[]),
        case.pick_columns(&[]),
        no_targets,
        Case { weights: vec![0.0; 6], ..case },
    ] {
        for_each_route(&empty, |result| assert_refused!(result, Error::Empty { .. }));
    }
    assert_refused!(Ridge::auto().analyze_accumulated(&[]), Error::Empty { .. });
}

#[test]
fn values_too_large_or_small_to_square_are_errors() {
    for unit in [1e200, 1e-200] {
        for base in [Case::random(12, 3, 4), Case::random(6, 9, 4)] {
            let case = base.with_column(2, |i, x| x[(i, 2)] * unit).standardized();
            for_each_route(&case, |result| {
                assert_refused!(result, Error::OutOfRange { column: 2, .. })
            });
        }
    }
}

#[test]
fn mismatched_shapes_give_both_sizes() {
    let (case, other) = (Case::random(6, 3, 5), Case::random(5, 4, 5));
    let ridge = case.ridge(1.0);
    assert_refused!(Data::new(&case.x, &other.y), Error::Shape { expected: 6, found: 5, .. });
    assert_refused!(
        ridge.fit_weighted(&case.x, &case.y, &other.weights),
        Error::Shape { expected: 6, found: 5, .. }
    );
    assert_refused!(
        ridge.clone().penalty_factors(vec![1.0; 2]).fit(&case.x, &case.y),
        Error::Shape { expected: 3, found: 2, .. }
    );
    assert_refused!(
        case.fit(Ridge::new(Penalty::Alphas(vec![1.0; 2]))),
        Error::Shape { expected: 1, found: 2, .. }
    );
    assert_refused!(
        case.fit(ridge.clone()).unwrap().predict(&other.x),
        Error::Shape { expected: 3, found: 4, .. }
    );
    let groups = Criterion::KFold(Folds::grouped(2, vec![0, 1]));
    assert_refused!(case.fit(Ridge::select(groups)), Error::Shape { expected: 6, found: 2, .. });
    let [mut ours, theirs] = [&case, &other].map(|case| ridge.accumulate(&case.data()).unwrap());
    assert_refused!(ridge.merge(&mut ours, &theirs), Error::Shape { expected: 3, found: 4, .. });
}

#[test]
fn impossible_settings_give_their_value() {
    let case = Case::random(6, 3, 6);
    let folds = |folds| Ridge::select(Criterion::KFold(folds));
    let refused = [
        (Ridge::new(Penalty::Alpha(-1.0)), -1.0),
        (Ridge::new(Penalty::Alpha(f64::INFINITY)), f64::INFINITY),
        (Ridge::new(Penalty::Alpha(f64::NAN)), f64::NAN),
        (Ridge::new(Penalty::Alphas(vec![-3.0])), -3.0),
        (Ridge::new(Penalty::Lambda(-2.0)), -2.0),
        (Ridge::new(Penalty::MaxNorm(-0.5)), -0.5),
        (Ridge::new(Penalty::Df(3.5)), 3.5),
        (Ridge::new(Penalty::Df(-1.0)), -1.0),
        (Ridge::new(Penalty::Prior { noise_variance: 1.0, prior_variance: 0.0 }), 0.0),
        (Ridge::auto().penalty_factors(vec![1.0, -4.0, 1.0]), -4.0),
        (Ridge::auto().grid(Grid::alphas([1.0, -5.0])), -5.0),
        (Ridge::auto().grid(Grid::lambda_range(9.0, 1.0, 4)), 9.0),
        (case.ridge(1.0).solver(Bounded::new(vec![0.0, 2.0, 0.0], vec![1.0; 3])), 2.0),
        (folds(Folds::shuffled(7, 0)), 7.0),
        (folds(Folds::shuffled(1, 0)), 1.0),
        (folds(Folds::forward(6)), 6.0),
        (folds(Folds::grouped(3, vec![4, 4, 4, 9, 9, 9])), 3.0),
        (folds(Folds::custom(vec![Split { train: vec![0, 1], test: vec![6] }])), 6.0),
    ];
    for (ridge, bad) in refused {
        assert_refused!(ridge.fit(&case.x, &case.y), Error::Parameter { value, .. } if value.to_bits() == bad.to_bits());
    }
    assert_refused!(case.fit(Ridge::auto().grid(Grid::alphas([]))), Error::Empty { .. });
    assert_refused!(
        Ridge::auto().fit_classifier(&case.x, &["same"; 6], ClassWeights::Equal),
        Error::Classes { found: 1 }
    );
}

#[test]
fn a_criterion_that_needs_a_spectrum_names_k_fold() {
    let case = Case::random(12, 3, 7);
    let ridges = [Criterion::LeaveOneOut, Criterion::Gcv, Criterion::Evidence].map(Ridge::select);
    for ridge in ridges.into_iter().chain([Penalty::Df(2.0), Penalty::MaxNorm(0.1)].map(Ridge::new))
    {
        let result = case.fit(ridge.solver(Bounded::non_negative()));
        assert_refused!(result, error @ Error::NoSpectrum { .. } if error.to_string().contains("k-fold"));
    }
}

#[test]
fn predicting_from_nan_is_an_error() {
    let mut case = Case::random(6, 3, 8);
    let model = case.fit(Ridge::auto()).unwrap();
    case.x[(4, 2)] = f64::NAN;
    assert_refused!(model.predict(&case.x), Error::NotFinite { row: 4, column: 2, .. });
    assert_refused!(
        Ridge::auto().predict(&model, &case.x),
        Error::NotFinite { row: 4, column: 2, .. }
    );
}

#[test]
fn a_raised_flag_interrupts() {
    for ridge in ridges() {
        assert_refused!(
            Case::random(12, 3, 9).fit(ridge.interrupt(Arc::new(AtomicBool::new(true)))),
            Error::Interrupted
        );
    }
}

#[test]
fn a_damaged_accumulator_is_refused() {
    let sound =
        serde_json::to_value(Ridge::auto().accumulate(&Case::random(6, 3, 10).data()).unwrap())
            .unwrap();
    for (field, value) in [
        ("features", serde_json::json!(9)),
        ("squares", serde_json::json!([1.0])),
        ("weight", serde_json::json!(-1.0)),
    ] {
        let mut damaged = sound.clone();
        damaged[field] = value;
        assert!(
            serde_json::from_value::<ridge::Accumulator>(damaged)
                .unwrap_err()
                .to_string()
                .contains("damaged")
        );
    }
}

#[test]
fn options_of_selection_after_a_fixed_penalty_are_errors() {
    let (case, fixed) = (Case::random(12, 3, 11), || Ridge::new(Penalty::Alpha(1.0)));
    let options: [fn(Ridge) -> Ridge; 6] = [
        |ridge| ridge.grid(Grid::alphas([2.0])),
        |ridge| ridge.score(ridge::Score::Mae),
        |ridge| ridge.one_standard_error(true),
        |ridge| ridge.alpha_per_target(true),
        |ridge| ridge.average_folds(true),
        |ridge| ridge.keep_predictions(true),
    ];
    for option in options {
        assert_refused!(case.fit(option(fixed())), Error::Conflict { .. });
        // Each of these two says outright that it replaces the way that α is set.
        assert_eq!(
            case.fit(option(Ridge::auto()).penalty(Penalty::Alpha(1.0))).unwrap().alphas,
            [1.0]
        );
        assert!(
            case.fit(option(fixed()).criterion(Criterion::LeaveOneOut))
                .unwrap()
                .selection
                .is_some()
        );
    }
}
