//! The spectrum from a factor of X itself, which resolves directions that XᵀX has squared away.

use super::graded::{self, Columns, Reduced};
use super::{Conditioning, Parts, Spectrum};
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::svd::{complement, orthogonal_rows, unit_rows};
use crate::linalg::vector::{add_squares, largest, reciprocals};
use crate::objective::{Intercept, Objective};

/// On unit-norm columns, a singular value under this is the rounding of the factorisation.
pub(super) const RANK_FLOOR: f64 = 2e-13;

/// From the R factor.
pub(crate) fn from_root(objective: &Objective<'_>) -> Result<Spectrum> {
    let (summary, columns) = (&objective.summary, objective.summary.varying());
    let root = summary.root()?;
    let kept: Vec<usize> =
        columns.iter().copied().chain(summary.shape.features..root.rows.cols()).collect();
    let rows = root.rows.pick_columns(&kept);
    Spectrum::new(objective, parts(objective, columns, rows, root.rest.clone())?)
}

/// The spectrum of a few varying `columns` alone, for no target.
pub(crate) fn of_columns(objective: &Objective<'_>, columns: &[usize]) -> Result<Spectrum> {
    Spectrum::new(objective, parts_of(objective, columns)?)
}

/// Coefficients on a few varying `columns` whose images are an orthonormal basis of them, and the
/// error of those images.
pub(crate) fn orthonormal(objective: &Objective<'_>, columns: &[usize]) -> Result<(Mat, f64)> {
    let Parts { basis, conditioning, .. } = parts_of(objective, columns)?;
    Ok((basis.directions, conditioning.image_error()))
}

pub(super) fn parts_of(objective: &Objective<'_>, columns: &[usize]) -> Result<Parts> {
    let rows =
        if columns.is_empty() { Mat::default() } else { objective.summary.root_of(columns)? };
    parts(objective, columns.to_vec(), rows, Vec::new())
}

/// `rows` is [R Z] over `columns`, then the targets, then anything else to carry along.
/// `unexplained` is what each target has beyond them.
pub(super) fn parts(
    objective: &Objective<'_>,
    columns: Vec<usize>,
    mut rows: Mat,
    mut unexplained: Vec<f64>,
) -> Result<Parts> {
    let (summary, context, width) = (&objective.summary, &objective.summary.context, columns.len());
    let mut columns = Columns::of(objective, columns);
    rows.scale_columns(&reciprocals(&columns.norms));
    let (mut rows, values) = orthogonal_rows(context, rows, width, RANK_FLOOR)?;
    let floor = RANK_FLOOR * values.first().map_or(1.0, |top| top.max(1.0));
    let rank =
        values.partition_point(|&value| value > floor).min(summary.shape.rows - 1).min(width);
    for row in rows.iter_rows().skip(rank) {
        add_squares(&mut unexplained, &row[width..]);
    }
    rows.reshape(rank, rows.cols());
    // The null space of wide data is too large to list.
    let listed = width <= 2 * rank + 64;
    let vectors = || unit_rows(&rows, width, &values[..rank]);
    let null = listed.then(|| complement(context, &vectors())).transpose()?;
    if objective.intercept != Intercept::Free && rank < width {
        columns.split_means(context, &vectors(), &values[..rank]);
    }

    let (top, bottom) = if rank == 0 { (1.0, 1.0) } else { (values[0], values[rank - 1]) };
    let shares = unexplained.iter().zip(summary.target_squares()).map(|(rest, all)| rest / all);
    let conditioning = Conditioning {
        noise: 2.0 * f64::EPSILON,
        least: (bottom / top).powi(2),
        lift: columns.lift() / (top * top),
        residual: Some(largest(shares).min(1.0).sqrt()),
        base: 0.0,
    };
    graded::parts(objective, &columns, Reduced { rows, null, unexplained, conditioning })
}
