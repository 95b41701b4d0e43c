//! Fewer columns with the same kernels, so that a search on wide data does not read X at each step.

use super::Grouping;
use crate::design::Source;
use crate::error::Result;
use crate::linalg::vector::pick;
use crate::linalg::{Eigen, Mat};
use crate::objective::{Form, Intercept, Objective};
use crate::plan::limits::{COMPRESSION, DOMINANT};

/// Rows that have the same held-out predictions as the original ones, at any penalties.
pub(crate) struct Compressed<'a> {
    pub source: Source<'a>,
    pub form: Form,
    pub grouping: Grouping,
}

impl<'a> Compressed<'a> {
    /// A group with more columns than rows becomes the eigenvectors of its kernel. `None` unless
    /// that saves much.
    pub fn new(objective: &Objective<'a>, grouping: &Grouping) -> Result<Option<Self>> {
        let (summary, shape) = (&objective.summary, objective.summary.shape);
        let is_dense = shape.wide && !shape.sparse && objective.intercept == Intercept::Free;
        let Some(source) = summary.source.as_ref().filter(|_| is_dense) else { return Ok(None) };
        let (grades, spans) = (objective.grades(), grouping.spans(objective));
        // A dominant column would leave nothing of the others in their kernel.
        let mut merged = vec![Vec::new(); grouping.count];
        for (j, group) in grouping.of_column.iter().enumerate() {
            let group = group.filter(|&k| grades[j] <= DOMINANT * spans[k].median);
            group.into_iter().for_each(|k| merged[k].push(j));
        }
        merged.iter_mut().filter(|columns| columns.len() <= shape.rows).for_each(Vec::clear);
        let mut is_kept = vec![true; shape.features];
        merged.iter().flatten().for_each(|&j| is_kept[j] = false);
        let kept = Vec::from_iter((0..shape.features).filter(|&j| is_kept[j]));
        let kernels = merged.iter().filter(|columns| !columns.is_empty()).count();
        if COMPRESSION * (kept.len() + kernels * shape.rows) > shape.features {
            return Ok(None);
        }
        let mut factors = pick(&objective.penalties, &kept);
        let mut of_column = Vec::from_iter(kept.iter().map(|&j| grouping.of_column[j]));
        let x = summary.wide(|wide| {
            let mut parts = vec![wide.columns(&kept)];
            for (k, columns) in merged.iter().enumerate().filter(|(_, columns)| !columns.is_empty())
            {
                let mut scales = vec![0.0; shape.features];
                columns.iter().for_each(|&j| scales[j] = objective.penalties[j].sqrt().recip());
                let Eigen { values, vectors, resolved, .. } =
                    Eigen::new(&summary.context, &wide.kernel(&scales, false)?)?;
                parts.push(Mat::from_fn(shape.rows, resolved, |i, l| {
                    vectors[(l, i)] * values[l].sqrt()
                }));
                factors.extend(vec![1.0; resolved]);
                of_column.extend(vec![Some(k); resolved]);
            }
            let weighted = Mat::side_by_side(shape.rows, &parts);
            Ok(Mat::from_fn(shape.rows, weighted.cols(), |i, j| weighted[(i, j)] / wide.roots[i]))
        })?;
        let standard = objective.standard.clone();
        let form = Form { fixed: Some(factors), standard, ..Form::default() };
        let grouping = Grouping { of_column, count: grouping.count };
        Ok(Some(Compressed { source: source.with_features(&x)?, form, grouping }))
    }
}
