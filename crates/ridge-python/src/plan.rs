//! A fit's settings, and everything that can be run with them.

use numpy::{IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ridge::input::Split;
use ridge::solver::{self, Auto, Bounded, Cg};
use ridge::stats::{Hyperpriors, Losses, Posterior, PrecisionPrior};
use ridge::{
    Accumulator, Criterion, Error, Folds, Grid, Intercept, Model, Penalty, PenaltyMatrix, Ridge,
    Rows, Score,
};

use crate::arrays::{Array, Matrix};
use crate::convert::{array, called, exception, from_bytes, named, to_bytes, unknown};
use crate::data::{Data, Origin, Source, accumulator_work, accumulators};
use crate::results::{Fit, held_out_predictions, path_arrays};
use crate::statistics::{Statistics, Wanted};
use crate::threads;

/// About how many penalties the automatic grid has.
const AUTO_GRID: usize = 100;
/// A factorisation for each of this many penalties costs less than a spectrum.
const FEW_ALPHAS: usize = 8;

/// The losses of each fold that has rows. Leave-one-out has one entry.
type FoldLosses = Vec<Option<Losses>>;
type Indices<'py> = PyReadonlyArray1<'py, isize>;
/// A gamma prior's shape and rate, and the first guess.
type Prior = (f64, f64, Option<f64>);

/// The tolerance and the most steps of conjugate gradients.
type Limits = (Option<f64>, Option<usize>);

/// The settings of a fit.
#[pyclass(frozen, module = "ridge_rs._native")]
pub struct Plan {
    ridge: Ridge,
    grid: Grid,
    /// How many penalties a fit tries.
    alphas: usize,
    jobs: Option<isize>,
    probability: bool,
    /// Those of the features, if they have any.
    names: Option<Py<PyAny>>,
}

fn with_solver(ridge: Ridge, name: &str, (tolerance, max_iterations): Limits) -> PyResult<Ridge> {
    // scikit-learn allows a tolerance of 0, which rounding keeps out of reach.
    let tolerance = tolerance.map(|tolerance| tolerance.max(1e-14));
    Ok(match name {
        "auto" => ridge.solver(Auto::with_limits(tolerance, max_iterations)),
        "cg" => ridge
            .solver(Cg { tolerance: tolerance.unwrap_or(Cg::default().tolerance), max_iterations }),
        "positive" => ridge.solver(Bounded::non_negative()),
        _ => ridge.solver(solver::named(name).ok_or_else(|| unknown("solver", name))?),
    })
}

fn row_numbers(indices: &Indices<'_>) -> Vec<usize> {
    indices.as_array().iter().map(|&row| row as usize).collect()
}

#[pymethods]
impl Plan {
    #[new]
    #[pyo3(signature = (
        *, backend, jobs, intercept = true, standardize = false, factors = None, solver = "auto",
        iteration = (None, None), alphas = None, criterion = "loo", grid = None, splits = Vec::new(),
        score = "mse", per_target = false, predictions = false, matrix = None, prior = None,
        bounds = None, groups = None, probability = false, names = None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new(
        backend: &str,
        jobs: Option<isize>,
        intercept: bool,
        standardize: bool,
        factors: Option<Vec<f64>>,
        solver: &str,
        iteration: Limits,
        alphas: Option<Vec<f64>>,
        criterion: &str,
        grid: Option<Vec<f64>>,
        splits: Vec<(Indices<'_>, Indices<'_>)>,
        score: &str,
        per_target: bool,
        predictions: bool,
        matrix: Option<Matrix<'_>>,
        prior: Option<Array<'_>>,
        bounds: Option<(Vec<f64>, Vec<f64>)>,
        groups: Option<Vec<Vec<usize>>>,
        probability: bool,
        names: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let count = if alphas.is_some() { 1 } else { grid.as_ref().map_or(AUTO_GRID, Vec::len) };
        let grid = grid.map_or_else(Grid::auto, Grid::alphas);
        let score = called("score", score)?;
        // One row has no R² or correlation of its own, so such folds are scored together.
        let average = !matches!(score, Score::R2 | Score::Correlation)
            || splits.iter().all(|(_, test)| test.as_array().len() > 1);
        let mut ridge = with_solver(Ridge::auto(), solver, iteration)?
            .backend(ridge::backend_named(backend).ok_or_else(|| unknown("backend", backend))?)
            .intercept(if intercept { Intercept::Free } else { Intercept::None })
            .standardize(standardize)
            .grid(grid.clone())
            .score(score)
            .average_folds(average)
            .alpha_per_target(per_target)
            .keep_predictions(predictions);
        if let Some(factors) = factors {
            ridge = ridge.penalty_factors(factors);
        }
        if let Some(matrix) = matrix {
            let matrix = matrix.view()?;
            let matrix = matrix.features().and_then(|entries| PenaltyMatrix::new(&entries));
            ridge = ridge.penalty_matrix(matrix.map_err(exception)?);
        }
        if let Some(prior) = prior {
            ridge = ridge.prior_means(prior.to_mat(prior.view().cols()).map_err(exception)?);
        }
        if let Some((lower, upper)) = bounds {
            ridge = ridge.bounds(lower, upper);
        }
        let learns = groups.is_some();
        if let Some(groups) = groups {
            ridge = ridge.penalty_groups(groups);
        }
        let split =
            |(train, test): &_| Split { train: row_numbers(train), test: row_numbers(test) };
        let folds = || Folds::custom(splits.iter().map(split).collect());
        let ridge = match (alphas, criterion) {
            (Some(alphas), _) if alphas.len() == 1 => ridge.penalty(Penalty::Alpha(alphas[0])),
            (Some(alphas), _) => ridge.penalty(Penalty::Alphas(alphas)),
            // Each default gives way to 5-fold where it would be too dear.
            (None, "loo") if !learns => ridge,
            (None, "evidence") if learns => ridge,
            (None, "loo") => ridge.criterion(Criterion::LeaveOneOut),
            (None, "gcv") => ridge.criterion(Criterion::Gcv),
            (None, "evidence") => ridge.criterion(Criterion::Evidence),
            (None, "kfold") => ridge.criterion(Criterion::KFold(folds())),
            _ => return Err(unknown("criterion", criterion)),
        };
        Ok(Plan { ridge, grid, alphas: count * splits.len().max(1), jobs, probability, names })
    }

    /// `statistics` is "none", "quick" for those that cost a fraction of the fit, or "all".
    #[pyo3(signature = (source, statistics = "none"))]
    fn fit(&self, py: Python<'_>, source: Source<'_>, statistics: &str) -> PyResult<Fit> {
        let (origin, describes) = (source.origin()?, statistics != "none");
        let classes = if let Origin::Rows(table) = &origin { table.classes } else { 0 };
        let wanted = match classes {
            _ if self.probability => Wanted::Probabilities { by_label: classes == 0 },
            0 => Wanted::Intervals,
            _ => Wanted::Accuracy,
        };
        let work = origin.work(if describes { self.alphas.max(FEW_ALPHAS) } else { self.alphas });
        let (model, found) = self.run(py, work, |ridge| match &origin {
            // A fit that keeps no analysis may take a cheaper first pass.
            Origin::Rows(table) if !describes => {
                table.whole(|rows| Ok((ridge.fit_rows(rows)?, None)))
            }
            _ => origin.analyze(&ridge, |mut analysis| {
                let found =
                    describes.then(|| Statistics::of(&mut analysis, wanted, statistics == "quick"));
                Ok((analysis.into_model(), found.transpose()?))
            }),
        })?;
        let mut fit = Fit::new(py, model)?;
        fit.statistics = found.map(|found| found.into_dict(py).map(Bound::unbind)).transpose()?;
        Ok(fit)
    }

    fn default_centres(&self, rows: usize) -> usize {
        self.ridge.default_centres(rows)
    }

    /// The grid, the coefficients and the intercepts, each with a first axis of α.
    fn path<'py>(&self, py: Python<'py>, data: Data<'py>) -> PyResult<Bound<'py, PyAny>> {
        let table = data.table()?;
        let path = self.run(py, table.work(self.alphas), |ridge| {
            table.whole(|rows| ridge.into_path(self.grid.clone()).fit_rows(rows))
        })?;
        path_arrays(py, &path)
    }

    /// Calls `visit` for one of `alphas` at a time, all from one factorisation: with the
    /// coefficients and the intercepts, or if `held_out` with each row's held-out predictions.
    fn each_alpha(
        &self,
        py: Python<'_>,
        data: Data<'_>,
        alphas: Vec<f64>,
        held_out: bool,
        visit: Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (table, least) = (data.table()?, alphas.iter().copied().fold(f64::INFINITY, f64::min));
        let each = |rows: &dyn Rows| {
            let mut analysis = self.run(py, table.work(1), |ridge| {
                let analysis = ridge.penalty(Penalty::Alpha(least)).analyze(rows)?;
                // Asking for the degrees of freedom makes the spectrum that the other α then share.
                if alphas.len() > FEW_ALPHAS && table.is_dense() {
                    _ = analysis.df_at(least);
                }
                Ok(analysis)
            })?;
            for &alpha in &alphas {
                let predictions = self.run(py, table.work(1), |_| {
                    analysis.refit(alpha)?;
                    held_out.then(|| held_out_predictions(&analysis, rows)).transpose()
                })?;
                match (predictions, analysis.model()) {
                    (Some(predictions), _) => visit.call1((array(py, predictions)?,))?,
                    (None, model) => visit.call1((
                        alpha,
                        array(py, model.coefficients.clone())?,
                        model.intercepts.to_pyarray(py),
                    ))?,
                };
            }
            Ok(())
        };
        table.whole(|rows| Ok(each(rows))).map_err(exception)?
    }

    fn fit_hyperpriors<'py>(
        &self,
        py: Python<'py>,
        source: Source<'py>,
        noise: Prior,
        coefficients: Prior,
        tolerance: f64,
        max_iterations: usize,
    ) -> PyResult<(Fit, Bound<'py, PyDict>)> {
        let [noise, coefficients] =
            [noise, coefficients].map(|(shape, rate, start)| PrecisionPrior { shape, rate, start });
        let priors = Hyperpriors { noise, coefficients, tolerance, max_iterations };
        let origin = source.origin()?;
        let found = self.run(py, origin.work(AUTO_GRID), |ridge| match &origin {
            Origin::Rows(table) => table.whole(|rows| ridge.fit_hyperpriors(rows, &priors)),
            Origin::Accumulated(bytes) => {
                ridge.fit_hyperpriors_accumulated(&total(bytes)?, &priors)
            }
        })?;
        let rest = PyDict::new(py);
        rest.set_item("precisions", (found.noise_precision, found.coefficient_precision))?;
        rest.set_item("scores", found.scores.into_pyarray(py))?;
        rest.set_item("converged", found.converged)?;
        rest.set_item("covariance", array(py, found.posterior.covariance)?)?;
        rest.set_item("centre", found.posterior.centre.into_pyarray(py))?;
        Ok((Fit::new(py, found.model)?, rest))
    }

    /// A vector for one target, and otherwise rows × targets.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: Matrix<'py>,
        coef: Array<'py>,
        intercept: Array<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let x = x.view()?;
        let (rows, cols) = x.shape();
        let model = || {
            let (coef, mut intercepts) = (coef.to_mat(cols)?, intercept.to_mat(1)?.into_vec());
            if let [shared] = intercepts[..] {
                intercepts.resize(coef.rows(), shared);
            }
            Model::new(coef, intercepts)
        };
        let model = model().map_err(exception)?;
        let targets = model.intercepts.len();
        let work = rows as f64 * cols as f64 * (2 * targets + 16) as f64;
        let scores = self.run(py, work, |ridge| ridge.predict(&model, &x.features()?))?;
        let flat = scores.into_vec().into_pyarray(py);
        let shaped: PyResult<Bound<'_, PyArrayDyn<f64>>> = match targets {
            1 => return Ok(flat.into_any()),
            _ => flat.reshape(&[rows, targets][..]),
        };
        Ok(shaped?.into_any())
    }

    /// The predictive standard deviation about `centre`, without the intercept's own.
    fn spread<'py>(
        &self,
        py: Python<'py>,
        x: Matrix<'py>,
        covariance: Array<'py>,
        centre: Vec<f64>,
        noise_variance: f64,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (x, covariance) = (x.view()?, covariance.to_mat(centre.len()).map_err(exception)?);
        let work = 8.0 * x.shape().0 as f64 * covariance.as_slice().len() as f64;
        let (centre_covariance, centre_variance) = (vec![0.0; centre.len()], 0.0);
        let posterior =
            Posterior { covariance, noise_variance, centre, centre_variance, centre_covariance };
        Ok(self.run(py, work, |ridge| ridge.spread(&posterior, &x.features()?))?.into_pyarray(py))
    }

    /// Sums up the rows: all together, or apart by their number among `count` folds.
    #[pyo3(signature = (data, folds = None, count = 1))]
    fn accumulate(
        &self,
        py: Python<'_>,
        data: Data<'_>,
        folds: Option<PyReadonlyArray1<'_, u32>>,
        count: usize,
    ) -> PyResult<Vec<u8>> {
        let (table, folds) = (data.table()?, folds.as_ref().map(|f| f.as_slice()).transpose()?);
        self.run(py, 2.0 * table.work(1), |ridge| {
            to_bytes(&table.batch(|rows| match folds {
                Some(folds) => ridge.accumulate_folds(rows, folds, count),
                None => Ok(vec![ridge.accumulate(rows)?]),
            })?)
        })
    }

    /// Merges two results of `accumulate`, fold by fold.
    fn merge(&self, py: Python<'_>, left: &[u8], right: &[u8]) -> PyResult<Vec<u8>> {
        self.run(py, accumulator_work(left), |ridge| {
            let (mut totals, parts) = (accumulators(left)?, accumulators(right)?);
            totals.iter_mut().zip(&parts).try_for_each(|(total, part)| ridge.merge(total, part))?;
            to_bytes(&totals)
        })
    }

    /// The held-out losses of `data`, which is part of the rows in `accumulated`: for each of its
    /// `folds`, or else by leave-one-out.
    fn losses(
        &self,
        py: Python<'_>,
        accumulated: &[u8],
        alphas: Vec<f64>,
        data: Data<'_>,
        folds: Option<PyReadonlyArray1<'_, u32>>,
    ) -> PyResult<Vec<u8>> {
        let (table, folds) = (data.table()?, folds.as_ref().map(|f| f.as_slice()).transpose()?);
        self.run(py, table.work(alphas.len()) + accumulator_work(accumulated), |ridge| {
            to_bytes(&table.batch(|rows| match folds {
                Some(folds) => ridge.fold_losses(&accumulators(accumulated)?, &alphas, rows, folds),
                None => Ok(vec![Some(ridge.leave_one_out_losses(
                    &total(accumulated)?,
                    &alphas,
                    rows,
                )?)]),
            })?)
        })
    }

    /// Chooses α from the merged `losses` that `second_pass` returns for a grid.
    fn fit_in_passes(&self, accumulated: &[u8], second_pass: Bound<'_, PyAny>) -> PyResult<Fit> {
        let losses = |alphas: &[f64]| -> ridge::Result<FoldLosses> {
            let bytes = second_pass.call1((alphas,)).and_then(|bytes| bytes.extract::<Vec<u8>>());
            from_bytes(&bytes.map_err(|raised| Error::Other(raised.into()))?, "losses")
        };
        // It stays on the caller's thread, to which Spark ties its session and job group.
        let ridge = self.ridge.clone().threads(1);
        let analysis = accumulators(accumulated).and_then(|parts| match &parts[..] {
            [all] => ridge.analyze_leave_one_out(all, |alphas| {
                losses(alphas)?.pop().flatten().ok_or(Error::NoScore)
            }),
            folds => ridge.analyze_folds(folds, losses),
        });
        Fit::new(second_pass.py(), analysis.map_err(exception)?.into_model())
    }
}

impl Plan {
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: f64,
        job: impl FnOnce(Ridge) -> ridge::Result<T> + Send,
    ) -> PyResult<T> {
        threads::run(py, &self.ridge, self.jobs, work, job)?.map_err(|error| {
            let names = self.names.as_ref().and_then(|names| names.extract::<Vec<String>>(py).ok());
            named(error, &names.unwrap_or_default())
        })
    }
}

/// The one accumulator of rows that were not split into folds.
fn total(bytes: &[u8]) -> ridge::Result<Accumulator> {
    accumulators(bytes)?.pop().ok_or(Error::Empty { what: ridge::cause::Missing::Rows })
}

/// Adds two results of `Plan.losses`.
#[pyfunction]
pub fn merge_losses(left: &[u8], right: &[u8]) -> PyResult<Vec<u8>> {
    let merged = || {
        let (mut totals, parts): (FoldLosses, FoldLosses) =
            (from_bytes(left, "losses")?, from_bytes(right, "losses")?);
        for (total, part) in totals.iter_mut().zip(parts) {
            match (total.as_mut(), part) {
                (Some(total), Some(part)) => total.merge(&part)?,
                (None, part) => *total = part,
                _ => {}
            }
        }
        to_bytes(&totals)
    };
    merged().map_err(exception)
}
