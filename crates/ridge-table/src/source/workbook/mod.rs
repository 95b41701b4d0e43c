//! A sheet of a workbook, rewritten as delimited text so that the same rules apply to it.

mod book;
mod formulas;
mod text;
mod xml;

use calamine::Data;

pub use self::book::recognises;
use self::book::{Book, damaged};
use self::formulas::Formulas;
pub use self::text::SEPARATOR;
use self::text::Writer;
use super::Input;
use crate::error::{Error, Result, listed, suggestion};
use crate::names::Expected;

/// The rows of each sheet in which a header is sought.
const HEADER_ROWS: u32 = 50;

/// For each column whose formulas were never calculated, the last line that has one.
pub type Uncalculated = Vec<(usize, u64)>;

pub fn to_text(
    input: &Input,
    sheet: Option<&str>,
    expected: &Expected,
    notices: &mut Vec<String>,
) -> Result<(Input, Uncalculated)> {
    let mut book = Book::open(input)?;
    let sheet = match sheet {
        Some(wanted) => named_sheet(&book, wanted)?,
        None => likely_sheet(&mut book, expected, notices)?,
    };
    let (mut text, mut formulas) = convert(&mut book, &sheet, u32::MAX)?;
    // Totals under the table are no part of it, so those that have no value are left empty.
    if let Some(footer) = formulas.footer() {
        (text, formulas) = convert(&mut book, &sheet, footer)?;
    }
    Ok((text, formulas.uncalculated()))
}

/// From the row `footer` on, formulas that may have no value are passed over.
fn convert(book: &mut Book<'_>, sheet: &str, footer: u32) -> Result<(Input, Formulas)> {
    let merged = book.merged(sheet)?;
    let (last_column, cells) = book.cells(sheet)?;
    let (mut writer, mut formulas) = (Writer::new(&merged, last_column)?, Formulas::default());
    for cell in cells {
        let cell = cell?;
        if cell.at.0 < footer || cell.placeholder != Some(true) {
            formulas.add(&cell);
            if cell.value != Data::Empty {
                writer.add(cell.at, cell.value)?;
            }
        }
    }
    Ok((writer.finish()?, formulas))
}

fn named_sheet(book: &Book<'_>, wanted: &str) -> Result<String> {
    let names = book.names();
    let by_position = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    // A workbook cannot have two sheets whose names differ in letter case alone.
    let named = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
    named.or_else(by_position).cloned().ok_or_else(|| {
        let hint = suggestion(wanted, &names);
        Error::Usage(format!("--sheet: there is no sheet {wanted:?}; {hint}"))
    })
}

/// The first visible sheet that is most like the table asked for.
fn likely_sheet(
    book: &mut Book<'_>,
    expected: &Expected,
    notices: &mut Vec<String>,
) -> Result<String> {
    let mut shown = book.visible();
    if shown.len() <= 1 {
        return shown.pop().ok_or_else(|| damaged("it shows no sheet"));
    }
    let best = (0..shown.len()).rev().max_by_key(|&i| likeness(book, &shown[i], expected));
    let sheet = shown.remove(best.unwrap_or(0));
    notices.push(format!("read sheet {sheet:?}; --sheet can choose {}", listed(&shown)));
    Ok(sheet)
}

/// Whether the first rows name an expected column, and then whether they hold a number.
fn likeness(book: &mut Book<'_>, sheet: &str, expected: &Expected) -> Option<(bool, bool)> {
    let (mut named, mut numeric) = (false, false);
    let cells = book.cells(sheet).ok()?.1.map_while(Result::ok);
    for cell in cells.take_while(|cell| cell.at.0 < HEADER_ROWS) {
        match cell.value {
            Data::String(text) => named |= expected.contains(&text),
            value => numeric |= matches!(value, Data::Int(_) | Data::Float(_)),
        }
    }
    Some((named, numeric))
}
