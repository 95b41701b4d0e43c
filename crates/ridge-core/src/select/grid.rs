//! The values of α that a path or a criterion visits.

use super::search::{BELOW, Search};
use crate::cause::Missing;
use crate::error::{Error, Result, non_negative, within_limit};
use crate::solve::Problem;

const MAX_POINTS: usize = 100_000;

/// A set of penalties, given as α or as λ = α/n.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    points: Points,
    per_row: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Points {
    #[default]
    Auto,
    Listed(Vec<f64>),
    Range {
        low: f64,
        high: f64,
        count: usize,
    },
}

/// A plain list holds values of α.
impl<List: AsRef<[f64]>> From<List> for Grid {
    fn from(alphas: List) -> Grid {
        Grid::alphas(alphas.as_ref().iter().copied())
    }
}

impl Grid {
    /// Log-spaced values that span the data's eigenvalues with a margin either side. A
    /// criterion adds more wherever a better one may lie.
    pub fn auto() -> Grid {
        Grid::default()
    }

    /// These values of α, in this order.
    pub fn alphas(alphas: impl IntoIterator<Item = f64>) -> Grid {
        Grid { points: Points::Listed(alphas.into_iter().collect()), per_row: false }
    }

    /// These values of λ, in this order.
    pub fn lambdas(lambdas: impl IntoIterator<Item = f64>) -> Grid {
        Grid { per_row: true, ..Grid::alphas(lambdas) }
    }

    /// `count` log-spaced values of α. A `low` of 0 is a point of its own, and the rest start
    /// where shrinkage does.
    pub fn alpha_range(low: f64, high: f64, count: usize) -> Grid {
        Grid { points: Points::Range { low, high, count }, per_row: false }
    }

    /// As [`Grid::alpha_range`], for λ.
    pub fn lambda_range(low: f64, high: f64, count: usize) -> Grid {
        Grid { per_row: true, ..Grid::alpha_range(low, high, count) }
    }

    pub(crate) fn is_auto(&self) -> bool {
        self.points == Points::Auto
    }

    pub(crate) fn check(&self) -> Result<()> {
        let name = if self.per_row { "a lambda on the grid" } else { "an alpha on the grid" };
        let (values, count) = match self.points {
            Points::Auto => return Ok(()),
            Points::Listed(ref values) => (&values[..], values.len()),
            Points::Range { low, high, .. } if low > high => {
                return Err(Error::parameter(
                    "the start of the grid",
                    low,
                    format!("at most its end, {high}"),
                ));
            }
            Points::Range { low, high, count } => (&[low, high][..], count),
        };
        values.iter().try_for_each(|&value| non_negative(name, value).map(drop))?;
        if count == 0 {
            return Err(Error::Empty { what: Missing::Penalties });
        }
        within_limit("the number of penalties", count, MAX_POINTS, "use a coarser grid")
    }

    /// The values of α for rows of this total `weight`, unless they depend on the data.
    pub(crate) fn listed(&self, weight: f64) -> Option<Vec<f64>> {
        let values = match self.points {
            Points::Listed(ref values) => values.clone(),
            Points::Range { low, high, count } if low > 0.0 => log_spaced(low, high, count),
            Points::Range { high: 0.0, .. } => vec![0.0],
            _ => return None,
        };
        Some(
            values
                .into_iter()
                .map(|value| value * if self.per_row { weight } else { 1.0 })
                .collect(),
        )
    }

    /// The values of α.
    pub(crate) fn resolve(&self, problem: &Problem<'_>) -> Result<Vec<f64>> {
        self.check()?;
        let weight = problem.summary().moments.weight;
        let values = match (self.listed(weight), &self.points) {
            (Some(values), _) => values,
            (_, &Points::Range { high, count, .. }) => {
                let high = high * if self.per_row { weight } else { 1.0 };
                let start = Search::new(problem, None)?.low.min(high * BELOW);
                [vec![0.0], log_spaced(start, high, count - 1)].concat()
            }
            _ => return Ok(Search::new(problem, None)?.path()),
        };
        values.into_iter().map(|value| non_negative("alpha", value)).collect()
    }
}

/// Both ends are exact. One point is `high`.
pub(super) fn log_spaced(low: f64, high: f64, count: usize) -> Vec<f64> {
    let point = |k: usize| match k {
        _ if k + 1 == count => high,
        0 => low,
        _ => 10f64.powf(low.log10() + (high.log10() - low.log10()) * k as f64 / (count - 1) as f64),
    };
    (0..count).map(point).collect()
}
