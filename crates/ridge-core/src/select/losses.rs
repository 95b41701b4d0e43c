//! Sums of held-out errors, and the scores that they give.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::add_scaled;

/// How held-out predictions are scored. Rows count by their weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Score {
    /// The mean squared error.
    #[default]
    Mse,
    /// The mean absolute error.
    Mae,
    /// 1 − MSE / the variance of y.
    R2,
    /// The share of rows put in the right class, for the ±1 targets of [`Classes`](crate::Classes).
    Accuracy,
}

impl Score {
    pub(super) fn higher_is_better(self) -> bool {
        matches!(self, Score::R2 | Score::Accuracy)
    }
}

/// Held-out errors summed over some rows, for every target and α. It merges and serialises, so
/// partitions of a cluster can each make their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    pub(super) score: Score,
    pub(super) rows: usize,
    /// The rows that no α can predict.
    pub(super) unscored: usize,
    pub(super) weight: f64,
    /// Σw·e², a row for each target and a column for each α.
    pub(super) squares: Mat,
    /// Σw·ℓ and Σw·ℓ², where ℓ is e², |e| or being right, as the score has it.
    pub(super) first: Mat,
    pub(super) second: Mat,
    /// Σw·y and Σw·y² as two rows, with each y less one number near its mean.
    pub(super) targets: Mat,
}

impl Losses {
    pub(super) fn new(score: Score, targets: usize, alphas: usize) -> Losses {
        let cells = || Mat::zeros(targets, alphas);
        let (squares, first, second, targets) = (cells(), cells(), cells(), Mat::zeros(2, targets));
        Losses { score, rows: 0, unscored: 0, weight: 0.0, squares, first, second, targets }
    }

    /// Adds the losses of other rows, for the same targets, grid and score.
    pub fn merge(&mut self, other: &Losses) -> Result<()> {
        let (targets, alphas) = (self.squares.rows(), self.squares.cols());
        self.check(self.score, targets, alphas)?;
        other.check(self.score, targets, alphas)?;
        self.rows += other.rows;
        self.unscored += other.unscored;
        self.weight += other.weight;
        let ours = [&mut self.squares, &mut self.first, &mut self.second, &mut self.targets];
        for (ours, theirs) in
            ours.into_iter().zip([&other.squares, &other.first, &other.second, &other.targets])
        {
            add_scaled(ours.as_mut_slice(), 1.0, theirs.as_slice());
        }
        Ok(())
    }

    pub(crate) fn check(&self, score: Score, targets: usize, alphas: usize) -> Result<()> {
        let shape = |sums: &Mat| (sums.rows(), sums.cols());
        let sound = self.score == score
            && [&self.squares, &self.first, &self.second]
                .iter()
                .all(|sums| shape(sums) == (targets, alphas))
            && shape(&self.targets) == (2, targets);
        if sound { Ok(()) } else { Err(Error::Damaged { what: "set of losses" }) }
    }

    pub(super) fn total(parts: impl IntoIterator<Item = Losses>) -> Result<Losses> {
        let mut parts = parts.into_iter();
        let mut total = parts.next().ok_or(Error::NoScore)?;
        parts.try_for_each(|part| total.merge(&part))?;
        Ok(total)
    }

    /// The rows that were seen, scored or not.
    pub(crate) fn all_rows(&self) -> usize {
        self.rows + self.unscored
    }

    pub(crate) fn mse(&self, target: usize, alpha: usize) -> f64 {
        self.squares[(target, alpha)] / self.weight
    }

    /// The variance of a target over these rows alone.
    pub(super) fn variance(&self, target: usize) -> f64 {
        let (mean, square) =
            (self.targets[(0, target)] / self.weight, self.targets[(1, target)] / self.weight);
        let variance = square - mean * mean;
        if variance > 1e-14 * square { variance } else { 0.0 }
    }

    /// The score. R² is measured against `variance`.
    pub(super) fn value(&self, target: usize, alpha: usize, variance: f64) -> f64 {
        match self.score {
            Score::Mse => self.mse(target, alpha),
            Score::R2 => r2(self.mse(target, alpha), variance),
            Score::Mae | Score::Accuracy => self.first[(target, alpha)] / self.weight,
        }
    }

    /// The standard error of [`Losses::value`], from the spread between rows.
    pub(super) fn standard_error(&self, target: usize, alpha: usize, variance: f64) -> f64 {
        let [mean, square] =
            [&self.first, &self.second].map(|sums| sums[(target, alpha)] / self.weight);
        let error = ((square - mean * mean).max(0.0) / (self.rows as f64 - 1.0).max(1.0)).sqrt();
        if self.score == Score::R2 && variance > 0.0 { error / variance } else { error }
    }
}

/// 1 − mse/variance. A constant target scores 1 if it is met exactly, and otherwise 0.
pub(crate) fn r2(mse: f64, variance: f64) -> f64 {
    if variance > 0.0 { 1.0 - mse / variance } else { f64::from(mse == 0.0) }
}
