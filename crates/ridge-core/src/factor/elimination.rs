//! M = XᵀX + αA with a block of indicators Z eliminated first.
//!
//! With D = ZᵀZ + αA on that block, and C = ZᵀR, only the Schur complement
//! S = RᵀR + αA − CᵀD⁻¹C is factored. R has an unpenalised column of ones, which does the centring.

use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, reciprocals};
use crate::linalg::{Context, Mat};
use crate::summary::Levels;

pub(crate) struct Elimination<'a> {
    levels: &'a Levels,
    /// D⁻¹, and 0 for the rows that have no level.
    inverses: Vec<f64>,
}

/// Each row's leverage under a free intercept, and the size of the terms that it is the sum of.
pub(crate) struct Leverages {
    pub values: Vec<f64>,
    pub terms: Vec<f64>,
}

impl<'a> Elimination<'a> {
    /// Also returns the factor of S, unless that is singular. `shifts` is the diagonal of αA.
    pub fn new(context: &Context, levels: &'a Levels, shifts: &[f64]) -> Option<(Self, Factor)> {
        let mut pivots = levels.squares.clone();
        add_scaled(&mut pivots, 1.0, &shifts[levels.columns.clone()]);
        let (mut inverses, mut schur) = (reciprocals(&pivots), levels.gram.clone());
        inverses
            .iter()
            .enumerate()
            .for_each(|(level, inverse)| levels.sums.add_outer(level, -inverse, &mut schur));
        inverses.push(0.0);
        schur.mirror_lower();
        let shifts = levels.others(shifts, 0.0);
        // The rounding of S is that of RᵀR, from which it was taken.
        let sizes =
            Vec::from_iter(shifts.iter().enumerate().map(|(j, shift)| levels.gram[(j, j)] + shift));
        let factor = Factor::cholesky_sized(context, &schur, &shifts, &sizes)?;
        inverses
            .iter()
            .all(|inverse| inverse.is_finite())
            .then_some((Elimination { levels, inverses }, factor))
    }

    /// Replaces each row b by M⁻¹b.
    pub fn solve(&self, context: &Context, schur: &Factor, rows: &mut Mat) {
        let Levels { columns, sums, .. } = self.levels;
        let mut rest =
            Mat::from_rows(sums.cols(), rows.iter_rows().map(|row| self.levels.others(row, 0.0)));
        for (k, row) in rows.iter_rows().enumerate() {
            for (level, (b, inverse)) in row[columns.clone()].iter().zip(&self.inverses).enumerate()
            {
                sums.add_row(level, -b * inverse, rest.row_mut(k));
            }
        }
        schur.solve(context, &mut rest);
        for (k, rest) in rest.iter_rows().enumerate() {
            let row = rows.row_mut(k);
            for (level, (b, inverse)) in
                row[columns.clone()].iter_mut().zip(&self.inverses).enumerate()
            {
                *b = (*b - sums.row_dot(level, rest)) * inverse;
            }
            row[..columns.start].copy_from_slice(&rest[..columns.start]);
            row[columns.end..].copy_from_slice(&rest[columns.start..rest.len() - 1]);
        }
    }

    /// ln det D.
    pub fn log_determinant(&self) -> f64 {
        -self.inverses[..self.levels.columns.len()].iter().map(|inverse| inverse.ln()).sum::<f64>()
    }

    /// The diagonal of M⁻¹. For a level it is 1/d + cᵀS⁻¹c/d².
    pub fn inverse_diagonal(&self, context: &Context, schur: &Factor) -> Vec<f64> {
        let (Levels { columns, sums, .. }, inverse) = (self.levels, schur.inverse(context));
        let of_level = |level: usize| {
            let terms = sums.entries(level).map(|(j, c)| c * sums.row_dot(level, inverse.row(j)));
            self.inverses[level] * (1.0 + self.inverses[level] * terms.sum::<f64>())
        };
        let mut diagonal = Vec::from_iter((0..inverse.rows() - 1).map(|j| inverse[(j, j)]));
        diagonal.splice(columns.start..columns.start, (0..columns.len()).map(of_level));
        diagonal
    }

    /// h = w(z²/d + tᵀS⁻¹t), where t = r − (z/d)c for the row's level.
    pub fn leverages(&self, context: &Context, schur: &Factor) -> Leverages {
        let (Levels { rest, members, sums, weights, .. }, inverse) =
            (self.levels, schur.inverse(context));
        let (mut values, mut terms) = (vec![0.0; weights.len()], vec![0.0; weights.len()]);
        // S⁻¹c, on the columns that c has. Those of the level's rows are among them.
        let mut response = vec![0.0; rest.cols()];
        for (level, share) in self.inverses.iter().enumerate() {
            for (j, _) in sums.entries(level) {
                response[j] = sums.row_dot(level, inverse.row(j));
            }
            let shared = sums.row_dot(level, &response);
            for (i, z) in members.entries(level) {
                let own: f64 =
                    rest.entries(i).map(|(j, value)| value * rest.row_dot(i, inverse.row(j))).sum();
                let along = z * share;
                terms[i] = weights[i] * (z * along + own + along * along * shared);
                values[i] = terms[i] - 2.0 * weights[i] * along * rest.row_dot(i, &response);
            }
        }
        Leverages { values, terms }
    }
}
