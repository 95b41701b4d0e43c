//! Coefficients: every kind of data through every route.

use ridge::{Error, Grid, Intercept, Model, Penalty, Result, Ridge, solver};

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
    is_refined: bool,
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
            is_refined: true,
        }
    }

    pub fn check(&self, checks: &mut Checks, place: usize, model: Result<Model>, what: &str) {
        let what = format!("{what} at α = {:e}", self.alphas[place]);
        let Some(model) = checks.ok(model, &what) else { return };
        let (case, expected, what) =
            (self.allowance.case, &self.expected[place], format!("{what} by {}", model.solver));
        let error = expected.error(&model);
        let mut allowed = self.allowance.of(error, place);
        if checks.excepts(error > allowed) {
            if case.is_undetermined(self.alphas[place], self.allowance.limit(place)) {
                // However the fit is shared between the columns, it is the same fit.
                return checks.within(
                    expected.fit_error(case, &model),
                    CEILING,
                    format_args!("fit of {what}"),
                );
            }
            if (!self.is_refined || model.solver == "qr") && case.strains_qr() {
                allowed *= 10.0;
            } else if case.has_blurred_null_space() {
                allowed = allowed.max(SIX_DIGITS);
            }
        }
        checks.within(error, allowed, what);
    }

    pub fn check_path(&self, checks: &mut Checks, path: Result<ridge::ModelPath>, what: &str) {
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
    oracle.is_refined = false;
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

/// A named solver keeps the promise, or refuses a problem that is ill-conditioned for its method.
pub fn check_solvers(checks: &mut Checks, case: &Case, alphas: &[f64]) {
    let oracle = Oracle::new(case, alphas);
    let centred = Equations::new(&case.clone().with_intercept(Intercept::Free));
    for (place, &alpha) in alphas.iter().enumerate() {
        let condition = centred.condition(alpha);
        // One decomposition serves every α, so the penalty does not help it.
        let has_faint_direction = [Kind::NearDuplicate, Kind::HugeWeights, Kind::SpreadScales]
            .iter()
            .any(|kind| case.kinds.contains(kind));
        let solvers = [
            ("cholesky", condition > 1e8),
            ("eigen", condition > 1e5 || has_faint_direction),
            ("qr", condition > 1e12),
            ("svd", false),
        ];
        for (route, (name, may_refuse)) in
            Route::plain(case).iter().flat_map(|route| solvers.map(|solver| (route, solver)))
        {
            let model =
                route.fit(Ridge::new(Penalty::Alpha(alpha)).solver(solver::named(name).unwrap()));
            if !(may_refuse && matches!(model, Err(Error::IllConditioned { .. }))) {
                oracle.check(checks, place, model, &format!("{route} {name}"));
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
        kind.cases().iter().for_each(|case| check_solvers(&mut checks, case, &ALPHAS));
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
