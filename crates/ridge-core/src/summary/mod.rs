//! What passes over the rows keep: means, XᵀX and R. It knows no penalty, so many can share it.

mod accumulator;
mod dense;
mod levels;
mod moments;
mod root;
mod sparse;

use std::sync::OnceLock;

pub use accumulator::Accumulator;
pub(crate) use levels::Levels;
pub use moments::Depth;
pub(crate) use moments::{MAX_SIDE, Moments, Products};
pub(crate) use root::Root;

use crate::cause::Missing;
use crate::data::Features;
use crate::design::{Design, Indicators, Pace, Panel, Response, Source, SparseCentre, Wide};
use crate::error::{Error, Result, same_size, within_limit};
use crate::linalg::low_rank::orthonormalise;
use crate::linalg::svd::complement;
use crate::linalg::vector::{dot, reciprocals, scale};
use crate::linalg::{Context, Mat};

/// The size of a problem.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shape {
    /// The rows with a weight above 0.
    pub rows: usize,
    /// The feature columns.
    pub features: usize,
    /// The target columns.
    pub targets: usize,
    /// Whether the features are a sparse matrix.
    pub sparse: bool,
    /// Whether there are no more rows than features, and they are in memory.
    pub wide: bool,
    /// Whether the rows are replayed in batches, which only one pass may do at a time.
    pub(crate) streamed: bool,
    /// The values that a row stores.
    pub(crate) stored: usize,
    pub(crate) indicators: Option<Indicators>,
}

impl Shape {
    pub(crate) fn of(source: &Source<'_>) -> Shape {
        let (rows, features, targets) = (source.rows(), source.features(), source.targets());
        let wide = rows <= features && !source.is_streamed();
        let length = source.sparse_row_length();
        Shape {
            rows,
            features,
            targets,
            sparse: length.is_some(),
            wide,
            streamed: source.is_streamed(),
            stored: length.unwrap_or(features),
            indicators: source.indicators,
        }
    }

    pub(crate) fn side(&self) -> usize {
        self.rows.min(self.features)
    }
}

/// The first pass over some rows, and whatever has since been computed from them.
pub(crate) struct Summary<'a> {
    pub context: Context,
    /// `None` when only the moments are at hand.
    pub source: Option<Source<'a>>,
    pub moments: Moments,
    /// The means of [X Y].
    pub means: Vec<f64>,
    pub shape: Shape,
    sparse: Option<SparseCentre>,
    gram: OnceLock<Mat>,
    cross: OnceLock<Mat>,
    root: OnceLock<Root>,
    levels: OnceLock<Levels>,
    /// The first columns whose R was asked for, and that.
    some_root: OnceLock<(Vec<usize>, Mat)>,
}

/// Computes outside the cell's lock: a rayon task that waits inside one can deadlock.
pub(crate) fn cached<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}

impl<'a> Summary<'a> {
    pub fn scan(context: &Context, source: Source<'a>, depth: Depth) -> Result<Self> {
        let moments = Moments::scan(context, &source, depth)?;
        Summary::new(context, Some(source), moments)
    }

    pub fn new(context: &Context, source: Option<Source<'a>>, moments: Moments) -> Result<Self> {
        if moments.count == 0 {
            let some_rows = source.is_some_and(|source| source.all_rows() > 0);
            return Err(Error::Empty {
                what: if some_rows { Missing::Weight } else { Missing::Rows },
            });
        }
        let centre = |panel: Panel<'_>| match &panel.data.x {
            Features::Sparse(x) => {
                Some(SparseCentre::new(x, &moments.centre, |j| moments.variance(j)))
            }
            Features::Dense(_) => None,
        };
        let sparse = source.as_ref().and_then(|source| source.in_memory(centre).flatten());
        let shape = Shape {
            rows: moments.count,
            features: moments.features,
            targets: moments.targets(),
            sparse: sparse.is_some(),
            wide: source.as_ref().is_some_and(|source| Shape::of(source).wide),
            streamed: source.as_ref().is_some_and(Source::is_streamed),
            stored: source.as_ref().and_then(Source::sparse_row_length).unwrap_or(moments.features),
            indicators: source.as_ref().and_then(|source| source.indicators),
        };
        let (context, means) = (context.clone(), moments.centre.means());
        let (gram, cross, root, levels, some_root) = Default::default();
        Ok(Summary {
            context,
            source,
            moments,
            means,
            shape,
            sparse,
            gram,
            cross,
            root,
            levels,
            some_root,
        })
    }

    /// The diagonal of XᵀX. It is exactly 0 for a constant column.
    pub fn squares(&self) -> &[f64] {
        &self.moments.squares[..self.shape.features]
    }

    /// yᵀy for each centred target.
    pub fn target_squares(&self) -> &[f64] {
        &self.moments.squares[self.shape.features..]
    }

    pub fn feature_means(&self) -> &[f64] {
        &self.means[..self.shape.features]
    }

    pub fn target_means(&self) -> &[f64] {
        &self.means[self.shape.features..]
    }

    /// The columns that are not constant.
    pub fn varying(&self) -> Vec<usize> {
        (0..self.shape.features).filter(|&j| self.squares()[j] > 0.0).collect()
    }

    /// The norm of β on standardised columns, times √n.
    pub fn standard_norm(&self, beta: &[f64]) -> f64 {
        beta.iter().zip(self.squares()).map(|(b, square)| b * b * square).sum::<f64>().sqrt()
    }

    /// x̄·β.
    pub fn mean_fit(&self, beta: &[f64]) -> f64 {
        dot(self.feature_means(), beta)
    }

    /// The centred rows, unless only the moments are at hand.
    pub fn design(&self) -> Option<Design<'_>> {
        self.source.as_ref().map(|source| self.centred(source))
    }

    /// The centred rows, which `what` cannot do without.
    pub fn rows(&self, what: &'static str) -> Result<Design<'_>> {
        self.design().ok_or(Error::NeedsRows { what })
    }

    /// Other rows of the same data, centred on these means.
    pub fn centred<'b>(&'b self, source: &'b Source<'b>) -> Design<'b> {
        let (context, centre) = (&self.context, &self.moments.centre);
        Design { context, source, centre, sparse: self.sparse.as_ref() }
    }

    /// Runs `work` on wide rows, which are in memory.
    pub fn wide<T>(&self, work: impl FnOnce(&Wide<'_>) -> Result<T>) -> Result<T> {
        let run = |rows: Design<'_>| rows.source.in_memory(|panel| work(&Wide::new(rows, panel)));
        self.design().and_then(run).unwrap_or(Err(Error::NeedsRows { what: "a wide fit" }))
    }

    /// Whether XᵀX costs no further pass.
    pub fn has_gram(&self) -> bool {
        self.moments.depth() == Depth::Gram || self.gram.get().is_some() || self.source.is_none()
    }

    /// Whether R costs no further pass.
    pub fn has_root(&self) -> bool {
        self.moments.depth() == Depth::Root || self.root.get().is_some()
    }

    /// XᵀX above YᵀX.
    pub fn gram(&self) -> Result<&Mat> {
        if let Products::Gram(gram) = &self.moments.products {
            return Ok(gram);
        }
        cached(&self.gram, || match &self.source {
            Some(source) => match Moments::scan(&self.context, source, Depth::Gram)?.products {
                Products::Gram(gram) => Ok(gram),
                _ => unreachable!("a Gram pass keeps a Gram matrix"),
            },
            None => {
                let (root, p) = (self.root()?.rows.view(), self.shape.features);
                within_limit("the side of the Gram matrix", p, MAX_SIDE, "use the svd solver")?;
                let (r, z) = (root.col_range(0..p), root.col_range(p..root.cols));
                let mut gram = self.context.gram(r);
                gram.append(&self.context.product(z.t(), r));
                Ok(gram)
            }
        })
    }

    /// Xᵀy for one target.
    pub fn cross(&self, target: usize) -> Result<&[f64]> {
        let Shape { features, targets, .. } = self.shape;
        let Some(rows) = self.design().filter(|_| !self.has_gram()) else {
            return Ok(self.gram()?.row(features + target));
        };
        let compute = || {
            let (zeros, all) = (Mat::zeros(targets, features), Vec::from_iter(0..targets));
            Ok(rows.normal_residuals(&zeros, Response::Targets(&all))?.0)
        };
        Ok(cached(&self.cross, compute)?.row(target))
    }

    /// Xᵀ(y − Xβ), where y has `shares` of the targets, and is 0 if there are none. It comes from
    /// the Gram matrix if that is at hand, else from a pass, and without rows from R.
    pub fn normal_residual(&self, beta: &[f64], shares: &[f64]) -> Result<Vec<f64>> {
        same_size("values in the vector", self.shape.features, beta.len())?;
        self.context.threads.check()?;
        if let Some(rows) = self.design().filter(|_| !self.has_gram()) {
            let response =
                if shares.is_empty() { Response::Zero } else { Response::Mixture(shares) };
            return Ok(rows
                .normal_residuals(&Mat::from_rows(beta.len(), [beta]), response)?
                .0
                .into_vec());
        }
        let mix: Vec<f64> = beta.iter().map(|beta| -beta).chain(shares.iter().copied()).collect();
        let Products::Root(root) = &self.moments.products else {
            return Ok(self.gram()?.transpose_times(&mix));
        };
        let mut residual = root.rows.transpose_times(&root.rows.times(&mix));
        residual.truncate(beta.len());
        Ok(residual)
    }

    /// XᵀX·v.
    pub fn gram_times(&self, v: &[f64]) -> Result<Vec<f64>> {
        let mut product = self.normal_residual(v, &[])?;
        scale(&mut product, -1.0);
        Ok(product)
    }

    pub fn root(&self) -> Result<&Root> {
        cached(&self.root, || {
            let products = match &self.moments.products {
                root @ Products::Root(_) => root.clone(),
                _ => Moments::scan(&self.context, self.rows("QR")?.source, Depth::Root)?.products,
            };
            let Products::Root(root) = products else { unreachable!("a root pass keeps one") };
            root.compressed(&self.context)
        })
    }

    /// The sums for eliminating the indicators of sparse rows.
    pub fn levels(&self) -> Result<&Levels> {
        let split = |panel: Panel<'_>| match (&panel.data.x, &self.sparse, self.shape.indicators) {
            (Features::Sparse(x), Some(centre), Some(found)) => {
                Some(Levels::new(found, x, centre.matrix(x), panel))
            }
            _ => None,
        };
        let what = "eliminating indicators";
        cached(&self.levels, || {
            self.rows(what)?.source.in_memory(split).flatten().ok_or(Error::NeedsRows { what })
        })
    }

    /// An R with RᵀR = XᵀX over a few `columns`.
    pub fn root_of(&self, columns: &[usize]) -> Result<Mat> {
        match cached(&self.some_root, || Ok((columns.to_vec(), self.scan_root_of(columns)?)))? {
            (known, root) if known == columns => Ok(root.clone()),
            _ => self.scan_root_of(columns),
        }
    }

    /// Rows Dn, for an orthonormal basis n of the combinations of a few `columns` that are constant,
    /// once they are divided by their norms D.
    pub fn dependencies(&self, columns: &[usize]) -> Result<Mat> {
        if columns.len() < 2 && columns.iter().all(|&j| self.squares()[j] > 0.0) {
            return Ok(Mat::zeros(0, columns.len()));
        }
        let norm =
            |&j: &usize| if self.squares()[j] > 0.0 { self.squares()[j].sqrt() } else { 1.0 };
        let (norms, mut root) = (Vec::from_iter(columns.iter().map(norm)), self.root_of(columns)?);
        root.scale_columns(&reciprocals(&norms));
        let (places, basis) = orthonormalise(&root.transposed());
        if places.len() == columns.len() {
            return Ok(Mat::zeros(0, columns.len()));
        }
        let seen = orthonormalise(&self.context.product(basis.view(), root.view())).1;
        let mut null = complement(&self.context, &seen)?;
        null.scale_columns(&norms);
        Ok(null)
    }

    fn scan_root_of(&self, columns: &[usize]) -> Result<Mat> {
        let (count, context) = (columns.len(), &self.context);
        let Some(rows) = self.design() else { return Ok(self.root()?.rows.pick_columns(columns)) };
        let (pace, serial) = (Pace::new(count, 4 * count * count), context.serial());
        let add = |root: &mut Root, panel: Panel<'_>| {
            root.stack(&serial, panel.columns(rows.centre, columns).view())
        };
        let mut total = Root::empty(count, 0);
        for lane in rows.source.fold(&context.threads, pace, || Root::empty(count, 0), add)? {
            total.stack(context, lane.rows.view())?;
        }
        Ok(total.compressed(context)?.rows)
    }
}
