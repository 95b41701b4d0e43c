//! The library's scores, with the worst rows and the confusion of classes beside them. Blocks of
//! rows may come in any order, and memory does not grow with their number.

use crate::error::Result;
use crate::summary::{Classification, Errors, Miss, Scores};
use ridge::{Losses, Mat, Score, class_of};
use ridge_table::Encoding;

use super::finite;
use crate::place::Place;

/// The name of any class that training never saw.
pub const UNSEEN: &str = "(unseen in training)";
const WORST: usize = 5;

/// The rows with the largest errors so far, worst first. Ties go to the earlier row.
#[derive(Default)]
struct Worst<T>(Vec<(f64, Miss<T>)>);

impl<T> Worst<T> {
    fn offer(&mut self, error: f64, line: u64, observed: T, predicted: T) {
        let is_worse = |(other, miss): &(f64, Miss<T>)| (*other, line) > (error, miss.line);
        if error > 0.0 && !self.0.get(WORST - 1).is_some_and(is_worse) {
            self.0.insert(
                self.0.partition_point(is_worse),
                (error, Miss { line, file: None, observed, predicted }),
            );
            self.0.truncate(WORST);
        }
    }

    fn misses<U>(
        self,
        line: &dyn Fn(u64) -> Result<Place>,
        show: impl Fn(T) -> U,
    ) -> Result<Vec<Miss<U>>> {
        let shown = |(_, miss): (f64, Miss<T>)| {
            let (observed, predicted) = (show(miss.observed), show(miss.predicted));
            let Place { line, file } = line(miss.line)?;
            Ok(Miss { line, file, observed, predicted })
        };
        self.0.into_iter().map(shown).collect()
    }
}

/// Scores in the making.
pub struct Tally {
    losses: Losses,
    /// For each numeric target: its largest w·e², and its worst rows.
    targets: Vec<(f64, Worst<f64>)>,
    /// For each true class, and then for those unseen in training: how often each was predicted.
    confusion: Vec<Vec<usize>>,
    /// Of predicting 0 for each class's indicator, so that the errors are the classes' shares.
    shares: Losses,
    wrong: Worst<usize>,
}

impl Tally {
    /// `origins` holds a typical value of each target, which keeps its variance accurate.
    pub fn new(encoding: &Encoding, origins: &[f64]) -> Self {
        let classes = encoding.classes().map_or(0, <[String]>::len);
        let (numeric, truths) = if classes == 0 { (origins.len(), 0) } else { (0, classes + 1) };
        Tally {
            losses: Losses::new(&if classes == 0 {
                origins.to_vec()
            } else {
                vec![0.0; origins.len()]
            }),
            targets: (0..numeric).map(|_| Default::default()).collect(),
            confusion: vec![vec![0; classes]; truths],
            shares: Losses::new(&vec![0.0; truths]),
            wrong: Worst::default(),
        }
    }

    /// Adds rows of numeric targets. `row` numbers them.
    pub fn add_numbers(
        &mut self,
        row: impl Fn(usize) -> u64,
        [observed, predicted]: [&Mat; 2],
        weights: &[f64],
    ) -> ridge::Result<()> {
        for (i, weight) in weights.iter().enumerate() {
            for ((largest, worst), (&y, &fit)) in
                self.targets.iter_mut().zip(observed.row(i).iter().zip(predicted.row(i)))
            {
                *largest = largest.max(weight * (y - fit).powi(2));
                if fit.is_finite() {
                    worst.offer((y - fit).abs(), row(i), y, fit);
                }
            }
        }
        self.losses.add(observed, predicted, weights)
    }

    /// Adds rows of the classes `truths`, with the model's scores for each class.
    pub fn add_classes(
        &mut self,
        row: impl Fn(usize) -> u64,
        truths: &[usize],
        scores: &Mat,
        weights: &[f64],
    ) -> ridge::Result<()> {
        for (i, (&truth, scores)) in truths.iter().zip(scores.iter_rows()).enumerate() {
            let predicted = class_of(scores);
            self.confusion[truth][predicted] += 1;
            let margin = match scores {
                [score] => score.abs(),
                _ => scores[predicted] - scores.get(truth).unwrap_or(&-1.0),
            };
            if predicted != truth {
                self.wrong.offer(margin, row(i), truth, predicted);
            }
        }
        let (rows, classes) = (truths.len(), self.confusion.len());
        let indicators = Mat::from_fn(rows, classes, |i, class| f64::from(truths[i] == class));
        self.shares.add(&indicators, &Mat::zeros(rows, classes), weights)?;
        let coded = |i, k| {
            if scores.cols() == 1 {
                indicators[(i, 1)] - indicators[(i, 0)]
            } else {
                indicators[(i, k)]
            }
        };
        self.losses.add(&Mat::from_fn(rows, scores.cols(), coded), scores, weights)
    }

    /// The figures, unless no row was added. `line` turns the number given for a row into its place.
    pub fn finish(
        mut self,
        encoding: &Encoding,
        line: &dyn Fn(u64) -> Result<Place>,
    ) -> Result<Option<Scores>> {
        let losses = &self.losses;
        if losses.rows() == 0 {
            return Ok(None);
        }
        let errors = |(t, ((largest, worst), name)): (usize, ((f64, Worst<f64>), &String))| {
            let mse = losses.score(Score::Mse, t);
            Ok(Errors {
                name: name.clone(),
                mse: finite(mse),
                rmse: finite(mse.sqrt()),
                mae: finite(losses.score(Score::Mae, t)),
                r2: finite(losses.score(Score::R2, t)).filter(|_| losses.rows() > 1),
                largest_share: finite(largest / (mse * losses.weight())),
                coverage: None,
                worst: worst.misses(line, |value| value)?,
            })
        };
        let targets = self
            .targets
            .into_iter()
            .zip(encoding.targets())
            .enumerate()
            .map(errors)
            .collect::<Result<_>>()?;
        let classification = encoding.classes().map(|names| {
            self.confusion.pop_if(|unseen| unseen.iter().all(|&count| count == 0));
            let shares = (0..self.confusion.len())
                .map(|class| self.shares.score(Score::Mae, class))
                .enumerate();
            let (majority, baseline) = shares.fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
            let name = |class: usize| names.get(class).map_or(UNSEEN, String::as_str).to_owned();
            Result::<_>::Ok(Classification {
                classes: names.to_vec(),
                accuracy: losses.score(Score::Accuracy, 0),
                baseline,
                majority: names.get(majority).cloned(),
                confusion: self.confusion,
                worst: self.wrong.misses(line, name)?,
            })
        });
        Ok(Some(Scores {
            method: None,
            rows: losses.rows(),
            targets,
            classification: classification.transpose()?,
        }))
    }
}
