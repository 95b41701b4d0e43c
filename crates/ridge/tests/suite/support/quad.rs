//! The normal equations in 31 digits, for sizes at which 768 bits would take minutes.

use qd::Quad;

use super::Case;

const ZERO: Quad = Quad(0.0, 0.0);

fn quad(value: f64) -> Quad {
    Quad(value, 0.0)
}

fn sum_of_products(a: &[Quad], b: &[Quad]) -> Quad {
    a.iter().zip(b).fold(ZERO, |sum, (&a, &b)| sum + a * b)
}

/// For one target, and no standardising.
pub struct QuadEquations<'a> {
    case: &'a Case,
    /// The rows before this one are not in `lower`, so that they can be left out with no subtraction.
    first: usize,
    /// The lower triangle of [1 X y]ᵀ[1 X y].
    lower: Vec<Vec<Quad>>,
}

impl<'a> QuadEquations<'a> {
    pub fn new(case: &'a Case, first: usize) -> Self {
        let mut lower: Vec<_> =
            (1..=case.features() + 2).map(|length| vec![ZERO; length]).collect();
        (first..case.rows()).for_each(|i| add_row(&mut lower, case, i));
        QuadEquations { case, first, lower }
    }

    /// θ, with the intercept first, from all the rows but `without`.
    fn solve(&self, alpha: f64, without: Option<usize>) -> Vec<Quad> {
        let (mut lower, size) = (self.lower.clone(), self.case.features() + 1);
        (0..self.first)
            .filter(|&i| Some(i) != without)
            .for_each(|i| add_row(&mut lower, self.case, i));
        (1..size).for_each(|j| lower[j][j] += quad(alpha) * quad(self.case.factors[j - 1]));
        // No intercept is one that a huge penalty holds at 0.
        lower[0][0] += quad(match self.case.intercept {
            ridge::Intercept::Free => 0.0,
            ridge::Intercept::Penalized => alpha,
            ridge::Intercept::None => 1e100,
        });
        solve_bordered(lower)
    }

    pub fn fit(&self, alpha: f64) -> Vec<f64> {
        self.solve(alpha, None).iter().map(|value| value.0).collect()
    }

    /// The prediction for one of the first rows, by a refit without it.
    pub fn held_out(&self, alpha: f64, row: usize) -> f64 {
        let cells: Vec<Quad> = [1.0].iter().chain(self.case.x.row(row)).map(|&x| quad(x)).collect();
        sum_of_products(&cells, &self.solve(alpha, Some(row))).0
    }
}

fn add_row(lower: &mut [Vec<Quad>], case: &Case, i: usize) {
    let cells: Vec<Quad> =
        [1.0].iter().chain(case.x.row(i)).chain(case.y.row(i)).map(|&x| quad(x)).collect();
    for (row, &factor) in lower.iter_mut().zip(&cells).filter(|(_, factor)| factor.0 != 0.0) {
        let factor = factor * quad(case.weights[i]);
        row.iter_mut().zip(&cells).for_each(|(sum, &cell)| *sum += factor * cell);
    }
}

/// M⁻¹b from the lower triangle of M, with b as one more row.
fn solve_bordered(mut lower: Vec<Vec<Quad>>) -> Vec<Quad> {
    let size = lower.len() - 1;
    // Cholesky, whose last row is then the solution of the first triangular system.
    for i in 0..=size {
        for j in 0..=i.min(size - 1) {
            let rest = lower[i][j] - sum_of_products(&lower[i][..j], &lower[j][..j]);
            lower[i][j] = if i == j { rest.sqrt() } else { rest / lower[j][j] };
        }
    }
    let mut theta = lower[size][..size].to_vec();
    for i in (0..size).rev() {
        let value = theta[i] / lower[i][i];
        theta.iter_mut().zip(&lower[i]).for_each(|(rest, &cell)| *rest -= value * cell);
        theta[i] = value;
    }
    theta
}

/// θ for one target, from the dual equations, which suit wide rows. What has no penalty is given
/// one of 1e-14.
pub fn dual_fit(case: &Case, target: usize, alpha: f64) -> Vec<f64> {
    let variance = |penalty: f64| quad(1.0) / quad(penalty.max(1e-14));
    let own = match case.intercept {
        ridge::Intercept::Free => variance(0.0),
        ridge::Intercept::Penalized => variance(alpha),
        ridge::Intercept::None => ZERO,
    };
    let rows = case.counted();
    let column = |j: usize| {
        let cells = rows.iter().map(|&i| quad(case.x[(i, j)])).enumerate();
        (variance(alpha * case.factors[j]), Vec::from_iter(cells.filter(|cell| cell.1.0 != 0.0)))
    };
    let ones = (own, Vec::from_iter((0..rows.len()).map(|i| (i, quad(1.0)))));
    let columns = Vec::from_iter([ones].into_iter().chain((0..case.features()).map(column)));
    let mut lower = Vec::from_iter((1..=rows.len()).map(|length| vec![ZERO; length]));
    for (variance, cells) in &columns {
        for (place, &(i, x)) in cells.iter().enumerate() {
            cells[..=place].iter().for_each(|&(k, other)| lower[i][k] += *variance * x * other);
        }
    }
    rows.iter().enumerate().for_each(|(k, &i)| lower[k][k] += quad(1.0) / quad(case.weights[i]));
    lower.push(rows.iter().map(|&i| quad(case.y[(i, target)])).collect());
    let duals = solve_bordered(lower);
    let coefficient = |(variance, cells): &(Quad, Vec<(usize, Quad)>)| {
        (cells.iter().fold(ZERO, |sum, &(i, x)| sum + x * duals[i]) * *variance).0
    };
    columns.iter().map(coefficient).collect()
}
