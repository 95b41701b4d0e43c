//! The four factorisations, each as a solver of its own.

use super::factored::Factored;
use super::refine::REFINABLE;
use super::{Case, Depth, Problem, Shape, Solution, Solver, by_alpha, dual, least_alpha, spectral};
use crate::error::{Error, Result};
use crate::problem::Intercept;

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

/// Solves cases that share one α. `None` if that cannot be done accurately.
pub(super) fn by_cholesky(problem: &Problem<'_>, cases: &[Case]) -> Result<Option<Vec<Solution>>> {
    problem.context.threads.check()?;
    if problem.has_dual() {
        return dual::solve(problem, cases);
    }
    if let Some(rough) = Factored::rough(problem, cases[0].alpha)
        && let Some(solutions) = rough.solve(cases)?
    {
        return Ok(Some(solutions));
    }
    Factored::cholesky(problem, cases[0].alpha)?.map_or(Ok(None), |factored| factored.solve(cases))
}

fn solve_cholesky(problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
    by_alpha(cases, |cases| by_cholesky(problem, cases)?.ok_or(refusal("cholesky", cases)))
}

fn solve_eigen(problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
    let alpha = least_alpha(cases);
    let spectrum = match problem.eigen_spectrum(problem.tolerance, alpha)? {
        // Refinement cannot correct a null space, or what a pinned intercept takes from one.
        None if problem.source.is_some() => {
            problem.eigen_spectrum(REFINABLE, alpha)?.filter(|spectrum| {
                let varying = problem.squares().iter().filter(|&&square| square > 0.0).count();
                spectrum.rank() == varying
                    || (problem.has_dual() && problem.intercept == Intercept::Free)
            })
        }
        found => found,
    };
    spectral::solve(problem, spectrum.ok_or(refusal("eigen", cases))?, cases)
}

fn solve_qr(problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
    by_alpha(cases, |cases| {
        let solved = Factored::qr(problem, cases[0].alpha)?.map(|factored| factored.solve(cases));
        solved.transpose()?.flatten().ok_or(refusal("qr", cases))
    })
}

fn solve_svd(problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
    spectral::solve(problem, problem.root_spectrum()?, cases)
}

fn refusal(solver: &'static str, cases: &[Case]) -> Error {
    Error::IllConditioned { solver, alpha: least_alpha(cases) }
}

macro_rules! direct_solvers {
    ($($solver:ident: $name:literal, $solve:ident, $depth:expr;)*) => {$(
        impl Solver for $solver {
            fn name(&self) -> &'static str {
                $name
            }

            fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
                $solve(problem, cases)
            }

            fn depth(&self, shape: Shape, _one_fit: bool) -> Depth {
                $depth(&shape)
            }

            fn is_plain_ridge(&self) -> bool {
                true
            }
        }
    )*};
}

direct_solvers! {
    Cholesky: "cholesky", solve_cholesky, Shape::gram_depth;
    Eigen: "eigen", solve_eigen, Shape::gram_depth;
    Qr: "qr", solve_qr, |_| Depth::Root;
    Svd: "svd", solve_svd, |_| Depth::Root;
}
