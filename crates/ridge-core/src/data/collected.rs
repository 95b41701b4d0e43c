//! Streamed rows gathered into memory, which wide data needs because it is read by column.

use super::{Data, Features, Rows};
use crate::error::Result;
use crate::linalg::Mat;

pub(crate) struct Collected {
    x: Mat,
    y: Mat,
    weights: Vec<f64>,
}

impl Collected {
    pub fn new(rows: &dyn Rows) -> Result<Self> {
        let (mut x, mut y) = (Mat::zeros(0, rows.features()), Mat::zeros(0, rows.targets()));
        let mut weights = Vec::new();
        rows.replay(&mut |batch| {
            batch.check_columns(rows)?;
            x.append(&batch.x.copy_rows(0..batch.rows()));
            y.append(&Features::Dense(batch.y).copy_rows(0..batch.rows()));
            weights.extend((0..batch.rows()).map(|i| batch.weight(i)));
            Ok(())
        })?;
        Ok(Collected { x, y, weights })
    }

    fn data(&self) -> Result<Data<'_>> {
        Data::new(&self.x, &self.y)?.weighted(&self.weights)
    }
}

impl Rows for Collected {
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
        visit(&self.data()?)
    }

    fn whole(&self) -> Option<Data<'_>> {
        self.data().ok()
    }
}
