//! The worked example, and figures published for public data.

use std::collections::HashMap;

use ridge::{Criterion, Grid, Intercept, Mat, Penalty, Ridge, polynomial_features, solver};

use crate::support::*;

#[test]
fn worked_example() {
    let table = table_case("sine-log", &numbers(&project_file("sine-log.csv")), &[0], 1);
    let base = Case::new(&table.name, polynomial_features(&table.x, 7).unwrap(), table.y);
    let expected: HashMap<String, HashMap<String, Vec<f64>>> =
        serde_json::from_str(&project_file("sine-log.expected.json")).unwrap();
    let mut checks = Checks::default();
    for (mode, intercept) in [("free", Intercept::Free), ("penalized", Intercept::Penalized)] {
        let case = base.clone().with_intercept(intercept);
        let lambdas: Vec<f64> =
            expected[mode].keys().map(|lambda| lambda.parse().unwrap()).collect();
        for route in Route::all(&case) {
            let grid = Grid::lambdas(lambdas.iter().copied().chain((1..=9).map(f64::from)));
            let path = route.path(grid).unwrap();
            for ((&lambda, expected), on_path) in
                lambdas.iter().zip(expected[mode].values()).zip(path.models())
            {
                checks.each(
                    &theta(on_path, 0),
                    expected,
                    PROMISE,
                    format_args!("{route} path λ = {lambda}"),
                );
                for name in ["auto", "qr", "svd"] {
                    let ridge =
                        Ridge::new(Penalty::Lambda(lambda)).solver(solver::named(name).unwrap());
                    let found = theta(&route.fit(ridge).unwrap(), 0);
                    checks.each(
                        &found,
                        expected,
                        PROMISE,
                        format_args!("{route} {name} λ = {lambda}"),
                    );
                }
            }
        }
    }
}

/// A NIST set as a case, and its certified coefficients.
fn nist(name: &str) -> (Case, Vec<f64>) {
    let text = reference_file(&format!("nist/{name}.dat"));
    let values = |line: &str| {
        line.split_whitespace().filter_map(|cell| cell.parse().ok()).collect::<Vec<f64>>()
    };
    let parameters = text.lines().skip(30).take_while(|line| line.trim_start().starts_with('B'));
    let certified: Vec<f64> = parameters.map(|line| values(line)[0]).collect();
    let table = matrix(
        &text.lines().skip(60).map(values).filter(|row| !row.is_empty()).collect::<Vec<_>>(),
    );
    let case = table_case(name, &table, &(1..table.cols()).collect::<Vec<_>>(), 0);
    let case = match (table.cols(), certified.len()) {
        (2, 1) => case.with_intercept(Intercept::None),
        (2, count) => Case::new(name, polynomial_features(&case.x, count - 1).unwrap(), case.y),
        _ => case,
    };
    (case, certified)
}

/// With `--nocapture` this prints the digits that docs/accuracy.md lists.
#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn nist_digits() {
    let wampler =
        ["Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5"].map(|name| (name, 13));
    let others = [
        ("Norris", 12),
        ("Pontius", 12),
        ("NoInt1", 14),
        ("NoInt2", 14),
        ("Filip", 7),
        ("Longley", 13),
    ];
    let mut checks = Checks::default();
    for (name, digits) in others.into_iter().chain(wampler) {
        let ((case, certified), mut largest) = (nist(name), 1e-15f64);
        for case in [case.clone(), case.standardized()] {
            for route in Route::all(&case) {
                let found = theta(&route.fit(Ridge::new(Penalty::Alpha(0.0))).unwrap(), 0);
                let pairs = found.iter().rev().zip(certified.iter().rev());
                let error = worst(pairs.map(|(found, certified)| (found / certified - 1.0).abs()));
                checks.within(error, 10f64.powi(-digits), &route);
                largest = largest.max(error);
            }
        }
        println!("{name}: {:.1} digits", -largest.log10());
    }
}

fn longley(features: [usize; 6], target: usize) -> Case {
    table_case("Longley", &numbers(&reference_file("classic/longley.csv")), &features, target)
        .standardized()
}

/// From the README of genridge 0.7.2: α, the coefficients of the standardised columns, and df.
#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn longley_ridge_path() {
    let published = [
        (0.0, [-3.447192, -1.827886, -0.696210, -0.344197, 8.431972, 0.157380], 6.000),
        (0.005, [-1.042478, -1.491395, -0.623468, -0.935580, 6.566532, -0.041750], 5.415),
        (0.01, [-0.179797, -1.361047, -0.588140, -1.003168, 5.656287, -0.026122], 5.135),
        (0.02, [0.499494, -1.245137, -0.547633, -0.867553, 4.626116, 0.097663], 4.818),
        (0.04, [0.905947, -1.155229, -0.503911, -0.523471, 3.576502, 0.321240], 4.478),
        (0.08, [1.090705, -1.086421, -0.458252, -0.085963, 2.641649, 0.570252], 4.128),
    ];
    let (case, mut checks) = (longley([1, 2, 3, 4, 5, 0], 6), Checks::default());
    for route in Route::all(&case) {
        let check = |ridge: Ridge, rows: &dyn ridge::Rows| {
            let analysis = ridge.analyze(rows)?;
            let path = analysis.path(&Grid::alphas(published.map(|row| row.0)))?;
            for ((alpha, coefficients, df), model) in published.iter().zip(path.models()) {
                let standard = model
                    .coefficients
                    .row(0)
                    .iter()
                    .zip(analysis.feature_scales())
                    .map(|(b, s)| b * s);
                let error = worst(
                    standard.zip(coefficients).map(|(found, printed)| (found - printed).abs()),
                );
                checks.within(error, 5e-7, format_args!("{route} α = {alpha}"));
                checks.within(
                    (analysis.df_at(*alpha)? - df).abs(),
                    5e-4,
                    format_args!("{route} df"),
                );
            }
            Ok(())
        };
        route.run(Ridge::new(Penalty::Alpha(0.0)), check).unwrap();
    }
}

/// MASS leaves the intercept out of the trace, and finds 0.0057.
#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn longley_gcv() {
    let case = longley([1, 2, 3, 4, 5, 6], 0);
    for route in Route::all(&case) {
        let grid = Grid::alphas((0..=1000).map(|k| f64::from(k) / 1e4));
        assert_eq!(
            route.fit(Ridge::select(Criterion::Gcv).grid(grid)).unwrap().alphas,
            [0.0067],
            "{route}"
        );
    }
}

/// The chapter 6 lab of James, Witten, Hastie and Tibshirani, at glmnet's λ = 11497.57.
#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn hitters() {
    let text = reference_file("classic/Hitters.csv");
    let cell = |cell: &str| cell.parse().unwrap_or(f64::from(matches!(cell, "N" | "W")));
    let paid = text.lines().skip(1).filter(|line| !line.contains(",,"));
    let table = matrix(&paid.map(|line| line.split(',').map(cell).collect()).collect::<Vec<_>>());
    let features: Vec<usize> = (0..20).filter(|&j| j != 18).collect();
    let (case, mut checks) =
        (table_case("Hitters", &table, &features, 18).standardized(), Checks::default());
    let published = [407.356050, 0.036957182, 0.138180344, 0.524629976, 1.107702929, -6.215440973];
    for route in Route::all(&case) {
        let found = theta(&route.fit(Ridge::new(Penalty::Alpha(6715.8073))).unwrap(), 0);
        checks.each(&[0, 1, 2, 3, 7, 15].map(|j| found[j]), &published, 1e-4, &route);
    }
}

#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn abalone_is_the_same_sparse_and_dense() {
    let text = reference_file("classic/abalone_scale.svm");
    let mut table = Mat::zeros(text.lines().count(), 9);
    for (i, line) in text.lines().enumerate() {
        for (j, value) in
            line.split_whitespace().map(|cell| cell.split_once(':').unwrap_or(("0", cell)))
        {
            table[(i, j.parse().unwrap())] = value.parse().unwrap();
        }
    }
    let (case, mut checks) =
        (table_case("abalone", &table, &[1, 2, 3, 4, 5, 6, 7, 8], 0), Checks::default());
    let dense = case.fit(Ridge::auto()).unwrap();
    let expected = Expected::new(&case, dense.alphas[0]);
    for route in Route::all(&case) {
        let model = route.fit(Ridge::auto()).unwrap();
        checks.each(&model.alphas, &dense.alphas, PROMISE, &route);
        checks.within(expected.error(&model), PROMISE, &route);
    }
}
