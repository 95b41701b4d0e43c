//! A module for each subcommand.

mod fit;
mod learning_curve;
mod path;
mod predict;
mod saved;
mod score;

use std::num::NonZero;

use anyhow::Result;
use clap::CommandFactory;
use ridge_model::{Job, Options};
use ridge_table::Training;

use crate::args::{Cli, Command, ModelArgs, Show, TableArgs};
use crate::console::Console;
use crate::failure;
use crate::output;
use crate::view::document::Document;
use crate::view::summary::{self, Limits};

pub fn run(cli: &Cli, console: &Console) -> Result<()> {
    if let Some(threads) = cli.threads {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        rayon::ThreadPoolBuilder::new().num_threads(threads.min(cores)).build_global()?;
    }
    match &cli.command {
        Command::Fit(args) => fit::run(args, console),
        Command::Predict(args) => predict::run(args, console),
        Command::Score(args) => score::run(args, console),
        Command::Show(args) => show(args, console),
        Command::Path(args) => path::run(args, console),
        Command::LearningCurve(args) => learning_curve::run(args, console),
        Command::Completions(args) => {
            // clap_complete panics if it cannot write, as on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(args.shell, &mut Cli::command(), "ridge", &mut script);
            output::bytes(None, script)
        }
    }
}

/// Reads the table, and hands `work` the job.
fn with_job(
    (table, model): (&TableArgs, &ModelArgs),
    options: &Options,
    console: &Console,
    work: impl FnOnce(&Job<'_>) -> Result<()>,
) -> Result<()> {
    let (reading, ridge) = (options.reading()?, model.ridge()?.progress(console.progress.clone()));
    let table = &Training::read_all(&table.data, &reading, &console.reading())?;
    table.notices().iter().for_each(|notice| console.notice(notice));
    console.working("fitting");
    let run = || {
        let job = Job::new(table, options, ridge)?;
        job.notices.iter().for_each(|notice| console.notice(notice));
        work(&job)
    };
    run().map_err(|error| failure::reworded(error, table))
}

fn show(args: &Show, console: &Console) -> Result<()> {
    let file = saved::load(&args.model)?;
    console.stop();
    if args.listing.json {
        return output::json(None, file.summary());
    }
    let mut page = Document::default();
    page.heading(summary::title(file.summary(), file.encoding()));
    summary::fit(&mut page, file.summary(), file.encoding(), Limits::terminal(args.listing.all));
    output::bytes(None, page.text())
}
