//! Faults that ridge tools have shipped, each on the small input that shows it.
//!
//! `fits` and `validation` cover the same kinds in every shape and variant.

use ridge::{Criterion, Error, Folds, Grid, Intercept, Mat, Penalty, Ridge};

use crate::fits::{check_accumulated, check_fits};
use crate::support::*;
use crate::validation::{check_gcv, check_leave_one_out, check_three_folds};

fn at(alpha: f64) -> Ridge {
    Ridge::new(Penalty::Alpha(alpha))
}

fn criteria(rows: usize) -> [Criterion; 4] {
    let folds = Folds::custom(splits_by(rows, 3, |i| i % 3));
    [Criterion::LeaveOneOut, Criterion::Gcv, Criterion::Evidence, Criterion::KFold(folds)]
}

/// Within `tolerance` by every route, with no allowance for the limit of the inputs.
fn check_strictly(checks: &mut Checks, case: &Case, alpha: f64, tolerance: f64) {
    let expected = Expected::new(case, alpha);
    for route in Route::all(case) {
        checks.within(expected.error(&route.fit(at(alpha)).unwrap()), tolerance, &route);
    }
}

#[test]
fn the_intercept_is_not_shrunk() {
    let (case, mut checks) = (Case::random(10, 1, 1), Checks::default());
    let (exact, lifted) = (exact_fit(&case, 100.0).remove(0), case.map_y(|_, y| y + 1000.0));
    for route in Route::all(&lifted) {
        checks.each(
            &theta(&route.fit(at(100.0)).unwrap(), 0),
            &[exact[0] + 1000.0, exact[1]],
            PROMISE,
            &route,
        );
    }
}

#[test]
fn weighted_validation_holds_out_whole_rows() {
    let (case, mut checks) = (Case::random(12, 3, 2).weighted(), Checks::default());
    check_leave_one_out(&mut checks, &case, &[0.1, 1.0, 10.0]);
    check_three_folds(&mut checks, &case, &[0.1, 1.0, 10.0]);
}

#[test]
fn scaling_weights_and_alpha_together_changes_nothing() {
    let mut checks = Checks::default();
    for case in [Case::random(20, 2, 3), Case::random(6, 9, 3)]
        .into_iter()
        .flat_map(|case| case.weighted().variants())
    {
        for criterion in criteria(case.rows()) {
            let select = |unit: f64| {
                Ridge::select(criterion.clone()).grid(Grid::alphas([0.1 * unit, 5.0 * unit]))
            };
            let plain = case.fit(select(1.0)).unwrap();
            for unit in [1e10, 1e-10] {
                let heavy = Case {
                    weights: case.weights.iter().map(|w| w * unit).collect(),
                    ..case.clone()
                };
                let (model, what) = (
                    heavy.fit(select(unit)).unwrap(),
                    format!("{} {criterion:?} × {unit:e}", case.name),
                );
                checks.all(&theta(&model, 0), &theta(&plain, 0), PROMISE, &what);
                let [found, expected] =
                    [&model, &plain].map(|model| &model.selection.as_ref().unwrap().scores);
                checks.each(found.row(0), expected.row(0), PROMISE, &what);
            }
        }
    }
}

#[test]
fn rows_of_weight_zero_are_deleted() {
    let mut checks = Checks::default();
    for features in [3, 10, 20] {
        let mut case = Case::random(12, features, 4).weighted().standardized();
        for (row, wild) in [(0, 1e9), (5, f64::NAN), (11, -1e300)] {
            case.weights[row] = 0.0;
            case.x.row_mut(row).fill(wild);
            case.y[(row, 0)] = wild;
        }
        let deleted = case.pick_rows(&case.counted());
        let folds = [Folds::shuffled(3, 1), Folds::forward(2)].map(Criterion::KFold);
        for criterion in criteria(12).into_iter().take(3).chain(folds) {
            let ridge = Ridge::select(criterion).grid(Grid::lambdas([0.01, 0.1, 1.0]));
            let expected = deleted.fit(ridge.clone()).unwrap();
            for route in Route::all(&case) {
                let model = route.fit(ridge.clone()).unwrap();
                assert_eq!(model.rows, 9);
                checks.exact(&deleted, &model, &route);
                checks.each(&model.lambdas(), &expected.lambdas(), 1e-14, &route);
                let [found, expected] =
                    [&model, &expected].map(|model| &model.selection.as_ref().unwrap().scores);
                checks.each(found.row(0), expected.row(0), PROMISE, &route);
            }
        }
    }
}

#[test]
fn wide_leave_one_out_refits_the_intercept() {
    let case = Kind::PureNoise.apply(Case::random(8, 20, 5));
    check_leave_one_out(&mut Checks::default(), &case, &[1e-14, 1e-10, 1e-6, 1.0]);
}

#[test]
fn a_row_that_no_alpha_can_predict_is_counted_and_left_out() {
    let case = Kind::LoneIndicator.apply(Case::random(15, 5, 6));
    let mut checks = Checks::default();
    for (case, unscored) in [(case.clone(), 0), (case.unpenalised(3), 1)] {
        check_leave_one_out(&mut checks, &case, &[0.0, 1e-14, 1.0]);
        for route in Route::all(&case) {
            assert_eq!(
                route.fit(Ridge::auto()).unwrap().selection.unwrap().unscored_rows,
                unscored,
                "{route}"
            );
        }
    }
}

#[test]
fn a_nearly_perfect_fit_is_scored_to_six_digits() {
    let (case, alphas) = (Case::random(90, 4, 7).with_noise(1e-8), [0.0, 1e-9, 1e-6]);
    let (equations, mut checks) = (Equations::new(&case), Checks::default());
    let gcv = alphas.map(|alpha| equations.gcv(&case, alpha)[0]).to_vec();
    let folds = Refits::of_splits(&case, &splits_by(90, 3, |i| i % 3), &alphas).mse(0);
    let [loo, by_gcv, _, by_folds] = criteria(90);
    for (criterion, expected) in
        [(by_gcv, gcv), (by_folds, folds), (loo, Refits::leave_one_out(&case, &alphas).mse(0))]
    {
        for route in Route::all(&case) {
            let model =
                route.fit(Ridge::select(criterion.clone()).grid(Grid::alphas(alphas))).unwrap();
            checks.each(model.selection.unwrap().scores.row(0), &expected, 1e-6, &route);
        }
    }
}

#[test]
fn a_nearly_perfect_fit_with_uneven_weights_is_scored_to_six_digits() {
    let case = Kind::HugeWeights.apply(Kind::NearlyPerfect.apply(Case::random(19, 9, 392)));
    let case = case.standardized().unequally_penalised().unpenalised(3);
    let mut checks = Checks::default();
    case.in_each_intercept()
        .iter()
        .for_each(|case| check_three_folds(&mut checks, case, &[0.0, 1e-9, 1.0]));
}

#[test]
fn zero_in_a_grid_is_least_squares_and_wins_only_with_a_finite_score() {
    let (alphas, mut checks) = ([0.0, 1.0, 10.0], Checks::default());
    let tall = Case::random(15, 4, 8);
    check_fits(&mut checks, &tall, &alphas);
    check_leave_one_out(&mut checks, &tall, &alphas);
    check_gcv(&mut checks, &tall, &alphas);
    for case in [tall, Case::random(6, 9, 8)] {
        for criterion in criteria(case.rows()) {
            let model = case.fit(Ridge::select(criterion).grid(Grid::alphas(alphas))).unwrap();
            let selection = model.selection.as_ref().unwrap();
            assert!(selection.scores[(0, selection.chosen[0])].is_finite());
            checks.exact(&case, &model, selection.criterion);
        }
    }
}

#[test]
fn large_means_lose_no_digits() {
    let mut checks = Checks::default();
    for kind in [Kind::LargeMeans, Kind::Timestamps] {
        for case in [Case::random(700, 5, 9), Case::random(6, 10, 9)]
            .into_iter()
            .flat_map(|case| kind.apply(case).in_each_intercept())
        {
            check_strictly(&mut checks, &case, 1.0, PROMISE);
        }
    }
}

#[test]
fn f32_input_is_fitted_in_f64() {
    let mut random = Random::new(10);
    let x = Mat::from_fn(20_000, 3, |_, _| f64::from(random.0.i32(9_990..=10_010)));
    let y = Mat::from_fn(20_000, 1, |i, _| 7.0 + dot(x.row(i), &[1.0, -2.0, 3.0]));
    let (case, mut checks) = (Case::new("integers near 10,000", x, y), Checks::default());
    assert!(Layout::all_for(&case).contains(&Layout::Single));
    for route in Route::all(&case) {
        checks.each(
            &theta(&route.fit(at(0.0)).unwrap(), 0),
            &[7.0, 1.0, -2.0, 3.0],
            PROMISE,
            &route,
        );
    }
}

#[test]
fn near_duplicate_columns_stay_apart() {
    let mut checks = Checks::default();
    for case in [20, 600]
        .into_iter()
        .flat_map(|rows| Kind::NearDuplicate.apply(Case::random(rows, 5, 11)).in_each_intercept())
    {
        check_strictly(&mut checks, &case, 1e-14, 1e-6);
    }
}

#[test]
fn a_constant_column_gets_zero_and_changes_nothing_else() {
    let mut checks = Checks::default();
    for case in Kind::ConstantColumn.shapes().into_iter().map(|case| case.weighted().standardized())
    {
        let others: Vec<usize> = (0..case.features()).filter(|&j| j != 2).collect();
        for alpha in [0.0, 1.0] {
            let without = exact_fit(&case.pick_columns(&others), alpha).remove(0);
            for route in Route::all(&case) {
                let mut found = theta(&route.fit(at(alpha)).unwrap(), 0);
                assert_eq!(found.remove(3), 0.0, "{route}");
                checks.all(&found, &without, PROMISE, &route);
            }
        }
    }
}

#[test]
fn each_fold_has_its_own_scales() {
    let case = Kind::Outlier.apply(Case::random(12, 2, 12)).standardized();
    check_three_folds(&mut Checks::default(), &case, &[0.1, 1.0, 10.0]);
}

#[test]
fn unequal_penalties_hold_when_wide() {
    let mut checks = Checks::default();
    for case in Case::random(6, 10, 13).unequally_penalised().in_each_intercept() {
        check_strictly(&mut checks, &case, 0.7, PROMISE);
    }
}

#[test]
fn small_lambdas_are_not_clamped() {
    let (case, mut checks) = (Case::random(30, 4, 14), Checks::default());
    let models =
        [1e-6, 1e-4, 1e-2].map(|lambda| case.fit(Ridge::new(Penalty::Lambda(lambda))).unwrap());
    checks.each(&models.each_ref().map(|model| model.alphas[0]), &[3e-5, 3e-3, 0.3], 1e-15, "α");
    models.iter().for_each(|model| checks.exact(&case, model, "λ"));
    assert!(
        models.windows(2).all(|pair| distance(&theta(&pair[0], 0), &theta(&pair[1], 0)) > 1e-6)
    );
}

#[test]
fn the_automatic_grid_follows_the_scale_of_the_data() {
    let mut checks = Checks::default();
    for case in [Case::random(40, 6, 15).with_noise(3.0), Case::random(12, 30, 15)] {
        for criterion in criteria(case.rows()) {
            let plain = case.fit(Ridge::select(criterion.clone())).unwrap();
            for unit in [1e-6, 1e6] {
                let scaled = case.clone().map_x(|i, j, x| x[(i, j)] * unit);
                let model = scaled.fit(Ridge::select(criterion.clone())).unwrap();
                let rescaled: Vec<f64> =
                    model.coefficients.row(0).iter().map(|beta| beta * unit).collect();
                // The evidence moves to its peak, which is flat, so it is found to half the digits.
                let tolerance =
                    if matches!(criterion, Criterion::Evidence) { 1e-6 } else { PROMISE };
                checks.all(
                    &rescaled,
                    plain.coefficients.row(0),
                    tolerance,
                    format_args!("{criterion:?} × {unit:e}"),
                );
                assert!(!model.selection.unwrap().at_edge);
            }
        }
    }
}

#[test]
fn a_best_alpha_at_the_edge_of_a_given_grid_is_flagged() {
    let case = Case::random(40, 6, 16).with_noise(2.0);
    for (unit, at_edge) in [(1e-3, true), (1.0, false), (1e3, true)] {
        let scaled = case.clone().map_x(|i, j, x| x[(i, j)] * unit);
        let model = scaled.fit(Ridge::auto().grid(Grid::alpha_range(1e-2, 1e3, 11))).unwrap();
        assert_eq!(model.selection.unwrap().at_edge, at_edge, "× {unit}");
    }
}

#[test]
fn the_smallest_problems_get_the_exact_degenerate_fit() {
    let mut checks = Checks::default();
    let constant_y = |case: Case| case.map_y(|_, _| 0.1).named("constant y");
    let constant_x = |case: Case| case.map_x(|_, j, _| 0.1 * j as f64).named("constant X");
    for (rows, features) in [(1, 1), (1, 3), (2, 1), (2, 2), (2, 3), (3, 1), (9, 2), (4, 6)] {
        let base = Case::random(rows, features, 16);
        for case in [base.clone(), constant_y(base.clone()), constant_x(base)]
            .iter()
            .flat_map(Case::variants)
        {
            check_fits(&mut checks, &case, &[0.0, 1.0]);
            check_accumulated(&mut checks, &case, &[0.0, 1.0]);
            for criterion in criteria(rows) {
                match case.fit(Ridge::select(criterion.clone())) {
                    Ok(model) => {
                        checks.exact(&case, &model, format_args!("{} {criterion:?}", case.name))
                    }
                    Err(Error::NoScore | Error::Empty { .. } | Error::Parameter { .. })
                        if rows <= 3 => {}
                    Err(error) => {
                        checks.that(false, format_args!("{} {criterion:?}: {error}", case.name))
                    }
                }
            }
        }
    }
}

#[test]
fn data_far_from_unit_scale_is_fitted() {
    let mut checks = Checks::default();
    for base in [Case::random(14, 4, 17), Case::random(5, 8, 17)] {
        for intercept in [Intercept::Free, Intercept::None] {
            let base = base.clone().with_intercept(intercept);
            let expected = exact_fit(&base, 0.5).remove(0);
            for (x_unit, y_unit) in
                [(1e60, 1.0), (1e-60, 1.0), (1.0, 1e60), (1.0, 1e-60), (1e-40, 1e40)]
            {
                let case =
                    base.clone().map_x(|i, j, x| x[(i, j)] * x_unit).map_y(|_, y| y * y_unit);
                let alpha = 0.5 * x_unit * x_unit;
                for ridge in [at(alpha), Ridge::auto().grid(Grid::alphas([alpha]))] {
                    let what = format!("{} × {x_unit:e}, y × {y_unit:e}", case.name);
                    let Some(model) = checks.ok(case.fit(ridge), &what) else { continue };
                    let found: Vec<f64> =
                        model.coefficients.row(0).iter().map(|b| b * x_unit / y_unit).collect();
                    checks.all(&found, &expected[1..], PROMISE, &what);
                }
            }
        }
    }
}

#[test]
fn inputs_are_left_as_they_were() {
    for case in Kind::LargeMeans.shapes().into_iter().map(|case| case.weighted().standardized()) {
        let before = case.clone();
        case.fit(Ridge::auto()).unwrap();
        assert_eq!((case.x, case.y, case.weights), (before.x, before.y, before.weights));
    }
}
