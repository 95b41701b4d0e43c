//! How the evidence for the penalties of groups is found.

use super::limits::*;
use super::{Job, applying};
use crate::summary::Shape;

/// The matrix that is factored for each set of penalties.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Marginal {
    /// XᵀX plus the penalties, with the indicators eliminated first.
    Eliminated,
    /// The sum of a kernel for each group, kept whole or as the `roots` that its columns are.
    Dual { roots: bool },
    /// XᵀX plus the penalties.
    Primal,
}

impl Shape {
    /// The affordable forms for so many `groups`, in the order to try.
    pub(crate) fn marginals(&self, groups: usize) -> Vec<Marginal> {
        let side = if self.sparse { EVIDENCE_SPARSE_SIDE } else { DIRECT_SIDE };
        let roots = !self.sparse && self.features < NARROW_GROUP * groups;
        // A sum of roots makes two more copies of them.
        let width = if roots { 3 * self.features } else { groups.saturating_mul(self.rows) };
        let cells = width.saturating_mul(self.rows);
        applying([
            (Marginal::Eliminated, self.eliminates()),
            (Marginal::Dual { roots }, self.wide && self.rows <= side && cells <= KERNEL_CELLS),
            (Marginal::Primal, self.features <= side),
        ])
    }

    /// Whether every target can afford the eight or so factorisations of a search of its own.
    pub(crate) fn learns_each_target(&self) -> bool {
        let each = self.elimination().filter(|_| self.eliminates());
        let each = each.map_or((self.side() as f64).powi(3), |(_, with_inverse)| with_inverse);
        8.0 * self.targets as f64 * each <= EACH_TARGET_FLOPS
    }

    /// Whether targets with their own penalties take a thread each. Each holds a few factors.
    pub(crate) fn learns_side_by_side(&self) -> bool {
        !self.streamed && self.side() <= SIDE_BY_SIDE
    }
}

impl Job {
    /// Whether the search for the greatest evidence begins from several places.
    pub fn tries_more_starts(&self) -> bool {
        self.shape.side() <= MORE_STARTS.0 && self.shape.rows <= MORE_STARTS.1 * self.shape.features
    }

    /// The gain in −2 ln L that is not worth a further step.
    pub fn likelihood_tolerance(&self, per_target: bool) -> f64 {
        match (self.is_small(), per_target) {
            (true, _) => 1e-14,
            (false, false) => 1e-7,
            (false, true) => 1e-4,
        }
    }
}
