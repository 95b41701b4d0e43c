//! Sums of held-out errors, and the scores that they give.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::double::Double;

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
    /// Pearson's r between each target and its predictions. It is 0 if either is constant.
    Correlation,
}

impl Score {
    pub(crate) fn higher_is_better(self) -> bool {
        matches!(self, Score::R2 | Score::Accuracy | Score::Correlation)
    }

    /// Whether sums of squared errors cannot give it.
    pub(crate) fn needs_rows(self) -> bool {
        !matches!(self, Score::Mse | Score::R2)
    }
}

/// Prediction errors summed over some rows, for every target and α.
///
/// It merges and serialises, so partitions of a cluster can each make their own. The sums carry
/// their rounding errors, so the order in which blocks of rows arrive does not show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    pub(crate) rows: usize,
    /// The rows that no α can predict.
    pub(crate) unscored: usize,
    pub(super) weight: Double,
    /// A number near each target's mean, and Σw·y and Σw·y² as two rows, with y less that number.
    pub(super) origins: Vec<f64>,
    pub(super) targets: Mat<Double>,
    /// Σw·e², Σw·|e| and Σw·e⁴ as three rows, with the column target × alphas + place.
    pub(super) errors: Mat<Double>,
    /// The weight of the rows in the right class, in one row with a column for each α, if counted.
    pub(super) hits: Mat<Double>,
    /// Σw·p, Σw·p² and Σw·y·p, laid out as `errors`, if counted. The prediction p is less the origin.
    pub(super) fits: Mat<Double>,
}

impl Losses {
    /// No rows yet, for one prediction of each target. `origins` has a typical value of each, which
    /// keeps its variance accurate.
    pub fn new(origins: &[f64]) -> Losses {
        Losses::on_grid(origins, 1, Score::Accuracy)
    }

    pub(super) fn on_grid(origins: &[f64], alphas: usize, score: Score) -> Losses {
        let (targets, errors) =
            (Mat::zeros(2, origins.len()), Mat::zeros(3, origins.len() * alphas));
        let fits = Mat::zeros(3 * usize::from(score == Score::Correlation), origins.len() * alphas);
        let hits = Mat::zeros(usize::from(score == Score::Accuracy), alphas);
        Losses {
            rows: 0,
            unscored: 0,
            weight: Double::default(),
            origins: origins.to_vec(),
            targets,
            errors,
            hits,
            fits,
        }
    }

    /// Adds the losses of other rows, for the same targets, grid and score.
    pub fn merge(&mut self, other: &Losses) -> Result<()> {
        let score = match (self.hits.rows(), self.fits.rows()) {
            (0, 0) => Score::Mse,
            (0, _) => Score::Correlation,
            _ => Score::Accuracy,
        };
        [&*self, other]
            .iter()
            .try_for_each(|one| one.check(score, self.origins.len(), self.alphas()))?;
        self.rows += other.rows;
        self.unscored += other.unscored;
        self.weight = self.weight.plus_scaled(1.0, other.weight);
        let (mut moved, mut fits) = (other.targets.clone(), other.fits.clone());
        for (t, (ours, theirs)) in self.origins.iter().zip(&other.origins).enumerate() {
            let (gap, sum) = (theirs - ours, moved[(0, t)]);
            moved[(0, t)] = sum.plus_scaled(gap, other.weight);
            moved[(1, t)] = moved[(1, t)].plus_scaled(gap, sum).plus_scaled(gap, moved[(0, t)]);
            for cell in
                (t * self.alphas()..(t + 1) * self.alphas()).filter(|_| score == Score::Correlation)
            {
                let (before, after) =
                    (fits[(0, cell)], fits[(0, cell)].plus_scaled(gap, other.weight));
                fits[(0, cell)] = after;
                fits[(1, cell)] = fits[(1, cell)].plus_scaled(gap, before).plus_scaled(gap, after);
                fits[(2, cell)] = fits[(2, cell)].plus_scaled(gap, sum).plus_scaled(gap, after);
            }
        }
        for (ours, theirs) in [
            (&mut self.targets, &moved),
            (&mut self.errors, &other.errors),
            (&mut self.hits, &other.hits),
            (&mut self.fits, &fits),
        ] {
            let pairs = ours.as_mut_slice().iter_mut().zip(theirs.as_slice());
            pairs.for_each(|(sum, &part)| *sum = sum.plus_scaled(1.0, part));
        }
        Ok(())
    }

    /// The number of rows that were scored.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The sum of their weights.
    pub fn weight(&self) -> f64 {
        self.weight.value()
    }

    /// The score of a target, at the first α if there are several. R² is measured against the
    /// variance of these rows. Accuracy and correlation are NaN unless they were counted.
    ///
    /// # Panics
    /// If there is no such target.
    pub fn score(&self, score: Score, target: usize) -> f64 {
        self.value(score, (target, 0), self.variance(target))
    }

    pub(crate) fn alphas(&self) -> usize {
        self.hits.cols()
    }

    pub(crate) fn check(&self, score: Score, targets: usize, alphas: usize) -> Result<()> {
        let shapes = [&self.targets, &self.errors, &self.hits, &self.fits]
            .map(|sums| (sums.rows(), sums.cols()));
        let expected = [
            (2, targets),
            (3, targets * alphas),
            (usize::from(score == Score::Accuracy), alphas),
            (3 * usize::from(score == Score::Correlation), targets * alphas),
        ];
        let sound = shapes == expected && self.origins.len() == targets;
        if sound { Ok(()) } else { Err(Error::Damaged { what: "set of losses" }) }
    }

    pub(crate) fn total(parts: impl IntoIterator<Item = Losses>) -> Result<Losses> {
        let mut parts = parts.into_iter();
        let mut total = parts.next().ok_or(Error::NoScore)?;
        parts.try_for_each(|part| total.merge(&part))?;
        Ok(total)
    }

    /// The variance of a target over these rows alone.
    pub(crate) fn variance(&self, target: usize) -> f64 {
        let [mean, square] =
            [0, 1].map(|power| self.targets[(power, target)].value() / self.weight.value());
        let variance = square - mean * mean;
        if variance > 1e-14 * square { variance } else { 0.0 }
    }

    /// The means of a row's loss and of its square. For R² the loss is e².
    fn moments(&self, score: Score, (target, place): (usize, usize)) -> [f64; 2] {
        let errors = |row| self.errors[(row, target * self.alphas() + place)].value();
        let sums = match score {
            Score::Mse | Score::R2 | Score::Correlation => [errors(0), errors(2)],
            Score::Mae => [errors(1), errors(0)],
            Score::Accuracy => {
                [self.hits.as_slice().get(place).map_or(f64::NAN, |sum| sum.value()); 2]
            }
        };
        sums.map(|sum| sum / self.weight.value())
    }

    /// The score of a target at a place on the grid. R² is measured against `variance`.
    pub(crate) fn value(&self, score: Score, cell: (usize, usize), variance: f64) -> f64 {
        let [mean, _] = self.moments(score, cell);
        match score {
            Score::R2 => r2(mean, variance),
            Score::Correlation => self.correlation(cell),
            _ => mean,
        }
    }

    fn correlation(&self, (target, place): (usize, usize)) -> f64 {
        if self.fits.rows() == 0 {
            return f64::NAN;
        }
        let mean = |sum: Double| sum.value() / self.weight.value();
        let [fit, square, product] =
            [0, 1, 2].map(|row| mean(self.fits[(row, target * self.alphas() + place)]));
        let (spread, variance) = (square - fit * fit, self.variance(target));
        // A prediction is y less its error, so it has the rounding of y.
        if variance == 0.0 || spread <= 1e-14 * square + 1e-28 * variance {
            return 0.0;
        }
        ((product - fit * mean(self.targets[(0, target)])) / (spread.sqrt() * variance.sqrt()))
            .clamp(-1.0, 1.0)
    }

    /// The standard error of [`Losses::value`], from the spread between rows.
    pub(crate) fn standard_error(&self, score: Score, cell: (usize, usize), variance: f64) -> f64 {
        let [mean, square] = self.moments(score, cell);
        let error = ((square - mean * mean).max(0.0) / (self.rows as f64 - 1.0).max(1.0)).sqrt();
        match score {
            Score::R2 if variance > 0.0 => error / variance,
            Score::Correlation => {
                (1.0 - self.correlation(cell).powi(2)) / (self.rows as f64 - 1.0).max(1.0).sqrt()
            }
            _ => error,
        }
    }
}

/// 1 − mse/variance. A constant target scores 1 if it is met exactly, and otherwise 0.
pub fn r2(mse: f64, variance: f64) -> f64 {
    if variance > 0.0 { 1.0 - mse / variance } else { f64::from(mse == 0.0) }
}
