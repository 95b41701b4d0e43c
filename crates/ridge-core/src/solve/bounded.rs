//! Ridge with bounds on the coefficients.

use std::collections::HashSet;

use super::{Case, Problem, Solution, Solver, by_group};
use crate::cause::Setting;
use crate::error::{Error, Result, same_size};
use crate::linalg::vector::largest;

/// A relative gradient under this is rounding.
const NOISE: f64 = 16.0 * f64::EPSILON;

/// Keeps each coefficient, in the data's own units, between two bounds. The intercept has none.
///
/// It is an active-set method: it ends at the exact minimiser over the coefficients that are not
/// on a bound, with the gradient pressing each of the others against its own.
#[derive(Clone, Debug)]
pub struct Bounded {
    /// `None` is 0 to ∞ for every coefficient.
    bounds: Option<(Vec<f64>, Vec<f64>)>,
}

impl Bounded {
    /// No coefficient below 0.
    pub fn non_negative() -> Self {
        Bounded { bounds: None }
    }

    /// A lower and an upper bound for each feature. They may be infinite.
    pub fn new(lower: Vec<f64>, upper: Vec<f64>) -> Self {
        Bounded { bounds: Some((lower, upper)) }
    }

    /// With no bounds on the `columns` that follow the `features`.
    pub(crate) fn padded(&self, features: usize, columns: usize) -> Result<Bounded> {
        let mut bounds = self.checked(features)?;
        bounds.resize(columns, (f64::NEG_INFINITY, f64::INFINITY));
        Ok(Bounded { bounds: Some(bounds.into_iter().unzip()) })
    }

    fn checked(&self, features: usize) -> Result<Vec<(f64, f64)>> {
        let Some((lower, upper)) = &self.bounds else {
            return Ok(vec![(0.0, f64::INFINITY); features]);
        };
        same_size("lower bounds, one for each feature", features, lower.len())?;
        same_size("upper bounds, one for each feature", features, upper.len())?;
        let check = |(j, (&low, &high)): (usize, (&f64, &f64))| {
            if low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY {
                return Ok((low, high));
            }
            let requirement = format!("a number up to its upper bound, {high}");
            Err(Error::parameter(Setting::OfColumn("the lower bound", j), low, requirement))
        };
        lower.iter().zip(upper).enumerate().map(check).collect()
    }

    /// Puts back on its bound each coefficient that rounding has moved, on the way from the standard
    /// form. `squares` are those of the columns, and `step` is β less the prior mean.
    pub(crate) fn settle(&self, beta: &mut [f64], step: &[f64], squares: &[f64]) -> Result<()> {
        let spreads = Vec::from_iter(squares.iter().map(|square| square.sqrt()));
        let size = largest(step.iter().zip(&spreads).map(|(step, spread)| (step * spread).abs()));
        for (j, (low, high)) in self.checked(beta.len())?.into_iter().enumerate() {
            let own = NOISE * (beta[j].abs() + step[j].abs());
            let noise = own + if spreads[j] > 0.0 { 1e-12 * size / spreads[j] } else { 0.0 };
            let near = [low, high].into_iter().find(|bound| (beta[j] - bound).abs() <= noise);
            beta[j] = near.unwrap_or(beta[j].clamp(low, high));
        }
        Ok(())
    }
}

impl Solver for Bounded {
    fn name(&self) -> &'static str {
        "bounded"
    }

    fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
        let (given, standard) =
            (self.checked(problem.shape().features)?, problem.objective.standard.as_deref());
        let along = |path: &[Case]| {
            let prior = |j| standard.map_or(0.0, |standard| standard.prior(path[0].target, j));
            let moved = |(j, &(low, high)): (usize, _)| (low - prior(j), high - prior(j));
            let bounds = &Vec::from_iter(given.iter().enumerate().map(moved));
            let mut beta = Vec::from_iter(bounds.iter().map(|&(low, high)| 0f64.clamp(low, high)));
            let mut held = Vec::from_iter(bounds.iter().map(|(low, high)| low == high));
            let mut minimise = |problem: &Problem<'_>, case| {
                Search { problem, bounds, beta: &mut beta, held: &mut held }.run(case)
            };
            path.iter().map(|&case| problem.solve_untied(case, &mut minimise)).collect()
        };
        by_group(cases, |case| case.target as u64, along)
    }

    fn bounded(&self) -> Option<&Bounded> {
        Some(self)
    }
}

/// A feasible point, and which of its coefficients are held on a bound.
struct Search<'a> {
    problem: &'a Problem<'a>,
    bounds: &'a [(f64, f64)],
    beta: &'a mut Vec<f64>,
    held: &'a mut [bool],
}

impl Search<'_> {
    /// Each round lowers the cost, so a set of held coefficients returns only through rounding.
    fn run(&mut self, case: Case) -> Result<Solution> {
        let (mut seen, limit) = (HashSet::new(), 100 + 3 * self.beta.len());
        let mut residual = f64::NAN;
        for round in 1..=limit {
            let mut solution = loop {
                if let Some(reached) = self.descend(case)? {
                    break reached;
                }
            };
            let slopes = self.inward_slopes(case, &solution)?;
            let sides: Vec<_> = (0..self.beta.len())
                .map(|j| self.held[j].then(|| self.beta[j] == self.bounds[j].0))
                .collect();
            residual = slopes.iter().copied().fold(0.0, f64::max);
            if residual <= NOISE || !seen.insert(sides) {
                solution.iterations = round;
                return Ok(solution);
            }
            self.held.iter_mut().zip(slopes).for_each(|(held, slope)| *held &= slope <= NOISE);
        }
        Err(Error::NotConverged {
            solver: "bounded",
            iterations: limit,
            residual,
            tolerance: NOISE,
        })
    }

    /// The slope that leads each held coefficient off its bound, relative to its terms.
    fn inward_slopes(&self, case: Case, solution: &Solution) -> Result<Vec<f64>> {
        let (gradient, cross) =
            (self.problem.gradient_at(case, solution)?, self.problem.cross(case.target)?);
        let norms: Vec<f64> = self.problem.squares().iter().map(|square| square.sqrt()).collect();
        let size: f64 = self.beta.iter().zip(&norms).map(|(beta, norm)| beta.abs() * norm).sum();
        let slope = |j: usize| {
            let (low, high) = self.bounds[j];
            let inward = if self.beta[j] == low { -gradient[j] } else { gradient[j] };
            if self.held[j] && low < high && inward > 0.0 {
                inward / (norms[j] * size + cross[j].abs())
            } else {
                0.0
            }
        };
        Ok((0..gradient.len()).map(slope).collect())
    }

    /// Moves towards the minimiser over the free coefficients. Either reaches it and returns it,
    /// or holds at least one more.
    fn descend(&mut self, case: Case) -> Result<Option<Solution>> {
        let solution = self.problem.solve_from(case, self.beta, self.held)?;
        let goal = &solution.coefficients;
        let clamp = |j: usize, value: f64| value.clamp(self.bounds[j].0, self.bounds[j].1);
        let clamped: Vec<f64> =
            goal.iter().enumerate().map(|(j, &value)| clamp(j, value)).collect();
        let outside: Vec<usize> = (0..goal.len()).filter(|&j| clamped[j] != goal[j]).collect();
        if goal.iter().any(|value| !value.is_finite()) {
            return Err(Error::Numerical { step: "the bounded solver" });
        }
        if outside.is_empty() || self.is_lower(case, &clamped)? {
            outside.iter().for_each(|&j| self.held[j] = true);
            *self.beta = clamped;
            return Ok(outside.is_empty().then_some(solution));
        }
        let reach = |j: usize| (clamped[j] - self.beta[j]) / (goal[j] - self.beta[j]);
        let length = outside.iter().map(|&j| reach(j)).fold(1.0, f64::min);
        let blocking: Vec<usize> = outside.into_iter().filter(|&j| reach(j) <= length).collect();
        for (j, beta) in self.beta.iter_mut().enumerate() {
            *beta = clamp(j, *beta + length * (goal[j] - *beta));
        }
        blocking.into_iter().for_each(|j| (self.beta[j], self.held[j]) = (clamped[j], true));
        Ok(None)
    }

    /// For a quadratic, the change in cost is the step times the gradient at its middle.
    fn is_lower(&self, case: Case, other: &[f64]) -> Result<bool> {
        let middle: Vec<f64> = self.beta.iter().zip(other).map(|(a, b)| 0.5 * (a + b)).collect();
        let gradient = self.problem.gradient(case, &middle)?;
        Ok((0..other.len()).map(|j| (other[j] - self.beta[j]) * gradient[j]).sum::<f64>() < 0.0)
    }
}
