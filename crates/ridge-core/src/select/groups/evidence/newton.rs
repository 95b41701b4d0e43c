//! Fisher scoring on the variances: 1/αₖ for each group, and last that of the noise.
//!
//! A relative change δ in them changes −2 ln L by gᵀδ + ½δᵀFδ, where gₖ = dfₖ − qₖ/σ². F is the
//! average information of Gilmour, Thompson and Cullis, over √(rₖrₗ) with rₖ = qₖ/(σ²dfₖ). That
//! ratio is 1 at the maximum, and far from it makes the step exact for a group of equal eigenvalues.
//!
//! Only ratios matter, so the variance with the most degrees of freedom stands still. Any other can
//! then go to 0 or come back in one step, as that of the noise must in wide data.

use super::{Likelihood, Point, Span};
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, dot};
use crate::linalg::{Context, Mat};

const MAX_STEPS: usize = 300;
const MAX_HALVINGS: i32 = 12;
/// A step leaves at least this share of a variance, unless that has few degrees of freedom anyway.
const LEAST_SHARE: f64 = 0.05;
const NEARLY_GONE: f64 = 0.5;
/// And it multiplies a variance by at most this, or more if that leaves its df below this.
const GROWTH: f64 = 300.0;
/// Each variance keeps these degrees of freedom, and the noise ten times as many for each row, so
/// that its gradient can still be seen.
const VISIBLE: f64 = 1e-9;

pub(super) struct Newton<'a> {
    pub likelihood: &'a dyn Likelihood,
    pub spans: &'a [Span],
    pub rows: usize,
    pub freedom: f64,
    /// It stops when a step promises less than this for each target.
    pub tolerance: f64,
}

/// `values` for the groups, and then what they leave of `total` for the noise.
fn with_rest(values: &[f64], total: f64) -> Vec<f64> {
    [values, &[total - values.iter().sum::<f64>()]].concat()
}

impl Newton<'_> {
    /// The penalties that are best for `targets` together, and the likelihood there.
    pub fn run(
        &self,
        context: &Context,
        start: &[f64],
        targets: &[usize],
    ) -> Result<(Vec<f64>, Point)> {
        let (mut alphas, groups) = (start.to_vec(), start.len());
        let first = self.likelihood.at(context, &alphas, targets)?;
        let mut point = first.ok_or(Error::Numerical { step: "the evidence" })?;
        // A group that the unpenalised columns span has only rounding for a gradient.
        let is_seen = Vec::from_iter(point.df.iter().map(|&df| df > 1e-12));
        'steps: for _ in 0..MAX_STEPS {
            context.threads.check()?;
            let (value, gradient) = (point.mean_deviance(self.freedom), self.gradient(&point));
            let bounds = self.bounds(&alphas, &point, &is_seen);
            let step = minimise(&self.information(&point), &gradient, &bounds);
            let promised = -dot(&gradient, &step);
            if promised.is_nan() || promised <= self.tolerance {
                break;
            }
            let rounding = 1e-14 * value.abs() + 1e-13 * self.freedom + point.error;
            for length in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
                let moved = |k: usize| {
                    let ratio = (1.0 + length * step[groups]) / (1.0 + length * step[k]);
                    self.spans[k].clamp(alphas[k] * ratio, self.rows)
                };
                let trial = Vec::from_iter((0..groups).map(moved));
                let goal = value + rounding - 0.1 * length * promised.min(1.0);
                if let Some(next) = self.likelihood.at(context, &trial, targets)?
                    && next.mean_deviance(self.freedom) <= goal
                {
                    // Steps that the values cannot confirm go on only while the gradient falls.
                    let is_settled = promised <= rounding
                        && dot(&self.gradient(&next), &step).abs() > 0.9 * promised;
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
        with_rest(&signals, self.freedom)
    }

    fn gradient(&self, point: &Point) -> Vec<f64> {
        let mut gradient = with_rest(&point.df, self.freedom);
        add_scaled(&mut gradient, -1.0, &self.signals(point, point.costs.len()));
        gradient
    }

    fn information(&self, point: &Point) -> Mat {
        let (groups, sampled) = (point.df.len(), point.products.len());
        let live = Vec::from_iter((0..sampled).filter(|&i| point.costs[i] > 0.0));
        let average = Mat::from_fn(groups, groups, |k, l| {
            let term = |&i: &usize| {
                let (q, cost) = (point.penalties.row(i), point.costs[i]);
                (point.products[i][(k, l)] - q[k] * (q[l] / cost)) / cost
            };
            self.freedom * live.iter().map(term).sum::<f64>() / live.len() as f64
        });
        // Scaling every variance changes nothing, so each row and each column sums to 0.
        let bordered = |matrix: &Mat| {
            Mat::from_rows(groups + 1, matrix.iter_rows().map(|row| with_rest(row, 0.0)))
                .transposed()
        };
        let (average, df) = (bordered(&bordered(&average)), with_rest(&point.df, self.freedom));
        let scales = Vec::from_iter(
            df.iter().zip(self.signals(point, sampled)).map(|(df, q)| (df / q).sqrt()),
        );
        // That sum has cancelled where the noise has next to no degrees of freedom.
        let is_lost = |k: usize| k == groups && df[k] < 1e-6 * self.freedom;
        Mat::from_fn(groups + 1, groups + 1, |k, l| {
            let entry = average[(k, l)] * scales[k] * scales[l];
            match (k == l, entry.is_finite() && !is_lost(k) && !is_lost(l)) {
                (true, true) if entry > 0.0 => entry * (1.0 + 1e-9),
                (true, _) => df[k] * df[k] / self.freedom,
                (false, true) => entry,
                (false, false) => 0.0,
            }
        })
    }

    /// The least and the greatest δ for each variance.
    fn bounds(&self, alphas: &[f64], point: &Point, is_seen: &[bool]) -> Vec<(f64, f64)> {
        let (df, noise) = (with_rest(&point.df, self.freedom), alphas.len());
        let still = (0..=noise).max_by(|&a, &b| df[a].total_cmp(&df[b])).unwrap_or(noise);
        let reach =
            |k: usize| [f64::MAX, 0.0].map(|end| alphas[k] / self.spans[k].clamp(end, self.rows));
        let one = |k: usize| {
            let ([low, high], visible) = match k {
                _ if k == still => return (0.0, 0.0),
                _ if k == noise => (
                    [reach(still)[1], reach(still)[0]].map(f64::recip),
                    10.0 * VISIBLE * self.freedom,
                ),
                _ if is_seen[k] => (reach(k), VISIBLE),
                _ => return (reach(k)[0] - 1.0, reach(k)[0] - 1.0),
            };
            let share = match df[k].max(1e-16) {
                NEARLY_GONE.. => LEAST_SHARE,
                df if df > 0.1 * visible => (visible / df).min(1.0),
                df => visible / df,
            };
            (low.max(share) - 1.0, high.min(GROWTH / df[k].clamp(1e-16, 1.0)) - 1.0)
        };
        (0..=noise).map(one).collect()
    }
}

/// The minimum of gᵀδ + ½δᵀFδ within `bounds`, by coordinate descent.
fn minimise(information: &Mat, gradient: &[f64], bounds: &[(f64, f64)]) -> Vec<f64> {
    let (mut step, mut slopes) = (vec![0.0; bounds.len()], gradient.to_vec());
    for _ in 0..(2_000_000 / bounds.len().pow(2)).clamp(30, 5000) {
        let mut gain = 0.0;
        for (k, &(low, high)) in bounds.iter().enumerate() {
            let goal = (step[k] - slopes[k] / information[(k, k)]).max(low).min(high);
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
