//! Probabilities and intervals, which Python keeps as bytes.

use numpy::PyArray2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use ridge::stats::{Calibration, Intervals};
use ridge::{Error, Mat};

use crate::arrays::Array;
use crate::convert::{array, exception, from_bytes, to_bytes};

type Table<'py> = Bound<'py, PyArray2<f64>>;

fn copy(values: &Array<'_>) -> PyResult<Mat> {
    values.to_mat(values.view().cols()).map_err(exception)
}

fn column(all: &Mat, k: usize) -> Mat {
    Mat::from_fn(all.rows(), 1, |i, _| all[(i, k)])
}

/// One calibration of all the scores, or if `by_label` one for each.
pub fn fit(pair: [&Mat; 2], weights: &[f64], by_label: bool) -> ridge::Result<Vec<u8>> {
    let own = |k| Calibration::fit(pair.map(|all| column(all, k)).each_ref(), weights);
    to_bytes(&match by_label {
        true => (0..pair[0].cols()).map(own).collect::<ridge::Result<_>>()?,
        false => vec![Calibration::fit(pair, weights)?],
    })
}

/// From the ±1 targets, the scores and the weights of other rows.
#[pyfunction]
pub fn calibration_from(
    targets: Array<'_>,
    scores: Array<'_>,
    weights: Vec<f64>,
    by_label: bool,
) -> PyResult<Vec<u8>> {
    fit([&copy(&targets)?, &copy(&scores)?], &weights, by_label).map_err(exception)
}

/// The log-odds of each score, or else the probability of each class or label.
#[pyfunction]
pub fn calibrated<'py>(
    py: Python<'py>,
    calibration: &[u8],
    scores: Array<'py>,
    as_odds: bool,
) -> PyResult<Table<'py>> {
    let (all, scores): (Vec<Calibration>, _) =
        (from_bytes(calibration, "calibration").map_err(exception)?, copy(&scores)?);
    let apply = |own: &Calibration, scores: &Mat| {
        own.check(scores.cols()).map_err(exception)?;
        PyResult::Ok(if as_odds { own.log_odds(scores) } else { own.probabilities(scores) })
    };
    if all.len() == 1 || all.len() != scores.cols() {
        return array(
            py,
            apply(
                all.first().ok_or_else(|| exception(Error::Damaged { what: "calibration" }))?,
                &scores,
            )?,
        );
    }
    let each = all.iter().enumerate().map(|(k, own)| apply(own, &column(&scores, k)));
    let each = each.collect::<PyResult<Vec<_>>>()?;
    array(py, Mat::from_fn(scores.rows(), each.len(), |i, k| each[k][(i, each[k].cols() - 1)]))
}

/// From rows that were not fitted, a column for each target.
#[pyfunction]
pub fn intervals_from(observed: Array<'_>, predicted: Array<'_>) -> PyResult<Vec<u8>> {
    let observed = copy(&observed)?;
    if !observed.as_slice().iter().all(|y| y.is_finite()) {
        return Err(PyValueError::new_err("Input y contains NaN or infinity; drop those rows."));
    }
    Intervals::from_predictions(&observed, &copy(&predicted)?)
        .and_then(|found| to_bytes(&found))
        .map_err(exception)
}

/// The lower and the upper ends for `predictions`, which have a column for each target.
#[pyfunction]
pub fn interval_ends<'py>(
    py: Python<'py>,
    intervals: &[u8],
    level: f64,
    predictions: Array<'py>,
) -> PyResult<[Table<'py>; 2]> {
    let intervals: Intervals = from_bytes(intervals, "intervals").map_err(exception)?;
    let (mut lower, mut upper) = (copy(&predictions)?, copy(&predictions)?);
    for t in 0..lower.cols() {
        let interval = intervals.at_level(t, level).map_err(exception)?;
        (0..lower.rows())
            .for_each(|i| [lower[(i, t)], upper[(i, t)]] = interval.around(lower[(i, t)]));
    }
    Ok([array(py, lower)?, array(py, upper)?])
}
