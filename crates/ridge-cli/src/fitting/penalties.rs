//! The options that shape the penalty, from the names of columns to the positions of features.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use ridge::{PenaltyMatrix, Ridge};
use ridge_table::{Encoding, Training};

use crate::args::{ModelArgs, PenaltyArgs};
use crate::failure::Usage;

/// The features of each group, by its name.
pub type Groups = IndexMap<String, Vec<usize>>;

/// Adds `--unpenalized`, `--ordered`, `--prior` and the bounds.
pub fn shape(mut ridge: Ridge, args: &ModelArgs, table: &Training) -> Result<Ridge> {
    let (encoding, features) = (table.encoding(), table.encoding().features());
    if !table.unpenalized().is_empty() {
        let mut factors = vec![1.0; features];
        table.unpenalized().iter().for_each(|&j| factors[j] = 0.0);
        ridge = ridge.penalty_factors(factors);
    }
    if !args.ordered.is_empty() {
        let (mut matrix, mut taken) = (PenaltyMatrix::identity(features), HashSet::new());
        for (name, run) in runs(args, encoding)? {
            ensure!(
                run.len() > 1,
                Usage(format!("--ordered {name}: a run needs two columns or more"))
            );
            for &j in &run {
                let problem =
                    |what| Usage(format!("--ordered: {:?} is {what}", encoding.feature_names()[j]));
                ensure!(taken.insert(j), problem("in two runs; put it in one"));
                ensure!(
                    table.unpenalized().binary_search(&j).is_err(),
                    problem("also --unpenalized; drop one")
                );
            }
            matrix = matrix.with_differences(run, 1)?;
        }
        ridge = ridge.penalty_matrix(matrix);
    }
    if !args.prior.is_empty() {
        let mut means = vec![0.0; features];
        for (names, mean) in &args.prior {
            encoding.select("--prior", &names.0, false)?.into_iter().for_each(|j| means[j] = *mean);
        }
        ridge = ridge.prior_mean(means);
    }
    if args.is_bounded() {
        let mut lower = vec![if args.positive { 0.0 } else { f64::NEG_INFINITY }; features];
        let mut upper = vec![f64::INFINITY; features];
        for (names, (low, high)) in &args.bounds {
            for j in encoding.select("--bounds", &names.0, false)? {
                (lower[j], upper[j]) = (low.max(lower[j]), high.min(upper[j]));
                let name = || encoding.feature_names().swap_remove(j);
                ensure!(
                    lower[j] <= upper[j],
                    Usage(format!(
                        "--bounds: {:?} would be at least {} and at most {}; drop a bound{}",
                        name(),
                        lower[j],
                        upper[j],
                        if args.positive { ", or --positive" } else { "" }
                    ))
                );
            }
        }
        ridge = ridge.bounds(lower, upper);
    }
    Ok(ridge)
}

fn runs(args: &ModelArgs, encoding: &Encoding) -> Result<Vec<(String, Vec<usize>)>> {
    let run = |names: &crate::args::Names| {
        Ok((names.0.join(","), encoding.select("--ordered", &names.0, true)?))
    };
    args.ordered.iter().map(run).collect()
}

/// The named groups, and then each run, each category and the other columns, less what is in an
/// earlier group or is not penalised.
pub fn groups(args: &PenaltyArgs, model: &ModelArgs, table: &Training) -> Result<Groups> {
    let (encoding, mut groups) = (table.encoding(), Groups::new());
    for (name, columns) in &args.penalty_group {
        let features = encoding.select("--penalty-group", &columns.0, true)?;
        let is_flat = features.iter().all(|j| table.unpenalized().binary_search(j).is_ok());
        ensure!(
            !is_flat,
            Usage(format!("--penalty-group: every column of {name:?} is --unpenalized; drop one"))
        );
        groups.entry(name.clone()).or_default().extend(features);
    }
    let mut is_free = vec![true; encoding.features()];
    groups.values().flatten().chain(table.unpenalized()).for_each(|&j| is_free[j] = false);
    let categories = HashSet::<_>::from_iter(encoding.indicator_groups());
    let categories = encoding.columns().filter(|(_, span)| categories.contains(span));
    let implied = (runs(model, encoding)?.into_iter())
        .chain(categories.map(|(name, span)| (name.into(), span.collect())))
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
    ensure!(
        !groups.is_empty(),
        Usage("every column is --unpenalized, so there is no penalty to learn".into())
    );
    Ok(groups)
}
