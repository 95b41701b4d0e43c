//! The Bayesian view: ridge is the posterior mean for the prior βⱼ ~ N(0, σ²/(α·aⱼ)).

use serde::{Deserialize, Serialize};

use crate::context::Threads;
use crate::data::{Input, Library};
use crate::error::{Array, Error, Result, non_negative, same_size};
use crate::fit::Analysis;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, scale, simd};
use crate::solver::Factored;

/// The uncertainty that is left about a model after its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posterior {
    /// The covariance of the coefficients: σ²(XᵀX + αA)⁻¹. Along directions that the data does
    /// not see, it is the prior's.
    pub covariance: Mat,
    /// σ², for a row of average weight.
    pub noise_variance: f64,
    /// The point at which the fit is least uncertain: x̄ for a free intercept.
    pub centre: Vec<f64>,
    /// The variance of the fit there.
    pub centre_variance: f64,
}

impl Posterior {
    /// The standard deviation of a new observation at each row of `x`, noise included.
    pub fn spread<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<Vec<f64>> {
        let x = x.features()?;
        for side in [x.cols(), self.covariance.rows(), self.covariance.cols()] {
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
            Ok((slopes.max(0.0) + self.centre_variance + self.noise_variance).sqrt())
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
        if kappa > 0.0 {
            // Sherman–Morrison, for κx̄x̄ᵀ.
            let lever: Vec<f64> = covariance.iter_rows().map(|row| problem.mean_fit(row)).collect();
            let stiffness = (kappa.recip() + problem.mean_fit(&lever)).recip();
            (0..p).for_each(|j| add_scaled(covariance.row_mut(j), -stiffness * lever[j], &lever));
        }
        covariance.mirror_lower();
        let unit = noise_variance * self.mean_weight();
        scale(covariance.as_mut_slice(), unit);
        let centre = problem.feature_means().iter().map(|mean| share * mean).collect();
        Ok(Posterior {
            covariance,
            noise_variance,
            centre,
            centre_variance: unit * share / problem.moments.weight,
        })
    }
}
