//! Moments from dense panels, each centred in a reused buffer.

use super::moments::OUTWEIGHS;
use super::{Depth, Moments, Products};
use crate::design::{Centre, Pace, Panel, Picks, SingleGram, Source, Subset};
use crate::error::Result;
use crate::linalg::Context;
use crate::linalg::vector::{add_scaled, scale};
use crate::linalg::{Buffer, Mat, Write};

/// Up to this many targets ride along in the Gram product; more get a product of their own.
const FEW_TARGETS: usize = 8;
const MAX_EXCESS: usize = 64;

pub(super) fn scan(context: &Context, source: &Source<'_>, depth: Depth) -> Result<Moments> {
    let (p, t, threads) = (source.features(), source.targets(), &context.threads);
    let (serial, start) = (context.serial(), || Scan::new(p, t, depth));
    let lanes =
        source.fold(threads, pace(source, depth), start, |scan, panel| scan.add(&serial, panel))?;
    let flops = 30 * source.rows().min(p) * p * usize::from(depth != Depth::Marginals);
    let mut parts = threads.map(lanes, flops, |scan| scan.finish(&serial))?.into_iter();
    let mut total = parts.next().expect("there is at least one lane");
    parts.try_for_each(|part| total.merge(context, &part))?;
    Ok(total)
}

/// The threads share out the cells and not the rows, so each cell has only one sum.
pub(super) fn scan_cells(
    context: &Context,
    source: &Source<'_>,
    depth: Depth,
    (ids, count): (&[u32], usize),
) -> Result<Vec<Moments>> {
    let (p, t, threads) = (source.features(), source.targets(), &context.threads);
    let (serial, pace) = (context.serial(), pace(source, depth));
    let mut scans: Vec<Scan> = (0..count).map(|_| Scan::new(p, t, depth)).collect();
    source.raw_batches(|data, first| {
        let add = |(scan, cell): (&mut Scan, u32)| {
            let subset: Subset = std::sync::Arc::new(move |row| f64::from(ids[row] == cell));
            let picks = Picks::new(data, first, Some(&subset))?;
            let step = |scan: &mut &mut Scan, panel: Panel<'_>| scan.add(&serial, panel);
            Panel::new(data, &picks, first).share(threads, pace, &mut [scan], step)
        };
        threads.map(scans.iter_mut().zip(0..), data.x.rows() * pace.flops_per_row, add).map(drop)
    })?;
    scans.into_iter().map(|scan| scan.finish(context)).collect()
}

fn pace(source: &Source<'_>, depth: Depth) -> Pace {
    let (p, t) = (source.features(), source.targets());
    let held = if depth == Depth::Marginals { 0 } else { p * (p + 2 * t) };
    let mut pace = Pace { held, ..Pace::new(p + t, held) };
    if depth == Depth::Marginals && !source.prefers_columns() {
        pace.panel_rows = (24_000 / (p + t)).clamp(8, 512);
    }
    pace
}

/// Panels are centred on the running mean as they are loaded. Chan's update would centre each
/// on its own mean, which takes one more sweep; leaving that out overcounts the products by one
/// row per panel, and those rows are subtracted later.
struct Scan {
    moments: Moments,
    /// The lower triangle of [X Y]ᵀ[X Y], or of its first columns when targets are many.
    lower: Mat,
    single: Option<SingleGram>,
    /// The rows that `lower` has counted too much.
    excess: Mat,
    buffer: Buffer,
    /// √w for each row of the buffer.
    roots: Vec<f64>,
    /// For each column of the buffer, how far its mean is from the running one, and its squares.
    gap: Vec<f64>,
    squares: Vec<f64>,
}

impl Scan {
    fn new(p: usize, t: usize, depth: Depth) -> Scan {
        let width = if t <= FEW_TARGETS { p + t } else { p };
        let lower = match depth {
            Depth::Gram | Depth::RoughGram => Mat::zeros(p + t, width),
            Depth::Marginals | Depth::Root => Mat::default(),
        };
        Scan {
            moments: Moments::empty(p, t, depth),
            lower,
            single: (depth == Depth::RoughGram).then(|| SingleGram::new(width)),
            excess: Mat::zeros(0, p + t),
            buffer: Buffer::default(),
            roots: Vec::new(),
            gap: vec![0.0; p + t],
            squares: vec![0.0; p + t],
        }
    }

    fn add(&mut self, context: &Context, panel: Panel<'_>) -> Result<()> {
        let weight = panel.weights.map_or(panel.len as f64, |weights| weights.iter().sum());
        let before = self.moments.weight;
        let behind = (weight > OUTWEIGHS * before).then(|| self.move_origin(panel));
        self.load(panel, weight);
        let share = self.moments.grow(panel.len, weight).0;
        add_scaled(&mut self.moments.centre.offset, share, &self.gap);
        if weight > before || matches!(self.moments.products, Products::Root(_)) {
            // Subtracting would cancel, or is impossible. This shift gives Chan's term exactly.
            let earlier = before / (before + weight);
            scale(&mut self.gap, earlier.sqrt() - 1.0);
            if let Some(behind) = behind {
                add_scaled(&mut self.moments.centre.offset, earlier, &behind);
                add_scaled(&mut self.gap, -earlier.sqrt(), &behind);
            }
            self.buffer.add_outer(&self.roots, &self.gap);
            self.buffer.column_sums(&self.roots, &mut self.gap, &mut self.squares);
        } else {
            scale(&mut self.gap, (weight * share).sqrt());
            self.squares.iter_mut().zip(&self.gap).for_each(|(square, gap)| *square -= gap * gap);
            if self.lower.cols() > 0 {
                self.excess.push_row(&self.gap);
            }
        }
        add_scaled(&mut self.moments.squares, 1.0, &self.squares);
        match &mut self.moments.products {
            Products::Root(root) => root.stack(context, self.buffer.view())?,
            _ if self.lower.cols() > 0 => self.multiply(context),
            _ => {}
        }
        Ok(())
    }

    /// Centres on the panel's heaviest row, and returns the old centre less the new.
    fn move_origin(&mut self, panel: Panel<'_>) -> Vec<f64> {
        let (columns, row) = (self.gap.len(), panel.heaviest());
        let (mut centre, mut origin) = (Centre::zeros(columns), Mat::zeros(1, columns));
        panel.slice(row..row + 1).load(&centre, 0..columns, origin.view_mut());
        centre.origin = origin.into_vec();
        std::mem::replace(&mut self.moments.centre, centre).less(&self.moments.centre)
    }

    /// Fills the buffer with √w·(row − the running mean), and measures it.
    fn load(&mut self, panel: Panel<'_>, weight: f64) {
        let columns = self.gap.len();
        panel.fill(&self.moments.centre, 0..columns, &mut self.buffer);
        self.roots.clear();
        match panel.weights {
            Some(weights) => self.roots.extend(weights.iter().map(|weight| weight.sqrt())),
            None => self.roots.resize(panel.len, 1.0),
        }
        if panel.weights.is_some() {
            self.buffer.scale(&self.roots, false);
        }
        self.buffer.column_sums(&self.roots, &mut self.gap, &mut self.squares);
        scale(&mut self.gap, weight.recip());
    }

    fn multiply(&mut self, context: &Context) {
        let (width, rows, backend) = (self.lower.cols(), self.buffer.view(), &*context.backend);
        let square = rows.col_range(0..width);
        match &mut self.single {
            Some(single) => single.add(backend, square, &mut self.lower),
            None => backend.gram(self.lower.view_mut().block(0..width, 0..width), square, 1),
        }
        if width < rows.cols {
            let (mut lower, y) = (self.lower.view_mut(), rows.col_range(width..rows.cols));
            backend.product(lower.block(width..rows.cols, 0..width), Write::Add, y.t(), square, 1);
        }
        if self.excess.rows() == MAX_EXCESS {
            self.subtract_excess(context);
        }
    }

    fn subtract_excess(&mut self, context: &Context) {
        let (width, columns) = (self.lower.cols(), self.excess.cols());
        let mut negated = self.excess.clone();
        scale(negated.as_mut_slice(), -1.0);
        // Bands of rows, so that little of the upper triangle is computed.
        for top in (0..columns).step_by(256).filter(|_| self.excess.rows() > 0) {
            let (band, mut lower) = (top..columns.min(top + 256), self.lower.view_mut());
            let reach = 0..band.end.min(width);
            let (left, right) = (
                negated.view().col_range(band.clone()),
                self.excess.view().col_range(reach.clone()),
            );
            context.backend.product(lower.block(band, reach), Write::Add, left.t(), right, 1);
        }
        self.excess.reshape(0, columns);
    }

    fn finish(mut self, context: &Context) -> Result<Moments> {
        if let Products::Root(root) = &mut self.moments.products {
            root.compress(context)?;
        }
        if self.lower.cols() == 0 {
            return Ok(self.moments);
        }
        self.single.iter_mut().for_each(|single| single.flush(&mut self.lower));
        self.subtract_excess(context);
        let mut gram = self.lower.keep_columns(self.moments.features);
        gram.mirror_lower();
        let products = if self.single.is_some() { Products::RoughGram } else { Products::Gram };
        Ok(Moments { products: products(gram), ..self.moments })
    }
}
