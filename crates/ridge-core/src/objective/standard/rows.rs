//! Rows in standard form.

use std::sync::Arc;

use super::{Ldl, Standard};
use crate::data::{Data, Features, Sparse};
use crate::design::{Batch, Source};
use crate::error::{Result, within_limit};
use crate::linalg::double::Double;
use crate::linalg::vector::{pick, simd};
use crate::linalg::{Context, Mat};

/// The most cells that sparse rows may gain, as their linked columns fill in: 6 GB.
const MAX_CELLS: usize = 1 << 29;
/// Dense rows are kept in standard form up to this many cells.
const KEPT_CELLS: usize = 1 << 22;

impl Standard {
    /// The rows of `source` in standard form.
    pub fn rows<'a>(self: &Arc<Self>, context: &Context, source: Source<'a>) -> Result<Source<'a>> {
        if !self.moves_coefficients() {
            return Ok(source);
        }
        let (standard, context) = (self.clone(), context.clone());
        let kept = if self.ldl.is_some() { KEPT_CELLS } else { usize::MAX };
        source.converted(source.features(), kept, move |data| standard.batch(&context, data))
    }

    fn batch(&self, context: &Context, data: &Data<'_>) -> Result<Batch> {
        let mut batch = match (&self.ldl, &data.x) {
            (Some(ldl), Features::Sparse(x)) => Batch::sparse(self.sparse(context, ldl, x)?),
            (Some(_), x) => Batch::dense(self.dense(context, x)?),
            (None, _) => Batch::default(),
        };
        if let Some(prior) = &self.prior {
            let mut y = Features::Dense(data.y).copy_rows(0..data.y.rows());
            self.subtract_prior(context, prior, &data.x, &mut y)?;
            batch.y = Some(y);
        }
        Ok(batch)
    }

    fn dense(&self, context: &Context, x: &Features<'_>) -> Result<Mat> {
        let (mut out, mut origin) = (Mat::zeros(x.rows(), x.cols()), vec![0.0; x.cols()]);
        self.linked().iter().for_each(|&j| origin[j] = self.origin[j]);
        context.threads.fill_rows(&mut out, x.cols(), |rows, out| {
            let mut panel = x.shifted_rows(rows, &origin);
            self.on_linked(&mut panel, |ldl, own| self.convert(&context.serial(), ldl, own, 1.0));
            out.copy_from_slice(panel.as_slice());
        })?;
        Ok(out)
    }

    fn sparse(&self, context: &Context, ldl: &Ldl, x: &Sparse<'_>) -> Result<Sparse<'static>> {
        let (size, mut places) = (ldl.columns.len(), vec![None; x.cols()]);
        let what = "the rows times the sparse columns that the penalty matrix ties together";
        within_limit(what, x.rows().saturating_mul(size), MAX_CELLS, "tie fewer columns together")?;
        ldl.columns.iter().enumerate().for_each(|(place, &j)| places[j] = Some(place));
        let (mut linked, origin) = (Mat::zeros(x.rows(), size), pick(&self.origin, &ldl.columns));
        context.threads.fill_rows(&mut linked, size, |rows, out| {
            let mut panel = Mat::from_fn(rows.len(), size, |_, k| -origin[k]);
            for (i, row) in rows.enumerate() {
                let own = x.entries(row).filter_map(|(j, value)| Some((places[j]?, value)));
                own.for_each(|(k, value)| panel[(i, k)] += value);
            }
            self.convert(&context.serial(), ldl, &mut panel, 1.0);
            out.copy_from_slice(panel.as_slice());
        })?;
        Ok(Sparse::from_rows(x.rows(), x.cols(), |i, row| {
            row.extend(x.entries(i).filter(|cell| places[cell.0].is_none()));
            row.extend(ldl.columns.iter().copied().zip(linked.row(i).iter().copied()));
        }))
    }

    fn subtract_prior(
        &self,
        context: &Context,
        prior: &Mat,
        x: &Features<'_>,
        y: &mut Mat,
    ) -> Result<()> {
        let targets = y.cols();
        let Features::Sparse(x) = x else {
            return context.threads.fill_rows(y, x.cols(), |rows, out| {
                let fits = context
                    .serial()
                    .product(x.shifted_rows(rows, &self.origin).view(), prior.view().t());
                out.iter_mut().zip(fits.as_slice()).for_each(|(y, fit)| *y -= fit);
            });
        };
        for (target, prior) in prior.iter_rows().enumerate() {
            // Sparse rows are not centred, so x·m and o·m may cancel.
            let level = Double::dot(&self.origin, prior);
            simd(
                #[inline(always)]
                || {
                    for (i, y) in
                        y.as_mut_slice().iter_mut().skip(target).step_by(targets).enumerate()
                    {
                        *y = x
                            .entries(i)
                            .fold(level.plus(*y), |rest, (j, x)| rest.plus_product(-x, prior[j]))
                            .value();
                    }
                },
            );
        }
        Ok(())
    }
}
