//! Bounded fits against an exhaustive search, and against the optimality conditions.

use ridge::solver::Bounded;
use ridge::{Criterion, Folds, Grid, Penalty, Ridge};

use crate::support::*;

type Bounds = [(f64, f64)];

fn within(bounds: &Bounds, alpha: f64) -> Ridge {
    let (lower, upper) = bounds.iter().copied().unzip();
    Ridge::new(Penalty::Alpha(alpha)).solver(Bounded::new(lower, upper))
}

/// Holds each coefficient on either bound or on neither, and keeps the cheapest feasible θ.
fn exhaustive(equations: &Equations, alpha: f64, bounds: &Bounds) -> Vec<f64> {
    let mut choices = vec![vec![None]];
    for &(low, high) in bounds {
        let options = [None, Some(low), Some(high)]
            .into_iter()
            .filter(|held| held.is_none_or(f64::is_finite));
        choices = options
            .flat_map(|held| choices.iter().map(move |before| [before, &[held][..]].concat()))
            .collect();
    }
    let feasible = |theta: &Vec<Big>| {
        floats(&theta[1..]).iter().zip(bounds).all(|(b, (low, high))| (low..=high).contains(&b))
    };
    let candidates =
        choices.iter().map(|held| equations.solve_holding(alpha, held)).filter(feasible);
    floats(&candidates.min_by_key(|theta| equations.cost(alpha, theta)).unwrap())
}

#[test]
fn small_problems_match_an_exhaustive_search() {
    let infinity = f64::INFINITY;
    let mixed =
        [(-0.3, 0.4), (0.2, infinity), (-infinity, -0.1), (0.25, 0.25), (-infinity, infinity)];
    let mut checks = Checks::default();
    for (kind, seed) in Kind::ALL.into_iter().zip(0..) {
        for case in
            [14, 5].into_iter().flat_map(|rows| kind.apply(Case::random(rows, 5, seed)).variants())
        {
            let (equations, alpha) = (Equations::new(&case), [1e-3, 2.0][seed as usize % 2]);
            for bounds in [[(0.0, infinity); 5], mixed] {
                let expected = Expected::given(&case, vec![exhaustive(&equations, alpha, &bounds)]);
                for route in Route::all(&case) {
                    let what = format!("{route} from {}", bounds[0].0);
                    if let Some(model) = checks.ok(route.fit(within(&bounds, alpha)), &what) {
                        checks.within(expected.error(&model), PROMISE, &what);
                    }
                }
            }
        }
    }
}

#[test]
fn bounds_hold_exactly_beside_a_penalty_matrix_and_a_prior() {
    let (mut checks, infinity) = (Checks::default(), f64::INFINITY);
    let bounds = [(-0.3, 0.4), (0.1, infinity), (-infinity, 0.0), (0.0, infinity), (0.25, 0.25)];
    for case in [(14, 1), (5, 2), (30, 3)]
        .into_iter()
        .flat_map(|(n, seed)| Case::random(n, 5, seed).general_variants())
    {
        let exact = exhaustive(&Equations::new(&case), 2.0, &bounds);
        let expected = Expected::given(&case, vec![exact.clone()]);
        for route in Route::all(&case) {
            let Some(model) = checks.ok(route.fit(within(&bounds, 2.0)), &route) else { continue };
            checks.within(expected.error(&model), PROMISE, &route);
            for ((&found, &exact), &(low, high)) in
                theta(&model, 0)[1..].iter().zip(&exact[1..]).zip(&bounds)
            {
                checks.that(
                    found == exact || (low < exact && exact < high),
                    format_args!("{route}: {found}"),
                );
            }
        }
    }
}

#[test]
fn larger_fits_satisfy_the_optimality_conditions() {
    let mut checks = Checks::default();
    for (rows, features, alpha) in
        [(150, 40, 0.0), (150, 40, 3.0), (20, 60, 0.0), (20, 60, 0.1), (12, 2100, 1.0)]
    {
        for case in Case::random(rows, features, 3).weighted().in_each_intercept() {
            for route in Route::plain(&case) {
                let ridge = Ridge::new(Penalty::Alpha(alpha)).solver(Bounded::non_negative());
                let Some(model) = checks.ok(route.fit(ridge), &route) else { continue };
                let (theta, size) =
                    (theta(&model, 0), norm(descent(&case, alpha, &vec![0.0; features + 1])));
                assert!(theta[1..].contains(&0.0) && theta[1..].iter().all(|&beta| beta >= 0.0));
                let violation =
                    |(pull, theta): (f64, &f64)| if *theta == 0.0 { pull.max(0.0) } else { pull };
                let violations =
                    descent(&case, alpha, &theta).into_iter().zip(&theta).map(violation);
                checks.within(
                    norm(violations) / size,
                    PROMISE,
                    format_args!("{route} at α = {alpha}"),
                );
            }
        }
    }
}

#[test]
fn k_fold_refits_within_the_bounds() {
    let (alphas, bounds) = ([0.1, 3.0, 100.0], [(0.0, f64::INFINITY); 4]);
    let (case, splits) =
        (Case::random(18, 4, 4).weighted().standardized(), splits_by(18, 3, |i| i % 3));
    let mse = |alpha: f64| {
        let squares = splits.iter().flat_map(|split| {
            let (theta, case) =
                (exhaustive(&Equations::of_rows(&case, &split.train), alpha, &bounds), &case);
            split.test.iter().map(move |&i| {
                case.weights[i]
                    * (case.y[(i, 0)] - theta[0] - dot(case.x.row(i), &theta[1..])).powi(2)
            })
        });
        squares.sum::<f64>() / case.total_weight()
    };
    let (expected, mut checks) = (alphas.map(mse), Checks::default());
    for route in Route::all(&case) {
        let ridge = Ridge::select(Criterion::KFold(Folds::custom(splits.clone())))
            .grid(Grid::alphas(alphas));
        let selection =
            route.fit(ridge.solver(Bounded::non_negative())).unwrap().selection.unwrap();
        checks.each(selection.scores.row(0), &expected, PROMISE, &route);
    }
    let model = case.fit(Ridge::auto().solver(Bounded::non_negative())).unwrap();
    assert_eq!(model.selection.unwrap().criterion, "kfold");
}
