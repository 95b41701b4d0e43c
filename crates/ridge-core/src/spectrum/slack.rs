//! The cheapest way to add the same amount to every fit.
//!
//! That is the intercept when it is free. Otherwise a constant column, a full set of indicators,
//! or any direction that the centred X cannot see may do it too, at a price in penalty.

use super::Spectrum;
use crate::linalg::vector::{dot, scale};
use crate::problem::{Intercept, Problem};

/// x·`direction` + `intercept` is 1 on every row, and has the penalty α·`cost`.
pub(super) struct Slack {
    /// Empty for all zeros.
    pub direction: Vec<f64>,
    pub intercept: f64,
    /// Infinite when there is no way.
    pub cost: f64,
}

/// The part of x̄ in the null space of the varying columns, as coefficients.
pub(super) struct Unseen {
    /// The least-norm such vector among the penalised directions.
    pub penalised: Vec<f64>,
    /// The same among the unpenalised ones.
    pub unpenalised: Vec<f64>,
}

impl Slack {
    pub fn free_intercept() -> Slack {
        Slack { direction: Vec::new(), intercept: 1.0, cost: 0.0 }
    }
}

impl Spectrum {
    pub(super) fn set_slack(&mut self, problem: &Problem<'_>, unseen: Unseen) {
        let Unseen { mut penalised, mut unpenalised } = unseen;
        let (means, penalties) = (problem.feature_means(), problem.penalties());
        for j in (0..means.len()).filter(|&j| problem.squares()[j] == 0.0) {
            match penalties[j] {
                0.0 => unpenalised[j] = means[j],
                a => penalised[j] = means[j] / a,
            }
        }
        let reach = dot(&unpenalised, means);
        if reach > 0.0 {
            scale(&mut unpenalised, reach.recip());
            self.slack = Slack { direction: unpenalised, intercept: 0.0, cost: 0.0 };
            return;
        }
        let own = f64::from(problem.intercept == Intercept::Penalized);
        let reach = own + penalised.iter().zip(penalties).map(|(v, a)| a * v * v).sum::<f64>();
        let cost = reach.recip();
        self.slack = if cost.is_finite() {
            scale(&mut penalised, cost);
            Slack { direction: penalised, intercept: own * cost, cost }
        } else {
            Slack { direction: Vec::new(), intercept: 0.0, cost }
        };
    }
}

/// The projection of `means` on the orthonormal rows of `null`, without the parts that rounding
/// alone explains. `sizes` bounds the values that each mean was summed from.
pub(super) fn null_part<'a>(
    null: impl Iterator<Item = &'a [f64]>,
    means: &[f64],
    sizes: &[f64],
    noise: f64,
) -> Vec<f64> {
    let mut part = vec![0.0; means.len()];
    for row in null {
        let (along, size) = (dot(row, means), row.iter().zip(sizes).map(|(v, s)| v.abs() * s));
        if along.abs() > noise * size.sum::<f64>() {
            crate::linalg::vector::add_scaled(&mut part, along, row);
        }
    }
    part
}

/// |x̄| plus the standard deviation, for each of `columns`, over its entry in `scales`.
pub(super) fn sizes(problem: &Problem<'_>, columns: &[usize], scales: &[f64]) -> Vec<f64> {
    let size = |j: usize| problem.means[j].abs() + problem.moments.variance(j).sqrt();
    columns.iter().zip(scales).map(|(&j, scale)| size(j) / scale).collect()
}

impl super::Conditioning {
    /// Below this, an entry of a unit null vector is rounding.
    pub(super) fn null_noise(&self) -> f64 {
        (32.0 * self.image_error()).clamp(1e-13, 1e-9)
    }
}
