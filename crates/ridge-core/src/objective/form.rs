//! The caller's description of the objective, which holds for any rows.

use std::ops::Range;
use std::sync::Arc;

use super::{Intercept, Objective, PenaltyMatrix, Standard};
use crate::cause::Setting;
use crate::error::{Error, Result, non_negative, same_size};
use crate::linalg::Mat;
use crate::linalg::vector::times;
use crate::summary::{Moments, Shape, Summary};

#[derive(Clone, Default)]
pub(crate) struct Form {
    pub intercept: Intercept,
    pub factors: Option<Vec<f64>>,
    pub standardize: bool,
    pub scale_groups: Vec<Range<usize>>,
    pub matrix: Option<PenaltyMatrix>,
    /// One row for all the targets, or a row for each.
    pub prior: Option<Mat>,
    /// Set once the rows are in standard form, which a matrix or a prior calls for.
    pub standard: Option<Arc<Standard>>,
    /// The diagonal of A where it does not depend on the rows, as with a matrix: every fold shares it.
    pub fixed: Option<Vec<f64>>,
    /// Each column's α, once those of the groups are known.
    pub learned: Option<Vec<f64>>,
}

impl Form {
    pub fn check(&self, Shape { features, targets, .. }: Shape) -> Result<()> {
        if let Some(factors) = &self.factors {
            same_size("penalty factors, one for each feature", features, factors.len())?;
            if let Some(j) = factors.iter().position(|&a| non_negative("", a).is_err()) {
                non_negative(Setting::OfColumn("the penalty factor", j), factors[j])?;
            }
        }
        if let Some(matrix) = &self.matrix {
            same_size("rows of the penalty matrix, one for each feature", features, matrix.size())?;
        }
        if let Some(prior) = &self.prior {
            same_size("prior means, one for each feature", features, prior.cols())?;
            if prior.rows() != 1 {
                same_size("rows of prior means, one for each target", targets, prior.rows())?;
            }
            if let Some(at) = prior.as_slice().iter().position(|mean| !mean.is_finite()) {
                let name = Setting::OfColumn("the prior mean", at % features);
                return Err(Error::parameter(name, prior.as_slice()[at], "finite"));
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

    /// Whether the rows have yet to be brought to standard form.
    pub fn is_general(&self) -> bool {
        self.standard.is_none() && (self.matrix.is_some() || self.prior.is_some())
    }

    /// The objective on the rows of `summary`. The form must have been checked.
    pub fn on<'a>(&self, summary: impl Into<Arc<Summary<'a>>>) -> Objective<'a> {
        let (summary, standard) = (summary.into(), self.standard.clone());
        let mut penalties = self.fixed.clone().unwrap_or_else(|| self.scales(&summary.moments));
        if let Some(learned) = &self.learned {
            penalties = times(&penalties, learned);
        }
        Objective { summary, intercept: self.intercept, penalties, standard }
    }

    /// Each factor, times its column's variance when standardising.
    pub(super) fn scales(&self, moments: &Moments) -> Vec<f64> {
        let p = moments.features;
        let mut scales = vec![1.0; p];
        if self.standardize {
            scales = (0..p).map(|j| moments.variance(j)).collect();
            for group in &self.scale_groups {
                let shared = group.clone().map(|j| moments.variance(j)).sum();
                scales[group.clone()].fill(shared);
            }
            scales.iter_mut().filter(|a| **a == 0.0).for_each(|a| *a = 1.0);
        }
        let factors = self.factors.iter().flatten();
        scales.iter_mut().zip(factors).for_each(|(a, factor)| *a *= factor);
        scales
    }
}
