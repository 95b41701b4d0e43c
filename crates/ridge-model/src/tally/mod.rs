//! The scores of predictions, with the worst rows beside them. Blocks of rows may come in any order,
//! and memory is bounded: past a few hundred thousand rows, medians and AUC come from a sample.

mod classes;
mod numbers;
mod worst;

use ridge::Mat;
use ridge_table::Encoding;

use self::classes::ClassTally;
pub use self::classes::UNSEEN;
use self::numbers::NumberTally;
use crate::decision::Decision;
use crate::error::Result;
use crate::place::Place;
use crate::summary::Scores;

/// From the number of a row to its place, and a cell of it that is far out.
pub type Locate<'a> = &'a dyn Fn(usize) -> Result<(Place, Option<String>)>;

/// Scores in the making.
pub struct Tally<'a> {
    encoding: &'a Encoding,
    sums: Sums<'a>,
    rows: usize,
}

enum Sums<'a> {
    Numbers(Box<NumberTally>),
    Classes(Box<ClassTally<'a>>),
}

impl<'a> Tally<'a> {
    /// `origins` holds a typical value of each numeric target, which keeps its variance accurate.
    pub fn new(encoding: &'a Encoding, origins: &[f64], decision: &'a Decision) -> Self {
        let sums = match encoding.classes() {
            Some(classes) => Sums::Classes(Box::new(ClassTally::new(classes, decision))),
            None => Sums::Numbers(Box::new(NumberTally::new(origins, encoding.log_target()))),
        };
        Tally { encoding, sums, rows: 0 }
    }

    /// Adds rows, each with a number of its own. Numeric targets are in their own units. A class is
    /// its index, and its prediction is the scores.
    pub fn add(&mut self, rows: &[usize], pair: [&Mat; 2], weights: &[f64]) -> ridge::Result<()> {
        self.rows += rows.len();
        match &mut self.sums {
            Sums::Numbers(sums) => sums.add(rows, pair, weights),
            Sums::Classes(sums) => sums.add(rows, pair, weights),
        }
    }

    /// The figures, unless no row was added.
    pub fn finish(self, locate: Locate<'_>) -> Result<Option<Scores>> {
        let (targets, classification) = match self.sums {
            _ if self.rows == 0 => return Ok(None),
            Sums::Numbers(sums) => (sums.finish(self.encoding.targets(), locate)?, None),
            Sums::Classes(sums) => (Vec::new(), Some(sums.finish(locate)?)),
        };
        Ok(Some(Scores { method: None, rows: self.rows, targets, classification }))
    }
}

pub(crate) fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
