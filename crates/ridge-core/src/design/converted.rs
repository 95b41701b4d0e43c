//! Rows that are made from other rows: once if that is cheap to keep, and otherwise in every pass.

use std::sync::Arc;

use crate::data::{Data, Features, Rows, Sparse};
use crate::error::Result;
use crate::linalg::Mat;

/// Dense rows are converted this many cells at a time.
const BATCH_CELLS: usize = 1 << 20;

/// What differs from the rows as they were given.
#[derive(Default)]
pub(crate) struct Batch {
    dense: Option<Mat>,
    sparse: Option<Sparse<'static>>,
    /// What a prior mean leaves of the targets.
    pub y: Option<Mat>,
}

impl Batch {
    pub fn dense(x: Mat) -> Batch {
        Batch { dense: Some(x), ..Batch::default() }
    }

    pub fn sparse(x: Sparse<'static>) -> Batch {
        Batch { sparse: Some(x), ..Batch::default() }
    }

    /// The new features, or else the `given` ones.
    pub fn features<'a>(&'a self, given: Features<'a>) -> Result<Features<'a>> {
        Ok(match (&self.dense, &self.sparse) {
            (Some(x), _) => Features::Dense(x.dense()?),
            (_, Some(x)) => Features::Sparse(x.borrowed()),
            _ => given,
        })
    }

    fn beside<'a>(&'a self, given: Data<'a>) -> Result<Data<'a>> {
        let (y, observed) = match &self.y {
            Some(y) => (y.dense()?, Some(given.y)),
            None => (given.y, given.observed),
        };
        Ok(Data { x: self.features(given.x)?, y, observed, weights: given.weights })
    }
}

pub(super) struct Converted<'a, Convert> {
    pub rows: Arc<dyn Rows + Send + 'a>,
    pub features: usize,
    pub convert: Convert,
    pub whole: Option<Batch>,
}

impl<Convert: Fn(&Data<'_>) -> Result<Batch> + Sync> Rows for Converted<'_, Convert> {
    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn features(&self) -> usize {
        self.features
    }

    fn targets(&self) -> usize {
        self.rows.targets()
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()> {
        match self.whole() {
            Some(data) => visit(&data),
            None => self.rows.replay(&mut |data| {
                data.check_columns(&*self.rows)?;
                let mut parts = data.parts((BATCH_CELLS / self.features).max(2048));
                parts.try_for_each(|part| visit(&(self.convert)(&part)?.beside(part)?))
            }),
        }
    }

    fn whole(&self) -> Option<Data<'_>> {
        self.whole.as_ref()?.beside(self.rows.whole()?).ok()
    }
}
