//! The `ridge` command.
//!
//! `args` checks the arguments, `commands` has a module for each subcommand, and `plot`, `view` and
//! `output` present what `ridge_model` found.

// Each module uses only those before it. Blank lines keep rustfmt from sorting them.
mod text;

mod failure;

mod console;

mod output;

mod args;

mod plot;

mod view;

mod commands;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let cli = args::Cli::parse();
    let console = console::Console::new(cli.quiet);
    let outcome = failure::without_panics(|| commands::run(&cli, &console));
    console.stop();
    outcome.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
