//! From scores along a grid to the chosen α.

use std::ops::Range;
use std::sync::Mutex;

use super::grid::Span;
use super::{Criterion, Grid, HeldOut, Losses, Request, Score, Watch, evidence_peak};
use crate::error::{Error, Result, within_limit};
use crate::linalg::Mat;
use crate::linalg::vector::{largest, smallest};
use crate::problem::Problem;

/// The most held-out predictions that are kept on request: 16 GB.
const MAX_PREDICTIONS: usize = 2_000_000_000;

/// How a criterion chose α. The matrices have a row for each target and a column for each α.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Selection {
    /// `loo`, `gcv`, `evidence`, `kfold` or `forward`.
    pub criterion: &'static str,
    /// What `scores` holds, unless it is the log evidence.
    pub score: Score,
    /// The grid.
    pub alphas: Vec<f64>,
    /// The whole curve. Accuracy belongs to all targets together, and is repeated in each row.
    pub scores: Mat,
    /// The standard error of each score, between rows or between folds. NaN for GCV and the evidence.
    pub standard_errors: Mat,
    /// The held-out mean squared error, whatever the score. NaN for the evidence.
    pub mse: Mat,
    /// The place on the grid that was chosen, for each target.
    pub chosen: Vec<usize>,
    /// Whether the best score is at an end of a grid that the caller gave, beyond which there
    /// may be a better one.
    pub at_edge: bool,
    /// The rows left out of the score because no α can predict them.
    pub unscored_rows: usize,
    /// On request, a row of held-out predictions for each row of the data, with column
    /// `target × alphas + place`. A row that was never held out is NaN.
    pub predictions: Option<Mat>,
}

/// The settings of a selection, apart from its criterion.
#[derive(Clone, Default)]
pub(crate) struct Choice {
    pub grid: Grid,
    pub score: Score,
    pub one_standard_error: bool,
    pub per_target: bool,
    pub average_folds: bool,
    pub keep_predictions: bool,
}

impl Choice {
    pub fn check(&self, criterion: &Criterion) -> Result<()> {
        let needs_rows = matches!(self.score, Score::Mae | Score::Accuracy);
        if matches!(criterion, Criterion::Gcv | Criterion::Evidence)
            && (needs_rows || self.one_standard_error || self.keep_predictions)
        {
            let what = "MAE, accuracy, held-out predictions and the one-standard-error rule need \
                        rows that are held out, and GCV and the evidence hold out none";
            return Err(Error::Conflict { what, remedy: "select by leave-one-out or k-fold" });
        }
        if self.per_target && self.score == Score::Accuracy {
            let what =
                "accuracy belongs to all targets together, so it cannot choose an alpha for each";
            return Err(Error::Conflict { what, remedy: "score by MSE, or use one alpha" });
        }
        self.grid.check()
    }
}

pub(crate) struct Curve {
    scores: Mat,
    standard_errors: Mat,
    mse: Mat,
    higher_is_better: bool,
    unscored: usize,
}

impl Curve {
    pub(super) fn without_errors(scores: Mat, mse: Mat, higher_is_better: bool) -> Curve {
        let standard_errors = Mat::from_fn(scores.rows(), scores.cols(), |_, _| f64::NAN);
        Curve { scores, standard_errors, mse, higher_is_better, unscored: 0 }
    }

    pub fn from_rows(problem: &Problem<'_>, losses: &Losses) -> Curve {
        let table = |cell: &dyn Fn(usize, usize, f64) -> f64| {
            let (targets, alphas) = (losses.squares.rows(), losses.squares.cols());
            Mat::from_fn(targets, alphas, |t, a| cell(t, a, problem.target_variance(t)))
        };
        Curve {
            scores: table(&|t, a, variance| losses.value(t, a, variance)),
            standard_errors: table(&|t, a, variance| losses.standard_error(t, a, variance)),
            mse: table(&|t, a, _| losses.mse(t, a)),
            higher_is_better: losses.score.higher_is_better(),
            unscored: losses.unscored,
        }
    }

    /// Pools the folds' rows, or with `average` takes the mean of the folds' own scores.
    pub fn from_folds(problem: &Problem<'_>, folds: &[Losses], average: bool) -> Result<Curve> {
        let mut curve = Curve::from_rows(problem, &Losses::total(folds.iter().cloned())?);
        let count = folds.len() as f64;
        for (t, a) in
            (0..curve.scores.rows()).flat_map(|t| (0..folds[0].squares.cols()).map(move |a| (t, a)))
        {
            let variance =
                |fold: &Losses| if average { fold.variance(t) } else { problem.target_variance(t) };
            let values = || folds.iter().map(|fold| fold.value(t, a, variance(fold)));
            let mean = values().sum::<f64>() / count;
            let spread = values().map(|value| (value - mean).powi(2)).sum::<f64>();
            curve.standard_errors[(t, a)] = (spread / (count * (count - 1.0).max(1.0))).sqrt();
            if average {
                curve.scores[(t, a)] = mean;
            }
        }
        Ok(curve)
    }

    /// The mean score of `targets` at place `a`, signed so that lower is better.
    fn cost(&self, targets: &Range<usize>, a: usize) -> f64 {
        let mean = mean(&self.scores, targets, a);
        if self.higher_is_better { -mean } else { mean }
    }

    /// The first best place. Accuracy is flat over long stretches, so MSE may break its ties.
    fn best(&self, targets: &Range<usize>, break_ties: bool) -> Result<usize> {
        let key = |a: usize| {
            (self.cost(targets, a), if break_ties { mean(&self.mse, targets, a) } else { 0.0 })
        };
        let places =
            (0..self.scores.cols()).map(|a| (key(a), a)).filter(|(key, _)| key.0.is_finite());
        let best = places.reduce(|best, next| if next.0 < best.0 { next } else { best });
        best.map(|(_, a)| a).ok_or(Error::NoScore)
    }

    /// The place of the largest α that scores within one standard error of place `best`.
    fn most_cautious(&self, targets: &Range<usize>, best: usize, alphas: &[f64]) -> usize {
        let limit = self.cost(targets, best) + mean(&self.standard_errors, targets, best);
        let close = (0..alphas.len()).filter(|&a| self.cost(targets, a) <= limit);
        close.max_by(|&a, &b| alphas[a].total_cmp(&alphas[b])).unwrap_or(best)
    }
}

fn mean(table: &Mat, targets: &Range<usize>, a: usize) -> f64 {
    targets.clone().map(|t| table[(t, a)]).sum::<f64>() / targets.len() as f64
}

/// Chooses α for each target, with `evaluate` to score a grid by `criterion`.
pub(crate) fn choose(
    problem: &Problem<'_>,
    criterion: &Criterion,
    choice: &Choice,
    mut evaluate: impl FnMut(Request<'_>) -> Result<Curve>,
) -> Result<Selection> {
    let targets = problem.shape().targets;
    let size = if choice.per_target { 1 } else { targets };
    let groups: Vec<Range<usize>> =
        (0..targets).step_by(size).map(|first| first..first + size).collect();
    let mut span = choice.grid.is_auto().then(|| Span::for_selection(problem)).transpose()?;
    let mut alphas =
        span.as_ref().map_or_else(|| choice.grid.resolve(problem), |span| Ok(span.points()))?;
    let break_ties = span.is_some() && choice.score == Score::Accuracy;
    let (mut curve, predictions, best) = loop {
        let (curve, predictions) = evaluate_keeping(problem, choice, &alphas, &mut evaluate)?;
        let best =
            groups.iter().map(|group| curve.best(group, break_ties)).collect::<Result<Vec<_>>>()?;
        let falls_to_edge = groups.iter().zip(&best).any(|(group, &a)| {
            a == 0 && alphas.len() > 1 && curve.cost(group, 0) < curve.cost(group, 1)
        });
        match &mut span {
            Some(span) if falls_to_edge => match span.widen() {
                true => alphas = span.points(),
                false => break (curve, predictions, best),
            },
            _ => break (curve, predictions, best),
        }
    };
    if let (Criterion::Evidence, Some(_), &[a]) = (criterion, &span, &best[..])
        && (1..alphas.len() - 1).contains(&a)
    {
        // The evidence is smooth and cheap, so the best point can move to the peak itself.
        alphas[a] = evidence_peak(problem, alphas[a - 1], alphas[a + 1])?;
        curve = evaluate_keeping(problem, choice, &alphas, &mut evaluate)?.0;
    }
    let (least, greatest) = (smallest(alphas.iter().copied()), largest(alphas.iter().copied()));
    let is_edge = |&a: &usize| alphas[a] == greatest || (alphas[a] == least && least > 0.0);
    let at_edge = span.is_none() && least < greatest && best.iter().any(is_edge);
    let place = |target: usize| match (best[target / size], choice.one_standard_error) {
        (best, true) => curve.most_cautious(&groups[target / size], best, &alphas),
        (best, false) => best,
    };
    let places: Vec<usize> = groups.iter().map(|group| place(group.start)).collect();
    let chosen = (0..targets).map(|target| places[target / size]).collect();
    let Curve { scores, standard_errors, mse, unscored: unscored_rows, .. } = curve;
    let (criterion, score) = (criterion.name(), choice.score);
    Ok(Selection {
        criterion,
        score,
        alphas,
        scores,
        standard_errors,
        mse,
        chosen,
        at_edge,
        unscored_rows,
        predictions,
    })
}

fn evaluate_keeping(
    problem: &Problem<'_>,
    choice: &Choice,
    alphas: &[f64],
    evaluate: &mut impl FnMut(Request<'_>) -> Result<Curve>,
) -> Result<(Curve, Option<Mat>)> {
    let request = Request { alphas, score: choice.score, watch: None };
    if !choice.keep_predictions {
        return Ok((evaluate(request)?, None));
    }
    let rows = problem.rows("keeping held-out predictions")?.source.all_rows();
    let cells = problem.shape().targets * alphas.len();
    within_limit(
        "the held-out predictions",
        rows.saturating_mul(cells),
        MAX_PREDICTIONS,
        "use a shorter grid",
    )?;
    let kept = Mutex::new(Mat::from_fn(rows, cells, |_, _| f64::NAN));
    let visit = |some: &HeldOut| {
        let mut kept = kept.lock().expect("no thread panics while it holds the lock");
        some.rows
            .iter()
            .zip(some.predicted.iter_rows())
            .for_each(|(&row, values)| kept.row_mut(row).copy_from_slice(values));
    };
    let curve =
        evaluate(Request { watch: Some(Watch { chosen: None, visit: &visit }), ..request })?;
    Ok((curve, kept.into_inner().ok()))
}
