//! The spectrum from a square root of XᵀX, for any column scales and penalty factors.

use super::gram::CONFIRMED_NULL;
use super::slack::{self, Unseen};
use super::{Basis, Conditioning, Parts, Spectrum};
use crate::context::Context;
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::orthogonal::{complement, orthogonal_rows, unit_rows, without};
use crate::linalg::vector::{add_scaled, dot, norm, over, pick, scale, scatter, smallest, times};
use crate::problem::{Intercept, Problem};

/// The problem on its varying columns, each divided by its norm, with its rank decided.
pub(super) struct Reduced {
    pub columns: Vec<usize>,
    pub norms: Vec<f64>,
    /// Independent rows [R Z] with RᵀR = XᵀX and RᵀZ = XᵀY.
    pub rows: Mat,
    /// Orthonormal rows that span the null space of R.
    pub null: Option<Mat>,
    pub unexplained: Vec<f64>,
    pub conditioning: Conditioning,
}

/// The least that a unit of α adds to an eigenvalue of the unit-norm Gram matrix.
pub(super) fn lift(problem: &Problem<'_>, columns: &[usize]) -> f64 {
    smallest(columns.iter().map(|&j| problem.penalties()[j] / problem.squares()[j])).min(f64::MAX)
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
    /// Also projects these columns out of `reduced.rows`.
    fn new(problem: &Problem<'_>, reduced: &mut Reduced, free: &[usize]) -> Result<Self> {
        let (context, height, p) =
            (&problem.context, reduced.rows.rows(), problem.shape().features);
        let parts = [reduced.rows.pick_columns(free).transposed(), Mat::identity(free.len())];
        let floor = 10.0 * CONFIRMED_NULL;
        let (rows, values) =
            orthogonal_rows(context, &Mat::side_by_side(free.len(), &parts), height, floor)?;
        let rank = values.partition_point(|&value| value > floor).min(height);
        let images = unit_rows(&rows, height, &values[..rank]);
        let (at, norms): (Vec<usize>, Vec<f64>) =
            free.iter().map(|&j| (reduced.columns[j], reduced.norms[j])).unzip();
        let direction = |k: usize| {
            let mut coefficients = over(&rows.row(k)[height..], &norms);
            scale(&mut coefficients, values[k].recip());
            scatter(&coefficients, &at, p)
        };
        let along = context.product(images.view(), reduced.rows.view());
        if rank > 0 {
            reduced.rows =
                context.product(complement(context, &images)?.view(), reduced.rows.view());
        }
        let null =
            Mat::from_rows(free.len(), rows.iter_rows().skip(rank).map(|row| &row[height..]));
        Ok(Unpenalised { directions: Mat::from_rows(p, (0..rank).map(direction)), along, null })
    }
}

pub(super) fn spectrum(problem: &Problem<'_>, mut reduced: Reduced) -> Result<Spectrum> {
    let (context, shape, penalties) = (&problem.context, problem.shape(), problem.penalties());
    let width = reduced.columns.len();
    let (held, free): (Vec<usize>, Vec<usize>) =
        (0..width).partition(|&j| penalties[reduced.columns[j]] > 0.0);
    let flat = Unpenalised::new(problem, &mut reduced, &free)?;
    let Reduced { columns, norms, rows, null, unexplained, conditioning } = reduced;

    // From here on a penalised column is divided by √a, so that the penalty is a plain norm.
    let at: Vec<usize> = held.iter().map(|&j| columns[j]).collect();
    let roots: Vec<f64> = at.iter().map(|&j| penalties[j].sqrt()).collect();
    let grades = over(&pick(&norms, &held), &roots);
    let targets: Vec<usize> = (width..width + shape.targets).collect();
    let mut scaled = rows.pick_columns(&[&held[..], &targets].concat());
    scaled.scale_columns(&grades);
    let (rotated, mut values) = orthogonal_rows(context, &scaled, held.len(), 0.0)?;
    values.truncate(held.len());
    let mut vectors = unit_rows(&rotated, held.len(), &values);
    let noise = conditioning.null_noise();
    let null = null
        .map(|null| scaled_null(context, null.pick_columns(&held), &grades, noise))
        .transpose()?;
    if let Some(null) = &null {
        vectors = without(context, vectors, null);
    }

    // A penalised direction drags along the unpenalised fit to it.
    let mut dragged = flat.along.pick_columns(&held);
    dragged.scale_columns(&grades);
    let coefficients = |vector: &[f64]| {
        let mut beta = scatter(&over(vector, &roots), &at, shape.features);
        for (direction, along) in flat.directions.iter_rows().zip(dragged.iter_rows()) {
            add_scaled(&mut beta, -dot(along, vector), direction);
        }
        beta
    };
    let mut basis = flat.directions.clone();
    for (vector, value) in vectors.iter_rows().zip(&values) {
        let mut beta = coefficients(vector);
        scale(&mut beta, value.recip());
        basis.push_row(&beta);
    }
    let mut fits = flat.along.pick_columns(&targets);
    fits.append(&Mat::from_rows(
        shape.targets,
        rotated.iter_rows().take(values.len()).map(|row| &row[held.len()..]),
    ));
    let mut rates = vec![0.0; flat.directions.rows()];
    rates.extend(values.iter().map(|value| value.powi(-2)));
    let (basis, fits) = (Basis::Features(basis), fits.transposed());
    let mut spectrum =
        Spectrum::new(problem, Parts { rates, basis, fits, unexplained, conditioning })?;
    if problem.intercept == Intercept::Free {
        return Ok(spectrum);
    }

    let mut means = over(&pick(&problem.means, &at), &roots);
    dragged
        .iter_rows()
        .zip(&spectrum.means)
        .for_each(|(along, &m)| add_scaled(&mut means, -m, along));
    let sizes = slack::sizes(problem, &at, &roots);
    let part = match &null {
        Some(null) => slack::null_part(null.iter_rows(), &means, &sizes, noise),
        None => {
            let once = without(context, Mat::from_rows(means.len(), [means]), &vectors);
            let mut part = without(context, once, &vectors).into_vec();
            let real = norm(&over(&part, &sizes)) > noise * (part.len() as f64).sqrt();
            scale(&mut part, f64::from(real));
            part
        }
    };
    let (at, norms): (Vec<usize>, Vec<f64>) = free.iter().map(|&j| (columns[j], norms[j])).unzip();
    let (means, sizes) =
        (over(&pick(&problem.means, &at), &norms), slack::sizes(problem, &at, &norms));
    let flat_part = over(&slack::null_part(flat.null.iter_rows(), &means, &sizes, noise), &norms);
    let unseen = Unseen {
        penalised: coefficients(&part),
        unpenalised: scatter(&flat_part, &at, shape.features),
    };
    spectrum.set_slack(problem, unseen);
    Ok(spectrum)
}

/// An orthonormal basis of the null space after each column is multiplied by its grade.
///
/// Rounding leaves a trace of every column in a null vector, and dividing by a tiny grade would
/// blow that up. So columns that take no real part are zeroed first.
fn scaled_null(context: &Context, mut null: Mat, grades: &[f64], noise: f64) -> Result<Mat> {
    let width = grades.len();
    let involved: Vec<f64> = (0..width).map(|j| f64::from(norm(&null.column(j)) > noise)).collect();
    null.scale_columns(&involved);
    // Null vectors within the unpenalised columns have nothing left here.
    let (mut rows, values) = orthogonal_rows(context, &null, width, noise)?;
    rows.reshape(values.partition_point(|&value| value > 100.0 * noise), width);
    rows.scale_columns(&times(&involved, &super::reciprocals(grades)));
    let (rows, values) = orthogonal_rows(context, &rows, width, 0.0)?;
    Ok(unit_rows(&rows, width, &values))
}
