//! The spectrum of tall data from an eigendecomposition of XᵀX.

use super::graded::{self, Columns, Reduced};
use super::{Basis, CONFIRMED_NULL, Conditioning, NullMeans, Parts, Spectrum};
use crate::design::Response;
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, dot, norm, over, reciprocals, scale, scatter};
use crate::linalg::{Eigen, Mat};
use crate::objective::Objective;
use crate::summary::Summary;

/// Scales by the penalties, so that the eigenvectors are the spectrum's directions.
pub(crate) fn from_gram(objective: &Objective<'_>) -> Result<Spectrum> {
    let (summary, columns) =
        (&objective.summary, Columns::of(objective, objective.summary.varying()));
    let scales: Vec<f64> = columns.penalties.iter().map(|a| a.sqrt()).collect();
    let Scaled { eigen, directions, least_squares, unexplained, null } =
        Scaled::new(summary, &columns.numbers, &scales)?;
    let (rank, p) = (directions.rows(), summary.shape.features);
    let (inverse_values, conditioning) =
        (reciprocals(&eigen.values[..rank]), Conditioning::of(&eigen, rank, 1.0));
    let penalised = columns.unseen(null.iter_rows().map(|v| over(v, &scales)), conditioning);
    let unseen = NullMeans { penalised, unpenalised: Vec::new() }.scattered(&columns.numbers, p);
    let basis = Basis::explicit((0..p).collect(), directions);
    Spectrum::new(
        objective,
        Parts { inverse_values, basis, least_squares, unexplained, unseen, conditioning },
    )
}

/// Scales to unit-norm columns, where the decomposition is accurate whatever their units, and
/// takes the spectrum from the square root of XᵀX that this gives.
pub(crate) fn from_balanced_gram(objective: &Objective<'_>) -> Result<Spectrum> {
    let columns = Columns::of(objective, objective.summary.varying());
    let Scaled { eigen, least_squares, unexplained, null, .. } =
        Scaled::new(&objective.summary, &columns.numbers, &columns.norms)?;
    let rank = least_squares.cols();
    let unit =
        Mat::from_fn(rank, null.cols(), |k, j| eigen.values[k].sqrt() * eigen.vectors[(k, j)]);
    let rows = Mat::side_by_side(rank, &[unit, least_squares.transposed()]);
    let conditioning = Conditioning::of(&eigen, rank, columns.lift());
    let reduced = Reduced { rows, null: Some(null), unexplained, conditioning };
    Spectrum::new(objective, graded::parts(objective, &columns, reduced)?)
}

/// The eigendecomposition of the Gram matrix of `columns`, each divided by its scale.
struct Scaled {
    eigen: Eigen,
    /// The resolved eigenvectors as coefficients, each scaled so that its image has unit norm.
    directions: Mat,
    least_squares: Mat,
    unexplained: Vec<f64>,
    null: Mat,
}

impl Scaled {
    /// Fails unless the rows confirm that every unresolved direction is null.
    fn new(summary: &Summary<'_>, columns: &[usize], scales: &[f64]) -> Result<Scaled> {
        let (context, gram, p, size) =
            (&summary.context, summary.gram()?, summary.shape.features, columns.len());
        let cell = |i: usize, j: usize| gram[(columns[i], columns[j])] / (scales[i] * scales[j]);
        let eigen = Eigen::new(context, &Mat::from_fn(size, size, cell))?;
        let rank = eigen.resolved.min(summary.moments.count - 1);
        let coefficients = |vector: &[f64]| scatter(&over(vector, scales), columns, p);
        let mut directions =
            Mat::from_rows(p, eigen.vectors.iter_rows().take(rank).map(coefficients));
        (0..rank).for_each(|k| scale(directions.row_mut(k), eigen.values[k].sqrt().recip()));
        let mut null = Mat::from_rows(size, eigen.vectors.iter_rows().skip(rank));
        if rank < size {
            let suspects = Mat::from_rows(p, null.iter_rows().map(coefficients));
            let (products, images) =
                summary.rows("the rank")?.normal_residuals(&suspects, Response::Zero)?;
            let is_null = |(v, image): (&[f64], &f64)| {
                image.sqrt() <= CONFIRMED_NULL * summary.standard_norm(v)
            };
            if !suspects.iter_rows().zip(&images).all(is_null) {
                return Err(Error::IllConditioned { solver: "eigen", alpha: 0.0 });
            }
            // The same pass refines them. Unequal penalties magnify whatever error is left.
            let along = context.product(products.view(), directions.view().t());
            let mut steps = context.product(along.view(), directions.view()).pick_columns(columns);
            steps.scale_columns(scales);
            add_scaled(null.as_mut_slice(), 1.0, steps.as_slice());
        }
        let mut least_squares =
            context.product(gram.view().row_range(p..gram.rows()), directions.view().t());
        let totals = summary.target_squares();
        let rest = |(fit, total): (&[f64], &f64)| (total - dot(fit, fit)).max(0.0);
        let mut unexplained: Vec<f64> = least_squares.iter_rows().zip(totals).map(rest).collect();
        let close: Vec<usize> =
            (0..totals.len()).filter(|&t| unexplained[t] < 1e-5 * totals[t]).collect();
        if let Some(rows) = summary.design().filter(|_| !close.is_empty()) {
            // The difference of sums has cancelled, so take it from the residuals themselves.
            let betas = context.product(least_squares.pick_rows(&close).view(), directions.view());
            let (products, squares) = rows.normal_residuals(&betas, Response::Targets(&close))?;
            let steps = context.product(products.view(), directions.view().t());
            for (k, &t) in close.iter().enumerate() {
                add_scaled(least_squares.row_mut(t), 1.0, steps.row(k));
                unexplained[t] = (squares[k] - norm(steps.row(k)).powi(2)).max(0.0);
            }
        }
        Ok(Scaled { eigen, directions, least_squares, unexplained, null })
    }
}
