//! A fitted model: plain data, with no backend.

use serde::{Deserialize, Serialize};

use super::predict::{Predictor, predict_row, score};
use crate::cause::Missing;
use crate::data::{Data, Input, Library};
use crate::error::{Error, Result, same_size};
use crate::linalg::Mat;
use crate::score::Scores;
use crate::select::{GroupPenalties, Selection};

/// Coefficients and intercepts for any number of targets, and how they came about.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Model {
    /// β in the data's own units: a row for each target, and a column for each feature.
    pub coefficients: Mat,
    /// b for each target.
    pub intercepts: Vec<f64>,
    /// α for each target.
    pub alphas: Vec<f64>,
    /// The training rows with a weight above 0.
    pub rows: usize,
    /// n, the sum of their weights.
    pub weight: f64,
    /// The method that ran.
    pub solver: String,
    /// The kernels that it ran on.
    pub backend: String,
    /// The most steps that an iterative method took for one target.
    pub iterations: usize,
    /// The curve that α was chosen from, if it was. It is not serialised.
    #[serde(skip)]
    pub selection: Option<Selection>,
    /// The penalty of each group, if they were learned. `alphas` is then 1, a factor on them all.
    /// Without groups, the evidence reports all the columns as one. It is not serialised.
    #[serde(skip)]
    pub groups: Option<GroupPenalties>,
}

/// What is not serialised does not count, so a model equals its saved copy.
impl PartialEq for Model {
    fn eq(&self, other: &Model) -> bool {
        fn saved(own: &Model) -> impl PartialEq {
            let origin = (own.rows, own.weight, &own.solver, &own.backend, own.iterations);
            (&own.coefficients, &own.intercepts, &own.alphas, origin)
        }
        saved(self) == saved(other)
    }
}

impl Model {
    /// A model to predict with, from coefficients that were kept elsewhere.
    pub fn new(coefficients: Mat, intercepts: Vec<f64>) -> Result<Model> {
        let (alphas, solver, backend) = (vec![0.0; intercepts.len()], String::new(), String::new());
        let model = Model {
            coefficients,
            intercepts,
            alphas,
            rows: 0,
            weight: 1.0,
            solver,
            backend,
            iterations: 0,
            selection: None,
            groups: None,
        };
        model.check().map(|()| model)
    }

    pub(super) fn check(&self) -> Result<()> {
        same_size(
            "intercepts, one for each row of coefficients",
            self.coefficients.rows(),
            self.intercepts.len(),
        )?;
        if self.coefficients.as_slice().is_empty() {
            return Err(Error::Empty { what: Missing::Coefficients });
        }
        Ok(())
    }

    /// λ = α/n for each target.
    pub fn lambdas(&self) -> Vec<f64> {
        self.alphas.iter().map(|alpha| alpha / self.weight).collect()
    }

    /// b + x·β, in the library of `x`: a row for each of its rows, and a column for each target.
    ///
    /// With many targets [`Ridge::predict`](crate::Ridge::predict) is faster, as it has a backend.
    pub fn predict<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<L::Matrix> {
        self.values::<()>(&x.features()?, None).map(L::matrix)
    }

    /// The prediction of each target for one row.
    pub fn predict_row<L: Library>(&self, row: &(impl Input<L> + ?Sized)) -> Result<Vec<f64>> {
        predict_row(self, &row.features()?)
    }

    /// The errors on these rows, for each target.
    pub fn score<L: Library, M: Library>(
        &self,
        x: &(impl Input<L> + ?Sized),
        y: &(impl Input<M> + ?Sized),
    ) -> Result<Vec<Scores>> {
        score(self, &Data::new(x, y)?)
    }
}

/// A model for each penalty of a grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelPath<M = Model> {
    pub(super) models: Vec<M>,
}

impl<M: Predictor> ModelPath<M> {
    /// The models, in the grid's order.
    pub fn models(&self) -> &[M] {
        &self.models
    }

    /// The grid, as α.
    pub fn alphas(&self) -> Vec<f64> {
        self.models.iter().map(|model| model.linear().alphas[0]).collect()
    }
}
