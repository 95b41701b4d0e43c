//! Ways to minimise the objective, and the trait for adding one.

mod bounded;
mod builtin;
mod direct;
mod elimination;
mod estimate;
mod holding;
mod iterative;
mod problem;
mod run;
mod spectra;
mod together;
mod untied;

use std::sync::Arc;

pub use bounded::Bounded;
pub use builtin::{Auto, Cg, Cholesky, Eigen, Qr, Svd, named};
pub use problem::Problem;

use crate::error::Result;
use crate::linalg::vector::{order_by, smallest};
pub use crate::objective::Case;
use crate::plan::Method;
pub use crate::summary::{Depth, Shape};

/// The answer to a [`Case`]. [`Problem::solution`] and its neighbours make one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// β, in the data's own units.
    pub coefficients: Vec<f64>,
    /// b.
    pub intercept: f64,
    /// ȳ − b − x̄·β, which is 0 for a free intercept. Where means are large, the rounding of β
    /// would swamp it if it were computed from that formula.
    pub mean_residual: f64,
    /// The steps that an iterative method took.
    pub iterations: usize,
    /// The method that ran, when the solver handed the case on.
    pub(crate) method: Option<&'static str>,
}

impl Solution {
    pub(crate) fn new(coefficients: Vec<f64>, intercept: f64, mean_residual: f64) -> Self {
        Solution { coefficients, intercept, mean_residual, iterations: 0, method: None }
    }

    fn is_finite(&self) -> bool {
        self.coefficients
            .iter()
            .fold(self.intercept.is_finite(), |all, beta| all & beta.is_finite())
    }
}

/// A way to minimise the objective of a [`Problem`].
///
/// Core validates the data and handles weights, standardising, the intercept, paths and k-fold
/// around it. This one minimises along one coordinate at a time:
///
/// ```
/// use ridge_core::Result;
/// use ridge_core::solver::{Case, Problem, Solution, Solver};
///
/// struct CoordinateDescent;
///
/// impl Solver for CoordinateDescent {
///     fn name(&self) -> &'static str {
///         "coordinate descent"
///     }
///
///     fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
///         problem.solve_each(cases, |case| {
///             let mut beta = vec![0.0; problem.shape().features];
///             let curvatures = problem.curvatures(case.alpha);
///             for j in (0..beta.len()).cycle().take(10_000).filter(|&j| curvatures[j] > 0.0) {
///                 beta[j] -= problem.gradient(case, &beta)?[j] / curvatures[j];
///             }
///             Ok(beta)
///         })
///     }
/// }
/// ```
pub trait Solver: Send + Sync {
    /// A short lower-case name, which models record.
    fn name(&self) -> &'static str;

    /// A solution for each case, in order. A path comes in one call, so work can be shared.
    fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>>;

    /// What the first pass over the rows should keep. Anything more costs a further pass.
    ///
    /// `one_fit` says that a single α will be solved, and nothing else asked of the problem.
    fn depth(&self, shape: Shape, _one_fit: bool) -> Depth {
        shape.gram_depth()
    }

    /// Whether the solutions are the unconstrained minimisers. Only then do leave-one-out, GCV,
    /// the evidence and degrees of freedom describe them; otherwise selection is by k-fold.
    ///
    /// A penalty matrix or a prior mean reaches a solver as a change of variables, which would
    /// alter any other objective. So those are refused unless this is true.
    fn is_plain_ridge(&self) -> bool {
        false
    }

    /// What a built-in solver asks of the planner.
    #[doc(hidden)]
    fn method(&self) -> Option<Method> {
        None
    }

    /// The built-in solver with bounds, if this is it.
    #[doc(hidden)]
    fn bounded(&self) -> Option<&Bounded> {
        None
    }
}

impl<S: Solver + ?Sized> Solver for Arc<S> {
    fn name(&self) -> &'static str {
        (**self).name()
    }

    fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
        (**self).solve(problem, cases)
    }

    fn depth(&self, shape: Shape, one_fit: bool) -> Depth {
        (**self).depth(shape, one_fit)
    }

    fn is_plain_ridge(&self) -> bool {
        (**self).is_plain_ridge()
    }

    fn method(&self) -> Option<Method> {
        (**self).method()
    }

    fn bounded(&self) -> Option<&Bounded> {
        (**self).bounded()
    }
}

/// Solves each group of cases that share a `key`, and restores the order.
fn by_group(
    cases: &[Case],
    key: impl Fn(&Case) -> u64,
    mut solve: impl FnMut(&[Case]) -> Result<Vec<Solution>>,
) -> Result<Vec<Solution>> {
    // Within a group the largest α comes first: it is the easiest, and a start for the next.
    let order = order_by(cases.len(), &|a, b| {
        key(&cases[a]).cmp(&key(&cases[b])).then(cases[b].alpha.total_cmp(&cases[a].alpha))
    });
    let mut solved = vec![None; cases.len()];
    for group in order.chunk_by(|&a, &b| key(&cases[a]) == key(&cases[b])) {
        let members: Vec<Case> = group.iter().map(|&k| cases[k]).collect();
        group.iter().zip(solve(&members)?).for_each(|(&k, one)| solved[k] = Some(one));
    }
    Ok(solved.into_iter().flatten().collect())
}

fn least_alpha(cases: &[Case]) -> f64 {
    smallest(cases.iter().map(|case| case.alpha))
}
