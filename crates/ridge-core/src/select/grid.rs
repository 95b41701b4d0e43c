//! The values of α that a path or a criterion visits.

use crate::error::{Error, Result, non_negative, within_limit};
use crate::linalg::vector::smallest;
use crate::problem::Problem;
use crate::spectrum::Spectrum;

const POINTS: usize = 100;
/// Without a spectrum every point is a solve of its own, in every fold.
const ITERATIVE_POINTS: usize = 25;
const MAX_POINTS: usize = 100_000;
/// At this many times the largest eigenvalue, a ten-thousandth of the fit is left.
const ABOVE: f64 = 1e4;
/// At this share of the least eigenvalue, shrinkage has barely begun.
const BELOW: f64 = 1e-2;

/// A set of penalties, given as α or as λ = α/n.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    points: Points,
    per_row: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Points {
    #[default]
    Auto,
    Listed(Vec<f64>),
    Range {
        low: f64,
        high: f64,
        count: usize,
    },
}

impl Grid {
    /// 100 log-spaced values that span the data's eigenvalues with a margin either side. A
    /// criterion extends it downwards where its best value lies lower.
    pub fn auto() -> Grid {
        Grid::default()
    }

    /// These values of α, in this order.
    pub fn alphas(alphas: impl IntoIterator<Item = f64>) -> Grid {
        Grid { points: Points::Listed(alphas.into_iter().collect()), per_row: false }
    }

    /// These values of λ, in this order.
    pub fn lambdas(lambdas: impl IntoIterator<Item = f64>) -> Grid {
        Grid { per_row: true, ..Grid::alphas(lambdas) }
    }

    /// `count` log-spaced values of α. A `low` of 0 is a point of its own, and the rest start
    /// where shrinkage does.
    pub fn alpha_range(low: f64, high: f64, count: usize) -> Grid {
        Grid { points: Points::Range { low, high, count }, per_row: false }
    }

    /// As [`Grid::alpha_range`], for λ.
    pub fn lambda_range(low: f64, high: f64, count: usize) -> Grid {
        Grid { per_row: true, ..Grid::alpha_range(low, high, count) }
    }

    pub(crate) fn is_auto(&self) -> bool {
        self.points == Points::Auto
    }

    pub(crate) fn check(&self) -> Result<()> {
        let name = if self.per_row { "a lambda on the grid" } else { "an alpha on the grid" };
        let (values, count) = match self.points {
            Points::Auto => return Ok(()),
            Points::Listed(ref values) => (&values[..], values.len()),
            Points::Range { low, high, .. } if low > high => {
                return Err(Error::parameter(
                    "the start of the grid",
                    low,
                    format!("at most its end, {high}"),
                ));
            }
            Points::Range { low, high, count } => (&[low, high][..], count),
        };
        values.iter().try_for_each(|&value| non_negative(name, value).map(drop))?;
        if count == 0 {
            return Err(Error::Empty { what: "penalties on the grid" });
        }
        within_limit("the number of penalties", count, MAX_POINTS, "use a coarser grid")
    }

    /// The values of α.
    pub(crate) fn resolve(&self, problem: &Problem<'_>) -> Result<Vec<f64>> {
        self.check()?;
        let unit = if self.per_row { problem.moments.weight } else { 1.0 };
        let values = match self.points {
            Points::Auto => return Ok(Span::of(problem)?.points()),
            Points::Listed(ref values) => values.clone(),
            Points::Range { low, high, count } if low > 0.0 => log_spaced(low, high, count),
            Points::Range { high: 0.0, .. } => vec![0.0],
            Points::Range { high, count, .. } => {
                let start = (Span::of(problem)?.low / unit).min(high * BELOW);
                [vec![0.0], log_spaced(start, high, count - 1)].concat()
            }
        };
        values.into_iter().map(|value| non_negative("alpha", value * unit)).collect()
    }
}

/// The reach of the automatic grid.
pub(super) struct Span {
    low: f64,
    high: f64,
    /// Below this, a smaller α changes nothing that the data can show.
    floor: f64,
    count: usize,
}

impl Span {
    fn of(problem: &Problem<'_>) -> Result<Span> {
        if !problem.shape().is_direct() {
            return Ok(Span::from_trace(problem));
        }
        let spectrum = problem.scoring_spectrum(f64::MAX)?;
        let (least, greatest) = spectrum.range();
        let floor = least * if spectrum.is_saturated() { 1e-4 } else { 1e-12 };
        let high = greatest.max(spectrum.mean_eigenvalue()) * ABOVE;
        Ok(Span { low: least * BELOW, high, floor, count: POINTS })
    }

    /// The trace gives the mean eigenvalue, and bounds the largest.
    fn from_trace(problem: &Problem<'_>) -> Span {
        let terms = problem.squares().iter().zip(problem.penalties());
        let trace: f64 = terms.filter(|(_, a)| **a > 0.0).map(|(square, a)| square / a).sum();
        let trace = if trace > 0.0 { trace } else { problem.moments.weight };
        let mean = trace / problem.shape().side() as f64;
        Span {
            low: mean * 1e-3,
            high: trace.max(mean * ABOVE),
            floor: mean * 1e-6,
            count: ITERATIVE_POINTS,
        }
    }

    /// The span for a criterion. GCV is nearly free and has its minimum near any criterion's, so
    /// it says beforehand how low to go, which saves a second pass.
    pub fn for_selection(problem: &Problem<'_>) -> Result<Span> {
        let mut span = Span::of(problem)?;
        if problem.shape().is_direct() {
            let spectrum = problem.scoring_spectrum(f64::MAX)?;
            span.low =
                span.low.min(gcv_minimum(spectrum, span.floor, span.low) / 30.0).max(span.floor);
            // Going lower would need a slower factorisation, so that waits until it is needed.
            let cheap = 2.0 * spectrum.conditioning.least_alpha(problem.scoring_tolerance());
            if spectrum.has_images() && cheap < span.high * 1e-8 {
                span.low = span.low.max(cheap);
            }
        }
        Ok(span)
    }

    pub fn points(&self) -> Vec<f64> {
        log_spaced(self.low, self.high, self.count)
    }

    /// Reaches lower, if that can matter.
    pub fn widen(&mut self) -> bool {
        let lower = (self.low * 1e-6).max(self.floor);
        lower < std::mem::replace(&mut self.low, lower)
    }
}

/// The least of the targets' best values of α, to a factor of 3, from `floor` to above `start`.
fn gcv_minimum(spectrum: &Spectrum, floor: f64, start: f64) -> f64 {
    let mut best = vec![(f64::INFINITY, f64::INFINITY); spectrum.fits.rows()];
    let falling = std::iter::successors(Some(100.0 * start), |alpha| Some(alpha / 3.0));
    for alpha in falling.take(40).take_while(|&alpha| alpha >= floor) {
        let at = spectrum.at(alpha);
        for (target, best) in best.iter_mut().enumerate() {
            let score = at.gcv(target);
            if score < best.0 {
                *best = (score, alpha);
            }
        }
    }
    smallest(best.into_iter().map(|best| best.1))
}

/// Both ends are exact. One point is `high`.
fn log_spaced(low: f64, high: f64, count: usize) -> Vec<f64> {
    let point = |k: usize| match k {
        _ if k + 1 == count => high,
        0 => low,
        _ => 10f64.powf(low.log10() + (high.log10() - low.log10()) * k as f64 / (count - 1) as f64),
    };
    (0..count).map(point).collect()
}
