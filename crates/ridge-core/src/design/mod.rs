//! X as an operator: panels of centred rows, and every product with them.

mod basis;
mod centre;
mod converted;
mod indicators;
mod lines;
mod normal;
mod panel;
mod precise;
mod projection;
mod sample;
mod single;
mod source;
mod wide;

pub(crate) use basis::{Basis, Centres, Clamped, Part, Ramp, Spline};
pub use basis::{Expansion, Family, Kernel, Term, polynomial_features, powers};
pub(crate) use centre::{Centre, SparseCentre};
pub(crate) use converted::Batch;
pub(crate) use indicators::Indicators;
pub(crate) use lines::Lines;
pub(crate) use normal::Response;
pub(crate) use panel::{Panel, Picks};
pub(crate) use projection::Projected;
pub(crate) use sample::{Sample, distinct, spread};
pub(crate) use single::SingleGram;
pub(crate) use source::{Pace, Source, Subset};
pub(crate) use wide::Wide;

use crate::data::{Features, Sparse};
use crate::linalg::Context;

/// Weighted rows less a centre, which for held-out rows is that of the training rows.
#[derive(Clone, Copy)]
pub(crate) struct Design<'a> {
    pub context: &'a Context,
    pub source: &'a Source<'a>,
    pub centre: &'a Centre,
    pub sparse: Option<&'a SparseCentre>,
}

impl<'a> Design<'a> {
    /// The sparse matrix behind `panel` and the means still to take from it.
    pub fn sparse_parts<'b>(&self, panel: &Panel<'b>) -> Option<(&'b Sparse<'b>, &'b [f64])>
    where
        'a: 'b,
    {
        match (&panel.data.x, self.sparse) {
            (Features::Sparse(x), Some(centre)) => Some((centre.matrix(x), &centre.mean)),
            _ => None,
        }
    }
}
