//! Counts what each column holds, to settle its type and the file's decimal mark.

use crate::cell::{Amount, Gaps, clean, is_date};
use crate::error::{Error, Result};
use crate::options::{Decimal, Progress};
use crate::source::{Chunk, Source, Visitor};

/// Matching dates is slow, so only this many words of a column are tried in each chunk.
const DATE_TRIALS: usize = 20;

/// What a column mostly holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'a> {
    Nothing,
    Numbers { unit: &'a str },
    Dates,
    Words,
}

#[derive(Clone, Default)]
struct Counts {
    numbers: usize,
    words: usize,
    /// Cells such as `None`: a gap among numbers, and a level among words.
    placeholders: usize,
    date_trials: usize,
    dates: usize,
    /// The first currency or `%`.
    symbol: Option<String>,
    /// The first word to follow a number, and the cells that have it.
    measure: Option<(String, usize)>,
    /// Numbers that only a decimal point, or only a decimal comma, can explain.
    points: usize,
    commas: usize,
    /// The first number that the two marks read differently, as `1,234` and as `1.234`.
    doubts: [Option<(u64, String)>; 2],
}

impl Counts {
    fn add(&mut self, text: &str, line: u64, gaps: &Gaps) {
        if gaps.has_placeholder(text) {
            self.placeholders += usize::from(!gaps.has_word(text));
        } else if let Ok(value) = fast_float2::parse::<f64, _>(text)
            && (self.points > 0 || !text.contains('.'))
        {
            self.numbers += usize::from(!gaps.has_number(value));
            self.points += usize::from(text.contains('.'));
        } else if !Amount::split(text).is_some_and(|amount| self.add_amount(&amount, text, line)) {
            self.words += 1;
            if self.date_trials < DATE_TRIALS {
                self.date_trials += 1;
                self.dates += usize::from(is_date(text));
            }
        }
    }

    /// Returns whether the cell counts as a number.
    fn add_amount(&mut self, amount: &Amount<'_>, text: &str, line: u64) -> bool {
        let grouped_by_comma = text.contains(',');
        match (amount.value(Decimal::Point), amount.value(Decimal::Comma)) {
            (None, None) if !amount.is_money() => return false,
            (Some(_), None) => self.points += 1,
            (None, Some(_)) => self.commas += 1,
            (point, comma) if point == comma => {}
            _ if grouped_by_comma && matches!(amount.unit, "$" | "£") => self.points += 1,
            _ => {
                let doubt = &mut self.doubts[usize::from(!grouped_by_comma)];
                doubt.get_or_insert_with(|| (line, text.into()));
            }
        }
        if amount.has_word() {
            self.add_measures(amount.unit, 1);
            return false;
        }
        if self.symbol.is_none() && !amount.unit.is_empty() {
            self.symbol = Some(amount.unit.into());
        }
        self.numbers += 1;
        true
    }

    fn add_measures(&mut self, unit: &str, cells: usize) {
        let (first, count) = self.measure.get_or_insert_with(|| (unit.into(), 0));
        *count += if first == unit { cells } else { 0 };
    }

    fn merge(&mut self, later: Counts) {
        self.numbers += later.numbers;
        self.words += later.words;
        self.placeholders += later.placeholders;
        self.date_trials += later.date_trials;
        self.dates += later.dates;
        self.points += later.points;
        self.commas += later.commas;
        self.symbol = self.symbol.take().or(later.symbol);
        if let Some((unit, cells)) = later.measure {
            self.add_measures(&unit, cells);
        }
        for (doubt, later) in self.doubts.iter_mut().zip(later.doubts) {
            *doubt = doubt.take().or(later);
        }
    }

    fn content(&self) -> Content<'_> {
        match &self.measure {
            Some((unit, cells)) if *cells == self.words && *cells >= self.numbers => {
                Content::Numbers { unit }
            }
            _ if self.numbers > self.words => {
                Content::Numbers { unit: self.symbol.as_deref().unwrap_or("") }
            }
            _ if 2 * self.dates > self.date_trials => Content::Dates,
            _ if self.words + self.placeholders > 0 => Content::Words,
            _ => Content::Nothing,
        }
    }
}

/// What the columns of a table hold, or those of its first chunk.
pub struct Survey {
    columns: Vec<Counts>,
    /// Whether every row was seen.
    pub complete: bool,
}

impl Survey {
    /// Surveys the `wanted` columns of the first chunk.
    pub fn first(source: &Source, wanted: &[bool], gaps: &Gaps) -> Result<Self> {
        let (mut chunks, mut chunk) = (source.chunks(wanted)?, Chunk::default());
        chunks.next(&mut chunk)?;
        let columns = count(source, &chunk, wanted, gaps)?;
        Ok(Survey { columns, complete: !chunks.next(&mut chunk)? })
    }

    /// Surveys the `wanted` columns of every row.
    pub fn all(
        source: &Source,
        wanted: &[bool],
        gaps: &Gaps,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let mut columns = vec![Counts::default(); wanted.len()];
        let work = |chunk: &Chunk, counts: &mut Vec<Counts>| {
            *counts = count(source, chunk, wanted, gaps)?;
            Ok(())
        };
        source.scan(wanted, progress, work, |counts| {
            columns.iter_mut().zip(counts.drain(..)).for_each(|(all, later)| all.merge(later));
            Ok(())
        })?;
        Ok(Survey { columns, complete: true })
    }

    pub fn content(&self, column: usize) -> Content<'_> {
        self.columns[column].content()
    }

    /// The decimal mark that most numbers show, if any does.
    pub fn decimal(&self, source: &Source) -> Result<Option<Decimal>> {
        let numeric = (self.columns.iter().zip(&source.names))
            .filter(|(counts, _)| matches!(counts.content(), Content::Numbers { .. }));
        let points: usize = numeric.clone().map(|(counts, _)| counts.points).sum();
        let commas: usize = numeric.clone().map(|(counts, _)| counts.commas).sum();
        if points + commas > 0 {
            return Ok(Some(if commas > points { Decimal::Comma } else { Decimal::Point }));
        }
        // Only a semicolon, the mark of a European export, casts doubt on `1.234`.
        let doubted = if source.separator() == Some(b';') { 2 } else { 1 };
        for (counts, name) in numeric {
            if let Some((line, text)) = counts.doubts[..doubted].iter().flatten().next() {
                let problem = "can be read two ways, as its mark may set off thousands or \
                               decimals; give the decimal mark with --decimal . or --decimal ,";
                return Err(Error::cell(*line, name, text, problem));
            }
        }
        Ok(None)
    }
}

fn count(source: &Source, chunk: &Chunk, wanted: &[bool], gaps: &Gaps) -> Result<Vec<Counts>> {
    let mut counter =
        Counter { columns: vec![Counts::default(); wanted.len()], wanted, gaps, line: 0 };
    source.visit(chunk, &mut counter)?;
    Ok(counter.columns)
}

struct Counter<'a> {
    columns: Vec<Counts>,
    wanted: &'a [bool],
    gaps: &'a Gaps,
    line: u64,
}

impl Visitor for Counter<'_> {
    fn takes_number(&self, column: usize) -> bool {
        self.wanted[column]
    }

    fn number(&mut self, column: usize, value: f64) {
        self.columns[column].numbers += usize::from(!self.gaps.has_number(value));
        self.columns[column].points += 1;
    }

    fn start_row(&mut self, line: u64) {
        self.line = line;
    }

    fn text(&mut self, column: usize, bytes: &[u8]) -> Result<()> {
        if self.wanted[column] {
            self.columns[column].add(&clean(bytes), self.line, self.gaps);
        }
        Ok(())
    }
}
