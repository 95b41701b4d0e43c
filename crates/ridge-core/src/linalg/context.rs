//! What a computation runs on: a backend, a share of the threads, and a way to be stopped.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::progress::{Progress, Stage};
use super::vector::{add_scaled, dot, probe, simd};
use super::{Backend, Mat, MatRef, PROBE_TOLERANCE, Write};
use crate::error::{Error, Result};

/// Below this many flops, waking another thread costs more than it saves.
const PARALLEL_FLOPS: usize = 3_000_000;
const PANEL_CELLS: usize = 1 << 15;
/// The most numbers that the threads hold between them, unless one needs more: 8 GB.
const HELD_CELLS: usize = 1 << 30;

#[derive(Clone, Default)]
pub(crate) struct Threads {
    /// `None` is all of the current rayon pool.
    pub limit: Option<usize>,
    pub interrupt: Option<Arc<AtomicBool>>,
    pub progress: Option<Arc<Progress>>,
}

impl Threads {
    /// How many threads `flops` of work deserves. Small work never starts a pool.
    pub fn count(&self, flops: usize) -> usize {
        if flops < PARALLEL_FLOPS || self.limit == Some(1) {
            return 1;
        }
        rayon::current_num_threads().min(self.limit.unwrap_or(usize::MAX))
    }

    /// The same where each thread holds so many `cells` of its own.
    pub fn count_holding(&self, flops: usize, cells: usize) -> usize {
        self.count(flops).min((HELD_CELLS / cells.max(1)).max(1))
    }

    /// Begins a stage of `total` parts, or of 0 if it has none.
    pub fn stage(&self, name: &'static str, total: usize) -> Stage<'_> {
        Stage::begin(self.progress.as_deref(), name, total)
    }

    pub fn check(&self) -> Result<()> {
        match &self.interrupt {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(Error::Interrupted),
            _ => Ok(()),
        }
    }

    /// Has `fill` write panels of the rows of `out`, in parallel. A row is as much work as `width` cells.
    pub fn fill_rows(
        &self,
        out: &mut Mat,
        width: usize,
        fill: impl Fn(Range<usize>, &mut [f64]) + Sync,
    ) -> Result<()> {
        let (height, cols) = ((PANEL_CELLS / width.max(1)).max(128), out.cols().max(1));
        let flops = out.rows().saturating_mul(100 * width);
        let one = |(number, out): (usize, &mut [f64])| {
            fill(number * height..number * height + out.len() / cols, out);
            Ok(())
        };
        self.map(out.as_mut_slice().chunks_mut(height * cols).enumerate(), flops, one).map(drop)
    }

    /// The same for a new matrix, which is zeros until then.
    pub fn make_rows(
        &self,
        (rows, cols): (usize, usize),
        width: usize,
        fill: impl Fn(Range<usize>, &mut [f64]) + Sync,
    ) -> Result<Mat> {
        let mut out = Mat::from_vec(rows, cols, super::memory::untouched_zeros(rows * cols))?;
        self.fill_rows(&mut out, width, fill).map(|()| out)
    }

    /// Maps `items` in order, in parallel if `flops`, their total work, is worth it.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        flops: usize,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
        self.each(slots.len(), flops, &|k| {
            let (item, result) = &mut *slots[k].lock().expect("only this task takes the lock");
            *result = item.take().map(&work).transpose()?;
            Ok(())
        })?;
        Ok(slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect())
    }

    /// Runs `task` on each number below `count`. It is not generic, so rayon is compiled once.
    fn each(
        &self,
        count: usize,
        flops: usize,
        task: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        let checked = |k| self.check().and_then(|()| task(k));
        let threads = if count > 1 { self.count(flops) } else { 1 };
        if threads == 1 {
            return (0..count).try_for_each(checked);
        }
        let limited = threads < rayon::current_num_threads();
        let run = if limited { count / threads } else { 1 };
        // Collected first, so that the error is the earliest one and not the quickest.
        let outcomes: Vec<_> = (0..count).into_par_iter().with_min_len(run).map(checked).collect();
        outcomes.into_iter().collect()
    }
}

#[derive(Clone)]
pub(crate) struct Context {
    pub backend: Arc<dyn Backend>,
    pub threads: Threads,
}

impl Context {
    /// The same, on one thread: for work that is already one of several parallel tasks.
    pub fn serial(&self) -> Context {
        let threads = Threads { limit: Some(1), ..self.threads.clone() };
        Context { backend: self.backend.clone(), threads }
    }

    /// a·b, into a buffer that is reused.
    pub fn product_into(&self, out: &mut Mat, a: MatRef<'_>, b: MatRef<'_>) {
        assert_eq!(a.cols, b.rows);
        out.reshape(a.rows, b.cols);
        if a.cols == 0 || a.rows * b.cols == 0 {
            return out.as_mut_slice().fill(0.0);
        }
        let threads = self.threads.count(2 * a.rows * a.cols * b.cols);
        self.backend.product(out.view_mut(), Write::Replace, a, b, threads);
    }

    /// a·b.
    pub fn product(&self, a: MatRef<'_>, b: MatRef<'_>) -> Mat {
        let mut out = Mat::zeros(a.rows, b.cols);
        self.product_into(&mut out, a, b);
        out
    }

    /// out −= a·b.
    pub fn subtract_product(&self, out: &mut Mat, a: MatRef<'_>, b: MatRef<'_>) {
        add_scaled(out.as_mut_slice(), -1.0, self.product(a, b).as_slice());
    }

    /// aᵀa, with both triangles.
    pub fn gram(&self, a: MatRef<'_>) -> Mat {
        let mut out = Mat::zeros(a.cols, a.cols);
        if a.rows * a.cols > 0 {
            self.backend.gram(out.view_mut(), a, self.threads.count(a.rows * a.cols * a.cols));
        }
        out.mirror_lower();
        out
    }

    /// The R of a QR factorisation: as many rows as the smaller side.
    pub fn qr(&self, matrix: &Mat) -> Result<Mat> {
        let (rows, cols) = (matrix.rows(), matrix.cols());
        let r = self.backend.qr(matrix, self.threads.count(rows * cols * rows.min(cols) / 8));
        // ‖Rx‖ must be ‖Ax‖, for an x in which every column counts alike.
        let (mut x, squares) = (probe(cols), matrix.column_squares());
        for (x, square) in x.iter_mut().zip(&squares) {
            *x = if *square > 0.0 { *x / square.sqrt() } else { 0.0 };
        }
        let [found, expected] = [&r, matrix].map(|a| {
            simd(
                #[inline(always)]
                || a.iter_rows().map(|row| dot(row, &x).powi(2)).sum::<f64>(),
            )
        });
        // Bad data is left for the caller, who can name the cell.
        let is_bad = squares.iter().any(|square| !square.is_finite());
        match is_bad || (found - expected).abs() <= PROBE_TOLERANCE * (1.0 + expected) {
            true => Ok(r),
            false => Err(Error::Numerical { step: "the QR factorisation" }),
        }
    }
}
