//! Scores along a grid.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::{order_by, pick};
use crate::objective::Objective;
use crate::score::{Losses, Request, Score};

/// The matrices have a column for each α, and a row for each target.
pub(crate) struct Curve {
    pub(super) alphas: Vec<f64>,
    pub(super) scores: Mat,
    pub(super) standard_errors: Mat,
    pub(super) mse: Mat,
    /// Here a row for each target of each row of the data, or none.
    pub(super) predictions: Mat,
    /// `None` is the log evidence.
    pub(super) score: Option<Score>,
    pub(super) unscored: usize,
}

impl Curve {
    pub(super) fn new(alphas: &[f64], score: Option<Score>, scores: Mat, mse: Mat) -> Curve {
        let standard_errors = Mat::from_fn(scores.rows(), scores.cols(), |_, _| f64::NAN);
        let (alphas, predictions) = (alphas.to_vec(), Mat::zeros(0, alphas.len()));
        Curve { alphas, scores, standard_errors, mse, predictions, score, unscored: 0 }
    }

    pub fn from_rows(
        data: &Objective<'_>,
        Request { alphas, score, .. }: Request<'_>,
        losses: &Losses,
    ) -> Curve {
        let table = |score, cell: fn(&Losses, Score, (usize, usize), f64) -> f64| {
            Mat::from_fn(data.summary.shape.targets, alphas.len(), |t, a| {
                cell(losses, score, (t, a), data.target_variance(t))
            })
        };
        Curve {
            standard_errors: table(score, Losses::standard_error),
            unscored: losses.unscored,
            ..Curve::new(
                alphas,
                Some(score),
                table(score, Losses::value),
                table(Score::Mse, Losses::value),
            )
        }
    }

    /// Pools the folds' rows, or with `average` takes the mean of the folds' own scores.
    pub fn from_folds(
        data: &Objective<'_>,
        request: Request<'_>,
        folds: &[Losses],
        average: bool,
    ) -> Result<Curve> {
        let mut curve = Curve::from_rows(data, request, &Losses::total(folds.iter().cloned())?);
        let count = folds.len() as f64;
        for (t, a) in (0..data.summary.shape.targets)
            .flat_map(|t| (0..request.alphas.len()).map(move |a| (t, a)))
        {
            let variance =
                |fold: &Losses| if average { fold.variance(t) } else { data.target_variance(t) };
            let values =
                || folds.iter().map(|fold| fold.value(request.score, (t, a), variance(fold)));
            let mean = values().sum::<f64>() / count;
            let spread = values().map(|value| (value - mean).powi(2)).sum::<f64>();
            curve.standard_errors[(t, a)] = (spread / (count * (count - 1.0).max(1.0))).sqrt();
            if average {
                curve.scores[(t, a)] = mean;
            }
        }
        Ok(curve)
    }

    /// With the points of `other` too, all by rising α.
    pub(super) fn joined(self, other: Curve) -> Curve {
        let alphas = [self.alphas, other.alphas].concat();
        let order = order_by(alphas.len(), &|a, b| alphas[a].total_cmp(&alphas[b]));
        let join = |ours: Mat, theirs| {
            Mat::side_by_side(ours.rows(), &[ours, theirs]).pick_columns(&order)
        };
        Curve {
            alphas: pick(&alphas, &order),
            scores: join(self.scores, other.scores),
            standard_errors: join(self.standard_errors, other.standard_errors),
            mse: join(self.mse, other.mse),
            predictions: join(self.predictions, other.predictions),
            ..self
        }
    }

    /// The mean score of `targets` at place `a`, signed so that lower is better.
    pub(super) fn cost(&self, targets: &Range<usize>, a: usize) -> f64 {
        let mean = mean(&self.scores, targets, a);
        if self.score.is_none_or(Score::higher_is_better) { -mean } else { mean }
    }

    /// A positive measure of error, whose ratios say whether a change matters. NaN for the evidence.
    pub(super) fn error(&self, targets: &Range<usize>, a: usize) -> f64 {
        match self.score {
            Some(Score::Mae) => self.cost(targets, a),
            Some(Score::R2 | Score::Correlation) => 1.0 + self.cost(targets, a),
            _ => mean(&self.mse, targets, a),
        }
    }

    /// The first best place. Accuracy is flat over long stretches, so MSE may break its ties.
    pub(super) fn best(&self, targets: &Range<usize>, break_ties: bool) -> Result<usize> {
        let by_error = break_ties && self.score == Some(Score::Accuracy);
        let key =
            |a: usize| (self.cost(targets, a), if by_error { self.error(targets, a) } else { 0.0 });
        let places =
            (0..self.alphas.len()).map(|a| (key(a), a)).filter(|(key, _)| key.0.is_finite());
        let best = places.reduce(|best, next| if next.0 < best.0 { next } else { best });
        best.map(|(_, a)| a).ok_or(Error::NoScore)
    }

    /// The place of the largest α that scores within one standard error of place `best`.
    pub(super) fn most_cautious(&self, targets: &Range<usize>, best: usize) -> usize {
        let limit = self.cost(targets, best) + mean(&self.standard_errors, targets, best);
        let close = (0..self.alphas.len()).filter(|&a| self.cost(targets, a) <= limit);
        close.max_by(|&a, &b| self.alphas[a].total_cmp(&self.alphas[b])).unwrap_or(best)
    }
}

fn mean(table: &Mat, targets: &Range<usize>, a: usize) -> f64 {
    targets.clone().map(|t| table[(t, a)]).sum::<f64>() / targets.len() as f64
}
