//! Ridge regression, independent of any linear-algebra library.
//!
//! Programs depend on the `ridge` crate, which re-exports this with a backend chosen.
//! Depend on this one to write a [`Backend`] or a [`Solver`].

// The layers, each of which uses only those before it. Blank lines keep rustfmt from sorting them.
pub mod cause;

mod error;

mod linalg;

mod data;

mod design;

mod summary;

mod objective;

mod factor;

mod plan;

mod solve;

mod score;

mod select;

mod fit;

mod stats;

pub mod conformance;

/// Ways to minimise the objective, and the trait for adding one.
pub mod solver {
    pub use crate::solve::*;
}

pub use data::*;
pub use design::{Expansion, Family, Kernel, Term, polynomial_features, powers};
pub use error::{Error, Result};
pub use fit::*;
pub use linalg::{Backend, Mat, MatMut, MatRef, Progress, Step, Write, gram_by_blocks};
pub use objective::{Intercept, PenaltyMatrix};
pub use score::{HeldOut, Losses, Roc, Score, Scores};
pub use select::{Criterion, Folds, Grid, GroupPenalties, Penalty, Selection, Split};
pub use solve::Solver;
pub use stats::*;
pub use summary::Accumulator;
// Shared with the front ends, and no part of the interface.
#[doc(hidden)]
pub use score::{Reservoir, counted, r2};
