//! The coefficients along a grid, in the form that `ridge path --json` prints.

use indexmap::IndexMap;
use ridge::{Analysis, Grid, Model};
use serde::Serialize;

use super::{Job, if_available};
use crate::error::Result;

/// A fit at each penalty of a grid.
#[derive(Serialize)]
#[allow(missing_docs, reason = "they are the keys of the command's JSON")]
pub struct Path {
    pub rows: usize,
    pub alphas: Vec<f64>,
    pub lambdas: Vec<f64>,
    pub df: Vec<Option<f64>>,
    pub targets: Vec<Coefficients>,
}

/// Each list has a value for every penalty.
#[derive(Serialize)]
#[allow(missing_docs, reason = "they are the keys of the command's JSON")]
pub struct Coefficients {
    pub name: String,
    pub intercept: Vec<f64>,
    pub coefficients: IndexMap<String, Vec<f64>>,
}

impl Path {
    /// From the factorisation of `analysis`.
    pub fn along(grid: &Grid, job: &Job<'_>, analysis: &Analysis<'_>) -> Result<Self> {
        let (path, names) = (analysis.path(grid)?, job.encoding().feature_names());
        let curve = |value: &dyn Fn(&Model) -> f64| path.models().iter().map(value).collect();
        let curves = |(t, name): (usize, String)| Coefficients {
            name,
            intercept: curve(&|model| model.intercepts[t]),
            coefficients: (names.iter().enumerate())
                .map(|(j, name)| (name.clone(), curve(&|model| model.coefficients.row(t)[j])))
                .collect(),
        };
        let df = path.alphas().into_iter().map(|alpha| if_available(analysis.df_at(alpha)));
        Ok(Path {
            rows: analysis.model().rows,
            alphas: path.alphas(),
            lambdas: curve(&|model| model.lambdas()[0]),
            df: df.collect::<ridge::Result<_>>()?,
            targets: job.output_names().into_iter().enumerate().map(curves).collect(),
        })
    }
}
