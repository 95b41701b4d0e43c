//! Writes the rows of a sheet as delimited text.
//!
//! Rows end in `\r`, and cells hold only `\n`, so that line numbers are the sheet's row numbers.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Write};

use calamine::{Data, Dimensions};

use super::book::damaged;
use crate::error::{Error, Result, no_room};
use crate::source::Input;

pub const SEPARATOR: u8 = b'\t';
/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
/// Some writers declare every column in use, so wider sheets must show it with a cell.
const TRUSTED_COLUMNS: u32 = 1 << 10;
/// A small workbook can repeat one long text in every cell.
const MAX_TEXT_BYTES: usize = 2 << 30;

pub struct Writer {
    file: File,
    pending: Vec<u8>,
    written: usize,
    /// The last cell of each merged range, by its first.
    merged: HashMap<(u32, u32), (u32, u32)>,
    /// The cells of the current row by column, each with the last row that it fills.
    cells: BTreeMap<u32, (Data, u32)>,
    previous: Option<(u32, u32)>,
    /// Whether a number has come, and whether a row of several cells has ended.
    has_numbers: bool,
    has_header: bool,
    last_column: u32,
}

impl Writer {
    pub fn new(merged: &[Dimensions], last_column: u32) -> Result<Self> {
        Ok(Writer {
            file: tempfile::tempfile().map_err(no_room)?,
            pending: Vec::new(),
            written: 0,
            merged: merged.iter().map(|range| (range.start, range.end)).collect(),
            cells: BTreeMap::new(),
            previous: None,
            has_numbers: false,
            has_header: false,
            last_column: last_column.min(TRUSTED_COLUMNS),
        })
    }

    /// Adds a cell that is not empty.
    pub fn add(&mut self, at @ (row, column): (u32, u32), value: Data) -> Result<()> {
        if row >= MAX_ROWS || column >= MAX_COLUMNS || self.previous >= Some(at) {
            return Err(damaged("its cells are out of order or out of range"));
        }
        let current = self.previous.replace(at).map_or(0, |previous| previous.0);
        if row > current {
            self.end_row()?;
            // A name that spans the rows of a header is no value of the second.
            if !self.has_header && self.cells.len() > 1 {
                self.has_header = true;
                self.cells.retain(|_, _| self.has_numbers);
            }
            // A row with no cell of its own stays empty, though a merged cell may span it.
            let spanning = std::mem::take(&mut self.cells);
            (current + 1..row).try_for_each(|_| self.end_row())?;
            self.cells = spanning;
            self.cells.retain(|_, (_, last_row)| *last_row >= row);
        }
        let (last_row, last) = self.merged.get(&at).copied().unwrap_or(at);
        // Text across several columns is a title or a note, and not a value of each.
        if matches!(value, Data::Int(_) | Data::Float(_)) {
            self.has_numbers = true;
            let beside = column + 1..=last.min(self.last_column);
            self.cells.extend(beside.map(|column| (column, (value.clone(), last_row))));
        }
        self.cells.insert(column, (value, last_row));
        self.last_column = self.last_column.max(column);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Input> {
        self.end_row()?;
        self.file.write_all(&self.pending).map_err(no_room)?;
        Input::temporary(self.file)
    }

    fn end_row(&mut self) -> Result<()> {
        let (out, mut at) = (&mut self.pending, 0);
        match self.cells.is_empty() {
            // Above the data, an empty row only sets off the header.
            true if !self.has_numbers => {
                out.push(b'\r');
                return Ok(());
            }
            true => out.extend(b"\"\""),
            false => {}
        }
        for (&column, (value, _)) in &self.cells {
            out.resize(
                out.len() + (column - std::mem::replace(&mut at, column)) as usize,
                SEPARATOR,
            );
            write_cell(out, value)?;
        }
        out.resize(out.len() + (self.last_column - at) as usize, SEPARATOR);
        out.push(b'\r');
        if out.len() > 64 << 10 {
            self.written += out.len();
            self.file.write_all(out).map_err(no_room)?;
            out.clear();
        }
        if self.written > MAX_TEXT_BYTES {
            return Err(Error::Table("has a sheet of over 2 GiB as text; save it as CSV".into()));
        }
        Ok(())
    }
}

fn write_cell(out: &mut Vec<u8>, cell: &Data) -> io::Result<()> {
    match cell {
        Data::Empty => Ok(()),
        Data::Int(value) => write!(out, "{value}"),
        Data::Float(value) => write!(out, "{value}"),
        Data::Bool(value) => write!(out, "{}", if *value { "TRUE" } else { "FALSE" }),
        Data::Error(error) => write!(out, "{error}"),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
            let text = text.replace('\r', "");
            let mut quoted = vec![0; 2 * text.len()];
            let (.., length) = csv_core::quote(text.as_bytes(), &mut quoted, b'"', b'"', true);
            out.write_all(&[b"\"", &quoted[..length], b"\""].concat())
        }
        Data::DateTime(moment) => match moment.as_datetime().filter(|_| moment.is_datetime()) {
            Some(time) if moment.as_f64() < 1.0 => write!(out, "{}", time.time()),
            Some(day) if moment.as_f64().fract() == 0.0 => write!(out, "{}", day.date()),
            Some(both) => write!(out, "{both}"),
            None => write!(out, "{}", moment.as_f64()),
        },
    }
}
