//! Iterative refinement: solve again for what the residuals say is missing.
//!
//! The correction δ solves the same problem with Xᵀy replaced by Xᵀr − αAβ, and ȳ by r̄.
//! The force of the intercept is carried along, which keeps that right-hand side small.

use super::{Case, Problem};
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, largest};
use crate::pass::{Precision, Residuals};

/// A solve with an estimated relative error up to this is a safe basis for refinement.
pub(super) const REFINABLE: f64 = 1e-4;
/// The same for an `f32` product, whose error estimate is far from tight.
pub(super) const ROUGH_REFINABLE: f64 = 3e-2;
pub(super) const ROUGH_EPSILON: f64 = f32::EPSILON as f64 / 2.0;
const MAX_STEPS: usize = 10;
/// Up to this many products, a precise pass takes about 0.1 ms.
const CHEAP_PRODUCTS: usize = 100_000;
/// And up to this many, about 20 ms.
const AFFORDABLE_PRODUCTS: usize = 20_000_000;

/// The rows × features × cases of a pass for the residuals.
fn products(problem: &Problem<'_>, cases: usize) -> usize {
    (problem.shape().rows * problem.shape().features).saturating_mul(cases)
}

/// Whether digits beyond the promise are nearly free.
pub(super) fn is_cheap(problem: &Problem<'_>, cases: usize) -> bool {
    problem.polish && problem.source.is_some() && products(problem, cases) <= CHEAP_PRODUCTS
}

/// Whether a precise pass costs no more than a QR factorisation, or little in any case.
pub(super) fn is_affordable(problem: &Problem<'_>, cases: usize) -> bool {
    let few = cases <= (problem.shape().side() / 8).max(4);
    problem.source.is_some() && (few || products(problem, cases) <= AFFORDABLE_PRODUCTS)
}

/// Judges refinement by the relative size of its steps.
pub(super) struct Progress {
    /// A bound on the factor by which a step shrinks the error.
    contraction: f64,
    goal: f64,
    last: f64,
    steps: usize,
}

#[derive(PartialEq)]
pub(super) enum Verdict {
    Continue,
    Converged,
    /// The steps have stopped shrinking: they are rounding noise, or diverge.
    Stalled,
}

impl Progress {
    pub fn new(contraction: f64, goal: f64) -> Self {
        Progress { contraction, goal, last: f64::INFINITY, steps: 0 }
    }

    pub fn judge(&mut self, step: f64) -> Verdict {
        let ratio = step / std::mem::replace(&mut self.last, step);
        self.steps += 1;
        if step * self.contraction.max(step).max(ratio).min(1.0) <= self.goal {
            Verdict::Converged
        } else if ratio < 0.5 && self.steps < MAX_STEPS {
            Verdict::Continue
        } else {
            Verdict::Stalled
        }
    }
}

/// The largest relative size of a row of `changes` beside that of `betas`. NaN counts as infinite.
pub(super) fn relative_size(problem: &Problem<'_>, changes: &Mat, betas: &Mat) -> f64 {
    if !(changes.is_finite() && betas.is_finite()) {
        return f64::INFINITY;
    }
    let size = |(change, beta)| problem.standard_norm(change) / problem.standard_norm(beta);
    largest(changes.iter_rows().zip(betas.iter_rows()).map(size))
}

/// Refines `betas`, a row for each case, and says whether they are now within the tolerance.
///
/// `correct(gradients, mean_residuals, forces)` returns the corrections, and updates the forces.
pub(super) fn refine(
    problem: &Problem<'_>,
    cases: &[Case],
    (betas, forces): (&mut Mat, &mut [f64]),
    (contraction, precision): (f64, Precision),
    mut correct: impl FnMut(Mat, &[f64], &mut [f64]) -> Result<Mat>,
) -> Result<bool> {
    let goal = if is_cheap(problem, cases.len()) { f64::EPSILON / 8.0 } else { problem.tolerance };
    let mut progress = Progress::new(contraction, goal);
    let targets: Vec<usize> = cases.iter().map(|case| case.target).collect();
    let constant: Vec<usize> = (0..betas.cols()).filter(|&j| problem.squares()[j] == 0.0).collect();
    loop {
        let Residuals { mut pull, means } = residuals(problem, betas, &targets, forces, precision)?;
        for (k, case) in cases.iter().enumerate() {
            // A constant column has no part in the residuals, not even by rounding.
            constant.iter().for_each(|&j| pull[(k, j)] = forces[k] * problem.means[j]);
            let terms = pull.row_mut(k).iter_mut().zip(betas.row(k)).zip(problem.penalties());
            terms.for_each(|((pull, beta), a)| *pull -= case.alpha * a * beta);
        }
        let changes = correct(pull, &means, forces)?;
        add_scaled(betas.as_mut_slice(), 1.0, changes.as_slice());
        let step = relative_size(problem, &changes, betas);
        match progress.judge(step) {
            Verdict::Continue => {}
            Verdict::Converged => return Ok(true),
            Verdict::Stalled => return Ok(step <= problem.tolerance),
        }
    }
}

/// From the rows, or where there are none from the R factor.
fn residuals(
    problem: &Problem<'_>,
    betas: &Mat,
    targets: &[usize],
    forces: &[f64],
    precision: Precision,
) -> Result<Residuals> {
    if let Ok(rows) = problem.rows("refinement") {
        return rows.residuals(betas, targets, (forces, problem.moments.weight), precision);
    }
    let (root, p) = (problem.root()?, betas.cols());
    let gap = |k: usize, i: usize| root[(i, p + targets[k])] - dot(&root.row(i)[..p], betas.row(k));
    let gaps = Mat::from_fn(betas.rows(), root.rows(), gap);
    let mean = |(beta, &target)| problem.moments.centre.misfit(target, 0.0, beta);
    let residuals = Residuals {
        pull: problem.context.product(gaps.view(), root.view().col_range(0..p)),
        means: betas.iter_rows().zip(targets).map(mean).collect(),
    };
    Ok(residuals.forced(&problem.moments.centre, forces))
}
