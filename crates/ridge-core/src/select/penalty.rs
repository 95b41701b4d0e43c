//! The spellings of a fixed penalty, and the one place where they become α.

use crate::cause::Setting;
use crate::error::{Error, Result, non_negative, positive, same_size};
use crate::factor::Spectrum;
use crate::solve::Problem;

/// A fixed penalty, in any of its usual spellings. n is the sum of the weights.
#[derive(Clone, Debug, PartialEq)]
pub enum Penalty {
    /// α in Σw·residual² + α‖β‖², as in scikit-learn.
    Alpha(f64),
    /// An α for each target.
    Alphas(Vec<f64>),
    /// λ in MSE + λ‖β‖², so α = nλ.
    Lambda(f64),
    /// The least MSE with ‖β‖ ≤ c, in the penalty's own norm. The model's λ is the Lagrange
    /// multiplier of ‖β‖² ≤ c², and 0 when least squares satisfies the constraint.
    MaxNorm(f64),
    /// The effective degrees of freedom, not counting the intercept.
    Df(f64),
    /// The posterior mean for β ~ N(0, τ²I) and noise of variance σ², so α = σ²/τ².
    Prior {
        /// σ².
        noise_variance: f64,
        /// τ².
        prior_variance: f64,
    },
}

impl Penalty {
    pub(crate) fn check(&self, targets: usize) -> Result<()> {
        match *self {
            Penalty::Alpha(alpha) => non_negative("alpha", alpha).map(drop),
            Penalty::Alphas(ref alphas) => {
                same_size("alphas, one for each target", targets, alphas.len())?;
                alphas.iter().try_for_each(|&alpha| non_negative("alpha", alpha).map(drop))
            }
            Penalty::Lambda(lambda) => non_negative("lambda", lambda).map(drop),
            Penalty::MaxNorm(norm) => positive("the maximum norm", norm).map(drop),
            Penalty::Df(df) => non_negative("df", df).map(drop),
            Penalty::Prior { noise_variance, prior_variance } => {
                non_negative("the noise variance", noise_variance)?;
                positive("the prior variance", prior_variance).map(drop)
            }
        }
    }

    /// What to call it in an error, if it needs a spectrum.
    pub(crate) fn constraint(&self) -> Option<&'static str> {
        match self {
            Penalty::MaxNorm(_) => Some("a maximum norm"),
            Penalty::Df(_) => Some("a target df"),
            _ => None,
        }
    }

    /// α for each target.
    pub(crate) fn alphas(&self, problem: &Problem<'_>) -> Result<Vec<f64>> {
        let targets = problem.shape().targets;
        let spectrum = || problem.spectrum(problem.job.tolerance(), 0.0);
        match *self {
            Penalty::Df(df) => Ok(vec![alpha_for_df(spectrum()?, df)?; targets]),
            Penalty::MaxNorm(norm) => {
                let spectrum = spectrum()?;
                let one = |target| {
                    falls_to(spectrum, norm, |alpha| spectrum.at(alpha).squared_norm(target).sqrt())
                };
                Ok((0..targets).map(one).collect())
            }
            _ => self.plain_alphas(targets, problem.summary().moments.weight),
        }
    }

    /// The same, for a spelling that needs no more of the data than its total `weight`.
    pub(crate) fn plain_alphas(&self, targets: usize, weight: f64) -> Result<Vec<f64>> {
        self.check(targets)?;
        let alpha = match *self {
            Penalty::Alpha(alpha) => alpha,
            Penalty::Alphas(ref alphas) => return Ok(alphas.clone()),
            Penalty::Lambda(lambda) => lambda * weight,
            Penalty::Prior { noise_variance, prior_variance } => noise_variance / prior_variance,
            Penalty::Df(_) | Penalty::MaxNorm(_) => {
                let what = "an exact kernel fit takes no df or maximum norm";
                return Err(Error::Conflict { what, remedy: "give alpha or lambda" });
            }
        };
        Ok(vec![non_negative("alpha", alpha)?; targets])
    }
}

fn alpha_for_df(spectrum: &Spectrum, df: f64) -> Result<f64> {
    const ROUNDING: f64 = 1e-12;
    let (least, most) = (spectrum.at(bracket(spectrum).1).df(), spectrum.at(0.0).df());
    if (df - most).abs() <= ROUNDING * most.max(1.0) {
        return Ok(0.0);
    }
    if df > most || df <= least + ROUNDING {
        let requirement =
            format!("above {least:.0}, the unpenalised columns, and at most {most:.0}, the rank");
        return Err(Error::parameter(Setting::Df, df, requirement));
    }
    Ok(falls_to(spectrum, df, |alpha| spectrum.at(alpha).df()))
}

/// Values of α beyond which nothing changes in `f64`.
fn bracket(spectrum: &Spectrum) -> (f64, f64) {
    let (low, high) = spectrum.range();
    ((low * 1e-40).max(f64::MIN_POSITIVE), (high * 1e100).min(1e300))
}

/// The least α at which the falling function `value` is at most `goal`, by bisection of ln α.
fn falls_to(spectrum: &Spectrum, goal: f64, value: impl Fn(f64) -> f64) -> f64 {
    if value(0.0) <= goal {
        return 0.0;
    }
    let (mut low, mut high) = bracket(spectrum);
    for _ in 0..64 {
        let middle = low.sqrt() * high.sqrt();
        *(if value(middle) > goal { &mut low } else { &mut high }) = middle;
    }
    high
}
