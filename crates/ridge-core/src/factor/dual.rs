//! Wide data at one α: (K + αI)a = y with K = XA⁻¹Xᵀ, and β = A⁻¹Xᵀa.
//!
//! The intercept's update runs on ν/α, which has a limit as α → 0.

use super::ROUGH_EPSILON;
use super::projection::Projection;
use crate::design::Wide;
use crate::error::{Result, within_limit};
use crate::linalg::Mat;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, dot, norm, over, times};
use crate::objective::{InterceptPart, InterceptUpdate, Objective};
use crate::summary::MAX_SIDE;

/// K over the columns that are penalised, from an `f32` product if `rough`.
pub(crate) fn kernel(objective: &Objective<'_>, rough: bool) -> Result<Mat> {
    let rows = objective.summary.shape.rows;
    within_limit("the side of the kernel matrix", rows, MAX_SIDE, "use the cg solver")?;
    let scales: Vec<f64> = inverse_penalties(objective).iter().map(|value| value.sqrt()).collect();
    objective.summary.wide(|wide| wide.kernel(&scales, rough))
}

/// The diagonal of A⁺.
pub(super) fn inverse_penalties(objective: &Objective<'_>) -> Vec<f64> {
    objective.penalties.iter().map(|&a| if a > 0.0 { a.recip() } else { 0.0 }).collect()
}

pub(crate) struct Dual<'a> {
    objective: &'a Objective<'a>,
    wide: &'a Wide<'a>,
    projection: Projection,
    factor: Factor,
    /// The estimated relative error of a solve.
    pub error: f64,
    trace: f64,
    update: InterceptUpdate,
    /// What a unit of ν/α takes from a, and what it adds to β, which is αM⁻¹x̄.
    mean_response: (Vec<f64>, Vec<f64>),
}

impl<'a> Dual<'a> {
    /// `None` if K + αI is singular. Unpenalised columns need a free intercept.
    pub fn new(
        objective: &'a Objective<'a>,
        wide: &'a Wide<'a>,
        alpha: f64,
        (mut kernel, rough): (Mat, bool),
    ) -> Result<Option<Self>> {
        let (summary, projection) =
            (&objective.summary, Projection::new(objective, wide, &mut kernel)?);
        let trace = projection.deflate(&mut kernel, &wide.roots, 1.0);
        (0..kernel.rows()).for_each(|i| kernel[(i, i)] += alpha);
        let Some(factor) = Factor::in_place(&summary.context, kernel) else { return Ok(None) };
        let magnified = (projection.removed / (trace + alpha)).max(1.0) * factor.condition;
        let error =
            magnified * if rough { ROUGH_EPSILON } else { f64::EPSILON } + 10.0 * projection.error;
        let (weight, variance) =
            (summary.moments.weight / alpha, objective.intercept.variance(1.0));
        let (update, mean_response) =
            (InterceptUpdate::new(weight, variance, || 0.0), Default::default());
        let mut dual =
            Dual { objective, wide, projection, factor, error, trace, update, mean_response };
        if variance.is_finite() {
            let mut beta = over(summary.feature_means(), &objective.penalties);
            let (whole, image) =
                (summary.mean_fit(&beta), wide.times(&Mat::from_rows(beta.len(), [&beta]))?);
            let (taken, seen) = dual.solve(image)?;
            add_scaled(&mut beta, -1.0, seen.as_slice());
            // x̄·β as a sum of squares. What cancelled on the way to it is lost.
            let leverage = dual.squared_norm(&beta) + alpha * norm(taken.as_slice()).powi(2);
            dual.error *= (whole / leverage).sqrt().max(1.0);
            dual.update = InterceptUpdate::new(weight, variance, || leverage);
            dual.mean_response = (taken.into_vec(), beta);
        }
        Ok(Some(dual))
    }

    /// a and β for each row y.
    fn solve(&self, mut rows: Mat) -> Result<(Mat, Mat)> {
        let (context, projection) = (&self.objective.summary.context, &self.projection);
        let along = projection.split(context, &mut rows);
        self.factor.solve(context, &mut rows);
        projection.split(context, &mut rows);
        let mut betas = self.wide.transpose_times(&rows)?;
        betas.scale_columns(&inverse_penalties(self.objective));
        for (k, own) in projection.coefficients(context, along, &rows).iter_rows().enumerate() {
            projection.columns.iter().zip(own).for_each(|(&j, &value)| betas[(k, j)] = value);
        }
        Ok((rows, betas))
    }

    fn squared_norm(&self, beta: &[f64]) -> f64 {
        dot(&times(beta, beta), &self.objective.penalties)
    }

    /// The change in β that removes the `residuals` y − Xβ − αa, and `means` from the mean
    /// residuals. It updates `duals`, and the `levels`, whose multipliers are ν/α, to match.
    pub fn correct(
        &self,
        residuals: Mat,
        means: &[f64],
        levels: &mut [InterceptPart],
        duals: &mut Mat,
    ) -> Result<Mat> {
        let (changes, mut betas) = self.solve(residuals)?;
        add_scaled(duals.as_mut_slice(), 1.0, changes.as_slice());
        for (k, level) in levels.iter_mut().enumerate() {
            let change =
                self.update.apply(means[k] - self.objective.summary.mean_fit(betas.row(k)), level);
            add_scaled(duals.row_mut(k), -change, &self.mean_response.0);
            add_scaled(betas.row_mut(k), change, &self.mean_response.1);
        }
        Ok(betas)
    }

    /// The relative rounding of β = A⁻¹(Xᵀa + x̄ν/α). It falls partly where X cannot see it, beyond
    /// the reach of refinement, and counts when a is huge, as for repeated rows at a tiny α.
    pub fn rounding(&self, dual: &[f64], beta: &[f64], level: InterceptPart) -> f64 {
        let means = self.objective.summary.feature_means();
        let mean_term = match level.multiplier {
            0.0 => 0.0,
            scaled => scaled.abs() * dot(means, &over(means, &self.objective.penalties)).sqrt(),
        };
        f64::EPSILON * ((self.trace + self.projection.removed).sqrt() * norm(dual) + mean_term)
            / self.squared_norm(beta).sqrt()
    }
}
