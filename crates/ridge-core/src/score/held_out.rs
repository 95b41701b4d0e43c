//! Taking in blocks of held-out errors: summing them, and showing them to whoever asked.

use super::{Losses, Score};
use crate::design::{Projected, Source};
use crate::error::{Result, same_size};
use crate::linalg::Mat;
use crate::linalg::double::Double;
use crate::linalg::vector::{dot, simd};
use crate::solve::Solution;
use crate::summary::{Moments, Summary};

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
    /// The means of the targets in the fit, where those are known.
    pub(crate) means: Vec<f64>,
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

impl Request<'_> {
    /// Whether sums of squares are not enough.
    pub fn needs_rows(&self) -> bool {
        self.watch.is_some() || self.score.needs_rows()
    }
}

/// One thread's running sums. For each panel: `begin`, `add` for every cell, `end`.
pub(crate) struct Scorer<'a> {
    pub losses: Losses,
    request: Request<'a>,
    /// For each row and α: the highest prediction so far, and whether its class is the right one.
    leaders: Mat<(f64, bool)>,
    predicted: Mat,
}

impl<'a> Scorer<'a> {
    /// `means` is what was taken from the targets.
    pub fn new(request: Request<'a>, means: &[f64]) -> Self {
        let losses = Losses::on_grid(means, request.alphas.len(), request.score);
        Scorer { losses, request, leaders: Mat::default(), predicted: Mat::default() }
    }

    pub fn begin(&mut self, rows: &Projected) {
        let (losses, count, alphas) =
            (&mut self.losses, rows.weights.len(), self.request.alphas.len());
        losses.rows += count;
        losses.weight = losses.weight.plus(rows.weights.iter().sum());
        add_sums(&mut losses.targets, 0, (rows.observed(), &rows.weights), |y| [y, y * y]);
        if self.request.score == Score::Accuracy {
            // With two classes the rival of the one column is 0, which stands for the first class.
            let start = |i: usize| match losses.origins[..] {
                [mean] => (0.0, rows.observed()[(i, 0)] + mean < 0.0),
                _ => (f64::NEG_INFINITY, false),
            };
            self.leaders = Mat::from_fn(count, alphas, |i, _| start(i));
        }
        if let Some(watch) = self.request.watch {
            self.predicted
                .reshape(count, rows.y.cols() * if watch.chosen.is_some() { 1 } else { alphas });
        }
    }

    /// `errors` is y less the prediction, a row for each of `rows`. Its columns are the cells from
    /// `first` on, where a cell is target × alphas + place on the grid.
    pub fn add(&mut self, rows: &Projected, errors: &Mat, first: usize) {
        let Request { score, alphas, watch } = self.request;
        add_sums(&mut self.losses.errors, first, (errors, &rows.weights), |e| {
            [e * e, e.abs(), (e * e) * (e * e)]
        });
        if score == Score::Correlation {
            self.add_fits(rows, errors, first);
        }
        if score != Score::Accuracy && watch.is_none() {
            return;
        }
        let place = |cell: usize| {
            let (target, place) = (cell / alphas.len(), cell % alphas.len());
            let shown = watch.and_then(|watch| match watch.chosen {
                Some(chosen) => (chosen[target] == place).then_some(target),
                None => Some(cell),
            });
            (target, place, shown)
        };
        let places: Vec<_> = (first..first + errors.cols()).map(place).collect();
        for (i, errors) in errors.iter_rows().enumerate() {
            for (&(target, place, shown), error) in places.iter().zip(errors) {
                let (y, mean) = (rows.observed()[(i, target)], self.losses.origins[target]);
                let prediction = (y - error) + mean;
                if score == Score::Accuracy && prediction > self.leaders[(i, place)].0 {
                    self.leaders[(i, place)] = (prediction, y + mean > 0.0);
                }
                if let Some(column) = shown {
                    self.predicted[(i, column)] = prediction;
                }
            }
        }
    }

    fn add_fits(&mut self, rows: &Projected, errors: &Mat, first: usize) {
        let (alphas, mut parts) = (self.request.alphas.len(), Mat::zeros(3, errors.cols()));
        let (sums, rest) = parts.as_mut_slice().split_at_mut(errors.cols());
        let (squares, products) = rest.split_at_mut(errors.cols());
        simd(
            #[inline(always)]
            || {
                for (i, (errors, weight)) in errors.iter_rows().zip(&rows.weights).enumerate() {
                    let sums = sums
                        .chunks_mut(alphas)
                        .zip(squares.chunks_mut(alphas))
                        .zip(products.chunks_mut(alphas));
                    for ((errors, y), ((sums, squares), products)) in errors
                        .chunks(alphas)
                        .zip(&rows.observed().row(i)[first / alphas..])
                        .zip(sums)
                    {
                        for (((error, sum), square), product) in
                            errors.iter().zip(sums).zip(squares).zip(products)
                        {
                            let (fit, weighted) = (y - error, weight * (y - error));
                            (*sum, *square, *product) = (
                                *sum + weighted,
                                *square + weighted * fit,
                                *product + weighted * y,
                            );
                        }
                    }
                }
            },
        );
        carry(&mut self.losses.fits, first, &parts);
    }

    pub fn end(&mut self, rows: &Projected) {
        if self.request.score == Score::Accuracy {
            let right = Mat::from_fn(self.leaders.rows(), self.leaders.cols(), |i, a| {
                self.leaders[(i, a)].1.into()
            });
            add_sums(&mut self.losses.hits, 0, (&right, &rows.weights), |right| [right]);
        }
        if let Some(watch) = self.request.watch {
            let observed = Mat::from_fn(rows.y.rows(), rows.y.cols(), |i, t| {
                rows.observed()[(i, t)] + self.losses.origins[t]
            });
            let (weights, predicted) = (rows.weights.clone(), std::mem::take(&mut self.predicted));
            (watch.visit)(&HeldOut {
                rows: rows.source_rows.clone(),
                weights,
                observed,
                predicted,
                means: self.losses.origins.clone(),
            });
        }
    }

    /// All three steps, for `errors` in every cell.
    fn add_all(&mut self, rows: &Projected, errors: &Mat) {
        self.begin(rows);
        self.add(rows, errors, 0);
        self.end(rows);
    }
}

/// Adds Σw·`terms`(value) down each column of `values` to the rows of `sums`, from column `first`.
fn add_sums<const N: usize>(
    sums: &mut Mat<Double>,
    first: usize,
    (values, weights): (&Mat, &[f64]),
    terms: impl Fn(f64) -> [f64; N],
) {
    let mut parts = Mat::zeros(N, values.cols());
    simd(
        #[inline(always)]
        || {
            if values.cols() == 1 {
                let add = |sums: [f64; N], (&value, weight): (&f64, &f64)| {
                    std::array::from_fn(|k| sums[k] + weight * terms(value)[k])
                };
                return parts
                    .as_mut_slice()
                    .copy_from_slice(&values.as_slice().iter().zip(weights).fold([0.0; N], add));
            }
            // Four rows at a time, so that each sum is loaded and stored a quarter as often.
            for (top, weights) in weights.chunks(4).enumerate() {
                let row = |i: usize| values.row(4 * top + i.min(weights.len() - 1));
                let w: [f64; 4] = std::array::from_fn(|i| weights.get(i).copied().unwrap_or(0.0));
                for k in 0..N {
                    let cells = row(0).iter().zip(row(1)).zip(row(2).iter().zip(row(3)));
                    for (sum, ((&a, &b), (&c, &d))) in parts.row_mut(k).iter_mut().zip(cells) {
                        *sum += (w[0] * terms(a)[k] + w[1] * terms(b)[k])
                            + (w[2] * terms(c)[k] + w[3] * terms(d)[k]);
                    }
                }
            }
        },
    );
    carry(sums, first, &parts);
}

/// Adds a panel's `parts` to the columns of `sums` from `first` on.
fn carry(sums: &mut Mat<Double>, first: usize, parts: &Mat) {
    for k in 0..parts.rows() {
        sums.row_mut(k)[first..]
            .iter_mut()
            .zip(parts.row(k))
            .for_each(|(sum, &part)| *sum = sum.plus(part));
    }
}

impl Losses {
    /// Adds some rows to losses from [`Losses::new`]. The matrices have a column for each target,
    /// and classes are coded as [`Classes`](crate::Classes) does; a row of zeros is no class.
    pub fn add(&mut self, observed: &Mat, predicted: &Mat, weights: &[f64]) -> Result<()> {
        let (count, targets) = (weights.len(), self.origins.len());
        for matrix in [observed, predicted] {
            same_size("rows, one for each weight", count, matrix.rows())?;
            same_size("targets", targets, matrix.cols())?;
        }
        let y = Mat::from_fn(count, targets, |i, t| observed[(i, t)] - self.origins[t]);
        let errors = Mat::from_fn(count, targets, |i, t| observed[(i, t)] - predicted[(i, t)]);
        let mut scorer = Scorer::new(
            Request { alphas: &[0.0], score: Score::Accuracy, watch: None },
            &self.origins,
        );
        scorer
            .add_all(&Projected { y, weights: weights.to_vec(), ..Projected::default() }, &errors);
        self.merge(&scorer.losses)
    }
}

fn coefficients(training: &Summary<'_>, solutions: &[Solution]) -> Mat {
    Mat::from_rows(training.shape.features, solutions.iter().map(|solution| &solution.coefficients))
}

/// The losses on `rows` of `solutions`, which are in the order of `Case::grid`.
pub(crate) fn score_solutions(
    training: &Summary<'_>,
    rows: &Source<'_>,
    solutions: &[Solution],
    request: Request<'_>,
) -> Result<Losses> {
    score_adjusted(training, rows, solutions, request, |_, _| ())
}

/// The same, where `adjust` changes each row's errors, given its place among the rows that count.
pub(crate) fn score_adjusted(
    training: &Summary<'_>,
    rows: &Source<'_>,
    solutions: &[Solution],
    request: Request<'_>,
    adjust: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<Losses> {
    let alphas = request.alphas.len();
    let levels: Vec<f64> = solutions.iter().map(|solution| solution.mean_residual).collect();
    let start = || (Scorer::new(request, training.target_means()), Mat::default());
    let (betas, work) =
        (coefficients(training, solutions), (30 * solutions.len(), solutions.len()));
    let lanes = training.centred(rows).project(&betas, work, start, |(scorer, errors), rows| {
        errors.clone_from(&rows.z);
        for i in 0..errors.rows() {
            let blocks = errors.row_mut(i).chunks_mut(alphas).zip(levels.chunks(alphas));
            for ((fits, levels), y) in blocks.zip(rows.y.row(i)) {
                fits.iter_mut().zip(levels).for_each(|(fit, level)| *fit = (y - *fit) + level);
            }
            adjust(rows.first + i, errors.row_mut(i));
        }
        scorer.add_all(rows, errors);
        Ok(())
    })?;
    Losses::total(lanes.into_iter().map(|(scorer, _)| scorer.losses))
}

/// The losses of `fits`, which has a row for each of `rows` in memory, less the training means.
pub(crate) fn score_fits(
    training: &Summary<'_>,
    rows: &Source<'_>,
    mut fits: Mat,
    request: Request<'_>,
) -> Losses {
    let (mut scorer, mut described) =
        (Scorer::new(request, training.target_means()), Projected::default());
    rows.in_memory(|panel| described.describe(panel, &training.moments.centre));
    for (i, y) in described.y.iter_rows().enumerate() {
        for (fits, y) in fits.row_mut(i).chunks_mut(request.alphas.len()).zip(y) {
            fits.iter_mut().for_each(|fit| *fit = y - *fit);
        }
    }
    scorer.add_all(&described, &fits);
    scorer.losses
}

/// The same from the rows' moments, which give only squared errors. `None` if the request needs
/// more, or the sums would be lost in the rounding of the moments. `given` describes the targets
/// as the caller gave them.
pub(crate) fn score_moments(
    training: &Summary<'_>,
    (rows, given): (&Moments, &Moments),
    solutions: &[Solution],
    request: Request<'_>,
) -> Option<Losses> {
    let (alphas, mut losses) =
        (request.alphas.len(), Scorer::new(request, training.target_means()).losses);
    if request.needs_rows() || rows.count == 0 {
        return (rows.count == 0).then_some(losses);
    }
    let gaps = rows.centre.less(&training.moments.centre);
    let (x_gaps, y_gaps) = gaps.split_at(rows.features);
    let fits = solutions.iter().enumerate().map(|(k, solution)| {
        let moved = y_gaps[k / alphas] - dot(x_gaps, &solution.coefficients);
        (k / alphas, solution.mean_residual + moved)
    });
    let sums = rows.squared_errors(&training.context, &coefficients(training, solutions), fits)?;
    let exactly = |value: f64| Double::default().plus(value);
    (losses.rows, losses.weight) = (rows.count, exactly(rows.weight));
    losses.origins = given.centre.means().split_off(rows.features);
    let parts = [
        (losses.errors.row_mut(0), &sums[..]),
        (losses.targets.row_mut(1), &given.squares[rows.features..]),
    ];
    for (ours, found) in parts {
        ours.iter_mut().zip(found).for_each(|(sum, &found)| *sum = exactly(found));
    }
    Some(losses)
}
