//! Exact leave-one-out for a whole grid: the held-out error of a row is e/(1 − h).
//!
//! A row whose least-squares leverage h₀ is near 1 is pivotal: 1 − h₀ and e₀ have cancelled, and
//! are found again from the other rows. Since H is a projection, and He₀ = 0,
//!
//! ```text
//! h₀ᵢ(1 − h₀ᵢ) = Σⱼ≠ᵢ Hᵢⱼ²          h₀ᵢ e₀ᵢ = −Σⱼ≠ᵢ Hᵢⱼ e₀ⱼ
//! ```
//!
//! A row can lie so far out that even those are rounding. It is then left out for real.

mod by_elimination;
mod judge;

use self::judge::{Doubt, FAR_OUT, Judge, PIVOTAL};
use super::sweep::{Sweep, Workspace};
use crate::cause::Obstacle;
use crate::design::{Projected, Source};
use crate::error::{Error, Result};
use crate::factor::Spectrum;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, smallest};
use crate::objective::{Case, Objective};
use crate::plan::Purpose;
use crate::plan::limits::TOLERANCE;
use crate::score::{Losses, Request, score_solutions};
use crate::solve::{Auto, Problem};
use crate::summary::Summary;

/// [`PIVOTAL`] where every row could be refitted, so that a second pass costs next to nothing.
const SMALL_PIVOTAL: f64 = 0.05;

/// The losses of all the problem's rows.
pub(crate) fn leave_one_out(problem: &Problem<'_>, request: Request<'_>) -> Result<Losses> {
    if problem.scores_by_elimination(request.alphas.len()) {
        match by_elimination::losses(problem, request) {
            Err(error) if error.is_failure_of_route() => problem.give_up_elimination(),
            outcome => return outcome,
        }
    }
    if !problem.shape().is_direct() {
        return Err(Error::NoSpectrum { what: "leave-one-out", because: Obstacle::Size });
    }
    by_spectrum(problem, request)
}

fn by_spectrum(problem: &Problem<'_>, request: Request<'_>) -> Result<Losses> {
    let (summary, alpha) = (problem.summary(), smallest(request.alphas.iter().copied()));
    let spectrum = problem.scoring_spectrum(alpha)?;
    let sweep = Sweep::new(summary, spectrum, request);
    let affordable = problem.job.refittable_rows();
    let threshold = if affordable > spectrum.rank() { SMALL_PIVOTAL } else { PIVOTAL };
    let judge = Judge::new(&sweep, alpha, problem.job.scoring_tolerance().max(TOLERANCE));
    let start = || (sweep.lane(), Vec::new());
    let lanes = spectrum.fold_rows(summary, sweep.work(), start, |(lane, pivotal), rows| {
        pivotal.extend(judge.score_ordinary(lane, rows, threshold));
        Ok(())
    })?;
    let (mut lanes, pivotal): (Vec<_>, Vec<_>) = lanes.into_iter().unzip();
    let mut refits = Vec::new();
    if let Some(rows) = pivotal.into_iter().flatten().reduce(Projected::joined) {
        let lane = &mut lanes[0];
        if spectrum.is_saturated() {
            sweep.least_squares(lane, &rows);
        } else {
            recompute(summary, &sweep, lane, &rows)?;
        }
        let doubts = judge.doubts(lane, &rows, true);
        let is_affordable =
            doubts.iter().filter(|&&doubt| doubt != Doubt::None).count() <= affordable;
        let is_refitted = |i: usize| {
            problem.job.refits_rows()
                && (doubts[i] == Doubt::FarOut || (is_affordable && doubts[i] != Doubt::None))
        };
        judge.score_pivotal(lane, &rows, |i| !is_refitted(i));
        for i in (0..doubts.len()).filter(|&i| is_refitted(i)) {
            let may_be_unpredictable = judge.is_unpredictable(&rows, i, true);
            match refit(
                problem,
                request,
                rows.source_rows[i],
                may_be_unpredictable.then_some(spectrum),
            )? {
                Some(losses) => refits.push(losses),
                None => lane.scorer.losses.unscored += 1,
            }
        }
    }
    Losses::total(lanes.into_iter().map(Workspace::into_losses).chain(refits))
}

/// The losses of `part`, some of the rows that `problem` was summed from. The other rows are out
/// of reach, so a pivotal row keeps its plain 1 − h₀, and one that is far out is an error.
pub(crate) fn leave_one_out_part(
    problem: &Problem<'_>,
    request: Request<'_>,
    (part, least_alpha): (&Source<'_>, f64),
) -> Result<Losses> {
    let (summary, spectrum) = (problem.summary(), problem.scoring_spectrum(least_alpha)?);
    let sweep = Sweep::new(summary, spectrum, request);
    let judge = Judge::new(&sweep, least_alpha, FAR_OUT);
    let score = |lane: &mut Workspace<'_>, rows: &Projected| {
        let Some(rows) = judge.score_ordinary(lane, rows, PIVOTAL) else { return Ok(()) };
        sweep.least_squares(lane, &rows);
        if let Some(i) =
            judge.doubts(lane, &rows, false).iter().position(|&doubt| doubt == Doubt::FarOut)
        {
            return Err(Error::FarOut { row: rows.source_rows[i] });
        }
        judge.score_pivotal(lane, &rows, |_| true);
        Ok(())
    };
    let lanes = summary.centred(part).project(
        &*spectrum.directions(summary)?,
        sweep.work(),
        || sweep.lane(),
        score,
    )?;
    Losses::total(lanes.into_iter().map(Workspace::into_losses))
}

/// The losses of one row, from a fit to the others with the same penalties. `None` if the others
/// lack an unpenalised direction that `whole` has.
fn refit(
    problem: &Problem<'_>,
    request: Request<'_>,
    row: usize,
    whole: Option<&Spectrum>,
) -> Result<Option<Losses>> {
    let (summary, shape) = (problem.summary(), problem.shape());
    let source = summary.rows("leave-one-out")?.source;
    let others = Summary::scan(
        &summary.context,
        source.subset(move |other| f64::from(other != row))?,
        shape.gram_depth(),
    )?;
    let training = Problem::new(
        Objective { summary: others.into(), ..problem.objective.clone() },
        Purpose::Fold(shape),
    );
    if let Some(whole) = whole
        && training.scoring_spectrum(f64::MAX)?.unpenalised() < whole.unpenalised()
    {
        return Ok(None);
    }
    let solutions = training.solve_checked(&Auto, &Case::grid(shape.targets, request.alphas))?;
    let held_out = source.subset(move |other| f64::from(other == row))?;
    score_solutions(training.summary(), &held_out, &solutions, request).map(Some)
}

/// Sets the lane's 1 − h₀ and e₀ for `pivotal` from a second pass.
fn recompute(
    summary: &Summary<'_>,
    sweep: &Sweep<'_>,
    lane: &mut Workspace<'_>,
    pivotal: &Projected,
) -> Result<()> {
    let (spectrum, serial) = (sweep.spectrum, summary.context.serial());
    let (count, targets) = (pivotal.weights.len(), pivotal.y.cols());
    let start = || (sweep.lane(), vec![0.0; count], Mat::zeros(count, targets));
    let work = (2 * count * (spectrum.rank() + targets), count);
    let parts = spectrum.fold_rows(summary, work, start, |(lane, squares, products), rows| {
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
            products.as_mut_slice(),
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
