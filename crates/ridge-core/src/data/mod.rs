//! Data as callers hold it: dense, sparse, or replayed in batches.

mod dense;
mod input;
mod polynomial;
mod rows;
mod sparse;

pub use dense::{Dense, Real};
pub use input::{Features, Input, Library, Native};
pub use polynomial::{polynomial_features, powers};
pub use rows::{Data, Rows};
pub use sparse::{Sparse, SparseIndex};
