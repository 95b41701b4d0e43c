//! The kinds of split, the scores, the evidence, and how a curve becomes a choice.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ridge::input::Split;
use ridge::solver::{self, Problem, Solution, Solver};
use ridge::{Criterion, Folds, Grid, Intercept, Ridge, Score};

use crate::support::*;
use crate::validation::check_splits;

const ALPHAS: [f64; 5] = [0.01, 0.3, 3.0, 30.0, 300.0];

fn select(criterion: &Criterion) -> Ridge {
    Ridge::select(criterion.clone()).grid(Grid::alphas(ALPHAS))
}

fn tall_and_wide(targets: usize) -> [Case; 2] {
    [Case::with_targets(18, 4, targets, 1).with_noise(3.0), Case::with_targets(9, 11, targets, 2)]
}

/// Leave-one-out and three folds, each with its refits.
fn held_out(case: &Case) -> [(Criterion, Refits); 2] {
    let splits = splits_by(case.rows(), 3, |i| i % 3);
    let refits = Refits::of_splits(case, &splits, &ALPHAS);
    [
        (Criterion::LeaveOneOut, Refits::leave_one_out(case, &ALPHAS)),
        (Criterion::KFold(Folds::custom(splits)), refits),
    ]
}

/// The splits of `folds`: on small data each fold is shown as one block of rows.
fn observed_splits(case: &Case, folds: &Folds) -> Vec<Split> {
    let (data, blocks) = (case.data(), Mutex::new(Vec::new()));
    let analysis = select(&Criterion::KFold(folds.clone())).analyze(&data).unwrap();
    analysis.held_out(|block| blocks.lock().unwrap().push(block.rows.clone())).unwrap();
    let blocks: Vec<Vec<usize>> = blocks.into_inner().unwrap();
    assert_eq!(blocks.concat().len(), case.rows());
    splits_by(case.rows(), blocks.len(), |i| {
        blocks.iter().position(|block| block.contains(&i)).unwrap()
    })
}

fn least(values: &[f64]) -> usize {
    (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap()
}

#[test]
fn shuffled_folds_are_even_seeded_and_equal_refits() {
    let mut checks = Checks::default();
    for case in
        tall_and_wide(1).into_iter().flat_map(|case| [case.clone(), case.weighted().standardized()])
    {
        for count in [4, case.rows()] {
            let splits = observed_splits(&case, &Folds::shuffled(count, 7));
            assert_eq!(splits.len(), count);
            assert!(splits.iter().all(|split| split.test.len() - case.rows() / count <= 1));
            assert_ne!(splits, observed_splits(&case, &Folds::shuffled(count, 8)));
            check_splits(&mut checks, &case, &ALPHAS, Folds::shuffled(count, 7), &splits);
        }
    }
}

#[test]
fn grouped_folds_keep_groups_whole_and_equal_refits() {
    let mut checks = Checks::default();
    for case in tall_and_wide(1).map(Case::weighted) {
        let groups: Vec<usize> = (0..case.rows()).map(|i| 100 + i * i % 7).collect();
        let splits = observed_splits(&case, &Folds::grouped(3, groups.clone()));
        assert_eq!(splits.len(), 3);
        assert!(splits.iter().all(|split| {
            split.test.iter().all(|&i| split.train.iter().all(|&k| groups[i] != groups[k]))
        }));
        check_splits(&mut checks, &case, &ALPHAS, Folds::grouped(3, groups), &splits);
    }
}

#[test]
fn forward_splits_train_on_the_past() {
    let mut checks = Checks::default();
    for case in tall_and_wide(1).iter().flat_map(Case::variants) {
        let size = case.rows() / 4;
        let split = |start: usize| Split {
            train: (0..start).collect(),
            test: (start..start + size).collect(),
        };
        let splits = [3, 2, 1].map(|blocks| split(case.rows() - blocks * size));
        check_splits(&mut checks, &case, &ALPHAS, Folds::forward(3), &splits);
    }
}

#[test]
fn custom_splits_may_overlap_repeat_and_skip_rows() {
    let splits = [
        Split { train: vec![0, 1, 1, 2, 5, 6, 6], test: vec![3, 4] },
        Split { train: vec![8, 2, 1, 0], test: vec![4, 5, 6] },
    ];
    let mut checks = Checks::default();
    for case in tall_and_wide(1).iter().flat_map(Case::variants) {
        check_splits(&mut checks, &case, &ALPHAS, Folds::custom(splits.to_vec()), &splits);
    }
}

#[test]
fn correlation_is_that_of_each_target_with_its_refits() {
    let mut checks = Checks::default();
    let cases = tall_and_wide(3).map(|case| case.map_y(|_, y| y + 1e4).weighted());
    for case in cases.iter().flat_map(Case::in_each_intercept) {
        for (criterion, refits) in held_out(&case) {
            for (route, target) in Route::all(&case).iter().zip((0..3).cycle()) {
                let rows = case.pick_rows(&Vec::from_iter(refits.rows.iter().map(|row| row.0)));
                let y = rows.y.column(target);
                let pearson = |errors: &ridge::Mat| {
                    let fits =
                        Vec::from_iter(y.iter().zip(errors.column(target)).map(|(y, e)| y - e));
                    let [(a, s), (b, t)] = [&y, &fits].map(|values| mean_and_scale(&rows, values));
                    let terms = (0..y.len()).map(|i| rows.weights[i] * (y[i] - a) * (fits[i] - b));
                    terms.sum::<f64>() / (rows.total_weight() * s * t)
                };
                let expected = Vec::from_iter(refits.errors.iter().map(pearson));
                let ridge = select(&criterion).score(Score::Correlation).alpha_per_target(true);
                let (selection, what) = (
                    route.fit(ridge).unwrap().selection.unwrap(),
                    format!("{route} {criterion:?}"),
                );
                checks.all(selection.scores.row(target), &expected, PROMISE, &what);
                checks.that(
                    selection.chosen[target] == least(&Vec::from_iter(expected.iter().map(|r| -r))),
                    &what,
                );
            }
        }
    }
}

#[test]
fn scores_and_held_out_predictions_are_in_the_units_of_y() {
    let mut checks = Checks::default();
    let cases = [2, 7]
        .into_iter()
        .flat_map(tall_and_wide)
        .map(|case| case.map_y(|_, y| y + 100.0).weighted());
    for case in cases.flat_map(|case| case.in_each_intercept()) {
        for (criterion, refits) in held_out(&case) {
            for (route, target) in Route::all(&case).iter().zip((0..case.y.cols()).cycle()) {
                let variance = mean_and_scale(&case, &case.y.column(target)).1.powi(2);
                let r2 = refits.mse(target).iter().map(|mse| 1.0 - mse / variance).collect();
                for (score, expected) in [
                    (Score::Mse, refits.mse(target)),
                    (Score::Mae, refits.mean(target, f64::abs)),
                    (Score::R2, r2),
                ] {
                    let what = format!("{route} {criterion:?} {score:?}");
                    let ridge =
                        select(&criterion).score(score).keep_predictions(score != Score::R2);
                    let selection = route.fit(ridge).unwrap().selection.unwrap();
                    checks.all(selection.scores.row(target), &expected, PROMISE, &what);
                    checks.each(selection.mse.row(target), &refits.mse(target), PROMISE, &what);
                    let Some(predictions) = selection.predictions else { continue };
                    for (place, errors) in refits.errors.iter().enumerate() {
                        let error = |&(i, _): &(usize, usize)| {
                            case.y[(i, target)] - predictions[(i, target * ALPHAS.len() + place)]
                        };
                        checks.all(
                            &refits.rows.iter().map(error).collect::<Vec<_>>(),
                            &errors.column(target),
                            PROMISE,
                            &what,
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn the_best_alpha_is_shared_or_chosen_for_each_target() {
    let mut checks = Checks::default();
    for mut case in tall_and_wide(3) {
        let mut random = Random::new(5);
        (0..case.rows()).for_each(|i| case.y[(i, 1)] = random.normal());
        for (criterion, refits) in held_out(&case) {
            let curves = [0, 1, 2].map(|target| refits.mse(target));
            let total: Vec<f64> =
                (0..ALPHAS.len()).map(|a| curves.iter().map(|curve| curve[a]).sum()).collect();
            for (each, expected) in
                [(false, [least(&total); 3]), (true, curves.each_ref().map(|curve| least(curve)))]
            {
                let model = case.fit(select(&criterion).alpha_per_target(each)).unwrap();
                assert_eq!(model.alphas, expected.map(|place| ALPHAS[place]));
                checks.exact(&case, &model, &case.name);
            }
        }
    }
}

#[test]
fn the_one_standard_error_rule_takes_the_largest_alpha_within_reach() {
    let (mut checks, mut moved) = (Checks::default(), 0);
    let cases: Vec<Case> = (0..8).map(|seed| Case::random(18, 4, seed).with_noise(2.0)).collect();
    for (case, (criterion, refits)) in
        cases.iter().flat_map(|case| held_out(case).map(|pair| (case, pair)))
    {
        let (mse, count) = (refits.mse(0), refits.rows.last().unwrap().1 + 1);
        let best = least(&mse);
        let mut losses = vec![0.0; count];
        for (row, error) in refits.rows.iter().zip(refits.errors[best].column(0)) {
            losses[row.1] += error * error * count as f64 / 18.0;
        }
        let error = norm(losses.iter().map(|loss| loss - mse[best]))
            / ((count * (count - 1)) as f64).sqrt();
        let cautious = (0..ALPHAS.len()).rfind(|&place| mse[place] <= mse[best] + error).unwrap();
        let model = case.fit(select(&criterion).one_standard_error(true)).unwrap();
        moved += usize::from(cautious > best);
        assert_eq!(model.alphas, [ALPHAS[cautious]]);
        checks.each(
            &[model.selection.unwrap().standard_errors[(0, best)]],
            &[error],
            PROMISE,
            "standard error",
        );
    }
    assert!(moved > 0);
}

#[test]
fn folds_can_be_averaged_and_not_pooled() {
    let (case, splits) =
        (Case::random(17, 3, 4).weighted(), splits_by(17, 3, |i| i * i % 5 % 3 + i / 14));
    let curves: Vec<_> =
        splits.chunks(1).map(|split| Refits::of_splits(&case, split, &ALPHAS).mse(0)).collect();
    let expected: Vec<f64> =
        (0..ALPHAS.len()).map(|a| curves.iter().map(|curve| curve[a] / 3.0).sum()).collect();
    let model =
        case.fit(select(&Criterion::KFold(Folds::custom(splits))).average_folds(true)).unwrap();
    Checks::default().each(
        model.selection.unwrap().scores.row(0),
        &expected,
        PROMISE,
        "mean of folds",
    );
}

/// With y ~ N(0, σ²C), C = W⁻¹ + Z(αA)⁻¹Zᵀ, and σ² at its best: −½((rows − flat)·ln yᵀC⁻¹y + ln det C).
/// Each of the flat priors is the limit of a wide one.
fn log_evidence(case: &Case, alpha: f64) -> f64 {
    let (equations, rows) = (Equations::new(case), case.counted());
    let flat = case.factors.iter().filter(|&&a| a == 0.0).count()
        + usize::from(case.intercept == Intercept::Free);
    let prior = |a: &Big| if float(a) == 0.0 { big(1e60) } else { big(1.0) / (big(alpha) * a) };
    let priors: Vec<Big> = equations.penalties.iter().map(prior).collect();
    let cell = |i: usize, k: usize| {
        let shared = big_sum(
            (0..priors.len())
                .map(|j| &equations.z[rows[i]][j] * &priors[j] * &equations.z[rows[k]][j]),
        );
        shared + big(f64::from(i == k)) / big(case.weights[rows[i]])
    };
    let covariance = Factored::new(rows.len(), cell);
    let y: Vec<Big> = rows.iter().map(|&i| big(case.y[(i, 0)])).collect();
    let cost = float(&big_dot(&y, &covariance.solve(&y)));
    -0.5 * ((rows.len() - flat) as f64 * cost.ln() + covariance.log_determinant())
}

#[test]
fn the_evidence_equals_its_dense_formula() {
    let mut checks = Checks::default();
    let kinds = [
        Kind::Plain,
        Kind::Indicators,
        Kind::ConstantColumn,
        Kind::LargeMeans,
        Kind::SpreadScales,
        Kind::ZeroWeights,
    ];
    for case in kinds
        .into_iter()
        .flat_map(|kind| kind.shapes().into_iter().take(2))
        .flat_map(|case| case.variants())
    {
        // It is defined up to a constant.
        let rises =
            |values: &[f64]| values.iter().map(|value| value - values[0]).collect::<Vec<_>>();
        let expected = rises(&ALPHAS.map(|alpha| log_evidence(&case, alpha)));
        for route in Route::all(&case) {
            let selection = route.fit(select(&Criterion::Evidence)).unwrap().selection.unwrap();
            checks.all(&rises(selection.scores.row(0)), &expected, PROMISE, &route);
        }
    }
}

#[test]
fn the_automatic_grid_reaches_the_best_alpha() {
    let mut checks = Checks::default();
    let noises = [1e-6, 1.0, 10.0];
    for case in [(25, 5), (10, 14)]
        .into_iter()
        .flat_map(|(n, p)| noises.map(|noise| Case::random(n, p, 6).with_noise(noise)))
    {
        let chosen = case.fit(Ridge::auto()).unwrap().alphas[0];
        let alphas: Vec<f64> =
            [chosen].into_iter().chain((-16..=8).map(|k| 10f64.powi(k))).collect();
        let mse = Refits::leave_one_out(&case, &alphas).mse(0);
        // Its steps are up to a factor of 1.6 wide, so the score is near the least and not at it.
        checks.within(mse[0] / mse[least(&mse)] - 1.0, 0.01, &case.name);
    }
    let case = Case::random(25, 5, 6);
    let peak = case.fit(Ridge::select(Criterion::Evidence)).unwrap().alphas[0];
    assert!(
        [0.999, 1.001]
            .iter()
            .all(|step| log_evidence(&case, peak * step) < log_evidence(&case, peak))
    );
}

/// Counts the cases that it is given, and hands them on.
struct Counting(Arc<AtomicUsize>);

impl Solver for Counting {
    fn name(&self) -> &'static str {
        "counting"
    }

    fn solve(&self, problem: &Problem<'_>, cases: &[solver::Case]) -> ridge::Result<Vec<Solution>> {
        self.0.fetch_add(cases.len(), Ordering::Relaxed);
        solver::Auto.solve(problem, cases)
    }

    fn is_plain_ridge(&self) -> bool {
        true
    }
}

#[test]
fn every_fold_runs_the_chosen_solver_on_a_long_grid() {
    let (case, count) = (Case::random(900, 80, 7), Arc::new(AtomicUsize::new(0)));
    let ridge = Ridge::select(Criterion::KFold(Folds::shuffled(3, 0)))
        .grid(Grid::alpha_range(0.1, 1e3, 90));
    case.fit(ridge.clone().solver(Counting(count.clone()))).unwrap();
    assert_eq!(count.load(Ordering::Relaxed), 3 * 90 + 1);
    let spy = Spy::new(None);
    case.fit(ridge.solver(solver::Cholesky).backend(spy.clone())).unwrap();
    assert_eq!((spy.largest("cholesky"), spy.largest("eigen")), (80, 0));
}

#[test]
fn the_seed_shuffles_the_folds_that_stand_in_for_leave_one_out() {
    let (case, mut checks) = (Case::random(30, 3, 8), Checks::default());
    let (data, bounded) = (case.data(), solver::Bounded::new(vec![-99.0; 3], vec![99.0; 3]));
    for seed in [0, 7] {
        let expected =
            Refits::of_splits(&case, &observed_splits(&case, &Folds::shuffled(5, seed)), &[1.0])
                .mse(0);
        let analysis = case.ridge(1.0).solver(bounded.clone()).seed(seed).analyze(&data).unwrap();
        assert_eq!(analysis.held_out_splits(), Some(5));
        checks.each(
            &[analysis.held_out_losses().unwrap().score(Score::Mse, 0)],
            &expected,
            PROMISE,
            seed,
        );
    }
}

#[test]
fn held_out_losses_equal_refits_and_do_not_depend_on_the_order_of_blocks() {
    let (case, mut checks) =
        (Case::with_targets(30, 3, 2, 9).weighted().map_y(|_, y| y + 1e3), Checks::default());
    let (data, refits) = (case.data(), Refits::leave_one_out(&case, &[2.0]));
    let losses = case.ridge(2.0).analyze(&data).unwrap().held_out_losses().unwrap();
    let (mse, scale) = (refits.mse(1)[0], mean_and_scale(&case, &case.y.column(1)).1);
    let expected = [mse, refits.mean(1, f64::abs)[0], 1.0 - mse / (scale * scale)];
    checks.each(
        &[Score::Mse, Score::Mae, Score::R2].map(|score| losses.score(score, 1)),
        &expected,
        PROMISE,
        "scores",
    );

    let blocks = Case::random(4000, 1, 10).weighted().batches(40);
    let total = |blocks: &mut dyn Iterator<Item = &Case>| {
        let mut losses = ridge::stats::Losses::new(&[0.0]);
        blocks.for_each(|block| losses.add(&block.y, &block.x, &block.weights).unwrap());
        [Score::Mse, Score::Mae, Score::R2].map(|score| losses.score(score, 0))
    };
    assert_eq!(total(&mut blocks.iter()), total(&mut blocks.iter().rev()));
}
