//! One ridge problem, with everything about it that does not depend on α computed on demand.

mod fixed;
mod intercept;
mod objective;

use std::sync::OnceLock;

pub use objective::Intercept;
pub(crate) use objective::Objective;

use crate::context::Context;
use crate::data::Features;
use crate::error::{Error, Result, same_size, within_limit};
use crate::linalg::vector::{add_scaled, dot, scale};
use crate::linalg::{Backend, Mat, MatRef};
use crate::moments::{Depth, MAX_SIDE, Moments, Products, Root};
use crate::pass::{Centred, Panel, Source, SparseCentre, Wide};
use crate::solver::{Case, Solution, Solver};
use crate::spectrum::Spectra;

/// The estimated relative error that coefficients may have: a tenth of the promise.
pub(crate) const TOLERANCE: f64 = 1e-10;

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
}

impl Shape {
    pub(crate) fn of(source: &Source<'_>) -> Shape {
        let (rows, features) = (source.rows(), source.features());
        let (sparse, wide) = (source.sparse_row_length().is_some(), rows <= features);
        Shape {
            rows,
            features,
            targets: source.targets(),
            sparse,
            wide: wide && !source.is_streamed(),
        }
    }

    /// Whether a direct method is affordable: the smaller side is at most 4,096 for sparse data,
    /// where iterating is cheap, and 20,000 for dense.
    pub fn is_direct(&self) -> bool {
        self.side() <= if self.sparse { 4096 } else { 20_000 }
    }

    pub(crate) fn side(&self) -> usize {
        self.rows.min(self.features)
    }

    /// The first pass of a method that works from XᵀX, or from XXᵀ when wide.
    pub fn gram_depth(&self) -> Depth {
        if self.wide || !self.is_direct() { Depth::Marginals } else { Depth::Gram }
    }
}

/// What a [`Solver`](crate::Solver) is given. For each α and target y, its task is to
///
/// ```text
/// minimise over β:   ‖Xβ − y‖²  +  κ (ȳ − x̄·β)²  +  α Σ aⱼ βⱼ²
/// ```
///
/// where X and y are centred and multiplied by the root of the weights, and κ is what remains of
/// the intercept: 0 when it is free. The data is valid, and the aⱼ include any standardising.
pub struct Problem<'a> {
    pub(crate) context: Context,
    pub(crate) source: Option<Source<'a>>,
    pub(crate) intercept: Intercept,
    /// What the first pass kept.
    pub(crate) moments: Moments,
    /// The means of [X Y].
    pub(crate) means: Vec<f64>,
    /// The estimated relative error that a solution may have.
    pub(crate) tolerance: f64,
    /// Whether to spend a cheap pass on digits beyond `tolerance`.
    pub(crate) polish: bool,
    /// Whether one α will be solved, and nothing else asked.
    pub(crate) one_fit: bool,
    /// Whether this is a fold of a problem that is too large for a direct method.
    pub(crate) follows_iterative: bool,
    pub(crate) spectra: Spectra,
    penalties: Vec<f64>,
    shape: Shape,
    sparse: Option<SparseCentre>,
    gram: OnceLock<Mat>,
    cross: OnceLock<Mat>,
    root: OnceLock<Root>,
    kernel: OnceLock<Mat>,
}

/// Computes outside the cell's lock: a rayon task that waits inside one can deadlock.
pub(crate) fn cached<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}

impl<'a> Problem<'a> {
    pub(crate) fn new(
        context: Context,
        objective: &Objective,
        source: Option<Source<'a>>,
        moments: Moments,
    ) -> Result<Self> {
        if moments.count == 0 {
            let some_rows = source.is_some_and(|source| source.all_rows() > 0);
            return Err(Error::Empty {
                what: if some_rows { "rows with a non-zero weight" } else { "rows" },
            });
        }
        objective.check(moments.features)?;
        let centre_sparse = |panel: Panel<'_>| match &panel.data.x {
            Features::Sparse(x) => {
                Some(SparseCentre::new(x, &moments.centre, |j| moments.variance(j)))
            }
            Features::Dense(_) => None,
        };
        let sparse = source.as_ref().and_then(|source| source.in_memory(centre_sparse).flatten());
        let shape = Shape {
            rows: moments.count,
            features: moments.features,
            targets: moments.targets(),
            sparse: sparse.is_some(),
            wide: source.as_ref().is_some_and(|source| Shape::of(source).wide),
        };
        Ok(Problem {
            context,
            source,
            intercept: objective.intercept,
            means: moments.centre.means(),
            penalties: objective.penalties(&moments),
            moments,
            tolerance: TOLERANCE,
            polish: true,
            one_fit: false,
            follows_iterative: false,
            spectra: Spectra::default(),
            shape,
            sparse,
            gram: OnceLock::new(),
            cross: OnceLock::new(),
            root: OnceLock::new(),
            kernel: OnceLock::new(),
        })
    }

    /// The size of the problem.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The kernels that the caller chose.
    pub fn backend(&self) -> &dyn Backend {
        &*self.context.backend
    }

    /// The aⱼ.
    pub fn penalties(&self) -> &[f64] {
        &self.penalties
    }

    /// The diagonal of XᵀX. It is exactly 0 for a constant column.
    pub fn squares(&self) -> &[f64] {
        &self.moments.squares[..self.shape.features]
    }

    /// The diagonal of XᵀX + κx̄x̄ᵀ + αA: half the objective's second derivatives.
    pub fn curvatures(&self, alpha: f64) -> Vec<f64> {
        let (kappa, terms) = (self.kappa(alpha), self.squares().iter().zip(&self.means));
        terms
            .zip(&self.penalties)
            .map(|((square, mean), a)| square + kappa * mean * mean + alpha * a)
            .collect()
    }

    /// The diagonal of αA.
    pub(crate) fn shifts(&self, alpha: f64) -> Vec<f64> {
        self.penalties.iter().map(|a| alpha * a).collect()
    }

    /// x̄.
    pub fn feature_means(&self) -> &[f64] {
        &self.means[..self.shape.features]
    }

    /// ȳ for each target.
    pub fn target_means(&self) -> &[f64] {
        &self.means[self.shape.features..]
    }

    /// XᵀX.
    pub fn gram(&self) -> Result<MatRef<'_>> {
        Ok(self.products()?.view().row_range(0..self.shape.features))
    }

    /// Xᵀy for one target.
    pub fn cross(&self, target: usize) -> Result<&[f64]> {
        let Shape { features, targets, .. } = self.shape;
        if self.has_products() {
            return Ok(self.products()?.row(features + target));
        }
        let all: Vec<usize> = (0..targets).collect();
        let compute = || Ok(self.rows("Xᵀy")?.pull(&Mat::zeros(targets, features), Some(&all))?.0);
        Ok(cached(&self.cross, compute)?.row(target))
    }

    /// Rows [R Z] with RᵀR = XᵀX and RᵀZ = XᵀY, from a QR factorisation.
    pub fn root(&self) -> Result<&Mat> {
        Ok(&self.full_root()?.rows)
    }

    /// XᵀX·v: from the Gram matrix if that is at hand, and otherwise in one threaded pass.
    pub fn gram_times(&self, v: &[f64]) -> Result<Vec<f64>> {
        let v = Mat::from_vec(1, self.shape.features, v.to_vec())?;
        self.context.threads.check()?;
        if self.has_products() {
            return Ok(self.context.product(v.view(), self.gram()?).into_vec());
        }
        let mut product = self.rows("a product with X")?.pull(&v, None)?.0.into_vec();
        scale(&mut product, -1.0);
        Ok(product)
    }

    /// Half the gradient of the objective at `beta`.
    pub fn gradient(&self, case: Case, beta: &[f64]) -> Result<Vec<f64>> {
        self.gradient_at(case, &self.solution(case, beta.to_vec())?)
    }

    /// As [`Problem::gradient`], and accurate even where means are large.
    pub fn gradient_at(&self, case: Case, solution: &Solution) -> Result<Vec<f64>> {
        let beta = &solution.coefficients;
        let mut gradient = self.gram_times(beta)?;
        add_scaled(&mut gradient, -1.0, self.cross(case.target)?);
        add_scaled(
            &mut gradient,
            -self.moments.weight * solution.mean_residual,
            self.feature_means(),
        );
        for (j, slope) in gradient.iter_mut().enumerate() {
            *slope += case.alpha * self.penalties[j] * beta[j];
        }
        Ok(gradient)
    }

    /// Runs `solver`, and refuses what no model may hold.
    pub(crate) fn solve_checked(
        &self,
        solver: &dyn Solver,
        cases: &[Case],
    ) -> Result<Vec<Solution>> {
        let solutions = solver.solve(self, cases)?;
        same_size("solutions from the solver", cases.len(), solutions.len())?;
        for Solution { coefficients, intercept, .. } in &solutions {
            same_size("coefficients from the solver", self.shape.features, coefficients.len())?;
            if !coefficients.iter().fold(intercept.is_finite(), |all, beta| all & beta.is_finite())
            {
                return Err(Error::Numerical { step: "the solver" });
            }
        }
        Ok(solutions)
    }

    pub(crate) fn target_variance(&self, target: usize) -> f64 {
        self.moments.variance(self.shape.features + target)
    }

    /// Whether XᵀX costs no further pass.
    pub(crate) fn has_products(&self) -> bool {
        matches!(self.moments.products, Products::Gram(_))
            || self.gram.get().is_some()
            || self.source.is_none()
    }

    /// XᵀX above YᵀX.
    pub(crate) fn products(&self) -> Result<&Mat> {
        if let Products::Gram(gram) = &self.moments.products {
            return Ok(gram);
        }
        cached(&self.gram, || match &self.source {
            Some(source) => match Moments::scan(&self.context, source, Depth::Gram)?.products {
                Products::Gram(gram) => Ok(gram),
                _ => unreachable!("a Gram pass keeps a Gram matrix"),
            },
            None => {
                let (root, p) = (self.root()?.view(), self.shape.features);
                within_limit("the side of the Gram matrix", p, MAX_SIDE, "use the svd solver")?;
                let mut gram = self.context.gram(root.col_range(0..p));
                gram.append(
                    &self.context.product(root.col_range(p..root.cols).t(), root.col_range(0..p)),
                );
                Ok(gram)
            }
        })
    }

    pub(crate) fn full_root(&self) -> Result<&Root> {
        cached(&self.root, || {
            let products = match &self.moments.products {
                root @ Products::Root(_) => root.clone(),
                _ => Moments::scan(&self.context, self.rows("QR")?.source, Depth::Root)?.products,
            };
            let Products::Root(mut root) = products else { unreachable!("a root pass keeps one") };
            root.compress(&self.context);
            Ok(root)
        })
    }

    /// The centred rows, for the purpose `what`.
    pub(crate) fn rows(&self, what: &'static str) -> Result<Centred<'_>> {
        Ok(self.centred(self.source.as_ref().ok_or(Error::NeedsRows { what })?))
    }

    /// Other rows of the same data, centred on this problem's means.
    pub(crate) fn centred<'b>(&'b self, source: &'b Source<'b>) -> Centred<'b> {
        let (context, centre) = (&self.context, &self.moments.centre);
        Centred { context, source, centre, sparse: self.sparse.as_ref() }
    }

    /// Whether the problem can be solved through XA⁻¹Xᵀ.
    pub(crate) fn has_dual(&self) -> bool {
        self.shape.wide && self.penalties.iter().all(|&a| a > 0.0)
    }

    pub(crate) fn wide<T>(&self, work: impl FnOnce(&Wide<'_>) -> Result<T>) -> Result<T> {
        let (what, rows) = ("a wide fit", self.rows("a wide fit")?);
        let result = rows.source.in_memory(|panel| work(&Wide::new(rows, panel)));
        result.unwrap_or(Err(Error::NeedsRows { what }))
    }

    /// The diagonal of A to the power −½.
    pub(crate) fn inverse_roots(&self) -> Vec<f64> {
        self.penalties.iter().map(|a| a.sqrt().recip()).collect()
    }

    /// XA⁻¹Xᵀ.
    pub(crate) fn kernel(&self) -> Result<&Mat> {
        within_limit(
            "the side of the kernel matrix",
            self.shape.rows,
            MAX_SIDE,
            "use the cg solver",
        )?;
        cached(&self.kernel, || self.wide(|wide| wide.kernel(&self.inverse_roots(), false)))
    }

    /// The norm of β on standardised columns, up to a constant.
    pub(crate) fn standard_norm(&self, beta: &[f64]) -> f64 {
        beta.iter()
            .zip(self.squares())
            .map(|(beta, square)| beta * beta * square)
            .sum::<f64>()
            .sqrt()
    }

    pub(crate) fn mean_fit(&self, beta: &[f64]) -> f64 {
        dot(self.feature_means(), beta)
    }
}
