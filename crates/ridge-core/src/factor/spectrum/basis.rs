//! The directions of a spectrum, which wide data keeps mostly in the form of their images.

use std::borrow::Cow;

use super::Spectrum;
use crate::design::{Pace, Projected, Source};
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, scatter};
use crate::summary::Summary;

/// The most cells of other wide rows that a thread makes dense at a time: 32 MB.
const PANEL_CELLS: usize = 1 << 22;

#[derive(Clone)]
pub(super) struct Basis {
    /// The columns on which the directions are written out, and those entries as rows.
    pub columns: Vec<usize>,
    pub directions: Mat,
    /// The images uₖ = Xvₖ as rows, if the data is wide.
    pub images: Option<Mat>,
    /// On the other columns vₖ = μₖA⁻¹Xᵀuₖ, and this is A⁻¹. `None` if vₖ is 0 there.
    pub inverse_penalties: Option<Vec<f64>>,
}

impl Basis {
    pub fn explicit(columns: Vec<usize>, directions: Mat) -> Basis {
        Basis { columns, directions, images: None, inverse_penalties: None }
    }

    pub fn coordinates(&self, summary: &Summary<'_>, mu: &[f64], mut rows: Mat) -> Result<Mat> {
        let context = &summary.context;
        let mut along =
            context.product(rows.pick_columns(&self.columns).view(), self.directions.view().t());
        if let (Some(images), Some(inverses)) = (&self.images, &self.inverse_penalties) {
            rows.scale_columns(inverses);
            let mut rest =
                context.product(summary.wide(|wide| wide.times(&rows))?.view(), images.view().t());
            rest.scale_columns(mu);
            add_scaled(along.as_mut_slice(), 1.0, rest.as_slice());
        }
        Ok(along)
    }

    pub fn expand(&self, summary: &Summary<'_>, mu: &[f64], mut along: Mat) -> Result<Mat> {
        let (context, p) = (&summary.context, summary.shape.features);
        let explicit = context.product(along.view(), self.directions.view());
        let (Some(images), Some(inverses)) = (&self.images, &self.inverse_penalties) else {
            return Ok(if explicit.cols() == p { explicit } else { self.scattered(&explicit, p) });
        };
        along.scale_columns(mu);
        let duals = context.product(along.view(), images.view());
        let mut betas = summary.wide(|wide| wide.transpose_times(&duals))?;
        betas.scale_columns(inverses);
        for (k, row) in explicit.iter_rows().enumerate() {
            self.columns.iter().zip(row).for_each(|(&j, &value)| betas[(k, j)] = value);
        }
        Ok(betas)
    }

    fn scattered(&self, rows: &Mat, features: usize) -> Mat {
        Mat::from_rows(features, rows.iter_rows().map(|row| scatter(row, &self.columns, features)))
    }
}

impl Spectrum {
    /// Whether making coefficients takes a pass over the rows.
    pub fn is_implicit(&self) -> bool {
        self.basis.inverse_penalties.is_some()
    }

    /// vₖ·g for each row g.
    pub fn coordinates(&self, summary: &Summary<'_>, rows: Mat) -> Result<Mat> {
        self.basis.coordinates(summary, &self.inverse_values, rows)
    }

    /// Σγₖvₖ for each row γ.
    pub fn expand(&self, summary: &Summary<'_>, coordinates: Mat) -> Result<Mat> {
        self.basis.expand(summary, &self.inverse_values, coordinates)
    }

    /// The vₖ as rows.
    pub fn directions(&self, summary: &Summary<'_>) -> Result<Cow<'_, Mat>> {
        let (directions, p) = (&self.basis.directions, summary.shape.features);
        Ok(match self.is_implicit() {
            true => Cow::Owned(self.expand(summary, Mat::identity(self.rank()))?),
            false if directions.cols() == p => Cow::Borrowed(directions),
            false => Cow::Owned(self.basis.scattered(directions, p)),
        })
    }

    /// Folds over other `rows` in this basis. Directions that are implicit are never written out.
    pub fn fold_other_rows<S: Send>(
        &self,
        summary: &Summary<'_>,
        rows: &Source<'_>,
        work: (usize, usize),
        start: impl Fn() -> S,
        step: impl Fn(&mut S, &Projected) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        if !self.is_implicit() {
            return summary.centred(rows).project(&*self.directions(summary)?, work, start, step);
        }
        let (p, centre) = (summary.shape.features, &summary.moments.centre);
        let pace = Pace { panel_rows: (PANEL_CELLS / p).clamp(1, 256), ..Pace::new(p, work.0) };
        rows.fold(&summary.context.threads, pace, start, |state, panel| {
            let (mut x, mut projected) = (Mat::zeros(panel.len, p), Projected::default());
            panel.load(centre, 0..p, x.view_mut());
            projected.describe(panel, centre);
            projected.z = self.coordinates(summary, x)?;
            step(state, &projected)
        })
    }

    /// Folds over the training rows in this basis. `work` is as for `Design::project`.
    pub fn fold_rows<S: Send>(
        &self,
        summary: &Summary<'_>,
        work: (usize, usize),
        start: impl Fn() -> S,
        step: impl Fn(&mut S, &Projected) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let rows = summary.rows("leave-one-out")?;
        let Some(images) = &self.basis.images else {
            return rows.project(&*self.directions(summary)?, work, start, step);
        };
        let (pace, begin) =
            (Pace::new(self.rank().max(work.1), work.0), || (start(), Projected::default()));
        let lanes = rows.source.fold(
            &summary.context.threads,
            pace,
            begin,
            |(state, projected), panel| {
                projected.describe(panel, rows.centre);
                let cell = |i, k| images[(k, panel.position() + i)] / panel.weight(i).sqrt();
                projected.z = Mat::from_fn(panel.len, self.rank(), cell);
                step(state, projected)
            },
        )?;
        Ok(lanes.into_iter().map(|lane| lane.0).collect())
    }
}
