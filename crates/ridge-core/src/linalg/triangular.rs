//! A positive definite system, factored after equilibration, with its condition number.

use super::vector::{add_scaled, distance, dot, norm, probe, scale, times};
use super::{Context, Mat, PROBE_TOLERANCE};

/// M = D RᵀR D, where RᵀR has a diagonal of at most 1.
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
        let diagonal = Vec::from_iter((0..shift.len()).map(|j| matrix[(j, j)] + shift[j]));
        Factor::cholesky_sized(context, matrix, shift, &diagonal)
    }

    /// The same, where M's entries have the rounding of a matrix with the diagonal `sizes`.
    pub fn cholesky_sized(
        context: &Context,
        matrix: &Mat,
        shift: &[f64],
        sizes: &[f64],
    ) -> Option<Factor> {
        let (size, _stage) = (shift.len(), context.threads.stage("factoring", 0));
        let scales = Vec::from_iter(sizes.iter().map(|size| size.sqrt().recip()));
        if !scales.iter().all(|scale| scale.is_normal()) {
            return None;
        }
        let mut values = super::memory::with_capacity(size * size);
        for i in 0..size {
            values.extend(matrix.row(i).iter().zip(&scales).map(|(m, s)| m * s * scales[i]));
            values[i * size + i] = (matrix[(i, i)] + shift[i]) / sizes[i];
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

    /// Factors all of `matrix` in its own memory. The check is that RᵀR repeats a product with it.
    pub fn in_place(context: &Context, mut matrix: Mat) -> Option<Factor> {
        let (size, _stage) = (matrix.rows(), context.threads.stage("factoring", 0));
        let (scales, x) =
            (Vec::from_iter((0..size).map(|j| matrix[(j, j)].sqrt().recip())), probe(size));
        let one = |(row, own): (&mut [f64], &f64)| {
            row.iter_mut().zip(&scales).for_each(|(cell, other)| *cell *= own * other);
            Ok(dot(row, &x))
        };
        let image = context
            .threads
            .map(matrix.as_mut_slice().chunks_mut(size).zip(&scales), 30 * size * size, one)
            .ok()?;
        let threads = context.threads.count(size.pow(3) / 24);
        let r = context
            .backend
            .cholesky(Some(matrix).filter(|_| norm(&image).is_finite())?, threads)?;
        let mut found = vec![0.0; size];
        for (k, row) in r.iter_rows().enumerate() {
            add_scaled(&mut found[k..], dot(&row[k..], &x[k..]), &row[k..]);
        }
        let is_sound = distance(&found, &image) <= PROBE_TOLERANCE * (1.0 + norm(&image));
        Some(Factor::new(context, r, scales).filter(|_| is_sound)?.0)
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

    /// An entry on or above the diagonal of M's own Cholesky factor.
    pub fn entry(&self, i: usize, j: usize) -> f64 {
        self.r[(i, j)] / self.scales[j]
    }

    /// The L of M = LLᵀ.
    pub fn into_lower(self) -> Mat {
        let mut lower = self.r.transposed();
        for (i, own) in self.scales.iter().enumerate() {
            lower.row_mut(i)[i + 1..].fill(0.0);
            scale(lower.row_mut(i), own.recip());
        }
        lower
    }

    /// Replaces each row b by L⁻¹b.
    pub fn whiten(&self, context: &Context, rows: &mut Mat) {
        rows.scale_columns(&self.scales);
        self.solve_half(context, true, rows);
    }

    /// Replaces each row b by L⁻ᵀb.
    pub fn whiten_transposed(&self, context: &Context, rows: &mut Mat) {
        self.solve_half(context, false, rows);
        rows.scale_columns(&self.scales);
    }

    /// ln det M.
    pub fn log_determinant(&self) -> f64 {
        (0..self.scales.len()).map(|j| 2.0 * self.entry(j, j).abs().ln()).sum()
    }

    /// Replaces each row b by M⁻¹b.
    pub fn solve(&self, context: &Context, rows: &mut Mat) {
        self.whiten(context, rows);
        self.whiten_transposed(context, rows);
    }

    /// M⁻¹ = Σ tₖtₖᵀ, where tₖ is column k of R⁻¹.
    pub fn inverse(&self, context: &Context) -> Mat {
        let mut inverse = Mat::zeros(self.scales.len(), self.scales.len());
        self.inverse_bands(context, |band, threads| {
            let end = band.cols();
            context.backend.gram(inverse.view_mut().block(0..end, 0..end), band.view(), threads);
        });
        inverse.mirror_lower();
        inverse
    }

    pub fn inverse_diagonal(&self, context: &Context) -> Vec<f64> {
        let mut diagonal = vec![0.0; self.scales.len()];
        self.inverse_bands(context, |band, _| {
            add_scaled(&mut diagonal, 1.0, &band.column_squares())
        });
        diagonal
    }

    /// Visits the tₖ as rows. Each ends at entry k, so a band of them needs only the leading part of R.
    fn inverse_bands(&self, context: &Context, mut visit: impl FnMut(&Mat, usize)) {
        let size = self.scales.len();
        let band = size.div_ceil(6).max(64);
        for first in (0..size).step_by(band) {
            let end = size.min(first + band);
            let (threads, leading) = (
                context.threads.count(band * end * end),
                self.r.view().row_range(0..end).col_range(0..end),
            );
            let mut columns = Mat::zeros(end - first, end);
            (first..end).for_each(|k| columns[(k - first, k)] = 1.0);
            let r = if end < size { &leading.to_mat() } else { &self.r };
            context.backend.solve_triangular(r, false, &mut columns, threads);
            columns.scale_columns(&self.scales[..end]);
            visit(&columns, threads);
        }
    }

    fn solve_unit(&self, context: &Context, rows: &mut Mat) {
        self.solve_half(context, true, rows);
        self.solve_half(context, false, rows);
    }

    fn solve_half(&self, context: &Context, transposed: bool, rows: &mut Mat) {
        let flops = if rows.rows() < 8 { 0 } else { rows.rows() * rows.cols().pow(2) };
        context.backend.solve_triangular(&self.r, transposed, rows, context.threads.count(flops));
    }
}
