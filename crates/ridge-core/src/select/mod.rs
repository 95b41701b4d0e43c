//! Setting the penalty: from its other spellings, or by a criterion over a grid.

mod choice;
mod curve;
mod folds;
mod grid;
mod groups;
mod kfold;
mod leave_one_out;
mod penalty;
mod search;
mod spectral;
mod sweep;

pub use choice::Selection;
pub(crate) use choice::{Choice, choose};
pub(crate) use curve::Curve;
pub use folds::{Folds, Split};
pub use grid::Grid;
pub use groups::GroupPenalties;
pub(crate) use groups::{Compressed, Evidence, Grouping, minimise_held_out};
pub(crate) use kfold::Validation;
pub(crate) use leave_one_out::{leave_one_out, leave_one_out_part};
pub use penalty::Penalty;
pub(crate) use spectral::{evidence, gcv};

/// What chooses α from a grid.
#[derive(Clone, Debug)]
pub enum Criterion {
    /// Exact leave-one-out. Each refit has a fresh intercept, and the full data's α and scales.
    LeaveOneOut,
    /// Generalised cross-validation: leave-one-out with every leverage replaced by their mean.
    Gcv,
    /// The marginal likelihood under a Gaussian prior, at the best noise variance.
    Evidence,
    /// Refits on each split's training rows, with their own scales. It works with any solver.
    KFold(Folds),
}

impl Criterion {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Criterion::LeaveOneOut => "loo",
            Criterion::Gcv => "gcv",
            Criterion::Evidence => "evidence",
            Criterion::KFold(folds) => folds.name(),
        }
    }
}
