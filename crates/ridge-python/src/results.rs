//! Models and paths as NumPy arrays.

use std::sync::Mutex;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, ToPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ridge::stats::Selection;
use ridge::{Analysis, Mat, Model, ModelPath, Rows, Score};

use crate::convert::array;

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
    /// If they were asked for.
    pub statistics: Option<Py<PyDict>>,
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
            statistics: None,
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

pub fn path_arrays<'py>(py: Python<'py>, path: &ModelPath) -> PyResult<Bound<'py, PyAny>> {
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
