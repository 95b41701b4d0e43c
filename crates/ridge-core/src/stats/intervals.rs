//! Prediction intervals from the quantiles of held-out residuals, which assume no distribution.

use std::f64::consts::FRAC_PI_2;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, same_size};
use crate::fit::Analysis;
use crate::linalg::Mat;
use crate::score::Reservoir;

/// The most order statistics that are kept for a target.
const KEPT: usize = 2001;
/// And those for a band.
const BAND_KEPT: usize = 65;
const BAND_ROWS: usize = 50;
const MAX_BANDS: usize = 40;
/// The least width of a band, in interquartile ranges of the residuals over its rows.
const BAND_WIDTH: f64 = 30.0;

/// The distribution of each target's held-out residuals, and how it changes with the prediction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervals {
    targets: Vec<Quantiles>,
    /// For each target, rising. Without any, all its intervals have one width.
    #[serde(default)]
    bands: Vec<Vec<Band>>,
}

/// The residuals of rows whose predictions are alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Band {
    prediction: f64,
    rows: usize,
    /// Their quantiles at sin²θ for even steps of θ, which are closest in the tails.
    #[serde(deserialize_with = "sorted")]
    residuals: Vec<f64>,
}

/// What to add to a prediction for the lower end, and for the upper.
type Offsets = (f64, f64);

/// The intervals of one target at one level.
#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    /// Rising predictions, each with what to add for the two ends.
    knots: Vec<(f64, Offsets)>,
}

impl Interval {
    /// The two ends for this prediction.
    pub fn around(&self, prediction: f64) -> [f64; 2] {
        <[f64; 2]>::from(self.offsets(prediction)).map(|offset| prediction + offset)
    }

    /// What to add to this prediction for the two ends.
    pub fn offsets(&self, prediction: f64) -> (f64, f64) {
        let next = self.knots.partition_point(|knot| knot.0 < prediction);
        let (from, before) = self.knots[next.saturating_sub(1)];
        let (to, after) = self.knots[next.min(self.knots.len() - 1)];
        let share = if to > from { (prediction - from) / (to - from) } else { 0.0 };
        [(before.0, after.0), (before.1, after.1)].map(|(a, b)| a + share * (b - a)).into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Quantiles {
    rows: usize,
    /// The sorted residuals, or evenly spaced ones among them, from the least to the greatest.
    #[serde(deserialize_with = "sorted")]
    residuals: Vec<f64>,
}

/// Stored residuals that are out of order would give an interval whose ends are swapped.
fn sorted<'de, D: serde::Deserializer<'de>>(stored: D) -> std::result::Result<Vec<f64>, D::Error> {
    Some(Vec::<f64>::deserialize(stored)?)
        .filter(|residuals| residuals.is_sorted())
        .ok_or_else(|| serde::de::Error::custom("its residuals are out of order"))
}

impl Intervals {
    /// From rows that were not fitted, a column for each target. The width follows the prediction,
    /// given 100 rows or more.
    pub fn from_predictions(observed: &Mat, predicted: &Mat) -> Result<Intervals> {
        same_size("predictions, one for each row", observed.rows(), predicted.rows())?;
        same_size("predictions, one for each target", observed.cols(), predicted.cols())?;
        let pairs = |t: usize| {
            let pairs = (0..observed.rows()).map(move |i| (predicted[(i, t)], observed[(i, t)]));
            pairs.map(|(fit, y)| (fit, y - fit)).filter(|pair| pair.1.is_finite())
        };
        let residuals = (0..observed.cols()).map(|t| pairs(t).map(|pair| pair.1).collect());
        let Intervals { targets, .. } = Intervals::from_residuals(residuals.collect());
        let bands =
            targets.iter().enumerate().map(|(t, all)| bands(pairs(t).collect(), all)).collect();
        Ok(Intervals { targets, bands })
    }

    /// Intervals of one width, from each target's held-out residuals (observed less predicted).
    pub fn from_residuals(residuals: Vec<Vec<f64>>) -> Intervals {
        let summarise = |mut all: Vec<f64>| {
            all.retain(|residual| residual.is_finite());
            all.sort_unstable_by(f64::total_cmp);
            let rows = all.len();
            if rows > KEPT {
                all = (0..KEPT).map(|k| interpolate(&all, k as f64 / (KEPT - 1) as f64)).collect();
            }
            Quantiles { rows, residuals: all }
        };
        Intervals { targets: residuals.into_iter().map(summarise).collect(), bands: Vec::new() }
    }

    /// The intervals that hold a new observation with probability `level`, whatever its prediction.
    pub fn at_level(&self, target: usize, level: f64) -> Result<Interval> {
        let (whole, bands) =
            (self.bounds(target, level)?, self.bands.get(target).into_iter().flatten());
        let bands = bands.filter(|band| band.rows > 1 && band.residuals.len() > 1);
        let mut knots =
            Vec::from_iter(bands.map(|band| (band.prediction, band.bounds(level, whole))));
        knots.extend(knots.is_empty().then_some((0.0, whole)));
        Ok(Interval { knots })
    }

    /// What to add to a prediction for intervals of one width, which hold `level` of all rows
    /// together. With too few rows for that level, these are the extreme residuals.
    pub fn bounds(&self, target: usize, level: f64) -> Result<(f64, f64)> {
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::parameter(
                "the level of the interval",
                level,
                "between 0 and 1, such as 0.95",
            ));
        }
        let known =
            self.targets.get(target).filter(|known| known.rows > 1 && known.residuals.len() > 1);
        let what = "an interval needs the held-out residuals of at least two rows";
        let Quantiles { rows, residuals } =
            known.ok_or(Error::Conflict { what, remedy: "fit on more rows" })?;
        let tail = tail(*rows, level).max(0.0);
        Ok((interpolate(residuals, tail), interpolate(residuals, 1.0 - tail)))
    }
}

/// How far along so many sorted residuals the lower end lies: below 0 if they are too few.
fn tail(rows: usize, level: f64) -> f64 {
    // A new residual falls below the k-th of n with probability k/(n + 1).
    let rank = 0.5 * (1.0 - level) * (rows as f64 + 1.0);
    (rank - 1.0) / (rows as f64 - 1.0)
}

impl Band {
    /// Where nearly all residuals have one sign, the tails are unequal, so that the interval still
    /// holds its prediction. `whole` makes up for too few rows.
    fn bounds(&self, level: f64, whole: (f64, f64)) -> (f64, f64) {
        let (tail, residuals) = (tail(self.rows, level), &self.residuals);
        let last = residuals.len() - 1;
        if tail < 0.0 {
            return (residuals[0].min(whole.0), residuals[last].max(whole.1));
        }
        let next = residuals.partition_point(|&residual| residual < 0.0).clamp(1, last);
        let (low, high) = (residuals[next - 1], residuals[next]);
        let past =
            if high > low { (low / (low - high)).clamp(0.0, 1.0) } else { f64::from(high < 0.0) };
        let negative = (FRAC_PI_2 * ((next - 1) as f64 + past) / last as f64).sin().powi(2);
        let inside = 1.0 - 2.0 * tail;
        let below = tail.max(negative - inside).min(negative);
        let at =
            |share: f64| interpolate(residuals, share.clamp(0.0, 1.0).sqrt().asin() / FRAC_PI_2);
        (at(below).min(0.0), at(below + inside).max(0.0))
    }
}

/// Cuts (prediction, residual) pairs into about √n/5 bands, or none if there would be only one.
fn bands(mut pairs: Vec<(f64, f64)>, all: &Quantiles) -> Vec<Band> {
    let size = (5 * pairs.len().isqrt()).max(BAND_ROWS).max(pairs.len() / MAX_BANDS);
    if pairs.len() < 2 * size {
        return Vec::new();
    }
    // Among rows with the same features, leave-one-out predicts less wherever y is more. Blurring
    // the predictions keeps that from sorting them by their residuals.
    let width = BAND_WIDTH / size as f64
        * (interpolate(&all.residuals, 0.75) - interpolate(&all.residuals, 0.25));
    let mut random = fastrand::Rng::with_seed(0);
    pairs.iter_mut().for_each(|pair| pair.0 += width * (random.f64() - 0.5));
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut rest, mut bands) = (&pairs[..], Vec::new());
    while let Some(first) = rest.first() {
        let count = rest.partition_point(|pair| pair.0 <= first.0 + width).max(size);
        let band;
        (band, rest) = rest.split_at(if count + size > rest.len() { rest.len() } else { count });
        let mut sorted = Vec::from_iter(band.iter().map(|pair| pair.1));
        sorted.sort_unstable_by(f64::total_cmp);
        let share = |k: usize| (FRAC_PI_2 * k as f64 / (BAND_KEPT - 1) as f64).sin().powi(2);
        let mut residuals = Vec::from_iter((0..BAND_KEPT).map(|k| interpolate(&sorted, share(k))));
        // Rounding could otherwise swap two that are nearly equal.
        residuals.sort_unstable_by(f64::total_cmp);
        bands.push(Band { prediction: band[band.len() / 2].0, rows: band.len(), residuals });
    }
    if bands.len() > 1 { bands } else { Vec::new() }
}

/// The value a `fraction` of the way along `sorted`, which has at least two.
fn interpolate(sorted: &[f64], fraction: f64) -> f64 {
    let position = fraction * (sorted.len() - 1) as f64;
    let below = (position as usize).min(sorted.len() - 2);
    sorted[below] + (position - below as f64) * (sorted[below + 1] - sorted[below])
}

impl Analysis<'_> {
    /// Prediction intervals from the residuals of [`Analysis::held_out`].
    pub fn intervals(&self) -> Result<Intervals> {
        let targets = self.problem.shape().targets;
        match Reservoir::for_numbers(targets).filled(|add| self.held_out(add))?.finish() {
            Some(rows) => Intervals::from_predictions(&rows.observed, &rows.predicted),
            None => Ok(Intervals::from_residuals(vec![Vec::new(); targets])),
        }
    }
}
