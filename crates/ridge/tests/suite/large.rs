//! Sizes that take the threaded, `f32` and many-panel routes, checked against planted solutions.

use ridge::{Criterion, Folds, Grid, Intercept, Mat, Penalty, Ridge};

use crate::fits::long_grid;
use crate::support::*;

const ALPHA: f64 = 0.25;

/// A case whose exact solution at [`ALPHA`] is known, with every value exact in `f64`.
///
/// For any residuals r that sum to 0, β = Xᵀr/α and y = b + Xβ + r satisfy the normal equations.
/// `cell` makes a feature from a random integer and the cells before it in the row.
fn planted(
    name: &str,
    rows: usize,
    features: usize,
    cell: impl Fn(f64, &[f64], usize) -> f64,
) -> (Case, Vec<f64>) {
    let (mut random, mut x) = (Random::new(rows as u64), Mat::zeros(rows, features));
    for i in 0..rows {
        for j in 0..features {
            x[(i, j)] = cell(f64::from(random.0.i32(-40..=40)), &x.row(i)[..j], i);
        }
    }
    let half: Vec<f64> = (0..rows / 2).map(|_| f64::from(random.0.i32(-9..=9))).collect();
    let residuals: Vec<f64> = half.iter().flat_map(|&r| [r, -r]).collect();
    let beta: Vec<f64> = (0..features).map(|j| dot(&x.column(j), &residuals) / ALPHA).collect();
    assert!(
        x.iter_rows()
            .all(|row| row.iter().zip(&beta).map(|(x, b)| (x * b).abs()).sum::<f64>()
                < 2f64.powi(52))
    );
    let y = Mat::from_fn(rows, 1, |i, _| 7.0 + dot(x.row(i), &beta) + residuals[i]);
    (Case::new(&format!("{rows}×{features} {name}"), x, y), [vec![7.0], beta].concat())
}

/// Weights, an awkward unit and large means, none of which moves β or rounds a value.
fn disguised(case: Case, theta: &[f64]) -> (Case, Vec<f64>) {
    let weights = vec![0.3; case.rows()];
    let factors = vec![0.3; case.features()];
    let shifted =
        Case { weights, factors, ..case }.map_x(|i, j, x| x[(i, j)] + 1e8).named("shifted");
    let intercept = big(theta[0]) - big(1e8) * big_sum(bigs(&theta[1..]));
    (shifted, [&[float(&intercept)], &theta[1..]].concat())
}

fn check_planted(rows: usize, features: usize) {
    let plain = planted("plain", rows, features, |value, _, _| value);
    let cases = [
        disguised(plain.0.clone(), &plain.1),
        plain,
        planted("correlated", rows, features, |value, row, _| {
            row.first().map_or(100.0 * value, |first| first + value)
        }),
        planted("near-duplicate", rows, features, |value, row, i| match row.len() {
            0 => 1000.0 * value,
            1 => row[0] + f64::from(i % 97 == 0),
            _ => value,
        }),
        planted("indicators", rows, features, |value, row, i| {
            if row.len() < 30 {
                f64::from(i * i % 31 == row.len() + 1 || i % 31 + row.len() == 0)
            } else {
                value
            }
        }),
        planted("spread", rows, features, |value, row, _| value * f64::from(1 << (row.len() % 9))),
    ];
    let mut checks = Checks::default();
    for (k, (case, theta)) in cases.into_iter().enumerate() {
        let (expected, routes) = (Expected::given(&case, vec![theta]), Route::all(&case));
        // Each backend meets every kind, and the layouts take turns.
        let layouts = routes.len() / backends().len();
        for route in
            routes.chunks(layouts).enumerate().map(|(b, routes)| &routes[(k + b) % layouts])
        {
            let fit = route.fit(Ridge::new(Penalty::Alpha(ALPHA)));
            let path = route.path(long_grid(&[ALPHA]));
            for (model, how) in [(fit, "fit"), (path.map(|path| path.models()[0].clone()), "path")]
            {
                if let Some(model) = checks.ok(model, route) {
                    checks.within(
                        expected.error(&model),
                        PROMISE,
                        format_args!("{route} {how} by {}", model.solver),
                    );
                }
            }
        }
    }
}

#[test]
fn tall_with_many_features() {
    check_planted(1600, 400);
}

#[test]
fn tall_with_many_rows() {
    check_planted(20_000, 32);
}

#[test]
fn wide() {
    check_planted(340, 1400);
}

#[test]
fn near_square() {
    check_planted(330, 328);
}

#[test]
fn every_objective_leaves_no_residual() {
    let mut checks = Checks::default();
    for base in [Case::random(800, 330, 1), Case::random(330, 700, 1)] {
        for case in base.variants().into_iter().skip(1).step_by(2) {
            let model = case.fit(Ridge::new(Penalty::Alpha(30.0))).unwrap();
            // The penalty alone bounds the inverse, so the residual bounds the error.
            let (theta, free) = (theta(&model, 0), usize::from(case.intercept == Intercept::Free));
            let bound = norm(descent(&case, 30.0, &theta).into_iter().skip(free)) / 30.0;
            checks.within(bound / norm(theta), PROMISE, &case.name);
        }
    }
}

/// Small refits are checked in extended precision, so here the library's single fits can serve.
#[test]
fn held_out_predictions_equal_single_refits() {
    let (alphas, mut checks) = ([1e-3, 10.0], Checks::default());
    let kinds =
        [Kind::Plain, Kind::Indicators, Kind::LoneIndicator, Kind::LargeMeans, Kind::SpreadScales];
    for case in kinds.into_iter().flat_map(|kind| {
        [(9000, 50), (150, 900)].map(|(n, p)| kind.apply(Case::random(n, p, 2)).weighted())
    }) {
        let rows = case.rows();
        let folds = Criterion::KFold(Folds::custom(splits_by(rows, 3, |i| i % 3)));
        for (criterion, split) in [
            (Criterion::LeaveOneOut, splits_by(rows, 1, |i| usize::from(i != 2))),
            (folds, splits_by(rows, 1, |i| i % 3)),
        ] {
            let ridge = Ridge::select(criterion).grid(long_grid(&alphas)).keep_predictions(true);
            let (selection, row) = (case.fit(ridge).unwrap().selection.unwrap(), split[0].test[0]);
            let training = case.pick_rows(&split[0].train);
            let path = Ridge::path(Grid::alphas(alphas)).fit_rows(&training.data()).unwrap();
            let (means, scale) = (
                (0..case.features()).map(|j| training.x[(0, j)]).collect::<Vec<_>>(),
                mean_and_scale(&case, &case.y.column(0)).1,
            );
            for (place, model) in path.models().iter().enumerate() {
                // From the training rows' own mean residual, since large means round an intercept.
                let shifted = |x: &[f64]| {
                    x.iter()
                        .zip(&means)
                        .zip(model.coefficients.row(0))
                        .map(|((x, m), b)| (x - m) * b)
                        .sum::<f64>()
                };
                let gaps: Vec<f64> = (0..training.rows())
                    .map(|i| training.y[(i, 0)] - shifted(training.x.row(i)))
                    .collect();
                let expected = dot(&gaps, &training.weights) / training.total_weight()
                    + shifted(case.x.row(row));
                let found = selection.predictions.as_ref().unwrap()[(row, place)];
                checks.within(
                    (found - expected).abs() / scale,
                    PROMISE,
                    format_args!("{} {}", case.name, selection.criterion),
                );
            }
        }
    }
}

/// Many targets share a compressed table of shrinkages, which one target alone does not use.
#[test]
fn many_targets_are_scored_as_each_is_alone() {
    let mut checks = Checks::default();
    let folds = Criterion::KFold(Folds::shuffled(3, 0));
    for case in [(600, 120), (150, 400)].map(|(n, p)| Case::with_targets(n, p, 60, 3).weighted()) {
        let alone =
            Case { y: Mat::from_fn(case.rows(), 1, |i, _| case.y[(i, 41)]), ..case.clone() };
        for criterion in [Criterion::LeaveOneOut, folds.clone()] {
            let ridge = Ridge::select(criterion).grid(Grid::alpha_range(1e-6, 1e6, 100));
            let [all, one] =
                [&case, &alone].map(|case| case.fit(ridge.clone()).unwrap().selection.unwrap());
            checks.each(all.scores.row(41), one.scores.row(0), PROMISE, &case.name);
        }
    }
}
