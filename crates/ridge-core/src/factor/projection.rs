//! Unpenalised columns in wide data. They are projected out of the kernel, as the intercept is.
//!
//! With Q an orthonormal basis of them and P = I − QQᵀ, the dual solves (PKP + αI)a = Py, and they
//! take up the rest, Qᵀ(y − Ka).

use super::spectrum;
use crate::design::Wide;
use crate::error::Result;
use crate::linalg::vector::{add_scaled, dot, largest};
use crate::linalg::{Context, Mat, Write};
use crate::objective::Objective;

#[derive(Default)]
pub(super) struct Projection {
    /// The unpenalised columns that vary.
    pub columns: Vec<usize>,
    /// Qᵀ, and the coefficients on `columns` that give each of its rows.
    pub images: Mat,
    pub directions: Mat,
    /// QᵀK.
    pub coupling: Mat,
    /// The error of Q, and the greatest eigenvalue that was taken out, whose rounding remains.
    pub error: f64,
    pub removed: f64,
}

impl Projection {
    /// Also replaces `kernel` by PKP.
    pub fn new(objective: &Objective<'_>, wide: &Wide<'_>, kernel: &mut Mat) -> Result<Self> {
        let (summary, context, n) = (&objective.summary, &objective.summary.context, kernel.rows());
        let is_free = |&j: &usize| objective.penalties[j] == 0.0 && summary.squares()[j] > 0.0;
        let columns = Vec::from_iter((0..summary.shape.features).filter(is_free));
        if columns.is_empty() {
            let (images, coupling) = (Mat::zeros(0, n), Mat::zeros(0, n));
            return Ok(Projection { images, coupling, ..Projection::default() });
        }
        let (directions, error) = spectrum::orthonormal(objective, &columns)?;
        let images = context.product(directions.view(), wide.columns(&columns).view().t());
        let coupling = context.product(images.view(), kernel.view());
        // PKP = K + QH + HᵀQᵀ, where H = ½(QᵀKQ)Qᵀ − QᵀK.
        let inner = context.product(coupling.view(), images.view().t());
        let mut half = context.product(inner.view(), images.view());
        half.as_mut_slice()
            .iter_mut()
            .zip(coupling.as_slice())
            .for_each(|(h, c)| *h = 0.5 * *h - c);
        add_product(context, kernel, &images, &half);
        add_product(context, kernel, &half, &images);
        let removed = largest((0..inner.rows()).map(|k| inner[(k, k)]));
        Ok(Projection { columns, images, directions, coupling, error, removed })
    }

    /// Centring and this have left √w and Q as null vectors of `kernel`. This moves their eigenvalue
    /// to `sign` times the mean one, and returns the trace.
    pub fn deflate(&self, kernel: &mut Mat, roots: &[f64], sign: f64) -> f64 {
        let trace: f64 = (0..roots.len()).map(|i| kernel[(i, i)]).sum();
        let shift = sign * if trace > 0.0 { trace / roots.len() as f64 } else { 1.0 };
        for null in self.images.iter_rows().chain([roots]) {
            let factor = shift / dot(null, null);
            (0..null.len()).for_each(|i| add_scaled(kernel.row_mut(i), factor * null[i], null));
        }
        trace
    }

    /// Replaces each row y by Py, and returns Qᵀy.
    pub fn split(&self, context: &Context, rows: &mut Mat) -> Mat {
        let along = context.product(rows.view(), self.images.view().t());
        context.subtract_product(rows, along.view(), self.images.view());
        along
    }

    /// The coefficients on `columns` that go with each row Qᵀy of `along`, and each row a of `duals`.
    pub fn coefficients(&self, context: &Context, mut along: Mat, duals: &Mat) -> Mat {
        context.subtract_product(&mut along, duals.view(), self.coupling.view().t());
        context.product(along.view(), self.directions.view())
    }
}

/// Adds aᵀb to `sum`.
fn add_product(context: &Context, sum: &mut Mat, a: &Mat, b: &Mat) {
    context.backend.product(sum.view_mut(), Write::Add, a.view().t(), b.view(), 1);
}
