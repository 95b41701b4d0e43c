//! The flow of a fit that learns a penalty for each group of columns.

use super::{Analysis, Model, Rule, Settings};
use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::objective::Case;
use crate::plan::Purpose;
use crate::score::Score;
use crate::select::{
    self, Choice, Compressed, Criterion, Evidence, Grid, GroupPenalties, Grouping, Validation,
    minimise_held_out,
};
use crate::solve::{Problem, Solution, Solver};
use crate::summary::{Shape, Summary};

/// Learning a penalty flatters held-out error about as much as fitting a coefficient flatters
/// training error: by 2/rows. With fewer rows than this for each group, that may pass 1%. Folds
/// that are not shuffled say that rows are not independent, so there they may be far fewer.
pub(super) const NESTED_ROWS: usize = 200;

/// What an analysis keeps of the learning.
pub(crate) struct Learned {
    pub grouping: Grouping,
    /// The settings that it began with.
    pub settings: Settings,
    criterion: Criterion,
    /// A row for each target.
    pub alphas: Mat,
    /// Whether rows are held out from the learning too.
    pub is_nested: bool,
}

impl Settings {
    /// The criterion, which by default is the evidence wherever that is affordable.
    pub(super) fn rule_for_groups(&self, groups: &[Vec<usize>], shape: Shape) -> Result<Criterion> {
        let count = Grouping::new(groups, shape.features, &self.form)?.count;
        let Choice { grid, one_standard_error, keep_predictions, .. } = &self.choice;
        let criterion = match &self.rule {
            Rule::Select(criterion) => Some(criterion.clone()),
            Rule::Auto if shape.marginals(count).is_empty() || self.choice.score != Score::Mse => {
                Some(Criterion::KFold(self.default_folds(shape.rows)))
            }
            Rule::Auto => Some(Criterion::Evidence),
            Rule::Fixed(_) => None,
        };
        let what = "a fixed penalty, a grid, the one-standard-error rule and kept predictions are for \
                    one alpha, and groups learn one each";
        let criterion = criterion
            .filter(|_| grid.is_auto() && !one_standard_error && !keep_predictions)
            .ok_or(Error::Conflict { what, remedy: "drop the option, or the groups" })?;
        self.check_criterion(&criterion, shape).map(|()| criterion)
    }

    /// Refuses groups where `what` has no way to learn their penalties.
    pub fn require_one_alpha(&self, what: &'static str) -> Result<()> {
        self.groups.as_ref().map_or(Ok(()), |_| Err(Error::OneAlpha { what }))
    }

    /// Learns the penalties of `groups`, and solves. The model's own α is 1, a factor on them all.
    pub(super) fn finish_groups<'a>(
        &self,
        problem: Problem<'a>,
        groups: &[Vec<usize>],
        criterion: &Criterion,
        validation: Option<Validation<'a>>,
    ) -> Result<Analysis<'a>> {
        let (shape, summary) = (problem.shape(), problem.objective.summary.clone());
        let grouping = Grouping::new(groups, shape.features, &self.form)?;
        let found = self.learn(&problem, &grouping, criterion, validation.as_ref())?;
        let learned = Learned {
            is_nested: shape.rows < NESTED_ROWS * grouping.count
                || matches!(criterion, Criterion::KFold(folds) if !folds.is_shuffled()),
            grouping,
            settings: self.clone(),
            criterion: criterion.clone(),
            alphas: found.alphas.clone(),
        };
        let (settings, ones) = (learned.settings_for(0), vec![1.0; shape.targets]);
        let fitted = Problem::new(settings.form.on(summary), Purpose::Analysis);
        let model = match learned.is_shared() {
            true => settings.solve(&fitted, &ones)?,
            false => settings.model(&problem, ones, &learned.solve_at(&problem, &found.alphas)?),
        };
        let model = Model { groups: Some(found), ..model };
        Ok(Analysis::new(settings, fitted, model, validation)?.with_learned(learned))
    }

    /// One α by the evidence, where eliminating indicators spares a spectrum: all the columns are one
    /// group. The automatic grid is the peak and its neighbours.
    pub(super) fn finish_as_one_group<'a>(&self, problem: Problem<'a>) -> Result<Analysis<'a>> {
        let grouping = Grouping::new(
            &[(0..problem.shape().features).collect()],
            problem.shape().features,
            &self.form,
        )?;
        let (evidence, mut choice) = (Evidence::new(&problem, &grouping)?, self.choice.clone());
        if choice.grid.is_auto() {
            let peaks = evidence.maximise(choice.per_target)?.alphas.into_vec();
            let mut alphas = [-2.0, -1.0, -0.5, 0.5, 1.0, 2.0]
                .map(|power| peaks[0] * 10f64.powf(power))
                .to_vec();
            alphas.extend(peaks);
            alphas.sort_unstable_by(f64::total_cmp);
            alphas.dedup();
            choice.grid = Grid::alphas(alphas);
        }
        let mut selection = select::choose(&problem, &Criterion::Evidence, &choice, |request| {
            evidence.curve(request.alphas)
        })?;
        selection.at_edge &= !self.choice.grid.is_auto();
        let alphas = selection.chosen_alphas();
        let groups =
            Some(evidence.describe("evidence", &Mat::from_vec(alphas.len(), 1, alphas.clone())?)?);
        drop(evidence);
        let model = Model { selection: Some(selection), groups, ..self.solve(&problem, &alphas)? };
        Analysis::new(self.clone(), problem, model, None)
    }

    fn learn(
        &self,
        problem: &Problem<'_>,
        grouping: &Grouping,
        criterion: &Criterion,
        validation: Option<&Validation<'_>>,
    ) -> Result<GroupPenalties> {
        if matches!(criterion, Criterion::Evidence) {
            return Evidence::new(problem, grouping)?.maximise(self.choice.per_target);
        }
        let alphas = self.search(problem, grouping, criterion, validation)?;
        let name = criterion.name();
        match Evidence::new(problem, grouping).and_then(|evidence| evidence.describe(name, &alphas))
        {
            Err(Error::NoSpectrum { .. } | Error::Parameter { .. }) => {
                Ok(GroupPenalties::bare(problem, name, alphas))
            }
            described => described,
        }
    }

    fn search(
        &self,
        problem: &Problem<'_>,
        grouping: &Grouping,
        criterion: &Criterion,
        validation: Option<&Validation<'_>>,
    ) -> Result<Mat> {
        let _stage = self.context.threads.stage("learning penalties", 0);
        if self.solver.is_plain_ridge()
            && let Some(Compressed { source, form, grouping }) =
                Compressed::new(&problem.objective, grouping)?
        {
            let settings = Settings { form, ..self.clone() };
            let validation = match criterion {
                Criterion::KFold(folds) => Some(settings.validation(&source, folds)?),
                _ => None,
            };
            let summary =
                Summary::scan(&self.context, source.clone(), Shape::of(&source).gram_depth())?;
            let problem = Problem::new(settings.form.on(summary), Purpose::Analysis);
            return settings.search(&problem, &grouping, criterion, validation.as_ref());
        }
        let trial = |alphas: &[f64]| {
            let settings = Settings { form: grouping.apply(&self.form, alphas), ..self.clone() };
            let objective = settings.form.on(problem.objective.summary.clone());
            (settings, Problem::new(objective, Purpose::Analysis))
        };
        let common = |alphas: &[f64]| {
            let ((settings, problem), choice) =
                (trial(alphas), Choice { per_target: false, ..self.choice.clone() });
            let selection = select::choose(&problem, criterion, &choice, |request| {
                settings.curve(&problem, criterion, validation, request)
            })?;
            Ok(selection.alphas[selection.chosen[0]])
        };
        minimise_held_out(problem, grouping, self.choice.per_target, common, &|alphas, factors| {
            let (settings, problem) = trial(alphas);
            settings.curve(&problem, criterion, validation, self.choice.request(factors))
        })
    }
}

impl Learned {
    pub fn is_shared(&self) -> bool {
        self.alphas.iter_rows().all(|row| row == self.alphas.row(0))
    }

    /// The settings of a plain fit with one target's penalties.
    pub fn settings_for(&self, target: usize) -> Settings {
        let form = self.grouping.apply(&self.settings.form, self.alphas.row(target));
        Settings { form, groups: None, ..self.settings.clone() }
    }

    /// Each target's solution at its own row of `alphas`.
    fn solve_at(&self, problem: &Problem<'_>, alphas: &Mat) -> Result<Vec<Solution>> {
        let (summary, sets) = (&problem.objective.summary, GroupPenalties::sets(alphas));
        let one = |(alphas, targets): &(&[f64], Vec<usize>)| {
            let objective = self.grouping.apply(&self.settings.form, alphas).on(summary.clone());
            let cases = Vec::from_iter(targets.iter().map(|&target| Case { alpha: 1.0, target }));
            Problem::new(objective, problem.job.purpose)
                .solve_checked(&*self.settings.solver, &cases)
        };
        let flops = if summary.shape.learns_side_by_side() { usize::MAX } else { 0 };
        let solutions = summary.context.threads.map(&sets, flops, one)?.into_iter().flatten();
        let mut solved = Vec::from_iter(sets.iter().flat_map(|set| &set.1).zip(solutions));
        solved.sort_by_key(|(target, _)| **target);
        Ok(solved.into_iter().map(|(_, solution)| solution).collect())
    }

    /// The penalties that a training set gives on its own.
    fn relearn(&self, training: &Problem<'_>) -> Result<Mat> {
        let (settings, grouping) = (&self.settings, &self.grouping);
        let by_evidence =
            || Ok(Evidence::new(training, grouping)?.maximise(settings.choice.per_target)?.alphas);
        let search = || match &self.criterion {
            Criterion::Evidence => by_evidence(),
            Criterion::KFold(folds) => {
                let inner =
                    settings.validation(training.summary().rows("k-fold")?.source, folds)?;
                settings.search(training, grouping, &self.criterion, Some(&inner))
            }
            criterion => settings.search(training, grouping, criterion, None),
        };
        // A training set may be too small to split again, or to learn anything from.
        let or_else = |outcome, next: &dyn Fn() -> Result<Mat>| match outcome {
            Err(Error::Parameter { .. } | Error::Empty { .. } | Error::NoScore) => next(),
            outcome => outcome,
        };
        or_else(or_else(search(), &by_evidence), &|| Ok(self.alphas.clone()))
    }
}

/// As a solver it is the whole fit, so that k-fold around it is nested validation.
impl Solver for Learned {
    fn name(&self) -> &'static str {
        self.settings.solver.name()
    }

    fn solve(&self, training: &Problem<'_>, _each_target: &[Case]) -> Result<Vec<Solution>> {
        match self.is_nested {
            true => self.solve_at(training, &self.relearn(training)?),
            false => self.solve_at(training, &self.alphas),
        }
    }
}
