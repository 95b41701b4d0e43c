//! What one pass keeps of the rows: means, and centred products or their square root.

use serde::{Deserialize, Serialize};

use super::{Root, dense, sparse};
use crate::design::{Centre, Source};
use crate::error::{Array, Error, Result, within_limit};
use crate::linalg::vector::{add_scaled, dot, scale};
use crate::linalg::{Context, Mat};

/// The largest side of a dense square matrix that core will form: 5 GB.
pub(crate) const MAX_SIDE: usize = 25_000;

/// Rows this many times as heavy as those before bring their own origin: the light ones may lie
/// far from the bulk.
pub(super) const OUTWEIGHS: f64 = 16.0;

/// How much a pass over the rows keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Means and variances.
    Marginals,
    /// Those, and XᵀX and XᵀY from an `f32` product: twice as fast, and only a preconditioner.
    RoughGram,
    /// Those, and XᵀX and XᵀY.
    Gram,
    /// Those, and the R factor of [X Y], which keeps twice the digits of XᵀX.
    Root,
}

/// Centred, weighted products of X and Y.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Products {
    None,
    /// As `Gram`, to the precision of `f32`.
    RoughGram(Mat),
    /// [X Y]ᵀX: the rows of XᵀX, then one row for each target.
    Gram(Mat),
    Root(Root),
}

/// Saved accumulators hold these fields, and the variants of [`Products`], by name and by order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub features: usize,
    /// The rows with a weight above 0.
    pub count: usize,
    /// n = Σw.
    pub weight: f64,
    pub centre: Centre,
    /// Σw(x − x̄)² for each column of [X Y]. Exactly 0 for a constant one.
    pub squares: Vec<f64>,
    pub products: Products,
}

impl Moments {
    /// A scan adds its Gram matrix at the end.
    pub(super) fn empty(features: usize, targets: usize, depth: Depth) -> Moments {
        let columns = features + targets;
        let products = match depth {
            Depth::Marginals | Depth::RoughGram | Depth::Gram => Products::None,
            Depth::Root => Products::Root(Root::empty(features, targets)),
        };
        let (centre, squares) = (Centre::zeros(columns), vec![0.0; columns]);
        Moments { features, count: 0, weight: 0.0, centre, squares, products }
    }

    /// One pass over `source`.
    pub fn scan(context: &Context, source: &Source<'_>, depth: Depth) -> Result<Moments> {
        check_size(source, depth)?;
        let scan = if sparse::suits(source, depth) { sparse::scan } else { dense::scan };
        scan(context, source, depth)?.checked(source)
    }

    /// The moments of each of `count` cells, given each row's cell. A stream is read once.
    pub fn scan_cells(
        context: &Context,
        source: &Source<'_>,
        depth: Depth,
        (ids, count): (&[u32], usize),
    ) -> Result<Vec<Moments>> {
        if source.is_streamed() {
            check_size(source, depth)?;
            let cells = dense::scan_cells(context, source, depth, (ids, count))?;
            return cells.into_iter().map(|cell| cell.checked(source)).collect();
        }
        let one = |cell| {
            Moments::scan(context, &source.subset(move |row| f64::from(ids[row] == cell))?, depth)
        };
        (0..count as u32).map(one).collect()
    }

    /// Bad values show in the sums, so clean data pays for no search.
    fn checked(self, source: &Source<'_>) -> Result<Moments> {
        // Below this, squares of the differences have underflowed or lost digits.
        const TINY: f64 = 1e-280;
        let lost = |j: usize| self.squares[j] < TINY && self.centre.offset[j] != 0.0;
        let Some(j) = (0..self.squares.len()).find(|&j| !self.squares[j].is_finite() || lost(j))
        else {
            return Ok(self);
        };
        source.batches(|batch| batch.check_finite())?;
        let (array, column) = j.checked_sub(self.features).map_or((Array::X, j), |j| (Array::Y, j));
        Err(Error::OutOfRange { array, column, size: if lost(j) { "small" } else { "large" } })
    }

    pub fn targets(&self) -> usize {
        self.squares.len() - self.features
    }

    pub fn depth(&self) -> Depth {
        match self.products {
            Products::None => Depth::Marginals,
            Products::RoughGram(_) => Depth::RoughGram,
            Products::Gram(_) => Depth::Gram,
            Products::Root(_) => Depth::Root,
        }
    }

    /// The variance of a column of [X Y], with divisor n.
    pub fn variance(&self, column: usize) -> f64 {
        self.squares[column] / self.weight
    }

    /// Chan's update. Both sides must have the same depth.
    pub fn merge(&mut self, context: &Context, other: &Moments) -> Result<()> {
        if other.count == 0 {
            return Ok(());
        }
        if self.count == 0 {
            self.clone_from(other);
            return Ok(());
        }
        let mut gap = other.centre.less(&self.centre);
        let before = self.weight;
        let (share, root) = self.grow(other.count, other.weight);
        if other.weight > OUTWEIGHS * before {
            self.centre.clone_from(&other.centre);
            add_scaled(&mut self.centre.offset, -before / self.weight, &gap);
        } else {
            add_scaled(&mut self.centre.offset, share, &gap);
        }
        // From here on it is the one extra row that accounts for the distance between the means.
        scale(&mut gap, root);
        for (j, square) in self.squares.iter_mut().enumerate() {
            *square += other.squares[j] + gap[j] * gap[j];
        }
        match (&mut self.products, &other.products) {
            (Products::Gram(ours), Products::Gram(theirs))
            | (Products::RoughGram(ours), Products::RoughGram(theirs)) => {
                for i in 0..ours.rows() {
                    for ((cell, part), g) in ours.row_mut(i).iter_mut().zip(theirs.row(i)).zip(&gap)
                    {
                        *cell += part + gap[i] * g;
                    }
                }
            }
            (Products::Root(ours), Products::Root(theirs)) => {
                ours.rows.push_row(&gap);
                add_scaled(&mut ours.rest, 1.0, &theirs.rest);
                ours.stack(context, theirs.rows.view())?;
            }
            _ => self.products = Products::None,
        }
        Ok(())
    }

    /// Counts new rows in. Returns their share of the weight, and √(n₁n₂/n).
    pub(super) fn grow(&mut self, count: usize, weight: f64) -> (f64, f64) {
        let share = weight / (self.weight + weight);
        let root = (self.weight * share).sqrt();
        self.count += count;
        self.weight += weight;
        (share, root)
    }

    /// The merge of `parts`, of which there must be one or more.
    pub fn merged<'a>(
        context: &Context,
        parts: impl IntoIterator<Item = &'a Moments>,
    ) -> Result<Moments> {
        let mut parts = parts.into_iter();
        let mut total = parts.next().expect("at least one part").clone();
        parts.try_for_each(|part| total.merge(context, part))?;
        Ok(total)
    }

    /// Σw(y − b − x·β)² for each row β of `betas`, with its target and mean residual.
    /// `None` if the products are missing, or the sum would be lost in their rounding.
    pub fn squared_errors(
        &self,
        context: &Context,
        betas: &Mat,
        fits: impl Iterator<Item = (usize, f64)>,
    ) -> Option<Vec<f64>> {
        let p = self.features;
        let images = match &self.products {
            Products::Gram(gram) => context.product(betas.view(), gram.view().row_range(0..p)),
            Products::Root(root) => {
                context.product(betas.view(), root.rows.view().col_range(0..p).t())
            }
            _ => return None,
        };
        let one = |(k, (target, mean)): (usize, (usize, f64))| {
            let (beta, image) = (betas.row(k), images.row(k));
            let level = self.weight * mean * mean;
            if let Products::Root(root) = &self.products {
                let gaps = root.rows.iter_rows().zip(image).map(|(row, fit)| row[p + target] - fit);
                return Some(level + root.rest[target] + gaps.map(|gap| gap * gap).sum::<f64>());
            }
            let Products::Gram(gram) = &self.products else { return None };
            let total = self.squares[p + target];
            let sum = level + total - 2.0 * dot(beta, gram.row(p + target)) + dot(beta, image);
            let terms: f64 = beta.iter().zip(&self.squares).map(|(b, square)| b * b * square).sum();
            (sum >= 1e-5 * (total + terms)).then_some(sum)
        };
        fits.enumerate().map(one).collect()
    }
}

fn check_size(source: &Source<'_>, depth: Depth) -> Result<()> {
    let p = source.features();
    let side = match depth {
        Depth::Marginals => 0,
        Depth::Root => (source.rows().min(p) as f64 * p as f64).sqrt() as usize,
        Depth::Gram | Depth::RoughGram => p,
    };
    within_limit("the side of the Gram matrix", side, MAX_SIDE, "use the cg solver")
}
