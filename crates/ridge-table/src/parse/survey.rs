//! Counts what each column holds, to settle its type and each file's decimal mark.

use std::collections::HashMap;

use super::counts::{Content, Counts, Doubt, Spellings};
use crate::error::{Error, Result};
use crate::options::{DateOrder, Decimal, Progress};
use crate::source::{Chunk, Source, Type, Visitor};

/// What the columns of a table hold, or those of its first chunk.
pub struct Survey {
    columns: Vec<Counts>,
    /// For each file, what its numbers show of their decimal mark.
    marks: Vec<Marks>,
    /// Whether every row was seen.
    pub complete: bool,
}

impl Survey {
    /// Surveys the `wanted` columns of the first chunk.
    pub fn first(source: &Source, wanted: &[bool]) -> Result<Self> {
        let (mut reading, mut chunk) = (source.reading(wanted), Chunk::default());
        source.next(&mut reading, &mut chunk, &|_, _| ())?;
        let (columns, mut marks) =
            (count(source, &chunk, wanted)?, vec![Marks::default(); source.parts()]);
        marks[chunk.part].add(&columns);
        Ok(Survey { columns, marks, complete: !source.next(&mut reading, &mut chunk, &|_, _| ())? })
    }

    /// Surveys the `wanted` columns of every row.
    pub fn all(source: &Source, wanted: &[bool], progress: Progress<'_>) -> Result<Self> {
        let mut columns = vec![Counts::default(); wanted.len()];
        let mut marks = vec![Marks::default(); source.parts()];
        let work = |chunk: &Chunk, counted: &mut (usize, Vec<Counts>)| {
            *counted = (chunk.part, count(source, chunk, wanted)?);
            Ok(())
        };
        source.scan(wanted, progress, work, |(part, counts)| {
            marks[*part].add(counts);
            columns.iter_mut().zip(counts.drain(..)).for_each(|(all, later)| all.merge(later));
            Ok(())
        })?;
        // A whole column tells better than a chunk whether it is one of numbers.
        if let [only] = &mut marks[..] {
            *only = Marks::default();
            only.add(&columns);
        }
        Ok(Survey { columns, marks, complete: true })
    }

    /// Whether a guess from these rows could be wrong with no later cell to show it: that text is
    /// numbers and not codes, or that files of different kinds share a decimal mark.
    pub fn is_unsafe(&self, source: &Source) -> bool {
        !self.complete
            && (source.is_mixed || (0..self.columns.len()).any(|j| self.spellings(j).is_some()))
    }

    pub fn content(&self, column: usize) -> Content<'_> {
        self.columns[column].content()
    }

    /// Whether some of a column's dates could be read two ways, and none shows which.
    pub fn doubts_date(&self, column: usize) -> bool {
        self.columns[column].date_order.is_none() && self.columns[column].doubtful_date.is_some()
    }

    /// The order of day and month in a column: the one `given`, or shown, or else `known` already.
    pub fn date_order(
        &self,
        source: &Source,
        column: usize,
        given: Option<DateOrder>,
        known: Option<DateOrder>,
    ) -> Result<Option<DateOrder>> {
        let counts = &self.columns[column];
        let given = given.or(known.filter(|&known| known == DateOrder::YearFirst));
        if given.or(known).is_none() && counts.may_start_with_year() {
            let problem =
                "has dates that may start with the year; give --year-first or --day-first";
            return Err(Error::column(&source.names[column], problem));
        }
        match (given.or(counts.date_order).or(known), &counts.doubtful_date) {
            (None, Some((line, text))) => {
                let problem = "can be read two ways, and no date in its column has a day past the \
                               12th; give --day-first or --month-first";
                Err(Error::cell(*line, &source.names[column], text, problem))
            }
            (order, _) => Ok(order),
        }
    }

    /// How numbers are spelt that the file stores as text.
    pub fn spellings(&self, column: usize) -> Option<&Spellings> {
        let numeric = matches!(self.content(column), Content::Numbers { unit: "" });
        self.columns[column].spellings.as_deref().filter(|_| numeric)
    }

    /// Each file's decimal mark: the one `given`, or its own, or that of the files with its separator.
    pub fn decimals(
        &self,
        source: &Source,
        given: Option<Decimal>,
    ) -> Result<Vec<Option<Decimal>>> {
        let mut alike = HashMap::<_, Marks>::new();
        for (part, marks) in self.marks.iter().enumerate() {
            let all = alike.entry(source.separator(part)).or_default();
            (all.points, all.commas) = (all.points + marks.points, all.commas + marks.commas);
        }
        let one = |(part, marks): (usize, &Marks)| {
            let separator = source.separator(part);
            let decimal = given.or(marks.shown()).or(alike[&separator].shown());
            // Only a semicolon, the mark of a European export, casts doubt on `1.234`.
            let doubted = if separator == Some(b';') { 2 } else { 1 };
            match marks.doubts[..doubted].iter().flatten().next().filter(|_| decimal.is_none()) {
                Some((column, (line, text))) => {
                    let problem = "can be read two ways, as its mark may set off thousands or \
                                   decimals; give the decimal mark with --decimal . or --decimal ,";
                    Err(source
                        .in_part(part, Error::cell(*line, &source.names[*column], text, problem)))
                }
                None => Ok(decimal),
            }
        };
        self.marks.iter().enumerate().map(one).collect()
    }
}

/// The like-named counts of some numeric columns, and the columns of their first doubts.
#[derive(Clone, Default)]
struct Marks {
    points: usize,
    commas: usize,
    doubts: [Option<(usize, Doubt)>; 2],
}

impl Marks {
    fn add(&mut self, columns: &[Counts]) {
        for (column, counts) in columns.iter().enumerate() {
            if matches!(counts.content(), Content::Numbers { .. }) {
                (self.points, self.commas) =
                    (self.points + counts.points, self.commas + counts.commas);
                for (first, doubt) in self.doubts.iter_mut().zip(&counts.doubts) {
                    *first = first.take().or_else(|| Some((column, doubt.clone()?)));
                }
            }
        }
    }

    fn shown(&self) -> Option<Decimal> {
        let mark = if self.commas > self.points { Decimal::Comma } else { Decimal::Point };
        (self.points + self.commas > 0).then_some(mark)
    }
}

fn count(source: &Source, chunk: &Chunk, wanted: &[bool]) -> Result<Vec<Counts>> {
    let mut columns = vec![Counts::default(); wanted.len()];
    for (counts, declared) in columns.iter_mut().zip(&source.declared) {
        counts.spellings =
            matches!(declared.kind, Type::Text | Type::Category | Type::Folder).then(Box::default);
    }
    let mut counter = Counter { columns, wanted, source, line: 0 };
    source.visit(chunk, &mut counter)?;
    Ok(counter.columns)
}

struct Counter<'a> {
    columns: Vec<Counts>,
    wanted: &'a [bool],
    source: &'a Source,
    line: u64,
}

impl Visitor for Counter<'_> {
    fn takes_number(&self, column: usize) -> bool {
        self.wanted[column]
    }

    fn number(&mut self, column: usize, value: f64) {
        self.columns[column].add_number(value, &self.source.gaps);
    }

    fn start_row(&mut self, line: u64) {
        self.line = line;
    }

    fn text(&mut self, column: usize, bytes: &[u8]) -> Result<()> {
        if self.wanted[column] {
            self.columns[column].add(bytes, self.line, &self.source.gaps);
        }
        Ok(())
    }
}
