//! Training and test error against the number of training rows.

use super::goodness::{mse_on, training_mse};
use crate::cause::Setting;
use crate::data::Rows;
use crate::design::Source;
use crate::error::{Error, Result};
use crate::fit::{Analysis, Ridge, Rule};
use crate::select::Penalty;

const FOLDS: usize = 5;
const MAX_POINTS: usize = 1000;

/// Mean squared errors at each training size, averaged over folds and targets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Errors {
    /// On the rows that were fitted.
    pub train: Vec<f64>,
    /// On the held-out fold.
    pub test: Vec<f64>,
}

/// How ridge and least squares improve with more rows.
#[derive(Clone, Debug, PartialEq)]
pub struct LearningCurve {
    /// The training sizes, rising.
    pub rows: Vec<usize>,
    /// With the penalty.
    pub ridge: Errors,
    /// Without it.
    pub least_squares: Errors,
}

impl<B> Ridge<B> {
    /// Fits up to `points` log-spaced numbers of rows, drawn by `seed`, in each of five folds.
    ///
    /// Where α is chosen, it is chosen again at each size, with leave-one-out in place of folds.
    /// Learned penalties keep their ratios. A [`Penalty::Lambda`] keeps its λ, and any other fixed
    /// penalty the α that it gives on all the rows.
    pub fn learning_curve(
        &self,
        rows: &dyn Rows,
        points: usize,
        seed: u64,
    ) -> Result<LearningCurve> {
        self.settings.analyze(Source::new(rows)?, true)?.learning_curve(points, seed)
    }
}

impl Analysis<'_> {
    /// As [`Ridge::learning_curve`], for the rows and the columns of this fit.
    pub fn learning_curve(&self, points: usize, seed: u64) -> Result<LearningCurve> {
        if !(1..=MAX_POINTS).contains(&points) {
            return Err(Error::parameter(
                Setting::TrainingSizes,
                points as f64,
                format!("1 to {MAX_POINTS}"),
            ));
        }
        self.require_shared("a learning curve")?;
        let (settings, model) = (&self.settings, &self.model);
        let source = self.summary().rows("a learning curve")?.source;
        let count = model.rows;
        if count < FOLDS {
            return Err(Error::parameter(
                Setting::Rows,
                count as f64,
                format!("at least {FOLDS}, one for each fold"),
            ));
        }
        let (ranks, rows) =
            (shuffled_ranks(source, seed)?, sizes(count - count.div_ceil(FOLDS), points));
        let zeros = || Errors { train: vec![0.0; rows.len()], test: vec![0.0; rows.len()] };
        let mut curves = [zeros(), zeros()];
        for fold in 0..FOLDS {
            let (start, end, ranks) = (count * fold / FOLDS, count * (fold + 1) / FOLDS, &ranks);
            // Counting on from the end of the held-out fold, and round, reaches it last.
            let place = move |row: usize| (ranks[row] + count - end) % count;
            let test = source.subset(move |row| f64::from((start..end).contains(&ranks[row])))?;
            for (k, &size) in rows.iter().enumerate() {
                let training = source.subset(move |row| f64::from(place(row) < size))?;
                let (problem, alphas) = match &settings.rule {
                    _ if self.has_chosen() => {
                        let Analysis { problem, model, .. } = settings.choose_again(training)?;
                        (problem, model.alphas)
                    }
                    Rule::Fixed(lambda @ Penalty::Lambda(_)) => {
                        let problem = settings.scan(training, false)?;
                        let alphas = lambda.alphas(&problem)?;
                        (problem, alphas)
                    }
                    _ => (settings.scan(training, false)?, model.alphas.clone()),
                };
                for (curve, alphas) in
                    curves.iter_mut().zip([alphas, vec![0.0; model.alphas.len()]])
                {
                    let fitted = settings.solve(&problem, &alphas)?;
                    let share = |errors: Vec<f64>| {
                        errors.iter().sum::<f64>() / (FOLDS * errors.len()) as f64
                    };
                    curve.train[k] += share(training_mse(&problem, &fitted)?);
                    curve.test[k] += share(mse_on(&problem, &fitted, &test)?);
                }
            }
        }
        let [ridge, least_squares] = curves;
        Ok(LearningCurve { rows, ridge, least_squares })
    }
}

/// A random order of the rows that count, as each row's place in it.
fn shuffled_ranks(source: &Source<'_>, seed: u64) -> Result<Vec<usize>> {
    let mut order = Vec::new();
    source.batches(|batch| {
        order.extend((0..batch.len).map(|i| batch.source_row(i)));
        Ok(())
    })?;
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    let mut ranks = vec![0; source.all_rows()];
    order.into_iter().enumerate().for_each(|(rank, row)| ranks[row] = rank);
    Ok(ranks)
}

fn sizes(most: usize, points: usize) -> Vec<usize> {
    let least = (most / 100).max(10).min(most / 2).max(2) as f64;
    let steps_down = |k: usize| k as f64 / (points - 1).max(1) as f64;
    let size =
        |k: usize| (most as f64 * (least / most as f64).powf(steps_down(k))).round() as usize;
    let mut sizes: Vec<usize> = (0..points).rev().map(size).collect();
    sizes.dedup();
    sizes
}
