//! The data, and the error of an answer.

use faer::prelude::Solve;
use faer::{Col, MatRef, Side};
use ridge::{Mat, Model};

/// Correlated features, and a noisy linear target.
pub struct Problem {
    pub x: Mat,
    pub y: Vec<f64>,
}

/// The minimum that a fit claims to have found.
pub struct Answer {
    pub alpha: f64,
    pub intercept: f64,
    pub coefficients: Vec<f64>,
}

impl Answer {
    pub fn of(model: &Model) -> Answer {
        let coefficients = model.coefficients.row(0).to_vec();
        Answer { alpha: model.alphas[0], intercept: model.intercepts[0], coefficients }
    }
}

impl Problem {
    /// Every column is centred, so that kernels with no intercept solve the same problem.
    pub fn new(rows: usize, cols: usize) -> Problem {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut draw = |count: usize| -> Vec<f64> {
            let values: Vec<f64> = (0..count).map(|_| rng.f64()).collect();
            let mean = values.iter().sum::<f64>() / count as f64;
            values.iter().map(|value| value - mean).collect()
        };
        let (common, noise, beta) = (draw(rows), draw(rows), draw(cols));
        let columns: Vec<Vec<f64>> = (0..cols).map(|_| draw(rows)).collect();
        let x = Mat::from_fn(rows, cols, |i, j| columns[j][i] + common[i]);
        let signal = |i: usize| x.row(i).iter().zip(&beta).map(|(x, b)| x * b).sum::<f64>();
        let y = (0..rows).map(|i| signal(i) + noise[i]).collect();
        Problem { x, y }
    }

    /// ‖β − exact‖/‖β‖. The cost is quadratic, so one Newton step leads to the exact answer;
    /// its gradient is summed in twice the precision.
    pub fn error(&self, answer: &Answer) -> f64 {
        let (beta, cols) = (&answer.coefficients, self.x.cols());
        let mut gradient: Vec<_> =
            beta.iter().map(|&b| add((0.0, 0.0), -answer.alpha, b)).collect();
        for (row, &y) in self.x.iter_rows().zip(&self.y) {
            let start = add((y, 0.0), -1.0, answer.intercept);
            let (high, low) = row.iter().zip(beta).fold(start, |sum, (&x, &b)| add(sum, -x, b));
            for (sum, &x) in gradient.iter_mut().zip(row) {
                *sum = add(add(*sum, x, high), x, low);
            }
        }
        let x = MatRef::from_row_major_slice(self.x.as_slice(), self.x.rows(), cols);
        let hessian = x.transpose() * x + answer.alpha * faer::Mat::<f64>::identity(cols, cols);
        let gradient = Col::from_fn(cols, |j| gradient[j].0 + gradient[j].1);
        let step = hessian.llt(Side::Lower).expect("α is positive").solve(&gradient);
        step.norm_l2() / beta.iter().map(|b| b * b).sum::<f64>().sqrt()
    }
}

/// Adds a·b to a sum that carries its rounding errors beside it.
fn add((sum, errors): (f64, f64), a: f64, b: f64) -> (f64, f64) {
    let (product, total) = (a * b, sum + a * b);
    let taken = total - sum;
    (total, errors + a.mul_add(b, -product) + (sum - (total - taken)) + (product - taken))
}
