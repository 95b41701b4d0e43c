//! How well rows were predicted, for people.

use ridge_model::summary::{Classification, Errors, Miss, Scores};
use ridge_model::{Place, UNSEEN};

use super::document::Document;
use super::summary::Limits;
use crate::text::{number, percent, rounded, share};

/// A row is pointed out if it makes up this share of the squared error of so many rows or more.
const DOMINANT: (f64, usize) = (0.3, 30);

pub fn figures(page: &mut Document, scores: &Scores, limits: Limits) {
    if let Some(classification) = &scores.classification {
        return classes(page, classification);
    }
    let targets = &scores.targets[..scores.targets.len().min(limits.targets)];
    let is_logged = targets.iter().any(|target| target.log_scale.is_some());
    let is_covered = targets.iter().any(|target| target.coverage.is_some());
    // One far-out row can swamp squared errors in y's units, so a logged target leads with others.
    let header = match is_logged {
        true => &["target", "typical error", "R² of ln", "RMSE of ln", "MAE", "RMSE"][..],
        false => &["target", "RMSE", "MAE", "R²"],
    };
    let row = |Errors { name, rmse, mae, r2, log_scale, coverage, .. }: &Errors| {
        let figures = match log_scale {
            Some(log) => {
                let typical = log.typical_error.map_or("-".into(), percent);
                vec![typical, share(log.r2), number(log.rmse), number(*mae), number(*rmse)]
            }
            None => vec![number(*rmse), number(*mae), share(*r2)],
        };
        [name.clone()].into_iter().chain(figures).chain(coverage.map(percent)).collect()
    };
    page.table(
        header.iter().copied().chain(is_covered.then_some("in interval")),
        targets.iter().map(row),
    );
    if is_logged {
        page.line("Half the predictions are off by less than the typical error.");
    }
    targets
        .iter()
        .filter(|_| scores.rows >= DOMINANT.1)
        .for_each(|target| dominant_row(page, target, scores.rows));
}

fn dominant_row(page: &mut Document, target: &Errors, rows: usize) {
    let Some((part, mse)) = target.largest_share.filter(|&part| part > DOMINANT.0).zip(target.mse)
    else {
        return;
    };
    // Past this share, what is left is rounding.
    let rest =
        (part < 1.0 - 1e-12).then(|| (mse * (1.0 - part) * rows as f64 / (rows - 1) as f64).sqrt());
    let rest =
        rest.map_or(String::new(), |rest| format!("; without it the RMSE is {}", number(rest)));
    page.line(format!(
        "One row makes up {} of the squared error of {}{rest}.",
        percent(part),
        target.name
    ));
    if let Some((miss, cell)) =
        target.worst.first().and_then(|miss| Some((miss, miss.far_cell.as_ref()?)))
    {
        page.line(format!("On line {}, {cell}.", line(miss)));
    }
}

fn classes(page: &mut Document, figures: &Classification) {
    let Classification { classes, confusion, .. } = figures;
    if let (Some(loss), Some(baseline)) = (figures.log_loss, figures.baseline_log_loss) {
        let auc = figures.auc.map_or(String::new(), |auc| format!("AUC {auc:.4}. "));
        page.line(format!(
            "{auc}Log-loss {loss:.4}, against {baseline:.4} for the classes' shares alone"
        ));
    }
    let (accuracy, baseline) = (percent(figures.accuracy), percent(figures.baseline));
    let majority = figures.majority.as_deref().unwrap_or(UNSEEN);
    page.line(format!(
        "Accuracy {accuracy}, against {baseline} for the majority baseline (always {majority})"
    ));
    if let Some(balanced) = figures.balanced_accuracy.map(percent) {
        page.line(format!("Balanced accuracy {balanced}, in which every class counts alike"));
    }
    if let (Some(threshold), Some(later)) = (figures.threshold, classes.last()) {
        page.line(format!(
            "Predicts {later} where its probability is above {}",
            rounded(threshold, 3)
        ));
    }
    let names = classes.iter().map(String::as_str).chain([UNSEEN]);
    let rows = names.zip(confusion).map(|(name, counts)| {
        [name.into()].into_iter().chain(counts.iter().map(usize::to_string)).collect()
    });
    page.table(["rows: true \\ predicted".into()].into_iter().chain(classes.iter().cloned()), rows);
}

fn line<T>(miss: &Miss<T>) -> String {
    Place { line: miss.line, file: miss.file.clone() }.to_string()
}

fn far_cells<T>(page: &mut Document, misses: &[Miss<T>]) {
    for miss in misses {
        miss.far_cell.iter().for_each(|cell| page.line(format!("On line {}, {cell}.", line(miss))));
    }
}

pub fn worst(page: &mut Document, scores: &Scores, limits: Limits) {
    let held_out = if scores.method.is_some() { ", when held out" } else { "" };
    for target in scores.targets.iter().take(limits.targets).filter(|t| !t.worst.is_empty()) {
        page.heading(format!("Rows of {} predicted worst{held_out}", target.name));
        let rows = target.worst.iter().map(|miss| {
            let figures = [miss.observed, miss.predicted, miss.observed - miss.predicted];
            [line(miss)].into_iter().chain(figures.map(number)).collect()
        });
        page.table(["line", "observed", "predicted", "residual"], rows);
        far_cells(page, &target.worst);
    }
    if let Some(figures) = scores.classification.as_ref().filter(|c| !c.worst.is_empty()) {
        page.heading(format!("Rows predicted worst{held_out}"));
        let rows = figures.worst.iter().cloned();
        let rows = rows.map(|miss| vec![line(&miss), miss.observed, miss.predicted]);
        page.table(["line", "observed", "predicted"], rows);
        far_cells(page, &figures.worst);
    }
}
