//! The symmetric eigendecomposition, checked, with its measured error.

use super::vector::{distance, largest, probe};
use super::{Context, Mat, PROBE_TOLERANCE};
use crate::error::{Error, Result};

/// Eigenvalues under this many times the noise say nothing about their direction.
const RESOLVED: f64 = 1e3;

/// S = QΛQᵀ, from the largest value down.
#[derive(Default)]
pub(crate) struct Eigen {
    pub values: Vec<f64>,
    /// The rows of Qᵀ.
    pub vectors: Mat,
    /// The backward error, relative to the largest value.
    pub noise: f64,
    /// How many values stand clear of the noise.
    pub resolved: usize,
}

impl Eigen {
    pub fn new(context: &Context, matrix: &Mat) -> Result<Eigen> {
        let (size, failed) =
            (matrix.rows(), || Error::Numerical { step: "the eigendecomposition" });
        if size == 0 {
            return Ok(Eigen::default());
        }
        context.threads.check()?;
        let _stage = context.threads.stage("factoring", 0);
        let threads = context.threads.count(size.pow(3) / 8);
        let (values, vectors) = context.backend.eigen(matrix, threads).ok_or_else(failed)?;
        let (vectors, values) = vectors.sorted_by_falling(&values);

        // Libraries differ in accuracy, so measure it: ‖Sx − QΛQᵀx‖ for one x.
        let (x, top) = (probe(size), largest(values.iter().map(|value| value.abs())));
        let mut along = vectors.times(&x);
        along.iter_mut().zip(&values).for_each(|(along, value)| *along *= value);
        let gap = distance(&vectors.transpose_times(&along), &matrix.times(&x));
        if !(gap <= PROBE_TOLERANCE * top && top.is_finite() && vectors.is_orthogonal()) {
            return Err(failed());
        }
        let mut eigen =
            Eigen { values, vectors, noise: (gap / top).max(2.0 * f64::EPSILON), resolved: 0 };
        eigen.scale_noise(1.0);
        Ok(eigen)
    }

    /// For a matrix that was left by taking away one that is `factor` times as large.
    pub fn scale_noise(&mut self, factor: f64) {
        let top = largest(self.values.iter().map(|value| value.abs()));
        self.noise *= factor;
        self.resolved = self.values.partition_point(|&value| value > RESOLVED * self.noise * top);
    }
}
