//! Into the standard form of a penalty matrix or a prior mean, and back out of it.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Model, Settings};
use crate::design::Source;
use crate::error::{Error, Result};
use crate::objective::{Form, Standard};
use crate::plan::Purpose;
use crate::solve::Problem;
use crate::summary::{Depth, Moments, Shape, Summary};

impl Settings {
    /// These settings and all the rows, in standard form. That takes a pass, if they are not yet.
    pub fn standard<'a>(&self, source: Source<'a>) -> Result<(Cow<'_, Self>, Source<'a>)> {
        self.form.check(Shape::of(&source))?;
        if !self.form.is_general() {
            return Ok((Cow::Borrowed(self), source));
        }
        let settings =
            self.given(&Summary::scan(&self.context, source.clone(), Depth::Marginals)?)?;
        let source = settings.converted(source)?;
        Ok((Cow::Owned(settings), source))
    }

    /// The same for rows that are gone, with their problem.
    pub fn summarised(&self, moments: Moments) -> Result<(Cow<'_, Self>, Problem<'static>)> {
        let mut summary = Summary::new(&self.context, None, moments)?;
        self.form.check(summary.shape)?;
        let settings = if self.form.is_general() {
            Cow::Owned(self.given(&summary)?)
        } else {
            Cow::Borrowed(self)
        };
        if let Some(standard) = &settings.form.standard {
            let moments = standard.moments(&self.context, summary.moments);
            summary = Summary::new(&self.context, None, moments)?;
        }
        let problem = Problem::new(settings.form.on(summary), Purpose::Analysis);
        Ok((settings, problem))
    }

    fn given(&self, all: &Summary<'_>) -> Result<Settings> {
        let (standard, fixed) = Standard::new(&self.context, &self.form, &all.moments)?;
        let solver = &self.solver;
        if standard.moves_coefficients() && !solver.is_plain_ridge() && solver.bounded().is_none() {
            return Err(Error::Conflict {
                what: "a penalty matrix or a prior mean changes the variables, which would alter \
                       the objective of a solver that is not plain ridge",
                remedy: "use a built-in solver, or if yours finds the unconstrained minimiser, \
                         return true from its is_plain_ridge",
            });
        }
        let form = Form { standard: Some(Arc::new(standard)), fixed, ..self.form.clone() };
        Ok(Settings { form, ..self.clone() })
    }

    /// More of the caller's rows, in the standard form that these settings have.
    pub(super) fn converted<'a>(&self, source: Source<'a>) -> Result<Source<'a>> {
        match &self.form.standard {
            Some(standard) => standard.rows(&self.context, source),
            None => Ok(source),
        }
    }

    /// The caller's model, from one in standard form.
    pub(super) fn restored(&self, mut model: Model) -> Result<Model> {
        let Some(standard) = &self.form.standard else { return Ok(model) };
        let levels = standard.expand(&self.context, &mut model.coefficients);
        for (target, level) in levels.into_iter().enumerate() {
            model.intercepts[target] += level - standard.prior_level(target);
            let (step, beta) =
                (model.coefficients.row(target).to_vec(), model.coefficients.row_mut(target));
            beta.iter_mut().enumerate().for_each(|(j, beta)| *beta += standard.prior(target, j));
            if let Some(bounded) = self.solver.bounded() {
                bounded.settle(beta, &step, &standard.given.squares)?;
            }
        }
        match model.coefficients.is_finite() && model.intercepts.iter().all(|b| b.is_finite()) {
            true => Ok(model),
            false => Err(Error::Numerical { step: "the penalty matrix" }),
        }
    }
}
