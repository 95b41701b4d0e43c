//! Collects the figures of a fit.

use std::ops::Range;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use ridge::{Analysis, GroupPenalties, Mat, Score};
use ridge_cli::summary::{Group, Scores, Selection, Summary, Target};

use super::tally::Tally;
use super::{Job, exp, finite, if_available};
use crate::args::PenaltyArgs;
use crate::place::Place;

/// Under `--log-target`, `cv_mse` comes from `held_out`, which alone is in y's units.
pub fn summarise(
    job: &Job<'_>,
    analysis: &Analysis<'_>,
    args: &PenaltyArgs,
    held_out: Option<Scores>,
) -> Result<Summary> {
    let (model, names) = (analysis.model(), job.encoding().feature_names());
    let by_name = |values: &[f64]| names.iter().cloned().zip(values.iter().copied()).collect();
    let (lambdas, df) = (model.lambdas(), if_available(analysis.df())?);
    let (training, scales) = (training_errors(job, analysis)?, analysis.feature_scales());
    let cv_mse = |t: usize| {
        let Some(selection) = &model.selection else {
            return held_out.as_ref().filter(|_| args.learns())?.targets.get(t)?.mse;
        };
        let mse = finite(selection.mse.row(t)[selection.chosen[t]])?;
        if job.encoding().log_target() { held_out.as_ref()?.targets[t].mse } else { Some(mse) }
    };
    let target = |(t, name): (usize, String)| Target {
        name,
        alpha: model.alphas[t],
        lambda: lambdas[t],
        intercept: model.intercepts[t],
        df: df.as_ref().and_then(|df| finite(df[t])),
        mse: training[t].0,
        r2: training[t].1,
        cv_mse: cv_mse(t),
        noise_variance: model.groups.as_ref().and_then(|found| finite(found.noise_variances[t])),
        groups: model.groups.as_ref().map_or(Vec::new(), |found| groups(job, &scales, found, t)),
        coefficients: by_name(model.coefficients.row(t)),
    };
    let chosen = model.selection.as_ref().map(|selection| (selection.criterion, selection.score));
    let learned = model.groups.as_ref().map(|found| (found.criterion, args.score()));
    let selection = chosen.or(learned).filter(|_| args.fixed().is_none());
    Ok(Summary {
        rows: model.rows,
        weight: model.weight,
        backend: model.backend.clone(),
        solver: model.solver.clone(),
        standardized: job.standardized,
        intercept_mode: job.model.intercept.clone(),
        selection: selection.map(|(criterion, score)| Selection {
            criterion: criterion.into(),
            score: score_name(criterion, score).into(),
            one_se: args.one_se,
        }),
        targets: job.output_names().into_iter().enumerate().map(target).collect(),
        standard_deviations: by_name(&scales),
        held_out,
    })
}

/// A category's prior variance is that of a level's effect, so the scale that its indicators share
/// is taken out.
fn groups(job: &Job<'_>, scales: &[f64], found: &GroupPenalties, target: usize) -> Vec<Group> {
    let categories = job.encoding().indicator_groups();
    let all = IndexMap::from([("(all columns)".into(), Vec::from_iter(0..scales.len()))]);
    let group = |(k, (name, features)): (usize, (&String, &Vec<usize>))| {
        let category = categories.iter().find(|span| features.iter().all(|j| span.contains(j)));
        let variance = |span: &Range<usize>| scales[span.clone()].iter().map(|sd| sd * sd).sum();
        let scale = category.filter(|_| job.standardized).map_or(1.0, variance);
        Group {
            name: name.clone(),
            features: features.len(),
            alpha: found.alphas[(target, k)],
            df: finite(found.df[(target, k)]),
            prior_variance: finite(found.prior_variances[(target, k)] / scale),
        }
    };
    if job.groups.is_empty() { &all } else { &job.groups }.iter().enumerate().map(group).collect()
}

pub fn score_name(criterion: &str, score: Score) -> &'static str {
    match score {
        _ if criterion == "evidence" => "log evidence",
        Score::Mse => "mse",
        Score::Mae => "mae",
        Score::R2 => "r2",
        Score::Accuracy => "accuracy",
        Score::Correlation => "correlation",
    }
}

/// Each target's MSE and R² in its own units. Only `--log-target` needs a pass for them.
fn training_errors(
    job: &Job<'_>,
    analysis: &Analysis<'_>,
) -> Result<Vec<(Option<f64>, Option<f64>)>> {
    if !job.encoding().log_target() {
        let pairs = analysis.mse()?.into_iter().zip(analysis.r2()?);
        return Ok(pairs.map(|(mse, r2)| (finite(mse), finite(r2))).collect());
    }
    let mut tally = Tally::new(job.encoding(), &job.means_in_units(analysis));
    job.rows.replay(&mut |batch| {
        let (y, predicted) = (batch.y(), job.ridge.predict(analysis.model(), batch.x())?);
        let observed = Mat::from_fn(y.rows(), y.cols(), |i, t| y.get(i, t).exp());
        let weights = Vec::from_iter((0..y.rows()).map(|i| batch.weight(i)));
        tally.add_numbers(|_| 0, [&observed, &exp(&predicted)], &weights)
    })?;
    let scores = tally
        .finish(job.encoding(), &|line| Ok(Place::new(line, None)))?
        .context("there are no rows")?;
    Ok(scores.targets.iter().map(|errors| (errors.mse, errors.r2)).collect())
}
