//! The usual values of a column, which a typo in training does not widen, and cells far from them.

use crate::calendar::years;
use crate::encoding::{Column, Encoding};

/// A number is far out past this share of the usual range, beyond either end.
const MARGIN: f64 = 0.25;
/// A forecast lies past the training dates, so for a date it is all their range, and so many years more.
const SPARE_YEARS: f64 = 5.0;
/// A training value is pointed out from so many usual ranges beyond them.
const SUSPECT: f64 = 5.0;

/// The part of the `whole` range that is not far out, given some values. `None` if that is all of it.
pub(crate) fn narrowed(whole: [f64; 2], mut sample: Vec<f64>) -> Option<[f64; 2]> {
    sample.retain(|x| !x.is_nan());
    sample.sort_unstable_by(f64::total_cmp);
    let sorted = Some(&sample).filter(|sample| !sample.is_empty())?;
    let ([low, high], [least, most]) =
        (ridge_core::fences(sorted), ridge_core::usual_range(sorted));
    let usual = [
        if whole[0] < low { least } else { whole[0] },
        if whole[1] > high { most } else { whole[1] },
    ];
    (usual != whole).then_some(usual)
}

/// A parsed cell of a column, and what is usual there.
pub(crate) struct Far<'a> {
    column: &'a Column,
    pub value: f64,
    usual: [f64; 2],
}

impl Column {
    /// `None` unless a parsed cell is far from the usual values.
    pub(crate) fn far(&self, cell: f64) -> Option<Far<'_>> {
        let (value, usual @ [low, high], (share, spare)) = match *self {
            Column::Number { min, max, usual, .. } => {
                (cell, usual.unwrap_or([min, max]), (MARGIN, 0.0))
            }
            Column::Date { usual, .. } => (years(cell), usual?, (1.0, SPARE_YEARS)),
            Column::Category { .. } => return None,
        };
        let margin = share * (high - low) + spare;
        (value < low - margin || value > high + margin).then_some(Far {
            column: self,
            value,
            usual,
        })
    }
}

impl Encoding {
    /// The feature whose training values reach the farthest, if that is suspect, and that value.
    pub(crate) fn farthest(&self) -> Option<(usize, Far<'_>)> {
        let ends = self.0.columns.iter().zip(self.columns()).flat_map(|(column, (_, span))| {
            let &Column::Number { min, max, usual: Some([low, high]), .. } = column else {
                return Vec::new();
            };
            let end = |(value, gap): (f64, f64)| {
                Some((gap / (high - low), span.start, column.far(value)?))
            };
            [(min, low - min), (max, max - high)].into_iter().filter_map(end).collect()
        });
        let (_, feature, far) =
            ends.filter(|end| end.0 > SUSPECT).max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((feature, far))
    }
}

impl std::fmt::Display for Far<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_date = matches!(self.column, Column::Date { .. });
        // Enough digits to tell the ends apart, where they lie far from 0.
        let [low, high] = self.usual;
        let digits = 2.0 + (low.abs().max(high.abs()) / (high - low)).log10().clamp(0.0, 14.0);
        let shown = |x: f64, digits: f64| {
            let rounded = format!("{x:.*e}", digits.round() as usize).parse().unwrap_or(x);
            match if is_date { (x + 0.005).floor() } else { rounded } {
                x if x == 0.0 || (1e-5..1e12).contains(&x.abs()) => x.to_string(),
                x => format!("{x:e}"),
            }
        };
        let (value, low, high) =
            (shown(self.value, digits + 3.0), shown(low, digits), shown(high, digits));
        let verb = if is_date { "is in" } else { "is" };
        write!(out, "{:?} {verb} {value}, where {low} to {high} is usual", self.column.name())
    }
}
