//! The spectrum of wide data, which keeps the images of its directions.

use super::graded::{self, Columns, Reduced};
use super::rank::{self, RANK_FLOOR};
use super::{Basis, CONFIRMED_NULL, Conditioning, NullMeans, Parts, Spectrum};
use crate::design::Wide;
use crate::error::Result;
use crate::factor::dual::{inverse_penalties, kernel};
use crate::factor::projection::Projection;
use crate::linalg::svd::orthogonal_rows;
use crate::linalg::vector::{add_scaled, add_squares, dot, over, reciprocals, scale, times};
use crate::linalg::{Eigen, Mat};
use crate::objective::{Intercept, Objective};

/// Eigenvalues of a kernel down to this share of the greatest have several digits.
const SHARP: f64 = 1e-9;

/// From an eigendecomposition of `kernel`, which is XA⁻¹Xᵀ.
pub(crate) fn from_kernel(objective: &Objective<'_>, kernel: Mat) -> Result<Spectrum> {
    let (parts, _) = objective.summary.wide(|wide| kernel_parts(objective, wide, kernel))?;
    Spectrum::new(objective, parts)
}

/// From an SVD of the rows themselves, which an identity beside them turns into the images.
pub(crate) fn from_rows(objective: &Objective<'_>) -> Result<Spectrum> {
    let (summary, columns) = (&objective.summary, objective.summary.varying());
    let (n, t) = (summary.shape.rows, summary.shape.targets);
    let blocks = |wide: &Wide<'_>| {
        Ok([wide.columns(&columns), wide.targets().transposed(), Mat::identity(n)])
    };
    let rows = Mat::side_by_side(n, &summary.wide(blocks)?);
    let mut parts = rank::parts(objective, columns, rows, vec![0.0; t])?;
    parts.basis.images = Some(split_images(&mut parts.least_squares, t));
    Spectrum::new(objective, parts)
}

/// Keeps the coordinates of the targets, and returns those of the identity as images.
fn split_images(coordinates: &mut Mat, targets: usize) -> Mat {
    let images = Mat::from_rows(coordinates.cols(), coordinates.iter_rows().skip(targets));
    coordinates.reshape(targets, coordinates.cols());
    images.transposed()
}

/// For a few columns, the `border`, that are unpenalised or would drown the others in the kernel.
///
/// The border and the rest each get a spectrum. Their images, with the μₖ as penalties, are then the
/// columns of a problem that is nearly square.
pub(crate) fn from_bordered_kernel(
    objective: &Objective<'_>,
    border: &[usize],
) -> Result<Spectrum> {
    let (summary, context) = (&objective.summary, &objective.summary.context);
    let (p, others) = (summary.shape.features, objective.without(border.iter().copied()));
    let (edge, kernel) = (rank::parts_of(objective, border)?, kernel(&others, false)?);
    let ((rest, null), columns, y) = summary.wide(|wide| {
        Ok((kernel_parts(&others, wide, kernel)?, wide.columns(border), wide.targets()))
    })?;
    let (k, r) = (edge.inverse_values.len(), rest.inverse_values.len());
    let edge_images = context.product(columns.view(), edge.basis.directions.view().t());
    // [border | rest | Y | I] in the coordinates `vectors`, of which the first `own` are the rest's.
    let rotated = |vectors: &Mat, own: usize| {
        let identity = Mat::from_fn(vectors.rows(), r, |i, j| f64::from(i == j && i < own));
        let [x, y] =
            [edge_images.view(), y.view().t()].map(|part| context.product(vectors.view(), part));
        Mat::side_by_side(vectors.rows(), &[x, identity, y, vectors.clone()])
    };
    let mut rows = rotated(rest.basis.images.as_ref().expect("a kernel gives images"), r);

    // Rows that the rest cannot tell apart may still differ on the border.
    let mut conditioning =
        Conditioning { base: 10.0 * edge.conditioning.image_error(), ..rest.conditioning };
    let (floor, mut unexplained) = (conditioning.null_noise().max(RANK_FLOOR), vec![0.0; y.rows()]);
    let (extra, values) = orthogonal_rows(context, rotated(&null, 0), k, floor)?;
    for (i, row) in extra.iter_rows().enumerate() {
        if i < k && values[i] > floor {
            rows.push_row(row);
            conditioning.base += 4.0 * f64::EPSILON / values[i];
        } else {
            add_squares(&mut unexplained, &row[k + r..]);
        }
    }

    let both = [&edge, &rest];
    let mut means = Vec::new();
    for part in both {
        let all = Mat::from_rows(p, [summary.feature_means()]);
        means.extend(part.basis.coordinates(summary, &part.inverse_values, all)?.into_vec());
    }
    let penalties = both.map(|part| &part.inverse_values[..]).concat();
    let columns = Columns {
        numbers: (0..k + r).collect(),
        length: k + r,
        null_means: None,
        weight: summary.moments.weight,
        norms: vec![1.0; k + r],
        penalties,
        means,
    };
    let mut parts = graded::parts(
        objective,
        &columns,
        Reduced { rows, null: None, unexplained, conditioning },
    )?;

    // A mix of the two spectra's directions as coefficients, plus what neither of them sees.
    let unseen = |of: fn(&NullMeans) -> &Vec<f64>| {
        let (mut sum, mut mix) = (vec![0.0; p], of(&parts.unseen).iter().copied());
        for part in both.into_iter().filter(|_| objective.intercept != Intercept::Free) {
            let along =
                Mat::from_fn(1, part.inverse_values.len(), |_, _| mix.next().unwrap_or(0.0));
            add_scaled(
                &mut sum,
                1.0,
                part.basis.expand(summary, &part.inverse_values, along)?.as_slice(),
            );
            add_scaled(&mut sum, 1.0, of(&part.unseen));
        }
        Ok(sum)
    };
    let (penalised, unpenalised): (Result<_>, Result<_>) =
        (unseen(|u| &u.penalised), unseen(|u| &u.unpenalised));
    parts.unseen = NullMeans { penalised: penalised?, unpenalised: unpenalised? };
    parts.basis = Basis {
        directions: context
            .product(parts.basis.directions.view().col_range(0..k), edge.basis.directions.view()),
        images: Some(split_images(&mut parts.least_squares, y.rows())),
        columns: border.to_vec(),
        ..rest.basis
    };
    Spectrum::new(objective, parts)
}

/// Also returns the null vectors of the kernel, apart from √w. Unpenalised columns need a free intercept.
fn kernel_parts(
    objective: &Objective<'_>,
    wide: &Wide<'_>,
    mut kernel: Mat,
) -> Result<(Parts, Mat)> {
    let (summary, n, inverses) =
        (&objective.summary, wide.roots.len(), inverse_penalties(objective));
    let (context, projection) = (&summary.context, Projection::new(objective, wide, &mut kernel)?);
    let (flat, free) = (projection.images.rows(), n - 1 - projection.images.rows());
    // Below zero √w and Q sort last, clear of any other null vector.
    projection.deflate(&mut kernel, &wide.roots, -1.0);
    let mut eigen = Eigen::new(&summary.context, &kernel)?;
    eigen.vectors.reshape(free, n);
    if projection.removed > eigen.values[0].abs() {
        eigen.scale_noise(projection.removed / eigen.values[0].abs());
    }

    // Repeated rows give true null directions. Any other unresolved one stays, blurred: it is
    // harmless at an α well above the noise, and fails the error estimate below that.
    let is_null = |products: &[f64]| {
        let mut terms = products.iter().zip(summary.squares()).zip(&inverses);
        terms.all(|((x, square), &inverse)| {
            inverse == 0.0 || x.abs() <= CONFIRMED_NULL * square.sqrt()
        })
    };
    let mut confirmed = true;
    for top in (eigen.resolved..free).step_by(64) {
        let some = Mat::from_rows(n, eigen.vectors.iter_rows().skip(top).take(64));
        confirmed = confirmed && wide.transpose_times(&some)?.iter_rows().all(is_null);
    }
    let (rank, floor) =
        (if confirmed { eigen.resolved } else { free }, eigen.noise * eigen.values[0]);
    eigen.values.iter_mut().for_each(|value| *value = value.max(floor));

    let mut targets = wide.targets();
    let along = projection.split(context, &mut targets);
    let all = context.product(targets.view(), eigen.vectors.view().t());
    let unexplained = all.iter_rows().map(|row| dot(&row[rank..], &row[rank..])).collect();
    // Dividing x̄ by blurred values is not harmless at any α.
    let conditioning = Conditioning {
        base: 10.0 * projection.error,
        ..Conditioning::of(&eigen, rank, f64::from(objective.intercept == Intercept::Free))
    };
    let (mut inverse_values, null) = (
        reciprocals(&eigen.values[..rank]),
        Mat::from_rows(n, eigen.vectors.iter_rows().skip(rank)),
    );
    eigen.vectors.reshape(rank, n);
    // The unpenalised directions come first. Each other one brings their fit to it, negated.
    let mut others = projection.coefficients(context, Mat::zeros(rank, flat), &eigen.vectors);
    (0..rank).for_each(|k| scale(others.row_mut(k), inverse_values[k]));
    let Projection { columns, mut images, mut directions, .. } = projection;
    directions.append(&others);
    if flat == 0 {
        images = eigen.vectors
    } else {
        images.append(&eigen.vectors)
    }
    inverse_values.splice(..0, vec![0.0; flat]);
    let basis = Basis {
        images: Some(images),
        inverse_penalties: Some(inverses.clone()),
        columns,
        directions,
    };

    let mut unseen = NullMeans::default();
    if objective.intercept != Intercept::Free {
        // Each projection leaves a share of what it removed, as large as the spectrum's error.
        let mut rest = summary.feature_means().to_vec();
        for _ in 0..3 {
            let seen =
                basis.coordinates(summary, &inverse_values, Mat::from_rows(rest.len(), [&rest]))?;
            let along = Mat::from_rows(rank, [over(seen.as_slice(), &inverse_values)]);
            let removed = basis.expand(summary, &inverse_values, along)?;
            for j in (0..rest.len()).filter(|&j| inverses[j] > 0.0) {
                rest[j] -= removed[(0, j)] / inverses[j];
            }
        }
        let sizes = Columns::of(objective, (0..rest.len()).collect()).sizes();
        let [found, whole] = [&rest, &sizes].map(|v| dot(&times(v, v), &inverses).sqrt());
        scale(
            &mut rest,
            f64::from(found > 32.0 * f64::EPSILON / conditioning.least.sqrt() * whole),
        );
        unseen.penalised = times(&rest, &inverses);
    }
    let least_squares = Mat::side_by_side(all.rows(), &[along, all.keep_columns(rank)]);
    Ok((Parts { inverse_values, basis, least_squares, unexplained, unseen, conditioning }, null))
}

impl Spectrum {
    /// A kernel's spectrum with its least eigenvalues found again, from the kernel of their own
    /// directions. That says where to look for α, but gives no coefficients.
    pub fn sharpened(&self, objective: &Objective<'_>) -> Result<Spectrum> {
        let (summary, context, top) =
            (&objective.summary, &objective.summary.context, self.range().1);
        let first = self.eigenvalues().take_while(|&value| value > SHARP * top).count();
        let images = self.basis.images.as_ref().expect("a kernel gives images");
        let mut rows = summary.wide(|wide| {
            wide.transpose_times(&images.pick_rows(&Vec::from_iter(first..self.rank())))
        })?;
        rows.scale_columns(&Vec::from_iter(
            inverse_penalties(objective).iter().map(|value| value.sqrt()),
        ));
        let eigen = Eigen::new(context, &context.gram(rows.view().t()))?;
        let mut inverse_values = self.inverse_values[..first].to_vec();
        inverse_values.extend(
            eigen.values.iter().map(|value| value.max(f64::EPSILON.powi(2) / SHARP * top).recip()),
        );
        let [kept, low] =
            [0..first, first..self.rank()].map(|part| self.least_squares.view().col_range(part));
        let least_squares = Mat::side_by_side(
            kept.rows,
            &[kept.to_mat(), context.product(low, eigen.vectors.view().t())],
        );
        let (basis, unexplained) =
            (Basis::explicit(Vec::new(), Mat::zeros(self.rank(), 0)), self.unexplained.clone());
        let (unseen, conditioning) = (NullMeans::default(), self.conditioning);
        Spectrum::new(
            objective,
            Parts { inverse_values, basis, least_squares, unexplained, unseen, conditioning },
        )
    }
}
