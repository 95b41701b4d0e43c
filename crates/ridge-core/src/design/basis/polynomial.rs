//! Polynomial features.

use crate::data::{Input, Library};
use crate::error::{Error, Result};
use crate::linalg::Mat;

const MAX_DEGREE: usize = 100;

/// The endless sequence x, x², x³, …, each rounded once.
///
/// Plain repeated multiplication adds a rounding error per power, which a fit of high degree
/// magnifies; this carries the error along instead.
pub fn powers(x: f64) -> impl Iterator<Item = f64> {
    let next = move |&(high, low): &(f64, f64)| {
        let product = high * x;
        let error = high.mul_add(x, -product) + low * x;
        Some((product, if product.is_finite() { error } else { 0.0 }))
    };
    std::iter::successors(Some((x, 0.0)), next).map(|(high, low)| high + low)
}

/// Replaces each column x by x, x², …, x^`degree`, side by side. There are no cross terms.
pub fn polynomial_features<L: Library>(
    x: &(impl Input<L> + ?Sized),
    degree: usize,
) -> Result<L::Matrix> {
    if !(1..=MAX_DEGREE).contains(&degree) {
        return Err(Error::parameter("the degree", degree as f64, format!("1 to {MAX_DEGREE}")));
    }
    let x = x.features()?;
    let cells = x.copy_rows(0..x.rows()).into_vec();
    let values = cells.into_iter().flat_map(|x| powers(x).take(degree)).collect();
    Mat::from_vec(x.rows(), x.cols() * degree, values).map(L::matrix)
}
