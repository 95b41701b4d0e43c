//! The planner: a description of the work in, an ordered list of routes out.
//!
//! It is pure, and its thresholds are in [`limits`]. Other code runs the routes, and moves
//! on to the next when one fails.

mod cost;
mod grading;
mod groups;
pub(crate) mod limits;
#[cfg(test)]
mod tests;

pub(crate) use self::grading::Grading;
pub(crate) use self::groups::Marginal;
use self::limits::*;
use crate::summary::{Depth, Shape};

/// A built-in solver.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum Method {
    /// With the caller's limits on conjugate gradients, wherever nothing else is affordable.
    Auto(Stop),
    Cholesky,
    Eigen,
    Qr,
    Svd,
    Cg(Stop),
}

/// When conjugate gradients stop.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[doc(hidden)]
pub struct Stop {
    /// At this relative residual. `None` goes on until the promise is kept.
    pub residual: Option<f64>,
    /// With an error, after this many steps.
    pub steps: Option<usize>,
}

/// A way to a spectrum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Decomposition {
    /// Eigenvectors of XᵀX, scaled by the penalties.
    Gram,
    /// Eigenvectors of XᵀX on unit-norm columns, then an SVD for the penalties.
    BalancedGram,
    /// Eigenvectors of XA⁻¹Xᵀ.
    Kernel,
    /// The same, with unpenalised and dominant columns kept apart.
    BorderedKernel,
    /// The SVD of R, or of wide rows themselves.
    Svd,
}

/// A way to coefficients. A rough one factors an `f32` product, and refines in `f64`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Route {
    Cholesky {
        rough: bool,
    },
    DualCholesky {
        rough: bool,
    },
    /// Cholesky, applied to the rows before they meet the targets.
    Smoother,
    /// Cholesky, on what is left once the indicators of sparse rows are eliminated.
    Elimination,
    Qr,
    Spectrum(Decomposition),
    Cg(Stop),
    /// Conjugate gradients on all the cases of sparse rows at once, for at most so many steps.
    Together(usize),
}

/// What the answers are for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    /// One α, and nothing else will be asked.
    OneFit,
    /// Several α, or statistics.
    Analysis,
    /// Only the held-out errors of a split of this data.
    Fold(Shape),
    /// A fit to features that came from a kernel, whose rounding no route can undo.
    Kernel,
}

/// All that the planner knows.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub shape: Shape,
    pub purpose: Purpose,
    /// Whether there is more than a summary of the rows.
    pub has_rows: bool,
    /// What the first pass kept.
    pub first_pass: Depth,
    /// Whether the backend multiplies in `f32`.
    pub has_f32: bool,
    pub grading: Grading,
    /// That of the penalised columns, if the others can be projected out of a wide kernel.
    pub projected: Option<Grading>,
}

impl Shape {
    /// Whether a direct method is affordable: the smaller side is at most 4,096 for sparse data,
    /// where iterating is cheap, and 20,000 for dense.
    pub fn is_direct(&self) -> bool {
        self.side() <= if self.sparse { DIRECT_SPARSE_SIDE } else { DIRECT_SIDE }
    }

    /// Whether a spectrum can be had. Beside indicators only what asks for one pays for it, so the
    /// limit is that of dense data.
    pub(crate) fn has_spectrum(&self) -> bool {
        self.is_direct() || (self.eliminates() && self.side() <= DIRECT_SIDE)
    }

    /// Whether even the slowest route takes no time to speak of.
    fn is_small(&self) -> bool {
        products(*self, self.side()) < SMALL_PRODUCTS
    }

    /// The first pass of a method that works from XᵀX, or from XXᵀ when wide.
    pub fn gram_depth(&self) -> Depth {
        if self.wide || !self.is_direct() { Depth::Marginals } else { Depth::Gram }
    }
}

impl Method {
    /// What the first pass should keep.
    pub(crate) fn first_pass(self, shape: Shape, one_fit: bool) -> Depth {
        match (self, shape.gram_depth()) {
            (Method::Cg(_), _) => Depth::Marginals,
            (Method::Svd, _) if shape.wide => Depth::Marginals,
            (Method::Qr | Method::Svd, _) => Depth::Root,
            (Method::Auto(_), _) if shape.eliminates() => Depth::Marginals,
            (Method::Auto(_), _)
                if shape
                    .steps_worth_factoring(
                        (shape.targets, if one_fit { 1 } else { FEW_ALPHAS }),
                        shape.targets > 1,
                    )
                    .is_some() =>
            {
                Depth::Marginals
            }
            (Method::Auto(_), _) if one_fit && smoother_pays(shape) => Depth::Marginals,
            (Method::Auto(_), Depth::Gram) if one_fit && rough_product_pays(shape) => {
                Depth::RoughGram
            }
            (_, depth) => depth,
        }
    }
}

impl Job {
    /// The routes for `cases` that have `alphas` values of α between them, in the order to try.
    /// `known` is a spectrum that is at hand, and accurate for them.
    pub fn routes(
        &self,
        method: Method,
        (cases, alphas): (usize, usize),
        known: Option<Decomposition>,
    ) -> Vec<Route> {
        let spectra =
            |all: Vec<Decomposition>| Vec::from_iter(all.into_iter().map(Route::Spectrum));
        let fits_gram = self.shape.features <= self.shape.rows.max(WIDE_GRAM_FEATURES);
        let limits = match method {
            Method::Auto(limits) => limits,
            Method::Cholesky => return self.choleskys(fits_gram || !self.has_dual()),
            Method::Eigen => {
                let primal = if self.shape.wide && fits_gram {
                    self.eigendecompositions(REFINABLE, false)
                } else {
                    Vec::new()
                };
                return spectra(
                    [self.eigendecompositions(REFINABLE, self.shape.wide), primal].concat(),
                );
            }
            Method::Qr => return vec![Route::Qr],
            Method::Svd => return vec![Route::Spectrum(Decomposition::Svd)],
            Method::Cg(stop) => return vec![Route::Cg(stop)],
        };
        let choleskys = self.choleskys(self.shape.features <= WASTEFUL_GRAM * self.shape.rows);
        let spectra = spectra(self.decompositions(self.tolerance()));
        let mut routes = match known {
            Some(known) => [vec![Route::Spectrum(known)], choleskys, spectra].concat(),
            None if alphas > FEW_ALPHAS => [spectra, choleskys].concat(),
            None => [choleskys, spectra].concat(),
        };
        if !self.has_rows {
            return routes;
        }
        let residual = matches!(self.purpose, Purpose::Fold(_)).then_some(FOLD_RESIDUAL);
        let together = limits == Stop::default() && self.solves_together(cases);
        let (is_direct, eliminates) = (self.whole().is_direct(), self.shape.eliminates());
        let patient = if is_direct {
            Stop::default()
        } else {
            Stop { residual: limits.residual.or(residual), ..limits }
        };
        let patient = applying([
            (
                Route::Together(PATIENT_STEPS * cases.div_ceil(crate::linalg::lockstep::LANES)),
                together && !is_direct,
            ),
            (Route::Cg(patient), true),
        ]);
        if is_direct {
            routes.extend(patient);
        } else {
            // Limits of the caller's own are no invitation to a far longer factorisation.
            if self.shape.side() > DIRECT_SIDE || limits.steps.is_some() {
                routes.clear();
            }
            routes.splice(..0, patient);
        }
        if known.is_none() && (is_direct || eliminates) {
            let together = self.solves_together(cases);
            let brief = self.shape.steps_worth_factoring((cases, alphas), together).map(|steps| {
                match together {
                    true => Route::Together(steps),
                    false => Route::Cg(Stop { residual, steps: Some(steps) }),
                }
            });
            routes.splice(..0, brief.into_iter().chain(eliminates.then_some(Route::Elimination)));
        }
        routes
    }

    /// Tall rows are scaled by their diagonal, but nothing evens out the columns of a wide kernel.
    fn solves_together(&self, cases: usize) -> bool {
        self.shape.sparse && if self.shape.wide { self.has_even_kernel() } else { cases > 1 }
    }

    /// Whether the data is wide, or its folds are, with no columns that dwarf the rest.
    pub fn has_even_kernel(&self) -> bool {
        let Job { shape, grading, .. } = self;
        (shape.wide || 4 * shape.rows <= 5 * shape.features)
            && grading.all_penalised
            && grading.dominance <= KERNEL_DOMINANCE
    }

    /// Whether the first route for these cases works without a factorisation of the whole.
    pub fn starts_without_factoring(&self, (cases, alphas): (usize, usize)) -> bool {
        let first = self.routes(Method::Auto(Stop::default()), (cases, alphas), None)[0];
        matches!(first, Route::Cg(_) | Route::Together(_) | Route::Elimination)
    }

    /// The ways to a spectrum with an error within `tolerance`, from the fastest on.
    pub fn decompositions(&self, tolerance: f64) -> Vec<Decomposition> {
        let Shape { rows, features, sparse, wide, .. } = self.shape;
        let by_svd = (!(sparse && wide) || rows * self.grading.varying <= DENSE_CELLS)
            .then_some(Decomposition::Svd);
        let by_eigen = self.eigendecompositions(tolerance, wide);
        // With R at hand the SVD costs little more, and XᵀX of too few rows is mostly null space.
        match !wide && (self.first_pass == Depth::Root || rows <= features) {
            true => by_svd.into_iter().collect(),
            false => by_eigen.into_iter().chain(by_svd).collect(),
        }
    }

    fn eigendecompositions(&self, tolerance: f64, dual: bool) -> Vec<Decomposition> {
        let Grading { spread, ref border, .. } = self.grading;
        let kernel = self.projected.as_ref().unwrap_or(&self.grading);
        let is_within_reach = |ratio: f64| ratio * 16.0 * f64::EPSILON <= tolerance;
        applying(match dual {
            true => [
                (
                    Decomposition::Kernel,
                    kernel.spread.is_finite()
                        && (kernel.border.is_empty() || is_within_reach(kernel.dominance)),
                ),
                (Decomposition::BorderedKernel, !border.is_empty()),
            ],
            false => [
                (Decomposition::Gram, is_within_reach(spread)),
                (Decomposition::BalancedGram, spread >= ALIKE),
            ],
        })
    }

    /// Wide data starts with XXᵀ, and goes on to XᵀX if that `may_be_primal`.
    fn choleskys(&self, may_be_primal: bool) -> Vec<Route> {
        let (shape, has_dual) = (self.shape, self.shape.wide && self.has_dual());
        // Near-square data has a poor condition number, and spends its time in the factorisation.
        let rough_pays =
            self.has_f32 && rough_product_pays(shape) && shape.features >= 2 * shape.rows;
        applying([
            (
                Route::DualCholesky { rough: true },
                has_dual && rough_pays && matches!(self.purpose, Purpose::OneFit),
            ),
            (Route::DualCholesky { rough: false }, has_dual),
            (
                Route::Smoother,
                smoother_pays(shape)
                    && matches!(self.purpose, Purpose::OneFit)
                    && self.first_pass == Depth::Marginals,
            ),
            (Route::Cholesky { rough: true }, self.first_pass == Depth::RoughGram),
            (Route::Cholesky { rough: false }, may_be_primal),
        ])
    }

    fn has_dual(&self) -> bool {
        self.grading.all_penalised || self.projected.is_some()
    }

    /// A fold goes the way of the data that it came from.
    fn whole(&self) -> Shape {
        if let Purpose::Fold(whole) = self.purpose { whole } else { self.shape }
    }

    /// Whether a spectrum is affordable, for leave-one-out and the statistics.
    pub fn has_spectrum(&self) -> bool {
        self.whole().has_spectrum()
    }

    /// Whether a second, smaller kernel can show the eigenvalues that the first has lost, for far
    /// less than an SVD. Columns of very different sizes may hide them deeper than that.
    pub fn sharpens_kernel(&self) -> bool {
        self.has_spectrum()
            && !self.is_small()
            && !self.shape.sparse
            && self.grading.spread <= DOMINANT * DOMINANT
            && self.grading.border.is_empty()
    }

    /// Whether a problem with some coefficients held is solved by conjugate gradients.
    pub fn iterates_when_holding(&self) -> bool {
        let is_large = !self.shape.is_direct()
            || (self.shape.wide && self.shape.features > WIDE_GRAM_FEATURES);
        is_large && self.has_rows
    }

    /// Whether a fold rotates its held-out rows into the spectrum's basis, which with many cases is
    /// cheaper than rotating back. Not if many rows are already `summed` up.
    pub fn scores_in_basis(&self, cases: usize, summed: Option<usize>) -> bool {
        let Shape { features, targets, wide, .. } = self.shape;
        let has_spectrum_anyway = wide && cases > FEW_ALPHAS * targets;
        let held_out = self.whole().rows.abs_diff(self.shape.rows);
        cases > if has_spectrum_anyway { held_out / 2 } else { self.shape.side() }
            && summed.is_none_or(|rows| rows < 4 * features)
            && self.whole().is_direct()
            && !self.shape.eliminates()
            && !self.polishes(cases)
    }

    /// The estimated relative error that coefficients may have.
    pub fn tolerance(&self) -> f64 {
        match self.purpose {
            Purpose::Fold(_) | Purpose::Kernel => self.scoring_tolerance(),
            _ => TOLERANCE,
        }
    }

    /// Scores only rank penalties, so on large data they may keep fewer digits than coefficients.
    pub fn scoring_tolerance(&self) -> f64 {
        match self.purpose {
            _ if self.is_small() => 1e-11,
            Purpose::Kernel => REFINABLE,
            _ => 1e-8,
        }
    }

    /// Whether even the slowest route takes no time to speak of.
    pub fn is_small(&self) -> bool {
        self.whole().is_small()
    }

    /// Whether digits beyond the tolerance are nearly free.
    pub fn polishes(&self, cases: usize) -> bool {
        self.has_rows && products(self.shape, cases) <= POLISHED_PRODUCTS
    }

    /// How many cases a precise pass can take for no more than a QR factorisation, or little anyway.
    pub fn refinable_cases(&self) -> usize {
        let most = (self.shape.side() / 8).max(4).max(SMALL_PRODUCTS / products(self.shape, 1));
        if self.has_rows { most } else { 0 }
    }

    /// Whether leave-one-out refits a row whose error is in doubt. A kernel's rounding would stay, and
    /// at its least α every lone row is in doubt.
    pub fn refits_rows(&self) -> bool {
        self.shape.rows > 1 && (self.is_small() || !matches!(self.purpose, Purpose::Kernel))
    }

    /// How many rows leave-one-out can afford to refit for the sake of their last digits.
    pub fn refittable_rows(&self) -> usize {
        (SMALL_PRODUCTS / products(self.shape, self.shape.side())).max(REFITTED_ROWS)
    }
}

fn applying<T, const N: usize>(candidates: [(T, bool); N]) -> Vec<T> {
    candidates.into_iter().filter_map(|(route, applies)| applies.then_some(route)).collect()
}
