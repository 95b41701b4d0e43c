//! A target that the features give exactly, as they do when one of them was made from it.

use crate::summary::{Summary, Target};

/// Sums that were rounded to cents leave about this share of the variance.
const UNEXPLAINED: f64 = 1e-7;
/// With fewer rows than this to spare, an exact fit shows nothing.
const SPARE_ROWS: f64 = 5.0;
/// A feature takes part if its effect is this share of the largest.
const EFFECT: f64 = 1e-3;
const SHOWN: usize = 6;

pub fn notice(summary: &Summary) -> Option<String> {
    let is_exact = |target: &&Target| {
        let df = target.df.unwrap_or(target.coefficients.len() as f64);
        target.r2.is_some_and(|r2| r2 > 1.0 - UNEXPLAINED) && summary.rows as f64 > df + SPARE_ROWS
    };
    let target = summary.targets.iter().find(is_exact)?;
    let terms = target.coefficients.iter().zip(summary.standard_deviations.values());
    let mut effects =
        Vec::from_iter(terms.map(|((name, value), spread)| ((value * spread).abs(), name)));
    effects.sort_by(|a, b| b.0.total_cmp(&a.0));
    let largest = effects.first().filter(|top| top.0 > 0.0)?.0;
    effects.retain(|(effect, _)| *effect > EFFECT * largest);
    let names = match effects.len() {
        ..=SHOWN => Vec::from_iter(effects.iter().map(|(_, name)| format!("{name:?}"))).join(", "),
        many => format!("{many} features"),
    };
    Some(format!(
        "{:?} follows exactly from {names}; if new rows will not have them, use --drop",
        target.name
    ))
}
