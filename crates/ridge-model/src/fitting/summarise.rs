//! Collects the figures of a fit.

use std::ops::Range;

use ridge::stats::{Expansion, Losses, Term};
use ridge::{Analysis, Mat, Score};

use super::{Job, exp, finite, if_available, terms};
use crate::error::Result;
use crate::summary::{Group, Scores, Selection, Summary, Target};

/// Under `--log-target`, `cv_mse` comes from `held_out`, which alone is in y's units.
pub fn summarise(
    job: &Job<'_>,
    analysis: &Analysis<'_>,
    held_out: Option<Scores>,
) -> Result<Summary> {
    let options = &job.options;
    let (model, names) = (analysis.model(), job.encoding().feature_names());
    let by_name = |values: &[f64]| names.iter().cloned().zip(values.iter().copied()).collect();
    let (lambdas, df) = (model.lambdas(), if_available(analysis.df())?);
    let (training, scales) = (training_errors(job, analysis)?, analysis.feature_scales());
    let cv_mse = |t: usize| {
        let Some(selection) = &model.selection else {
            return held_out.as_ref().filter(|_| options.learns())?.targets.get(t)?.mse;
        };
        let mse = finite(selection.mse.row(t)[selection.chosen[t]])?;
        if job.encoding().log_target() { held_out.as_ref()?.targets[t].mse } else { Some(mse) }
    };
    let target = |(t, name): (usize, String)| {
        Ok(Target {
            name,
            alpha: model.alphas[t],
            lambda: lambdas[t],
            intercept: model.intercepts[t],
            df: df.as_ref().and_then(|df| finite(df[t])),
            mse: training[t].0,
            r2: training[t].1,
            cv_mse: cv_mse(t),
            noise_variance: model
                .groups
                .as_ref()
                .and_then(|found| finite(found.noise_variances[t])),
            groups: groups(job, analysis, &scales, t)?,
            coefficients: by_name(model.coefficients.row(t)),
        })
    };
    let chosen = model.selection.as_ref().map(|selection| (selection.criterion, selection.score));
    let learned = model.groups.as_ref().map(|found| (found.criterion, options.score));
    let selection = chosen.or(learned).filter(|_| options.penalty.is_none());
    Ok(Summary {
        rows: model.rows,
        weight: model.weight,
        backend: model.backend.clone(),
        solver: model.solver.clone(),
        standardized: job.standardized,
        intercept_mode: format!("{:?}", options.intercept).to_lowercase(),
        selection: selection.map(|(criterion, score)| Selection {
            criterion: criterion.into(),
            score: score_name(criterion, score).into(),
            one_se: options.one_se,
        }),
        targets: job.output_names().into_iter().enumerate().map(target).collect::<Result<_>>()?,
        standard_deviations: by_name(&scales),
        smoothed: analysis
            .expansion()
            .into_iter()
            .flat_map(Expansion::terms)
            .filter_map(|(term, _)| match term {
                Term::Smooth(j) => Some(names[j].clone()),
                _ => None,
            })
            .collect(),
        held_out,
    })
}

/// The groups, and then the terms. A smooth takes the degrees of freedom and the share of its
/// straight part from the group that penalises that.
fn groups(
    job: &Job<'_>,
    analysis: &Analysis<'_>,
    scales: &[f64],
    target: usize,
) -> Result<Vec<Group>> {
    let Some(found) = &analysis.model().groups else { return Ok(Vec::new()) };
    let (encoding, shares) = (job.encoding(), analysis.shares(target)?);
    let terms = Vec::from_iter(analysis.expansion().into_iter().flat_map(Expansion::terms));
    let mut members =
        Vec::from_iter(job.groups.iter().map(|(name, features)| (name.clone(), features.clone())));
    members.extend(
        terms.iter().map(|(term, span)| (terms::name(term, encoding), span.clone().collect())),
    );
    if members.is_empty() {
        members.push(("(all columns)".into(), (0..scales.len()).collect()));
    }
    // These share one scale. Without it, a category's prior variance is that of a level's effect.
    let categories = encoding.indicator_groups();
    let group = |(k, (name, features)): (usize, &(String, Vec<usize>))| {
        let category = categories.iter().find(|span| features.iter().all(|j| span.contains(j)));
        let variance = |span: &Range<usize>| scales[span.clone()].iter().map(|sd| sd * sd).sum();
        let scale = category.filter(|_| job.standardized).map_or(1.0, variance);
        Group {
            name: name.clone(),
            features: features.len(),
            alpha: found.alphas[(target, k)],
            df: finite(found.df[(target, k)]),
            share: finite(features.iter().map(|&j| shares[j]).sum()),
            prior_variance: finite(found.prior_variances[(target, k)] / scale),
        }
    };
    let mut groups = Vec::from_iter(members.iter().enumerate().map(group));
    let smooths = terms.iter().enumerate().filter(|(_, (term, _))| matches!(term, Term::Smooth(_)));
    for ((place, _), curve) in smooths.zip(analysis.curves(target)?) {
        let own = job.groups.len() + place;
        let line = groups[own].df.and_then(|df| finite(curve.df - df)).unwrap_or(0.0);
        let host = job.groups.values().position(|features| features.contains(&curve.feature));
        for (k, sign) in
            [(Some(own), 1), (host, -1)].into_iter().filter_map(|(k, sign)| Some((k?, sign)))
        {
            let Group { features, df, share, .. } = &mut groups[k];
            *features = features.saturating_add_signed(sign);
            df.iter_mut().for_each(|df| *df = (*df + sign as f64 * line).max(0.0));
            share.iter_mut().for_each(|share| *share += sign as f64 * shares[curve.feature]);
        }
    }
    Ok(groups)
}

/// What a criterion's scores are called.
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
    let curved = analysis.term_model();
    let mut losses = Losses::new(&job.means_in_units(analysis));
    job.rows().replay(&mut |batch| {
        let (y, predicted) = match &curved {
            Some(model) => (batch.y(), model.predict(batch.x())?),
            None => (batch.y(), job.ridge.predict(analysis.model(), batch.x())?),
        };
        let observed = Mat::from_fn(y.rows(), y.cols(), |i, t| y.get(i, t).exp());
        let weights = Vec::from_iter((0..y.rows()).map(|i| batch.weight(i)));
        losses.add(&observed, &exp(&predicted), &weights)
    })?;
    let score = |score, t| finite(losses.score(score, t));
    let both = |t| (score(Score::Mse, t), score(Score::R2, t).filter(|_| losses.rows() > 1));
    Ok((0..job.rows().targets()).map(both).collect())
}
