//! The errors of numeric targets.

use ridge::stats::{HeldOut, Losses};
use ridge::{Mat, Score};
use ridge_core::Reservoir;

use super::worst::Worst;
use super::{Locate, finite};
use crate::error::Result;
use crate::summary::{Errors, LogErrors};

pub struct NumberTally {
    losses: Losses,
    /// For each target: its largest w·e², and its worst rows.
    targets: Vec<(f64, Worst<f64>)>,
    /// Under `--log-target`, the losses of ln y, and a sample for the median.
    logs: Option<(Losses, Reservoir)>,
}

impl NumberTally {
    pub fn new(origins: &[f64], is_logged: bool) -> Self {
        let logs = Vec::from_iter(origins.iter().map(|y| finite(y.ln()).unwrap_or(0.0)));
        NumberTally {
            losses: Losses::new(origins),
            targets: origins.iter().map(|_| Default::default()).collect(),
            logs: is_logged.then(|| (Losses::new(&logs), Reservoir::for_numbers(logs.len()))),
        }
    }

    pub fn add(
        &mut self,
        rows: &[usize],
        pair @ [observed, predicted]: [&Mat; 2],
        weights: &[f64],
    ) -> ridge::Result<()> {
        for (i, weight) in weights.iter().enumerate() {
            let pairs = observed.row(i).iter().zip(predicted.row(i));
            for ((largest, worst), (&y, &fit)) in self.targets.iter_mut().zip(pairs) {
                *largest = largest.max(weight * (y - fit).powi(2));
                if fit.is_finite() {
                    worst.offer((y - fit).abs(), rows[i], [y, fit]);
                }
            }
        }
        if let Some((losses, sample)) = &mut self.logs {
            let kept = Vec::from_iter(
                (0..rows.len()).filter(|&i| observed.row(i).iter().all(|&y| y > 0.0)),
            );
            // A prediction may have overflowed, or underflowed.
            let ln = |x: f64| x.clamp(f64::MIN_POSITIVE, f64::MAX).ln();
            let [y, fit] =
                pair.map(|all| Mat::from_fn(kept.len(), all.cols(), |i, t| ln(all[(kept[i], t)])));
            let (rows, weights): (Vec<_>, Vec<_>) =
                kept.iter().map(|&i| (rows[i], weights[i])).unzip();
            sample.add(&rows, [&y, &fit], &weights);
            losses.add(&y, &fit, &weights)?;
        }
        self.losses.add(observed, predicted, weights)
    }

    pub fn finish(self, names: &[String], locate: Locate<'_>) -> Result<Vec<Errors>> {
        let logs = self.logs.and_then(|(losses, sample)| Some((losses, sample.finish()?)));
        let r2 =
            |losses: &Losses, t| finite(losses.score(Score::R2, t)).filter(|_| losses.rows() > 1);
        let errors = |(t, (largest, worst)): (usize, (f64, Worst<f64>))| {
            let mse = self.losses.score(Score::Mse, t);
            Ok(Errors {
                name: names[t].clone(),
                mse: finite(mse),
                rmse: finite(mse.sqrt()),
                mae: finite(self.losses.score(Score::Mae, t)),
                r2: r2(&self.losses, t),
                log_scale: logs.as_ref().map(|(losses, sample)| LogErrors {
                    typical_error: typical_error(sample, t),
                    rmse: finite(losses.score(Score::Mse, t).sqrt()),
                    r2: r2(losses, t),
                }),
                largest_share: finite(largest / (mse * self.losses.weight())),
                coverage: None,
                worst: worst.misses(locate, |value| value)?,
            })
        };
        self.targets.into_iter().enumerate().map(errors).collect()
    }
}

/// The weighted median of the relative errors, from logarithms.
fn typical_error(logs: &HeldOut, target: usize) -> Option<f64> {
    let error =
        |i: usize| (logs.predicted[(i, target)] - logs.observed[(i, target)]).exp_m1().abs();
    let mut errors =
        Vec::from_iter(logs.weights.iter().enumerate().map(|(i, &weight)| (error(i), weight)));
    errors.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let half = logs.weights.iter().sum::<f64>() / 2.0;
    let halfway = |errors: &mut dyn Iterator<Item = &(f64, f64)>| {
        let mut sums = errors.scan(0.0, |sum, &(error, weight)| {
            *sum += weight;
            Some((error, *sum))
        });
        Some(sums.find(|&(_, sum)| sum >= half)?.0)
    };
    finite(halfway(&mut errors.iter())?.midpoint(halfway(&mut errors.iter().rev())?))
}
