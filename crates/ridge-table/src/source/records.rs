//! The cells of delimited text.
//!
//! Most cells are taken where they lie; `csv-core` reads those that hold a quote or a line end.

use csv_core::ReadFieldResult;
use memchr::{memchr_iter, memchr2, memchr3, memrchr2};

use crate::cell::leading_number;
use crate::options::Decimal;

/// The punctuation of a file.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// A space stands for a run of them.
    pub separator: u8,
    /// The byte by which lines are numbered. Both `\n` and `\r` end a row.
    pub line_end: u8,
}

impl Dialect {
    /// Turns tabs into spaces where either separates.
    pub fn unify_blanks(self, bytes: &mut [u8]) {
        if self.separator == b' ' {
            bytes.iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
    }

    /// The number of lines that end in `bytes`.
    pub fn lines(self, bytes: &[u8]) -> u64 {
        memchr_iter(self.line_end, bytes).count() as u64
    }

    #[inline(always)]
    fn ends_cell(self, byte: u8) -> bool {
        byte == self.separator || byte == b'\n' || byte == b'\r'
    }

    #[inline(always)]
    fn pads(self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.separator != b'\t')
    }

    /// Whether nothing but padding lies between a place and the edge of its cell.
    fn at_edge<'a>(self, mut outward: impl Iterator<Item = &'a u8>) -> bool {
        let next = outward.find(|&&byte| self.ends_cell(byte) || !self.pads(byte));
        next.is_none_or(|&byte| self.ends_cell(byte))
    }

    /// The length of whole `rows` without those of empty cells at the end, and how many those are.
    pub fn filled_rows(self, rows: &[u8]) -> (usize, usize) {
        let is_blank = |byte: &u8| self.ends_cell(*byte) || self.pads(*byte) || *byte == 0x1a;
        let length = rows.iter().rposition(|byte| !is_blank(byte)).map_or(0, |last| {
            memchr2(b'\n', b'\r', &rows[last..]).map_or(rows.len(), |end| last + end + 1)
        });
        let lines = rows[length..].split(|byte| matches!(byte, b'\n' | b'\r'));
        (length, lines.filter(|line| line.contains(&self.separator)).count())
    }

    /// The length of the whole rows in `bytes`, or the place of a quote that swallows rows.
    pub fn whole_rows(self, bytes: &[u8]) -> Result<usize, usize> {
        let mut quotes = memchr_iter(b'"', bytes);
        let (mut outside, mut length) = (0, 0);
        loop {
            let open = quotes.find(|&at| self.at_edge(bytes[..at].iter().rev()));
            let unquoted = &bytes[outside..open.unwrap_or(bytes.len())];
            length = memrchr2(b'\n', b'\r', unquoted).map_or(length, |at| outside + at + 1);
            let Some(open) = open else { return Ok(length) };
            outside = loop {
                let Some(at) = quotes.next() else { return Ok(length) };
                if bytes.get(at + 1) != Some(&b'"') {
                    break at + 1;
                }
                quotes.next();
            };
            if !self.at_edge(bytes[outside..].iter())
                && memchr2(b'\n', b'\r', &bytes[open..outside]).is_some()
            {
                return Err(open);
            }
        }
    }
}

/// A cursor over rows and their cells.
pub struct Records<'a> {
    bytes: &'a [u8],
    dialect: Dialect,
    quoted: Option<Box<csv_core::Reader>>,
    unquoted: Vec<u8>,
    pub at: usize,
    pub line: u64,
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8], dialect: Dialect, line: u64) -> Self {
        Records { bytes, dialect, quoted: None, unquoted: Vec::new(), at: 0, line }
    }

    #[inline(always)]
    fn peek(&self) -> u8 {
        self.bytes.get(self.at).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn skip_padding(&mut self) {
        while self.dialect.pads(self.peek()) {
            self.at += 1;
        }
    }

    /// Moves to the next row, past blank lines. Empty cells are a row if they fill the `columns`,
    /// as `,` fills two and `""` one.
    #[inline]
    pub fn next_row(&mut self, columns: usize) -> bool {
        let (mut ahead, mut cells) = (self.at, 0);
        loop {
            match self.bytes[ahead..] {
                [] => return false,
                [b'\n' | b'\r', ..] if cells >= columns => return true,
                [end @ (b'\n' | b'\r'), ..] => {
                    self.line += u64::from(end == self.dialect.line_end);
                    (ahead, cells) = (ahead + 1, 0);
                    self.at = ahead;
                }
                [b'"', b'"', ..] => (ahead, cells) = (ahead + 2, cells.max(1)),
                // DOS ends a file with Ctrl-Z.
                [byte, ..] if byte == 0x1a || self.dialect.pads(byte) => ahead += 1,
                [byte, ..] if byte == self.dialect.separator => {
                    (ahead, cells) = (ahead + 1, cells.max(1) + 1);
                }
                _ => return true,
            }
        }
    }

    /// After a cell, moves to the next one of its row, if there is one.
    #[inline(always)]
    pub fn next_cell(&mut self) -> bool {
        if self.peek() != self.dialect.separator {
            return false;
        }
        self.at += 1;
        self.dialect.separator != b' ' || {
            self.skip_padding();
            !self.dialect.ends_cell(self.peek())
        }
    }

    /// Takes the cell if it is a plain number.
    #[inline(always)]
    pub fn number(&mut self, decimal: Decimal) -> Option<f64> {
        self.skip_padding();
        let rest = &self.bytes[self.at..];
        let (value, length) = leading_number(rest, decimal)?;
        self.dialect.ends_cell(*rest.get(length)?).then(|| {
            self.at += length;
            value
        })
    }

    /// Takes the cell.
    pub fn text(&mut self) -> &[u8] {
        self.skip_padding();
        let rest = &self.bytes[self.at..];
        let separator = self.dialect.separator;
        if self.peek() != b'"' {
            let length = memchr3(separator, b'\n', b'\r', rest).unwrap_or(rest.len());
            self.at += length;
            return rest[..length].trim_ascii_end();
        }
        if let Some(length) = memchr3(b'"', b'\n', b'\r', &rest[1..])
            && let [b'"', next, ..] = rest[1 + length..]
            && self.dialect.ends_cell(next)
        {
            self.at += length + 2;
            return &rest[1..=length];
        }
        let build = || Box::new(csv_core::ReaderBuilder::new().delimiter(separator).build());
        let reader = self.quoted.get_or_insert_with(build);
        let (mut read, mut written) = (0, 0);
        loop {
            let (result, more_read, more_written) =
                reader.read_field(&rest[read..], &mut self.unquoted[written..]);
            (read, written) = (read + more_read, written + more_written);
            match result {
                ReadFieldResult::OutputFull => self.unquoted.resize(2 * written + 64, 0),
                // The byte that ended the cell is left for `next_cell`.
                ReadFieldResult::Field { .. } if more_read > 0 => break read -= 1,
                _ => break,
            }
        }
        self.at += read;
        self.line += self.dialect.lines(&rest[..read]);
        &self.unquoted[..written]
    }
}
