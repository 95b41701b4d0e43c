//! The cells of xlsx, xlsb, xls and ods files, behind one interface.

use std::fs::File;
use std::io::BufReader;

use calamine::{Data, Dimensions, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};

use super::xml;
use crate::error::{Error, Result};
use crate::source::Input;

const ZIP: &[u8] = b"PK\x03\x04";
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("a workbook (xlsx, xls or ods)", cause)
}

/// Whether a file that starts so can be a workbook.
pub fn recognises(magic: &[u8]) -> bool {
    magic.starts_with(ZIP) || magic.starts_with(COMPOUND_FILE)
}

pub struct Cell {
    /// The row and the column, from 0.
    pub at: (u32, u32),
    pub value: Data,
    /// For a formula, whether its value may be a mere placeholder.
    pub placeholder: Option<bool>,
}

pub type Cells<'a> = Box<dyn Iterator<Item = Result<Cell>> + 'a>;

pub struct Book<'a> {
    input: &'a Input,
    sheets: Sheets<BufReader<File>>,
    /// A writer that cannot calculate asks whoever opens the file to do so.
    wants_calculation: bool,
}

impl<'a> Book<'a> {
    pub fn open(input: &'a Input) -> Result<Self> {
        let file = || input.raw().map(BufReader::new);
        let mut wants_calculation = false;
        let sheets = if input.magic()?.starts_with(COMPOUND_FILE) {
            let locked = |cause| damaged(format!("{cause}; save it again, with no password"));
            Sheets::Xls(Xls::new(file()?).map_err(locked)?)
        } else if xml::has_entry(input, "content.xml")? {
            Sheets::Ods(Ods::new(file()?).map_err(damaged)?)
        } else if xml::has_entry(input, "workbook.bin")? {
            Sheets::Xlsb(Xlsb::new(file()?).map_err(damaged)?)
        } else if xml::has_entry(input, ".rels")? {
            wants_calculation = xml::wants_calculation(input)?;
            Sheets::Xlsx(Xlsx::new(file()?).map_err(damaged)?)
        } else {
            return Err(Error::foreign("a zip archive"));
        };
        Ok(Book { input, sheets, wants_calculation })
    }

    pub fn names(&self) -> Vec<String> {
        self.sheets.sheet_names()
    }

    pub fn visible(&self) -> Vec<String> {
        let sheets = self.sheets.sheets_metadata().iter();
        let shown =
            sheets.filter(|s| s.typ == SheetType::WorkSheet && s.visible == SheetVisible::Visible);
        shown.map(|sheet| sheet.name.clone()).collect()
    }

    pub fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>> {
        match &mut self.sheets {
            Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(sheet).map_err(damaged),
            Sheets::Xlsb(book) => book.merge_cells_by_sheet_name(sheet).map_err(damaged),
            Sheets::Xls(book) => book.merge_cells_by_sheet_name(sheet).map_err(damaged),
            Sheets::Ods(_) => xml::merged_in_ods(self.input, sheet),
        }
    }

    /// The last column that the sheet declares, and its cells row by row. Only xlsx is streamed.
    pub fn cells(&mut self, sheet: &str) -> Result<(u32, Cells<'_>)> {
        let zero = self.wants_calculation.then_some(Data::Float(0.0));
        match &mut self.sheets {
            Sheets::Xlsx(book) => {
                let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
                let last = reader.dimensions().end.1;
                let next = move || reader.next_cell_with_formula_metadata().transpose();
                let cells = std::iter::from_fn(next).map(move |cell| {
                    let cell = cell.map_err(damaged)?;
                    let value = Data::from(cell.value);
                    let unset = |_| value == Data::Empty || Some(&value) == zero.as_ref();
                    Ok(Cell { at: cell.pos, placeholder: cell.formula.map(unset), value })
                });
                Ok((last, Box::new(cells)))
            }
            book => {
                let range = book.worksheet_range(sheet).map_err(damaged)?;
                let formulas = book.worksheet_formula(sheet).unwrap_or_default();
                let ((top, left), end) = range.start().zip(range.end()).unwrap_or_default();
                let rows = range.into_rows().zip(top..);
                let cells = rows
                    .flat_map(move |(row, i)| row.into_iter().zip((left..).map(move |j| (i, j))));
                let cells = cells.map(move |(value, at)| {
                    let formula = formulas.get_value(at).filter(|text| !text.is_empty());
                    let placeholder = formula.map(|_| value == Data::Empty || value == "");
                    Ok(Cell { at, value, placeholder })
                });
                Ok((end.1, Box::new(cells)))
            }
        }
    }
}
