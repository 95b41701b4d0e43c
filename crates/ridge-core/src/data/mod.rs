//! Data as callers hold it: dense, sparse, or replayed in batches.

mod collected;
mod dense;
mod features;
mod fences;
mod input;
mod load;
mod rows;
mod sparse;

pub(crate) use collected::Collected;
pub use dense::{Dense, Number, Real};
pub use features::Features;
#[doc(hidden)]
pub use fences::{fences, usual_range};
pub(crate) use input::weights_column;
pub use input::{Input, Labels, Library, Many, Native, One, Target};
pub(crate) use load::{RowSet, Shift};
pub use rows::{Data, Rows};
pub use sparse::{Sparse, SparseIndex};
