//! Running a plan: each route in turn, until one gives answers that pass their check.

use super::{Problem, Solution, by_group, direct, iterative, least_alpha, together};
use crate::design::Source;
use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::add_scaled;
use crate::objective::Case;
use crate::plan::limits::FEW_ALPHAS;
use crate::plan::{Decomposition, Method, Route};

/// A gradient above this share of its terms is no rounding error.
const GRADIENT_TOLERANCE: f64 = 1e-5;
const FAILED: Error = Error::Numerical { step: "the solver" };

impl Problem<'_> {
    pub(crate) fn run(&self, method: Method, cases: &[Case]) -> Result<Vec<Solution>> {
        let mut alphas: Vec<u64> = cases.iter().map(|case| case.alpha.to_bits()).collect();
        alphas.sort_unstable();
        alphas.dedup();
        let attempt = |cases: &[Case], alphas: usize| {
            let known = self.known_spectrum(self.job.tolerance(), least_alpha(cases));
            let mut failure = Error::IllConditioned { solver: "eigen", alpha: least_alpha(cases) };
            for route in self.job.routes(method, (cases.len(), alphas), known) {
                self.summary().context.threads.check()?;
                match self.follow(route, method, cases) {
                    Err(error) if error.is_failure_of_route() => failure = error,
                    outcome => return outcome,
                }
            }
            Err(match (failure, method) {
                (Error::IllConditioned { .. }, Method::Auto(_)) => FAILED,
                (failure, _) => failure,
            })
        };
        // Each of a few α takes the route that suits it. Iteration starts each from the one before.
        match alphas.len() > FEW_ALPHAS
            || (matches!(method, Method::Auto(_))
                && self.job.starts_without_factoring((cases.len(), alphas.len())))
            || !self.job.has_spectrum()
            || matches!(method, Method::Cg(_))
        {
            true => attempt(cases, alphas.len()),
            false => by_alpha(cases, |cases| attempt(cases, 1)),
        }
    }

    /// For a fold, what each case predicts for the `held_out` rows, less the mean of its target, if
    /// the first route can tell that without coefficients.
    pub(crate) fn predict_directly(
        &self,
        method: Method,
        cases: &[Case],
        held_out: &Source<'_>,
    ) -> Result<Option<Mat>> {
        let request = (cases.len(), cases.len() / self.shape().targets);
        let [Route::Together(steps), ..] = self.job.routes(method, request, None)[..] else {
            return Ok(None);
        };
        match self.shape().wide.then(|| together::predict(self, cases, steps, held_out)) {
            Some(Err(error)) if error.is_failure_of_route() => Ok(None),
            outcome => outcome.transpose(),
        }
    }

    fn follow(&self, route: Route, method: Method, cases: &[Case]) -> Result<Vec<Solution>> {
        let _stage = matches!(route, Route::Cg(_) | Route::Together(_))
            .then(|| self.summary().context.threads.stage("iterating", 0));
        let (name, mut solutions) = match route {
            Route::Cholesky { rough } => {
                ("cholesky", by_alpha(cases, |some| direct::by_cholesky(self, some, rough))?)
            }
            Route::DualCholesky { rough } => {
                ("cholesky", by_alpha(cases, |some| direct::by_dual(self, some, rough))?)
            }
            Route::Smoother => {
                ("cholesky", by_alpha(cases, |some| direct::by_smoother(self, some))?)
            }
            Route::Elimination => {
                ("cholesky", by_alpha(cases, |some| direct::by_elimination(self, some))?)
            }
            Route::Together(steps) => ("cg", together::solve(self, cases, steps)?),
            Route::Qr => ("qr", by_alpha(cases, |some| direct::by_qr(self, some))?),
            Route::Spectrum(decomposition) => {
                let name = if decomposition == Decomposition::Svd { "svd" } else { "eigen" };
                (name, direct::by_spectrum(self, cases, decomposition, method == Method::Eigen)?)
            }
            Route::Cg(stop) => ("cg", iterative::solve(self, cases, stop, None)?),
        };
        // These end only once the rows have shown that the gradient is small.
        let is_tested = matches!(
            route,
            Route::Cg(_)
                | Route::Together(_)
                | Route::Cholesky { rough: true }
                | Route::DualCholesky { rough: true }
        );
        if !(solutions.iter().all(Solution::is_finite)
            && (is_tested || self.is_stationary(cases, &solutions)?))
        {
            return Err(FAILED);
        }
        solutions.iter_mut().for_each(|solution| solution.method = Some(name));
        Ok(solutions)
    }

    /// Whether the gradient vanishes. It is linear, so one product tests a random sum of the cases.
    pub(super) fn is_stationary(&self, cases: &[Case], solutions: &[Solution]) -> Result<bool> {
        let (summary, shape, mut random) =
            (self.summary(), self.shape(), fastrand::Rng::with_seed(1));
        let (mut beta, mut shrunk) = (vec![0.0; shape.features], vec![0.0; shape.features]);
        let (mut shares, mut multiplier, mut sizes) = (vec![0.0; shape.targets], 0.0, [0.0; 2]);
        for (case, Solution { coefficients, mean_residual, .. }) in cases.iter().zip(solutions) {
            let (own, norm) =
                (summary.moments.weight * mean_residual, summary.standard_norm(coefficients));
            let size = summary.target_squares()[case.target].sqrt() + norm;
            let share = if size > 0.0 { (0.5 + random.f64()) / size } else { 0.0 };
            add_scaled(&mut beta, share, coefficients);
            add_scaled(&mut shrunk, share * case.alpha, coefficients);
            add_scaled(&mut sizes, share, &[own.abs(), case.alpha * norm]);
            (shares[case.target], multiplier) =
                (shares[case.target] + share, multiplier + share * own);
        }
        let residuals = summary.normal_residual(&beta, &shares)?;
        let (squares, penalties) = (summary.squares(), self.penalties());
        let scale = (cases.len() as f64).sqrt();
        // Both sides are multiplied by ‖x‖, which leaves out a constant column.
        let is_small = |j: usize| {
            let (norm, mean, a) = (squares[j].sqrt(), summary.means[j], penalties[j]);
            let terms = scale * squares[j] + sizes[0] * mean.abs() * norm + sizes[1] * a;
            let slope = residuals[j] + multiplier * mean - a * shrunk[j];
            slope.abs() * norm <= GRADIENT_TOLERANCE * terms
        };
        Ok((0..shape.features).all(is_small))
    }
}

fn by_alpha(
    cases: &[Case],
    solve: impl FnMut(&[Case]) -> Result<Vec<Solution>>,
) -> Result<Vec<Solution>> {
    by_group(cases, |case| case.alpha.to_bits(), solve)
}
