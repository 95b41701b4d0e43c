//! Refinement, and preconditioned conjugate gradients on one right-hand side.

use super::vector::{add_scaled, dot, simd};
use crate::error::Result;

const MAX_REFINEMENTS: usize = 10;

/// Iterative refinement. `correct` improves a solution, and returns the relative size of the
/// change. It is repeated until the error is within `goal`, or the changes stop shrinking.
///
/// `contraction` bounds the share of the error that a correction leaves. Returns the error left.
pub(crate) fn refine(
    contraction: f64,
    goal: f64,
    mut correct: impl FnMut() -> Result<f64>,
) -> Result<f64> {
    let mut last = f64::INFINITY;
    for _ in 0..MAX_REFINEMENTS {
        let change = correct()?;
        let ratio = change / std::mem::replace(&mut last, change);
        let left = change * contraction.max(change).max(ratio).min(1.0);
        if left <= goal {
            return Ok(left);
        }
        if ratio >= 0.5 || ratio.is_nan() {
            break;
        }
    }
    Ok(last)
}

/// A symmetric semi-definite matrix M, with a preconditioner P.
pub(crate) trait Operator {
    /// Mv.
    fn times(&self, v: &[f64]) -> Result<Vec<f64>>;

    /// P⁻¹r. Under a linear constraint, it first takes the constraint's multiplier out of r.
    fn precondition(&self, residual: &mut [f64]) -> Vec<f64>;
}

/// Moves `x`, whose residual b − Mx is `residual`, until `is_done(x, r, rᵀP⁻¹r)` or for `limit`
/// steps. Returns the steps taken, and whether it is done.
pub(crate) fn conjugate_gradients(
    operator: &impl Operator,
    (x, residual): (&mut [f64], &mut [f64]),
    limit: usize,
    mut is_done: impl FnMut(&[f64], &[f64], f64) -> bool,
) -> Result<(usize, bool)> {
    let (mut direction, mut previous) = (vec![0.0; x.len()], f64::INFINITY);
    for step in 0.. {
        let descent = operator.precondition(residual);
        let energy = dot(residual, &descent);
        let done = is_done(x, residual, energy);
        if done || step == limit {
            return Ok((step, done));
        }
        let turn = energy / std::mem::replace(&mut previous, energy);
        direction.iter_mut().zip(descent).for_each(|(d, descent)| *d = descent + turn * *d);
        let image = operator.times(&direction)?;
        let length = energy / dot(&direction, &image);
        if !(length.is_finite() && length > 0.0) {
            return Ok((step, false));
        }
        simd(
            #[inline(always)]
            || {
                add_scaled(x, length, &direction);
                add_scaled(residual, -length, &image);
            },
        );
    }
    unreachable!("the steps end at the limit")
}
