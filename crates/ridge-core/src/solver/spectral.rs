//! Solving any number of cases from a spectrum.

use super::{Case, Problem, Solution, credited, least_alpha, refine};
use crate::error::Result;
use crate::linalg::Mat;
use crate::pass::Precision;
use crate::spectrum::Spectrum;

pub(super) fn solve(
    problem: &Problem<'_>,
    spectrum: &Spectrum,
    cases: &[Case],
) -> Result<Vec<Solution>> {
    let targets: Vec<usize> = cases.iter().map(|case| case.target).collect();
    let means: Vec<f64> = targets.iter().map(|&target| spectrum.target_means[target]).collect();
    let mut levels = vec![0.0; cases.len()];
    let mut betas =
        shrink(problem, spectrum, cases, spectrum.fits.pick_rows(&targets), &means, &mut levels)?;

    let conditioning = spectrum.conditioning;
    let cheap = refine::is_cheap(problem, cases.len());
    let doubtful = |&k: &usize| cheap || conditioning.error(cases[k].alpha) > problem.tolerance;
    let chosen: Vec<usize> = (0..cases.len()).filter(doubtful).collect();
    // From the R factor, the error is already about what rounding the inputs causes.
    let worthwhile = !conditioning.is_from_root() || refine::is_affordable(problem, chosen.len());
    if !chosen.is_empty() && worthwhile && problem.source.is_some() {
        let some: Vec<Case> = chosen.iter().map(|&k| cases[k]).collect();
        let (mut refined, mut new_levels) = (betas.pick_rows(&chosen), vec![0.0; chosen.len()]);
        let how = (conditioning.error(least_alpha(&some)), Precision::Double);
        let converged = refine::refine(problem, &some, &mut refined, how, |gradients, means| {
            let coordinates = spectrum.coordinates(problem, gradients)?;
            shrink(problem, spectrum, &some, coordinates, means, &mut new_levels)
        })?;
        for (i, &k) in chosen.iter().enumerate().filter(|_| converged) {
            betas.row_mut(k).copy_from_slice(refined.row(i));
            levels[k] = new_levels[i];
        }
    }
    let solution = |(beta, level): (&[f64], f64)| spectrum.solution(beta.to_vec(), level);
    let method = if conditioning.is_from_root() { "svd" } else { "eigen" };
    Ok(credited(method, betas.iter_rows().zip(levels).map(solution).collect()))
}

/// From least-squares coordinates and target means to ridge's coefficients and levels.
fn shrink(
    problem: &Problem<'_>,
    spectrum: &Spectrum,
    cases: &[Case],
    mut coordinates: Mat,
    means: &[f64],
    levels: &mut [f64],
) -> Result<Mat> {
    let mut shrinkages = std::collections::BTreeMap::new();
    for (k, case) in cases.iter().enumerate() {
        let at = shrinkages.entry(case.alpha.to_bits()).or_insert_with(|| spectrum.at(case.alpha));
        levels[k] = at.apply(coordinates.row_mut(k), means[k]);
    }
    spectrum.expand(problem, coordinates)
}
