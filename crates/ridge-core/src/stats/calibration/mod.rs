//! Probabilities of classes: a logistic regression of the class on its held-out scores s.
//!
//! ```text
//! p = softmax((a·I + M)s + b)        for two classes, p = 1/(1 + exp(−a·s − b))
//! ```
//!
//! M is a multiple of the inverse covariance of the errors, as in discriminant analysis. It mends the
//! masking of a class that lies between two others, which is a known fault of least squares. An M
//! that was fitted freely would learn to read a row's class from the way it was left out.

mod classifier;
mod sample;

use serde::{Deserialize, Serialize};

pub use self::classifier::Calibrated;
use self::sample::{Sample, View, softmax};
use crate::error::{Error, Result, same_size};
use crate::fit::Analysis;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, scale};
use crate::objective::Intercept;
use crate::score::{HeldOut, Reservoir};

/// Fewer rows cannot show that scores mean nothing, so a score s is then taken as p = (1 + s)/2 near 0.
const FEW_ROWS: usize = 30;
const PLAIN_SLOPE: f64 = 2.0;

/// Turns the scores of [`Classes`](crate::Classes) into probabilities.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// a, which is never negative.
    pub slope: f64,
    /// M, for 3 to 100 classes.
    pub mixing: Option<Mat>,
    /// b, with an entry for each score.
    pub offsets: Vec<f64>,
}

impl Analysis<'_> {
    /// As [`Analysis::held_out`], but with the mean of all the rows in each intercept. Leaving rows
    /// out moves the mean away from their classes, which can outweigh scores that are much shrunk.
    pub fn held_out_scores(&self, visit: impl Fn(&HeldOut) + Sync) -> Result<()> {
        if self.problem.objective.intercept != Intercept::Free {
            return self.held_out(visit);
        }
        let (means, total) = (self.summary().target_means(), self.model.weight);
        let by_folds = self.held_out_splits().is_some();
        self.held_out(|some| {
            let mut some = some.clone();
            for (i, weight) in some.weights.iter().enumerate() {
                let (share, observed) = (weight / (total - weight), some.observed.row(i));
                let scores = some.predicted.row_mut(i).iter_mut();
                for (((score, y), mean), own) in scores.zip(observed).zip(means).zip(&some.means) {
                    *score += if by_folds { mean - own } else { share * (y - mean) };
                }
            }
            visit(&some);
        })
    }

    /// For a fit to [`Classes`](crate::Classes), from [`Analysis::held_out_scores`].
    pub fn calibration(&self) -> Result<Calibration> {
        let sample = Reservoir::for_classes(self.model.intercepts.len());
        let sample = sample.filled(|add| self.held_out_scores(add))?;
        let HeldOut { observed, predicted, weights, .. } = sample.finish().ok_or(Error::NoScore)?;
        Calibration::fit([&observed, &predicted], &weights)
    }
}

impl Calibration {
    /// From rows that were not fitted: their ±1 targets, their scores and their weights.
    pub fn fit([observed, scores]: [&Mat; 2], weights: &[f64]) -> Result<Calibration> {
        let (count, width) = (weights.len(), scores.cols());
        same_size("targets, one for each score", width, observed.cols())?;
        [observed, scores]
            .iter()
            .try_for_each(|one| same_size("rows, one for each weight", count, one.rows()))?;
        let mut sample = Sample::new([observed, scores], weights)?;
        let mut found = sample.fitted();
        // A slope below 0 says that higher scores make a class rarer. It is noise, and its view goes.
        while let Some(view) = found[width..].iter().position(|&slope| slope <= 0.0) {
            sample.views.remove(view);
            found = sample.fitted();
        }
        let mut calibration =
            Calibration { slope: 0.0, mixing: None, offsets: sample.offsets(&found) };
        for (View { mixing, unit, .. }, slope) in sample.views.iter().zip(&found[width..]) {
            match mixing {
                Some(own) => {
                    calibration.mixing =
                        Some(Mat::from_fn(width, width, |k, l| slope * unit * own[(k, l)]))
                }
                None => calibration.slope = slope * unit,
            }
        }
        if sample.views.is_empty() && count < FEW_ROWS {
            calibration.slope = PLAIN_SLOPE;
        }
        let mut centre = Mat::from_rows(width, [&sample.centre]);
        calibration.stretch(&mut centre);
        add_scaled(&mut calibration.offsets, -1.0, centre.as_slice());
        Ok(calibration)
    }

    /// Whether the scores showed no signal, so that every row gets the classes' shares.
    pub fn is_constant(&self) -> bool {
        self.slope == 0.0 && self.mixing.is_none()
    }

    /// Refuses one that does not fit so many scores. The other methods may panic on that.
    pub fn check(&self, scores: usize) -> Result<()> {
        let is_square = |mixing: &Mat| mixing.rows() == scores && mixing.cols() == scores;
        let is_sound = self.offsets.len() == scores && self.mixing.iter().all(is_square);
        if is_sound { Ok(()) } else { Err(Error::Damaged { what: "calibration" }) }
    }

    /// Turns each row of changes in the scores into changes in the log-odds.
    pub fn stretch(&self, rows: &mut Mat) {
        let Some(mixing) = &self.mixing else { return scale(rows.as_mut_slice(), self.slope) };
        for i in 0..rows.rows() {
            let mixed = mixing.times(rows.row(i));
            rows.row_mut(i).iter_mut().zip(mixed).for_each(|(s, more)| *s = self.slope * *s + more);
        }
    }

    /// The log-odds, a column for each score. [`class_of`](crate::class_of) finds the most probable class in them.
    pub fn log_odds(&self, scores: &Mat) -> Mat {
        let mut odds = scores.clone();
        self.stretch(&mut odds);
        (0..odds.rows()).for_each(|i| add_scaled(odds.row_mut(i), 1.0, &self.offsets));
        odds
    }

    /// A column for each class. None is 0, however far out the scores are.
    pub fn probabilities(&self, scores: &Mat) -> Mat {
        let mut by_class = self.log_odds(scores).transposed();
        if by_class.rows() == 1 {
            by_class =
                Mat::from_rows(scores.rows(), [&vec![0.0; scores.rows()], by_class.as_slice()]);
        }
        softmax(&mut by_class);
        by_class.transposed()
    }
}
