//! The public view of one ridge problem.

use std::sync::OnceLock;

use super::spectra::DECOMPOSITIONS;
use super::{Case, Shape, Solution, Solver};
use crate::error::{Error, Result, same_size};
use crate::factor::Spectrum;
use crate::linalg::vector::add_scaled;
use crate::linalg::{Backend, Mat, MatRef};
use crate::objective::{Intercept, InterceptPart, Objective};
use crate::plan::{Grading, Job, Purpose};
use crate::summary::Summary;

/// What a [`Solver`](crate::Solver) is given. For each α and target y, its task is to
///
/// ```text
/// minimise over β:   ‖Xβ − y‖²  +  κ (ȳ − x̄·β)²  +  α Σ aⱼ βⱼ²
/// ```
///
/// where X and y are centred and multiplied by the root of the weights, and κ is what remains of
/// the intercept: 0 when it is free. The data is valid, and the aⱼ include any standardising.
pub struct Problem<'a> {
    pub(crate) objective: Objective<'a>,
    pub(crate) job: Job,
    pub(super) kernel: OnceLock<Mat>,
    /// `None` is one that has failed.
    pub(super) spectra: [OnceLock<Option<Spectrum>>; DECOMPOSITIONS.len()],
    pub(super) by_elimination: super::elimination::Record,
}

impl<'a> Problem<'a> {
    pub(crate) fn new(objective: Objective<'a>, purpose: Purpose) -> Self {
        let (summary, shape) = (&objective.summary, objective.summary.shape);
        let (grades, all_penalised) = (objective.grades(), !objective.penalties.contains(&0.0));
        let may_project = !all_penalised && objective.intercept == Intercept::Free;
        let job = Job {
            shape,
            purpose,
            has_rows: summary.source.is_some(),
            first_pass: summary.moments.depth(),
            has_f32: summary.context.backend.has_gram_f32(),
            grading: Grading::new(shape, &grades, all_penalised),
            projected: may_project.then(|| Grading::projected(shape, &grades)).flatten(),
        };
        let (kernel, spectra, by_elimination) = Default::default();
        Problem { objective, job, kernel, spectra, by_elimination }
    }

    pub(crate) fn summary(&self) -> &Summary<'a> {
        &self.objective.summary
    }

    /// The size of the problem.
    pub fn shape(&self) -> Shape {
        self.job.shape
    }

    /// The kernels that the caller chose.
    pub fn backend(&self) -> &dyn Backend {
        &*self.summary().context.backend
    }

    /// The aⱼ.
    pub fn penalties(&self) -> &[f64] {
        &self.objective.penalties
    }

    /// The diagonal of XᵀX. It is exactly 0 for a constant column.
    pub fn squares(&self) -> &[f64] {
        self.summary().squares()
    }

    /// The diagonal of XᵀX + κx̄x̄ᵀ + αA: half the objective's second derivatives.
    pub fn curvatures(&self, alpha: f64) -> Vec<f64> {
        let (kappa, terms) = (self.kappa(alpha), self.squares().iter().zip(self.feature_means()));
        terms
            .zip(self.penalties())
            .map(|((square, mean), a)| square + kappa * mean * mean + alpha * a)
            .collect()
    }

    /// κ: 0 for a free intercept, nα/(n + α) for a penalised one, and n for none.
    pub fn kappa(&self, alpha: f64) -> f64 {
        self.objective.intercept_update(alpha, || 0.0).gain
    }

    /// x̄.
    pub fn feature_means(&self) -> &[f64] {
        self.summary().feature_means()
    }

    /// ȳ for each target.
    pub fn target_means(&self) -> &[f64] {
        self.summary().target_means()
    }

    /// XᵀX.
    pub fn gram(&self) -> Result<MatRef<'_>> {
        Ok(self.summary().gram()?.view().row_range(0..self.shape().features))
    }

    /// Xᵀy for one target.
    pub fn cross(&self, target: usize) -> Result<&[f64]> {
        self.summary().cross(target)
    }

    /// Rows [R Z] with RᵀR = XᵀX and RᵀZ = XᵀY, from a QR factorisation.
    pub fn root(&self) -> Result<&Mat> {
        Ok(&self.summary().root()?.rows)
    }

    /// XᵀX·v: from the Gram matrix if that is at hand, and otherwise in one threaded pass.
    pub fn gram_times(&self, v: &[f64]) -> Result<Vec<f64>> {
        self.summary().gram_times(v)
    }

    /// Half the gradient of the objective at `beta`.
    pub fn gradient(&self, case: Case, beta: &[f64]) -> Result<Vec<f64>> {
        self.gradient_at(case, &self.solution(case, beta.to_vec())?)
    }

    /// As [`Problem::gradient`], and accurate even where means are large.
    pub fn gradient_at(&self, case: Case, solution: &Solution) -> Result<Vec<f64>> {
        let (beta, multiplier) =
            (&solution.coefficients, self.summary().moments.weight * solution.mean_residual);
        let mut gradient = self.gram_times(beta)?;
        add_scaled(&mut gradient, -1.0, self.cross(case.target)?);
        add_scaled(&mut gradient, -multiplier, self.feature_means());
        for (j, slope) in gradient.iter_mut().enumerate() {
            *slope += case.alpha * self.penalties()[j] * beta[j];
        }
        Ok(gradient)
    }

    /// Completes a minimiser `coefficients` with its intercept.
    pub fn solution(&self, case: Case, mut coefficients: Vec<f64>) -> Result<Solution> {
        let level = self.level(case, &mut coefficients, &[])?;
        Ok(Solution::new(
            coefficients,
            level.value,
            level.multiplier / self.summary().moments.weight,
        ))
    }

    /// Solves each case with `minimise`, in parallel, and adds the intercepts.
    pub fn solve_each(
        &self,
        cases: &[Case],
        minimise: impl Fn(Case) -> Result<Vec<f64>> + Sync,
    ) -> Result<Vec<Solution>> {
        let flops = 100 * cases.len().saturating_mul(self.shape().features.pow(2));
        self.summary()
            .context
            .threads
            .map(cases, flops, |&case| self.solution(case, minimise(case)?))
    }

    /// Completes a linear solver's answers to the centred equations, whatever the intercept.
    ///
    /// With M = XᵀX + αA, `free` is M⁻¹Xᵀy. If κ is not 0, `mean_response` must be M⁻¹x̄.
    pub fn linear_solution(
        &self,
        case: Case,
        mut free: Vec<f64>,
        mean_response: &[f64],
    ) -> Result<Solution> {
        let level = self.level(case, &mut free, mean_response)?;
        Ok(self.finish(case, free, level))
    }

    /// The level that goes with `beta`, which moves along `response`, if there is one.
    fn level(&self, case: Case, beta: &mut [f64], response: &[f64]) -> Result<InterceptPart> {
        same_size("coefficients from the solver", self.shape().features, beta.len())?;
        let leverage = || self.feature_means().iter().zip(response).map(|(mean, r)| mean * r).sum();
        let (misfit, mut level) = (
            self.summary().moments.centre.misfit(case.target, 0.0, beta),
            InterceptPart::default(),
        );
        let change =
            self.objective.intercept_update(case.alpha, leverage).apply(misfit, &mut level);
        if change != 0.0 {
            add_scaled(beta, change, response);
        }
        Ok(level)
    }

    /// The solution whose intercept is the value of `level`.
    pub(super) fn finish(&self, case: Case, mut beta: Vec<f64>, level: InterceptPart) -> Solution {
        self.objective.reconcile(case.target, &mut beta, level);
        Solution::new(beta, level.value + 0.0, level.multiplier / self.summary().moments.weight)
    }

    /// Runs `solver`, and refuses what no model may hold.
    pub(crate) fn solve_checked(
        &self,
        solver: &dyn Solver,
        cases: &[Case],
    ) -> Result<Vec<Solution>> {
        let solutions = solver.solve(self, cases)?;
        same_size("solutions from the solver", cases.len(), solutions.len())?;
        for solution in &solutions {
            same_size(
                "coefficients from the solver",
                self.shape().features,
                solution.coefficients.len(),
            )?;
            if !solution.is_finite() {
                return Err(Error::Numerical { step: "the solver" });
            }
        }
        Ok(solutions)
    }
}
