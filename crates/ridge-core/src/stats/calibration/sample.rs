//! The rows that a calibration is fitted to, and its loss on them.

use crate::error::{Error, Result};
use crate::fit::class_of;
use crate::linalg::Mat;
use crate::linalg::minimise::minimise;
use crate::linalg::vector::{add_scaled, decay, dot, largest, scale, simd, smallest};
use crate::score::Reservoir;

/// More rows than the first of these, or the second for each class, add nothing that shows.
const ENOUGH_ROWS: (usize, usize) = (20_000, 1000);
const MIXED_CLASSES: usize = 100;
/// The precision of a normal prior on the b of many classes.
const OFFSET_PRECISION: f64 = 0.2;
/// Scores aim at ±1. One far beyond comes of a typo, and must not flatten all the others.
const REACH: f64 = 3.0;
/// Rows of two classes are pooled in so many even bins of their score. The error is of second order.
const BINS: usize = 512;

/// The rows, as columns. The parameters are b and then a slope for each view, in units that even out
/// the curvature.
pub(super) struct Sample {
    pub views: Vec<View>,
    /// The mean of each score.
    pub centre: Vec<f64>,
    /// They sum to 1.
    weights: Vec<f64>,
    /// For each class, the weights times the probability that each row should get.
    wanted: Mat,
    shares: Vec<f64>,
    /// How many rows the weights stand for.
    count: f64,
}

/// The centred scores, as they are or times a matrix.
pub(super) struct View {
    pub mixing: Option<Mat>,
    pub unit: f64,
    scores: Mat,
}

impl Sample {
    /// Thins each class to about its part of enough rows, so that a rare one keeps all of its own.
    pub fn new([observed, given]: [&Mat; 2], factors: &[f64]) -> Result<Sample> {
        let (width, classes) = (given.cols(), given.cols().max(2));
        let is_usable = |&i: &usize| factors[i] > 0.0 && given.row(i).iter().all(|s| s.is_finite());
        let all = (0..factors.len()).filter(is_usable).map(|i| (i, class_of(observed.row(i))));
        let (mut kept, mut counts) = (Vec::from_iter(all), vec![0.0; classes]);
        kept.iter().for_each(|&(_, class)| counts[class] += 1.0);
        let (count, part) = (kept.len() as f64, ENOUGH_ROWS.1.max(ENOUGH_ROWS.0 / classes) as f64);
        let drawn = Vec::from_iter(counts.iter().map(|own| f64::min(1.0, part / own)));
        kept.retain(|&(i, class)| Reservoir::draws(!i, drawn[class]));
        if kept.is_empty() {
            return Err(Error::NoScore);
        }
        let mut weights = Vec::from_iter(kept.iter().map(|&(i, class)| factors[i] / drawn[class]));
        let total: f64 = weights.iter().sum();
        scale(&mut weights, total.recip());
        // Half a row of doubt for each class keeps separable classes from certainty.
        let doubts = Vec::from_iter(counts.iter().map(|own| 0.5 / (own + 1.0)));
        let mut wanted = Mat::from_fn(classes, kept.len(), |k, i| {
            let doubt = doubts[kept[i].1];
            weights[i] * if k == kept[i].1 { 1.0 - doubt } else { doubt / (classes - 1) as f64 }
        });
        let shares = Vec::from_iter(wanted.iter_rows().map(|row| row.iter().sum()));
        let mut scores =
            Mat::from_fn(width, kept.len(), |k, i| given[(kept[i].0, k)].clamp(-REACH, REACH));
        let mixing = (3..=MIXED_CLASSES).contains(&width).then(|| {
            let error = |k, i: usize| observed[(kept[i].0, k)] - scores[(k, i)];
            precision(Mat::from_fn(width, kept.len(), error), &weights)
        });
        if width == 1 && kept.len() > BINS {
            (scores, wanted) = pooled(scores.as_slice(), &wanted);
            weights = wanted.transpose_times(&[1.0; 2]);
        }
        let centre = centred(&mut scores, &weights);
        let view = |mixing: Option<Mat>| {
            let mixed =
                |own: &Mat| own.iter_rows().map(|row| scores.transpose_times(row)).collect();
            let rows = mixing.as_ref().map(mixed);
            let scores = rows
                .map_or_else(|| scores.clone(), |rows: Vec<_>| Mat::from_rows(weights.len(), rows));
            let variance = dot(&scores.column_squares(), &weights) / width as f64;
            let unit = (variance * (1.0 - largest(Vec::clone(&shares)))).sqrt().recip();
            // Scores that differ by rounding alone show nothing.
            (variance > 1e-26).then_some(View { mixing, unit, scores })
        };
        let views = [None].into_iter().chain(mixing.map(Some)).filter_map(view).collect();
        Ok(Sample { views, centre, weights, wanted, shares, count })
    }

    /// Of two classes, the first has no score, and log-odds of 0.
    fn first(&self) -> usize {
        self.wanted.rows() - self.centre.len()
    }

    fn unit(&self, k: usize) -> f64 {
        let share = self.shares[self.first() + k];
        (share * (1.0 - share)).sqrt().recip()
    }

    pub fn offsets(&self, x: &[f64]) -> Vec<f64> {
        (0..self.centre.len()).map(|k| x[k] * self.unit(k)).collect()
    }

    /// The best parameters. The search starts from the classes' shares.
    pub fn fitted(&self) -> Vec<f64> {
        let is_pair = self.first() == 1;
        let base = if is_pair { self.shares[0] } else { (self.shares.len() as f64).recip() };
        let offset = |k: usize| (self.shares[self.first() + k] / base).ln() / self.unit(k);
        let start = (0..self.centre.len()).map(offset).chain(self.views.iter().map(|_| 0.0));
        minimise(start.collect(), if is_pair { 1e-6 } else { 3e-4 }, |x| self.loss(x))
    }

    /// The mean cross-entropy with the prior, and its gradient.
    fn loss(&self, x: &[f64]) -> (f64, Vec<f64>) {
        let (first, width, offsets) = (self.first(), self.centre.len(), self.offsets(x));
        let mut odds = Mat::zeros(first + width, self.weights.len());
        for (k, &offset) in offsets.iter().enumerate() {
            let odds = odds.row_mut(first + k);
            odds.fill(offset);
            for (view, slope) in self.views.iter().zip(&x[width..]) {
                add_scaled(odds, slope * view.unit, view.scores.row(k));
            }
        }
        let mut value = -dot(odds.as_slice(), self.wanted.as_slice());
        let [mut tops, sums] = softmax(&mut odds);
        tops.iter_mut().zip(sums).for_each(|(top, sum)| *top += sum.ln());
        value += dot(&tops, &self.weights);

        let (mut gradient, ones) = (vec![0.0; x.len()], vec![1.0; self.weights.len()]);
        let held = OFFSET_PRECISION * (1 - first) as f64 / self.count;
        for (k, offset) in offsets.iter().enumerate() {
            let (gaps, wanted) = (odds.row_mut(first + k), self.wanted.row(first + k));
            for ((gap, weight), wanted) in gaps.iter_mut().zip(&self.weights).zip(wanted) {
                *gap = *gap * weight - wanted;
            }
            gradient[k] = (dot(gaps, &ones) + held * offset) * self.unit(k);
            value += held * offset * offset / 2.0;
            for (view, slope) in self.views.iter().zip(&mut gradient[width..]) {
                *slope += dot(gaps, view.scores.row(k)) * view.unit;
            }
        }
        (value, gradient)
    }
}

/// Takes its mean from each row, and returns the means.
fn centred(rows: &mut Mat, weights: &[f64]) -> Vec<f64> {
    let means = rows.times(weights);
    for (k, mean) in means.iter().enumerate() {
        rows.row_mut(k).iter_mut().for_each(|value| *value -= mean);
    }
    means
}

/// The inverse covariance of the rows of `errors`, in units of their mean variance. It is made
/// regular: by a little on the diagonal, and along their sum, which is always 0.
fn precision(mut errors: Mat, weights: &[f64]) -> Mat {
    let width = errors.rows();
    centred(&mut errors, weights);
    errors.scale_columns(&Vec::from_iter(weights.iter().map(|weight| weight.sqrt())));
    let variance = (dot(errors.as_slice(), errors.as_slice()) / width as f64).max(1e-12);
    let ridge = width as f64 / weights.len() as f64;
    let mut matrix = Mat::from_fn(width, width, |k, l| {
        dot(errors.row(k), errors.row(l)) / variance + 1.0 + ridge * f64::from(k == l)
    });
    // Gauss–Jordan in place. It is small, and being positive definite needs no pivoting.
    for k in 0..width {
        let pivot = std::mem::replace(&mut matrix[(k, k)], 1.0);
        scale(matrix.row_mut(k), pivot.recip());
        let row = matrix.row(k).to_vec();
        for other in (0..width).filter(|&other| other != k) {
            let factor = std::mem::take(&mut matrix[(other, k)]);
            add_scaled(matrix.row_mut(other), -factor, &row);
        }
    }
    matrix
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

/// Turns each column of log-odds into probabilities. Returns its greatest entry, and Σexp less that.
pub(super) fn softmax(odds: &mut Mat) -> [Vec<f64>; 2] {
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
