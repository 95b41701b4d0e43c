//! The Bayesian view: ridge is the posterior mean for the prior β ~ N(m, σ²(αA)⁻¹).

use serde::{Deserialize, Serialize};

use crate::data::{Features, Input, Library};
use crate::design::Centre;
use crate::error::{Array, Error, Result, non_negative, same_size, within_limit};
use crate::factor::Triangular;
use crate::fit::{Analysis, Ridge};
use crate::linalg::Mat;
use crate::linalg::Threads;
use crate::linalg::vector::{add_scaled, dot, scale, simd};
use crate::objective::InterceptPart;
use crate::summary::MAX_SIDE;

/// The uncertainty that is left about a model after its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posterior {
    /// The covariance of the coefficients: σ²(XᵀX + αA)⁻¹. Along directions that the data does
    /// not see, it is the prior's.
    pub covariance: Mat,
    /// σ², for a row of average weight.
    pub noise_variance: f64,
    /// x̄, where the fit is least uncertain if the intercept is free.
    pub centre: Vec<f64>,
    /// The variance of the fit there.
    pub centre_variance: f64,
    /// The covariance of the fit there with each coefficient.
    pub centre_covariance: Vec<f64>,
}

impl Posterior {
    /// The standard deviation of a new observation at each row of `x`, noise included.
    pub fn spread<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<Vec<f64>> {
        self.spread_on(&x.features()?, &Threads::default())
    }

    fn spread_on(&self, x: &Features<'_>, threads: &Threads) -> Result<Vec<f64>> {
        for side in
            [x.cols(), self.covariance.rows(), self.covariance.cols(), self.centre_covariance.len()]
        {
            same_size("features, as in the fit", self.centre.len(), side)?;
        }
        let one = |row: usize| {
            x.check_row(row, (Array::X, row))?;
            let gap = x.shifted_rows(row..row + 1, &self.centre).into_vec();
            let slopes: f64 = simd(
                #[inline(always)]
                || self.covariance.iter_rows().zip(&gap).map(|(row, g)| g * dot(row, &gap)).sum(),
            );
            let fit = slopes + 2.0 * dot(&gap, &self.centre_covariance) + self.centre_variance;
            Ok((fit.max(0.0) + self.noise_variance).sqrt())
        };
        let flops = x.rows().saturating_mul(8 * self.covariance.as_slice().len());
        threads.map(0..x.rows(), flops, one)
    }
}

impl<B> Ridge<B> {
    /// As [`Posterior::spread`], with these threads.
    pub fn spread<L: Library>(
        &self,
        posterior: &Posterior,
        x: &(impl Input<L> + ?Sized),
    ) -> Result<Vec<f64>> {
        posterior.spread_on(&x.features()?, &self.settings.context.threads)
    }
}

pub(super) const FLAT: Error = Error::Conflict {
    what: "the posterior is flat along a combination of columns that are dependent and not penalised",
    remedy: "use a larger penalty",
};

impl Analysis<'_> {
    /// σ²: the one that is `given`, or else the estimate.
    pub(super) fn noise_or(&self, given: Option<f64>, target: usize) -> Result<f64> {
        given.map_or_else(
            || self.target_noise(target),
            |given| non_negative("the noise variance", given),
        )
    }

    /// The posterior for one target, with a flat prior on whatever is not penalised.
    /// σ² is `noise_variance`, or else [`Analysis::noise_variance`].
    pub fn posterior(&self, target: usize, noise_variance: Option<f64>) -> Result<Posterior> {
        let mut posterior =
            self.of_target(target, |own| own.standard_posterior(target, noise_variance))?;
        if let Some(standard) = &self.settings.form.standard {
            let (context, Posterior { covariance, centre_covariance, .. }) =
                (&self.summary().context, &mut posterior);
            standard.expand(context, covariance);
            *covariance = covariance.transposed();
            covariance.push_row(centre_covariance);
            standard.expand(context, covariance);
            let p = covariance.cols();
            centre_covariance.copy_from_slice(covariance.row(p));
            covariance.reshape(p, p);
            covariance.mirror_lower();
            posterior.centre = self.feature_means().to_vec();
        }
        Ok(posterior)
    }

    fn standard_posterior(&self, target: usize, noise_variance: Option<f64>) -> Result<Posterior> {
        let (problem, summary, alpha) = (&self.problem, self.summary(), self.alpha(target)?);
        let (objective, p, weight) =
            (&problem.objective, summary.shape.features, summary.moments.weight);
        self.settings.require_spectrum(problem.shape(), "the posterior")?;
        within_limit("the side of the covariance matrix", p, MAX_SIDE, "use fewer features")?;
        let noise_variance = self.noise_or(noise_variance, target)?;
        let factor = match Triangular::cholesky(
            objective,
            &summary.context,
            alpha,
            (summary.gram()?, false),
        ) {
            Some(factor) if factor.error <= problem.job.scoring_tolerance() => factor,
            _ => Triangular::qr(objective, alpha)?.ok_or(FLAT)?,
        };

        // A unit of ȳ moves β by ν·M⁻¹x̄, and the fit at x̄ by 1 − ν/n.
        let (mut covariance, mut centre_covariance) =
            (factor.inverse_times(Mat::identity(p)), vec![0.0; p]);
        let (response, mut level) = (&factor.mean_response, InterceptPart::default());
        let multiplier = factor.update.apply(1.0, &mut level);
        (0..response.len())
            .for_each(|j| add_scaled(covariance.row_mut(j), -multiplier * response[j], response));
        add_scaled(&mut centre_covariance, multiplier / weight, response);
        let moved = if response.is_empty() { 0.0 } else { multiplier * summary.mean_fit(response) };
        let mut centre_variance = (level.value + moved) / weight;
        covariance.mirror_lower();
        // The centre is x̄ rounded, which for large means is a step that counts.
        let centre = problem.feature_means().to_vec();
        let Centre { origin, offset } = &summary.moments.centre;
        let step: Vec<f64> = (0..p).map(|j| (centre[j] - origin[j]) - offset[j]).collect();
        centre_variance += 2.0 * dot(&step, &centre_covariance);
        centre_covariance
            .iter_mut()
            .zip(covariance.iter_rows())
            .for_each(|(c, row)| *c += dot(row, &step));

        let unit = noise_variance * self.mean_weight();
        scale(covariance.as_mut_slice(), unit);
        scale(&mut centre_covariance, unit);
        Ok(Posterior {
            covariance,
            noise_variance,
            centre,
            centre_variance: unit * centre_variance,
            centre_covariance,
        })
    }
}
