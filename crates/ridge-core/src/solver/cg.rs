//! Preconditioned conjugate gradients, written against the public [`Problem`] alone.

use super::{Case, Depth, Problem, Shape, Solution, Solver, by_group};
use crate::error::{Error, Result, positive};
use crate::linalg::vector::{add_scaled, dot, norm, times};

/// Conjugate gradients: one threaded pass over the rows per step, and O(p) memory.
///
/// It ends with a relative residual under `tolerance`, or with an error. Along a path each α
/// starts from the solution for the next larger one. At α = 0 with dependent columns it finds a
/// least-squares solution, which need not be the limit of α → 0.
#[derive(Clone, Copy, Debug)]
pub struct Cg {
    /// The bound on ‖Xᵀy − (XᵀX + αA)β‖ / ‖Xᵀy‖. The default is 1e-10.
    pub tolerance: f64,
    /// The most steps for one solve. The default is 1,000 and ten for each feature.
    pub max_iterations: Option<usize>,
}

impl Default for Cg {
    fn default() -> Self {
        Cg { tolerance: 1e-10, max_iterations: None }
    }
}

impl Solver for Cg {
    fn name(&self) -> &'static str {
        "cg"
    }

    fn solve(&self, problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
        positive("the tolerance", self.tolerance)?;
        let zeros = vec![0.0; problem.shape().features];
        let mut lever = (f64::NAN, zeros.clone());
        by_group(
            cases,
            |case| case.target as u64,
            |path| {
                let mut beta = zeros.clone();
                let solve = |&case: &Case| {
                    let kappa = problem.kappa(case.alpha);
                    let apart =
                        kappa > 0.0 && case.alpha > 0.0 && keeps_means_apart(problem, kappa);
                    let system = System::new(problem, case.alpha, if apart { 0.0 } else { kappa });
                    let mut iterations =
                        system.solve(self, &system.right_side(case)?, &mut beta)?;
                    let mut solution = if apart {
                        if std::mem::replace(&mut lever.0, case.alpha) != case.alpha {
                            iterations +=
                                system.solve(self, problem.feature_means(), &mut lever.1)?;
                        }
                        problem.linear_solution(case, beta.clone(), &lever.1)?
                    } else {
                        problem.solution(case, beta.clone())?
                    };
                    solution.iterations = iterations;
                    Ok(solution)
                };
                path.iter().map(solve).collect()
            },
        )
    }

    fn depth(&self, _shape: Shape, _one_fit: bool) -> Depth {
        Depth::Marginals
    }

    fn is_plain_ridge(&self) -> bool {
        true
    }
}

/// κx̄x̄ᵀ would swamp the residual, so it stays outside wherever XᵀX + αA is sure to be invertible.
/// Where means are large it does so even if that rests on unpenalised columns being independent.
fn keeps_means_apart(problem: &Problem<'_>, kappa: f64) -> bool {
    let (means, squares, penalties) =
        (problem.feature_means(), problem.squares(), problem.penalties());
    let is_large = |j: usize| squares[j] > 0.0 && kappa * means[j].powi(2) > 1e4 * squares[j];
    let large = (0..means.len()).any(is_large);
    penalties.iter().zip(squares).all(|(&a, &square)| a > 0.0 || (large && square > 0.0))
}

/// XᵀX + αA + κx̄x̄ᵀ.
pub(super) struct System<'a> {
    problem: &'a Problem<'a>,
    shifts: Vec<f64>,
    kappa: f64,
    /// The inverse of the preconditioner's diagonal; 0 for a coefficient that is held.
    steps: Vec<f64>,
    /// One over the norm of each column, so that small columns count in the residual too.
    units: Vec<f64>,
}

impl<'a> System<'a> {
    pub fn new(problem: &'a Problem<'a>, alpha: f64, kappa: f64) -> Self {
        let (shape, penalties) = (problem.shape(), problem.penalties());
        let shifts: Vec<f64> = penalties.iter().map(|a| alpha * a).collect();
        let inverse = |value: f64| if value > 0.0 { value.recip() } else { 0.0 };
        let diagonal = |j: usize| {
            problem.squares()[j] + shifts[j] + kappa * problem.feature_means()[j].powi(2)
        };
        let jacobi: Vec<f64> = (0..shape.features).map(|j| inverse(diagonal(j))).collect();
        // With A as preconditioner the steps never enter the null space of X. That finds the
        // limit of α → 0, and keeps wide data's many equal eigenvalues together.
        let by_penalty = (alpha == 0.0 || shape.wide) && penalties.iter().all(|&a| a > 0.0);
        let units = jacobi.iter().map(|value| value.sqrt()).collect();
        let steps = if by_penalty { penalties.iter().map(|a| a.recip()).collect() } else { jacobi };
        System { problem, shifts, kappa, steps, units }
    }

    /// Leaves the coefficients for which `held` is true where they start.
    pub fn holding(mut self, held: impl Fn(usize) -> bool) -> Self {
        for j in (0..self.steps.len()).filter(|&j| held(j)) {
            (self.steps[j], self.units[j]) = (0.0, 0.0);
        }
        self
    }

    pub fn right_side(&self, case: Case) -> Result<Vec<f64>> {
        let mut right = self.problem.cross(case.target)?.to_vec();
        let mean = self.problem.target_means()[case.target];
        add_scaled(&mut right, self.kappa * mean, self.problem.feature_means());
        Ok(right)
    }

    fn times(&self, v: &[f64]) -> Result<Vec<f64>> {
        let mut image = self.problem.gram_times(v)?;
        image
            .iter_mut()
            .zip(v)
            .zip(&self.shifts)
            .for_each(|((image, v), shift)| *image += shift * v);
        if self.kappa > 0.0 {
            let means = self.problem.feature_means();
            add_scaled(&mut image, self.kappa * dot(means, v), means);
        }
        Ok(image)
    }

    /// The norm of a residual as it is, and on unit-norm columns.
    fn norms(&self, residual: &[f64]) -> [f64; 2] {
        let sums =
            residual.iter().zip(&self.units).fold([0.0; 2], |[plain, scaled], (r, &unit)| {
                [plain + if unit > 0.0 { r * r } else { 0.0 }, scaled + (r * unit).powi(2)]
            });
        sums.map(f64::sqrt)
    }

    /// Moves `x` to the solution, and returns the number of steps.
    pub fn solve(&self, settings: &Cg, right: &[f64], x: &mut [f64]) -> Result<usize> {
        let Cg { tolerance, max_iterations } = *settings;
        let limit = max_iterations.unwrap_or(1000 + 10 * x.len());
        let (mut iterations, mut best, mut whole) = (0, f64::INFINITY, self.norms(right));
        // The updated residual drifts, so each run ends by computing the true one.
        loop {
            let mut residual = right.to_vec();
            if norm(x) > 0.0 {
                add_scaled(&mut residual, -1.0, &self.times(x)?);
            }
            if whole[0] == 0.0 {
                whole = self.norms(&residual);
            }
            let relative = |residual: &[f64]| {
                let [plain, scaled] = self.norms(residual);
                if plain == 0.0 { 0.0 } else { (plain / whole[0]).max(scaled / whole[1]) }
            };
            let now = relative(&residual);
            if now <= tolerance {
                return Ok(iterations);
            }
            if iterations >= limit || now >= best || now.is_nan() {
                return Err(Error::NotConverged {
                    solver: "cg",
                    iterations,
                    residual: now,
                    tolerance,
                });
            }
            best = now;
            let mut direction = times(&residual, &self.steps);
            let mut energy = dot(&residual, &direction);
            while iterations < limit {
                let image = self.times(&direction)?;
                let length = energy / dot(&direction, &image);
                if !(length.is_finite() && length > 0.0) {
                    break;
                }
                iterations += 1;
                add_scaled(x, length, &direction);
                add_scaled(&mut residual, -length, &image);
                if relative(&residual) <= 0.9 * tolerance {
                    break;
                }
                let descent = times(&residual, &self.steps);
                let previous = std::mem::replace(&mut energy, dot(&residual, &descent));
                let turn = energy / previous;
                direction.iter_mut().zip(descent).for_each(|(d, descent)| *d = descent + turn * *d);
            }
        }
    }
}
