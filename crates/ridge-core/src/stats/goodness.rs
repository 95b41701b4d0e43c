//! How closely a fit follows its training rows, and how much freedom that took.

use crate::cause::Obstacle;
use crate::design::Source;
use crate::error::{Error, Result, non_negative};
use crate::fit::{Analysis, Model};
use crate::linalg::vector::dot;
use crate::objective::Intercept;
use crate::score::{Request, Score, r2, score_solutions};
use crate::select::Criterion;
use crate::solve::{Problem, Solution};

impl Analysis<'_> {
    /// The training rows' weighted mean squared error, for each target.
    pub fn mse(&self) -> Result<Vec<f64>> {
        // A pass over wide rows needs far more memory than the spectrum that chose α.
        let (shape, selection) = (self.problem.shape(), self.model.selection.as_ref());
        let has_spectrum =
            selection.is_some_and(|own| own.criterion == Criterion::LeaveOneOut.name());
        if !has_spectrum
            || shape.sparse
            || shape.rows >= shape.features
            || self.model.groups.is_some()
        {
            return training_mse(&self.problem, self.standard_model());
        }
        let one = |(target, &alpha): (usize, &f64)| {
            Ok(self.spectrum("the training error", alpha)?.at(alpha).squared_error(target)
                / self.model.weight)
        };
        self.model.alphas.iter().enumerate().map(one).collect()
    }

    /// The training rows' R², for each target.
    pub fn r2(&self) -> Result<Vec<f64>> {
        Ok(self
            .mse()?
            .into_iter()
            .zip(self.target_variances())
            .map(|(mse, variance)| r2(mse, variance))
            .collect())
    }

    /// The effective degrees of freedom, Σ d/(d + α), for each target. The intercept is not counted.
    pub fn df(&self) -> Result<Vec<f64>> {
        let one = |(target, &alpha)| self.of_target(target, |own| own.df_at(alpha));
        self.learned_df()
            .map_or_else(|| self.model.alphas.iter().enumerate().map(one).collect(), Ok)
    }

    /// The effective degrees of freedom at another α.
    pub fn df_at(&self, alpha: f64) -> Result<f64> {
        self.require_shared("df at another alpha")?;
        let (shape, alpha) = (self.problem.shape(), non_negative("alpha", alpha)?);
        match self
            .settings
            .eliminates(shape)
            .then(|| self.problem.df_by_elimination(alpha))
            .transpose()?
        {
            Some(Some(df)) => Ok(df),
            Some(None) if !shape.is_direct() => {
                Err(Error::NoSpectrum { what: "df", because: Obstacle::Size })
            }
            _ => Ok(self.spectrum("df", alpha)?.at(alpha).df()),
        }
    }

    /// σ² for each target: the residual sum over the rows less the trace of the hat matrix.
    pub fn noise_variance(&self) -> Result<Vec<f64>> {
        (0..self.model.alphas.len())
            .map(|target| self.of_target(target, |own| own.target_noise(target)))
            .collect()
    }

    pub(super) fn target_noise(&self, target: usize) -> Result<f64> {
        let alpha = self.alpha(target)?;
        let at = self.spectrum("the noise variance", alpha)?.at(alpha);
        if at.residual_df() < 1e-30 {
            let what =
                "the fit passes through every row, which leaves nothing to estimate the noise from";
            return Err(Error::Conflict { what, remedy: "use a penalty above 0, or more rows" });
        }
        Ok(at.squared_error(target) / self.mean_weight() / at.residual_df())
    }

    pub(super) fn mean_weight(&self) -> f64 {
        self.summary().moments.weight / self.summary().moments.count as f64
    }

    /// The diagonal of the hat matrix, intercept included: how far each row moves its own fit.
    /// A row of weight 0 has leverage 0.
    pub fn leverages(&self, target: usize) -> Result<Vec<f64>> {
        self.of_target(target, |own| own.hat_diagonal(target))
    }

    fn hat_diagonal(&self, target: usize) -> Result<Vec<f64>> {
        let (summary, alpha) = (self.summary(), self.alpha(target)?);
        let mut leverages = vec![0.0; summary.rows("leverage")?.source.all_rows()];
        let spectrum = self.spectrum("leverage", alpha)?;
        let (at, share) = (spectrum.at(alpha), spectrum.weight.recip());
        let lanes =
            spectrum.fold_rows(summary, (30 * spectrum.rank(), 0), Vec::new, |found, rows| {
                let mut shrunk = vec![0.0; spectrum.rank()];
                for (i, z) in rows.z.iter_rows().enumerate() {
                    shrunk
                        .iter_mut()
                        .zip(z)
                        .zip(&at.filter)
                        .for_each(|((out, z), filter)| *out = z * filter);
                    let response = share - dot(&shrunk, &spectrum.means);
                    let leverage = share + dot(&shrunk, z) - response * response * at.update.gain;
                    found.push((rows.source_rows[i], (rows.weights[i] * leverage).clamp(0.0, 1.0)));
                }
                Ok(())
            })?;
        lanes.into_iter().flatten().for_each(|(row, leverage)| leverages[row] = leverage);
        Ok(leverages)
    }
}

fn mean_residual(problem: &Problem<'_>, model: &Model, target: usize) -> f64 {
    match problem.objective.intercept {
        // The intercept's own rounding would be all that the formula shows.
        Intercept::Free => 0.0,
        _ => problem.summary().moments.centre.misfit(
            target,
            model.intercepts[target],
            model.coefficients.row(target),
        ),
    }
}

/// From the moments where they are accurate enough, and otherwise from a pass.
pub(super) fn training_mse(problem: &Problem<'_>, model: &Model) -> Result<Vec<f64>> {
    let fits =
        (0..model.intercepts.len()).map(|target| (target, mean_residual(problem, model, target)));
    match problem.summary().moments.squared_errors(
        &problem.summary().context,
        &model.coefficients,
        fits,
    ) {
        Some(sums) => Ok(sums.iter().map(|sum| sum / problem.summary().moments.weight).collect()),
        None => mse_on(problem, model, problem.summary().rows("the training error")?.source),
    }
}

/// The mean squared error on `rows` of a model of `problem`, for each target.
pub(super) fn mse_on(problem: &Problem<'_>, model: &Model, rows: &Source<'_>) -> Result<Vec<f64>> {
    let solution = |t: usize| {
        Solution::new(
            model.coefficients.row(t).to_vec(),
            model.intercepts[t],
            mean_residual(problem, model, t),
        )
    };
    let solutions: Vec<_> = (0..model.intercepts.len()).map(solution).collect();
    let request = Request { alphas: &model.alphas[..1], score: Score::Mse, watch: None };
    let losses = score_solutions(problem.summary(), rows, &solutions, request)?;
    Ok((0..solutions.len()).map(|target| losses.score(Score::Mse, target)).collect())
}
