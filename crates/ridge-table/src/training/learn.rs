//! From the summary of the rows to their encoding.

use rayon::prelude::*;

use super::roles::Roles;
use super::store::Store;
use super::summary::{Levels, Summary};
use crate::calendar::{Calendar, years};
use crate::encoder::Encoder;
use crate::encoding::{Column, Encoding, Parts, repeated};
use crate::error::{Error, Result, about, counted};
use crate::options::Options;
use crate::parse::{DISTINCT_SHARE, Dropped, Kind, Plan, Role};
use crate::source::Source;
use crate::usual::narrowed;

/// A text target with more levels is more likely a mistake than a set of classes.
const MAX_AUTOMATIC_CLASSES: usize = 20;
pub const MAX_CLASSES: usize = 1000;
/// Fewer cells cannot show that text is nearly all distinct.
const DISTINCT_CELLS: usize = 6;
/// The sample that shows the usual values: so many cells, within these numbers of rows.
const USUAL_CELLS: usize = 40_000;
const USUAL_ROWS: (usize, usize) = (400, 4000);
/// An exact fit holds a few arrays of min(rows, features) × features: 4 GB each, at this limit.
const MAX_SOLVER_CELLS: usize = 500_000_000;

pub fn encoder(
    (source, roles, plan): (&Source, &Roles, &Plan),
    (store, summary): (&Store, &Summary),
    options: &Options,
    notices: &mut Vec<String>,
) -> Result<Encoder> {
    let rows = store.rows;
    report_dropped(summary.dropped, rows, notices)?;
    let degrees = degrees(plan, store, options.poly.unwrap_or(1))?;
    let (mut columns, mut slots, usual) = (Vec::new(), Vec::new(), usual(plan, store, summary)?);
    let [mut distinct, mut constant, mut filled, mut categories, mut lowered] =
        [const { Vec::new() }; 5];
    for slot in plan.slots(Role::Feature) {
        let (field, numbers, levels) =
            (&plan.fields[slot], summary.numbers[slot], &summary.levels[slot]);
        let (name, present) = (&field.name, rows - numbers.missing);

        columns.push(match &field.kind {
            _ if present == 0 || levels.count() == 1 => {
                constant.push(name);
                continue;
            }
            Kind::Text { .. } if is_left_out(slot, (roles, plan), summary, rows) => {
                distinct.push(name);
                continue;
            }
            Kind::Text { .. } => {
                categories.push(name);
                category(name, levels)?
            }
            &Kind::Date { order } => {
                filled.extend((numbers.missing > 0).then_some(name));
                let (mut calendar, weight) = (Calendar::default(), plan.slot(Role::Weight));
                for batch in store.batches(1 << 16) {
                    for row in store.read(batch)?.chunks_exact(store.width) {
                        calendar.add(row[slot], weight.map_or(1.0, |slot| row[slot]));
                    }
                }
                Column::Date {
                    name: name.clone(),
                    order,
                    mean: years(numbers.mean),
                    usual: Some(usual[slot].unwrap_or([numbers.min, numbers.max]).map(years)),
                    cycles: calendar.cycles(),
                }
            }
            Kind::Number { unit } => {
                let (min, max, degree) = (numbers.min, numbers.max, degrees[slot]);
                if !(min.abs().max(max).powi(degree.or(options.poly).unwrap_or(1) as i32)
                    + numbers.mean)
                    .is_finite()
                {
                    return Err(Error::column(name, "overflows; rescale it, or lower --poly"));
                }
                filled.extend((numbers.missing > 0).then_some(name));
                lowered.extend(degree.map(|_| name));
                let (name, unit) = (name.clone(), unit.clone());
                let mean = numbers.mean.clamp(min, max);
                Column::Number { name, unit, mean, min, max, usual: usual[slot], degree }
            }
        });
        slots.push(slot);
    }
    for (column, &slot) in
        columns.iter().zip(&slots).filter(|(column, _)| matches!(column, Column::Date { .. }))
    {
        let ends = [summary.numbers[slot].min, summary.numbers[slot].max];
        let far = ends.into_iter().find_map(|end| column.far(end));
        notices.extend(far.map(|far| {
            format!("in some row {far}; if it is a typo, correct it, as it bends the trend")
        }));
    }
    let recased: Vec<_> = columns.iter().filter(|c| has_recased(c)).map(Column::name).collect();
    notices.extend(about("kept apart levels that differ only in case", &recased, ""));
    let garbled = Vec::from_iter(columns.iter().filter(|c| is_garbled(c)).map(Column::name));
    let remedy = "; if the file mixes them, save it as UTF-8";
    notices.extend(about("found UTF-8 that was taken for Windows-1252", &garbled, remedy));
    let durations = plan.fields.iter().filter(|field| {
        matches!(field.kind, Kind::Number { .. })
            && source.declared[field.column].kind.ticks_per_second().is_some()
    });
    let durations = Vec::from_iter(durations.map(|field| &field.name));
    let with_unit = |wanted: fn(&str) -> bool| {
        let fields = plan.fields.iter();
        let fields =
            fields.filter(|field| matches!(&field.kind, Kind::Number { unit } if wanted(unit)));
        fields.map(|field| &field.name).collect()
    };
    for (names, what, remedy) in [
        (
            distinct,
            "left out text that is nearly all distinct",
            "; to keep one, name it in --categorical",
        ),
        (constant, "left out columns that never vary", ""),
        (with_unit(|unit| unit == "%"), "read percentages as fractions", ""),
        (with_unit(|unit| !matches!(unit, "" | "%")), "read amounts as plain numbers", ""),
        (categories, "made an indicator for each level", ""),
        (filled, "filled missing values with the mean", "; --missing has other rules"),
        (durations.clone(), "read durations and times of day as seconds", ""),
        (lowered, "left out the powers that a column has too few values for", ""),
    ] {
        notices.extend(about(what, &names, remedy));
    }
    let targets = &plan.fields[plan.slots(Role::Target)];
    let classes = match targets[0].kind {
        Kind::Number { .. } | Kind::Date { .. } => Vec::new(),
        Kind::Text { .. } => {
            let levels = &summary.levels[plan.slots(Role::Target).start];
            classes(&targets[0].name, levels, roles.categorical[targets[0].column])?
        }
    };
    let targets = targets.iter().map(|field| field.name.clone()).collect();
    let mut encoding = encoding(columns, targets, classes, options)?;
    encoding.0.seconds = durations.into_iter().cloned().collect();
    check_features(&encoding, rows)?;
    Ok(Encoder::new(encoding, slots))
}

/// For each feature's slot, the range of its usual values, where some are far out.
fn usual(plan: &Plan, store: &Store, summary: &Summary) -> Result<Vec<Option<[f64; 2]>>> {
    let (most, mut sample) =
        ((USUAL_CELLS / store.width).clamp(USUAL_ROWS.0, USUAL_ROWS.1), Vec::new());
    let (step, mut random) = (store.rows.div_ceil(most), fastrand::Rng::with_seed(0));
    for start in (0..store.rows).step_by(step) {
        let row = random.usize(start..store.rows.min(start + step));
        sample.extend_from_slice(&store.read(row..row + 1)?);
    }
    let one = |slot: usize| {
        let (numbers, values) = (summary.numbers[slot], sample[slot..].iter().step_by(store.width));
        let is_ordered = !matches!(plan.fields[slot].kind, Kind::Text { .. });
        is_ordered.then(|| narrowed([numbers.min, numbers.max], values.copied().collect()))?
    };
    Ok(plan.slots(Role::Feature).into_par_iter().with_min_len(16).map(one).collect())
}

/// Whether the text in a feature's slot is nearly all distinct, and was not asked for by name.
pub fn is_left_out(
    slot: usize,
    (roles, plan): (&Roles, &Plan),
    summary: &Summary,
    rows: usize,
) -> bool {
    let missing = summary.numbers[slot].missing;
    let (present, written) =
        (rows - missing, summary.levels[slot].count().saturating_sub(usize::from(missing > 0)));
    !roles.named[plan.fields[slot].column]
        && present >= DISTINCT_CELLS
        && written as f64 > DISTINCT_SHARE * present as f64
}

/// For each feature's slot, its degree if that is below `degree`. Powers up to k − 1 fit any curve
/// through k values, so further ones would only split the same effect. A short table whose values
/// do not repeat keeps them all.
fn degrees(plan: &Plan, store: &Store, degree: usize) -> Result<Vec<Option<usize>>> {
    let mut values = vec![Vec::new(); plan.slots(Role::Feature).len()];
    let mut open = Vec::from_iter((0..values.len()).filter(|_| degree > 1));
    for batch in store.batches(4096) {
        if open.is_empty() {
            break;
        }
        for row in store.read(batch)?.chunks_exact(store.width) {
            open.retain(|&slot| {
                if !row[slot].is_nan() && !values[slot].contains(&row[slot]) {
                    values[slot].push(row[slot]);
                }
                values[slot].len() <= degree
            });
        }
    }
    let lowered = |values: &Vec<f64>| {
        let needed = values.len().max(2) - 1;
        (needed < degree && 2 * values.len() <= store.rows).then_some(needed)
    };
    Ok(values.iter().map(lowered).collect())
}

pub fn encoding(
    columns: Vec<Column>,
    targets: Vec<String>,
    classes: Vec<String>,
    options: &Options,
) -> Result<Encoding> {
    if columns.is_empty() {
        let problem = "has no column to predict from: all but the target are dropped, empty, \
                       constant, dates or labels; check --separator, or name one in --features";
        return Err(Error::Table(problem.into()));
    }
    let (degree, na) = (options.poly.unwrap_or(1), options.format.na.clone());
    Parts {
        targets,
        classes,
        log_target: options.log_target,
        degree,
        na,
        seconds: Vec::new(),
        columns,
    }
    .try_into()
}

/// Gives a notice for each cause, and an error if no rows are left.
pub fn report_dropped(dropped: Dropped, rows: usize, notices: &mut Vec<String>) -> Result<()> {
    let causes = dropped.notices();
    if rows == 0 {
        let causes: String = causes.iter().map(|cause| format!("; {cause}")).collect();
        return Err(Error::Table(format!("has no rows to fit{causes}")));
    }
    notices.extend(causes);
    Ok(())
}

fn category(name: &str, levels: &Levels) -> Result<Column> {
    if let Some([a, b]) = &levels.clash {
        return Err(Error::column(
            name,
            format!(
                "has the levels {a:?} and {b:?}, which by rare chance share a hash; rename one"
            ),
        ));
    }
    let sorted = levels.sorted().ok_or_else(|| {
        let remedy = "merge the rare ones, or leave it out with --drop";
        let problem = format!("has {}, and that is too many; {remedy}", levels.described());
        Error::column(name, problem)
    })?;
    let total: f64 = sorted.iter().map(|level| level.weight).sum();
    let (levels, shares) =
        sorted.into_iter().map(|level| (level.text, level.weight / total)).unzip();
    Ok(Column::Category { name: name.into(), levels, shares })
}

fn has_recased(column: &Column) -> bool {
    let lower: Vec<_> = column.levels().iter().map(|level| level.to_lowercase()).collect();
    repeated(&lower).is_some()
}

/// Whether its name or a level is spelt as `ZÃ¼rich` is.
fn is_garbled(column: &Column) -> bool {
    let mut texts = column.levels().iter().map(String::as_str).chain([column.name()]);
    texts.any(|text| {
        let (bytes, _, is_foreign) = encoding_rs::WINDOWS_1252.encode(text);
        !is_foreign && !text.is_ascii() && str::from_utf8(&bytes).is_ok()
    })
}

fn classes(name: &str, levels: &Levels, asked: bool) -> Result<Vec<String>> {
    let Some(sorted) = levels.sorted().filter(|all| asked || all.len() <= MAX_AUTOMATIC_CLASSES)
    else {
        let remedy =
            if asked { "" } else { "correct it if it should be numeric, or give --classify; " };
        let levels = levels.described();
        let problem =
            format!("is text with {levels}; {remedy}a classifier takes up to {MAX_CLASSES}");
        return Err(Error::column(name, problem));
    };
    check_classes(name, sorted.len())?;
    Ok(sorted.into_iter().map(|level| level.text).collect())
}

pub fn check_classes(name: &str, count: usize) -> Result<()> {
    if (2..=MAX_CLASSES).contains(&count) {
        return Ok(());
    }
    let levels = counted(count, "level");
    Err(Error::column(
        name,
        format!("has {levels}, but a classifier takes 2 to {MAX_CLASSES} classes"),
    ))
}

/// Refuses features that would outgrow memory, or share a name.
fn check_features(encoding: &Encoding, rows: usize) -> Result<()> {
    // Indicators that are kept as codes take no room.
    let is_coded = encoding.is_coded();
    let features = encoding.features() - if is_coded { encoding.indicators() } else { 0 };
    let widest = (encoding.columns().zip(&encoding.0.columns))
        .filter(|(_, column)| !is_coded || column.levels().is_empty())
        .map(|(span, _)| span)
        .max_by_key(|(_, span)| span.len());
    let cells = rows.min(features).saturating_mul(features);
    if let Some((name, span)) =
        widest.filter(|(_, span)| span.len() > 1 && cells > MAX_SOLVER_CELLS)
    {
        let problem = format!(
            "makes {} of {features} features, whose fit would need over {} GB; \
             leave it out with --drop, merge its levels, or lower --poly",
            span.len(),
            cells / (1_000_000_000 / size_of::<f64>())
        );
        return Err(Error::column(name, problem));
    }
    let derived = encoding.degree() > 1 || !encoding.indicator_groups().is_empty();
    let names = if derived { encoding.feature_names() } else { Vec::new() };
    repeated(&names).map_or(Ok(()), |name| {
        Err(Error::column(name, "has the name of a power or an indicator of another; rename it"))
    })
}
