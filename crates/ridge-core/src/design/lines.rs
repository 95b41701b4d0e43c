//! XᵀX and XXᵀ of a sparse matrix as sums of outer products, applied to a block of vectors.
//!
//! Either is Σ w·xxᵀ over the lines of the long side, so each non-zero is read once for all the
//! vectors, and only vectors of the short side are stored.

use super::Panel;
use crate::data::Sparse;
use crate::error::Result;
use crate::linalg::Threads;
use crate::linalg::lockstep::{Block, Octet, lane};
use crate::linalg::vector::simd;

/// What a line costs beyond its non-zeros, in non-zeros.
const LINE_COST: usize = 4;

pub(crate) struct Lines<'a> {
    matrix: Sparse<'a>,
    /// Which rows of `matrix` count, with their weights.
    order: Vec<(u32, f64)>,
    /// The work before each of them, and after the last.
    work: Vec<usize>,
}

impl<'a> Lines<'a> {
    /// The rows of `panel` in `x`.
    pub fn rows(x: &'a Sparse<'a>, panel: Panel<'_>) -> Self {
        let order = (0..panel.len).map(|i| (panel.row(i) as u32, panel.weight(i)));
        Lines::new(x.borrowed(), order.collect())
    }

    /// The columns of the rows of `panel`, each row times its `scale`, and each column of that `weight`.
    pub fn columns(
        x: &Sparse<'_>,
        panel: Panel<'_>,
        scale: impl Fn(usize) -> f64,
        weight: impl Fn(usize) -> f64,
    ) -> Self {
        let matrix = x.transposed_rows(panel.len, |i| (panel.row(i), scale(i)));
        let counts = (0..x.cols()).map(|j| (j as u32, weight(j)));
        let mut order = Vec::from_iter(
            counts.filter(|&(j, weight)| weight > 0.0 && !matrix.row(j as usize).0.is_empty()),
        );
        // Most words are rare, and short loops of one length in a row are not mispredicted.
        order.sort_by_cached_key(|&(j, _)| matrix.row(j as usize).0.len().min(16) as u8);
        Lines::new(matrix, order)
    }

    fn new(matrix: Sparse<'a>, order: Vec<(u32, f64)>) -> Self {
        let mut work = vec![0];
        for &(line, _) in &order {
            work.push(work[work.len() - 1] + matrix.row(line as usize).0.len() + LINE_COST);
        }
        Lines { matrix, order, work }
    }

    /// One sum for each thread that a product deserves.
    pub fn sums(&self, threads: &Threads, like: &Block) -> Vec<Block> {
        let count = threads.count(40 * like.width * self.work[self.order.len()]);
        (0..count).map(|_| like.zeroed()).collect()
    }

    /// Adds Σ w·z(xᵀv) to `sums`, which share the lines. Each z is x, or else the same line of `other`.
    pub fn add_products(
        &self,
        threads: &Threads,
        v: &Block,
        other: Option<&Lines<'_>>,
        sums: &mut [Block],
    ) -> Result<()> {
        let (count, target) = (sums.len(), other.map_or(&self.matrix, |other| &other.matrix));
        let end = |part: usize| {
            self.work.partition_point(|&work| work < self.work[self.order.len()] * part / count)
        };
        let add = |(part, sum): (usize, &mut Block)| {
            let lines = &self.order[end(part)..end(part + 1)];
            match v.width {
                1 => self.add::<1>(lines, v, target, sum),
                2 => self.add::<2>(lines, v, target, sum),
                _ => self.add::<3>(lines, v, target, sum),
            }
            Ok(())
        };
        threads.map(sums.iter_mut().enumerate(), usize::MAX, add).map(drop)
    }

    fn add<const W: usize>(
        &self,
        lines: &[(u32, f64)],
        v: &Block,
        target: &Sparse<'_>,
        sum: &mut Block,
    ) {
        let (v, sum) = (v.cells.as_chunks::<W>().0, sum.cells.as_chunks_mut::<W>().0);
        simd(
            #[inline(always)]
            || {
                for &(line, weight) in lines {
                    let along = self.along(line, weight, v);
                    for (i, value) in target.entries(line as usize) {
                        let row = &mut sum[i];
                        for group in 0..W {
                            row[group] = row[group].plus(Octet::splat(value), along[group]);
                        }
                    }
                }
            },
        );
    }

    /// w·xᵀv.
    #[inline(always)]
    fn along<const W: usize>(&self, line: u32, weight: f64, v: &[[Octet; W]]) -> [Octet; W] {
        let mut along = [Octet::default(); W];
        for (i, value) in self.matrix.entries(line as usize) {
            let row = &v[i];
            for group in 0..W {
                along[group] = along[group].plus(Octet::splat(value), row[group]);
            }
        }
        for sum in &mut along {
            *sum = sum.zip(Octet::splat(weight), |sum, weight| sum * weight);
        }
        along
    }

    /// w·xᵀv for every line, as a row for each of the first `count` vectors of `v`.
    pub fn coefficients(
        &self,
        threads: &Threads,
        v: &Block,
        count: usize,
    ) -> Result<Vec<Vec<f64>>> {
        let mut weights = vec![0.0; self.matrix.rows()];
        self.order.iter().for_each(|&(line, weight)| weights[line as usize] = weight);
        let octet = |group: usize| {
            let own = Vec::from_iter(v.rows().map(|row| [row[group]]));
            let mut rows = Vec::from_iter(
                (8 * group..count.min(8 * group + 8)).map(|_| Vec::with_capacity(weights.len())),
            );
            simd(
                #[inline(always)]
                || {
                    for (line, &weight) in weights.iter().enumerate() {
                        let along = self.along(line as u32, weight, &own);
                        rows.iter_mut().enumerate().for_each(|(k, row)| row.push(lane(&along, k)));
                    }
                },
            );
            Ok(rows)
        };
        let parts = threads.map(0..v.width, 40 * v.width * self.work[self.order.len()], octet)?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// Σ w·x(xᵀv) for one vector.
    pub fn times(&self, v: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; v.len()];
        for &(line, weight) in &self.order {
            self.matrix.add_row(
                line as usize,
                weight * self.matrix.row_dot(line as usize, v),
                &mut sum,
            );
        }
        sum
    }
}
