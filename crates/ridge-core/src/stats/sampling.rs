//! How the coefficients vary from sample to sample.
//!
//! They are linear in the least-squares coordinates and in ȳ, which are uncorrelated, with
//! variances σ² and σ²/n. A unit of ȳ moves them by some q, and a unit of coordinate k by
//! fₖ·(vₖ − mₖq), where fₖ is its filter factor.

use super::posterior::FLAT;
use crate::error::{Result, non_negative, same_size, within_limit};
use crate::factor::{Shrinkage, Spectrum};
use crate::fit::Analysis;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, norm, scale, times};
use crate::objective::{Intercept, InterceptPart};
use crate::select::Grid;
use crate::summary::MAX_SIDE;

/// The expected squared distance between the slopes and the true ones, in its two parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BiasVariance {
    /// The penalty.
    pub alpha: f64,
    /// ‖Eβ̂ − β‖².
    pub squared_bias: f64,
    /// E‖β̂ − Eβ̂‖².
    pub variance: f64,
}

impl BiasVariance {
    /// E‖β̂ − β‖².
    pub fn total(&self) -> f64 {
        self.squared_bias + self.variance
    }
}

/// The trade that ridge makes.
#[derive(Clone, Debug, PartialEq)]
pub struct Tradeoff {
    /// At each penalty of the grid.
    pub ridge: Vec<BiasVariance>,
    /// At α = 0.
    pub least_squares: BiasVariance,
}

impl Analysis<'_> {
    /// The sandwich covariance σ²MMᵀ, where M maps y to the intercept and the coefficients, in
    /// that order. It ignores ridge's bias, so it gives no confidence intervals.
    pub fn covariance(&self, target: usize) -> Result<Mat> {
        let side = self.problem.shape().features;
        within_limit("the side of the covariance matrix", side, MAX_SIDE, "use fewer features")?;
        self.of_target(target, |own| {
            let mut covariance =
                own.summary().context.gram(own.responses(target, "the covariance")?.view());
            scale(covariance.as_mut_slice(), own.target_noise(target)? * own.mean_weight());
            Ok(covariance)
        })
    }

    /// The roots of the diagonal of [`Analysis::covariance`], in O(rows × features) memory.
    pub fn standard_errors(&self, target: usize) -> Result<Vec<f64>> {
        self.of_target(target, |own| {
            let unit = own.target_noise(target)? * own.mean_weight();
            let variances = own.responses(target, "standard errors")?.column_squares();
            Ok(variances.iter().map(|variance| (unit * variance).sqrt()).collect())
        })
    }

    /// For each feature, its coefficient's variance over what least squares would give if the
    /// features were uncorrelated. At α = 0 this is the classic 1/(1 − R²ⱼ).
    pub fn variance_inflation(&self, target: usize) -> Result<Vec<f64>> {
        let responses =
            self.of_target(target, |own| own.responses(target, "variance inflation"))?;
        Ok(times(&responses.column_squares()[1..], &self.problem.objective.given().squares))
    }

    /// The roots of the diagonal of the covariance in [`Analysis::posterior`], in O(rows × features)
    /// memory.
    pub fn posterior_deviations(
        &self,
        target: usize,
        noise_variance: Option<f64>,
    ) -> Result<Vec<f64>> {
        self.of_target(target, |own| own.deviations(target, noise_variance))
    }

    fn deviations(&self, target: usize, noise_variance: Option<f64>) -> Result<Vec<f64>> {
        let (summary, penalties, alpha) =
            (self.summary(), self.problem.penalties(), self.alpha(target)?);
        let p = summary.shape.features;
        if p <= summary.shape.rows {
            let covariance = self.posterior(target, noise_variance)?.covariance;
            return Ok((0..p).map(|j| covariance[(j, j)].sqrt()).collect());
        }
        let (spectrum, responses) =
            (self.spectrum("the posterior", alpha)?, self.responses(target, "the posterior")?);
        let is_free = self.problem.objective.intercept == Intercept::Free;
        if alpha == 0.0
            || spectrum.unpenalised()
                < penalties.iter().filter(|&&a| a == 0.0).count() + usize::from(is_free)
        {
            return Err(FLAT);
        }
        // Eθ̂ = Rθ, and R is the responses times the loadings: how θ moves each source of noise.
        let mut loadings = Mat::zeros(0, p + 1);
        for (v, &mu) in spectrum.directions(summary)?.iter_rows().zip(&spectrum.inverse_values) {
            let image = if mu > 0.0 {
                v.iter().zip(penalties).map(|(v, a)| a * v / mu).collect()
            } else {
                summary.gram_times(v)?
            };
            loadings.push_row(&[&[0.0], &image[..]].concat());
        }
        loadings.push_row(&[&[1.0], summary.feature_means()].concat());
        scale(loadings.row_mut(spectrum.rank()), spectrum.weight.sqrt());
        let own = if is_free { 0.0 } else { self.problem.objective.intercept.variance(alpha) };
        let priors = Vec::from_iter(
            [own]
                .into_iter()
                .chain(penalties.iter().map(|&a| if a > 0.0 { (alpha * a).recip() } else { 0.0 })),
        );
        let unit = self.noise_or(noise_variance, target)? * self.mean_weight();
        // A linked coefficient is a combination of those in standard form.
        let (standard, mut linked) = (self.settings.form.standard.as_deref(), vec![false; p + 1]);
        standard.iter().flat_map(|standard| standard.linked()).for_each(|j| linked[j + 1] = true);
        let one = |j: usize| {
            let response = responses.column(j);
            let unresolved = 1.0 - dot(&response, &loadings.column(j));
            if unresolved > 0.01 && !linked[j] {
                return unresolved * priors[j];
            }
            // That has cancelled. The variance is also the sampling one plus the mean squared bias.
            let (mut bias, mut own) = (loadings.transpose_times(&response), Mat::zeros(1, p));
            own[(0, j - 1)] = 1.0;
            standard.iter().for_each(|standard| standard.directions(&summary.context, &mut own));
            add_scaled(&mut bias[1..], -1.0, own.as_slice());
            dot(&response, &response) + dot(&times(&bias, &bias), &priors)
        };
        Ok((1..=p).map(|j| (unit * one(j)).sqrt()).collect())
    }

    /// The exact bias and variance of the slopes along `grid`, if the targets for these features
    /// were `intercept` + x·`coefficients` + noise of variance `noise_variance`. The prior mean is
    /// that of the first target.
    pub fn bias_variance(
        &self,
        coefficients: &[f64],
        intercept: f64,
        noise_variance: f64,
        grid: &Grid,
    ) -> Result<Tradeoff> {
        let problem = &self.problem;
        self.require_shared("bias and variance")?;
        same_size(
            "true coefficients, one for each feature",
            problem.shape().features,
            coefficients.len(),
        )?;
        let size = dot(coefficients, coefficients) + intercept * intercept;
        non_negative("the squared norm of the true coefficients", size)?;
        let unit = non_negative("the noise variance", noise_variance)? * self.mean_weight();
        let (alphas, spectrum) = (grid.resolve(problem)?, self.spectrum("bias and variance", 0.0)?);
        let directions = spectrum.directions(self.summary())?;
        let (mut truth, mut intercept) =
            (Mat::from_rows(coefficients.len(), [coefficients]), intercept);
        if let Some(standard) = &self.settings.form.standard {
            truth
                .as_mut_slice()
                .iter_mut()
                .enumerate()
                .for_each(|(j, beta)| *beta -= standard.prior(0, j));
            intercept += standard.contract(&mut truth)[0] + standard.prior_level(0);
        }
        let coefficients = truth.as_slice();
        let image = Mat::from_rows(coefficients.len(), [problem.gram_times(coefficients)?]);
        let fit = spectrum.coordinates(self.summary(), image)?.into_vec();
        let mean = intercept + self.summary().mean_fit(coefficients);
        let one = |&alpha: &f64| {
            let at = spectrum.at(alpha);
            let mut bias = respond(spectrum, &at, &directions, fit.clone(), mean).0;
            add_scaled(&mut bias, -1.0, coefficients);
            let square = |change: Vec<f64>| norm(&self.expanded(change)[1..]).powi(2);
            let variance = unit * responses(spectrum, &at, &directions).map(square).sum::<f64>();
            Ok(BiasVariance { alpha, squared_bias: square([vec![0.0], bias].concat()), variance })
        };
        let flops = 100 * alphas.len() * directions.as_slice().len();
        Ok(Tradeoff {
            ridge: self.summary().context.threads.map(&alphas, flops, one)?,
            least_squares: one(&0.0)?,
        })
    }

    fn responses(&self, target: usize, what: &'static str) -> Result<Mat> {
        let alpha = self.alpha(target)?;
        let spectrum = self.spectrum(what, alpha)?;
        let directions = spectrum.directions(self.summary())?;
        Ok(Mat::from_rows(
            directions.cols() + 1,
            responses(spectrum, &spectrum.at(alpha), &directions)
                .map(|change| self.expanded(change)),
        ))
    }

    /// The caller's change in (b, β), from one in standard form.
    fn expanded(&self, change: Vec<f64>) -> Vec<f64> {
        let Some(standard) = &self.settings.form.standard else { return change };
        let mut slopes = Mat::from_rows(change.len() - 1, [&change[1..]]);
        let level = standard.expand(&self.summary().context, &mut slopes)[0];
        [&[change[0] + level], slopes.as_slice()].concat()
    }
}

/// The coefficients and the intercept for a target with least-squares coordinates `fit` and mean `mean`.
fn respond(
    spectrum: &Spectrum,
    at: &Shrinkage<'_>,
    directions: &Mat,
    mut fit: Vec<f64>,
    mean: f64,
) -> (Vec<f64>, f64) {
    let mut level = InterceptPart::default();
    at.apply(&mut fit, mean, &mut level);
    let mut beta = directions.transpose_times(&fit);
    let intercept = spectrum.constant.share(level.value, &mut beta);
    (beta, intercept)
}

/// How far (b, β) moves for one standard deviation of each independent source of noise.
fn responses<'a>(
    spectrum: &'a Spectrum,
    at: &'a Shrinkage<'_>,
    directions: &'a Mat,
) -> impl Iterator<Item = Vec<f64>> {
    let (slopes, intercept) = respond(spectrum, at, directions, vec![0.0; spectrum.rank()], 1.0);
    let q = [&[intercept], &slopes[..]].concat();
    let last = q.iter().map(|q| q / spectrum.weight.sqrt()).collect();
    let to_coordinate = move |k: usize| {
        let mut response = [&[0.0], directions.row(k)].concat();
        add_scaled(&mut response, -spectrum.means[k], &q);
        scale(&mut response, at.filter[k]);
        response
    };
    (0..spectrum.rank()).map(to_coordinate).chain([last])
}
