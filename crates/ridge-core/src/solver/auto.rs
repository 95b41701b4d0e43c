//! The default solver: the fastest route whose estimated error keeps the promise.

use super::{
    Case, Cg, Depth, Problem, Shape, Solution, Solver, by_alpha, credited, direct, dual,
    least_alpha, spectral,
};
use crate::error::{Error, Result};
use crate::linalg::vector::smallest;

/// An eigendecomposition costs more than this many Cholesky factorisations.
const FEW_ALPHAS: usize = 8;

/// Coefficients within 1e-9 of the exact solution, or at the limit that `f64` inputs allow.
///
/// It factors XᵀX (XXᵀ when wide), by Cholesky for a few α and by eigendecomposition for many.
/// Where the estimated error is too large it refines, or moves to the SVD of the R factor.
/// Data that is too large for any of these goes to [`Cg`], and so does sparse data at a few α where
/// that is faster and provably as accurate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Auto;

impl Solver for Auto {
    fn name(&self) -> &'static str {
        "auto"
    }

    fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
        let shape = problem.shape();
        if (!shape.is_direct() || problem.follows_iterative) && problem.source.is_some() {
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
            || problem.known_spectrum(problem.tolerance, least_alpha(cases)).is_some()
        {
            return by_spectrum(cases);
        }
        by_alpha(cases, |cases| {
            if cg_may_pay(shape)
                && let Some(solutions) = certified_cg(problem, cases)?
            {
                return Ok(credited("cg", solutions));
            }
            if !gram_is_wasteful && let Some(solutions) = direct::by_cholesky(problem, cases)? {
                return Ok(credited("cholesky", solutions));
            }
            by_spectrum(cases)
        })
    }

    fn depth(&self, shape: Shape, one_fit: bool) -> Depth {
        match shape.gram_depth() {
            _ if one_fit && cg_may_pay(shape) => Depth::Marginals,
            Depth::Gram if one_fit && dual::rough_pays(shape) => Depth::RoughGram,
            depth => depth,
        }
    }

    fn is_plain_ridge(&self) -> bool {
        true
    }
}

/// Whether the factorisation would dwarf a few passes over the non-zeros.
fn cg_may_pay(shape: Shape) -> bool {
    shape.sparse && shape.side() > 200 + 50 * shape.targets
}

/// Conjugate gradients at one α, if they reach the promise in less time than a factorisation.
///
/// With M scaled to a unit diagonal, its eigenvalues are at least μ = min αaⱼ/Mⱼⱼ. So the error is
/// at most the scaled residual over μ.
fn certified_cg(problem: &Problem<'_>, cases: &[Case]) -> Result<Option<Vec<Solution>>> {
    const ATTAINABLE: f64 = 5e-15;
    let (shape, shifts) = (problem.shape(), problem.shifts(cases[0].alpha));
    let diagonal: Vec<f64> =
        problem.squares().iter().zip(&shifts).map(|(square, shift)| square + shift).collect();
    let tolerance =
        problem.tolerance * smallest(shifts.iter().zip(&diagonal).map(|(shift, all)| shift / all));
    if tolerance < ATTAINABLE || shifts.contains(&0.0) {
        return Ok(None);
    }
    let stored = problem.rows("")?.source.sparse_row_length().unwrap_or(shape.features);
    let step_flops = 100 * (shape.rows * stored + shape.features) * cases.len();
    let max_iterations = Some(shape.side().pow(3) / 3 / step_flops);
    let solutions = match (Cg { tolerance, max_iterations }).solve(problem, cases) {
        Err(Error::NotConverged { .. }) => return Ok(None),
        other => other?,
    };
    // The residual was relative to Xᵀy, and the promise, ten times the tolerance, is relative to β.
    for (case, solution) in cases.iter().zip(&solutions) {
        let right: f64 =
            problem.cross(case.target)?.iter().zip(&diagonal).map(|(b, m)| b * b / m).sum();
        if right.sqrt() > 10.0 * problem.standard_norm(&solution.coefficients) {
            return Ok(None);
        }
    }
    Ok(Some(solutions))
}
