//! Errors, in terms of columns, lines and options.

use ridge::Error as Cause;
use ridge::cause::{Array, Obstacle, Setting};
use ridge_table::Training;

use crate::file::LoadError;
use crate::place::Place;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table could not be fitted. Options are named as the command spells them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options are at fault.
    #[error("{0}")]
    Usage(String),
    /// The data is at fault.
    #[error("{0}")]
    Data(String),
    /// The table could not be read.
    #[error(transparent)]
    Table(#[from] ridge_table::Error),
    /// The fit failed, for a cause that has no better words.
    #[error(transparent)]
    Fit(#[from] Cause),
    /// The model's parts do not fit together.
    #[error(transparent)]
    File(#[from] LoadError),
}

pub(crate) fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Usage(problem())) }
}

macro_rules! data {
    ($($words:tt)*) => { Error::Data(format!($($words)*)) };
}

impl Error {
    /// Whether the options are at fault, and not the data.
    pub fn is_usage(&self) -> bool {
        matches!(self, Error::Usage(_)) || matches!(self, Error::Table(error) if error.is_usage())
    }

    /// Puts the cause of a failed fit, which knows only positions, in the terms of `table`.
    pub fn reworded(self, table: &Training) -> Error {
        let Error::Fit(cause) = &self else { return self };
        let name_of = |array: &Array, column: &usize| {
            let names = match array {
                Array::X => table.encoding().feature_names(),
                Array::Y => table.encoding().targets().to_vec(),
            };
            format!("{:?}", names[(*column).min(names.len() - 1)])
        };
        let line = |row: &usize| {
            Place::of_row(table, *row).map_or("a row".into(), |at| format!("line {at}"))
        };
        let usage = |text: String| Error::Usage(text);
        match cause {
            Cause::NotFinite { array, row, column, value } => data!(
                "{}: {} comes to {value}; correct the cell, or lower --poly",
                line(row),
                name_of(array, column)
            ),
            Cause::OutOfRange { array, column, size } => data!(
                "the values of {} are too {size} to square; change its unit{}",
                name_of(array, column),
                if *array == Array::X { ", lower --poly, or leave it out with --drop" } else { "" }
            ),
            Cause::Weight { row, value } => {
                data!(
                    "{}: the weight is {value}; --weights must be finite and not negative",
                    line(row)
                )
            }
            Cause::Parameter { name, value, requirement } => {
                let option = match name {
                    Setting::Df => "--df".into(),
                    Setting::Folds => "--folds".into(),
                    Setting::TrainingSizes => "--points".into(),
                    Setting::Rows => return self,
                    Setting::Values(j) => {
                        let name = name_of(&Array::X, j);
                        return usage(format!(
                            "--smooth: {name} has only {value} distinct values, and a curve needs 3"
                        ));
                    }
                    other => other.to_string(),
                };
                usage(format!("{option} is {value}, but must be {requirement}"))
            }
            Cause::NoSpectrum { what, because } => {
                let because = if *because == Obstacle::Solver {
                    "with --positive or --bounds".into()
                } else {
                    because.to_string()
                };
                usage(format!(
                    "{what} is not available {because}; use --select kfold, --alpha or --lambda"
                ))
            }
            Cause::IllConditioned { solver, alpha } => data!(
                "the columns are so nearly dependent that the {solver} solver is not accurate at \
             α = {alpha:e}; use --solver auto, or a larger penalty"
            ),
            Cause::NotConverged { solver, iterations, residual, tolerance } => data!(
                "{solver} did not converge in {iterations} iterations: the relative residual is \
             {residual:.2e}, above {tolerance:.2e}; with --solver cg raise --max-iterations or \
             --tolerance, or else use a larger penalty"
            ),
            Cause::Overlap { column, .. } => usage(format!(
                "--penalty-group: {} is in two groups; put it in one",
                name_of(&Array::X, column)
            )),
            Cause::Tied { first, second } => usage(format!(
                "--ordered ties {} to {}, which is in another --penalty-group; put a whole run in one",
                name_of(&Array::X, first),
                name_of(&Array::X, second)
            )),
            Cause::NoScore => data!(
                "there are too few rows to choose a penalty by holding some out; \
             supply more, or give --alpha or --lambda"
            ),
            _ => self,
        }
    }
}
