//! A triangular factor of M = XᵀX + αA at one α.

use super::ROUGH_EPSILON;
use super::elimination::{Elimination, Leverages};
use crate::error::{Result, within_limit};
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, dot, times};
use crate::linalg::{Context, Mat};
use crate::objective::{InterceptPart, InterceptUpdate, Objective};
use crate::summary::MAX_SIDE;

pub(crate) struct Triangular<'a> {
    objective: &'a Objective<'a>,
    context: Context,
    factor: Factor,
    /// What came before the factor, which is then that of a Schur complement.
    elimination: Option<Elimination<'a>>,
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
        context: &Context,
        alpha: f64,
        (gram, rough): (&Mat, bool),
    ) -> Option<Self> {
        let factor = Factor::cholesky(context, gram, &objective.shifts(alpha))?;
        let error = factor.condition * if rough { ROUGH_EPSILON } else { f64::EPSILON };
        Some(Self::new(objective, context, alpha, (factor, None), error))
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
            Self::new(objective, &summary.context, alpha, (factor, None), error)
        }))
    }

    /// With the indicators of sparse rows eliminated first. `None` if M is singular.
    pub fn by_elimination(
        objective: &'a Objective<'a>,
        context: &Context,
        alpha: f64,
    ) -> Result<Option<Self>> {
        let found = Elimination::new(objective, context, alpha)?;
        Ok(found.map(|(elimination, factor)| {
            let error = f64::EPSILON * factor.condition;
            Self::new(objective, context, alpha, (factor, Some(elimination)), error)
        }))
    }

    fn new(
        objective: &'a Objective<'a>,
        context: &Context,
        alpha: f64,
        (factor, elimination): (Factor, Option<Elimination<'a>>),
        error: f64,
    ) -> Self {
        let (summary, context, update) =
            (&objective.summary, context.clone(), objective.intercept_update(alpha, || 0.0));
        let mut this = Triangular {
            objective,
            context,
            factor,
            elimination,
            error,
            mean_response: Vec::new(),
            update,
        };
        this.update = objective.intercept_update(alpha, || {
            let means = Mat::from_rows(summary.shape.features, [summary.feature_means()]);
            this.mean_response = this.inverse_times(means).into_vec();
            summary.mean_fit(&this.mean_response)
        });
        this
    }

    /// M⁻¹b for each row b.
    pub fn inverse_times(&self, mut rows: Mat) -> Mat {
        match &self.elimination {
            Some(elimination) => elimination.solve(&self.context, &self.factor, &mut rows),
            None => self.factor.solve(&self.context, &mut rows),
        }
        rows
    }

    /// The diagonal of (M + κx̄x̄ᵀ)⁻¹.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let mut diagonal = match &self.elimination {
            Some(elimination) => elimination.inverse_diagonal(&self.context, &self.factor),
            None => self.factor.inverse_diagonal(&self.context),
        };
        let squares = times(&self.mean_response, &self.mean_response);
        add_scaled(&mut diagonal, -self.update.gain, &squares);
        diagonal
    }

    /// ln det(M + κx̄x̄ᵀ), up to a constant, for an intercept that is free or absent.
    pub fn log_determinant(&self) -> f64 {
        let levels = self.elimination.as_ref().map_or(0.0, Elimination::log_determinant);
        let update = if self.update.gain > 0.0 { -self.update.gain.ln() } else { 0.0 };
        self.factor.log_determinant() + levels + update
    }

    /// The diagonal of the hat matrix, if this came [`Triangular::by_elimination`]. Where the intercept is
    /// not free, each row loses w·u²·gain, with u = 1/n − (x − x̄)·M⁻¹x̄.
    pub fn leverages(&self) -> Result<Option<Leverages>> {
        let Some(elimination) = &self.elimination else { return Ok(None) };
        let (summary, mut leverages) =
            (&self.objective.summary, elimination.leverages(&self.context, &self.factor));
        if self.update.gain > 0.0 {
            let (rows, response) = (summary.rows("leverage")?, &self.mean_response);
            rows.source.in_memory(|panel| {
                let (x, mean) = rows.sparse_parts(&panel).expect("levels come from sparse rows");
                let level = summary.moments.weight.recip() + dot(mean, response);
                for (i, gap) in leverages.gaps.iter_mut().enumerate() {
                    *gap += panel.weight(i)
                        * self.update.gain
                        * (level - x.row_dot(panel.row(i), response)).powi(2);
                }
            });
        }
        Ok(Some(leverages))
    }

    /// The change in β that removes `residuals` from the normal equations and `means` from the
    /// mean residuals. It updates the `levels` to match.
    pub fn correct(&self, residuals: Mat, means: &[f64], levels: &mut [InterceptPart]) -> Mat {
        self.level(self.inverse_times(residuals), means, levels)
    }

    /// The same, from `changes` that are M⁻¹ times the residuals.
    pub fn level(&self, mut changes: Mat, means: &[f64], levels: &mut [InterceptPart]) -> Mat {
        for (k, level) in levels.iter_mut().enumerate() {
            let misfit = means[k] - self.objective.summary.mean_fit(changes.row(k));
            add_scaled(changes.row_mut(k), self.update.apply(misfit, level), &self.mean_response);
        }
        changes
    }
}
