//! Usage: `rust-peers smartcore|linfa FILE ROWS ALPHA`. Prints the best time, then the coefficients.
//!
//! FILE holds the columns of X, then y, as native `f64`. Neither peer centres X without scaling
//! it, so that is done here. It is left out of their time, and so is building their matrices.

use std::error::Error;
use std::time::Instant;

use linfa::prelude::{Dataset, Fit};
use linfa_elasticnet::ElasticNet;
use ndarray::{Array1, Array2, ShapeBuilder};
use smartcore::linalg::basic::{arrays::Array, matrix::DenseMatrix};
use smartcore::linear::ridge_regression::{RidgeRegression, RidgeRegressionParameters};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let [_, peer, file, rows, alpha] = &args[..] else {
        return Err("usage: rust-peers smartcore|linfa FILE ROWS ALPHA".into());
    };
    let (rows, alpha): (usize, f64) = (rows.parse()?, alpha.parse()?);
    let bytes = std::fs::read(file)?;
    let mut x: Vec<f64> = bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
    for column in x.chunks_mut(rows) {
        let mean = column.iter().sum::<f64>() / rows as f64;
        column.iter_mut().for_each(|value| *value -= mean);
    }
    let y = x.split_off(x.len() - rows);
    if peer == "linfa" { linfa(x, y, alpha) } else { smartcore(x, y, alpha) }
}

fn smartcore(x: Vec<f64>, y: Vec<f64>, alpha: f64) -> Result<()> {
    let x = DenseMatrix::new(y.len(), x.len() / y.len(), x, true)?;
    report(|| {
        let settings = RidgeRegressionParameters::default().with_alpha(alpha).with_normalize(false);
        Ok(RidgeRegression::fit(&x, &y, settings)?.coefficients().iterator(0).copied().collect())
    })
}

fn linfa(x: Vec<f64>, y: Vec<f64>, alpha: f64) -> Result<()> {
    let (rows, cols) = (y.len(), x.len() / y.len());
    let data = Dataset::new(Array2::from_shape_vec((rows, cols).f(), x)?, Array1::from(y));
    let fit = |sweeps: u32| -> Result<Vec<f64>> {
        let settings = ElasticNet::ridge().penalty(alpha / rows as f64).tolerance(0.0);
        Ok(settings.max_iterations(sweeps).fit(&data)?.hyperplane().to_vec())
    };
    // Its best setting is the fewest sweeps that reach the answer.
    let exact = fit(50)?;
    for sweeps in 1..50 {
        if fit(sweeps)?.iter().zip(&exact).all(|(found, exact)| (found - exact).abs() < 1e-9) {
            return report(|| fit(sweeps));
        }
    }
    Err("linfa did not converge".into())
}

fn report(fit: impl Fn() -> Result<Vec<f64>>) -> Result<()> {
    let (mut best, mut coefficients) = (f64::INFINITY, Vec::new());
    for _ in 0..3 {
        let start = Instant::now();
        coefficients = fit()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    std::iter::once(best).chain(coefficients).for_each(|value| println!("{value:e}"));
    Ok(())
}
