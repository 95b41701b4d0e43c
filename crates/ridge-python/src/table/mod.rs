//! Frames in, model files out.

mod options;

use std::io;
use std::path::{Path, PathBuf};

use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ridge::Mat;
use ridge_model::{Detail, Job, LoadError, ModelFile, Options};
use ridge_table::{Cells, Frame, Inputs, Purpose, Training};

use self::options::Parameters;
use crate::convert::{array, exception};
use crate::threads;

/// `ridge_rs._frames.Column`.
#[derive(FromPyObject)]
pub enum Column<'py> {
    /// With whether they are seconds.
    Numbers(String, PyReadonlyArray1<'py, f64>, bool),
    /// With whether it is a category.
    Text(String, PyReadonlyArray1<'py, u32>, Vec<String>, bool),
}

fn refused(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

fn frame(columns: Vec<Column<'_>>) -> PyResult<Frame> {
    let own = |column| match column {
        Column::Numbers(name, values, false) => (name, Cells::Numbers(values.as_array().to_vec())),
        Column::Numbers(name, values, true) => (name, Cells::Seconds(values.as_array().to_vec())),
        Column::Text(name, codes, values, is_category) => {
            (name, Cells::Text { codes: codes.as_array().to_vec(), values, is_category })
        }
    };
    Frame::new(columns.into_iter().map(own).collect()).map_err(refused)
}

/// The text of the model file, and the notices.
#[pyfunction]
pub fn fit_table(
    py: Python<'_>,
    columns: Vec<Column<'_>>,
    parameters: Parameters,
    jobs: Option<isize>,
) -> PyResult<(String, Vec<String>)> {
    let (frame, options) = (frame(columns)?, Options::try_from(parameters)?);
    let outcome = threads::run_reading(py, jobs, move |ridge| -> ridge_model::Result<_> {
        let table = Training::read_frame(&frame, &options.reading()?)?;
        drop(frame);
        let job = Job::new(&table, &options, ridge).map_err(|error| error.reworded(&table))?;
        let fit = job.fit(Detail::Sample)?;
        Ok((fit.model_file()?.to_json(), [table.notices(), &job.notices, &fit.notices].concat()))
    });
    outcome?.map_err(refused)
}

/// A model file.
#[pyclass(frozen, module = "ridge_rs._native")]
pub struct TableModel(ModelFile);

fn at(path: &Path, cause: io::Error) -> PyErr {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into()
}

#[pymethods]
impl TableModel {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        ModelFile::from_json(json.as_bytes()).map(TableModel).map_err(refused)
    }

    /// The checked text of a file.
    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<String> {
        ModelFile::load(&path).map(|file| file.to_json()).map_err(|cause| match cause {
            LoadError::Io(cause) => at(&path, cause),
            cause => refused(format!("{}: {cause}", path.display())),
        })
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(&path).map_err(|cause| at(&path, cause))
    }

    /// What `ridge show --json` prints.
    fn figures(&self) -> PyResult<String> {
        serde_json::to_string(self.0.summary()).map_err(refused)
    }

    fn columns(&self) -> Vec<&str> {
        self.0.encoding().columns().map(|(name, _)| name).collect()
    }

    fn targets(&self) -> &[String] {
        self.0.encoding().targets()
    }

    fn classes(&self) -> Option<&[String]> {
        self.0.encoding().classes()
    }

    /// For the rows that have a target and a weight: the targets, what is predicted of them, and the
    /// weights. Classes are numbers.
    fn compare<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<Column<'py>>,
        weights: Option<&str>,
        jobs: Option<isize>,
    ) -> PyResult<[Bound<'py, PyArray1<f64>>; 3]> {
        let (file, frame) = (&self.0, frame(columns)?);
        let read = threads::run_reading(py, jobs, |_| -> ridge_model::Result<_> {
            let [mut observed, mut predicted, mut own] = [const { Vec::new() }; 3];
            for batch in Inputs::open_frame(&frame, file.encoding(), Purpose::Score { weights })? {
                let batch = batch?;
                let (y, values) =
                    (batch.y().expect("it is read to be scored"), file.predict_batch(&batch)?);
                observed.extend(Mat::from_fn(y.rows(), y.cols(), |i, t| y.get(i, t)).into_vec());
                own.extend((0..batch.rows()).map(|i| batch.weight(i)));
                match file.encoding().classes() {
                    Some(_) => predicted
                        .extend(file.decision().apply(&values).classes.iter().map(|&k| k as f64)),
                    None => predicted.extend(values.into_vec()),
                }
            }
            Ok([observed, predicted, own])
        });
        Ok(read?.map_err(refused)?.map(|values| values.into_pyarray(py)))
    }

    /// What `ridge predict` finds, as arrays, with intervals at any `level`.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<Column<'py>>,
        level: Option<f64>,
        explains: bool,
        jobs: Option<isize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (file, frame, out) = (&self.0, frame(columns)?, PyDict::new(py));
        let explanation = explains.then(|| file.explanation());
        let read = threads::run_reading(py, jobs, |_| -> ridge_model::Result<_> {
            let mut inputs = Inputs::open_frame(&frame, file.encoding(), Purpose::Features)?;
            let (mut values, mut effects) = (Vec::new(), Vec::new());
            for batch in &mut inputs {
                let batch = batch?;
                values.extend(file.predict_batch(&batch)?.into_vec());
                if let Some(explanation) = &explanation {
                    let rows = Vec::from_iter(0..batch.rows());
                    explanation
                        .effects((&batch.x(), &rows), |_, own| effects.extend(own.as_slice()))?;
                }
            }
            Ok((values, effects, inputs.notices()))
        });
        let ((values, effects, notices), width) = (read?.map_err(refused)?, file.outputs().len());
        if let Some(row) = values.iter().position(|y| !y.is_finite()).map(|cell| cell / width) {
            return Err(refused(format!(
                "row {row} is so far outside the training range that its prediction overflows"
            )));
        }
        let values = Mat::from_vec(values.len() / width, width, values).map_err(exception)?;
        if file.encoding().classes().is_some() {
            let verdicts = file.decision().apply(&values);
            out.set_item("classes", verdicts.classes.into_pyarray(py))?;
            out.set_item(
                "probabilities",
                verdicts.probabilities.map(|own| array(py, own)).transpose()?,
            )?;
        }
        if let Some(level) = level {
            let mut ends = [values.clone(), values.clone()];
            for t in 0..width {
                let interval = file.interval(t, level).map_err(exception)?;
                let interval = interval.ok_or_else(|| {
                    refused("intervals need a numeric target, and rows to hold out")
                })?;
                (0..values.rows())
                    .for_each(|i| [ends[0][(i, t)], ends[1][(i, t)]] = interval(values[(i, t)]));
            }
            out.set_item(
                "ends",
                ends.map(|end| array(py, end)).into_iter().collect::<PyResult<Vec<_>>>()?,
            )?;
        }
        if let Some(explanation) = explanation {
            let shape = [values.rows(), explanation.names.len(), width];
            let effects = Vec::<f64>::into_pyarray(effects, py).reshape(shape)?;
            out.set_item("effects", (explanation.headers(), &explanation.baselines, effects))?;
        }
        out.set_item("values", array(py, values)?)?;
        out.set_item("notices", notices)?;
        Ok(out)
    }
}
