//! Leave-one-out without a spectrum: for each α, one elimination of the block of indicators.

use crate::error::Result;

use crate::score::{Losses, Request, score_inflated};
use crate::solve::Problem;

pub(super) fn losses(problem: &Problem<'_>, request: Request<'_>) -> Result<Losses> {
    let (summary, alphas) = (problem.summary(), request.alphas);
    let threads = &summary.context.threads;
    // Sums that every α shares are made once, and not by each thread.
    summary.levels().and(summary.cross(0))?;
    let stage = threads.stage("scoring penalties", alphas.len());
    let side_by_side = threads.count(usize::MAX).min(alphas.len());
    let context = if side_by_side > 1 { summary.context.serial() } else { summary.context.clone() };
    let one = |&alpha: &f64| problem.fit_by_levels(&context, alpha).inspect(|_| stage.advance(1));
    let (by_alpha, inflation): (Vec<_>, Vec<_>) =
        threads.map(alphas, usize::MAX, one)?.into_iter().unzip();
    let mut paths = Vec::from_iter(by_alpha.into_iter().map(Vec::into_iter));
    let mut solutions = Vec::new();
    for _ in 0..summary.shape.targets {
        solutions.extend(paths.iter_mut().flat_map(Iterator::next));
    }
    let source = summary.rows("leave-one-out")?.source;
    score_inflated(summary, source, &solutions, &inflation, request)
}
