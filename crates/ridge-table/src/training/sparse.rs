//! An svmlight file as training data, kept sparse and in memory.

use std::collections::HashSet;

use ridge_core::{Data, Sparse};

use super::{Files, learn};
use crate::cell::Gaps;
use crate::encoding::{Column, Encoding};
use crate::error::{Error, Result, about};
use crate::names::Names;
use crate::options::{Missing, Options, Progress};
use crate::parse::{Dropped, logarithm};
use crate::source::svmlight::{Reader, Span, feature_name, is_gap};

pub struct SparseRows {
    x: Sparse<'static>,
    y: Vec<f64>,
    pub lines: Vec<u64>,
    pub nonzeros: usize,
}

/// The stored values of one feature.
struct Stored {
    count: usize,
    missing: usize,
    sum: f64,
    min: f64,
    max: f64,
    /// Its column in the matrix and its mean, if it is selected.
    column: Option<(u32, f64)>,
}

impl Stored {
    const NONE: Self = Stored {
        count: 0,
        missing: 0,
        sum: 0.0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        column: None,
    };

    fn add(&mut self, value: f64) {
        if value.is_nan() {
            self.missing += 1;
        } else {
            (self.count, self.sum) = (self.count + 1, self.sum + value);
            (self.min, self.max) = (self.min.min(value), self.max.max(value));
        }
    }
}

impl SparseRows {
    pub fn read(
        mut reader: Reader,
        options: &Options,
        progress: Progress<'_>,
        notices: &mut Vec<String>,
    ) -> Result<(Self, Encoding, Files)> {
        check(options)?;
        let target = options.targets.first().map_or("y", String::as_str);
        let (mut files, gaps) = (Files::new(reader.paths()), Gaps::new(&options.format.na));
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let (mut y, mut lines, mut dropped) = (Vec::new(), Vec::new(), Dropped::default());
        let mut features = foldhash::HashMap::<u32, Stored>::default();
        let mut spans = vec![Span::NONE; files.paths.len()];
        while let Some(row) = reader.next()? {
            let label = row.target(target, &gaps)?;
            if label.is_nan() {
                dropped.no_target += 1;
                continue;
            }
            let mut entries = row.entries.iter().filter(|_| options.missing != Missing::Mean);
            if let Some(&(index, value)) = entries.find(|entry| is_gap(entry.1, &gaps)) {
                if options.missing == Missing::Error {
                    let problem = "is missing; fill it, or use --missing mean or drop";
                    return Err(row.refuse(
                        &feature_name(index, target),
                        &value.to_string(),
                        problem,
                    ));
                }
                dropped.no_feature += 1;
                continue;
            }
            let label = if options.log_target { logarithm(label) } else { Ok(label) };
            y.push(label.map_err(|problem| row.refuse(target, row.label, problem))?);
            files.note(row.part, lines.len());
            lines.push(row.line);
            for &(index, value) in row.entries {
                let value = if is_gap(value, &gaps) { f64::NAN } else { value };
                features.entry(index).or_insert(Stored::NONE).add(value);
                spans[row.part] = spans[row.part].with(index);
                indices.push(index);
                values.push(value);
            }
            starts.push(indices.len());
            if y.len() % 1024 == 0 {
                reader.report(progress);
            }
        }
        for (span, path) in spans.iter().zip(&files.paths) {
            span.check_base(spans[0], "the first file").map_err(|error| error.in_file(path))?;
        }
        learn::report_dropped(dropped, y.len(), notices)?;

        let columns = select(&mut features, y.len(), target, options, notices)?;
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
                if let Some((position, mean)) = features[&indices[k]].column {
                    (indices[kept], values[kept]) =
                        (position, if values[k].is_nan() { mean } else { values[k] });
                    kept += 1;
                }
            }
            *end = kept;
        }
        let x = Sparse::csr(y.len(), columns.len(), &starts, &indices[..kept], &values[..kept]);
        let x = x.map_err(|error| Error::damaged("svmlight", error))?.into_owned();
        let classes = if options.classify { classify(target, &mut y)? } else { Vec::new() };
        let encoding = learn::encoding(columns, vec![target.into()], classes, options)?;
        let nonzeros = values[..kept].iter().filter(|&&value| value != 0.0).count();
        Ok((SparseRows { x, y, lines, nonzeros }, encoding, files))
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
    notices: &mut Vec<String>,
) -> Result<Vec<Column>> {
    let mut features: Vec<_> = features.iter_mut().collect();
    features.sort_unstable_by_key(|(index, _)| **index);
    let names =
        Names::new(features.iter().map(|(index, _)| feature_name(**index, target)).collect());
    let listed =
        |option, list| names.select(option, list, |_| true).map(HashSet::<usize>::from_iter);
    let (wanted, dropped) =
        (listed("--features", &options.features)?, listed("--drop", &options.drop)?);
    let (mut columns, mut filled) = (Vec::new(), Vec::new());
    for (j, ((_, stored), name)) in features.into_iter().zip(names.iter()).enumerate() {
        let present = rows - stored.missing;
        if present == 0 || dropped.contains(&j) || !(wanted.is_empty() || wanted.contains(&j)) {
            continue;
        }
        if !stored.sum.is_finite() {
            return Err(Error::column(name, "overflows; rescale it"));
        }
        if stored.count < present {
            (stored.min, stored.max) = (stored.min.min(0.0), stored.max.max(0.0));
        }
        let Stored { min, max, .. } = *stored;
        let mean = (stored.sum / present as f64).clamp(min, max);
        stored.column = Some((columns.len() as u32, mean));
        filled.extend((stored.missing > 0).then_some(name));
        columns.push(Column::Number {
            name: name.clone(),
            unit: String::new(),
            mean,
            min,
            max,
            usual: None,
            degree: None,
        });
    }
    notices.extend(about(
        "filled missing values with the mean",
        &filled,
        "; --missing has other rules",
    ));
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
