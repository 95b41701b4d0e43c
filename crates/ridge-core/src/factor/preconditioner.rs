//! A preconditioner for XᵀX + αA that is exact on a few columns, the border, and diagonal on the rest.
//!
//! With Q an orthonormal basis of the border and C = QᵀX, it is P = D + CᵀC. Timestamps, prices and
//! unpenalised columns go there, so neither their scales nor their dependence slows the iteration.

use super::spectrum::{self, Spectrum};
use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, largest, pick, smallest, times};
use crate::objective::Objective;

/// Under this share of every column's grade, α hardly shows in a residual.
const VANISHING: f64 = 1e-9;

pub(crate) struct Preconditioner<'a> {
    objective: &'a Objective<'a>,
    /// The columns that vary and are neither on the border nor left out. Any start does for them.
    pub diagonal: Vec<usize>,
    /// The least of their grades, and their mean eigenvalue.
    grades: (f64, f64),
    /// The spectrum of the border alone.
    pub border: Spectrum,
    directions: Mat,
    /// C.
    coupling: Mat,
}

/// P at one α.
pub(crate) struct Shifted<'a> {
    of: &'a Preconditioner<'a>,
    /// σ, which stands for α in P.
    pub shift: f64,
    /// D⁻¹, which is 0 on the border and on columns that are left out.
    inverses: Vec<f64>,
    /// h = √(σμ) for the border's directions, and the factor of I + h(I + CD⁻¹Cᵀ)h.
    roots: Vec<f64>,
    capacitance: Option<Factor>,
    /// The error of β on standardised columns is at most this times √(rᵀP⁻¹r).
    pub amplification: f64,
}

impl<'a> Preconditioner<'a> {
    pub fn new(objective: &'a Objective<'a>, columns: &[usize]) -> Result<Self> {
        let (summary, border) = (&objective.summary, spectrum::of_columns(objective, columns)?);
        let directions = border.directions(summary)?.into_owned();
        let coupling: Result<Vec<_>> =
            directions.iter_rows().map(|v| summary.gram_times(v)).collect();
        let coupling = Mat::from_rows(directions.cols(), coupling?);
        let mut grades = objective.grades();
        columns.iter().for_each(|&j| grades[j] = 0.0);
        let diagonal: Vec<usize> = (0..grades.len()).filter(|&j| grades[j] > 0.0).collect();
        let grades = (
            smallest(pick(&grades, &diagonal)),
            grades.iter().sum::<f64>() / summary.shape.side() as f64,
        );
        Ok(Preconditioner { objective, diagonal, grades, border, directions, coupling })
    }

    /// Where α vanishes D is σA, so that no step enters the null space of X and the iteration ends
    /// at the least norm. That also keeps the many equal eigenvalues of wide data together.
    /// Otherwise D is the diagonal of XᵀX + αA.
    pub fn at(&self, alpha: f64) -> Result<Shifted<'_>> {
        let (summary, penalties) = (&self.objective.summary, &self.objective.penalties);
        let (columns, (least, typical)) = (|| self.diagonal.iter().copied(), self.grades);
        let by_penalty = typical.is_normal() && (summary.shape.wide || alpha <= VANISHING * least);
        if alpha == 0.0 && typical.is_infinite() {
            return Err(Error::IllConditioned { solver: "cg", alpha });
        }
        let shift = if by_penalty { alpha + typical } else { alpha.max(1e-100) };
        let mut inverses = vec![0.0; penalties.len()];
        for j in columns() {
            inverses[j] =
                (shift * penalties[j] + f64::from(!by_penalty) * summary.squares()[j]).recip();
        }
        // M ≥ μP with μ the least αaⱼ/Dⱼ, which bounds the error in the norm of P.
        let least = smallest(columns().map(|j| alpha * penalties[j] * inverses[j])).min(1.0);
        let stretch = largest(columns().map(|j| summary.squares()[j] * inverses[j])).max(1.0);
        let amplification = (stretch / self.border.conditioning.least).sqrt() / least;

        let roots: Vec<f64> =
            self.border.inverse_values.iter().map(|mu| (shift * mu).sqrt()).collect();
        let mut capacitance = None;
        if !roots.is_empty() {
            let mut scaled = self.coupling.clone();
            scaled.scale_columns(&inverses);
            let inner = summary.context.product(scaled.view(), self.coupling.view().t());
            let outer =
                Mat::from_fn(roots.len(), roots.len(), |i, j| roots[i] * inner[(i, j)] * roots[j]);
            let diagonal: Vec<f64> = roots.iter().map(|root| 1.0 + root * root).collect();
            let factor = Factor::cholesky(&summary.context, &outer, &diagonal);
            capacitance = Some(factor.ok_or(Error::Numerical { step: "the preconditioner" })?);
        }
        Ok(Shifted { of: self, shift, inverses, roots, capacitance, amplification })
    }
}

impl Shifted<'_> {
    /// P⁻¹r, by Woodbury's identity.
    pub fn inverse_times(&self, residual: &[f64]) -> Vec<f64> {
        let Preconditioner { directions, coupling, objective, .. } = self.of;
        let Some(capacitance) = &self.capacitance else { return times(residual, &self.inverses) };
        // For the step's image s in Q: its part off the border, and its coordinates on the border.
        let split = |image: &[f64]| {
            let mut step = residual.to_vec();
            add_scaled(&mut step, -1.0, &coupling.transpose_times(image));
            let (step, mut along) = (times(&step, &self.inverses), image.to_vec());
            add_scaled(&mut along, -1.0, &coupling.times(&step));
            (step, along)
        };
        let mut image = directions.times(residual);
        let mut change = Mat::from_rows(image.len(), [times(&split(&image).1, &self.roots)]);
        capacitance.solve(&objective.summary.context, &mut change);
        add_scaled(&mut image, -1.0, &times(change.as_slice(), &self.roots));
        let (mut step, mut along) = split(&image);
        // Where the penalty outweighs the data, that difference has cancelled.
        for (k, &root) in self.roots.iter().enumerate().filter(|(_, root)| **root > 1.0) {
            along[k] = change[(0, k)] / root;
        }
        add_scaled(&mut step, 1.0, &directions.transpose_times(&along));
        step
    }
}
