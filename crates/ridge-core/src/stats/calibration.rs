//! Probabilities of classes: a logistic regression of the class on its held-out scores s.
//!
//! ```text
//! p = softmax((a·I + M)s + b)        for two classes, p = 1/(1 + exp(−a·s − b))
//! ```
//!
//! M lets the score of one class speak for another. It mends the masking of a class that lies
//! between two others, which is a known fault of least squares.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, same_size};
use crate::fit::{Analysis, class_of};
use crate::linalg::Mat;
use crate::linalg::minimise::minimise;
use crate::linalg::vector::{add_scaled, decay, dot, largest, scale, simd, smallest};
use crate::score::{HeldOut, Reservoir};

/// More rows than this for each parameter add nothing that shows, and fewer would overfit M.
const ROWS_FOR_EACH: (usize, usize) = (10, 1000);
const ENOUGH_ROWS: usize = 20_000;
/// Fewer rows cannot show that scores mean nothing, so a score s is then taken as p = (1 + s)/2 near 0.
const FEW_ROWS: usize = 30;
const PLAIN_SLOPE: f64 = 2.0;
const MIXED_CLASSES: usize = 30;
/// The precisions of normal priors on the entries of M, and on the b of many classes.
const MIXING_PRECISION: f64 = 0.2;
const OFFSET_PRECISION: f64 = 0.2;
/// Scores aim at ±1. One far beyond comes of a typo, and must not flatten all the others.
const REACH: f64 = 3.0;
/// Rows of two classes are pooled in so many even bins of their score. The error is of second order.
const BINS: usize = 512;

/// Turns the scores of [`Classes`](crate::Classes) into probabilities.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// a, which is never negative.
    pub slope: f64,
    /// M, for 3 to 30 classes that have rows enough.
    pub mixing: Option<Mat>,
    /// b, with an entry for each score.
    pub offsets: Vec<f64>,
}

impl Analysis<'_> {
    /// For a fit to [`Classes`](crate::Classes), from the scores of [`Analysis::held_out`].
    pub fn calibration(&self) -> Result<Calibration> {
        let sample = self.held_out_into(Reservoir::for_classes(self.model.intercepts.len()))?;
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
        let mixes =
            (3..=MIXED_CLASSES).contains(&width) && count >= ROWS_FOR_EACH.0 * width * width;
        let sample =
            Sample::new([observed, scores], weights, ENOUGH_ROWS.max(ROWS_FOR_EACH.1 * width))?;
        let mut found = minimise(sample.start(), 1e-6, |x| sample.loss(x));
        // Without signal, leaving a row out moves the fit away from its class. That is no evidence.
        if found[0] <= 0.0 && count < FEW_ROWS {
            return Ok(Calibration { slope: PLAIN_SLOPE, mixing: None, offsets: vec![0.0; width] });
        } else if found[0] <= 0.0 {
            found = sample.start();
        } else if mixes {
            found.resize(1 + width + width * width, 0.0);
            found = minimise(found, 1e-3, |x| sample.loss(x));
        }
        let mut calibration = sample.unpacked(&found);
        let mut centre = Mat::from_fn(1, width, |_, _| sample.centre);
        calibration.stretch(&mut centre);
        add_scaled(&mut calibration.offsets, -1.0, centre.as_slice());
        Ok(calibration)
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

    /// The log-odds, a column for each score. [`class_of`] finds the most probable class in them.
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

/// Turns each column of log-odds into probabilities. Returns its greatest entry, and Σexp less that.
fn softmax(odds: &mut Mat) -> [Vec<f64>; 2] {
    let (mut tops, mut sums) = (vec![f64::MIN; odds.cols()], vec![0.0; odds.cols()]);
    simd(
        #[inline(always)]
        || {
            for row in odds.iter_rows() {
                tops.iter_mut().zip(row).for_each(|(top, z)| *top = top.max(*z));
            }
            for k in 0..odds.rows() {
                for ((z, top), sum) in odds.row_mut(k).iter_mut().zip(&tops).zip(&mut sums) {
                    *z = decay(top - *z);
                    *sum += *z;
                }
            }
            for k in 0..odds.rows() {
                odds.row_mut(k).iter_mut().zip(&sums).for_each(|(z, sum)| *z /= sum);
            }
        },
    );
    [tops, sums]
}

/// The mean score of each bin that has rows, and the sums of their columns of `wanted`.
fn pooled(scores: &[f64], wanted: &Mat) -> (Mat, Mat) {
    let (low, high) = (smallest(scores.iter().copied()), -smallest(scores.iter().map(|s| -s)));
    let (mut bins, steps) = (vec![[0.0; 3]; BINS], BINS as f64 / (high - low));
    for ((score, no), yes) in scores.iter().zip(wanted.row(0)).zip(wanted.row(1)) {
        let bin = &mut bins[(((score - low) * steps) as usize).min(BINS - 1)];
        *bin = [bin[0] + no, bin[1] + yes, bin[2] + (no + yes) * score];
    }
    bins.retain(|bin| bin[0] + bin[1] > 0.0);
    let mean = |_, i: usize| bins[i][2] / (bins[i][0] + bins[i][1]);
    (Mat::from_fn(1, bins.len(), mean), Mat::from_fn(2, bins.len(), |k, i| bins[i][k]))
}

/// The rows to fit, as columns. The parameters are a, b and then M, each in units that even out the
/// curvature.
struct Sample {
    /// The scores less their `centre`, and their standard deviation.
    scores: Mat,
    centre: f64,
    spread: f64,
    /// They sum to 1.
    weights: Vec<f64>,
    /// For each class, the weights times the probability that each row should get.
    wanted: Mat,
    shares: Vec<f64>,
    /// How many rows the weights stand for.
    count: f64,
}

impl Sample {
    /// Thins each class to about its part of `most` rows, so that a rare one keeps all of its own.
    fn new([observed, given]: [&Mat; 2], factors: &[f64], most: usize) -> Result<Sample> {
        let (width, classes) = (given.cols(), given.cols().max(2));
        let is_usable = |&i: &usize| factors[i] > 0.0 && given.row(i).iter().all(|s| s.is_finite());
        let all = (0..factors.len()).filter(is_usable).map(|i| (i, class_of(observed.row(i))));
        let (mut kept, mut counts) = (Vec::from_iter(all), vec![0.0; classes]);
        kept.iter().for_each(|&(_, class)| counts[class] += 1.0);
        let count = kept.len() as f64;
        let drawn =
            Vec::from_iter(counts.iter().map(|own| f64::min(1.0, (most / classes) as f64 / own)));
        let doubts = Vec::from_iter(counts.iter().map(|own| 0.5 / (own + 1.0)));
        kept.retain(|&(i, class)| Reservoir::draws(!i, drawn[class]));
        if kept.is_empty() {
            return Err(Error::NoScore);
        }
        let mut weights = Vec::from_iter(kept.iter().map(|&(i, class)| factors[i] / drawn[class]));
        let total: f64 = weights.iter().sum();
        scale(&mut weights, total.recip());
        // Half a row of doubt for each class keeps separable classes from certainty.
        let mut wanted = Mat::from_fn(classes, kept.len(), |k, i| {
            let doubt = doubts[kept[i].1];
            weights[i] * if k == kept[i].1 { 1.0 - doubt } else { doubt / (classes - 1) as f64 }
        });
        let shares = Vec::from_iter(wanted.iter_rows().map(|row| row.iter().sum()));
        let mut scores =
            Mat::from_fn(width, kept.len(), |k, i| given[(kept[i].0, k)].clamp(-REACH, REACH));
        if width == 1 && kept.len() > BINS {
            (scores, wanted) = pooled(scores.as_slice(), &wanted);
            weights = wanted.transpose_times(&[1.0; 2]);
        }
        let centre = scores.times(&weights).iter().sum::<f64>() / width as f64;
        scores.as_mut_slice().iter_mut().for_each(|score| *score -= centre);
        let spread = (dot(&scores.column_squares(), &weights) / width as f64).sqrt().max(1e-9);
        Ok(Sample { scores, centre, spread, weights, wanted, shares, count })
    }

    /// Of two classes, the first has no score, and log-odds of 0.
    fn first(&self) -> usize {
        self.wanted.rows() - self.scores.rows()
    }

    fn unit(&self, k: usize) -> f64 {
        let share = self.shares[self.first() + k];
        (share * (1.0 - share)).sqrt().recip()
    }

    fn slope_unit(&self) -> f64 {
        (1.0 - largest(self.shares.iter().copied())).sqrt().recip() / self.spread
    }

    /// The classes' shares, whatever the scores.
    fn start(&self) -> Vec<f64> {
        let base =
            if self.first() == 1 { self.shares[0] } else { (self.shares.len() as f64).recip() };
        let offset = |k: usize| (self.shares[self.first() + k] / base).ln() / self.unit(k);
        [0.0].into_iter().chain((0..self.scores.rows()).map(offset)).collect()
    }

    fn unpacked(&self, x: &[f64]) -> Calibration {
        let width = self.scores.rows();
        let entry = |k: usize, l: usize| x[1 + width + k * width + l] * self.unit(k) / self.spread;
        Calibration {
            slope: x[0] * self.slope_unit(),
            mixing: (x.len() > 1 + width).then(|| Mat::from_fn(width, width, entry)),
            offsets: (0..width).map(|k| x[1 + k] * self.unit(k)).collect(),
        }
    }

    /// The mean cross-entropy with the priors, and its gradient.
    fn loss(&self, x: &[f64]) -> (f64, Vec<f64>) {
        let Calibration { slope, mixing, offsets } = self.unpacked(x);
        let (first, width) = (self.first(), self.scores.rows());
        let mut odds = Mat::zeros(first + width, self.weights.len());
        let mixed = |k: usize| {
            mixing.iter().flat_map(move |mixing| mixing.row(k)).zip(self.scores.iter_rows())
        };
        simd(
            #[inline(always)]
            || {
                for (k, scores) in self.scores.iter_rows().enumerate() {
                    let odds = odds.row_mut(first + k);
                    odds.iter_mut().zip(scores).for_each(|(z, s)| *z = offsets[k] + slope * s);
                    for (&entry, other) in mixed(k) {
                        add_scaled(odds, entry, other);
                    }
                }
            },
        );
        let mut value = -dot(odds.as_slice(), self.wanted.as_slice());
        let [mut tops, sums] = softmax(&mut odds);
        tops.iter_mut().zip(sums).for_each(|(top, sum)| *top += sum.ln());
        value += dot(&tops, &self.weights);

        let (mut gradient, ones) = (vec![0.0; x.len()], vec![1.0; self.weights.len()]);
        let held =
            [MIXING_PRECISION, OFFSET_PRECISION * (1 - first) as f64].map(|p| p / self.count);
        simd(
            #[inline(always)]
            || {
                for (k, scores) in self.scores.iter_rows().enumerate() {
                    let (gaps, wanted) = (odds.row_mut(first + k), self.wanted.row(first + k));
                    for ((gap, weight), wanted) in gaps.iter_mut().zip(&self.weights).zip(wanted) {
                        *gap = *gap * weight - wanted;
                    }
                    gradient[0] += dot(gaps, scores) * self.slope_unit();
                    gradient[1 + k] = (dot(gaps, &ones) + held[1] * offsets[k]) * self.unit(k);
                    value += held[1] * offsets[k] * offsets[k] / 2.0;
                    for (l, (entry, other)) in mixed(k).enumerate() {
                        gradient[1 + width + k * width + l] =
                            (dot(gaps, other) + held[0] * entry) * self.unit(k) / self.spread;
                        value += held[0] * entry * entry / 2.0;
                    }
                }
            },
        );
        (value, gradient)
    }
}
