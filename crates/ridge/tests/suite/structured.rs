//! Text, ids and genotypes, at sizes where the planner takes the routes that are made for them.

use std::sync::{Arc, Mutex};

use ridge::input::Features;
use ridge::progress::Progress;
use ridge::{Criterion, Data, Dense, Folds, Grid, Intercept, Mat, Model, Penalty, Ridge};

use crate::support::*;

/// A rank below `count`, drawn by Zipf's law.
fn zipf(random: &mut Random, count: usize) -> usize {
    (random.between(2.0, count as f64 + 2.0) as usize - 2).min(count - 1)
}

/// Rows of unit length with some twenty words, and three targets.
fn text(rows: usize, features: usize) -> Case {
    let (mut random, mut x) = (Random::new(5), Mat::zeros(rows, features));
    for i in 0..rows {
        for _ in 0..20 {
            let word = zipf(&mut random, features);
            x[(i, word)] += (2.0 + word as f64).ln();
        }
        let length = norm(x.row(i).iter().copied());
        x.row_mut(i).iter_mut().for_each(|value| *value /= length);
    }
    Case::new(&format!("{rows}×{features} text"), x, Mat::zeros(rows, 3)).with_noise(0.5)
}

/// A year, 12 items, users of whom some rows have none, and a price.
fn ids(users: usize) -> Case {
    let (mut random, mut x) = (Random::new(6), Mat::zeros(1500, 14 + users));
    for i in 0..x.rows() {
        let (item, user) = (zipf(&mut random, 12), zipf(&mut random, users));
        let row = x.row_mut(i);
        (row[0], row[1 + item]) = (2000.0 + (i % 7) as f64, 1.0);
        (row[13 + user], row[13 + users]) = (f64::from(i % 50 != 2), random.between(0.1, 10.0));
    }
    Case::new("ids", x, Mat::zeros(1500, 1)).with_noise(1.0)
}

fn fit(case: &Case, ridge: Ridge) -> (Model, Arc<Spy>) {
    let spy = Spy::new(None);
    let ridge = case.configure(ridge).backend(spy.clone());
    (Layout::Csr.with(case, |rows| ridge.fit_rows(rows)).unwrap(), spy)
}

fn exact(case: &Case, target: usize, alpha: f64) -> Vec<f64> {
    if case.rows() < case.features() {
        return dual_fit(case, target, alpha);
    }
    let one = Case { y: Mat::from_fn(case.rows(), 1, |i, _| case.y[(i, target)]), ..case.clone() };
    QuadEquations::new(&one, 0).fit(alpha)
}

/// Plain, and then weighted with unequal factors and no intercept.
fn texts() -> Vec<Case> {
    let varied = |case: Case| {
        let mut other = case.clone().weighted().with_intercept(Intercept::None);
        other.factors.iter_mut().step_by(3).for_each(|factor| *factor = 4.0);
        other.weights[7] = 0.0;
        [case, other]
    };
    [text(500, 3000), text(700, 500)].into_iter().flat_map(varied).collect()
}

#[test]
fn sparse_targets_and_penalties_iterate_together_to_the_promise() {
    let (mut checks, alphas) =
        (Checks::default(), [300.0, 10.0, 30.0, 100.0, 1e3, 1e4, 1e5, 1e6, 1e9]);
    for case in texts() {
        let path = case.configure(Ridge::auto()).into_path(Grid::alphas(alphas));
        let path = Layout::Csr.with(&case, |rows| path.fit_rows(rows)).unwrap();
        let single = fit(&case, Ridge::new(Penalty::Alpha(300.0))).0;
        for (model, target) in [(&single, 0), (&path.models()[1], 1), (&path.models()[8], 2)] {
            let expected = Expected::given(&case, vec![exact(&case, target, model.alphas[0]); 3]);
            let what = format!("{} at α = {}", case.name, model.alphas[0]);
            checks.within(expected.target_error(target, &theta(model, target)), PROMISE, &what);
            checks.that(model.solver == "cg", format_args!("{what} took {}", model.solver));
        }
    }
}

#[test]
fn folds_that_make_no_coefficients_equal_refits() {
    let (mut checks, alphas) =
        (Checks::default(), [3.0, 5.0, 10.0, 20.0, 50.0, 1e2, 1e3, 1e4, 1e5]);
    let short = text(100, 3000).weighted();
    let priced = short.clone().with_column(0, |i, _| 1e5 * (i * i % 17) as f64);
    for case in texts().into_iter().chain([short, priced]) {
        let splits = splits_by(case.rows(), 5, |i| i % 5)[..2].to_vec();
        let ridge = Ridge::select(Criterion::KFold(Folds::custom(splits.clone())));
        let (model, spy) = fit(&case, ridge.grid(Grid::alphas(alphas)).keep_predictions(true));
        checks.that(
            (spy.largest("eigen") == 0) == (case.rows() > 100),
            format_args!("the route of {}", case.name),
        );
        let predictions = model.selection.unwrap().predictions.unwrap();
        for (split, (target, place)) in splits.iter().zip([(0, 0), (2, 4)]) {
            let theta = exact(&case.pick_rows(&split.train), target, alphas[place]);
            let rows = || split.test.iter().filter(|&&i| case.weights[i] > 0.0);
            checks.all(
                &Vec::from_iter(rows().map(|&i| predictions[(i, target * alphas.len() + place)])),
                &Vec::from_iter(rows().map(|&i| theta[0] + dot(case.x.row(i), &theta[1..]))),
                PROMISE,
                &case.name,
            );
        }
    }
}

#[test]
fn eliminating_ids_gives_the_fit_and_leave_one_out_of_refits() {
    let (mut checks, alphas) = (Checks::default(), [0.01, 5.0]);
    let varied = ids(300).weighted().unequally_penalised().unpenalised(313);
    for case in [ids(300)].into_iter().chain(varied.in_each_intercept()) {
        let ridge = Ridge::auto().grid(Grid::alphas(alphas)).keep_predictions(true);
        let ((model, spy), exact) = (fit(&case, ridge), QuadEquations::new(&case, 3));
        let largest = ["cholesky", "eigen", "svd", "qr"].map(|kernel| spy.largest(kernel));
        checks.that(largest == [15, 0, 0, 0], format_args!("{} took {largest:?}", case.name));
        let expected = Expected::given(&case, vec![exact.fit(model.alphas[0])]);
        checks.within(expected.error(&model), PROMISE, &case.name);
        let predictions = model.selection.unwrap().predictions.unwrap();
        for (row, place) in [(0, 0), (1, 1), (2, 0)] {
            let error = predictions[(row, place)] - exact.held_out(alphas[place], row);
            checks.within(error.abs(), 1e-8, format_args!("{}: row {row}", case.name));
        }
    }
}

#[test]
fn dense_indicators_are_eliminated_too() {
    let case = ids(600);
    let (spy, mut checks) = (Spy::new(None), Checks::default());
    let model = case.fit(Ridge::auto().backend(spy.clone())).unwrap();
    checks.that(spy.largest("eigen") + spy.largest("svd") == 0, "it took a spectrum");
    let expected = Expected::given(&case, vec![exact(&case, 0, model.alphas[0])]);
    checks.within(expected.error(&model), PROMISE, "dense indicators");
}

#[test]
fn the_automatic_grid_holds_the_best_alpha_for_ids_however_strong_they_are() {
    let mut checks = Checks::default();
    for noise in [1e-6, 0.03, 1.0, 1e3] {
        let case = ids(300).with_noise(noise);
        let brute = case.fit(Ridge::auto().grid(Grid::alpha_range(1e-12, 1e24, 73))).unwrap();
        let [ours, best] = [fit(&case, Ridge::auto()).0, brute].map(|model| {
            let selection = model.selection.unwrap();
            selection.mse[(0, selection.chosen[0])]
        });
        checks.within(ours / best - 1.0, 0.01, format_args!("noise of {noise}"));
    }
}

#[test]
fn genotypes_are_read_in_place_and_covariates_keep_the_dual_route() {
    let (mut checks, mut random, (n, p)) = (Checks::default(), Random::new(7), (200, 1500));
    let counts = Vec::from_iter((0..n * p).map(|k| random.0.i8(0..if k % p < 3 { 90 } else { 3 })));
    let x = Mat::from_fn(n, p, |i, j| f64::from(counts[i * p + j]));
    let mut case = Case::new("genotypes", x, Mat::zeros(n, 1)).with_noise(5.0).weighted();
    case.factors[..3].fill(0.0);
    let x = Features::Dense(Dense::row_major(&counts, n, p).unwrap());
    let data = Data::new(&x, &case.y).unwrap().weighted(&case.weights).unwrap();
    let spy = Spy::new(None);
    let chosen = Ridge::auto().grid(Grid::alphas([40.0])).keep_predictions(true);
    for ridge in [Ridge::new(Penalty::Alpha(40.0)), chosen] {
        let model = case.configure(ridge).backend(spy.clone()).fit_rows(&data).unwrap();
        let expected = Expected::given(&case, vec![dual_fit(&case, 0, 40.0)]);
        checks.within(expected.error(&model), PROMISE, "the fit");
        let fitted = Vec::from_iter(
            case.x
                .iter_rows()
                .map(|row| expected.thetas[0][0] + dot(row, &expected.thetas[0][1..])),
        );
        checks.all(model.predict(&x).unwrap().as_slice(), &fitted, PROMISE, "predictions");
        if let Some(selection) = model.selection {
            let theta = dual_fit(&case.pick_rows(&Vec::from_iter(1..n)), 0, 40.0);
            let refit = theta[0] + dot(case.x.row(0), &theta[1..]);
            checks.each(&[selection.predictions.unwrap()[(0, 0)]], &[refit], 1e-8, "held out");
        }
    }
    checks.that(spy.largest("svd") <= 4, "an SVD of the rows ran");
}

#[test]
fn with_more_targets_than_rows_the_rows_are_solved_for() {
    let mut checks = Checks::default();
    let weighted = Case::with_targets(260, 200, 800, 8).weighted().unequally_penalised();
    for case in weighted.in_each_intercept() {
        let spy = Spy::new(None);
        let model = case.fit(Ridge::new(Penalty::Alpha(2.0)).backend(spy.clone())).unwrap();
        checks.that(spy.largest("solve") == 260, "each target was solved for");
        let expected = Expected::given(&case, vec![exact(&case, 799, 2.0); 800]);
        checks.within(expected.target_error(799, &theta(&model, 799)), PROMISE, &case.name);
    }
}

#[test]
fn a_decaying_spectrum_wastes_no_product_in_f32() {
    let mut random = Random::new(9);
    let (hidden, mix) = (random.normals(700, 330), random.normals(330, 330));
    let cell =
        |i, j| (0..330).map(|k| hidden[(i, k)] * mix[(j, k)] / (1.0 + k as f64).powi(2)).sum();
    let case =
        Case::new("decaying", Mat::from_fn(700, 330, cell), Mat::zeros(700, 1)).with_noise(1.0);
    let mut checks = Checks::default();
    for (alpha, is_rough) in [(1e-6, false), (1e3, true)] {
        let spy = Spy::new(None);
        let model = case.fit(Ridge::new(Penalty::Alpha(alpha)).backend(spy.clone())).unwrap();
        checks.that((spy.largest("f32") > 0) == is_rough, format_args!("f32 at α = {alpha}"));
        let expected = Expected::given(&case, vec![exact(&case, 0, alpha)]);
        checks.within(expected.error(&model), PROMISE, alpha);
    }
}

#[test]
fn progress_names_the_stage_while_it_lasts() {
    struct Onlooker(Arc<Progress>, Mutex<Vec<(&'static str, usize, usize)>>);
    impl ridge::solver::Solver for Onlooker {
        fn name(&self) -> &'static str {
            "onlooker"
        }

        fn solve(
            &self,
            problem: &ridge::solver::Problem<'_>,
            cases: &[ridge::solver::Case],
        ) -> ridge::Result<Vec<ridge::solver::Solution>> {
            let now = self.0.now().map(|step| (step.stage, step.done, step.total));
            self.1.lock().unwrap().extend(now);
            ridge::solver::Auto.solve(problem, cases)
        }
    }
    let onlooker = Arc::new(Onlooker(Arc::default(), Mutex::default()));
    let ridge = Ridge::select(Criterion::KFold(Folds::shuffled(3, 0))).grid(Grid::alphas([1.0]));
    let ridge = ridge.threads(1).progress(onlooker.0.clone()).solver(onlooker.clone());
    Case::random(30, 3, 1).fit(ridge).unwrap();
    let expected = [0, 1, 2].map(|done| ("cross-validating", done, 3));
    assert_eq!((&onlooker.1.lock().unwrap()[..], onlooker.0.now()), (&expected[..], None));
}

#[test]
fn ids_keep_their_route_at_a_tiny_alpha_and_beside_an_unpenalised_category() {
    let (mut checks, alphas) = (Checks::default(), [1e-8, 1e-6, 1.0]);
    let users =
        ids(300).pick_columns(&Vec::from_iter(13..314)).with_column(299, |i, _| f64::from(i == 2));
    let users =
        users.map_x(|i, j, x| if j == 0 && i % 50 == 2 && i != 2 { 1.0 } else { x[(i, j)] });
    let mut fixed = ids(300);
    fixed.factors[1..13].fill(0.0);
    // Without one of the full set, the reference is not singular, and it predicts the same.
    let reduced = fixed.pick_columns(&Vec::from_iter((0..314).filter(|&j| j != 1)));
    for (case, same, alphas) in [(&users, &users, &alphas[..]), (&fixed, &reduced, &alphas[2..])] {
        let ridge = Ridge::auto().grid(Grid::alphas(alphas.to_vec())).keep_predictions(true);
        let ((model, spy), exact) = (fit(case, ridge), QuadEquations::new(same, 3));
        checks.that(spy.largest("eigen") + spy.largest("svd") == 0, "it took a spectrum");
        let dense =
            case.fit(Ridge::new(Penalty::Alpha(model.alphas[0])).solver(ridge::solver::Svd));
        checks.all(&theta(&model, 0), &theta(&dense.unwrap(), 0), PROMISE, "the least norm");
        let predictions = model.selection.unwrap().predictions.unwrap();
        for (row, place) in [(0, 0), (2, 0), (2, alphas.len() - 1)] {
            let error = predictions[(row, place)] - exact.held_out(alphas[place], row);
            checks.within(error.abs(), 1e-8, format_args!("row {row} at α = {}", alphas[place]));
        }
    }
}
