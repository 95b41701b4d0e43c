//! The summary of a fit, and the scores of a table, for people.

use ridge_model::summary::{Classification, Group, Miss, Scores, Summary, Target};
use ridge_table::Encoding;

use super::document::Document;
use super::text::{counted, percent, rounded, significant};
use ridge_model::Place;
use ridge_model::Statistics;

/// How much of a large model to list.
#[derive(Clone, Copy)]
pub struct Limits {
    targets: usize,
    coefficients: usize,
}

impl Limits {
    pub const ALL: Limits = Limits { targets: usize::MAX, coefficients: usize::MAX };
    pub const REPORT: Limits = Limits { targets: 20, coefficients: 2000 };

    pub fn terminal(all: bool) -> Self {
        if all { Limits::ALL } else { Limits { targets: 6, coefficients: 20 } }
    }
}

fn number(value: impl Into<Option<f64>>) -> String {
    value.into().filter(|value| !value.is_nan()).map_or("-".into(), |value| significant(value, 4))
}

fn share(value: Option<f64>) -> String {
    value.map_or(
        "-".into(),
        |value| if value > -1e3 { format!("{value:.4}") } else { number(value) },
    )
}

/// What was fitted, in a line.
pub fn title(summary: &Summary, encoding: &Encoding) -> String {
    let targets = match encoding.targets() {
        many if many.len() > 4 => counted(many.len(), "target"),
        few => few.join(", "),
    };
    let kind = if encoding.classes().is_some() { "classifier" } else { "regression" };
    let (rows, features) = (counted(summary.rows, "row"), counted(encoding.features(), "feature"));
    format!("Ridge {kind} of {targets}: {rows}, {features}")
}

pub fn fit(page: &mut Document, summary: &Summary, encoding: &Encoding, limits: Limits) {
    let targets = &summary.targets[..summary.targets.len().min(limits.targets)];
    if let Some(held_out) = &summary.held_out {
        page.heading(format!("Held out ({})", held_out.method.as_deref().unwrap_or_default()));
        scores(page, held_out, limits);
    }
    if encoding.classes().is_none() {
        page.heading("Training (the rows that were fitted, so optimistic)");
        let row = |t: &Target| vec![t.name.clone(), number(t.mse.map(f64::sqrt)), share(t.r2)];
        page.table(["target", "RMSE", "R²"], targets.iter().map(row));
    }
    penalty(page, summary, targets, limits);
    for target in targets {
        let name =
            if encoding.log_target() { format!("ln {}", target.name) } else { target.name.clone() };
        page.heading(format!("Coefficients for {name}, by effect per standard deviation"));
        coefficients(page, summary, target, limits);
    }
    if let more @ 1.. = summary.targets.len() - targets.len() {
        page.heading(format!("… and {more} more like it (--all)"));
    }
    if let Some(held_out) = &summary.held_out {
        worst(page, held_out, limits);
    }
}

fn penalty(page: &mut Document, summary: &Summary, targets: &[Target], limits: Limits) {
    page.heading(summary.selection.as_ref().map_or("Penalty, as given".into(), |selection| {
        let criterion = criterion_name(&selection.criterion);
        let rule = if selection.one_se { " and the one-standard-error rule" } else { "" };
        format!("Penalty, chosen by {criterion}{rule}")
    }));
    let shared =
        targets.iter().all(|target| target.alpha == targets[0].alpha && target.groups.is_empty());
    for target in &targets[..if shared { 1 } else { targets.len() }] {
        let owner =
            if shared || targets.len() == 1 { String::new() } else { format!("{}: ", target.name) };
        let df = target.df.map(|df| format!("{} effective degrees of freedom", rounded(df, 4)));
        let (alpha, lambda) = (rounded(target.alpha, 4), rounded(target.lambda, 4));
        let is_learned = target.groups.iter().any(|group| group.alpha != target.alpha);
        let alpha = (!is_learned).then(|| format!("α = {alpha}, λ = α/n = {lambda}"));
        let noise =
            target.noise_variance.map(|noise| format!("noise variance {}", rounded(noise, 6)));
        page.line(owner + &Vec::from_iter([alpha, df, noise].into_iter().flatten()).join(", "));
        groups(page, &target.groups, limits);
    }
    page.line(if summary.standardized {
        "The penalty is on standardised features; coefficients are in the data's own units."
    } else {
        "The penalty is on the features as they are, not standardised."
    });
    let Summary { intercept_mode, solver, backend, .. } = summary;
    page.line(format!("Intercept: {intercept_mode}. Solver: {solver}. Backend: {backend}."));
}

/// Those with the most degrees of freedom first.
fn groups(page: &mut Document, groups: &[Group], limits: Limits) {
    let mut sorted = Vec::from_iter(groups.iter().filter(|group| group.features > 0));
    sorted.sort_by(|a, b| b.df.unwrap_or(0.0).total_cmp(&a.df.unwrap_or(0.0)));
    let row = |group: &Group| {
        let df = group.df.map_or("-".into(), |df| format!("{df:.2}"));
        vec![
            group.name.clone(),
            group.features.to_string(),
            df,
            group.share.map_or("-".into(), percent),
            number(group.alpha),
            number(group.prior_variance),
        ]
    };
    if !groups.is_empty() {
        let rows = sorted.into_iter().take(limits.coefficients).map(row);
        page.table(["term", "columns", "df", "share of fit", "α", "prior variance"], rows);
    }
    if let more @ 1.. = groups.len().saturating_sub(limits.coefficients) {
        page.line(format!("… and {more} with fewer degrees of freedom (--all)"));
    }
}

/// A criterion's name in a sentence.
pub fn criterion_name(criterion: &str) -> &str {
    match criterion {
        "loo" => "leave-one-out",
        "gcv" => "generalised cross-validation",
        "kfold" => "k-fold cross-validation",
        "forward" => "forward splits",
        "evidence" => "the Bayesian evidence",
        other => other,
    }
}

fn coefficients(page: &mut Document, summary: &Summary, target: &Target, limits: Limits) {
    let deviation = |name: &String| summary.standard_deviations.get(name).unwrap_or(&f64::NAN);
    let mut rows: Vec<_> = target
        .coefficients
        .iter()
        .filter(|(name, _)| !summary.smoothed.contains(name))
        .map(|(name, &value)| (name, value, value * deviation(name)))
        .collect();
    rows.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
    let more = rows.len().saturating_sub(limits.coefficients);
    let rows = rows.into_iter().take(limits.coefficients);
    let rows = rows.map(|(name, value, effect)| vec![name.clone(), number(value), number(effect)]);
    let intercept = vec!["(intercept)".into(), number(target.intercept), String::new()];
    let intercept = Some(intercept).filter(|_| summary.intercept_mode != "none");
    page.table(["feature", "coefficient", "per SD"], rows.chain(intercept));
    if more > 0 {
        page.line(format!("… and {more} with smaller effects (--all)"));
    }
}

pub fn scores(page: &mut Document, scores: &Scores, limits: Limits) {
    if let Some(classification) = &scores.classification {
        return confusion(page, classification);
    }
    let covered = scores.targets.iter().any(|target| target.coverage.is_some());
    let header =
        ["target", "RMSE", "MAE", "R²"].into_iter().chain(covered.then_some("in interval"));
    let rows = scores.targets.iter().take(limits.targets).map(|target| {
        let figures =
            [target.name.clone(), number(target.rmse), number(target.mae), share(target.r2)];
        figures.into_iter().chain(target.coverage.map(percent)).collect()
    });
    page.table(header, rows);
    for target in scores.targets.iter().take(limits.targets).filter(|_| scores.rows >= 30) {
        if let Some(share) = target.largest_share.filter(|share| *share > 0.3).map(percent) {
            let (name, below) =
                (&target.name, if target.worst.is_empty() { "" } else { ": see below" });
            page.line(format!("One row makes up {share} of the squared error of {name}{below}."));
        }
    }
}

fn confusion(page: &mut Document, figures: &Classification) {
    let Classification { classes, confusion, .. } = figures;
    let (accuracy, baseline) = (percent(figures.accuracy), percent(figures.baseline));
    let majority = figures.majority.as_deref().unwrap_or(ridge_model::UNSEEN);
    page.line(format!(
        "Accuracy {accuracy}, against {baseline} for the majority baseline (always {majority})"
    ));
    let names = classes.iter().map(String::as_str).chain([ridge_model::UNSEEN]);
    let rows = names.zip(confusion).map(|(name, counts)| {
        [name.into()].into_iter().chain(counts.iter().map(usize::to_string)).collect()
    });
    page.table(["true \\ predicted".into()].into_iter().chain(classes.iter().cloned()), rows);
}

fn line<T>(miss: &Miss<T>) -> String {
    Place { line: miss.line, file: miss.file.clone() }.to_string()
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
    }
    if let Some(figures) = scores.classification.as_ref().filter(|c| !c.worst.is_empty()) {
        page.heading(format!("Rows predicted worst{held_out}"));
        let rows = figures.worst.iter().cloned();
        let rows = rows.map(|miss| vec![line(&miss), miss.observed, miss.predicted]);
        page.table(["line", "observed", "predicted"], rows);
    }
}

pub fn statistics(page: &mut Document, all: &[Statistics], limits: Limits) {
    for statistics in all.iter().take(limits.targets) {
        page.heading(format!("Statistics for {}", statistics.name));
        page.line(format!("Noise variance σ² = {}", number(statistics.noise_variance)));
        page.line("Standard errors leave out ridge's bias, so they give no confidence intervals.");
        let rows = statistics.intercept.iter().map(|spread| ("(intercept)", spread));
        let rows =
            statistics.coefficients.iter().map(|(name, spread)| (&**name, spread)).chain(rows);
        let rows = rows.map(|(name, spread)| {
            let figures = [spread.standard_error, spread.posterior_sd, spread.variance_inflation];
            [name.into()].into_iter().chain(figures.map(number)).collect()
        });
        page.table(["feature", "standard error", "posterior SD", "variance inflation"], rows);
        page.heading("Rows of highest leverage");
        let rows = statistics.highest_leverage.iter();
        page.table(
            ["line", "leverage"],
            rows.map(|row| vec![row.place.to_string(), number(row.leverage)]),
        );
    }
}
