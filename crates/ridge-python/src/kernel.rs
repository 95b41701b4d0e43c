//! Kernel ridge.

use pyo3::prelude::*;
use ridge::{Family, Kernel, KernelModel, Mat, Model};

use crate::arrays::{Array, Matrix};
use crate::convert::{array, exception, unknown};
use crate::data::Data;
use crate::plan::Plan;
use crate::results::Fit;

/// A name, the degree and the offset of a polynomial, and the centres of a precomputed kernel.
type Form = (String, f64, f64, Vec<usize>);

fn family((name, degree, offset, rows): Form) -> PyResult<Family> {
    Ok(match name.as_str() {
        "rbf" => Family::Rbf,
        "laplacian" => Family::Laplacian,
        "polynomial" => Family::Polynomial { degree, offset },
        "precomputed" => Family::Precomputed(rows),
        _ => return Err(unknown("kernel", &name)),
    })
}

/// The fit, its γ, and the training row of each centre.
#[pyfunction]
pub fn fit_kernel(
    py: Python<'_>,
    plan: &Plan,
    data: Data<'_>,
    form: Form,
    gamma: Option<f64>,
    centres: Option<usize>,
) -> PyResult<(Fit, f64, Vec<usize>)> {
    let (table, kernel) = (data.table()?, Kernel { family: family(form)?, gamma, centres });
    let rows = table.whole(|rows| Ok(rows.rows() as f64)).map_err(exception)?;
    let found = plan.run(py, rows * (table.work(1) + rows * rows), |ridge| {
        table.whole(|rows| ridge.fit_kernel_rows(rows, kernel))
    })?;
    Ok((Fit::new(py, found.model)?, found.gamma, found.rows))
}

/// Rows × targets, from the centres, and the coefficients and the intercept of each target.
#[pyfunction]
pub fn predict_kernel<'py>(
    py: Python<'py>,
    plan: &Plan,
    x: Matrix<'py>,
    form: Form,
    gamma: f64,
    model: (Array<'py>, Array<'py>, Vec<f64>),
) -> PyResult<Bound<'py, numpy::PyArray2<f64>>> {
    let (centres, coef, intercepts) = model;
    let (x, copy) =
        (x.view()?, |array: &Array<'_>| array.to_mat(array.view().cols()).map_err(exception));
    let (centres, model): (Mat, _) =
        (copy(&centres)?, Model::new(copy(&coef)?, intercepts).map_err(exception)?);
    let work = x.shape().0 as f64 * (50 * centres.rows() + 2 * centres.as_slice().len()) as f64;
    let fitted = KernelModel { family: family(form)?, gamma, centres, rows: Vec::new(), model };
    array(py, plan.run(py, work, |ridge| ridge.predict(&fitted, &x.features()?))?)
}
