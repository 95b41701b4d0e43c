//! Products with B = √W·(centred X) when X is wide, by blocks of columns.

use std::ops::Range;

use super::{Design, Panel, SingleGram};
use crate::data::Sparse;
use crate::error::Result;
use crate::linalg::vector::{add_scaled, dot, scale, times};
use crate::linalg::{Backend, Buffer, Mat, MatMut, MatRef, Write};

/// The columns in a block: the depth of its product.
const BLOCK: usize = 384;

pub(crate) struct Wide<'a> {
    rows: Design<'a>,
    panel: Panel<'a>,
    /// √w, the direction that centring removes.
    pub roots: Vec<f64>,
}

impl<'a> Wide<'a> {
    pub fn new(rows: Design<'a>, panel: Panel<'a>) -> Self {
        Wide { rows, panel, roots: (0..panel.len).map(|i| panel.weight(i).sqrt()).collect() }
    }

    /// Some columns of B.
    pub fn columns(&self, columns: &[usize]) -> Mat {
        self.panel.columns(self.rows.centre, columns)
    }

    fn features(&self) -> usize {
        self.panel.data.x.cols()
    }

    /// √W·(centred Y), a row for each target.
    pub fn targets(&self) -> Mat {
        self.weighted(self.features()..self.features() + self.panel.data.y.cols()).transposed()
    }

    /// B itself.
    pub fn all(&self) -> Mat {
        self.weighted(0..self.features())
    }

    /// Some columns of √W·(centred [X Y]).
    fn weighted(&self, columns: Range<usize>) -> Mat {
        let mut out = Mat::zeros(self.panel.len, columns.len());
        self.panel.load(self.rows.centre, columns, out.view_mut());
        (0..out.rows()).for_each(|i| scale(out.row_mut(i), self.roots[i]));
        out
    }

    /// [`Wide::targets`] times `right`, a block of targets at a time.
    pub fn targets_times(&self, mut right: Mat) -> Result<Mat> {
        let (p, t, width) = (self.features(), self.panel.data.y.cols(), right.cols());
        (0..right.rows()).for_each(|i| scale(right.row_mut(i), self.roots[i]));
        let mut out = Mat::zeros(t, width);
        let block = |(number, out): (usize, &mut [f64])| {
            let (first, count, mut y) = (p + number * BLOCK, out.len() / width, Buffer::default());
            self.panel.fill(self.rows.centre, first..first + count, &mut y);
            let out = MatMut { values: out, rows: count, cols: width, stride: width };
            self.backend().product(out, Write::Replace, y.view().t(), right.view(), 1);
            Ok(())
        };
        let blocks = out.as_mut_slice().chunks_mut(BLOCK * width).enumerate();
        self.rows.context.threads.map(blocks, usize::MAX, block)?;
        Ok(out)
    }

    /// K = B·diag(`scales`)²·Bᵀ, from an `f32` product if `rough`.
    pub fn kernel(&self, scales: &[f64], rough: bool) -> Result<Mat> {
        if let Some((x, _)) = self.rows.sparse_parts(&self.panel) {
            return self.sparse_kernel(x, scales);
        }
        let (n, p, context) = (self.panel.len, self.features(), self.rows.context);
        // The kernel of one group has scales of 0 on all the other columns.
        let first = scales.iter().position(|&scale| scale != 0.0).unwrap_or(0);
        let width =
            p - first - scales.iter().rev().position(|&scale| scale != 0.0).unwrap_or(p - 1);
        let lanes = context.threads.count_holding(n * width * (n + 30), n * n).min(width);
        let lane = |lane: usize| {
            let (mut kernel, mut block) = (Mat::zeros(n, n), Buffer::default());
            let mut single = rough.then(|| SingleGram::new(n));
            let end = first + width * (lane + 1) / lanes;
            for left in (first + width * lane / lanes..end).step_by(BLOCK) {
                context.threads.check()?;
                self.load(left..end.min(left + BLOCK), scales, &mut block);
                match &mut single {
                    Some(single) => single.add(&*context.backend, block.view().t(), &mut kernel),
                    None => context.backend.gram(kernel.view_mut(), block.view().t(), 1),
                }
            }
            single.into_iter().for_each(|mut single| single.flush(&mut kernel));
            Ok(kernel)
        };
        let mut kernel = Mat::sum(context.threads.map(0..lanes, usize::MAX, lane)?);
        kernel.mirror_lower();
        Ok(kernel)
    }

    fn load(&self, columns: Range<usize>, scales: &[f64], block: &mut Buffer) {
        self.panel.fill(self.rows.centre, columns.clone(), block);
        if self.panel.weights.is_some() {
            block.scale(&self.roots, false);
        }
        if scales[columns.clone()].iter().any(|&scale| scale != 1.0) {
            block.scale(&scales[columns], true);
        }
    }

    /// The products of the rows as stored, then centred on both sides.
    fn sparse_kernel(&self, x: &Sparse<'_>, scales: &[f64]) -> Result<Mat> {
        let n = self.panel.len;
        let scaled = Sparse::from_rows(n, x.cols(), |i, row| {
            let entries = x.entries(self.panel.row(i)).filter(|&(j, _)| scales[j] != 0.0);
            row.extend(entries.map(|(j, value)| (j, value * scales[j])));
        });
        let by_column = scaled.transposed();
        let fill = |rows: Range<usize>, out: &mut [f64]| {
            for (i, products) in rows.zip(out.chunks_mut(n)) {
                scaled.entries(i).for_each(|(j, value)| by_column.add_row(j, value, products));
            }
        };
        let threads = &self.rows.context.threads;
        let mut kernel = threads.make_rows((n, n), scaled.non_zeros() / 200 + 1, fill)?;
        let mut shares = times(&self.roots, &self.roots);
        scale(&mut shares, dot(&self.roots, &self.roots).recip());
        let means: Vec<f64> = kernel.iter_rows().map(|row| dot(row, &shares)).collect();
        let grand = dot(&means, &shares);
        for i in 0..n {
            for (j, cell) in kernel.row_mut(i).iter_mut().enumerate() {
                *cell = (*cell - (means[i] + means[j]) + grand) * (self.roots[i] * self.roots[j]);
            }
        }
        Ok(kernel)
    }

    /// Bᵀa for each row a of `duals`.
    pub fn transpose_times(&self, duals: &Mat) -> Result<Mat> {
        let (count, n, p) = (duals.rows(), self.panel.len, self.features());
        let weighted = Mat::from_rows(n, duals.iter_rows().map(|a| times(a, &self.roots)));
        let threads = &self.rows.context.threads;
        if let Some((x, mean)) = self.rows.sparse_parts(&self.panel) {
            let one = |a: &[f64]| {
                let mut out = vec![0.0; p];
                (0..n).for_each(|i| x.add_row(self.panel.row(i), a[i], &mut out));
                add_scaled(&mut out, -a.iter().sum::<f64>(), mean);
                Ok(out)
            };
            let rows = threads.map(weighted.iter_rows(), 30 * count * x.non_zeros(), one)?;
            return Ok(Mat::from_rows(p, rows));
        }
        let lanes = threads.count((2 * count + 30) * n * p).min(p);
        let lane = |lane: usize| {
            let columns = p * lane / lanes..p * (lane + 1) / lanes;
            let mut out = Mat::zeros(count, columns.len());
            self.tiles(0..n, columns.clone(), count, |rows, block, tile| {
                let mut out = out.view_mut();
                let out =
                    out.block(0..count, block.start - columns.start..block.end - columns.start);
                self.backend().product(out, Write::Add, weighted.view().col_range(rows), tile, 1);
            })?;
            Ok(out)
        };
        Ok(Mat::side_by_side(count, &threads.map(0..lanes, usize::MAX, lane)?))
    }

    /// Bβ for each row β of `betas`.
    pub fn times(&self, betas: &Mat) -> Result<Mat> {
        let (count, n, p) = (betas.rows(), self.panel.len, self.features());
        let mut fits = if let Some((x, mean)) = self.rows.sparse_parts(&self.panel) {
            let mean_fits: Vec<f64> = betas.iter_rows().map(|beta| dot(beta, mean)).collect();
            Mat::from_fn(count, n, |k, i| x.row_dot(self.panel.row(i), betas.row(k)) - mean_fits[k])
        } else {
            let threads = &self.rows.context.threads;
            let lanes = threads.count((2 * count + 30) * n * p).min(n);
            let lane = |lane: usize| {
                let own = n * lane / lanes..n * (lane + 1) / lanes;
                let mut out = Mat::zeros(count, own.len());
                self.tiles(own.clone(), 0..p, count, |rows, block, tile| {
                    let mut out = out.view_mut();
                    let out = out.block(0..count, rows.start - own.start..rows.end - own.start);
                    self.backend().product(
                        out,
                        Write::Add,
                        betas.view().col_range(block),
                        tile.t(),
                        1,
                    );
                })?;
                Ok(out)
            };
            Mat::side_by_side(count, &threads.map(0..lanes, usize::MAX, lane)?)
        };
        for k in 0..count {
            fits.row_mut(k).iter_mut().zip(&self.roots).for_each(|(fit, root)| *fit *= root);
        }
        Ok(fits)
    }

    /// Visits the centred X in tiles, shaped for a product with `count` vectors.
    fn tiles(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        count: usize,
        mut visit: impl FnMut(Range<usize>, Range<usize>, MatRef<'_>),
    ) -> Result<()> {
        // With few vectors memory is the limit, and long runs prefetch best.
        let (height, width) = match (count, self.panel.data.x.prefers_columns()) {
            (4.., _) => (256, BLOCK),
            (_, true) => (2048, 16),
            (_, false) => (16, 2048),
        };
        let mut tile = Buffer::default();
        for top in rows.clone().step_by(height).take_while(|_| count > 0) {
            self.rows.context.threads.check()?;
            let band = top..rows.end.min(top + height);
            for left in columns.clone().step_by(width) {
                let block = left..columns.end.min(left + width);
                self.panel.slice(band.clone()).fill(self.rows.centre, block.clone(), &mut tile);
                visit(band.clone(), block, tile.view());
            }
        }
        Ok(())
    }

    fn backend(&self) -> &dyn Backend {
        &*self.rows.context.backend
    }
}
