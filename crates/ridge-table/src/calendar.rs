//! The features of a date: a trend, and an indicator for each month, weekday and hour that occurs.

use chrono::{DateTime, Datelike, Timelike};
use serde::{Deserialize, Serialize};

const YEAR: f64 = 365.2425 * 86_400.0;
/// Dates on fewer days of the month than this stand for months, and their weekdays mean nothing.
const DAYS_OF_MONTH: usize = 5;

/// The trend's unit: years, as in 2021.5.
pub fn years(seconds: f64) -> f64 {
    1970.0 + seconds / YEAR
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Month,
    Weekday,
    Hour,
}

/// The values of a unit that occur, counted from 0, each with its share of the training weight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    pub unit: Unit,
    pub shares: Vec<(u32, f64)>,
}

impl Unit {
    const ALL: [Unit; 3] = [Unit::Month, Unit::Weekday, Unit::Hour];

    fn of(self, seconds: f64) -> Option<u32> {
        let time =
            DateTime::from_timestamp(seconds.floor() as i64, 0).filter(|_| !seconds.is_nan())?;
        Some(match self {
            Unit::Month => time.month0(),
            Unit::Weekday => time.weekday().num_days_from_monday(),
            Unit::Hour => time.hour(),
        })
    }

    pub fn name(self) -> &'static str {
        ["month", "weekday", "hour"][self as usize]
    }
}

impl Cycle {
    pub fn levels(&self) -> impl Iterator<Item = String> {
        let names =
            ["Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", "Mon Tue Wed Thu Fri Sat Sun", ""];
        self.shares.iter().map(move |&(value, _)| {
            let name = names[self.unit as usize].split_whitespace().nth(value as usize);
            name.map_or(value.to_string(), Into::into)
        })
    }

    /// A date that is missing, or has a value unseen in training, gets the averages.
    pub fn indicators(&self, seconds: f64) -> impl Iterator<Item = f64> {
        let own =
            self.unit.of(seconds).filter(|own| self.shares.iter().any(|level| level.0 == *own));
        self.shares
            .iter()
            .map(move |&(value, share)| own.map_or(share, |own| f64::from(own == value)))
    }
}

/// The weight of each month, weekday, hour and day of the month.
#[derive(Default)]
pub struct Calendar([[f64; 31]; 4]);

impl Calendar {
    pub fn add(&mut self, seconds: f64, weight: f64) {
        let day = || Some(DateTime::from_timestamp(seconds.floor() as i64, 0)?.day0());
        let values = Unit::ALL.into_iter().map(|unit| unit.of(seconds)).chain([day()]);
        for (weights, value) in self.0.iter_mut().zip(values).filter(|_| !seconds.is_nan()) {
            value.into_iter().for_each(|value| weights[value as usize] += weight);
        }
    }

    /// Those that vary.
    pub fn cycles(&self) -> Vec<Cycle> {
        let shares = |weights: &[f64; 31]| {
            let total: f64 = weights.iter().sum();
            Vec::from_iter(
                (0..).zip(weights.map(|weight| weight / total)).filter(|level| level.1 > 0.0),
            )
        };
        let has_days = shares(&self.0[3]).len() >= DAYS_OF_MONTH;
        let cycles = Unit::ALL
            .into_iter()
            .zip(&self.0)
            .map(|(unit, weights)| Cycle { unit, shares: shares(weights) });
        cycles
            .filter(|cycle| cycle.shares.len() > 1 && (has_days || cycle.unit != Unit::Weekday))
            .collect()
    }
}
