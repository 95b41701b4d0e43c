//! Xᵀ(y − Xβ) in one pass: each row is used twice while it is in cache.

use super::{Centred, Pace, Panel};
use crate::error::Result;
use crate::linalg::vector::{add_scaled, dot};
use crate::linalg::{Buffer, Mat, Write};

/// One thread's sums of weighted residuals, for each β.
struct Tally<'a> {
    targets: Option<&'a [usize]>,
    y: Mat,
    squares: Vec<f64>,
    totals: Vec<f64>,
}

impl<'a> Tally<'a> {
    fn new(count: usize, targets: Option<&'a [usize]>) -> Self {
        Tally { targets, y: Mat::default(), squares: vec![0.0; count], totals: vec![0.0; count] }
    }

    fn load(&mut self, rows: &Centred<'_>, panel: Panel<'_>) {
        let (p, t) = (panel.data.x.cols(), panel.data.y.cols());
        if self.targets.is_some() {
            self.y.reshape(panel.len, t);
            panel.load(rows.centre, p..p + t, self.y.view_mut());
        }
    }

    /// w·(y − fit) for β number `k` and the panel's row `i`.
    #[inline(always)]
    fn weighted(&mut self, k: usize, i: usize, weight: f64, fit: f64) -> f64 {
        let residual = self.targets.map_or(0.0, |targets| self.y[(i, targets[k])]) - fit;
        self.squares[k] += weight * residual * residual;
        self.totals[k] += weight * residual;
        weight * residual
    }
}

impl Centred<'_> {
    /// XᵀWr and rᵀWr for centred X and r, for each row of `betas`. With no `targets`, y is 0.
    pub fn pull(&self, betas: &Mat, targets: Option<&[usize]>) -> Result<(Mat, Vec<f64>)> {
        let lanes = match self.sparse {
            Some(centre) => self.pull_sparse(betas, targets, &centre.mean)?,
            None => self.pull_dense(betas, targets)?,
        };
        let mut squares = vec![0.0; betas.rows()];
        lanes.iter().for_each(|lane| add_scaled(&mut squares, 1.0, &lane.1.squares));
        Ok((Mat::sum(lanes.into_iter().map(|lane| lane.0)), squares))
    }

    fn pull_dense<'t>(
        &self,
        betas: &Mat,
        targets: Option<&'t [usize]>,
    ) -> Result<Vec<(Mat, Tally<'t>)>> {
        let (count, p, serial) = (betas.rows(), betas.cols(), self.context.serial());
        let mut pace = Pace::new(p, 4 * p * count);
        if count < 4 && !self.source.prefers_columns() {
            // Nothing is gained from a deep panel, and a shallow one stays in cache.
            pace.panel_rows = (16_000 / p).clamp(4, 512);
        }
        let start = || {
            ((Mat::zeros(count, p), Tally::new(count, targets)), Buffer::default(), Mat::default())
        };
        let lanes = self.source.fold(&self.context.threads, pace, start, |lane, panel| {
            let ((pull, tally), x, fits) = lane;
            tally.load(self, panel);
            panel.fill(self.centre, 0..p, x);
            if count == 1 {
                fits.reshape(1, panel.len);
                fits.as_mut_slice().fill(0.0);
                x.add_product(false, betas.row(0), fits.row_mut(0));
            } else {
                serial.product_into(fits, betas.view(), x.view().t());
            }
            for k in 0..count {
                for (i, fit) in fits.row_mut(k).iter_mut().enumerate() {
                    *fit = tally.weighted(k, i, panel.weight(i), *fit);
                }
            }
            match count {
                1 => x.add_product(true, fits.row(0), pull.row_mut(0)),
                _ => serial.backend.product(pull.view_mut(), Write::Add, fits.view(), x.view(), 1),
            }
            Ok(())
        })?;
        Ok(lanes.into_iter().map(|lane| lane.0).collect())
    }

    fn pull_sparse<'t>(
        &self,
        betas: &Mat,
        targets: Option<&'t [usize]>,
        mean: &[f64],
    ) -> Result<Vec<(Mat, Tally<'t>)>> {
        let (count, p) = (betas.rows(), betas.cols());
        let stored = 4 * self.source.sparse_row_length().unwrap_or(p);
        let pace = Pace { panel_rows: 512, ..Pace::new(stored, 4 * stored * count) };
        let mean_fits: Vec<f64> = betas.iter_rows().map(|beta| dot(beta, mean)).collect();
        let start = || (Mat::zeros(count, p), Tally::new(count, targets));
        let mut lanes =
            self.source.fold(&self.context.threads, pace, start, |(pull, tally), panel| {
                let (x, _) = self.sparse_parts(&panel).expect("the source is a sparse matrix");
                tally.load(self, panel);
                for (k, mean_fit) in mean_fits.iter().enumerate() {
                    let (beta, pull) = (betas.row(k), pull.row_mut(k));
                    for i in 0..panel.len {
                        let fit = x.row_dot(panel.row(i), beta) - mean_fit;
                        x.add_row(panel.row(i), tally.weighted(k, i, panel.weight(i), fit), pull);
                    }
                }
                Ok(())
            })?;
        for (pull, tally) in &mut lanes {
            (0..count).for_each(|k| add_scaled(pull.row_mut(k), -tally.totals[k], mean));
        }
        Ok(lanes)
    }
}
