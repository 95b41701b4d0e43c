//! The route of conjugate gradients for all the cases of a sparse problem together.
//!
//! Tall data solves (XᵀX + αA)β = Xᵀy with a lane for each case, scaled by its diagonal. Wide data
//! solves (K + αI)a = y with a lane for each target, and all values of α share one Krylov space.

use super::{Problem, Solution};
use crate::data::Sparse;
use crate::design::{Lines, Panel, Source};
use crate::error::{Error, Result};
use crate::linalg::lockstep::{self, Block, Equations, LANES, Lanes, Octet, lane, lanes, sweep};
use crate::linalg::vector::{add_scaled, dot, largest, order_by, scale, smallest};
use crate::linalg::{Mat, Threads};
use crate::objective::{Case, Intercept};
use crate::plan::Purpose;
use crate::plan::limits::{FOLD_RESIDUAL, SHIFTED_CELLS};

/// Rounding keeps a relative residual above about this.
const LEAST_RESIDUAL: f64 = 1e-15;
/// A first goal, at which the solution is close enough to give the size for the true one.
const ROUGH_RESIDUAL: f64 = 1e-4;
/// The updated residual drifts, so the true one may be this many times its goal, in energy.
const DRIFT: f64 = 4.0;
const UNSUITED: Error = Error::IllConditioned { solver: "cg", alpha: 0.0 };

/// S − l·rᵀ − c·lᵀ, where S sums the lines, and the other terms centre it.
struct Operator<'a> {
    threads: &'a Threads,
    lines: Lines<'a>,
    left: Vec<f64>,
    right: Vec<f64>,
    /// c, which is empty where S − l·rᵀ is symmetric already.
    coupling: Vec<f64>,
}

/// The product of `vector` with each lane of `block`.
fn along(vector: &[f64], block: &Block) -> Lanes {
    let (mut rows, mut entry) = (vector.iter(), 0.0);
    block.sums(
        #[inline(always)]
        |cell, group, sum| {
            entry = if group == 0 { rows.next().map_or(0.0, |&entry| entry) } else { entry };
            sum.plus(Octet::splat(entry), block.cells[cell])
        },
    )
}

/// One block of equations: the operator plus α times a diagonal, with an α for each lane.
struct System<'a, Goal> {
    operator: &'a Operator<'a>,
    sums: Vec<Block>,
    alphas: Lanes,
    diagonal: &'a [f64],
    preconditioner: Option<Block>,
    goal: Goal,
}

impl<Goal: Fn(usize, &Block) -> Lanes> Equations for System<'_, Goal> {
    fn times(&mut self, v: &Block, out: &mut Block) -> Result<Lanes> {
        let System { operator, sums, alphas, diagonal, .. } = self;
        operator.lines.add_products(operator.threads, v, None, sums)?;
        let Operator { left, right, coupling, .. } = operator;
        let (centring, mut row) = (along(right, v), usize::MAX);
        let level = if coupling.is_empty() { Lanes::default() } else { along(left, v) };
        Ok(sweep(
            v.cells.len(),
            v.width,
            #[inline(always)]
            |cell, group, curvature| {
                row = row.wrapping_add(usize::from(group == 0));
                let shift = alphas[group].zip(Octet::splat(diagonal[row]), |alpha, a| alpha * a);
                let mut image = Octet::default()
                    .plus(Octet::splat(-left[row]), centring[group])
                    .plus(Octet::splat(-coupling.get(row).unwrap_or(&0.0)), level[group]);
                for sum in sums.iter_mut() {
                    image = image.zip(std::mem::take(&mut sum.cells[cell]), |a, b| a + b);
                }
                out.cells[cell] = image.plus(shift, v.cells[cell]);
                curvature.plus(out.cells[cell], v.cells[cell])
            },
        ))
    }

    fn preconditioner(&self) -> Option<&Block> {
        self.preconditioner.as_ref()
    }

    fn goal(&self, shift: usize, x: &Block) -> Lanes {
        (self.goal)(shift, x)
    }
}

impl<Goal: Fn(usize, &Block) -> Lanes> System<'_, Goal> {
    /// The solution for each of `shifts`, checked by its true residual. It spends `steps`.
    fn solve(mut self, sides: &Block, shifts: &[f64], steps: &mut Steps) -> Result<Vec<Block>> {
        let (found, taken) = lockstep::solve(&mut self, sides.clone(), shifts, steps.left)?;
        (steps.left, steps.longest) = (steps.left - taken, steps.longest.max(taken));
        let found = found.ok_or(UNSUITED)?;
        // The residual is linear, so one product tests the sum of all, each in units of its goal.
        let [mut sum, mut rest, mut image] = [(); 3].map(|()| sides.zeroed());
        for (number, (x, &shift)) in found.iter().zip(shifts).enumerate() {
            let goal = self.goal(number, x);
            let unit =
                lanes(|k| if lane(&goal, k) > 0.0 { lane(&goal, k).sqrt().recip() } else { 0.0 });
            sweep(
                x.cells.len(),
                x.width,
                #[inline(always)]
                |cell, group, unused| {
                    let side = sides.cells[cell].plus(Octet::splat(-shift), x.cells[cell]);
                    sum.cells[cell] = sum.cells[cell].plus(unit[group], x.cells[cell]);
                    rest.cells[cell] = rest.cells[cell].plus(unit[group], side);
                    unused
                },
            );
        }
        self.times(&sum, &mut image)?;
        let energy = sides.sums(|cell, _, sum| {
            let r = rest.cells[cell].zip(image.cells[cell], |b, image| b - image);
            let scales =
                self.preconditioner.as_ref().map_or(Octet::splat(1.0), |all| all.cells[cell]);
            sum.plus(r.zip(scales, |r, scale| r * scale), r)
        });
        let is_solved = (0..LANES).all(|k| lane(&energy, k) <= DRIFT * shifts.len() as f64);
        if is_solved { Ok(found) } else { Err(UNSUITED) }
    }
}

/// The steps that are left for all the blocks, and the most that one took.
struct Steps {
    left: usize,
    longest: usize,
}

/// The energy at which a lane is solved, from its energy at the start and the one that bounds
/// its error by the tolerance. A fold is asked only for a small residual.
fn goal(problem: &Problem<'_>, start: f64, bounding: f64) -> f64 {
    match problem.job.purpose {
        Purpose::Fold(_) => FOLD_RESIDUAL.powi(2) * start,
        _ if bounding > 0.0 => bounding.max(LEAST_RESIDUAL.powi(4) * start),
        _ => ROUGH_RESIDUAL.powi(2) * start,
    }
}

/// Runs `work` on the rows, which are sparse and in memory. Without an intercept they are not
/// centred, which large means rule out.
fn with_rows<T>(
    problem: &Problem<'_>,
    work: impl FnOnce(&Sparse<'_>, &[f64], Panel<'_>) -> Result<T>,
) -> Result<T> {
    let rows = problem.summary().rows("iteration")?;
    let run = |panel: Panel<'_>| {
        let (x, mean) = rows.sparse_parts(&panel).ok_or(UNSUITED)?;
        match problem.objective.intercept {
            Intercept::Free => work(x, mean, panel),
            Intercept::None if mean == problem.feature_means() => {
                work(x, &vec![0.0; mean.len()], panel)
            }
            _ => Err(UNSUITED),
        }
    };
    rows.source.in_memory(run).unwrap_or(Err(UNSUITED))
}

/// `limit` is the most steps of all the blocks together.
pub(super) fn solve(problem: &Problem<'_>, cases: &[Case], limit: usize) -> Result<Vec<Solution>> {
    let (mut steps, mut betas) = (Steps { left: limit, longest: 0 }, vec![Vec::new(); cases.len()]);
    if cases.iter().any(|case| case.alpha == 0.0) {
        return Err(UNSUITED);
    }
    with_rows(problem, |x, mean, panel| {
        if !problem.shape().wide {
            let (threads, mut left) = (&problem.summary().context.threads, mean.to_vec());
            scale(&mut left, problem.summary().moments.weight);
            let operator = Operator {
                threads,
                lines: Lines::rows(x, panel),
                left,
                right: mean.into(),
                coupling: Vec::new(),
            };
            // Lanes end together if their α are alike.
            let order = order_by(cases.len(), &|a, b| cases[a].alpha.total_cmp(&cases[b].alpha));
            for some in blocks(&order) {
                let found = primal(
                    problem,
                    &operator,
                    &Vec::from_iter(some.iter().map(|&k| cases[k])),
                    &mut steps,
                )?;
                some.iter().zip(found.iter_rows()).for_each(|(&k, beta)| betas[k] = beta.into());
            }
            return Ok(());
        }
        let dual = Dual::new(problem, x, panel);
        dual.each(cases, &mut steps, |numbers, a| {
            let found =
                dual.operator.lines.coefficients(dual.operator.threads, a, numbers.len())?;
            numbers.iter().zip(found).for_each(|(&k, beta)| betas[k] = beta);
            Ok(())
        })
    })?;
    let one =
        |(&case, beta)| Ok(Solution { iterations: steps.longest, ..problem.solution(case, beta)? });
    cases.iter().zip(betas).map(one).collect()
}

/// Runs of up to [`LANES`], as even as whole octets allow.
fn blocks<T>(all: &[T]) -> std::slice::Chunks<'_, T> {
    all.chunks(all.len().div_ceil(all.len().div_ceil(LANES)).next_multiple_of(8))
}

fn primal(
    problem: &Problem<'_>,
    operator: &Operator<'_>,
    cases: &[Case],
    steps: &mut Steps,
) -> Result<Mat> {
    let (summary, penalties, count) = (problem.summary(), problem.penalties(), cases.len());
    let uncentred =
        f64::from(problem.objective.intercept == Intercept::None) * summary.moments.weight;
    let (p, means) = (penalties.len(), problem.feature_means());
    let squares =
        Vec::from_iter((0..p).map(|j| summary.squares()[j] + uncentred * means[j] * means[j]));
    let crosses =
        cases.iter().map(|case| summary.cross(case.target)).collect::<Result<Vec<_>>>()?;
    let side = |j, k: usize| {
        crosses[k][j] + uncentred * means[j] * problem.target_means()[cases[k].target]
    };
    let inverse = |j: usize, k: usize| {
        if squares[j] > 0.0 { (squares[j] + cases[k].alpha * penalties[j]).recip() } else { 0.0 }
    };
    let (sides, scales) = (Block::from_fn(p, count, side), Block::from_fn(p, count, inverse));
    let start = sides.sums(|cell, _, sum| {
        sum.plus(sides.cells[cell].zip(scales.cells[cell], |b, scale| b * scale), sides.cells[cell])
    });
    // M ≥ μP, where μ is the least share that αA has of the diagonal, so the error is within √(rᵀP⁻¹r)/μ.
    let grade = largest(squares.iter().zip(penalties).map(|(square, a)| square / a));
    let reach = |k: usize| 2.5 * problem.job.tolerance() / (1.0 + grade / cases[k].alpha);
    if !matches!(problem.job.purpose, Purpose::Fold(_))
        && smallest((0..count).map(reach)) < LEAST_RESIDUAL
    {
        return Err(UNSUITED);
    }
    let goal = |_, x: &Block| {
        let size = x.sums(|cell, _, sum| {
            sum.plus(
                x.cells[cell].zip(Octet::splat(squares[cell / x.width]), |x, square| x * square),
                x.cells[cell],
            )
        });
        lanes(|k| {
            if k < count {
                goal(problem, lane(&start, k), reach(k).powi(2) * lane(&size, k))
            } else {
                0.0
            }
        })
    };
    let system = System {
        operator,
        sums: operator.lines.sums(operator.threads, &sides),
        alphas: lanes(|k| cases.get(k).map_or(0.0, |case| case.alpha)),
        diagonal: penalties,
        preconditioner: Some(scales),
        goal,
    };
    Ok(system.solve(&sides, &[0.0], steps)?[0].vectors(count))
}

/// K = XA⁻¹Xᵀ over rows that are multiplied by √w.
struct Dual<'a> {
    problem: &'a Problem<'a>,
    operator: Operator<'a>,
    roots: Vec<f64>,
    panel: Panel<'a>,
}

impl<'a> Dual<'a> {
    /// Centring is P = I − uuᵀ, where u = √w/√n, and PSP = S − u(Su)ᵀ − (PSu)uᵀ. The last term meets
    /// only rounding, but frequent words magnify that, and without it the iteration stalls.
    fn new(problem: &'a Problem<'a>, x: &Sparse<'_>, panel: Panel<'a>) -> Self {
        let (summary, is_free) =
            (problem.summary(), problem.objective.intercept == Intercept::Free);
        let roots = Vec::from_iter((0..panel.len).map(|i| panel.weight(i).sqrt()));
        let weight = |j: usize| {
            if is_free && summary.squares()[j] == 0.0 {
                0.0
            } else {
                problem.penalties()[j].recip()
            }
        };
        let (lines, mut left) = (Lines::columns(x, panel, |i| roots[i], weight), roots.clone());
        scale(&mut left, f64::from(is_free) / summary.moments.weight.sqrt());
        let right = lines.times(&left);
        let mut coupling = right.clone();
        add_scaled(&mut coupling, -dot(&left, &right), &left);
        let operator = Operator { threads: &summary.context.threads, lines, left, right, coupling };
        Dual { problem, operator, roots, panel }
    }

    /// Shows `visit` the numbers of some cases, and a block with their a, until all have been shown.
    fn each(
        &self,
        cases: &[Case],
        steps: &mut Steps,
        mut visit: impl FnMut(&[usize], &Block) -> Result<()>,
    ) -> Result<()> {
        let order = order_by(cases.len(), &|a, b| {
            cases[a].target.cmp(&cases[b].target).then(cases[a].alpha.total_cmp(&cases[b].alpha))
        });
        let mut paths = Vec::from_iter(order.chunk_by(|&a, &b| cases[a].target == cases[b].target));
        let alphas = |path: &[usize]| Vec::from_iter(path.iter().map(|&k| cases[k].alpha));
        // Targets share their shifts only along one grid. Otherwise each case has a lane.
        if paths.iter().any(|path| alphas(path) != alphas(paths[0])) {
            paths = order.chunks(1).collect();
        }
        let at_once = (SHIFTED_CELLS / (2 * LANES * self.roots.len())).max(1);
        for paths in blocks(&paths) {
            for first in (0..paths[0].len()).step_by(at_once) {
                let places = first..paths[0].len().min(first + at_once);
                let least = Vec::from_iter(paths.iter().map(|path| cases[path[first]]));
                let shifts = Vec::from_iter(
                    places.clone().map(|place| cases[paths[0][place]].alpha - least[0].alpha),
                );
                for (place, mut a) in places.zip(self.solve(&least, &shifts, steps)?) {
                    // The rows that a goes on to meet are not centred, so it must be clear of u.
                    let level = along(&self.operator.left, &a);
                    for (row, u) in a.cells.chunks_mut(a.width).zip(&self.operator.left) {
                        row.iter_mut()
                            .zip(level)
                            .for_each(|(a, level)| *a = a.plus(Octet::splat(-u), level));
                    }
                    visit(&Vec::from_iter(paths.iter().map(|path| path[place])), &a)?;
                }
            }
        }
        Ok(())
    }

    fn solve(&self, cases: &[Case], shifts: &[f64], steps: &mut Steps) -> Result<Vec<Block>> {
        let (problem, n, count) = (self.problem, self.roots.len(), cases.len());
        let (p, centre) = (problem.shape().features, &problem.summary().moments.centre);
        let side = |i: usize, k: usize| {
            let (t, y) =
                (cases[k].target, self.panel.data.y.get(self.panel.row(i), cases[k].target));
            let is_free = problem.objective.intercept == Intercept::Free;
            self.roots[i]
                * if is_free { (y - centre.origin[p + t]) - centre.offset[p + t] } else { y }
        };
        let (sides, alphas) = (
            Block::from_fn(n, count, side),
            lanes(|k| cases.get(k).map_or(0.0, |case| case.alpha)),
        );
        let (start, tolerance) = (sides.dots(&sides), problem.job.tolerance());
        let grades = problem.objective.grades();
        let top = grades.iter().sum::<f64>() / n as f64 + largest(grades);
        // In the norm of A the error of β is within ‖r‖/2√α, and its size is √(aᵀy − αaᵀa).
        // Where α dwarfs K that cancels, but then the fit is within rounding of a single step.
        let goal = |shift: usize, a: &Block| {
            let (along, squares) = (a.dots(&sides), a.dots(a));
            lanes(|k| {
                let alpha = lane(&alphas, k) + shifts[shift];
                let size =
                    (lane(&along, k) - alpha * lane(&squares, k)).max(1e-10 * lane(&along, k));
                let goal = goal(problem, lane(&start, k), alpha * size * tolerance * tolerance);
                // Repeated rows make a huge at a tiny α. A fold goes no further than its rounding.
                let rounding = (32.0 * f64::EPSILON * top).powi(2) * lane(&squares, k);
                if matches!(problem.job.purpose, Purpose::Fold(_)) {
                    goal.max(rounding)
                } else {
                    goal
                }
            })
        };
        let (operator, diagonal) = (&self.operator, &vec![1.0; n]);
        let sums = operator.lines.sums(operator.threads, &sides);
        System { operator, sums, alphas, diagonal, preconditioner: None, goal }
            .solve(&sides, shifts, steps)
    }
}

/// For a fold of wide data: what each case predicts for each of the `held_out` rows, less the mean
/// of its target. That takes no coefficients, which are far more.
pub(super) fn predict(
    problem: &Problem<'_>,
    cases: &[Case],
    limit: usize,
    held_out: &Source<'_>,
) -> Result<Mat> {
    if cases.iter().any(|case| case.alpha == 0.0) {
        return Err(UNSUITED);
    }
    with_rows(problem, |x, _, panel| {
        let (dual, mut fits) =
            (Dual::new(problem, x, panel), Mat::zeros(held_out.rows(), cases.len()));
        let others =
            held_out.in_memory(|rows| Lines::columns(x, rows, |_| 1.0, |_| 0.0)).ok_or(UNSUITED)?;
        let (Operator { threads, lines, .. }, root) =
            (&dual.operator, problem.summary().moments.weight.sqrt());
        let uncentred = f64::from(problem.objective.intercept == Intercept::None);
        dual.each(cases, &mut Steps { left: limit, longest: 0 }, |numbers, a| {
            let (mut sums, centring) = (
                lines.sums(threads, &Block::zeros(fits.rows(), numbers.len())),
                along(&dual.operator.right, a),
            );
            lines.add_products(threads, a, Some(&others), &mut sums)?;
            for (k, &case) in numbers.iter().enumerate() {
                let level = lane(&centring, k) / root
                    + uncentred * problem.target_means()[cases[case].target];
                for i in 0..fits.rows() {
                    let parts = sums.iter().map(|sum| lane(&sum.cells[i * sum.width..], k));
                    fits[(i, case)] = parts.sum::<f64>() - level;
                }
            }
            Ok(())
        })?;
        Ok(fits)
    })
}
