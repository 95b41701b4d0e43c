//! A spectrum at one α: every scalar of the fit, in O(rank).

use super::Spectrum;
use crate::linalg::vector::{dot, largest};

pub(crate) struct Shrinkage<'a> {
    spectrum: &'a Spectrum,
    alpha: f64,
    /// 1/(1 + αμ): the fraction of each least-squares coordinate that ridge keeps.
    pub kept: Vec<f64>,
    /// 1 − kept, computed without cancellation.
    pub lost: Vec<f64>,
    /// How hard a penalised or absent intercept pulls on the fit: 0 when it is free, and
    /// otherwise 1/(1/n + x̄ᵀ(XᵀX + αA)⁻¹x̄ + the slack's share).
    pub stiffness: f64,
    /// The share of the free intercept that the slack takes.
    taken: f64,
}

impl Spectrum {
    pub fn at(&self, alpha: f64) -> Shrinkage<'_> {
        // Far below every eigenvalue, ratios of terms that vanish with α have reached their limit.
        let steepest = largest(self.rates.iter().copied()).max(self.weight.recip());
        let alpha = alpha.max(1e-60 / steepest);
        let kept: Vec<f64> = self.rates.iter().map(|rate| (1.0 + alpha * rate).recip()).collect();
        let lost = self.rates.iter().map(|rate| (1.0 + (alpha * rate).recip()).recip()).collect();
        let give = (alpha * self.slack.cost).recip();
        let (stiffness, taken) = if give.is_finite() {
            let lever: f64 = self.means.iter().zip(&kept).map(|(m, kept)| m * m * kept).sum();
            let stiffness = (self.weight.recip() + lever + give).recip();
            (stiffness, stiffness * give)
        } else {
            (0.0, 1.0)
        };
        Shrinkage { spectrum: self, alpha, kept, lost, stiffness, taken }
    }
}

impl Shrinkage<'_> {
    /// The intercept that a free fit would have, for least-squares coordinates `fit`.
    fn free_intercept(&self, fit: &[f64], mean: f64) -> f64 {
        let terms = self.spectrum.means.iter().zip(fit).zip(&self.kept);
        mean - terms.map(|((m, fit), kept)| m * fit * kept).sum::<f64>()
    }

    /// n times the mean residual: the force with which the intercept's constraint acts.
    pub fn force(&self, target: usize) -> f64 {
        let (fit, mean) = (self.spectrum.fits.row(target), self.spectrum.target_means[target]);
        if self.stiffness == 0.0 { 0.0 } else { self.stiffness * self.free_intercept(fit, mean) }
    }

    /// Turns the least-squares coordinates of a target with mean `mean` into ridge's.
    /// Returns the level that the slack adds.
    pub fn apply(&self, fit: &mut [f64], mean: f64) -> f64 {
        self.adjust(fit, mean, &mut 0.0)
    }

    /// As [`Shrinkage::apply`], for coordinates that already include `force`, which it updates.
    pub fn adjust(&self, fit: &mut [f64], mean: f64, force: &mut f64) -> f64 {
        let (spectrum, mut level) = (self.spectrum, self.free_intercept(fit, mean));
        let mut more = 0.0;
        if self.stiffness > 0.0 {
            let give = self.taken / self.stiffness;
            more = self.stiffness * (level - *force * (spectrum.weight.recip() + give));
            *force += more;
            level = *force * give;
        }
        for ((fit, m), kept) in fit.iter_mut().zip(&spectrum.means).zip(&self.kept) {
            *fit = kept * (*fit + m * more);
        }
        level
    }

    /// The trace that the intercept's constraint takes from the hat matrix.
    fn withheld(&self) -> f64 {
        let terms = self.spectrum.means.iter().zip(&self.kept).map(|(m, kept)| (m * kept).powi(2));
        self.stiffness * (self.spectrum.weight.recip() + terms.sum::<f64>())
    }

    /// The effective degrees of freedom, without the intercept's own.
    pub fn df(&self) -> f64 {
        let own = self.taken * self.spectrum.slack.intercept;
        (self.kept.iter().sum::<f64>() + (1.0 - self.withheld() - own)).max(0.0)
    }

    /// The rows less the trace of the hat matrix.
    pub fn residual_df(&self) -> f64 {
        let spare = self.spectrum.count.saturating_sub(self.spectrum.rank() + 1) as f64;
        spare + self.lost.iter().sum::<f64>() + self.withheld()
    }

    /// Σw·residual².
    pub fn squared_error(&self, target: usize) -> f64 {
        let (spectrum, force) = (self.spectrum, self.force(target));
        let fit = spectrum.fits.row(target);
        let gap = |k: usize| fit[k] * self.lost[k] - self.kept[k] * spectrum.means[k] * force;
        let shrinking: f64 = (0..fit.len()).map(|k| gap(k).powi(2)).sum();
        spectrum.unexplained[target] + shrinking + force * force / spectrum.weight
    }

    /// The penalty without its α: Σaβ², and b² if the intercept is penalised.
    pub fn squared_norm(&self, target: usize) -> f64 {
        let spectrum = self.spectrum;
        let mut coordinates = spectrum.fits.row(target).to_vec();
        let level = self.apply(&mut coordinates, spectrum.target_means[target]);
        coordinates.iter_mut().for_each(|value| *value *= *value);
        let slack = if level == 0.0 { 0.0 } else { spectrum.slack.cost * level * level };
        dot(&coordinates, &spectrum.rates) + slack
    }

    /// The weighted mean squared error over (1 − trace H / rows)².
    pub fn gcv(&self, target: usize) -> f64 {
        let inflation = self.spectrum.count as f64 / self.residual_df();
        self.squared_error(target) / self.spectrum.weight * inflation * inflation
    }

    /// ln det(I + XA⁻¹Xᵀ/α), over the directions that have a prior.
    pub fn log_determinant(&self) -> f64 {
        let penalised = self.spectrum.rates.iter().filter(|&&rate| rate > 0.0);
        let slopes: f64 = penalised.map(|rate| (self.alpha * rate).recip().ln_1p()).sum();
        slopes
            + if self.stiffness > 0.0 { (self.spectrum.weight / self.stiffness).ln() } else { 0.0 }
    }

    /// The log marginal likelihood at the best σ², with flat priors on what is not penalised,
    /// up to a constant that does not depend on α.
    pub fn log_evidence(&self, target: usize) -> f64 {
        let spectrum = self.spectrum;
        let flat = spectrum.rates.iter().filter(|&&rate| rate == 0.0).count();
        let flat = flat + usize::from(spectrum.slack.cost == 0.0);
        let freedom = spectrum.count.saturating_sub(flat) as f64;
        let cost = self.squared_error(target) + self.alpha * self.squared_norm(target);
        let variance = cost * (spectrum.count as f64 / spectrum.weight) / freedom;
        let surprise = (std::f64::consts::TAU * variance.max(f64::MIN_POSITIVE)).ln() + 1.0;
        -0.5 * (freedom * surprise + self.log_determinant())
    }
}
