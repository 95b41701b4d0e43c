//! A table as training data.

mod dense;
mod hints;
mod learn;
mod roles;
mod sparse;
mod store;
mod summary;

use std::path::{Path, PathBuf};

use ridge_core::{Data, Rows};

use self::dense::DenseRows;
use self::sparse::SparseRows;
use crate::encoding::{Encoding, MAX_DEGREE};
use crate::error::{Error, Result};
use crate::options::{Options, Progress};
use crate::source::{self, Opened};

/// A table, parsed once and ready to be replayed as [`Rows`].
///
/// Rows with no target or of weight 0 are gone: they are not counted, and have no index.
pub struct Training {
    path: PathBuf,
    rows: Stored,
    encoding: Encoding,
    unpenalized: Vec<usize>,
    notices: Vec<String>,
}

enum Stored {
    Dense(Box<DenseRows>),
    Sparse(SparseRows),
}

impl Training {
    /// Reads a file, or standard input for `-`, on the threads of the current rayon pool.
    pub fn read(path: &Path, options: &Options, progress: Progress<'_>) -> Result<Self> {
        check(options)?;
        Self::load(path, options, progress).map_err(|error| error.in_file(path))
    }

    fn load(path: &Path, options: &Options, progress: Progress<'_>) -> Result<Self> {
        let expected = options.targets.iter().chain(&options.features);
        let expected: Vec<_> = expected.map(String::as_str).collect();
        let mut notices = Vec::new();
        let (rows, encoding) = match source::open(path, &options.format, &expected)? {
            Opened::Table(source) => {
                notices.clone_from(&source.notices);
                let (rows, encoding) = DenseRows::read(&source, options, progress, &mut notices)?;
                (Stored::Dense(Box::new(rows)), encoding)
            }
            Opened::Svmlight(input) => {
                let (rows, encoding) = SparseRows::read(&input, options, progress, &mut notices)?;
                (Stored::Sparse(rows), encoding)
            }
        };
        let unpenalized = unpenalized(&encoding, &options.unpenalized)?;
        Ok(Training { path: path.into(), rows, encoding, unpenalized, notices })
    }

    /// The names of the features and targets, and all else that a model needs to read new tables.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// A short line for each rule that changed the data, and for each suspicious column.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// The features that come from [`Options::unpenalized`], in rising order.
    pub fn unpenalized(&self) -> &[usize] {
        &self.unpenalized
    }

    /// If [`Options::groups`] was given, each row's group, numbered from 0 as they first appear.
    pub fn groups(&self) -> Result<Option<Vec<usize>>> {
        match &self.rows {
            Stored::Dense(rows) => rows.groups().map_err(|error| error.in_file(&self.path)),
            Stored::Sparse(_) => Ok(None),
        }
    }

    /// The line of the file on which a row starts, from 1.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn line(&self, row: usize) -> Result<u64> {
        assert!(row < self.rows(), "row out of range");
        match &self.rows {
            Stored::Dense(rows) => rows.line(row).map_err(|error| error.in_file(&self.path)),
            Stored::Sparse(rows) => Ok(rows.lines[row]),
        }
    }
}

impl Rows for Training {
    fn rows(&self) -> usize {
        match &self.rows {
            Stored::Dense(rows) => rows.len(),
            Stored::Sparse(rows) => rows.lines.len(),
        }
    }

    fn features(&self) -> usize {
        self.encoding.features()
    }

    fn targets(&self) -> usize {
        self.encoding.targets().len()
    }

    fn replay(
        &self,
        visit: &mut dyn FnMut(&Data<'_>) -> ridge_core::Result<()>,
    ) -> ridge_core::Result<()> {
        match &self.rows {
            Stored::Dense(rows) => rows.replay(visit),
            Stored::Sparse(rows) => visit(&rows.data()?),
        }
    }

    fn whole(&self) -> Option<Data<'_>> {
        match &self.rows {
            Stored::Dense(rows) => rows.whole(),
            Stored::Sparse(rows) => rows.data().ok(),
        }
    }
}

fn check(options: &Options) -> Result<()> {
    let refuse = |problem: &str| Err(Error::Usage(problem.into()));
    if options.poly.is_some_and(|degree| !(1..=MAX_DEGREE).contains(&degree)) {
        return refuse(&format!("--poly must be from 1 to {MAX_DEGREE}"));
    }
    if options.classify && options.log_target {
        return refuse("--log-target is for numbers, and cannot go with --classify");
    }
    if options.classify && options.targets.len() > 1 {
        return refuse("--classify takes one target");
    }
    Ok(())
}

/// A name is that of a source column, or of one feature such as `x^2`.
fn unpenalized(encoding: &Encoding, wanted: &[String]) -> Result<Vec<usize>> {
    let names = if wanted.is_empty() { Vec::new() } else { encoding.feature_names() };
    let mut features = Vec::new();
    for name in wanted {
        let column = encoding.columns().find(|column| column.0 == name).map(|column| column.1);
        let single = || names.iter().position(|other| other == name).map(|j| j..j + 1);
        features.extend(column.or_else(single).ok_or_else(|| {
            let columns: Vec<_> = encoding.columns().map(|column| column.0.into()).collect();
            let hint = crate::error::suggestion(name, &columns);
            Error::Usage(format!("--unpenalized: {name:?} is not a feature; {hint}"))
        })?);
    }
    features.sort_unstable();
    features.dedup();
    Ok(features)
}
