//! A problem's spectra: each made at most once, and only as accurate as is asked.

use std::borrow::Cow;

use super::Problem;
use crate::cause::Obstacle;
use crate::error::{Error, Result};
use crate::factor::{Spectrum, kernel, spectrum};
use crate::linalg::Mat;
use crate::objective::Intercept;
use crate::plan::Decomposition::{self, *};
use crate::plan::limits::SCOUTING;
use crate::summary::cached;

pub(super) const DECOMPOSITIONS: [Decomposition; 5] =
    [Gram, BalancedGram, Kernel, BorderedKernel, Svd];

impl Problem<'_> {
    /// XA⁻¹Xᵀ.
    pub(super) fn kernel(&self) -> Result<&Mat> {
        cached(&self.kernel, || kernel(&self.objective, false))
    }

    /// One that has failed is not tried again.
    pub(super) fn decompose(&self, decomposition: Decomposition) -> Result<&Spectrum> {
        let (objective, mut failure) =
            (&self.objective, Error::IllConditioned { solver: "eigen", alpha: 0.0 });
        let compute = || match decomposition {
            Gram => spectrum::from_gram(objective),
            BalancedGram => spectrum::from_balanced_gram(objective),
            Kernel => spectrum::from_kernel(objective, self.kernel()?.clone()),
            BorderedKernel => spectrum::from_bordered_kernel(objective, &self.job.grading.border),
            Svd if self.shape().wide => spectrum::from_rows(objective),
            Svd => spectrum::from_root(objective),
        };
        let found = cached(&self.spectra[decomposition as usize], || match compute() {
            Err(error) if error.is_failure_of_route() => {
                failure = error;
                Ok(None)
            }
            outcome => outcome.map(Some),
        })?;
        found.as_ref().ok_or(failure)
    }

    /// A spectrum at hand whose error is within `tolerance` from `alpha` up, or that none can better.
    pub(super) fn known_spectrum(&self, tolerance: f64, alpha: f64) -> Option<Decomposition> {
        DECOMPOSITIONS.into_iter().find(|&which| {
            let known = self.spectra[which as usize].get().and_then(Option::as_ref);
            known.is_some_and(|spectrum| {
                which == Svd || spectrum.conditioning.error(alpha) <= tolerance
            })
        })
    }

    /// The cheapest such spectrum.
    pub(crate) fn spectrum(&self, tolerance: f64, alpha: f64) -> Result<&Spectrum> {
        let mut failure = None;
        for decomposition in self.job.decompositions(tolerance) {
            if self.job.has_spectrum() && self.known_spectrum(tolerance, alpha).is_none() {
                match self.decompose(decomposition) {
                    Err(error) if !error.is_failure_of_route() => return Err(error),
                    Err(error @ Error::Numerical { .. }) => failure = Some(error),
                    _ => {}
                }
            }
        }
        let too_large = Error::NoSpectrum { what: "this request", because: Obstacle::Size };
        self.decompose(self.known_spectrum(tolerance, alpha).ok_or(failure.unwrap_or(too_large))?)
    }

    /// A spectrum that shows every eigenvalue, though it may not be accurate enough for scores.
    pub(crate) fn scouting_spectrum(&self) -> Result<Cow<'_, Spectrum>> {
        if !self.shape().wide {
            return self.scoring_spectrum(0.0).map(Cow::Borrowed);
        }
        if self.job.sharpens_kernel()
            && self.objective.intercept == Intercept::Free
            && let Ok(blurred) = self.decompose(Kernel)
            && blurred.conditioning.error(0.0) > SCOUTING
        {
            return blurred.sharpened(&self.objective).map(Cow::Owned);
        }
        self.spectrum(SCOUTING, 0.0).map(Cow::Borrowed)
    }

    /// The spectrum for scores and statistics at α from `alpha` up.
    pub(crate) fn scoring_spectrum(&self, alpha: f64) -> Result<&Spectrum> {
        // Tall leverages start from those of least squares, so they need every direction.
        self.spectrum(self.job.scoring_tolerance(), if self.shape().wide { alpha } else { 0.0 })
    }
}
