//! Solutions in the making, and their refinement.

use super::{Problem, Solution};
use crate::error::Result;
use crate::factor::spectrum::ConstantFit;
use crate::linalg::Mat;
use crate::linalg::iterate::refine;
use crate::linalg::vector::{add_scaled, largest};
use crate::objective::{Case, InterceptPart, Precision};

/// A row of `betas`, and a level, for each case.
#[derive(Clone)]
pub(super) struct Estimate<'a> {
    pub problem: &'a Problem<'a>,
    pub cases: Vec<Case>,
    pub betas: Mat,
    pub levels: Vec<InterceptPart>,
}

impl<'a> Estimate<'a> {
    /// The first solve: `correct` applied to β = 0, whose mean residuals are ȳ.
    pub fn new(
        problem: &'a Problem<'a>,
        cases: &[Case],
        correct: impl FnOnce(&[f64], &mut [InterceptPart]) -> Result<Mat>,
    ) -> Result<Self> {
        let means: Vec<f64> =
            cases.iter().map(|case| problem.target_means()[case.target]).collect();
        let mut levels = vec![InterceptPart::default(); cases.len()];
        let betas = correct(&means, &mut levels)?;
        let mut estimate = Estimate { problem, cases: cases.to_vec(), betas, levels };
        estimate.recentre();
        Ok(estimate)
    }

    /// Takes a free level from β as it was rounded, so that large means leave predictions centred.
    pub fn recentre(&mut self) {
        let centre = &self.problem.summary().moments.centre;
        for (k, level) in self
            .levels
            .iter_mut()
            .enumerate()
            .filter(|(_, level)| level.multiplier == 0.0 && level.value != 0.0)
        {
            level.value = centre.misfit(self.cases[k].target, 0.0, self.betas.row(k));
        }
    }

    /// How much larger than β number `k` are the terms that it is the sum of, if the multiplier's
    /// `response` has that standardised norm.
    pub fn cancellation(&self, k: usize, response: f64) -> f64 {
        let moved = response * self.levels[k].multiplier.abs();
        if moved > 0.0 {
            1.0 + moved / self.problem.summary().standard_norm(self.betas.row(k))
        } else {
            1.0
        }
    }

    pub fn pick(&self, some: &[usize]) -> Self {
        let (cases, levels) = some.iter().map(|&k| (self.cases[k], self.levels[k])).unzip();
        Estimate { problem: self.problem, cases, betas: self.betas.pick_rows(some), levels }
    }

    /// The inverse of [`Estimate::pick`].
    pub fn put(&mut self, some: &[usize], part: &Estimate<'_>) {
        for (i, &k) in some.iter().enumerate() {
            self.betas.row_mut(k).copy_from_slice(part.betas.row(i));
            self.levels[k] = part.levels[i];
        }
    }

    /// Adds `changes`, and returns the largest of them relative to its β. NaN counts as infinite.
    pub fn add(&mut self, changes: &Mat) -> f64 {
        add_scaled(self.betas.as_mut_slice(), 1.0, changes.as_slice());
        let summary = self.problem.summary();
        let size = |(change, beta)| summary.standard_norm(change) / summary.standard_norm(beta);
        let sizes = changes.iter_rows().zip(self.betas.iter_rows()).map(size);
        if self.betas.is_finite() { largest(sizes) } else { f64::INFINITY }
    }

    /// One step of refinement. `correct` turns the residuals of the normal equations and the mean
    /// residuals into changes in β, and updates the levels. Returns the relative size of the step.
    pub fn step(
        &mut self,
        precision: Precision,
        correct: impl FnOnce(&Mat, Mat, &[f64], &mut [InterceptPart]) -> Result<Mat>,
    ) -> Result<f64> {
        let (residuals, means) = self.problem.objective.residuals(
            &self.cases,
            (&self.betas, &self.levels),
            precision,
        )?;
        let changes = correct(&self.betas, residuals, &means, &mut self.levels)?;
        Ok(self.add(&changes))
    }

    /// Repeats [`Estimate::step`], and returns the relative error that is left.
    pub fn refine(
        &mut self,
        (contraction, precision): (f64, Precision),
        correct: impl Fn(Mat, &[f64], &mut [InterceptPart]) -> Result<Mat>,
    ) -> Result<f64> {
        let job = &self.problem.job;
        let goal =
            if job.polishes(self.cases.len()) { f64::EPSILON / 8.0 } else { job.tolerance() };
        let step = || {
            self.step(precision, |_, residuals, means, levels| correct(residuals, means, levels))
        };
        refine(contraction, goal, step)
    }

    /// Each level goes to the intercept, or is shared as `constant` has it.
    pub fn solutions(&self, constant: Option<&ConstantFit>) -> Vec<Solution> {
        let one = |(k, &level): (usize, &InterceptPart)| {
            let mut beta = self.betas.row(k).to_vec();
            let value =
                constant.map_or(level.value, |constant| constant.share(level.value, &mut beta));
            self.problem.finish(self.cases[k], beta, InterceptPart { value, ..level })
        };
        self.levels.iter().enumerate().map(one).collect()
    }
}
