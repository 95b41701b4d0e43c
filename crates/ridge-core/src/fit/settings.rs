//! The flow of a fit: one pass, then the penalty, then the solver.

use std::sync::Arc;

use super::{Analysis, Model, ModelPath};
use crate::cause::Obstacle;
use crate::data::{Data, Rows};
use crate::design::Source;
use crate::error::{Error, Result};
use crate::factor::Triangular;
use crate::linalg::{Context, Mat};
use crate::objective::{Case, Form, Intercept};
use crate::plan::limits::{CODED, CORNER, ROUGH_REFINABLE};
use crate::plan::{Method, Purpose};
use crate::score::Request;
use crate::select::{
    self, Choice, Criterion, Curve, Folds, Grid, GroupPenalties, Penalty, Selection, Validation,
};
use crate::solve::{Problem, Solution, Solver};
use crate::summary::{Depth, Shape, Summary};

pub(super) const DEFAULT_FOLDS: usize = 5;

/// How α is set.
#[derive(Clone, Debug)]
pub(crate) enum Rule {
    Fixed(Penalty),
    Select(Criterion),
    /// By the best criterion that the solver and the data allow.
    Auto,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub context: Context,
    pub form: Form,
    pub solver: Arc<dyn Solver>,
    pub rule: Rule,
    /// The columns that share a penalty, if one is to be learned for each group.
    pub groups: Option<Arc<[Vec<usize>]>>,
    pub choice: Choice,
    /// The choice that a fixed penalty replaced. Options set since then would have no effect.
    pub replaced: Choice,
    pub seed: u64,
}

impl Settings {
    /// The folds for a fit that needs some and was given none.
    pub fn default_folds(&self, rows: usize) -> Folds {
        Folds::shuffled(rows.clamp(2, DEFAULT_FOLDS), self.seed)
    }

    /// What keeps a spectrum from describing this solver's answers, or from being affordable.
    pub fn obstacle(&self, shape: Shape) -> Option<Obstacle> {
        match self.solver.is_plain_ridge() {
            true => (!shape.has_spectrum()).then_some(Obstacle::Size),
            false => Some(Obstacle::Solver),
        }
    }

    /// Whether leave-one-out and the degrees of freedom can do without a spectrum.
    pub fn eliminates(&self, shape: Shape) -> bool {
        self.solver.is_plain_ridge() && shape.eliminates()
    }

    fn has_evidence_by_elimination(&self, shape: Shape) -> bool {
        self.eliminates(shape) && self.form.intercept != Intercept::Penalized
    }

    pub fn require_spectrum(&self, shape: Shape, what: &'static str) -> Result<()> {
        self.obstacle(shape).map_or(Ok(()), |because| Err(Error::NoSpectrum { what, because }))
    }

    /// Refuses what is wrong before any pass, and replaces [`Rule::Auto`].
    pub fn checked_rule(&self, shape: Shape, has_rows: bool) -> Result<Rule> {
        self.form.check(shape)?;
        if let Some(groups) = &self.groups {
            return self.rule_for_groups(groups, shape).map(Rule::Select);
        }
        let criterion = match &self.rule {
            Rule::Fixed(_) if self.choice != self.replaced => {
                let what = "a fixed penalty leaves nothing for a grid, a score or another option of selection to do";
                return Err(Error::Conflict {
                    what,
                    remedy: "drop the option, or select by a criterion",
                });
            }
            Rule::Fixed(penalty) => {
                penalty.check(shape.targets)?;
                penalty.constraint().map_or(Ok(()), |what| self.require_spectrum(shape, what))?;
                return Ok(self.rule.clone());
            }
            Rule::Select(criterion) => criterion.clone(),
            Rule::Auto if self.obstacle(shape).is_some() && !self.eliminates(shape) => {
                Criterion::KFold(self.default_folds(shape.rows))
            }
            Rule::Auto if has_rows => Criterion::LeaveOneOut,
            Rule::Auto => Criterion::Gcv,
        };
        self.check_criterion(&criterion, shape).map(|()| Rule::Select(criterion))
    }

    pub(super) fn check_criterion(&self, criterion: &Criterion, shape: Shape) -> Result<()> {
        self.choice.check(criterion)?;
        match criterion {
            Criterion::LeaveOneOut if self.eliminates(shape) => Ok(()),
            Criterion::LeaveOneOut => self.require_spectrum(shape, "leave-one-out"),
            Criterion::Gcv => self.require_spectrum(shape, "GCV"),
            Criterion::Evidence
                if self.groups.is_some() || self.has_evidence_by_elimination(shape) =>
            {
                Ok(())
            }
            Criterion::Evidence => self.require_spectrum(shape, "the evidence"),
            Criterion::KFold(_) => Ok(()),
        }
    }

    fn depth(&self, source: &Source<'_>, one_fit: bool) -> Depth {
        match self.solver.depth(Shape::of(source), one_fit) {
            Depth::RoughGram
                if !self.context.backend.has_gram_f32() || self.defeats_f32(source) =>
            {
                Depth::Gram
            }
            depth => depth,
        }
    }

    /// Whether a corner of the data is already too ill conditioned for a rough product.
    fn defeats_f32(&self, source: &Source<'_>) -> bool {
        let (Rule::Fixed(penalty), Some((x, weights))) = (&self.rule, source.sample(CORNER)) else {
            return false;
        };
        let form = Form { standardize: self.form.standardize, ..Form::default() };
        let attempt = || {
            let y = vec![0.0; x.rows()];
            let rows = Source::new(Data::new(&x, &y)?.weighted(&weights)?)?;
            let summary = Summary::scan(&self.context.serial(), rows, Depth::Gram)?;
            let corner = Problem::new(form.on(summary), Purpose::OneFit);
            let (alpha, gram) = (penalty.alphas(&corner)?[0], corner.summary().gram()?);
            let factor = Triangular::cholesky(
                &corner.objective,
                &corner.summary().context,
                alpha,
                (gram, true),
            );
            Ok::<_, Error>(factor.is_none_or(|factor| factor.error > ROUGH_REFINABLE))
        };
        attempt().unwrap_or(false)
    }

    /// Dense indicators become codes, where eliminating them pays.
    fn coded<'a>(&self, source: Source<'a>) -> Result<Source<'a>> {
        let may_pay =
            matches!(self.solver.method(), Some(Method::Auto(_))) && source.features() >= CODED.0;
        let codes = if may_pay { source.compressed(CODED.1)? } else { None };
        Ok(codes.filter(|codes| Shape::of(codes).eliminates()).unwrap_or(source))
    }

    /// Makes the first pass.
    pub fn scan<'a>(&self, source: Source<'a>, one_fit: bool) -> Result<Problem<'a>> {
        let depth = self.depth(&source, one_fit);
        let objective = self.form.on(Summary::scan(&self.context, source, depth)?);
        Ok(Problem::new(objective, if one_fit { Purpose::OneFit } else { Purpose::Analysis }))
    }

    pub fn validation<'a>(&self, source: &Source<'a>, folds: &Folds) -> Result<Validation<'a>> {
        Validation::new(&self.context, source, folds, self.depth(source, false))
    }

    pub fn fit(&self, rows: &dyn Rows) -> Result<Model> {
        Ok(self.analyze(Source::new(rows)?, true)?.into_model())
    }

    pub fn fit_path(&self, rows: &dyn Rows) -> Result<ModelPath> {
        self.choice.grid.check()?;
        self.require_one_alpha("a path")?;
        let (settings, source) = self.standard(Source::new(rows)?)?;
        settings.path(&settings.scan(source, false)?, &self.choice.grid)
    }

    /// `model_only` promises that no statistics will be asked for.
    pub fn analyze<'a>(&self, source: Source<'a>, model_only: bool) -> Result<Analysis<'a>> {
        let source = self.coded(source)?;
        let rule = self.checked_rule(Shape::of(&source), true)?;
        let (settings, source) = self.standard(source)?;
        // Linked columns fill in, so the standard form may allow less.
        let rule = if self.form.is_general() {
            settings.checked_rule(Shape::of(&source), true)?
        } else {
            rule
        };
        settings.follow(rule, source, model_only)
    }

    /// Chooses α for some of the rows of a fit, which are in standard form already. Its folds are of
    /// other rows, so the automatic criterion stands in for them.
    pub fn choose_again<'a>(&self, source: Source<'a>) -> Result<Analysis<'a>> {
        let rule = match &self.rule {
            Rule::Select(Criterion::KFold(_)) => Rule::Auto,
            rule => rule.clone(),
        };
        let choice = Choice { keep_predictions: false, ..self.choice.clone() };
        let settings = Settings { rule, choice, ..self.clone() };
        settings.follow(settings.checked_rule(Shape::of(&source), true)?, source, true)
    }

    fn follow<'a>(&self, rule: Rule, source: Source<'a>, model_only: bool) -> Result<Analysis<'a>> {
        let by_folds = |folds: &Folds| {
            let validation = self.validation(&source, folds)?;
            let problem =
                Problem::new(self.form.on(validation.total(&self.context)?), Purpose::Analysis);
            self.finish(problem, &Rule::Select(Criterion::KFold(folds.clone())), Some(validation))
        };
        let one_alpha = match &rule {
            Rule::Select(Criterion::KFold(folds)) => return by_folds(folds),
            rule => matches!(
                rule,
                Rule::Fixed(Penalty::Alpha(_) | Penalty::Lambda(_) | Penalty::Prior { .. })
            ),
        };
        match (
            self.finish(self.scan(source.clone(), model_only && one_alpha)?, &rule, None),
            &self.rule,
        ) {
            (Err(Error::NoSpectrum { .. }), Rule::Auto) => {
                by_folds(&self.default_folds(source.rows()))
            }
            (outcome, _) => outcome,
        }
    }

    /// Sets α by a checked `rule`, and solves. k-fold comes with its `validation`.
    pub fn finish<'a>(
        &self,
        problem: Problem<'a>,
        rule: &Rule,
        validation: Option<Validation<'a>>,
    ) -> Result<Analysis<'a>> {
        let criterion = match rule {
            Rule::Fixed(penalty) => {
                let model = self.solve(&problem, &penalty.alphas(&problem)?)?;
                return Analysis::new(self.clone(), problem, model, None);
            }
            Rule::Select(criterion) => criterion,
            Rule::Auto => unreachable!("a checked rule names its criterion"),
        };
        if let Some(groups) = &self.groups {
            return self.finish_groups(problem, groups, criterion, validation);
        }
        if matches!(criterion, Criterion::Evidence)
            && self.has_evidence_by_elimination(problem.shape())
        {
            return self.finish_as_one_group(problem);
        }
        let selection = select::choose(&problem, criterion, &self.choice, |request| {
            self.curve(&problem, criterion, validation.as_ref(), request)
        })?;
        self.solve_chosen(problem, selection, validation)
    }

    /// The scores of a grid.
    pub(super) fn curve(
        &self,
        problem: &Problem<'_>,
        criterion: &Criterion,
        validation: Option<&Validation<'_>>,
        request: Request<'_>,
    ) -> Result<Curve> {
        match (criterion, validation) {
            (_, Some(validation)) => {
                let folds = validation.losses(problem, (&self.form, &*self.solver), request)?;
                Curve::from_folds(&problem.objective, request, &folds, self.choice.average_folds)
            }
            (Criterion::Gcv, _) => select::gcv(problem, request.alphas, request.score),
            (Criterion::Evidence, _) => select::evidence(problem, request.alphas),
            _ => {
                let losses = select::leave_one_out(problem, request)?;
                Ok(Curve::from_rows(&problem.objective, request, &losses))
            }
        }
    }

    pub fn solve_chosen<'a>(
        &self,
        problem: Problem<'a>,
        selection: Selection,
        validation: Option<Validation<'a>>,
    ) -> Result<Analysis<'a>> {
        let alphas = selection.chosen_alphas();
        let by_evidence = selection.criterion == Criterion::Evidence.name();
        let groups = by_evidence.then(|| GroupPenalties::single(&problem, &alphas)).transpose()?;
        let model = Model { selection: Some(selection), groups, ..self.solve(&problem, &alphas)? };
        Analysis::new(self.clone(), problem, model, validation)
    }

    /// The model with an α for each target, in standard form.
    pub fn solve(&self, problem: &Problem<'_>, alphas: &[f64]) -> Result<Model> {
        let solutions = problem.solve_checked(&*self.solver, &Case::each(alphas))?;
        Ok(self.model(problem, alphas.to_vec(), &solutions))
    }

    pub fn path(&self, problem: &Problem<'_>, grid: &Grid) -> Result<ModelPath> {
        let (alphas, targets) = (grid.resolve(problem)?, problem.shape().targets);
        let cases: Vec<Case> = alphas
            .iter()
            .flat_map(|&alpha| (0..targets).map(move |target| Case { alpha, target }))
            .collect();
        let solutions = problem.solve_checked(&*self.solver, &cases)?;
        let model = |(solutions, alpha)| {
            self.restored(self.model(problem, vec![alpha; targets], solutions))
        };
        Ok(ModelPath {
            models: solutions.chunks(targets).zip(alphas).map(model).collect::<Result<_>>()?,
        })
    }

    pub(super) fn model(
        &self,
        problem: &Problem<'_>,
        alphas: Vec<f64>,
        solutions: &[Solution],
    ) -> Model {
        Model {
            coefficients: Mat::from_rows(
                problem.shape().features,
                solutions.iter().map(|s| &s.coefficients),
            ),
            intercepts: solutions.iter().map(|solution| solution.intercept).collect(),
            alphas,
            rows: problem.summary().moments.count,
            weight: problem.summary().moments.weight,
            solver: solutions[0].method.unwrap_or(self.solver.name()).into(),
            backend: self.context.backend.name().into(),
            iterations: solutions.iter().map(|solution| solution.iterations).max().unwrap_or(0),
            selection: None,
            groups: None,
        }
    }
}
