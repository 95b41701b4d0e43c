//! Coefficients: every kind of data through every route.

use ridge::{Error, Grid, Model, Penalty, Result, Ridge, solver};

use crate::support::*;

const ALPHAS: [f64; 5] = [0.0, 1e-14, 1e-8, 1e-2, 100.0];

/// `alphas` and enough more to be solved from one factorisation.
pub fn long_grid(alphas: &[f64]) -> Grid {
    Grid::alphas(alphas.iter().copied().chain((1..=9).map(|k| 1e3 * f64::from(k))))
}

/// The exact path of a case, to hold models against.
pub struct Oracle<'a> {
    alphas: &'a [f64],
    expected: Vec<Expected>,
    allowance: Allowance<'a>,
}

impl<'a> Oracle<'a> {
    pub fn new(case: &'a Case, alphas: &'a [f64]) -> Self {
        let movement = move |nudged: &Case| {
            let pairs =
                Expected::path(case, alphas).into_iter().zip(Expected::path(nudged, alphas));
            pairs.map(|(exact, moved)| exact.distance_to(&moved)).collect()
        };
        Oracle {
            alphas,
            expected: Expected::path(case, alphas),
            allowance: Allowance::new(case, movement),
        }
    }

    pub fn check(&self, checks: &mut Checks, place: usize, model: Result<Model>, what: &str) {
        let what = format!("{what} at α = {:e}", self.alphas[place]);
        if let Some(model) = checks.ok(model, &what) {
            let error = self.expected[place].error(&model);
            checks.within(
                error,
                self.allowance.of(error, place),
                format_args!("{what} by {}", model.solver),
            );
        }
    }

    pub fn check_path(&self, checks: &mut Checks, path: Result<ridge::Path>, what: &str) {
        if let Some(path) = checks.ok(path, what) {
            for (place, model) in path.models().iter().take(self.alphas.len()).enumerate() {
                self.check(checks, place, Ok(model.clone()), what);
            }
        }
    }
}

/// One α at a time, and paths that start at each α, since the least α decides the route.
pub fn check_fits(checks: &mut Checks, case: &Case, alphas: &[f64]) {
    let oracle = Oracle::new(case, alphas);
    for route in Route::all(case) {
        for (place, &alpha) in alphas.iter().enumerate() {
            oracle.check(
                checks,
                place,
                route.fit(Ridge::new(Penalty::Alpha(alpha))),
                &format!("{route} fit"),
            );
            let path = route.path(long_grid(&alphas[place..]));
            let what = format!("{route} path from {alpha:e}");
            for (k, model) in checks
                .ok(path, &what)
                .iter()
                .flat_map(|path| path.models())
                .take(alphas.len() - place)
                .enumerate()
            {
                oracle.check(checks, place + k, Ok(model.clone()), &what);
            }
        }
    }
}

pub fn check_accumulated(checks: &mut Checks, case: &Case, alphas: &[f64]) {
    let mut oracle = Oracle::new(case, alphas);
    oracle.allowance = oracle.allowance.six_digits_for(&[Kind::NearDuplicate]);
    for backend in backends() {
        for size in [1, case.rows() / 3 + 1, case.rows()] {
            let what = format!("{} [{} accumulated by {size}]", case.name, backend.name());
            let ridge = |alpha| case.ridge(alpha).backend(backend.clone());
            let Some(parts) = checks.ok(case.accumulators(&ridge(0.0), size), &what) else {
                continue;
            };
            for (place, &alpha) in alphas.iter().enumerate() {
                let model = ridge(alpha).analyze_accumulated(&parts).map(|fit| fit.into_model());
                oracle.check(checks, place, model, &format!("{what} fit"));
            }
            let path =
                ridge(1.0).analyze_accumulated(&parts).and_then(|fit| fit.path(&long_grid(alphas)));
            oracle.check_path(checks, path, &format!("{what} path"));
        }
    }
}

/// A named solver keeps the promise or refuses; the SVD never refuses, nor any at a healthy α.
pub fn check_solvers(checks: &mut Checks, case: &Case, alphas: &[f64], healthy: f64) {
    let oracle = Oracle::new(case, alphas);
    for route in Route::plain(case) {
        for name in ["cholesky", "eigen", "qr", "svd"] {
            for (place, &alpha) in alphas.iter().enumerate() {
                let model = route
                    .fit(Ridge::new(Penalty::Alpha(alpha)).solver(solver::named(name).unwrap()));
                let refused = matches!(model, Err(Error::IllConditioned { .. }));
                if !(refused && name != "svd" && alpha < healthy) {
                    oracle.check(checks, place, model, &format!("{route} {name}"));
                }
            }
        }
    }
}

mod default_solver {
    use super::*;

    fn check(kind: Kind) {
        let mut checks = Checks::default();
        kind.cases().iter().for_each(|case| check_fits(&mut checks, case, &ALPHAS));
        for case in kind.shapes().into_iter().take(2) {
            check_fits(&mut checks, &case.rounded_to_f32(), &ALPHAS);
        }
    }
    test_each_kind!(check);
}

mod accumulated {
    use super::*;

    fn check(kind: Kind) {
        let mut checks = Checks::default();
        kind.cases().iter().for_each(|case| check_accumulated(&mut checks, case, &ALPHAS));
    }
    test_each_kind!(check);
}

mod named_solvers {
    use super::*;

    fn check(kind: Kind) {
        let mut checks = Checks::default();
        let healthy = if kind == Kind::Plain { 1e-2 } else { f64::INFINITY };
        kind.cases().iter().for_each(|case| check_solvers(&mut checks, case, &ALPHAS, healthy));
    }
    test_each_kind!(check);
}

#[test]
fn many_targets_each_get_their_own_fit() {
    let mut checks = Checks::default();
    for (rows, features, targets) in [(5, 8, 6), (15, 4, 3), (15, 4, 12)] {
        for case in Case::with_targets(rows, features, targets, 1).variants() {
            check_fits(&mut checks, &case, &[0.0, 0.5]);
            check_accumulated(&mut checks, &case, &[0.0, 0.5]);
            let alphas = (0..targets).map(|t| 0.3 * t as f64).collect::<Vec<_>>();
            let model = case.fit(Ridge::new(Penalty::Alphas(alphas.clone()))).unwrap();
            assert_eq!(model.alphas, alphas);
            checks.exact(&case, &model, &case.name);
        }
    }
}

#[test]
fn a_huge_penalty_leaves_the_mean_of_y() {
    let mut checks = Checks::default();
    for case in Kind::Plain.shapes().into_iter().map(Case::weighted) {
        let mean = mean_and_scale(&case, &case.y.column(0)).0;
        for route in Route::all(&case) {
            let model = route.fit(Ridge::new(Penalty::Lambda(1e30))).unwrap();
            checks.each(&model.intercepts, &[mean], 1e-14, &route);
            checks.within(norm(model.coefficients.row(0).iter().copied()), 1e-25, &route);
        }
        case.in_each_intercept()
            .iter()
            .for_each(|case| check_fits(&mut checks, case, &[1e12, 1e30]));
    }
}

#[test]
fn predictions_are_the_intercept_plus_the_products() {
    let (case, new) = (Case::with_targets(15, 4, 3, 2), Random::new(3).normals(600, 4));
    let model = case.fit(Ridge::new(Penalty::Alpha(1.0))).unwrap();
    let cell = |i, t| model.intercepts[t] + dot(new.row(i), model.coefficients.row(t));
    let (expected, mut checks) = (ridge::Mat::from_fn(600, 3, cell), Checks::default());
    let (starts, indices, values) = compressed(&new);
    let sparse = ridge::Sparse::csr(600, 4, &starts, &indices, &values).unwrap();
    let mut found = vec![model.predict(&new).unwrap(), model.predict(&sparse).unwrap()];
    found.extend(
        backends()
            .into_iter()
            .map(|backend| Ridge::auto().backend(backend).predict(&model, &new).unwrap()),
    );
    found
        .iter()
        .for_each(|found| checks.all(found.as_slice(), expected.as_slice(), 1e-15, "predictions"));
}
