//! Penalty matrices and prior means, against the objective solved in extended precision.

use ridge::cause::Flaw;
use ridge::solver::Solver;
use ridge::solver::{self, Problem, Solution};
use ridge::{Criterion, Error, Folds, Grid, Mat, Penalty, PenaltyMatrix, Result, Ridge, Score};

use crate::support::*;

const ALPHAS: [f64; 3] = [1e-3, 2.0, 1e5];

fn cases() -> Vec<Case> {
    let plain = SHAPES.map(|(n, p)| Case::with_targets(n, p, 2, 3));
    plain.iter().flat_map(Case::general_variants).collect()
}

#[test]
fn fits_and_paths_are_exact_on_every_route() {
    let mut checks = Checks::default();
    let lopsided =
        [Kind::ConstantColumn, Kind::DuplicateColumn, Kind::Timestamps, Kind::SpreadScales];
    let lopsided = lopsided.map(|kind| {
        // Taking the prior's fit from y rounds it, which would show in a y with the mean of a timestamp.
        let case = kind.apply(Case::random(20, 6, 4));
        let level = case.y[(0, 0)];
        case.map_y(|_, y| y - level).smoothed(1).with_prior()
    });
    for case in cases().into_iter().chain(lopsided) {
        let expected = Expected::path(&case, &ALPHAS);
        for route in Route::all(&case) {
            let Some(path) = checks.ok(route.path(Grid::alphas(ALPHAS)), &route) else { continue };
            for (model, expected) in path.models().iter().zip(&expected) {
                checks.within(
                    expected.error(model),
                    PROMISE,
                    format_args!("{route} at {}", model.alphas[0]),
                );
            }
        }
        let ridge = case.ridge(ALPHAS[1]);
        let parts = case.accumulators(&ridge, 4).unwrap();
        let model = ridge.analyze_accumulated(&parts).unwrap().into_model();
        checks.within(
            expected[1].error(&model),
            PROMISE,
            format_args!("{}, accumulated", case.name),
        );
    }
}

#[test]
fn held_out_predictions_and_their_scores_are_those_of_refits() {
    let mut checks = Checks::default();
    for case in cases() {
        let splits = splits_by(case.rows(), 7, |i| i % 7);
        let by_folds = Criterion::KFold(Folds::custom(splits.clone()));
        for (criterion, refits) in [
            (Criterion::LeaveOneOut, Refits::leave_one_out(&case, &ALPHAS)),
            (by_folds, Refits::of_splits(&case, &splits, &ALPHAS)),
        ] {
            let variance = mean_and_scale(&case, &case.y.column(1)).1.powi(2);
            let r2 = Vec::from_iter(refits.mse(1).iter().map(|mse| 1.0 - mse / variance));
            let ridge = Ridge::select(criterion).grid(Grid::alphas(ALPHAS)).score(Score::R2);
            for route in Route::all(&case) {
                let scores = route.fit(ridge.clone()).unwrap().selection.unwrap().scores;
                checks.each(scores.row(1), &r2, 1e-8, &route);
            }
            let kept = case
                .fit(ridge.keep_predictions(true))
                .unwrap()
                .selection
                .unwrap()
                .predictions
                .unwrap();
            let errors =
                refits.rows.iter().map(|&(i, _)| case.y[(i, 1)] - kept[(i, ALPHAS.len() + 1)]);
            checks.all(&Vec::from_iter(errors), &refits.errors[1].column(1), PROMISE, &case.name);
        }
    }
}

#[test]
fn partitions_give_the_same_scores() {
    let mut checks = Checks::default();
    let case = Case::random(24, 5, 8).weighted().smoothed(2).with_prior();
    let ridge = case.configure(Ridge::auto()).grid(Grid::alphas(ALPHAS));
    let (batches, parts) = (case.batches(8), case.accumulators(&ridge, 8).unwrap());
    let total = ridge.accumulate(&case.data()).unwrap();
    let by_rows = ridge.analyze_leave_one_out(&total, |alphas| {
        let mut all = ridge.leave_one_out_losses(&total, alphas, &batches[0].data())?;
        for batch in &batches[1..] {
            all.merge(&ridge.leave_one_out_losses(&total, alphas, &batch.data())?)?;
        }
        Ok(all)
    });
    let scores = |analysis: Result<ridge::Analysis<'_>>| {
        analysis.unwrap().into_model().selection.unwrap().scores
    };
    checks.each(
        scores(by_rows).row(0),
        &Refits::leave_one_out(&case, &ALPHAS).mse(0),
        PROMISE,
        "rows",
    );

    // Each fold's R² is against the variance of its own y, and not of what the prior leaves.
    let splits = splits_by(24, 3, |i| i / 8);
    let r2 = |k: usize| {
        let variance = mean_and_scale(&batches[k], &batches[k].y.column(0)).1.powi(2);
        Vec::from_iter(
            Refits::of_splits(&case, &splits[k..=k], &ALPHAS)
                .mse(0)
                .iter()
                .map(|mse| 1.0 - mse / variance),
        )
    };
    let folds = [0, 1, 2].map(r2);
    let expected = [0, 1, 2].map(|a| folds.iter().map(|fold| fold[a] / 3.0).sum::<f64>());
    let ridge = ridge
        .criterion(Criterion::KFold(Folds::custom(splits)))
        .score(Score::R2)
        .average_folds(true);
    checks.each(scores(ridge.analyze_accumulated(&parts)).row(0), &expected, PROMISE, "summaries");
    checks.each(scores(ridge.analyze(&case.data())).row(0), &expected, PROMISE, "folds");
    let ids = Vec::from_iter((0..24).map(|i| i / 8));
    let again =
        ridge.analyze_folds(&parts, |alphas| ridge.fold_losses(&parts, alphas, &case.data(), &ids));
    checks.each(scores(again).row(0), &expected, PROMISE, "a second pass");
}

/// The least eigenvalue of this matrix is 1e-9 of the greatest, and at these α it matters.
#[test]
fn long_runs_of_differences_keep_the_promise() {
    let (mut checks, p) = (Checks::default(), 300);
    let spectra = Case::random(40, p, 5).map_x(|i, j, x| x.row(i)[..=j].iter().sum());
    let case = spectra.with_noise(30.0).smoothed(2);
    let built_in = PenaltyMatrix::identity(p).with_differences(1..p, 2).unwrap();
    for alpha in [1e4, 1e10] {
        let expected = Expected::new(&case, alpha);
        for ridge in [case.ridge(alpha), case.ridge(alpha).penalty_matrix(built_in.clone())] {
            checks.within(expected.error(&ridge.fit_rows(&case.data()).unwrap()), PROMISE, alpha);
        }
    }
}

#[test]
fn large_rows_that_are_converted_in_parts_give_the_fit_of_their_summary() {
    let case = Case::random(90_000, 50, 1).weighted().smoothed(2).with_prior();
    let ridge = case.ridge(1e6);
    let summed = ridge.analyze_accumulated(&case.accumulators(&ridge, 50_000).unwrap()).unwrap();
    for layout in [Layout::RowMajor, Layout::ColumnMajor] {
        let model = layout.with(&case, |rows| ridge.fit_rows(rows)).unwrap();
        Checks::default().all(&theta(&model, 0), &theta(summed.model(), 0), PROMISE, "in parts");
    }
}

#[test]
fn a_large_dense_matrix_satisfies_the_normal_equations() {
    let (mut checks, p) = (Checks::default(), 280);
    for rank in [2 * p, p - 30] {
        let case = Case::random(400, p, 6).tied(rank).with_prior();
        let theta = theta(&case.ridge(0.5).fit_rows(&case.data()).unwrap(), 0);
        let step = Vec::from_iter(
            theta[1..].iter().zip(case.prior.as_ref().unwrap().row(0)).map(|(b, m)| b - m),
        );
        let pulls = case.matrix.as_ref().unwrap().iter_rows().map(|row| 0.5 * dot(row, &step));
        checks.all(&descent(&case, 0.0, &theta)[1..], &Vec::from_iter(pulls), PROMISE, rank);
    }
}

/// Rows that sum to a constant, as shares and indicators do, cannot show the level of their
/// coefficients. Its rounding must not be fitted.
#[test]
fn a_null_direction_that_the_data_cannot_see_takes_no_part() {
    let mut checks = Checks::default();
    let share = |i: usize, j: usize, x: &Mat| {
        x[(i, j)].exp() / x.row(i)[1..].iter().map(|x| x.exp()).sum::<f64>()
    };
    let case = Case::random(30, 7, 7).map_x(share).with_noise(0.1).smoothed(1);
    let mut pinned = case.clone();
    pinned.matrix.as_mut().unwrap()[(1, 1)] += 1.0;
    let (refits, exact) =
        (Refits::leave_one_out(&pinned, &[0.1]), exact_fit(&pinned, 0.1).remove(0));
    let fits = Vec::from_iter(case.x.iter_rows().map(|row| exact[0] + dot(row, &exact[1..])));
    for route in Route::all(&case) {
        let model = route.fit(Ridge::auto().grid(Grid::alphas([0.1]))).unwrap();
        checks.all(model.predict(&case.x).unwrap().as_slice(), &fits, PROMISE, &route);
        checks.each(model.selection.unwrap().mse.row(0), &refits.mse(0), PROMISE, &route);
    }
}

#[test]
fn a_matrix_that_is_no_penalty_is_refused() {
    let case = Case::random(10, 3, 1);
    let fit = |rows: &[Vec<f64>]| {
        case.ridge(1.0).penalty_matrix(PenaltyMatrix::new(&matrix(rows))?).fit_rows(&case.data())
    };
    let flaw = |rows: [[f64; 3]; 3]| match fit(&rows.map(Vec::from)) {
        Err(Error::PenaltyMatrix(flaw)) => flaw,
        other => panic!("{rows:?} gave {other:?}"),
    };
    let skew = [[1.0, 0.5, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    assert_eq!(flaw(skew), Flaw::NotSymmetric { row: 0, column: 1 });
    assert!(matches!(flaw([[f64::NAN; 3]; 3]), Flaw::NotFinite { row: 0, column: 0, .. }));
    for indefinite in [
        [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
        [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]],
        [[1.0, 1.0 + 1e-8, 0.0], [1.0 + 1e-8, 1.0, 0.0], [0.0, 0.0, 1.0]],
        [[1.0, 1.0, 1.0], [1.0, 1.0, -1.0], [1.0, -1.0, 1.0]],
    ] {
        assert!(matches!(flaw(indefinite), Flaw::Indefinite { .. }));
    }
    for wrong in [vec![vec![1.0; 2]; 2], vec![vec![1.0; 2]; 3]] {
        assert!(matches!(fit(&wrong), Err(Error::Shape { .. })));
    }
    assert!(case.ridge(1.0).prior_mean(vec![0.0; 2]).fit_rows(&case.data()).is_err());
    assert!(case.ridge(1.0).prior_mean(vec![f64::NAN; 3]).fit_rows(&case.data()).is_err());
    let twice =
        PenaltyMatrix::identity(6).with_differences(0..3, 1).unwrap().with_differences(2..6, 1);
    assert!(twice.is_err() && PenaltyMatrix::identity(2).with_differences(0..2, 2).is_err());
}

/// A projection is singular only up to its rounding, in `f64` or in `f32`.
#[test]
fn rounding_does_not_make_a_singular_matrix_indefinite() {
    let (mut checks, case) = (Checks::default(), Case::random(40, 12, 2).tied(9));
    let (exact, expected) = (case.matrix.clone().unwrap(), Expected::new(&case, 1.0));
    for (is_single, tolerance) in [(false, PROMISE), (true, 1e-4)] {
        let round = |value: f64| if is_single { f64::from(value as f32) } else { value };
        let rounded = Mat::from_fn(12, 12, |i, j| round(exact[(i, j)] / 7.0));
        let model =
            Case { matrix: Some(rounded), ..case.clone() }.fit(Ridge::new(Penalty::Alpha(7.0)));
        checks.within(expected.error(&model.unwrap()), tolerance, is_single);
    }
}

/// It knows only the diagonal penalties of release 0.1.0.
struct Outsider {
    is_plain: bool,
}

impl Solver for Outsider {
    fn name(&self) -> &'static str {
        "outsider"
    }

    fn solve(&self, problem: &Problem<'_>, cases: &[solver::Case]) -> Result<Vec<Solution>> {
        problem.solve_each(cases, |case| {
            let (mut beta, curvatures) =
                (vec![0.0; problem.shape().features], problem.curvatures(case.alpha));
            for j in (0..beta.len()).cycle().take(20_000) {
                beta[j] -= problem.gradient(case, &beta)?[j] / curvatures[j];
            }
            Ok(beta)
        })
    }

    fn is_plain_ridge(&self) -> bool {
        self.is_plain
    }
}

#[test]
fn an_outside_solver_is_right_or_refused() {
    let (mut checks, plain) = (Checks::default(), Case::random(30, 5, 9));
    for case in [plain.clone().smoothed(2), plain.clone().with_prior()] {
        let fit = |is_plain| case.ridge(2.0).solver(Outsider { is_plain }).fit_rows(&case.data());
        checks.exact(&case, &fit(true).unwrap(), &case.name);
        assert!(fit(false).unwrap_err().to_string().contains("is_plain_ridge"));
    }
    let ridge = Ridge::auto().penalty_groups([0..2, 2..5]);
    let model = plain.fit(ridge.solver(Outsider { is_plain: false })).unwrap();
    let alphas = &model.groups.as_ref().unwrap().alphas;
    let factors = (0..5).map(|j| alphas[(0, usize::from(j >= 2))]).collect();
    checks.exact(&Case { factors, ..plain }, &model, "groups");
}
