//! Accumulators: batches, merges, serialisation, and selection on a cluster.

use ridge::stats::Losses;
use ridge::{Accumulator, Criterion, Folds, Grid, Model, Result, Ridge};

use crate::support::*;
use crate::validation::{Curve, leave_one_out_curve};

const ALPHAS: [f64; 4] = [0.0, 1e-3, 1.0, 30.0];

fn cases() -> Vec<Case> {
    use Kind::*;
    let kinds =
        [Plain, Indicators, LoneIndicator, ConstantColumn, Timestamps, SpreadScales, ZeroWeights];
    kinds
        .into_iter()
        .flat_map(|kind| kind.shapes().into_iter().take(2))
        .flat_map(|case| case.variants())
        .collect()
}

fn ridges(case: &Case, criterion: Criterion) -> impl Iterator<Item = Ridge> {
    let ridge = case.configure(Ridge::select(criterion)).grid(Grid::alphas(ALPHAS));
    backends().into_iter().map(move |backend| ridge.clone().backend(backend))
}

/// An empty partition, one of a single row, and two more.
fn partitions(case: &Case) -> Vec<Case> {
    let cuts = [0, 0, 1, case.rows() / 2, case.rows()];
    cuts.windows(2).map(|cut| case.pick_rows(&(cut[0]..cut[1]).collect::<Vec<_>>())).collect()
}

/// Sends each partition's accumulator through JSON, and merges them.
fn gathered(ridge: &Ridge, partitions: &[Case]) -> Result<Accumulator> {
    let mut total = ridge.accumulate(&partitions[0].data())?;
    for partition in &partitions[1..] {
        let sent = serde_json::to_string(&ridge.accumulate(&partition.data())?).unwrap();
        ridge.merge(&mut total, &serde_json::from_str(&sent).unwrap())?;
    }
    Ok(total)
}

#[test]
fn a_fit_after_each_row_is_the_fit_of_the_rows_so_far() {
    let (case, mut checks) =
        (Case::with_targets(12, 4, 2, 1).weighted().standardized(), Checks::default());
    let ridge = case.ridge(0.5);
    let mut total = ridge.accumulate(&case.pick_rows(&[]).data()).unwrap();
    for row in 0..case.rows() {
        ridge
            .merge(&mut total, &ridge.accumulate(&case.pick_rows(&[row]).data()).unwrap())
            .unwrap();
        let restored: Accumulator =
            serde_json::from_str(&serde_json::to_string(&total).unwrap()).unwrap();
        assert_eq!((&restored, restored.rows()), (&total, row + 1));
        let model = ridge.analyze_accumulated(&[restored]).unwrap().into_model();
        checks.exact(
            &case.pick_rows(&(0..=row).collect::<Vec<_>>()),
            &model,
            format_args!("after row {row}"),
        );
    }
}

#[test]
fn one_pass_selects_by_gcv() {
    let mut checks = Checks::default();
    for case in cases() {
        let curve = Curve::new(&case, &ALPHAS, |case| {
            ALPHAS.map(|alpha| Equations::new(case).gcv(case, alpha)[0]).to_vec()
        });
        for ridge in ridges(&case, Criterion::Gcv) {
            let analysis = gathered(&ridge, &partitions(&case))
                .and_then(|total| ridge.analyze_accumulated(&[total]));
            curve.check(&mut checks, 0, analysis.map(|fit| fit.into_model()), &case.name);
        }
    }
}

#[test]
fn one_pass_selects_by_k_fold() {
    let mut checks = Checks::default();
    for case in cases() {
        let splits = splits_by(case.rows(), 3, |i| i % 3);
        let ids: Vec<u32> = (0..3).cycle().take(case.rows()).collect();
        let curve =
            Curve::new(&case, &ALPHAS, |case| Refits::of_splits(case, &splits, &ALPHAS).mse(0));
        for ridge in ridges(&case, Criterion::KFold(Folds::shuffled(3, 0))) {
            let analysis = ridge
                .accumulate_folds(&case.data(), &ids, 3)
                .and_then(|folds| ridge.analyze_accumulated(&folds));
            curve.check(&mut checks, 0, analysis.map(|fit| fit.into_model()), &case.name);
        }
    }
}

fn cluster_leave_one_out(ridge: &Ridge, partitions: &[Case]) -> Result<Model> {
    let total = gathered(ridge, partitions)?;
    let second_pass = |alphas: &[f64]| {
        let mut losses = ridge.leave_one_out_losses(&total, alphas, &partitions[0].data())?;
        for partition in &partitions[1..] {
            let sent = serde_json::to_string(&ridge.leave_one_out_losses(
                &total,
                alphas,
                &partition.data(),
            )?)
            .unwrap();
            losses.merge(&serde_json::from_str::<Losses>(&sent).unwrap())?;
        }
        Ok(losses)
    };
    Ok(ridge.analyze_leave_one_out(&total, second_pass)?.into_model())
}

#[test]
fn a_second_pass_gives_leave_one_out() {
    let mut checks = Checks::default();
    for case in cases() {
        let curve = leave_one_out_curve(&case, &ALPHAS);
        for ridge in ridges(&case, Criterion::LeaveOneOut) {
            curve.check(
                &mut checks,
                0,
                cluster_leave_one_out(&ridge, &partitions(&case)),
                &case.name,
            );
        }
    }
}

#[test]
fn a_cluster_chooses_the_same_model_from_the_automatic_grid() {
    let case = Case::random(300, 8, 2).with_noise(5.0).weighted().standardized();
    let model = cluster_leave_one_out(
        &case.configure(Ridge::select(Criterion::LeaveOneOut)),
        &partitions(&case),
    )
    .unwrap();
    let mut checks = Checks::default();
    checks.each(&model.alphas, &case.fit(Ridge::auto()).unwrap().alphas, PROMISE, "α");
    checks.exact(&case, &model, "cluster");
}

#[test]
fn forward_folds_on_accumulators_train_on_the_past() {
    let case = Case::random(24, 3, 3).weighted().standardized();
    let splits = [6, 12, 18].map(|start| ridge::input::Split {
        train: (0..start).collect(),
        test: (start..start + 6).collect(),
    });
    let curve = Curve::new(&case, &ALPHAS, |case| Refits::of_splits(case, &splits, &ALPHAS).mse(0));
    for ridge in ridges(&case, Criterion::KFold(Folds::forward(3))) {
        let analysis = ridge.analyze_accumulated(&case.accumulators(&ridge, 6).unwrap());
        curve.check(&mut Checks::default(), 0, analysis.map(|fit| fit.into_model()), "forward");
    }
}

#[test]
fn a_far_out_row_on_a_cluster_is_named_and_not_scored_wrongly() {
    let case =
        Case::random(60, 4, 4).map_x(|i, j, x| if i == 33 { 999_999_999.0 } else { x[(i, j)] });
    let error = cluster_leave_one_out(&Ridge::auto(), &partitions(&case)).unwrap_err();
    assert!(matches!(error, ridge::Error::FarOut { row: 3 }), "{error}");
}
