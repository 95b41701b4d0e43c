//! From a criterion and a grid to the chosen α.

use std::ops::Range;
use std::sync::Mutex;

use super::search::Search;
use super::{Criterion, Curve, Grid};
use crate::error::{Error, Result, within_limit};
use crate::linalg::Mat;
use crate::linalg::vector::{largest, smallest};
use crate::score::{HeldOut, Request, Score, Watch};
use crate::solve::Problem;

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

impl Selection {
    /// The chosen scores of held-out rows, summed, and signed so that lower is better.
    pub(crate) fn cost(&self) -> f64 {
        let sum: f64 =
            self.chosen.iter().enumerate().map(|(t, &place)| self.scores[(t, place)]).sum();
        if self.score.higher_is_better() { -sum } else { sum }
    }

    pub(crate) fn chosen_alphas(&self) -> Vec<f64> {
        self.chosen.iter().map(|&place| self.alphas[place]).collect()
    }
}

/// The settings of a selection, apart from its criterion.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Choice {
    pub grid: Grid,
    pub score: Score,
    pub one_standard_error: bool,
    pub per_target: bool,
    pub average_folds: bool,
    pub keep_predictions: bool,
}

impl Choice {
    /// For the scores at `alphas`.
    pub fn request<'a>(&self, alphas: &'a [f64]) -> Request<'a> {
        Request { alphas, score: self.score, watch: None }
    }

    pub fn check(&self, criterion: &Criterion) -> Result<()> {
        let needs_rows = self.score.needs_rows();
        if matches!(criterion, Criterion::Gcv | Criterion::Evidence)
            && (needs_rows || self.one_standard_error || self.keep_predictions)
        {
            let what = "MAE, accuracy, correlation, held-out predictions and the one-standard-error rule need \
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

/// Chooses α for each target, with `evaluate` to score a grid by `criterion`.
pub(crate) fn choose(
    problem: &Problem<'_>,
    criterion: &Criterion,
    choice: &Choice,
    mut evaluate: impl FnMut(Request<'_>) -> Result<Curve>,
) -> Result<Selection> {
    let (targets, is_auto) = (problem.shape().targets, choice.grid.is_auto());
    let size = if choice.per_target { 1 } else { targets };
    let groups: Vec<Range<usize>> =
        (0..targets).step_by(size).map(|first| first..first + size).collect();
    let mut evaluate = |alphas: &[f64]| evaluate_keeping(problem, choice, alphas, &mut evaluate);
    let curve = match is_auto {
        true => Search::new(problem, Some(criterion))?.run(criterion, &groups, &mut evaluate)?,
        false => evaluate(&choice.grid.resolve(problem)?)?,
    };
    let best = groups.iter().map(|group| curve.best(group, is_auto)).collect::<Result<Vec<_>>>()?;
    let (least, greatest) =
        (smallest(curve.alphas.iter().copied()), largest(curve.alphas.iter().copied()));
    let is_edge =
        |&a: &usize| curve.alphas[a] == greatest || (curve.alphas[a] == least && least > 0.0);
    let at_edge = !is_auto && least < greatest && best.iter().any(is_edge);
    let place = |(group, best)| {
        if choice.one_standard_error { curve.most_cautious(group, best) } else { best }
    };
    let places: Vec<usize> = groups.iter().zip(best).map(place).collect();
    let Curve { alphas, scores, standard_errors, mse, mut predictions, unscored, .. } = curve;
    predictions.reshape(predictions.rows() / targets, targets * alphas.len());
    Ok(Selection {
        criterion: criterion.name(),
        score: choice.score,
        alphas,
        scores,
        standard_errors,
        mse,
        chosen: (0..targets).map(|target| places[target / size]).collect(),
        at_edge,
        unscored_rows: unscored,
        predictions: choice.keep_predictions.then_some(predictions),
    })
}

fn evaluate_keeping(
    problem: &Problem<'_>,
    choice: &Choice,
    alphas: &[f64],
    evaluate: &mut impl FnMut(Request<'_>) -> Result<Curve>,
) -> Result<Curve> {
    let request = choice.request(alphas);
    if !choice.keep_predictions {
        return evaluate(request);
    }
    let (rows, targets) = (
        problem.summary().rows("keeping held-out predictions")?.source.all_rows(),
        problem.shape().targets,
    );
    let cells = rows.saturating_mul(targets * alphas.len());
    within_limit("the held-out predictions", cells, MAX_PREDICTIONS, "use a shorter grid")?;
    let kept = Mutex::new(Mat::from_fn(rows, targets * alphas.len(), |_, _| f64::NAN));
    let visit = |some: &HeldOut| {
        let mut kept = kept.lock().expect("no thread panics while it holds the lock");
        some.rows
            .iter()
            .zip(some.predicted.iter_rows())
            .for_each(|(&row, values)| kept.row_mut(row).copy_from_slice(values));
    };
    let curve =
        evaluate(Request { watch: Some(Watch { chosen: None, visit: &visit }), ..request })?;
    let mut predictions = kept.into_inner().unwrap_or_default();
    predictions.reshape(rows * targets, alphas.len());
    Ok(Curve { predictions, ..curve })
}
