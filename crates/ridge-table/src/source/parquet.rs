//! Parquet, through the column readers: the Arrow layer would treble the build time.

use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use chrono::{DateTime, NaiveDateTime, NaiveTime};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::{Input, Visitor};
use crate::cell::clean;
use crate::error::{Error, Result};

/// A column's reader holds a dictionary and a page, which writers keep to about 1 MB each.
pub const COLUMN_MEMORY: usize = 2 << 20;
const CHUNK_CELLS: usize = 32 << 10;
const MIN_CHUNK_ROWS: usize = 16;
const MAX_CHUNK_TEXT: usize = 1 << 30;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("Parquet", cause)
}

/// Tells a Parquet file from text whose first column is called `PAR1`.
pub fn has_footer(input: &Input) -> Result<bool> {
    let (mut file, mut last) = (input.raw()?, [0; 4]);
    file.seek(SeekFrom::End(-4))?;
    file.read_exact(&mut last)?;
    Ok(&last == b"PAR1")
}

pub struct File {
    reader: Arc<SerializedFileReader<std::fs::File>>,
    /// For each column, the leaf of the schema that holds it, unless it is nested.
    leaves: Vec<Option<usize>>,
}

impl File {
    /// Opens the file, and returns the names of its columns too.
    pub fn open(input: &Input) -> Result<(Self, Vec<String>)> {
        let reader = SerializedFileReader::new(input.raw()?).map_err(damaged)?;
        let schema = reader.metadata().file_metadata().schema_descr();
        let fields = schema.root_schema().get_fields();
        let names = fields.iter().map(|field| clean(field.name().as_bytes()).into()).collect();
        let mut leaves = vec![None; fields.len()];
        for (leaf, column) in schema.columns().iter().enumerate() {
            if column.max_rep_level() == 0 && schema.get_column_root(leaf).is_primitive() {
                leaves[schema.get_column_root_idx(leaf)] = Some(leaf);
            }
        }
        Ok((File { reader: Arc::new(reader), leaves }, names))
    }

    pub fn is_nested(&self, column: usize) -> bool {
        self.leaves[column].is_none()
    }

    pub fn chunks(&self, wanted: &[bool]) -> Chunks {
        let leaves = self.leaves.iter().zip(wanted).map(|(leaf, &wanted)| leaf.filter(|_| wanted));
        let (reader, leaves) = (Arc::clone(&self.reader), leaves.collect());
        Chunks { reader, leaves, columns: Vec::new(), next_group: 0, left_in_group: 0, done: 0 }
    }
}

pub struct Chunks {
    reader: Arc<SerializedFileReader<std::fs::File>>,
    leaves: Vec<Option<usize>>,
    columns: Vec<Option<(ColumnReader, Arc<ColumnDescriptor>)>>,
    next_group: usize,
    left_in_group: usize,
    done: u64,
}

impl Chunks {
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
        let rows = (CHUNK_CELLS / self.leaves.len().max(1)).max(MIN_CHUNK_ROWS);
        (chunk.rows, chunk.first_line) = (rows.min(self.left_in_group), self.done + 1);
        chunk.columns.resize_with(self.columns.len(), Vec::new);
        chunk.texts.clear();
        for (column, out) in self.columns.iter_mut().zip(&mut chunk.columns) {
            out.clear();
            match column {
                Some((reader, kind)) => {
                    decode(reader, kind, chunk.rows, out, &mut chunk.texts).map_err(damaged)?;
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
        let schema = group.metadata().schema_descr();
        let open = |leaf| Ok((group.get_column_reader(leaf)?, schema.column(leaf)));
        let columns = self.leaves.iter().map(|leaf| leaf.map(open).transpose());
        self.columns = columns.collect::<Result<_, ParquetError>>()?;
        self.left_in_group = group.metadata().num_rows().try_into()?;
        self.next_group += 1;
        Ok(())
    }
}

/// A cell. Whatever is costly to write out is left to the thread that visits it.
#[derive(Clone, Copy)]
enum Value {
    Null,
    Number(f64),
    /// A range of the chunk's texts.
    Text(u32, u32),
    Moment(NaiveDateTime),
}

impl Value {
    fn text(bytes: &[u8], texts: &mut Vec<u8>) -> Self {
        let start = texts.len() as u32;
        texts.extend_from_slice(bytes);
        Value::Text(start, texts.len() as u32)
    }

    fn moment(nanos: i128) -> Self {
        let (seconds, rest) = (nanos.div_euclid(1_000_000_000), nanos.rem_euclid(1_000_000_000));
        let moment = seconds.try_into().ok().and_then(|s| DateTime::from_timestamp(s, rest as u32));
        moment.map_or(Value::Null, |moment| Value::Moment(moment.naive_utc()))
    }

    /// What a stored integer stands for. `unsigned` is the same bits without a sign.
    fn integer(signed: i128, unsigned: i128, kind: &ColumnDescriptor, texts: &mut Vec<u8>) -> Self {
        use ConvertedType::*;
        let in_nanos = matches!(kind.logical_type_ref(),
            Some(LogicalType::Timestamp(timestamp)) if timestamp.unit == TimeUnit::NANOS);
        let value = match kind.converted_type() {
            _ if in_nanos => return Value::moment(signed),
            TIMESTAMP_MICROS => return Value::moment(signed * 1_000),
            TIMESTAMP_MILLIS => return Value::moment(signed * 1_000_000),
            DATE => return Value::moment(signed * NANOS_PER_DAY),
            // Through text, which rounds once.
            DECIMAL if kind.type_scale() != 0 => {
                let value = fast_float2::parse(format!("{signed}e-{}", kind.type_scale()));
                return value.map_or(Value::Null, Value::Number);
            }
            UINT_32 | UINT_64 => unsigned,
            _ => signed,
        };
        // As text, a long identifier keeps every digit.
        if value.unsigned_abs() > 1 << 53 {
            Value::text(value.to_string().as_bytes(), texts)
        } else {
            Value::Number(value as i64 as f64)
        }
    }

    fn bytes(bytes: &ByteArray, kind: &ColumnDescriptor, texts: &mut Vec<u8>) -> Self {
        let bytes = bytes.data();
        match (kind.logical_type_ref(), bytes) {
            (Some(LogicalType::Float16), &[low, high]) => {
                Value::Number(half::f16::from_le_bytes([low, high]).into())
            }
            (_, [first, rest @ ..]) if kind.converted_type() == ConvertedType::DECIMAL => {
                let grow =
                    |sum: i128, &byte| sum.checked_mul(256).map(|sum| sum + i128::from(byte));
                let value = rest.iter().try_fold(i128::from(first.cast_signed()), grow);
                value.map_or(Value::Number(f64::INFINITY), |value| {
                    Value::integer(value, value, kind, texts)
                })
            }
            _ if texts.len() > MAX_CHUNK_TEXT => Value::Null,
            _ => Value::text(bytes, texts),
        }
    }
}

fn decode(
    reader: &mut ColumnReader,
    kind: &ColumnDescriptor,
    rows: usize,
    out: &mut Vec<Value>,
    texts: &mut Vec<u8>,
) -> Result<(), ParquetError> {
    use ColumnReader::*;
    match reader {
        BoolColumnReader(r) => {
            read(r, rows, out, |&value| Value::text(if value { b"true" } else { b"false" }, texts))
        }
        FloatColumnReader(r) => read(r, rows, out, |&value| Value::Number(value.into())),
        DoubleColumnReader(r) => read(r, rows, out, |&value| Value::Number(value)),
        Int32ColumnReader(r) => {
            read(r, rows, out, |&v| Value::integer(v.into(), v.cast_unsigned().into(), kind, texts))
        }
        Int64ColumnReader(r) => {
            read(r, rows, out, |&v| Value::integer(v.into(), v.cast_unsigned().into(), kind, texts))
        }
        Int96ColumnReader(r) => {
            read(r, rows, out, |v| Value::moment(i128::from(v.to_micros()) * 1_000))
        }
        ByteArrayColumnReader(r) => read(r, rows, out, |bytes| Value::bytes(bytes, kind, texts)),
        FixedLenByteArrayColumnReader(r) => {
            read(r, rows, out, |bytes| Value::bytes(bytes, kind, texts))
        }
    }
}

fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    out: &mut Vec<Value>,
    convert: impl FnMut(&T::T) -> Value,
) -> Result<(), ParquetError> {
    let (mut present, mut values) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    let (rows, ..) = reader.read_records(rows, Some(&mut present), None, &mut values)?;
    let mut converted = values.iter().map(convert);
    if values.len() == rows {
        out.extend(converted);
    } else {
        let next = |&level: &i16| if level > 0 { converted.next() } else { None };
        out.extend(present.iter().map(next).map(|value| value.unwrap_or(Value::Null)));
    }
    Ok(())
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
