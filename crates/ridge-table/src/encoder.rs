//! Applying an encoding to parsed rows.

use ridge_core::Sparse;

use crate::calendar::{Cycle, years};
use crate::encoding::{Column, Encoding, Parts, first_indicated};
use crate::error::{Error, Result};
use crate::parse::{KeyMap, key};

/// Sparse rows in the making.
#[derive(Default)]
pub(crate) struct Entries {
    ends: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Entries {
    pub fn push(&mut self, feature: usize, value: f64) {
        if value != 0.0 {
            self.indices.push(feature as u32);
            self.values.push(value);
        }
    }

    pub fn end_row(&mut self) {
        self.ends.push(self.values.len());
    }

    pub fn finish(self, features: usize) -> Result<Sparse<'static>> {
        let starts = [&[0], &self.ends[..]].concat();
        let x = Sparse::csr(self.ends.len(), features, &starts, &self.indices, &self.values);
        Ok(x.map_err(|error| Error::Table(error.to_string()))?.into_owned())
    }
}

pub(crate) fn of_date(seconds: f64, mean: f64, cycles: &[Cycle]) -> impl Iterator<Item = f64> {
    let trend = if seconds.is_nan() { mean } else { years(seconds) };
    [trend].into_iter().chain(cycles.iter().flat_map(move |cycle| cycle.indicators(seconds)))
}

/// Applies an encoding to parsed rows.
pub(crate) struct Encoder {
    pub encoding: Encoding,
    /// For each column, its slot in a parsed row and the position of each level.
    pub lookups: Vec<(usize, KeyMap<usize>)>,
    pub classes: KeyMap<usize>,
}

impl Encoder {
    pub fn new(encoding: Encoding, slots: impl IntoIterator<Item = usize>) -> Self {
        let positions =
            |levels: &[String]| levels.iter().map(|level| key(level)).zip(0..).collect();
        let levels = encoding.0.columns.iter().map(|column| positions(column.levels()));
        let lookups = slots.into_iter().zip(levels).collect();
        Encoder { lookups, classes: positions(&encoding.0.classes), encoding }
    }

    /// Writes the features of a parsed row to the start of `out`.
    pub fn features(&self, row: &[f64], mut out: &mut [f64]) {
        let Parts { degree, columns, .. } = &self.encoding.0;
        for (column, (slot, positions)) in columns.iter().zip(&self.lookups) {
            let features;
            (features, out) = out.split_at_mut(column.width(*degree));
            let cell = row[*slot];
            match column {
                Column::Number { mean, .. } => {
                    let x = if cell.is_nan() { *mean } else { cell };
                    features[0] = x;
                    if *degree > 1 {
                        features.iter_mut().zip(ridge_core::powers(x)).for_each(|(to, x)| *to = x);
                    }
                }
                Column::Date { mean, cycles, .. } => features
                    .iter_mut()
                    .zip(of_date(cell, *mean, cycles))
                    .for_each(|(to, x)| *to = x),
                Column::Category { levels, .. } => {
                    let first = first_indicated(levels);
                    match positions.get(&(cell as u64)) {
                        Some(position) => {
                            features.fill(0.0);
                            if let Some(indicator) = position.checked_sub(first) {
                                features[indicator] = 1.0;
                            }
                        }
                        None => features.copy_from_slice(column.averages()),
                    }
                }
            }
        }
    }

    /// Adds the features of a parsed row to `out`. A level unseen in training is 1 in a column of
    /// its own: these follow the features, one for each source column.
    pub fn add_entries(&self, row: &[f64], out: &mut Entries) {
        let (Parts { degree, columns, .. }, mut first, mut unseen) =
            (&self.encoding.0, 0, Vec::new());
        for (j, (column, (slot, positions))) in columns.iter().zip(&self.lookups).enumerate() {
            let (cell, width) = (row[*slot], column.width(*degree));
            match column {
                Column::Number { mean, .. } => {
                    let powers = ridge_core::powers(if cell.is_nan() { *mean } else { cell });
                    (first..first + width)
                        .zip(powers)
                        .for_each(|(feature, x)| out.push(feature, x));
                }
                Column::Date { mean, cycles, .. } => (first..)
                    .zip(of_date(cell, *mean, cycles))
                    .for_each(|(feature, x)| out.push(feature, x)),
                Column::Category { levels, .. } => match positions.get(&(cell as u64)) {
                    Some(position) => position
                        .checked_sub(first_indicated(levels))
                        .into_iter()
                        .for_each(|k| out.push(first + k, 1.0)),
                    None => unseen.push(j),
                },
            }
            first += width;
        }
        unseen.into_iter().for_each(|j| out.push(first + j, 1.0));
        out.end_row();
    }

    /// A parsed target as it is delivered. A class unseen in training comes after the last.
    pub fn target(&self, cell: f64) -> f64 {
        match self.encoding.0.classes.len() {
            0 => cell,
            unseen => self.classes.get(&(cell as u64)).copied().unwrap_or(unseen) as f64,
        }
    }
}
