//! A penalty matrix, as the caller gives it.

use std::sync::Arc;

use crate::cause::Flaw;
use crate::data::{Features, Input, Library, Sparse};
use crate::error::{Error, Result, same_size};

const MAX_ORDER: usize = 4;

/// The A of the penalty α·βᵀAβ: symmetric and positive semi-definite. It may be singular.
///
/// ```
/// use ridge_core::PenaltyMatrix;
///
/// // Two ordinary columns, and then twelve lags whose coefficients should change slowly.
/// let matrix = PenaltyMatrix::identity(14).with_differences(2..14, 1)?;
/// # Ok::<(), ridge_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PenaltyMatrix(pub(super) Arc<Sparse<'static>>);

impl PenaltyMatrix {
    /// From a dense or sparse square matrix. Whether it is semi-definite shows when it is fitted.
    pub fn new<L: Library>(matrix: &(impl Input<L> + ?Sized)) -> Result<Self> {
        let given = matrix.features()?;
        let size = given.rows();
        same_size("columns of the penalty matrix, one for each of its rows", size, given.cols())?;
        let flaw = |flaw| Err(Error::PenaltyMatrix(flaw));
        let mut entries = Sparse::empty(size);
        for row in 0..size {
            if let Some((column, value)) = given.first_not_finite(row) {
                return flaw(Flaw::NotFinite { row, column, value });
            }
            match &given {
                Features::Sparse(x) => entries.push_row(x.entries(row)),
                Features::Dense(x) => entries
                    .push_row((0..size).map(|j| (j, x.get(row, j))).filter(|cell| cell.1 != 0.0)),
            }
        }
        let given = PenaltyMatrix(entries.into());
        let (diagonal, mirror, noise) = (given.diagonal(), given.0.transposed(), given.noise());
        if let Some(column) = diagonal.iter().position(|&value| value < 0.0) {
            return flaw(Flaw::Indefinite { column });
        }
        let combined = |sign: f64| {
            Sparse::from_rows(size, size, |i, row| {
                row.extend(given.0.entries(i).map(|(j, value)| (j, 0.5 * value)));
                row.extend(mirror.entries(i).map(|(j, value)| (j, 0.5 * sign * value)));
            })
        };
        let skew = combined(-1.0);
        for row in 0..size {
            // An inverse that was computed is symmetric only to its own accuracy.
            let limit = |j: usize| 100.0 * noise * diagonal[row].sqrt() * diagonal[j].sqrt();
            if let Some((column, _)) = skew.entries(row).find(|&(j, gap)| gap.abs() > limit(j)) {
                return flaw(Flaw::NotSymmetric { row, column });
            }
        }
        Ok(PenaltyMatrix(combined(1.0).into()))
    }

    /// The plain ridge penalty on so many features, for [`PenaltyMatrix::with_differences`].
    pub fn identity(features: usize) -> Self {
        PenaltyMatrix(Sparse::from_rows(features, features, |i, row| row.push((i, 1.0))).into())
    }

    /// Replaces the penalty on `columns`, taken in that order, by their summed squared differences.
    /// Order 1 leaves their common level unpenalised, and order 2 a straight line too.
    pub fn with_differences(
        self,
        columns: impl IntoIterator<Item = usize>,
        order: usize,
    ) -> Result<Self> {
        let (columns, size) = (Vec::from_iter(columns), self.size());
        if !(1..=MAX_ORDER).contains(&order) || order >= columns.len() {
            let requirement =
                format!("1 to {MAX_ORDER}, and below the number of columns, {}", columns.len());
            return Err(Error::parameter("the order of differences", order as f64, requirement));
        }
        let mut places = vec![None; size];
        for (place, &j) in columns.iter().enumerate() {
            let is_free = |slot: &&mut Option<usize>| {
                slot.is_none() && self.0.entries(j).all(|(other, a)| other == j || a == 0.0)
            };
            *places.get_mut(j).filter(is_free).ok_or_else(|| {
                let requirement = format!("below {size}, and in no other run or place");
                Error::parameter("a column of a run of differences", j as f64, requirement)
            })? = Some(place);
        }
        // The binomial coefficients, with alternating signs.
        let next = |&(k, value): &(usize, f64)| {
            (k < order).then(|| (k + 1, -value * (order - k) as f64 / (k + 1) as f64))
        };
        let stencil = Vec::from_iter(std::iter::successors(Some((0, 1.0)), next));
        let matrix = Sparse::from_rows(size, size, |i, row| {
            let Some(place) = places[i] else { return row.extend(self.0.entries(i)) };
            for first in place.saturating_sub(order)..=place.min(columns.len() - 1 - order) {
                let own = stencil[place - first].1;
                row.extend(stencil.iter().map(|&(k, value)| (columns[first + k], own * value)));
            }
        });
        Ok(PenaltyMatrix(matrix.into()))
    }

    /// With the identity on further columns, up to `size`.
    pub(crate) fn padded(&self, size: usize) -> Self {
        let fill = |i: usize, row: &mut Vec<_>| {
            if i < self.size() { row.extend(self.0.entries(i)) } else { row.push((i, 1.0)) }
        };
        PenaltyMatrix(Sparse::from_rows(size, size, fill).into())
    }

    pub(crate) fn size(&self) -> usize {
        self.0.rows()
    }

    pub(super) fn diagonal(&self) -> Vec<f64> {
        let own = |i| self.0.entries(i).find(|cell| cell.0 == i).map_or(0.0, |cell| cell.1);
        (0..self.size()).map(own).collect()
    }

    /// The pairs of different columns that the penalty ties together.
    pub(crate) fn links(&self) -> impl Iterator<Item = (usize, usize)> {
        let cells = (0..self.size()).flat_map(|i| self.0.entries(i).map(move |(j, a)| (i, j, a)));
        cells.filter(|&(i, j, a)| i != j && a != 0.0).map(|(i, j, _)| (i, j))
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        (0..self.size()).flat_map(|i| self.0.entries(i).map(|cell| cell.1))
    }

    /// Whether no entry can have been rounded.
    pub(super) fn is_exact(&self) -> bool {
        self.values().all(|value| value.fract() == 0.0 && value.abs() < 1e6)
    }

    /// How far below 0 rounding may have put an eigenvalue, relative to the diagonal.
    pub(super) fn noise(&self) -> f64 {
        let is_single = self.values().all(|value| f64::from(value as f32) == value);
        if is_single && !self.is_exact() { 1e-6 } else { 1e-10 }
    }
}
