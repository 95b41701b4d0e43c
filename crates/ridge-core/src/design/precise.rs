//! Xᵀ(y − Xβ) with twice the digits of `f64`, at about ten times the arithmetic.

use super::{Centre, Design, Pace, Panel};
use crate::data::Features;
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::double::Double;
use crate::linalg::vector::simd;

impl Design<'_> {
    /// XᵀWr + νx̄ for centred X and r, for each row of `betas` with its target and multiplier ν.
    ///
    /// It works on the raw values, since centring them would round. `means` come in near the
    /// intercepts, so Σwr is nearly ν and the rounding of x̄ multiplies only what is left. They go
    /// out as the means of y − Xβ.
    pub fn precise_residuals(
        &self,
        betas: &Mat,
        targets: &[usize],
        multipliers: &[f64],
        means: &mut [f64],
    ) -> Result<Mat> {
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
                    || sums.add(panel, x, betas.row(k), targets[k], means[k]),
                );
            }
            Ok(())
        })?;
        let mut products = Mat::zeros(count, p);
        for (k, &multiplier) in multipliers.iter().enumerate() {
            let parts = || lanes.iter().map(|lane| &lane.0[k]);
            let total =
                parts().fold(Double::default(), |sum, part| sum.plus_scaled(1.0, part.total));
            means[k] += total.value() / parts().map(|part| part.weight).sum::<f64>();
            let excess = total.plus(-multiplier).normalised();
            for j in 0..p {
                let centring = Double::default()
                    .plus_scaled(-self.centre.origin[j], excess)
                    .plus_scaled(-self.centre.offset[j], excess);
                let sum =
                    parts().fold(centring, |sum, part| sum.plus(part.high[j]).plus(part.low[j]));
                products[(k, j)] = sum.value();
            }
        }
        Ok(products)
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
