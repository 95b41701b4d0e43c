//! Comparisons that report every miss of a sweep, and not only the first.

use std::cell::OnceCell;
use std::fmt::Display;

use ridge::{Intercept, Mat, Model, Result};

use super::{Case, Equations, Kind, Random, dot, floats, mean_and_scale, norm};

/// The library's promise.
pub const PROMISE: f64 = 1e-9;
/// The stated accuracy of what is not refined, where columns are 1e-7 apart or the noise is 1e-8:
/// scores for both, and one-pass coefficients for the first.
pub const SIX_DIGITS: f64 = 1e-6;

/// No limit of the inputs excuses an error above this.
pub const CEILING: f64 = 1e-4;

/// Fails the test, when dropped, if anything missed, nothing was checked, or exceptions were many.
#[derive(Default)]
pub struct Checks {
    count: usize,
    exceptions: usize,
    misses: Vec<String>,
}

impl Checks {
    pub fn that(&mut self, holds: bool, what: impl Display) {
        self.count += 1;
        if !holds {
            self.misses.push(what.to_string());
        }
    }

    /// Counts a result that only a stated exception allows, and returns `applies`.
    pub fn excepts(&mut self, applies: bool) -> bool {
        self.exceptions += usize::from(applies);
        applies
    }

    pub fn ok<T>(&mut self, result: Result<T>, what: impl Display) -> Option<T> {
        result.map_err(|error| self.that(false, format_args!("{what}: {error}"))).ok()
    }

    pub fn within(&mut self, error: f64, tolerance: f64, what: impl Display) {
        self.that(error <= tolerance, format_args!("{what}: error {error:.1e} > {tolerance:.1e}"));
    }

    /// Each value is close to its own expected one.
    pub fn each(&mut self, found: &[f64], expected: &[f64], tolerance: f64, what: impl Display) {
        self.that(found.len() == expected.len(), format_args!("{what}: {} values", found.len()));
        for (k, (found, expected)) in found.iter().zip(expected).enumerate() {
            let error = ratio((found - expected).abs(), expected.abs());
            self.within(
                error,
                tolerance,
                format_args!("{what} #{k} is {found:e}, not {expected:e}"),
            );
        }
    }

    /// The values are close to the expected ones, relative to the norm of those.
    pub fn all(&mut self, found: &[f64], expected: &[f64], tolerance: f64, what: impl Display) {
        self.that(found.len() == expected.len(), format_args!("{what}: {} values", found.len()));
        self.within(distance(found, expected), tolerance, what);
    }

    /// `model` is the exact fit of `case`.
    pub fn exact(&mut self, case: &Case, model: &Model, what: impl Display) {
        for (target, &alpha) in model.alphas.iter().enumerate() {
            let expected = Expected::new(case, alpha);
            let error = expected.target_error(target, &theta(model, target));
            self.within(error, PROMISE, format_args!("{what}: target {target} at α = {alpha:e}"));
        }
    }
}

impl Drop for Checks {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        self.misses.iter().for_each(|miss| println!("missed {miss}"));
        assert!(self.count > 0, "nothing was checked");
        assert!(self.misses.is_empty(), "{} of {} checks missed", self.misses.len(), self.count);
        let (exceptions, count) = (self.exceptions, self.count);
        println!("{exceptions} of {count} checks needed an exception");
        assert!(exceptions <= 200 + count / 400, "exceptions must stay rare");
    }
}

pub fn ratio(error: f64, size: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / size }
}

/// ‖found − expected‖/‖expected‖.
pub fn distance(found: &[f64], expected: &[f64]) -> f64 {
    ratio(norm(found.iter().zip(expected).map(|(a, b)| a - b)), norm(expected.iter().copied()))
}

/// The intercept of a target, then its coefficients.
pub fn theta(model: &Model, target: usize) -> Vec<f64> {
    [&[model.intercepts[target]], model.coefficients.row(target)].concat()
}

/// An answer, and the scales on which to measure a distance from it.
pub struct Expected {
    pub thetas: Vec<Vec<f64>>,
    intercept: Intercept,
    means: Vec<f64>,
    scales: Vec<f64>,
    target_scales: Vec<f64>,
}

impl Expected {
    pub fn new(case: &Case, alpha: f64) -> Self {
        Expected::path(case, &[alpha]).remove(0)
    }

    pub fn path(case: &Case, alphas: &[f64]) -> Vec<Self> {
        let equations = Equations::new(case);
        let thetas = |alpha| equations.solve(alpha).iter().map(|theta| floats(theta)).collect();
        alphas.iter().map(|&alpha| Expected::given(case, thetas(alpha))).collect()
    }

    pub fn given(case: &Case, thetas: Vec<Vec<f64>>) -> Self {
        let column = |j| mean_and_scale(case, &case.x.column(j));
        let (means, scales) = (0..case.features()).map(column).unzip();
        let target_scales =
            (0..case.y.cols()).map(|t| mean_and_scale(case, &case.y.column(t)).1).collect();
        Expected { thetas, intercept: case.intercept, means, scales, target_scales }
    }

    /// The worst relative error of any target.
    pub fn error(&self, model: &Model) -> f64 {
        worst((0..self.thetas.len()).map(|t| self.target_error(t, &theta(model, t))))
    }

    /// The error of the first target's fitted values about their mean, beyond the rounding of β,
    /// relative to the spread of y.
    pub fn fit_error(&self, case: &Case, model: &Model) -> f64 {
        let exact = &self.thetas[0][1..];
        let gap = |i: usize| {
            let terms =
                case.x.row(i).iter().zip(&self.means).zip(model.coefficients.row(0)).zip(exact);
            case.weights[i].sqrt()
                * terms.map(|(((x, mean), found), exact)| (x - mean) * (found - exact)).sum::<f64>()
        };
        let rounding =
            16.0 * f64::EPSILON * norm(exact.iter().zip(&self.scales).map(|(b, s)| b * s));
        (norm(case.counted().into_iter().map(gap)) / case.total_weight().sqrt() - rounding)
            / self.target_scales[0]
    }

    /// How far `other` is from this answer.
    pub fn distance_to(&self, other: &Expected) -> f64 {
        worst(other.thetas.iter().enumerate().map(|(t, theta)| self.target_error(t, theta)))
    }

    /// The worse of two relative errors: that of the coefficients on standardised columns, and
    /// that of the prediction at the means, beyond the rounding of its terms.
    pub fn target_error(&self, target: usize, found: &[f64]) -> f64 {
        let exact = &self.thetas[target];
        let gaps: Vec<f64> = found.iter().zip(exact).map(|(a, b)| a - b).collect();
        let standard = |theta: &[f64]| {
            let scale =
                |j: usize| if self.scales[j] > 0.0 { self.scales[j] } else { self.means[j] };
            let own = if self.intercept == Intercept::Penalized { theta[0] } else { 0.0 };
            own.hypot(norm((0..self.scales.len()).map(|j| theta[j + 1] * scale(j))))
        };
        // Coefficients that are exactly 0 come out of the reference as the trace of its α → 0.
        let size = standard(exact).max(1e-40);
        let terms: f64 = self.means.iter().zip(&exact[1..]).map(|(m, b)| (m * b).abs()).sum();
        let rounding = 16.0 * f64::EPSILON * (terms + exact[0].abs());
        let level = ((gaps[0] + dot(&self.means, &gaps[1..])).abs() - rounding).max(0.0);
        worst([standard(&gaps) / size, level / (size + self.target_scales[target])])
    }
}

/// The largest, where NaN is larger than anything.
pub fn worst(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors
        .into_iter()
        .map(|error| if error.is_nan() { f64::INFINITY } else { error })
        .fold(0.0, f64::max)
}

type Movement<'a> = Box<dyn Fn(&Case) -> Vec<f64> + 'a>;

/// The error that the promise allows: 1e-9, or the limit of `f64` inputs where that is larger,
/// up to the [`CEILING`].
///
/// The limit is how far the exact answer moves when each value moves by four roundings of itself,
/// or of its distance from the column's mean if that is less, which is stricter than the promise
/// for large means. Equal values stay equal and small integers stay put, so columns and rows that
/// are dependent stay so.
pub struct Allowance<'a> {
    pub case: &'a Case,
    movement: Movement<'a>,
    limits: OnceCell<Vec<Vec<f64>>>,
    floor: f64,
}

impl<'a> Allowance<'a> {
    /// `movement` gives the distance of a nudged case's answers from the true ones, for each α.
    pub fn new(case: &'a Case, movement: impl Fn(&Case) -> Vec<f64> + 'a) -> Self {
        Allowance { case, movement: Box::new(movement), limits: OnceCell::new(), floor: PROMISE }
    }

    /// Allows [`SIX_DIGITS`] if the case is of one of `kinds`.
    pub fn six_digits_for(self, kinds: &[Kind]) -> Self {
        let applies = kinds.iter().any(|kind| self.case.kinds.contains(kind));
        Allowance { floor: if applies { SIX_DIGITS } else { PROMISE }, ..self }
    }

    /// The tolerance for `error` at the α in `place`. The limit is computed only when needed.
    pub fn of(&self, error: f64, place: usize) -> f64 {
        if error <= self.floor {
            return self.floor;
        }
        self.limit(place).clamp(self.floor, CEILING)
    }

    pub fn limit(&self, place: usize) -> f64 {
        let trials = || (1..=8).map(|seed| (self.movement)(&self.nudged(seed))).collect();
        worst(self.limits.get_or_init(trials).iter().map(|limits| limits[place]))
    }

    fn nudged(&self, seed: u64) -> Case {
        // Near-duplicate columns get the limit as promised: each value moves alone, by its own size.
        let strict = !self.case.kinds.contains(&Kind::NearDuplicate);
        let nudge = |from: &Mat| {
            let mean = |j| f64::from(strict) * mean_and_scale(self.case, &from.column(j)).0;
            let means: Vec<f64> = (0..from.cols()).map(mean).collect();
            Mat::from_fn(from.rows(), from.cols(), |i, j| {
                let (value, digits) = (from[(i, j)], from[(i, j)].to_bits() << 12);
                let reach =
                    if digits << 8 == 0 { 0.0 } else { value.abs().min((value - means[j]).abs()) };
                let cell = if strict { 0 } else { (i * from.cols() + j) << 4 };
                value
                    + 4.0 * f64::EPSILON * reach * Random::new(digits ^ seed ^ cell as u64).normal()
            })
        };
        Case { x: nudge(&self.case.x), y: nudge(&self.case.y), ..self.case.clone() }
    }
}
