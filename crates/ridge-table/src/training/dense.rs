//! Reads a table into a store, and replays it as features.

use rayon::prelude::*;
use ridge_core::{Data, Dense, Features, Input, Sparse};

use super::roles::Roles;
use super::store::Store;
use super::summary::{LEVELS_MEMORY, Summary, Summed};
use super::{Files, counts, hints, learn};
use crate::encoder::{Encoder, Entries};
use crate::encoding::Encoding;
use crate::error::{Error, Result};
use crate::options::{Options, Progress};
use crate::parse::{KeyMap, Kind, Plan, Role, Survey};
use crate::source::{Chunk, Source};

/// With the reader's buffers and a fit's own memory, a process stays under 300 MB.
const MEMORY: usize = 216_000_000;
/// With more features than this, coded rows are held in memory even if they pass the budget.
const STREAMED_FEATURES: usize = 2000;
const MAX_CODED_BYTES: usize = 16_000_000_000;
const BATCH_BYTES: usize = 8 << 20;
/// Wide rows still come in batches that suit a matrix product.
const MIN_BATCH_ROWS: usize = 64;

pub struct DenseRows {
    plan: Plan,
    store: Store,
    /// None where parsed rows start with their features and targets as they are.
    encoder: Option<Encoder>,
    features: usize,
    /// Where memory allows, all the encoded rows (none without an encoder), and their weights.
    whole: Option<Encoded>,
}

#[derive(Default)]
struct Encoded {
    /// The features, if the encoding is coded. `values` then has only the targets.
    coded: Option<Sparse<'static>>,
    values: Vec<f64>,
    weights: Vec<f64>,
}

impl Encoded {
    fn weigh<'a>(&'a self, x: Features<'a>, y: Dense<'a>) -> ridge_core::Result<Data<'a>> {
        let data = Data::from_views(x, y)?;
        if self.weights.is_empty() { Ok(data) } else { data.weighted(&self.weights) }
    }
}

impl DenseRows {
    pub fn read(
        source: &Source,
        options: &Options,
        progress: Progress<'_>,
        notices: &mut Vec<String>,
    ) -> Result<(Self, Encoding, Files)> {
        let roles = Roles::assign(source, options)?;
        let attempt = |survey: &Survey| {
            let mut notices = Vec::new();
            let plan = roles.plan(source, survey, options, &mut notices)?;
            let mut large = Vec::from_iter(
                plan.fields
                    .iter()
                    .map(|field| field.role == Role::Feature && roles.categorical[field.column]),
            );
            let (mut store, mut summary, mut files) =
                parse(source, &plan, &large, options, progress)?;
            // Only now is it known which columns of many levels are categories, and not free text.
            let need_room = |&slot: &usize| {
                summary.levels[slot].need_room()
                    && !learn::is_left_out(slot, (&roles, &plan), &summary, store.rows)
            };
            let crowded = Vec::from_iter(plan.slots(Role::Feature).filter(need_room));
            if !crowded.is_empty() {
                crowded.into_iter().for_each(|slot| large[slot] = true);
                drop(store);
                (store, summary, files) = parse(source, &plan, &large, options, progress)?;
            }
            Ok::<_, Error>((plan, store, summary, files, notices))
        };
        // The first chunk nearly always shows the types, and then the file is parsed once.
        let untyped = roles.untyped();
        let mut survey = Survey::first(source, &untyped)?;
        if survey.is_unsafe(source) {
            survey = Survey::all(source, &untyped, progress)?;
        }
        let belies = |error: &Error| {
            matches!(error.bare(), Error::Cell { .. } | Error::Row { .. } | Error::Column { .. })
        };
        let (plan, store, summary, mut files, planned) = match attempt(&survey) {
            Err(error) if belies(&error) && !survey.complete => {
                attempt(&Survey::all(source, &untyped, progress)?)?
            }
            outcome => outcome?,
        };
        notices.extend(planned);
        let totals = hints::check_totals(&plan, &summary, &store);
        totals.map_err(|error| error.in_file(files.of(store.rows.saturating_sub(1))))?;
        let encoder =
            learn::encoder((source, &roles, &plan), (&store, &summary), options, notices)?;
        notices.extend(hints::notices(&plan, &summary, &store, &roles.named));
        let store =
            counts::repeated((&plan, &encoder), &store, &mut files, notices)?.unwrap_or(store);

        let encoding = encoder.encoding.clone();
        let ready = encoding.degree() == 1
            && (plan.fields.iter().zip(&summary.numbers).take(plan.slots(Role::Target).end)).all(
                |(field, numbers)| {
                    matches!(field.kind, Kind::Number { .. }) && numbers.missing == 0
                },
            );
        let (encoder, features) = ((!ready).then_some(encoder), encoding.features());
        let mut rows = DenseRows { plan, store, encoder, features, whole: None };
        let copied = if ready { 0 } else { rows.width() } + rows.plan.slots(Role::Weight).len();
        let entry_bytes = rows.len() * (12 * encoding.stored() + 8);
        if encoding.is_coded()
            && (entry_bytes <= options.memory.unwrap_or(MEMORY) || features > STREAMED_FEATURES)
        {
            if entry_bytes > MAX_CODED_BYTES {
                return Err(Error::Table(format!(
                    "would take {} GB in memory, past the limit of {}; use fewer rows or columns, or merge rare levels until there are under {STREAMED_FEATURES} features",
                    entry_bytes.div_ceil(1_000_000_000),
                    MAX_CODED_BYTES / 1_000_000_000
                )));
            }
            rows.whole = Some(rows.code()?);
        } else if rows
            .store
            .room()
            .is_some_and(|room| rows.len() * copied * size_of::<f64>() <= room)
        {
            let mut whole = Encoded::default();
            rows.encode(rows.store.held(), &mut whole);
            rows.whole = Some(whole);
        }
        Ok((rows, encoding, files))
    }

    pub fn len(&self) -> usize {
        self.store.rows
    }

    /// The length of an encoded row: its features, then its targets.
    fn width(&self) -> usize {
        self.features + self.plan.slots(Role::Target).len()
    }

    fn encode(&self, parsed: &[f64], out: &mut Encoded) {
        let rows = parsed.chunks_exact(self.store.width);
        out.weights.clear();
        if let Some(slot) = self.plan.slot(Role::Weight) {
            out.weights.extend(rows.clone().map(|row| row[slot]));
        }
        let Some(encoder) = &self.encoder else { return };
        let targets = self.plan.slots(Role::Target);
        out.values.resize(rows.len() * self.width(), 0.0);
        let encoded = out.values.par_chunks_exact_mut(self.width());
        let pairs = encoded.zip(parsed.par_chunks_exact(self.store.width));
        pairs.with_min_len(MIN_BATCH_ROWS).for_each(|(out, row)| {
            encoder.features(row, out);
            for (out, &cell) in out[self.features..].iter_mut().zip(&row[targets.clone()]) {
                *out = encoder.target(cell);
            }
        });
    }

    /// All the rows, with an entry for each category.
    fn code(&self) -> Result<Encoded> {
        let (encoder, targets) = (
            self.encoder.as_ref().expect("categories have an encoder"),
            self.plan.slots(Role::Target),
        );
        let (mut out, mut entries, weight) =
            (Encoded::default(), Entries::default(), self.plan.slot(Role::Weight));
        for rows in self.store.batches(BATCH_BYTES / size_of::<f64>() / self.store.width + 1) {
            for row in self.store.read(rows)?.chunks_exact(self.store.width) {
                encoder.add_entries(row, &mut entries);
                out.values.extend(row[targets.clone()].iter().map(|&cell| encoder.target(cell)));
                out.weights.extend(weight.map(|slot| row[slot]));
            }
        }
        Ok(Encoded { coded: Some(entries.finish(self.features)?), ..out })
    }

    fn view<'a>(&self, parsed: &'a [f64], encoded: &'a Encoded) -> ridge_core::Result<Data<'a>> {
        if let Some(x) = &encoded.coded {
            let y = Dense::row_major(&encoded.values, x.rows(), self.width() - self.features)?;
            return encoded.weigh(x.features()?, y);
        }
        let rows = parsed.len() / self.store.width;
        let all = match self.encoder {
            Some(_) => Dense::row_major(&encoded.values, rows, self.width())?,
            None => Dense::row_major(parsed, rows, self.store.width)?,
        };
        let (x, y) = (all.columns(0..self.features), all.columns(self.features..self.width()));
        encoded.weigh(Features::Dense(x), y)
    }

    pub fn whole(&self) -> Option<Data<'_>> {
        self.view(self.store.held(), self.whole.as_ref()?).ok()
    }

    fn batches(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let row_bytes = self.width().max(self.store.width) * size_of::<f64>();
        self.store.batches((BATCH_BYTES / row_bytes).max(MIN_BATCH_ROWS))
    }

    pub fn replay(
        &self,
        visit: &mut dyn FnMut(&Data<'_>) -> ridge_core::Result<()>,
    ) -> ridge_core::Result<()> {
        if let Some(whole) = self.whole() {
            return visit(&whole);
        }
        let mut encoded = Encoded::default();
        for rows in self.batches() {
            let parsed = self.store.read(rows);
            let parsed = parsed.map_err(|error| ridge_core::Error::Other(error.into()))?;
            self.encode(&parsed, &mut encoded);
            visit(&self.view(&parsed, &encoded)?)?;
        }
        Ok(())
    }

    pub fn line(&self, row: usize) -> Result<u64> {
        Ok(self.store.read(row..row + 1)?[self.store.width - 1] as u64)
    }

    pub fn far_cell(&self, row: usize, encoding: &Encoding) -> Result<Option<String>> {
        let cells = self.store.read(row..row + 1)?;
        let slot = |j: usize| self.encoder.as_ref().map_or(j, |encoder| encoder.lookups[j].0);
        let mut columns = encoding.0.columns.iter().enumerate();
        Ok(columns.find_map(|(j, column)| Some(column.far(cells[slot(j)])?.to_string())))
    }

    pub fn has_dates(&self) -> bool {
        self.plan.has_dates
    }

    pub fn times(&self) -> Result<Option<(&str, Vec<f64>)>> {
        let fields = &self.plan.fields;
        let Some(slot) = fields.iter().position(|field| matches!(field.kind, Kind::Date { .. }))
        else {
            return Ok(None);
        };
        let mut times = Vec::with_capacity(self.len());
        for rows in self.batches() {
            times.extend(
                self.store
                    .read(rows)?
                    .chunks_exact(self.store.width)
                    .map(|row| row[slot].max(f64::MIN)),
            );
        }
        Ok(Some((&fields[slot].name, times)))
    }

    pub fn groups(&self) -> Result<Option<Vec<usize>>> {
        let Some(slot) = self.plan.slot(Role::Group) else { return Ok(None) };
        let mut numbers = KeyMap::default();
        let mut groups = Vec::with_capacity(self.len());
        for rows in self.batches() {
            for row in self.store.read(rows)?.chunks_exact(self.store.width) {
                let next = numbers.len();
                groups.push(*numbers.entry(row[slot] as u64).or_insert(next));
            }
        }
        Ok(Some(groups))
    }
}

/// Parses, sums up and stores every row, in one pass.
fn parse(
    source: &Source,
    plan: &Plan,
    large: &[bool],
    options: &Options,
    progress: Progress<'_>,
) -> Result<(Store, Summary, Files)> {
    let texts = plan.fields.iter().filter(|field| matches!(field.kind, Kind::Text { .. })).count();
    let reserved = texts * LEVELS_MEMORY + source.reader_memory(plan.fields.len());
    let budget = options.memory.unwrap_or(MEMORY);
    let mut store = Store::new(plan.width(), budget.saturating_sub(reserved).max(budget / 8))?;
    let mut summary = Summary::new(large);
    let mut files = Files::new(source.paths());
    let work = |chunk: &Chunk, summed: &mut Summed| {
        summed.block.parse(source, chunk, plan).map(|()| summed.sum(plan))
    };
    source.scan(&plan.wanted(), progress, work, |summed| {
        summary.add(summed);
        files.note(summed.block.part, store.rows);
        store.push(&summed.block.values)
    })?;
    Ok((store, summary, files))
}
