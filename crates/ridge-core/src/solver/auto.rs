//! The default solver: the fastest route whose estimated error keeps the promise.

use super::{
    Case, Cg, Depth, Problem, Shape, Solution, Solver, by_alpha, credited, direct, dual,
    least_alpha, spectral,
};
use crate::error::Result;

/// An eigendecomposition costs more than this many Cholesky factorisations.
const FEW_ALPHAS: usize = 8;

/// Coefficients within 1e-9 of the exact solution, or at the limit that `f64` inputs allow.
///
/// It factors XᵀX (XXᵀ when wide), by Cholesky for a few α and by eigendecomposition for many.
/// Where the estimated error is too large it refines, or moves to the SVD of the R factor.
/// Data that is too large for any of these goes to [`Cg`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Auto;

impl Solver for Auto {
    fn name(&self) -> &'static str {
        "auto"
    }

    fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
        let shape = problem.shape();
        if !shape.is_direct() && problem.source.is_some() {
            return Ok(credited("cg", Cg::default().solve(problem, cases)?));
        }
        let by_spectrum = |cases: &[Case]| {
            let spectrum = problem.spectrum(problem.tolerance, least_alpha(cases))?;
            spectral::solve(problem, spectrum, cases)
        };
        let mut alphas: Vec<u64> = cases.iter().map(|case| case.alpha.to_bits()).collect();
        alphas.sort_unstable();
        alphas.dedup();
        let gram_is_wasteful = !problem.has_dual() && shape.features > 4 * shape.rows;
        if alphas.len() > FEW_ALPHAS
            || gram_is_wasteful
            || problem.known_spectrum(problem.tolerance, least_alpha(cases)).is_some()
        {
            return by_spectrum(cases);
        }
        by_alpha(cases, |cases| match direct::by_cholesky(problem, cases)? {
            Some(solutions) => Ok(credited("cholesky", solutions)),
            None => by_spectrum(cases),
        })
    }

    fn depth(&self, shape: Shape, one_fit: bool) -> Depth {
        match shape.gram_depth() {
            Depth::Gram if one_fit && dual::rough_pays(shape) => Depth::RoughGram,
            depth => depth,
        }
    }

    fn is_plain_ridge(&self) -> bool {
        true
    }
}
