//! One factorisation that serves every α.
//!
//! Its directions vₖ satisfy vⱼᵀXᵀXvₖ = δⱼₖ and vⱼᵀAvₖ = μₖδⱼₖ, so along each one ridge keeps the
//! fraction 1/(1 + αμₖ) of the least-squares fit. Directions that X cannot see are left out.

mod basis;
mod conditioning;
mod constant;
mod graded;
mod gram;
mod null;
mod rank;
mod shrinkage;
mod wide;

use basis::Basis;
use conditioning::Conditioning;
pub(crate) use constant::ConstantFit;
use constant::NullMeans;
pub(crate) use gram::{from_balanced_gram, from_gram};
pub(crate) use rank::{from_root, of_columns, orthonormal};
pub(crate) use shrinkage::Shrinkage;
pub(crate) use wide::{from_bordered_kernel, from_kernel, from_rows};

use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::{largest, smallest};
use crate::objective::Objective;

/// A direction is null when X, with unit-norm columns, shortens it to this.
const CONFIRMED_NULL: f64 = 1e-12;

#[derive(Clone)]
pub(crate) struct Spectrum {
    /// μₖ: the reciprocal of an eigenvalue, or 0 along unpenalised columns.
    pub inverse_values: Vec<f64>,
    basis: Basis,
    /// The least-squares coordinates vₖᵀXᵀy, a row for each target.
    pub least_squares: Mat,
    /// The least-squares residual sum for each target.
    pub unexplained: Vec<f64>,
    /// vₖ·x̄.
    pub means: Vec<f64>,
    pub constant: ConstantFit,
    pub conditioning: Conditioning,
    /// n = Σw.
    pub weight: f64,
    /// The rows with a weight above 0.
    pub count: usize,
    pub target_means: Vec<f64>,
}

/// The parts of a spectrum that each route computes in its own way.
struct Parts {
    inverse_values: Vec<f64>,
    basis: Basis,
    least_squares: Mat,
    unexplained: Vec<f64>,
    unseen: NullMeans,
    conditioning: Conditioning,
}

impl Spectrum {
    fn new(objective: &Objective<'_>, parts: Parts) -> Result<Spectrum> {
        let Parts { inverse_values, basis, least_squares, mut unexplained, unseen, conditioning } =
            parts;
        if !(least_squares.is_finite() && inverse_values.iter().all(|value| value.is_finite())) {
            return Err(Error::Numerical { step: "the spectrum" });
        }
        let (summary, count) = (&objective.summary, objective.summary.moments.count);
        if inverse_values.len() + 1 >= count {
            unexplained.fill(0.0);
        }
        let means = Mat::from_rows(summary.shape.features, [summary.feature_means()]);
        Ok(Spectrum {
            means: basis.coordinates(summary, &inverse_values, means)?.into_vec(),
            constant: ConstantFit::new(objective, unseen),
            inverse_values,
            basis,
            least_squares,
            unexplained,
            conditioning,
            weight: summary.moments.weight,
            count,
            target_means: summary.target_means().to_vec(),
        })
    }

    pub fn rank(&self) -> usize {
        self.inverse_values.len()
    }

    /// Whether least squares fits every row exactly.
    pub fn is_saturated(&self) -> bool {
        self.rank() + 1 >= self.count
    }

    /// The number of directions, the intercept among them, that no penalty holds.
    pub fn unpenalised(&self) -> usize {
        self.rank() - self.eigenvalues().count() + usize::from(self.constant.cost == 0.0)
    }

    /// The values of α at which shrinkage is half, from the greatest down.
    pub fn eigenvalues(&self) -> impl Iterator<Item = f64> {
        self.inverse_values.iter().filter(|&&mu| mu > 0.0).map(|mu| mu.recip())
    }

    /// The least and the greatest α at which something shrinks by half. That includes a penalised
    /// or absent intercept giving way.
    pub fn range(&self) -> (f64, f64) {
        let terms = self.inverse_values.iter().zip(&self.means).filter(|(mu, _)| **mu > 0.0);
        let level = match self.constant.cost {
            0.0 => 0.0,
            cost => self.weight * (terms.map(|(mu, m)| m * m / mu).sum::<f64>() + cost.recip()),
        };
        match self.eigenvalues().next() {
            Some(_) => (smallest(self.eigenvalues()), largest(self.eigenvalues()).max(level)),
            None => (self.weight, self.weight.max(level)),
        }
    }
}
