//! Moments from dense panels, each centred in a reused buffer.

use super::{Depth, Moments, Products};
use crate::context::Context;
use crate::error::Result;
use crate::linalg::vector::{add_scaled, scale, simd};
use crate::linalg::{Mat, Write};
use crate::pass::{Centre, Pace, Panel, Picks, SingleGram, Source, Subset};

/// Up to this many targets ride along in the Gram product; more get a product of their own.
const FEW_TARGETS: usize = 8;

pub(super) fn scan(
    context: &Context,
    source: &Source<'_>,
    depth: Depth,
    cells: Option<(&[u32], usize)>,
) -> Result<Vec<Moments>> {
    let (p, t, threads) = (source.features(), source.targets(), &context.threads);
    let mut pace = Pace::new(p + t, if depth == Depth::Marginals { 0 } else { p * (p + 2 * t) });
    if depth == Depth::Marginals {
        pace.panel_rows = (24_000 / (p + t)).clamp(8, 512);
    }
    let serial = context.serial();
    let start = || Scan::new(p, t, depth);
    let step = |scan: &mut Scan, panel: Panel<'_>| {
        scan.add(&serial, panel);
        Ok(())
    };
    let lanes = match cells {
        None => vec![source.fold(threads, pace, start, step)?],
        Some((ids, count)) => {
            let mut lanes: Vec<_> =
                (0..count).map(|_| source.lanes(threads, pace, start)).collect();
            source.raw_batches(|data, first| {
                lanes.iter_mut().zip(0..).try_for_each(|(lanes, cell)| {
                    let subset: Subset =
                        std::sync::Arc::new(move |row| f64::from(ids[row] == cell));
                    let picks = Picks::new(data, first, Some(&subset))?;
                    Panel::new(data, &picks, first).share(threads, pace, lanes, step)
                })
            })?;
            lanes
        }
    };
    let combine = |lanes: Vec<Scan>| {
        let flops = 30 * source.rows().min(p) * p * usize::from(depth != Depth::Marginals);
        let mut parts = threads.map(lanes, flops, |scan| Ok(scan.finish(&serial)))?.into_iter();
        let mut total = parts.next().expect("there is at least one lane");
        parts.for_each(|part| total.merge(context, &part));
        Ok(total)
    };
    lanes.into_iter().map(combine).collect()
}

struct Scan {
    moments: Moments,
    /// The lower triangle of [X Y]ᵀ[X Y], or of its first columns when targets are many.
    lower: Mat,
    single: Option<SingleGram>,
    buffer: Mat,
}

impl Scan {
    fn new(p: usize, t: usize, depth: Depth) -> Scan {
        let width = if t <= FEW_TARGETS { p + t } else { p };
        let (lower, kept) = match depth {
            Depth::Gram | Depth::RoughGram => (Mat::zeros(p + t, width), Depth::Marginals),
            Depth::Marginals | Depth::Root => (Mat::default(), depth),
        };
        let single = (depth == Depth::RoughGram).then(|| SingleGram::new(width));
        Scan { moments: Moments::empty(p, t, kept), lower, single, buffer: Mat::default() }
    }

    /// The columns whose squares come from the diagonal of `lower`.
    fn on_diagonal(&self) -> usize {
        if self.single.is_some() { 0 } else { self.lower.cols() }
    }

    fn add(&mut self, context: &Context, panel: Panel<'_>) {
        let columns = self.moments.squares.len();
        if self.moments.count == 0 {
            let heaviest =
                (0..panel.len).rev().max_by(|&a, &b| panel.weight(a).total_cmp(&panel.weight(b)));
            let (row, mut origin) = (heaviest.unwrap_or(0), Mat::zeros(1, columns));
            panel.slice(row..row + 1).load(&Centre::zeros(columns), 0..columns, origin.view_mut());
            self.moments.centre.origin = origin.into_vec();
        }
        self.buffer.reshape(panel.len + 1, columns);
        panel.load(&self.moments.centre, 0..columns, self.buffer.view_mut());
        simd(
            #[inline(always)]
            || self.centre(panel),
        );
        if let Products::Root(root) = &mut self.moments.products {
            return root.stack(context, &self.buffer);
        }
        let (width, rows, backend) = (self.lower.cols(), self.buffer.view(), &*context.backend);
        if width == 0 {
            return;
        }
        let square = rows.col_range(0..width);
        match &mut self.single {
            Some(single) => single.add(backend, square, &mut self.lower),
            None => backend.gram(self.lower.view_mut().block(0..width, 0..width), square, 1),
        }
        if width < columns {
            let (mut lower, y) = (self.lower.view_mut(), rows.col_range(width..columns));
            backend.product(lower.block(width..columns, 0..width), Write::Add, y.t(), square, 1);
        }
    }

    /// Turns the buffer into √w·(row − the panel's mean), and its last row into Chan's term.
    #[inline(always)]
    fn centre(&mut self, panel: Panel<'_>) {
        let (columns, known) = (self.buffer.cols(), self.on_diagonal());
        let (rows, gap) = self.buffer.as_mut_slice().split_at_mut(panel.len * columns);
        let weight = panel.weights.map_or(panel.len as f64, |weights| weights.iter().sum());
        gap.fill(0.0);
        for (i, row) in rows.chunks_exact(columns).enumerate() {
            add_scaled(gap, panel.weight(i), row);
        }
        scale(gap, weight.recip());
        for (i, row) in rows.chunks_exact_mut(columns).enumerate() {
            let root = panel.weights.map_or(1.0, |weights| weights[i].sqrt());
            row.iter_mut().zip(&*gap).for_each(|(x, mean)| *x = root * (*x - mean));
            add_squares(&mut self.moments.squares[known..], &row[known..]);
        }
        self.moments.shift(panel.len, weight, gap);
        add_squares(&mut self.moments.squares[known..], &gap[known..]);
    }

    fn finish(mut self, context: &Context) -> Moments {
        let (p, width) = (self.moments.features, self.lower.cols());
        if let Products::Root(root) = &mut self.moments.products {
            root.compress(context);
        }
        if width == 0 {
            return self.moments;
        }
        (0..self.on_diagonal()).for_each(|j| self.moments.squares[j] = self.lower[(j, j)]);
        self.single.iter_mut().for_each(|single| single.flush(&mut self.lower));
        let mut gram = self.lower.keep_columns(p);
        gram.mirror_lower();
        let products = if self.single.is_some() { Products::RoughGram } else { Products::Gram };
        Moments { products: products(gram), ..self.moments }
    }
}

#[inline(always)]
fn add_squares(sums: &mut [f64], row: &[f64]) {
    sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x * x);
}
