//! The parts of the objective that do not depend on α.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, non_negative, same_size};
use crate::moments::Moments;

/// How the intercept is treated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Intercept {
    /// Fitted and not penalised.
    #[default]
    Free,
    /// Shrunk like the coefficient of a column of ones.
    Penalized,
    /// Fixed at 0: a fit through the origin.
    None,
}

#[derive(Clone, Default)]
pub(crate) struct Objective {
    pub intercept: Intercept,
    pub factors: Option<Vec<f64>>,
    pub standardize: bool,
    pub scale_groups: Vec<Range<usize>>,
}

impl Objective {
    pub fn check(&self, features: usize) -> Result<()> {
        if let Some(factors) = &self.factors {
            same_size("penalty factors, one for each feature", features, factors.len())?;
            if let Some(j) = factors.iter().position(|&a| non_negative("", a).is_err()) {
                non_negative(&format!("the penalty factor of column {j}"), factors[j])?;
            }
        }
        match self.scale_groups.iter().find(|group| group.start > group.end || group.end > features)
        {
            Some(group) => {
                let requirement = format!("between its start and the {features} features");
                Err(Error::parameter("the end of a scale group", group.end as f64, requirement))
            }
            None => Ok(()),
        }
    }

    /// The diagonal of A: each factor, times its column's variance when standardising.
    pub fn penalties(&self, moments: &Moments) -> Vec<f64> {
        let p = moments.features;
        let mut penalties = vec![1.0; p];
        if self.standardize {
            penalties = (0..p).map(|j| moments.variance(j)).collect();
            for group in &self.scale_groups {
                let shared = group.clone().map(|j| moments.variance(j)).sum();
                penalties[group.clone()].fill(shared);
            }
            penalties.iter_mut().filter(|a| **a == 0.0).for_each(|a| *a = 1.0);
        }
        let factors = self.factors.iter().flatten();
        penalties.iter_mut().zip(factors).for_each(|(a, factor)| *a *= factor);
        penalties
    }
}
