//! Signs that a table is not what it seems: ids, codes, stand-ins for missing values, a row of totals.

use std::cmp::Reverse;

use super::codes::{Look, look};
use super::store::Store;
use super::summary::Summary;
use crate::error::{Error, Result, about, listed};
use crate::parse::{Kind, Plan, Role};

/// The rows that are looked at: enough for ids to repeat, and fewer in a wide table.
const SAMPLE_CELLS: usize = 1_000_000;
const SAMPLE_ROWS: (usize, usize) = (1000, 30_000);
const MIN_ROWS: usize = 10;
/// A far-out value lies this many standard deviations beyond all the others.
const FAR_OUT: f64 = 3.0;

fn numeric(plan: &Plan) -> impl Iterator<Item = usize> {
    let slots = 0..plan.slots(Role::Target).end;
    slots.filter(|&slot| matches!(plan.fields[slot].kind, Kind::Number { .. }))
}

/// Up to `most` rows, one from each equal stretch. A fixed step could fall in with a cycle of hours.
fn spread_sample<'a>(rows: std::slice::ChunksExact<'a, f64>, most: usize) -> Vec<&'a [f64]> {
    let (step, mut random) = (rows.len().div_ceil(most).max(1), fastrand::Rng::with_seed(0));
    let starts = (0..rows.len()).step_by(step);
    starts.filter_map(|start| rows.clone().nth(start + random.usize(..step))).collect()
}

/// Notices about suspicious columns. None of them changes the data.
pub fn notices(plan: &Plan, summary: &Summary, store: &Store, named: &[bool]) -> Vec<String> {
    let rows = store.held().chunks_exact(store.width);
    let most = (SAMPLE_CELLS / store.width).clamp(SAMPLE_ROWS.0, SAMPLE_ROWS.1);
    let sample = spread_sample(rows, most);
    let (mut ids, mut stand_ins) = (Vec::new(), Vec::<(f64, Vec<&str>)>::new());
    let (mut codes, mut constant) = (Vec::new(), Vec::new());
    let mut values = Vec::new();
    for slot in numeric(plan) {
        let (field, numbers) = (&plan.fields[slot], summary.numbers[slot]);
        constant.extend(Some(&field.name).filter(|_| numbers.min == numbers.max && store.rows > 1));
        values.clear();
        values.extend(sample.iter().map(|row| row[slot]).filter(|x| !x.is_nan()));
        if values.len() < MIN_ROWS || (plan.log_target && field.role == Role::Target) {
            continue;
        }
        let counts_rows = numbers.max - numbers.min + 1.0 == store.rows as f64;
        match look(&field.name, &mut values, counts_rows) {
            Look::RowId if !named[field.column] => ids.push(&field.name),
            Look::Codes(count)
                if field.role == Role::Feature
                    && field.kind == (Kind::Number { unit: String::new() }) =>
            {
                codes.push((Reverse(count), &field.name));
            }
            _ => {}
        }
        for value in [numbers.min, numbers.max].into_iter().filter(|&x| is_stand_in(x, &values)) {
            match stand_ins.iter_mut().find(|(known, _)| *known == value) {
                Some((_, names)) => names.push(&field.name),
                None => stand_ins.push((value, vec![&field.name])),
            }
        }
    }
    stand_ins.sort_by_key(|(_, names)| Reverse(names.len()));
    let stand_ins = stand_ins.iter().take(3).map(|(value, names)| {
        let names = listed(names);
        format!(
            "{value} is far out and frequent in {names}; if it means missing, give --na {value}"
        )
    });
    // The more codes a column has, the more a straight line loses.
    codes.sort_by_key(|(count, _)| *count);
    let codes = Vec::from_iter(codes.into_iter().map(|(_, name)| name));
    let notices = [
        about("kept what looks like an id", &ids, "; if it is, use --drop"),
        about(
            "took as numbers what may be codes",
            &codes,
            "; if they are, name them in --categorical",
        ),
        about("found the same number in every row, so these are constant", &constant, ""),
    ];
    notices.into_iter().flatten().chain(stand_ins).collect()
}

/// Whether an extreme of the column is frequent, and far from values that vary.
fn is_stand_in(extreme: f64, values: &[f64]) -> bool {
    let repeats = values.iter().filter(|&&x| x == extreme).count();
    let count = values.len() - repeats;
    if extreme == 0.0 || repeats < 3.max(values.len() / 200) || count < MIN_ROWS / 2 {
        return false;
    }
    let others = values.iter().filter(|&&x| x != extreme);
    let mean = others.clone().sum::<f64>() / count as f64;
    let spread = (others.clone().map(|x| (x - mean).powi(2)).sum::<f64>() / count as f64).sqrt();
    let gap = others.clone().map(|x| (x - extreme).abs()).fold(f64::INFINITY, f64::min);
    // Codes such as 0, 1, 2 have a small spread when one of them is rare.
    let range = others.map(|x| (x - extreme).abs()).fold(0.0, f64::max) - gap;
    range > 0.0
        && gap > FAR_OUT * spread
        && (extreme.abs() >= 9.0 || extreme < 0.0)
        && gap > range / 2.0
}

/// Refuses a last row that holds the sums of the others, as it would outweigh them all.
pub fn check_totals(plan: &Plan, summary: &Summary, store: &Store) -> Result<()> {
    if store.rows < 4 || plan.slot(Role::Weight).is_some() {
        return Ok(());
    }
    let last = store.read(store.rows - 1..store.rows)?;
    // A spreadsheet sums its cells before it rounds them for export.
    let tolerance = if store.rows >= MIN_ROWS { 1e-3 } else { 1e-9 };
    let filled = numeric(plan).filter(|&slot| !last[slot].is_nan() && last[slot] != 0.0);
    let (sums, others): (Vec<_>, Vec<_>) = filled.partition(|&slot| {
        let numbers = summary.numbers[slot];
        let above = numbers.mean * numbers.weight - last[slot];
        let is_near = |a: f64, b: f64| (a - b).abs() <= tolerance * b.abs();
        // In a doubling series every value is about the sum of those before it.
        let held = store.held().chunks_exact(store.width);
        let doubles = |share: &f64| held.clone().any(|row| is_near(row[slot] / share, last[slot]));
        is_near(above, last[slot]) && ![0.5, 0.25, 0.125].iter().all(doubles)
    });
    // Small whole numbers add up by chance, so a sum must also stand out.
    let large =
        sums.iter().any(|&slot| last[slot].abs() > store.rows as f64 || last[slot].fract() != 0.0);
    let enough = sums.len() >= 2 || store.rows >= MIN_ROWS;
    if large && enough && sums.len() > others.len() {
        let line = last[store.width - 1] as u64;
        return Err(Error::row(line, "holds the totals of the rows above it; delete it"));
    }
    Ok(())
}
