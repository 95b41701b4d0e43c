//! Kernel ridge with every row as a centre: (K + αW⁻¹)c = y − b.

use crate::design::{Sample, Source};
use crate::error::{Error, Result};
use crate::fit::{Model, Rule, Settings};
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, dot, largest, smallest};
use crate::linalg::{Eigen, Mat};
use crate::objective::Intercept;
use crate::plan::Purpose;
use crate::select::{self, Choice, Criterion, Grid, GroupPenalties, Selection};
use crate::solve::Problem;
use crate::summary::{Depth, Shape, Summary};

/// The automatic grid, as shares of the kernel's trace: from where its rounding begins to show.
const GRID: (f64, f64, usize) = (1e-10, 1e3, 66);

impl Settings {
    /// `matrix` makes K for the rows of `sample`, which are those of `source` that count.
    pub(super) fn exact(
        &self,
        source: &Source<'_>,
        sample: &Sample,
        matrix: &dyn Fn() -> Result<Mat>,
    ) -> Result<Model> {
        let (rows, targets, weight) =
            (sample.rows.len(), sample.y.cols(), sample.weights.iter().sum());
        if rows == 0 {
            return Err(Error::Empty { what: crate::cause::Missing::Weight });
        }
        let (alphas, selection) = match &self.rule {
            Rule::Fixed(penalty) => (penalty.plain_alphas(targets, weight)?, None),
            _ => {
                let selection = self.select_exactly(source, &sample.weights, matrix()?)?;
                (selection.chosen_alphas(), Some(selection))
            }
        };
        let mut model = Model::new(Mat::zeros(targets, rows), vec![0.0; targets])?;
        for (alpha, own) in GroupPenalties::sets(&Mat::from_vec(targets, 1, alphas.clone())?) {
            let mut sides = sample.y.pick_columns(&own).transposed();
            sides.push_row(&vec![1.0; rows]);
            model.solver = self
                .invert(
                    matrix,
                    &Vec::from_iter(sample.weights.iter().map(|w| alpha[0] / w)),
                    &mut sides,
                )?
                .into();
            // The intercept is one more function of the kernel, with the prior variance τ.
            let (response, variance) = (sides.row(own.len()), self.form.intercept.variance(1.0));
            let gain = (response.iter().sum::<f64>() + variance.recip()).recip();
            for (&target, free) in own.iter().zip(sides.iter_rows()) {
                model.intercepts[target] =
                    if variance == 0.0 { 0.0 } else { gain * free.iter().sum::<f64>() };
                model.coefficients.row_mut(target).copy_from_slice(free);
                add_scaled(model.coefficients.row_mut(target), -model.intercepts[target], response);
            }
        }
        let backend = self.context.backend.name().into();
        model
            .coefficients
            .is_finite()
            .then_some(Model { alphas, rows, weight, backend, selection, ..model })
            .ok_or(Error::Kernel)
    }

    /// Replaces each row b of `sides` by (K + diag(`shifts`))⁺b, and names the method. K is factored
    /// in place, so a kernel that is not positive definite is made again.
    fn invert(
        &self,
        matrix: &dyn Fn() -> Result<Mat>,
        shifts: &[f64],
        sides: &mut Mat,
    ) -> Result<&'static str> {
        let shifted = || {
            let mut matrix = matrix()?;
            shifts.iter().enumerate().for_each(|(i, shift)| matrix[(i, i)] += shift);
            Ok::<_, Error>(matrix)
        };
        if let Some(factor) = Factor::in_place(&self.context, shifted()?)
            .filter(|factor| f64::EPSILON * factor.condition < 1.0)
        {
            factor.solve(&self.context, sides);
            return Ok("cholesky");
        }
        let matrix = Some(shifted()?).filter(Mat::is_finite).ok_or(Error::Kernel)?;
        let Eigen { values, vectors, noise, .. } = Eigen::new(&self.context, &matrix)?;
        let floor = 10.0 * noise * largest(values.iter().map(|value| value.abs()));
        let mut along = self.context.product(sides.view(), vectors.view().t());
        along.scale_columns(&Vec::from_iter(
            values.iter().map(|v| if v.abs() > floor { v.recip() } else { 0.0 }),
        ));
        *sides = self.context.product(along.view(), vectors.view());
        Ok("eigen")
    }

    /// Chooses α as wide ridge does. The features are the Cholesky factor of K + δW⁻¹, on which the
    /// penalty α − δ gives the same held-out predictions. A δ of half the least α keeps that definite.
    pub(super) fn select_exactly(
        &self,
        source: &Source<'_>,
        weights: &[f64],
        mut matrix: Mat,
    ) -> Result<Selection> {
        let (rows, weight, context) = (weights.len(), weights.iter().sum::<f64>(), &self.context);
        if self.form.intercept == Intercept::Free {
            // Centring changes no fit, and some kernels are definite only once it is done.
            let means = Vec::from_iter(matrix.iter_rows().map(|row| dot(row, weights) / weight));
            let mean = dot(&means, weights) / weight;
            let level = (0..rows).map(|i| matrix[(i, i)] - 2.0 * means[i] + mean).sum::<f64>()
                / rows as f64;
            for i in 0..rows {
                let shift = mean + level / rows as f64 - means[i];
                matrix
                    .row_mut(i)
                    .iter_mut()
                    .zip(&means)
                    .for_each(|(cell, other)| *cell += shift - other);
            }
        }
        let trace = (0..rows)
            .map(|i| weights[i] * matrix[(i, i)].abs())
            .sum::<f64>()
            .max(1e-4 * weight * f64::EPSILON);
        let automatic = || Grid::alpha_range(GRID.0 * trace, GRID.1 * trace, GRID.2).listed(weight);
        let mut alphas = self
            .choice
            .grid
            .listed(weight)
            .or_else(automatic)
            .filter(|_| trace.is_finite())
            .ok_or(Error::Kernel)?;
        let (factor, shift) = loop {
            let shift = smallest(alphas.iter().copied()) / 2.0;
            if let Some(factor) = Factor::cholesky(
                context,
                &matrix,
                &Vec::from_iter(weights.iter().map(|w| shift / w)),
            ) {
                break (factor, shift);
            }
            alphas.retain(|&alpha| alpha > 8.0 * shift);
            if alphas.is_empty() {
                let requirement =
                    "larger, as this kernel is singular or not positive semi-definite";
                return Err(match self.choice.grid.is_auto() {
                    true => Error::Kernel,
                    false => Error::parameter("alpha", 2.0 * shift, requirement),
                });
            }
        };
        drop(matrix);
        let features = source.with_features(&factor.into_lower())?;
        let criterion = match &self.rule {
            Rule::Select(criterion) => criterion,
            _ => &Criterion::LeaveOneOut,
        };
        self.check_criterion(criterion, Shape::of(&features))?;
        let validation = match criterion {
            Criterion::KFold(folds) => Some(self.validation(&features, folds)?),
            Criterion::LeaveOneOut => None,
            _ => {
                let what = "an exact kernel fit is chosen by held-out rows";
                return Err(Error::Conflict { what, remedy: "select by leave-one-out or k-fold" });
            }
        };
        let problem = Problem::new(
            self.form.on(Summary::scan(context, features, Depth::Marginals)?),
            Purpose::Kernel,
        );
        let choice = Choice {
            grid: Grid::alphas(alphas.iter().map(|alpha| alpha - shift)),
            ..self.choice.clone()
        };
        let selection = select::choose(&problem, criterion, &choice, |request| {
            self.curve(&problem, criterion, validation.as_ref(), request)
        })?;
        Ok(Selection {
            alphas,
            at_edge: selection.at_edge && !self.choice.grid.is_auto(),
            ..selection
        })
    }
}
