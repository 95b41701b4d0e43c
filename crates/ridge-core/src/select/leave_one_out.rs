//! Exact leave-one-out for a whole grid: the held-out error of a row is e/(1 − h).
//!
//! A row whose least-squares leverage h₀ is near 1 is pivotal: 1 − h₀ and e₀ have cancelled, and
//! are found again from the other rows. Since H is a projection, and He₀ = 0,
//!
//! ```text
//! h₀ᵢ(1 − h₀ᵢ) = Σⱼ≠ᵢ Hᵢⱼ²          h₀ᵢ e₀ᵢ = −Σⱼ≠ᵢ Hᵢⱼ e₀ⱼ
//! ```

use super::sweep::{Lane, Sweep};
use super::{Losses, Request};
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, smallest};
use crate::pass::{Projected, Source};
use crate::problem::Problem;

/// A row is pivotal when 1 − h₀ is under this.
const PIVOTAL: f64 = 1e-4;

/// The losses of all the problem's rows.
pub(crate) fn leave_one_out(problem: &Problem<'_>, request: Request<'_>) -> Result<Losses> {
    let spectrum = problem.scoring_spectrum(smallest(request.alphas.iter().copied()))?;
    let sweep = Sweep::new(problem, spectrum, request);
    let start = || (sweep.lane(), Vec::new());
    let lanes = spectrum.fold_rows(problem, sweep.work(), start, |(lane, pivotal), rows| {
        pivotal.extend(score_ordinary(&sweep, lane, rows));
        Ok(())
    })?;
    let (mut lanes, pivotal): (Vec<_>, Vec<Vec<_>>) = lanes.into_iter().unzip();
    if let Some(pivotal) = pivotal.into_iter().flatten().reduce(Projected::joined) {
        let lane = &mut lanes[0];
        recompute(problem, &sweep, lane, &pivotal)?;
        score_pivotal(&sweep, lane, &pivotal, noise(&sweep).powi(2));
    }
    Losses::total(lanes.into_iter().map(Lane::into_losses))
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
    let lanes = problem.centred(part).project(
        &directions,
        sweep.work(),
        || sweep.lane(),
        |lane, rows| {
            if let Some(pivotal) = score_ordinary(&sweep, lane, rows) {
                sweep.least_squares(lane, &pivotal);
                score_pivotal(&sweep, lane, &pivotal, noise(&sweep));
            }
            Ok(())
        },
    )?;
    Losses::total(lanes.into_iter().map(Lane::into_losses))
}

/// The absolute error of an entry of H.
fn noise(sweep: &Sweep<'_>) -> f64 {
    (32.0 * sweep.spectrum.conditioning.image_error()).clamp(1e-13, 1e-6)
}

/// Scores what can be scored at once, and returns the pivotal rows.
fn score_ordinary(sweep: &Sweep<'_>, lane: &mut Lane<'_>, rows: &Projected) -> Option<Projected> {
    sweep.least_squares(lane, rows);
    if sweep.spectrum.is_saturated() {
        score_pivotal(sweep, lane, rows, f64::INFINITY);
        return None;
    }
    if lane.gaps.iter().all(|&gap| gap >= PIVOTAL) {
        sweep.score(lane, rows);
        return None;
    }
    let (ordinary, pivotal): (Vec<usize>, Vec<usize>) =
        (0..lane.gaps.len()).partition(|&i| lane.gaps[i] >= PIVOTAL);
    lane.keep(&ordinary);
    sweep.score(lane, &rows.pick(&ordinary));
    Some(rows.pick(&pivotal))
}

/// A row with 1 − h₀ up to `zero` is fitted exactly by least squares. It is left out if the
/// penalty has no hold on that fit, since then no α can predict it.
fn score_pivotal(sweep: &Sweep<'_>, lane: &mut Lane<'_>, rows: &Projected, zero: f64) {
    let (spectrum, mut scored) = (sweep.spectrum, Vec::new());
    for (i, z) in rows.z.iter_rows().enumerate() {
        if lane.gaps[i] <= zero {
            lane.gaps[i] = 0.0;
            lane.residuals.row_mut(i).fill(0.0);
            let mut hold: f64 =
                z.iter().zip(&spectrum.rates).map(|(z, &rate)| f64::from(rate > 0.0) * z * z).sum();
            if sweep.is_pinned() {
                let lever = spectrum.weight.recip() + dot(&spectrum.means, &spectrum.means);
                hold += (spectrum.weight.recip() - dot(z, &spectrum.means)).powi(2) / lever;
            }
            if rows.weights[i] * hold <= noise(sweep).powi(2) {
                lane.tally.losses.unscored += 1;
                continue;
            }
        }
        scored.push(i);
    }
    if scored.len() == rows.weights.len() {
        return sweep.score(lane, rows);
    }
    lane.keep(&scored);
    sweep.score(lane, &rows.pick(&scored));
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
