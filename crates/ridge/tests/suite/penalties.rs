//! The spellings of a fixed penalty.

use ridge::{Grid, Intercept, Penalty, Ridge};

use crate::support::*;

fn cases() -> Vec<Case> {
    let kinds = [Kind::Plain, Kind::Indicators, Kind::SpreadScales];
    kinds
        .into_iter()
        .flat_map(|kind| kind.shapes().into_iter().take(2))
        .flat_map(|case| case.variants())
        .collect()
}

/// √(θᵀAθ).
fn penalty_norm(equations: &Equations, alpha: f64) -> f64 {
    let squares: Vec<Big> = equations.solve(alpha)[0].iter().map(Big::sqr).collect();
    float(&big_dot(&squares, &equations.penalties)).sqrt()
}

/// The trace of the hat matrix, less the intercept's own share of it.
pub fn exact_df(case: &Case, alpha: f64) -> f64 {
    let equations = Equations::new(case);
    let first: Vec<f64> = (0..=case.features()).map(|j| f64::from(j == 0)).collect();
    let lost = &equations.shifts(alpha)[0] * &equations.factor(alpha).solve(&bigs(&first))[0];
    let own = if case.intercept == Intercept::None { big(0.0) } else { big(1.0) - lost };
    float(&(big_sum(equations.leverages(case, alpha)) - own))
}

#[test]
fn lambda_is_alpha_over_the_sum_of_the_weights() {
    let (case, mut checks) = (Case::random(12, 3, 1).weighted(), Checks::default());
    let model = case.fit(Ridge::new(Penalty::Lambda(0.25))).unwrap();
    checks.each(&model.alphas, &[0.25 * case.total_weight()], 1e-15, "α");
    checks.each(&model.lambdas(), &[0.25], 1e-15, "λ");
    checks.exact(&case, &model, "λ");
    let path = Ridge::path(Grid::lambda_range(0.0, 100.0, 12)).fit_rows(&case.data()).unwrap();
    checks.each(
        &[0, 11].map(|place| path.models()[place].lambdas()[0]),
        &[0.0, 100.0],
        1e-15,
        "ends",
    );
    path.models().iter().for_each(|model| checks.exact(&case, model, "path"));
}

#[test]
fn a_gaussian_prior_is_the_ratio_of_the_variances() {
    let case = Case::random(12, 3, 2);
    let model =
        case.fit(Ridge::new(Penalty::Prior { noise_variance: 3.0, prior_variance: 0.5 })).unwrap();
    assert_eq!(model.alphas, [6.0]);
    Checks::default().exact(&case, &model, "prior");
}

#[test]
fn a_maximum_norm_is_met_exactly_or_leaves_least_squares() {
    let mut checks = Checks::default();
    for case in cases() {
        let equations = Equations::new(&case);
        let free = penalty_norm(&equations, 0.0);
        for route in Route::plain(&case) {
            assert_eq!(
                route.fit(Ridge::new(Penalty::MaxNorm(1.01 * free))).unwrap().alphas,
                [0.0],
                "{route}"
            );
            for share in [0.9, 1e-3] {
                let model = route.fit(Ridge::new(Penalty::MaxNorm(share * free))).unwrap();
                checks.each(
                    &[penalty_norm(&equations, model.alphas[0])],
                    &[share * free],
                    PROMISE,
                    &route,
                );
                checks.exact(&case, &model, &route);
            }
        }
    }
}

#[test]
fn a_target_df_is_met_exactly() {
    let mut checks = Checks::default();
    for case in cases() {
        for route in Route::plain(&case) {
            for df in [1.5, 4.25] {
                let model = route.fit(Ridge::new(Penalty::Df(df))).unwrap();
                checks.each(&[exact_df(&case, model.alphas[0])], &[df], PROMISE, &route);
                checks.exact(&case, &model, &route);
            }
        }
    }
    assert_eq!(Case::random(12, 3, 3).fit(Ridge::new(Penalty::Df(3.0))).unwrap().alphas, [0.0]);
}

#[test]
fn a_scale_group_shares_the_sum_of_its_variances() {
    let case = Kind::Indicators.apply(Case::random(14, 5, 4)).weighted();
    let mut factors: Vec<f64> =
        (0..5).map(|j| mean_and_scale(&case, &case.x.column(j)).1.powi(2)).collect();
    let shared = factors[..3].iter().sum();
    factors[..3].fill(shared);
    let ridge = Ridge::new(Penalty::Alpha(2.0)).scale_groups(vec![0..3, 4..5]);
    let model = case.clone().standardized().fit(ridge).unwrap();
    Checks::default().exact(&Case { factors, ..case }, &model, "grouped scales");
}
