//! A positive definite system, factored after equilibration, with its condition number.

use super::vector::{distance, dot, norm, probe, scale, times};
use super::{Context, Mat, PROBE_TOLERANCE};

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
    /// `None` if that is not positive definite, or the factor fails its check.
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
        let (factor, z) = Factor::new(context, r, scales)?;
        // The solve for the probe tests the factor and the triangular solves together.
        let x = times(&z, &factor.scales);
        let mut image = matrix.times(&x);
        image.truncate(size);
        (0..size).for_each(|j| image[j] = (image[j] + shift[j] * x[j]) * factor.scales[j]);
        (distance(&image, &probe(size)) <= PROBE_TOLERANCE * norm(&z)).then_some(factor)
    }

    /// Factors M = SᵀS from `stack`, S, without forming it. `None` if S has dependent columns.
    pub fn qr(context: &Context, stack: &Mat) -> Option<Factor> {
        let size = stack.cols();
        let mut r = context.qr(stack).ok()?;
        if r.rows() < size {
            return None;
        }
        let scales: Vec<f64> = r.column_squares().iter().map(|sum| sum.sqrt().recip()).collect();
        r.scale_columns(&scales);
        Some(Factor::new(context, r, scales)?.0)
    }

    /// Also returns (RᵀR)⁻¹ times the probe.
    fn new(context: &Context, r: Mat, scales: Vec<f64>) -> Option<(Factor, Vec<f64>)> {
        let size = scales.len();
        if !(0..size).all(|j| r[(j, j)].is_normal()) {
            return None;
        }
        let mut factor = Factor { r, scales, condition: 0.0 };
        // Inverse iteration finds 1/λmin. Entry-wise rounding perturbs by about √size + λmax.
        let mut vector = Mat::from_rows(size, [probe(size)]);
        factor.solve_unit(context, &mut vector);
        let (solved, mut growth) = (vector.as_slice().to_vec(), norm(vector.as_slice()));
        for _ in 0..2 {
            scale(vector.as_mut_slice(), 1.0 / growth);
            factor.solve_unit(context, &mut vector);
            growth = norm(vector.as_slice());
        }
        // The first row of R is the first column of RᵀR, whose squared norm is under λmax².
        let first = factor.r.row(0);
        factor.condition = growth * ((size as f64).sqrt() + dot(first, first));
        factor.condition.is_finite().then_some((factor, solved))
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
