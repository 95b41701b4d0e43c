//! The usual figures of a test set.

use std::fmt;

use super::{Losses, Score};
use crate::cause::Missing;
use crate::error::{Error, Result};
use crate::linalg::Mat;

/// How well one target was predicted.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// 1 − MSE / the variance of these rows' target.
    pub r2: f64,
    /// The mean squared error.
    pub mse: f64,
    /// Its root.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
}

impl Scores {
    pub(crate) fn of(observed: &Mat, predicted: &Mat) -> Result<Vec<Scores>> {
        let first = observed.iter_rows().next().ok_or(Error::Empty { what: Missing::Rows })?;
        let mut losses = Losses::new(first);
        losses.add(observed, predicted, &vec![1.0; observed.rows()])?;
        let one = |target: usize| {
            let [r2, mse, mae] =
                [Score::R2, Score::Mse, Score::Mae].map(|own| losses.score(own, target));
            Scores { r2, mse, rmse: mse.sqrt(), mae }
        };
        Ok((0..observed.cols()).map(one).collect())
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "R² {:.4}, RMSE {}, MAE {}", self.r2, short(self.rmse), short(self.mae))
    }
}

/// To five significant digits.
pub(crate) fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.4e}").parse().unwrap_or(value);
    let is_plain = rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs());
    if is_plain { rounded.to_string() } else { format!("{rounded:e}") }
}

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
