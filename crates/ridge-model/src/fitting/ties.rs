//! Rows with the same features, which are common where all of those are categories.
//!
//! Leaving a row out moves its score away from its own class, and so breaks every such tie the wrong
//! way: with one column of two levels, an AUC of 0.6 would come out as 0.36.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};

use ridge::Rows;
use ridge::input::Features;
use ridge::stats::HeldOut;

/// Among this many rows, one row's own class hardly shows in their mean score.
const LEAST_ROWS: usize = 100;
/// Ties matter if, of so many first rows, at most half differ.
const FIRST_ROWS: usize = 400;

/// Gives each large set of like `rows` its mean score, if the table is in memory.
pub fn pool(rows: &mut HeldOut, table: &dyn Rows) {
    let Some(data) = table.whole() else { return };
    let keys = rows.rows.iter().map(|&row| key(data.x(), row));
    if 2 * HashSet::<u64>::from_iter(keys.clone().take(FIRST_ROWS)).len() > FIRST_ROWS {
        return;
    }
    let mut sets = HashMap::<_, Vec<usize>>::new();
    keys.enumerate().for_each(|(i, key)| sets.entry(key).or_default().push(i));
    for set in sets.values().filter(|set| set.len() >= LEAST_ROWS) {
        for k in 0..rows.predicted.cols() {
            let mean = set.iter().map(|&i| rows.predicted[(i, k)]).sum::<f64>() / set.len() as f64;
            set.iter().for_each(|&i| rows.predicted[(i, k)] = mean);
        }
    }
}

fn key(x: &Features<'_>, row: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut add = |(j, value): (usize, f64)| {
        if value != 0.0 {
            hasher.write_usize(j);
            hasher.write_u64(value.to_bits());
        }
    };
    match x {
        Features::Dense(x) => (0..x.cols()).for_each(|j| add((j, x.get(row, j)))),
        Features::Sparse(x) => x.entries(row).for_each(add),
    }
    hasher.finish()
}
