//! Formulas that a program wrote, and no spreadsheet has calculated.

use std::collections::BTreeMap;

use calamine::Data;

use super::Uncalculated;
use super::book::Cell;

/// Totals lie within this many rows of the end, in a sheet that is several times as long.
const FOOTER_ROWS: u32 = 3;

#[derive(Default)]
pub struct Formulas {
    columns: BTreeMap<u32, Column>,
    last_row: u32,
}

#[derive(Default)]
struct Column {
    calculated: usize,
    /// The rows of those whose value may be a placeholder.
    doubtful: Vec<u32>,
}

impl Formulas {
    pub fn add(&mut self, &Cell { at: (row, column), ref value, placeholder }: &Cell) {
        if placeholder.is_some() || *value != Data::Empty {
            self.last_row = row;
        }
        match placeholder {
            Some(true) => self.columns.entry(column).or_default().doubtful.push(row),
            Some(false) => self.columns.entry(column).or_default().calculated += 1,
            None => {}
        }
    }

    /// A value of 0 can be real, so placeholders show only where they are nearly all of a column.
    fn suspects(&self) -> impl Iterator<Item = (&u32, &Vec<u32>)> {
        let columns =
            self.columns.iter().filter(|(_, all)| all.doubtful.len() > 20 * all.calculated);
        columns.map(|(column, all)| (column, &all.doubtful))
    }

    /// The first row of any uncalculated totals.
    pub fn footer(&self) -> Option<u32> {
        let firsts = self.suspects().map(|(_, rows)| rows[0]);
        firsts
            .filter(|&row| row.saturating_add(FOOTER_ROWS) > self.last_row && row > 2 * FOOTER_ROWS)
            .min()
    }

    pub fn uncalculated(&self) -> Uncalculated {
        let line = |(&column, rows): (&u32, &Vec<u32>)| {
            (column as usize, u64::from(rows[rows.len() - 1]) + 1)
        };
        self.suspects().map(line).collect()
    }
}
