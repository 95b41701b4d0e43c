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

use super::held_out::Tally;
use super::{Losses, Request};
use crate::context::Context;
use crate::linalg::Mat;
use crate::linalg::low_rank::low_rank;
use crate::linalg::vector::{dot, norm, scale, simd, times};
use crate::pass::Projected;
use crate::problem::Problem;
use crate::spectrum::Spectrum;

/// Targets share a product until it has this many columns.
const PRODUCT_WIDTH: usize = 192;

pub(super) struct Sweep<'a> {
    pub spectrum: &'a Spectrum,
    context: Context,
    request: Request<'a>,
    /// A row for each direction, and a column for each α.
    lost: Mat,
    /// C and Q with `lost` = QC, when targets are many. Shrinkage is a smooth function of α, so
    /// a few of its columns give the rest.
    thin: Option<(Mat, Mat)>,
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
    products: Mat,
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
        Sweep { pinned, ..Sweep::with(problem, spectrum, request, lost) }
    }

    fn with(
        problem: &Problem<'_>,
        spectrum: &'a Spectrum,
        request: Request<'a>,
        lost: Mat,
    ) -> Self {
        let (rank, alphas) = (lost.rows(), lost.cols());
        let large =
            spectrum.fits.rows() > 1 && rank * spectrum.count * spectrum.fits.rows() > 1_000_000;
        let break_even = rank * alphas / (rank + alphas);
        let thin = large.then(|| low_rank(lost.transposed(), break_even * 4 / 5)).flatten();
        let thin = thin.map(|(mixes, basis)| (mixes, basis.transposed()));
        Sweep { spectrum, context: problem.context.serial(), request, lost, thin, pinned: None }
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
        Sweep::with(problem, spectrum, request, lost)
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
        ((2 * self.spectrum.rank() + 30) * (targets + 1) * alphas, alphas)
    }

    pub fn lane(&self) -> Lane<'a> {
        let [residuals, scaled, products, inflation, levers, errors] = Default::default();
        let tally = Tally::new(self.request, &self.spectrum.target_means);
        Lane { tally, residuals, gaps: Vec::new(), scaled, products, inflation, levers, errors }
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
            self.anchor(lane, rows);
        }
        self.inflate(lane, rows);
        self.tally(lane, rows);
    }

    /// Where least squares fits a row exactly with or without an intercept, u vanishes with α too,
    /// so it is taken as Σ z·m·lost.
    fn anchor(&self, lane: &mut Lane<'_>, rows: &Projected) {
        let (means, share) = (&self.spectrum.means, self.spectrum.weight.recip());
        let noise = self.spectrum.conditioning.hat_noise();
        for (i, z) in rows.z.iter_rows().enumerate().filter(|&(i, _)| lane.gaps[i] == 0.0) {
            if (share - dot(z, means)).abs() <= noise * (share + norm(z) * norm(means)) {
                let terms = Mat::from_rows(z.len(), [times(z, means)]);
                let levers = self.context.product(terms.view(), self.lost.view());
                lane.levers.row_mut(i).copy_from_slice(levers.as_slice());
            }
        }
    }

    fn tally(&self, lane: &mut Lane<'_>, rows: &Projected) {
        let (fits, shrinkage) =
            (&self.spectrum.fits, self.thin.as_ref().map_or(&self.lost, |thin| &thin.1));
        let (rank, width) = (shrinkage.rows(), shrinkage.cols());
        let together = (PRODUCT_WIDTH / width.max(1)).max(1);
        lane.tally.begin(rows);
        for first in (0..fits.rows()).step_by(together) {
            let count = together.min(fits.rows() - first);
            lane.scaled.reshape(rank, count * width);
            simd(
                #[inline(always)]
                || {
                    for k in 0..rank {
                        for (t, out) in lane.scaled.row_mut(k).chunks_mut(width.max(1)).enumerate()
                        {
                            let fit = fits[(first + t, k)];
                            out.iter_mut()
                                .zip(shrinkage.row(k))
                                .for_each(|(out, lost)| *out = fit * lost);
                        }
                    }
                },
            );
            self.context.product_into(&mut lane.products, rows.z.view(), lane.scaled.view());
            for t in 0..count {
                let own = lane.products.view().col_range(t * width..(t + 1) * width);
                match &self.thin {
                    Some((mixes, _)) => {
                        self.context.product_into(&mut lane.errors, own, mixes.view())
                    }
                    None if count == 1 => std::mem::swap(&mut lane.errors, &mut lane.products),
                    None => {
                        lane.errors.reshape(0, width);
                        lane.errors.append_view(own);
                    }
                }
                self.complete(lane, first + t);
                lane.tally.add(rows, &lane.errors, (first + t) * self.lost.cols());
            }
        }
        lane.tally.end(rows);
    }

    fn inflate(&self, lane: &mut Lane<'_>, rows: &Projected) {
        let Lane { scaled, inflation, levers, gaps, .. } = lane;
        scaled.reshape(rows.z.rows(), rows.z.cols());
        simd(
            #[inline(always)]
            || {
                scaled
                    .as_mut_slice()
                    .iter_mut()
                    .zip(rows.z.as_slice())
                    .for_each(|(out, z)| *out = z * z)
            },
        );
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

    /// Turns Σ z·fit·lost, in the lane's errors, into the held-out error.
    fn complete(&self, lane: &mut Lane<'_>, target: usize) {
        let Lane { inflation, levers, errors, residuals, .. } = lane;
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
