//! Some of the rows, copied into memory.

use super::Source;
use crate::cause::Missing;
use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::{pick, simd};

/// [`spread`] looks at this many rows for each that it takes.
const CANDIDATES: usize = 16;

pub(crate) struct Sample {
    pub x: Mat,
    pub y: Mat,
    pub weights: Vec<f64>,
    /// The source row of each.
    pub rows: Vec<usize>,
}

impl Source<'_> {
    /// The `columns` of the rows that count and that are `wanted`. All of those must be finite.
    pub fn gather(&self, columns: &[usize], wanted: impl Fn(usize) -> bool) -> Result<Sample> {
        let (mut x, mut y) = (Mat::zeros(0, columns.len()), Mat::zeros(0, self.targets()));
        let (mut weights, mut rows, mut cells) = (Vec::new(), Vec::new(), Vec::new());
        self.batches(|panel| {
            for i in (0..panel.len).filter(|&i| wanted(panel.source_row(i))) {
                cells.clear();
                cells.extend(columns.iter().map(|&j| panel.data.x.get(panel.row(i), j)));
                cells.extend((0..y.cols()).map(|t| panel.data.y.get(panel.row(i), t)));
                if !cells.iter().all(|cell| cell.is_finite()) {
                    panel.check_finite()?;
                }
                x.push_row(&cells[..columns.len()]);
                y.push_row(&cells[columns.len()..]);
                weights.push(panel.weight(i));
                rows.push(panel.source_row(i));
            }
            Ok(())
        })?;
        Ok(Sample { x, y, weights, rows })
    }

    /// At most so many rows, drawn by `seed` and in a random order.
    pub fn draw(&self, columns: &[usize], most: usize, seed: u64) -> Result<Sample> {
        let rank = |row: usize| fastrand::Rng::with_seed(seed.rotate_left(32) ^ row as u64).f64();
        let mut share = (1.2 * most as f64 + 50.0) / self.rows().max(1) as f64;
        loop {
            let sample = self.gather(columns, |row| rank(row) < share)?;
            // A stream may have far fewer rows that count than it has rows.
            if sample.rows.len() < most && share < 1.0 {
                share *= 8.0;
                continue;
            }
            let mut order = Vec::from_iter(0..sample.rows.len());
            order.sort_by_cached_key(|&i| rank(sample.rows[i]).to_bits());
            order.truncate(most);
            return if order.is_empty() {
                let what = if self.all_rows() > 0 { Missing::Weight } else { Missing::Rows };
                Err(Error::Empty { what })
            } else {
                Ok(sample.pick(&order))
            };
        }
    }
}

impl Sample {
    pub fn pick(&self, places: &[usize]) -> Sample {
        let (x, y) = (self.x.pick_rows(places), self.y.pick_rows(places));
        Sample {
            x,
            y,
            weights: pick(&self.weights, places),
            rows: places.iter().map(|&i| self.rows[i]).collect(),
        }
    }
}

/// The places of the first `most` of `rows` that repeat no earlier one.
pub(crate) fn distinct(rows: &Mat, most: usize) -> Vec<usize> {
    let mut seen = std::collections::HashSet::new();
    let is_new = |&i: &usize| seen.insert(Vec::from_iter(rows.row(i).iter().map(|x| x.to_bits())));
    (0..rows.rows()).filter(is_new).take(most).collect()
}

/// The places of up to `most` distinct `rows`, each drawn in proportion to its squared distance from
/// those before it (the seeding of k-means++). They reach the tails, which a plain draw misses.
pub(crate) fn spread(rows: &Mat, most: usize, seed: u64) -> Vec<usize> {
    let count = rows.rows().min(CANDIDATES * most);
    let columns = rows.view().row_range(0..count).t().to_mat();
    let (mut nearest, mut squares) = (vec![f64::INFINITY; count], vec![0.0; count]);
    let (mut chosen, mut random) = (vec![0], fastrand::Rng::with_seed(seed));
    while chosen.len() < most {
        squares.fill(0.0);
        simd(
            #[inline(always)]
            || {
                for (column, z) in columns.iter_rows().zip(rows.row(chosen[chosen.len() - 1])) {
                    squares.iter_mut().zip(column).for_each(|(sum, x)| *sum += (x - z) * (x - z));
                }
            },
        );
        nearest.iter_mut().zip(&squares).for_each(|(least, new)| *least = least.min(*new));
        let mut left = random.f64() * nearest.iter().sum::<f64>();
        let is_drawn = |square: &f64| {
            left -= square;
            left < 0.0
        };
        let Some(next) = nearest.iter().position(is_drawn) else { break };
        chosen.push(next);
    }
    chosen
}
