//! An svmlight file as training data, kept sparse and in memory.

use std::collections::HashSet;

use ridge_core::{Data, Sparse};

use super::learn;
use crate::cell::Gaps;
use crate::encoding::{Column, Encoding};
use crate::error::{Error, Result};
use crate::options::{Options, Progress};
use crate::parse::{Dropped, logarithm};
use crate::source::svmlight::{Reader, feature_name};
use crate::source::{Input, no_column};

pub struct SparseRows {
    x: Sparse<'static>,
    y: Vec<f64>,
    pub lines: Vec<u64>,
}

/// The stored values of one feature.
#[derive(Default)]
struct Stored {
    count: usize,
    sum: f64,
    min: f64,
    max: f64,
    /// Its column in the matrix, if it is selected.
    position: Option<u32>,
}

impl SparseRows {
    pub fn read(
        input: &Input,
        options: &Options,
        progress: Progress<'_>,
        notices: &mut Vec<String>,
    ) -> Result<(Self, Encoding)> {
        check(options)?;
        let target = options.targets.first().map_or("y", String::as_str);
        let (mut reader, gaps) = (Reader::new(input)?, Gaps::new(&options.format.na));
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let (mut y, mut lines, mut dropped) = (Vec::new(), Vec::new(), Dropped::default());
        let mut features = foldhash::HashMap::<u32, Stored>::default();
        while let Some(row) = reader.next()? {
            let label = row.target(target, &gaps)?;
            if label.is_nan() {
                dropped.no_target += 1;
                continue;
            }
            let label = if options.log_target { logarithm(label) } else { Ok(label) };
            y.push(label.map_err(|problem| Error::cell(row.line, target, row.label, problem))?);
            lines.push(row.line);
            for &(index, value) in row.entries {
                let first = || Stored { min: value, max: value, ..Stored::default() };
                let stored = features.entry(index).or_insert_with(first);
                (stored.count, stored.sum) = (stored.count + 1, stored.sum + value);
                (stored.min, stored.max) = (stored.min.min(value), stored.max.max(value));
                indices.push(index);
                values.push(value);
            }
            starts.push(indices.len());
            if y.len() % 1024 == 0 {
                input.report(progress);
            }
        }
        learn::report_dropped(dropped, y.len(), notices)?;

        let columns = select(&mut features, y.len(), target, options)?;
        if target == "c1" {
            notices.push("took the label as c1, so index 1 is c2".into());
        }
        if columns.iter().any(|column| column.name() == target) {
            let problem = "is a feature; the target of an svmlight file is its label, so omit it";
            return Err(Error::Usage(format!("--target: {target:?} {problem}")));
        }
        let mut kept = 0;
        let mut start = 0;
        for end in &mut starts[1..] {
            for k in std::mem::replace(&mut start, *end)..*end {
                if let Some(position) = features[&indices[k]].position {
                    (indices[kept], values[kept]) = (position, values[k]);
                    kept += 1;
                }
            }
            *end = kept;
        }
        let x = Sparse::csr(y.len(), columns.len(), &starts, &indices[..kept], &values[..kept]);
        let x = x.map_err(|error| Error::damaged("svmlight", error))?.into_owned();
        let classes = if options.classify { classify(target, &mut y)? } else { Vec::new() };
        let encoding = learn::encoding(columns, vec![target.into()], classes, options)?;
        Ok((SparseRows { x, y, lines }, encoding))
    }

    pub fn data(&self) -> ridge_core::Result<Data<'_>> {
        Data::new(&self.x, &self.y)
    }
}

fn check(options: &Options) -> Result<()> {
    let unsupported = [
        (options.targets.len() > 1, "a second --target"),
        (options.weights.is_some(), "--weights"),
        (options.groups.is_some(), "--groups"),
        (!options.categorical.is_empty(), "--categorical"),
        (options.poly.is_some_and(|degree| degree > 1), "--poly"),
    ];
    unsupported.iter().find(|(given, _)| *given).map_or(Ok(()), |(_, option)| {
        Err(Error::Usage(format!("an svmlight file cannot take {option}; convert it to CSV")))
    })
}

/// Gives a position to each index that occurs and is selected, so a huge index costs nothing.
fn select(
    features: &mut foldhash::HashMap<u32, Stored>,
    rows: usize,
    target: &str,
    options: &Options,
) -> Result<Vec<Column>> {
    let mut features: Vec<_> = features.iter_mut().collect();
    features.sort_unstable_by_key(|(index, _)| **index);
    let names: Vec<_> = features.iter().map(|(index, _)| feature_name(**index, target)).collect();
    let known: HashSet<_> = names.iter().collect();
    for (option, given) in [("--features", &options.features), ("--drop", &options.drop)] {
        if let Some(name) = given.iter().find(|name| !known.contains(name)) {
            return Err(no_column(option, name, &names));
        }
    }
    let [wanted, dropped] = [&options.features, &options.drop].map(HashSet::<&String>::from_iter);
    let mut columns = Vec::new();
    for ((_, stored), name) in features.into_iter().zip(names) {
        if dropped.contains(&name) || !(wanted.is_empty() || wanted.contains(&name)) {
            continue;
        }
        if !stored.sum.is_finite() {
            return Err(Error::column(&name, "overflows; rescale it"));
        }
        stored.position = Some(columns.len() as u32);
        let absent = if stored.count < rows { 0.0 } else { stored.min };
        let (min, max) = (stored.min.min(absent), stored.max.max(absent));
        let mean = (stored.sum / rows as f64).clamp(min, max);
        columns.push(Column::Number { name, unit: String::new(), mean, min, max });
    }
    Ok(columns)
}

/// Replaces each label by the index of its class, and returns the classes.
fn classify(target: &str, y: &mut [f64]) -> Result<Vec<String>> {
    let mut classes = y.to_vec();
    classes.sort_unstable_by(f64::total_cmp);
    classes.dedup();
    learn::check_classes(target, classes.len())?;
    y.iter_mut().for_each(|y| *y = classes.partition_point(|class| class < y) as f64);
    Ok(classes.iter().map(f64::to_string).collect())
}
