//! The spectrum from a square root of XᵀX, for any column scales and penalty factors.

use super::null::Reflections;
use super::{Basis, CONFIRMED_NULL, Conditioning, NullMeans, Parts};
use crate::error::Result;
use crate::linalg::svd::{complement, orthogonal_rows, unit_rows, without};
use crate::linalg::vector::{
    add_scaled, add_squares, dot, norm, over, pick, scale, scatter, smallest, times,
};
use crate::linalg::{Context, Mat};
use crate::objective::{Intercept, Objective};

/// Some columns that vary.
pub(super) struct Columns {
    pub numbers: Vec<usize>,
    /// The length of the vectors that `numbers` point into.
    pub length: usize,
    pub norms: Vec<f64>,
    pub penalties: Vec<f64>,
    pub means: Vec<f64>,
    /// n = Σw.
    pub weight: f64,
    /// The part of x̄ in the null space, and its rounding along a unit null vector of the unit-norm
    /// columns, if the route can tell them.
    pub null_means: Option<(Vec<f64>, f64)>,
}

impl Columns {
    pub fn of(objective: &Objective<'_>, numbers: Vec<usize>) -> Columns {
        let summary = &objective.summary;
        Columns {
            norms: numbers.iter().map(|&j| summary.squares()[j].sqrt()).collect(),
            penalties: pick(&objective.penalties, &numbers),
            means: pick(&summary.means, &numbers),
            length: summary.shape.features,
            weight: summary.moments.weight,
            null_means: None,
            numbers,
        }
    }

    /// Splits x̄ by the right singular `vectors` of the unit-norm columns. A change δX moves the
    /// null part by δXᵀc, where Xᵀc is the rest. A far-out row puts most of x̄ along the first vector,
    /// so c is small, and the part is far more certain than the null vectors are.
    pub fn split_means(&mut self, context: &Context, vectors: &Mat, values: &[f64]) {
        let means = over(&self.means, &self.norms);
        let reach = norm(&over(&vectors.times(&means), values)) * values.first().unwrap_or(&0.0);
        let once = without(context, Mat::from_rows(means.len(), [means]), vectors);
        let part = times(without(context, once, vectors).as_slice(), &self.norms);
        let noise = 8.0 * f64::EPSILON * (reach + norm(&over(&self.sizes(), &self.norms)));
        self.null_means = Some((part, noise));
    }

    /// The least that a unit of α adds to an eigenvalue of the unit-norm Gram matrix.
    pub fn lift(&self) -> f64 {
        smallest(self.penalties.iter().zip(&self.norms).map(|(a, norm)| a / (norm * norm)))
            .min(f64::MAX)
    }

    /// |x̄| plus the standard deviation: a bound on the values that each mean was summed from.
    pub fn sizes(&self) -> Vec<f64> {
        let terms = self.means.iter().zip(&self.norms);
        terms.map(|(mean, norm)| mean.abs() + norm / self.weight.sqrt()).collect()
    }

    /// Σ(v·x̄)v over `null`, which are orthonormal null vectors written as coefficients. What
    /// rounding alone explains is left out: a large mean would magnify it.
    pub fn unseen(
        &self,
        null: impl Iterator<Item = Vec<f64>>,
        conditioning: Conditioning,
    ) -> Vec<f64> {
        let (mut sum, sizes) = (vec![0.0; self.means.len()], self.sizes());
        for mut v in null {
            let length = norm(&times(&v, &self.norms));
            let floor = conditioning.null_noise() * length;
            v.iter_mut()
                .zip(&self.norms)
                .for_each(|(v, norm)| *v *= f64::from(v.abs() * norm > floor));
            let size: f64 = v.iter().zip(&sizes).map(|(v, size)| v.abs() * size).sum();
            let (means, rounding) = match (&self.null_means, conditioning.hat_noise() * size) {
                (Some((part, noise)), plain) if noise * length < plain => (part, noise * length),
                (_, plain) => (&self.means, plain),
            };
            let along = dot(&v, means);
            if along.abs() > rounding {
                add_scaled(&mut sum, along, &v);
            }
        }
        sum
    }
}

/// The problem on unit-norm columns, with its rank decided.
pub(super) struct Reduced {
    /// Independent rows [R Z] with RᵀR = XᵀX and RᵀZ = XᵀY.
    pub rows: Mat,
    /// Orthonormal rows that span the null space of R.
    pub null: Option<Mat>,
    pub unexplained: Vec<f64>,
    pub conditioning: Conditioning,
}

/// The directions within the unpenalised columns, which ridge fits by plain least squares.
struct Unpenalised {
    /// As coefficients, with orthonormal images.
    directions: Mat,
    /// The coordinates of every column of [R Z] along those images.
    along: Mat,
    /// Orthonormal rows, over the unit-norm unpenalised columns, that X cannot see.
    null: Mat,
}

impl Unpenalised {
    /// Also projects the columns `free` out of `rows`.
    fn new(context: &Context, rows: &mut Mat, norms: &[f64], free: &[usize]) -> Result<Self> {
        let (height, floor) = (rows.rows(), 10.0 * CONFIRMED_NULL);
        let parts = [rows.pick_columns(free).transposed(), Mat::identity(free.len())];
        let (rotated, values) =
            orthogonal_rows(context, Mat::side_by_side(free.len(), &parts), height, floor)?;
        let rank = values.partition_point(|&value| value > floor).min(height);
        let images = unit_rows(&rotated, height, &values[..rank]);
        let direction = |k: usize| {
            let mut coefficients = over(&rotated.row(k)[height..], &pick(norms, free));
            scale(&mut coefficients, values[k].recip());
            scatter(&coefficients, free, norms.len())
        };
        let along = context.product(images.view(), rows.view());
        if rank > 0 {
            *rows = context.product(complement(context, &images)?.view(), rows.view());
        }
        let null =
            Mat::from_rows(free.len(), rotated.iter_rows().skip(rank).map(|row| &row[height..]));
        Ok(Unpenalised {
            directions: Mat::from_rows(norms.len(), (0..rank).map(direction)),
            along,
            null,
        })
    }

    /// The rest of the whole `null` space. Nearly dependent columns blur it, so the part within the
    /// columns `free` cannot be told by its zeros.
    fn other_null(&self, context: &Context, null: Mat, free: &[usize]) -> Result<Mat> {
        let (count, width) = (self.null.rows(), null.cols());
        if count == 0 || null.rows() == 0 {
            return Ok(null);
        }
        let shared = context.product(null.pick_columns(free).view(), self.null.view().t());
        let both = Mat::side_by_side(null.rows(), &[shared, null]);
        let (rotated, cosines) = orthogonal_rows(context, both, count, 1e-8)?;
        let others = rotated.iter_rows().skip(cosines.partition_point(|&cosine| cosine > 0.5));
        Ok(Mat::from_rows(width, others.map(|row| &row[count..])))
    }
}

/// Every column of Z gets a row of least-squares coordinates.
pub(super) fn parts(
    objective: &Objective<'_>,
    columns: &Columns,
    reduced: Reduced,
) -> Result<Parts> {
    let Reduced { mut rows, null, mut unexplained, conditioning } = reduced;
    let (context, width) = (&objective.summary.context, columns.norms.len());
    let (penalised, free): (Vec<usize>, Vec<usize>) =
        (0..width).partition(|&j| columns.penalties[j] > 0.0);
    let flat = Unpenalised::new(context, &mut rows, &columns.norms, &free)?;

    // From here on a penalised column is divided by √a, so that the penalty is a plain norm.
    let roots: Vec<f64> = penalised.iter().map(|&j| columns.penalties[j].sqrt()).collect();
    let (grades, targets) =
        (over(&pick(&columns.norms, &penalised), &roots), Vec::from_iter(width..rows.cols()));
    rows = rows.pick_columns(&[&penalised[..], &targets].concat());
    rows.scale_columns(&grades);
    let noise = conditioning.null_noise();
    let null = null.map(|null| flat.other_null(context, null, &free)).transpose()?;
    let null = null.map(|null| Reflections::new(&null.pick_columns(&penalised), &grades, noise));
    null.iter().for_each(|null| {
        (0..rows.rows()).for_each(|i| null.deflate(&mut rows.row_mut(i)[..penalised.len()]))
    });
    let (rotated, mut values) = orthogonal_rows(context, rows, penalised.len(), 0.0)?;
    // Unpenalised columns that count as dependent among themselves leave rows over.
    values.truncate(values.partition_point(|&value| value > 0.0).min(penalised.len()));
    for row in rotated.iter_rows().skip(values.len()) {
        add_squares(&mut unexplained, &row[penalised.len()..]);
    }
    let mut vectors = unit_rows(&rotated, penalised.len(), &values);
    null.iter().for_each(|null| (0..values.len()).for_each(|k| null.restore(vectors.row_mut(k))));

    // A penalised direction brings with it the unpenalised fit to it, negated.
    let mut coupling = flat.along.pick_columns(&penalised);
    coupling.scale_columns(&grades);
    let coefficients = |vector: &[f64]| {
        let mut beta = scatter(&over(vector, &roots), &penalised, width);
        add_scaled(&mut beta, -1.0, &flat.directions.transpose_times(&coupling.times(vector)));
        beta
    };
    let mut directions = flat.directions.clone();
    for (vector, value) in vectors.iter_rows().zip(&values) {
        let mut beta = coefficients(vector);
        scale(&mut beta, value.recip());
        directions.push_row(&beta);
    }
    let mut coordinates = flat.along.pick_columns(&targets);
    coordinates.append_view(
        rotated.view().row_range(0..values.len()).col_range(penalised.len()..rotated.cols()),
    );
    let mut inverse_values = vec![0.0; flat.directions.rows()];
    inverse_values.extend(values.iter().map(|value| value.powi(-2)));

    let mut unseen = NullMeans::default();
    if objective.intercept != Intercept::Free {
        unseen.penalised = match &null {
            Some(null) => columns.unseen(null.basis().map(|v| coefficients(&v)), conditioning),
            None => {
                let [mut means, sizes] = [&columns.means, &columns.sizes()]
                    .map(|all| over(&pick(all, &penalised), &roots));
                add_scaled(
                    &mut means,
                    -1.0,
                    &coupling.transpose_times(&flat.directions.times(&columns.means)),
                );
                let once = without(context, Mat::from_rows(means.len(), [means]), &vectors);
                let part = without(context, once, &vectors).into_vec();
                let is_real = norm(&over(&part, &sizes)) > noise * (part.len() as f64).sqrt()
                    || (columns.null_means.iter())
                        .any(|(part, noise)| norm(&over(part, &columns.norms)) > 4.0 * noise);
                if is_real { coefficients(&part) } else { Vec::new() }
            }
        };
        let unscaled = |v| over(&scatter(v, &free, width), &columns.norms);
        unseen.unpenalised = columns.unseen(flat.null.iter_rows().map(unscaled), conditioning);
        unseen = unseen.scattered(&columns.numbers, columns.length);
    }
    let (basis, least_squares) =
        (Basis::explicit(columns.numbers.clone(), directions), coordinates.transposed());
    Ok(Parts { inverse_values, basis, least_squares, unexplained, unseen, conditioning })
}
