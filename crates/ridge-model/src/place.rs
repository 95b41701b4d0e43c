//! Where a row came from.

use std::fmt;
use std::path::Path;

use ridge_table::Training;
use serde::Serialize;

/// A line, and its file if the table has several.
#[derive(PartialEq, Serialize)]
pub struct Place {
    /// From 1.
    pub line: u64,
    /// Its path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl Place {
    /// A line of `file`.
    pub fn new(line: u64, file: Option<&Path>) -> Self {
        Place { line, file: file.map(|file| file.display().to_string()) }
    }

    pub(crate) fn of_row(table: &Training, row: usize) -> crate::Result<Self> {
        Ok(Place::new(table.line(row)?, table.file(row)))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.line)?;
        self.file.iter().try_for_each(|file| write!(out, " of {file}"))
    }
}
