//! Sources of training rows.

use super::{Dense, Features, Input, Library, weights_column};
use crate::error::{Error, Result, same_size};

/// Anything that can replay its rows, in the same order each time: a matrix, or a file.
pub trait Rows: Sync {
    /// The number of rows, counting those of weight 0.
    fn rows(&self) -> usize;

    /// The number of feature columns.
    fn features(&self) -> usize;

    /// The number of target columns.
    fn targets(&self) -> usize;

    /// Hands consecutive batches to `visit`, and stops at its first error.
    ///
    /// Core splits each batch between threads, so a batch should hold a few megabytes.
    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()>;

    /// All the rows at once, if they are in memory.
    fn whole(&self) -> Option<Data<'_>> {
        None
    }
}

/// Borrowed features, targets and weights: a whole data set, or one batch of it.
#[derive(Clone, Debug)]
pub struct Data<'a> {
    pub(crate) x: Features<'a>,
    pub(crate) y: Dense<'a>,
    /// The caller's targets, where `y` is what a prior mean leaves of them.
    pub(crate) observed: Option<Dense<'a>>,
    pub(crate) weights: Option<&'a [f64]>,
}

impl<'a> Data<'a> {
    /// Pairs features with targets, which have a column each.
    pub fn new<L: Library, M: Library>(
        x: &'a (impl Input<L> + ?Sized),
        y: &'a (impl Input<M> + ?Sized),
    ) -> Result<Self> {
        match y.features()? {
            Features::Dense(y) => Self::from_views(x.features()?, y),
            Features::Sparse(_) => {
                Err(Error::Conflict { what: "targets cannot be sparse", remedy: "make them dense" })
            }
        }
    }

    /// As [`Data::new`], from views that are already borrowed.
    pub fn from_views(x: Features<'a>, y: Dense<'a>) -> Result<Self> {
        same_size("rows of y, one for each row of X", x.rows(), y.rows())?;
        Ok(Data { x, y, observed: None, weights: None })
    }

    /// Weighs the rows: weight 2 is the row twice, and weight 0 is the row deleted.
    /// They are borrowed, so they must be contiguous `f64`.
    pub fn weighted<L: Library>(self, weights: &'a (impl Input<L> + ?Sized)) -> Result<Self> {
        let weights = weights_column(weights)?.as_slice().ok_or(Error::Conflict {
            what: "borrowed weights must be contiguous f64",
            remedy: "copy them to a Vec<f64>",
        })?;
        same_size("weights, one for each row of X", self.x.rows(), weights.len())?;
        Ok(Data { weights: Some(weights), ..self })
    }

    /// The features.
    pub fn x(&self) -> &Features<'a> {
        &self.x
    }

    /// The targets.
    pub fn y(&self) -> Dense<'a> {
        self.y
    }

    /// The weight of row `i`.
    pub fn weight(&self, i: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[i])
    }

    pub(crate) fn check_columns(&self, source: &dyn Rows) -> Result<()> {
        same_size("features in a batch", source.features(), self.x.cols())?;
        same_size("targets in a batch", source.targets(), self.y.cols())
    }

    /// Runs of so many dense rows. Sparse rows stay together.
    pub(crate) fn parts(&self, height: usize) -> impl Iterator<Item = Data<'_>> {
        self.x.parts(height).zip((0..).step_by(height)).map(|(x, top)| {
            let rows = top..top + x.rows();
            Data {
                x,
                y: self.y.row_range(rows.clone()),
                observed: self.observed.map(|y| y.row_range(rows.clone())),
                weights: self.weights.map(|weights| &weights[rows]),
            }
        })
    }

    pub(crate) fn borrowed(&self) -> Data<'_> {
        Data { x: self.x.borrowed(), ..*self }
    }
}

impl Rows for Data<'_> {
    fn rows(&self) -> usize {
        self.x.rows()
    }

    fn features(&self) -> usize {
        self.x.cols()
    }

    fn targets(&self) -> usize {
        self.y.cols()
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()> {
        visit(self)
    }

    fn whole(&self) -> Option<Data<'_>> {
        Some(self.borrowed())
    }
}

impl<R: Rows + ?Sized> Rows for &R {
    fn rows(&self) -> usize {
        (**self).rows()
    }

    fn features(&self) -> usize {
        (**self).features()
    }

    fn targets(&self) -> usize {
        (**self).targets()
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()> {
        (**self).replay(visit)
    }

    fn whole(&self) -> Option<Data<'_>> {
        (**self).whole()
    }
}
