//! Training rows, or the accumulators that stand for them.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use ridge::input::Classes;
use ridge::{Accumulator, Analysis, ClassWeights, Dense, Mat, Ridge, Rows};

use crate::arrays::{Array, Matrix, View};
use crate::convert::{array, exception, from_bytes};

/// `ridge_rs._inputs.Data`.
#[derive(FromPyObject)]
pub struct Data<'py> {
    x: Matrix<'py>,
    y: Array<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    classes: usize,
    class_weights: Option<Vec<f64>>,
    balanced: bool,
}

/// [`Data`] that can leave the interpreter's thread.
pub struct Table<'a> {
    x: View<'a>,
    y: Dense<'a>,
    weights: Option<&'a [f64]>,
    pub classes: usize,
    class_weights: ClassWeights,
}

impl Data<'_> {
    pub fn table(&self) -> PyResult<Table<'_>> {
        let class_weights = match &self.class_weights {
            Some(factors) => ClassWeights::Given(factors.clone()),
            None if self.balanced => ClassWeights::Balanced,
            None => ClassWeights::Equal,
        };
        let weights = self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        let (x, y) = (self.x.view()?, self.y.view());
        Ok(Table { x, y, weights, classes: self.classes, class_weights })
    }
}

impl Table<'_> {
    /// Roughly the flops of a fit at `alphas` penalties. Narrow rows cost their loads.
    pub fn work(&self, alphas: usize) -> f64 {
        let (rows, cols) = self.x.shape();
        let outputs = self.y.cols().max(self.classes) * alphas;
        rows as f64 * (cols + 8) as f64 * (rows.min(cols) + 8 + 2 * outputs) as f64
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.x, View::Dense(_))
    }

    pub fn data(&self) -> ridge::Result<ridge::Data<'_>> {
        let data = ridge::Data::from_views(self.x.features()?, self.y)?;
        match self.weights {
            Some(weights) => data.weighted(weights),
            None => Ok(data),
        }
    }

    /// Visits the rows as a whole data set.
    pub fn whole<T>(&self, visit: impl FnOnce(&dyn Rows) -> ridge::Result<T>) -> ridge::Result<T> {
        let data = self.data()?;
        match self.classes {
            0 => visit(&data),
            classes => visit(&Classes::new(&data, classes, self.class_weights.clone())?),
        }
    }

    /// Visits the rows as one batch of many, which may lack some classes.
    pub fn batch<T>(&self, visit: impl FnOnce(&dyn Rows) -> ridge::Result<T>) -> ridge::Result<T> {
        let factors = match &self.class_weights {
            ClassWeights::Given(factors) => factors.clone(),
            ClassWeights::Equal if self.classes > 0 => vec![1.0; self.classes],
            _ => return self.whole(visit),
        };
        visit(&Classes::batch(&self.data()?, factors)?)
    }
}

/// What a fit is made from: [`Data`], or serialised accumulators.
pub enum Source<'py> {
    Rows(Box<Data<'py>>),
    Accumulated(Bound<'py, PyBytes>),
}

impl<'py> FromPyObject<'_, 'py> for Source<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<PyBytes>() {
            Ok(bytes) => Ok(Source::Accumulated(bytes.to_owned())),
            Err(_) => Ok(Source::Rows(Box::new(object.extract()?))),
        }
    }
}

/// A [`Source`] that can leave the interpreter's thread.
pub enum Origin<'a> {
    Rows(Table<'a>),
    Accumulated(&'a [u8]),
}

impl Source<'_> {
    pub fn origin(&self) -> PyResult<Origin<'_>> {
        Ok(match self {
            Source::Rows(data) => Origin::Rows(data.table()?),
            Source::Accumulated(bytes) => Origin::Accumulated(bytes.as_bytes()),
        })
    }
}

impl Origin<'_> {
    pub fn work(&self, alphas: usize) -> f64 {
        match self {
            Origin::Rows(table) => table.work(alphas),
            Origin::Accumulated(bytes) => accumulator_work(bytes),
        }
    }

    pub fn analyze<T>(
        &self,
        ridge: &Ridge,
        visit: impl FnOnce(Analysis<'_>) -> ridge::Result<T>,
    ) -> ridge::Result<T> {
        match self {
            Origin::Rows(table) => table.whole(|rows| visit(ridge.analyze(rows)?)),
            Origin::Accumulated(bytes) => visit(ridge.analyze_accumulated(&accumulators(bytes)?)?),
        }
    }
}

/// One accumulator for each fold, or just one.
pub fn accumulators(bytes: &[u8]) -> ridge::Result<Vec<Accumulator>> {
    from_bytes(bytes, "accumulator")
}

/// An accumulator holds about p² numbers, and takes some p³ flops to factor.
pub fn accumulator_work(bytes: &[u8]) -> f64 {
    4.0 * (bytes.len() as f64 / 8.0).powf(1.5)
}

/// Reads the rows as core sees them, with classes coded and weighted.
fn read<T>(data: &Data<'_>, read: impl FnOnce(&ridge::Data<'_>) -> T) -> PyResult<T> {
    let table = data.table()?;
    // X plays no part, and a sparse one would be checked again.
    let table = Table { x: View::Dense(table.y), ..table };
    let found = table.whole(|rows| Ok(read(&rows.whole().expect("arrays are in memory"))));
    found.map_err(exception)
}

/// Each row's weight, times that of its class.
#[pyfunction]
pub fn row_weights<'py>(py: Python<'py>, data: Data<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let weights = read(&data, |data| Vec::from_iter((0..data.rows()).map(|i| data.weight(i))))?;
    Ok(weights.into_pyarray(py))
}

/// The targets that are fitted: ±1 for classes.
#[pyfunction]
pub fn targets<'py>(py: Python<'py>, data: Data<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let copy = |y: Dense<'_>| Mat::from_fn(y.rows(), y.cols(), |i, j| y.get(i, j));
    array(py, read(&data, |data| copy(data.y()))?)
}
