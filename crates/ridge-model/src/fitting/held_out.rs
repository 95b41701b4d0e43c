//! The held-out pass, which serves the scores, the worst rows, the intervals, the probabilities and
//! the plots.

use std::sync::{Mutex, PoisonError};

use ridge::input::class_of;
use ridge::stats::{Calibration, Intervals};
use ridge::{Analysis, Mat};
use ridge_core::Reservoir;

use super::{Job, exp, ties};
use crate::decision::Decision;
use crate::error::Result;
use crate::place::Place;
use crate::summary::Scores;
use crate::tally::Tally;

/// How well rows were predicted by fits that left them out.
pub struct HeldOut {
    /// The figures.
    pub scores: Scores,
    /// A sample of the rows, on the scale that was fitted, and with the table's own weights.
    pub sample: Option<ridge::stats::HeldOut>,
    /// For a classifier, what the sample showed of its scores.
    pub decision: Decision,
}

impl HeldOut {
    /// Makes the pass, unless no row can be held out. Of numbers, a sample is kept only `with_sample`.
    pub(crate) fn gather(
        job: &Job<'_>,
        analysis: &Analysis<'_>,
        with_sample: bool,
    ) -> Result<Option<Self>> {
        if job.rows().rows() < 2 {
            return Ok(None);
        }
        let (targets, mut decision) = (job.rows().targets(), Decision::default());
        // Classes can be scored only once they are calibrated, which takes a first pass.
        let (mut sample, mut is_whole) = (None, false);
        if job.classes.is_some() {
            let reservoir =
                Reservoir::for_classes(targets).filled(|add| analysis.held_out_scores(add))?;
            is_whole = reservoir.is_whole();
            let Some(mut rows) = reservoir.finish() else { return Ok(None) };
            rows.weights = job.own_weights(&rows);
            if analysis.held_out_splits().is_none() {
                ties::pool(&mut rows, job.rows());
            }
            decision = job.decision(&rows)?;
            sample = Some(rows);
        }
        let mut tally = Tally::new(job.encoding(), &job.means_in_units(analysis), &decision);
        match sample.as_ref().filter(|_| is_whole) {
            Some(rows) => job.add(&mut tally, rows, &rows.weights)?,
            None => {
                let reservoir =
                    (with_sample && sample.is_none()).then(|| Reservoir::for_numbers(targets));
                sample = sample.or(job.tally_all(analysis, &mut tally, reservoir)?);
            }
        }
        let scores =
            tally.finish(&|row| Ok((Place::of_row(job.table, row)?, job.table.far_cell(row)?)))?;
        let method = Some(job.held_out_method(analysis));
        Ok(scores.map(|scores| HeldOut { scores: Scores { method, ..scores }, sample, decision }))
    }

    pub(crate) fn intervals(&self) -> Result<Option<Intervals>> {
        let rows = self.sample.as_ref().filter(|_| self.scores.classification.is_none());
        Ok(rows
            .map(|rows| Intervals::from_predictions(&rows.observed, &rows.predicted))
            .transpose()?)
    }
}

impl Job<'_> {
    /// The rows' weights without the factors of `--balanced`.
    fn own_weights(&self, rows: &ridge::stats::HeldOut) -> Vec<f64> {
        let factor =
            |y| self.classes.as_ref().map_or(1.0, |classes| classes.factors()[class_of(y)]);
        rows.weights
            .iter()
            .zip(rows.observed.iter_rows())
            .map(|(weight, y)| weight / factor(y))
            .collect()
    }

    /// Under `--balanced` the probabilities are still those of the table, and the factors decide.
    fn decision(&self, rows: &ridge::stats::HeldOut) -> Result<Decision> {
        let classes = self.classes.as_ref().filter(|_| self.options.balanced);
        let mut decision = Decision {
            calibration: Some(Calibration::fit([&rows.observed, &rows.predicted], &rows.weights)?),
            class_weights: classes.map(|classes| classes.factors().to_vec()),
        };
        self.options.threshold.into_iter().for_each(|threshold| decision.set_threshold(threshold));
        Ok(decision)
    }

    fn add(
        &self,
        tally: &mut Tally<'_>,
        some: &ridge::stats::HeldOut,
        weights: &[f64],
    ) -> ridge::Result<()> {
        let ridge::stats::HeldOut { rows, observed, predicted, .. } = some;
        if self.classes.is_some() {
            let truths = Mat::from_fn(rows.len(), 1, |i, _| class_of(observed.row(i)) as f64);
            tally.add(rows, [&truths, predicted], weights)
        } else if self.encoding().log_target() {
            tally.add(rows, [&exp(observed), &exp(predicted)], weights)
        } else {
            tally.add(rows, [observed, predicted], weights)
        }
    }

    fn tally_all(
        &self,
        analysis: &Analysis<'_>,
        tally: &mut Tally<'_>,
        reservoir: Option<Reservoir>,
    ) -> Result<Option<ridge::stats::HeldOut>> {
        let state = Mutex::new((tally, reservoir, Ok(())));
        let visit = |some: &ridge::stats::HeldOut| {
            let weights = self.own_weights(some);
            let (tally, reservoir, outcome) =
                &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
            *outcome = std::mem::replace(outcome, Ok(())).and(self.add(tally, some, &weights));
            if let Some(reservoir) = reservoir {
                reservoir.add(&some.rows, [&some.observed, &some.predicted], &weights);
            }
        };
        if self.classes.is_some() {
            analysis.held_out_scores(visit)
        } else {
            analysis.held_out(visit)
        }?;
        let (_, reservoir, outcome) = state.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcome?;
        Ok(reservoir.and_then(Reservoir::finish))
    }
}
