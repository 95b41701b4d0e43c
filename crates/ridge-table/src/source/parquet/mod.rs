//! Parquet, through the column readers: the Arrow layer would treble the build time.

mod schema;
mod value;

use std::io::{Read, Seek, SeekFrom};

use chrono::NaiveTime;
use parquet::column::reader::ColumnReader;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};

use self::schema::Leaf;
use self::value::{MAX_CHUNK_TEXT, Value};
use super::{Declared, Input, Visitor};
use crate::cell::Gaps;
use crate::error::{Error, Result};

/// A column's reader holds a dictionary and a page, which writers keep to about 1 MB each.
pub const COLUMN_MEMORY: usize = 2 << 20;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("Parquet", cause)
}

/// The footer tells a Parquet file from text whose first column is called `PAR1`.
pub fn recognises(input: &Input, magic: &[u8]) -> Result<bool> {
    if !magic.starts_with(b"PAR1") {
        return Ok(false);
    }
    let (mut file, mut last) = (input.raw()?, [0; 4]);
    file.seek(SeekFrom::End(-4))?;
    file.read_exact(&mut last)?;
    match magic.get(4) {
        // The first page's header starts with this control code.
        Some(0x15) if &last != b"PAR1" => Err(damaged("it is cut off; copy it again")),
        _ => Ok(&last == b"PAR1"),
    }
}

type File = SerializedFileReader<std::fs::File>;

/// The name of each column, and what the file declares of it.
pub fn columns(input: &Input) -> Result<Vec<(String, Declared)>> {
    let reader = File::new(input.raw()?).map_err(damaged)?;
    let columns = schema::columns(reader.metadata().file_metadata());
    Ok(columns.into_iter().map(|column| (column.name, column.declared)).collect())
}

pub struct Chunks {
    reader: File,
    gaps: Gaps,
    /// For each column, where it is stored, if it is read.
    leaves: Vec<Option<Leaf>>,
    columns: Vec<Option<ColumnReader>>,
    next_group: usize,
    left_in_group: usize,
    done: u64,
}

impl Chunks {
    pub fn new(input: &Input, wanted: &[bool], gaps: Gaps) -> Result<Self> {
        let reader = File::new(input.raw()?).map_err(damaged)?;
        let columns = schema::columns(reader.metadata().file_metadata()).into_iter().zip(wanted);
        let leaves = columns.map(|(column, &wanted)| column.leaf.filter(|_| wanted)).collect();
        let columns = Vec::new();
        Ok(Chunks { reader, gaps, leaves, columns, next_group: 0, left_in_group: 0, done: 0 })
    }

    /// The share of the rows read so far.
    pub fn share(&self) -> f64 {
        self.done as f64 / self.reader.metadata().file_metadata().num_rows().max(1) as f64
    }

    pub fn next(&mut self, chunk: &mut Chunk) -> Result<bool> {
        while self.left_in_group == 0 {
            if self.next_group == self.reader.num_row_groups() {
                return Ok(false);
            }
            self.open_group().map_err(damaged)?;
        }
        let rows = super::chunk_rows(self.leaves.len());
        (chunk.rows, chunk.first_line) = (rows.min(self.left_in_group), self.done + 1);
        chunk.columns.resize_with(self.columns.len(), Vec::new);
        chunk.texts.clear();
        let columns = self.columns.iter_mut().zip(&self.leaves);
        for ((reader, leaf), out) in columns.zip(&mut chunk.columns) {
            out.clear();
            match reader.as_mut().zip(leaf.as_ref()) {
                Some((reader, leaf)) => {
                    value::decode(reader, leaf, &self.gaps, chunk.rows, out, &mut chunk.texts)
                        .map_err(damaged)?;
                }
                None => out.resize(chunk.rows, Value::Null),
            }
            if out.len() != chunk.rows {
                return Err(damaged("a column ends early"));
            }
        }
        if chunk.texts.len() > MAX_CHUNK_TEXT {
            let problem = "starts rows that hold over 1 GiB of text; leave it out with --drop";
            return Err(Error::row(chunk.first_line, problem));
        }
        self.left_in_group -= chunk.rows;
        self.done += chunk.rows as u64;
        Ok(true)
    }

    fn open_group(&mut self) -> Result<(), ParquetError> {
        let group = self.reader.get_row_group(self.next_group)?;
        let open = |leaf: &Leaf| group.get_column_reader(leaf.position);
        let columns = self.leaves.iter().map(|leaf| leaf.as_ref().map(open).transpose());
        self.columns = columns.collect::<Result<_, ParquetError>>()?;
        self.left_in_group = group.metadata().num_rows().try_into()?;
        self.next_group += 1;
        Ok(())
    }
}

#[derive(Default)]
pub struct Chunk {
    columns: Vec<Vec<Value>>,
    texts: Vec<u8>,
    rows: usize,
    first_line: u64,
}

impl Chunk {
    pub fn visit(&self, visitor: &mut impl Visitor) -> Result<()> {
        for i in 0..self.rows {
            visitor.start_row(self.first_line + i as u64);
            for (j, column) in self.columns.iter().enumerate() {
                match &column[i] {
                    Value::Number(value) if value.is_finite() && visitor.takes_number(j) => {
                        visitor.number(j, *value);
                    }
                    Value::Number(value) => visitor.text(j, value.to_string().as_bytes())?,
                    &Value::Text(start, end) => {
                        visitor.text(j, &self.texts[start as usize..end as usize])?;
                    }
                    Value::Moment(day) if day.time() == NaiveTime::MIN => {
                        visitor.text(j, day.date().to_string().as_bytes())?;
                    }
                    Value::Moment(moment) => visitor.text(j, moment.to_string().as_bytes())?,
                    Value::Null => visitor.text(j, b"")?,
                }
            }
            visitor.end_row()?;
        }
        Ok(())
    }
}
