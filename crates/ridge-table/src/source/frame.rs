//! A table that is in memory, column by column.

use std::ops::Range;
use std::sync::Arc;

use super::{Declared, Type, Visitor};
use crate::cell::clean;
use crate::error::{Error, Result};

/// The cells of one column of a [`Frame`].
#[derive(Clone, Debug)]
pub enum Cells {
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// Durations.
    Seconds(Vec<f64>),
    /// Read as the text of a file is, so it may hold dates or amounts.
    Text {
        /// For each row, a place among `values`. Any other number is missing.
        codes: Vec<u32>,
        /// The distinct texts.
        values: Vec<String>,
        /// Whether they are levels, even if they look like numbers.
        is_category: bool,
    },
}

/// Named columns of one length. Where a file has lines, it has rows that count from 0.
#[derive(Clone, Debug)]
pub struct Frame {
    columns: Arc<[(String, Cells)]>,
    rows: usize,
}

impl Frame {
    /// Refuses columns that differ in length.
    pub fn new(columns: Vec<(String, Cells)>) -> Result<Frame> {
        let length = |cells: &Cells| match cells {
            Cells::Numbers(values) | Cells::Seconds(values) => values.len(),
            Cells::Text { codes, .. } => codes.len(),
        };
        let rows = columns.first().map_or(0, |(_, cells)| length(cells));
        match columns.iter().find(|(_, cells)| length(cells) != rows) {
            Some((name, cells)) => Err(Error::column(
                name,
                format!("has {} rows, and the first has {rows}", length(cells)),
            )),
            None => Ok(Frame { columns: columns.into(), rows }),
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn declared(&self) -> Vec<(String, Declared)> {
        let one = |(name, cells): &(String, Cells)| {
            let kind = match cells {
                Cells::Numbers(_) => Type::Open,
                Cells::Seconds(_) => Type::Duration(1.0),
                Cells::Text { is_category: true, .. } => Type::Category,
                Cells::Text { .. } => Type::Text,
            };
            (clean(name.as_bytes()).into(), Declared { kind, ..Declared::default() })
        };
        self.columns.iter().map(one).collect()
    }

    pub(super) fn chunk_rows(&self) -> usize {
        super::chunk_rows(self.columns.len())
    }

    pub(super) fn visit(&self, rows: Range<usize>, visitor: &mut impl Visitor) -> Result<()> {
        for i in rows {
            visitor.start_row(i as u64);
            for (j, (_, cells)) in self.columns.iter().enumerate() {
                match cells {
                    Cells::Numbers(values) | Cells::Seconds(values) => match values[i] {
                        x if x.is_finite() && visitor.takes_number(j) => visitor.number(j, x),
                        x if x.is_nan() => visitor.text(j, b"")?,
                        x => visitor.text(j, x.to_string().as_bytes())?,
                    },
                    Cells::Text { codes, values, .. } => visitor
                        .text(j, values.get(codes[i] as usize).map_or(b"", String::as_bytes))?,
                }
            }
            visitor.end_row()?;
        }
        Ok(())
    }
}
