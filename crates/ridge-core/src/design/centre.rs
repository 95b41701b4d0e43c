//! The means that rows are centred on.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::data::{Shift, Sparse};
use crate::linalg::double::Double;
use crate::linalg::vector::{dot, simd};

/// The means of [X Y], each as the sum of a value from the data and a small offset.
///
/// One `f64` would round a mean of 1e9 by 1e-7, however small the spread around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Centre {
    pub origin: Vec<f64>,
    pub offset: Vec<f64>,
}

impl Centre {
    pub fn zeros(columns: usize) -> Centre {
        Centre { origin: vec![0.0; columns], offset: vec![0.0; columns] }
    }

    pub fn shift(&self, columns: Range<usize>) -> Shift<'_> {
        Shift { origin: &self.origin[columns.clone()], offset: &self.offset[columns] }
    }

    pub fn means(&self) -> Vec<f64> {
        self.origin.iter().zip(&self.offset).map(|(origin, offset)| origin + offset).collect()
    }

    /// These means less those of `other`.
    pub fn less(&self, other: &Centre) -> Vec<f64> {
        let gap =
            |j: usize| (self.origin[j] - other.origin[j]) + (self.offset[j] - other.offset[j]);
        (0..self.origin.len()).map(gap).collect()
    }

    /// ȳ − intercept − x̄·β: the mean residual, without cancellation.
    pub fn misfit(&self, target: usize, intercept: f64, beta: &[f64]) -> f64 {
        let (p, Shift { origin, offset }) = (beta.len(), self.shift(0..beta.len()));
        let fit = simd(
            #[inline(always)]
            || Double::dot(origin, beta).plus(dot(offset, beta)).plus(intercept),
        );
        -fit.plus(-self.origin[p + target]).plus(-self.offset[p + target]).value()
    }
}

/// Centring for a sparse matrix: X − 1x̄ᵀ is `shifted`, or else X itself, less 1·`mean`ᵀ.
pub(crate) struct SparseCentre {
    shifted: Option<Sparse<'static>>,
    pub mean: Vec<f64>,
}

impl SparseCentre {
    /// A column whose mean dwarfs its spread would cancel if centred implicitly. It has few
    /// zeros anyway, so it is centred in a copy.
    pub fn new(x: &Sparse<'_>, centre: &Centre, variance: impl Fn(usize) -> f64) -> Self {
        let mut mean = centre.means();
        mean.truncate(x.cols());
        let explicit: Vec<usize> =
            (0..x.cols()).filter(|&j| mean[j] * mean[j] > 16.0 * variance(j)).collect();
        explicit.iter().for_each(|&j| mean[j] = 0.0);
        let shifted = (!explicit.is_empty()).then(|| {
            // Repeats are summed in this order, which gives (x − origin) − offset.
            Sparse::from_rows(x.rows(), x.cols(), |i, row| {
                row.extend(x.entries(i));
                row.extend(explicit.iter().map(|&j| (j, -centre.origin[j])));
                row.extend(explicit.iter().map(|&j| (j, -centre.offset[j])));
            })
        });
        SparseCentre { shifted, mean }
    }

    pub fn matrix<'a>(&'a self, original: &'a Sparse<'a>) -> &'a Sparse<'a> {
        self.shifted.as_ref().unwrap_or(original)
    }
}
