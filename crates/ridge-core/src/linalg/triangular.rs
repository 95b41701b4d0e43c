//! A positive definite system, factored after equilibration, with its condition number.

use super::Mat;
use super::vector::{dot, norm, probe, scale};
use crate::context::Context;

/// M = D RᵀR D, where RᵀR has a unit diagonal.
pub(crate) struct Factor {
    r: Mat,
    /// The diagonal of D⁻¹.
    scales: Vec<f64>,
    /// An estimate of how much RᵀR magnifies rounding errors in its entries.
    pub condition: f64,
}

impl Factor {
    /// Factors M + diag(`shift`), where M is the leading square of `matrix`.
    /// `None` if that is not positive definite.
    pub fn cholesky(context: &Context, matrix: &Mat, shift: &[f64]) -> Option<Factor> {
        let size = shift.len();
        let scales: Vec<f64> =
            (0..size).map(|j| (matrix[(j, j)] + shift[j]).sqrt().recip()).collect();
        if !scales.iter().all(|scale| scale.is_normal()) {
            return None;
        }
        let mut values = super::memory::with_capacity(size * size);
        for i in 0..size {
            values.extend(matrix.row(i).iter().zip(&scales).map(|(m, s)| m * s * scales[i]));
            values[i * size + i] = 1.0;
        }
        let unit = Mat::from_vec(size, size, values).ok()?;
        let r = context.backend.cholesky(unit, context.threads.count(size.pow(3) / 24))?;
        Factor::new(context, r, scales)
    }

    /// Factors M = SᵀS from `stack`, S, without forming it. `None` if S has dependent columns.
    pub fn qr(context: &Context, stack: &Mat) -> Option<Factor> {
        let size = stack.cols();
        let mut r = context.qr(stack);
        if r.rows() < size {
            return None;
        }
        let scales: Vec<f64> = (0..size).map(|j| norm(&r.column(j)).recip()).collect();
        r.scale_columns(&scales);
        Factor::new(context, r, scales)
    }

    fn new(context: &Context, r: Mat, scales: Vec<f64>) -> Option<Factor> {
        let size = scales.len();
        if !(0..size).all(|j| r[(j, j)].is_normal()) {
            return None;
        }
        let mut factor = Factor { r, scales, condition: 0.0 };
        // Inverse iteration finds 1/λmin. Entry-wise rounding perturbs by about √size + λmax.
        let mut vector = Mat::from_rows(size, [probe(size)]);
        let mut growth = 1.0;
        for _ in 0..3 {
            scale(vector.as_mut_slice(), 1.0 / growth);
            factor.solve_unit(context, &mut vector);
            growth = norm(vector.as_slice());
        }
        // The first row of R is the first column of RᵀR, whose squared norm is under λmax².
        let first = factor.r.row(0);
        factor.condition = growth * ((size as f64).sqrt() + dot(first, first));
        factor.condition.is_finite().then_some(factor)
    }

    /// Replaces each row b by M⁻¹b.
    pub fn solve(&self, context: &Context, rows: &mut Mat) {
        rows.scale_columns(&self.scales);
        self.solve_unit(context, rows);
        rows.scale_columns(&self.scales);
    }

    fn solve_unit(&self, context: &Context, rows: &mut Mat) {
        let flops = if rows.rows() < 8 { 0 } else { rows.rows() * rows.cols().pow(2) };
        for transposed in [true, false] {
            context.backend.solve_triangular(
                &self.r,
                transposed,
                rows,
                context.threads.count(flops),
            );
        }
    }
}
