//! Products XVᵀ, a panel at a time.

use super::{Centre, Design, Pace, Panel};
use crate::error::Result;
use crate::linalg::vector::{add_scaled, dot, simd};
use crate::linalg::{Buffer, Mat};

/// A panel in other coordinates.
#[derive(Clone, Default)]
pub(crate) struct Projected {
    /// The centred features times each direction.
    pub z: Mat,
    /// The centred targets.
    pub y: Mat,
    /// The same before a prior mean's fit was taken from them, if one was.
    pub observed: Option<Mat>,
    pub weights: Vec<f64>,
    pub source_rows: Vec<usize>,
    /// How many rows of the batch that count come before the panel.
    pub first: usize,
}

impl Projected {
    /// Takes all but `z` from `panel`.
    pub fn describe(&mut self, panel: Panel<'_>, centre: &Centre) {
        let (p, t) = (panel.data.x.cols(), panel.data.y.cols());
        self.y.reshape(panel.len, t);
        panel.load(centre, p..p + t, self.y.view_mut());
        self.observed = panel.data.observed.map(|y| {
            let (origin, offset) = (&centre.origin[p..], &centre.offset[p..]);
            Mat::from_fn(panel.len, t, |i, k| (y.get(panel.row(i), k) - origin[k]) - offset[k])
        });
        self.first = panel.position();
        self.weights.clear();
        self.weights.extend((0..panel.len).map(|i| panel.weight(i)));
        self.source_rows.clear();
        self.source_rows.extend((0..panel.len).map(|i| panel.source_row(i)));
    }

    /// The targets that predictions are scored against, less the centre.
    pub fn observed(&self) -> &Mat {
        self.observed.as_ref().unwrap_or(&self.y)
    }

    pub fn joined(mut self, other: Projected) -> Projected {
        self.z.append(&other.z);
        self.y.append(&other.y);
        self.observed.iter_mut().for_each(|ours| ours.append(other.observed()));
        self.weights.extend(other.weights);
        self.source_rows.extend(other.source_rows);
        self
    }

    pub fn pick(&self, rows: &[usize]) -> Projected {
        Projected {
            z: self.z.pick_rows(rows),
            y: self.y.pick_rows(rows),
            observed: self.observed.as_ref().map(|y| y.pick_rows(rows)),
            weights: rows.iter().map(|&i| self.weights[i]).collect(),
            source_rows: rows.iter().map(|&i| self.source_rows[i]).collect(),
            first: 0,
        }
    }
}

impl Design<'_> {
    /// Folds over panels projected on the rows of `directions`.
    /// `flops_per_row` is the work of `step`, and `width` the columns of its largest buffer.
    pub fn project<S: Send>(
        &self,
        directions: &Mat,
        (flops_per_row, width): (usize, usize),
        start: impl Fn() -> S,
        step: impl Fn(&mut S, &Projected) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let (count, p) = (directions.rows(), directions.cols());
        let serial = self.context.serial();
        let by_feature = directions.transposed();
        let mean_fit: Option<Vec<f64>> = self
            .sparse
            .map(|centre| directions.iter_rows().map(|v| -dot(v, &centre.mean)).collect());
        let stored = self.source.sparse_row_length().map_or(p, |length| 8 * length);
        let pace =
            Pace::new(stored.min(p).max(count).max(width), 2 * stored * count + flops_per_row);
        let begin = || (start(), Buffer::default(), Projected::default());
        let lanes = self.source.fold(&self.context.threads, pace, begin, |lane, panel| {
            let (state, x, rows) = lane;
            if let (Some((x, _)), Some(mean_fit)) = (self.sparse_parts(&panel), &mean_fit) {
                rows.z.reshape(panel.len, count);
                simd(
                    #[inline(always)]
                    || {
                        for i in 0..panel.len {
                            let z = rows.z.row_mut(i);
                            z.copy_from_slice(mean_fit);
                            for (j, value) in x.entries(panel.row(i)) {
                                add_scaled(z, value, by_feature.row(j));
                            }
                        }
                    },
                );
            } else {
                panel.fill(self.centre, 0..p, x);
                serial.product_into(&mut rows.z, x.view(), by_feature.view());
            }
            rows.describe(panel, self.centre);
            step(state, rows)
        })?;
        Ok(lanes.into_iter().map(|lane| lane.0).collect())
    }
}
