//! Models, paths and statistics as NumPy arrays.

use std::sync::Mutex;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, ToPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ridge::{Analysis, Error, Mat, Model, Path, Rows, Score, Selection};

use crate::convert::{array, to_bytes};

/// A fitted model.
#[pyclass(frozen, get_all, module = "ridge_rs._native")]
pub struct Fit {
    coef: Py<PyArray2<f64>>,
    intercept: Py<PyArray1<f64>>,
    alphas: Py<PyArray1<f64>>,
    iterations: Py<PyArray1<i32>>,
    solver: String,
    /// Empty for a fixed penalty.
    selection: Py<PyDict>,
    /// Empty unless penalties were learned by group, or the evidence chose one.
    groups: Py<PyDict>,
    /// For a classifier that was asked for probabilities.
    pub calibration: Option<Vec<u8>>,
}

impl Fit {
    pub fn new(py: Python<'_>, model: Model) -> PyResult<Fit> {
        let selection = PyDict::new(py);
        if let Some(found) = model.selection {
            describe_selection(&selection, found)?;
            selection.set_item("mean_weight", model.weight / model.rows as f64)?;
        }
        let groups = PyDict::new(py);
        if let Some(found) = model.groups {
            groups.set_item("criterion", found.criterion)?;
            groups.set_item("alphas", array(py, found.alphas)?)?;
            groups.set_item("df", array(py, found.df)?)?;
            groups.set_item("prior_variances", array(py, found.prior_variances)?)?;
            groups.set_item("noise_variances", found.noise_variances.into_pyarray(py))?;
        }
        let steps = i32::try_from(model.iterations).unwrap_or(i32::MAX).max(1);
        Ok(Fit {
            iterations: vec![steps; model.alphas.len()].to_pyarray(py).unbind(),
            coef: array(py, model.coefficients)?.unbind(),
            intercept: model.intercepts.to_pyarray(py).unbind(),
            alphas: model.alphas.to_pyarray(py).unbind(),
            solver: model.solver,
            selection: selection.unbind(),
            groups: groups.unbind(),
            calibration: None,
        })
    }
}

fn describe_selection(out: &Bound<'_, PyDict>, selection: Selection) -> PyResult<()> {
    let py = out.py();
    if let Some(predictions) = selection.predictions {
        let shape = [predictions.rows(), selection.chosen.len(), selection.alphas.len()];
        out.set_item("predictions", predictions.into_vec().into_pyarray(py).reshape(shape)?)?;
    }
    let is_loss = matches!(selection.score, Score::Mse | Score::Mae);
    out.set_item("is_loss", is_loss && selection.criterion != "evidence")?;
    out.set_item("alphas", selection.alphas.to_pyarray(py))?;
    out.set_item("scores", array(py, selection.scores)?)?;
    out.set_item("chosen", selection.chosen)
}

pub fn path_arrays<'py>(py: Python<'py>, path: &Path) -> PyResult<Bound<'py, PyAny>> {
    let (models, first) = (path.models(), &path.models()[0].coefficients);
    let stack = |part: fn(&Model) -> &[f64]| {
        Vec::from_iter(models.iter().map(part)).concat().into_pyarray(py)
    };
    let coefs = stack(|model| model.coefficients.as_slice());
    let coefs = coefs.reshape([models.len(), first.rows(), first.cols()])?;
    let intercepts = stack(|model| &model.intercepts).reshape([models.len(), first.rows()])?;
    (path.alphas().into_pyarray(py), coefs, intercepts).into_bound_py_any(py)
}

/// A row for each of `rows`, which is NaN if it was never held out.
pub fn held_out_predictions(analysis: &Analysis<'_>, rows: &dyn Rows) -> ridge::Result<Mat> {
    let all = Mutex::new(Mat::from_fn(rows.rows(), rows.targets(), |_, _| f64::NAN));
    analysis.held_out(|some| {
        let mut all = all.lock().expect("no thread panics while it holds the lock");
        some.rows
            .iter()
            .zip(some.predicted.iter_rows())
            .for_each(|(&row, values)| all.row_mut(row).copy_from_slice(values));
    })?;
    Ok(all.into_inner().unwrap_or_default())
}

/// What `summary` and `predict_interval` need.
pub struct Statistics {
    model: Model,
    figures: [(&'static str, Option<Vec<f64>>); 6],
    accuracy: Option<f64>,
    is_nested: bool,
    intervals: Option<Vec<u8>>,
}

/// `None` for a figure that this kind of fit does not have.
fn optional<T>(figure: ridge::Result<T>) -> ridge::Result<Option<T>> {
    match figure {
        Err(Error::NoSpectrum { .. } | Error::NeedsRows { .. } | Error::NoScore) => Ok(None),
        other => other.map(Some),
    }
}

impl Statistics {
    pub fn of(analysis: Analysis<'_>) -> ridge::Result<Statistics> {
        let losses = optional(analysis.held_out_losses())?.filter(|losses| losses.rows() > 0);
        let targets = 0..analysis.model().alphas.len();
        let held_out = |score| {
            losses.as_ref().map(|all| targets.clone().map(|t| all.score(score, t)).collect())
        };
        Ok(Statistics {
            figures: [
                ("df", optional(analysis.df())?),
                ("mse", Some(analysis.mse()?)),
                ("r2", Some(analysis.r2()?)),
                ("scales", Some(analysis.feature_scales())),
                ("held_out_mse", held_out(Score::Mse)),
                ("held_out_r2", held_out(Score::R2)),
            ],
            accuracy: losses.as_ref().map(|losses| losses.score(Score::Accuracy, 0)),
            is_nested: analysis.is_nested(),
            intervals: optional(analysis.intervals())?.as_ref().map(to_bytes).transpose()?,
            model: analysis.into_model(),
        })
    }

    pub fn into_dict(self, py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
        let (out, model) = (PyDict::new(py), self.model);
        let penalties = [("lambdas", Some(model.lambdas())), ("alphas", Some(model.alphas))];
        for (name, values) in self.figures.into_iter().chain(penalties) {
            out.set_item(name, values.map(|values| values.into_pyarray(py)))?;
        }
        out.set_item("coef", array(py, model.coefficients)?)?;
        out.set_item("intercept", model.intercepts.into_pyarray(py))?;
        out.set_item("nested", self.is_nested)?;
        out.set_item("rows", model.rows)?;
        out.set_item("accuracy", self.accuracy)?;
        out.set_item("intervals", self.intervals)?;
        Ok(out)
    }
}
