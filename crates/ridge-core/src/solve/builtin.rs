//! The built-in solvers. Each names a method, and the planner does the rest.

use std::sync::Arc;

use super::{Case, Depth, Problem, Shape, Solution, Solver};
use crate::error::Result;
use crate::plan::{Method, Stop};

/// Coefficients within 1e-9 of the exact solution, or at the limit that `f64` inputs allow.
///
/// It factors XᵀX (XXᵀ when wide), by Cholesky for a few α and by eigendecomposition for many.
/// Where the estimated error is too large it refines, or moves to an SVD. Data that is too large for
/// any of these goes to conjugate gradients, and so does sparse data where they are faster.
#[derive(Clone, Copy, Debug, Default)]
pub struct Auto;

impl Auto {
    /// The same, with limits for data that is too large to factor: conjugate gradients stop at the
    /// relative residual `tolerance`, and fail after `max_iterations` steps.
    pub fn with_limits(tolerance: Option<f64>, max_iterations: Option<usize>) -> impl Solver {
        Limited(Stop { residual: tolerance, steps: max_iterations })
    }
}

struct Limited(Stop);

/// Factors XᵀX + αA, or XA⁻¹Xᵀ + αI when wide, for each α, and refines if need be.
/// Columns too nearly dependent for that are an error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cholesky;

/// One eigendecomposition of XᵀX, or of XA⁻¹Xᵀ when wide, for every α, refined if need be.
/// Columns too nearly dependent for that are an error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Eigen;

/// Factors X once and [R; √(αA)] for each α, and refines. It never squares the condition
/// number, but needs a unique solution.
#[derive(Clone, Copy, Debug, Default)]
pub struct Qr;

/// The SVD of X's R factor, for every α. The slowest of the four, and it solves anything.
#[derive(Clone, Copy, Debug, Default)]
pub struct Svd;

/// Conjugate gradients: one threaded pass over the rows per step, and O(p) memory.
///
/// It ends with a relative residual under `tolerance`, or with an error. Where rounding keeps the
/// residual above that, it ends with the accuracy of [`Auto`]. Along a path each α starts from the
/// solution for the next larger one.
#[derive(Clone, Copy, Debug)]
pub struct Cg {
    /// The bound on ‖Xᵀy − (XᵀX + αA)β‖ / ‖Xᵀy‖. The default is 1e-10.
    pub tolerance: f64,
    /// The most steps for one solve. The default is 1,000 and ten for each feature.
    pub max_iterations: Option<usize>,
}

impl Default for Cg {
    fn default() -> Self {
        Cg { tolerance: 1e-10, max_iterations: None }
    }
}

macro_rules! solvers {
    ($($solver:ident: $name:literal, $method:expr;)*) => {$(
        impl Solver for $solver {
            fn name(&self) -> &'static str {
                $name
            }

            fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
                problem.run($method(self), cases)
            }

            fn depth(&self, shape: Shape, one_fit: bool) -> Depth {
                $method(self).first_pass(shape, one_fit)
            }

            fn is_plain_ridge(&self) -> bool {
                true
            }

            fn method(&self) -> Option<Method> {
                Some($method(self))
            }
        }
    )*};
}

solvers! {
    Auto: "auto", |_| Method::Auto(Stop::default());
    Limited: "auto", |limited: &Limited| Method::Auto(limited.0);
    Cholesky: "cholesky", |_| Method::Cholesky;
    Eigen: "eigen", |_| Method::Eigen;
    Qr: "qr", |_| Method::Qr;
    Svd: "svd", |_| Method::Svd;
    Cg: "cg", |cg: &Cg| Method::Cg(Stop { residual: Some(cg.tolerance), steps: cg.max_iterations });
}

/// The built-in solver called `auto`, `cholesky`, `eigen`, `qr`, `svd` or `cg`.
pub fn named(name: &str) -> Option<Arc<dyn Solver>> {
    let all: [Arc<dyn Solver>; 6] = [
        Arc::new(Auto),
        Arc::new(Cholesky),
        Arc::new(Eigen),
        Arc::new(Qr),
        Arc::new(Svd),
        Arc::new(Cg::default()),
    ];
    all.into_iter().find(|solver| solver.name() == name)
}
