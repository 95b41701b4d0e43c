//! A linear or logarithmic axis. A logarithmic one keeps a place at its left for 0.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::text::rounded;

#[derive(Clone)]
pub struct Axis {
    /// In positions: values, or their logarithms.
    range: Range<f64>,
    log: bool,
    /// The position of 0 on a logarithmic axis, and the least position of any other value.
    zero: Option<(f64, f64)>,
}

impl Axis {
    /// An axis that holds all the finite `values`, with `margin` of its length to spare each side.
    pub fn holding(values: impl Iterator<Item = f64> + Clone, log: bool, margin: f64) -> Self {
        let plain = Axis { range: 0.0..1.0, log, zero: None };
        let positions = values.clone().map(|value| plain.position(value)).filter(|p| p.is_finite());
        let ends = positions.map(|p| (p, p)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (mut low, high) = ends.unwrap_or((0.0, 1.0));
        let zero = (log && values.into_iter().any(|value| value == 0.0))
            .then(|| (low - ((high - low) / 12.0).max(0.1), low));
        low = zero.map_or(low, |(position, _)| position);
        let size = low.abs().max(high.abs());
        let spare = match high - low {
            span if span > 1e-9 * size => span * margin,
            _ if log || size == 0.0 => 1.0,
            _ => size / 10.0,
        };
        Axis { range: low - spare..high + spare, log, zero }
    }

    pub fn position(&self, value: f64) -> f64 {
        match self.zero {
            Some((position, _)) if value == 0.0 => position,
            _ if self.log => value.log10(),
            _ => value,
        }
    }

    fn linear(&self) -> RangedCoordf64 {
        self.range.clone().into()
    }

    /// The positions of round values on a logarithmic axis.
    fn log_ticks(&self, most: usize) -> Vec<f64> {
        let (low, high) = (self.zero.map_or(self.range.start, |(_, least)| least), self.range.end);
        let decades = low.floor() as i32..=high.ceil() as i32;
        let ticks: Vec<f64> = if high - low < 0.7 {
            let values = RangedCoordf64::from(10f64.powf(low)..10f64.powf(high));
            values.key_points(most.min(6)).into_iter().map(f64::log10).collect()
        } else if high - low < 3.0 {
            let steps = |decade| [1f64, 2.0, 5.0].map(|step| f64::from(decade) + step.log10());
            decades.flat_map(steps).collect()
        } else {
            let stride = ((high - low) / most as f64).ceil() as i32;
            decades.filter(|decade| decade % stride == 0).map(f64::from).collect()
        };
        let ticks = ticks.into_iter().filter(|tick| (low - 1e-9..=high + 1e-9).contains(tick));
        self.zero.map(|(position, _)| position).into_iter().chain(ticks).collect()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, position: &f64, pixels: (i32, i32)) -> i32 {
        self.linear().map(position, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        match hint.max_num_points() {
            0 => Vec::new(),
            most if self.log => self.log_ticks(most),
            most => self.linear().key_points(most),
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &position: &f64) -> String {
        let span = self.range.end - self.range.start;
        match self.zero {
            Some((zero, _)) if position == zero => "0".into(),
            _ if self.log && position > 5.5 && position.fract() == 0.0 => format!("1e{position}"),
            _ if self.log => rounded(10f64.powf(position), 6),
            _ if position.abs() < 1e-9 * span => "0".into(),
            _ => rounded(position, 10),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64], log: bool) -> Vec<String> {
        let axis = Axis::holding(values.iter().copied(), log, 0.0);
        axis.key_points(10).iter().map(|tick| axis.format_ext(tick)).collect()
    }

    #[test]
    fn zero_has_its_own_place_on_a_logarithmic_axis() {
        assert_eq!(labels(&[0.0, 0.01, 100.0], true), ["0", "0.01", "0.1", "1", "10", "100"]);
        assert_eq!(labels(&[1.0, 20.0], true), ["1", "2", "5", "10", "20"]);
    }

    #[test]
    fn an_axis_with_no_extent_is_given_one() {
        for values in [&[][..], &[0.0], &[5.0, 5.0], &[f64::NAN, f64::INFINITY]] {
            assert!(labels(values, false).len() >= 2 && labels(values, true).len() >= 2);
        }
    }
}
