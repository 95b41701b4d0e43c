//! The exceptions of docs/accuracy.md, each recognised by a rule. Only random mixtures may use them.

use super::{CEILING, Case, Kind};

impl Case {
    fn is_any(&self, kinds: &[Kind]) -> bool {
        kinds.iter().any(|kind| self.kinds.contains(kind))
    }

    /// Columns 1e-7 apart with next to no penalty, where rounding the inputs alone moves the exact
    /// answer by `limit`, past the ceiling.
    pub fn is_undetermined(&self, alpha: f64, limit: f64) -> bool {
        self.is_mixture && self.is_any(&[Kind::NearDuplicate]) && alpha <= 1e-8 && limit > CEILING
    }

    /// Columns 1e-7 apart blur the null space of any others that are exactly dependent.
    pub fn has_blurred_null_space(&self) -> bool {
        self.is_mixture && self.is_any(&[Kind::NearDuplicate])
    }

    /// What is not refined has the errors of QR, which are relative to whole columns and not cells.
    pub fn strains_qr(&self) -> bool {
        self.is_mixture && self.is_any(&[Kind::NearDuplicate, Kind::HugeWeights])
    }

    /// Held-out errors so small that the rounding of y itself shows in them.
    pub fn shows_rounding_of_y(&self) -> bool {
        self.is_mixture && self.is_any(&[Kind::NearlyPerfect])
    }
}
