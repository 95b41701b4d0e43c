//! The intercept, kept out of every factorisation.
//!
//! With M = XᵀX + αA, and τ the intercept's prior variance (∞ when it is free, 1/α when it is
//! penalised, and 0 when it is absent), the minimiser satisfies
//!
//! ```text
//! Mβ = Xᵀy + νx̄          b = τν          x̄·β + b + ν/n = ȳ
//! ```
//!
//! The Lagrange multiplier ν is the sum of the residuals. Eliminating it would add κx̄x̄ᵀ to M,
//! which swamps the spread of columns with large means, so it is found by Sherman–Morrison.

use super::{Intercept, Objective};
use crate::linalg::vector::add_scaled;

/// Means are large when Σ(x̄/s)² is above this.
const LARGE_MEANS: f64 = 1e6;

/// What is added to every fit, and the multiplier ν.
#[derive(Clone, Copy, Default)]
pub(crate) struct InterceptPart {
    pub value: f64,
    pub multiplier: f64,
}

/// The rank-one update from a free intercept to any other.
#[derive(Clone, Copy)]
pub(crate) struct InterceptUpdate {
    /// n.
    weight: f64,
    /// τ.
    pub variance: f64,
    /// 1/(1/n + τ + x̄ᵀM⁻¹x̄): the ν for each unit of misfit. It is 0 for a free intercept.
    pub gain: f64,
}

impl InterceptUpdate {
    /// `leverage` gives x̄ᵀM⁻¹x̄, if that is needed.
    pub fn new(weight: f64, variance: f64, leverage: impl FnOnce() -> f64) -> Self {
        let sum =
            if variance.is_finite() { weight.recip() + variance + leverage() } else { variance };
        InterceptUpdate { weight, variance, gain: sum.recip() }
    }

    /// Brings `level` into line with a β whose ȳ − x̄·β is `misfit`. Returns the change in ν: β
    /// must then move by that times M⁻¹x̄.
    pub fn apply(&self, misfit: f64, level: &mut InterceptPart) -> f64 {
        if self.gain == 0.0 {
            level.value = misfit;
            return 0.0;
        }
        let change =
            self.gain * (misfit - level.multiplier * (self.weight.recip() + self.variance));
        level.multiplier += change;
        level.value = level.multiplier * self.variance + 0.0;
        change
    }
}

impl Intercept {
    /// τ at α.
    pub(crate) fn variance(self, alpha: f64) -> f64 {
        match self {
            Intercept::Free => f64::INFINITY,
            Intercept::Penalized => alpha.recip(),
            Intercept::None => 0.0,
        }
    }
}

impl Objective<'_> {
    /// The update at α, given x̄ᵀM⁻¹x̄. Where β is not to move, that is 0, and the gain is κ.
    pub fn intercept_update(&self, alpha: f64, leverage: impl FnOnce() -> f64) -> InterceptUpdate {
        InterceptUpdate::new(self.summary.moments.weight, self.intercept.variance(alpha), leverage)
    }

    /// Large means turn a tiny error in β into a large one in every prediction. The level says what
    /// x̄·β must be, so β takes the shortest step, on standardised columns, to agree.
    pub fn reconcile(&self, target: usize, beta: &mut [f64], level: InterceptPart) {
        let (summary, weight) = (&self.summary, self.summary.moments.weight);
        if self.intercept == Intercept::Free {
            return;
        }
        let terms = summary.feature_means().iter().zip(summary.squares());
        let step: Vec<f64> =
            terms.map(|(mean, &square)| if square > 0.0 { mean / square } else { 0.0 }).collect();
        let (reach, mean_residual) = (summary.mean_fit(&step), level.multiplier / weight);
        if reach * weight > LARGE_MEANS && reach.is_finite() {
            let gap = summary.moments.centre.misfit(target, level.value, beta) - mean_residual;
            // A gap within the rounding of these terms says nothing about β.
            if gap.abs() > 2.0 * f64::EPSILON * (level.value.abs() + mean_residual.abs()) {
                add_scaled(beta, gap / reach, &step);
            }
        }
    }
}
