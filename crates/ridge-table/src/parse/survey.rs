//! Counts what each column holds, to settle its type and each file's decimal mark.

use super::counts::{Content, Counts, Doubt};
use crate::error::{Error, Result};
use crate::options::{Decimal, Progress};
use crate::source::{Chunk, Source, Type, Visitor};

/// What the columns of a table hold, or those of its first chunk.
pub struct Survey {
    columns: Vec<Counts>,
    /// For each file, the decimal mark that its own numbers show.
    marks: Vec<Option<Decimal>>,
    /// Whether every row was seen.
    pub complete: bool,
}

impl Survey {
    /// Surveys the `wanted` columns of the first chunk.
    pub fn first(source: &Source, wanted: &[bool]) -> Result<Self> {
        let (mut reading, mut chunk) = (source.reading(wanted), Chunk::default());
        source.next(&mut reading, &mut chunk, &|_, _| ())?;
        let columns = count(source, &chunk, wanted)?;
        let complete = !source.next(&mut reading, &mut chunk, &|_, _| ())?;
        Ok(Survey { columns, marks: vec![None; source.parts()], complete })
    }

    /// Surveys the `wanted` columns of every row.
    pub fn all(source: &Source, wanted: &[bool], progress: Progress<'_>) -> Result<Self> {
        let mut columns = vec![Counts::default(); wanted.len()];
        let mut votes = vec![(0, 0); source.parts()];
        let work = |chunk: &Chunk, counted: &mut (usize, Vec<Counts>)| {
            *counted = (chunk.part, count(source, chunk, wanted)?);
            Ok(())
        };
        source.scan(wanted, progress, work, |(part, counts)| {
            votes[*part] = vote(votes[*part], counts);
            columns.iter_mut().zip(counts.drain(..)).for_each(|(all, later)| all.merge(later));
            Ok(())
        })?;
        let marks =
            if votes.len() > 1 { votes.into_iter().map(winner).collect() } else { vec![None] };
        Ok(Survey { columns, marks, complete: true })
    }

    pub fn content(&self, column: usize) -> Content<'_> {
        self.columns[column].content()
    }

    /// For numbers that the file stores as text, whether they are codes.
    pub fn are_codes(&self, column: usize) -> Option<bool> {
        let numeric = matches!(self.content(column), Content::Numbers { unit: "" });
        self.columns[column].spellings.as_ref().filter(|_| numeric).map(|all| all.are_codes())
    }

    /// Each file's decimal mark: the one `given`, or its own, or that of most of the table's numbers.
    pub fn decimals(
        &self,
        source: &Source,
        given: Option<Decimal>,
    ) -> Result<Vec<Option<Decimal>>> {
        let usual = given.or_else(|| winner(vote((0, 0), &self.columns)));
        // Only a semicolon, the mark of a European export, casts doubt on `1.234`.
        let doubted = if source.separator() == Some(b';') { 2 } else { 1 };
        for (counts, name) in
            self.columns.iter().zip(source.names.iter()).filter(|_| usual.is_none())
        {
            if let Some(Doubt { part, line, text }) =
                counts.doubts[..doubted].iter().flatten().next()
                && is_numeric(counts)
            {
                let problem = "can be read two ways, as its mark may set off thousands or \
                               decimals; give the decimal mark with --decimal . or --decimal ,";
                return Err(source.in_part(*part, Error::cell(*line, name, text, problem)));
            }
        }
        Ok(self.marks.iter().map(|own| given.or(*own).or(usual)).collect())
    }
}

fn is_numeric(counts: &Counts) -> bool {
    matches!(counts.content(), Content::Numbers { .. })
}

/// Adds the numbers that show a decimal point, and those that show a comma.
fn vote(before: (usize, usize), columns: &[Counts]) -> (usize, usize) {
    let numeric = columns.iter().filter(|counts| is_numeric(counts));
    numeric
        .fold(before, |(points, commas), counts| (points + counts.points, commas + counts.commas))
}

fn winner((points, commas): (usize, usize)) -> Option<Decimal> {
    (points + commas > 0).then_some(if commas > points { Decimal::Comma } else { Decimal::Point })
}

fn count(source: &Source, chunk: &Chunk, wanted: &[bool]) -> Result<Vec<Counts>> {
    let mut columns = vec![Counts::default(); wanted.len()];
    for (counts, declared) in columns.iter_mut().zip(&source.declared) {
        counts.spellings = (declared.kind == Type::Text).then(Box::default);
    }
    let mut counter = Counter { columns, wanted, source, place: (chunk.part, 0) };
    source.visit(chunk, &mut counter)?;
    Ok(counter.columns)
}

struct Counter<'a> {
    columns: Vec<Counts>,
    wanted: &'a [bool],
    source: &'a Source,
    /// The file and the line.
    place: (usize, u64),
}

impl Visitor for Counter<'_> {
    fn takes_number(&self, column: usize) -> bool {
        self.wanted[column]
    }

    fn number(&mut self, column: usize, value: f64) {
        self.columns[column].add_number(value, &self.source.gaps);
    }

    fn start_row(&mut self, line: u64) {
        self.place.1 = line;
    }

    fn text(&mut self, column: usize, bytes: &[u8]) -> Result<()> {
        if self.wanted[column] {
            self.columns[column].add(bytes, self.place, &self.source.gaps);
        }
        Ok(())
    }
}
