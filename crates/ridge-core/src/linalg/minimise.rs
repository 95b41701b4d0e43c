//! L-BFGS, for a smooth convex function whose variables are of about the same scale.

use std::collections::VecDeque;

use super::vector::{add_scaled, dot, norm, scale};

const MEMORY: usize = 12;
const STEPS: usize = 300;
const HALVINGS: usize = 30;

/// Goes downhill from `x` until the gradient's norm is under `tolerance`, or rounding stops it.
/// `evaluate` gives the value and the gradient.
pub(crate) fn minimise(
    mut x: Vec<f64>,
    tolerance: f64,
    mut evaluate: impl FnMut(&[f64]) -> (f64, Vec<f64>),
) -> Vec<f64> {
    let ((mut value, mut gradient), mut history) = (evaluate(&x), VecDeque::new());
    for _ in 0..STEPS {
        if norm(&gradient) <= tolerance {
            break;
        }
        let direction = newton_step(&history, gradient.clone());
        let trial = |length: f64| {
            let mut next = x.clone();
            add_scaled(&mut next, -length, &direction);
            let found = evaluate(&next);
            (found.0 < value - 1e-4 * length * dot(&direction, &gradient)).then_some((next, found))
        };
        let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0));
        let Some((next, found)) = lengths.take(HALVINGS).find_map(trial) else { break };
        let less =
            |new: &[f64], old: &[f64]| Vec::from_iter(new.iter().zip(old).map(|(a, b)| a - b));
        let (step, change) = (less(&next, &x), less(&found.1, &gradient));
        if dot(&step, &change) > 0.0 {
            history.truncate(MEMORY - 1);
            history.push_front((step, change));
        }
        (x, (value, gradient)) = (next, found);
    }
    x
}

/// The inverse Hessian that the steps and their changes in gradient imply, latest first, times `q`.
fn newton_step(history: &VecDeque<(Vec<f64>, Vec<f64>)>, mut q: Vec<f64>) -> Vec<f64> {
    let mut shares = Vec::new();
    for (step, change) in history {
        shares.push(dot(step, &q) / dot(step, change));
        add_scaled(&mut q, -shares[shares.len() - 1], change);
    }
    if let Some((step, change)) = history.front() {
        scale(&mut q, dot(step, change) / dot(change, change));
    }
    for ((step, change), share) in history.iter().zip(shares).rev() {
        let factor = share - dot(change, &q) / dot(step, change);
        add_scaled(&mut q, factor, step);
    }
    q
}
