//! Sorts rows by how their held-out error must be found.

use crate::design::Projected;
use crate::linalg::vector::{dot, times};
use crate::select::sweep::{Sweep, Workspace};

/// A row is pivotal when 1 − h₀ is under this.
pub(super) const PIVOTAL: f64 = 1e-4;
/// A row is far out when its held-out error is this uncertain, and 1 − h tiny, even at a middling α.
pub(super) const FAR_OUT: f64 = 1e-6;
/// A row that seems to be fitted exactly nearly always is. That is doubted only from this on.
const INEXACT: f64 = 1e-2;

/// How far a pivotal row's held-out error can be trusted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    None,
    /// It may miss the tolerance at the least α.
    Digits,
    FarOut,
}

pub(super) struct Judge<'a> {
    sweep: &'a Sweep<'a>,
    tolerance: f64,
    /// The error of an entry of H.
    noise: f64,
    /// 1 − f at the least α, and at the middle eigenvalue if that is greater.
    complements: [Vec<f64>; 2],
}

impl<'a> Judge<'a> {
    pub fn new(sweep: &'a Sweep<'a>, least: f64, tolerance: f64) -> Self {
        let spectrum = sweep.spectrum;
        let middle = spectrum.eigenvalues().nth(spectrum.eigenvalues().count() / 2).unwrap_or(0.0);
        let conditioning = spectrum.conditioning;
        let noise = if spectrum.is_implicit() {
            conditioning.error(least)
        } else {
            conditioning.image_error()
        };
        // Where every row is fitted exactly, errors are ratios that settle below the least eigenvalue.
        let least = if spectrum.is_saturated() { least.max(spectrum.range().0) } else { least };
        Judge {
            sweep,
            tolerance,
            noise,
            complements: [least, middle.max(least)].map(|alpha| spectrum.at(alpha).complement),
        }
    }

    /// Scores the rows with 1 − h₀ from `threshold` up, or known to be 0, and returns the others.
    pub fn score_ordinary(
        &self,
        lane: &mut Workspace<'_>,
        rows: &Projected,
        threshold: f64,
    ) -> Option<Projected> {
        self.sweep.least_squares(lane, rows);
        let is_ordinary: Vec<bool> = match self.sweep.spectrum.is_saturated() {
            true => {
                self.doubts(lane, rows, true).iter().map(|&doubt| doubt == Doubt::None).collect()
            }
            false => lane.gaps.iter().map(|&gap| gap >= threshold).collect(),
        };
        if !is_ordinary.contains(&false) {
            self.sweep.score(lane, rows);
            return None;
        }
        let (ordinary, pivotal): (Vec<usize>, Vec<usize>) =
            (0..lane.gaps.len()).partition(|&i| is_ordinary[i]);
        self.sweep.score_some(lane, rows, &ordinary);
        Some(rows.pick(&pivotal))
    }

    /// Zeroes the lane's 1 − h₀ and e₀ where they are rounding, and judges each row. 1 − h₀ is
    /// known to the square of the noise if it has been `recomputed`.
    pub fn doubts(
        &self,
        lane: &mut Workspace<'_>,
        rows: &Projected,
        recomputed: bool,
    ) -> Vec<Doubt> {
        let (spectrum, power) = (self.sweep.spectrum, 1 + i32::from(recomputed));
        let one = |(i, z): (usize, &[f64])| {
            let is_exact = spectrum.is_saturated()
                || lane.gaps[i] <= spectrum.conditioning.hat_noise().powi(power);
            if is_exact {
                lane.gaps[i] = 0.0;
                lane.residuals.row_mut(i).fill(0.0);
            }
            if self.is_unpredictable(rows, i, is_exact) {
                return Doubt::Digits;
            }
            let squares = times(z, z);
            let [least, middle] = self
                .complements
                .each_ref()
                .map(|shares| lane.gaps[i] + rows.weights[i] * dot(&squares, shares));
            // The relative error of e/(1 − h), where 1 − h is `gap`.
            let error = |gap: f64| self.noise / if recomputed { gap.sqrt() } else { gap };
            let may_be_inexact = is_exact && !spectrum.is_saturated();
            let misses =
                |gap, limit| error(gap) > limit || (may_be_inexact && self.noise > INEXACT * gap);
            if middle < PIVOTAL && misses(middle, FAR_OUT) && !z.is_empty() {
                return Doubt::FarOut;
            }
            if misses(least, self.tolerance) { Doubt::Digits } else { Doubt::None }
        };
        rows.z.iter_rows().enumerate().map(one).collect()
    }

    /// Whether row `i`, if it `is_exact`ly fitted, is so without any part that a penalty holds.
    pub fn is_unpredictable(&self, rows: &Projected, i: usize, is_exact: bool) -> bool {
        let (spectrum, z, share) =
            (self.sweep.spectrum, rows.z.row(i), self.sweep.spectrum.weight.recip());
        let mut held: f64 = z
            .iter()
            .zip(&spectrum.inverse_values)
            .map(|(z, &mu)| f64::from(mu > 0.0) * z * z)
            .sum();
        if self.sweep.has_intercept_update() {
            held += (share - dot(z, &spectrum.means)).powi(2)
                / (share + dot(&spectrum.means, &spectrum.means));
        }
        is_exact && rows.weights[i] * held <= spectrum.conditioning.hat_noise().powi(2)
    }

    /// Scores the judged rows that are `wanted`, and counts those that no α can predict.
    pub fn score_pivotal(
        &self,
        lane: &mut Workspace<'_>,
        rows: &Projected,
        wanted: impl Fn(usize) -> bool,
    ) {
        let is_scored = |&i: &usize| !self.is_unpredictable(rows, i, lane.gaps[i] == 0.0);
        let (scored, unscored): (Vec<usize>, Vec<usize>) =
            (0..lane.gaps.len()).filter(|&i| wanted(i)).partition(is_scored);
        lane.scorer.losses.unscored += unscored.len();
        self.sweep.score_some(lane, rows, &scored);
    }
}
