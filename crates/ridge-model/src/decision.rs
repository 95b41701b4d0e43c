//! From a classifier's scores to probabilities and classes.

use ridge::Mat;
use ridge::input::class_of;
use ridge::stats::Calibration;
use ridge_table::Encoding;
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};

/// How a model tells classes from its scores. Without a calibration, the highest score wins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decision {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) calibration: Option<Calibration>,
    /// The class with the greatest product of this and its probability is predicted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) class_weights: Option<Vec<f64>>,
}

/// What a classifier makes of some rows.
pub struct Verdicts {
    /// For each row, an index into [`ridge_table::Encoding::classes`].
    pub classes: Vec<usize>,
    /// A column for each class, if the model has them.
    pub probabilities: Option<Mat>,
}

impl Decision {
    /// Whether it gives probabilities. A model file of version 1 does not.
    pub fn is_calibrated(&self) -> bool {
        self.calibration.is_some()
    }

    /// Of two classes, predicts the later where its probability is above `threshold`.
    pub(crate) fn set_threshold(&mut self, threshold: f64) {
        self.class_weights = Some(vec![threshold, 1.0 - threshold]);
    }

    pub(crate) fn threshold(&self) -> Option<f64> {
        let [first, second] = self.class_weights.as_deref()?.try_into().ok()?;
        Some(first / (first + second))
    }

    pub(crate) fn fits(&self, classes: usize, scores: usize) -> bool {
        self.calibration.iter().all(|calibration| calibration.check(scores).is_ok() && classes > 0)
            && self.class_weights.iter().all(|weights| weights.len() == classes)
    }

    /// Decides on each row of `scores`.
    pub fn apply(&self, scores: &Mat) -> Verdicts {
        let probabilities = self.calibration.as_ref().map(|own| own.probabilities(scores));
        let class = |row: &[f64]| match self.class_weights.as_ref().filter(|_| self.is_calibrated())
        {
            Some(weights) => class_of(&Vec::from_iter(row.iter().zip(weights).map(|(p, w)| p * w))),
            None => class_of(row),
        };
        let classes = probabilities.as_ref().unwrap_or(scores).iter_rows().map(class).collect();
        Verdicts { classes, probabilities }
    }
}

pub(crate) fn check_threshold(threshold: f64, encoding: &Encoding) -> Result<()> {
    require(threshold > 0.0 && threshold < 1.0, || "--threshold must lie between 0 and 1".into())?;
    require(encoding.classes().is_some_and(|classes| classes.len() == 2), || {
        "--threshold is for a classifier of two classes; leave it out".into()
    })
}
