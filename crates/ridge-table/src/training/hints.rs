//! Signs that a table is not what it seems: ids, stand-ins for missing values, a row of totals.

use super::store::Store;
use super::summary::Summary;
use crate::error::{Error, Result, listed};
use crate::parse::{Kind, Plan, Role};

/// The most rows that are looked at.
const SAMPLE_ROWS: usize = 1000;
const MIN_ROWS: usize = 10;
/// A far-out value lies this many standard deviations beyond all the others.
const FAR_OUT: f64 = 3.0;

fn numeric(plan: &Plan) -> impl Iterator<Item = usize> {
    let slots = 0..plan.slots(Role::Target).end;
    slots.filter(|&slot| matches!(plan.fields[slot].kind, Kind::Number { .. }))
}

/// Notices about suspicious columns. None of them changes the data.
pub fn notices(plan: &Plan, summary: &Summary, store: &Store, named: &[bool]) -> Vec<String> {
    let rows = store.held().chunks_exact(store.width);
    let sample: Vec<_> = rows.clone().step_by(rows.len().div_ceil(SAMPLE_ROWS).max(1)).collect();
    let (mut ids, mut stand_ins) = (Vec::new(), Vec::<(f64, Vec<&str>)>::new());
    let mut values = Vec::new();
    for slot in numeric(plan) {
        let (field, numbers) = (&plan.fields[slot], summary.numbers[slot]);
        values.clear();
        values.extend(sample.iter().map(|row| row[slot]).filter(|x| !x.is_nan()));
        if values.len() < MIN_ROWS || (plan.log_target && field.role == Role::Target) {
            continue;
        }
        let counts_rows = numbers.max - numbers.min + 1.0 == store.rows as f64;
        if !named[field.column] && (counts_rows || is_id_name(&field.name)) && are_ids(&mut values)
        {
            ids.push(&field.name);
        }
        for value in [numbers.min, numbers.max].into_iter().filter(|&x| is_stand_in(x, &values)) {
            match stand_ins.iter_mut().find(|(known, _)| *known == value) {
                Some((_, names)) => names.push(&field.name),
                None => stand_ins.push((value, vec![&field.name])),
            }
        }
    }
    stand_ins.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
    let stand_ins = stand_ins.iter().take(3).map(|(value, names)| {
        let names = listed(names);
        format!(
            "{value} is far out and frequent in {names}; if it means missing, give --na {value}"
        )
    });
    let ids = (!ids.is_empty())
        .then(|| format!("kept what looks like an id: {}; if it is, use --drop", listed(&ids)));
    ids.into_iter().chain(stand_ins).collect()
}

fn is_id_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
    // A file with no header most often has its id first.
    matches!(last_word, "id" | "index" | "key" | "no" | "number" | "c1")
        || name.ends_with("ID")
        || name.ends_with("Id")
}

fn are_ids(values: &mut [f64]) -> bool {
    values.sort_by(f64::total_cmp);
    values.iter().all(|x| x.fract() == 0.0) && values.is_sorted_by(|a, b| a < b)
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
        (above - last[slot]).abs() <= tolerance * last[slot].abs()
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
