//! The automatic grid: it spans every α at which the fit changes, and grows until it holds the best.

use std::borrow::Cow;
use std::ops::Range;

use super::grid::log_spaced;
use super::spectral::evidence_peak;
use super::{Criterion, Curve};
use crate::error::Result;
use crate::factor::Spectrum;
use crate::linalg::vector::{largest, smallest};
use crate::solve::Problem;

const POINTS: usize = 100;
/// Without a spectrum every point of a path is a solve of its own.
const ITERATIVE_POINTS: usize = 25;
/// At this many times the largest eigenvalue, a ten-thousandth of the fit is left.
const ABOVE: f64 = 1e4;
/// At this share of the least eigenvalue, shrinkage has barely begun.
pub(super) const BELOW: f64 = 1e-2;
/// The ratio between neighbours that is close enough to the best α.
const STEP: f64 = 1.5;
/// A change in error under this share is flat, and over the other, in a decade of α, is steep.
const FLAT: f64 = 1e-3;
const STEEP: f64 = 2e-2;
/// A change over this between neighbours is a dip that they are too far apart to show.
const SHARP: f64 = 0.1;
/// How far one round reaches past an end, and the most rounds.
const REACH: f64 = 1e6;
const MAX_ROUNDS: usize = 12;

pub(super) struct Search<'a> {
    problem: &'a Problem<'a>,
    spectrum: Option<Cow<'a, Spectrum>>,
    pub low: f64,
    high: f64,
    /// Below this, a smaller α changes nothing that the data can show.
    floor: f64,
    /// Whether scores come from eliminating indicators, which sets the floor.
    by_elimination: bool,
    /// Where one iteration serves every α, a further round costs far more than a further point. So
    /// the first is fine over this range, which usually holds the best.
    likely: Option<(f64, f64)>,
}

impl<'a> Search<'a> {
    /// For a `criterion`, or for a path. Sparse data takes a spectrum only if its scores will need one.
    pub fn new(problem: &'a Problem<'a>, criterion: Option<&Criterion>) -> Result<Self> {
        let (shape, by_elimination) = (problem.shape(), problem.scores_by_elimination(1));
        let iterates = || problem.job.starts_without_factoring((POINTS * shape.targets, POINTS));
        let is_spared = shape.sparse
            && match criterion {
                Some(Criterion::Gcv | Criterion::Evidence) => false,
                Some(Criterion::KFold(_)) => {
                    by_elimination || !shape.is_direct() || (!shape.eliminates() && iterates())
                }
                _ => by_elimination || !shape.is_direct(),
            };
        // The least eigenvalue counts, so a spectrum that is accurate only at a large α will not do.
        let ((least, greatest), spectrum) = match (!is_spared).then(|| problem.scouting_spectrum())
        {
            Some(Ok(spectrum)) => (spectrum.range(), Some(spectrum)),
            Some(Err(error)) if !error.is_failure_of_route() => return Err(error),
            _ => (diagonal_range(problem), None),
        };
        // An unpenalised column can hide a large eigenvalue that a fold has.
        let greatest = greatest
            .max(largest(problem.objective.grades().into_iter().filter(|grade| grade.is_finite())));
        let by_elimination = shape.indicators.filter(|_| by_elimination && is_spared);
        let floor = match by_elimination {
            Some(z) => {
                1e-4 * smallest(
                    problem.objective.grades()[z.start..z.end]
                        .iter()
                        .copied()
                        .filter(|&grade| grade > 0.0),
                )
                .min(greatest)
            }
            None if spectrum.as_deref().is_some_and(Spectrum::is_saturated) => 1e-4 * least,
            None if spectrum.is_none() && problem.job.has_even_kernel() => 1e-6 * least,
            None => 1e-12 * least,
        };
        let shares_steps = spectrum.is_none()
            && by_elimination.is_none()
            && shape.sparse
            && problem.job.has_even_kernel();
        Ok(Search {
            likely: shares_steps
                .then_some((least / 10.0, (least * 50.0).min(greatest * STEP)))
                .filter(|(low, high)| low < high),
            problem,
            spectrum,
            by_elimination: by_elimination.is_some(),
            low: (least * BELOW).max(floor),
            high: (greatest * ABOVE).min(f64::MAX),
            floor,
        })
    }

    pub fn path(&self) -> Vec<f64> {
        log_spaced(
            self.low,
            self.high,
            if self.spectrum.is_some() { POINTS } else { ITERATIVE_POINTS },
        )
    }

    /// Scores the span, and then more points for as long as any group of targets may gain by them.
    pub fn run(
        &self,
        criterion: &Criterion,
        groups: &[Range<usize>],
        evaluate: &mut impl FnMut(&[f64]) -> Result<Curve>,
    ) -> Result<Curve> {
        let least = if self.spectrum.is_some() { POINTS } else { 2 };
        let mut curve = evaluate(&match self.likely {
            Some((low, high)) => [
                log_spaced(low, high, steps(low, high, STEP)),
                self.points(high, self.high, 2).split_off(1),
            ]
            .concat(),
            None => self.points(self.start(), self.high, least),
        })?;
        for _ in 0..MAX_ROUNDS {
            let mut more = Vec::new();
            for group in groups {
                more.extend(self.next(&curve, group)?);
            }
            more.sort_unstable_by(f64::total_cmp);
            more.dedup();
            if more.is_empty() {
                break;
            }
            curve = curve.joined(evaluate(&more)?);
        }
        // The best may lie below what elimination can score, and then the search starts again.
        let falls = |group: &Range<usize>| {
            curve.best(group, true).is_ok_and(|best| best == 0)
                && curve.error(group, 1) > (1.0 + FLAT) * curve.error(group, 0)
        };
        if self.by_elimination
            && (!self.problem.scores_by_elimination(1) || groups.iter().any(falls))
        {
            self.problem.give_up_elimination();
            return Search::new(self.problem, Some(criterion))?.run(criterion, groups, evaluate);
        }
        if let (Criterion::Evidence, [group]) = (criterion, groups)
            && let Some(&[low, _, high, ..]) =
                curve.alphas.get(curve.best(group, true)?.wrapping_sub(1)..)
        {
            // The evidence is smooth and cheap, so the peak itself can join the grid.
            curve = curve.joined(evaluate(&[evidence_peak(self.problem, low, high)?])?);
        }
        Ok(curve)
    }

    /// At least `least` points. With a spectrum they are cheap, and otherwise a decade apart.
    fn points(&self, low: f64, high: f64, least: usize) -> Vec<f64> {
        let step: f64 = if self.spectrum.is_some() { STEP } else { 10.0 };
        log_spaced(low, high, least.max(steps(low, high, step)))
    }

    /// GCV is nearly free and has its minimum near any criterion's, so it says beforehand how low to
    /// go. That saves a second pass, or where the low end needs a slower factorisation, saves that.
    fn start(&self) -> f64 {
        let (Some(spectrum), job) = (&self.spectrum, &self.problem.job) else {
            // Iteration slows as α falls. A curve that is flat or steep down here is followed further.
            return if self.by_elimination {
                self.low
            } else {
                (self.low / BELOW / 3.0).min(self.high / 10.0)
            };
        };
        let accurate = if job.is_small() {
            0.0
        } else {
            2.0 * spectrum.conditioning.least_alpha(job.scoring_tolerance())
        };
        // Near interpolation GCV rests on a few directions, and by chance may be anything.
        let (top, directions) =
            if accurate > self.low { (self.high, 8.0) } else { (100.0 * self.low, 0.0) };
        let best = gcv_minimum(spectrum, (self.floor, top), directions);
        if accurate > self.low && best > 4.0 * accurate {
            accurate
        } else {
            self.low.min((best / 30.0).max(self.floor))
        }
    }

    /// The points that may better the curve of one group.
    fn next(&self, curve: &Curve, group: &Range<usize>) -> Result<Vec<f64>> {
        let (alphas, best, last) =
            (&curve.alphas, curve.best(group, true)?, curve.alphas.len() - 1);
        let rise =
            |from: usize, to: usize| (curve.error(group, to) / curve.error(group, from)).ln();
        let is_steep = |end: usize, next: usize| {
            rise(end, next) > STEEP * (alphas[end] / alphas[next]).log10().abs()
        };
        let may_be_lower = match self.spectrum {
            Some(_) => best == 0 && curve.cost(group, 0) < curve.cost(group, 1),
            // A flat curve is no minimum: the least eigenvalue may lie far below the diagonal.
            None => rise(best, 0) < FLAT,
        };
        let mut more = Vec::new();
        if (may_be_lower || is_steep(0, 1)) && alphas[0] > STEP * self.floor {
            let reach =
                if self.spectrum.is_some() || alphas[0] < self.low { REACH } else { 1.0 / BELOW };
            more = self.points((alphas[0] / reach).max(self.floor), alphas[0], 2);
            more.pop();
        }
        if is_steep(last, last - 1) && (alphas[last] * REACH).is_finite() {
            more.extend(&self.points(alphas[last], alphas[last] * REACH, 2)[1..]);
        }
        for a in 0..=last {
            let neighbours = [a.saturating_sub(1), last.min(a + 1)];
            let rises = neighbours.map(|b| rise(a, b));
            // A far-out row makes a narrow dip, where its own error passes through 0.
            let is_dip = smallest(rises) > 0.0 && largest(rises) > SHARP && rise(best, a) < 3.0;
            let is_far = |&b: &usize| {
                is_dip
                    || (a == best
                        && largest(rises) > FLAT
                        && (alphas[b] / alphas[a]).ln().abs() > 1.01 * STEP.ln())
            };
            more.extend(
                neighbours.into_iter().filter(is_far).map(|b| alphas[a].sqrt() * alphas[b].sqrt()),
            );
        }
        Ok(more)
    }
}

/// The points that it takes from `low` to `high`, at most `ratio` apart.
fn steps(low: f64, high: f64, ratio: f64) -> usize {
    ((high.ln() - low.ln()) / ratio.ln()).ceil() as usize + 1
}

/// Without a spectrum: the least grade of a column, and their sum, which bounds every eigenvalue.
fn diagonal_range(problem: &Problem<'_>) -> (f64, f64) {
    let (mut grades, weight) = (problem.objective.grades(), problem.summary().moments.weight);
    grades.retain(|grade| grade.is_normal());
    if grades.is_empty() {
        (weight, weight)
    } else if problem.job.has_even_kernel() {
        // Each row meets many columns, so the rarest of those say nothing of the least eigenvalue.
        let (middle, total) = (grades.len() / 2, grades.iter().sum());
        let median = *grades.select_nth_unstable_by(middle, f64::total_cmp).1;
        (median * middle.max(1) as f64 / problem.shape().rows as f64, total)
    } else {
        (smallest(grades.iter().copied()), grades.iter().sum())
    }
}

/// The least of the targets' best values of α, to a factor of 3, from `floor` to `top`, while
/// the residuals are spread over so many `directions`.
fn gcv_minimum(spectrum: &Spectrum, (floor, top): (f64, f64), directions: f64) -> f64 {
    let mut best = vec![(f64::INFINITY, f64::INFINITY); spectrum.least_squares.rows()];
    let falling = std::iter::successors(Some(top), |alpha| Some(alpha / 3.0));
    for alpha in falling.take_while(|&alpha| alpha >= floor.max(f64::MIN_POSITIVE)) {
        let at = spectrum.at(alpha);
        if at.residual_df() < directions * largest(at.complement.iter().copied()) {
            break;
        }
        for (target, best) in best.iter_mut().enumerate() {
            let score = at.gcv(target);
            if score < best.0 {
                *best = (score, alpha);
            }
        }
    }
    smallest(best.into_iter().map(|best| best.1))
}
