//! The R factor of [X Y], built up from stacks of rows.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::linalg::vector::add_squares;
use crate::linalg::{Context, Mat, MatRef};

/// Rows [R Z] with RᵀR = XᵀX and RᵀZ = XᵀY, and for each target yᵀy − zᵀz.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Root {
    pub rows: Mat,
    pub rest: Vec<f64>,
}

impl Root {
    pub fn empty(features: usize, targets: usize) -> Root {
        Root { rows: Mat::zeros(0, features + targets), rest: vec![0.0; targets] }
    }

    /// Stacks rows underneath. Factoring waits until they outnumber the triangle.
    pub fn stack(&mut self, context: &Context, rows: MatRef<'_>) -> Result<()> {
        let p = self.rows.cols() - self.rest.len();
        self.rows.append_view(rows);
        if self.rows.rows() >= p + (2 * p).max(256) { self.compress(context) } else { Ok(()) }
    }

    /// Leaves no more rows than features.
    pub fn compress(&mut self, context: &Context) -> Result<()> {
        let p = self.rows.cols() - self.rest.len();
        if self.rows.rows() > p {
            self.rows = context.qr(&self.rows)?;
            for row in self.rows.iter_rows().skip(p) {
                add_squares(&mut self.rest, &row[p..]);
            }
            self.rows.reshape(p, self.rows.cols());
        }
        Ok(())
    }

    pub fn compressed(mut self, context: &Context) -> Result<Root> {
        self.compress(context).map(|()| self)
    }
}
