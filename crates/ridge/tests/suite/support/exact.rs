//! Arithmetic with 230 digits. It shares no code with the library.

use dashu_float::FBig;

pub type Big = FBig;

const BITS: usize = 768;

pub fn big(value: f64) -> Big {
    Big::try_from(value).expect("a finite value").with_precision(BITS).value()
}

pub fn bigs(values: &[f64]) -> Vec<Big> {
    values.iter().map(|&value| big(value)).collect()
}

pub fn float(value: &Big) -> f64 {
    value.to_f64().value()
}

pub fn floats(values: &[Big]) -> Vec<f64> {
    values.iter().map(float).collect()
}

pub fn big_sum(terms: impl IntoIterator<Item = Big>) -> Big {
    terms.into_iter().fold(big(0.0), |sum, term| sum + term)
}

pub fn big_dot(a: &[Big], b: &[Big]) -> Big {
    big_sum(a.iter().zip(b).map(|(a, b)| a * b))
}

/// A positive definite matrix as LDLᵀ.
pub struct Factored {
    /// L below the diagonal, and D on it.
    lower: Vec<Vec<Big>>,
}

impl Factored {
    /// `cell(i, j)` is asked for j ≤ i.
    pub fn new(size: usize, cell: impl Fn(usize, usize) -> Big) -> Self {
        let mut lower: Vec<Vec<Big>> = Vec::new();
        for i in 0..size {
            let mut unscaled: Vec<Big> = Vec::new();
            for (j, above) in lower.iter().enumerate() {
                unscaled.push(cell(i, j) - big_dot(&unscaled, above));
            }
            let mut row: Vec<Big> = (0..i).map(|j| &unscaled[j] / &lower[j][j]).collect();
            row.push(cell(i, i) - big_dot(&unscaled, &row));
            lower.push(row);
        }
        Factored { lower }
    }

    pub fn solve(&self, right: &[Big]) -> Vec<Big> {
        let mut x: Vec<Big> = Vec::new();
        for (row, value) in self.lower.iter().zip(right) {
            x.push(value - big_dot(&x, row));
        }
        for i in (0..x.len()).rev() {
            let later = big_sum((i + 1..x.len()).map(|k| &self.lower[k][i] * &x[k]));
            x[i] = &x[i] / &self.lower[i][i] - later;
        }
        x
    }

    pub fn log_determinant(&self) -> f64 {
        self.lower.iter().enumerate().map(|(i, row)| float(&row[i]).ln()).sum()
    }
}
