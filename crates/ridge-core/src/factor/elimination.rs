//! M = XᵀX + αA with a block of indicators Z eliminated first.
//!
//! With D = ZᵀZ + αA on that block, and C = ZᵀR, only the Schur complement
//! S = RᵀR + αA − CᵀD⁻¹C is factored. R has an unpenalised column of ones, which does the centring.

use crate::error::Result;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, reciprocals};
use crate::linalg::{Context, Mat};
use crate::objective::{Intercept, Objective};
use crate::summary::Levels;

pub(crate) struct Elimination<'a> {
    levels: &'a Levels,
    /// The diagonal of αA on the levels.
    shifts: Vec<f64>,
    /// D⁻¹, and 0 for the rows that have no level.
    inverses: Vec<f64>,
}

/// Each row's 1 − h under a free intercept, and the size of the terms that it is the sum of.
pub(crate) struct Leverages {
    pub gaps: Vec<f64>,
    pub terms: Vec<f64>,
}

impl<'a> Elimination<'a> {
    /// Also returns the factor of S, unless that is singular.
    pub fn new(
        objective: &'a Objective<'a>,
        context: &Context,
        alpha: f64,
    ) -> Result<Option<(Self, Factor)>> {
        let (summary, shifts) = (&objective.summary, objective.shifts(alpha));
        let levels = summary.levels()?;
        let mut pivots = levels.squares.clone();
        add_scaled(&mut pivots, 1.0, &shifts[levels.columns.clone()]);
        let (mut inverses, mut schur) = (reciprocals(&pivots), levels.gram.clone());
        inverses
            .iter()
            .enumerate()
            .for_each(|(level, inverse)| levels.sums.add_outer(level, -inverse, &mut schur));
        inverses.push(0.0);
        schur.mirror_lower();
        let (own, shifts) = (shifts[levels.columns.clone()].to_vec(), levels.others(&shifts, 0.0));
        // The rounding of S is that of RᵀR, from which it was taken.
        let mut sizes =
            Vec::from_iter(shifts.iter().enumerate().map(|(j, shift)| levels.gram[(j, j)] + shift));

        // Unpenalised columns may sum to a constant, as a second category's do. A penalty on just
        // those sums changes no fit, and gives the least norm on standardised columns.
        let is_flat = |&j: &usize| objective.penalties[j] == 0.0 && !levels.columns.contains(&j);
        let is_free = objective.intercept == Intercept::Free;
        let flat = Vec::from_iter((0..summary.shape.features).filter(|j| is_free && is_flat(j)));
        let null = context.gram(summary.dependencies(&flat)?.view());
        let place = |k: usize| flat[k] - if flat[k] < levels.columns.start { 0 } else { own.len() };
        for k in 0..flat.len() {
            (0..flat.len()).for_each(|l| schur[(place(k), place(l))] += null[(k, l)]);
            sizes[place(k)] += null[(k, k)];
        }
        let factor = Factor::cholesky_sized(context, &schur, &shifts, &sizes);
        let is_finite = inverses.iter().all(|inverse| inverse.is_finite());
        Ok(factor
            .filter(|_| is_finite)
            .map(|factor| (Elimination { levels, shifts: own, inverses }, factor)))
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

    /// h = w(z²/d + tᵀS⁻¹t), where t = r − (z/d)c for the row's level. For its only row, t is r
    /// times 1 − wz²/d = αa/d, which keeps the digits of 1 − h however small α is.
    pub fn leverages(&self, context: &Context, schur: &Factor) -> Leverages {
        let (Levels { rest, members, sums, weights, .. }, inverse) =
            (self.levels, schur.inverse(context));
        let (mut gaps, mut terms) = (vec![0.0; weights.len()], vec![0.0; weights.len()]);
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
                if self.levels.only_row(level).is_some() {
                    let shrunk = self.shifts[level] * share;
                    (gaps[i], terms[i]) = (shrunk * (1.0 - weights[i] * shrunk * own), shrunk);
                    continue;
                }
                let along = z * share;
                let sum = weights[i] * (z * along + own + along * along * shared);
                gaps[i] = 1.0 - (sum - 2.0 * weights[i] * along * rest.row_dot(i, &response));
                terms[i] = sum.max(1.0);
            }
        }
        Leverages { gaps, terms }
    }
}
