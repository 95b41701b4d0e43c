//! Errors in the command's terms, and the exit status.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::anyhow;
use ridge_table::Training;

use crate::text::printable;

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
    let usage = error.is::<Usage>()
        || error.downcast_ref().is_some_and(ridge_model::Error::is_usage)
        || error.downcast_ref().is_some_and(ridge_table::Error::is_usage);
    ExitCode::from(if usage { 2 } else { 1 })
}

/// Puts an error of a fit, which knows only positions, in terms of columns, lines and options.
pub fn reworded(error: anyhow::Error, table: &Training) -> anyhow::Error {
    let cause = error
        .downcast::<ridge::Error>()
        .map(Into::into)
        .or_else(anyhow::Error::downcast::<ridge_model::Error>);
    cause.map_or_else(|other| other, |cause| cause.reworded(table).into())
}
