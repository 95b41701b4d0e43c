//! The likelihood from a factor of M = XᵀX + S, where S is the diagonal of all the penalties.
//!
//! ```text
//! ln det = ln det M − Σ ln sⱼ          dfₖ = Σ (1 − sⱼM⁻¹ⱼⱼ)          uₖᵀ(I − H)uₗ = δₖₗqₖ − βᵀSₖM⁻¹Sₗβ
//! ```

use super::{CURVATURE_TARGETS, Grouping, Likelihood, Point, RELIABLE, Unpenalised};
use crate::design::Response;
use crate::error::Result;
use crate::factor::Triangular;
use crate::linalg::vector::{dot, times};
use crate::linalg::{Context, Mat};
use crate::objective::{InterceptPart, Objective};

/// Under this share of its terms, the cost has lost too many digits in yᵀy − βᵀXᵀy.
const CANCELLED: f64 = 1e-5;

pub(super) struct Primal<'a> {
    objective: Objective<'a>,
    grouping: &'a Grouping,
    eliminates: bool,
}

impl<'a> Primal<'a> {
    pub fn new(unpenalised: &Unpenalised<'a>, grouping: &'a Grouping, eliminates: bool) -> Self {
        Primal { objective: unpenalised.objective.clone(), grouping, eliminates }
    }

    fn factor<'b>(
        &self,
        context: &Context,
        objective: &'b Objective<'b>,
    ) -> Result<Option<Triangular<'b>>> {
        let is_reliable = |factor: &Triangular<'_>| factor.error <= RELIABLE;
        if self.eliminates {
            return Ok(Triangular::by_elimination(objective, context, 1.0)?.filter(is_reliable));
        }
        let gram = objective.summary.gram()?;
        match Triangular::cholesky(objective, context, 1.0, (gram, false)) {
            Some(factor) if factor.error <= RELIABLE.powi(2) => Ok(Some(factor)),
            _ => Ok(Triangular::qr(objective, 1.0)?.filter(is_reliable)),
        }
    }

    /// ‖y − Xβ‖² on centred rows, as a sum of squares.
    fn residual_sum(&self, target: usize, beta: &[f64]) -> Result<f64> {
        let (summary, p) = (&self.objective.summary, beta.len());
        if self.eliminates {
            let (rows, betas) = (summary.rows("the evidence")?, Mat::from_rows(p, [beta]));
            return Ok(rows.normal_residuals(&betas, Response::Targets(&[target]))?.1[0]);
        }
        let root = summary.root()?;
        let gaps = root.rows.iter_rows().map(|row| row[p + target] - dot(&row[..p], beta));
        Ok(root.rest[target] + gaps.map(|gap| gap * gap).sum::<f64>())
    }
}

impl Likelihood for Primal<'_> {
    fn at(&self, context: &Context, alphas: &[f64], targets: &[usize]) -> Result<Option<Point>> {
        let (grouping, mut objective) = (self.grouping, self.objective.clone());
        for (a, group) in objective.penalties.iter_mut().zip(&grouping.of_column) {
            *a *= group.map_or(1.0, |k| alphas[k]);
        }
        let Some(factor) = self.factor(context, &objective)? else { return Ok(None) };
        let (summary, shifts, p) =
            (&objective.summary, &objective.penalties, objective.penalties.len());
        let kept = |(s, inverse): (&f64, f64)| if *s > 0.0 { 1.0 - s * inverse } else { 0.0 };
        let mut df = grouping.sums(shifts.iter().zip(factor.inverse_diagonal()).map(kept));
        df.iter_mut().for_each(|df| *df = df.max(0.0));
        let priors: f64 = shifts.iter().filter(|&&s| s > 0.0).map(|s| s.ln()).sum();

        let crosses: Result<Vec<_>> = targets.iter().map(|&target| summary.cross(target)).collect();
        let crosses = Mat::from_rows(p, crosses?);
        let means = Vec::from_iter(targets.iter().map(|&target| summary.target_means()[target]));
        let mut levels = vec![InterceptPart::default(); targets.len()];
        let betas = factor.correct(crosses.clone(), &means, &mut levels);
        let mut point = Point {
            log_determinant: factor.log_determinant() - priors,
            error: factor.error,
            df,
            costs: Vec::new(),
            penalties: Mat::zeros(0, grouping.count),
            products: Vec::new(),
        };
        for (i, (&target, beta)) in targets.iter().zip(betas.iter_rows()).enumerate() {
            let (gradients, multiplier) = (times(shifts, beta), levels[i].multiplier);
            let (total, level) = (summary.target_squares()[target], multiplier * means[i]);
            let mut cost = total - dot(beta, crosses.row(i)) + level;
            if cost < CANCELLED * (total + level.abs() + summary.standard_norm(beta).powi(2)) {
                let rest = dot(&gradients, beta) + multiplier.powi(2) / summary.moments.weight;
                cost = (self.residual_sum(target, beta)? + rest).max(1e-28 * total);
            }
            point.costs.push(cost);
            point.penalties.push_row(&grouping.sums(times(&gradients, beta)));
            if i < CURVATURE_TARGETS {
                let own =
                    |k, j: usize| if grouping.of_column[j] == Some(k) { gradients[j] } else { 0.0 };
                let (zeros, mut levels) =
                    (vec![0.0; grouping.count], vec![InterceptPart::default(); grouping.count]);
                let responses =
                    factor.correct(Mat::from_fn(grouping.count, p, own), &zeros, &mut levels);
                let taken = responses.iter_rows().map(|row| grouping.sums(times(row, &gradients)));
                let taken = Mat::from_rows(grouping.count, taken);
                point.products.push(Mat::from_fn(grouping.count, grouping.count, |k, l| {
                    f64::from(k == l) * point.penalties[(i, k)] - taken[(k, l)]
                }));
            }
        }
        Ok(Some(point))
    }
}
