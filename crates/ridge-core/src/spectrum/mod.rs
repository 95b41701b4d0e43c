//! One factorisation that serves every α.
//!
//! Its directions vₖ satisfy vⱼᵀXᵀXvₖ = δⱼₖ and vⱼᵀAvₖ = μₖδⱼₖ, so along each one ridge keeps the
//! fraction 1/(1 + αμₖ) of the least-squares fit. Directions that X cannot see are left out.

mod dual;
mod graded;
mod gram;
mod root;
mod shrinkage;
mod slack;

use std::borrow::Cow;
use std::sync::OnceLock;

pub(crate) use shrinkage::Shrinkage;
use slack::Slack;

use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, largest, smallest};
use crate::moments::Products;
use crate::pass::{Pace, Projected};
use crate::problem::{Problem, cached};

pub(crate) enum Basis {
    /// The vₖ as rows.
    Features(Mat),
    /// Their images Xvₖ as rows, which is all that wide data needs to keep.
    Images(Mat),
}

pub(crate) struct Spectrum {
    /// μₖ: the reciprocal of an eigenvalue, or 0 along unpenalised columns.
    pub rates: Vec<f64>,
    basis: Basis,
    /// The least-squares coordinates vₖᵀXᵀy, a row for each target.
    pub fits: Mat,
    /// The least-squares residual sum for each target.
    pub unexplained: Vec<f64>,
    /// vₖ·x̄.
    pub means: Vec<f64>,
    slack: Slack,
    pub conditioning: Conditioning,
    /// n = Σw.
    pub weight: f64,
    /// The rows with a weight above 0.
    pub count: usize,
    pub target_means: Vec<f64>,
}

/// What a factorisation's rounding does to a solution.
#[derive(Clone, Copy)]
pub(crate) struct Conditioning {
    /// The relative backward error.
    noise: f64,
    /// λmin/λmax of the scaled Gram matrix, and how much a unit of α adds to that.
    least: f64,
    lift: f64,
    /// For a factorisation of X itself, the residual's norm relative to y's.
    residual: Option<f64>,
}

impl Conditioning {
    /// The estimated relative error of the coefficients at α.
    pub fn error(&self, alpha: f64) -> f64 {
        let squared = (self.least + alpha * self.lift).recip();
        self.noise * self.residual.map_or(squared, |residual| squared.sqrt() + residual * squared)
    }

    /// The estimated error of the directions' images, which leverages are made of.
    pub fn image_error(&self) -> f64 {
        Conditioning { residual: self.residual.map(|_| 0.0), ..*self }.error(0.0)
    }

    /// The least α whose error is within `tolerance`; 0 if a larger α would not help.
    pub fn least_alpha(&self, tolerance: f64) -> f64 {
        let alpha = (self.noise / tolerance - self.least) / self.lift;
        if alpha.is_finite() && !self.is_from_root() { alpha.max(0.0) } else { 0.0 }
    }

    /// Below this, an entry of the hat matrix is rounding.
    pub fn hat_noise(&self) -> f64 {
        (32.0 * self.image_error()).clamp(1e-13, 1e-6)
    }

    pub fn is_from_root(&self) -> bool {
        self.residual.is_some()
    }
}

/// The ways to a spectrum, from the fastest to the most accurate. `None` is one that was tried.
#[derive(Default)]
pub(crate) struct Spectra {
    direct: OnceLock<Option<Spectrum>>,
    balanced: OnceLock<Option<Spectrum>>,
    root: OnceLock<Spectrum>,
}

impl Problem<'_> {
    /// A spectrum already computed whose error is within `tolerance` from `alpha` up.
    pub(crate) fn known_spectrum(&self, tolerance: f64, alpha: f64) -> Option<&Spectrum> {
        let fast = [&self.spectra.direct, &self.spectra.balanced];
        let mut known = fast.into_iter().filter_map(|cell| cell.get()?.as_ref());
        known
            .find(|spectrum| spectrum.conditioning.error(alpha) <= tolerance)
            .or(self.spectra.root.get())
    }

    /// A spectrum by eigendecomposition, if one has an error within `tolerance` from `alpha` up.
    pub(crate) fn eigen_spectrum(&self, tolerance: f64, alpha: f64) -> Result<Option<&Spectrum>> {
        fn accept(spectrum: &Option<Spectrum>, tolerance: f64, alpha: f64) -> Option<&Spectrum> {
            spectrum.as_ref().filter(|spectrum| spectrum.conditioning.error(alpha) <= tolerance)
        }
        let Spectra { direct, balanced, .. } = &self.spectra;
        if self.has_dual() {
            return Ok(accept(
                cached(direct, || dual::spectrum(self).map(Some))?,
                tolerance,
                alpha,
            ));
        }
        let spread = gram::spread(self);
        if spread * 16.0 * f64::EPSILON <= tolerance {
            let found = accept(cached(direct, || gram::direct(self))?, tolerance, alpha);
            // Balancing columns that are alike already gains nothing.
            if found.is_some() || spread < 10.0 {
                return Ok(found);
            }
        }
        Ok(accept(cached(balanced, || gram::balanced(self))?, tolerance, alpha))
    }

    /// The spectrum from the SVD of the R factor.
    pub(crate) fn root_spectrum(&self) -> Result<&Spectrum> {
        cached(&self.spectra.root, || root::spectrum(self))
    }

    /// The cheapest spectrum with an error within `tolerance` from `alpha` up, or else the best.
    pub(crate) fn spectrum(&self, tolerance: f64, alpha: f64) -> Result<&Spectrum> {
        if let Some(spectrum) = self.known_spectrum(tolerance, alpha) {
            return Ok(spectrum);
        }
        let shape = self.shape();
        let short = shape.rows <= shape.features && !self.has_dual();
        let root_at_hand = matches!(self.moments.products, Products::Root(_));
        if !short
            && !root_at_hand
            && let Some(spectrum) = self.eigen_spectrum(tolerance, alpha)?
        {
            return Ok(spectrum);
        }
        self.root_spectrum()
    }

    /// The spectrum for scores and statistics at α from `alpha` up.
    pub(crate) fn scoring_spectrum(&self, alpha: f64) -> Result<&Spectrum> {
        // Tall leverages start from those of least squares, so they need every direction.
        self.spectrum(self.scoring_tolerance(), if self.has_dual() { alpha } else { 0.0 })
    }

    /// Scores only rank penalties, so on large data they may keep fewer digits than coefficients.
    pub(crate) fn scoring_tolerance(&self) -> f64 {
        let shape = self.shape();
        let flops = shape.rows.saturating_mul(shape.features).saturating_mul(shape.side());
        if flops < 20_000_000 { 1e-11 } else { 1e-8 }
    }
}

/// The parts of a spectrum that each route computes in its own way.
struct Parts {
    rates: Vec<f64>,
    basis: Basis,
    fits: Mat,
    unexplained: Vec<f64>,
    conditioning: Conditioning,
}

impl Spectrum {
    /// Starts with the slack of a free intercept.
    fn new(problem: &Problem<'_>, parts: Parts) -> Result<Spectrum> {
        let Parts { rates, basis, fits, unexplained, conditioning } = parts;
        if !(fits.is_finite() && rates.iter().all(|rate| rate.is_finite())) {
            return Err(Error::Numerical { step: "the spectrum" });
        }
        let mut spectrum = Spectrum {
            means: vec![0.0; rates.len()],
            rates,
            basis,
            fits,
            unexplained,
            slack: Slack::free_intercept(),
            conditioning,
            weight: problem.moments.weight,
            count: problem.moments.count,
            target_means: problem.target_means().to_vec(),
        };
        if spectrum.is_saturated() {
            spectrum.unexplained.fill(0.0);
        }
        let means = Mat::from_rows(problem.shape().features, [problem.feature_means()]);
        spectrum.means = spectrum.coordinates(problem, means)?.into_vec();
        Ok(spectrum)
    }

    pub fn rank(&self) -> usize {
        self.rates.len()
    }

    /// Whether least squares fits every row exactly.
    pub fn is_saturated(&self) -> bool {
        self.rank() + 1 >= self.count
    }

    pub fn has_images(&self) -> bool {
        matches!(self.basis, Basis::Images(_))
    }

    /// The least and the greatest eigenvalue: the values of α at which shrinkage is half.
    pub fn range(&self) -> (f64, f64) {
        let values = || self.rates.iter().filter(|&&rate| rate > 0.0).map(|rate| rate.recip());
        match values().next() {
            Some(_) => (smallest(values()), largest(values())),
            None => (self.weight, self.weight),
        }
    }

    /// The α at which a penalised or absent intercept has given way by half.
    pub fn mean_eigenvalue(&self) -> f64 {
        if self.slack.cost == 0.0 {
            return 0.0;
        }
        let penalised = self.rates.iter().zip(&self.means).filter(|(rate, _)| **rate > 0.0);
        self.weight
            * (penalised.map(|(rate, m)| m * m / rate).sum::<f64>() + self.slack.cost.recip())
    }

    /// vₖ·g for each row g of `gradients`.
    pub fn coordinates(&self, problem: &Problem<'_>, mut gradients: Mat) -> Result<Mat> {
        match &self.basis {
            Basis::Features(basis) => {
                Ok(problem.context.product(gradients.view(), basis.view().t()))
            }
            Basis::Images(images) => {
                gradients.scale_columns(&reciprocals(problem.penalties()));
                let rows = problem.wide(|wide| wide.to_rows(&gradients))?;
                let mut coordinates = problem.context.product(rows.view(), images.view().t());
                coordinates.scale_columns(&self.rates);
                Ok(coordinates)
            }
        }
    }

    /// Σγₖvₖ for each row γ of `coordinates`.
    pub fn expand(&self, problem: &Problem<'_>, mut coordinates: Mat) -> Result<Mat> {
        match &self.basis {
            Basis::Features(basis) => Ok(problem.context.product(coordinates.view(), basis.view())),
            Basis::Images(images) => {
                // vₖ = μₖ·A⁻¹Xᵀ(Xvₖ)
                coordinates.scale_columns(&self.rates);
                let duals = problem.context.product(coordinates.view(), images.view());
                let mut betas = problem.wide(|wide| wide.to_features(&duals))?;
                betas.scale_columns(&reciprocals(problem.penalties()));
                Ok(betas)
            }
        }
    }

    /// The vₖ as rows.
    pub fn directions(&self, problem: &Problem<'_>) -> Result<Cow<'_, Mat>> {
        match &self.basis {
            Basis::Features(basis) => Ok(Cow::Borrowed(basis)),
            Basis::Images(_) => self.expand(problem, Mat::identity(self.rank())).map(Cow::Owned),
        }
    }

    /// Shares `level`, which is added to every fit, between the intercept and the slack.
    pub fn with_level(&self, mut coefficients: Vec<f64>, level: f64) -> (Vec<f64>, f64) {
        add_scaled(&mut coefficients, level, &self.slack.direction);
        (coefficients, level * self.slack.intercept + 0.0)
    }

    /// Folds over the training rows in this basis. `work` is as for `Centred::project`.
    pub fn fold_rows<S: Send>(
        &self,
        problem: &Problem<'_>,
        work: (usize, usize),
        start: impl Fn() -> S,
        step: impl Fn(&mut S, &Projected) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let rows = problem.rows("leave-one-out")?;
        let images = match &self.basis {
            Basis::Features(basis) => return rows.project(basis, work, start, step),
            Basis::Images(images) => images,
        };
        let (threads, pace) =
            (&problem.context.threads, Pace::new(self.rank().max(work.1), work.0));
        let lanes = rows.source.fold(
            threads,
            pace,
            || (start(), Projected::default()),
            |lane, panel| {
                let (state, projected) = lane;
                projected.describe(panel, rows.centre);
                let cell = |i, k| images[(k, panel.position() + i)] / panel.weight(i).sqrt();
                projected.z = Mat::from_fn(panel.len, self.rank(), cell);
                step(state, projected)
            },
        )?;
        Ok(lanes.into_iter().map(|lane| lane.0).collect())
    }

    /// For each target yᵀy less the sum of its squared coordinates.
    fn unexplained_by(problem: &Problem<'_>, fits: &Mat) -> Vec<f64> {
        let totals = &problem.moments.squares[problem.shape().features..];
        fits.iter_rows().zip(totals).map(|(fit, total)| (total - dot(fit, fit)).max(0.0)).collect()
    }
}

fn reciprocals(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.recip()).collect()
}

/// The columns that vary.
fn varying(problem: &Problem<'_>) -> Vec<usize> {
    (0..problem.shape().features).filter(|&j| problem.squares()[j] > 0.0).collect()
}
