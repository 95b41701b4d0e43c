//! The problem that is left when some coefficients are held at given values.

use super::{Case, Problem, Solution, iterative};
use crate::design::Centre;
use crate::error::{Result, same_size};
use crate::linalg::Mat;
use crate::linalg::vector::{dot, pick};
use crate::objective::Objective;
use crate::plan::{Method, Purpose, Stop};
use crate::summary::{Moments, Products, Root, Summary};

impl Problem<'_> {
    /// The exact minimiser when each coefficient with a value in `held` must keep that value.
    pub fn solve_holding(&self, case: Case, held: &[Option<f64>]) -> Result<Solution> {
        same_size("held coefficients", self.shape().features, held.len())?;
        let (start, held): (Vec<f64>, Vec<bool>) =
            held.iter().map(|value| (value.unwrap_or(0.0), value.is_some())).unzip();
        self.solve_from(case, &start, &held)
    }

    /// The same, where an iteration begins at `start`.
    pub(super) fn solve_from(&self, case: Case, start: &[f64], held: &[bool]) -> Result<Solution> {
        let free: Vec<usize> = (0..held.len()).filter(|&j| !held[j]).collect();
        if free.is_empty() {
            return self.solution(case, start.to_vec());
        }
        if self.job.iterates_when_holding() {
            return Ok(
                iterative::solve(self, &[case], Stop::default(), Some((start, held)))?.remove(0)
            );
        }
        let mut beta: Vec<f64> =
            start.iter().zip(held).map(|(&value, &held)| if held { value } else { 0.0 }).collect();
        let solve = |by_root: bool| {
            let moments = self.moments_of(case.target, &beta, &free, by_root)?;
            let summary = Summary::new(&self.summary().context, None, moments)?.into();
            let (intercept, penalties) = (self.objective.intercept, pick(self.penalties(), &free));
            let objective = Objective { summary, intercept, penalties, standard: None };
            let rest = Problem::new(objective, Purpose::OneFit);
            // With no rows to refine with, the default would go from Cholesky straight to an SVD.
            let run = |method| Ok(rest.run(method, &[Case { target: 0, ..case }])?.remove(0));
            let methods = [Method::Cholesky, Method::Qr]
                .into_iter()
                .filter(|_| by_root && free.len() < rest.shape().rows);
            methods
                .map(run)
                .find(Result::is_ok)
                .unwrap_or_else(|| run(Method::Auto(Stop::default())))
        };
        // Without rows, the smaller problem cannot fetch the R factor when it finds that it needs it.
        let solution: Result<Solution> = solve(self.summary().has_root() || self.shape().wide);
        let solution = solution
            .or_else(|error| if error.is_failure_of_route() { solve(true) } else { Err(error) })?;
        free.iter().zip(solution.coefficients).for_each(|(&j, value)| beta[j] = value);
        Ok(Solution::new(beta, solution.intercept, solution.mean_residual))
    }

    /// The moments of the `free` columns, and of the target y − X·`beta`.
    pub(super) fn moments_of(
        &self,
        target: usize,
        beta: &[f64],
        free: &[usize],
        by_root: bool,
    ) -> Result<Moments> {
        let (p, whole) = (self.shape().features, &self.summary().moments);
        let mut centre = Centre {
            origin: pick(&whole.centre.origin, free),
            offset: pick(&whole.centre.offset, free),
        };
        let mean = whole.centre.misfit(target, 0.0, beta);
        centre.origin.push(mean);
        centre.offset.push(whole.centre.misfit(target, mean, beta));
        let (products, target_squares) = if by_root {
            let root = self.summary().root()?;
            let z: Vec<f64> =
                root.rows.iter_rows().map(|row| row[p + target] - dot(&row[..p], beta)).collect();
            let (rest, squares) = (vec![root.rest[target]], root.rest[target] + dot(&z, &z));
            let parts = [root.rows.pick_columns(free), Mat::from_vec(z.len(), 1, z)?];
            (
                Products::Root(Root { rows: Mat::side_by_side(root.rows.rows(), &parts), rest }),
                squares,
            )
        } else {
            let all = self.summary().gram()?;
            let (cross, image) = (all.row(p + target), self.gram_times(beta)?);
            let mut gram = all.pick_rows(free).pick_columns(free);
            gram.push_row(&free.iter().map(|&j| cross[j] - image[j]).collect::<Vec<_>>());
            let squares = whole.squares[p + target] - 2.0 * dot(beta, cross) + dot(beta, &image);
            (Products::Gram(gram), squares.max(0.0))
        };
        let mut squares = pick(&whole.squares, free);
        squares.push(target_squares);
        let Moments { count, weight, .. } = *whole;
        Ok(Moments { features: free.len(), count, weight, centre, squares, products })
    }
}
