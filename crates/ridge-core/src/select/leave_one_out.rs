//! Exact leave-one-out for a whole grid: the held-out error of a row is e/(1 − h).
//!
//! A row whose least-squares leverage h₀ is near 1 is pivotal: 1 − h₀ and e₀ have cancelled, and
//! are found again from the other rows. Since H is a projection, and He₀ = 0,
//!
//! ```text
//! h₀ᵢ(1 − h₀ᵢ) = Σⱼ≠ᵢ Hᵢⱼ²          h₀ᵢ e₀ᵢ = −Σⱼ≠ᵢ Hᵢⱼ e₀ⱼ
//! ```
//!
//! Where even those are in doubt, and the data is small, the row is left out for real.

use super::sweep::{Lane, Sweep};
use super::{Losses, Request, score_solutions};
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, largest, smallest};
use crate::moments::Moments;
use crate::pass::{Projected, Source};
use crate::problem::{Objective, Problem};
use crate::solver::{Auto, Case};

/// A row is pivotal when 1 − h₀ is under this.
const PIVOTAL: f64 = 1e-4;
/// The same for small data, where a second pass costs next to nothing.
const SMALL_PIVOTAL: f64 = 0.05;
/// Data is small when refitting for every row that can be pivotal takes at most this many products.
const REFIT_PRODUCTS: usize = 20_000_000;

/// The losses of all the problem's rows.
pub(crate) fn leave_one_out(problem: &Problem<'_>, request: Request<'_>) -> Result<Losses> {
    let (shape, alpha) = (problem.shape(), smallest(request.alphas.iter().copied()));
    let spectrum = problem.scoring_spectrum(alpha)?;
    let sweep = Sweep::new(problem, spectrum, request);
    let depth = shape.side() + shape.targets * request.alphas.len();
    let sizes = [spectrum.rank() + 1, shape.rows, shape.features, depth];
    let mut scorer = Scorer::without_refits(&sweep);
    if sizes.into_iter().fold(1, usize::saturating_mul) <= REFIT_PRODUCTS && shape.rows > 1 {
        let conditioning = spectrum.conditioning;
        let error = if spectrum.has_images() {
            conditioning.error(alpha)
        } else {
            conditioning.image_error()
        };
        (scorer.pivotal, scorer.doubtful) = (SMALL_PIVOTAL, (error / problem.tolerance).powi(2));
    }
    let start = || (sweep.lane(), (Vec::new(), Vec::new()));
    let lanes =
        spectrum.fold_rows(problem, sweep.work(), start, |(lane, (pivotal, doubtful)), rows| {
            pivotal.extend(scorer.ordinary(lane, rows, doubtful));
            Ok(())
        })?;
    let (mut lanes, (pivotal, doubtful)): (Vec<_>, (Vec<_>, Vec<_>)) = lanes.into_iter().unzip();
    let mut doubtful = doubtful.concat();
    if let Some(pivotal) = pivotal.into_iter().flatten().reduce(Projected::joined) {
        let lane = &mut lanes[0];
        recompute(problem, &sweep, lane, &pivotal)?;
        doubtful.extend(scorer.pivotal(lane, &pivotal, spectrum.conditioning.hat_noise().powi(2)));
    }
    let refits: Result<Vec<_>> =
        doubtful.into_iter().map(|row| refit(problem, request, row)).collect();
    Losses::total(lanes.into_iter().map(Lane::into_losses).chain(refits?))
}

/// The losses of `part`, some of the rows that `problem` was summed from. The other rows are out
/// of reach, so a pivotal row keeps its plain 1 − h₀ unless that is noise.
pub(crate) fn leave_one_out_part(
    problem: &Problem<'_>,
    request: Request<'_>,
    part: &Source<'_>,
) -> Result<Losses> {
    let spectrum = problem.scoring_spectrum(0.0)?;
    let (sweep, directions) =
        (Sweep::new(problem, spectrum, request), spectrum.directions(problem)?);
    let scorer = Scorer::without_refits(&sweep);
    let lanes = problem.centred(part).project(
        &directions,
        sweep.work(),
        || sweep.lane(),
        |lane, rows| {
            if let Some(pivotal) = scorer.ordinary(lane, rows, &mut Vec::new()) {
                sweep.least_squares(lane, &pivotal);
                scorer.pivotal(lane, &pivotal, spectrum.conditioning.hat_noise());
            }
            Ok(())
        },
    )?;
    Losses::total(lanes.into_iter().map(Lane::into_losses))
}

/// Sorts rows by how their held-out error must be found.
struct Scorer<'a> {
    sweep: &'a Sweep<'a>,
    /// The 1 − h₀ under which a row is pivotal.
    pivotal: f64,
    /// A pivotal row's relative error is that of H over the root of its freedom. Under this much
    /// freedom it is refitted.
    doubtful: f64,
}

impl<'a> Scorer<'a> {
    fn without_refits(sweep: &'a Sweep<'a>) -> Self {
        Scorer { sweep, pivotal: PIVOTAL, doubtful: 0.0 }
    }

    /// Scores what can be scored at once, and returns the pivotal rows.
    fn ordinary(
        &self,
        lane: &mut Lane<'_>,
        rows: &Projected,
        doubtful: &mut Vec<usize>,
    ) -> Option<Projected> {
        self.sweep.least_squares(lane, rows);
        if self.sweep.spectrum.is_saturated() {
            doubtful.extend(self.pivotal(lane, rows, f64::INFINITY));
            return None;
        }
        if lane.gaps.iter().all(|&gap| gap >= self.pivotal) {
            self.sweep.score(lane, rows);
            return None;
        }
        let (ordinary, pivotal): (Vec<usize>, Vec<usize>) =
            (0..lane.gaps.len()).partition(|&i| lane.gaps[i] >= self.pivotal);
        lane.keep(&ordinary);
        self.sweep.score(lane, &rows.pick(&ordinary));
        Some(rows.pick(&pivotal))
    }

    /// Scores pivotal rows, and returns the source rows of those that need a refit.
    ///
    /// A row with 1 − h₀ up to `zero` is fitted exactly by least squares. It is left out if the
    /// penalty has no hold on that fit, since then no α can predict it.
    fn pivotal(&self, lane: &mut Lane<'_>, rows: &Projected, zero: f64) -> Vec<usize> {
        let (spectrum, mut scored, mut doubtful) = (self.sweep.spectrum, Vec::new(), Vec::new());
        let steepest = largest(spectrum.rates.iter().copied()).max(f64::MIN_POSITIVE);
        for (i, z) in rows.z.iter_rows().enumerate() {
            let mut freedom = lane.gaps[i];
            if freedom <= zero {
                lane.gaps[i] = 0.0;
                lane.residuals.row_mut(i).fill(0.0);
                if rows.weights[i] * self.hold(z) <= spectrum.conditioning.hat_noise().powi(2) {
                    lane.tally.losses.unscored += 1;
                    continue;
                }
                let terms = z.iter().zip(&spectrum.rates).map(|(z, rate)| z * z * rate);
                freedom = rows.weights[i] * terms.sum::<f64>() / steepest;
            }
            if freedom < self.doubtful {
                doubtful.push(rows.source_rows[i]);
            } else {
                scored.push(i);
            }
        }
        if scored.len() == rows.weights.len() {
            self.sweep.score(lane, rows);
        } else {
            lane.keep(&scored);
            self.sweep.score(lane, &rows.pick(&scored));
        }
        doubtful
    }

    /// The part of a row's leverage that a penalty can take away.
    fn hold(&self, z: &[f64]) -> f64 {
        let (spectrum, share) = (self.sweep.spectrum, self.sweep.spectrum.weight.recip());
        let slopes: f64 =
            z.iter().zip(&spectrum.rates).map(|(z, &rate)| f64::from(rate > 0.0) * z * z).sum();
        if !self.sweep.is_pinned() {
            return slopes;
        }
        slopes
            + (share - dot(z, &spectrum.means)).powi(2)
                / (share + dot(&spectrum.means, &spectrum.means))
    }
}

/// The losses of one row, from a fit to the others with the same penalties.
fn refit(problem: &Problem<'_>, request: Request<'_>, row: usize) -> Result<Losses> {
    let source = problem.rows("leave-one-out")?.source;
    let others = source.subset(move |other| f64::from(other != row))?;
    let moments = Moments::scan(&problem.context, &others, problem.shape().gram_depth())?;
    let factors = Some(problem.penalties().to_vec());
    let objective = Objective { intercept: problem.intercept, factors, ..Objective::default() };
    let mut training = Problem::new(problem.context.clone(), &objective, Some(others), moments)?;
    training.polish = false;
    let solutions =
        training.solve_checked(&Auto, &Case::grid(problem.shape().targets, request.alphas))?;
    let held_out = source.subset(move |other| f64::from(other == row))?;
    score_solutions(&training, &held_out, &solutions, request)
}

/// Sets the lane's 1 − h₀ and e₀ for `pivotal` from a second pass.
fn recompute(
    problem: &Problem<'_>,
    sweep: &Sweep<'_>,
    lane: &mut Lane<'_>,
    pivotal: &Projected,
) -> Result<()> {
    let (spectrum, serial) = (sweep.spectrum, problem.context.serial());
    let (count, targets) = (pivotal.weights.len(), pivotal.y.cols());
    let start = || (sweep.lane(), vec![0.0; count], Mat::zeros(count, targets));
    let work = (2 * count * (spectrum.rank() + targets), count);
    let parts = spectrum.fold_rows(problem, work, start, |(lane, squares, pulls), rows| {
        sweep.least_squares(lane, rows);
        let mut hat = serial.product(pivotal.z.view(), rows.z.view().t());
        for (i, squares) in squares.iter_mut().enumerate() {
            for (j, cell) in hat.row_mut(i).iter_mut().enumerate() {
                let other = rows.source_rows[j] != pivotal.source_rows[i];
                let unweighted = if other { *cell + spectrum.weight.recip() } else { 0.0 };
                *cell = unweighted * rows.weights[j];
                *squares += *cell * unweighted * pivotal.weights[i];
            }
        }
        add_scaled(
            pulls.as_mut_slice(),
            1.0,
            serial.product(hat.view(), lane.residuals.view()).as_slice(),
        );
        Ok(())
    })?;
    sweep.least_squares(lane, pivotal);
    for i in 0..count {
        let leverage = 1.0 - lane.gaps[i];
        lane.gaps[i] = parts.iter().map(|part| part.1[i]).sum::<f64>() / leverage;
        lane.residuals.row_mut(i).fill(0.0);
        parts
            .iter()
            .for_each(|part| add_scaled(lane.residuals.row_mut(i), -1.0 / leverage, part.2.row(i)));
    }
    Ok(())
}
