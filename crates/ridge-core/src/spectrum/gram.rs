//! The spectrum of tall data from an eigendecomposition of XᵀX.

use super::graded::{self, Reduced};
use super::slack::{self, Unseen};
use super::{Basis, Conditioning, Parts, Spectrum, varying};
use crate::context::Context;
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, largest, norm, over, pick, probe, scatter, smallest};
use crate::problem::{Intercept, Problem};

/// Eigenvalues under this many times the noise say nothing about their direction.
const RESOLVED: f64 = 1e3;
/// A direction is null when X, with unit-norm columns, shortens it to this.
pub(super) const CONFIRMED_NULL: f64 = 1e-12;

/// The ratio of the largest diagonal entry of A^-½·XᵀX·A^-½ to the smallest.
pub(super) fn spread(problem: &Problem<'_>) -> f64 {
    let columns = varying(problem);
    let diagonal = || columns.iter().map(|&j| problem.squares()[j] / problem.penalties()[j]);
    if largest(diagonal()).is_infinite() {
        f64::INFINITY
    } else {
        largest(diagonal()) / smallest(diagonal())
    }
}

/// An eigendecomposition from the largest value down, and how far to trust it.
pub(super) struct Eigen {
    pub values: Vec<f64>,
    pub vectors: Mat,
    /// The backward error, relative to the largest value.
    pub noise: f64,
    /// How many values stand clear of the noise.
    pub resolved: usize,
}

impl Eigen {
    pub fn new(context: &Context, matrix: &Mat) -> Result<Eigen> {
        let (values, vectors) = context.eigen(matrix)?;
        let top = largest(values.iter().map(|value| value.abs()));
        // Libraries differ in accuracy, so measure it: ‖Sx − QΛQᵀx‖ for one x.
        let x = Mat::from_rows(matrix.rows(), [probe(matrix.rows())]);
        let mut along = context.product(x.view(), vectors.view().t());
        along.scale_columns(&values);
        let mut gap = context.product(along.view(), vectors.view()).into_vec();
        add_scaled(&mut gap, -1.0, context.product(x.view(), matrix.view()).as_slice());
        let noise = (norm(&gap) / top).max(2.0 * f64::EPSILON);
        let resolved = values.partition_point(|&value| value > RESOLVED * noise * top);
        Ok(Eigen { values, vectors, noise, resolved })
    }

    /// For the first `rank` values, when a unit of α adds at least `lift` to each.
    pub fn conditioning(&self, rank: usize, lift: f64) -> Conditioning {
        let (top, bottom) =
            if rank == 0 { (1.0, 1.0) } else { (self.values[0], self.values[rank - 1]) };
        Conditioning { noise: self.noise, least: bottom / top, lift: lift / top, residual: None }
    }
}

/// The eigendecomposition of the Gram matrix of `columns`, each divided by its scale.
struct Scaled {
    eigen: Eigen,
    /// The resolved eigenvectors as coefficients, each scaled so that its image has unit norm.
    directions: Mat,
    fits: Mat,
    unexplained: Vec<f64>,
    null: Mat,
}

impl Scaled {
    /// `None` unless every unresolved direction is confirmed to be null.
    fn new(problem: &Problem<'_>, columns: &[usize], scales: &[f64]) -> Result<Option<Scaled>> {
        let (context, products, p) =
            (&problem.context, problem.products()?, problem.shape().features);
        let size = columns.len();
        let cell =
            |i: usize, j: usize| products[(columns[i], columns[j])] / (scales[i] * scales[j]);
        let eigen = Eigen::new(context, &Mat::from_fn(size, size, cell))?;
        let rank = eigen.resolved.min(problem.moments.count - 1);
        let coefficients = |vector: &[f64]| scatter(&over(vector, scales), columns, p);
        let mut directions =
            Mat::from_rows(p, eigen.vectors.iter_rows().take(rank).map(coefficients));
        for k in 0..rank {
            crate::linalg::vector::scale(directions.row_mut(k), eigen.values[k].sqrt().recip());
        }
        let mut null = Mat::from_rows(size, eigen.vectors.iter_rows().skip(rank));
        if rank < size {
            let Ok(rows) = problem.rows("") else { return Ok(None) };
            let suspects = Mat::from_rows(p, null.iter_rows().map(coefficients));
            let (pulls, images) = rows.pull(&suspects, None)?;
            let shortened = |(v, image): (&[f64], &f64)| {
                image.sqrt() <= CONFIRMED_NULL * problem.standard_norm(v)
            };
            if !suspects.iter_rows().zip(&images).all(shortened) {
                return Ok(None);
            }
            // The same pass refines them. Unequal penalties magnify whatever error is left.
            let along = context.product(pulls.view(), directions.view().t());
            let mut steps = context.product(along.view(), directions.view()).pick_columns(columns);
            steps.scale_columns(scales);
            add_scaled(null.as_mut_slice(), 1.0, steps.as_slice());
        }
        let cross = products.view().row_range(p..products.rows());
        let mut fits = context.product(cross, directions.view().t());
        let mut unexplained = Spectrum::unexplained_by(problem, &fits);
        let totals = &problem.moments.squares[p..];
        let close: Vec<usize> =
            (0..totals.len()).filter(|&t| unexplained[t] < 1e-5 * totals[t]).collect();
        if let (false, Ok(rows)) = (close.is_empty(), problem.rows("")) {
            // The difference of sums has cancelled, so take it from the residuals themselves.
            let betas = context.product(fits.pick_rows(&close).view(), directions.view());
            let (pull, squares) = rows.pull(&betas, Some(&close))?;
            let steps = context.product(pull.view(), directions.view().t());
            for (k, &t) in close.iter().enumerate() {
                add_scaled(fits.row_mut(t), 1.0, steps.row(k));
                unexplained[t] = (squares[k] - norm(steps.row(k)).powi(2)).max(0.0);
            }
        }
        Ok(Some(Scaled { eigen, directions, fits, unexplained, null }))
    }
}

/// Scales by the penalties, so that the eigenvectors are the spectrum's directions.
pub(super) fn direct(problem: &Problem<'_>) -> Result<Option<Spectrum>> {
    let (columns, p) = (varying(problem), problem.shape().features);
    let scales: Vec<f64> = columns.iter().map(|&j| problem.penalties()[j].sqrt()).collect();
    let Some(Scaled { eigen, directions, fits, unexplained, null }) =
        Scaled::new(problem, &columns, &scales)?
    else {
        return Ok(None);
    };
    let rank = directions.rows();
    let (rates, conditioning) =
        (super::reciprocals(&eigen.values[..rank]), eigen.conditioning(rank, 1.0));
    let basis = Basis::Features(directions);
    let mut spectrum =
        Spectrum::new(problem, Parts { rates, basis, fits, unexplained, conditioning })?;
    if problem.intercept != Intercept::Free {
        let means = over(&pick(&problem.means, &columns), &scales);
        let sizes = slack::sizes(problem, &columns, &scales);
        let part = slack::null_part(null.iter_rows(), &means, &sizes, conditioning.null_noise());
        let penalised = scatter(&over(&part, &scales), &columns, p);
        spectrum.set_slack(problem, Unseen { penalised, unpenalised: vec![0.0; p] });
    }
    Ok(Some(spectrum))
}

/// Scales to unit-norm columns, where the decomposition is accurate whatever their units, and
/// takes the spectrum from the square root of XᵀX that this gives.
pub(super) fn balanced(problem: &Problem<'_>) -> Result<Option<Spectrum>> {
    let columns = varying(problem);
    let norms: Vec<f64> = columns.iter().map(|&j| problem.squares()[j].sqrt()).collect();
    let Some(Scaled { eigen, fits, unexplained, null, .. }) =
        Scaled::new(problem, &columns, &norms)?
    else {
        return Ok(None);
    };
    let rank = fits.cols();
    let unit =
        Mat::from_fn(rank, columns.len(), |k, j| eigen.values[k].sqrt() * eigen.vectors[(k, j)]);
    let rows = Mat::side_by_side(rank, &[unit, fits.transposed()]);
    let conditioning = eigen.conditioning(rank, graded::lift(problem, &columns));
    let reduced = Reduced { columns, norms, rows, null: Some(null), unexplained, conditioning };
    graded::spectrum(problem, reduced).map(Some)
}
