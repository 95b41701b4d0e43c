//! Solving any number of cases from a spectrum.

use super::{Case, Problem, Solution, credited, least_alpha, refine};
use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::pick;
use crate::pass::Precision;
use crate::spectrum::Spectrum;

/// The cases that one task of a sweep takes: enough for a fast product, and they stay in cache.
const RUN: usize = 128;

pub(super) fn solve(
    problem: &Problem<'_>,
    spectrum: &Spectrum,
    cases: &[Case],
) -> Result<Vec<Solution>> {
    let cheap = refine::is_cheap(problem, cases.len());
    // Work that needs the rows stays whole, so that one pass serves every case.
    if cheap
        || spectrum.has_images()
        || spectrum.conditioning.error(least_alpha(cases)) > problem.tolerance
    {
        return solve_together(problem, spectrum, cases, cheap);
    }
    let flops = cases.len() * problem.shape().features * (2 * spectrum.rank() + 300);
    let run = |cases| solve_together(problem, spectrum, cases, false);
    Ok(problem.context.threads.map(cases.chunks(RUN), flops, run)?.into_iter().flatten().collect())
}

/// With `cheap`, every case is refined, and not only the doubtful ones.
fn solve_together(
    problem: &Problem<'_>,
    spectrum: &Spectrum,
    cases: &[Case],
    cheap: bool,
) -> Result<Vec<Solution>> {
    let targets: Vec<usize> = cases.iter().map(|case| case.target).collect();
    let means: Vec<f64> = targets.iter().map(|&target| spectrum.target_means[target]).collect();
    let (mut levels, mut forces) = (vec![0.0; cases.len()], vec![0.0; cases.len()]);
    let fits = spectrum.fits.pick_rows(&targets);
    let mut betas = shrink(problem, spectrum, cases, (fits, &means), (&mut levels, &mut forces))?;
    for k in (0..cases.len()).filter(|&k| forces[k] == 0.0) {
        // From β as it was rounded, so that large means leave the predictions centred.
        levels[k] = problem.moments.centre.misfit(targets[k], 0.0, betas.row(k));
    }

    let conditioning = spectrum.conditioning;
    let doubtful = |&k: &usize| cheap || conditioning.error(cases[k].alpha) > problem.tolerance;
    let chosen: Vec<usize> = (0..cases.len()).filter(doubtful).collect();
    // From the R factor, the error is already about what rounding the inputs causes.
    let worthwhile = !conditioning.is_from_root() || refine::is_affordable(problem, chosen.len());
    if !chosen.is_empty() && worthwhile && problem.source.is_some() {
        let some: Vec<Case> = chosen.iter().map(|&k| cases[k]).collect();
        let (mut refined, mut new_levels) = (betas.pick_rows(&chosen), vec![0.0; chosen.len()]);
        let mut new_forces = pick(&forces, &chosen);
        let how = (conditioning.error(least_alpha(&some)), Precision::Double);
        let correct = |gradients, means: &[f64], forces: &mut [f64]| {
            let coordinates = spectrum.coordinates(problem, gradients)?;
            shrink(problem, spectrum, &some, (coordinates, means), (&mut new_levels, forces))
        };
        if refine::refine(problem, &some, (&mut refined, &mut new_forces), how, correct)? {
            for (i, &k) in chosen.iter().enumerate() {
                betas.row_mut(k).copy_from_slice(refined.row(i));
                (levels[k], forces[k]) = (new_levels[i], new_forces[i]);
            }
        } else if how.0 > problem.tolerance && !conditioning.is_from_root() {
            return Err(Error::IllConditioned { solver: "eigen", alpha: least_alpha(cases) });
        }
    }
    let solution = |k: usize| {
        let (beta, intercept) = spectrum.with_level(betas.row(k).to_vec(), levels[k]);
        problem.pinned_solution(targets[k], beta, intercept, forces[k])
    };
    let method = if conditioning.is_from_root() { "svd" } else { "eigen" };
    Ok(credited(method, (0..cases.len()).map(solution).collect()))
}

/// From least-squares coordinates and target means to ridge's coefficients, levels and forces.
fn shrink(
    problem: &Problem<'_>,
    spectrum: &Spectrum,
    cases: &[Case],
    (mut coordinates, means): (Mat, &[f64]),
    (levels, forces): (&mut [f64], &mut [f64]),
) -> Result<Mat> {
    let mut shrinkages = std::collections::BTreeMap::new();
    for (k, case) in cases.iter().enumerate() {
        let at = shrinkages.entry(case.alpha.to_bits()).or_insert_with(|| spectrum.at(case.alpha));
        levels[k] = at.adjust(coordinates.row_mut(k), means[k], &mut forces[k]);
    }
    spectrum.expand(problem, coordinates)
}
