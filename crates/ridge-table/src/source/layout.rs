//! Works out the separator, the title rows and the header from the first lines of a text.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::delimited::{Layout, check_encoding};
use super::records::{Dialect, Records};
use crate::cell::{Gaps, clean, is_number};
use crate::encoding::repeated;
use crate::error::{Error, Result, counted};
use crate::names::Expected;
use crate::options::Format;

/// Where several fit equally, the earlier wins.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
const SAMPLE_ROWS: usize = 400;
const MAX_DETAILS: usize = 30;
const MAX_COLUMNS: usize = 2_000_000;

/// The name of a column that has none.
pub fn numbered(column: usize) -> String {
    format!("c{}", column + 1)
}

/// Finds the layout, and the header: a name for each column, empty where the file gives none.
pub fn detect(
    head: &[u8],
    typed: bool,
    format: &Format,
    expected: &Expected,
    notices: &mut Vec<String>,
) -> Result<(Layout, Vec<String>)> {
    let gaps = Gaps::new(&format.na);
    let line_end = if typed || !head.contains(&b'\n') { b'\r' } else { b'\n' };
    let read = |separator| Sample::read(head, Dialect { separator, line_end }, &gaps);
    let sample = match format.separator {
        Some(byte)
            if !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"\"\r\n.+-".contains(&byte) =>
        {
            return Err(Error::Usage(format!("--separator cannot be {:?}", char::from(byte))));
        }
        Some(separator) => read(separator),
        None => {
            let present =
                |byte: &u8| head.contains(byte) || (*byte == b' ' && head.contains(&b'\t'));
            let samples = SEPARATORS.into_iter().rev().filter(present).map(read);
            // A lone column has no separator, and its cells may hold commas.
            samples
                .filter(Sample::is_table)
                .max_by_key(Sample::merit)
                .unwrap_or_else(|| read(b'\t'))
        }
    };
    if sample.rows.is_empty() {
        return Err(Error::Table("is empty".into()));
    }
    if sample.rows.iter().any(|row| row.shapes.len() > MAX_COLUMNS) {
        return Err(Error::Table(format!("has more than the limit of {MAX_COLUMNS} columns")));
    }
    let header = match format.header {
        Some(false) => None,
        Some(true) => sample.header(expected).or(Some(sample.first_full())),
        None if sample.is_asked_by_number(expected) => None,
        None => sample.header(expected).or_else(|| sample.numeric_header(expected)),
    };
    let first = header.unwrap_or_else(|| sample.first_full());
    if first > 0 {
        notices.push(format!("skipped {} above the table", counted(first, "title row")));
    }
    let row = &sample.rows[first];
    check_encoding(&head[row.start.0..row.end.0], sample.dialect, row.start.1)?;
    let (names, start) = match header {
        Some(header) => (sample.names(header, expected)?, row.end),
        None => {
            if format.header.is_none() {
                let last = numbered(sample.width - 1);
                notices.push(format!(
                    "found no header, so the columns are c1 to {last}; if it has one, give --header"
                ));
            }
            ((0..sample.width).map(numbered).collect(), row.start)
        }
    };
    Ok((Layout { dialect: sample.dialect, columns: names.len(), start, typed }, names))
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Empty,
    Gap,
    Number,
    Word,
}

struct Row {
    shapes: Vec<Shape>,
    /// The offset and the line of each end.
    start: (usize, u64),
    end: (usize, u64),
}

impl Row {
    /// The number of cells up to the last that is not empty.
    fn length(&self) -> usize {
        self.shapes.iter().rposition(|&shape| shape != Shape::Empty).map_or(0, |last| last + 1)
    }

    /// The number of cells that are not empty, and the first, which row names leave empty.
    fn filled(&self) -> usize {
        1 + self.shapes[1..].iter().filter(|&&shape| shape != Shape::Empty).count()
    }

    fn count(&self, shape: Shape) -> usize {
        self.shapes.iter().filter(|&&other| other == shape).count()
    }
}

/// The first rows, as one separator splits them.
struct Sample {
    bytes: Vec<u8>,
    dialect: Dialect,
    rows: Vec<Row>,
    /// The usual number of cells in a row, and that without the empty columns at the end.
    width: usize,
    length: usize,
    /// The first row with numbers, and no words, where the later rows have numbers.
    first_data: Option<usize>,
}

impl Sample {
    fn read(head: &[u8], dialect: Dialect, gaps: &Gaps) -> Self {
        let mut bytes = head.to_vec();
        dialect.unify_blanks(&mut bytes);
        let (mut records, mut rows) = (Records::new(&bytes, dialect, 1), Vec::new());
        while rows.len() < SAMPLE_ROWS && records.next_row(usize::MAX) {
            let (start, mut shapes) = ((records.at, records.line), Vec::new());
            while shapes.is_empty() || records.next_cell() {
                shapes.push(match &*clean(records.text()) {
                    "" => Shape::Empty,
                    text if is_number(text) => Shape::Number,
                    text if gaps.has_placeholder(text) => Shape::Gap,
                    _ => Shape::Word,
                });
            }
            rows.push(Row { shapes, start, end: (records.at, records.line) });
        }
        // Titles come first, so lone lines at the top have no say, and the later half the greater.
        let is_table_row = |row: &Row| row.shapes != [Shape::Word];
        let ends_in_table = rows.last().is_some_and(is_table_row);
        let top = rows.iter().position(is_table_row).filter(|_| ends_in_table).unwrap_or(0);
        let half = top.midpoint(rows.len());
        let mut votes = BTreeMap::new();
        for (i, row) in rows.iter().enumerate().skip(top) {
            *votes.entry(row.shapes.len()).or_insert(0) += if i < half { 1 } else { 2 };
        }
        let width = votes.into_iter().max_by_key(|vote| vote.1).map_or(0, |vote| vote.0);
        let usual = |row: &&Row| row.shapes.len() == width;
        let length = rows.iter().filter(usual).map(Row::length).max().unwrap_or(0);
        let later: Vec<_> = rows[half..].iter().filter(usual).collect();
        let count = |j: usize, shape| later.iter().filter(|row| row.shapes[j] == shape).count();
        let numeric: Vec<_> =
            (0..width).filter(|&j| count(j, Shape::Number) > count(j, Shape::Word)).collect();
        let first_data = rows.iter().position(|row| {
            let has = |shape| numeric.iter().any(|&j| row.shapes[j] == shape);
            usual(&row) && 2 * row.length() > length && has(Shape::Number) && !has(Shape::Word)
        });
        Sample { bytes, dialect, rows, width, length, first_data }
    }

    fn cells(&self, row: usize) -> Vec<String> {
        let mut records = Records::new(&self.bytes[self.rows[row].start.0..], self.dialect, 0);
        let mut cells = Vec::new();
        while cells.is_empty() || records.next_cell() {
            cells.push(clean(records.text()).into_owned());
        }
        cells
    }

    /// Whether the separator splits the rows into columns, and does not just occur in one.
    fn is_table(&self) -> bool {
        let is_lone_number = |row: &Row| is_number(&clean(&self.bytes[row.start.0..row.end.0]));
        let lone_name = self.rows.first().is_some_and(|row| row.shapes == [Shape::Word]);
        let spaced = self.dialect.separator == b' ';
        self.width > 1
            && !(lone_name && self.rows[1..].iter().all(is_lone_number))
            && !(spaced && self.first_data.is_none() && (lone_name || self.rows.len() == 1))
    }

    /// The right separator finds a header as wide as the data, the most numbers, and then the
    /// most rows of numbers alone.
    fn merit(&self) -> (bool, usize, usize) {
        let above = &self.rows[..self.first_data.unwrap_or(0)];
        let headed = above.iter().any(|row| row.shapes.len() == self.width && row.length() > 1);
        let numbers = self.rows.iter().map(|row| row.count(Shape::Number)).sum();
        let wordless = self.rows.iter().filter(|row| row.count(Shape::Word) == 0).count();
        (headed && self.dialect.separator != b' ', numbers, wordless)
    }

    /// The first row that is no title.
    fn first_full(&self) -> usize {
        let is_title = |row: &Row| {
            let lone = row.length() == 1 && row.shapes[0] == Shape::Word && self.length > 1;
            lone || (row.shapes.len() < self.width && row.shapes[0] == Shape::Word)
        };
        self.rows.iter().position(|row| !is_title(row)).unwrap_or(0)
    }

    /// The row above the data that is most like a header.
    fn header(&self, expected: &Expected) -> Option<usize> {
        let above = self.first_data.unwrap_or(self.rows.len());
        let ranked = self.rows.iter().enumerate().filter_map(|(i, row)| {
            // Export details such as `Year,2024` can pass for data, but a row of names follows.
            if i >= above && (i > MAX_DETAILS || row.count(Shape::Number) > 0) {
                return None;
            }
            let named = self.cells(i).iter().any(|cell| expected.contains(cell));
            let (wide, misfit) =
                (2 * row.filled() > self.length, row.filled().abs_diff(self.length));
            let fits = if i < above { named || wide } else { named && wide };
            fits.then_some((wide && named, wide, Reverse(misfit), Reverse(i)))
        });
        ranked.max().map(|(.., Reverse(i))| i)
    }

    /// Words alone do not show whether they have a header, but asking for `c1` says they have not.
    fn is_asked_by_number(&self, expected: &Expected) -> bool {
        let is_named = |row| self.cells(row).iter().any(|cell| expected.contains(cell));
        (self.first_data.is_none() && expected.by_number)
            && !(0..self.rows.len().min(MAX_DETAILS)).any(is_named)
    }

    /// Whether the first cells below the header could be R's row names, which are distinct.
    fn has_row_names(&self, header: usize) -> bool {
        let below = header + 1..self.rows.len();
        let firsts: Vec<_> = below.map(|i| self.cells(i).swap_remove(0)).collect();
        let quoted = self.rows.last().is_some_and(|row| self.bytes[row.start.0] == b'"');
        let counts: Option<Vec<u64>> = firsts.iter().map(|first| first.parse().ok()).collect();
        repeated(&firsts).is_none()
            && match counts {
                _ if quoted => true,
                // With a comma, they could be the thousands of `215,000`.
                Some(counts) => self.dialect.separator != b',' || counts.is_sorted(),
                None => !firsts.iter().all(|first| is_number(first)),
            }
    }

    /// A first row of numbers is a header if it names a column asked for, or counts from 0.
    fn numeric_header(&self, expected: &Expected) -> Option<usize> {
        let first = self.first_full();
        let cells = self.cells(first);
        let names = cells.iter().skip_while(|cell| cell.is_empty());
        let counts = cells.len() > 3 && names.enumerate().all(|(j, cell)| *cell == j.to_string());
        (counts || cells.iter().any(|cell| expected.contains(cell))).then_some(first)
    }

    fn names(&self, header: usize, expected: &Expected) -> Result<Vec<String>> {
        let mut names = self.cells(header);
        // NumPy writes its header as a comment, but `# of rooms` is a name.
        if names[0] == "#" && names.len() == self.width + 1 {
            names.remove(0);
        } else if let Some(bare) = names[0].strip_prefix("# ")
            && !expected.contains(&names[0])
            && (expected.contains(bare) || !bare.contains(' '))
        {
            names[0] = bare.into();
        }
        // R leaves out the cell above its row names.
        if names.len() + 1 == self.length && self.has_row_names(header) {
            names.insert(0, String::new());
        }
        if names.len() < self.length {
            let problem = format!(
                "names {}, but the rows have {} cells; name the rest, \
                 quote any cell that holds the separator, or give --separator",
                counted(names.len(), "column"),
                self.length
            );
            return Err(Error::row(self.rows[header].start.1, problem));
        }
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        names.truncate(named.max(self.length));
        Ok(names)
    }
}
