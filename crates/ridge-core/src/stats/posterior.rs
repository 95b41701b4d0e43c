//! The Bayesian view: ridge is the posterior mean for the prior βⱼ ~ N(0, σ²/(α·aⱼ)).

use serde::{Deserialize, Serialize};

use crate::context::Threads;
use crate::data::{Input, Library};
use crate::error::{Array, Error, Result, non_negative, same_size};
use crate::fit::Analysis;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, scale, simd};
use crate::pass::Centre;
use crate::solver::Factored;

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
        let x = x.features()?;
        for side in
            [x.cols(), self.covariance.rows(), self.covariance.cols(), self.centre_covariance.len()]
        {
            same_size("features, as in the fit", self.centre.len(), side)?;
        }
        let one = |row: usize| {
            if let Some((column, value)) = x.first_not_finite(row) {
                return Err(Error::NotFinite { array: Array::X, row, column, value });
            }
            let mut gap = x.copy_rows(row..row + 1).into_vec();
            add_scaled(&mut gap, -1.0, &self.centre);
            let slopes: f64 = simd(
                #[inline(always)]
                || self.covariance.iter_rows().zip(&gap).map(|(row, g)| g * dot(row, &gap)).sum(),
            );
            let fit = slopes + 2.0 * dot(&gap, &self.centre_covariance) + self.centre_variance;
            Ok((fit.max(0.0) + self.noise_variance).sqrt())
        };
        let flops = x.rows().saturating_mul(8 * self.covariance.as_slice().len());
        Threads::default().map(0..x.rows(), flops, one)
    }
}

impl Analysis<'_> {
    /// The posterior for one target, with a flat prior on whatever is not penalised.
    /// σ² is `noise_variance`, or else [`Analysis::noise_variance`].
    pub fn posterior(&self, target: usize, noise_variance: Option<f64>) -> Result<Posterior> {
        let (problem, alpha) = (&self.problem, self.alpha(target)?);
        self.settings.require_spectrum(problem.shape(), "the posterior")?;
        let noise_variance = match noise_variance {
            Some(variance) => non_negative("the noise variance", variance)?,
            None => self.target_noise(target)?,
        };
        let accurate = Factored::cholesky(problem, alpha)?
            .filter(|factored| factored.error() <= problem.scoring_tolerance());
        let factored =
            accurate.map_or_else(|| Factored::qr(problem, alpha), |factored| Ok(Some(factored)))?;
        let what = "the posterior is flat along a combination of columns that are dependent and not penalised";
        let factored = factored.ok_or(Error::Conflict { what, remedy: "use a larger penalty" })?;

        let (p, kappa, share) =
            (problem.shape().features, problem.kappa(alpha), problem.intercept_share(alpha));
        let mut covariance = factored.inverse_times(Mat::identity(p));
        let (mut centre_covariance, mut centre_variance) =
            (vec![0.0; p], share / problem.moments.weight);
        if kappa > 0.0 {
            // Sherman–Morrison, for κx̄x̄ᵀ.
            let lever: Vec<f64> = covariance.iter_rows().map(|row| problem.mean_fit(row)).collect();
            let stiffness = (kappa.recip() + problem.mean_fit(&lever)).recip();
            (0..p).for_each(|j| add_scaled(covariance.row_mut(j), -stiffness * lever[j], &lever));
            // The fit at x̄ moves by (1 − share)·x̄·β, and 1 − share is κ/n.
            let reach = stiffness / problem.moments.weight;
            add_scaled(&mut centre_covariance, reach, &lever);
            centre_variance += reach * problem.mean_fit(&lever) * kappa / problem.moments.weight;
        }
        covariance.mirror_lower();
        // The centre is x̄ rounded, which for large means is a step that counts.
        let centre = problem.feature_means().to_vec();
        let Centre { origin, offset } = &problem.moments.centre;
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
