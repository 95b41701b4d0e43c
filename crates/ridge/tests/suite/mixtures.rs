//! Random stacks of the hard kinds, with random shapes, objectives and penalties.
//!
//! `RIDGE_MIXTURES=2000..5000` runs other seeds.

use ridge::{Penalty, Ridge};

use crate::fits::{Oracle, check_accumulated, check_fits, check_solvers, long_grid};
use crate::support::*;
use crate::validation::{check_gcv, check_leave_one_out, check_three_folds};

fn mixture(seed: u64) -> (Case, [f64; 3]) {
    let mut random = Random::new(seed ^ 0xabcd_ef00);
    let features = random.0.usize(5..=10);
    let rows =
        if random.0.bool() { random.0.usize(7..=features + 3) } else { random.0.usize(14..=30) };
    let mut case = Case { is_mixture: true, ..Case::random(rows, features, seed) };
    for kind in Kind::ALL.into_iter().skip(1) {
        if random.0.f64() < 0.15 {
            case = kind.apply(case);
        }
    }
    let settings: [fn(Case) -> Case; 3] =
        [Case::weighted, Case::standardized, Case::unequally_penalised];
    for setting in settings {
        if random.0.f64() < 0.4 {
            case = setting(case);
        }
    }
    for _ in 0..2 {
        if random.0.f64() < 0.2 {
            case = case.unpenalised(random.0.usize(..features));
        }
    }
    let alphas = [0.0, random.between(1e-14, 1e-4), random.between(1e-3, 1e4)];
    (case.with_intercept(INTERCEPTS[random.0.usize(..4) % 3]), alphas)
}

fn check_mixtures(check: impl Fn(&mut Checks, &Case, &[f64])) {
    let seeds = std::env::var("RIDGE_MIXTURES").unwrap_or_else(|_| "0..2000".into());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..100");
    let mut checks = Checks::default();
    for (case, alphas) in (first.parse().unwrap()..end.parse().unwrap()).map(mixture) {
        check(&mut checks, &case, &alphas);
    }
}

#[test]
fn fits() {
    check_mixtures(check_fits);
}

/// Small fits are refined as a matter of course, which would hide a wrong error estimate. So each
/// row is repeated, at a share of its weight, until the fit is too large for that.
#[test]
fn fits_of_many_rows() {
    check_mixtures(|checks, case, alphas| {
        let copies = (120_000 / (case.counted().len() * case.features())).next_power_of_two();
        let mut tall =
            case.pick_rows(&Vec::from_iter((0..case.rows()).cycle().take(case.rows() * copies)));
        tall.weights.iter_mut().for_each(|weight| *weight /= copies as f64);
        let (oracle, routes) = (Oracle::new(case, alphas), Route::plain(&tall));
        let route = &routes[case.seed as usize % routes.len()];
        for (place, &alpha) in alphas.iter().enumerate() {
            oracle.check(
                checks,
                place,
                route.fit(Ridge::new(Penalty::Alpha(alpha))),
                &format!("{route} fit"),
            );
            let path = route.path(long_grid(&[alpha]));
            oracle.check(
                checks,
                place,
                path.map(|path| path.models()[0].clone()),
                &format!("{route} path"),
            );
        }
    });
}

#[test]
fn accumulated() {
    check_mixtures(check_accumulated);
}

#[test]
fn named_solvers() {
    check_mixtures(check_solvers);
}

#[test]
fn leave_one_out() {
    check_mixtures(check_leave_one_out);
}

#[test]
fn k_fold() {
    check_mixtures(check_three_folds);
}

#[test]
fn gcv() {
    check_mixtures(check_gcv);
}
