//! The groups' penalties with the least held-out error, by a pattern search on their logarithms.
//!
//! It needs only scores, so it serves any criterion, score and solver.

use std::f64::consts::LN_10;
use std::ops::Range;

use super::Grouping;
use super::grouping::Span;
use crate::error::Result;
use crate::linalg::Mat;
use crate::select::Curve;
use crate::solve::Problem;

/// The least step, in ln α.
const RESOLUTION: f64 = LN_10 / 32.0;
/// A move must lower the error by this share, and a sweep by the other for there to be another.
const GAIN: (f64, f64) = (1e-9, 1e-6);
const MAX_SWEEPS: usize = 40;
/// Up to this many targets each get a search of their own. More share what is drawn at random.
const FEW_TARGETS: usize = 8;
/// The rounds of draws, each with a narrower spread in decades, and the draws in each.
const SPREADS: [f64; 3] = [2.0, 1.0, 0.5];
const DRAWS: usize = 20;

/// Scores the groups' `alphas` times each of some common factors.
type Scores<'a> = dyn Fn(&[f64], &[f64]) -> Result<Curve> + 'a;

/// A row of penalties for each target. `common` finds the best factor on some given penalties.
pub(crate) fn minimise_held_out(
    problem: &Problem<'_>,
    grouping: &Grouping,
    per_target: bool,
    common: impl FnOnce(&[f64]) -> Result<f64>,
    scores: &Scores<'_>,
) -> Result<Mat> {
    let (shape, spans) = (problem.shape(), grouping.spans(&problem.objective));
    let search = Search { spans: &spans, rows: shape.rows, scores };
    let traces = search.clamped(spans.iter().map(|span| span.trace));
    // Above its trace a group is nearly gone, and no step would show a way back.
    let factor = common(&traces)?.min(1.0);
    let shared =
        search.descend(search.clamped(traces.iter().map(|t| t * factor)), 0..shape.targets)?;
    let mut best = Mat::from_rows(grouping.count, (0..shape.targets).map(|_| &shared));
    if !per_target || shape.targets == 1 {
        return Ok(best);
    }
    let (mut errors, mut random) =
        (vec![f64::INFINITY; shape.targets], fastrand::Rng::with_seed(1));
    let factors = Vec::from_iter((-9..=9).map(|third| (LN_10 * f64::from(third) / 3.0).exp()));
    let draws = SPREADS.into_iter().flat_map(|spread| [spread; DRAWS]);
    for spread in [0.0].into_iter().chain(draws) {
        let near = best.row(random.usize(..shape.targets)).iter().zip(&traces);
        let mut drawn = |(alpha, trace): (&f64, &f64)| {
            let from = if spread > 1.0 { alpha.min(*trace) } else { *alpha };
            from * (LN_10 * spread * (2.0 * random.f64() - 1.0)).exp()
        };
        let alphas = search.clamped(near.map(&mut drawn));
        let Some(curve) = search.curve(&alphas, &factors)? else { continue };
        for (target, error) in errors.iter_mut().enumerate() {
            for (place, factor) in factors.iter().enumerate() {
                if curve.error(&(target..target + 1), place) < *error {
                    *error = curve.error(&(target..target + 1), place);
                    let scaled = search.clamped(alphas.iter().map(|alpha| alpha * factor));
                    best.row_mut(target).copy_from_slice(&scaled);
                }
            }
        }
    }
    for target in (0..shape.targets).filter(|_| shape.targets <= FEW_TARGETS) {
        let own = search.descend(best.row(target).to_vec(), target..target + 1)?;
        best.row_mut(target).copy_from_slice(&own);
    }
    Ok(best)
}

struct Search<'a> {
    spans: &'a [Span],
    rows: usize,
    scores: &'a Scores<'a>,
}

impl Search<'_> {
    fn clamped(&self, alphas: impl Iterator<Item = f64>) -> Vec<f64> {
        alphas.zip(self.spans).map(|(alpha, span)| span.clamp(alpha, self.rows)).collect()
    }

    /// `None` where no route can find the scores.
    fn curve(&self, alphas: &[f64], factors: &[f64]) -> Result<Option<Curve>> {
        match (self.scores)(alphas, factors) {
            Err(error) if error.is_failure_of_route() => Ok(None),
            curve => curve.map(Some),
        }
    }

    /// Moves each group in turn, and then all together. A step grows while it succeeds.
    fn descend(&self, mut alphas: Vec<f64>, targets: Range<usize>) -> Result<Vec<f64>> {
        let error = |alphas: &[f64]| -> Result<f64> {
            Ok(self.curve(alphas, &[1.0])?.map_or(f64::INFINITY, |curve| curve.error(&targets, 0)))
        };
        let (groups, mut least) = (alphas.len(), error(&alphas)?);
        let mut steps = vec![LN_10; groups + usize::from(groups > 1)];
        for _ in 0..MAX_SWEEPS {
            let before = least;
            for (moving, step) in steps.iter_mut().enumerate() {
                let mut change = 0.25;
                for signed in [*step, -*step] {
                    let moves = |k: usize| f64::from(moving == k || moving == groups);
                    let trial =
                        self.clamped((0..groups).map(|k| alphas[k] * (moves(k) * signed).exp()));
                    if trial != alphas
                        && let found = error(&trial)?
                        && found < least * (1.0 - GAIN.0)
                    {
                        (alphas, least, *step, change) = (trial, found, signed, 2.0);
                        break;
                    }
                }
                *step = step.signum() * (step.abs() * change).clamp(RESOLUTION / 2.0, 2.0 * LN_10);
            }
            let is_fine = steps.iter().all(|step| step.abs() <= RESOLUTION);
            if is_fine && least >= before * (1.0 - GAIN.1) {
                break;
            }
        }
        Ok(alphas)
    }
}
