//! A fit that still has its factorisation.

use super::groups::{Learned, NESTED_ROWS};
use super::settings::DEFAULT_FOLDS;
use super::terms::Expanded;
use super::{Model, ModelPath, Rule, Settings, TermModel};
use crate::design::Expansion;
use crate::error::{Error, Result, non_negative};
use crate::factor::Spectrum;
use crate::linalg::vector::smallest;
use crate::plan::Purpose;
use crate::plan::limits::{NESTED_FOLDS, NESTED_SIDE, SAMPLED_ROWS};
use crate::score::{HeldOut, Losses, Request, Reservoir, Score, Watch};
use crate::select::{self, Folds, Grid, Validation};
use crate::solve::{Problem, Solver};
use crate::summary::Summary;

/// A fitted model together with its data's summary, from which statistics are computed on request.
///
/// Weights are relative precisions here: statistics count the rows with a weight above 0, and do
/// not change when all weights and α are scaled together.
pub struct Analysis<'a> {
    pub(crate) settings: Settings,
    pub(crate) problem: Problem<'a>,
    pub(crate) model: Model,
    /// The model in the problem's own terms, where those differ.
    standard: Option<Model>,
    validation: Option<Validation<'a>>,
    learned: Option<Learned>,
    expanded: Option<Expanded<'a>>,
    /// The share of the rows that leave-one-out visits.
    share: f64,
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(
        settings: Settings,
        problem: Problem<'a>,
        model: Model,
        validation: Option<Validation<'a>>,
    ) -> Result<Self> {
        let standard = settings.form.standard.as_ref().map(|_| model.clone());
        let model = settings.restored(model)?;
        Ok(Analysis {
            settings,
            problem,
            model,
            standard,
            validation,
            learned: None,
            expanded: None,
            share: 1.0,
        })
    }

    pub(super) fn with_learned(self, learned: Learned) -> Self {
        Analysis { learned: Some(learned), ..self }
    }

    /// A kernel's learned scales flatter held-out error as the penalties do.
    pub(super) fn with_expanded(mut self, expanded: Expanded<'a>) -> Self {
        if let Some(learned) = &mut self.learned {
            learned.is_nested |=
                self.model.rows < NESTED_ROWS * (learned.grouping.count + expanded.scales);
        }
        Analysis { expanded: Some(expanded), ..self }
    }

    /// How the features became this analysis's columns, if it has terms.
    pub fn expansion(&self) -> Option<&Expansion> {
        self.expanded.as_ref().map(|expanded| &*expanded.expansion)
    }

    /// The model that predicts from the features, if it has terms.
    pub fn term_model(&self) -> Option<TermModel> {
        self.expanded.as_ref().map(|expanded| expanded.term_model(self.model.clone()))
    }

    /// The model whose coefficients are those of the problem.
    pub(crate) fn standard_model(&self) -> &Model {
        self.standard.as_ref().unwrap_or(&self.model)
    }

    /// Runs `work` on an analysis that has the penalties of `target`.
    pub(crate) fn of_target<T>(
        &self,
        target: usize,
        work: impl FnOnce(&Analysis<'a>) -> Result<T>,
    ) -> Result<T> {
        let Some(learned) = self.learned.as_ref().filter(|learned| !learned.is_shared()) else {
            return work(self);
        };
        let settings = self.alpha(target).map(|_| learned.settings_for(target))?;
        let objective = settings.form.on(self.problem.objective.summary.clone());
        let problem = Problem::new(objective, Purpose::Analysis);
        work(&Analysis::new(settings, problem, self.standard_model().clone(), None)?)
    }

    /// Refuses `what`, which varies α, if each target has penalties of its own.
    pub(crate) fn require_shared(&self, what: &'static str) -> Result<()> {
        let own = self.learned.as_ref().filter(|learned| !learned.is_shared());
        own.map_or(Ok(()), |_| Err(Error::OneAlpha { what }))
    }

    /// Each target's degrees of freedom, if learning the penalties has found them.
    pub(crate) fn learned_df(&self) -> Option<Vec<f64>> {
        let (learned, found) = (self.learned.as_ref()?, self.model.groups.as_ref()?);
        let is_whole = learned.grouping.of_column.iter().all(Option::is_some);
        let sums = found.df.iter_rows().map(|df| df.iter().sum());
        (is_whole && found.df.is_finite() && self.settings.solver.is_plain_ridge())
            .then(|| sums.collect())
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
        &self.given_means()[..self.problem.shape().features]
    }

    fn given_means(&self) -> &[f64] {
        self.settings
            .form
            .standard
            .as_ref()
            .map_or(&self.summary().means, |standard| &standard.means)
    }

    /// The weighted standard deviation of each feature, with divisor n.
    pub fn feature_scales(&self) -> Vec<f64> {
        (0..self.problem.shape().features)
            .map(|j| self.problem.objective.given().variance(j).sqrt())
            .collect()
    }

    /// The weighted mean of each target.
    pub fn target_means(&self) -> &[f64] {
        &self.given_means()[self.problem.shape().features..]
    }

    /// The weighted variance of each target, with divisor n.
    pub fn target_variances(&self) -> Vec<f64> {
        (0..self.problem.shape().targets)
            .map(|target| self.problem.objective.target_variance(target))
            .collect()
    }

    /// Fits again with another α for every target, from the same factorisation. The model then has
    /// no selection. For learned penalties, α is a factor on them all, here and in a path.
    pub fn refit(&mut self, alpha: f64) -> Result<()> {
        let alphas = vec![non_negative("alpha", alpha)?; self.model.alphas.len()];
        self.require_shared("a refit")?;
        let model = self.settings.solve(&self.problem, &alphas)?;
        self.standard = self.standard.as_ref().map(|_| model.clone());
        (self.model, self.learned) = (self.settings.restored(model)?, None);
        Ok(())
    }

    /// The models at every penalty of `grid`, from the same factorisation.
    pub fn path(&self, grid: &Grid) -> Result<ModelPath> {
        self.require_shared("a path")?;
        self.settings.path(&self.problem, grid)
    }

    /// Shows `visit` the rows' held-out predictions at the model's α, from several threads and in
    /// any order. They come from the criterion's folds if it had any, otherwise from
    /// leave-one-out, and where there is no spectrum from 5-fold. See also [`Analysis::is_nested`].
    pub fn held_out(&self, visit: impl Fn(&HeldOut) + Sync) -> Result<()> {
        let (problem, settings, source) =
            (&self.problem, &self.settings, self.summary().rows("held-out prediction")?.source);
        let (alphas, chosen) = self.distinct_alphas();
        let watch = Some(Watch { chosen: Some(&chosen), visit: &visit });
        let request = Request { alphas: &alphas, score: Score::Mse, watch };
        let refit = |validation: &Validation<'_>| {
            if let Some(expanded) =
                self.expanded.as_ref().filter(|own| own.scales > 0 && self.is_nested())
            {
                let stage = settings.context.threads.stage("cross-validating", validation.splits());
                return (0..validation.splits()).try_for_each(|split| {
                    expanded
                        .hold_out(validation.split(&expanded.source, split)?, &visit)
                        .inspect(|()| stage.advance(1))
                });
            }
            let fit = match self.refitter() {
                Some(learned) => (&learned.settings.form, learned as &dyn Solver),
                None => (&settings.form, &*settings.solver),
            };
            validation.losses(problem, fit, request).map(drop)
        };
        match (&self.validation, self.held_out_splits()) {
            (Some(validation), _) => refit(validation),
            (None, Some(count)) => {
                refit(&settings.validation(source, &Folds::shuffled(count, settings.seed))?)
            }
            (None, None) if self.share < 1.0 => {
                let share = self.share;
                let part = source.subset(move |row| f64::from(Reservoir::draws(!row, share)))?;
                let least = smallest(alphas.iter().copied());
                select::leave_one_out_part(problem, request, (&part, least)).map(drop)
            }
            (None, None) => select::leave_one_out(problem, request).map(drop),
        }
    }

    /// Makes [`Analysis::held_out`] cost a fraction of the fit. Penalties are learned again only with
    /// under 40 rows for each group, and the folds that stand in for leave-one-out stop at about a
    /// tenth of the rows, from 2,000 to 30,000. If it `may_sample`, so does leave-one-out of long
    /// data, and a row that is far out is then an [`Error::FarOut`].
    #[doc(hidden)]
    pub fn economize(&mut self, may_sample: bool) {
        let shape = self.problem.shape();
        if let Some(learned) = &mut self.learned {
            learned.is_nested &= shape.rows < NESTED_ROWS / 5 * learned.grouping.count;
        }
        let is_long = shape.rows > 2 * shape.features && !self.settings.eliminates(shape);
        let wanted = (shape.rows / 10).clamp(SAMPLED_ROWS.0, SAMPLED_ROWS.1);
        if let (Some(validation), Rule::Auto) = (&mut self.validation, &self.settings.rule) {
            validation.most = (wanted * validation.splits()).div_ceil(shape.rows);
        }
        let samples = may_sample && is_long && shape.rows > 2 * wanted;
        self.share = if samples { wanted as f64 / shape.rows as f64 } else { 1.0 };
    }

    /// Whether α was chosen or learned, and not given.
    pub(crate) fn has_chosen(&self) -> bool {
        self.model.selection.is_some() || self.learned.is_some()
    }

    /// The number of splits that [`Analysis::held_out`] makes, or `None` for leave-one-out.
    pub fn held_out_splits(&self) -> Option<usize> {
        let lacks_spectrum = || self.df_at(smallest(self.model.alphas.iter().copied())).is_err();
        let most = if self.is_nested() && self.problem.shape().side() <= NESTED_SIDE {
            NESTED_FOLDS
        } else {
            DEFAULT_FOLDS
        };
        let default = || {
            (self.refitter().is_some() || lacks_spectrum())
                .then(|| self.problem.shape().rows.clamp(2, most))
        };
        self.validation.as_ref().map(Validation::splits).or_else(default)
    }

    /// Whether [`Analysis::held_out`] learns the groups' penalties again for each split, by default
    /// in 10-fold, or 5-fold for a large fit. It does where the error could be flattered: with under 200 rows for each group, or
    /// with folds that are not shuffled.
    pub fn is_nested(&self) -> bool {
        self.learned.as_ref().is_some_and(|learned| learned.is_nested)
    }

    /// What fits each split, unless that is the solver alone.
    fn refitter(&self) -> Option<&Learned> {
        self.learned.as_ref().filter(|learned| learned.is_nested || !learned.is_shared())
    }

    /// The errors of [`Analysis::held_out`], summed up.
    pub fn held_out_losses(&self) -> Result<Losses> {
        Losses::new(self.target_means()).filled(|add| self.held_out(add))
    }

    pub(crate) fn summary(&self) -> &Summary<'a> {
        self.problem.summary()
    }

    /// The model's values of α without repeats, and each target's place among them.
    fn distinct_alphas(&self) -> (Vec<f64>, Vec<usize>) {
        let mut alphas = self.model.alphas.clone();
        alphas.sort_unstable_by(f64::total_cmp);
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
