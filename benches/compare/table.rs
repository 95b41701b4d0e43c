//! Runs benchmarks through criterion, and gathers them in one table.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

use crate::problem::{Answer, Problem};

pub struct Table {
    criterion: Criterion,
    /// The work and the shape of the current group of rows.
    group: [String; 2],
    /// The time of the group's first row.
    first: Option<f64>,
    lines: Vec<String>,
}

impl Table {
    pub fn new(full: bool) -> Table {
        let (samples, milliseconds) = if full { (20, 2000) } else { (10, 400) };
        let criterion = Criterion::default()
            .sample_size(samples)
            .nresamples(2000)
            .warm_up_time(Duration::from_millis(milliseconds / 4))
            .measurement_time(Duration::from_millis(milliseconds))
            .configure_from_args();
        Table { criterion, group: Default::default(), first: None, lines: Vec::new() }
    }

    /// Starts a group of rows, whose times are compared with the first of them.
    pub fn group(&mut self, work: &str, on: &Problem) {
        self.group = [work.into(), format!("{}x{}", on.x.rows(), on.x.cols())];
        self.first = None;
    }

    /// Measures `run`, if the filter lets it through. A refusal takes the place of the figures.
    pub fn row(
        &mut self,
        on: &Problem,
        backend: &str,
        solver: &str,
        threads: usize,
        run: impl Fn() -> ridge::Result<Answer>,
    ) {
        let (mut outcome, mut times) = (None, Vec::new());
        let mut group = self.criterion.benchmark_group(self.group.join("/"));
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function(format!("{backend}/{solver}/{threads}"), |bencher| {
            outcome.get_or_insert_with(|| run().map(|answer| on.error(&answer)));
            bencher.iter_custom(|count| {
                let start = Instant::now();
                (0..count).for_each(|_| drop(black_box(run())));
                let elapsed = start.elapsed();
                times.push(elapsed.as_secs_f64() / count as f64);
                elapsed
            });
        });
        group.finish();
        let figures = match outcome {
            None => return,
            Some(Err(refusal)) => format!("refused: {refusal} | |"),
            Some(Ok(error)) => {
                times.sort_by(f64::total_cmp);
                let median = times[times.len() / 2];
                let relative = median / *self.first.get_or_insert(median);
                let time = format!("{:.3?}", Duration::from_secs_f64(median));
                format!("{time:>10} | {error:>7.0e} | {relative:>8.2}")
            }
        };
        let [work, shape] = &self.group;
        let names = format!("{work:<16} | {shape:<10} | {backend:<8} | {solver:<12}");
        self.lines.push(format!("| {names} | {threads:>7} | {figures} |"));
    }

    pub fn print(&self) {
        println!("\n{}\n", std::env::var("RIDGE_BENCH_MACHINE").unwrap_or_default());
        let names = "Work             | Shape      | Backend  | Solver      ";
        println!("| {names} | Threads |     Median |   Error | Relative |");
        println!("|---|---|---|---|--:|--:|--:|--:|\n{}\n", self.lines.join("\n"));
        println!("Error is the coefficients' relative distance from the exact ones.");
        println!("Relative is the time over that of the row above that has 1.00.");
    }
}
