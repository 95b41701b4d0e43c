//! b + x·β for every row, in one threaded pass.

use std::ops::Range;

use super::{Model, Ridge};
use crate::context::Threads;
use crate::data::{Features, Input, Library};
use crate::error::{Array, Error, Result, same_size};
use crate::linalg::vector::{dot, simd};
use crate::linalg::{Backend, Mat, MatMut, Write};

/// From this many targets, a matrix product beats a dot product for each.
const MANY_TARGETS: usize = 4;

impl<B> Ridge<B> {
    /// As [`Model::predict`], with this backend and these threads.
    pub fn predict<L: Library>(
        &self,
        model: &Model,
        x: &(impl Input<L> + ?Sized),
    ) -> Result<L::Matrix> {
        let context = &self.settings.context;
        predict(model, &x.features()?, Some(&*context.backend), &context.threads).map(L::matrix)
    }
}

pub(super) fn predict(
    model: &Model,
    x: &Features<'_>,
    backend: Option<&dyn Backend>,
    threads: &Threads,
) -> Result<Mat> {
    model.check()?;
    let (n, p, t) = (x.rows(), x.cols(), model.coefficients.rows());
    same_size("features, as in the fit", model.coefficients.cols(), p)?;
    let mut out = Mat::zeros(n, t);
    let flops = match x {
        Features::Dense(_) => (n * p).saturating_mul(2 * t + 16),
        Features::Sparse(x) => x.non_zeros().saturating_mul(30 * t),
    };
    let share = n.div_ceil(threads.count(flops)).max(1);
    threads.map(out.as_mut_slice().chunks_mut(share * t).enumerate(), flops, |(lane, out)| {
        let rows = lane * share..lane * share + out.len() / t;
        multiply(
            &model.coefficients,
            x,
            rows.clone(),
            out,
            backend.filter(|_| t >= MANY_TARGETS),
            threads,
        )?;
        if t == 1 {
            out.iter_mut().for_each(|fit| *fit += model.intercepts[0]);
        } else {
            out.chunks_mut(t).for_each(|fits| {
                fits.iter_mut().zip(&model.intercepts).for_each(|(fit, b)| *fit += b)
            });
        }
        // A NaN or an infinity anywhere in a row spoils its prediction, so only those are searched.
        if out.iter().fold(true, |all, fit| all & fit.is_finite()) {
            return Ok(());
        }
        let row = rows.start + out.iter().position(|fit| !fit.is_finite()).unwrap_or(0) / t;
        Err(match x.first_not_finite(row) {
            Some((column, value)) => Error::NotFinite { array: Array::X, row, column, value },
            None => Error::Numerical { step: "the prediction" },
        })
    })?;
    Ok(out)
}

/// Writes x·β for `rows` to `out`, which starts as zeros.
fn multiply(
    betas: &Mat,
    x: &Features<'_>,
    rows: Range<usize>,
    out: &mut [f64],
    backend: Option<&dyn Backend>,
    threads: &Threads,
) -> Result<()> {
    let (t, p) = (betas.rows(), betas.cols());
    let x = match x {
        Features::Dense(x) => x,
        Features::Sparse(x) => {
            for (i, fits) in rows.zip(out.chunks_mut(t)) {
                fits.iter_mut()
                    .zip(betas.iter_rows())
                    .for_each(|(fit, beta)| *fit = x.row_dot(i, beta));
            }
            return Ok(());
        }
    };
    let height = if backend.is_some() { 256 } else { (4096 / p).max(8) };
    let (mut panel, zeros) = (Mat::default(), vec![0.0; p]);
    for (top, out) in rows.step_by(height).zip(out.chunks_mut(height * t)) {
        threads.check()?;
        panel.reshape(out.len() / t, p);
        simd(
            #[inline(always)]
            || {
                x.load(|i| top + i, &zeros, &zeros, panel.view_mut());
                for (row, fits) in
                    panel.iter_rows().zip(out.chunks_mut(t)).filter(|_| backend.is_none())
                {
                    fits.iter_mut()
                        .zip(betas.iter_rows())
                        .for_each(|(fit, beta)| *fit = dot(row, beta));
                }
            },
        );
        if let Some(backend) = backend {
            let out = MatMut { values: out, rows: panel.rows(), cols: t, stride: t };
            backend.product(out, Write::Replace, panel.view(), betas.view().t(), 1);
        }
    }
    Ok(())
}
