//! The statistics of a fit against their dense formulas, and against simulation.

use ridge::{Analysis, Grid, Intercept, Mat, Penalty, Result, Ridge};

use crate::penalties::exact_df;
use crate::support::*;

const ALPHA: f64 = 5.0;

/// Holds each route's statistics against `expected`, which is worked out once for each case.
fn check_statistic(
    expected: impl Fn(&Case) -> Vec<f64>,
    found: impl Fn(&Case, &Analysis<'_>) -> Result<Vec<f64>>,
) {
    use Kind::*;
    let mut checks = Checks::default();
    for kind in
        [Plain, Indicators, ConstantColumn, DuplicateColumn, LargeMeans, SpreadScales, ZeroWeights]
    {
        for case in [(15, 5), (6, 12)]
            .into_iter()
            .map(|(n, p)| kind.apply(Case::random(n, p, 1)))
            .flat_map(|case| {
                let is_general = matches!(kind, Plain | ZeroWeights);
                [case.variants(), if is_general { case.general_variants() } else { Vec::new() }]
                    .concat()
            })
        {
            let expected = expected(&case);
            for route in Route::all(&case) {
                let values = route.run(Ridge::new(Penalty::Alpha(ALPHA)), |ridge, rows| {
                    found(&case, &ridge.analyze(rows)?)
                });
                checks
                    .ok(values, &route)
                    .into_iter()
                    .for_each(|values| checks.all(&values, &expected, PROMISE, &route));
            }
        }
    }
}

fn mean_weight(case: &Case) -> f64 {
    case.total_weight() / case.counted().len() as f64
}

fn noise_variance(case: &Case) -> f64 {
    let equations = Equations::new(case);
    float(&(&equations.squared_errors(case, ALPHA)[0] / equations.residual_df(case, ALPHA)))
        / mean_weight(case)
}

/// MW⁻¹Mᵀ, where M maps y to θ.
fn sandwich(case: &Case, alpha: f64) -> Mat {
    let equations = Equations::new(case);
    let (factored, rows, size) = (equations.factor(alpha), case.counted(), case.features() + 1);
    let columns: Vec<Vec<Big>> = rows.iter().map(|&i| factored.solve(&equations.z[i])).collect();
    let cell = |j: usize, k: usize| {
        big_sum(rows.iter().zip(&columns).map(|(&i, m)| big(case.weights[i]) * &m[j] * &m[k]))
    };
    Mat::from_fn(size, size, |j, k| float(&cell(j, k)))
}

/// A covariance of slopes on standardised columns, so that every cell counts.
fn standardised(case: &Case, cell: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let scale = |j| {
        Some(mean_and_scale(case, &case.x.column(j)).1).filter(|&scale| scale > 0.0).unwrap_or(1.0)
    };
    let scales: Vec<f64> = (0..case.features()).map(scale).collect();
    Mat::from_fn(scales.len(), scales.len(), |j, k| cell(j, k) * scales[j] * scales[k]).into_vec()
}

#[test]
fn means_and_scales() {
    let expected = |case: &Case| {
        let pairs = (0..case.features()).map(|j| mean_and_scale(case, &case.x.column(j)));
        pairs.unzip::<_, _, Vec<_>, Vec<_>>()
    };
    check_statistic(|case| expected(case).0, |_, fit| Ok(fit.feature_means().to_vec()));
    check_statistic(|case| expected(case).1, |_, fit| Ok(fit.feature_scales()));
}

#[test]
fn degrees_of_freedom() {
    check_statistic(|case| vec![exact_df(case, ALPHA)], |_, fit| fit.df());
}

#[test]
fn training_error_and_noise() {
    let mse = |case: &Case| {
        float(&Equations::new(case).squared_errors(case, ALPHA)[0]) / case.total_weight()
    };
    check_statistic(|case| vec![mse(case)], |_, fit| fit.mse());
    check_statistic(
        |case| vec![1.0 - mse(case) / mean_and_scale(case, &case.y.column(0)).1.powi(2)],
        |_, fit| fit.r2(),
    );
    check_statistic(|case| vec![noise_variance(case)], |_, fit| fit.noise_variance());
}

#[test]
fn leverages() {
    check_statistic(
        |case| floats(&Equations::new(case).leverages(case, ALPHA)),
        |_, fit| fit.leverages(0),
    );
}

#[test]
fn the_sandwich_covariance() {
    let expected = |case: &Case| {
        let (unit, sandwich) = (noise_variance(case) * mean_weight(case), sandwich(case, ALPHA));
        Mat::from_fn(sandwich.rows(), sandwich.cols(), |j, k| unit * sandwich[(j, k)])
    };
    let slopes = |case: &Case, all: Mat| standardised(case, |j, k| all[(j + 1, k + 1)]);
    check_statistic(
        |case| slopes(case, expected(case)),
        |case, fit| Ok(slopes(case, fit.covariance(0)?)),
    );
    check_statistic(|case| expected(case).into_vec(), |_, fit| Ok(fit.covariance(0)?.into_vec()));
}

#[test]
fn variance_inflation() {
    let expected = |case: &Case| {
        let sandwich = sandwich(case, ALPHA);
        let squares = |j| case.total_weight() * mean_and_scale(case, &case.x.column(j)).1.powi(2);
        (0..case.features()).map(|j| sandwich[(j + 1, j + 1)] * squares(j)).collect()
    };
    check_statistic(expected, |_, fit| fit.variance_inflation(0));
}

/// σ²(ZᵀWZ + αA)⁻¹, which keeps the prior's variance wherever wide data sees nothing.
#[test]
fn the_posterior_covariance() {
    let expected = |case: &Case| {
        let (factored, size) = (Equations::new(case).factor(ALPHA), case.features() + 1);
        let column = |j: usize| {
            floats(&factored.solve(&(0..size).map(|k| big(f64::from(j == k))).collect::<Vec<_>>()))
        };
        let inverse: Vec<Vec<f64>> = (0..size).map(column).collect();
        standardised(case, |j, k| 2.0 * mean_weight(case) * inverse[j + 1][k + 1])
    };
    check_statistic(expected, |case, fit| {
        let covariance = fit.posterior(0, Some(2.0))?.covariance;
        Ok(standardised(case, |j, k| covariance[(j, k)]))
    });
}

#[test]
fn standard_errors_and_posterior_deviations_are_the_roots_of_the_diagonals() {
    let errors = |case: &Case| {
        let (unit, sandwich) = (noise_variance(case) * mean_weight(case), sandwich(case, ALPHA));
        (0..sandwich.rows()).map(|j| (unit * sandwich[(j, j)]).sqrt()).collect()
    };
    check_statistic(errors, |_, fit| fit.standard_errors(0));
    // As logarithms, so that the least counts as much as the greatest.
    let deviations = |case: &Case| {
        let (factored, size) = (Equations::new(case).factor(ALPHA), case.features() + 1);
        let variance = |j: usize| {
            float(&factored.solve(&Vec::from_iter((0..size).map(|k| big(f64::from(j == k)))))[j])
        };
        (1..size).map(|j| 0.5 * (2.0 * mean_weight(case) * variance(j)).ln()).collect()
    };
    check_statistic(deviations, |_, fit| {
        Ok(fit.posterior_deviations(0, Some(2.0))?.iter().map(|sd| sd.ln()).collect())
    });
}

#[test]
fn the_predictive_spread() {
    let expected = |case: &Case| {
        let equations = Equations::new(case);
        let (factored, noise) = (equations.factor(ALPHA), noise_variance(case));
        let variance =
            |&i: &usize| float(&big_dot(&equations.z[i], &factored.solve(&equations.z[i])));
        case.counted()
            .iter()
            .map(|i| (noise * (1.0 + mean_weight(case) * variance(i))).sqrt())
            .collect()
    };
    check_statistic(expected, |case, fit| {
        fit.posterior(0, None)?.spread(&case.pick_rows(&case.counted()).x)
    });
}

#[test]
fn the_predictive_spread_is_least_at_the_mean_and_ignores_shifts() {
    let case = Case::random(20, 1, 2);
    let mean = mean_and_scale(&case, &case.x.column(0)).0;
    let [plain, shifted] = [0.0, 100.0].map(|shift| {
        let case = case.clone().map_x(|i, j, x| x[(i, j)] + shift);
        let posterior =
            case.ridge(ALPHA).analyze(&case.data()).unwrap().posterior(0, None).unwrap();
        posterior.spread(&[0.0, -3.0, -0.01, 0.01, 3.0].map(|step| mean + shift + step)).unwrap()
    });
    assert!(plain[1..].iter().all(|&spread| spread > plain[0]));
    Checks::default().each(&shifted, &plain, PROMISE, "spread");
}

#[test]
fn bias_and_variance_are_exact() {
    let truth = |case: &Case| case.generator(9).normals(1, case.features()).into_vec();
    let expected = |case: &Case| {
        let (beta, equations) = (truth(case), Equations::new(case));
        let theta = bigs(&[&[f64::from(case.intercept != Intercept::None)], &beta[..]].concat());
        let pulls = equations.pulls(ALPHA, 0, &theta);
        let (bias, sandwich) =
            (floats(&equations.factor(ALPHA).solve(&pulls)), sandwich(case, ALPHA));
        vec![
            dot(&bias[1..], &bias[1..]),
            0.5 * mean_weight(case) * (1..theta.len()).map(|j| sandwich[(j, j)]).sum::<f64>(),
        ]
    };
    check_statistic(expected, |case, fit| {
        let intercept = f64::from(case.intercept != Intercept::None);
        let point =
            fit.bias_variance(&truth(case), intercept, 0.5, &Grid::alphas([ALPHA]))?.ridge[0];
        Ok(vec![point.squared_bias, point.variance])
    });
}

#[test]
fn simulation_agrees_and_ridge_beats_least_squares_on_collinear_data() {
    let (draws, beta, alphas) = (20_000, [1.0, 0.5, -0.5, 2.0], [0.0, 0.5, 20.0]);
    let mut case = Case::random(25, 4, 3).map_x(|i, j, x| x[(i, 0)] + 0.1 * x[(i, j)]);
    let (data, mut random) = (case.data(), Random::new(4));
    let exact = case
        .ridge(1.0)
        .analyze(&data)
        .unwrap()
        .bias_variance(&beta, 3.0, 1.0, &Grid::alphas(alphas))
        .unwrap();
    assert_eq!(exact.ridge[0], exact.least_squares);
    assert!(exact.ridge[1].total() < 0.5 * exact.least_squares.total());

    case.y = Mat::from_fn(25, draws, |i, _| 3.0 + dot(case.x.row(i), &beta) + random.normal());
    let (path, mut checks) =
        (Ridge::path(Grid::alphas(alphas)).fit(&case.x, &case.y).unwrap(), Checks::default());
    for (model, exact) in path.models().iter().zip(&exact.ridge) {
        let (mut bias, mut variance) = (0.0, 0.0);
        for (j, truth) in beta.iter().enumerate() {
            let estimates = model.coefficients.column(j);
            let mean = estimates.iter().sum::<f64>() / draws as f64;
            bias += (mean - truth).powi(2);
            variance += estimates.iter().map(|estimate| (estimate - mean).powi(2)).sum::<f64>()
                / draws as f64;
        }
        // Three standard errors of a variance from this many draws.
        checks.each(
            &[variance, bias + variance],
            &[exact.variance, exact.total()],
            0.03,
            "simulated",
        );
    }
}

#[test]
fn prediction_intervals_cover_their_level() {
    let (mut random, rows) = (Random::new(5), 3000);
    let all =
        Case::random(rows + 20_000, 5, 5).with_noise(0.0).map_y(|_, y| y + random.normal().exp());
    let (training, test) =
        (all.pick_rows(&Vec::from_iter(0..rows)), all.pick_rows(&Vec::from_iter(rows..all.rows())));
    let (data, bounded) = (training.data(), ridge::solver::Bounded::non_negative());
    for ridge in [Ridge::auto(), Ridge::new(Penalty::Alpha(1.0)).solver(bounded)] {
        let analysis = ridge.analyze(&data).unwrap();
        let (low, high) = analysis.intervals().unwrap().bounds(0, 0.95).unwrap();
        let predicted = analysis.model().predict(&test.x).unwrap();
        let inside = (0..test.rows())
            .filter(|&i| (low..=high).contains(&(test.y[(i, 0)] - predicted[(i, 0)])));
        let share = inside.count() as f64 / test.rows() as f64;
        // Three standard errors of a quantile from this many rows.
        assert!((share - 0.95).abs() < 0.013, "{share}");
    }
}

/// With five rows, the largest training size is leave-one-out.
#[test]
fn a_learning_curve_ends_at_the_refits() {
    let (case, mut checks) = (Case::random(5, 2, 6), Checks::default());
    let curve = case.ridge(ALPHA).learning_curve(&case.data(), 3, 0).unwrap();
    assert_eq!(curve.rows.last(), Some(&4));
    for (errors, alpha) in [(curve.ridge, ALPHA), (curve.least_squares, 0.0)] {
        let training = |split: ridge::input::Split| {
            let part = case.pick_rows(&split.train);
            float(&Equations::new(&part).squared_errors(&part, alpha)[0]) / 20.0
        };
        let expected = [
            splits_by(5, 5, |i| i).into_iter().map(training).sum(),
            Refits::leave_one_out(&case, &[alpha]).mse(0)[0],
        ];
        checks.each(
            &[errors.train, errors.test].map(|errors| *errors.last().unwrap()),
            &expected,
            PROMISE,
            "error",
        );
    }
}

#[test]
fn a_learning_curve_chooses_again_at_each_size() {
    // Nearly equal columns whose difference is the signal: the α of all the rows would drown it in a few.
    let case = Case::random(20_000, 12, 8).map_x(|i, j, x| x[(i, 0)] + 0.01 * x[(i, j)]);
    let (x, mut random) = (case.x.clone(), case.generator(9));
    let case = case.map_y(|i, _| 100.0 * (x[(i, 1)] - x[(i, 2)]) + random.normal());
    let curve = Ridge::auto().learning_curve(&case.data(), 4, 0).unwrap();
    let mut pairs = curve.ridge.test.iter().zip(&curve.least_squares.test);
    assert!(pairs.all(|(ridge, plain)| *ridge < 1.03 * plain), "{curve:?}");
}

#[test]
fn ridge_learns_sooner_than_least_squares() {
    let case = Case::random(400, 12, 7).with_noise(3.0);
    let curve = Ridge::auto().learning_curve(&case.data(), 6, 0).unwrap();
    assert!(curve.rows.is_sorted() && curve.ridge.test[0] > curve.ridge.test[5]);
    assert!(curve.ridge.test[0] < curve.least_squares.test[0]);
    assert!(
        curve
            .ridge
            .train
            .iter()
            .zip(&curve.least_squares.train)
            .all(|(ridge, plain)| ridge > plain)
    );
}
