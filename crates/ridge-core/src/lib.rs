//! Ridge regression, independent of any linear-algebra library.
//!
//! Programs depend on the `ridge` crate, which re-exports all of this with a backend chosen.
//! Depend on this one to write a [`Backend`] or a [`Solver`].

pub mod conformance;
mod context;
mod data;
mod error;
mod fit;
mod linalg;
mod moments;
mod pass;
mod problem;
mod select;
pub mod solver;
mod spectrum;
mod stats;

pub use data::*;
pub use error::{Array, Error, Result};
pub use fit::*;
pub use linalg::{Backend, Mat, MatMut, MatRef, Write, gram_by_blocks};
pub use moments::Accumulator;
pub use problem::Intercept;
pub use select::{Criterion, Folds, Grid, HeldOut, Losses, Penalty, Score, Selection, Split};
pub use solver::Solver;
pub use stats::*;
