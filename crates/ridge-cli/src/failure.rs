//! Errors in the command's terms, and the exit status.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::anyhow;
use ridge::cause::{Obstacle, Setting};
use ridge::{Array, Error};
use ridge_table::Training;

use crate::place::Place;
use crate::view::text::printable;

/// The options are at fault, and not the data.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Turns a panic into an error. A decoder's panic on a damaged file is caught on the way and
/// reported as such, so none is printed where it starts.
pub fn without_panics(run: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
    static LAST: Mutex<String> = Mutex::new(String::new());
    let last = || LAST.lock().unwrap_or_else(PoisonError::into_inner);
    panic::set_hook(Box::new(move |panic| *last() = panic.to_string().replace('\n', " ")));
    panic::catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(anyhow!("ridge {}; this is a bug, so please report it", last())))
}

/// Prints an error, and returns 2 for bad usage or 1 for bad data. A closed pipe is no failure.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {}", printable(&format!("{error:#}")));
    let usage =
        error.is::<Usage>() || error.downcast_ref().is_some_and(ridge_table::Error::is_usage);
    ExitCode::from(if usage { 2 } else { 1 })
}

/// Puts an error of the library, which knows only positions, in terms of columns, lines and options.
pub fn reworded(error: anyhow::Error, table: &Training) -> anyhow::Error {
    let Some(cause) = error.downcast_ref::<Error>() else { return error };
    let name = |array: &Array, column: &usize| {
        let names = match array {
            Array::X => table.encoding().feature_names(),
            Array::Y => table.encoding().targets().to_vec(),
        };
        format!("{:?}", names[(*column).min(names.len() - 1)])
    };
    let line =
        |row: &usize| Place::of_row(table, *row).map_or("a row".into(), |at| format!("line {at}"));
    let usage = |text: String| anyhow!(Usage(text));
    match cause {
        Error::NotFinite { array, row, column, value } => anyhow!(
            "{}: {} comes to {value}; correct the cell, or lower --poly",
            line(row),
            name(array, column)
        ),
        Error::OutOfRange { array, column, size } => anyhow!(
            "the values of {} are too {size} to square; change its unit{}",
            name(array, column),
            if *array == Array::X { ", lower --poly, or leave it out with --drop" } else { "" }
        ),
        Error::Weight { row, value } => {
            anyhow!(
                "{}: the weight is {value}; --weights must be finite and not negative",
                line(row)
            )
        }
        Error::Parameter { name, value, requirement } => {
            let option = match name {
                Setting::Df => "--df".into(),
                Setting::Folds => "--folds".into(),
                Setting::TrainingSizes => "--points".into(),
                Setting::Rows => return error,
                other => other.to_string(),
            };
            usage(format!("{option} is {value}, but must be {requirement}"))
        }
        Error::NoSpectrum { what, because } => {
            let because = if *because == Obstacle::Solver {
                "with --positive or --bounds".into()
            } else {
                because.to_string()
            };
            usage(format!(
                "{what} is not available {because}; use --select kfold, --alpha or --lambda"
            ))
        }
        Error::IllConditioned { solver, alpha } => anyhow!(
            "the columns are so nearly dependent that the {solver} solver is not accurate at \
             α = {alpha:e}; use --solver auto, or a larger penalty"
        ),
        Error::NotConverged { solver, iterations, residual, tolerance } => anyhow!(
            "{solver} did not converge in {iterations} iterations: the relative residual is \
             {residual:.2e}, above {tolerance:.2e}; with --solver cg raise --max-iterations or \
             --tolerance, or else use a larger penalty"
        ),
        Error::Overlap { column, .. } => usage(format!(
            "--penalty-group: {} is in two groups; put it in one",
            name(&Array::X, column)
        )),
        Error::Tied { first, second } => usage(format!(
            "--ordered ties {} to {}, which is in another --penalty-group; put a whole run in one",
            name(&Array::X, first),
            name(&Array::X, second)
        )),
        Error::NoScore => anyhow!(
            "there are too few rows to choose a penalty by holding some out; \
             supply more, or give --alpha or --lambda"
        ),
        _ => error,
    }
}
