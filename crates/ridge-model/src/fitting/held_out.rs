//! The one held-out pass, which serves the scores, the worst rows, the intervals and the plots.

use std::sync::{Mutex, PoisonError};

use crate::error::Result;
use crate::summary::Scores;
use ridge::{Analysis, Intervals, class_of};

use super::tally::Tally;
use super::{Job, exp};
use crate::place::Place;

/// The residuals that are kept. A sample of this size places a 95% interval to within 0.04%.
const SAMPLE: usize = 400_000;
/// With very many targets each still keeps this many.
const LEAST_SAMPLE: usize = 2_000;

/// How well rows were predicted by fits that left them out.
pub struct HeldOut {
    /// The figures.
    pub scores: Scores,
    /// For each numeric target, a sample of (observed, predicted) on the fitted scale.
    pub sample: Vec<Vec<(f64, f64)>>,
}

impl HeldOut {
    /// Makes the pass, unless no row can be held out. The sample is kept only `with_sample`.
    pub(crate) fn gather(
        job: &Job<'_>,
        analysis: &Analysis<'_>,
        with_sample: bool,
    ) -> Result<Option<Self>> {
        if job.rows().rows() < 2 {
            return Ok(None);
        }
        let (encoding, targets) = (job.encoding(), job.rows().targets());
        let classifies = encoding.classes().is_some();
        let sampled = if with_sample && !classifies { targets } else { 0 };
        let share = (SAMPLE / targets).max(LEAST_SAMPLE) as f64 / job.rows().rows() as f64;
        let log = encoding.log_target();
        let tally = Tally::new(encoding, &job.means_in_units(analysis));
        let state = Mutex::new((tally, vec![Vec::new(); sampled], Ok(())));
        analysis.held_out(|some| {
            let ridge::HeldOut { rows, observed, predicted, weights, .. } = some;
            let (tally, sample, outcome) =
                &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
            let row = |i: usize| rows[i] as u64;
            let added = match (classifies, log) {
                (true, _) => tally.add_classes(
                    row,
                    &Vec::from_iter(observed.iter_rows().map(class_of)),
                    predicted,
                    weights,
                ),
                (_, true) => tally.add_numbers(row, [&exp(observed), &exp(predicted)], weights),
                _ => tally.add_numbers(row, [observed, predicted], weights),
            };
            *outcome = std::mem::replace(outcome, Ok(())).and(added);
            for i in (0..rows.len()).filter(|&i| sampled > 0 && is_drawn(rows[i], share)) {
                let pairs = observed.row(i).iter().copied().zip(predicted.row(i).iter().copied());
                sample.iter_mut().zip(pairs).for_each(|(sample, pair)| sample.push(pair));
            }
        })?;
        let (tally, mut sample, outcome) =
            state.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcome?;
        // Threads deliver rows in any order.
        for pairs in &mut sample {
            pairs.sort_unstable_by(|a, b| {
                (a.0 - a.1).total_cmp(&(b.0 - b.1)).then(a.0.total_cmp(&b.0))
            });
        }
        let scores = tally.finish(encoding, &|row| Place::of_row(job.table, row as usize))?;
        let method = Some(job.held_out_method(analysis));
        Ok(scores.map(|scores| HeldOut { scores: Scores { method, ..scores }, sample }))
    }

    pub(crate) fn intervals(&self) -> Option<Intervals> {
        let residuals = |pairs: &Vec<(f64, f64)>| pairs.iter().map(|(y, fit)| y - fit).collect();
        let residuals: Vec<_> = self.sample.iter().map(residuals).collect();
        (!residuals.is_empty()).then(|| Intervals::from_residuals(residuals))
    }
}

/// Whether a row is in the fixed random sample that holds `share` of all rows.
pub fn is_drawn(row: usize, share: f64) -> bool {
    fastrand::Rng::with_seed(row as u64).f64() < share
}
