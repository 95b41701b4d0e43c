//! The likelihood of wide data, from V = I + Σ Kₖ/αₖ with a kernel Kₖ = XₖAₖ⁻¹Xₖᵀ for each group.
//!
//! The unpenalised directions are projected out of the kernels and the targets. Then with a = V⁻¹y,
//!
//! ```text
//! c = yᵀa          uₖ = Kₖa/αₖ          qₖ = aᵀuₖ          dfₖ = tr(V⁻¹Kₖ)/αₖ
//! ```

use super::{CURVATURE_TARGETS, Grouping, Likelihood, Point, RELIABLE, Unpenalised};
use crate::design::Wide;
use crate::error::Result;
use crate::linalg::low_rank::orthonormalise;
use crate::linalg::svd::without;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, dot, simd, times};
use crate::linalg::{Context, Mat};
use crate::objective::Intercept;

pub(super) struct Dual {
    kernels: Vec<Mat>,
    /// A row for each.
    targets: Mat,
    /// The unpenalised directions, as orthonormal rows.
    basis: Mat,
}

impl Dual {
    pub fn new(
        Unpenalised { objective, kept }: &Unpenalised<'_>,
        grouping: &Grouping,
    ) -> Result<Self> {
        let (summary, is_free) = (&objective.summary, objective.intercept == Intercept::Free);
        let (context, means) = (&summary.context, summary.feature_means());
        summary.wide(|wide: &Wide<'_>| {
            let (mut flat, mut targets) = (wide.columns(kept).transposed(), wide.targets());
            if is_free {
                flat.push_row(&wide.roots);
            } else {
                let flat = flat.as_mut_slice().chunks_mut(wide.roots.len());
                flat.zip(kept).for_each(|(column, &j)| add_scaled(column, means[j], &wide.roots));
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
            Ok(Dual { kernels, targets: without(context, targets, &basis), basis })
        })
    }
}

impl Likelihood for Dual {
    fn at(&self, context: &Context, alphas: &[f64], targets: &[usize]) -> Result<Option<Point>> {
        let (n, groups) = (self.targets.cols(), alphas.len());
        let mut sum = Mat::zeros(n, n);
        for (kernel, alpha) in self.kernels.iter().zip(alphas) {
            add_scaled(sum.as_mut_slice(), alpha.recip(), kernel.as_slice());
        }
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
        let (mut df, mut penalties) = (Vec::new(), Mat::zeros(targets.len(), groups));
        let mut shares = vec![Mat::zeros(groups, n); targets.len().min(CURVATURE_TARGETS)];
        for (k, (kernel, alpha)) in self.kernels.iter().zip(alphas).enumerate() {
            let trace = simd(
                #[inline(always)]
                || dot(inverse.as_slice(), kernel.as_slice()),
            );
            df.push((trace / alpha).max(0.0));
            for (i, fit) in context.product(duals.view(), kernel.view()).iter_rows().enumerate() {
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
