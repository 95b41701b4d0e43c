//! A fit to a vector, which predicts a vector.

use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize};

use super::predict::{Predictor, predict_row, score};
use super::{Model, Ridge};
use crate::data::{Data, Features, Input, Library, Many, One};
use crate::error::{Result, same_size};
use crate::linalg::Mat;
use crate::score::Scores;

/// A model of one target. It dereferences to `M`, and is saved as that is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct OneTarget<M = Model>(M);

impl<M: Predictor> OneTarget<M> {
    /// From a model that was fitted to rows or to a matrix, if it has one target.
    pub fn new(model: M) -> Result<Self> {
        model.linear().check()?;
        same_size("targets", 1, model.linear().intercepts.len())?;
        same_size("alphas", 1, model.linear().alphas.len()).map(|()| OneTarget(model))
    }

    /// The same model, predicting a matrix of one column.
    pub fn into_inner(self) -> M {
        self.0
    }

    /// A prediction for each row of `x`, as a vector of its library.
    pub fn predict<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<L::Vector> {
        self.values::<()>(&x.features()?, None).map(Self::output::<L>)
    }

    /// The prediction for one row.
    pub fn predict_row<L: Library>(&self, row: &(impl Input<L> + ?Sized)) -> Result<f64> {
        Ok(predict_row(self, &row.features()?)?[0])
    }

    /// The errors on these rows.
    pub fn score<L: Library, Y: Library>(
        &self,
        x: &(impl Input<L> + ?Sized),
        y: &(impl Input<Y> + ?Sized),
    ) -> Result<Scores> {
        Ok(score(self, &Data::new(x, y)?)?[0])
    }

    /// β, in the data's own units.
    pub fn coefficients(&self) -> &[f64] {
        self.linear().coefficients.row(0)
    }

    /// b.
    pub fn intercept(&self) -> f64 {
        self.linear().intercepts[0]
    }

    /// α. Where penalties were learned it is 1, a factor on those in [`Model::groups`].
    pub fn alpha(&self) -> f64 {
        self.linear().alphas[0]
    }

    /// λ = α/n.
    pub fn lambda(&self) -> f64 {
        self.linear().lambdas()[0]
    }
}

impl<M> Deref for OneTarget<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.0
    }
}

impl<'de, M: Predictor + Deserialize<'de>> Deserialize<'de> for OneTarget<M> {
    fn deserialize<D: Deserializer<'de>>(stored: D) -> Result<Self, D::Error> {
        OneTarget::new(M::deserialize(stored)?).map_err(serde::de::Error::custom)
    }
}

impl<M: Predictor> Predictor for OneTarget<M> {
    type Output<L: Library> = L::Vector;

    fn values<B>(&self, x: &Features<'_>, ridge: Option<&Ridge<B>>) -> Result<Mat> {
        self.0.values(x, ridge)
    }

    fn output<L: Library>(values: Mat) -> L::Vector {
        L::vector(values.into_vec())
    }

    fn linear(&self) -> &Model {
        self.0.linear()
    }
}

/// How many targets a type of y has: [`One`] or [`Many`].
pub trait Count {
    /// The model for such a y.
    type Of<M>;

    #[doc(hidden)]
    fn of<M>(model: M) -> Self::Of<M>;
}

impl Count for One {
    type Of<M> = OneTarget<M>;

    fn of<M>(model: M) -> OneTarget<M> {
        OneTarget(model)
    }
}

impl Count for Many {
    type Of<M> = M;

    fn of<M>(model: M) -> M {
        model
    }
}
