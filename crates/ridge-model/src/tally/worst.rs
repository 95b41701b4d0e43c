//! The rows with the largest errors.

use super::Locate;
use crate::error::Result;
use crate::place::Place;
use crate::summary::Miss;

const KEPT: usize = 5;

/// Each row's error, number, and observed and predicted value, worst first. Ties go to the earlier row.
#[derive(Default)]
pub struct Worst<T>(Vec<(f64, usize, [T; 2])>);

impl<T> Worst<T> {
    pub fn offer(&mut self, error: f64, row: usize, values: [T; 2]) {
        let is_worse = |other: &(f64, usize, [T; 2])| (other.0, row) > (error, other.1);
        if error > 0.0 && !self.0.get(KEPT - 1).is_some_and(is_worse) {
            self.0.insert(self.0.partition_point(is_worse), (error, row, values));
            self.0.truncate(KEPT);
        }
    }

    pub fn misses<U>(self, locate: Locate<'_>, show: impl Fn(T) -> U) -> Result<Vec<Miss<U>>> {
        let shown = |(_, row, values): (f64, usize, [T; 2])| {
            let ([observed, predicted], (Place { line, file }, far_cell)) =
                (values.map(&show), locate(row)?);
            Ok(Miss { line, file, observed, predicted, far_cell })
        };
        let mut misses: Vec<_> = self.0.into_iter().map(shown).collect::<Result<_>>()?;
        // A line of a table of counts is many rows.
        misses.dedup_by(|a, b| (a.line, &a.file) == (b.line, &b.file));
        Ok(misses)
    }
}
