//! Solving at one α from a triangular factor of M = XᵀX + αA.

use super::refine::{self, REFINABLE, ROUGH_EPSILON, ROUGH_REFINABLE};
use super::{Case, Problem, Solution};
use crate::error::{Result, within_limit};
use crate::linalg::Mat;
use crate::linalg::triangular::Factor;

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
        let (mut intercepts, mut forces) = (vec![0.0; cases.len()], vec![0.0; cases.len()]);
        let mut error = self.error();
        for (k, case) in cases.iter().enumerate() {
            let misfit = problem.moments.centre.misfit(case.target, 0.0, betas.row(k));
            let free =
                if self.lever.is_empty() { 0.0 } else { problem.standard_norm(betas.row(k)) };
            intercepts[k] = self.pin(betas.row_mut(k), misfit, &mut forces[k]);
            if free > 0.0 {
                // Moving far from the free solution cancels digits.
                error = error.max(self.error() * free / problem.standard_norm(betas.row(k)));
            }
        }
        let doubtful = error > problem.tolerance || self.origin != Origin::Gram;
        if doubtful && self.origin == Origin::Gram && !refine::is_affordable(problem, cases.len()) {
            return Ok(None);
        }
        let settled =
            || (0..cases.len()).all(|k| self.is_settled(cases[k], betas.row(k), intercepts[k]));
        if doubtful || (refine::is_cheap(problem, cases.len()) && !settled()) {
            let how = match self.origin {
                Origin::RoughGram => (error, Precision::Plain),
                Origin::Gram => (error, Precision::Double),
                // The first solve, through RᵀR, is worse than the later steps.
                Origin::Root => (1.0, Precision::Double),
            };
            let correct = |gradients, means: &[f64], forces: &mut [f64]| {
                let mut changes = self.inverse_times(gradients);
                for (k, intercept) in intercepts.iter_mut().enumerate() {
                    let misfit = means[k] - problem.mean_fit(changes.row(k));
                    *intercept = self.pin(changes.row_mut(k), misfit, &mut forces[k]);
                }
                Ok(changes)
            };
            let converged =
                refine::refine(problem, cases, (&mut betas, &mut forces), how, correct)?;
            // Without rows, the steps from QR stall at its own accuracy, which is all there is.
            if !converged && doubtful && (self.origin != Origin::Root || problem.source.is_some()) {
                return Ok(None);
            }
        }
        let solution = |(k, case): (usize, &Case)| {
            problem.pinned_solution(case.target, betas.row(k).to_vec(), intercepts[k], forces[k])
        };
        Ok(Some(cases.iter().enumerate().map(solution).collect()))
    }

    /// Whether a solution already has all but its last digit or two: the factor is well
    /// conditioned, and neither Xᵀy nor the intercept is a small difference of large terms.
    fn is_settled(&self, case: Case, beta: &[f64], intercept: f64) -> bool {
        const CANCELLATION: f64 = 64.0;
        let (problem, shape) = (self.problem, self.problem.shape());
        let terms: f64 =
            problem.feature_means().iter().zip(beta).map(|(mean, beta)| (mean * beta).abs()).sum();
        let spread = problem.moments.squares[shape.features + case.target].sqrt();
        self.error() <= 4e-15
            && self.lever.is_empty()
            && !shape.sparse
            && terms <= CANCELLATION * intercept.abs()
            && spread <= CANCELLATION * problem.standard_norm(beta)
    }

    fn pin(&self, beta: &mut [f64], misfit: f64, force: &mut f64) -> f64 {
        self.problem.pin(self.alpha, beta, &self.lever, misfit, force)
    }
}
