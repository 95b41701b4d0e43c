//! Bayesian ridge with gamma priors on both precisions, by MacKay's fixed-point updates.

use std::f64::consts::TAU;

use super::Posterior;
use crate::data::Rows;
use crate::design::Source;
use crate::error::{Error, Result, non_negative, same_size};
use crate::fit::{Analysis, Model, Ridge, Settings};
use crate::linalg::Mat;
use crate::solve::Problem;
use crate::summary::Accumulator;

/// A gamma prior on a precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrecisionPrior {
    /// The shape.
    pub shape: f64,
    /// The rate.
    pub rate: f64,
    /// The first guess. `None` is 1/var(y) for the noise, and 1 for the coefficients.
    pub start: Option<f64>,
}

/// The priors and the stopping rule of [`Ridge::fit_hyperpriors`]. The defaults are vague.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hyperpriors {
    /// On 1/σ².
    pub noise: PrecisionPrior,
    /// On 1/τ².
    pub coefficients: PrecisionPrior,
    /// The updates stop when one changes β by less than this, in the 1-norm.
    pub tolerance: f64,
    /// Or after this many, of which there is at least one.
    pub max_iterations: usize,
}

impl Default for Hyperpriors {
    fn default() -> Self {
        let vague = PrecisionPrior { shape: 1e-6, rate: 1e-6, start: None };
        Hyperpriors { noise: vague, coefficients: vague, tolerance: 1e-3, max_iterations: 300 }
    }
}

/// The result of [`Ridge::fit_hyperpriors`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BayesianFit {
    /// The posterior mean: ridge at α = σ²/τ².
    pub model: Model,
    /// The uncertainty about it.
    pub posterior: Posterior,
    /// 1/σ², for a row of weight 1.
    pub noise_precision: f64,
    /// 1/τ².
    pub coefficient_precision: f64,
    /// The log of the evidence times the priors, at the start and after each update. As in
    /// scikit-learn, the last keeps the ‖β‖² of the one before, which is the same at convergence.
    pub scores: Vec<f64>,
    /// Whether the tolerance was met.
    pub converged: bool,
}

impl PrecisionPrior {
    fn check(&self) -> Result<()> {
        let values = [self.shape, self.rate, self.start.unwrap_or(0.0)];
        values.into_iter().try_for_each(|value| non_negative("a hyperprior", value).map(drop))
    }

    /// The precision of `count` values whose squares sum to `squares`.
    fn update(&self, count: f64, squares: f64) -> f64 {
        (count + 2.0 * self.shape) / (squares + 2.0 * self.rate)
    }

    fn log_density(&self, precision: f64) -> f64 {
        self.shape * precision.ln() - self.rate * precision
    }
}

impl<B> Ridge<B> {
    /// Estimates σ² and τ² for one target along with the model. Weights count as repeated rows
    /// here, as in scikit-learn's `BayesianRidge`. Any penalty or criterion is ignored.
    pub fn fit_hyperpriors(&self, rows: &dyn Rows, priors: &Hyperpriors) -> Result<BayesianFit> {
        let (settings, source) = self.settings.standard(Source::new(rows)?)?;
        settings.iterate(settings.scan(source, false)?, priors)
    }

    /// As [`Ridge::fit_hyperpriors`], for accumulated rows.
    pub fn fit_hyperpriors_accumulated(
        &self,
        total: &Accumulator,
        priors: &Hyperpriors,
    ) -> Result<BayesianFit> {
        let (settings, problem) = self.settings.summarised(total.0.clone())?;
        settings.iterate(problem, priors)
    }
}

impl Settings {
    fn iterate(&self, problem: Problem<'_>, priors: &Hyperpriors) -> Result<BayesianFit> {
        same_size("targets", 1, problem.shape().targets)?;
        priors.noise.check().and(priors.coefficients.check())?;
        self.require_one_alpha("a Bayesian fit")?;
        self.require_spectrum(problem.shape(), "a Bayesian fit")?;
        let n = problem.summary().moments.weight;
        let guess = (problem.objective.target_variance(0) + f64::EPSILON).recip();
        let mut noise = priors.noise.start.unwrap_or(guess);
        let mut prior = priors.coefficients.start.unwrap_or(1.0);
        let (mut scores, mut converged, mut last) = (Vec::new(), false, None::<Vec<f64>>);
        let (steps, mut norm) = (priors.max_iterations.max(1), 0.0);
        let alpha = loop {
            problem.summary().context.threads.check()?;
            let alpha = prior / noise;
            if alpha.is_nan() || alpha < 0.0 {
                let what = "the precisions have no estimate, as y is constant or the weights sum \
                            to less than the degrees of freedom";
                let remedy = "use hyperpriors above 0, or weights that count rows";
                return Err(Error::Conflict { what, remedy });
            }
            let alpha = alpha.min(1e300);
            let spectrum = problem.scoring_spectrum(alpha)?;
            let at = spectrum.at(alpha);
            let (squares, done) = (at.squared_error(0), converged || scores.len() >= steps);
            norm = if done { norm } else { at.squared_norm(0) };
            let misfit = noise * squares + prior * norm + at.log_determinant();
            let belief = priors.noise.log_density(noise) + priors.coefficients.log_density(prior);
            scores.push(0.5 * (n * (noise / TAU).ln() - misfit) + belief);
            if done {
                break alpha;
            }

            // Unpenalised directions take rows from the noise, but tell nothing about τ².
            let flat = (spectrum.rank() - spectrum.eigenvalues().count()) as f64;
            prior = priors.coefficients.update((at.df() - flat).max(0.0), norm);
            noise = priors.noise.update(n - at.df(), squares);

            let (coordinates, level) = at.solve(0);
            let mut beta = spectrum
                .expand(problem.summary(), Mat::from_vec(1, spectrum.rank(), coordinates)?)?
                .into_vec();
            spectrum.constant.share(level.value, &mut beta);
            let change = |last: Vec<f64>| last.iter().zip(&beta).map(|(a, b)| (a - b).abs()).sum();
            converged = last.map(change).is_some_and(|change: f64| change < priors.tolerance);
            last = Some(beta);
        };
        let model = Model { iterations: scores.len() - 1, ..self.solve(&problem, &[alpha])? };
        let analysis = Analysis::new(self.clone(), problem, model, None)?;
        Ok(BayesianFit {
            posterior: analysis.posterior(0, Some((noise * analysis.mean_weight()).recip()))?,
            model: analysis.into_model(),
            noise_precision: noise,
            coefficient_precision: prior,
            scores,
            converged,
        })
    }
}
