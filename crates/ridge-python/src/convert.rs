//! Errors, arrays and serialised values on their way to Python.

use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use ridge::cause::{Array, Missing, Setting};
use ridge::{Error, Mat};
use serde::Serialize;
use serde::de::DeserializeOwned;

pyo3::create_exception!(
    ridge_rs._native,
    NotConvergedError,
    PyValueError,
    "An iteration stopped short."
);

const NO_WEIGHT: &str = "Sample weights must contain at least one non-zero number.";

pub fn exception(error: Error) -> PyErr {
    named(error, &[])
}

/// The exception that scikit-learn would raise, opening with its words where callers match them.
/// `names` are those of X's columns, if it has any.
pub fn named(error: Error, names: &[String]) -> PyErr {
    let name = |array: Array, column: usize| match names.get(column) {
        Some(name) if array == Array::X => format!("{name:?}"),
        _ => column.to_string(),
    };
    PyValueError::new_err(match error {
        Error::Interrupted => return PyKeyboardInterrupt::new_err(()),
        Error::NotConverged { .. } => return NotConvergedError::new_err(error.to_string()),
        Error::Other(cause) => match cause.downcast::<PyErr>() {
            Ok(raised) => return *raised,
            Err(cause) => cause.to_string(),
        },
        Error::NotFinite { array, row, column, value } => {
            let what = if value.is_nan() { "NaN" } else { "infinity or a value too large" };
            let column = name(array, column);
            format!(
                "Input {array} contains {what}. The first is at row {row}, column {column}; \
                 replace it or drop the row."
            )
        }
        Error::OutOfRange { array, column, size } => format!(
            "The values in column {} of {array} are too {size} to square in f64; rescale it.",
            name(array, column)
        ),
        Error::Parameter { name: Setting::OfColumn(what, j), value, requirement } => {
            format!("{what} of column {} is {value}, but must be {requirement}", name(Array::X, j))
        }
        Error::Tied { first, second } => format!(
            "The penalty matrix ties column {} to column {}, which is in another penalty group; put both in one.",
            name(Array::X, first),
            name(Array::X, second)
        ),
        Error::Empty { what: Missing::Weight } | Error::Classes { found: 0 } => NO_WEIGHT.into(),
        Error::Classes { found: 1 } => {
            "A classifier needs rows of at least two classes, but y holds only one class.".into()
        }
        other => other.to_string(),
    })
}

pub fn unknown(what: &str, name: &str) -> PyErr {
    PyValueError::new_err(format!("there is no {what} called {name:?}"))
}

/// The variant of that name.
pub fn called<T: DeserializeOwned>(what: &str, name: &str) -> PyResult<T> {
    serde_json::from_value(name.into()).map_err(|_| unknown(what, name))
}

/// Hands over the matrix's memory.
pub fn array(py: Python<'_>, matrix: Mat) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let shape = [matrix.rows(), matrix.cols()];
    matrix.into_vec().into_pyarray(py).reshape(shape)
}

/// As `bytes`, values pickle and cross a cluster with no class of their own.
pub fn to_bytes(value: &impl Serialize) -> ridge::Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|cause| Error::Other(cause.into()))
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8], what: &'static str) -> ridge::Result<T> {
    postcard::from_bytes(bytes).map_err(|_| Error::Damaged { what })
}
