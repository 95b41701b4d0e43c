//! A sheet of a workbook, rewritten as delimited text so that the same rules apply to it.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::Input;
use crate::error::{Error, Result, listed, suggestion};
use crate::options::{Decimal, Format};

pub const SEPARATOR: u8 = b'\t';
/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
/// Some writers declare every column in use, so wider sheets must show it with a cell.
const TRUSTED_COLUMNS: u32 = 1 << 10;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("an xlsx workbook", cause)
}

/// Rows end in `\r`, and cells hold only `\n`, so that line numbers are the sheet's row numbers.
pub fn to_text(input: &Input, format: &Format, notices: &mut Vec<String>) -> Result<Input> {
    let mut book = Xlsx::new(BufReader::new(input.raw()?)).map_err(damaged)?;
    let sheet = choose_sheet(&book, format.sheet.as_deref(), notices)?;
    let mut cells = book.worksheet_cells_reader(&sheet).map_err(damaged)?;
    let mut last_column = cells.dimensions().end.1.min(TRUSTED_COLUMNS);
    let mut out = BufWriter::new(tempfile::tempfile()?);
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
            out.write_all(gap(at_column, last_column))?;
            out.write_all(&vec![b'\r'; (row - at_row) as usize])?;
            at_column = 0;
        }
        out.write_all(gap(at_column, column))?;
        last_column = last_column.max(column);
        write_cell(&mut out, cell.get_value(), format.decimal)?;
    }
    out.write_all(gap(previous.map_or(0, |at| at.1), last_column))?;
    Input::new(out.into_inner().map_err(|error| error.into_error())?)
}

fn write_cell(out: &mut impl Write, cell: &DataRef<'_>, decimal: Option<Decimal>) -> Result<()> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\"").replace('\r', ""));
    let number = |value: f64| match decimal {
        Some(Decimal::Comma) => value.to_string().replace('.', ","),
        _ => value.to_string(),
    };
    let text = match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => number(*value),
        DataRef::Bool(value) => value.to_string().to_uppercase(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
        DataRef::DateTime(moment) => match moment.as_datetime().filter(|_| moment.is_datetime()) {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(day) if moment.as_f64().fract() == 0.0 => day.date().to_string(),
            Some(both) => both.to_string(),
            None => number(moment.as_f64()),
        },
    };
    Ok(out.write_all(text.as_bytes())?)
}

fn choose_sheet(
    book: &Xlsx<BufReader<File>>,
    wanted: Option<&str>,
    notices: &mut Vec<String>,
) -> Result<String> {
    let names = book.sheet_names();
    if let Some(wanted) = wanted {
        let by_position = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let found = names.iter().find(|name| *name == wanted).or_else(by_position);
        return found.cloned().ok_or_else(|| {
            let hint = suggestion(wanted, &names);
            Error::Usage(format!("--sheet: there is no sheet {wanted:?}; {hint}"))
        });
    }
    let shown: Vec<_> = (book.sheets_metadata().iter())
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
        .map(|sheet| &sheet.name)
        .collect();
    let (first, others) = shown.split_first().ok_or_else(|| damaged("it shows no sheet"))?;
    if !others.is_empty() {
        notices.push(format!("read sheet {first:?}, and not {} (--sheet)", listed(others)));
    }
    Ok((*first).clone())
}
