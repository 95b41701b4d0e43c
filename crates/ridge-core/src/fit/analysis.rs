//! A fit that still has its factorisation.

use std::sync::Mutex;

use super::settings::DEFAULT_FOLDS;
use super::{Model, Path, Settings};
use crate::error::{Error, Result, non_negative};
use crate::factor::Spectrum;
use crate::linalg::vector::smallest;
use crate::score::{HeldOut, Losses, Request, Score, Watch};
use crate::select::{self, Grid, Validation};
use crate::solve::Problem;
use crate::summary::Summary;

/// A fitted model together with its data's summary, from which statistics are computed on request.
///
/// Weights are relative precisions here: statistics count the rows with a weight above 0, and do
/// not change when all weights and α are scaled together.
pub struct Analysis<'a> {
    pub(crate) settings: Settings,
    pub(crate) problem: Problem<'a>,
    pub(crate) model: Model,
    validation: Option<Validation<'a>>,
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(
        settings: Settings,
        problem: Problem<'a>,
        model: Model,
        validation: Option<Validation<'a>>,
    ) -> Self {
        Analysis { settings, problem, model, validation }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Gives up everything but the model.
    pub fn into_model(self) -> Model {
        self.model
    }

    /// The weighted mean of each feature.
    pub fn feature_means(&self) -> &[f64] {
        self.problem.feature_means()
    }

    /// The weighted standard deviation of each feature, with divisor n.
    pub fn feature_scales(&self) -> Vec<f64> {
        (0..self.problem.shape().features)
            .map(|j| self.summary().moments.variance(j).sqrt())
            .collect()
    }

    /// The weighted mean of each target.
    pub fn target_means(&self) -> &[f64] {
        self.problem.target_means()
    }

    /// The weighted variance of each target, with divisor n.
    pub fn target_variances(&self) -> Vec<f64> {
        (0..self.problem.shape().targets)
            .map(|target| self.summary().target_variance(target))
            .collect()
    }

    /// Fits again with another α for every target, from the same factorisation. The model then has
    /// no selection.
    pub fn refit(&mut self, alpha: f64) -> Result<()> {
        let alphas = vec![non_negative("alpha", alpha)?; self.model.alphas.len()];
        self.model = self.settings.solve(&self.problem, &alphas)?;
        Ok(())
    }

    /// The models at every penalty of `grid`, from the same factorisation.
    pub fn path(&self, grid: &Grid) -> Result<Path> {
        self.settings.path(&self.problem, grid)
    }

    /// Shows `visit` the rows' held-out predictions at the model's α, from several threads and in
    /// any order. They come from the criterion's folds if it had any, otherwise from
    /// leave-one-out, and where there is no spectrum from 5-fold.
    pub fn held_out(&self, visit: impl Fn(&HeldOut) + Sync) -> Result<()> {
        let (problem, settings, source) =
            (&self.problem, &self.settings, self.summary().rows("held-out prediction")?.source);
        let (alphas, chosen) = self.distinct_alphas();
        let watch = Some(Watch { chosen: Some(&chosen), visit: &visit });
        let request = Request { alphas: &alphas, score: Score::Mse, watch };
        let refit = |validation: &Validation<'_>| {
            validation.losses(problem, (&settings.form, &*settings.solver), request).map(drop)
        };
        match (&self.validation, self.held_out_splits()) {
            (Some(validation), _) => refit(validation),
            (None, Some(_)) => {
                refit(&settings.validation(source, &settings.default_folds(problem.shape().rows))?)
            }
            (None, None) => select::leave_one_out(problem, request).map(drop),
        }
    }

    /// The number of splits that [`Analysis::held_out`] makes, or `None` for leave-one-out.
    pub fn held_out_splits(&self) -> Option<usize> {
        let lacks_spectrum = || self.df_at(smallest(self.model.alphas.iter().copied())).is_err();
        let default =
            || lacks_spectrum().then(|| self.problem.shape().rows.clamp(2, DEFAULT_FOLDS));
        self.validation.as_ref().map(Validation::splits).or_else(default)
    }

    /// The errors of [`Analysis::held_out`], summed up.
    pub fn held_out_losses(&self) -> Result<Losses> {
        let losses = Mutex::new(Ok(Losses::new(self.target_means())));
        self.held_out(|some| {
            let mut losses = losses.lock().expect("no thread panics while it holds the lock");
            if let Ok(Err(error)) =
                losses.as_mut().map(|all| all.add(&some.observed, &some.predicted, &some.weights))
            {
                *losses = Err(error);
            }
        })?;
        losses.into_inner().expect("no thread panicked while it held the lock")
    }

    pub(crate) fn summary(&self) -> &Summary<'a> {
        self.problem.summary()
    }

    /// The model's values of α without repeats, and each target's place among them.
    fn distinct_alphas(&self) -> (Vec<f64>, Vec<usize>) {
        let mut alphas = self.model.alphas.clone();
        alphas.sort_by(f64::total_cmp);
        alphas.dedup();
        let places = self
            .model
            .alphas
            .iter()
            .map(|alpha| alphas.partition_point(|other| other < alpha))
            .collect();
        (alphas, places)
    }

    /// A spectrum that is accurate from `alpha` up, for the statistic `what`.
    pub(crate) fn spectrum(&self, what: &'static str, alpha: f64) -> Result<&Spectrum> {
        self.settings.require_spectrum(self.problem.shape(), what)?;
        self.problem.scoring_spectrum(alpha)
    }

    pub(crate) fn alpha(&self, target: usize) -> Result<f64> {
        let requirement = || format!("below {}, the number of targets", self.model.alphas.len());
        self.model
            .alphas
            .get(target)
            .copied()
            .ok_or_else(|| Error::parameter("the target", target as f64, requirement()))
    }
}
