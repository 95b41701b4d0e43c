//! Wide data at one α: solve (K + αI)a = y with K = XA⁻¹Xᵀ, and take β = A⁻¹Xᵀa.

use super::refine::{Progress, REFINABLE, ROUGH_EPSILON, ROUGH_REFINABLE, Verdict, relative_size};
use super::{Case, Problem, Shape, Solution};
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, dot, largest, norm, over, times};
use crate::pass::Wide;
use crate::problem::Intercept;

/// Whether halving the product's cost pays for the passes that refine it.
pub(super) fn rough_pays(shape: Shape) -> bool {
    !shape.sparse && shape.side() >= 320 + 24 * (shape.targets - 1)
}

/// `None` if the solutions cannot be made accurate.
pub(super) fn solve(problem: &Problem<'_>, cases: &[Case]) -> Result<Option<Vec<Solution>>> {
    let shape = problem.shape();
    // Near-square data has a poor condition number, and spends its time in the factorisation.
    let rough = problem.one_fit
        && problem.backend().has_gram_f32()
        && rough_pays(shape)
        && shape.features >= 2 * shape.rows;
    problem.wide(|wide| {
        let dual = Dual { problem, wide, cases };
        if rough
            && let Some(solutions) =
                dual.solve(wide.kernel(&problem.inverse_roots(), true)?, true)?
        {
            return Ok(Some(solutions));
        }
        dual.solve(problem.kernel()?.clone(), false)
    })
}

struct Dual<'a> {
    problem: &'a Problem<'a>,
    wide: &'a Wide<'a>,
    cases: &'a [Case],
}

impl Dual<'_> {
    fn is_free(&self) -> bool {
        self.problem.intercept == Intercept::Free
    }

    fn solve(&self, mut kernel: Mat, rough: bool) -> Result<Option<Vec<Solution>>> {
        let (problem, alpha) = (self.problem, self.cases[0].alpha);
        let centred: Vec<f64> = (0..kernel.rows()).map(|i| kernel[(i, i)]).collect();
        self.restore_means(&mut kernel)?;
        // Restoring the means cancels in a row that is near the origin.
        let cancelled = largest(
            centred.iter().enumerate().map(|(i, cell)| cell / (kernel[(i, i)] + alpha).abs()),
        );
        let trace: f64 = centred.iter().enumerate().map(|(i, cell)| cell.max(kernel[(i, i)])).sum();
        let shifts = vec![alpha; kernel.rows()];
        let Some(factor) = Factor::cholesky(&problem.context, &kernel, &shifts) else {
            return Ok(None);
        };
        let error = factor.condition
            * cancelled.max(1.0)
            * if rough { ROUGH_EPSILON } else { f64::EPSILON };
        if error > if rough { ROUGH_REFINABLE } else { REFINABLE } {
            return Ok(None);
        }
        let targets: Vec<usize> = self.cases.iter().map(|case| case.target).collect();
        let y = self.wide.targets().pick_rows(&targets);
        let mut duals = Mat::zeros(y.rows(), y.cols());
        let mut betas = Mat::zeros(y.rows(), problem.shape().features);
        // In f64 the steps also repair the rounding of Xᵀa, which the estimate does not cover.
        let mut progress = Progress::new(if rough { error } else { 1.0 }, problem.tolerance);
        for step in 0.. {
            let mut gaps = y.clone();
            if step > 0 {
                add_scaled(gaps.as_mut_slice(), -1.0, self.wide.to_rows(&betas)?.as_slice());
                add_scaled(gaps.as_mut_slice(), -alpha, duals.as_slice());
            }
            for (k, &target) in targets.iter().enumerate().filter(|_| !self.is_free()) {
                let misfit = problem.moments.centre.misfit(
                    target,
                    self.intercept(duals.row(k)),
                    betas.row(k),
                );
                add_scaled(gaps.row_mut(k), misfit, &self.wide.roots);
            }
            factor.solve(&problem.context, &mut gaps);
            add_scaled(duals.as_mut_slice(), 1.0, gaps.as_slice());
            let changes = self.coefficients(&gaps)?;
            add_scaled(betas.as_mut_slice(), 1.0, changes.as_slice());
            if step == 0 {
                if error <= problem.tolerance {
                    break;
                }
                continue;
            }

            match progress.judge(relative_size(problem, &changes, &betas)) {
                Verdict::Continue => {}
                Verdict::Converged => break,
                Verdict::Stalled => return Ok(None),
            }
        }
        // The rounding of Xᵀa falls partly where X cannot see it, beyond the reach of refinement.
        // That counts when a is huge, as it is for repeated rows at a tiny α.
        let is_sound = |(dual, beta): (&[f64], &[f64])| {
            let size = dot(&times(beta, beta), problem.penalties()).sqrt();
            f64::EPSILON * trace.sqrt() * norm(dual) <= problem.tolerance * size
        };
        if !duals.iter_rows().zip(betas.iter_rows()).all(is_sound) {
            return Ok(None);
        }
        let solution = |(k, &case): (usize, &Case)| match self.is_free() {
            true => problem.solution(case, betas.row(k).to_vec()),
            false => {
                let (beta, dual) = (betas.row(k).to_vec(), duals.row(k));
                let force = alpha * dot(dual, &self.wide.roots);
                Ok(problem.pinned_solution(case.target, beta, self.intercept(dual), force))
            }
        };
        self.cases.iter().enumerate().map(solution).collect::<Result<_>>().map(Some)
    }

    /// Centring left √w as a null vector. A free intercept lifts it to a typical eigenvalue;
    /// any other needs the kernel of the uncentred rows.
    fn restore_means(&self, kernel: &mut Mat) -> Result<()> {
        let (problem, roots, n) = (self.problem, &self.wide.roots, kernel.rows());
        let (corner, edge) = if self.is_free() {
            let typical = (0..n).map(|i| kernel[(i, i)]).sum::<f64>() / n as f64;
            (typical / problem.moments.weight, vec![0.0; n])
        } else {
            let scaled = over(problem.feature_means(), problem.penalties());
            let own = f64::from(problem.intercept == Intercept::Penalized);
            let corner = problem.mean_fit(&scaled) + own;
            (corner, self.wide.to_rows(&Mat::from_rows(scaled.len(), [scaled]))?.into_vec())
        };
        for i in 0..n {
            let cells = kernel.row_mut(i).iter_mut().zip(roots).zip(&edge);
            cells.for_each(|((cell, root), e)| {
                *cell += (corner * roots[i] + edge[i]) * root + roots[i] * e
            });
        }
        Ok(())
    }

    fn intercept(&self, dual: &[f64]) -> f64 {
        if self.problem.intercept == Intercept::Penalized {
            dot(dual, &self.wide.roots)
        } else {
            0.0
        }
    }

    fn coefficients(&self, duals: &Mat) -> Result<Mat> {
        let mut betas = self.wide.to_features(duals)?;
        for k in 0..duals.rows() {
            if !self.is_free() {
                let force = dot(duals.row(k), &self.wide.roots);
                add_scaled(betas.row_mut(k), force, self.problem.feature_means());
            }
            betas
                .row_mut(k)
                .iter_mut()
                .zip(self.problem.penalties())
                .for_each(|(beta, a)| *beta /= a);
        }
        Ok(betas)
    }
}
