//! Taking a known null space out of columns whose scales are far apart.
//!
//! What rounding leaves of two equal, huge columns can outweigh a real small one. So each null
//! vector is reflected onto a coordinate, and that column is set to 0.

use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, norm, over, scale, simd, times};

/// Each is a column, and the w of a Householder reflection I − wwᵀ that empties it.
pub(super) struct Reflections(Vec<(usize, Vec<f64>)>);

impl Reflections {
    /// `null` spans the null space of unit-norm columns, which are then multiplied by `grades`.
    pub fn new(null: &Mat, grades: &[f64], noise: f64) -> Self {
        let mut all = Reflections(Vec::new());
        for vector in echelon(null, grades, noise).iter().rev() {
            let mut w = over(vector, grades);
            all.deflate(&mut w);
            let (pivot, length) = (greatest(w.iter().copied()), norm(&w));
            w[pivot] += length.copysign(w[pivot]);
            let factor = (length * w[pivot].abs()).sqrt().recip();
            scale(&mut w, factor);
            all.0.push((pivot, w));
        }
        all
    }

    /// Reflects `vector`, and drops its part in the null space.
    pub fn deflate(&self, vector: &mut [f64]) {
        for (pivot, w) in &self.0 {
            reflect(vector, w);
            vector[*pivot] = 0.0;
        }
    }

    /// Undoes the reflections.
    pub fn restore(&self, vector: &mut [f64]) {
        self.0.iter().rev().for_each(|(_, w)| reflect(vector, w));
    }

    /// An orthonormal basis of the null space.
    pub fn basis(&self) -> impl Iterator<Item = Vec<f64>> {
        self.0.iter().map(|(pivot, w)| {
            let mut vector = Vec::from_iter((0..w.len()).map(|j| f64::from(j == *pivot)));
            self.restore(&mut vector);
            vector
        })
    }
}

/// Rounding leaves a trace of every column in a null vector, and dividing by a tiny grade would blow
/// that up. So the least columns are eliminated first, and what is left under `noise` is dropped.
fn echelon(null: &Mat, grades: &[f64], noise: f64) -> Vec<Vec<f64>> {
    let (mut rest, mut done) = (Vec::from_iter(null.iter_rows().map(<[f64]>::to_vec)), Vec::new());
    loop {
        let mut tops = vec![0.0; grades.len()];
        rest.iter()
            .for_each(|row| tops.iter_mut().zip(row).for_each(|(top, v)| *top = v.abs().max(*top)));
        if !tops.iter().any(|&top| top > 100.0 * noise) {
            return done;
        }
        let is_real = Vec::from_iter(tops.iter().map(|&top| f64::from(top > noise)));
        let column = greatest(times(&over(&tops, grades), &is_real).into_iter());
        let vector =
            times(&rest.swap_remove(greatest(rest.iter().map(|row| row[column]))), &is_real);
        for row in &mut rest {
            let share = row[column] / vector[column];
            add_scaled(row, -share, &vector);
        }
        done.push(vector);
    }
}

fn reflect(vector: &mut [f64], w: &[f64]) {
    simd(
        #[inline(always)]
        || add_scaled(vector, -dot(vector, w), w),
    );
}

/// The place of the greatest magnitude.
fn greatest(values: impl Iterator<Item = f64>) -> usize {
    values.map(f64::abs).enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(j, _)| j)
}
