//! The objective solved directly: θ = (ZᵀWZ + αA)⁻¹(ZᵀWy + αAm) with Z = [1 X], and a refit for each split.

use ridge::input::Split;
use ridge::{Intercept, Mat};

use super::{Big, Case, Factored, big, big_dot, big_sum, bigs, float, floats};

/// Stands for α = 0, whose answer is the limit of α → 0.
const VANISHING_ALPHA: f64 = 1e-70;
/// Settles what neither data nor penalty does: the least norm on standardised columns.
pub const VANISHING_PENALTY: f64 = 1e-110;

/// The normal equations of some rows of a case.
#[derive(Clone)]
pub struct Equations {
    /// The rows of Z, for the whole case.
    pub z: Vec<Vec<Big>>,
    /// The lower triangle of ZᵀWZ.
    gram: Vec<Vec<Big>>,
    /// ZᵀWy for each target.
    cross: Vec<Vec<Big>>,
    /// The diagonal of A.
    pub penalties: Vec<Big>,
    /// The rest of A, if it has any.
    links: Option<Vec<Vec<Big>>>,
    /// m for each target, with a 0 for the intercept.
    priors: Vec<Vec<Big>>,
    /// The variance of each column of Z, or 1 for a constant one.
    variances: Vec<Big>,
    free_intercept: bool,
}

impl Equations {
    pub fn new(case: &Case) -> Self {
        Equations::of_rows(case, &case.counted())
    }

    /// With the scales of `rows` alone, unless there is a penalty matrix.
    pub fn of_rows(case: &Case, rows: &[usize]) -> Self {
        let one = f64::from(case.intercept != Intercept::None);
        let z: Vec<_> = case.x.iter_rows().map(|row| bigs(&[&[one], row].concat())).collect();
        let size = case.features() + 1;
        let scaled = if case.matrix.is_some() { &case.counted() } else { rows };
        let variance = |j: usize| variance_of(case, scaled, |i| z[i][j].clone());
        let variances: Vec<Big> = (0..size).map(|j| variance(j).unwrap_or(big(1.0))).collect();
        let mut penalties =
            bigs(&[&[f64::from(case.intercept != Intercept::Free)], &case.factors[..]].concat());
        if case.standardize {
            penalties.iter_mut().zip(&variances).for_each(|(a, variance)| *a *= variance);
        }
        let links = case.matrix.as_ref().map(|matrix| {
            let roots = Vec::from_iter(penalties.iter().map(|a| a.sqrt()));
            (1..size).for_each(|j| penalties[j] *= big(matrix[(j - 1, j - 1)]));
            let cell = |i: usize, j: usize| match i * j == 0 || i == j {
                true => big(0.0),
                false => &roots[i] * &roots[j] * big(matrix[(i - 1, j - 1)]),
            };
            (0..size).map(|i| (0..size).map(|j| cell(i, j)).collect()).collect()
        });
        let prior = |t| match &case.prior {
            Some(prior) => bigs(&[&[0.0], prior.row(t)].concat()),
            None => vec![big(0.0); size],
        };
        let priors = (0..case.y.cols()).map(prior).collect();
        let gram = (0..size).map(|i| vec![big(0.0); i + 1]).collect();
        let cross = vec![vec![big(0.0); size]; case.y.cols()];
        let free_intercept = case.intercept == Intercept::Free;
        let mut equations =
            Equations { z, gram, cross, penalties, links, priors, variances, free_intercept };
        rows.iter().for_each(|&i| equations.add(case, i, case.weights[i]));
        equations
    }

    fn add(&mut self, case: &Case, i: usize, weight: f64) {
        let (z, weight) = (&self.z[i], big(weight));
        let factors = z.iter().cloned().chain(bigs(case.y.row(i)));
        for (row, factor) in self.gram.iter_mut().chain(&mut self.cross).zip(factors) {
            let factor = factor * &weight;
            row.iter_mut().zip(z).for_each(|(cell, z)| *cell += &factor * z);
        }
    }

    /// Row `i` deleted, with the scales kept. Sums of products of `f64` are exact here.
    pub fn without(&self, case: &Case, i: usize) -> Self {
        let mut rest = self.clone();
        rest.add(case, i, -case.weights[i]);
        rest
    }

    /// The diagonal of αA.
    pub fn shifts(&self, alpha: f64) -> Vec<Big> {
        let shift = |j: usize| match float(&self.penalties[j]) {
            0.0 if j == 0 && self.free_intercept => big(0.0),
            0.0 => big(VANISHING_PENALTY) * &self.variances[j],
            _ => big(alpha.max(VANISHING_ALPHA)) * &self.penalties[j],
        };
        (0..self.penalties.len()).map(shift).collect()
    }

    /// The cells of ZᵀWZ + αA.
    fn system(&self, alpha: f64) -> impl Fn(usize, usize) -> Big {
        let penalty = self.penalty(alpha);
        move |i, j| &self.gram[i.max(j)][i.min(j)] + penalty(i, j)
    }

    /// The cells of αA.
    fn penalty(&self, alpha: f64) -> impl Fn(usize, usize) -> Big {
        let (shifts, alpha) = (self.shifts(alpha), big(alpha.max(VANISHING_ALPHA)));
        move |i, j| match &self.links {
            _ if i == j => shifts[i].clone(),
            Some(links) => &alpha * &links[i][j],
            None => big(0.0),
        }
    }

    /// αA(θ − m) for a target.
    pub fn pulls(&self, alpha: f64, target: usize, theta: &[Big]) -> Vec<Big> {
        let (penalty, prior) = (self.penalty(alpha), &self.priors[target]);
        let tied = |i: usize| if self.links.is_some() { 0..theta.len() } else { i..i + 1 };
        let pull = |i| big_sum(tied(i).map(|j| penalty(i, j) * (&theta[j] - &prior[j])));
        (0..theta.len()).map(pull).collect()
    }

    /// ZᵀWy + αAm.
    fn right_side(&self, alpha: f64, target: usize) -> Vec<Big> {
        let pulls = self.pulls(alpha, target, &vec![big(0.0); self.gram.len()]);
        self.cross[target].iter().zip(pulls).map(|(cross, pull)| cross - pull).collect()
    }

    pub fn factor(&self, alpha: f64) -> Factored {
        Factored::new(self.gram.len(), self.system(alpha))
    }

    /// A bound on the condition number of the centred system with a unit diagonal, for a free
    /// intercept: the sum of the variance inflation factors. Infinite if that diagonal has a 0.
    pub fn condition(&self, alpha: f64) -> f64 {
        let (cell, factored, size) = (self.system(alpha), self.factor(alpha), self.gram.len());
        let inflation = |j: usize| {
            let unit: Vec<Big> = (0..size).map(|k| big(f64::from(j == k))).collect();
            let diagonal = cell(j, j) - cell(j, 0).sqr() / cell(0, 0);
            if float(&diagonal) < 1e-50 {
                f64::INFINITY
            } else {
                float(&(diagonal * &factored.solve(&unit)[j]))
            }
        };
        (1..size).map(inflation).sum()
    }

    /// θ for the first target, when the entries with a value in `held` must keep it.
    pub fn solve_holding(&self, alpha: f64, held: &[Option<f64>]) -> Vec<Big> {
        let (cell, size) = (self.system(alpha), held.len());
        let mut theta: Vec<Big> = held.iter().map(|value| big(value.unwrap_or(0.0))).collect();
        let free: Vec<usize> = (0..size).filter(|&j| held[j].is_none()).collect();
        let side = self.right_side(alpha, 0);
        let rest = |&i: &usize| &side[i] - big_sum((0..size).map(|j| cell(i, j) * &theta[j]));
        let right: Vec<Big> = free.iter().map(rest).collect();
        let values = Factored::new(free.len(), |i, j| cell(free[i], free[j])).solve(&right);
        free.iter().zip(values).for_each(|(&j, value)| theta[j] = value);
        theta
    }

    /// The objective of the first target, less a constant.
    pub fn cost(&self, alpha: f64, theta: &[Big]) -> Big {
        let (cell, size) = (self.system(alpha), theta.len());
        let side = self.right_side(alpha, 0);
        let image =
            |i: usize| big_sum((0..size).map(|j| cell(i, j) * &theta[j])) - big(2.0) * &side[i];
        big_dot(theta, &(0..size).map(image).collect::<Vec<_>>())
    }

    /// θ for each target.
    pub fn solve(&self, alpha: f64) -> Vec<Vec<Big>> {
        let factored = self.factor(alpha);
        (0..self.cross.len()).map(|t| factored.solve(&self.right_side(alpha, t))).collect()
    }

    /// The diagonal of the hat matrix, with 0 for rows of weight 0.
    pub fn leverages(&self, case: &Case, alpha: f64) -> Vec<Big> {
        let factored = self.factor(alpha);
        self.z
            .iter()
            .zip(&case.weights)
            .map(|(z, &w)| big(w) * big_dot(z, &factored.solve(z)))
            .collect()
    }

    /// Σw·residual² for each target.
    pub fn squared_errors(&self, case: &Case, alpha: f64) -> Vec<Big> {
        let sum = |(t, theta): (usize, &Vec<Big>)| {
            let residual = |i: usize| big(case.y[(i, t)]) - big_dot(&self.z[i], theta);
            big_sum((0..case.rows()).map(|i| big(case.weights[i]) * residual(i).sqr()))
        };
        self.solve(alpha).iter().enumerate().map(sum).collect()
    }

    /// The rows less the trace of the hat matrix.
    pub fn residual_df(&self, case: &Case, alpha: f64) -> Big {
        big(case.counted().len() as f64) - big_sum(self.leverages(case, alpha))
    }

    /// The weighted mean squared error over (1 − trace H / rows)², for each target.
    pub fn gcv(&self, case: &Case, alpha: f64) -> Vec<f64> {
        let inflation = big(case.counted().len() as f64) / self.residual_df(case, alpha);
        let factor = inflation.sqr() / big(case.total_weight());
        self.squared_errors(case, alpha).iter().map(|sum| float(&(sum * &factor))).collect()
    }
}

/// The weighted variance with divisor n. `None` if the values are equal.
fn variance_of(case: &Case, rows: &[usize], value: impl Fn(usize) -> Big) -> Option<Big> {
    let rows: Vec<usize> = rows.iter().copied().filter(|&i| case.weights[i] > 0.0).collect();
    rows.iter().find(|&&i| value(i) != value(rows[0]))?;
    let weights: Vec<Big> = rows.iter().map(|&i| big(case.weights[i])).collect();
    let values: Vec<Big> = rows.iter().map(|&i| value(i)).collect();
    let total = big_sum(weights.clone());
    let mean = big_dot(&weights, &values) / &total;
    let squares: Vec<Big> = values.iter().map(|value| (value - &mean).sqr()).collect();
    Some(big_dot(&weights, &squares) / total)
}

/// The weighted mean and standard deviation of `column`. Measured from the heaviest row, they
/// lose nothing in `f64`.
pub fn mean_and_scale(case: &Case, column: &[f64]) -> (f64, f64) {
    let rows = case.counted();
    let origin = column
        [*rows.iter().max_by(|&&a, &&b| case.weights[a].total_cmp(&case.weights[b])).unwrap()];
    let mean = |term: &dyn Fn(f64) -> f64| {
        rows.iter().map(|&i| case.weights[i] * term(column[i] - origin)).sum::<f64>()
            / case.total_weight()
    };
    let offset = mean(&|gap| gap);
    (origin + offset, mean(&|gap| (gap - offset).powi(2)).sqrt())
}

/// The exact θ for each target, intercept first.
pub fn exact_fit(case: &Case, alpha: f64) -> Vec<Vec<f64>> {
    Equations::new(case).solve(alpha).iter().map(|theta| floats(theta)).collect()
}

/// ZᵀW(y − Zθ) − αAθ for the first target, which is 0 at the solution. It needs no p × p matrix.
pub fn descent(case: &Case, alpha: f64, theta: &[f64]) -> Vec<f64> {
    let penalty = |j: usize| match j.checked_sub(1) {
        None => f64::from(case.intercept != Intercept::Free),
        Some(j) if case.standardize => {
            case.factors[j] * mean_and_scale(case, &case.x.column(j)).1.powi(2)
        }
        Some(j) => case.factors[j],
    };
    let theta = bigs(theta);
    let mut pull: Vec<Big> =
        (0..theta.len()).map(|j| big(-alpha) * big(penalty(j)) * &theta[j]).collect();
    for i in case.counted() {
        let cells = [f64::from(case.intercept != Intercept::None)]
            .into_iter()
            .chain(case.x.row(i).iter().copied());
        let stored: Vec<(usize, Big)> =
            cells.enumerate().filter(|cell| cell.1 != 0.0).map(|(j, z)| (j, big(z))).collect();
        let fit = big_sum(stored.iter().map(|(j, z)| z * &theta[*j]));
        let weighted = big(case.weights[i]) * (big(case.y[(i, 0)]) - fit);
        stored.iter().for_each(|(j, z)| pull[*j] += z * &weighted);
    }
    floats(&pull)
}

/// Held-out errors y − ŷ from refits.
pub struct Refits {
    /// The source row and the split of each held-out row.
    pub rows: Vec<(usize, usize)>,
    /// For each α, held-out rows × targets.
    pub errors: Vec<Mat>,
    pub weights: Vec<f64>,
}

impl Refits {
    /// Each split has its own scales.
    pub fn of_splits(case: &Case, splits: &[Split], alphas: &[f64]) -> Self {
        let split = |split: &Split| (Equations::of_rows(case, &split.train), split.test.clone());
        Refits::new(case, splits.iter().map(split), alphas)
    }

    /// Scales stay those of all the rows. A row that only unpenalised columns fit is left out.
    pub fn leave_one_out(case: &Case, alphas: &[f64]) -> Self {
        let all = Equations::new(case);
        let leverages = all.leverages(case, 1.0);
        let scored =
            case.counted().into_iter().filter(|&i| float(&(big(1.0) - &leverages[i])) > 1e-70);
        Refits::new(case, scored.map(|i| (all.without(case, i), vec![i])), alphas)
    }

    fn new(
        case: &Case,
        splits: impl Iterator<Item = (Equations, Vec<usize>)>,
        alphas: &[f64],
    ) -> Self {
        let (mut rows, mut errors) = (Vec::new(), vec![Vec::new(); alphas.len()]);
        for (split, (equations, mut test)) in splits.enumerate() {
            test.retain(|&i| case.weights[i] > 0.0);
            rows.extend(test.iter().map(|&i| (i, split)));
            for (errors, &alpha) in errors.iter_mut().zip(alphas) {
                let thetas = equations.solve(alpha);
                for &i in &test {
                    let error = |(&y, theta): (&f64, &Vec<Big>)| {
                        float(&(big(y) - big_dot(&equations.z[i], theta)))
                    };
                    errors.extend(case.y.row(i).iter().zip(&thetas).map(error));
                }
            }
        }
        let matrix = |values| Mat::from_vec(rows.len(), case.y.cols(), values).unwrap();
        let errors = errors.into_iter().map(matrix).collect();
        Refits { weights: rows.iter().map(|row| case.weights[row.0]).collect(), rows, errors }
    }

    /// Σw·loss(error)/Σw at each α.
    pub fn mean(&self, target: usize, loss: impl Fn(f64) -> f64) -> Vec<f64> {
        let total: f64 = self.weights.iter().sum();
        let mean = |errors: &Mat| {
            self.weights.iter().zip(errors.column(target)).map(|(w, e)| w * loss(e)).sum::<f64>()
                / total
        };
        self.errors.iter().map(mean).collect()
    }

    pub fn mse(&self, target: usize) -> Vec<f64> {
        self.mean(target, |error| error * error)
    }
}

/// The splits that hold out each of `folds` in turn.
pub fn splits_by(rows: usize, folds: usize, fold_of: impl Fn(usize) -> usize) -> Vec<Split> {
    let split = |fold| {
        let (test, train) = (0..rows).partition(|&i| fold_of(i) == fold);
        Split { train, test }
    };
    (0..folds).map(split).collect()
}
