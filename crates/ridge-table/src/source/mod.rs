//! File formats, behind one interface: named columns, and chunks of rows to visit.

mod delimited;
mod guard;
mod input;
mod layout;
mod parquet;
mod pipeline;
mod records;
pub mod svmlight;
mod xlsx;

use std::collections::HashMap;
use std::path::Path;

pub use input::Input;

use self::guard::guarded;
use crate::cell::clean;
use crate::error::{Error, Result, suggestion};
use crate::options::{Decimal, Format, Progress};

/// Receives the cells of a chunk, row by row.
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

/// Some whole rows, not yet parsed. It is refilled, to keep its buffers.
#[derive(Default)]
pub struct Chunk {
    text: delimited::Chunk,
    parquet: parquet::Chunk,
}

/// A reading of the file from its first row.
pub enum Chunks {
    Text(delimited::Chunks),
    Parquet(parquet::Chunks),
}

impl Chunks {
    /// Refills `chunk`, unless the file has ended.
    pub fn next(&mut self, chunk: &mut Chunk) -> Result<bool> {
        match self {
            Chunks::Text(chunks) => chunks.next(&mut chunk.text),
            Chunks::Parquet(chunks) => guarded(|| chunks.next(&mut chunk.parquet)),
        }
    }
}

/// An open file.
pub enum Opened {
    Table(Source),
    Svmlight(Input),
}

/// Opens a file of any format. The `expected` column names help to find a header.
pub fn open(path: &Path, format: &Format, expected: &[&str]) -> Result<Opened> {
    let mut input = Input::open(path)?;
    let mut format = format.clone();
    let mut notices = Vec::new();
    let magic = input.magic()?;
    let workbook = magic.starts_with(b"PK\x03\x04");
    if format.sheet.is_some() && !workbook {
        return Err(Error::Usage("--sheet is for xlsx workbooks, and this is not one".into()));
    }
    if magic.starts_with(b"PAR1") && parquet::has_footer(&input)? {
        let (file, header) = guarded(|| parquet::File::open(&input))?;
        return Source::new(input, Kind::Parquet(file), header, notices).map(Opened::Table);
    }
    if workbook {
        input = guarded(|| xlsx::to_text(&input, format.sheet.as_deref(), expected, &mut notices))?;
        format.separator = Some(xlsx::SEPARATOR);
    }
    let head = input.head()?;
    if format.separator.is_none() && svmlight::recognises(&head) {
        return Ok(Opened::Svmlight(input));
    }
    let (layout, header) = layout::detect(&head, workbook, &format, expected, &mut notices)?;
    Source::new(input, Kind::Text(layout), header, notices).map(Opened::Table)
}

enum Kind {
    Text(delimited::Layout),
    Parquet(parquet::File),
}

/// A table that can be read any number of times, one reading at a time.
pub struct Source {
    input: Input,
    kind: Kind,
    positions: HashMap<String, usize>,
    /// The header as written: a name may be empty.
    pub header: Vec<String>,
    /// The names by which columns are asked for.
    pub names: Vec<String>,
    pub notices: Vec<String>,
}

impl Source {
    fn new(input: Input, kind: Kind, header: Vec<String>, notices: Vec<String>) -> Result<Self> {
        let mut positions = HashMap::with_capacity(header.len());
        let mut names = header.clone();
        for (j, name) in header.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            if let Some(first) = positions.insert(name.clone(), j) {
                let places = format!("columns {} and {}", first + 1, j + 1);
                let problem = format!("is a duplicate ({places}); rename one, or give --no-header");
                return Err(Error::column(name, problem));
            }
        }
        for (j, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
            *name = layout::numbered(j);
            while positions.contains_key(name) {
                name.push('_');
            }
            positions.insert(name.clone(), j);
        }
        Ok(Source { input, kind, positions, header, names, notices })
    }

    /// The position of the column of that name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&*clean(name.as_bytes())).copied()
    }

    /// The position of a column that `option` names.
    pub fn find(&self, option: &str, name: &str) -> Result<usize> {
        // How the file was opened may be why: another sheet, or no header.
        self.position(name).ok_or_else(|| {
            let missing = no_column(option, name, &self.names).to_string();
            Error::Usage(self.notices.iter().fold(missing, |all, n| all + "; " + n))
        })
    }

    /// Whether the column holds the row names of R or the index of pandas.
    pub fn is_row_names(&self, column: usize) -> bool {
        let name = &self.header[column];
        (column == 0 && matches!(&**name, "" | "...1"))
            || name.starts_with("Unnamed: 0")
            || name.starts_with("__index_level_")
    }

    /// Refuses a column that has no single value in each row.
    pub fn check_flat(&self, column: usize) -> Result<()> {
        if matches!(&self.kind, Kind::Parquet(file) if file.is_nested(column)) {
            let problem = "is nested; flatten it, or leave it out with --drop";
            return Err(Error::column(&self.names[column], problem));
        }
        Ok(())
    }

    /// The separator, if the file is text.
    pub fn separator(&self) -> Option<u8> {
        match &self.kind {
            Kind::Text(layout) => Some(layout.dialect.separator),
            Kind::Parquet(_) => None,
        }
    }

    /// The memory that a reading holds, beyond its chunks.
    pub fn reader_memory(&self, columns: usize) -> usize {
        if matches!(self.kind, Kind::Parquet(_)) { columns * parquet::COLUMN_MEMORY } else { 0 }
    }

    /// Starts a reading. Cells of columns that are not `wanted` may be skipped.
    pub fn chunks(&self, wanted: &[bool]) -> Result<Chunks> {
        Ok(match &self.kind {
            Kind::Text(layout) => Chunks::Text(delimited::Chunks::new(self.input.text()?, layout)?),
            Kind::Parquet(file) => Chunks::Parquet(file.chunks(wanted)),
        })
    }

    /// Hands the chunk's cells to `visitor`.
    pub fn visit(&self, chunk: &Chunk, visitor: &mut impl Visitor) -> Result<()> {
        match &self.kind {
            Kind::Text(layout) => chunk.text.visit(layout, visitor),
            Kind::Parquet(_) => chunk.parquet.visit(visitor),
        }
    }

    /// Tells `progress` how far a reading has come.
    pub fn report(&self, chunks: &Chunks, progress: Progress<'_>) {
        let size = self.input.size;
        match chunks {
            Chunks::Text(_) => self.input.report(progress),
            Chunks::Parquet(chunks) => progress((chunks.share() * size as f64) as u64, size),
        }
    }

    /// Reads the whole table: `work` runs on all cores, and `commit` in the order of the file.
    pub fn scan<R: Default>(
        &self,
        wanted: &[bool],
        progress: Progress<'_>,
        work: impl Fn(&Chunk, &mut R) -> Result<()> + Sync,
        commit: impl FnMut(&mut R) -> Result<()> + Send,
    ) -> Result<()> {
        let mut chunks = self.chunks(wanted)?;
        let next =
            |chunk: &mut Chunk| chunks.next(chunk).inspect(|_| self.report(&chunks, progress));
        pipeline::in_order(next, work, commit)
    }
}

/// The error for an option that names no column.
pub fn no_column(option: &str, name: &str, names: &[String]) -> Error {
    Error::Usage(format!("{option}: there is no column {name:?}; {}", suggestion(name, names)))
}
