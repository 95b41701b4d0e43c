//! What is minimised: a summary of the rows, the diagonal of A, and the intercept.

mod form;
mod intercept;
mod matrix;
mod standard;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use form::Form;
pub(crate) use intercept::{InterceptPart, InterceptUpdate};
pub use matrix::PenaltyMatrix;
pub(crate) use standard::Standard;

use crate::design::Response;
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot};
use crate::summary::{Moments, Summary};

/// One target at one penalty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    /// α, finite and not negative.
    pub alpha: f64,
    /// The column of Y.
    pub target: usize,
}

impl Case {
    /// Every α for the first target, then for the second, and so on.
    pub(crate) fn grid(targets: usize, alphas: &[f64]) -> Vec<Case> {
        (0..targets)
            .flat_map(|target| alphas.iter().map(move |&alpha| Case { alpha, target }))
            .collect()
    }

    /// Each target at its own α.
    pub(crate) fn each(alphas: &[f64]) -> Vec<Case> {
        alphas.iter().enumerate().map(|(target, &alpha)| Case { alpha, target }).collect()
    }
}

/// How the intercept is treated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Intercept {
    /// Fitted and not penalised.
    #[default]
    Free,
    /// Shrunk like the coefficient of a column of ones.
    Penalized,
    /// Fixed at 0: a fit through the origin.
    None,
}

/// ‖Xβ − y‖² + κ(ȳ − x̄·β)² + αβᵀAβ on centred rows, for any α and target.
#[derive(Clone)]
pub(crate) struct Objective<'a> {
    pub summary: Arc<Summary<'a>>,
    pub intercept: Intercept,
    /// The diagonal of A. An infinite entry leaves its column out.
    pub penalties: Vec<f64>,
    /// How the rows and the coefficients differ from the caller's, if they do.
    pub standard: Option<Arc<Standard>>,
}

/// The arithmetic of residuals.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Plain,
    Double,
}

impl Objective<'_> {
    /// The means and variances of the data as the caller gave it.
    pub fn given(&self) -> &Moments {
        self.standard.as_ref().map_or(&self.summary.moments, |standard| &standard.given)
    }

    /// What R² is measured against.
    pub fn target_variance(&self, target: usize) -> f64 {
        self.given().variance(self.summary.shape.features + target)
    }

    /// The diagonal of αA.
    pub fn shifts(&self, alpha: f64) -> Vec<f64> {
        self.penalties.iter().map(|a| alpha * a).collect()
    }

    /// ‖xⱼ‖²/aⱼ for each column: the α that would halve its coefficient if it stood alone.
    pub fn grades(&self) -> Vec<f64> {
        let terms = self.summary.squares().iter().zip(&self.penalties);
        terms.map(|(&square, a)| if square > 0.0 { square / a } else { 0.0 }).collect()
    }

    /// This objective with `columns` left out.
    pub fn without(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        let mut rest = self.clone();
        columns.into_iter().for_each(|j| rest.penalties[j] = f64::INFINITY);
        rest
    }

    /// What each row of `betas` leaves of the normal equations, Xᵀ(y − Xβ) + νx̄ − αAβ, and the
    /// mean of y − Xβ. They come from the rows, or where there are none from the R factor.
    pub fn residuals(
        &self,
        cases: &[Case],
        (betas, levels): (&Mat, &[InterceptPart]),
        precision: Precision,
    ) -> Result<(Mat, Vec<f64>)> {
        let (summary, p) = (&*self.summary, betas.cols());
        let targets: Vec<usize> = cases.iter().map(|case| case.target).collect();
        let multipliers: Vec<f64> = levels.iter().map(|level| level.multiplier).collect();
        let mean = |(beta, &target)| summary.moments.centre.misfit(target, 0.0, beta);
        let mut means: Vec<f64> = betas.iter_rows().zip(&targets).map(mean).collect();
        let precise = summary.design().filter(|_| precision == Precision::Double);
        let mut residuals = match (precise, summary.design()) {
            (Some(rows), _) => {
                add_scaled(&mut means, -summary.moments.weight.recip(), &multipliers);
                rows.precise_residuals(betas, &targets, &multipliers, &mut means)?
            }
            (_, Some(rows)) => rows.normal_residuals(betas, Response::Targets(&targets))?.0,
            _ => {
                let root = &summary.root()?.rows;
                let gap = |k, i| root[(i, p + targets[k])] - dot(&root.row(i)[..p], betas.row(k));
                let gaps = Mat::from_fn(betas.rows(), root.rows(), gap);
                summary.context.product(gaps.view(), root.view().col_range(0..p))
            }
        };
        for (k, case) in cases.iter().enumerate() {
            for (j, residual) in residuals.row_mut(k).iter_mut().enumerate() {
                // A constant column has no part in the centred rows, not even by rounding.
                if summary.squares()[j] == 0.0 {
                    *residual = multipliers[k] * summary.means[j];
                } else if precise.is_none() {
                    *residual += multipliers[k] * summary.means[j];
                }
                *residual -= case.alpha * self.penalties[j] * betas[(k, j)];
            }
        }
        Ok((residuals, means))
    }
}
