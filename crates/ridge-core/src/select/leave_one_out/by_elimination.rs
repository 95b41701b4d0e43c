//! Leave-one-out without a spectrum: for each α, one elimination of the block of indicators.

use crate::error::Result;

use crate::score::{Losses, Request, score_adjusted};
use crate::solve::Problem;

pub(super) fn losses(problem: &Problem<'_>, request: Request<'_>) -> Result<Losses> {
    let (summary, alphas) = (problem.summary(), request.alphas);
    let threads = &summary.context.threads;
    // Sums that every α shares are made once, and not by each thread.
    summary.levels().and(summary.cross(0))?;
    let stage = threads.stage("scoring penalties", alphas.len());
    let side_by_side = threads.count(usize::MAX).min(alphas.len());
    let context = if side_by_side > 1 { summary.context.serial() } else { summary.context.clone() };
    let one =
        |&alpha: &f64| problem.fit_by_elimination(&context, alpha).inspect(|_| stage.advance(1));
    let (by_alpha, inflation): (Vec<_>, Vec<_>) =
        threads.map(alphas, usize::MAX, one)?.into_iter().unzip();
    let mut paths = Vec::from_iter(by_alpha.into_iter().map(Vec::into_iter));
    let mut solutions = Vec::new();
    for _ in 0..summary.shape.targets {
        solutions.extend(paths.iter_mut().flat_map(Iterator::next));
    }
    let source = summary.rows("leave-one-out")?.source;
    // The only row of a level has the residual αaβ/(wz), which as y less the fit would cancel.
    let (levels, mut own) = (summary.levels()?, vec![None; summary.shape.rows]);
    for (level, j) in levels.columns.clone().enumerate() {
        if let Some((row, z)) = levels.only_row(level) {
            own[row] = Some((j, problem.penalties()[j] / (levels.weights[row] * z)));
        }
    }
    score_adjusted(summary, source, &solutions, request, |row, errors| {
        let cells = errors.iter_mut().zip(&solutions).zip(alphas.iter().zip(&inflation).cycle());
        for ((error, solution), (alpha, factors)) in cells {
            let exact = |(j, share): (usize, f64)| alpha * share * solution.coefficients[j];
            *error = own[row].map_or(*error, exact) * factors[row];
        }
    })
}
