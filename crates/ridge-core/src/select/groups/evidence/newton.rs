//! Fisher scoring on the prior variances 1/αₖ, within bounds.
//!
//! A relative change δ in them changes −2 ln L by gᵀδ + ½δᵀFδ, where gₖ = dfₖ − qₖ/σ². F is the
//! average information of Gilmour, Thompson and Cullis, over √(rₖrₗ) with rₖ = qₖ/(σ²dfₖ). That
//! ratio is 1 at the maximum, and far from it makes the step exact for a group of equal eigenvalues.

use super::{Likelihood, Point, Span};
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, dot};
use crate::linalg::{Context, Mat};

const MAX_STEPS: usize = 300;
const MAX_HALVINGS: usize = 12;
/// A step leaves at least this share of a variance, unless the group is nearly gone anyway.
const LEAST_SHARE: f64 = 0.05;
const NEARLY_GONE: f64 = 0.5;
/// And it multiplies a variance by at most this, or more if that leaves the group's df below this.
const GROWTH: f64 = 300.0;

pub(super) struct Newton<'a> {
    pub likelihood: &'a dyn Likelihood,
    pub spans: &'a [Span],
    pub rows: usize,
    pub freedom: f64,
    /// It stops when a step promises less than this for each target.
    pub tolerance: f64,
}

impl Newton<'_> {
    /// The penalties that are best for `targets` together, and the likelihood there.
    pub fn run(
        &self,
        context: &Context,
        start: &[f64],
        targets: &[usize],
    ) -> Result<(Vec<f64>, Point)> {
        let value = |point: &Point| {
            (0..targets.len()).map(|i| point.deviance(i, self.freedom)).sum::<f64>()
                / targets.len() as f64
        };
        let mut alphas = start.to_vec();
        let first = self.likelihood.at(context, &alphas, targets)?;
        let mut point = first.ok_or(Error::Numerical { step: "the evidence" })?;
        'steps: for _ in 0..MAX_STEPS {
            context.threads.check()?;
            let gradient = self.gradient(&point, targets.len());
            let step = self.step(&alphas, &point, &gradient);
            let promised = -dot(&gradient, &step);
            if promised.is_nan() || promised <= self.tolerance {
                break;
            }
            let rounding = 1e-14 * value(&point).abs() + 1e-13 * self.freedom + point.error;
            for length in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings as i32)) {
                let moved =
                    |k: usize| self.spans[k].clamp(alphas[k] / (1.0 + length * step[k]), self.rows);
                let trial = Vec::from_iter((0..alphas.len()).map(moved));
                if let Some(next) = self.likelihood.at(context, &trial, targets)?
                    && value(&next) <= value(&point) + rounding - 0.1 * length * promised.min(1.0)
                {
                    // Steps that the values cannot confirm go on only while the gradient falls.
                    let is_settled = promised <= rounding
                        && dot(&self.gradient(&next, targets.len()), &step).abs() > 0.9 * promised;
                    (alphas, point) = (trial, next);
                    if is_settled {
                        break 'steps;
                    }
                    continue 'steps;
                }
            }
            break;
        }
        Ok((alphas, point))
    }

    /// qₖ/σ², as a mean over the first `count` targets. One that is fitted exactly has no say.
    fn signals(&self, point: &Point, count: usize) -> Vec<f64> {
        let mut signals = vec![0.0; point.df.len()];
        let live = Vec::from_iter((0..count).filter(|&i| point.costs[i] > 0.0));
        for &i in &live {
            let share = self.freedom / (point.costs[i] * live.len() as f64);
            add_scaled(&mut signals, share, point.penalties.row(i));
        }
        signals
    }

    fn gradient(&self, point: &Point, targets: usize) -> Vec<f64> {
        point.df.iter().zip(self.signals(point, targets)).map(|(df, signal)| df - signal).collect()
    }

    fn information(&self, point: &Point) -> Mat {
        let (groups, sampled) = (point.df.len(), point.products.len());
        let live = Vec::from_iter((0..sampled).filter(|&i| point.costs[i] > 0.0));
        let signals = self.signals(point, sampled);
        let mut information = Mat::from_fn(groups, groups, |k, l| {
            let term = |&i: &usize| {
                let (q, cost) = (point.penalties.row(i), point.costs[i]);
                (point.products[i][(k, l)] - q[k] * (q[l] / cost)) / cost
            };
            let scale = (point.df[k] / signals[k]).sqrt() * (point.df[l] / signals[l]).sqrt();
            let entry =
                self.freedom * scale * live.iter().map(term).sum::<f64>() / live.len() as f64;
            if entry.is_finite() { entry } else { 0.0 }
        });
        for (k, df) in point.df.iter().enumerate() {
            let own = &mut information[(k, k)];
            *own = if *own > 0.0 { *own * (1.0 + 1e-9) } else { 1e-6 * df * df };
        }
        information
    }

    /// The minimum of the quadratic model within the bounds, by coordinate descent.
    fn step(&self, alphas: &[f64], point: &Point, gradient: &[f64]) -> Vec<f64> {
        let (groups, information) = (alphas.len(), self.information(point));
        let bounds = |k: usize| {
            let [low, high] =
                [f64::MAX, 0.0].map(|end| alphas[k] / self.spans[k].clamp(end, self.rows) - 1.0);
            let low = if point.df[k] < NEARLY_GONE { low } else { low.max(LEAST_SHARE - 1.0) };
            (low, high.min(GROWTH / point.df[k].min(1.0)))
        };
        let bounds = Vec::from_iter((0..groups).map(bounds));
        let (mut step, mut slopes) = (vec![0.0; groups], gradient.to_vec());
        for _ in 0..(2_000_000 / groups.pow(2)).clamp(30, 5000) {
            let mut gain = 0.0;
            for (k, &(low, high)) in bounds.iter().enumerate() {
                // A group that the unpenalised columns span has only rounding for a gradient.
                let goal = match point.df[k] > 1e-12 {
                    true => (step[k] - slopes[k] / information[(k, k)]).max(low).min(high),
                    false => low,
                };
                let change = goal - std::mem::replace(&mut step[k], goal);
                gain -= change * slopes[k];
                add_scaled(&mut slopes, change, information.row(k));
            }
            if gain <= -1e-9 * dot(gradient, &step) {
                break;
            }
        }
        step
    }
}
