//! What each part of a fit contributes.

use crate::design::Basis;
use crate::error::{Error, Result};
use crate::fit::Analysis;
use crate::linalg::vector::{add_scaled, dot, pick, scale, times};

const POINTS: usize = 200;
/// Past this many columns, bands would cost more than the fit.
const BANDED_COLUMNS: usize = 3000;

/// The effect of a smooth feature, straight part included. It averages 0 over the training rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Curve {
    /// The feature.
    pub feature: usize,
    /// Evenly spaced values across its usual range.
    pub values: Vec<f64>,
    /// The effect at each.
    pub effects: Vec<f64>,
    /// The posterior standard deviation of each effect. This and `df` are NaN under bounds, and
    /// past 3,000 columns.
    pub deviations: Vec<f64>,
    /// Its effective degrees of freedom.
    pub df: f64,
}

impl Analysis<'_> {
    /// For each column, the covariance of its effect with the fit, over the fit's variance. They sum
    /// to 1, and one is negative where it corrects others. A prior mean's fit is left out.
    pub fn shares(&self, target: usize) -> Result<Vec<f64>> {
        let beta = self.alpha(target).map(|_| self.standard_model().coefficients.row(target))?;
        let mut shares = times(beta, &self.problem.gram_times(beta)?);
        let total: f64 = shares.iter().sum();
        scale(&mut shares, if total > 0.0 { total.recip() } else { 0.0 });
        Ok(shares)
    }

    /// The curve of each smooth term.
    pub fn curves(&self, target: usize) -> Result<Vec<Curve>> {
        let is_smooth = |basis: &Basis| matches!(basis, Basis::Smooth { .. });
        let Some(expansion) = self.expansion().filter(|all| all.terms.iter().any(is_smooth)) else {
            return Ok(Vec::new());
        };
        let (alpha, means) = (self.alpha(target)?, self.feature_means());
        let noise = self.model.groups.as_ref().map(|found| found.noise_variances[target]);
        // With σ² = 1 it is (XᵀX + αA)⁻¹ itself, which the degrees of freedom need even if σ² is 0.
        let inverse =
            match (means.len() <= BANDED_COLUMNS).then(|| self.posterior(target, Some(1.0))) {
                Some(Err(error @ Error::Interrupted)) => return Err(error),
                posterior => posterior.and_then(Result::ok).map(|posterior| posterior.covariance),
            };
        let penalties = self.of_target(target, |own| Ok(own.problem.penalties().to_vec()))?;
        let mut curves = Vec::new();
        for (basis, span) in expansion.spans() {
            let Basis::Smooth { input, knots: spline, .. } = basis else { continue };
            let feature = expansion.used[input.place];
            let columns = Vec::from_iter([feature].into_iter().chain(span));
            let inverse =
                inverse.as_ref().map(|all| all.pick_rows(&columns).pick_columns(&columns));
            let (low, high) = (spline.knots[0], spline.knots[spline.knots.len() - 1]);
            let values = Vec::from_iter(
                (0..POINTS).map(|k| low + (high - low) * k as f64 / (POINTS - 1) as f64),
            );
            let (beta, means) =
                (pick(self.model.coefficients.row(target), &columns), pick(means, &columns));
            let at = |&x: &f64| {
                let mut row = [vec![x], vec![0.0; basis.width()]].concat();
                spline.write_at(x, &mut row[1..=spline.width()]);
                add_scaled(&mut row, -1.0, &means);
                let variance = inverse
                    .as_ref()
                    .zip(noise)
                    .map(|(inverse, noise)| noise * dot(&row, &inverse.times(&row)).max(0.0));
                (dot(&row, &beta), variance.map_or(f64::NAN, f64::sqrt))
            };
            let (effects, deviations) = values.iter().map(at).unzip();
            let kept = |(k, &j): (usize, &usize)| {
                inverse.as_ref().map_or(f64::NAN, |inverse| {
                    1.0 - alpha * penalties[j] * inverse[(k, k)] / self.mean_weight()
                })
            };
            curves.push(Curve {
                feature,
                values,
                effects,
                deviations,
                df: columns.iter().enumerate().map(kept).sum(),
            });
        }
        Ok(curves)
    }
}
