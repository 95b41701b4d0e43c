//! The cheapest way to add the same amount to every fit.
//!
//! That is the intercept when it is free. Otherwise a constant column, a full set of indicators,
//! or any direction that the centred X cannot see may do it too, at a price in penalty.

use crate::linalg::vector::{add_scaled, dot, scale, scatter};
use crate::objective::{Intercept, Objective};

/// x·`direction` + `intercept` is 1 on every row, and has the penalty α·`cost`.
#[derive(Clone)]
pub(crate) struct ConstantFit {
    /// Empty for all zeros.
    pub direction: Vec<f64>,
    pub intercept: f64,
    /// Infinite when there is no way.
    pub cost: f64,
}

/// The part of x̄ in the null space of the varying columns, as coefficients. Empty for all zeros.
#[derive(Default)]
pub(super) struct NullMeans {
    /// The least-norm such vector among the penalised directions.
    pub penalised: Vec<f64>,
    /// The same among the unpenalised ones.
    pub unpenalised: Vec<f64>,
}

impl NullMeans {
    pub fn scattered(&self, columns: &[usize], features: usize) -> NullMeans {
        let [penalised, unpenalised] =
            [&self.penalised, &self.unpenalised].map(|part| scatter(part, columns, features));
        NullMeans { penalised, unpenalised }
    }
}

impl ConstantFit {
    pub(super) fn new(objective: &Objective<'_>, unseen: NullMeans) -> ConstantFit {
        if objective.intercept == Intercept::Free {
            return ConstantFit { direction: Vec::new(), intercept: 1.0, cost: 0.0 };
        }
        let (means, penalties) = (objective.summary.feature_means(), &objective.penalties);
        let NullMeans { mut penalised, mut unpenalised } = unseen;
        penalised.resize(means.len(), 0.0);
        unpenalised.resize(means.len(), 0.0);
        for j in (0..means.len()).filter(|&j| objective.summary.squares()[j] == 0.0) {
            match penalties[j] {
                0.0 => unpenalised[j] = means[j],
                a => penalised[j] = means[j] / a,
            }
        }
        let reach = dot(&unpenalised, means);
        if reach > 0.0 {
            scale(&mut unpenalised, reach.recip());
            return ConstantFit { direction: unpenalised, intercept: 0.0, cost: 0.0 };
        }
        let own = f64::from(objective.intercept == Intercept::Penalized);
        let terms = penalised.iter().zip(penalties).filter(|(v, _)| **v != 0.0);
        let cost = (own + terms.map(|(v, a)| a * v * v).sum::<f64>()).recip();
        if !cost.is_finite() {
            return ConstantFit { direction: Vec::new(), intercept: 0.0, cost };
        }
        scale(&mut penalised, cost);
        ConstantFit { direction: penalised, intercept: own * cost, cost }
    }

    /// Shares `level` between `beta` and the intercept, which it returns.
    pub fn share(&self, level: f64, beta: &mut [f64]) -> f64 {
        add_scaled(beta, level, &self.direction);
        level * self.intercept + 0.0
    }
}
