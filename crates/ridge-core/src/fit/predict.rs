//! b + x·β for every row, in one threaded pass.

use std::ops::Range;

use super::{Model, Ridge};
use crate::data::{Data, Features, Input, Library, RowSet, Shift};
use crate::design::Source;
use crate::error::{Array, Error, Result, same_size};
use crate::linalg::Threads;
use crate::linalg::{Backend, Buffer, Mat, MatMut, Write};
use crate::score::Scores;

/// From this many targets, a matrix product beats a dot product for each.
const MANY_TARGETS: usize = 4;
const PANEL_ROWS: usize = 256;

/// A fitted model of any kind.
pub trait Predictor {
    /// What it predicts for features of library `L`: a matrix, or a vector.
    type Output<L: Library>;

    #[doc(hidden)]
    fn values<B>(&self, x: &Features<'_>, ridge: Option<&Ridge<B>>) -> Result<Mat>;

    #[doc(hidden)]
    fn output<L: Library>(values: Mat) -> Self::Output<L>;

    #[doc(hidden)]
    fn linear(&self) -> &Model;
}

impl Predictor for Model {
    type Output<L: Library> = L::Matrix;

    fn values<B>(&self, x: &Features<'_>, ridge: Option<&Ridge<B>>) -> Result<Mat> {
        match ridge.map(|ridge| &ridge.settings.context) {
            Some(context) => predict(self, x, Some(&*context.backend), &context.threads),
            None => predict(self, x, None, &Threads::default()),
        }
    }

    fn output<L: Library>(values: Mat) -> L::Matrix {
        L::matrix(values)
    }

    fn linear(&self) -> &Model {
        self
    }
}

impl<B> Ridge<B> {
    /// As the model's own `predict`, with this backend and these threads. That is faster for many
    /// targets, and for a kernel.
    pub fn predict<L: Library, M: Predictor>(
        &self,
        model: &M,
        x: &(impl Input<L> + ?Sized),
    ) -> Result<M::Output<L>> {
        model.values(&x.features()?, Some(self)).map(M::output)
    }
}

/// `row` may lie either way, as a vector is read as a column.
pub(crate) fn as_row(row: &Features<'_>) -> Result<Mat> {
    same_size("rows to predict", 1, row.rows().min(row.cols()))?;
    Ok(Mat::from_rows(row.rows() * row.cols(), [row.copy_rows(0..row.rows()).as_slice()]))
}

pub(super) fn predict_row(model: &impl Predictor, row: &Features<'_>) -> Result<Vec<f64>> {
    model.values::<()>(&as_row(row)?.features()?, None).map(Mat::into_vec)
}

pub(super) fn score(model: &impl Predictor, data: &Data<'_>) -> Result<Vec<Scores>> {
    Source::new(data)?.batches(|panel| panel.check_finite())?;
    let observed = Features::Dense(data.y).copy_rows(0..data.y.rows());
    Scores::of(&observed, &model.values::<()>(&data.x, None)?)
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
        x.check_row(row, (Array::X, row)).and(Err(Error::Numerical { step: "the prediction" }))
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
    let Some(backend) = backend else {
        // A stretch stays in cache for all the targets, and is long enough to stream by column.
        let height = if x.prefers_columns() { 2048 } else { (32_768 / p).max(1) };
        let mut fits = Vec::new();
        for (top, out) in rows.step_by(height).zip(out.chunks_mut(height * t)) {
            threads.check()?;
            let stretch = top..top + out.len() / t;
            if t == 1 {
                x.add_products(stretch, betas.row(0), out);
                continue;
            }
            for (target, beta) in betas.iter_rows().enumerate() {
                fits.clear();
                fits.resize(stretch.len(), 0.0);
                x.add_products(stretch.clone(), beta, &mut fits);
                out.chunks_mut(t).zip(&fits).for_each(|(out, fit)| out[target] = *fit);
            }
        }
        return Ok(());
    };
    let (mut panel, zeros, by_column) = (Buffer::default(), &vec![0.0; p], x.prefers_columns());
    for (top, out) in rows.step_by(PANEL_ROWS).zip(out.chunks_mut(PANEL_ROWS * t)) {
        threads.check()?;
        let (height, shift) = (out.len() / t, Shift { origin: zeros, offset: zeros });
        panel.reshape(height, p, by_column);
        x.load(RowSet::run(top..top + height), shift, panel.lines_mut(), by_column);
        let out = MatMut { values: out, rows: height, cols: t, stride: t };
        backend.product(out, Write::Replace, panel.view(), betas.view().t(), 1);
    }
    Ok(())
}
