//! CSV in which numbers round-trip and text stays text.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Result;

use crate::output;
use crate::text::printable;

pub struct Csv<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    to_terminal: bool,
}

/// The `names`, with a number after each that is `taken`.
pub fn unused(names: impl Iterator<Item = String>, taken: &[String]) -> Vec<String> {
    let mut names = Vec::from_iter(names);
    let taken: HashSet<_> = taken.iter().collect();
    let mut used: HashSet<_> = names.iter().chain(taken.iter().copied()).cloned().collect();
    for name in names.iter_mut().filter(|name| taken.contains(&**name)) {
        let mut numbered = (2..).map(|number| format!("{name}_{number}"));
        *name = numbered.find(|name| used.insert(name.clone())).expect("the numbers never end");
    }
    names
}

/// Lets `fill` write a table to a file or to standard output: with tabs if its name ends in `.tsv`.
pub fn write(path: Option<&Path>, fill: impl FnOnce(&mut Csv<'_>) -> Result<()>) -> Result<()> {
    let to_terminal = output::is_stdout(path) && io::stdout().is_terminal();
    output::write(path, |sink| {
        let separator =
            if path.is_some_and(|path| output::ending(path) == "tsv") { b'\t' } else { b',' };
        let mut csv = Csv {
            writer: csv::WriterBuilder::new().delimiter(separator).from_writer(sink),
            to_terminal,
        };
        fill(&mut csv)?;
        Ok(csv.writer.flush()?)
    })
}

impl Csv<'_> {
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        let text = if self.to_terminal { printable(text) } else { text.into() };
        if is_formula(&text) { self.field(&format!("'{text}")) } else { self.field(&text) }
    }

    /// Writes the shortest digits that read back as `value`, or an empty cell if it is not finite.
    pub fn number(&mut self, value: f64) -> io::Result<()> {
        let mut digits = ryu::Buffer::new();
        self.field(if value.is_finite() { digits.format_finite(value) } else { "" })
    }

    pub fn header(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        names.into_iter().try_for_each(|name| self.text(name.as_ref()))?;
        self.end_row()
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        self.writer.write_record(None::<&str>).map_err(unwrapped)
    }

    fn field(&mut self, text: &str) -> io::Result<()> {
        self.writer.write_field(text).map_err(unwrapped)
    }
}

/// csv's own conversion hides the kind of the error, and a closed pipe must be recognised.
fn unwrapped(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// Whether a spreadsheet would evaluate the cell. Signed numbers and amounts are no formulas.
fn is_formula(text: &str) -> bool {
    let text = text.trim_ascii_start();
    match text.as_bytes() {
        [b'=' | b'@', ..] => true,
        [b'+' | b'-', rest @ ..] => {
            let plain =
                |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b',' | b' ' | b'%' | b'$' | 0x80..);
            !rest.iter().all(plain) && text.replace(',', ".").parse::<f64>().is_err()
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn formulas_are_told_from_signed_numbers() {
        for text in ["=1+1", " =A1", "@SUM(A1)", "+A1", "-1+1", "-cmd|x"] {
            assert!(super::is_formula(text), "{text}");
        }
        for text in ["", "-", "a=b", "-1.5e-3", "-1,5E3", "-$1,200", "+12 %", "-5 €"] {
            assert!(!super::is_formula(text), "{text}");
        }
    }
}
