//! The errors of a panel at every α at once, as products with the spectrum.
//!
//! With z a row in the spectrum's basis, each quantity is its least-squares value plus what
//! shrinkage adds, so nothing cancels as α → 0:
//!
//! ```text
//! e     = e₀ + Σ z·fit·lost + u·force
//! 1 − h = (1 − h₀) + w Σ z²·lost + w·u²·stiffness
//! u     = 1/n − Σ z·m·kept                          (only when the intercept is not free)
//! ```

use super::held_out::{Cells, Tally};
use super::{Losses, Request};
use crate::context::Context;
use crate::linalg::Mat;
use crate::linalg::vector::{dot, scale, simd};
use crate::pass::Projected;
use crate::problem::Problem;
use crate::spectrum::Spectrum;

pub(super) struct Sweep<'a> {
    pub spectrum: &'a Spectrum,
    context: Context,
    request: Request<'a>,
    /// A row for each direction, and a column for each α.
    lost: Mat,
    /// `None` for a free intercept.
    pinned: Option<Pinned>,
}

struct Pinned {
    /// −m·kept, shaped as `lost`.
    levers: Mat,
    stiffness: Vec<f64>,
    /// A row for each target, and a column for each α.
    forces: Mat,
}

/// One thread's sums and buffers.
pub(super) struct Lane<'a> {
    pub tally: Tally<'a>,
    /// e₀, a column for each target.
    pub residuals: Mat,
    /// 1 − h₀.
    pub gaps: Vec<f64>,
    scaled: Mat,
    /// 1/(1 − h) and u, a column for each α.
    inflation: Mat,
    levers: Mat,
    errors: Mat,
}

impl<'a> Sweep<'a> {
    pub fn new(problem: &Problem<'_>, spectrum: &'a Spectrum, request: Request<'a>) -> Self {
        let all: Vec<_> = request.alphas.iter().map(|&alpha| spectrum.at(alpha)).collect();
        let (rank, count) = (spectrum.rank(), all.len());
        let pinned = all.iter().any(|at| at.stiffness > 0.0).then(|| Pinned {
            levers: Mat::from_fn(rank, count, |k, a| -spectrum.means[k] * all[a].kept[k]),
            stiffness: all.iter().map(|at| at.stiffness).collect(),
            forces: Mat::from_fn(spectrum.fits.rows(), count, |target, a| all[a].force(target)),
        });
        let lost = Mat::from_fn(rank, count, |k, a| all[a].lost[k]);
        Sweep { spectrum, context: problem.context.serial(), request, lost, pinned }
    }

    /// For rows that the spectrum has not seen, and a free intercept: e = y − Σ z·fit·kept.
    pub fn for_other_rows(
        problem: &Problem<'_>,
        spectrum: &'a Spectrum,
        request: Request<'a>,
    ) -> Self {
        let kept = request.alphas.iter().map(|&alpha| spectrum.at(alpha).kept);
        let mut lost = Mat::from_rows(spectrum.rank(), kept).transposed();
        scale(lost.as_mut_slice(), -1.0);
        Sweep { spectrum, context: problem.context.serial(), request, lost, pinned: None }
    }

    /// Tallies the errors of such rows.
    pub fn score_other_rows(&self, lane: &mut Lane<'_>, rows: &Projected) {
        lane.residuals.clone_from(&rows.y);
        lane.inflation.reshape(rows.weights.len(), self.lost.cols());
        lane.inflation.as_mut_slice().fill(1.0);
        self.tally(lane, rows);
    }

    pub fn is_pinned(&self) -> bool {
        self.pinned.is_some()
    }

    /// The flops for one row, and the columns of the widest buffer.
    pub fn work(&self) -> (usize, usize) {
        let (targets, alphas) = (self.spectrum.fits.rows(), self.lost.cols());
        ((2 * self.spectrum.rank() + 30) * (targets + 1) * alphas, targets.max(alphas))
    }

    pub fn lane(&self) -> Lane<'a> {
        let [residuals, scaled, inflation, levers, errors] = Default::default();
        let tally = Tally::new(self.request, &self.spectrum.target_means);
        Lane { tally, residuals, gaps: Vec::new(), scaled, inflation, levers, errors }
    }

    /// Sets the lane's e₀ and 1 − h₀ by their plain formulas.
    pub fn least_squares(&self, lane: &mut Lane<'_>, rows: &Projected) {
        let (fits, share) = (&self.spectrum.fits, self.spectrum.weight.recip());
        if fits.rows() > 2 {
            self.context.product_into(&mut lane.residuals, rows.z.view(), fits.view().t());
        }
        lane.residuals.reshape(rows.y.rows(), fits.rows());
        lane.gaps.resize(rows.weights.len(), 0.0);
        simd(
            #[inline(always)]
            || {
                for (i, gap) in lane.gaps.iter_mut().enumerate() {
                    let z = rows.z.row(i);
                    *gap = 1.0 - rows.weights[i] * (share + dot(z, z));
                    for (t, (residual, y)) in
                        lane.residuals.row_mut(i).iter_mut().zip(rows.y.row(i)).enumerate()
                    {
                        *residual =
                            y - if fits.rows() > 2 { *residual } else { dot(z, fits.row(t)) };
                    }
                }
            },
        );
    }

    /// Tallies e/(1 − h), from the lane's e₀ and 1 − h₀.
    pub fn score(&self, lane: &mut Lane<'_>, rows: &Projected) {
        if rows.weights.is_empty() {
            return;
        }
        if let Some(pinned) = &self.pinned {
            self.context.product_into(&mut lane.levers, rows.z.view(), pinned.levers.view());
            lane.levers.as_mut_slice().iter_mut().for_each(|u| *u += self.spectrum.weight.recip());
        }
        self.inflate(lane, rows);
        self.tally(lane, rows);
    }

    fn tally(&self, lane: &mut Lane<'_>, rows: &Projected) {
        let (fits, alphas) = (&self.spectrum.fits, self.lost.cols());
        lane.tally.begin(rows);
        // The shorter list is looped over, so that each product is as wide as it can be.
        if fits.rows() <= alphas {
            (0..fits.rows()).for_each(|target| self.one_target(lane, rows, target));
        } else {
            (0..alphas).for_each(|alpha| self.one_alpha(lane, rows, alpha));
        }
        lane.tally.end(rows);
    }

    fn inflate(&self, lane: &mut Lane<'_>, rows: &Projected) {
        let Lane { scaled, inflation, levers, gaps, .. } = lane;
        scale_rows(scaled, &rows.z, None);
        self.context.product_into(inflation, scaled.view(), self.lost.view());
        simd(
            #[inline(always)]
            || {
                for (i, (gap, weight)) in gaps.iter().zip(&rows.weights).enumerate() {
                    let row = inflation.row_mut(i);
                    if let Some(pinned) = &self.pinned {
                        let terms = row.iter_mut().zip(levers.row(i)).zip(&pinned.stiffness);
                        terms.for_each(|((sum, u), stiffness)| *sum += u * u * stiffness);
                    }
                    row.iter_mut().for_each(|sum| *sum = 1.0 / (gap + weight * *sum));
                }
            },
        );
    }

    fn one_target(&self, lane: &mut Lane<'_>, rows: &Projected, target: usize) {
        let Lane { scaled, inflation, levers, errors, residuals, .. } = lane;
        scale_rows(scaled, &rows.z, Some(self.spectrum.fits.row(target)));
        self.context.product_into(errors, scaled.view(), self.lost.view());
        simd(
            #[inline(always)]
            || {
                for i in 0..errors.rows() {
                    let (row, residual) = (errors.row_mut(i), residuals[(i, target)]);
                    if let Some(pinned) = &self.pinned {
                        let terms =
                            row.iter_mut().zip(levers.row(i)).zip(pinned.forces.row(target));
                        terms.for_each(|((error, u), force)| *error += u * force);
                    }
                    row.iter_mut()
                        .zip(inflation.row(i))
                        .for_each(|(e, factor)| *e = (*e + residual) * factor);
                }
            },
        );
        lane.tally.add(rows, &lane.errors, Cells { first: target * self.lost.cols(), stride: 1 });
    }

    fn one_alpha(&self, lane: &mut Lane<'_>, rows: &Projected, alpha: usize) {
        let Lane { scaled, inflation, levers, errors, residuals, .. } = lane;
        scale_rows(scaled, &rows.z, Some(&self.lost.column(alpha)));
        self.context.product_into(errors, scaled.view(), self.spectrum.fits.view().t());
        let forces = self.pinned.as_ref().map(|pinned| pinned.forces.column(alpha));
        simd(
            #[inline(always)]
            || {
                for i in 0..errors.rows() {
                    let (row, factor) = (errors.row_mut(i), inflation[(i, alpha)]);
                    if let Some(forces) = &forces {
                        let u = levers[(i, alpha)];
                        row.iter_mut().zip(forces).for_each(|(error, force)| *error += u * force);
                    }
                    row.iter_mut()
                        .zip(residuals.row(i))
                        .for_each(|(e, residual)| *e = (*e + residual) * factor);
                }
            },
        );
        lane.tally.add(rows, &lane.errors, Cells { first: alpha, stride: self.lost.cols() });
    }
}

impl Lane<'_> {
    /// Keeps e₀ and 1 − h₀ for these rows only.
    pub fn keep(&mut self, rows: &[usize]) {
        self.residuals = self.residuals.pick_rows(rows);
        self.gaps = rows.iter().map(|&i| self.gaps[i]).collect();
    }

    pub fn into_losses(self) -> Losses {
        self.tally.losses
    }
}

/// Each row of `z` times `factors`, or else times itself.
fn scale_rows(out: &mut Mat, z: &Mat, factors: Option<&[f64]>) {
    out.reshape(z.rows(), z.cols());
    simd(
        #[inline(always)]
        || {
            for i in 0..z.rows() {
                let terms = z.row(i).iter().zip(factors.unwrap_or(z.row(i)));
                out.row_mut(i)
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(out, (z, factor))| *out = z * factor);
            }
        },
    );
}
