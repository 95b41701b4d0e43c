//! A table as training data.

mod codes;
mod counts;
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
use crate::names::Expected;
use crate::options::{Options, Progress};
use crate::source::{self, Frame, Opened, Origin};

/// A table, parsed once and ready to be replayed as [`Rows`].
///
/// Rows with no target or of weight 0 are gone: they are not counted, and have no index.
pub struct Training {
    files: Files,
    rows: Stored,
    encoding: Encoding,
    unpenalized: Vec<usize>,
    notices: Vec<String>,
}

enum Stored {
    Dense(Box<DenseRows>),
    Sparse(SparseRows),
}

/// The files of a table, and the first row of each.
struct Files {
    paths: Vec<PathBuf>,
    starts: Vec<usize>,
}

impl Files {
    fn new(paths: Vec<PathBuf>) -> Self {
        Files { paths, starts: vec![0] }
    }

    /// Notes that `row`, and any that follow, come from the file at position `part`.
    fn note(&mut self, part: usize, row: usize) {
        self.starts.resize(part + 1, row);
    }

    fn of(&self, row: usize) -> &Path {
        &self.paths[self.starts.partition_point(|&start| start <= row) - 1]
    }
}

impl Training {
    /// Reads a file, a folder of parts, or standard input for `-`, on the threads of the current
    /// rayon pool.
    pub fn read(path: &Path, options: &Options, progress: Progress<'_>) -> Result<Self> {
        Self::read_all(&[path.into()], options, progress)
    }

    /// Reads several files or folders with the same columns as one table.
    pub fn read_all(paths: &[PathBuf], options: &Options, progress: Progress<'_>) -> Result<Self> {
        Self::load(Origin::Files(paths), options, progress)
    }

    /// Reads a table that is in memory.
    pub fn read_frame(frame: &Frame, options: &Options) -> Result<Self> {
        Self::load(Origin::Frame(frame), options, &|_, _| ())
    }

    fn load(origin: Origin<'_>, options: &Options, progress: Progress<'_>) -> Result<Self> {
        check(options)?;
        Self::parse(origin, options, progress).map_err(|error| origin.blamed(error))
    }

    fn parse(origin: Origin<'_>, options: &Options, progress: Progress<'_>) -> Result<Self> {
        let expected = options.targets.iter().chain(&options.features).map(String::as_str);
        let mut notices = Vec::new();
        let opened = source::open(origin, &options.format, &Expected::new(expected), &mut notices)?;
        let (rows, encoding, files) = match opened {
            Opened::Table(source) => {
                let read = DenseRows::read(&source, options, progress, &mut notices);
                let (rows, encoding, files) = read.map_err(|error| error.given(&notices))?;
                (Stored::Dense(Box::new(rows)), encoding, files)
            }
            Opened::Svmlight(reader) => {
                let (rows, encoding, files) =
                    SparseRows::read(reader, options, progress, &mut notices)?;
                (Stored::Sparse(rows), encoding, files)
            }
        };
        let mut unpenalized = encoding.select("--unpenalized", &options.unpenalized, true)?;
        unpenalized.sort_unstable();
        let mut table = Training { files, rows, encoding, unpenalized, notices };
        table.notices.extend(table.suspect()?);
        Ok(table)
    }

    /// A notice of the cell that is farthest out, if one could sway the whole fit.
    fn suspect(&self) -> Result<Option<String>> {
        let Some((feature, far)) = self.encoding.farthest() else { return Ok(None) };
        let (mut first, mut found) = (0, None);
        let search = self.replay(&mut |batch| {
            let is_it = |&i: &usize| batch.x().get(i, feature) == far.value;
            found = found.or_else(|| Some(first + (0..batch.rows()).find(is_it)?));
            first += batch.rows();
            Ok(())
        });
        search.map_err(std::io::Error::other)?;
        let Some(row) = found else { return Ok(None) };
        let file = self.file(row).map_or(String::new(), |file| format!(" of {}", file.display()));
        Ok(Some(format!("on line {}{file}, {far}; check it for a typo", self.line(row)?)))
    }

    /// Whether it is an svmlight file of which most cells are zero, as those of words are.
    /// Standardising such columns would all but lift the penalty from the rare ones.
    pub fn is_sparse(&self) -> bool {
        matches!(&self.rows, Stored::Sparse(rows) if 2 * rows.nonzeros < self.rows() * self.features())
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
            Stored::Dense(rows) => rows.groups().map_err(|error| error.in_files(&self.files.paths)),
            Stored::Sparse(_) => Ok(None),
        }
    }

    /// Whether the table has a column of dates, used or not.
    pub fn has_dates(&self) -> bool {
        matches!(&self.rows, Stored::Dense(rows) if rows.has_dates())
    }

    /// The name of the first column of dates that was read, and each row's seconds since 1970. A
    /// missing date comes before all others.
    pub fn times(&self) -> Result<Option<(&str, Vec<f64>)>> {
        match &self.rows {
            Stored::Dense(rows) => rows.times().map_err(|error| error.in_files(&self.files.paths)),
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
            Stored::Dense(rows) => {
                rows.line(row).map_err(|error| error.in_file(self.files.of(row)))
            }
            Stored::Sparse(rows) => Ok(rows.lines[row]),
        }
    }

    /// Describes a cell of the row that is far from the usual values of its column, if there is one.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn far_cell(&self, row: usize) -> Result<Option<String>> {
        assert!(row < self.rows(), "row out of range");
        let Stored::Dense(rows) = &self.rows else { return Ok(None) };
        rows.far_cell(row, &self.encoding).map_err(|error| error.in_file(self.files.of(row)))
    }

    /// The file that a row comes from, if the table has several.
    pub fn file(&self, row: usize) -> Option<&Path> {
        (self.files.paths.len() > 1).then(|| self.files.of(row))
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
