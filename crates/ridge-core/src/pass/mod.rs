//! Passes over the rows: the only code that touches the data after it has been borrowed.

mod centred;
mod panel;
mod pull;
mod residuals;
mod single;
mod source;
mod wide;

pub(crate) use centred::{Centre, Centred, Projected, SparseCentre};
pub(crate) use panel::{Panel, Picks};
pub(crate) use residuals::{Precision, Residuals};
pub(crate) use single::SingleGram;
pub(crate) use source::{Pace, Source, Subset};
pub(crate) use wide::Wide;
