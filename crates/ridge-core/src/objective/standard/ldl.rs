//! A = UᵀDU for a semi-definite A, where U is unit upper triangular in some order of the columns.
//!
//! Rounding the entries of a difference penalty would change its least eigenvalues by ε times the
//! condition number. So elimination runs in double length, and only its results are rounded.

use std::collections::BinaryHeap;

use super::dissection;
use crate::cause::Flaw;
use crate::data::Sparse;
use crate::error::{Error, Result, within_limit};
use crate::linalg::double::Double;
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{dot, norm, simd};
use crate::linalg::{Context, Mat};
use crate::objective::PenaltyMatrix;

/// The most entries that elimination may hold: 700 MB, or a dense matrix of side 5,400.
const MAX_ENTRIES: usize = 30_000_000;
/// Up to this side, dense kernels are the faster whatever the zeros.
const SMALL: usize = 256;
/// A large dense matrix with a condition number up to this is factored in plain `f64`.
const WELL_CONDITIONED: f64 = 1e8;
/// The most that rounding may leave of an entry when all the pivots are taken.
const REMAINDER: f64 = 1e-4;

/// Covers only the columns that A ties to others.
pub(crate) struct Ldl {
    /// In the order of U.
    pub columns: Vec<usize>,
    /// The diagonal of D, which ends with a 0 for each null direction.
    pub pivots: Vec<f64>,
    upper: Sparse<'static>,
    dense: Option<Mat>,
}

/// A column, its pivot, and the rest of its row of U.
type Step = (usize, f64, Vec<(usize, f64)>);

impl Ldl {
    /// Factors S½AS½, where S has the diagonal `scales`. Columns whose data is small beside their
    /// penalty go first, so that XU⁻¹ does not bury them under large ones.
    pub fn new(
        context: &Context,
        matrix: &PenaltyMatrix,
        scales: &[f64],
        variances: &[f64],
    ) -> Result<Ldl> {
        let weights = Vec::from_iter(scales.iter().zip(variances).map(|(s, v)| s / v.max(1e-200)));
        let elimination = Elimination::new(matrix, &weights);
        let steps = match elimination.by_cholesky(context) {
            Some(steps) => steps,
            None => elimination.run(context)?,
        };
        let (columns, mut places) =
            (Vec::from_iter(steps.iter().map(|step| step.0)), vec![0; scales.len()]);
        columns.iter().enumerate().for_each(|(place, &j)| places[j] = place);
        let size = columns.len();
        let upper = Sparse::from_rows(size, size, |k, row| {
            let (own, _, others) = &steps[k];
            row.push((k, 1.0));
            row.extend(
                others.iter().map(|&(j, u)| (places[j], u * (scales[j] / scales[*own]).sqrt())),
            );
        });
        let dense = (size <= SMALL || 20 * upper.non_zeros() > size * size).then(|| {
            let mut dense = Mat::zeros(size, size);
            (0..size).for_each(|k| upper.add_row(k, 1.0, dense.row_mut(k)));
            dense
        });
        let pivots = steps.iter().map(|(j, pivot, _)| pivot * scales[*j]).collect();
        Ok(Ldl { columns, pivots, upper, dense })
    }

    /// Replaces each row b by U⁻¹b, or by U⁻ᵀb if `transposed`.
    pub fn solve(&self, context: &Context, transposed: bool, rows: &mut Mat) {
        let size = self.columns.len();
        if let Some(dense) = self.dense.as_ref().filter(|_| size * rows.rows() > 0) {
            let threads = context.threads.count(rows.rows() * size * size);
            return context.backend.solve_triangular(dense, transposed, rows, threads);
        }
        for i in 0..rows.rows() {
            let row = rows.row_mut(i);
            for k in 0..size {
                if transposed {
                    let own = row[k];
                    self.upper.entries(k).skip(1).for_each(|(j, u)| row[j] -= u * own);
                } else {
                    let k = size - 1 - k;
                    row[k] -= self.upper.entries(k).skip(1).map(|(j, u)| u * row[j]).sum::<f64>();
                }
            }
        }
    }

    /// Replaces each row b by Ub, or by Uᵀb if `transposed`.
    pub fn multiply(&self, transposed: bool, rows: &mut Mat) {
        for i in 0..rows.rows() {
            let (given, row) = (rows.row(i).to_vec(), rows.row_mut(i));
            row.fill(0.0);
            for (k, &value) in given.iter().enumerate() {
                match transposed {
                    true => self.upper.add_row(k, value, row),
                    false => row[k] = self.upper.row_dot(k, &given),
                }
            }
        }
    }
}

/// A row of the Schur complement. Its diagonal is wᵀAw for some direction w.
#[derive(Default)]
struct Row {
    diagonal: Double,
    others: Vec<(usize, Double)>,
    /// A random projection of w, scaled by A's diagonal. Its norm tells how large rounding can be.
    sketch: [f64; 8],
    is_open: bool,
}

/// A column's weight, in powers of 1,000 from the median, and then its round of dissection.
type Rank = (i32, usize);

struct Elimination<'a> {
    rows: Vec<Row>,
    ranks: Vec<Rank>,
    weights: &'a [f64],
    diagonal: Vec<f64>,
    /// A Rayleigh quotient up to the first of these is 0, and one under minus the second an error.
    zero: f64,
    noise: f64,
}

impl<'a> Elimination<'a> {
    fn new(matrix: &PenaltyMatrix, weights: &'a [f64]) -> Self {
        let (diagonal, mut random) = (matrix.diagonal(), fastrand::Rng::with_seed(1));
        let exactly = |high| Double { high, low: 0.0 };
        let row = |i: usize| {
            let is_link =
                |&(j, a): &(usize, f64)| j != i && a != 0.0 && weights[i] > 0.0 && weights[j] > 0.0;
            let others =
                Vec::from_iter(matrix.0.entries(i).filter(is_link).map(|(j, a)| (j, exactly(a))));
            let sketch = [(); 8].map(|()| (random.f64() - 0.5) * (1.5 * diagonal[i]).sqrt());
            Row { diagonal: exactly(diagonal[i]), is_open: !others.is_empty(), others, sketch }
        };
        let rows = Vec::from_iter((0..matrix.size()).map(row));
        let rounds = dissection::rounds(rows.len(), |j| rows[j].others.iter().map(|cell| cell.0));
        let mut linked =
            Vec::from_iter((0..rows.len()).filter(|&j| rows[j].is_open).map(|j| weights[j]));
        linked.sort_unstable_by(f64::total_cmp);
        let median = linked.get(linked.len() / 2).unwrap_or(&1.0);
        let size = |weight: &f64| ((weight / median).log10() / 3.0) as i32;
        let ranks = weights.iter().map(size).zip(rounds).collect();
        let zero = if matrix.is_exact() { 1e-28 } else { 1e-14 };
        Elimination { rows, ranks, weights, diagonal, zero, noise: matrix.noise() }
    }

    fn open(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&j| self.rows[j].is_open).collect()
    }

    fn entries(&self) -> usize {
        self.rows.iter().map(|row| row.others.len()).sum()
    }

    /// Large pivots keep U small. `None` for a null direction.
    fn priority(&self, j: usize) -> Option<(Rank, u64)> {
        let Row { diagonal, sketch, is_open, .. } = &self.rows[j];
        let priority = (self.ranks[j], (diagonal.high * self.weights[j]).to_bits());
        (*is_open && diagonal.high > self.zero * dot(sketch, sketch)).then_some(priority)
    }

    fn by_cholesky(&self, context: &Context) -> Option<Vec<Step>> {
        let mut columns = self.open();
        let size = columns.len();
        if size <= SMALL || 10 * self.entries() < size * size {
            return None;
        }
        columns.sort_by_key(|&j| std::cmp::Reverse(self.priority(j)));
        let (mut matrix, mut all) = (Mat::zeros(0, size), vec![0.0; self.rows.len()]);
        for &j in &columns {
            all.fill(0.0);
            self.rows[j].others.iter().for_each(|&(other, a)| all[other] = a.high);
            all[j] = self.diagonal[j];
            matrix.push_row(&crate::linalg::vector::pick(&all, &columns));
        }
        let factor = Factor::cholesky(context, &matrix, &vec![0.0; size])?;
        let step = |k: usize| {
            let own = factor.entry(k, k);
            let others = (k + 1..size).map(|l| (columns[l], factor.entry(k, l) / own));
            (columns[k], own * own, others.collect())
        };
        (factor.condition <= WELL_CONDITIONED).then(|| (0..size).map(step).collect())
    }

    fn run(mut self, context: &Context) -> Result<Vec<Step>> {
        let (mut steps, mut entries) = (Vec::new(), self.entries());
        let ranked = |this: &Self, j| this.priority(j).map(|priority| (priority, j));
        let mut queue = BinaryHeap::from_iter(self.open().iter().filter_map(|&j| ranked(&self, j)));
        while let Some((priority, k)) = queue.pop() {
            if self.priority(k) != Some(priority) {
                continue;
            }
            let (what, remedy) = (
                "the entries in the factor of the penalty matrix",
                "tie fewer columns together, or add a little to the diagonal of a dense matrix",
            );
            within_limit(what, entries, MAX_ENTRIES, remedy)?;
            let pivot = std::mem::take(&mut self.rows[k]);
            let flops = 30 * pivot.others.len().pow(2);
            let updated = context.threads.map(&pivot.others, flops, |&(j, a)| {
                Ok(self.rows[j].less(j, a.over(pivot.diagonal), (k, &pivot)))
            })?;
            for (&(j, _), row) in pivot.others.iter().zip(updated) {
                entries = entries + row.others.len() - self.rows[j].others.len();
                if row.diagonal.high < -self.noise * dot(&row.sketch, &row.sketch) {
                    return Err(Error::PenaltyMatrix(Flaw::Indefinite { column: j }));
                }
                self.rows[j] = row;
                queue.extend(ranked(&self, j));
            }
            let others = pivot.others.iter().map(|&(j, a)| (j, a.over(pivot.diagonal).value()));
            steps.push((k, pivot.diagonal.value(), others.collect()));
        }
        for column in self.open() {
            let row = &self.rows[column];
            let is_large = |&(j, a): &(usize, Double)| {
                let by_rounding = self.noise * norm(&row.sketch) * norm(&self.rows[j].sketch);
                let by_size = REMAINDER * self.diagonal[column].sqrt() * self.diagonal[j].sqrt();
                a.high.abs() > by_rounding.min(by_size)
            };
            if row.others.iter().chain([&(column, row.diagonal)]).any(is_large) {
                return Err(Error::PenaltyMatrix(Flaw::Indefinite { column }));
            }
            steps.push((column, 0.0, Vec::new()));
        }
        Ok(steps)
    }
}

impl Row {
    /// This row, of column `own`, less `factor` times that of the pivot.
    fn less(&self, own: usize, factor: Double, (column, pivot): (usize, &Row)) -> Row {
        let mut diagonal = self.diagonal;
        let mut others = Vec::with_capacity(self.others.len().max(pivot.others.len()));
        let mut ours = self.others.iter().copied().filter(|cell| cell.0 != column).peekable();
        simd(
            #[inline(always)]
            || {
                for &(j, a) in &pivot.others {
                    while let Some(cell) = ours.next_if(|cell| cell.0 < j) {
                        others.push(cell);
                    }
                    if j == own {
                        diagonal = diagonal.less_product(factor, a);
                    } else {
                        let before = ours.next_if(|cell| cell.0 == j).unwrap_or_default().1;
                        others.push((j, before.less_product(factor, a)));
                    }
                }
            },
        );
        others.extend(ours);
        let sketch = std::array::from_fn(|k| self.sketch[k] - factor.high * pivot.sketch[k]);
        Row { diagonal, others, sketch, is_open: true }
    }
}
