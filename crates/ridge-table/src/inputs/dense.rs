//! New rows from a table.

use std::collections::HashMap;
use std::sync::Arc;

use ridge_core::Mat;

use super::coded::Coded;
use super::{BATCH_CELLS, Batch, Cells, Matrix, Purpose, Tally};
use crate::cell::{Amount, is_optional, is_scale};
use crate::encoder::{Encoder, Entries};
use crate::encoding::{Column, Encoding};
use crate::error::{Error, Result, about, suggestion};
use crate::options::{Decimal, Format, Progress};
use crate::parse::{Block, Content, Field, KeyMap, Kind, Level, Plan, Role, Survey};
use crate::source::{Chunk, Reading, Source, Visitor};

/// So many cells that are far out are described one by one.
const FAR_CELLS: usize = 10;

pub struct DenseReader {
    source: Source,
    reading: Reading,
    plan: Plan,
    encoder: Encoder,
    /// The encoding, if it is coded.
    coded: Option<Arc<Encoding>>,
    /// For each text slot, its levels by their loose spelling.
    loose: Vec<HashMap<String, usize>>,
    /// The slots of durations that the model did not get in seconds, and their ticks to a second.
    ticks: Vec<(usize, f64)>,
    chunk: Chunk,
    block: Block,
    /// The cells of the block's rows, if they are echoed.
    echo: Option<Cells>,
    /// The rows of the block that have been delivered.
    done: usize,
}

impl DenseReader {
    pub fn new(
        source: Source,
        format: &Format,
        encoding: &Encoding,
        purpose: Purpose<'_>,
        progress: Progress<'_>,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let mut fields = fields(&source, encoding, purpose)?;
        let columns = source.names.len();
        let echo = matches!(purpose, Purpose::Predict).then(Cells::default);
        let (mut wanted, mut numeric) = (vec![echo.is_some(); columns], vec![false; columns]);
        for field in &fields {
            source.check_readable(field.column, "")?;
            if std::mem::replace(&mut wanted[field.column], true) && echo.is_none() {
                return Err(Error::Usage(format!("{:?} cannot have two roles", field.name)));
            }
            numeric[field.column] = !matches!(field.kind, Kind::Text { .. });
        }
        // Rows cannot be taken back once delivered, so the decimal marks are settled first.
        let mut survey = Survey::first(&source, &numeric)?;
        let shown = matches!(survey.decimals(&source, None).as_deref(), Ok([Some(_)]));
        let doubts_date =
            format.date_order.is_none() && (0..columns).any(|j| survey.doubts_date(j));
        if !survey.complete && (doubts_date || (format.decimal.is_none() && !shown)) {
            survey = Survey::all(&source, &numeric, progress)?;
        }
        let decimals = survey.decimals(&source, format.decimal)?;
        let mut ticks = Vec::new();
        for (slot, field) in fields.iter_mut().enumerate() {
            if let Kind::Date { order } = &mut field.kind {
                let found = survey.date_order(&source, field.column, format.date_order, *order)?;
                if order.is_some() && found != *order && format.date_order.is_none() {
                    notices.push(format!("read day and month the other way round from training, as a date shows: {:?}", field.name));
                }
                *order = found;
            }
            let Kind::Number { unit } = &mut field.kind else { continue };
            // A spreadsheet shows a unit in one export and not in another. A percentage is read as
            // a fraction, but thousands would change their size.
            let may_swap = |found: &str| {
                (unit == "%" || !is_scale(unit)) && (found == "%" || is_optional(found))
            };
            if let Content::Numbers { unit: found } = survey.content(field.column)
                && (unit.is_empty() || found.is_empty())
                && (field.role != Role::Feature || may_swap(found))
            {
                *unit = found.into();
            }
            let stored = source.declared[field.column].kind.ticks_per_second();
            ticks.extend(
                stored
                    .filter(|_| !encoding.0.seconds.contains(&field.name))
                    .map(|each| (slot, each)),
            );
        }
        let counted = Vec::from_iter(ticks.iter().map(|(slot, _)| &fields[*slot].name));
        let what =
            "read durations in the unit that the file stores, as the model has none for them";
        notices.extend(about(
            what,
            &counted,
            "; a model that is fitted on durations takes any unit",
        ));
        let levels = encoding.0.columns.iter().map(Column::levels).chain(encoding.classes());
        let by_loose =
            |levels: &[String]| levels.iter().map(|level| loose(level)).zip(0..).collect();
        Ok(DenseReader {
            reading: source.reading(&wanted),
            plan: Plan::new(&source, fields, decimals),
            ticks,
            encoder: Encoder::new(encoding.clone(), 0..),
            coded: encoding.is_coded().then(|| Arc::new(encoding.clone())),
            loose: levels.map(by_loose).collect(),
            source,
            chunk: Chunk::default(),
            block: Block::default(),
            echo,
            done: 0,
        })
    }

    /// Parses the next chunk, unless the file has ended.
    fn refill(&mut self, progress: Progress<'_>) -> Result<bool> {
        if !self.source.next(&mut self.reading, &mut self.chunk, progress)? {
            return Ok(false);
        }
        let (source, chunk) = (&self.source, &self.chunk);
        let echo = |cells: &mut Cells| {
            cells.text.clear();
            cells.spans.clear();
            source.visit(chunk, &mut Echo { cells, columns: source.names.len() })
        };
        let (parsed, echoed) = rayon::join(
            || self.block.parse(source, chunk, &self.plan),
            || self.echo.as_mut().map_or(Ok(()), echo),
        );
        parsed.and(echoed)?;
        for &(slot, each) in &self.ticks {
            let cells = self.block.values.iter_mut().skip(slot).step_by(self.plan.width());
            cells.for_each(|seconds| *seconds = (*seconds * each).round());
        }
        let known = self.encoder.lookups.iter_mut().map(|(_, positions)| positions);
        let known = known.chain([&mut self.encoder.classes]);
        for ((known, by_loose), found) in known.zip(&self.loose).zip(&self.block.levels) {
            add_respellings(known, by_loose, found);
        }
        self.done = 0;
        Ok(true)
    }

    pub fn next(&mut self, tally: &mut Tally, progress: Progress<'_>) -> Result<Option<Batch>> {
        let width = self.plan.width();
        while self.done * width == self.block.values.len() {
            if !self.refill(progress)? {
                return Ok(None);
            }
            tally.dropped += self.block.dropped;
        }
        let features = self.encoder.encoding.features();
        let rows = self.block.values[self.done * width..].chunks_exact(width);
        let stored = if self.coded.is_some() { self.encoder.encoding.stored() } else { features };
        let rows = rows.take((BATCH_CELLS / stored).max(1));
        let (mut x, mut entries) = (
            vec![0.0; if self.coded.is_some() { 0 } else { rows.len() * features }],
            Entries::default(),
        );
        let (mut y, mut weights, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        let (targets, weight) = (self.plan.slots(Role::Target), self.plan.slot(Role::Weight));
        for (i, row) in rows.enumerate() {
            self.inspect(row, tally)
                .map_err(|error| self.source.in_part(self.block.part, error))?;
            match self.coded {
                Some(_) => self.encoder.add_entries(row, &mut entries),
                None => self.encoder.features(row, &mut x[i * features..]),
            }
            y.extend(row[targets.clone()].iter().map(|&cell| self.encoder.target(cell)));
            weights.extend(weight.map(|slot| row[slot]));
            lines.push((self.block.part, row[width - 1] as u64));
        }
        let (mut cells, columns) = (Cells::default(), self.source.names.len());
        if let Some(echo) = &mut self.echo {
            if lines.len() * columns == echo.spans.len() {
                cells = std::mem::take(echo);
            } else {
                let range = self.done * columns..(self.done + lines.len()) * columns;
                range.for_each(|k| cells.push(echo.get(k)));
            }
        }
        self.done += lines.len();
        let x = match &self.coded {
            Some(encoding) => Matrix::Coded(Box::new(Coded::new(
                entries.finish(features + encoding.0.columns.len())?,
                encoding.clone(),
            ))),
            None => Matrix::Dense(
                Mat::from_vec(lines.len(), features, x).expect("every row has its features"),
            ),
        };
        Ok(Some(Batch { x, y, weights, lines, cells }))
    }

    /// Notes where a row differs from those of training.
    fn inspect(&self, row: &[f64], tally: &mut Tally) -> Result<()> {
        let (encoding, line) = (&self.encoder.encoding, row[row.len() - 1] as u64);
        let place = (self.block.part, line);
        for (j, (column, &cell)) in encoding.0.columns.iter().zip(row).enumerate() {
            if let Some(far) = column.far(cell) {
                tally.far.raise(place, j);
                tally
                    .far_cells
                    .extend((tally.far_cells.len() < FAR_CELLS).then(|| (place, far.to_string())));
            }
            match column {
                Column::Number { .. } | Column::Date { .. } if cell.is_nan() => {
                    tally.filled.raise(place, j)
                }
                Column::Number { name, unit, min, max, .. } if !(*min..=*max).contains(&cell) => {
                    let percent =
                        matches!(&self.plan.fields[j].kind, Kind::Number { unit } if unit == "%");
                    let rescaled = if percent { cell * 100.0 } else { cell / 100.0 };
                    if percent != (unit == "%")
                        && (*min..=*max).contains(&rescaled)
                        && is_far(cell, *min, *max)
                    {
                        let problem = "is a hundred times off the training range; \
                                       write it as in training, with or without %";
                        return Err(Error::cell(line, name, &cell.to_string(), problem));
                    }
                    if cell.powi(column.width(encoding.degree()) as i32).is_infinite() {
                        let problem =
                            "is so far outside the training range that its powers overflow";
                        return Err(Error::cell(line, name, &format!("{cell:e}"), problem));
                    }
                    tally.outside.raise(place, j);
                }
                Column::Category { .. }
                    if !self.encoder.lookups[j].1.contains_key(&(cell as u64)) =>
                {
                    tally.unseen.raise(place, j);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Whether a value's size is far from that of any in the range.
fn is_far(value: f64, min: f64, max: f64) -> bool {
    value.abs() > 5.0 * min.abs().max(max.abs()) || value.abs() < min / 5.0
}

/// Copies the cells of each row, in the table's order of columns.
struct Echo<'a> {
    cells: &'a mut Cells,
    columns: usize,
}

impl Visitor for Echo<'_> {
    fn start_row(&mut self, _line: u64) {
        self.cells.spans.resize(self.cells.spans.len() + self.columns, 0..0);
    }

    fn text(&mut self, column: usize, bytes: &[u8]) -> Result<()> {
        let cell = self.cells.spans.len() - self.columns + column;
        self.cells.spans[cell] = self.cells.store(&String::from_utf8_lossy(bytes));
        Ok(())
    }
}

/// The model's columns in the file, with the model's types.
fn fields(source: &Source, encoding: &Encoding, purpose: Purpose<'_>) -> Result<Vec<Field>> {
    let number = |unit: &str| Kind::Number { unit: unit.into() };
    let text = Kind::Text { guess: false };
    let mut needed: Vec<_> = (encoding.0.columns.iter())
        .map(|column| match column {
            Column::Number { name, unit, .. } => (&**name, Role::Feature, number(unit)),
            Column::Category { name, .. } => (&**name, Role::Feature, text.clone()),
            Column::Date { name, order, .. } => {
                (&**name, Role::Feature, Kind::Date { order: *order })
            }
        })
        .collect();
    if let Purpose::Score { weights } = purpose {
        let kind = if encoding.classes().is_some() { text } else { number("") };
        needed.extend(encoding.targets().iter().map(|name| (&**name, Role::Target, kind.clone())));
        if let Some(name) = weights {
            source.names.find("--weights", name)?;
            needed.push((name, Role::Weight, number("")));
        }
    }
    // A column that no name claims exactly may be claimed in another letter case.
    let mut spare = vec![true; source.names.len()];
    needed.iter().filter_map(|field| source.names.exact(field.0)).for_each(|j| spare[j] = false);
    let spare: Vec<_> = (source.names.iter().zip(spare))
        .filter(|(_, spare)| *spare)
        .map(|(name, _)| name.clone())
        .collect();
    let mut by_case: HashMap<_, _> = spare.iter().map(|name| (name.to_lowercase(), name)).collect();
    let field = |(name, role, kind): (&str, Role, Kind)| {
        let recased = || source.names.exact(by_case.remove(&name.to_lowercase())?);
        let column = source.names.exact(name).or_else(recased).ok_or_else(|| {
            let hint = suggestion(name, if spare.is_empty() { &source.names[..] } else { &spare });
            Error::column(name, format!("is missing, and the model needs it; {hint}"))
        })?;
        Ok(Field { column, name: name.into(), role, kind })
    };
    needed.into_iter().map(field).collect()
}

/// A level without what programs change as they save it: `020` is `20`, and `True` is `TRUE`.
fn loose(level: &str) -> String {
    let amount = Amount::split(level).filter(|amount| amount.unit.is_empty());
    let value = amount.and_then(|a| a.value(Decimal::Point).or(a.value(Decimal::Comma)));
    match value.filter(|value| value.abs() < 1e15) {
        Some(value) => value.to_string(),
        None if ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(level)) => {
            level.to_lowercase()
        }
        None => level.into(),
    }
}

fn add_respellings(
    known: &mut KeyMap<usize>,
    by_loose: &HashMap<String, usize>,
    found: &KeyMap<Level>,
) {
    for (key, level) in found {
        if !known.contains_key(key) {
            known.extend(by_loose.get(&loose(&level.text)).map(|&position| (*key, position)));
        }
    }
}
