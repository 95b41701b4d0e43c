//! Smooths, interactions and kernels, against their dual equations in extended precision.

use ridge::stats::Term;
use ridge::{
    Criterion, Data, Family, Folds, Grid, Intercept, Kernel, Mat, Penalty, Ridge, Score, TermModel,
    Terms,
};

use crate::support::*;

fn similarity(family: &Family, gamma: f64, a: &[f64], b: &[f64]) -> f64 {
    let gaps = a.iter().zip(b).map(|(a, b)| (a - b).abs());
    match family {
        Family::Rbf => (-gamma * gaps.map(|gap| gap * gap).sum::<f64>()).exp(),
        Family::Laplacian => (-gamma * gaps.sum::<f64>()).exp(),
        _ => (gamma * dot(a, b) + 1.0).powi(3),
    }
}

/// The predictions at `new` rows of the fit to `case` under the prior covariance `kernel`/α. A free
/// intercept is a very wide prior.
fn dual_predictions(
    case: &Case,
    alpha: f64,
    new: &Mat,
    kernel: impl Fn(&[f64], &[f64]) -> Big,
) -> Vec<f64> {
    let rows = case.counted();
    let level = big(match case.intercept {
        Intercept::Free => 1e60,
        Intercept::Penalized => 1.0,
        Intercept::None => 0.0,
    });
    let whole = |a: &[f64], i: usize| kernel(a, case.x.row(rows[i])) + &level;
    let noise = |i: usize, k: usize| big(f64::from(i == k) * alpha) / big(case.weights[rows[i]]);
    let factored = Factored::new(rows.len(), |i, k| whole(case.x.row(rows[i]), k) + noise(i, k));
    let duals = factored.solve(&Vec::from_iter(rows.iter().map(|&i| big(case.y[(i, 0)]))));
    new.iter_rows()
        .map(|row| float(&big_sum(duals.iter().enumerate().map(|(i, c)| whole(row, i) * c))))
        .collect()
}

fn curved(rows: usize, features: usize, seed: u64) -> Case {
    let case = Case::random(rows, features, seed);
    let (x, mut random) = (case.x.clone(), case.generator(8));
    case.map_y(|i, _| {
        5.0 + (2.0 * x[(i, 0)]).sin() + x[(i, 0)] * x[(i, features - 1)] + 0.2 * random.normal()
    })
}

const FAMILIES: [Family; 3] =
    [Family::Rbf, Family::Laplacian, Family::Polynomial { degree: 3.0, offset: 1.0 }];

#[test]
fn kernel_ridge_solves_the_dual_equations() {
    let mut checks = Checks::default();
    for (family, features) in
        FAMILIES.into_iter().flat_map(|family| [(family.clone(), 2), (family, 7)])
    {
        let (new, mut plain) = (Case::random(9, features, 1).x, curved(30, features, 1).weighted());
        plain.weights[4] = 0.0;
        for case in plain.in_each_intercept() {
            let expected =
                dual_predictions(&case, 0.3, &new, |a, b| big(similarity(&family, 0.2, a, b)));
            let kernel = Kernel { gamma: Some(0.2), ..family.clone().into() };
            for route in Route::all(&case) {
                let found = route.run(Ridge::new(Penalty::Alpha(0.3)), |ridge, rows| {
                    ridge.predict(&ridge.fit_kernel_rows(rows, kernel.clone())?, &new)
                });
                checks.all(
                    found.unwrap().as_slice(),
                    &expected,
                    PROMISE,
                    format_args!("{route} {family:?}"),
                );
            }
        }
    }
}

#[test]
fn a_kernels_held_out_errors_are_those_of_refits() {
    let (mut checks, alphas) = (Checks::default(), [1e-3, 0.1, 10.0]);
    let kernel = Kernel { gamma: Some(0.5), ..Family::Rbf.into() };
    for case in curved(20, 2, 2).weighted().in_each_intercept() {
        let folds = splits_by(20, 4, |i| i % 4);
        for (criterion, splits) in [
            (Criterion::LeaveOneOut, splits_by(20, 20, |i| i)),
            (Criterion::KFold(Folds::custom(folds.clone())), folds),
        ] {
            let mse = |alpha: f64| {
                let squares = splits.iter().flat_map(|split| {
                    let (rest, test) = (case.pick_rows(&split.train), case.pick_rows(&split.test));
                    let fits = dual_predictions(&rest, alpha, &test.x, |a, b| {
                        big(similarity(&Family::Rbf, 0.5, a, b))
                    });
                    (0..fits.len())
                        .map(move |i| test.weights[i] * (test.y[(i, 0)] - fits[i]).powi(2))
                });
                squares.sum::<f64>() / case.total_weight()
            };
            let ridge = case.configure(Ridge::select(criterion)).grid(Grid::alphas(alphas));
            let selection = ridge
                .fit_kernel_rows(&case.data(), kernel.clone())
                .unwrap()
                .model
                .selection
                .unwrap();
            checks.each(selection.mse.row(0), &alphas.map(mse), 1e-8, &case.name);
        }
    }
}

/// With centres Z the prior covariance is k(x, Z) k(Z, Z)⁻¹ k(Z, x′).
#[test]
fn centres_give_the_fit_of_the_kernel_that_they_span() {
    let (mut checks, case) = (Checks::default(), curved(60, 6, 3).weighted());
    let (ridge, kernel) =
        (case.ridge(0.1), Kernel { family: Family::Rbf, gamma: Some(0.2), centres: Some(12) });
    for layout in [Layout::RowMajor, Layout::Streamed(7), Layout::Csr] {
        let fitted =
            layout.with(&case, |rows| ridge.fit_kernel_rows(rows, kernel.clone())).unwrap();
        assert_eq!(fitted.centres, case.pick_rows(&fitted.rows).x);
        let to_centres = |x: &[f64]| {
            Vec::from_iter(
                fitted.centres.iter_rows().map(|z| big(similarity(&Family::Rbf, 0.2, x, z))),
            )
        };
        let among = Factored::new(12, |k, l| to_centres(fitted.centres.row(k))[l].clone());
        let new = case.pick_rows(&[0, 1, 2]).x;
        let expected = dual_predictions(&case, 0.1, &new, |a, b| {
            big_dot(&to_centres(a), &among.solve(&to_centres(b)))
        });
        checks.all(ridge.predict(&fitted, &new).unwrap().as_slice(), &expected, 1e-8, "centres");
    }
}

/// With a knot at every value, a smooth is the cubic smoothing spline: on [0, 1] its bends have the
/// prior covariance s²(3t − s)/6 for s ≤ t. The scale of that is found from the degrees of freedom.
#[test]
fn a_smooth_is_the_cubic_smoothing_spline() {
    let (mut checks, mut random) = (Checks::default(), Random::new(4));
    let x = Mat::from_fn(45, 1, |i, _| ((i % 15) as f64 / 14.0).powf(1.5));
    let y = Mat::from_fn(45, 1, |i, _| (6.0 * x[(i, 0)]).sin() + 0.2 * random.normal());
    let case = Case::new("wave", x, y).unpenalised(0);
    let data = case.data();
    let analysis =
        case.configure(Ridge::auto()).analyze_terms(&data, &Terms::new().smooth([0])).unwrap();
    let covariance = |a: &[f64], b: &[f64]| {
        let (s, t) = (a[0].min(b[0]), a[0].max(b[0]));
        big(s * s * (3.0 * t - s) / 6.0) + big(1e50) * big(s) * big(t)
    };
    let curve = analysis.curves(0).unwrap().remove(0);
    // Each value has three rows, so that the trace is three times the sum of 15 leverages.
    let df = |alpha: f64| {
        let leverage = |i: usize| {
            dual_predictions(
                &case.clone().map_y(|k, _| f64::from(k == i)),
                alpha,
                &case.pick_rows(&[i]).x,
                covariance,
            )[0]
        };
        3.0 * (0..15).map(leverage).sum::<f64>() - 1.0
    };
    let (mut before, mut alpha) = ((1e-3, df(1e-3)), 2e-3);
    for _ in 0..7 {
        let now = df(alpha);
        let step = (alpha / before.0).ln() * (curve.df / now).ln() / (now / before.1).ln();
        (before, alpha) = ((alpha, now), if step.is_finite() { alpha * step.exp() } else { alpha });
    }
    let new = Mat::from_fn(50, 1, |i, _| i as f64 / 49.0);
    let found = analysis.term_model().unwrap().predict(&new).unwrap();
    checks.all(
        found.as_slice(),
        &dual_predictions(&case, alpha, &new, covariance),
        1e-7,
        "the curve",
    );
    let ends = [curve.effects[0] - curve.effects[199], found[(0, 0)] - found[(49, 0)]];
    checks.each(&ends[..1], &ends[1..], PROMISE, "the effect");
    assert!(curve.deviations.iter().all(|sd| (0.03..0.2).contains(sd)), "{:?}", curve.deviations);
}

fn test_error(model: &TermModel, test: &Case) -> f64 {
    let fits = model.predict(&test.x).unwrap();
    norm(fits.as_slice().iter().zip(test.y.as_slice()).map(|(fit, y)| fit - y))
        / (test.rows() as f64).sqrt()
}

#[test]
fn terms_find_the_curve_and_the_interaction_on_every_layout() {
    let all = curved(2400, 5, 5);
    let (case, test) = (
        all.pick_rows(&Vec::from_iter(0..1400)).weighted(),
        all.pick_rows(&Vec::from_iter(1400..2400)),
    );
    let kernel = Kernel { centres: Some(150), ..Family::Rbf.into() };
    for terms in [
        Terms::new().smooth(0..5).interact(0..1, 4..5),
        Terms::new().smooth_any(0..5).kernel(kernel),
    ] {
        let fit = |layout: Layout| {
            layout.with(&case, |rows| Ridge::auto().fit_terms_rows(rows, &terms)).unwrap()
        };
        let [dense, streamed, sparse] =
            [Layout::RowMajor, Layout::Streamed(500), Layout::Csr].map(fit);
        let saved: TermModel =
            serde_json::from_str(&serde_json::to_string(&dense).unwrap()).unwrap();
        assert_eq!(saved.predict(&test.x).unwrap(), dense.predict(&test.x).unwrap());
        let errors = [&dense, &streamed, &sparse].map(|model| test_error(model, &test));
        assert!(errors[0] < 0.25, "{errors:?}");
        Checks::default().each(&errors, &[errors[0]; 3], 1e-5, "layouts");
        assert_eq!(dense.expansion.terms().next(), Some((Term::Smooth(0), 5..23)));
    }
}

#[test]
fn a_typo_bends_no_curve_and_reaches_no_further_than_the_margin() {
    let clean = curved(2000, 1, 6);
    let spoilt = clean.clone().with_column(0, |i, x| if i == 7 { 589.0 } else { x[(i, 0)] });
    let [clean_fit, spoilt_fit] = [&clean, &spoilt]
        .map(|case| Ridge::auto().fit_terms_rows(&case.data(), &Terms::new().smooth([0])).unwrap());
    let (middle, _) = mean_and_scale(&clean, &clean.x.column(0));
    let new = Vec::from_iter((-30..=30).map(|k| middle + f64::from(k) / 10.0));
    let [a, b] = [&clean_fit, &spoilt_fit].map(|model| model.predict(&new).unwrap().into_vec());
    assert!(a.iter().zip(&b).all(|(a, b)| (a - b).abs() < 0.05));
    let far = spoilt_fit.predict(&[20.0, 589.0, 1e9]).unwrap().into_vec();
    assert!(far.iter().all(|fit| fit.abs() < 50.0) && far[1] == far[2], "{far:?}");
    assert!(spoilt_fit.predict(&[f64::NAN]).is_err());
}

#[test]
fn a_straight_curve_follows_a_long_tail_and_goes_on() {
    let mut random = Random::new(8);
    let x = Vec::from_iter((0..3000).map(|_| (1.5 * random.normal()).exp()));
    let y = Vec::from_iter(x.iter().map(|x| 2.0 * x + 0.1 * random.normal()));
    let model =
        Ridge::auto().fit_terms_rows(&Data::new(&x, &y).unwrap(), &Terms::new().smooth([0]));
    let most = x.iter().copied().fold(0.0, f64::max);
    let found = model.unwrap().predict(&[most, 50.0 * most]).unwrap().into_vec();
    Checks::default().each(&found, &[2.0 * most, 100.0 * most], 0.01, "the tail");
}

#[test]
fn a_kernels_learned_scales_do_not_flatter_its_held_out_error() {
    let (mut random, rows) = (Random::new(7), 120);
    let (x, y) = (random.normals(rows, 12), random.normals(rows, 1));
    let (data, terms) = (Data::new(&x, &y).unwrap(), Terms::new().kernel(Family::Rbf));
    let analysis = Ridge::auto().analyze_terms(&data, &terms).unwrap();
    let losses = analysis.held_out_losses().unwrap();
    assert!(analysis.is_nested() && losses.rows() == rows && losses.score(Score::R2, 0) < 0.0);
}
