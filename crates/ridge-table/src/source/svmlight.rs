//! The sparse text format of SVMlight and LIBSVM: `label index:value index:value … # comment`.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::delimited::{MAX_ROW_BYTES, too_long};
use super::input::{Input, Text};
use crate::cell::Gaps;
use crate::error::{Error, Result};
use crate::options::Progress;

/// What is added to an index to number its column. Asking for the label as `c1`, like the first
/// column of any file with no header, moves the features along.
fn shift(target: &str) -> u64 {
    u64::from(target == "c1")
}

/// The name of the feature with that index.
pub fn feature_name(index: u32, target: &str) -> String {
    format!("c{}", u64::from(index) + shift(target))
}

/// The index that a feature's name stands for.
pub fn feature_index(name: &str, target: &str) -> Option<u32> {
    name.strip_prefix('c')?.parse::<u64>().ok()?.checked_sub(shift(target))?.try_into().ok()
}

/// Whether a feature's value is missing. A zero is not, as the format leaves zeros out.
pub fn is_gap(value: f64, gaps: &Gaps) -> bool {
    value != 0.0 && gaps.has_number(value)
}

/// The least and the greatest of some indices.
#[derive(Clone, Copy)]
pub struct Span(u32, u32);

impl Span {
    pub const NONE: Span = Span(u32::MAX, 0);

    pub fn with(self, index: u32) -> Span {
        Span(self.0.min(index), self.1.max(index))
    }

    /// Some writers count from 0 and others from 1, and a file shows which only by its indices.
    /// These must not be those of `other`, which is `whose`, moved by one.
    pub fn check_base(self, other: Span, whose: &str) -> Result<()> {
        let (Span(least, greatest), Span(from, to)) = (self, other);
        if matches!((least, from), (0, 1) | (1, 0))
            && least < greatest
            && greatest - least == to - from
        {
            return Err(Error::Table(format!(
                "has indices from {least} to {greatest}, and {whose} from {from} to {to}, so each \
                 value would fall in the wrong column; write it with indices that count from {from}"
            )));
        }
        Ok(())
    }
}

fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let data = line.split_once('#').map_or(line, |(data, _comment)| data);
    data.split_ascii_whitespace().filter(|token| !token.starts_with("qid:"))
}

fn entry(token: &str) -> Option<(u32, f64)> {
    let (index, value) = token.split_once(':')?;
    Some((index.parse().ok()?, fast_float2::parse(value).ok().filter(|v: &f64| v.is_finite())?))
}

/// Whether the first line with more than one token is a label and its entries.
pub fn recognises(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let lines = text.lines().map(|line| tokens(line).take(2).collect::<Vec<_>>());
    let mut lines = lines.skip_while(|tokens| match tokens[..] {
        [label] => label.parse::<f64>().is_ok(),
        _ => tokens.is_empty(),
    });
    // A title or a date, and then a time of day, have that shape too.
    let is_label = |label: &str| label.split(',').all(|part| part.parse::<f64>().is_ok());
    lines.next().is_some_and(
        |tokens| matches!(tokens[..], [label, first] if is_label(label) && entry(first).is_some()),
    )
}

/// One row.
pub struct Row<'a> {
    pub part: usize,
    pub path: &'a Path,
    pub line: u64,
    pub label: &'a str,
    /// By rising index, with repeats summed.
    pub entries: &'a [(u32, f64)],
}

impl Row<'_> {
    /// The label as a number, and NaN if it is missing.
    pub fn target(&self, name: &str, gaps: &Gaps) -> Result<f64> {
        match fast_float2::parse::<f64, _>(self.label) {
            _ if gaps.has_placeholder(self.label) => Ok(f64::NAN),
            Ok(value) if gaps.has_number(value) => Ok(f64::NAN),
            // Adding 0 makes -0 the same class as 0.
            Ok(value) if value.is_finite() => Ok(value + 0.0),
            _ => Err(self.refuse(name, self.label, "is not a finite number")),
        }
    }

    pub fn refuse(&self, column: &str, value: &str, problem: &str) -> Error {
        Error::cell(self.line, column, value, problem).in_file(self.path)
    }
}

/// The rows of some files, one after another.
pub struct Reader {
    files: Vec<(PathBuf, Input)>,
    part: usize,
    text: Option<BufReader<Text>>,
    bytes: Vec<u8>,
    label: String,
    entries: Vec<(u32, f64)>,
    line: u64,
}

impl Reader {
    pub fn new(files: Vec<(PathBuf, Input)>) -> Self {
        let (bytes, label, entries) = Default::default();
        Reader { files, part: 0, text: None, bytes, label, entries, line: 0 }
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(path, _)| path.clone()).collect()
    }

    pub fn report(&self, progress: Progress<'_>) {
        let size = |files: &[(PathBuf, Input)]| files.iter().map(|file| file.1.size).sum::<u64>();
        let read = self.text.as_ref().map_or(0, |text| text.get_ref().position());
        progress(size(&self.files[..self.part]) + read, size(&self.files));
    }

    pub fn next(&mut self) -> Result<Option<Row<'_>>> {
        while self.part < self.files.len() {
            if self.advance().map_err(|error| error.in_file(&self.files[self.part].0))? {
                let Reader { part, line, ref label, ref entries, .. } = *self;
                return Ok(Some(Row { part, path: &self.files[part].0, line, label, entries }));
            }
            (self.part, self.text, self.line) = (self.part + 1, None, 0);
        }
        Ok(None)
    }

    /// Reads the next row of the current file, if it has one.
    fn advance(&mut self) -> Result<bool> {
        let text = match &mut self.text {
            Some(text) => text,
            none => {
                none.insert(BufReader::with_capacity(64 << 10, self.files[self.part].1.text()?))
            }
        };
        loop {
            self.line += 1;
            self.bytes.clear();
            match text.take(MAX_ROW_BYTES as u64).read_until(b'\n', &mut self.bytes)? {
                0 => return Ok(false),
                MAX_ROW_BYTES => return Err(too_long(self.line)),
                _ => {}
            }
            let text = String::from_utf8_lossy(&self.bytes);
            let mut tokens = tokens(&text);
            let Some(label) = tokens.next() else { continue };
            label.clone_into(&mut self.label);
            self.entries.clear();
            for token in tokens {
                self.entries.push(entry(token).ok_or_else(|| {
                    let problem =
                        format!("has {token:.40?} where index:value belongs, as in 3:0.5");
                    Error::row(self.line, problem)
                })?);
            }
            self.entries.sort_by_key(|entry| entry.0);
            self.entries.dedup_by(|repeat, kept| {
                kept.1 += if repeat.0 == kept.0 { repeat.1 } else { 0.0 };
                repeat.0 == kept.0
            });
            return Ok(true);
        }
    }
}
