//! Xᵀ(y − Xβ) in one pass: each row is used twice while it is in cache.

use super::{Design, Pace, Panel};
use crate::error::Result;
use crate::linalg::vector::{add_scaled, dot};
use crate::linalg::{Buffer, Mat, Write};

/// The y that goes with each β.
#[derive(Clone, Copy)]
pub(crate) enum Response<'a> {
    Zero,
    /// A column of Y for each.
    Targets(&'a [usize]),
    /// The same sum of the columns of Y for all.
    Mixture(&'a [f64]),
}

/// One thread's Σwr² and Σwr, for each β.
struct ResidualSums<'a> {
    response: Response<'a>,
    y: Mat,
    squares: Vec<f64>,
    totals: Vec<f64>,
}

impl<'a> ResidualSums<'a> {
    fn new(count: usize, response: Response<'a>) -> Self {
        let zeros = vec![0.0; count];
        ResidualSums { response, y: Mat::default(), squares: zeros.clone(), totals: zeros }
    }

    fn load(&mut self, rows: &Design<'_>, panel: Panel<'_>) {
        let (p, t) = (panel.data.x.cols(), panel.data.y.cols());
        if !matches!(self.response, Response::Zero) {
            self.y.reshape(panel.len, t);
            panel.load(rows.centre, p..p + t, self.y.view_mut());
        }
    }

    /// w·(y − fit) for β number `k` and the panel's row `i`.
    #[inline(always)]
    fn weighted(&mut self, k: usize, i: usize, weight: f64, fit: f64) -> f64 {
        let residual = match self.response {
            Response::Zero => -fit,
            Response::Targets(targets) => self.y[(i, targets[k])] - fit,
            Response::Mixture(shares) => dot(self.y.row(i), shares) - fit,
        };
        self.squares[k] += weight * residual * residual;
        self.totals[k] += weight * residual;
        weight * residual
    }
}

impl Design<'_> {
    /// XᵀWr and rᵀWr for centred X and r, for each row of `betas`.
    pub fn normal_residuals(&self, betas: &Mat, response: Response<'_>) -> Result<(Mat, Vec<f64>)> {
        let lanes = match self.sparse {
            Some(centre) => self.sparse_residuals(betas, response, &centre.mean)?,
            None => self.dense_residuals(betas, response)?,
        };
        let mut squares = vec![0.0; betas.rows()];
        lanes.iter().for_each(|lane| add_scaled(&mut squares, 1.0, &lane.1.squares));
        Ok((Mat::sum(lanes.into_iter().map(|lane| lane.0)), squares))
    }

    fn dense_residuals<'t>(
        &self,
        betas: &Mat,
        response: Response<'t>,
    ) -> Result<Vec<(Mat, ResidualSums<'t>)>> {
        let (count, p, serial) = (betas.rows(), betas.cols(), self.context.serial());
        let mut pace = Pace::new(p, 4 * p * count);
        if count < 4 && !self.source.prefers_columns() {
            // Nothing is gained from a deep panel, and a shallow one stays in cache.
            pace.panel_rows = (16_000 / p).clamp(4, 512);
        }
        let start = || {
            (
                (Mat::zeros(count, p), ResidualSums::new(count, response)),
                Buffer::default(),
                Mat::default(),
            )
        };
        let lanes = self.source.fold(&self.context.threads, pace, start, |lane, panel| {
            let ((product, sums), x, fits) = lane;
            sums.load(self, panel);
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
                    *fit = sums.weighted(k, i, panel.weight(i), *fit);
                }
            }
            match count {
                1 => x.add_product(true, fits.row(0), product.row_mut(0)),
                _ => {
                    serial.backend.product(product.view_mut(), Write::Add, fits.view(), x.view(), 1)
                }
            }
            Ok(())
        })?;
        Ok(lanes.into_iter().map(|lane| lane.0).collect())
    }

    fn sparse_residuals<'t>(
        &self,
        betas: &Mat,
        response: Response<'t>,
        mean: &[f64],
    ) -> Result<Vec<(Mat, ResidualSums<'t>)>> {
        let (count, p) = (betas.rows(), betas.cols());
        let stored = 4 * self.source.sparse_row_length().unwrap_or(p);
        let pace = Pace { panel_rows: 512, ..Pace::new(stored, 4 * stored * count) };
        let mean_fits: Vec<f64> = betas.iter_rows().map(|beta| dot(beta, mean)).collect();
        let start = || (Mat::zeros(count, p), ResidualSums::new(count, response));
        let mut lanes =
            self.source.fold(&self.context.threads, pace, start, |(product, sums), panel| {
                let (x, _) = self.sparse_parts(&panel).expect("the source is a sparse matrix");
                sums.load(self, panel);
                for (k, mean_fit) in mean_fits.iter().enumerate() {
                    let (beta, product) = (betas.row(k), product.row_mut(k));
                    for i in 0..panel.len {
                        let fit = x.row_dot(panel.row(i), beta) - mean_fit;
                        x.add_row(panel.row(i), sums.weighted(k, i, panel.weight(i), fit), product);
                    }
                }
                Ok(())
            })?;
        for (product, sums) in &mut lanes {
            (0..count).for_each(|k| add_scaled(product.row_mut(k), -sums.totals[k], mean));
        }
        Ok(lanes)
    }
}
