//! Fits a file a batch at a time, so that it never has to fit in memory.

use std::fs::File;
use std::io::{BufRead, BufReader};

use ridge::{Data, Dense, OneTarget, Result, Ridge, Rows};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../data/diabetes.csv");
const FEATURES: usize = 10;
const BATCH: usize = 10_000;

/// Numbers under a header, with the target last.
struct Table {
    rows: usize,
}

impl Rows for Table {
    fn rows(&self) -> usize {
        self.rows
    }

    fn features(&self) -> usize {
        FEATURES
    }

    fn targets(&self) -> usize {
        1
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()> {
        let mut lines = BufReader::new(File::open(PATH)?).lines().skip(1).peekable();
        while lines.peek().is_some() {
            let mut cells = Vec::<f64>::new();
            for line in lines.by_ref().take(BATCH) {
                for cell in line?.split(',') {
                    cells.push(cell.parse()?);
                }
            }
            let all = Dense::row_major(&cells, cells.len() / (FEATURES + 1), FEATURES + 1)?;
            visit(&Data::new(&all.columns(0..FEATURES), &all.columns(FEATURES..FEATURES + 1))?)?;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let table = Table { rows: BufReader::new(File::open(PATH)?).lines().count() - 1 };
    println!("{}", OneTarget::new(Ridge::auto().standardize(true).fit_rows(&table)?)?);
    Ok(())
}
