//! The intercept, kept out of the solvers.
//!
//! A penalised or absent intercept adds κ(ȳ − x̄·β)² to the centred problem. Added into XᵀX it
//! would swamp the spread of columns with large means, so it is applied by Sherman–Morrison.

use super::{Intercept, Problem};
use crate::error::{Result, same_size};
use crate::linalg::Mat;
use crate::linalg::vector::add_scaled;
use crate::solver::{Case, Solution};

/// Means are large when Σ(x̄/s)² is above this.
const LARGE_MEANS: f64 = 1e6;

impl Problem<'_> {
    /// κ: 0 for a free intercept, nα/(n + α) for a penalised one, and n for none.
    pub fn kappa(&self, alpha: f64) -> f64 {
        match self.intercept {
            Intercept::Free => 0.0,
            Intercept::Penalized => alpha * self.intercept_share(alpha),
            Intercept::None => self.moments.weight,
        }
    }

    /// The share of ȳ − x̄·β that the intercept takes.
    pub(crate) fn intercept_share(&self, alpha: f64) -> f64 {
        match self.intercept {
            Intercept::Free => 1.0,
            Intercept::Penalized => self.moments.weight / (self.moments.weight + alpha),
            Intercept::None => 0.0,
        }
    }

    /// Completes a minimiser `coefficients` with its intercept.
    pub fn solution(&self, case: Case, coefficients: Vec<f64>) -> Result<Solution> {
        same_size("coefficients from the solver", self.shape.features, coefficients.len())?;
        let misfit = self.moments.centre.misfit(case.target, 0.0, &coefficients);
        let intercept = self.intercept_share(case.alpha) * misfit + 0.0;
        Ok(Solution::new(
            coefficients,
            intercept,
            self.kappa(case.alpha) / self.moments.weight * misfit,
        ))
    }

    /// The solution on which the intercept's constraint acts with `force`, κ(ȳ − x̄·β).
    ///
    /// Large means turn a tiny error in β into a large one in every prediction. The force says
    /// what x̄·β must be, so β takes the shortest step, on standardised columns, to agree.
    pub(crate) fn pinned_solution(
        &self,
        target: usize,
        mut beta: Vec<f64>,
        intercept: f64,
        force: f64,
    ) -> Solution {
        let mean_residual = force / self.moments.weight;
        if self.intercept != Intercept::Free {
            let terms = self.feature_means().iter().zip(self.squares());
            let step: Vec<f64> = terms
                .map(|(mean, &square)| if square > 0.0 { mean / square } else { 0.0 })
                .collect();
            let reach = self.mean_fit(&step);
            if reach * self.moments.weight > LARGE_MEANS && reach.is_finite() {
                let gap = self.moments.centre.misfit(target, intercept, &beta) - mean_residual;
                // A gap within the rounding of these terms says nothing about β.
                if gap.abs() > 2.0 * f64::EPSILON * (intercept.abs() + mean_residual.abs()) {
                    add_scaled(&mut beta, gap / reach, &step);
                }
            }
        }
        Solution::new(beta, intercept, mean_residual)
    }

    /// Solves each case with `minimise`, in parallel, and adds the intercepts.
    pub fn solve_each(
        &self,
        cases: &[Case],
        minimise: impl Fn(Case) -> Result<Vec<f64>> + Sync,
    ) -> Result<Vec<Solution>> {
        let flops = 100 * cases.len().saturating_mul(self.shape.features.pow(2));
        self.context.threads.map(cases, flops, |&case| self.solution(case, minimise(case)?))
    }

    /// Completes a linear solver's answers to the centred equations, whatever the intercept.
    ///
    /// With M = XᵀX + αA, `free` is M⁻¹Xᵀy. If κ is not 0, `lever` must be M⁻¹x̄.
    pub fn linear_solution(
        &self,
        case: Case,
        mut free: Vec<f64>,
        lever: &[f64],
    ) -> Result<Solution> {
        same_size("coefficients from the solver", self.shape.features, free.len())?;
        let misfit = self.moments.centre.misfit(case.target, 0.0, &free);
        let mut force = 0.0;
        let intercept = self.pin(case.alpha, &mut free, lever, misfit, &mut force);
        Ok(self.pinned_solution(case.target, free, intercept, force))
    }

    /// Moves `beta`, whose mean residual is `misfit`, along `lever` to where the intercept leaves
    /// it, and returns that intercept. `force` is κ(ȳ − x̄·β): what has been applied so far.
    pub(crate) fn pin(
        &self,
        alpha: f64,
        beta: &mut [f64],
        lever: &[f64],
        misfit: f64,
        force: &mut f64,
    ) -> f64 {
        if self.kappa(alpha) == 0.0 {
            return misfit;
        }
        let give = if self.intercept == Intercept::Penalized { alpha.recip() } else { 0.0 };
        let softness = self.moments.weight.recip() + give;
        let more = (misfit - *force * softness) / (softness + self.mean_fit(lever));
        add_scaled(beta, more, lever);
        *force += more;
        *force * give + 0.0
    }

    /// The rows Xᵀy for the target of each case.
    pub(crate) fn crosses(&self, cases: &[Case]) -> Result<Mat> {
        let rows: Result<Vec<_>> = cases.iter().map(|case| self.cross(case.target)).collect();
        Ok(Mat::from_rows(self.shape.features, rows?))
    }
}
