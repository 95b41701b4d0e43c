//! A spectrum at one α: every scalar of the fit, in O(rank).

use super::Spectrum;
use crate::linalg::vector::{dot, largest};
use crate::objective::{InterceptPart, InterceptUpdate};

pub(crate) struct Shrinkage<'a> {
    spectrum: &'a Spectrum,
    alpha: f64,
    /// The filter factors 1/(1 + αμ): the share of each least-squares coordinate that ridge keeps.
    pub filter: Vec<f64>,
    /// 1 − filter, computed without cancellation.
    pub complement: Vec<f64>,
    /// With the spectrum's constant fit in the intercept's place.
    pub update: InterceptUpdate,
}

impl Spectrum {
    pub fn at(&self, alpha: f64) -> Shrinkage<'_> {
        // Far below every eigenvalue, ratios of terms that vanish with α have reached their limit.
        let mu = &self.inverse_values;
        let alpha = alpha.max(1e-60 / largest(mu.iter().copied()).max(self.weight.recip()));
        let filter: Vec<f64> = mu.iter().map(|mu| (1.0 + alpha * mu).recip()).collect();
        let complement = mu.iter().map(|mu| (1.0 + (alpha * mu).recip()).recip()).collect();
        let leverage = || self.means.iter().zip(&filter).map(|(m, f)| m * m * f).sum();
        let update =
            InterceptUpdate::new(self.weight, (alpha * self.constant.cost).recip(), leverage);
        Shrinkage { spectrum: self, alpha, filter, complement, update }
    }
}

impl Shrinkage<'_> {
    /// Turns least-squares `coordinates`, whose target has the mean `mean`, into ridge's, and
    /// updates `level` to match.
    pub fn apply(&self, coordinates: &mut [f64], mean: f64, level: &mut InterceptPart) {
        let change = self.update.apply(self.misfit(coordinates, mean), level);
        for ((value, m), f) in coordinates.iter_mut().zip(&self.spectrum.means).zip(&self.filter) {
            *value = f * (*value + m * change);
        }
    }

    /// The intercept that a free fit would have.
    fn misfit(&self, coordinates: &[f64], mean: f64) -> f64 {
        let terms = self.spectrum.means.iter().zip(coordinates).zip(&self.filter);
        mean - terms.map(|((m, value), f)| m * value * f).sum::<f64>()
    }

    /// Ridge's coordinates for a target, and its level.
    pub fn solve(&self, target: usize) -> (Vec<f64>, InterceptPart) {
        let (mut coordinates, mut level) =
            (self.spectrum.least_squares.row(target).to_vec(), InterceptPart::default());
        self.apply(&mut coordinates, self.spectrum.target_means[target], &mut level);
        (coordinates, level)
    }

    /// ν, the sum of a target's residuals.
    pub fn multiplier(&self, target: usize) -> f64 {
        if self.update.gain == 0.0 { 0.0 } else { self.solve(target).1.multiplier }
    }

    /// The trace that the intercept's constraint takes from the hat matrix.
    fn withheld(&self) -> f64 {
        let terms = self.spectrum.means.iter().zip(&self.filter).map(|(m, f)| (m * f).powi(2));
        self.update.gain * (self.spectrum.weight.recip() + terms.sum::<f64>())
    }

    /// The effective degrees of freedom, without the intercept's own.
    pub fn df(&self) -> f64 {
        let InterceptUpdate { gain, variance, .. } = self.update;
        let own = self.spectrum.constant.intercept * if gain > 0.0 { gain * variance } else { 1.0 };
        (self.filter.iter().sum::<f64>() + (1.0 - self.withheld() - own)).max(0.0)
    }

    /// The rows less the trace of the hat matrix.
    pub fn residual_df(&self) -> f64 {
        let spare = self.spectrum.count.saturating_sub(self.spectrum.rank() + 1) as f64;
        spare + self.complement.iter().sum::<f64>() + self.withheld()
    }

    /// Σw·residual².
    pub fn squared_error(&self, target: usize) -> f64 {
        let (spectrum, multiplier) = (self.spectrum, self.multiplier(target));
        let fit = spectrum.least_squares.row(target);
        let gap = |k: usize| {
            fit[k] * self.complement[k] - self.filter[k] * spectrum.means[k] * multiplier
        };
        let shrinking: f64 = (0..fit.len()).map(|k| gap(k).powi(2)).sum();
        spectrum.unexplained[target] + shrinking + multiplier * multiplier / spectrum.weight
    }

    /// The penalty without its α: Σaβ², and b² if the intercept is penalised.
    pub fn squared_norm(&self, target: usize) -> f64 {
        let spectrum = self.spectrum;
        let (mut coordinates, InterceptPart { value, .. }) = self.solve(target);
        coordinates.iter_mut().for_each(|value| *value *= *value);
        let constant = if value == 0.0 { 0.0 } else { spectrum.constant.cost * value * value };
        dot(&coordinates, &spectrum.inverse_values) + constant
    }

    /// The weighted mean squared error over (1 − trace H / rows)².
    pub fn gcv(&self, target: usize) -> f64 {
        let inflation = self.spectrum.count as f64 / self.residual_df();
        self.squared_error(target) / self.spectrum.weight * inflation * inflation
    }

    /// ln det(I + XA⁻¹Xᵀ/α), over the directions that have a prior.
    pub fn log_determinant(&self) -> f64 {
        let slopes: f64 =
            self.spectrum.eigenvalues().map(|value| (value / self.alpha).ln_1p()).sum();
        slopes
            + if self.update.gain > 0.0 {
                (self.spectrum.weight / self.update.gain).ln()
            } else {
                0.0
            }
    }

    /// The rows less the unpenalised directions.
    fn freedom(&self) -> f64 {
        self.spectrum.count.saturating_sub(self.spectrum.unpenalised()) as f64
    }

    /// The σ² with the greatest evidence, for a row of weight 1.
    pub fn likeliest_noise(&self, target: usize) -> f64 {
        (self.squared_error(target) + self.alpha * self.squared_norm(target)) / self.freedom()
    }

    /// The log marginal likelihood at the best σ², with flat priors on what is not penalised,
    /// up to a constant that does not depend on α.
    pub fn log_evidence(&self, target: usize) -> f64 {
        let (spectrum, freedom) = (self.spectrum, self.freedom());
        let variance = self.likeliest_noise(target) * (spectrum.count as f64 / spectrum.weight);
        let surprise = (std::f64::consts::TAU * variance.max(f64::MIN_POSITIVE)).ln() + 1.0;
        -0.5 * (freedom * surprise + self.log_determinant())
    }
}
