//! Factorisations, each a function of an objective and its summary, with an estimate of its error.

mod dual;
mod elimination;
mod preconditioner;
mod projection;
pub(crate) mod spectrum;
mod triangular;

pub(crate) use dual::{Dual, kernel};
pub(crate) use elimination::Leverages;
pub(crate) use preconditioner::{Preconditioner, Shifted};
pub(crate) use spectrum::{Shrinkage, Spectrum};
pub(crate) use triangular::Triangular;

/// The unit roundoff of a product in `f32`.
const ROUGH_EPSILON: f64 = f32::EPSILON as f64 / 2.0;
