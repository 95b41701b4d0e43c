//! `--smooth`, `--interact` and `--kernel`, from the names of columns to terms and back.

use std::ops::Range;

use ridge::stats::{Expansion, Term};
use ridge::{Analysis, Family, Terms};
use ridge_table::{Encoding, Kind, Part};

use crate::error::{Error, Result, require};
use crate::options::{Kernel, Options};

/// The part that feature `j` belongs to.
fn part_of(parts: &[Part], j: usize) -> &Part {
    &parts[parts.partition_point(|part| part.span.end <= j)]
}

pub fn terms(options: &Options, encoding: &Encoding) -> Result<Terms> {
    let (mut terms, parts) = (Terms::new(), encoding.parts());
    for item in &options.smooth {
        if item == "all" && parts.iter().all(|part| part.name != *item) {
            // A trend is left straight, so that a forecast can follow it.
            let ordered = encoding.select("--ordered", &options.ordered.concat(), true)?;
            let numbers =
                parts.iter().filter(|part| part.kind == Kind::Number).map(|part| part.span.start);
            terms = terms.smooth_any(numbers.filter(|j| !ordered.contains(j)));
            continue;
        }
        let mut features = encoding.select("--smooth", std::slice::from_ref(item), false)?;
        features.retain(|&j| part_of(&parts, j).kind != Kind::Levels);
        require(!features.is_empty(), || {
            format!("--smooth: {item:?} has levels, and a curve needs numbers")
        })?;
        terms =
            if features.len() > 1 { terms.smooth_any(features) } else { terms.smooth(features) };
    }
    for pair in &options.interact {
        let side = |name: &str| -> Result<Range<usize>> {
            let features = encoding.select("--interact", &[name.trim().into()], false)?;
            let run = features[0]..features[features.len() - 1] + 1;
            let is_one = run.len() == 1 || parts.iter().any(|part| part.span == run);
            require(is_one, || {
                format!("--interact: {name:?} is several columns; repeat the option for each pair")
            })?;
            Ok(run)
        };
        // A name may have a colon of its own.
        let mut outcome =
            Err(Error::Usage(format!("--interact {pair}: expected two columns, as A:B")));
        for (at, _) in pair.match_indices(':') {
            outcome = outcome.or_else(|_| Ok((side(&pair[..at])?, side(&pair[at + 1..])?)));
        }
        let (first, second) = outcome?;
        require(first != second, || {
            format!("--interact {pair}: for a curve in one column, use --smooth")
        })?;
        terms = terms.interact(first, second);
    }
    let family = match options.kernel {
        None => return Ok(terms),
        Some(Kernel::Rbf) => Family::Rbf,
        Some(Kernel::Laplacian) => Family::Laplacian,
        Some(Kernel::Polynomial) => Family::Polynomial { degree: 3.0, offset: 1.0 },
    };
    Ok(terms.kernel(ridge::Kernel { family, gamma: options.gamma, centres: options.centers }))
}

/// What to call a term.
pub fn name(term: &Term, encoding: &Encoding) -> String {
    let parts = encoding.parts();
    let of = |j: usize| &part_of(&parts, j).name;
    match term {
        Term::Smooth(feature) => format!("s({})", of(*feature)),
        Term::Interaction([first, second]) => format!("{}:{}", of(first.start), of(second.start)),
        _ => "(kernel)".into(),
    }
}

/// For each term, what its columns add to each target on average over the training rows.
pub fn means(analysis: &Analysis<'_>) -> Vec<Vec<f64>> {
    let (betas, means) = (&analysis.model().coefficients, analysis.feature_means());
    let of = |(_, span): (Term, Range<usize>)| {
        betas.iter_rows().map(|beta| span.clone().map(|j| beta[j] * means[j]).sum()).collect()
    };
    analysis.expansion().into_iter().flat_map(Expansion::terms).map(of).collect()
}
