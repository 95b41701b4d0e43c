//! What `--stats` adds.

use indexmap::IndexMap;
use ridge::Analysis;
use serde::Serialize;

use super::{Job, finite, if_available};
use crate::error::{Error, Result};
use crate::place::Place;

const LEVERAGES: usize = 5;

/// The statistics of one target, on the scale that was fitted.
#[derive(Serialize)]
#[allow(missing_docs, reason = "they are the keys of the command's JSON")]
pub struct Statistics {
    pub name: String,
    pub noise_variance: f64,
    pub intercept: Option<Spread>,
    pub coefficients: IndexMap<String, Spread>,
    pub highest_leverage: Vec<Leverage>,
}

/// How uncertain a coefficient is.
#[derive(Serialize)]
#[allow(missing_docs, reason = "they are the keys of the command's JSON")]
pub struct Spread {
    pub standard_error: Option<f64>,
    pub posterior_sd: Option<f64>,
    pub variance_inflation: Option<f64>,
}

/// A row that moves its own fit a lot.
#[derive(Serialize)]
pub struct Leverage {
    /// The row.
    #[serde(flatten)]
    pub place: Place,
    /// Its entry on the diagonal of the hat matrix.
    pub leverage: f64,
}

/// The posterior takes `given_noise` for σ², if the prior came with one.
pub fn compute(
    job: &Job<'_>,
    analysis: &Analysis<'_>,
    given_noise: Option<f64>,
) -> Result<Vec<Statistics>> {
    let Some(noise) = if_available(analysis.noise_variance())? else {
        return Err(Error::Usage(
            "--stats is not available with --positive or --bounds, or for data this large in both directions"
                .into()
        ));
    };
    let names = job.encoding().feature_names();
    let of_target = |(t, name): (usize, String)| {
        let (sampling, inflation) = (analysis.standard_errors(t)?, analysis.variance_inflation(t)?);
        let posterior = analysis.posterior_deviations(t, given_noise)?;
        // The standard errors have the intercept first.
        let standard_error = |k: usize| finite(sampling[k]);
        let spread = |j: usize| Spread {
            standard_error: standard_error(j + 1),
            posterior_sd: finite(posterior[j]),
            variance_inflation: finite(inflation[j]),
        };
        let intercept = Spread {
            standard_error: standard_error(0),
            posterior_sd: None,
            variance_inflation: None,
        };
        Ok(Statistics {
            name,
            noise_variance: noise[t],
            intercept: (job.options.intercept != ridge::Intercept::None).then_some(intercept),
            coefficients: names.iter().cloned().zip((0..names.len()).map(spread)).collect(),
            highest_leverage: highest(job, analysis.leverages(t)?)?,
        })
    };
    job.output_names().into_iter().enumerate().map(of_target).collect()
}

fn highest(job: &Job<'_>, mut leverages: Vec<f64>) -> Result<Vec<Leverage>> {
    let take_next = |_| {
        let rows = (0..leverages.len()).rev();
        let row = rows.max_by(|&a, &b| leverages[a].total_cmp(&leverages[b])).unwrap_or(0);
        let leverage = std::mem::replace(&mut leverages[row], f64::NEG_INFINITY);
        Ok(Leverage { place: Place::of_row(job.table, row)?, leverage })
    };
    let highest = (0..LEVERAGES.min(job.rows().rows())).map(take_next);
    let mut highest: Vec<_> = highest.collect::<Result<_>>()?;
    // A line of a table of counts is many rows.
    highest.dedup_by(|a, b| a.place == b.place);
    Ok(highest)
}
