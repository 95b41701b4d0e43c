//! The routes that factor: solve, estimate the error, and refine where that is too large.

use super::estimate::Estimate;
use super::{Problem, Solution, least_alpha};
use crate::error::{Error, Result};
use crate::factor::{Dual, Spectrum, Triangular, kernel};
use crate::linalg::Mat;
use crate::linalg::iterate::refine;
use crate::linalg::vector::{add_scaled, largest};
use crate::objective::{Case, InterceptPart, Precision};
use crate::plan::Decomposition;
use crate::plan::limits::{REFINABLE, ROUGH_REFINABLE};
use crate::summary::Products;

/// The cases that one task of a sweep takes: enough for a fast product, and they stay in cache.
const RUN: usize = 128;

fn refusal(solver: &'static str, cases: &[Case]) -> Error {
    Error::IllConditioned { solver, alpha: least_alpha(cases) }
}

/// The cases of each route up to the dual share one α.
pub(super) fn by_cholesky(
    problem: &Problem<'_>,
    cases: &[Case],
    rough: bool,
) -> Result<Vec<Solution>> {
    let summary = problem.summary();
    let gram = match &summary.moments.products {
        Products::RoughGram(gram) if rough => gram,
        _ => summary.gram()?,
    };
    let factor =
        Triangular::cholesky(&problem.objective, &summary.context, cases[0].alpha, (gram, rough));
    let crosses =
        Mat::from_rows(gram.cols(), cases.iter().map(|case| gram.row(gram.cols() + case.target)));
    by_factor(problem, cases, (factor, rough), |factor| Ok(factor.inverse_times(crosses)))
}

/// β = (M⁻¹Xᵀ)y, which with more targets than rows is cheaper than M⁻¹(Xᵀy).
pub(super) fn by_smoother(problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
    let summary = problem.summary();
    let in_order = cases.iter().map(|case| case.target).eq(0..summary.shape.targets);
    if !in_order || summary.rows("the smoother")?.source.is_streamed() {
        return Err(refusal("cholesky", cases));
    }
    summary.wide(|rows| {
        let x = rows.all();
        let gram = summary.context.gram(x.view());
        let factor = Triangular::cholesky(
            &problem.objective,
            &summary.context,
            cases[0].alpha,
            (&gram, false),
        );
        by_factor(problem, cases, (factor, false), |factor| {
            rows.targets_times(factor.inverse_times(x))
        })
    })
}

pub(super) fn by_elimination(problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
    let factor =
        Triangular::by_elimination(&problem.objective, &problem.summary().context, cases[0].alpha)?;
    by_factor(problem, cases, (factor, false), |factor| {
        Ok(factor.inverse_times(crosses(problem, cases)?))
    })
}

/// Xᵀy for each case.
pub(super) fn crosses(problem: &Problem<'_>, cases: &[Case]) -> Result<Mat> {
    let crosses: Result<Vec<_>> = cases.iter().map(|case| problem.cross(case.target)).collect();
    Ok(Mat::from_rows(problem.shape().features, crosses?))
}

/// `solve` gives M⁻¹Xᵀy for each case.
fn by_factor(
    problem: &Problem<'_>,
    cases: &[Case],
    (factor, rough): (Option<Triangular<'_>>, bool),
    solve: impl FnOnce(&Triangular<'_>) -> Result<Mat>,
) -> Result<Vec<Solution>> {
    let (summary, job, refused) = (problem.summary(), &problem.job, || refusal("cholesky", cases));
    let limit = if rough { ROUGH_REFINABLE } else { REFINABLE };
    let factor = factor.filter(|factor| factor.error <= limit).ok_or_else(refused)?;
    let mut estimate = Estimate::new(problem, cases, |means, levels| {
        Ok(factor.level(solve(&factor)?, means, levels))
    })?;

    let response = summary.standard_norm(&factor.mean_response);
    let error =
        factor.error * largest((0..cases.len()).map(|k| estimate.cancellation(k, response)));
    let doubtful = rough || error > job.tolerance();
    if doubtful && !rough && cases.len() > job.refinable_cases() {
        return Err(refused());
    }
    if doubtful || (job.polishes(cases.len()) && !is_settled(&estimate, &factor)) {
        let precision = if rough { Precision::Plain } else { Precision::Double };
        let correct = |rows, means: &[f64], levels: &mut [InterceptPart]| {
            Ok(factor.correct(rows, means, levels))
        };
        if estimate.refine((error, precision), correct)? > job.tolerance() && doubtful {
            return Err(refused());
        }
    }
    Ok(estimate.solutions(None))
}

/// Whether solutions already have all but their last digit or two: the factor is well conditioned,
/// and neither Xᵀy nor the intercept is a small difference of large terms.
fn is_settled(estimate: &Estimate<'_>, factor: &Triangular<'_>) -> bool {
    const CANCELLATION: f64 = 64.0;
    let summary = estimate.problem.summary();
    let is_whole = |(k, beta): (usize, &[f64])| {
        let terms: f64 =
            summary.means.iter().zip(beta).map(|(mean, beta)| (mean * beta).abs()).sum();
        let spread = summary.target_squares()[estimate.cases[k].target].sqrt();
        terms <= CANCELLATION * estimate.levels[k].value.abs()
            && spread <= CANCELLATION * summary.standard_norm(beta)
    };
    let is_plain = factor.mean_response.is_empty() && !summary.shape.sparse;
    is_plain && factor.error <= 4e-15 && estimate.betas.iter_rows().enumerate().all(is_whole)
}

pub(super) fn by_qr(problem: &Problem<'_>, cases: &[Case]) -> Result<Vec<Solution>> {
    let (summary, factor) =
        (problem.summary(), Triangular::qr(&problem.objective, cases[0].alpha)?);
    let factor = factor.filter(|factor| factor.error <= REFINABLE).ok_or(refusal("qr", cases))?;
    let crosses = crosses(problem, cases)?;
    let mut estimate =
        Estimate::new(problem, cases, |means, levels| Ok(factor.correct(crosses, means, levels)))?;
    // The first solve, through RᵀR, is worse than the later steps, so nothing is known of those.
    let correct =
        |rows, means: &[f64], levels: &mut [InterceptPart]| Ok(factor.correct(rows, means, levels));
    let converged = estimate.refine((1.0, Precision::Double), correct)? <= problem.job.tolerance();
    // Without rows the steps stall at the accuracy of R, which is all there is.
    if converged || summary.source.is_none() {
        Ok(estimate.solutions(None))
    } else {
        Err(refusal("qr", cases))
    }
}

pub(super) fn by_dual(problem: &Problem<'_>, cases: &[Case], rough: bool) -> Result<Vec<Solution>> {
    let (objective, alpha, tolerance) =
        (&problem.objective, cases[0].alpha, problem.job.tolerance());
    let matrix = if rough { kernel(objective, true)? } else { problem.kernel()?.clone() };
    problem.summary().wide(|wide| {
        let limit = if rough { ROUGH_REFINABLE } else { REFINABLE };
        let factor = Dual::new(objective, wide, alpha, (matrix, rough))?;
        let factor =
            factor.filter(|factor| factor.error <= limit).ok_or(refusal("cholesky", cases))?;
        let y = wide.targets().pick_rows(&Vec::from_iter(cases.iter().map(|case| case.target)));
        let mut duals = Mat::zeros(y.rows(), y.cols());
        let mut estimate = Estimate::new(problem, cases, |means, levels| {
            factor.correct(y.clone(), means, levels, &mut duals)
        })?;
        let step = || {
            let mut residuals = y.clone();
            add_scaled(residuals.as_mut_slice(), -1.0, wide.times(&estimate.betas)?.as_slice());
            add_scaled(residuals.as_mut_slice(), -alpha, duals.as_slice());
            let mean = |(k, case): (usize, &Case)| {
                objective.summary.moments.centre.misfit(case.target, 0.0, estimate.betas.row(k))
            };
            let means: Vec<f64> = cases.iter().enumerate().map(mean).collect();
            let changes = factor.correct(residuals, &means, &mut estimate.levels, &mut duals)?;
            Ok(estimate.add(&changes))
        };
        // In f64 the steps also repair the rounding of Xᵀa, which the estimate does not cover.
        let contraction = if rough { factor.error } else { 1.0 };
        let error =
            if factor.error > tolerance { refine(contraction, tolerance, step)? } else { 0.0 };
        let rounding =
            |k: usize| factor.rounding(duals.row(k), estimate.betas.row(k), estimate.levels[k]);
        if largest((0..cases.len()).map(rounding)).max(error) > tolerance {
            return Err(refusal("cholesky", cases));
        }
        estimate.recentre();
        estimate.levels.iter_mut().for_each(|level| level.multiplier *= alpha);
        Ok(estimate.solutions(None))
    })
}

/// An eigendecomposition that misses the tolerance is refined only if it is `forced`.
pub(super) fn by_spectrum(
    problem: &Problem<'_>,
    cases: &[Case],
    decomposition: Decomposition,
    forced: bool,
) -> Result<Vec<Solution>> {
    let (summary, job) = (problem.summary(), &problem.job);
    let spectrum = problem.decompose(decomposition).map_err(|error| match error {
        Error::IllConditioned { solver, .. } => refusal(solver, cases),
        other => other,
    })?;
    let error = spectrum.conditioning.error(least_alpha(cases));
    // Refinement cannot correct a null space, or what an intercept takes from one.
    let has_null_space = spectrum.rank() < job.grading.varying;
    let is_refinable = forced && error <= REFINABLE && summary.source.is_some() && !has_null_space;
    if error > job.tolerance() && decomposition != Decomposition::Svd && !is_refinable {
        return Err(refusal("eigen", cases));
    }
    // Work that needs the rows stays whole, so that one pass serves every case.
    let polish = job.polishes(cases.len());
    let run =
        if polish || spectrum.is_implicit() || error > job.tolerance() { cases.len() } else { RUN };
    let flops = cases.len() * summary.shape.features * (2 * spectrum.rank() + 300);
    let solve = |cases| solve_together(problem, spectrum, cases, polish);
    Ok(summary
        .context
        .threads
        .map(cases.chunks(run.max(1)), flops, solve)?
        .into_iter()
        .flatten()
        .collect())
}

/// With `polish`, every case is refined, and not only the doubtful ones.
fn solve_together(
    problem: &Problem<'_>,
    spectrum: &Spectrum,
    cases: &[Case],
    polish: bool,
) -> Result<Vec<Solution>> {
    let (summary, job, conditioning) = (problem.summary(), &problem.job, spectrum.conditioning);
    let mut shrinkages = std::collections::BTreeMap::new();
    for case in cases {
        shrinkages.entry(case.alpha.to_bits()).or_insert_with(|| spectrum.at(case.alpha));
    }
    let shrink =
        |cases: &[Case], mut coordinates: Mat, means: &[f64], levels: &mut [InterceptPart]| {
            for (k, case) in cases.iter().enumerate() {
                shrinkages[&case.alpha.to_bits()].apply(
                    coordinates.row_mut(k),
                    means[k],
                    &mut levels[k],
                );
            }
            spectrum.expand(summary, coordinates)
        };
    let fits =
        spectrum.least_squares.pick_rows(&Vec::from_iter(cases.iter().map(|case| case.target)));
    let mut estimate =
        Estimate::new(problem, cases, |means, levels| shrink(cases, fits, means, levels))?;

    let error = |k: usize| conditioning.error(cases[k].alpha);
    let doubtful: Vec<usize> =
        (0..cases.len()).filter(|&k| polish || error(k) > job.tolerance()).collect();
    // The estimate is pessimistic. Where refining all is dear, a sample shows whether it is needed.
    let every = doubtful.len().div_ceil(job.refinable_cases().max(1)).max(1);
    let (sample, others): (Vec<_>, Vec<_>) =
        doubtful.iter().enumerate().partition(|(i, _)| i % every == 0);
    for some in
        [sample, others].into_iter().filter(|some| !some.is_empty() && summary.source.is_some())
    {
        let some: Vec<usize> = some.into_iter().map(|(_, &k)| k).collect();
        let (mut part, contraction) =
            (estimate.pick(&some), largest(some.iter().map(|&k| error(k))));
        let (own, mut first) = (part.cases.clone(), estimate.pick(&some));
        let correct = |rows, means: &[f64], levels: &mut [InterceptPart]| {
            shrink(&own, spectrum.coordinates(summary, rows)?, means, levels)
        };
        let left = part.refine((contraction, Precision::Double), correct)?;
        if left.min(contraction) > job.tolerance() && !conditioning.is_from_root() {
            return Err(refusal("eigen", cases));
        }
        let mut changes = part.betas.clone();
        add_scaled(changes.as_mut_slice(), -1.0, first.betas.as_slice());
        let change = first.add(&changes);
        // Steps that hardly shrink are the rounding of the inputs.
        let has_gained = left <= job.tolerance().max(1e-3 * change) && change.is_finite();
        if has_gained {
            estimate.put(&some, &part);
        }
        if !has_gained || change <= job.tolerance() {
            break;
        }
    }
    Ok(estimate.solutions(Some(&spectrum.constant)))
}
