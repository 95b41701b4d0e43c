//! Rows in standard form. They are converted once, unless they are a stream, or dense, tall and large.

use std::ops::Range;
use std::sync::Arc;

use super::{Ldl, Standard};
use crate::data::{Data, Features, RowSet, Rows, Shift, Sparse};
use crate::design::Source;
use crate::error::{Result, within_limit};
use crate::linalg::double::Double;
use crate::linalg::vector::{pick, simd};
use crate::linalg::{Context, Mat};

/// The most cells that sparse rows may gain, as their linked columns fill in: 6 GB.
const MAX_CELLS: usize = 1 << 29;
/// Dense rows are converted this many cells at a time, or all at once up to eight times as many.
const BATCH_CELLS: usize = 1 << 19;
const PANEL_CELLS: usize = 1 << 16;

struct Converted<'a> {
    rows: Arc<dyn Rows + Send + 'a>,
    standard: Arc<Standard>,
    context: Context,
    whole: Option<Batch>,
}

/// What differs from the rows as they were given.
#[derive(Default)]
struct Batch {
    dense: Option<Mat>,
    sparse: Option<Sparse<'static>>,
    y: Option<Mat>,
}

impl Standard {
    /// The rows of `source`, which must be all of them, in standard form.
    pub fn rows<'a>(self: &Arc<Self>, context: &Context, source: Source<'a>) -> Result<Source<'a>> {
        if !self.moves_coefficients() {
            return Ok(source);
        }
        let rows = source.into_rows();
        let is_kept = |data: &Data<'_>| {
            let (n, p) = (data.rows(), data.features());
            self.ldl.is_none()
                || matches!(data.x, Features::Sparse(_))
                || n <= p
                || n * p <= 8 * BATCH_CELLS
        };
        let whole =
            rows.whole().filter(is_kept).map(|data| self.batch(context, &data)).transpose()?;
        Source::new(Converted { rows, standard: self.clone(), context: context.clone(), whole })
    }

    fn batch(&self, context: &Context, data: &Data<'_>) -> Result<Batch> {
        let mut batch = Batch::default();
        match (&self.ldl, &data.x) {
            (Some(ldl), Features::Sparse(x)) => batch.sparse = Some(self.sparse(context, ldl, x)?),
            (Some(_), x) => batch.dense = Some(self.dense(context, x)?),
            (None, _) => {}
        }
        if let Some(prior) = &self.prior {
            let mut y = Features::Dense(data.y).copy_rows(0..data.rows());
            self.subtract_prior(context, prior, &data.x, &mut y)?;
            batch.y = Some(y);
        }
        Ok(batch)
    }

    fn dense(&self, context: &Context, x: &Features<'_>) -> Result<Mat> {
        let (mut out, mut origin) = (Mat::zeros(x.rows(), x.cols()), vec![0.0; x.cols()]);
        self.linked().iter().for_each(|&j| origin[j] = self.origin[j]);
        by_panels(context, x.cols(), &mut out, |serial, rows, out| {
            let mut panel = shifted(x, rows, &origin);
            self.on_linked(&mut panel, |ldl, own| self.convert(serial, ldl, own, 1.0));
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
        by_panels(context, size, &mut linked, |serial, rows, out| {
            let mut panel = Mat::from_fn(rows.len(), size, |_, k| -origin[k]);
            for (i, row) in rows.enumerate() {
                let own = x.entries(row).filter_map(|(j, value)| Some((places[j]?, value)));
                own.for_each(|(k, value)| panel[(i, k)] += value);
            }
            self.convert(serial, ldl, &mut panel, 1.0);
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
            return by_panels(context, x.cols(), y, |serial, rows, out| {
                let fits = serial.product(shifted(x, rows, &self.origin).view(), prior.view().t());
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

/// Shares the rows of `out` between threads. Each takes the work of `width` columns.
fn by_panels(
    context: &Context,
    width: usize,
    out: &mut Mat,
    fill: impl Fn(&Context, Range<usize>, &mut [f64]) + Sync,
) -> Result<()> {
    let (height, cols, serial) = ((PANEL_CELLS / width).max(64), out.cols(), context.serial());
    let flops = 100 * out.rows() * width;
    let panels = out.as_mut_slice().chunks_mut(height * cols).enumerate();
    let one = |(number, out): (usize, &mut [f64])| {
        fill(&serial, number * height..number * height + out.len() / cols, out);
        Ok(())
    };
    context.threads.map(panels, flops, one).map(drop)
}

fn shifted(x: &Features<'_>, rows: Range<usize>, origin: &[f64]) -> Mat {
    let (mut panel, offset) = (Mat::zeros(rows.len(), x.cols()), &vec![0.0; x.cols()]);
    x.load(RowSet::run(rows), 0..x.cols(), Shift { origin, offset }, panel.view_mut(), false);
    panel
}

impl Batch {
    fn beside<'a>(&'a self, given: Data<'a>) -> Result<Data<'a>> {
        let x = match (&self.dense, &self.sparse) {
            (Some(x), _) => Features::Dense(x.dense()?),
            (_, Some(x)) => Features::Sparse(x.borrowed()),
            _ => given.x,
        };
        let (y, observed) = match &self.y {
            Some(y) => (y.dense()?, Some(given.y)),
            None => (given.y, None),
        };
        Ok(Data { x, y, observed, weights: given.weights })
    }
}

impl Rows for Converted<'_> {
    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn features(&self) -> usize {
        self.rows.features()
    }

    fn targets(&self) -> usize {
        self.rows.targets()
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()> {
        match self.whole() {
            Some(data) => visit(&data),
            None => self.rows.replay(&mut |data| {
                data.check_columns(self)?;
                data.parts((BATCH_CELLS / data.features()).max(1024)).try_for_each(|part| {
                    visit(&self.standard.batch(&self.context, &part)?.beside(part)?)
                })
            }),
        }
    }

    fn whole(&self) -> Option<Data<'_>> {
        self.whole.as_ref()?.beside(self.rows.whole()?).ok()
    }
}
