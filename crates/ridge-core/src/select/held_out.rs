//! Taking in blocks of held-out errors: summing them, and showing them to whoever asked.

use super::{Losses, Score};
use crate::linalg::Mat;
use crate::linalg::vector::simd;
use crate::pass::Projected;

/// Some rows, each predicted by a model that was fitted without it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HeldOut {
    /// The number of each row in the data.
    pub rows: Vec<usize>,
    /// The weight of each row.
    pub weights: Vec<f64>,
    /// The targets, a column each.
    pub observed: Mat,
    /// The predictions, a column for each target.
    pub predicted: Mat,
}

/// Someone who wants the predictions themselves.
#[derive(Clone, Copy)]
pub(crate) struct Watch<'a> {
    /// The place on the grid for each target. `None` is every target at every α.
    pub chosen: Option<&'a [usize]>,
    pub visit: &'a (dyn Fn(&HeldOut) + Sync),
}

/// What a cross-validation is to work out.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub alphas: &'a [f64],
    pub score: Score,
    pub watch: Option<Watch<'a>>,
}

/// One thread's running sums. For each panel: `begin`, `add` for every cell, `end`.
pub(super) struct Tally<'a> {
    pub losses: Losses,
    request: Request<'a>,
    /// What was taken from the targets.
    means: &'a [f64],
    /// For each row and α: the highest prediction so far, and whether its class is the right one.
    leaders: Mat<(f64, bool)>,
    predicted: Mat,
    sums: Mat,
}

impl<'a> Tally<'a> {
    pub fn new(request: Request<'a>, means: &'a [f64]) -> Self {
        let losses = Losses::new(request.score, means.len(), request.alphas.len());
        Tally {
            losses,
            request,
            means,
            leaders: Mat::default(),
            predicted: Mat::default(),
            sums: Mat::default(),
        }
    }

    pub fn begin(&mut self, rows: &Projected) {
        let (count, targets, alphas) =
            (rows.weights.len(), self.means.len(), self.request.alphas.len());
        self.losses.rows += count;
        self.losses.weight += rows.weights.iter().sum::<f64>();
        let (sums, squares) = self.losses.targets.as_mut_slice().split_at_mut(targets);
        for (y, weight) in rows.y.iter_rows().zip(&rows.weights) {
            for ((sum, square), y) in sums.iter_mut().zip(&mut *squares).zip(y) {
                *sum += weight * y;
                *square += weight * y * y;
            }
        }
        if self.request.score == Score::Accuracy {
            // With two classes the rival of the one column is 0, which stands for the first class.
            let start = |i: usize| match targets {
                1 => (0.0, rows.y[(i, 0)] + self.means[0] <= 0.0),
                _ => (f64::NEG_INFINITY, false),
            };
            self.leaders = Mat::from_fn(count, alphas, |i, _| start(i));
        }
        if let Some(watch) = self.request.watch {
            self.predicted
                .reshape(count, if watch.chosen.is_some() { targets } else { targets * alphas });
        }
    }

    /// `errors` is y less the prediction, a row for each of `rows`. Its columns are the cells from
    /// `first` on, where a cell is target × alphas + place on the grid.
    pub fn add(&mut self, rows: &Projected, errors: &Mat, first: usize) {
        let (score, width, alphas) = (self.request.score, errors.cols(), self.request.alphas.len());
        self.sums.reshape(2, width);
        self.sums.as_mut_slice().fill(0.0);
        let (squares, others) = self.sums.as_mut_slice().split_at_mut(width);
        simd(
            #[inline(always)]
            || match score {
                Score::Mae => sum_columns(errors, &rows.weights, squares, others, |e, _| e.abs()),
                _ => {
                    sum_columns(errors, &rows.weights, squares, others, |_, square| square * square)
                }
            },
        );
        for column in 0..width {
            let cell = first + column;
            let (square, other) = (squares[column], others[column]);
            self.losses.squares.as_mut_slice()[cell] += square;
            if score != Score::Accuracy {
                let (first, second) =
                    if score == Score::Mae { (other, square) } else { (square, other) };
                self.losses.first.as_mut_slice()[cell] += first;
                self.losses.second.as_mut_slice()[cell] += second;
            }
        }
        if score != Score::Accuracy && self.request.watch.is_none() {
            return;
        }
        let place = |column: usize| {
            let cell = first + column;
            let (target, alpha) = (cell / alphas, cell % alphas);
            let shown = self.request.watch.and_then(|watch| match watch.chosen {
                Some(chosen) => (chosen[target] == alpha).then_some(target),
                None => Some(cell),
            });
            (target, alpha, shown)
        };
        let places: Vec<_> = (0..width).map(place).collect();
        for (i, errors) in errors.iter_rows().enumerate() {
            for (&(target, alpha, shown), error) in places.iter().zip(errors) {
                let (y, mean) = (rows.y[(i, target)], self.means[target]);
                let prediction = (y - error) + mean;
                if score == Score::Accuracy && prediction > self.leaders[(i, alpha)].0 {
                    self.leaders[(i, alpha)] = (prediction, y + mean > 0.0);
                }
                if let Some(column) = shown {
                    self.predicted[(i, column)] = prediction;
                }
            }
        }
    }

    pub fn end(&mut self, rows: &Projected) {
        if self.request.score == Score::Accuracy {
            let mut right = vec![0.0; self.request.alphas.len()];
            for (leaders, weight) in self.leaders.iter_rows().zip(&rows.weights) {
                right
                    .iter_mut()
                    .zip(leaders)
                    .for_each(|(sum, leader)| *sum += weight * f64::from(leader.1));
            }
            for sums in [&mut self.losses.first, &mut self.losses.second] {
                sums.as_mut_slice()
                    .iter_mut()
                    .zip(right.iter().cycle())
                    .for_each(|(sum, right)| *sum += right);
            }
        }
        if let Some(watch) = self.request.watch {
            let observed =
                Mat::from_fn(rows.y.rows(), rows.y.cols(), |i, t| rows.y[(i, t)] + self.means[t]);
            let (weights, predicted) = (rows.weights.clone(), std::mem::take(&mut self.predicted));
            (watch.visit)(&HeldOut {
                rows: rows.source_rows.clone(),
                weights,
                observed,
                predicted,
            });
        }
    }
}

/// Adds w·e² to `squares` and w·other(e, e²) to `others`, for each column.
#[inline(always)]
fn sum_columns(
    errors: &Mat,
    weights: &[f64],
    squares: &mut [f64],
    others: &mut [f64],
    other: impl Fn(f64, f64) -> f64,
) {
    for (errors, &weight) in errors.iter_rows().zip(weights) {
        for ((sum, other_sum), &error) in squares.iter_mut().zip(&mut *others).zip(errors) {
            let square = error * error;
            *sum += weight * square;
            *other_sum += weight * other(error, square);
        }
    }
}
