//! Held-out scores against a refit for each split: every kind of data through every route.

use ridge::input::Split;
use ridge::{Criterion, Folds, Grid, Model, Result, Ridge};

use crate::fits::long_grid;
use crate::support::*;

const ALPHAS: [f64; 4] = [0.0, 1e-14, 1e-2, 10.0];

/// A criterion's exact curve for the first target, to hold selections against.
pub struct Curve<'a> {
    alphas: &'a [f64],
    expected: Vec<f64>,
    allowance: Allowance<'a>,
}

impl<'a> Curve<'a> {
    pub fn new(case: &'a Case, alphas: &'a [f64], exact: impl Fn(&Case) -> Vec<f64> + 'a) -> Self {
        let expected = exact(case);
        let centre = expected.clone();
        let movement = move |nudged: &Case| {
            exact(nudged).iter().zip(&centre).map(|(&a, &b)| gap(a, b)).collect()
        };
        Curve {
            alphas,
            expected,
            allowance: Allowance::new(case, movement)
                .six_digits_for(&[Kind::NearDuplicate, Kind::NearlyPerfect]),
        }
    }

    /// For a selection whose grid starts with the α from place `first` on.
    pub fn check(&self, checks: &mut Checks, first: usize, model: Result<Model>, what: &str) {
        let Some(model) = checks.ok(model, what) else { return };
        let selection = model.selection.expect("a criterion records its curve");
        for (place, &found) in (first..self.alphas.len()).zip(selection.scores.row(0)) {
            let (alpha, expected) = (self.alphas[place], self.expected[place]);
            let error = gap(found, expected);
            let what = format_args!("{what} at α = {alpha:e} is {found:.3e}, not {expected:.3e}");
            let (case, mut allowed) = (self.allowance.case, self.allowance.of(error, place));
            if checks.excepts(error > allowed) {
                if case.is_undetermined(alpha, self.allowance.limit(place)) {
                    continue;
                }
                if case.strains_qr() {
                    allowed *= 10.0;
                }
                if case.shows_rounding_of_y() {
                    let spread = mean_and_scale(case, &case.y.column(0)).1;
                    allowed = allowed.max(1e-12 * spread / expected.sqrt().max(1e-25));
                }
            }
            checks.within(error, allowed, what);
        }
    }

    /// Short and long grids, from the least α and from a healthy one: each has its own route.
    fn check_routes(&self, checks: &mut Checks, case: &Case, criterion: &Criterion, name: &str) {
        for route in Route::all(case) {
            for first in [0, self.alphas.len().saturating_sub(2)] {
                let alphas = &self.alphas[first..];
                for (grid, length) in
                    [(Grid::alphas(alphas.to_vec()), "short"), (long_grid(alphas), "long")]
                {
                    let model = route.fit(Ridge::select(criterion.clone()).grid(grid));
                    self.check(
                        checks,
                        first,
                        model,
                        &format!("{route} {name}, {length} grid from {first}"),
                    );
                }
            }
        }
    }
}

/// The relative error of the root mean square: that of the held-out errors themselves.
fn gap(found: f64, expected: f64) -> f64 {
    ratio((found.sqrt() - expected.sqrt()).abs(), expected.sqrt().max(1e-25))
}

pub fn leave_one_out_curve<'a>(case: &'a Case, alphas: &'a [f64]) -> Curve<'a> {
    Curve::new(case, alphas, |case| Refits::leave_one_out(case, alphas).mse(0))
}

pub fn check_leave_one_out(checks: &mut Checks, case: &Case, alphas: &[f64]) {
    leave_one_out_curve(case, alphas).check_routes(checks, case, &Criterion::LeaveOneOut, "loo");
}

pub fn check_splits(
    checks: &mut Checks,
    case: &Case,
    alphas: &[f64],
    folds: Folds,
    splits: &[Split],
) {
    let curve = Curve::new(case, alphas, |case| Refits::of_splits(case, splits, alphas).mse(0));
    curve.check_routes(checks, case, &Criterion::KFold(folds), "kfold");
}

pub fn check_three_folds(checks: &mut Checks, case: &Case, alphas: &[f64]) {
    let splits = splits_by(case.rows(), 3, |i| i / 2 % 3);
    check_splits(checks, case, alphas, Folds::custom(splits.clone()), &splits);
}

pub fn check_gcv(checks: &mut Checks, case: &Case, alphas: &[f64]) {
    let exact = |case: &Case| {
        let equations = Equations::new(case);
        alphas.iter().map(|&alpha| equations.gcv(case, alpha)[0]).collect()
    };
    Curve::new(case, alphas, exact).check_routes(checks, case, &Criterion::Gcv, "gcv");
}

macro_rules! for_each_kind {
    ($($topic:ident: $check:ident),*) => {$(
        mod $topic {
            use super::*;

            fn check(kind: Kind) {
                let mut checks = Checks::default();
                kind.cases().iter().for_each(|case| $check(&mut checks, case, &ALPHAS));
            }
            test_each_kind!(check);
        }
    )*};
}

for_each_kind!(leave_one_out: check_leave_one_out, k_fold: check_three_folds, gcv: check_gcv);
