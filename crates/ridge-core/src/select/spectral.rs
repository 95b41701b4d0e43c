//! The criteria that are functions of the spectrum alone.

use super::Curve;
use crate::error::Result;
use crate::factor::Shrinkage;
use crate::linalg::Mat;
use crate::linalg::vector::smallest;
use crate::score::{Score, r2};
use crate::solve::Problem;

/// `value` for every target (rows) and α (columns).
fn tabulate(
    problem: &Problem<'_>,
    alphas: &[f64],
    value: impl Fn(&Shrinkage<'_>, usize) -> f64 + Sync,
) -> Result<Mat> {
    let (spectrum, targets) =
        (problem.scoring_spectrum(smallest(alphas.iter().copied()))?, problem.shape().targets);
    let column = |&alpha: &f64| {
        let at = spectrum.at(alpha);
        Ok((0..targets).map(|target| value(&at, target)).collect::<Vec<_>>())
    };
    let flops = 200 * alphas.len() * targets * spectrum.rank();
    Ok(Mat::from_rows(targets, problem.summary().context.threads.map(alphas, flops, column)?)
        .transposed())
}

pub(crate) fn gcv(problem: &Problem<'_>, alphas: &[f64], score: Score) -> Result<Curve> {
    let mse = tabulate(problem, alphas, |at, target| at.gcv(target))?;
    let value = |target: usize, a: usize| match score {
        Score::R2 => r2(mse[(target, a)], problem.objective.target_variance(target)),
        _ => mse[(target, a)],
    };
    Ok(Curve::new(alphas, Some(score), Mat::from_fn(mse.rows(), mse.cols(), value), mse))
}

pub(crate) fn evidence(problem: &Problem<'_>, alphas: &[f64]) -> Result<Curve> {
    let scores = tabulate(problem, alphas, |at, target| at.log_evidence(target))?;
    let mse = Mat::from_fn(scores.rows(), scores.cols(), |_, _| f64::NAN);
    Ok(Curve::new(alphas, None, scores, mse))
}

/// The α between `low` and `high` at which the summed evidence peaks, by golden section.
pub(crate) fn evidence_peak(problem: &Problem<'_>, low: f64, high: f64) -> Result<f64> {
    const GOLDEN: f64 = 0.381_966_011_250_105;
    let spectrum = problem.scoring_spectrum(low)?;
    let point = |log: f64| {
        let at = spectrum.at(log.exp());
        (log, (0..problem.shape().targets).map(|target| at.log_evidence(target)).sum::<f64>())
    };
    let (mut near, mut far) = (low.ln(), high.ln());
    let mut best = point(near + GOLDEN * (far - near));
    for _ in 0..32 {
        let trial = point(best.0 + GOLDEN * (far - best.0));
        if trial.1 > best.1 {
            (near, best) = (best.0, trial);
        } else {
            (far, near) = (near, trial.0);
        }
    }
    Ok(best.0.exp())
}
