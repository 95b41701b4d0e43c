//! The one held-out pass, which serves the scores, the worst rows, the intervals and the plots.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use ridge::{Analysis, Intervals, class_of};
use ridge_cli::summary::Scores;

use super::Job;
use super::tally::Tally;

/// The residuals that are kept. A sample of this size places a 95% interval to within 0.04%.
const SAMPLE: usize = 400_000;
/// With very many targets each still keeps this many.
const LEAST_SAMPLE: usize = 2_000;

pub struct HeldOut {
    pub scores: Scores,
    /// For each numeric target, a sample of (observed, predicted) on the fitted scale.
    pub sample: Vec<Vec<(f64, f64)>>,
}

impl HeldOut {
    /// Makes the pass, unless no row can be held out. The sample is kept only `with_sample`.
    pub fn gather(
        job: &Job<'_>,
        analysis: &Analysis<'_>,
        with_sample: bool,
    ) -> Result<Option<Self>> {
        if job.rows.rows() < 2 {
            return Ok(None);
        }
        let (encoding, targets) = (job.encoding(), job.rows.targets());
        let classifies = encoding.classes().is_some();
        let sampled = if with_sample && !classifies { targets } else { 0 };
        let share = (SAMPLE / targets).max(LEAST_SAMPLE) as f64 / job.rows.rows() as f64;
        let tally = Tally::new(encoding, analysis.target_means().iter().map(|&y| job.in_units(y)));
        let state = Mutex::new((tally, vec![Vec::new(); sampled]));
        let log = encoding.log_target();
        let in_units = |value: f64| if log { value.exp() } else { value };
        analysis.held_out(|some| {
            let (tally, sample) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
            for (i, (&row, &weight)) in some.rows.iter().zip(&some.weights).enumerate() {
                let (observed, predicted) = (some.observed.row(i), some.predicted.row(i));
                if classifies {
                    tally.add_class(row as u64, weight, class_of(observed), predicted);
                    continue;
                }
                let pairs = observed.iter().copied().zip(predicted.iter().copied());
                tally.add_numbers(
                    row as u64,
                    weight,
                    pairs.clone().map(|(y, fit)| (in_units(y), in_units(fit))),
                );
                if sampled > 0 && is_drawn(row, share) {
                    sample.iter_mut().zip(pairs).for_each(|(sample, pair)| sample.push(pair));
                }
            }
        })?;
        let (tally, mut sample) = state.into_inner().unwrap_or_else(PoisonError::into_inner);
        // Threads deliver rows in any order.
        for pairs in &mut sample {
            pairs.sort_unstable_by(|a, b| {
                (a.0 - a.1).total_cmp(&(b.0 - b.1)).then(a.0.total_cmp(&b.0))
            });
        }
        let scores = tally.finish(encoding, &|row| Ok(job.table.line(row as usize)?))?;
        let method = Some(job.held_out_method(analysis));
        Ok(scores.map(|scores| HeldOut { scores: Scores { method, ..scores }, sample }))
    }

    pub fn intervals(&self) -> Option<Intervals> {
        let residuals = |pairs: &Vec<(f64, f64)>| pairs.iter().map(|(y, fit)| y - fit).collect();
        let residuals: Vec<_> = self.sample.iter().map(residuals).collect();
        (!residuals.is_empty()).then(|| Intervals::from_residuals(residuals))
    }
}

/// Whether a row is in the fixed random sample that holds `share` of all rows.
pub fn is_drawn(row: usize, share: f64) -> bool {
    fastrand::Rng::with_seed(row as u64).f64() < share
}
