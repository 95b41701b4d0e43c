//! The summary of a fit, for people.

use ridge_model::Statistics;
use ridge_model::summary::{Group, Summary, Target};
use ridge_table::Encoding;

use super::document::Document;
use super::scores;
use crate::text::{change, counted, criterion_name, number, percent, rounded, share};

/// How much of a large model to list.
#[derive(Clone, Copy)]
pub struct Limits {
    pub targets: usize,
    pub coefficients: usize,
}

impl Limits {
    pub const ALL: Limits = Limits { targets: usize::MAX, coefficients: usize::MAX };
    pub const REPORT: Limits = Limits { targets: 20, coefficients: 2000 };

    pub fn terminal(all: bool) -> Self {
        if all { Limits::ALL } else { Limits { targets: 6, coefficients: 20 } }
    }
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

/// All of it, for a terminal.
pub fn fit(page: &mut Document, summary: &Summary, encoding: &Encoding, limits: Limits) {
    held_out(page, summary, limits);
    training(page, summary, encoding, limits);
    penalty(page, summary, limits);
    coefficients(page, summary, encoding, limits);
    summary.held_out.iter().for_each(|held_out| scores::worst(page, held_out, limits));
    page.heading(engine(summary));
}

pub fn engine(Summary { intercept_mode, solver, backend, .. }: &Summary) -> String {
    format!("Intercept: {intercept_mode}. Solver: {solver}. Backend: {backend}.")
}

fn listed(summary: &Summary, limits: Limits) -> &[Target] {
    &summary.targets[..summary.targets.len().min(limits.targets)]
}

pub fn held_out(page: &mut Document, summary: &Summary, limits: Limits) {
    if let Some(held_out) = &summary.held_out {
        page.heading(format!("Held out ({})", held_out.method.as_deref().unwrap_or_default()));
        scores::figures(page, held_out, limits);
    }
}

/// Under `--log-target` these errors, in y's units, would say little but how far out the worst row is.
pub fn training(page: &mut Document, summary: &Summary, encoding: &Encoding, limits: Limits) {
    if encoding.classes().is_none() && !(encoding.log_target() && summary.held_out.is_some()) {
        page.heading("Training (the rows that were fitted, so optimistic)");
        let row = |t: &Target| vec![t.name.clone(), number(t.mse.map(f64::sqrt)), share(t.r2)];
        page.table(["target", "RMSE", "R²"], listed(summary, limits).iter().map(row));
    }
}

pub fn coefficients(page: &mut Document, summary: &Summary, encoding: &Encoding, limits: Limits) {
    let (targets, is_logged) = (listed(summary, limits), encoding.log_target());
    for target in targets {
        let prefix = if is_logged { "ln " } else { "" };
        page.heading(format!(
            "Coefficients for {prefix}{}, by effect per standard deviation",
            target.name
        ));
        coefficients_of(page, (summary, target), is_logged, limits);
    }
    if let more @ 1.. = summary.targets.len() - targets.len() {
        page.heading(format!("… and {more} more like it (--all)"));
    }
}

pub fn penalty(page: &mut Document, summary: &Summary, limits: Limits) {
    let targets = listed(summary, limits);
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

fn coefficients_of(
    page: &mut Document,
    (summary, target): (&Summary, &Target),
    is_logged: bool,
    limits: Limits,
) {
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
    let rows = rows.map(|(name, value, effect)| {
        let cells = [name.clone(), number(value), number(effect)];
        cells.into_iter().chain(is_logged.then(|| change(value))).collect()
    });
    let intercept = vec!["(intercept)".into(), number(target.intercept), String::new()];
    let intercept = Some(intercept).filter(|_| summary.intercept_mode != "none");
    let header = ["feature", "coefficient", "per SD"].into_iter();
    page.table(header.chain(is_logged.then_some("% per unit")), rows.chain(intercept));
    if more > 0 {
        page.line(format!("… and {more} with smaller effects (--all)"));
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
