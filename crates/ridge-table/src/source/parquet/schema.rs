//! What a Parquet file says of its columns: in its own types, and in the notes of Arrow and pandas.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, FixedOffset, NaiveDateTime, Utc};
use chrono_tz::Tz;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::ColumnDescPtr;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{self, FieldRef, MessageHeaderRef, MessageRef, TypeRef};

use crate::cell::clean;
use crate::source::{Declared, Type};

pub struct Column {
    pub name: String,
    pub declared: Declared,
    /// `None` if it is nested.
    pub leaf: Option<Leaf>,
}

/// Where and how a column's values are stored.
pub struct Leaf {
    pub position: usize,
    pub kind: ColumnDescPtr,
    /// For a duration or a time of day.
    pub ticks_per_second: Option<f64>,
    /// For moments that are stored in UTC, the clock that they were taken by.
    pub zone: Option<Zone>,
}

#[derive(Clone, Copy)]
pub enum Zone {
    Named(Tz),
    Fixed(FixedOffset),
}

impl Zone {
    pub fn local(self, moment: DateTime<Utc>) -> NaiveDateTime {
        match self {
            Zone::Named(zone) => moment.with_timezone(&zone).naive_local(),
            Zone::Fixed(offset) => moment.with_timezone(&offset).naive_local(),
        }
    }
}

pub fn columns(file: &FileMetaData) -> Vec<Column> {
    let note = |key: &str| {
        file.key_value_metadata()?.iter().find(|note| note.key == key)?.value.as_deref()
    };
    let schema = file.schema_descr();
    let fields = schema.root_schema().get_fields();
    let arrow = note("ARROW:schema").and_then(arrow_types).filter(|all| all.len() == fields.len());
    let index = note("pandas").and_then(pandas_index).unwrap_or_default();
    let mut columns = Vec::from_iter(fields.iter().map(|field| Column {
        name: clean(field.name().as_bytes()).into(),
        declared: Declared {
            kind: Type::Open,
            is_index: index.iter().any(|name| name == field.name()),
            fault: Some("is nested; flatten it".into()),
        },
        leaf: None,
    }));
    for (position, kind) in schema.columns().iter().enumerate() {
        if kind.max_rep_level() > 0 || !schema.get_column_root(position).is_primitive() {
            continue;
        }
        let j = schema.get_column_root_idx(position);
        let (in_arrow, zone) = arrow.as_ref().map_or((Type::Open, None), |types| types[j]);
        let declared = own_type(kind, in_arrow);
        let ticks_per_second = declared.ticks_per_second();
        columns[j].leaf = Some(Leaf { position, kind: kind.clone(), ticks_per_second, zone });
        (columns[j].declared.kind, columns[j].declared.fault) = (declared, None);
    }
    columns
}

fn own_type(kind: &ColumnDescPtr, in_arrow: Type) -> Type {
    match (kind.logical_type_ref(), kind.converted_type()) {
        (Some(LogicalType::Time(time)), _) if time.unit == TimeUnit::NANOS => Type::Duration(1e9),
        (_, ConvertedType::TIME_MICROS) => Type::Duration(1e6),
        (_, ConvertedType::TIME_MILLIS) => Type::Duration(1e3),
        (_, ConvertedType::INTERVAL) => Type::Duration(1.0),
        (_, ConvertedType::UTF8 | ConvertedType::ENUM) if in_arrow == Type::Open => Type::Text,
        _ => in_arrow,
    }
}

/// Parquet has no type for a duration, a category or a time zone, so Arrow's writers add their own schema: an
/// IPC message in Base64, after a marker and its length.
fn arrow_types(note: &str) -> Option<Vec<(Type, Option<Zone>)>> {
    let bytes = BASE64_STANDARD.decode(note).ok()?;
    let message = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?;
    let Ok(Some(MessageHeaderRef::Schema(schema))) =
        MessageRef::read_as_root(message).ok()?.header()
    else {
        return None;
    };
    let kind = |field: FieldRef<'_>| {
        Some(match field.type_().ok()? {
            Some(TypeRef::Duration(duration)) => Type::Duration(match duration.unit().ok()? {
                ipc::TimeUnit::Second => 1.0,
                ipc::TimeUnit::Millisecond => 1e3,
                ipc::TimeUnit::Microsecond => 1e6,
                ipc::TimeUnit::Nanosecond => 1e9,
            }),
            _ if field.dictionary().ok()?.is_some() => Type::Category,
            _ => Type::Open,
        })
    };
    let zone = |field: FieldRef<'_>| {
        let TypeRef::Timestamp(stamp) = field.type_().ok()?? else { return None };
        let name = stamp.timezone().ok()??;
        name.parse().map(Zone::Named).ok().or_else(|| name.parse().map(Zone::Fixed).ok())
    };
    let both = |field| Some((kind(field)?, zone(field)));
    schema.fields().ok()??.iter().map(|field| both(field.ok()?)).collect()
}

/// The stored columns of the index. A range is described there too, but is no column.
fn pandas_index(note: &str) -> Option<Vec<String>> {
    let note: serde_json::Value = serde_json::from_str(note).ok()?;
    let index = note.get("index_columns")?.as_array()?;
    Some(index.iter().filter_map(|name| Some(name.as_str()?.to_owned())).collect())
}
