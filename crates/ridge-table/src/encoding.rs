//! How the columns of a table become features.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::calendar::Cycle;
use crate::encoder::of_date;
use crate::error::{Error, Result, suggestion};
use crate::names::Names;
use crate::options::DateOrder;

pub(crate) const MAX_DEGREE: usize = 100;
/// Past this many indicators, dense rows would be mostly zeros.
const DENSE_INDICATORS: usize = 500;

/// What training learnt about a table's columns: all that is needed to read another like it.
///
/// It is checked as it is deserialised, so a damaged one is an error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts", into = "Parts")]
pub struct Encoding(pub(crate) Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub targets: Vec<String>,
    /// Empty unless the target is a class.
    pub classes: Vec<String>,
    pub log_target: bool,
    pub degree: usize,
    pub na: Vec<String>,
    /// The columns that were stored as durations, and so were fitted in seconds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seconds: Vec<String>,
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Column {
    Number {
        name: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        unit: String,
        mean: f64,
        min: f64,
        max: f64,
        /// The range without values that are far out, where that is narrower.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        usual: Option<[f64; 2]>,
        /// Its highest power, where that is below the table's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        degree: Option<usize>,
    },
    /// `shares` holds each level's share of the training weight.
    Category { name: String, levels: Vec<String>, shares: Vec<f64> },
    /// `mean` and the `usual` range are in years, as the trend is.
    Date {
        name: String,
        order: Option<DateOrder>,
        mean: f64,
        usual: Option<[f64; 2]>,
        cycles: Vec<Cycle>,
    },
}

/// A run of features that belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// That of its column, or for a date `NAME.month`, `NAME.weekday` or `NAME.hour`.
    pub name: String,
    /// Its features.
    pub span: Range<usize>,
    /// What they stand for.
    pub kind: Kind,
}

/// What a [`Part`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A number, and its powers.
    Number,
    /// The time of a date, in years.
    Trend,
    /// The indicators of a category, or of a date's month, weekday or hour.
    Levels,
}

impl Column {
    pub fn name(&self) -> &str {
        let (Column::Number { name, .. }
        | Column::Category { name, .. }
        | Column::Date { name, .. }) = self;
        name
    }

    pub fn levels(&self) -> &[String] {
        match self {
            Column::Number { .. } | Column::Date { .. } => &[],
            Column::Category { levels, .. } => levels,
        }
    }

    pub fn width(&self, degree: usize) -> usize {
        match self {
            Column::Number { degree: own, .. } => own.unwrap_or(degree),
            Column::Category { levels, .. } => levels.len() - first_indicated(levels),
            Column::Date { cycles, .. } => {
                1 + cycles.iter().map(|cycle| cycle.shares.len()).sum::<usize>()
            }
        }
    }

    /// The training average of each indicator.
    pub fn averages(&self) -> &[f64] {
        match self {
            Column::Number { .. } | Column::Date { .. } => &[],
            Column::Category { levels, shares, .. } => &shares[first_indicated(levels)..],
        }
    }

    fn is_sound(&self) -> bool {
        match self {
            Column::Number { mean, min, max, degree, .. } => {
                (min.is_finite() && max.is_finite() && (min..=max).contains(&mean))
                    && degree.is_none_or(|degree| (1..=MAX_DEGREE).contains(&degree))
            }
            Column::Category { levels, shares, .. } => {
                (levels.len() >= 2 && levels.len() == shares.len() && repeated(levels).is_none())
                    && shares.iter().all(|share| (0.0..=1.0).contains(share))
            }
            Column::Date { mean, cycles, .. } => {
                mean.is_finite() && cycles.iter().all(|cycle| cycle.shares.len() > 1)
            }
        }
    }
}

/// Of two levels, only the later has an indicator.
pub(crate) fn first_indicated(levels: &[String]) -> usize {
    usize::from(levels.len() == 2)
}

/// The first name to occur twice.
pub(crate) fn repeated<T: AsRef<str>>(names: &[T]) -> Option<&str> {
    let mut seen = HashSet::with_capacity(names.len());
    names.iter().map(T::as_ref).find(|name| !seen.insert(*name))
}

impl TryFrom<Parts> for Encoding {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self> {
        let Parts { targets, classes, columns, .. } = &parts;
        let names: Vec<_> =
            columns.iter().map(Column::name).chain(targets.iter().map(String::as_str)).collect();
        let classifies = classes.len() >= 2 && targets.len() == 1 && !parts.log_target;
        let checks = [
            (!targets.is_empty() && !columns.is_empty(), "it has no target or no column"),
            (repeated(&names).is_none() && repeated(classes).is_none(), "a name occurs twice"),
            (classes.is_empty() || classifies, "its classes do not fit its target"),
            ((1..=MAX_DEGREE).contains(&parts.degree), "its degree is out of range"),
            (columns.iter().all(Column::is_sound), "a column's figures contradict each other"),
        ];
        match checks.into_iter().find(|(holds, _)| !holds) {
            Some((_, fault)) => Err(Error::Encoding(fault)),
            None => Ok(Encoding(parts)),
        }
    }
}

impl From<Encoding> for Parts {
    fn from(encoding: Encoding) -> Parts {
        encoding.0
    }
}

impl Encoding {
    /// The number of features.
    pub fn features(&self) -> usize {
        self.spans().last().map_or(0, |(_, span)| span.end)
    }

    /// The names of the features: `x`, `x^2`, `column=level`, `date.month=Jan`.
    pub fn feature_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for column in &self.0.columns {
            match column {
                Column::Number { name, .. } => {
                    names.push(name.clone());
                    names.extend(
                        (2..=column.width(self.0.degree)).map(|power| format!("{name}^{power}")),
                    );
                }
                Column::Category { name, levels, .. } => {
                    let indicated = &levels[first_indicated(levels)..];
                    names.extend(indicated.iter().map(|level| format!("{name}={level}")));
                }
                Column::Date { name, cycles, .. } => {
                    names.push(name.clone());
                    for cycle in cycles {
                        names.extend(
                            cycle
                                .levels()
                                .map(|level| format!("{name}.{}={level}", cycle.unit.name())),
                        );
                    }
                }
            }
        }
        names
    }

    /// The name of each source column, with the features that it becomes.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.spans().map(|(column, span)| (column.name(), span))
    }

    /// The same, where a date is its trend and then each of its cycles.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut push = |name: &str, span, kind| parts.push(Part { name: name.into(), span, kind });
        for (column, span) in self.spans() {
            let (name, mut end) = (column.name(), span.start + 1);
            match column {
                Column::Number { .. } => push(name, span, Kind::Number),
                Column::Category { .. } => push(name, span, Kind::Levels),
                Column::Date { cycles, .. } => {
                    push(name, span.start..end, Kind::Trend);
                    for Cycle { unit, shares } in cycles {
                        push(
                            &format!("{name}.{}", unit.name()),
                            end..end + shares.len(),
                            Kind::Levels,
                        );
                        end += shares.len();
                    }
                }
            }
        }
        parts
    }

    /// The features that `option` lists, in its order and without repeats. A name, pattern or range
    /// is of source columns or of single features, such as `x^2`. One that could be either means
    /// the `whole` column, or else its first power.
    pub fn select(&self, option: &str, list: &[String], whole: bool) -> Result<Vec<usize>> {
        if list.is_empty() {
            return Ok(Vec::new());
        }
        let (columns, spans): (_, Vec<_>) =
            self.parts().into_iter().map(|part| (part.name, part.span)).unzip();
        let (columns, names) = (Names::new(columns), Names::new(self.feature_names()));
        let mut features = Vec::new();
        for item in list {
            let select = |names: &Names| names.select(option, std::slice::from_ref(item), |_| true);
            match (select(&columns), select(&names)) {
                (Ok(_), Ok(single)) if !whole && names.position(item).is_some() => {
                    features.extend(single)
                }
                (Ok(columns), _) => {
                    features.extend(columns.into_iter().flat_map(|j| spans[j].clone()))
                }
                (_, Ok(single)) => features.extend(single),
                _ => {
                    let hint = suggestion(item, &columns);
                    return Err(Error::Usage(format!(
                        "{option}: {item:?} is not a feature; {hint}"
                    )));
                }
            }
        }
        let mut seen = HashSet::new();
        features.retain(|&j| seen.insert(j));
        Ok(features)
    }

    /// For each category and each cycle of a date, its indicators, which share one scale.
    pub fn indicator_groups(&self) -> Vec<Range<usize>> {
        self.parts()
            .into_iter()
            .filter(|part| part.kind == Kind::Levels)
            .map(|part| part.span)
            .collect()
    }

    pub(crate) fn indicators(&self) -> usize {
        self.indicator_groups().iter().map(Range::len).sum()
    }

    /// The most values that a row has apart from its zeros.
    pub(crate) fn stored(&self) -> usize {
        self.features() - self.indicators() + self.indicator_groups().len()
    }

    /// Whether it has so many levels that rows are delivered sparse, with one entry for each category.
    pub fn is_coded(&self) -> bool {
        self.indicators() > DENSE_INDICATORS && self.features() >= 3 * self.stored()
    }

    /// The names of the targets.
    pub fn targets(&self) -> &[String] {
        &self.0.targets
    }

    /// The classes in sort order, if the target is a class. It is delivered as an index into them.
    pub fn classes(&self) -> Option<&[String]> {
        Some(&self.0.classes[..]).filter(|classes| !classes.is_empty())
    }

    /// Whether training delivered ln y.
    pub fn log_target(&self) -> bool {
        self.0.log_target
    }

    /// The highest power of a numeric column. One with few values may have fewer.
    pub fn degree(&self) -> usize {
        self.0.degree
    }

    /// For each source column, what a level unseen in training adds under these `coefficients`: the
    /// training average of its indicators' effects.
    pub fn unseen_effects(&self, coefficients: &[f64]) -> Vec<f64> {
        let effect = |(column, span): (&Column, Range<usize>)| {
            column
                .averages()
                .iter()
                .zip(&coefficients[span])
                .map(|(share, beta)| share * beta)
                .sum()
        };
        self.spans().map(effect).collect()
    }

    /// The features of an average training row: that of a row whose cells are all unknown.
    pub fn averages(&self) -> Vec<f64> {
        let mut features = Vec::new();
        for (column, span) in self.spans() {
            match column {
                Column::Number { mean, .. } => {
                    features.extend(ridge_core::powers(*mean).take(span.len()))
                }
                Column::Category { .. } => features.extend(column.averages()),
                Column::Date { mean, cycles, .. } => {
                    features.extend(of_date(f64::NAN, *mean, cycles))
                }
            }
        }
        features
    }

    /// For a model of one numeric column: `points` values across its training range, and their
    /// features row by row.
    pub fn sweep(&self, points: usize) -> Option<(Vec<f64>, Vec<f64>)> {
        let [Column::Number { min, max, .. }] = self.0.columns[..] else { return None };
        let step = (max - min) / (points.max(2) - 1) as f64;
        let values: Vec<_> = (0..points).map(|i| min + step * i as f64).collect();
        let features = values.iter().flat_map(|&x| ridge_core::powers(x).take(self.features()));
        Some((values.clone(), features.collect()))
    }

    fn spans(&self) -> impl Iterator<Item = (&Column, Range<usize>)> {
        self.0.columns.iter().scan(0, |end, column| {
            let start = *end;
            *end += column.width(self.0.degree);
            Some((column, start..*end))
        })
    }
}
