//! A triangular factor of M = XᵀX + αA at one α.

use super::ROUGH_EPSILON;
use crate::error::{Result, within_limit};
use crate::linalg::Mat;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::add_scaled;
use crate::objective::{InterceptUpdate, Level, Objective};
use crate::summary::MAX_SIDE;

pub(crate) struct Triangular<'a> {
    objective: &'a Objective<'a>,
    factor: Factor,
    /// The estimated relative error of a solve.
    pub error: f64,
    /// M⁻¹x̄, or nothing for a free intercept.
    pub mean_response: Vec<f64>,
    pub update: InterceptUpdate,
}

impl<'a> Triangular<'a> {
    /// From `gram`, which is `rough` if it was summed in `f32`. `None` if M is singular.
    pub fn cholesky(
        objective: &'a Objective<'a>,
        alpha: f64,
        gram: &Mat,
        rough: bool,
    ) -> Option<Self> {
        let factor = Factor::cholesky(&objective.summary.context, gram, &objective.shifts(alpha))?;
        let error = factor.condition * if rough { ROUGH_EPSILON } else { f64::EPSILON };
        Some(Self::new(objective, alpha, factor, error))
    }

    /// From [R; √(αA)], which does not square the condition number. `None` if M is singular.
    pub fn qr(objective: &'a Objective<'a>, alpha: f64) -> Result<Option<Self>> {
        let (summary, shifts) = (&objective.summary, objective.shifts(alpha));
        let p = summary.shape.features;
        within_limit("the side of the R factor", p, MAX_SIDE, "use the auto solver")?;
        let mut stack = summary.root()?.rows.clone().keep_columns(p);
        stack.append(&Mat::from_fn(p, p, |i, j| if i == j { shifts[j].sqrt() } else { 0.0 }));
        Ok(Factor::qr(&summary.context, &stack).map(|factor| {
            let error = f64::EPSILON * factor.condition.sqrt();
            Self::new(objective, alpha, factor, error)
        }))
    }

    fn new(objective: &'a Objective<'a>, alpha: f64, factor: Factor, error: f64) -> Self {
        let (summary, mut mean_response) = (&objective.summary, Vec::new());
        let update = objective.intercept_update(alpha, || {
            let mut means = Mat::from_rows(summary.shape.features, [summary.feature_means()]);
            factor.solve(&summary.context, &mut means);
            mean_response = means.into_vec();
            summary.mean_fit(&mean_response)
        });
        Triangular { objective, factor, error, mean_response, update }
    }

    /// M⁻¹b for each row b.
    pub fn inverse_times(&self, mut rows: Mat) -> Mat {
        self.factor.solve(&self.objective.summary.context, &mut rows);
        rows
    }

    /// The change in β that removes `residuals` from the normal equations and `means` from the
    /// mean residuals. It updates the `levels` to match.
    pub fn correct(&self, residuals: Mat, means: &[f64], levels: &mut [Level]) -> Mat {
        let mut changes = self.inverse_times(residuals);
        for (k, level) in levels.iter_mut().enumerate() {
            let misfit = means[k] - self.objective.summary.mean_fit(changes.row(k));
            add_scaled(changes.row_mut(k), self.update.apply(misfit, level), &self.mean_response);
        }
        changes
    }
}
