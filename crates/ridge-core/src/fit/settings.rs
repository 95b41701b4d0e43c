//! The flow of a fit: one pass, then the penalty, then the solver.

use std::sync::Arc;

use super::{Analysis, Model, Path};
use crate::context::Context;
use crate::data::Rows;
use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::moments::{Depth, Moments};
use crate::pass::Source;
use crate::problem::{Objective, Problem, Shape};
use crate::select::{self, Choice, Criterion, Curve, Folds, Grid, Penalty, Selection, Validation};
use crate::solver::{Case, Solution, Solver};

/// How α is set.
#[derive(Clone)]
pub(crate) enum Rule {
    Fixed(Penalty),
    Select(Criterion),
    /// By the best criterion that the solver and the data allow.
    Auto,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub context: Context,
    pub objective: Objective,
    pub solver: Arc<dyn Solver>,
    pub rule: Rule,
    pub choice: Choice,
}

impl Settings {
    /// The folds for a fit that needs some and was given none.
    pub fn default_folds(rows: usize) -> Folds {
        Folds::shuffled(rows.clamp(2, 5), 0)
    }

    /// Fails, naming `what`, unless a spectrum describes this solver's answers and is affordable.
    pub fn require_spectrum(&self, shape: Shape, what: &'static str) -> Result<()> {
        let because = match (self.solver.is_plain_ridge(), shape.is_direct()) {
            (true, true) => return Ok(()),
            (false, _) => "for a solver with bounds or an objective of its own",
            (_, false) => "for data this large in both directions",
        };
        Err(Error::NoSpectrum { what, because })
    }

    /// Refuses what is wrong before any pass, and replaces [`Rule::Auto`].
    pub fn checked_rule(&self, shape: Shape, has_rows: bool) -> Result<Rule> {
        self.objective.check(shape.features)?;
        let criterion = match &self.rule {
            Rule::Fixed(penalty) => {
                penalty.check(shape.targets)?;
                penalty.constraint().map_or(Ok(()), |what| self.require_spectrum(shape, what))?;
                return Ok(self.rule.clone());
            }
            Rule::Select(criterion) => criterion.clone(),
            Rule::Auto if self.require_spectrum(shape, "").is_err() => {
                Criterion::KFold(Self::default_folds(shape.rows))
            }
            Rule::Auto if has_rows => Criterion::LeaveOneOut,
            Rule::Auto => Criterion::Gcv,
        };
        self.choice.check(&criterion)?;
        match criterion {
            Criterion::LeaveOneOut => self.require_spectrum(shape, "leave-one-out")?,
            Criterion::Gcv => self.require_spectrum(shape, "GCV")?,
            Criterion::Evidence => self.require_spectrum(shape, "the evidence")?,
            Criterion::KFold(_) => {}
        }
        Ok(Rule::Select(criterion))
    }

    pub fn depth(&self, shape: Shape, one_fit: bool) -> Depth {
        match self.solver.depth(shape, one_fit) {
            Depth::RoughGram if !self.context.backend.has_gram_f32() => Depth::Gram,
            depth => depth,
        }
    }

    pub fn problem<'a>(&self, source: Option<Source<'a>>, moments: Moments) -> Result<Problem<'a>> {
        Problem::new(self.context.clone(), &self.objective, source, moments)
    }

    /// Makes the first pass.
    pub fn scan<'a>(&self, source: Source<'a>, one_fit: bool) -> Result<Problem<'a>> {
        self.objective.check(source.features())?;
        let moments =
            Moments::scan(&self.context, &source, self.depth(Shape::of(&source), one_fit))?;
        let mut problem = self.problem(Some(source), moments)?;
        problem.one_fit = one_fit;
        Ok(problem)
    }

    pub fn fit(&self, rows: &dyn Rows) -> Result<Model> {
        Ok(self.analyze(Source::new(rows)?, true)?.into_model())
    }

    pub fn fit_path(&self, rows: &dyn Rows) -> Result<Path> {
        self.choice.grid.check()?;
        self.path(&self.scan(Source::new(rows)?, false)?, &self.choice.grid)
    }

    /// `model_only` promises that no statistics will be asked for.
    pub fn analyze<'a>(&self, source: Source<'a>, model_only: bool) -> Result<Analysis<'a>> {
        let shape = Shape::of(&source);
        let rule = self.checked_rule(shape, true)?;
        if let Rule::Select(Criterion::KFold(folds)) = &rule {
            let validation =
                Validation::new(&self.context, &source, folds, self.depth(shape, false))?;
            let problem = self.problem(Some(source), validation.total(&self.context)?)?;
            return self.finish(problem, &rule, Some(validation));
        }
        let one_alpha = matches!(
            &rule,
            Rule::Fixed(Penalty::Alpha(_) | Penalty::Lambda(_) | Penalty::Prior { .. })
        );
        self.finish(self.scan(source, model_only && one_alpha)?, &rule, None)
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
                return Ok(Analysis::new(self.clone(), problem, model, None));
            }
            Rule::Select(criterion) => criterion,
            Rule::Auto => unreachable!("a checked rule names its criterion"),
        };
        let selection = select::choose(&problem, criterion, &self.choice, |request| {
            match (criterion, &validation) {
                (_, Some(validation)) => {
                    let folds =
                        validation.losses(&problem, (&self.objective, &*self.solver), request)?;
                    Curve::from_folds(&problem, &folds, self.choice.average_folds)
                }
                (Criterion::Gcv, _) => select::gcv(&problem, request.alphas, request.score),
                (Criterion::Evidence, _) => select::evidence(&problem, request.alphas),
                _ => Ok(Curve::from_rows(&problem, &select::leave_one_out(&problem, request)?)),
            }
        })?;
        self.solve_chosen(problem, selection, validation)
    }

    pub fn solve_chosen<'a>(
        &self,
        problem: Problem<'a>,
        selection: Selection,
        validation: Option<Validation<'a>>,
    ) -> Result<Analysis<'a>> {
        let alphas: Vec<f64> =
            selection.chosen.iter().map(|&place| selection.alphas[place]).collect();
        let model = Model { selection: Some(selection), ..self.solve(&problem, &alphas)? };
        Ok(Analysis::new(self.clone(), problem, model, validation))
    }

    /// The model with an α for each target.
    pub fn solve(&self, problem: &Problem<'_>, alphas: &[f64]) -> Result<Model> {
        let solutions = problem.solve_checked(&*self.solver, &Case::each(alphas))?;
        Ok(self.model(problem, alphas.to_vec(), &solutions))
    }

    pub fn path(&self, problem: &Problem<'_>, grid: &Grid) -> Result<Path> {
        let (alphas, targets) = (grid.resolve(problem)?, problem.shape().targets);
        let cases: Vec<Case> = alphas
            .iter()
            .flat_map(|&alpha| (0..targets).map(move |target| Case { alpha, target }))
            .collect();
        let solutions = problem.solve_checked(&*self.solver, &cases)?;
        let model = |(solutions, alpha)| self.model(problem, vec![alpha; targets], solutions);
        Ok(Path { models: solutions.chunks(targets).zip(alphas).map(model).collect() })
    }

    fn model(&self, problem: &Problem<'_>, alphas: Vec<f64>, solutions: &[Solution]) -> Model {
        Model {
            coefficients: Mat::from_rows(
                problem.shape().features,
                solutions.iter().map(|s| &s.coefficients),
            ),
            intercepts: solutions.iter().map(|solution| solution.intercept).collect(),
            alphas,
            rows: problem.moments.count,
            weight: problem.moments.weight,
            solver: solutions[0].method.unwrap_or(self.solver.name()).into(),
            backend: self.context.backend.name().into(),
            iterations: solutions.iter().map(|solution| solution.iterations).max().unwrap_or(0),
            selection: None,
        }
    }
}
