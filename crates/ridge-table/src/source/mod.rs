//! Files of any format, behind one interface: named columns, and chunks of rows to visit.

mod charset;
mod delimited;
mod files;
mod foreign;
mod frame;
mod input;
mod layout;
mod parquet;
mod part;
mod pipeline;
mod records;
pub mod svmlight;
mod workbook;

use std::collections::HashSet;
use std::path::PathBuf;

pub use self::frame::{Cells, Frame};
use self::input::Input;
use self::part::{Columns, Kind, Part};
use crate::cell::Gaps;
use crate::error::{Error, Result};
use crate::names::{Expected, Names};
use crate::options::{Decimal, Format, Progress};

/// Receives the cells of a chunk, row by row, and those of a row in any order.
pub trait Visitor {
    /// The mark with which the source may parse plain numbers in text by itself.
    fn decimal(&self) -> Option<Decimal> {
        None
    }

    /// Whether finite numbers in this column may go to [`Visitor::number`].
    fn takes_number(&self, _column: usize) -> bool {
        false
    }

    fn number(&mut self, _column: usize, _value: f64) {}

    fn start_row(&mut self, line: u64);

    fn text(&mut self, column: usize, bytes: &[u8]) -> Result<()>;

    fn end_row(&mut self) -> Result<()> {
        Ok(())
    }
}

/// What a file says of a column, beside its cells.
#[derive(Default)]
pub struct Declared {
    pub kind: Type,
    /// Whether pandas stored its index here.
    pub is_index: bool,
    /// Why it cannot be read, and the remedy.
    pub fault: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Type {
    /// Only the cells can tell.
    #[default]
    Open,
    Text,
    Category,
    /// Text in the name of a folder, which has no other way to hold a number.
    Folder,
    /// A duration or a time of day, stored in so many ticks a second, and delivered in seconds.
    Duration(f64),
}

impl Type {
    pub fn ticks_per_second(self) -> Option<f64> {
        if let Type::Duration(ticks) = self { Some(ticks) } else { None }
    }
}

/// Some whole rows of one file, not yet parsed. It is refilled, to keep its buffers.
#[derive(Default)]
pub struct Chunk {
    /// The position of its file among the table's.
    pub part: usize,
    text: delimited::Chunk,
    parquet: parquet::Chunk,
    rows: std::ops::Range<usize>,
}

/// The rows in a chunk of a table that is stored by column.
fn chunk_rows(columns: usize) -> usize {
    ((32 << 10) / columns.max(1)).max(16)
}

/// How far a reading of the table has come.
pub struct Reading {
    wanted: Vec<bool>,
    part: usize,
    chunks: Option<part::Chunks>,
    /// The bytes of the files that have ended, and of all.
    done: u64,
    size: u64,
}

/// An open table.
pub enum Opened {
    Table(Source),
    Svmlight(svmlight::Reader),
}

/// Where a table is.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Files(&'a [PathBuf]),
    Frame(&'a Frame),
}

impl Origin<'_> {
    /// An error of this table.
    pub fn blamed(self, error: Error) -> Error {
        match self {
            Origin::Files(paths) => error.in_files(paths),
            Origin::Frame(_) => error.in_file(part::FRAME.as_ref()),
        }
    }
}

/// Opens a frame, or files and folders of any format, as one table.
pub fn open(
    origin: Origin<'_>,
    format: &Format,
    expected: &Expected,
    notices: &mut Vec<String>,
) -> Result<Opened> {
    let (mut parts, mut table, mut seen) = (Vec::<Part>::new(), None, HashSet::new());
    let files = match origin {
        Origin::Files(paths) => files::list(paths, notices)?,
        Origin::Frame(frame) => {
            let (part, columns) = Part::of_frame(frame)?;
            (parts, table) = (vec![part], Some(columns));
            Vec::new()
        }
    };
    for file in files {
        let mut open = || {
            let (mut part, own) = Part::open(&file, format, expected, notices)?;
            match &mut table {
                Some(table) => part.join(own, table, &parts[0])?,
                none => *none = Some(own),
            }
            Ok(part)
        };
        parts.push(open().map_err(|error: Error| error.in_file(&file.path))?);
        if file.path.canonicalize().is_ok_and(|path| !seen.insert(path)) {
            notices.push(format!("read {:?} twice, as it is named twice", file.path));
        }
    }
    let mut said = HashSet::new();
    notices.retain(|notice| said.insert(notice.clone()));
    let Columns { header, names, declared } = table.ok_or(Error::Usage("name a file".into()))?;
    if matches!(parts[0].kind, Kind::Svmlight(_)) {
        let files = parts.into_iter().filter_map(|part| match part.kind {
            Kind::Svmlight(input) => Some((part.path, input)),
            _ => None,
        });
        return Ok(Opened::Svmlight(svmlight::Reader::new(files.collect())));
    }
    let mut source =
        Source { parts, gaps: Gaps::new(&format.na), is_mixed: false, header, names, declared };
    source.is_mixed = (1..source.parts()).any(|part| source.separator(part) != source.separator(0));
    Ok(Opened::Table(source))
}

/// A table that can be read any number of times, one reading at a time.
pub struct Source {
    parts: Vec<Part>,
    pub gaps: Gaps,
    /// Whether its files differ in their format or separator.
    pub is_mixed: bool,
    /// The header as written: a name may be empty.
    pub header: Vec<String>,
    /// The names by which columns are asked for.
    pub names: Names,
    pub declared: Vec<Declared>,
}

impl Source {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.parts.iter().map(|part| part.path.clone()).collect()
    }

    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    /// An error of the file at that position.
    pub fn in_part(&self, part: usize, error: Error) -> Error {
        error.in_file(&self.parts[part].path)
    }

    /// Whether the column holds the row names of R or the unnamed index of pandas.
    pub fn is_row_names(&self, column: usize) -> bool {
        let name = &self.header[column];
        (column == 0 && matches!(&**name, "" | "...1"))
            || name.starts_with("Unnamed: 0")
            || name.starts_with("__index_level_")
    }

    /// Refuses a column that cannot be read. `otherwise` is a second remedy.
    pub fn check_readable(&self, column: usize, otherwise: &str) -> Result<()> {
        let refuse = |fault| Err(Error::column(&self.names[column], format!("{fault}{otherwise}")));
        self.declared[column].fault.as_ref().map_or(Ok(()), refuse)
    }

    /// The separator, if the file at that position is text.
    pub fn separator(&self, part: usize) -> Option<u8> {
        match &self.parts[part].kind {
            Kind::Text(_, layout) => Some(layout.dialect.separator),
            _ => None,
        }
    }

    /// The memory that a reading holds, beyond its chunks.
    pub fn reader_memory(&self, columns: usize) -> usize {
        if matches!(self.parts[0].kind, Kind::Parquet(_)) {
            columns * parquet::COLUMN_MEMORY
        } else {
            0
        }
    }

    /// Starts a reading. Cells of columns that are not `wanted` may be skipped.
    pub fn reading(&self, wanted: &[bool]) -> Reading {
        let size = self.parts.iter().map(|part| part.size).sum();
        Reading { wanted: wanted.into(), part: 0, chunks: None, done: 0, size }
    }

    /// Refills `chunk`, unless the table has ended.
    pub fn next(
        &self,
        reading: &mut Reading,
        chunk: &mut Chunk,
        progress: Progress<'_>,
    ) -> Result<bool> {
        while let Some(part) = self.parts.get(reading.part) {
            let in_file = |error: Error| error.in_file(&part.path);
            let chunks = match &mut reading.chunks {
                Some(chunks) => chunks,
                none => none.insert(part.chunks(&reading.wanted, &self.gaps).map_err(in_file)?),
            };
            if chunks.next(chunk).map_err(in_file)? {
                chunk.part = reading.part;
                progress(reading.done + chunks.position(part.size), reading.size);
                return Ok(true);
            }
            (reading.part, reading.chunks) = (reading.part + 1, None);
            reading.done += part.size;
        }
        Ok(false)
    }

    /// Hands the chunk's cells to `visitor`.
    pub fn visit(&self, chunk: &Chunk, visitor: &mut impl Visitor) -> Result<()> {
        self.parts[chunk.part]
            .visit(chunk, visitor)
            .map_err(|error| self.in_part(chunk.part, error))
    }

    /// Reads the whole table: `work` runs on all cores, and `commit` in the order of the rows.
    pub fn scan<R: Default>(
        &self,
        wanted: &[bool],
        progress: Progress<'_>,
        work: impl Fn(&Chunk, &mut R) -> Result<()> + Sync,
        commit: impl FnMut(&mut R) -> Result<()> + Send,
    ) -> Result<()> {
        let mut reading = self.reading(wanted);
        pipeline::in_order(|chunk| self.next(&mut reading, chunk, progress), work, commit)
    }
}
