//! Ridge from its definition, for small and well-conditioned tables whose last column is y.

pub struct Line {
    pub intercept: f64,
    pub slopes: Vec<f64>,
}

impl Line {
    pub fn at(&self, row: &[f64]) -> f64 {
        self.intercept + self.slopes.iter().zip(row).map(|(slope, x)| slope * x).sum::<f64>()
    }
}

pub fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().sum::<f64>() / values.count() as f64
}

/// The variance of each column, with divisor n.
pub fn variances(rows: &[Vec<f64>]) -> Vec<f64> {
    let variance = |j: usize| {
        let centre = mean(rows.iter().map(|row| row[j]));
        mean(rows.iter().map(|row| (row[j] - centre).powi(2)))
    };
    (0..rows[0].len()).map(variance).collect()
}

/// Solves (XᵀX + α·diag(factors))β = Xᵀy on centred columns, by Gauss–Jordan elimination.
pub fn fit(rows: &[Vec<f64>], alpha: f64, factors: &[f64]) -> Line {
    let p = rows[0].len() - 1;
    let means: Vec<_> = (0..=p).map(|j| mean(rows.iter().map(|row| row[j]))).collect();
    let cell = |i: usize, j: usize| {
        let product: f64 = rows.iter().map(|row| (row[i] - means[i]) * (row[j] - means[j])).sum();
        product + if i == j { alpha * factors[i] } else { 0.0 }
    };
    let mut system: Vec<Vec<f64>> = (0..p).map(|i| (0..=p).map(|j| cell(i, j)).collect()).collect();
    for k in 0..p {
        let pivot: Vec<f64> = system[k].iter().map(|value| value / system[k][k]).collect();
        for row in &mut system {
            let multiple = row[k];
            row.iter_mut().zip(&pivot).for_each(|(value, pivot)| *value -= multiple * pivot);
        }
        system[k] = pivot;
    }
    let line = Line { intercept: 0.0, slopes: system.iter().map(|row| row[p]).collect() };
    Line { intercept: means[p] - line.at(&means), ..line }
}

/// Each row's prediction by a refit without it, with the scales of all the rows.
pub fn leave_one_out(rows: &[Vec<f64>], alpha: f64) -> Vec<f64> {
    let factors = variances(rows);
    let predict =
        |i: usize| fit(&[&rows[..i], &rows[i + 1..]].concat(), alpha, &factors).at(&rows[i]);
    (0..rows.len()).map(predict).collect()
}

/// A seeded table of three features of mixed scales and a positive target, as CSV.
pub fn table(rows: usize, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let row = |_| {
        let [a, b, c, noise] = [(); 4].map(|()| random.f64());
        format!("{a},{},{},{}\n", 100.0 * b, a + c, 5.0 + 2.0 * a - 3.0 * b + c + noise)
    };
    ["a,b,c,y\n".to_owned()].into_iter().chain((0..rows).map(row)).collect()
}
