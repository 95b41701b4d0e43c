//! A new table, read through the encoding of a model.

mod coded;
mod dense;
mod sparse;

use std::ops::Range;
use std::path::{Path, PathBuf};

use ridge_core::{Dense, Features, Input, Mat, Sparse};

use self::coded::Coded;
use self::dense::DenseReader;
use self::sparse::SparseReader;
use crate::encoding::{Column, Encoding};
use crate::error::{Result, counted, listed};
use crate::names::Expected;
use crate::options::{Format, Progress};
use crate::parse::Dropped;
use crate::source::{self, Frame, Opened, Origin};

/// The most numbers in a batch, unless one row has more.
const BATCH_CELLS: usize = 512 << 10;

/// What a table is read for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose<'a> {
    /// Every row is delivered, with its original cells and no targets.
    Predict,
    /// The same without the cells, which is faster.
    Features,
    /// Rows are delivered with their targets. Those with none, or of weight 0, are dropped.
    Score {
        /// The column of row weights.
        weights: Option<&'a str>,
    },
}

/// The rows of a new table as a model's features: an iterator of [`Batch`]es, in bounded memory.
///
/// Columns are matched by name. A missing number takes the training mean, and a level unseen in
/// training takes the training average of its column's indicators.
pub struct Inputs<'a> {
    files: Vec<PathBuf>,
    reader: Option<Reader>,
    header: Vec<String>,
    tally: Tally,
    progress: Progress<'a>,
}

enum Reader {
    Dense(Box<DenseReader>),
    Sparse(Box<SparseReader>),
}

impl<'a> Inputs<'a> {
    /// Opens a file, a folder of parts, or standard input for `-`, and checks that it has the
    /// model's columns.
    pub fn open(
        path: &Path,
        format: &Format,
        encoding: &Encoding,
        purpose: Purpose<'_>,
        progress: Progress<'a>,
    ) -> Result<Self> {
        Self::open_all(&[path.into()], format, encoding, purpose, progress)
    }

    /// Opens several files or folders with the same columns as one table.
    pub fn open_all(
        paths: &[PathBuf],
        format: &Format,
        encoding: &Encoding,
        purpose: Purpose<'_>,
        progress: Progress<'a>,
    ) -> Result<Self> {
        Self::load(Origin::Files(paths), format, encoding, purpose, progress)
    }

    /// Opens a table that is in memory.
    pub fn open_frame(frame: &Frame, encoding: &Encoding, purpose: Purpose<'_>) -> Result<Self> {
        Self::load(Origin::Frame(frame), &Format::default(), encoding, purpose, &|_, _| ())
    }

    fn load(
        origin: Origin<'_>,
        format: &Format,
        encoding: &Encoding,
        purpose: Purpose<'_>,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let format = &Format { na: [&encoding.0.na[..], &format.na].concat(), ..format.clone() };
        let names: Vec<_> = encoding.0.columns.iter().map(Column::name).collect();
        let (mut tally, expected) = (Tally::new(&names), Expected::new(names.iter().copied()));
        let mut open = || match source::open(origin, format, &expected, &mut tally.opening)? {
            Opened::Table(source) => {
                let (header, files) = (source.header.clone(), source.paths());
                let reader = DenseReader::new(
                    source,
                    format,
                    encoding,
                    purpose,
                    progress,
                    &mut tally.opening,
                )?;
                Ok((Reader::Dense(Box::new(reader)), header, files))
            }
            Opened::Svmlight(reader) => {
                let files = reader.paths();
                let reader = SparseReader::new(reader, format, encoding, purpose)?;
                Ok((Reader::Sparse(Box::new(reader)), encoding.targets()[..1].to_vec(), files))
            }
        };
        let (reader, header, files) = open().map_err(|error| origin.blamed(error))?;
        Ok(Inputs { files, reader: Some(reader), header, tally, progress })
    }

    /// The files that are read, in order: those of a folder one by one.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The names above [`Batch::cells`]: the file's columns, or an svmlight file's label.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// A short line for each rule that applied to the rows so far. Ask after the last batch.
    pub fn notices(&self) -> Vec<String> {
        let Tally {
            opening,
            dropped,
            names,
            outside,
            far,
            far_cells,
            filled,
            unseen,
            unknown_indices,
        } = &self.tally;
        let mut notices = [opening.clone(), dropped.notices()].concat();
        for (flags, what) in [
            (filled, "with a missing number, which takes the training mean"),
            (unseen, "with a level unseen in training, which counts as the average"),
            (outside, "outside the training range"),
            (far, "far from the training data"),
        ] {
            if flags.rows > 0 {
                let names = names.iter().zip(&flags.columns).filter(|(_, flagged)| **flagged);
                let names: Vec<_> = names.map(|(name, _)| name).collect();
                notices.push(format!("{} {what}: {}", counted(flags.rows, "row"), listed(&names)));
            }
        }
        for ((file, line), cell) in far_cells {
            let file =
                (self.files.len() > 1).then(|| format!(" of {}", self.files[*file].display()));
            notices.push(format!("on line {line}{}, {cell}", file.unwrap_or_default()));
        }
        if *unknown_indices > 0 {
            let rows = counted(*unknown_indices, "row");
            notices.push(format!("{rows} with an index that the model lacks, which has no effect"));
        }
        notices
    }
}

impl Iterator for Inputs<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let batch = match self.reader.as_mut()? {
            Reader::Dense(reader) => reader.next(&mut self.tally, self.progress),
            Reader::Sparse(reader) => reader.next(&mut self.tally, self.progress),
        };
        if !matches!(batch, Ok(Some(_))) {
            self.reader = None;
        }
        batch.map_err(|error| error.in_files(&self.files)).transpose()
    }
}

/// The position of a file, and a line of it.
type Line = (usize, u64);

/// Consecutive rows of a new table: at least one.
pub struct Batch {
    x: Matrix,
    y: Vec<f64>,
    weights: Vec<f64>,
    lines: Vec<Line>,
    cells: Cells,
}

enum Matrix {
    Dense(Mat),
    Sparse(Sparse<'static>),
    Coded(Box<Coded>),
}

impl Batch {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The features.
    pub fn x(&self) -> Features<'_> {
        let features = match &self.x {
            Matrix::Dense(x) => x.features(),
            Matrix::Sparse(x) => x.features(),
            Matrix::Coded(x) => x.features().features(),
        };
        features.expect("core's own matrices are always valid")
    }

    /// If [`Encoding::is_coded`], a form of [`Batch::x`] that stays sparse. After the features comes a
    /// column for each source column, which is 1 where a level was unseen in training, and whose
    /// coefficients are the [`Encoding::unseen_effects`].
    pub fn coded(&self) -> Option<&Sparse<'static>> {
        if let Matrix::Coded(x) = &self.x { Some(&x.brief) } else { None }
    }

    /// For [`Purpose::Score`], the targets in their own units, never as logarithms. A class is
    /// its index in [`Encoding::classes`], and one unseen in training is the number of classes.
    pub fn y(&self) -> Option<Dense<'_>> {
        let targets = self.y.len() / self.rows();
        Dense::row_major(&self.y, self.rows(), targets).ok().filter(|_| targets > 0)
    }

    /// The weight of row `i`: 1 unless a column of weights was named.
    pub fn weight(&self, i: usize) -> f64 {
        self.weights.get(i).copied().unwrap_or(1.0)
    }

    /// The line of its file on which row `i` starts.
    pub fn line(&self, i: usize) -> u64 {
        self.lines[i].1
    }

    /// The position of that file in [`Inputs::files`].
    pub fn file(&self, i: usize) -> usize {
        self.lines[i].0
    }

    /// For [`Purpose::Predict`], the cells of row `i` as the file has them, without quotes.
    pub fn cells(&self, i: usize) -> impl Iterator<Item = &str> {
        let width = self.cells.spans.len() / self.rows();
        (i * width..(i + 1) * width).map(|k| self.cells.get(k))
    }
}

/// Texts, end to end, and the place of each cell's.
#[derive(Default)]
struct Cells {
    text: String,
    spans: Vec<Range<usize>>,
}

impl Cells {
    fn store(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    fn push(&mut self, text: &str) {
        let span = self.store(text);
        self.spans.push(span);
    }

    fn get(&self, k: usize) -> &str {
        &self.text[self.spans[k].clone()]
    }
}

/// What the notices report.
struct Tally {
    opening: Vec<String>,
    dropped: Dropped,
    names: Vec<String>,
    outside: Flags,
    far: Flags,
    far_cells: Vec<(Line, String)>,
    filled: Flags,
    unseen: Flags,
    /// The rows of an svmlight file that have any.
    unknown_indices: usize,
}

impl Tally {
    fn new(names: &[&str]) -> Self {
        let [outside, far, filled, unseen] = [(); 4].map(|()| Flags {
            rows: 0,
            last_line: (usize::MAX, 0),
            columns: vec![false; names.len()],
        });
        let names = names.iter().map(|&name| name.into()).collect();
        Tally {
            opening: Vec::new(),
            dropped: Dropped::default(),
            names,
            outside,
            far,
            far_cells: Vec::new(),
            filled,
            unseen,
            unknown_indices: 0,
        }
    }
}

/// The rows and the columns in which something occurs.
struct Flags {
    rows: usize,
    last_line: Line,
    columns: Vec<bool>,
}

impl Flags {
    fn raise(&mut self, line: Line, column: usize) {
        self.rows += usize::from(std::mem::replace(&mut self.last_line, line) != line);
        self.columns[column] = true;
    }
}
