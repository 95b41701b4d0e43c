//! Scores rows one at a time, in any order, in memory that does not grow with their number.

use anyhow::Result;
use ridge::class_of;
use ridge_cli::summary::{Classification, Errors, Miss, Scores};
use ridge_table::Encoding;

use super::finite;

/// The name of any class that training never saw.
pub const UNSEEN: &str = "(unseen in training)";
const WORST: usize = 5;

/// A sum that carries its rounding error, so that the order of its terms does not show.
#[derive(Clone, Copy, Default)]
struct Sum {
    high: f64,
    low: f64,
}

impl Sum {
    fn add(&mut self, term: f64) {
        let high = self.high + term;
        let absorbed = high - self.high;
        self.low += (self.high - (high - absorbed)) + (term - absorbed);
        self.high = high;
    }

    fn value(self) -> f64 {
        self.high + self.low
    }
}

/// The rows with the largest errors so far, worst first. Ties go to the earlier row.
#[derive(Default)]
struct Worst<T>(Vec<(f64, Miss<T>)>);

impl<T> Worst<T> {
    fn offer(&mut self, error: f64, line: u64, observed: T, predicted: T) {
        let is_worse = |(other, miss): &(f64, Miss<T>)| (*other, line) > (error, miss.line);
        if error > 0.0 && !self.0.get(WORST - 1).is_some_and(is_worse) {
            self.0.insert(
                self.0.partition_point(is_worse),
                (error, Miss { line, observed, predicted }),
            );
            self.0.truncate(WORST);
        }
    }

    fn misses<U>(
        self,
        line: &dyn Fn(u64) -> Result<u64>,
        show: impl Fn(T) -> U,
    ) -> Result<Vec<Miss<U>>> {
        let shown = |(_, miss): (f64, Miss<T>)| {
            let (observed, predicted) = (show(miss.observed), show(miss.predicted));
            Ok(Miss { line: line(miss.line)?, observed, predicted })
        };
        self.0.into_iter().map(shown).collect()
    }
}

/// Weighted sums for one numeric target, with d = y − origin and e = y − prediction.
#[derive(Default)]
struct Sums {
    origin: f64,
    d: Sum,
    d_squared: Sum,
    e_absolute: Sum,
    e_squared: Sum,
    largest_square: f64,
    worst: Worst<f64>,
}

#[derive(Default)]
pub struct Tally {
    rows: usize,
    weight: Sum,
    targets: Vec<Sums>,
    /// For each true class, and then for those unseen in training: its weight and its predictions.
    classes: Vec<(Sum, Vec<usize>)>,
    right: Sum,
    wrong: Worst<usize>,
}

impl Tally {
    /// `origins` holds a typical value of each numeric target, which keeps its variance accurate.
    pub fn new(encoding: &Encoding, origins: impl Iterator<Item = f64>) -> Self {
        match encoding.classes().map(<[String]>::len) {
            Some(count) => Tally {
                classes: vec![(Sum::default(), vec![0; count]); count + 1],
                ..Tally::default()
            },
            None => Tally {
                targets: origins.map(|origin| Sums { origin, ..Sums::default() }).collect(),
                ..Tally::default()
            },
        }
    }

    /// Adds a row of numeric targets, each as (observed, predicted).
    pub fn add_numbers(&mut self, row: u64, weight: f64, pairs: impl Iterator<Item = (f64, f64)>) {
        self.count(weight);
        for (sums, (observed, predicted)) in self.targets.iter_mut().zip(pairs) {
            let (d, e) = (observed - sums.origin, (observed - predicted).abs());
            sums.d.add(weight * d);
            sums.d_squared.add(weight * d * d);
            sums.e_absolute.add(weight * e);
            sums.e_squared.add(weight * e * e);
            sums.largest_square = sums.largest_square.max(weight * e * e);
            if predicted.is_finite() {
                sums.worst.offer(e, row, observed, predicted);
            }
        }
    }

    /// Adds a row of class `truth`, with the model's score for each class.
    pub fn add_class(&mut self, row: u64, weight: f64, truth: usize, scores: &[f64]) {
        self.count(weight);
        let predicted = class_of(scores);
        self.classes[truth].0.add(weight);
        self.classes[truth].1[predicted] += 1;
        if predicted == truth {
            return self.right.add(weight);
        }
        let margin = match scores {
            [score] => score.abs(),
            _ => scores[predicted] - scores.get(truth).unwrap_or(&-1.0),
        };
        self.wrong.offer(margin, row, truth, predicted);
    }

    fn count(&mut self, weight: f64) {
        self.rows += 1;
        self.weight.add(weight);
    }

    /// The figures, unless no row was added. `line` turns the number given for a row into its line.
    pub fn finish(
        mut self,
        encoding: &Encoding,
        line: &dyn Fn(u64) -> Result<u64>,
    ) -> Result<Option<Scores>> {
        if self.rows == 0 {
            return Ok(None);
        }
        let mean = |sum: Sum| sum.value() / self.weight.value();
        let errors = |(sums, name): (Sums, &String)| {
            let (mse, spread) = (mean(sums.e_squared), mean(sums.d_squared));
            let variance = spread - mean(sums.d).powi(2);
            Ok(Errors {
                name: name.clone(),
                mse: finite(mse),
                rmse: finite(mse.sqrt()),
                mae: finite(mean(sums.e_absolute)),
                r2: finite(1.0 - mse / variance).filter(|_| variance > 1e-14 * spread),
                largest_share: finite(sums.largest_square / sums.e_squared.value()),
                coverage: None,
                worst: sums.worst.misses(line, |value| value)?,
            })
        };
        let targets = self.targets.into_iter().zip(encoding.targets()).map(errors);
        let targets = targets.collect::<Result<_>>()?;
        let classification = encoding.classes().map(|names| {
            self.classes.pop_if(|(unseen, _)| unseen.value() == 0.0);
            let shares = self.classes.iter().map(|(weight, _)| mean(*weight)).enumerate();
            let (majority, baseline) = shares.fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
            let name = |class: usize| names.get(class).map_or(UNSEEN, String::as_str).to_owned();
            anyhow::Ok(Classification {
                classes: names.to_vec(),
                accuracy: mean(self.right),
                baseline,
                majority: names.get(majority).cloned(),
                confusion: self.classes.into_iter().map(|(_, counts)| counts).collect(),
                worst: self.wrong.misses(line, name)?,
            })
        });
        Ok(Some(Scores {
            method: None,
            rows: self.rows,
            targets,
            classification: classification.transpose()?,
        }))
    }
}
