//! What calamine does not tell of a zipped workbook.

use std::io::BufReader;

use calamine::Dimensions;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::book::damaged;
use crate::error::Result;
use crate::source::Input;

/// Whether the archive has a file whose name ends so.
pub fn has_entry(input: &Input, ending: &str) -> Result<bool> {
    let archive = ZipArchive::new(BufReader::new(input.raw()?)).map_err(damaged)?;
    Ok(archive.file_names().flatten().any(|name| name.ends_with(ending)))
}

/// Visits the opening tag of each element of an entry, if the archive has it.
fn each_element(input: &Input, entry: &str, mut visit: impl FnMut(&BytesStart<'_>)) -> Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(input.raw()?)).map_err(damaged)?;
    let Ok(entry) = archive.by_name(entry) else { return Ok(()) };
    let (mut reader, mut buffer) =
        (quick_xml::Reader::from_reader(BufReader::new(entry)), Vec::new());
    loop {
        match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(element) | Event::Empty(element) => visit(&element),
            Event::Eof => return Ok(()),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let attribute = element.try_get_attribute(name).ok()??;
    Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// Whether an xlsx file asks to be calculated in full when it is opened.
pub fn wants_calculation(input: &Input) -> Result<bool> {
    let mut wants = false;
    each_element(input, "xl/workbook.xml", |element| {
        wants |= matches!(attribute(element, "fullCalcOnLoad").as_deref(), Some("1" | "true"));
    })?;
    Ok(wants)
}

pub fn merged_in_ods(input: &Input, sheet: &str) -> Result<Vec<Dimensions>> {
    let (mut merged, mut inside) = (Vec::new(), false);
    let (mut row, mut next_row, mut column) = (0_u32, 0_u32, 0_u32);
    each_element(input, "content.xml", |element| {
        let count =
            |name| attribute(element, name).and_then(|n| n.parse().ok()).unwrap_or(1).max(1);
        match element.name().as_ref() {
            "table:table" => {
                (inside, next_row) =
                    (attribute(element, "table:name").as_deref() == Some(sheet), 0);
            }
            "table:table-row" if inside => {
                (row, column) = (next_row, 0);
                next_row = row.saturating_add(count("table:number-rows-repeated"));
            }
            "table:table-cell" | "table:covered-table-cell" if inside => {
                let last_row = row.saturating_add(count("table:number-rows-spanned") - 1);
                let last_column = column.saturating_add(count("table:number-columns-spanned") - 1);
                if (last_row, last_column) != (row, column) {
                    merged.push(Dimensions::new((row, column), (last_row, last_column)));
                }
                column = column.saturating_add(count("table:number-columns-repeated"));
            }
            _ => {}
        }
    })?;
    Ok(merged)
}
