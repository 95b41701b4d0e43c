//! A run of rows that have weight.

use std::ops::Range;

use super::{Centre, Subset};
use crate::data::{Data, RowSet};
use crate::error::{Array, Error, Result};
use crate::linalg::{Buffer, Mat, MatMut};

/// The rows of a batch that count: those whose weight, times their subset's, is above 0.
#[derive(Default)]
pub(crate) struct Picks {
    /// Rows and weights. `None` is every row, with the batch's own weights.
    listed: Option<(Vec<usize>, Vec<f64>)>,
}

impl Picks {
    /// Checks the weights of `data`, whose first row is row `first` of the source.
    pub fn new(data: &Data<'_>, first: usize, subset: Option<&Subset<'_>>) -> Result<Picks> {
        let weights = data.weights.unwrap_or_default();
        let all_count = weights.iter().fold(true, |all, &w| all & (w > 0.0) & (w < f64::INFINITY));
        if all_count && subset.is_none() {
            return Ok(Picks::default());
        }
        if let Some(i) = weights.iter().position(|&w| !(w >= 0.0 && w.is_finite())) {
            return Err(Error::Weight { row: first + i, value: weights[i] });
        }
        let weight = |i| data.weight(i) * subset.map_or(1.0, |subset| subset(first + i));
        let listed = (0..data.x.rows()).map(|i| (i, weight(i))).filter(|row| row.1 > 0.0).unzip();
        Ok(Picks { listed: Some(listed) })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Panel<'a> {
    pub data: &'a Data<'a>,
    /// The source row of the batch's row 0.
    first: usize,
    /// The batch rows in the panel; `None` is `start..start + len`.
    listed: Option<&'a [usize]>,
    start: usize,
    pub len: usize,
    /// `None` is all ones.
    pub weights: Option<&'a [f64]>,
}

impl<'a> Panel<'a> {
    /// All the picked rows of a batch.
    pub fn new(data: &'a Data<'a>, picks: &'a Picks, first: usize) -> Self {
        let (listed, len, weights) = match &picks.listed {
            Some((rows, weights)) => (Some(&rows[..]), rows.len(), Some(&weights[..])),
            None => (None, data.x.rows(), data.weights),
        };
        Panel { data, first, listed, start: 0, len, weights }
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        Panel {
            listed: self.listed.map(|rows| &rows[range.clone()]),
            weights: self.weights.map(|weights| &weights[range.clone()]),
            start: self.start + range.start,
            len: range.len(),
            ..*self
        }
    }

    /// The batch row of the panel's row `i`.
    #[inline(always)]
    pub fn row(&self, i: usize) -> usize {
        self.listed.map_or(self.start + i, |rows| rows[i])
    }

    /// How many picked rows of the batch come before the panel.
    pub fn position(&self) -> usize {
        self.start
    }

    /// The row number that the caller knows row `i` by.
    pub fn source_row(&self, i: usize) -> usize {
        self.first + self.row(i)
    }

    #[inline(always)]
    pub fn weight(&self, i: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[i])
    }

    /// The first row of the greatest weight: the best origin, since its rounding counts most.
    pub fn heaviest(&self) -> usize {
        let heavier = |&a: &usize, &b: &usize| self.weight(a).total_cmp(&self.weight(b));
        self.weights.and_then(|_| (0..self.len).rev().max_by(heavier)).unwrap_or(0)
    }

    /// Writes the columns `columns` of [X Y], less `centre`, to `out`.
    pub fn load(&self, centre: &Centre, columns: Range<usize>, out: MatMut<'_>) {
        self.write(centre, columns, out, false);
    }

    /// As [`Panel::load`], in whichever layout is faster to fill.
    pub fn fill(&self, centre: &Centre, columns: Range<usize>, buffer: &mut Buffer) {
        let by_column = self.data.x.prefers_columns();
        buffer.reshape(self.len, columns.len(), by_column);
        self.write(centre, columns, buffer.lines_mut(), by_column);
    }

    fn write(&self, centre: &Centre, columns: Range<usize>, mut out: MatMut<'_>, by_column: bool) {
        let (p, rows) =
            (self.data.x.cols(), RowSet { listed: self.listed, start: self.start, len: self.len });
        for part in [columns.start..columns.end.min(p), columns.start.max(p)..columns.end] {
            if part.is_empty() {
                continue;
            }
            let (at, all) = (part.start - columns.start..part.end - columns.start, 0..self.len);
            let out = if by_column { out.block(at, all) } else { out.block(all, at) };
            let shift = centre.shift(part.clone());
            match part.start.checked_sub(p) {
                None => self.data.x.load(rows, part, shift, out, by_column),
                Some(first) => {
                    self.data.y.columns(first..part.end - p).load(rows, shift, out, by_column)
                }
            }
        }
    }

    /// √w times the `columns` of X, less `centre`.
    pub fn columns(&self, Centre { origin, offset }: &Centre, columns: &[usize]) -> Mat {
        Mat::from_fn(self.len, columns.len(), |i, k| {
            let j = columns[k];
            ((self.data.x.get(self.row(i), j) - origin[j]) - offset[j]) * self.weight(i).sqrt()
        })
    }

    /// Fails at the first NaN or infinity.
    pub fn check_finite(&self) -> Result<()> {
        let y = crate::data::Features::Dense(self.data.y);
        for i in 0..self.len {
            self.data.x.check_row(self.row(i), (Array::X, self.source_row(i)))?;
            y.check_row(self.row(i), (Array::Y, self.source_row(i)))?;
        }
        Ok(())
    }
}
