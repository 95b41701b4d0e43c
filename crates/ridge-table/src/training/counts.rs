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

/// Past about so many cells, the copies of a row are fewer than its count, and share its weight.
const MAX_CELLS: usize = 4_000_000;

/// The repeated rows, if `store` is a table of counts. `files` then follows them.
pub fn repeated(
    plan: &Plan,
    encoder: &Encoder,
    store: &Store,
    files: &mut Files,
) -> Result<Option<Store>> {
    let most = MAX_CELLS / (store.width * store.rows);
    let has_classes = encoder.encoding.classes().is_some();
    let Some(weight) = plan.slot(Role::Weight).filter(|_| has_classes && most > 1) else {
        return Ok(None);
    };
    let (rows, target) = (store.held().chunks_exact(store.width), plan.slots(Role::Target).start);
    // For each set of features: the classes that have it, and their weight.
    let mut cells = HashMap::<Vec<u64>, (Vec<f64>, f64)>::default();
    for row in rows.clone() {
        let features = encoder.lookups.iter().map(|&(slot, _)| row[slot].to_bits());
        let (classes, total) = cells.entry(features.collect()).or_default();
        if row[weight].fract() != 0.0 || classes.contains(&row[target]) {
            return Ok(None);
        }
        classes.push(row[target]);
        *total += row[weight];
    }
    let weight_of = |least: usize| -> f64 {
        cells.values().filter(|cell| cell.0.len() >= least).map(|cell| cell.1).sum()
    };
    if rows.len() < store.rows
        || weight_of(1) == rows.len() as f64
        || 2.0 * weight_of(2) <= weight_of(1)
    {
        return Ok(None);
    }
    let mut repeated = Store::new(store.width, MAX_CELLS * size_of::<f64>())?;
    let mut firsts = Vec::new();
    for row in rows {
        let (mut row, copies) = (row.to_vec(), row[weight].min(most as f64));
        row[weight] /= copies;
        firsts.push(repeated.rows);
        repeated.push(&row.repeat(copies as usize))?;
    }
    files
        .starts
        .iter_mut()
        .for_each(|start| *start = *firsts.get(*start).unwrap_or(&repeated.rows));
    Ok(Some(repeated))
}
