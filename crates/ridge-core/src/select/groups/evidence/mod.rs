//! The marginal likelihood as a function of the groups' penalties, and its maximum.
//!
//! With flat priors on what is not penalised (which makes it REML), and σ² at its best,
//!
//! ```text
//! −2 ln L = ν ln c + ln det(I + Σ XₖAₖ⁻¹Xₖᵀ/αₖ) + constant
//! ```
//!
//! where ν is the rows less the unpenalised directions, and c the least value of the objective.

mod dual;
mod newton;
mod primal;
mod unpenalised;

use self::dual::Dual;
use self::newton::Newton;
use self::primal::Primal;
use self::unpenalised::Unpenalised;
use super::grouping::Span;
use super::{GroupPenalties, Grouping};
use crate::cause::{Obstacle, Setting};
use crate::error::{Error, Result};
use crate::linalg::{Context, Mat};
use crate::plan::Marginal;
use crate::select::Curve;
use crate::solve::Problem;

/// A factor with a greater estimated relative error cannot show where the maximum is.
const RELIABLE: f64 = 1e-4;
/// The curvature only guides the steps, so it is taken from this many targets.
const CURVATURE_TARGETS: usize = 4;
/// Where targets must share sets of penalties, how many sets are found.
const SHARED_SETS: usize = 64;

/// The terms of the likelihood at one set of penalties, for some targets.
struct Point {
    log_determinant: f64,
    /// The estimated relative error of the factor.
    error: f64,
    /// The degrees of freedom of each group's penalised columns.
    df: Vec<f64>,
    /// c for each target.
    costs: Vec<f64>,
    /// qₖ = αₖβᵀAₖβ, as a row for each target.
    penalties: Mat,
    /// uₖᵀ(I − H)uₗ for the first few targets, where uₖ is group k's share of the fit.
    products: Vec<Mat>,
}

trait Likelihood: Sync {
    /// `None` where it cannot be found accurately.
    fn at(&self, context: &Context, alphas: &[f64], targets: &[usize]) -> Result<Option<Point>>;
}

pub(crate) struct Evidence<'a> {
    problem: &'a Problem<'a>,
    likelihood: Box<dyn Likelihood + 'a>,
    spans: Vec<Span>,
    start: Vec<f64>,
    /// ν.
    freedom: f64,
    /// How many unpenalised directions each group has.
    flat: Vec<f64>,
}

impl<'a> Evidence<'a> {
    /// Takes the first form that the planner offers, and that works at a typical α.
    pub fn new(problem: &'a Problem<'a>, grouping: &'a Grouping) -> Result<Self> {
        let (summary, forms) = (problem.summary(), problem.shape().marginals(grouping.count));
        if forms.is_empty() {
            return Err(Error::NoSpectrum { what: "the evidence", because: Obstacle::Size });
        }
        let (rows, spans) = (summary.shape.rows, grouping.spans(&problem.objective));
        let typical = |span: &Span| span.clamp(span.median.max(span.trace / rows as f64), rows);
        let (start, unpenalised) =
            (Vec::from_iter(spans.iter().map(typical)), Unpenalised::find(&problem.objective)?);
        let mut flat = vec![0.0; grouping.count];
        unpenalised.kept.iter().flat_map(|&j| grouping.of_column[j]).for_each(|k| flat[k] += 1.0);
        let freedom = rows.saturating_sub(unpenalised.rank()) as f64;
        if freedom == 0.0 {
            let requirement =
                format!("above {}, the unpenalised terms, to learn a penalty", unpenalised.rank());
            return Err(Error::parameter(Setting::Rows, rows as f64, requirement));
        }
        for (place, &form) in forms.iter().enumerate() {
            let likelihood: Box<dyn Likelihood> = match form {
                Marginal::Dual { roots } => Box::new(Dual::new(&unpenalised, grouping, roots)?),
                form => Box::new(Primal::new(&unpenalised, grouping, form == Marginal::Eliminated)),
            };
            let is_last = place + 1 == forms.len();
            if is_last || likelihood.at(&summary.context, &start, &[0])?.is_some() {
                return Ok(Evidence { problem, likelihood, spans, start, freedom, flat });
            }
        }
        unreachable!("the last form is always taken")
    }

    fn newton(&self, tolerance: f64) -> Newton<'_> {
        let (likelihood, rows) = (&*self.likelihood, self.problem.shape().rows);
        Newton { likelihood, spans: &self.spans, rows, freedom: self.freedom, tolerance }
    }

    /// The likelihood can have several peaks where rows are few, and there more starts are cheap.
    fn climb(
        &self,
        newton: &Newton<'_>,
        context: &Context,
        targets: &[usize],
    ) -> Result<(Vec<f64>, Point)> {
        let (mut best, rows) =
            (newton.run(context, &self.start, targets)?, self.problem.shape().rows);
        for factor in [0.01, 100.0].into_iter().filter(|_| self.problem.job.tries_more_starts()) {
            let start = self
                .start
                .iter()
                .zip(&self.spans)
                .map(|(alpha, span)| span.clamp(alpha * factor, rows));
            match newton.run(context, &Vec::from_iter(start), targets) {
                Ok(other)
                    if other.1.mean_deviance(self.freedom)
                        < best.1.mean_deviance(self.freedom) - 1e-4 =>
                {
                    best = other
                }
                Err(error) if !error.is_failure_of_route() => return Err(error),
                _ => {}
            }
        }
        Ok(best)
    }

    /// The best penalties: one set for all the targets, or one for each if `per_target`.
    pub fn maximise(&self, per_target: bool) -> Result<GroupPenalties> {
        let (shape, context) = (self.problem.shape(), &self.problem.summary().context);
        let (all, mut found) = (Vec::from_iter(0..shape.targets), Found::new(self));
        let newton = self.newton(self.problem.job.likelihood_tolerance(per_target));
        let each = |targets: &[usize]| {
            let stage = context.threads.stage("learning penalties", targets.len());
            let inner =
                if shape.learns_side_by_side() { context.serial() } else { context.clone() };
            let flops = if shape.learns_side_by_side() { usize::MAX } else { 0 };
            let one = |&target: &usize| {
                self.climb(&newton, &inner, &[target]).inspect(|_| stage.advance(1))
            };
            context.threads.map(targets, flops, one)
        };
        if !per_target || shape.targets == 1 {
            let _stage = context.threads.stage("learning penalties", 0);
            let (alphas, point) = self.climb(&newton, context, &all)?;
            found.offer(&alphas, &point, &all);
        } else if shape.targets <= SHARED_SETS || shape.learns_each_target() {
            for (target, (alphas, point)) in each(&all)?.into_iter().enumerate() {
                found.offer(&alphas, &point, &[target]);
            }
        } else {
            // Each new set is the best for the target that seems to have the most to gain.
            let mut sets = vec![self.climb(&newton, context, &all)?.0];
            let mut waiting = all.clone();
            for _ in 0..SHARED_SETS / 2 {
                for alphas in &sets {
                    let point = self.likelihood.at(context, alphas, &all)?;
                    point.iter().for_each(|point| found.offer(alphas, point, &all));
                }
                waiting.sort_by(|&a, &b| found.gains[a].total_cmp(&found.gains[b]));
                sets = each(&waiting.split_off(waiting.len() - 2))?
                    .into_iter()
                    .map(|set| set.0)
                    .collect();
            }
        }
        Ok(found.into_penalties("evidence"))
    }

    /// ln L, up to a constant, where every group has the same α. NaN where it cannot be found.
    pub fn curve(&self, alphas: &[f64]) -> Result<Curve> {
        let targets = Vec::from_iter(0..self.problem.shape().targets);
        let unknown = Mat::from_fn(targets.len(), alphas.len(), |_, _| f64::NAN);
        let mut scores = unknown.clone();
        for (place, &alpha) in alphas.iter().enumerate().filter(|(_, alpha)| **alpha > 0.0) {
            let context = &self.problem.summary().context;
            if let Some(point) =
                self.likelihood.at(context, &vec![alpha; self.spans.len()], &targets)?
            {
                targets
                    .iter()
                    .for_each(|&t| scores[(t, place)] = -0.5 * point.deviance(t, self.freedom));
            }
        }
        Ok(Curve::new(alphas, None, scores, unknown))
    }

    /// The figures at the `alphas` that another criterion chose, a row for each target.
    pub fn describe(&self, criterion: &'static str, alphas: &Mat) -> Result<GroupPenalties> {
        let mut found = Found { alphas: alphas.clone(), ..Found::new(self) };
        for (alphas, targets) in GroupPenalties::sets(alphas) {
            let point = self.likelihood.at(&self.problem.summary().context, alphas, &targets)?;
            point.iter().for_each(|point| found.offer(alphas, point, &targets));
        }
        Ok(found.into_penalties(criterion))
    }
}

/// The best that each target has met.
struct Found<'a> {
    evidence: &'a Evidence<'a>,
    alphas: Mat,
    df: Mat,
    noise: Vec<f64>,
    values: Vec<f64>,
    /// About how much more its own penalties would add to its log likelihood.
    gains: Vec<f64>,
}

impl<'a> Found<'a> {
    fn new(evidence: &'a Evidence<'a>) -> Self {
        let targets = evidence.problem.shape().targets;
        let (df, unknown) =
            (Mat::from_fn(targets, evidence.spans.len(), |_, _| f64::NAN), vec![f64::NAN; targets]);
        let (noise, values) = (unknown.clone(), vec![f64::INFINITY; targets]);
        Found { evidence, alphas: df.clone(), df, noise, values, gains: unknown }
    }

    fn offer(&mut self, alphas: &[f64], point: &Point, targets: &[usize]) {
        let Evidence { freedom, flat, .. } = self.evidence;
        for (i, &target) in targets.iter().enumerate() {
            let (value, noise) = (point.deviance(i, *freedom), point.costs[i] / freedom);
            if value >= self.values[target] {
                continue;
            }
            (self.values[target], self.noise[target], self.gains[target]) = (value, noise, 0.0);
            for (k, &df) in point.df.iter().enumerate() {
                (self.alphas[(target, k)], self.df[(target, k)]) = (alphas[k], df + flat[k]);
                // At the maximum this ratio is 1, and near it the deviance is that of a variance.
                let ratio = point.penalties[(i, k)] / (noise * df);
                if ratio.is_normal() {
                    self.gains[target] += df * (ratio - 1.0 - ratio.ln());
                }
            }
        }
    }

    fn into_penalties(self, criterion: &'static str) -> GroupPenalties {
        GroupPenalties::new(self.evidence.problem, criterion, self.alphas, self.df, &self.noise)
    }
}

impl Point {
    fn mean_deviance(&self, freedom: f64) -> f64 {
        let targets = self.costs.len();
        (0..targets).map(|i| self.deviance(i, freedom)).sum::<f64>() / targets as f64
    }

    /// −2 ln L for the target at place `i`.
    fn deviance(&self, i: usize, freedom: f64) -> f64 {
        freedom * self.costs[i].max(f64::MIN_POSITIVE).ln() + self.log_determinant
    }
}
