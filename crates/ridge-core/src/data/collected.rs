//! Rows gathered into memory: a wide stream, which is read by column, or dense indicators as codes.

use super::{Data, Features, Rows, Sparse};
use crate::error::{Result, within_limit};
use crate::linalg::Mat;

/// The most dense cells that are gathered: 32 GB.
const MAX_CELLS: usize = 4_000_000_000;

pub(crate) struct Collected {
    /// The features are in `sparse` if there is one, and otherwise in `dense`.
    dense: Mat,
    sparse: Option<Sparse<'static>>,
    y: Mat,
    weights: Vec<f64>,
}

impl Collected {
    /// They are kept sparse on request, or if the first batch is.
    pub fn new(rows: &dyn Rows, as_sparse: bool) -> Result<Self> {
        let (p, mut weights) = (rows.features(), Vec::new());
        let (mut dense, mut sparse, mut y) =
            (Mat::zeros(0, p), None, Mat::zeros(0, rows.targets()));
        rows.replay(&mut |batch| {
            batch.check_columns(rows)?;
            let all = 0..batch.rows();
            if weights.is_empty() {
                sparse =
                    (as_sparse || matches!(batch.x, Features::Sparse(_))).then(|| Sparse::empty(p));
            }
            match (&mut sparse, &batch.x) {
                (Some(kept), Features::Sparse(x)) => {
                    all.clone().for_each(|i| kept.push_row(x.entries(i)))
                }
                (Some(kept), x) => {
                    for top in all.clone().step_by(32) {
                        for row in x.copy_rows(top..all.end.min(top + 32)).iter_rows() {
                            kept.push_row(
                                row.iter().copied().enumerate().filter(|cell| cell.1 != 0.0),
                            );
                        }
                    }
                }
                (None, x) => {
                    let (what, cells) =
                        ("the cells of wide rows in memory", rows.rows().saturating_mul(p));
                    within_limit(
                        what,
                        cells,
                        MAX_CELLS,
                        "replay sparse batches, or use fewer features",
                    )?;
                    dense.append(&x.copy_rows(all.clone()));
                }
            }
            y.append(&Features::Dense(batch.y).copy_rows(all.clone()));
            weights.extend(all.map(|i| batch.weight(i)));
            Ok(())
        })?;
        Ok(Collected { dense, sparse, y, weights })
    }

    fn data(&self) -> Result<Data<'_>> {
        let data = self.sparse.as_ref().map(|x| Data::new(x, &self.y));
        data.unwrap_or_else(|| Data::new(&self.dense, &self.y))?.weighted(&self.weights)
    }
}

impl Rows for Collected {
    fn rows(&self) -> usize {
        self.y.rows()
    }

    fn features(&self) -> usize {
        self.dense.cols()
    }

    fn targets(&self) -> usize {
        self.y.cols()
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()> {
        visit(&self.data()?)
    }

    fn whole(&self) -> Option<Data<'_>> {
        self.data().ok()
    }
}
