//! Some or all of the caller's rows, split into panels and shared between threads.

use std::sync::Arc;

use super::converted::Converted;
use super::{Batch, Indicators, Panel, Picks};
use crate::cause::Missing;
use crate::data::{Collected, Data, Features, Rows};
use crate::error::{Error, Result, same_size};
use crate::linalg::{Mat, Threads};

/// How many times each source row counts: 0 leaves it out.
pub(crate) type Subset<'a> = Arc<dyn Fn(usize) -> f64 + Send + Sync + 'a>;

/// How a pass divides its work.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub panel_rows: usize,
    pub flops_per_row: usize,
    /// The numbers that each thread sums into.
    pub held: usize,
}

impl Pace {
    /// Panels of `columns` that stay in the L2 cache, but are deep enough for a fast product.
    pub fn new(columns: usize, flops_per_row: usize) -> Pace {
        let panel_rows = if columns > 400 {
            512
        } else {
            (24_000 / columns.max(1)).clamp(192, if columns < 8 { 1024 } else { 512 })
        };
        // Moving a value costs as much as about 30 flops of a product.
        Pace { panel_rows, flops_per_row: flops_per_row + 30 * columns, held: 0 }
    }
}

#[derive(Clone)]
pub(crate) struct Source<'a> {
    rows: Arc<dyn Rows + Send + 'a>,
    subset: Option<Subset<'a>>,
    /// Kept for rows in memory; a stream picks again from each batch.
    picks: Option<Arc<Picks>>,
    /// Those of all the rows, if they are sparse and in memory.
    pub indicators: Option<Indicators>,
}

impl<'a> Source<'a> {
    pub fn new(rows: impl Rows + Send + 'a) -> Result<Self> {
        for (count, what) in
            [(rows.features(), Missing::Features), (rows.targets(), Missing::Targets)]
        {
            if count == 0 {
                return Err(Error::Empty { what });
            }
        }
        let rows: Arc<dyn Rows + Send + 'a> =
            match rows.whole().is_none() && rows.rows() <= rows.features() {
                true => Arc::new(Collected::new(&rows, false)?),
                false => Arc::new(rows),
            };
        let indicators = rows.whole().and_then(|data| match &data.x {
            Features::Sparse(x) => Indicators::find(x),
            Features::Dense(_) => None,
        });
        Source::with(rows, None, indicators)
    }

    /// A sparse copy of dense rows in memory, if a sample of them stores at most that `share`.
    pub fn compressed(&self, share: f64) -> Result<Option<Self>> {
        let is_thin = |(x, _): (Mat, _)| {
            let stored = x.as_slice().iter().filter(|&&value| value != 0.0).count();
            stored as f64 <= share * x.as_slice().len() as f64
        };
        let is_dense = self.subset.is_none() && self.sparse_row_length().is_none();
        // Two rows rule out nearly all data, at no cost.
        let suits = is_dense
            && [2, 64]
                .into_iter()
                .all(|rows| self.sample((rows, self.features())).is_some_and(is_thin));
        suits.then(|| Source::new(Collected::new(&*self.rows, true)?)).transpose()
    }

    /// These rows, as `convert` makes them, with so many `features`. Rows in memory are converted
    /// once if they are sparse, wide, or have at most `kept` cells.
    pub fn converted<'b>(
        &self,
        features: usize,
        kept: usize,
        convert: impl Fn(&Data<'_>) -> Result<Batch> + Send + Sync + 'b,
    ) -> Result<Source<'b>>
    where
        'a: 'b,
    {
        let (rows, is_sparse) = (self.rows.clone(), self.sparse_row_length().is_some());
        let is_kept =
            is_sparse || self.rows() <= features || rows.rows().saturating_mul(features) <= kept;
        let whole = rows.whole().filter(|_| is_kept).map(|data| convert(&data)).transpose()?;
        let all = Source::new(Converted { rows, features, convert, whole })?;
        match self.subset.is_some() {
            true => Source::with(all.rows, self.subset.clone(), all.indicators),
            false => Ok(all),
        }
    }

    /// These rows with other features: a row of `x` for each that counts.
    pub fn with_features(&self, x: &Mat) -> Result<Self> {
        let mut all = Mat::zeros(self.all_rows(), x.cols());
        let counted = self.gather(&[], |_| true)?.rows;
        counted
            .iter()
            .zip(x.iter_rows())
            .for_each(|(&row, values)| all.row_mut(row).copy_from_slice(values));
        let rows: Arc<dyn Rows + Send + 'a> = match self.is_streamed() {
            true => Arc::new(Collected::new(&*self.rows, false)?),
            false => self.rows.clone(),
        };
        let convert = |_: &Data<'_>| unreachable!("the rows are in memory");
        let rows = Converted { rows, features: x.cols(), convert, whole: Some(Batch::dense(all)) };
        Source::with(Arc::new(rows), self.subset.clone(), None)
    }

    /// Those of these rows that `subset` keeps.
    pub fn subset(&self, subset: impl Fn(usize) -> f64 + Send + Sync + 'a) -> Result<Self> {
        let subset: Subset<'a> = match self.subset.clone() {
            Some(outer) => Arc::new(move |row| outer(row) * subset(row)),
            None => Arc::new(subset),
        };
        Source::with(self.rows.clone(), Some(subset), self.indicators)
    }

    fn with(
        rows: Arc<dyn Rows + Send + 'a>,
        subset: Option<Subset<'a>>,
        indicators: Option<Indicators>,
    ) -> Result<Self> {
        let pick = |data: Data<'_>| {
            data.check_columns(&*rows)?;
            same_size("rows in the source", rows.rows(), data.rows())?;
            Picks::new(&data, 0, subset.as_ref()).map(Arc::new)
        };
        let picks = rows.whole().map(pick).transpose()?;
        Ok(Source { rows, subset, picks, indicators })
    }

    pub fn features(&self) -> usize {
        self.rows.features()
    }

    pub fn targets(&self) -> usize {
        self.rows.targets()
    }

    /// The caller's number of rows, whatever their weight.
    pub fn all_rows(&self) -> usize {
        self.rows.rows()
    }

    /// The rows that count, or an upper bound for a stream.
    pub fn rows(&self) -> usize {
        self.in_memory(|panel| panel.len).unwrap_or(self.all_rows())
    }

    pub fn is_streamed(&self) -> bool {
        self.picks.is_none()
    }

    /// Whether the features are in memory, and best read by column.
    pub fn prefers_columns(&self) -> bool {
        self.rows.whole().is_some_and(|data| data.x.prefers_columns())
    }

    /// The stored values per row, if the features are a sparse matrix in memory.
    pub fn sparse_row_length(&self) -> Option<usize> {
        match self.rows.whole()?.x {
            Features::Sparse(x) => Some(x.non_zeros().div_ceil(x.rows().max(1))),
            Features::Dense(_) => None,
        }
    }

    /// Runs `work` on all the rows as one panel, unless they are streamed.
    pub fn in_memory<T>(&self, work: impl FnOnce(Panel<'_>) -> T) -> Option<T> {
        let (data, picks) = (self.rows.whole()?, self.picks.as_ref()?);
        Some(work(Panel::new(&data, picks, 0)))
    }

    /// The first columns of evenly spaced rows in memory, with weights that stand for the others too.
    pub fn sample(&self, (rows, columns): (usize, usize)) -> Option<(Mat, Vec<f64>)> {
        self.in_memory(|all| {
            let (step, columns) = (all.len.div_ceil(rows).max(1), columns.min(self.features()));
            let x =
                Mat::from_fn(all.len / step, columns, |i, j| all.data.x.get(all.row(i * step), j));
            let weights = (0..x.rows()).map(|i| step as f64 * all.weight(i * step)).collect();
            (x, weights)
        })
    }

    /// Hands each batch to `visit`, with the source row of its first row.
    pub fn raw_batches(&self, mut visit: impl FnMut(&Data<'_>, usize) -> Result<()>) -> Result<()> {
        let mut first = 0;
        self.rows.replay(&mut |data| {
            data.check_columns(&*self.rows)?;
            if first + data.rows() <= self.all_rows() {
                visit(data, first)?;
            }
            first += data.rows();
            Ok(())
        })?;
        same_size("rows replayed by the source", self.all_rows(), first)
    }

    /// Hands the rows that count to `visit`, one panel for each batch.
    pub fn batches(&self, mut visit: impl FnMut(Panel<'_>) -> Result<()>) -> Result<()> {
        self.in_memory(&mut visit).unwrap_or_else(|| {
            self.raw_batches(|data, first| {
                visit(Panel::new(data, &Picks::new(data, first, self.subset.as_ref())?, first))
            })
        })
    }

    /// Folds every panel into one of a few states. The split is fixed by the thread count, so
    /// combining the states in order gives the same bits on every run.
    pub fn fold<S: Send>(
        &self,
        threads: &Threads,
        pace: Pace,
        start: impl Fn() -> S,
        step: impl Fn(&mut S, Panel<'_>) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let flops = self.rows().saturating_mul(pace.flops_per_row);
        let mut lanes =
            Vec::from_iter((0..threads.count_holding(flops, pace.held)).map(|_| start()));
        let stage = threads.stage("going through the rows", self.rows());
        let step = |state: &mut S, panel: Panel<'_>| {
            step(state, panel).inspect(|()| stage.advance(panel.len))
        };
        self.batches(|batch| batch.share(threads, pace, &mut lanes, step))?;
        Ok(lanes)
    }
}

impl Panel<'_> {
    /// Gives each lane an equal run of these rows, a panel at a time.
    pub fn share<S: Send>(
        &self,
        threads: &Threads,
        pace: Pace,
        lanes: &mut [S],
        step: impl Fn(&mut S, Panel<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        let count = lanes.len();
        let run = |(lane, state): (usize, &mut S)| {
            let (start, end) = (self.len * lane / count, self.len * (lane + 1) / count);
            (start..end).step_by(pace.panel_rows).try_for_each(|top| {
                threads.check()?;
                step(state, self.slice(top..end.min(top + pace.panel_rows)))
            })
        };
        let flops = self.len.saturating_mul(pace.flops_per_row);
        threads.map(lanes.iter_mut().enumerate(), flops, run).map(drop)
    }
}
