//! Solving at one α from a triangular factor of M = XᵀX + αA.

use super::refine::{self, REFINABLE, ROUGH_EPSILON, ROUGH_REFINABLE};
use super::{Case, Problem, Solution};
use crate::error::{Result, within_limit};
use crate::linalg::Mat;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::add_scaled;
use crate::moments::{MAX_SIDE, Products};
use crate::pass::Precision;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    RoughGram,
    Gram,
    Root,
}

pub(crate) struct Factored<'a> {
    problem: &'a Problem<'a>,
    alpha: f64,
    factor: Factor,
    origin: Origin,
    /// M⁻¹x̄, or nothing for a free intercept.
    lever: Vec<f64>,
}

/// The intercept of one case, and the force κ(ȳ − x̄·β) with which it acts on β.
#[derive(Clone, Copy, Default)]
struct Level {
    intercept: f64,
    force: f64,
}

impl<'a> Factored<'a> {
    /// From the `f32` product of the first pass, if there was one.
    pub(super) fn rough(problem: &'a Problem<'a>, alpha: f64) -> Option<Self> {
        let Products::RoughGram(gram) = &problem.moments.products else { return None };
        let factor = Factor::cholesky(&problem.context, gram, &problem.shifts(alpha))?;
        Self::new(problem, alpha, factor, Origin::RoughGram)
    }

    pub fn cholesky(problem: &'a Problem<'a>, alpha: f64) -> Result<Option<Self>> {
        let factor =
            Factor::cholesky(&problem.context, problem.products()?, &problem.shifts(alpha));
        Ok(factor.and_then(|factor| Self::new(problem, alpha, factor, Origin::Gram)))
    }

    pub fn qr(problem: &'a Problem<'a>, alpha: f64) -> Result<Option<Self>> {
        let (p, shifts) = (problem.shape().features, problem.shifts(alpha));
        within_limit("the side of the R factor", p, MAX_SIDE, "use the auto solver")?;
        problem.context.threads.check()?;
        let mut stack = problem.root()?.clone().keep_columns(p);
        stack.append(&Mat::from_fn(p, p, |i, j| if i == j { shifts[j].sqrt() } else { 0.0 }));
        let factor = Factor::qr(&problem.context, &stack);
        Ok(factor.and_then(|factor| Self::new(problem, alpha, factor, Origin::Root)))
    }

    /// `None` if refinement from this factor would not converge.
    fn new(problem: &'a Problem<'a>, alpha: f64, factor: Factor, origin: Origin) -> Option<Self> {
        let mut factored = Factored { problem, alpha, factor, origin, lever: Vec::new() };
        let limit = if origin == Origin::RoughGram { ROUGH_REFINABLE } else { REFINABLE };
        if factored.error() > limit {
            return None;
        }
        if problem.kappa(alpha) > 0.0 {
            let means = Mat::from_rows(problem.shape().features, [problem.feature_means()]);
            factored.lever = factored.inverse_times(means).into_vec();
        }
        Some(factored)
    }

    /// The estimated relative error that a step of refinement leaves.
    pub fn error(&self) -> f64 {
        match self.origin {
            Origin::RoughGram => ROUGH_EPSILON * self.factor.condition,
            Origin::Gram => f64::EPSILON * self.factor.condition,
            Origin::Root => f64::EPSILON * self.factor.condition.sqrt(),
        }
    }

    /// M⁻¹b for each row b.
    pub fn inverse_times(&self, mut rows: Mat) -> Mat {
        self.factor.solve(&self.problem.context, &mut rows);
        rows
    }

    /// `None` if the solutions cannot be made accurate.
    pub(super) fn solve(&self, cases: &[Case]) -> Result<Option<Vec<Solution>>> {
        let (problem, p) = (self.problem, self.problem.shape().features);
        let crosses = match (&problem.moments.products, self.origin) {
            (Products::RoughGram(gram), Origin::RoughGram) => {
                Mat::from_rows(p, cases.iter().map(|case| gram.row(p + case.target)))
            }
            _ => problem.crosses(cases)?,
        };
        let mut betas = self.inverse_times(crosses);
        let mut levels = vec![Level::default(); cases.len()];
        let mut error = self.error();
        for (k, case) in cases.iter().enumerate() {
            let misfit = problem.moments.centre.misfit(case.target, 0.0, betas.row(k));
            let free =
                if self.lever.is_empty() { 0.0 } else { problem.standard_norm(betas.row(k)) };
            self.pin(betas.row_mut(k), misfit, &mut levels[k]);
            if free > 0.0 {
                // Moving far from the free solution cancels digits.
                error = error.max(self.error() * free / problem.standard_norm(betas.row(k)));
            }
        }
        let doubtful = error > problem.tolerance || self.origin != Origin::Gram;
        if doubtful && self.origin == Origin::Gram && !refine::is_affordable(problem, cases.len()) {
            return Ok(None);
        }
        if doubtful || refine::is_cheap(problem, cases.len()) {
            let how = match self.origin {
                Origin::RoughGram => (error, Precision::Plain),
                Origin::Gram => (error, Precision::Double),
                // The first solve, through RᵀR, is worse than the later steps.
                Origin::Root => (1.0, Precision::Double),
            };
            let correct =
                |gradients, means: &[f64]| Ok(self.correct(gradients, means, &mut levels));
            let converged = refine::refine(problem, cases, &mut betas, how, correct)?;
            if !converged && doubtful && self.origin != Origin::Root {
                return Ok(None);
            }
        }
        let solution =
            |(beta, level): (&[f64], Level)| Solution::new(beta.to_vec(), level.intercept);
        Ok(Some(betas.iter_rows().zip(levels).map(solution).collect()))
    }

    /// A step of refinement. Carrying the force along keeps the right-hand side small.
    fn correct(&self, mut gradients: Mat, means: &[f64], levels: &mut [Level]) -> Mat {
        for (k, level) in levels.iter().enumerate() {
            add_scaled(gradients.row_mut(k), level.force, self.problem.feature_means());
        }
        let mut changes = self.inverse_times(gradients);
        for (k, level) in levels.iter_mut().enumerate() {
            let misfit = means[k] - self.problem.mean_fit(changes.row(k));
            self.pin(changes.row_mut(k), misfit, level);
        }
        changes
    }

    fn pin(&self, beta: &mut [f64], misfit: f64, level: &mut Level) {
        level.intercept = self.problem.pin(self.alpha, beta, &self.lever, misfit, &mut level.force);
    }
}
