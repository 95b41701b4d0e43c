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

use super::sweep::{Lane, Sweep};
use crate::design::{Projected, Source};
use crate::error::{Error, Result};
use crate::factor::Spectrum;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, smallest, times};
use crate::objective::{Case, Objective};
use crate::plan::Purpose;
use crate::score::{Losses, Request, score_solutions};
use crate::solve::{Auto, Problem};
use crate::summary::Summary;

/// A row is pivotal when 1 − h₀ is under this.
const PIVOTAL: f64 = 1e-4;
/// The same where every row could be refitted, so that a second pass costs next to nothing.
const SMALL_PIVOTAL: f64 = 0.05;
/// A row is far out when its held-out error is this uncertain, and 1 − h tiny, even at a middling α.
const FAR_OUT: f64 = 1e-6;
/// A row that seems to be fitted exactly nearly always is. That is doubted only from this on.
const INEXACT: f64 = 1e-2;

/// The losses of all the problem's rows.
pub(crate) fn leave_one_out(problem: &Problem<'_>, request: Request<'_>) -> Result<Losses> {
    let (summary, alpha) = (problem.summary(), smallest(request.alphas.iter().copied()));
    let spectrum = problem.scoring_spectrum(alpha)?;
    let sweep = Sweep::new(summary, spectrum, request);
    let affordable = problem.job.refittable_rows();
    let threshold = if affordable > spectrum.rank() { SMALL_PIVOTAL } else { PIVOTAL };
    let judge = Judge::new(&sweep, alpha, problem.job.scoring_tolerance());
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
            summary.shape.rows > 1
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
    Losses::total(lanes.into_iter().map(Lane::into_losses).chain(refits))
}

/// The losses of `part`, some of the rows that `problem` was summed from. The other rows are out
/// of reach, so a pivotal row keeps its plain 1 − h₀, and one that is far out is an error.
pub(crate) fn leave_one_out_part(
    problem: &Problem<'_>,
    request: Request<'_>,
    part: &Source<'_>,
) -> Result<Losses> {
    let (summary, spectrum) = (problem.summary(), problem.scoring_spectrum(0.0)?);
    let sweep = Sweep::new(summary, spectrum, request);
    let judge = Judge::new(&sweep, 0.0, FAR_OUT);
    let score = |lane: &mut Lane<'_>, rows: &Projected| {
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
    Losses::total(lanes.into_iter().map(Lane::into_losses))
}

/// How far a pivotal row's held-out error can be trusted.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    None,
    /// It may miss the tolerance at the least α.
    Digits,
    FarOut,
}

/// Sorts rows by how their held-out error must be found.
struct Judge<'a> {
    sweep: &'a Sweep<'a>,
    tolerance: f64,
    /// The error of an entry of H.
    noise: f64,
    /// 1 − f at the least α, and at the middle eigenvalue if that is greater.
    complements: [Vec<f64>; 2],
}

impl<'a> Judge<'a> {
    fn new(sweep: &'a Sweep<'a>, least: f64, tolerance: f64) -> Self {
        let spectrum = sweep.spectrum;
        let middle = spectrum.eigenvalues().nth(spectrum.eigenvalues().count() / 2).unwrap_or(0.0);
        let conditioning = spectrum.conditioning;
        let noise = if spectrum.is_implicit() {
            conditioning.error(least)
        } else {
            conditioning.image_error()
        };
        // Where every row is fitted exactly, errors are ratios that settle below the least eigenvalue.
        let least = if spectrum.is_saturated() { least.max(spectrum.range().0) } else { least };
        Judge {
            sweep,
            tolerance,
            noise,
            complements: [least, middle.max(least)].map(|alpha| spectrum.at(alpha).complement),
        }
    }

    /// Scores the rows with 1 − h₀ from `threshold` up, or known to be 0, and returns the others.
    fn score_ordinary(
        &self,
        lane: &mut Lane<'_>,
        rows: &Projected,
        threshold: f64,
    ) -> Option<Projected> {
        self.sweep.least_squares(lane, rows);
        let is_ordinary: Vec<bool> = match self.sweep.spectrum.is_saturated() {
            true => {
                self.doubts(lane, rows, true).iter().map(|&doubt| doubt == Doubt::None).collect()
            }
            false => lane.gaps.iter().map(|&gap| gap >= threshold).collect(),
        };
        if !is_ordinary.contains(&false) {
            self.sweep.score(lane, rows);
            return None;
        }
        let (ordinary, pivotal): (Vec<usize>, Vec<usize>) =
            (0..lane.gaps.len()).partition(|&i| is_ordinary[i]);
        self.sweep.score_some(lane, rows, &ordinary);
        Some(rows.pick(&pivotal))
    }

    /// Zeroes the lane's 1 − h₀ and e₀ where they are rounding, and judges each row. 1 − h₀ is
    /// known to the square of the noise if it has been `recomputed`.
    fn doubts(&self, lane: &mut Lane<'_>, rows: &Projected, recomputed: bool) -> Vec<Doubt> {
        let (spectrum, power) = (self.sweep.spectrum, 1 + i32::from(recomputed));
        let one = |(i, z): (usize, &[f64])| {
            let is_exact = spectrum.is_saturated()
                || lane.gaps[i] <= spectrum.conditioning.hat_noise().powi(power);
            if is_exact {
                lane.gaps[i] = 0.0;
                lane.residuals.row_mut(i).fill(0.0);
            }
            if self.is_unpredictable(rows, i, is_exact) {
                return Doubt::Digits;
            }
            let squares = times(z, z);
            let [least, middle] = self
                .complements
                .each_ref()
                .map(|shares| lane.gaps[i] + rows.weights[i] * dot(&squares, shares));
            // The relative error of e/(1 − h), where 1 − h is `gap`.
            let error = |gap: f64| self.noise / if recomputed { gap.sqrt() } else { gap };
            let may_be_inexact = is_exact && !spectrum.is_saturated();
            let misses =
                |gap, limit| error(gap) > limit || (may_be_inexact && self.noise > INEXACT * gap);
            if middle < PIVOTAL && misses(middle, FAR_OUT) && !z.is_empty() {
                return Doubt::FarOut;
            }
            if misses(least, self.tolerance) { Doubt::Digits } else { Doubt::None }
        };
        rows.z.iter_rows().enumerate().map(one).collect()
    }

    /// Whether row `i`, if it `is_exact`ly fitted, is so without any part that a penalty holds.
    fn is_unpredictable(&self, rows: &Projected, i: usize, is_exact: bool) -> bool {
        let (spectrum, z, share) =
            (self.sweep.spectrum, rows.z.row(i), self.sweep.spectrum.weight.recip());
        let mut held: f64 = z
            .iter()
            .zip(&spectrum.inverse_values)
            .map(|(z, &mu)| f64::from(mu > 0.0) * z * z)
            .sum();
        if self.sweep.has_intercept_update() {
            held += (share - dot(z, &spectrum.means)).powi(2)
                / (share + dot(&spectrum.means, &spectrum.means));
        }
        is_exact && rows.weights[i] * held <= spectrum.conditioning.hat_noise().powi(2)
    }

    /// Scores the judged rows that are `wanted`, and counts those that no α can predict.
    fn score_pivotal(&self, lane: &mut Lane<'_>, rows: &Projected, wanted: impl Fn(usize) -> bool) {
        let is_scored = |&i: &usize| !self.is_unpredictable(rows, i, lane.gaps[i] == 0.0);
        let (scored, unscored): (Vec<usize>, Vec<usize>) =
            (0..lane.gaps.len()).filter(|&i| wanted(i)).partition(is_scored);
        lane.scorer.losses.unscored += unscored.len();
        self.sweep.score_some(lane, rows, &scored);
    }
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
    lane: &mut Lane<'_>,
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
