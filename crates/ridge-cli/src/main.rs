//! The `ridge` command.
//!
//! `args` checks the arguments, `commands` has a module for each subcommand, and `view`, `plot` and
//! `output` present what `ridge_model` found.

mod args;
mod commands;
mod console;
mod failure;
mod output;
mod plot;
mod view;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let cli = args::Cli::parse();
    let console = console::Console::new(cli.quiet);
    let outcome = failure::without_panics(|| commands::run(&cli, &console));
    console.stop();
    outcome.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
