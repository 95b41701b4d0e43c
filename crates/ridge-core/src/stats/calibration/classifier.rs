//! A classifier that gives probabilities.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Calibration;
use crate::data::{Data, Input, Labels, Library};
use crate::error::Result;
use crate::fit::{ClassWeights, Classes, Classifier, Ridge, accuracy, as_row, numbered};
use crate::linalg::Mat;

/// A classifier, and what turns its scores into probabilities.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibrated<Label> {
    /// The labels, and the model of their scores.
    pub classifier: Classifier<Label>,
    /// Fitted to held-out scores.
    pub calibration: Calibration,
}

impl<Label: Clone + PartialEq> Calibrated<Label> {
    /// The most probable label of each row.
    pub fn predict<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<Vec<Label>> {
        self.classifier.labelled(&self.calibration.log_odds(&self.scores(x)?))
    }

    /// The most probable label of one row.
    pub fn predict_row<L: Library>(&self, row: &(impl Input<L> + ?Sized)) -> Result<Label> {
        Ok(self.predict(&as_row(&row.features()?)?)?.swap_remove(0))
    }

    /// The share of these rows that get their own label.
    pub fn accuracy<L: Library, M: Library>(
        &self,
        x: &(impl Input<L> + ?Sized),
        labels: &(impl Labels<M, Label = Label> + ?Sized),
    ) -> Result<f64> {
        accuracy(&self.predict(x)?, labels.labels())
    }

    /// A row for each of `x`, and a column for each of the classifier's labels.
    pub fn probabilities<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<L::Matrix> {
        Ok(L::matrix(self.calibration.probabilities(&self.scores(x)?)))
    }

    fn scores<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<Mat> {
        self.calibration.check(self.classifier.model.intercepts.len())?;
        self.classifier.model.predict(&x.features()?)
    }
}

impl<Label: fmt::Display> fmt::Display for Calibrated<Label> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.classifier.fmt(out)
    }
}

impl<B> Ridge<B> {
    /// As [`Ridge::fit_classifier`] with equal weights, and with probabilities.
    pub fn fit_calibrated<L: Library, M: Library, Label: PartialOrd + Clone>(
        &self,
        x: &(impl Input<L> + ?Sized),
        labels: &(impl Labels<M, Label = Label> + ?Sized),
    ) -> Result<Calibrated<Label>> {
        let (labels, numbers) = numbered(labels.labels())?;
        let data = Data::new(x, &numbers)?;
        let classes = Classes::new(&data, labels.len(), ClassWeights::Equal)?;
        let analysis = self.analyze(&classes)?;
        let calibration = analysis.calibration()?;
        Ok(Calibrated {
            classifier: Classifier { labels, model: analysis.into_model() },
            calibration,
        })
    }
}
