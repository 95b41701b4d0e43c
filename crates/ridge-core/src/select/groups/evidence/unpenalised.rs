//! The directions with a flat prior. Dependent ones would make the likelihood's matrix singular.

use crate::error::Result;
use crate::linalg::low_rank::orthonormalise;
use crate::objective::{Intercept, Objective};

pub(super) struct Unpenalised<'a> {
    /// The same fit, where dependent columns have a penalty that leaves them out. If such columns
    /// made up for an absent intercept, it is free.
    pub objective: Objective<'a>,
    /// The unpenalised columns that remain.
    pub kept: Vec<usize>,
}

impl<'a> Unpenalised<'a> {
    pub fn find(objective: &Objective<'a>) -> Result<Self> {
        let (summary, mut objective) = (&objective.summary, objective.clone());
        let columns =
            Vec::from_iter((0..summary.shape.features).filter(|&j| objective.penalties[j] == 0.0));
        if columns.is_empty() {
            return Ok(Unpenalised { objective, kept: columns });
        }
        let mut root = summary.root_of(&columns)?;
        let places = orthonormalise(&root.transposed()).0;
        let level = |&j: &usize| summary.means[j] * summary.moments.weight.sqrt();
        root.push_row(&Vec::from_iter(columns.iter().map(level)));
        if orthonormalise(&root.transposed()).0.len() > places.len() {
            objective.intercept = Intercept::Free;
        }
        columns.iter().for_each(|&j| objective.penalties[j] = 1e40 * summary.squares()[j].max(1.0));
        let kept = Vec::from_iter(places.into_iter().map(|place| columns[place]));
        kept.iter().for_each(|&j| objective.penalties[j] = 0.0);
        Ok(Unpenalised { objective, kept })
    }

    pub fn rank(&self) -> usize {
        self.kept.len() + usize::from(self.objective.intercept == Intercept::Free)
    }
}
