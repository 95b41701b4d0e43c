//! From the terms that were asked for, and a sample of the rows, to knots, limits and centres.

use std::collections::BTreeSet;
use std::ops::Range;

use super::column::{Column, extremes};
use super::{Terms, scales};
use crate::cause::Setting;
use crate::design::{
    Basis, Centres, Clamped, Expansion, Family, Kernel, Part, Sample, Source, spread,
};
use crate::error::{Error, Result, within_limit};
use crate::fit::Settings;
use crate::linalg::triangular::Factor;

/// The most rows in the sample, the fewest, and between those the most cells.
const SAMPLE: (usize, usize, usize) = (20_000, 2500, 1 << 22);
/// With fewer distinct values a curve is left out, if it may be.
const ENOUGH_VALUES: usize = 7;
const CENTRES: usize = 600;
/// A kernel leaves out a category with more levels, as distances in ids say little.
const KERNEL_LEVELS: usize = 100;
const MAX_KERNEL_INPUTS: usize = 5000;
const MAX_COLUMNS: usize = 10_000;

/// Also returns the factor of the kernel's centres, and how many scales were learned.
pub(super) fn expansion(
    settings: &Settings,
    source: &Source<'_>,
    terms: &Terms,
) -> Result<(Expansion, Option<Factor>, usize)> {
    let (features, categories) = (source.features(), &settings.form.scale_groups);
    let runs = kernel_runs(terms.kernel.as_ref().map_or(0, |_| features), categories);
    let sides = terms.interactions.iter().flatten();
    if let Some(side) = sides.clone().find(|side| side.is_empty() || side.end > features) {
        let requirement = format!("above its start, and at most the {features} features");
        return Err(Error::parameter(
            "the end of a side of an interaction",
            side.end as f64,
            requirement,
        ));
    }
    let smoothed = terms.smooths.iter().map(|smooth| smooth.0);
    let used = Vec::from_iter(BTreeSet::from_iter(
        smoothed.chain(sides.chain(&runs).flat_map(Range::clone)),
    ));
    if let Some(&j) = used.last().filter(|&&j| j >= features) {
        return Err(Error::parameter("a smooth feature", j as f64, format!("below {features}")));
    }
    within_limit(
        "the features in terms",
        used.len(),
        MAX_KERNEL_INPUTS,
        "use fewer, or merge rare levels",
    )?;
    let centres = terms.kernel.as_ref().and_then(|kernel| kernel.centres).unwrap_or(CENTRES);
    terms.kernel.iter().try_for_each(|kernel| kernel.check(usize::MAX))?;
    let most = (SAMPLE.2 / used.len().max(1)).clamp(SAMPLE.1, SAMPLE.0).max(2 * centres);
    let sample = source.draw(&used, most, settings.seed)?;
    let place = |j: usize| used.partition_point(|&other| other < j);
    let (work, column) = (100 * sample.x.as_slice().len(), |place| Ok(Column::of(&sample, place)));
    let columns = settings.context.threads.map(0..used.len(), work, column)?;

    let (mut splines, mut bases) = (vec![None; used.len()], Vec::new());
    let extremes = extremes(source, &Vec::from_iter(terms.smooths.iter().map(|smooth| smooth.0)))?;
    for (&(j, is_optional), extremes) in terms.smooths.iter().zip(&extremes) {
        let column = &columns[place(j)];
        match column.values.len() {
            _ if splines[place(j)].is_some() => {}
            ..ENOUGH_VALUES if is_optional => {}
            count @ ..3 => {
                return Err(Error::parameter(
                    Setting::Values(j),
                    count as f64,
                    "at least 3 for a curve",
                ));
            }
            _ => {
                let (input, knots, ramps) = column.smooth(extremes)?;
                splines[place(j)] = Some(knots.clone());
                bases.push(Basis::Smooth { input, knots, ramps });
            }
        }
    }
    let inputs = |run: &Range<usize>| -> Vec<Clamped> {
        let is_category = run.len() > 1 || categories.contains(run);
        let one = |j: usize| columns[place(j)].held.clone();
        let level = |j: usize| Clamped { origin: 0.0, scale: 1.0, limits: [0.0, 1.0], ..one(j) };
        let is_level = |j: usize| {
            is_category && columns[place(j)].values.iter().all(|x| (0.0..=1.0).contains(x))
        };
        run.clone().map(|j| if is_level(j) { level(j) } else { one(j) }).collect()
    };
    for sides in &terms.interactions {
        let spline =
            |side: &Range<usize>| splines[place(side.start)].clone().filter(|_| side.len() == 1);
        let parts =
            sides.each_ref().map(|side| Part { inputs: inputs(side), spline: spline(side) });
        bases.push(Basis::Interaction { parts });
    }
    let inputs = Vec::from_iter(runs.iter().map(inputs));
    let mut expansion = Expansion { features, used, terms: bases };
    let added = expansion.columns() - features;
    within_limit(
        "the columns of the terms",
        added,
        MAX_COLUMNS,
        "use fewer terms, or merge rare levels",
    )?;
    let Some(kernel) = terms.kernel.as_ref().filter(|_| !runs.is_empty()) else {
        return Ok((expansion, None, 0));
    };
    let (basis, whitener, scales) =
        kernel_term(settings, &expansion, &sample, inputs, (kernel, centres))?;
    expansion.terms.push(basis);
    Ok((expansion, Some(whitener), scales))
}

/// Each category that is not too large, and each other feature alone.
fn kernel_runs(features: usize, categories: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    while start < features {
        let category = categories.iter().find(|run| run.contains(&start));
        let run = start..category.map_or(start + 1, |run| run.end);
        start = run.end;
        runs.extend(Some(run).filter(|run| run.len() <= KERNEL_LEVELS));
    }
    runs
}

fn kernel_term(
    settings: &Settings,
    others: &Expansion,
    sample: &Sample,
    mut runs: Vec<Vec<Clamped>>,
    (Kernel { family, gamma, .. }, count): (&Kernel, usize),
) -> Result<(Basis, Factor, usize)> {
    if matches!(family, Family::Precomputed(_)) {
        let what = "a kernel term is computed from the features, so it cannot be precomputed";
        return Err(Error::Conflict { what, remedy: "use fit_kernel" });
    }
    let learned = gamma
        .is_none()
        .then(|| scales::learn(settings, others, sample, &runs))
        .transpose()?
        .flatten();
    for (run, scale) in runs.iter_mut().zip(learned.iter().flatten()) {
        run.iter_mut().for_each(|input| input.scale *= scale);
    }
    let inputs = runs.concat();
    let all = Clamped::all(&inputs, &sample.x);
    let points = all.pick_rows(&spread(&all, count, settings.seed));
    let gamma = match (gamma, family, &learned) {
        (Some(gamma), ..) => *gamma,
        // The scales were learned with fewer centres, and more can carry a narrower kernel.
        (_, Family::Rbf, Some(_)) => 2.0,
        _ => Centres::typical_gamma(family, &points),
    };
    let centres = Centres::new(family, gamma, &points);
    let whitener =
        Centres::whitener(&settings.context, &centres.matrix(&settings.context, &points)?)?;
    Ok((Basis::Kernel { inputs, centres }, whitener, learned.map_or(0, |scales| scales.len())))
}
