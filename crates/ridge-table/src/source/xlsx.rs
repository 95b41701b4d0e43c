//! A sheet of a workbook, rewritten as delimited text so that the same rules apply to it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::Input;
use crate::cell::clean;
use crate::error::{Error, Result, listed, no_room, suggestion};

pub const SEPARATOR: u8 = b'\t';
/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
/// Some writers declare every column in use, so wider sheets must show it with a cell.
const TRUSTED_COLUMNS: u32 = 1 << 10;
/// A small workbook can repeat one long text in every cell.
const MAX_TEXT_BYTES: usize = 2 << 30;
/// The rows of each sheet in which a header is sought.
const HEADER_ROWS: u32 = 50;

type Book = Xlsx<BufReader<File>>;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("an xlsx workbook", cause)
}

/// Rows end in `\r`, and cells hold only `\n`, so that line numbers are the sheet's row numbers.
pub fn to_text(
    input: &Input,
    sheet: Option<&str>,
    expected: &[&str],
    notices: &mut Vec<String>,
) -> Result<Input> {
    let mut book = Xlsx::new(BufReader::new(input.raw()?))
        .map_err(|cause| damaged(format!("{cause}; unpack a zip, or save it as xlsx or CSV")))?;
    let sheet = match sheet {
        Some(wanted) => named_sheet(&book, wanted)?,
        None => likely_sheet(&mut book, expected, notices)?,
    };
    let mut cells = book.worksheet_cells_reader(&sheet).map_err(damaged)?;
    let mut last_column = cells.dimensions().end.1.min(TRUSTED_COLUMNS);
    let (mut file, mut written) = (tempfile::tempfile().map_err(no_room)?, 0);
    let mut out = Vec::new();
    let separators = [SEPARATOR; MAX_COLUMNS as usize];
    let gap = |from: u32, to: u32| &separators[..(to - from) as usize];
    let mut previous = None;
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let (row, column) = cell.get_position();
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        if row >= MAX_ROWS || column >= MAX_COLUMNS || previous >= Some((row, column)) {
            return Err(damaged("its cells are out of order or out of range"));
        }
        let (at_row, mut at_column) = previous.replace((row, column)).unwrap_or((0, 0));
        if row > at_row {
            out.extend(gap(at_column, last_column));
            out.resize(out.len() + (row - at_row) as usize, b'\r');
            at_column = 0;
        }
        out.extend(gap(at_column, column));
        last_column = last_column.max(column);
        write_cell(&mut out, cell.get_value())?;
        if out.len() > 64 << 10 {
            written += out.len();
            file.write_all(&out).map_err(no_room)?;
            out.clear();
        }
        if written > MAX_TEXT_BYTES {
            return Err(Error::Table("has a sheet of over 2 GiB as text; save it as CSV".into()));
        }
    }
    out.extend(gap(previous.map_or(0, |at| at.1), last_column));
    file.write_all(&out).map_err(no_room)?;
    Input::new(file)
}

fn write_cell(out: &mut Vec<u8>, cell: &DataRef<'_>) -> std::io::Result<()> {
    let quoted = |text: &str| text.replace('"', "\"\"").replace('\r', "");
    match cell {
        DataRef::Empty => Ok(()),
        DataRef::Int(value) => write!(out, "{value}"),
        DataRef::Float(value) => write!(out, "{value}"),
        DataRef::Bool(value) => write!(out, "{}", if *value { "TRUE" } else { "FALSE" }),
        DataRef::Error(error) => write!(out, "{error}"),
        DataRef::SharedString(text) => write!(out, "\"{}\"", quoted(text)),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            write!(out, "\"{}\"", quoted(text))
        }
        DataRef::DateTime(moment) => match moment.as_datetime().filter(|_| moment.is_datetime()) {
            Some(time) if moment.as_f64() < 1.0 => write!(out, "{}", time.time()),
            Some(day) if moment.as_f64().fract() == 0.0 => write!(out, "{}", day.date()),
            Some(both) => write!(out, "{both}"),
            None => write!(out, "{}", moment.as_f64()),
        },
    }
}

fn named_sheet(book: &Book, wanted: &str) -> Result<String> {
    let names = book.sheet_names();
    let by_position = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    names.iter().find(|name| *name == wanted).or_else(by_position).cloned().ok_or_else(|| {
        let hint = suggestion(wanted, &names);
        Error::Usage(format!("--sheet: there is no sheet {wanted:?}; {hint}"))
    })
}

/// The first visible sheet that is most like the table asked for.
fn likely_sheet(book: &mut Book, expected: &[&str], notices: &mut Vec<String>) -> Result<String> {
    let mut shown: Vec<_> = (book.sheets_metadata().iter())
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect();
    if shown.len() <= 1 {
        return shown.pop().ok_or_else(|| damaged("it shows no sheet"));
    }
    let expected = expected.iter().copied().collect();
    let best = (0..shown.len()).rev().max_by_key(|&i| likeness(book, &shown[i], &expected));
    let sheet = shown.remove(best.unwrap_or(0));
    notices.push(format!("read sheet {sheet:?}, and not {} (--sheet)", listed(&shown)));
    Ok(sheet)
}

/// Whether the first rows name an expected column, and then whether they hold a number.
fn likeness(book: &mut Book, sheet: &str, expected: &HashSet<&str>) -> Option<(bool, bool)> {
    let mut cells = book.worksheet_cells_reader(sheet).ok()?;
    let (mut named, mut numeric) = (false, false);
    while let Some(cell) = cells.next_cell().ok()?
        && cell.get_position().0 < HEADER_ROWS
    {
        match cell.get_value() {
            DataRef::SharedString(text) => named |= expected.contains(&*clean(text.as_bytes())),
            DataRef::String(text) => named |= expected.contains(&*clean(text.as_bytes())),
            value => numeric |= matches!(value, DataRef::Int(_) | DataRef::Float(_)),
        }
    }
    Some((named, numeric))
}
