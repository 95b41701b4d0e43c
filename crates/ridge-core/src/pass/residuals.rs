//! The residuals r = y − Xβ, reduced to what refinement and iterative solvers need.

use super::{Centre, Centred, Pace, Panel};
use crate::data::Features;
use crate::error::Result;
use crate::linalg::double::Double;
use crate::linalg::vector::{add_scaled, dot, simd};
use crate::linalg::{Buffer, Mat, Write};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Plain,
    /// Twice the digits of `f64`, at about ten times the arithmetic.
    Double,
}

/// For each β: with X and r both centred, XᵀWr + force·x̄; and the mean of r.
pub(crate) struct Residuals {
    pub pull: Mat,
    pub means: Vec<f64>,
}

impl Residuals {
    /// Adds force·x̄ to each pull.
    pub fn forced(mut self, centre: &Centre, forces: &[f64]) -> Self {
        for (k, &force) in forces.iter().enumerate().filter(|(_, force)| **force != 0.0) {
            add_scaled(self.pull.row_mut(k), force, &centre.means());
        }
        self
    }
}

impl Centred<'_> {
    /// The residuals of each row of `betas`, against its entry in `targets`.
    ///
    /// `forces` are those of the intercepts, and `weight` is Σw.
    pub fn residuals(
        &self,
        betas: &Mat,
        targets: &[usize],
        (forces, weight): (&[f64], f64),
        precision: Precision,
    ) -> Result<Residuals> {
        let means =
            betas.iter_rows().zip(targets).map(|(beta, &t)| self.centre.misfit(t, 0.0, beta));
        if precision == Precision::Double {
            let intercepts = means.zip(forces).map(|(mean, force)| mean - force / weight);
            return self.precise_residuals(betas, targets, forces, intercepts.collect());
        }
        let residuals =
            Residuals { pull: self.pull(betas, Some(targets))?.0, means: means.collect() };
        Ok(residuals.forced(self.centre, forces))
    }

    /// XᵀWr and rᵀWr for centred X and r, in one pass. With no `targets`, y is 0.
    pub fn pull(&self, betas: &Mat, targets: Option<&[usize]>) -> Result<(Mat, Vec<f64>)> {
        let (count, p, t) = (betas.rows(), betas.cols(), self.source.targets());
        let serial = self.context.serial();
        let stored = self.source.sparse_row_length().map_or(p, |length| 4 * length);
        let mut pace = Pace::new(stored, 4 * stored * count);
        if count < 4 && !self.source.prefers_columns() {
            // Nothing is gained from a deep panel, and a shallow one stays in cache.
            pace.panel_rows = (16_000 / stored.max(1)).clamp(4, 512);
        }
        let mean_fits: Vec<f64> = (betas.iter_rows())
            .map(|beta| self.sparse.map_or(0.0, |centre| dot(beta, &centre.mean)))
            .collect();
        let start = || {
            let sums = (Mat::zeros(count, p), vec![0.0; count], vec![0.0; count]);
            (sums, Buffer::default(), [Mat::default(), Mat::default()])
        };
        let lanes = self.source.fold(&self.context.threads, pace, start, |lane, panel| {
            let ((pull, squares, totals), x, [y, fits]) = lane;
            if targets.is_some() {
                y.reshape(panel.len, t);
                panel.load(self.centre, p..p + t, y.view_mut());
            }
            let mut weighted_residual = |k: usize, i: usize, fit: f64| {
                let residual = targets.map_or(0.0, |targets| y[(i, targets[k])]) - fit;
                let weighted = panel.weight(i) * residual;
                squares[k] += weighted * residual;
                totals[k] += weighted;
                weighted
            };
            if let Some((x, _)) = self.sparse_parts(&panel) {
                for (k, mean_fit) in mean_fits.iter().enumerate() {
                    let (beta, pull) = (betas.row(k), pull.row_mut(k));
                    for i in 0..panel.len {
                        let fit = x.row_dot(panel.row(i), beta) - mean_fit;
                        x.add_row(panel.row(i), weighted_residual(k, i, fit), pull);
                    }
                }
                return Ok(());
            }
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
                    *fit = weighted_residual(k, i, *fit);
                }
            }
            match count {
                1 => x.add_product(true, fits.row(0), pull.row_mut(0)),
                _ => serial.backend.product(pull.view_mut(), Write::Add, fits.view(), x.view(), 1),
            }
            Ok(())
        })?;
        let sums = lanes.into_iter().map(|lane| lane.0).reduce(|mut sums, lane| {
            add_scaled(sums.0.as_mut_slice(), 1.0, lane.0.as_slice());
            add_scaled(&mut sums.1, 1.0, &lane.1);
            add_scaled(&mut sums.2, 1.0, &lane.2);
            sums
        });
        let (mut pull, squares, totals) = sums.expect("there is at least one lane");
        if let Some(centre) = self.sparse {
            (0..count).for_each(|k| add_scaled(pull.row_mut(k), -totals[k], &centre.mean));
        }
        Ok((pull, squares))
    }

    /// Works on the raw values, since centring them would round. `guesses` are near the
    /// intercepts, so Σwr is nearly the force and the rounding of x̄ multiplies only what is left.
    fn precise_residuals(
        &self,
        betas: &Mat,
        targets: &[usize],
        forces: &[f64],
        guesses: Vec<f64>,
    ) -> Result<Residuals> {
        let (count, p) = (betas.rows(), betas.cols());
        let stored = self.source.sparse_row_length().unwrap_or(p);
        let mut pace = Pace::new(stored, 100 * stored * count);
        pace.panel_rows = 32;
        let zeros = Centre::zeros(p);
        let start = || (vec![PreciseSums::new(p); count], Mat::default());
        let lanes = self.source.fold(&self.context.threads, pace, start, |(sums, x), panel| {
            if let Features::Dense(_) = panel.data.x {
                x.reshape(panel.len, p);
                panel.load(&zeros, 0..p, x.view_mut());
            }
            for (k, sums) in sums.iter_mut().enumerate() {
                simd(
                    #[inline(always)]
                    || sums.add(panel, x, betas.row(k), targets[k], guesses[k]),
                );
            }
            Ok(())
        })?;
        let mut residuals = Residuals { pull: Mat::zeros(count, p), means: guesses };
        for (k, &force) in forces.iter().enumerate() {
            let parts = || lanes.iter().map(|lane| &lane.0[k]);
            let total =
                parts().fold(Double::default(), |sum, part| sum.plus_scaled(1.0, part.total));
            residuals.means[k] += total.value() / parts().map(|part| part.weight).sum::<f64>();
            let excess = total.plus(-force).normalised();
            for j in 0..p {
                let centring = Double::default()
                    .plus_scaled(-self.centre.origin[j], excess)
                    .plus_scaled(-self.centre.offset[j], excess);
                let sum =
                    parts().fold(centring, |sum, part| sum.plus(part.high[j]).plus(part.low[j]));
                residuals.pull[(k, j)] = sum.value();
            }
        }
        Ok(residuals)
    }
}

/// Σwxr, with its two halves apart so that they vectorise; Σwr; and Σw.
#[derive(Clone)]
struct PreciseSums {
    high: Vec<f64>,
    low: Vec<f64>,
    total: Double,
    weight: f64,
}

impl PreciseSums {
    fn new(features: usize) -> Self {
        let zeros = vec![0.0; features];
        PreciseSums { high: zeros.clone(), low: zeros, total: Double::default(), weight: 0.0 }
    }

    /// `dense` holds the panel's features, unless they are sparse.
    #[inline(always)]
    fn add(&mut self, panel: Panel<'_>, dense: &Mat, beta: &[f64], target: usize, intercept: f64) {
        for i in 0..panel.len {
            let row = panel.row(i);
            let fit = match &panel.data.x {
                Features::Dense(_) => Double::dot(dense.row(i), beta),
                Features::Sparse(x) => x
                    .entries(row)
                    .fold(Double::default(), |sum, (j, x)| sum.plus_product(x, beta[j])),
            };
            let excess = fit.plus(intercept).plus(-panel.data.y.get(row, target)).normalised();
            let weighted = Double::default().plus_scaled(-panel.weight(i), excess);
            self.total = self.total.plus_scaled(1.0, weighted);
            self.weight += panel.weight(i);
            let add = |high: &mut f64, low: &mut f64, x: f64| {
                Double { high: *high, low: *low } =
                    Double { high: *high, low: *low }.plus_scaled(x, weighted);
            };
            match &panel.data.x {
                Features::Dense(_) => {
                    for ((high, low), &x) in
                        self.high.iter_mut().zip(&mut self.low).zip(dense.row(i))
                    {
                        add(high, low, x);
                    }
                }
                Features::Sparse(x) => {
                    x.entries(row).for_each(|(j, x)| add(&mut self.high[j], &mut self.low[j], x));
                }
            }
        }
    }
}
