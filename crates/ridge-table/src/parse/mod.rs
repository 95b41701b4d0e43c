//! From cells to numbers: a [`Survey`] tells what the columns hold, a [`Plan`] how to read them,
//! and a [`Block`] is a chunk read by that plan.

mod block;
mod counts;
mod survey;

use std::hash::BuildHasher;

pub use block::{Block, Dropped, Field, Kind, Level, Plan, Role, logarithm};
pub use counts::{Content, DISTINCT_SHARE};
pub use survey::Survey;

/// A map from the keys of levels.
pub type KeyMap<T> = foldhash::HashMap<u64, T>;

/// The bits of a [`key`]: as many as an `f64` holds exactly.
pub const KEY_BITS: u32 = 53;

/// The hash that stands for a level in a parsed row, so that threads need share no dictionary.
///
/// Two of a column's 10,000 levels collide less than once in 100 million tables. The summary of the
/// levels watches for that.
pub fn key(level: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(level) >> (64 - KEY_BITS)
}
