//! The route of conjugate gradients.
//!
//! Unless the intercept is free, the unknowns are β, the level ℓ and the mean residual m, under the
//! constraint x̄·β + ℓ + m = ȳ. The preconditioner keeps to it by the intercept's update, so large
//! means never enter the residual.

use super::estimate::Estimate;
use super::{Problem, Solution, by_group};
use crate::error::{Error, Result, positive};
use crate::factor::{Preconditioner, Shifted};
use crate::linalg::Mat;
use crate::linalg::iterate::{Operator, conjugate_gradients, refine};
use crate::linalg::vector::{add_scaled, dot, largest, over};
use crate::objective::{Case, InterceptPart, InterceptUpdate, Precision};
use crate::plan::{Grading, Stop};
use crate::summary::Summary;

/// How far one run takes the residual down: from the start, and for a step of refinement.
const FIRST_REDUCTION: f64 = 1e-12;
const LATER_REDUCTION: f64 = 1e-4;

/// Along a path each α starts from the solution for the next larger one. With `start`, the
/// coefficients that it marks keep their values.
pub(super) fn solve(
    problem: &Problem<'_>,
    cases: &[Case],
    stop: Stop,
    start: Option<(&[f64], &[bool])>,
) -> Result<Vec<Solution>> {
    stop.residual.map_or(Ok(0.0), |tolerance| positive("the tolerance", tolerance))?;
    let (p, is_held) = (problem.shape().features, |j: usize| start.is_some_and(|start| start.1[j]));
    let free = problem.objective.without((0..p).filter(|&j| is_held(j)));
    let preconditioner =
        Preconditioner::new(&free, &Grading::iterative_border(problem.shape(), &free.grades()))?;
    let first = |j| {
        start
            .filter(|_| is_held(j) || preconditioner.diagonal.binary_search(&j).is_ok())
            .map_or(0.0, |start| start.0[j])
    };
    by_group(
        cases,
        |case| case.target as u64,
        |path| {
            let (betas, levels) =
                (Mat::from_fn(1, p, |_, j| first(j)), vec![InterceptPart::default()]);
            let mut estimate = Estimate { problem, cases: Vec::new(), betas, levels };
            let one = |&case: &Case| {
                estimate.cases = vec![case];
                let system = System::new(problem, case, &preconditioner, &is_held)?;
                let iterations = system.solve(&mut estimate, stop)?;
                let solution = estimate.solutions(Some(&preconditioner.border.constant)).remove(0);
                Ok(Solution { iterations, ..solution })
            };
            path.iter().map(one).collect()
        },
    )
}

/// The equations of one case, over the vector [β ℓ m].
struct System<'a> {
    summary: &'a Summary<'a>,
    case: Case,
    /// The diagonal that joins XᵀX: αA, the penalty on ℓ, and n.
    shifts: Vec<f64>,
    preconditioner: Shifted<'a>,
    update: InterceptUpdate,
    /// P⁻¹x̄.
    mean_response: Vec<f64>,
    /// One over the norm of each column, so that small columns count in the residual too. It is 0
    /// for one that is constant or held.
    units: Vec<f64>,
}

impl<'a> System<'a> {
    fn new(
        problem: &'a Problem<'a>,
        case @ Case { alpha, .. }: Case,
        preconditioner: &'a Preconditioner<'a>,
        is_held: &dyn Fn(usize) -> bool,
    ) -> Result<Self> {
        let (summary, cost) = (problem.summary(), preconditioner.border.constant.cost);
        let (preconditioner, mut mean_response) = (preconditioner.at(alpha)?, Vec::new());
        let update = InterceptUpdate::new(
            summary.moments.weight,
            (preconditioner.shift * cost).recip(),
            || {
                mean_response = preconditioner.inverse_times(summary.feature_means());
                summary.mean_fit(&mean_response)
            },
        );
        let mut shifts = problem.objective.shifts(alpha);
        let unit = |(j, (&square, shift)): (usize, (&f64, &f64))| {
            if square > 0.0 && !is_held(j) { (square + shift).sqrt().recip() } else { 0.0 }
        };
        let units = summary.squares().iter().zip(&shifts).enumerate().map(unit).collect();
        shifts.extend([if cost.is_finite() { alpha * cost } else { 0.0 }, summary.moments.weight]);
        Ok(System { summary, case, shifts, preconditioner, update, mean_response, units })
    }

    /// Adds to `x` the step, shortest in the norm of P, that takes `gap` from the constraint.
    /// Returns its multiplier.
    fn close(&self, gap: f64, x: &mut [f64]) -> f64 {
        let (mut level, p) = (InterceptPart::default(), self.units.len());
        if self.update.gain > 0.0 {
            add_scaled(x, self.update.apply(gap, &mut level), &self.mean_response);
            (x[p], x[p + 1]) =
                (x[p] + level.value, x[p + 1] + level.multiplier / self.summary.moments.weight);
        }
        level.multiplier
    }

    /// The norm of a residual over β as it is, and on unit-norm columns. The third is without
    /// centring, which counts unless the intercept is free.
    fn norms(&self, residual: &[f64], mean_residual: f64) -> [f64; 3] {
        let add = |[a, b, c]: [f64; 3], ((r, &unit), mean): ((&f64, &f64), &f64)| {
            let (counts, uncentred) = (f64::from(unit > 0.0), r + mean_residual * mean);
            [a + counts * r * r, b + (r * unit).powi(2), c + counts * uncentred * uncentred]
        };
        residual.iter().zip(&self.units).zip(&self.summary.means).fold([0.0; 3], add).map(f64::sqrt)
    }

    /// Moves `estimate` to the solution, and returns the number of steps.
    ///
    /// It is done when the true residual meets the caller's tolerance, or bounds the error by the
    /// promise. Where rounding keeps that out of reach, refinement measures the error.
    fn solve(&self, estimate: &mut Estimate<'_>, stop: Stop) -> Result<usize> {
        let (summary, tolerance) = (self.summary, estimate.problem.job.tolerance());
        let cross = summary.cross(self.case.target)?;
        let level = if self.update.gain > 0.0 {
            summary.moments.weight * summary.target_means()[self.case.target]
        } else {
            0.0
        };
        let (whole, cold) =
            (self.norms(cross, level), dot(cross, &self.preconditioner.inverse_times(cross)));
        let mut progress = Progress { stop, tolerance, whole, cold, ..Progress::default() };
        let mut run =
            |precision, reduction| self.run(estimate, &mut progress, precision, reduction);
        // The second run takes no step: it only tests.
        let is_met =
            run(Precision::Plain, FIRST_REDUCTION)? == 0.0 || run(Precision::Plain, 2.0)? == 0.0;
        let goal = if stop.residual.is_some() { 0.0 } else { tolerance };
        if !is_met && refine(1.0, goal, || run(Precision::Double, LATER_REDUCTION))? > tolerance {
            return Err(Error::IllConditioned { solver: "cg", alpha: self.case.alpha });
        }
        Ok(progress.steps)
    }

    /// Iterates from the true residual, until it is done or has fallen by `reduction`. Returns the
    /// relative size of the change, which is 0 only if none was due.
    fn run(
        &self,
        estimate: &mut Estimate<'_>,
        progress: &mut Progress,
        precision: Precision,
        reduction: f64,
    ) -> Result<f64> {
        let (p, weight, before) = (self.units.len(), self.summary.moments.weight, progress.steps);
        let limit = progress.stop.steps.unwrap_or(1000 + 10 * p) - before;
        let (mut floor, mut is_met, mut due) = (None, false, f64::INFINITY);
        let change = estimate.step(precision, |betas, residuals, means, levels| {
            let (level, mut x, mut residual) =
                (&mut levels[0], vec![0.0; p + 2], residuals.into_vec());
            residual.extend([level.multiplier - self.shifts[p] * level.value, 0.0]);
            if self.close(means[0] - level.value - level.multiplier / weight, &mut x) != 0.0 {
                add_scaled(&mut residual, -1.0, &self.times(&x)?);
            }
            let is_done = |x: &[f64], residual: &[f64], energy: f64| {
                // The updated residual drifts, so a run goes a little further than it must.
                let margin = if floor.is_some() { 0.9 } else { 1.0 };
                // The test costs a good part of a step, so it waits for the energy to come near.
                if energy <= due {
                    let shortfall = self.shortfall(progress, [betas.row(0), x], residual, energy);
                    progress.needed = progress.residual / shortfall;
                    (is_met, due) =
                        (shortfall <= margin, energy * (100.0 / shortfall.powi(2)).max(1e-4));
                }
                let start =
                    if precision == Precision::Plain { progress.cold.max(energy) } else { energy };
                is_met || energy <= *floor.get_or_insert(reduction * reduction * start)
            };
            let (steps, done) = conjugate_gradients(self, (&mut x, &mut residual), limit, is_done)?;
            progress.steps += steps;
            let value = if self.update.gain > 0.0 {
                level.value + x[p]
            } else {
                means[0] - self.summary.mean_fit(&x[..p])
            };
            *level = InterceptPart { value, multiplier: level.multiplier + weight * x[p + 1] };
            if done { Ok(Mat::from_rows(p, [&x[..p]])) } else { Err(progress.failure()) }
        })?;
        Ok(if is_met && progress.steps == before { 0.0 } else { change.max(f64::MIN_POSITIVE) })
    }

    /// How many times too large the residual is, at the β that is the sum of `parts`.
    fn shortfall(
        &self,
        progress: &mut Progress,
        parts: [&[f64]; 2],
        residual: &[f64],
        energy: f64,
    ) -> f64 {
        let norms = self.norms(residual, -residual[self.units.len() + 1]);
        if progress.whole[0] == 0.0 {
            progress.whole = norms;
        }
        progress.residual = largest(over(&norms, &progress.whole));
        match progress.stop.residual {
            _ if energy == 0.0 => 0.0,
            Some(goal) => progress.residual / goal,
            None => {
                let terms = parts[0].iter().zip(parts[1]).zip(self.summary.squares());
                let size =
                    terms.map(|((a, b), square)| (a + b) * (a + b) * square).sum::<f64>().sqrt();
                // This is a bound and no estimate, so it may come closer to the promise.
                energy.sqrt() * self.preconditioner.amplification
                    / (5.0 * progress.tolerance * size)
            }
        }
    }
}

/// How far the iteration has come with one case.
#[derive(Default)]
struct Progress {
    stop: Stop,
    tolerance: f64,
    /// The norms and the energy of the residual at β = 0.
    whole: [f64; 3],
    cold: f64,
    steps: usize,
    /// The relative residual, and what it would have to be.
    residual: f64,
    needed: f64,
}

impl Progress {
    fn failure(&self) -> Error {
        let tolerance = self.stop.residual.unwrap_or(self.needed);
        Error::NotConverged {
            solver: "cg",
            iterations: self.steps,
            residual: self.residual,
            tolerance,
        }
    }
}

impl Operator for System<'_> {
    fn times(&self, v: &[f64]) -> Result<Vec<f64>> {
        let mut image = self.summary.gram_times(&v[..self.units.len()])?;
        image.resize(v.len(), 0.0);
        image
            .iter_mut()
            .zip(v)
            .zip(&self.shifts)
            .for_each(|((image, v), shift)| *image += shift * v);
        Ok(image)
    }

    fn precondition(&self, residual: &mut [f64]) -> Vec<f64> {
        let (p, summary) = (self.units.len(), self.summary);
        let mut step = self.preconditioner.inverse_times(&residual[..p]);
        step.extend([self.update.variance * residual[p], residual[p + 1] / summary.moments.weight]);
        if self.update.gain == 0.0 {
            step[p..].fill(0.0);
            return step;
        }
        let multiplier =
            self.close(-(summary.mean_fit(&step[..p]) + step[p] + step[p + 1]), &mut step);
        add_scaled(residual, multiplier, summary.feature_means());
        residual[p..].iter_mut().for_each(|value| *value += multiplier);
        step
    }
}
