//! The errors of a panel at every α at once, as products with the spectrum.
//!
//! With z a row in the spectrum's basis, each quantity is its least-squares value plus what
//! shrinkage adds, so nothing cancels as α → 0:
//!
//! ```text
//! e     = e₀ + Σ z·fit·(1 − f) + u·ν
//! 1 − h = (1 − h₀) + w Σ z²·(1 − f) + w·u²·gain
//! u     = 1/n − Σ z·m·f                             (only when the intercept is not free)
//! ```
//!
//! Here f is the filter factor, and u is how a row's fit responds to the multiplier ν.

use crate::design::Projected;
use crate::factor::Spectrum;
use crate::linalg::Context;
use crate::linalg::Mat;
use crate::linalg::low_rank::low_rank;
use crate::linalg::vector::{dot, norm, pick, scale, simd, times};
use crate::score::{Losses, Request, Scorer};
use crate::summary::Summary;

/// Targets share a product until it has this many columns.
const PRODUCT_WIDTH: usize = 192;

pub(super) struct Sweep<'a> {
    pub spectrum: &'a Spectrum,
    context: Context,
    request: Request<'a>,
    /// A row for each direction, and a column for each α.
    complement: Mat,
    /// C and Q with `complement` = QC, when targets are many. Shrinkage is a smooth function of α, so
    /// a few of its columns give the rest.
    thin: Option<(Mat, Mat)>,
    /// `None` for a free intercept.
    updates: Option<Updates>,
}

struct Updates {
    /// −m·f, shaped as `complement`.
    responses: Mat,
    gains: Vec<f64>,
    /// A row for each target, and a column for each α.
    multipliers: Mat,
}

/// One thread's sums and buffers.
pub(super) struct Workspace<'a> {
    pub scorer: Scorer<'a>,
    /// e₀, a column for each target.
    pub residuals: Mat,
    /// 1 − h₀.
    pub gaps: Vec<f64>,
    scaled: Mat,
    products: Mat,
    /// 1/(1 − h) and u, a column for each α.
    inflation: Mat,
    responses: Mat,
    errors: Mat,
}

impl<'a> Sweep<'a> {
    pub fn new(summary: &Summary<'_>, spectrum: &'a Spectrum, request: Request<'a>) -> Self {
        let all: Vec<_> = request.alphas.iter().map(|&alpha| spectrum.at(alpha)).collect();
        let (rank, count) = (spectrum.rank(), all.len());
        let updates = all.iter().any(|at| at.update.gain > 0.0).then(|| Updates {
            responses: Mat::from_fn(rank, count, |k, a| -spectrum.means[k] * all[a].filter[k]),
            gains: all.iter().map(|at| at.update.gain).collect(),
            multipliers: Mat::from_fn(spectrum.least_squares.rows(), count, |target, a| {
                all[a].multiplier(target)
            }),
        });
        let complement = Mat::from_fn(rank, count, |k, a| all[a].complement[k]);
        Sweep { updates, ..Sweep::with(summary, spectrum, request, complement) }
    }

    fn with(
        summary: &Summary<'_>,
        spectrum: &'a Spectrum,
        request: Request<'a>,
        complement: Mat,
    ) -> Self {
        let (rank, alphas) = (complement.rows(), complement.cols());
        let large = spectrum.least_squares.rows() > 1
            && rank * spectrum.count * spectrum.least_squares.rows() > 1_000_000;
        let break_even = rank * alphas / (rank + alphas);
        let thin = large.then(|| low_rank(complement.transposed(), break_even * 4 / 5)).flatten();
        let thin = thin.map(|(mixes, basis)| (mixes, basis.transposed()));
        Sweep {
            spectrum,
            context: summary.context.serial(),
            request,
            complement,
            thin,
            updates: None,
        }
    }

    /// For rows that the spectrum has not seen, and a free intercept: e = y − Σ z·fit·f.
    pub fn for_other_rows(
        summary: &Summary<'_>,
        spectrum: &'a Spectrum,
        request: Request<'a>,
    ) -> Self {
        let filter = request.alphas.iter().map(|&alpha| spectrum.at(alpha).filter);
        let mut complement = Mat::from_rows(spectrum.rank(), filter).transposed();
        scale(complement.as_mut_slice(), -1.0);
        Sweep::with(summary, spectrum, request, complement)
    }

    /// Adds up the errors of such rows.
    pub fn score_other_rows(&self, lane: &mut Workspace<'_>, rows: &Projected) {
        lane.residuals.clone_from(&rows.y);
        lane.inflation.reshape(rows.weights.len(), self.complement.cols());
        lane.inflation.as_mut_slice().fill(1.0);
        self.add_errors(lane, rows);
    }

    pub fn has_intercept_update(&self) -> bool {
        self.updates.is_some()
    }

    /// The flops for one row, and the columns of the widest buffer.
    pub fn work(&self) -> (usize, usize) {
        let (targets, alphas) = (self.spectrum.least_squares.rows(), self.complement.cols());
        ((2 * self.spectrum.rank() + 30) * (targets + 1) * alphas, alphas)
    }

    pub fn lane(&self) -> Workspace<'a> {
        let [residuals, scaled, products, inflation, responses, errors] = Default::default();
        let scorer = Scorer::new(self.request, &self.spectrum.target_means);
        Workspace {
            scorer,
            residuals,
            gaps: Vec::new(),
            scaled,
            products,
            inflation,
            responses,
            errors,
        }
    }

    /// Sets the lane's e₀ and 1 − h₀ by their plain formulas.
    pub fn least_squares(&self, lane: &mut Workspace<'_>, rows: &Projected) {
        let (fits, share) = (&self.spectrum.least_squares, self.spectrum.weight.recip());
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

    /// Adds up e/(1 − h), from the lane's e₀ and 1 − h₀, for `some` of the rows.
    pub fn score_some(&self, lane: &mut Workspace<'_>, rows: &Projected, some: &[usize]) {
        let (residuals, gaps) =
            (std::mem::take(&mut lane.residuals), std::mem::take(&mut lane.gaps));
        for part in some.chunks(512) {
            (lane.residuals, lane.gaps) = (residuals.pick_rows(part), pick(&gaps, part));
            self.score(lane, &rows.pick(part));
        }
    }

    pub fn score(&self, lane: &mut Workspace<'_>, rows: &Projected) {
        if let Some(updates) = &self.updates {
            self.context.product_into(&mut lane.responses, rows.z.view(), updates.responses.view());
            lane.responses
                .as_mut_slice()
                .iter_mut()
                .for_each(|u| *u += self.spectrum.weight.recip());
            self.take_exact_responses(lane, rows);
        }
        self.inflate(lane, rows);
        self.add_errors(lane, rows);
    }

    /// Where least squares fits a row exactly with or without an intercept, u vanishes with α too,
    /// so it is taken as Σ z·m·(1 − f).
    fn take_exact_responses(&self, lane: &mut Workspace<'_>, rows: &Projected) {
        let (means, share) = (&self.spectrum.means, self.spectrum.weight.recip());
        let noise = self.spectrum.conditioning.hat_noise();
        for (i, z) in rows.z.iter_rows().enumerate().filter(|&(i, _)| lane.gaps[i] == 0.0) {
            if (share - dot(z, means)).abs() <= noise * (share + norm(z) * norm(means)) {
                let terms = Mat::from_rows(z.len(), [times(z, means)]);
                let responses = self.context.product(terms.view(), self.complement.view());
                lane.responses.row_mut(i).copy_from_slice(responses.as_slice());
            }
        }
    }

    fn add_errors(&self, lane: &mut Workspace<'_>, rows: &Projected) {
        let (fits, shrinkage) = (
            &self.spectrum.least_squares,
            self.thin.as_ref().map_or(&self.complement, |thin| &thin.1),
        );
        let (rank, width) = (shrinkage.rows(), shrinkage.cols());
        let together = (PRODUCT_WIDTH / width.max(1)).max(1);
        lane.scorer.begin(rows);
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
                                .for_each(|(out, complement)| *out = fit * complement);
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
                lane.scorer.add(rows, &lane.errors, (first + t) * self.complement.cols());
            }
        }
        lane.scorer.end(rows);
    }

    fn inflate(&self, lane: &mut Workspace<'_>, rows: &Projected) {
        let Workspace { scaled, inflation, responses, gaps, .. } = lane;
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
        self.context.product_into(inflation, scaled.view(), self.complement.view());
        simd(
            #[inline(always)]
            || {
                for (i, (gap, weight)) in gaps.iter().zip(&rows.weights).enumerate() {
                    let row = inflation.row_mut(i);
                    if let Some(updates) = &self.updates {
                        let terms = row.iter_mut().zip(responses.row(i)).zip(&updates.gains);
                        terms.for_each(|((sum, u), gains)| *sum += u * u * gains);
                    }
                    row.iter_mut().for_each(|sum| *sum = 1.0 / (gap + weight * *sum));
                }
            },
        );
    }

    /// Turns Σ z·fit·(1 − f), in the lane's errors, into the held-out error.
    fn complete(&self, lane: &mut Workspace<'_>, target: usize) {
        let Workspace { inflation, responses, errors, residuals, .. } = lane;
        simd(
            #[inline(always)]
            || {
                for i in 0..errors.rows() {
                    let (row, residual) = (errors.row_mut(i), residuals[(i, target)]);
                    if let Some(updates) = &self.updates {
                        let terms = row
                            .iter_mut()
                            .zip(responses.row(i))
                            .zip(updates.multipliers.row(target));
                        terms.for_each(|((error, u), multiplier)| *error += u * multiplier);
                    }
                    row.iter_mut()
                        .zip(inflation.row(i))
                        .for_each(|(e, factor)| *e = (*e + residual) * factor);
                }
            },
        );
    }
}

impl Workspace<'_> {
    pub fn into_losses(self) -> Losses {
        self.scorer.losses
    }
}
