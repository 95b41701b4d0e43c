//! A table of counts, which has one row for each combination of features and class.
//!
//! Validation holds out whole rows. Here that would take away every case of one class, and the fit
//! would predict the other. So each row is repeated, as it was before it was counted.

use foldhash::HashMap;

use super::Files;
use super::store::Store;
use crate::encoder::Encoder;
use crate::error::Result;
use crate::parse::{Plan, Role};

/// Past this many cases, a row has fewer copies than its count, and they share its weight.
const MAX_ROWS: usize = 50_000;
const MAX_CELLS: usize = 4_000_000;
/// With up to this many rows for each combination, holding one out still takes much of it away.
const FEW_ROWS: usize = 4;

/// The repeated rows, if `store` is a table of counts. `files` then follows them.
pub fn repeated(
    (plan, encoder): (&Plan, &Encoder),
    store: &Store,
    files: &mut Files,
    notices: &mut Vec<String>,
) -> Result<Option<Store>> {
    let (rows, most) =
        (store.held().chunks_exact(store.width), MAX_ROWS.min(MAX_CELLS / store.width));
    let applies = encoder.encoding.classes().is_some() && store.rows <= rows.len().min(most / 2);
    let Some(weight) = plan.slot(Role::Weight).filter(|_| applies) else { return Ok(None) };
    // For each set of features: the classes that have it, and their weight.
    let mut cells = HashMap::<Vec<u64>, (Vec<f64>, f64)>::default();
    for row in rows.clone() {
        let features = encoder.lookups.iter().map(|&(slot, _)| row[slot].to_bits());
        let (classes, total) = cells.entry(features.collect()).or_default();
        let class = row[plan.slots(Role::Target).start];
        classes.extend(Some(class).filter(|class| !classes.contains(class)));
        *total += row[weight];
    }
    let total: f64 = rows.clone().map(|row| row[weight]).sum();
    let shared: f64 = cells.values().filter(|cell| cell.0.len() > 1).map(|cell| cell.1).sum();
    let combinations: usize = cells.values().map(|cell| cell.0.len()).sum();
    let is_plain = rows.clone().all(|row| row[weight] == 1.0);
    if is_plain || 2.0 * shared <= total || store.rows > FEW_ROWS * combinations {
        return Ok(None);
    }
    // A small survey has these signs too, and its weights count no cases.
    if store.rows > combinations || rows.clone().any(|row| row[weight].fract() != 0.0) {
        notices.push("held out whole rows, which understates the signal if they are counts; \
                      then give one row, with a whole number, for each combination of features and class".into());
        return Ok(None);
    }
    let mut repeated = Store::new(store.width, 2 * MAX_CELLS * size_of::<f64>())?;
    let (mut firsts, share) = (Vec::new(), (most as f64 / total).min(1.0));
    for row in rows {
        let (mut row, copies) = (row.to_vec(), (share * row[weight]).ceil());
        row[weight] /= copies;
        firsts.push(repeated.rows);
        repeated.push(&row.repeat(copies as usize))?;
    }
    files
        .starts
        .iter_mut()
        .for_each(|start| *start = *firsts.get(*start).unwrap_or(&repeated.rows));
    notices.push(format!(
        "took the weights as counts, and fitted their {total} cases as {} rows; \
         if they are no counts, scale them to sum to 1",
        repeated.rows
    ));
    Ok(Some(repeated))
}
