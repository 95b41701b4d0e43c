//! What the training rows show of one feature: its scale, its knots, and how far to follow it.

use crate::data::usual_range;
use crate::design::{Clamped, Ramp, Sample, Source, Spline};
use crate::error::{Error, Result};
use crate::linalg::vector::dot;

const KNOTS: usize = 20;
/// How far past its usual values a feature is followed, as a share of their range.
const MARGIN: f64 = 0.1;
/// A tail may go on by this many times the stretch that its last so many values cover.
const TAIL: (f64, usize) = (6.0, 10);
/// The values at each end that are taken from all the rows, and not only from the sample.
const EXTREMES: usize = 128;

pub(super) struct Column {
    /// The sample's distinct values, rising.
    pub values: Vec<f64>,
    /// Standardised, and held near the bulk of its values.
    pub held: Clamped,
}

impl Column {
    pub fn of(sample: &Sample, place: usize) -> Column {
        let mut values = sample.x.column(place);
        values.sort_unstable_by(f64::total_cmp);
        let [low, high] = usual_range(&values);
        values.dedup();
        let limits = [low - MARGIN * (high - low), high + MARGIN * (high - low)];
        let mut held = Clamped { place, limits, origin: 0.0, scale: 1.0 };
        let (x, weight) = (sample.x.iter_rows(), sample.weights.iter().sum::<f64>());
        let mut x = Vec::from_iter(x.map(|row| held.limited(row) - low));
        let mean = dot(&x, &sample.weights) / weight;
        x.iter_mut().for_each(|x| *x = (*x - mean).powi(2));
        let scale = (weight / dot(&x, &sample.weights)).sqrt();
        (held.origin, held.scale) = (low + mean, if scale.is_finite() { scale } else { 0.0 });
        Column { values, held }
    }

    /// The input of a curve, which follows the tails but not typos, its spline and its ramps. There
    /// must be three values or more.
    pub fn smooth(&self, extremes: &[f64]) -> Result<(Clamped, Spline, Vec<Ramp>)> {
        let mut values = [&self.values, extremes].concat();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        let mirrored = Vec::from_iter(values.iter().rev().map(|x| -x));
        let [bulk_low, bulk_high] = self.held.limits;
        let ([low, least, below], [high, most, above]) =
            (tail(&mirrored, -bulk_low).map(|x| -x), tail(&values, bulk_high));
        let inner = self.values.iter().copied().filter(|&x| low < x && x < high);
        let values = Vec::from_iter([low].into_iter().chain(inner).chain([high]));
        let ramps = [Ramp { from: least, to: below }, Ramp { from: most, to: above }];
        let ramps = ramps.into_iter().filter(|ramp| ramp.to.is_finite()).collect();
        Ok((Clamped { limits: [least, most], ..self.held.clone() }, spline(&values)?, ramps))
    }
}

/// The last of the rising `values` that is no typo, how far to follow new ones, and the first typo
/// or else infinity. Past the `bulk`, a typo is a value beyond the reach of those before it. The
/// wider they lie apart, the longer that is.
fn tail(values: &[f64], bulk: f64) -> [f64; 3] {
    let margin = |last: usize| MARGIN * (values[last] - values[0]);
    let reach = |last: usize| {
        let stretch = values[last] - values[last.saturating_sub(TAIL.1)];
        values[last] + margin(last).max(TAIL.0 * stretch)
    };
    let end = values.len() - 1;
    match (1..end).find(|&last| values[last + 1] > reach(last).max(bulk)) {
        Some(last) => [values[last], values[last] + margin(last), values[last + 1]],
        None => [values[end], reach(end), f64::INFINITY],
    }
}

/// With knots at quantiles of the `values`. One that crowds the last is left out.
fn spline(values: &[f64]) -> Result<Spline> {
    let (count, last) = (values.len().min(KNOTS), values.len() - 1);
    let mut knots =
        Vec::from_iter((0..count).map(|k| values[(k * last + (count - 1) / 2) / (count - 1)]));
    knots.dedup_by(|next, before| *next - *before < 1e-9 * (values[last] - values[0]));
    if knots.len() < 3 {
        knots = vec![values[0], values[0].midpoint(values[last]), values[last]];
    }
    Spline::try_from(knots).map_err(|_| Error::Numerical { step: "a spline" })
}

/// The least and the greatest values of each of `features`, in no order.
pub(super) fn extremes(source: &Source<'_>, features: &[usize]) -> Result<Vec<Vec<f64>>> {
    let mut found = vec![(Vec::new(), [f64::INFINITY, f64::NEG_INFINITY]); features.len()];
    source.batches(|panel| {
        for i in 0..panel.len {
            for (&j, (kept, inner)) in features.iter().zip(&mut found) {
                let x = panel.data.x.get(panel.row(i), j);
                if (x < inner[0] || x > inner[1]) && x.is_finite() {
                    kept.push(x);
                }
                if kept.len() == 4 * EXTREMES {
                    kept.sort_unstable_by(f64::total_cmp);
                    kept.drain(EXTREMES..3 * EXTREMES);
                    *inner = [kept[EXTREMES - 1], kept[EXTREMES]];
                }
            }
        }
        Ok(())
    })?;
    Ok(found.into_iter().map(|(kept, _)| kept).collect())
}
