//! The spectrum from the R factor, which resolves directions that XᵀX has squared away.

use super::graded::{self, Reduced};
use super::{Conditioning, Spectrum, reciprocals, varying};
use crate::error::{Error, Result};
use crate::linalg::orthogonal::{complement, orthogonal_rows, unit_rows};
use crate::linalg::vector::largest;
use crate::problem::Problem;

/// On unit-norm columns, a singular value under this is the rounding of the factorisation.
const RANK_FLOOR: f64 = 2e-13;
/// The most cells of a wide sparse matrix that may be made dense for its R factor.
const MAX_DENSE_CELLS: usize = 1 << 24;

pub(super) fn spectrum(problem: &Problem<'_>) -> Result<Spectrum> {
    let (context, shape) = (&problem.context, problem.shape());
    if shape.sparse && shape.wide && shape.rows * shape.features > MAX_DENSE_CELLS {
        let because = "for wide sparse data that is ill-conditioned or has unpenalised columns";
        return Err(Error::NoSpectrum { what: "this request", because });
    }
    let (root, columns, p) = (problem.full_root()?, varying(problem), shape.features);
    let width = columns.len();
    let norms: Vec<f64> = columns.iter().map(|&j| problem.squares()[j].sqrt()).collect();
    let kept: Vec<usize> = columns.iter().copied().chain(p..p + shape.targets).collect();
    let mut unit = root.rows.pick_columns(&kept);
    unit.scale_columns(&reciprocals(&norms));
    let (mut rows, values) = orthogonal_rows(context, &unit, width, RANK_FLOOR)?;
    let floor = RANK_FLOOR * values.first().map_or(1.0, |top| top.max(1.0));
    let rank = values.partition_point(|&value| value > floor).min(shape.rows - 1).min(width);

    let mut unexplained = root.rest.clone();
    for row in rows.iter_rows().skip(rank) {
        unexplained.iter_mut().zip(&row[width..]).for_each(|(sum, z)| *sum += z * z);
    }
    rows.reshape(rank, rows.cols());
    // The null space of wide data is too large to list.
    let listed = width <= 2 * rank + 64;
    let null = listed.then(|| complement(context, &unit_rows(&rows, width, &values[..rank])));

    let (top, bottom) = if rank == 0 { (1.0, 1.0) } else { (values[0], values[rank - 1]) };
    let shares =
        unexplained.iter().zip(&problem.moments.squares[p..]).map(|(rest, all)| rest / all);
    let conditioning = Conditioning {
        noise: 2.0 * f64::EPSILON,
        least: (bottom / top).powi(2),
        lift: graded::lift(problem, &columns) / (top * top),
        residual: Some(largest(shares).min(1.0).sqrt()),
    };
    let null = null.transpose()?;
    graded::spectrum(problem, Reduced { columns, norms, rows, null, unexplained, conditioning })
}
