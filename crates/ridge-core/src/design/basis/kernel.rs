//! Kernels, and the similarities of rows to some centres.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, non_negative, within_limit};
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, decay, dot, simd};
use crate::linalg::{Backend, Context, Mat, MatMut, MatRef, Write};

/// The most centres, short of all the rows: their factor and Gram matrix then take 2 GB.
const MAX_CENTRES: usize = 10_000;
/// Past this γ‖x‖², ‖x‖² + ‖z‖² − 2x·z would cancel, and a row takes its differences one by one.
const NEAR_ORIGIN: f64 = 1e3;

/// The form of a kernel k(x, z).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// exp(−γ‖x − z‖²).
    Rbf,
    /// exp(−γ‖x − z‖₁).
    Laplacian,
    /// (γ x·z + offset)^degree.
    Polynomial {
        /// The power.
        degree: f64,
        /// What is added before it is taken.
        offset: f64,
    },
    /// The features are the kernel already: column j holds the similarities to the row at place j
    /// of this list.
    Precomputed(Vec<usize>),
}

/// A kernel. What is `None` is chosen from the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// Its form.
    pub family: Family,
    /// γ.
    pub gamma: Option<f64>,
    /// How many rows, drawn at random, stand in for all of them.
    pub centres: Option<usize>,
}

impl From<Family> for Kernel {
    fn from(family: Family) -> Self {
        Kernel { family, gamma: None, centres: None }
    }
}

impl Kernel {
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        self.gamma.map(|gamma| non_negative("gamma", gamma)).transpose()?;
        match self.centres {
            Some(0) => Err(Error::parameter("the number of centres", 0.0, "at least 1")),
            Some(count) if count < rows => {
                within_limit("the centres", count, MAX_CENTRES, "use fewer")
            }
            _ => Ok(()),
        }
    }
}

/// A kernel with one of its arguments fixed at each of some points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Centres {
    pub family: Family,
    pub gamma: f64,
    /// What is taken from every row, so that distances do not cancel.
    origin: Vec<f64>,
    /// A column for each centre, less the origin.
    points: Mat,
}

impl Centres {
    pub fn new(family: &Family, gamma: f64, rows: &Mat) -> Centres {
        let is_by_distance = matches!(family, Family::Rbf | Family::Laplacian) && rows.rows() > 0;
        // One typo would take a mean far from every other row.
        let median = |j| *rows.column(j).select_nth_unstable_by(rows.rows() / 2, f64::total_cmp).1;
        let origin =
            Vec::from_iter((0..rows.cols()).map(|j| if is_by_distance { median(j) } else { 0.0 }));
        let points = Mat::from_fn(rows.cols(), rows.rows(), |j, i| rows[(i, j)] - origin[j]);
        Centres { family: family.clone(), gamma, origin, points }
    }

    /// The γ at which a typical pair of `rows` has an exponent of 1, or a product of about 1.
    pub fn typical_gamma(family: &Family, rows: &Mat) -> f64 {
        let size = |(a, b): (&[f64], &[f64])| -> f64 {
            match family {
                Family::Rbf => a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum(),
                Family::Laplacian => a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum(),
                _ => dot(a, a),
            }
        };
        let pairs = (1..8).flat_map(|step| rows.iter_rows().zip(rows.iter_rows().skip(step)));
        let mut sizes = Vec::from_iter(pairs.map(size).filter(|size| size.is_normal()));
        sizes.sort_unstable_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).map_or(1.0, |median| median.recip())
    }

    pub fn len(&self) -> usize {
        self.points.cols()
    }

    /// The columns that a row must have, if the parts agree on that.
    pub fn inputs(&self) -> Option<usize> {
        Some(self.origin.len()).filter(|&inputs| inputs == self.points.rows())
    }

    /// Writes the similarities of each of `rows` to a row of `out`, on this thread.
    pub fn fill(&self, backend: Option<&dyn Backend>, rows: MatRef<'_>, out: &mut [f64]) {
        let (count, gamma, mut rows) = (self.len(), self.gamma, rows.to_mat());
        (0..rows.rows()).for_each(|i| add_scaled(rows.row_mut(i), -1.0, &self.origin));
        let backend = backend.filter(|_| self.family != Family::Laplacian && rows.cols() > 4);
        if let Some(backend) = backend {
            let out = MatMut { values: out, rows: rows.rows(), cols: count, stride: count };
            backend.product(out, Write::Replace, rows.view(), self.points.view(), 1);
        }
        let squares = if backend.is_some() { self.points.column_squares() } else { Vec::new() };
        simd(
            #[inline(always)]
            || {
                for (row, out) in rows.iter_rows().zip(out.chunks_mut(count)) {
                    match (&self.family, backend) {
                        (Family::Rbf, Some(_)) if gamma * dot(row, row) <= NEAR_ORIGIN => {
                            let own = dot(row, row);
                            out.iter_mut()
                                .zip(&squares)
                                .for_each(|(out, other)| *out = own + other - 2.0 * *out);
                        }
                        (Family::Rbf, _) => self.sum(row, out, |x, z| (x - z) * (x - z)),
                        (_, Some(_)) => {}
                        (Family::Laplacian, _) => self.sum(row, out, |x, z| (x - z).abs()),
                        _ => self.sum(row, out, |x, z| x * z),
                    }
                    match self.family {
                        Family::Polynomial { degree, offset } if degree.fract() == 0.0 => {
                            out.iter_mut()
                                .for_each(|out| *out = (gamma * *out + offset).powi(degree as i32));
                        }
                        Family::Polynomial { degree, offset } => {
                            out.iter_mut()
                                .for_each(|out| *out = (gamma * *out + offset).powf(degree));
                        }
                        _ => {
                            for out in out {
                                *out = decay(gamma * *out);
                            }
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn sum(&self, row: &[f64], out: &mut [f64], term: impl Fn(f64, f64) -> f64) {
        out.fill(0.0);
        for (&x, points) in row.iter().zip(self.points.iter_rows()) {
            for (out, &z) in out.iter_mut().zip(points) {
                *out += term(x, z);
            }
        }
    }

    /// The similarities of all the `rows`.
    pub fn matrix(&self, context: &Context, rows: &Mat) -> Result<Mat> {
        context.threads.make_rows((rows.rows(), self.len()), self.len(), |range, out| {
            self.fill(Some(&*context.backend), rows.view().row_range(range), out);
        })
    }

    /// The factor that turns similarities into features on which ‖β‖ is the kernel's own norm, from
    /// those `among` the centres. Centres that nearly coincide need a little on the diagonal.
    pub fn whitener(context: &Context, among: &Mat) -> Result<Factor> {
        let size = among.rows();
        let mean = (0..size).map(|j| among[(j, j)]).sum::<f64>() / size as f64;
        let factor =
            |share: f64| Factor::cholesky(context, among, &vec![(share * mean).max(1e-200); size]);
        [1e-10, 1e-8, 1e-6].into_iter().find_map(factor).ok_or(Error::Kernel)
    }
}
