//! Delimited text, cut into chunks of whole rows.

use std::io::{self, Read};

use super::Visitor;
use super::input::Text;
use super::records::{Dialect, Records};
use crate::error::{Error, Result, counted};
use crate::options::Decimal;

/// A chunk and its parsed values fit in a core's own cache.
const CHUNK_BYTES: usize = 256 << 10;
/// Some work is done once for each chunk and column, so a wide chunk still has dozens of rows.
const CHUNK_BYTES_PER_COLUMN: usize = 256;
const MAX_CHUNK_BYTES: usize = 4 << 20;
pub const MAX_ROW_BYTES: usize = 32 << 20;
const UNCLOSED: &str = "opens a quote that does not close at the end of a cell; \
                        close it, or write a quote inside a cell as \"\"";

pub fn too_long(line: u64) -> Error {
    let limit = MAX_ROW_BYTES >> 20;
    Error::row(line, format!("starts a row of over {limit} MiB; look for an unclosed quote"))
}

/// Refuses text that starts on `line`, if it is not in the encoding that the file was taken for.
pub fn check_encoding(bytes: &[u8], dialect: Dialect, line: u64) -> Result<()> {
    let problem = "is not UTF-8, though other lines are; save the file as UTF-8";
    str::from_utf8(bytes)
        .map(drop)
        .map_err(|error| Error::row(line + dialect.lines(&bytes[..error.valid_up_to()]), problem))
}

/// Where the rows are, and how they are written.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub dialect: Dialect,
    pub columns: usize,
    /// The offset and the line at which the data starts.
    pub start: (usize, u64),
    /// Whether the text comes from a workbook, where what is not in quotes is a stored value: its
    /// decimal mark is a point whatever the text cells use.
    pub typed: bool,
}

pub struct Chunks {
    pub text: Text,
    dialect: Dialect,
    /// The start of a row that the last chunk could not finish.
    carried: Vec<u8>,
    size: usize,
    line: u64,
}

impl Chunks {
    pub fn new(mut text: Text, layout: &Layout) -> Result<Self> {
        let (offset, line) = layout.start;
        io::copy(&mut text.by_ref().take(offset as u64), &mut io::sink())?;
        let size = (layout.columns * CHUNK_BYTES_PER_COLUMN).clamp(CHUNK_BYTES, MAX_CHUNK_BYTES);
        Ok(Chunks { text, dialect: layout.dialect, carried: Vec::new(), size, line })
    }

    pub fn next(&mut self, chunk: &mut Chunk) -> Result<bool> {
        let bytes = &mut chunk.bytes;
        bytes.clear();
        bytes.append(&mut self.carried);
        let length = loop {
            let wanted = self.size.max(bytes.len());
            bytes.reserve(wanted + 1);
            let ended = self.text.by_ref().take(wanted as u64).read_to_end(bytes)? < wanted;
            if bytes.is_empty() {
                return Ok(false);
            }
            if ended {
                bytes.push(b'\n');
            }
            self.dialect.unify_blanks(bytes);
            let unclosed = |at| Error::row(self.line + self.dialect.lines(&bytes[..at]), UNCLOSED);
            let whole = self.dialect.whole_rows(bytes).map_err(unclosed)?;
            // Empty rows wait for what follows: a run of them at the end is a sheet's unused rows.
            match self.dialect.filled_rows(&bytes[..whole]) {
                _ if ended && whole < bytes.len() => return Err(unclosed(whole)),
                (filled, empty) if ended => {
                    bytes.truncate(if empty > 1 { filled } else { whole });
                    break bytes.len();
                }
                (0, _) if bytes.len() <= MAX_ROW_BYTES => {}
                (0, _) if whole == 0 => return Err(too_long(self.line)),
                (0, _) => break whole,
                (filled, _) => break filled,
            }
        };
        self.carried.extend(bytes.drain(length..));
        chunk.line = self.line;
        self.line += self.dialect.lines(bytes);
        Ok(true)
    }
}

#[derive(Default)]
pub struct Chunk {
    bytes: Vec<u8>,
    line: u64,
}

impl Chunk {
    pub fn visit(&self, layout: &Layout, visitor: &mut impl Visitor) -> Result<()> {
        let Layout { dialect, columns, typed, .. } = *layout;
        check_encoding(&self.bytes, dialect, self.line)?;
        let mark = |decimal| if decimal == Decimal::Point { b'.' } else { b',' };
        let decimal = visitor.decimal().filter(|&decimal| mark(decimal) != dialect.separator);
        let decimal = if typed { Some(Decimal::Point) } else { decimal };
        let mut records = Records::new(&self.bytes, dialect, self.line);
        while records.next_row(columns) {
            let line = records.line;
            visitor.start_row(line);
            for column in 0..columns {
                if column > 0 && !records.next_cell() && !typed {
                    let found = counted(column, "cell");
                    let problem = format!("has {found}, not {columns}; complete it or delete it");
                    return Err(Error::row(line, problem));
                }
                let plain = decimal.filter(|_| visitor.takes_number(column));
                match plain.and_then(|decimal| records.number(decimal)) {
                    Some(value) => visitor.number(column, value),
                    None => visitor.text(column, records.text())?,
                }
            }
            while records.next_cell() {
                if !records.text().is_empty() {
                    let problem = format!(
                        "has more cells than the table's {columns}; \
                         quote any cell that holds the separator, or give --separator"
                    );
                    return Err(Error::row(line, problem));
                }
            }
            visitor.end_row()?;
        }
        Ok(())
    }
}
