//! A fit that still has its factorisation.

use super::{Model, Path, Settings};
use crate::error::{Error, Result};
use crate::problem::{Problem, Shape};
use crate::select::{self, Grid, HeldOut, Request, Score, Validation, Watch};
use crate::spectrum::Spectrum;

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
            .map(|j| self.problem.moments.variance(j).sqrt())
            .collect()
    }

    /// The weighted mean of each target.
    pub fn target_means(&self) -> &[f64] {
        self.problem.target_means()
    }

    /// The weighted variance of each target, with divisor n.
    pub fn target_variances(&self) -> Vec<f64> {
        (0..self.problem.shape().targets)
            .map(|target| self.problem.target_variance(target))
            .collect()
    }

    /// The models at every penalty of `grid`, from the same factorisation.
    pub fn path(&self, grid: &Grid) -> Result<Path> {
        self.settings.path(&self.problem, grid)
    }

    /// Shows `visit` the rows' held-out predictions at the model's α, from several threads and in
    /// any order. They come from the criterion's folds if it had any, otherwise from
    /// leave-one-out, and where there is no spectrum from 5-fold.
    pub fn held_out(&self, visit: impl Fn(&HeldOut) + Sync) -> Result<()> {
        let (problem, settings) = (&self.problem, &self.settings);
        let source =
            problem.source.as_ref().ok_or(Error::NeedsRows { what: "held-out prediction" })?;
        let (alphas, chosen) = self.distinct_alphas();
        let watch = Some(Watch { chosen: Some(&chosen), visit: &visit });
        let request = Request { alphas: &alphas, score: Score::Mse, watch };
        let refit = |validation: &Validation<'_>| {
            validation.losses(problem, (&settings.objective, &*settings.solver), request).map(drop)
        };
        match &self.validation {
            Some(validation) => refit(validation),
            None if settings.require_spectrum(problem.shape(), "").is_ok() => {
                select::leave_one_out(problem, request).map(drop)
            }
            None => {
                let (folds, depth) = (
                    Settings::default_folds(problem.shape().rows),
                    settings.depth(Shape::of(source), false),
                );
                refit(&Validation::new(&settings.context, source, &folds, depth)?)
            }
        }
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
