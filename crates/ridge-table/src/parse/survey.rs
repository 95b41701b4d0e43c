//! Counts what each column holds, to settle its type and the file's decimal mark.

use super::key;
use crate::cell::{Amount, Gaps, clean, is_date, is_number, leading_number};
use crate::error::{Error, Result};
use crate::options::{Decimal, Progress};
use crate::source::{Chunk, Source, Visitor};

/// Matching dates is slow, so only this many words of a column are tried in each chunk.
const DATE_TRIALS: usize = 20;
/// Beside this many different numbers, a lone word such as `unknown` is a stray, however frequent.
const VARIED: usize = 5;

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
    /// The words that are quantities, such as `5 kg`.
    quantities: usize,
    /// A few of the different numbers and words, by their keys.
    some_numbers: Few<VARIED>,
    some_words: Few<2>,
    date_trials: usize,
    dates: usize,
    /// The first currency or `%`.
    symbol: Option<String>,
    /// The first word to follow a number, and the cells that have it.
    measure: Option<(String, usize)>,
    /// Numbers that only a decimal point, or only a decimal comma, can explain.
    points: usize,
    commas: usize,
    /// The first numbers that the two marks read differently: one that is in doubt in any file
    /// (`1,234`, `1.234 €`), and one that is only in a European file (`1.234`).
    doubts: [Option<(u64, String)>; 2],
}

/// The first `N` different keys.
#[derive(Clone, Default)]
struct Few<const N: usize>(Vec<u64>);

impl<const N: usize> Few<N> {
    fn add(&mut self, key: impl FnOnce() -> u64) {
        if self.0.len() < N {
            let key = key();
            self.0.extend(Some(key).filter(|key| !self.0.contains(key)));
        }
    }
}

impl Counts {
    fn add_number(&mut self, value: f64, gaps: &Gaps) {
        if !gaps.has_number(value) {
            self.numbers += 1;
            self.some_numbers.add(|| value.to_bits());
        }
    }

    fn add(&mut self, bytes: &[u8], line: u64, gaps: &Gaps) {
        // Once a column has shown its decimal point, its plain numbers have no more to tell.
        if let Some((value, length)) = leading_number(bytes, Decimal::Point)
            && length == bytes.len()
            && let pointed = bytes.contains(&b'.')
            && (self.points > 0 || !pointed)
        {
            self.points += usize::from(pointed);
            return self.add_number(value, gaps);
        }
        let text = &*clean(bytes);
        if gaps.has_placeholder(text) {
            self.placeholders += usize::from(!gaps.has_word(text));
        } else if Amount::split(text).map_or_else(
            // An infinity is a number, so that it is refused.
            || is_number(text),
            |amount| self.add_amount(&amount, text, line),
        ) {
            self.numbers += 1;
            self.some_numbers.add(|| key(text));
        } else {
            self.words += 1;
            self.some_words.add(|| key(text));
            if self.date_trials < DATE_TRIALS {
                self.date_trials += 1;
                self.dates += usize::from(is_date(text));
            }
        }
    }

    /// Returns whether the cell counts as a number.
    fn add_amount(&mut self, amount: &Amount<'_>, text: &str, line: u64) -> bool {
        let (by_comma, dollars) = (text.contains(','), matches!(amount.unit, "$" | "£"));
        match (amount.value(Decimal::Point), amount.value(Decimal::Comma)) {
            (None, None) if !amount.is_money() => return false,
            (Some(_), None) => self.points += 1,
            (None, Some(_)) => self.commas += 1,
            (point, comma) if point == comma => {}
            _ if by_comma && dollars => self.points += 1,
            _ => {
                let always = by_comma || (amount.is_money() && !dollars);
                self.doubts[usize::from(!always)].get_or_insert_with(|| (line, text.into()));
            }
        }
        if amount.has_word() {
            self.quantities += usize::from(amount.is_measure());
            self.add_measures(amount.unit, 1);
            return false;
        }
        if self.symbol.is_none() && !amount.unit.is_empty() {
            self.symbol = Some(amount.unit.into());
        }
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
        self.quantities += later.quantities;
        later.some_numbers.0.iter().for_each(|&key| self.some_numbers.add(|| key));
        later.some_words.0.iter().for_each(|&key| self.some_words.add(|| key));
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
        let (numbers, words) = (self.numbers + self.quantities, self.words - self.quantities);
        let lone_word = self.some_words.0.len() == 1 && self.some_numbers.0.len() == VARIED;
        match &self.measure {
            _ if 2 * self.dates > self.date_trials && words >= numbers => Content::Dates,
            Some((unit, cells))
                if 2 * cells > self.words + self.numbers && *cells == self.words =>
            {
                Content::Numbers { unit }
            }
            Some((unit, _)) if numbers > words && self.quantities > self.numbers => {
                Content::Numbers { unit }
            }
            _ if numbers > words || lone_word => {
                Content::Numbers { unit: self.symbol.as_deref().unwrap_or("") }
            }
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
        self.columns[column].add_number(value, self.gaps);
    }

    fn start_row(&mut self, line: u64) {
        self.line = line;
    }

    fn text(&mut self, column: usize, bytes: &[u8]) -> Result<()> {
        if self.wanted[column] {
            self.columns[column].add(bytes, self.line, self.gaps);
        }
        Ok(())
    }
}
