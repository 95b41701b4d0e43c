//! The directions with a flat prior. Dependent ones would make the likelihood's matrix singular.

use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, norm, scale};
use crate::objective::{Intercept, Objective};

/// A row is dependent when this share of its norm is all that the earlier ones leave.
const DEPENDENT: f64 = 1e-10;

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

/// The rows that do not depend on earlier ones, and an orthonormal basis of them, by Gram–Schmidt.
pub(super) fn orthonormalise(rows: &Mat) -> (Vec<usize>, Mat) {
    let (mut places, mut basis) = (Vec::new(), Mat::zeros(0, rows.cols()));
    for (place, row) in rows.iter_rows().enumerate() {
        let mut rest = row.to_vec();
        for unit in basis.iter_rows().chain(basis.iter_rows()) {
            let along = dot(&rest, unit);
            add_scaled(&mut rest, -along, unit);
        }
        let size = norm(&rest);
        if size > DEPENDENT * norm(row) {
            scale(&mut rest, size.recip());
            basis.push_row(&rest);
            places.push(place);
        }
    }
    (places, basis)
}
