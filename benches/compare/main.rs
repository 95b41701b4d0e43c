//! Backends and solvers against each other. `cargo xtask bench` runs this.

mod bare;
mod problem;
mod table;

use std::env;
use std::sync::Arc;

use ridge::solver::Solver;
use ridge::solver::{Auto, Cg, Cholesky, Eigen, Qr, Svd};
use ridge::{Criterion, Grid, Penalty, Ridge};

use problem::{Answer, Problem};
use table::Table;

const ALPHA: f64 = 1.0;

/// Add a solver here.
fn solvers() -> Vec<Arc<dyn Solver>> {
    vec![
        Arc::new(Auto),
        Arc::new(Cholesky),
        Arc::new(Eigen),
        Arc::new(Qr),
        Arc::new(Svd),
        Arc::new(Cg::default()),
    ]
}

type Task = fn(Ridge, &Problem) -> ridge::Result<Answer>;

const TASKS: [(&str, Task); 3] = [
    ("fit", |ridge, on| Ok(Answer::of(&ridge.fit(&on.x, &on.y)?.into_inner()))),
    ("path", |ridge, on| path(ridge, on, 100)),
    ("leave-one-out", |ridge, on| {
        let ridge = ridge.criterion(Criterion::LeaveOneOut).grid(grid(100));
        Ok(Answer::of(&ridge.fit(&on.x, &on.y)?.into_inner()))
    }),
];

fn grid(count: usize) -> Grid {
    Grid::alpha_range(0.1, 1e5, count)
}

fn path(ridge: Ridge, on: &Problem, count: usize) -> ridge::Result<Answer> {
    Ok(Answer::of(&ridge.into_path(grid(count)).fit(&on.x, &on.y)?.models()[0]))
}

fn main() {
    let full = env::var_os("RIDGE_BENCH_FULL").is_some();
    let scale = env::var("RIDGE_BENCH_SCALE").map_or(Ok(1.0), |scale| scale.parse::<f64>());
    let scale = scale.expect("--scale takes a number");
    let problem = |rows: usize, cols| Problem::new(442.max((rows as f64 * scale) as usize), cols);
    let mut table = Table::new(full);

    backends_and_solvers(&mut table, &Problem::new(442, 10), &[1]);
    let all = rayon::current_num_threads();
    let threads = if all > 1 { vec![1, all] } else { vec![1] };
    let shapes = [(20_000, 100), (500_000, 20), (10_000, 500)];
    for &(rows, cols) in &shapes[..if full { 3 } else { 1 }] {
        backends_and_solvers(&mut table, &problem(rows, cols), &threads);
    }
    for (rows, cols) in [(200_000, 100), (20_000, 500)] {
        against_bare_kernels(&mut table, &problem(rows, cols), &threads);
    }
    sweep_by_threads(&mut table, &problem(2000, 200), all);
    table.print();
}

fn backends_and_solvers(table: &mut Table, on: &Problem, threads: &[usize]) {
    for ((name, task), &threads) in TASKS.iter().flat_map(|t| threads.iter().map(move |n| (t, n))) {
        table.group(name, on);
        for backend in ridge::backends() {
            for solver in solvers() {
                let ridge = Ridge::new(Penalty::Alpha(ALPHA)).threads(threads);
                let ridge = ridge.backend(backend.clone()).solver(solver.clone());
                table.row(on, backend.name(), solver.name(), threads, || task(ridge.clone(), on));
            }
        }
    }
}

/// What a whole fit costs beyond the heavy steps alone, in the same library.
fn against_bare_kernels(table: &mut Table, on: &Problem, threads: &[usize]) {
    for ((name, bare), &threads) in
        bare::FITS.iter().flat_map(|f| threads.iter().map(move |n| (f, n)))
    {
        let backend = ridge::backend_named(name).expect("every backend is enabled");
        let ridge = Ridge::new(Penalty::Alpha(ALPHA)).backend(backend).threads(threads);
        table.group("overhead", on);
        table.row(on, name, "bare kernels", threads, || {
            Ok(Answer { alpha: ALPHA, intercept: 0.0, coefficients: bare(on, threads) })
        });
        table.row(on, name, "auto", threads, || {
            Ok(Answer::of(&ridge.fit(&on.x, &on.y)?.into_inner()))
        });
    }
}

/// The grid is long enough for the sweep, and not the factorisation, to take the time.
fn sweep_by_threads(table: &mut Table, on: &Problem, all: usize) {
    table.group("sweep of 10000 α", on);
    for threads in (1..=all).filter(|&count| count.is_power_of_two() || count == all) {
        let ridge = Ridge::auto().threads(threads);
        table.row(on, "faer", "auto", threads, || path(ridge.clone(), on, 10_000));
    }
}
