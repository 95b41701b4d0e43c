//! What a factorisation's rounding does to a solution.

use crate::linalg::Eigen;

#[derive(Clone, Copy)]
pub(crate) struct Conditioning {
    /// The relative backward error.
    pub(super) noise: f64,
    /// λmin/λmax of the scaled Gram matrix, and how much a unit of α adds to that.
    pub least: f64,
    pub(super) lift: f64,
    /// For a factorisation of X itself, the residual's norm relative to y's.
    pub(super) residual: Option<f64>,
    /// A further error, which no α removes.
    pub(super) base: f64,
}

impl Conditioning {
    /// For the first `rank` values, when a unit of α adds at least `lift` to each.
    pub(super) fn of(eigen: &Eigen, rank: usize, lift: f64) -> Conditioning {
        let (top, bottom) =
            if rank == 0 { (1.0, 1.0) } else { (eigen.values[0], eigen.values[rank - 1]) };
        Conditioning {
            noise: eigen.noise,
            least: bottom / top,
            lift: lift / top,
            residual: None,
            base: 0.0,
        }
    }

    /// The estimated relative error of the coefficients at α.
    pub fn error(&self, alpha: f64) -> f64 {
        let squared = (self.least + alpha * self.lift).recip();
        let condition =
            self.residual.map_or(squared, |residual| squared.sqrt() + residual * squared);
        self.base + self.noise * condition
    }

    /// The estimated error of the directions' images, which leverages are made of.
    pub fn image_error(&self) -> f64 {
        Conditioning { residual: self.residual.map(|_| 0.0), ..*self }.error(0.0)
    }

    /// The least α whose error is within `tolerance`; 0 if a larger α would not help.
    pub fn least_alpha(&self, tolerance: f64) -> f64 {
        let alpha = (self.noise / (tolerance - self.base) - self.least) / self.lift;
        if alpha.is_finite() && !self.is_from_root() { alpha.max(0.0) } else { 0.0 }
    }

    /// Below this, an entry of the hat matrix is rounding.
    pub fn hat_noise(&self) -> f64 {
        (32.0 * self.image_error()).clamp(1e-13, 1e-6)
    }

    /// Below this, an entry of a unit null vector is rounding.
    pub(super) fn null_noise(&self) -> f64 {
        self.hat_noise().min(1e-9)
    }

    pub fn is_from_root(&self) -> bool {
        self.residual.is_some()
    }
}
