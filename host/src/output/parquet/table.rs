//! Writes one Parquet file. Rows are gathered by column, and written one row group at a time to bound the memory.

use parquet::basic::Compression;
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FixedLenByteArray,
    FixedLenByteArrayType, Int64Type,
};
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

/// A row group is written once it has this many rows, or `GROUP_TEXT_BYTES` of text.
const GROUP_ROWS: usize = 1 << 14;
const GROUP_TEXT_BYTES: usize = 4 << 20;

/// A key in each file's footer, by which a later export knows what it may replace.
const MARK: &str = "tracehost";

/// Whether the file is a table of an earlier export.
pub(crate) fn is_exported(path: &Path) -> bool {
    let footer = || ParquetMetaDataReader::new().parse_and_finish(&File::open(path).ok()?).ok();
    let has_mark = |keys: &Vec<KeyValue>| keys.iter().any(|own| own.key == MARK);
    path.is_file()
        && footer()
            .is_some_and(|own| own.file_metadata().key_value_metadata().is_some_and(has_mark))
}

/// The type of a column. Each but `Values` may hold nulls.
#[derive(Clone, Copy)]
pub(super) enum Type {
    Bool,
    Signed,
    Unsigned,
    Text,
    /// An event's labelled values. A Parquet map has one type of value, so this becomes three maps by label:
    /// `integers`, `floats` and `texts`.
    Values,
}

/// One value of a row. It must match its column's type, or `Table::push` panics.
#[derive(Serialize, Deserialize)]
pub(super) enum Cell<'a> {
    Bool(bool),
    Signed(i64),
    Unsigned(Option<u64>),
    Text(Option<Cow<'a, str>>),
    Values(Map<String, Value>),
}

impl<'a> Cell<'a> {
    pub(super) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(Some(text.into()))
    }
}

/// The values of one leaf column, with Parquet's definition and repetition levels, which assign them to rows.
struct Leaf<T: DataType> {
    values: Vec<T::T>,
    /// 1 for a value, and 0 for a null or an empty map.
    definitions: Vec<i16>,
    /// 1 for an entry that is not its map's first.
    repetitions: Vec<i16>,
}

impl<T: DataType> Leaf<T> {
    fn new() -> Self {
        Self { values: Vec::new(), definitions: Vec::new(), repetitions: Vec::new() }
    }

    fn push(&mut self, value: Option<T::T>) {
        self.definitions.push(value.is_some().into());
        self.values.extend(value);
    }

    fn write(&mut self, mut column: SerializedColumnWriter) -> Result<()> {
        let Self { values, definitions, repetitions } = std::mem::replace(self, Self::new());
        let repetitions = (!repetitions.is_empty()).then_some(&repetitions[..]);
        column.typed::<T>().write_batch(&values, Some(&definitions), repetitions)?;
        column.close()
    }
}

struct MapColumn<T: DataType> {
    labels: Leaf<ByteArrayType>,
    values: Leaf<T>,
}

impl<T: DataType> MapColumn<T> {
    fn new() -> Self {
        Self { labels: Leaf::new(), values: Leaf::new() }
    }

    /// Adds one row: a map of those entries of `all` for which `convert` returns a value.
    fn push(&mut self, all: &Map<String, Value>, mut convert: impl FnMut(&Value) -> Option<T::T>) {
        let mut entries = all.iter().filter_map(|(label, value)| Some((label, convert(value)?)));
        self.push_entry(entries.next(), 0);
        entries.for_each(|entry| self.push_entry(Some(entry), 1));
    }

    fn push_entry(&mut self, entry: Option<(&String, T::T)>, repetition: i16) {
        let (label, value) = entry.unzip();
        self.labels.push(label.map(|label| label.as_str().into()));
        self.values.push(value);
        self.labels.repetitions.push(repetition);
        self.values.repetitions.push(repetition);
    }
}

enum Column {
    Bool(Leaf<BoolType>),
    /// Parquet keeps an unsigned number's bits in a signed one.
    Number(Leaf<Int64Type>),
    Text(Leaf<ByteArrayType>),
    Values(Box<Maps>),
}

struct Maps {
    integers: MapColumn<FixedLenByteArrayType>,
    floats: MapColumn<DoubleType>,
    texts: MapColumn<ByteArrayType>,
}

impl Type {
    fn declare(self, name: &str) -> String {
        let map = |name: &str, value: &str| {
            format!(
                "required group {name} (MAP) {{ repeated group key_value {{ required binary key (STRING); required {value}; }} }}"
            )
        };
        match self {
            Self::Bool => format!("optional boolean {name};"),
            Self::Signed => format!("optional int64 {name};"),
            Self::Unsigned => format!("optional int64 {name} (INTEGER(64, false));"),
            Self::Text => format!("optional binary {name} (STRING);"),
            // Only a decimal holds every `i64` and every `u64` exactly.
            Self::Values => [
                map("integers", "fixed_len_byte_array(16) value (DECIMAL(20, 0))"),
                map("floats", "double value"),
                map("texts", "binary value (STRING)"),
            ]
            .concat(),
        }
    }

    fn column(self) -> Column {
        match self {
            Self::Bool => Column::Bool(Leaf::new()),
            Self::Signed | Self::Unsigned => Column::Number(Leaf::new()),
            Self::Text => Column::Text(Leaf::new()),
            Self::Values => Column::Values(Box::new(Maps {
                integers: MapColumn::new(),
                floats: MapColumn::new(),
                texts: MapColumn::new(),
            })),
        }
    }
}

/// A `bool` counts as 0 or 1.
fn integer(value: &Value) -> Option<FixedLenByteArray> {
    let number = value.as_bool().map(i128::from).or_else(|| value.as_number()?.as_i128())?;
    Some(number.to_be_bytes().to_vec().into())
}

/// The value for the map `texts`: a string as it is, or a list or a map as JSON.
fn text(value: &Value) -> Option<ByteArray> {
    match value {
        Value::String(text) => Some(text.as_str().into()),
        Value::Array(_) | Value::Object(_) => Some(value.to_string().into_bytes().into()),
        _ => None,
    }
}

pub(super) struct Table {
    writer: SerializedFileWriter<File>,
    columns: Vec<Column>,
    /// How many rows the current row group has.
    rows: usize,
    text_bytes: usize,
}

impl Table {
    pub(super) fn new(file: File, columns: &[(&str, Type)]) -> Result<Self> {
        let fields: String = columns.iter().map(|(name, own)| own.declare(name)).collect();
        let schema = parse_message_type(&format!("message trace {{ {fields} }}"))?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(vec![KeyValue::new(MARK.into(), None)]))
            .build();
        Ok(Self {
            writer: SerializedFileWriter::new(file, schema.into(), properties.into())?,
            columns: columns.iter().map(|(_, own)| own.column()).collect(),
            rows: 0,
            text_bytes: 0,
        })
    }

    /// `row` has a cell for each column.
    pub(super) fn push<'a>(&mut self, row: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        let mut count_bytes = |text: &ByteArray| self.text_bytes += text.len();
        for (column, cell) in self.columns.iter_mut().zip(row) {
            match (column, cell) {
                (Column::Bool(leaf), Cell::Bool(truth)) => leaf.push(Some(truth)),
                (Column::Number(leaf), Cell::Signed(number)) => leaf.push(Some(number)),
                (Column::Number(leaf), Cell::Unsigned(number)) => {
                    leaf.push(number.map(u64::cast_signed))
                }
                (Column::Text(leaf), Cell::Text(own)) => leaf.push(
                    own.map(|own| own.into_owned().into_bytes().into()).inspect(&mut count_bytes),
                ),
                (Column::Values(maps), Cell::Values(all)) => {
                    maps.integers.push(&all, integer);
                    maps.floats.push(&all, |value| value.as_f64().filter(|_| value.is_f64()));
                    maps.texts.push(&all, |value| text(value).inspect(&mut count_bytes));
                }
                _ => unreachable!("a cell is not of its column's type"),
            }
        }
        self.rows += 1;
        if self.rows == GROUP_ROWS || self.text_bytes >= GROUP_TEXT_BYTES {
            self.write_group()?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        // This is a macro because the leaves have different types, and each column's writer borrows `group`.
        macro_rules! write_leaves {
            ($($leaf:expr),+) => {{ $($leaf.write(group.next_column()?.expect("the schema has it"))?;)+ }};
        }
        for column in &mut self.columns {
            match column {
                Column::Bool(leaf) => write_leaves!(leaf),
                Column::Number(leaf) => write_leaves!(leaf),
                Column::Text(leaf) => write_leaves!(leaf),
                Column::Values(maps) => {
                    write_leaves!(maps.integers.labels, maps.integers.values);
                    write_leaves!(maps.floats.labels, maps.floats.values);
                    write_leaves!(maps.texts.labels, maps.texts.values);
                }
            }
        }
        (self.rows, self.text_bytes) = (0, 0);
        group.close().map(drop)
    }

    /// Writes the last rows and the footer.
    pub(super) fn finish(&mut self) -> Result<()> {
        if self.rows != 0 {
            self.write_group()?;
        }
        self.writer.finish().map(drop)
    }
}
