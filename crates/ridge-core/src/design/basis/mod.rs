//! Columns that are made from other columns: powers, splines, products and similarities to centres.

mod expansion;
mod kernel;
mod polynomial;
mod spline;

pub(crate) use expansion::{Basis, Clamped, Part, Ramp};
pub use expansion::{Expansion, Term};
pub(crate) use kernel::Centres;
pub use kernel::{Family, Kernel};
pub use polynomial::{polynomial_features, powers};
pub(crate) use spline::Spline;
