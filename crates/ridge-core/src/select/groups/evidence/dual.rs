//! The likelihood of wide data, from V = I + Σ Kₖ/αₖ with a kernel Kₖ = XₖAₖ⁻¹Xₖᵀ for each group.
//!
//! The unpenalised directions are projected out of the kernels and the targets. Then with a = V⁻¹y,
//!
//! ```text
//! c = yᵀa          uₖ = Kₖa/αₖ          qₖ = aᵀuₖ          dfₖ = tr(V⁻¹Kₖ)/αₖ
//! ```
//!
//! Groups of a few columns each, as smooths are, keep a root Zₖ with Kₖ = ZₖᵀZₖ, which is far smaller.

use super::{CURVATURE_TARGETS, Grouping, Likelihood, Point, RELIABLE, Unpenalised};
use crate::design::Wide;
use crate::error::Result;
use crate::linalg::low_rank::orthonormalise;
use crate::linalg::svd::without;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, dot, scale, simd, times};
use crate::linalg::{Context, Mat};
use crate::objective::Intercept;

pub(super) struct Dual {
    /// Each Kₖ, or each Zₖ.
    kernels: Vec<Mat>,
    are_roots: bool,
    /// A row for each.
    targets: Mat,
    /// The unpenalised directions, as orthonormal rows.
    basis: Mat,
}

impl Dual {
    pub fn new(
        Unpenalised { objective, kept }: &Unpenalised<'_>,
        grouping: &Grouping,
        are_roots: bool,
    ) -> Result<Self> {
        let (summary, is_free) = (&objective.summary, objective.intercept == Intercept::Free);
        let (context, means) = (&summary.context, summary.feature_means());
        summary.wide(|wide: &Wide<'_>| {
            let as_rows = |columns: &[usize]| {
                let mut rows = wide.columns(columns).transposed();
                for (i, &j) in columns.iter().enumerate().filter(|_| !is_free) {
                    add_scaled(rows.row_mut(i), means[j], &wide.roots);
                }
                rows
            };
            let (mut flat, mut targets) = (as_rows(kept), wide.targets());
            if is_free {
                flat.push_row(&wide.roots);
            } else {
                for (target, &mean) in summary.target_means().iter().enumerate() {
                    add_scaled(targets.row_mut(target), mean, &wide.roots);
                }
            }
            let basis = orthonormalise(&flat).1;
            let kernel = |k: usize| {
                let terms = objective.penalties.iter().zip(&grouping.of_column);
                let inverse = |(&a, &group): (&f64, _)| {
                    if a > 0.0 && group == Some(k) { a.recip() } else { 0.0 }
                };
                let inverses = Vec::from_iter(terms.map(inverse));
                if are_roots {
                    let own = Vec::from_iter((0..inverses.len()).filter(|&j| inverses[j] > 0.0));
                    let mut root = as_rows(&own);
                    own.iter()
                        .enumerate()
                        .for_each(|(i, &j)| scale(root.row_mut(i), inverses[j].sqrt()));
                    return Ok(without(context, root, &basis));
                }
                let mut kernel =
                    wide.kernel(&Vec::from_iter(inverses.iter().map(|a| a.sqrt())), false)?;
                if !is_free {
                    // Uncentring adds rwᵀ + wrᵀ, where w = √W·1 and r = (X + ½wx̄ᵀ)A⁻¹x̄.
                    let weighted = times(&inverses, means);
                    let mut r = wide.times(&Mat::from_rows(means.len(), [&weighted]))?.into_vec();
                    add_scaled(&mut r, 0.5 * dot(&weighted, means), &wide.roots);
                    for (i, &root) in wide.roots.iter().enumerate() {
                        add_scaled(kernel.row_mut(i), root, &r);
                        add_scaled(kernel.row_mut(i), r[i], &wide.roots);
                    }
                }
                Ok(match kept.is_empty() {
                    true => kernel,
                    false => {
                        without(context, without(context, kernel, &basis).transposed(), &basis)
                    }
                })
            };
            let kernels = (0..grouping.count).map(kernel).collect::<Result<_>>()?;
            Ok(Dual { kernels, are_roots, targets: without(context, targets, &basis), basis })
        })
    }

    /// Σ Kₖ/αₖ.
    fn sum(&self, context: &Context, alphas: &[f64]) -> Mat {
        let (n, groups) = (self.targets.cols(), self.kernels.iter().zip(alphas));
        if !self.are_roots {
            let mut sum = Mat::zeros(n, n);
            groups.for_each(|(kernel, alpha)| {
                add_scaled(sum.as_mut_slice(), alpha.recip(), kernel.as_slice())
            });
            return sum;
        }
        let mut stack = Mat::zeros(0, n);
        for (root, alpha) in groups {
            let start = stack.as_slice().len();
            stack.append(root);
            scale(&mut stack.as_mut_slice()[start..], alpha.sqrt().recip());
        }
        context.gram(stack.view())
    }

    /// tr(V⁻¹Kₖ) for each group.
    fn traces(&self, context: &Context, inverse: &Mat) -> Vec<f64> {
        let trace = |left: &[f64], own: &Mat| {
            simd(
                #[inline(always)]
                || dot(&left[..own.as_slice().len()], own.as_slice()),
            )
        };
        if !self.are_roots {
            return self.kernels.iter().map(|kernel| trace(inverse.as_slice(), kernel)).collect();
        }
        let stack = Mat::from_rows(inverse.cols(), self.kernels.iter().flat_map(Mat::iter_rows));
        let (images, mut end) = (context.product(stack.view(), inverse.view()), 0);
        let one = |root: &Mat| {
            end += root.as_slice().len();
            trace(&images.as_slice()[end - root.as_slice().len()..], root)
        };
        self.kernels.iter().map(one).collect()
    }
}

impl Likelihood for Dual {
    fn at(&self, context: &Context, alphas: &[f64], targets: &[usize]) -> Result<Option<Point>> {
        let (n, groups) = (self.targets.cols(), alphas.len());
        let mut sum = self.sum(context, alphas);
        // Lifting the null directions to the mean eigenvalue keeps the kernels' rounding out of V⁻¹.
        let lift = (0..n).map(|i| sum[(i, i)]).sum::<f64>() / n as f64;
        for null in self.basis.iter_rows() {
            (0..n).for_each(|i| add_scaled(sum.row_mut(i), lift * null[i], null));
        }
        let factor = Factor::cholesky(context, &sum, &vec![1.0; n]);
        let Some(factor) = factor.filter(|factor| f64::EPSILON * factor.condition <= RELIABLE)
        else {
            return Ok(None);
        };
        drop(sum);
        let (inverse, y) = (factor.inverse(context), self.targets.pick_rows(targets));
        let mut duals = y.clone();
        factor.solve(context, &mut duals);
        let traces = self.traces(context, &inverse).into_iter().zip(alphas);
        let df = traces.map(|(trace, alpha)| (trace / alpha).max(0.0)).collect();
        let mut penalties = Mat::zeros(targets.len(), groups);
        let mut shares = vec![Mat::zeros(groups, n); targets.len().min(CURVATURE_TARGETS)];
        for (k, (kernel, alpha)) in self.kernels.iter().zip(alphas).enumerate() {
            let along = self.are_roots.then(|| context.product(duals.view(), kernel.view().t()));
            let fits = context.product(along.as_ref().unwrap_or(&duals).view(), kernel.view());
            for (i, fit) in fits.iter_rows().enumerate() {
                penalties[(i, k)] = (dot(fit, duals.row(i)) / alpha).max(0.0);
                shares
                    .get_mut(i)
                    .into_iter()
                    .for_each(|u| add_scaled(u.row_mut(k), alpha.recip(), fit));
            }
        }
        let products = |u: &Mat| {
            context.product(context.product(u.view(), inverse.view()).view(), u.view().t())
        };
        Ok(Some(Point {
            log_determinant: factor.log_determinant() - self.basis.rows() as f64 * lift.ln_1p(),
            error: f64::EPSILON * factor.condition,
            df,
            costs: y.iter_rows().zip(duals.iter_rows()).map(|(y, a)| dot(y, a)).collect(),
            penalties,
            products: shares.iter().map(products).collect(),
        }))
    }
}
