//! Scores and degrees of freedom from eliminating the indicators, where a spectrum would be dear.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use super::estimate::Estimate;
use super::{Case, Problem, Solution, direct};
use crate::error::{Error, Result};
use crate::factor::{Leverages, Triangular};
use crate::linalg::Context;
use crate::linalg::vector::reciprocals;
use crate::objective::{InterceptPart, Precision};
use crate::plan::limits::REFINABLE;

/// What elimination has found so far.
#[derive(Default)]
pub(super) struct Record {
    has_failed: AtomicBool,
    /// Each α that was scored, with its degrees of freedom.
    freedoms: Mutex<Vec<(f64, f64)>>,
}

impl Problem<'_> {
    /// Whether leave-one-out at so many `alphas` should be by elimination.
    pub(crate) fn scores_by_elimination(&self, alphas: usize) -> bool {
        self.shape().eliminates()
            && self.shape().eliminates_at(alphas)
            && !self.by_elimination.has_failed.load(Ordering::Relaxed)
    }

    pub(crate) fn give_up_elimination(&self) {
        self.by_elimination.has_failed.store(true, Ordering::Relaxed);
    }

    /// Each target's solution at α, and 1/(1 − h) for each row. It fails where 1 − h has too few
    /// digits left, as for a far-out row or at a vanishing α.
    pub(crate) fn fit_by_elimination(
        &self,
        context: &Context,
        alpha: f64,
    ) -> Result<(Vec<Solution>, Vec<f64>)> {
        let (summary, refusal) =
            (self.summary(), || Error::IllConditioned { solver: "cholesky", alpha });
        let factor = Triangular::by_elimination(&self.objective, context, alpha)?;
        let factor = factor.filter(|factor| factor.error <= REFINABLE).ok_or_else(refusal)?;
        let Leverages { gaps, terms } = factor.leverages()?.ok_or_else(refusal)?;
        let tolerance = self.job.scoring_tolerance();
        if !gaps.iter().zip(&terms).all(|(gap, terms)| f64::EPSILON * terms < tolerance * gap) {
            return Err(refusal());
        }
        let cases = Case::grid(summary.shape.targets, &[alpha]);
        let crosses = direct::crosses(self, &cases)?;
        let mut estimate =
            Estimate::new(
                self,
                &cases,
                |means, levels| Ok(factor.correct(crosses, means, levels)),
            )?;
        let correct = |rows, means: &[f64], levels: &mut [InterceptPart]| {
            Ok(factor.correct(rows, means, levels))
        };
        if factor.error > tolerance
            && estimate.refine((factor.error, Precision::Double), correct)? > tolerance
        {
            return Err(refusal());
        }
        let solutions = estimate.solutions(None);
        if !self.is_stationary(&cases, &solutions)? {
            return Err(refusal());
        }
        let own = if factor.update.gain > 0.0 {
            factor.update.gain * factor.update.variance
        } else {
            1.0
        };
        let freedom = (gaps.iter().map(|gap| 1.0 - gap).sum::<f64>() - own).max(0.0);
        self.by_elimination
            .freedoms
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push((alpha, freedom));
        Ok((solutions, reciprocals(&gaps)))
    }

    /// The degrees of freedom at α, if leave-one-out there is by elimination.
    pub(crate) fn df_by_elimination(&self, alpha: f64) -> Result<Option<f64>> {
        let known = || {
            let freedoms =
                self.by_elimination.freedoms.lock().unwrap_or_else(PoisonError::into_inner);
            freedoms.iter().find(|(known, _)| *known == alpha).map(|(_, freedom)| *freedom)
        };
        if !self.scores_by_elimination(1) {
            return Ok(None);
        }
        match known().map_or_else(
            || self.fit_by_elimination(&self.summary().context, alpha).map(drop),
            |_| Ok(()),
        ) {
            Err(error) if !error.is_failure_of_route() => Err(error),
            _ => Ok(known()),
        }
    }
}
