//! Prediction intervals from the quantiles of held-out residuals, which assume no distribution.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::fit::Analysis;

/// The most order statistics that are kept for a target.
const KEPT: usize = 2001;
/// Past this many residuals a fixed sample of the rows is used, whose quantiles are as good.
const MAX_SAMPLE: usize = 1_000_000;

/// The distribution of each target's held-out residuals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervals {
    targets: Vec<Quantiles>,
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
    /// From each target's held-out residuals (observed less predicted), in any order.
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
        Intervals { targets: residuals.into_iter().map(summarise).collect() }
    }

    /// What to add to a prediction for the two ends of an interval that holds a new observation
    /// with probability `level`. With too few rows for that level, these are the extreme residuals.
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
        // A new residual falls below the k-th of n with probability k/(n + 1).
        let rank = 0.5 * (1.0 - level) * (*rows as f64 + 1.0);
        let tail = ((rank - 1.0) / (*rows as f64 - 1.0)).max(0.0);
        Ok((interpolate(residuals, tail), interpolate(residuals, 1.0 - tail)))
    }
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
        let shape = self.problem.shape();
        let share = (MAX_SAMPLE as f64 / shape.rows as f64).min(1.0);
        let residuals = Mutex::new(vec![Vec::new(); shape.targets]);
        self.held_out(|some| {
            let mut residuals = residuals.lock().expect("no thread panics while it holds the lock");
            for (i, &row) in some.rows.iter().enumerate() {
                if fastrand::Rng::with_seed(row as u64).f64() < share {
                    let gaps = some
                        .observed
                        .row(i)
                        .iter()
                        .zip(some.predicted.row(i))
                        .map(|(y, fit)| y - fit);
                    residuals.iter_mut().zip(gaps).for_each(|(all, gap)| all.push(gap));
                }
            }
        })?;
        Ok(Intervals::from_residuals(residuals.into_inner().unwrap_or_default()))
    }
}
