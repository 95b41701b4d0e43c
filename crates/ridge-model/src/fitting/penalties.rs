//! The options that shape the penalty, from the names of columns to the positions of features.

use std::collections::HashSet;

use indexmap::IndexMap;
use ridge::{PenaltyMatrix, Ridge};
use ridge_table::{Encoding, Kind, Training};

use crate::error::{Result, require};
use crate::options::Options;

/// The features of each group, by its name.
pub type Groups = IndexMap<String, Vec<usize>>;

/// Adds `--unpenalized`, `--ordered`, `--prior` and the bounds.
pub fn shape(mut ridge: Ridge, options: &Options, table: &Training) -> Result<Ridge> {
    let (encoding, features) = (table.encoding(), table.encoding().features());
    if !table.unpenalized().is_empty() {
        let mut factors = vec![1.0; features];
        table.unpenalized().iter().for_each(|&j| factors[j] = 0.0);
        ridge = ridge.penalty_factors(factors);
    }
    if !options.ordered.is_empty() {
        let (mut matrix, mut taken) = (PenaltyMatrix::identity(features), HashSet::new());
        for (name, run) in runs(options, encoding)? {
            require(run.len() > 1, || {
                format!("--ordered {name}: a run needs two columns or more")
            })?;
            for &j in &run {
                let problem =
                    |what| format!("--ordered: {:?} is {what}", encoding.feature_names()[j]);
                require(taken.insert(j), || problem("in two runs; put it in one"))?;
                require(table.unpenalized().binary_search(&j).is_err(), || {
                    problem("also --unpenalized; drop one")
                })?;
            }
            matrix = matrix.with_differences(run, 1)?;
        }
        ridge = ridge.penalty_matrix(matrix);
    }
    if !options.priors.is_empty() {
        let mut means = vec![0.0; features];
        for (names, mean) in &options.priors {
            encoding.select("--prior", names, false)?.into_iter().for_each(|j| means[j] = *mean);
        }
        ridge = ridge.prior_mean(means);
    }
    if options.is_bounded() {
        let mut lower = vec![if options.positive { 0.0 } else { f64::NEG_INFINITY }; features];
        let mut upper = vec![f64::INFINITY; features];
        for (names, (low, high)) in &options.bounds {
            for j in encoding.select("--bounds", names, false)? {
                (lower[j], upper[j]) = (low.max(lower[j]), high.min(upper[j]));
                require(lower[j] <= upper[j], || {
                    let (name, also) = (
                        &encoding.feature_names()[j],
                        if options.positive { ", or --positive" } else { "" },
                    );
                    format!(
                        "--bounds: {name:?} would be at least {} and at most {}; drop a bound{also}",
                        lower[j], upper[j]
                    )
                })?;
            }
        }
        ridge = ridge.bounds(lower, upper);
    }
    Ok(ridge)
}

fn runs(options: &Options, encoding: &Encoding) -> Result<Vec<(String, Vec<usize>)>> {
    let run =
        |names: &Vec<String>| Ok((names.join(","), encoding.select("--ordered", names, true)?));
    options.ordered.iter().map(run).collect()
}

/// The named groups, and then each run, each category and the other columns, less what is in an
/// earlier group or is not penalised.
pub fn groups(options: &Options, table: &Training) -> Result<Groups> {
    let (encoding, mut groups) = (table.encoding(), Groups::new());
    for (name, columns) in &options.penalty_groups {
        let features = encoding.select("--penalty-group", columns, true)?;
        let is_flat = features.iter().all(|j| table.unpenalized().binary_search(j).is_ok());
        require(!is_flat, || {
            format!("--penalty-group: every column of {name:?} is --unpenalized; drop one")
        })?;
        groups.entry(name.clone()).or_default().extend(features);
    }
    let mut is_free = vec![true; encoding.features()];
    groups.values().flatten().chain(table.unpenalized()).for_each(|&j| is_free[j] = false);
    let categories = encoding.parts().into_iter().filter(|part| part.kind == Kind::Levels);
    let implied = (runs(options, encoding)?.into_iter())
        .chain(categories.map(|part| (part.name, part.span.collect())))
        .chain([("(other columns)".into(), (0..encoding.features()).collect())]);
    for (mut name, mut features) in implied {
        features.retain(|&j| std::mem::take(&mut is_free[j]));
        while groups.contains_key(&name) {
            name.push('′');
        }
        if !features.is_empty() {
            groups.insert(name, features);
        }
    }
    require(!groups.is_empty() || options.has_terms(), || {
        "every column is --unpenalized, so there is no penalty to learn".into()
    })?;
    Ok(groups)
}
