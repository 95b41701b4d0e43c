//! What a stored Parquet value stands for.

use chrono::{DateTime, NaiveDateTime};
use encoding_rs::WINDOWS_1252;
use half::f16;
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;

use super::schema::Leaf;
use crate::cell::Gaps;

pub const MAX_CHUNK_TEXT: usize = 1 << 30;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// A cell. Whatever is costly to write out is left to the thread that visits it.
#[derive(Clone, Copy)]
pub enum Value {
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

    fn moment(nanos: i128, leaf: &Leaf) -> Self {
        let (seconds, rest) = (nanos.div_euclid(1_000_000_000), nanos.rem_euclid(1_000_000_000));
        let moment = seconds.try_into().ok().and_then(|s| DateTime::from_timestamp(s, rest as u32));
        let local =
            |moment| leaf.zone.map_or(DateTime::naive_utc(&moment), |zone| zone.local(moment));
        // The last years of the calendar leave no room for an offset.
        moment
            .filter(|own| own.timestamp().abs() < 8_000_000_000_000)
            .map_or(Value::Null, |own| Value::Moment(local(own)))
    }

    /// What a stored integer stands for. `unsigned` is the same bits without a sign.
    fn integer(signed: i128, unsigned: i128, leaf: &Leaf, texts: &mut Vec<u8>) -> Self {
        use ConvertedType::*;
        let kind = &leaf.kind;
        if let Some(ticks) = leaf.ticks_per_second {
            return Value::Number(signed as f64 / ticks);
        }
        let in_nanos = matches!(kind.logical_type_ref(),
            Some(LogicalType::Timestamp(timestamp)) if timestamp.unit == TimeUnit::NANOS);
        let value = match kind.converted_type() {
            _ if in_nanos => return Value::moment(signed, leaf),
            TIMESTAMP_MICROS => return Value::moment(signed * 1_000, leaf),
            TIMESTAMP_MILLIS => return Value::moment(signed * 1_000_000, leaf),
            DATE => return Value::moment(signed * NANOS_PER_DAY, leaf),
            DECIMAL if kind.type_scale() != 0 => return Value::decimal(signed, leaf),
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

    /// Through text, which rounds once.
    fn decimal(digits: impl std::fmt::Display, leaf: &Leaf) -> Self {
        let value = fast_float2::parse(format!("{digits}e-{}", leaf.kind.type_scale()));
        value.map_or(Value::Null, Value::Number)
    }

    /// A float of few bits. A missing code such as -999.9 was stored as `round` leaves it.
    fn narrow(value: f64, gaps: &Gaps, round: impl Fn(f64) -> f64) -> Self {
        let mut codes = gaps.numbers().iter().copied();
        Value::Number(codes.find(|&code| round(code) == value).unwrap_or(value))
    }

    fn bytes(bytes: &[u8], leaf: &Leaf, gaps: &Gaps, texts: &mut Vec<u8>) -> Self {
        match (leaf.kind.logical_type_ref(), leaf.kind.converted_type(), bytes) {
            (Some(LogicalType::Float16), _, &[low, high]) => {
                let value = f16::from_le_bytes([low, high]).into();
                Value::narrow(value, gaps, |code| f16::from_f64(code).into())
            }
            (_, ConvertedType::DECIMAL, [first, rest @ ..]) => {
                let grow =
                    |sum: i128, &byte| sum.checked_mul(256).map(|sum| sum + i128::from(byte));
                match rest.iter().try_fold(i128::from(first.cast_signed()), grow) {
                    Some(value) => Value::integer(value, value, leaf, texts),
                    // No engine writes more than 256 bits.
                    None if bytes.len() > 32 => Value::Number(f64::INFINITY),
                    None => Value::decimal(BigInt::from_signed_bytes_be(bytes), leaf),
                }
            }
            // Months, days and milliseconds. Engines count a month as 30 days.
            (_, ConvertedType::INTERVAL, _) => {
                let counts = bytes.as_chunks().0.iter().map(|&n| f64::from(i32::from_le_bytes(n)));
                let millis = counts.zip([2_592e6, 864e5, 1.0]).map(|(count, each)| count * each);
                Value::Number(millis.sum::<f64>() / 1e3)
            }
            _ if texts.len() > MAX_CHUNK_TEXT => Value::Null,
            _ if str::from_utf8(bytes).is_ok() => Value::text(bytes, texts),
            // Windows-1252 gives each binary value, such as a UUID, a text of its own.
            _ => Value::text(WINDOWS_1252.decode_without_bom_handling(bytes).0.as_bytes(), texts),
        }
    }
}

pub fn decode(
    reader: &mut ColumnReader,
    leaf: &Leaf,
    gaps: &Gaps,
    rows: usize,
    out: &mut Vec<Value>,
    texts: &mut Vec<u8>,
) -> Result<(), ParquetError> {
    use ColumnReader::*;
    match reader {
        BoolColumnReader(r) => {
            read(r, rows, out, |&value| Value::text(if value { b"true" } else { b"false" }, texts))
        }
        FloatColumnReader(r) => read(r, rows, out, |&value| {
            Value::narrow(value.into(), gaps, |code| (code as f32).into())
        }),
        DoubleColumnReader(r) => read(r, rows, out, |&value| Value::Number(value)),
        Int32ColumnReader(r) => {
            read(r, rows, out, |&v| Value::integer(v.into(), v.cast_unsigned().into(), leaf, texts))
        }
        Int64ColumnReader(r) => {
            read(r, rows, out, |&v| Value::integer(v.into(), v.cast_unsigned().into(), leaf, texts))
        }
        Int96ColumnReader(r) => {
            read(r, rows, out, |v| Value::moment(i128::from(v.to_micros()) * 1_000, leaf))
        }
        ByteArrayColumnReader(r) => {
            read(r, rows, out, |bytes| Value::bytes(bytes.data(), leaf, gaps, texts))
        }
        FixedLenByteArrayColumnReader(r) => {
            read(r, rows, out, |bytes| Value::bytes(bytes.data(), leaf, gaps, texts))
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
