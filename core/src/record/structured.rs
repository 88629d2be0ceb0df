//! Any serde value as an argument.
//!
//! Plain postcard needs the type to decode, and the host does not have it. So the value becomes a
//! run of [`Value`]s with its field names, in the shape that JSON would give it.

use super::argument::{Argument, Payload, Sealed};
use core::fmt::{Display, Write};
use postcard::{Error, Result};
use serde::ser::{self, Serialize};
use tracecore_wire::Value;

/// Makes any `Serialize` value an [`Argument`]: `instant!("moved", to = Serde(&pose))`.
///
/// The host shows it as JSON. Field names travel with each event and count towards its size.
#[derive(Clone, Copy, Debug)]
pub struct Serde<T>(pub T);

impl<T> Sealed for Serde<T> {}
impl<T: Serialize> Argument for Serde<T> {
    fn encode(&self, payload: &mut Payload) {
        if self.0.serialize(Writer { payload, ends: 0 }).is_err() {
            payload.truncate();
        }
    }
}

struct Writer<'a> {
    payload: &'a mut Payload,
    /// How many lists and maps this writer has opened, and so how many `Value::End`s `close` must write. An enum's
    /// struct variant opens two: `{"Variant": {"field": 1}}`.
    ends: u8,
}

impl Writer<'_> {
    /// Fails once the payload is full, so that a long value is not walked to its end.
    fn put(&mut self, value: Value) -> Result<()> {
        match value {
            Value::Text(text) => self.payload.push_text(text),
            other => self.payload.push(other),
        }
        if self.payload.is_truncated() { Err(Error::SerializeBufferFull) } else { Ok(()) }
    }

    fn open(mut self, container: Value) -> Result<Self> {
        self.ends += 1;
        self.put(container).map(|()| self)
    }

    fn open_variant(self, name: &str) -> Result<Self> {
        let mut map = self.open(Value::Map)?;
        map.item(name).map(|()| map)
    }

    fn item<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
        item.serialize(Writer { payload: self.payload, ends: 0 })
    }

    fn close(mut self) -> Result<()> {
        (0..self.ends).try_for_each(|_| self.put(Value::End))
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $variant:ident,)*) => {$(
        fn $method(mut self, value: $type) -> Result<()> {
            self.put(Value::$variant(value.into()))
        }
    )*};
}

impl ser::Serializer for Writer<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars! {
        serialize_bool(bool) => Bool,
        serialize_u8(u8) => U64,
        serialize_u16(u16) => U64,
        serialize_u32(u32) => U64,
        serialize_u64(u64) => U64,
        serialize_i8(i8) => I64,
        serialize_i16(i16) => I64,
        serialize_i32(i32) => I64,
        serialize_i64(i64) => I64,
        serialize_f32(f32) => F32,
        serialize_f64(f64) => F64,
    }

    fn serialize_u128(self, value: u128) -> Result<()> {
        self.collect_str(&value)
    }

    fn serialize_i128(self, value: i128) -> Result<()> {
        self.collect_str(&value)
    }

    fn serialize_char(self, value: char) -> Result<()> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(mut self, value: &str) -> Result<()> {
        self.put(Value::Text(value.as_bytes()))
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<()> {
        let mut text = heapless::String::<64>::new();
        let whole = write!(text, "{value}");
        self.serialize_str(&text).and(whole.map_err(|_| Error::SerializeBufferFull))
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<()> {
        self.collect_seq(value)
    }

    fn serialize_none(self) -> Result<()> {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(mut self, value: &T) -> Result<()> {
        self.item(value)
    }

    fn serialize_unit(mut self) -> Result<()> {
        self.put(Value::Null)
    }

    fn serialize_unit_struct(self, _: &str) -> Result<()> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<()> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(mut self, _: &str, value: &T) -> Result<()> {
        self.item(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<()> {
        let mut map = self.open_variant(variant)?;
        map.item(value)?;
        map.close()
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self> {
        self.open(Value::List)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self> {
        self.open(Value::List)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self> {
        self.open(Value::List)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &str, _: usize) -> Result<Self> {
        self.open_variant(variant)?.open(Value::List)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self> {
        self.open(Value::Map)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self> {
        self.open(Value::Map)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &str, _: usize) -> Result<Self> {
        self.open_variant(variant)?.open(Value::Map)
    }
}

macro_rules! containers {
    ($($trait:ident { $($method:ident($($key:ident)?)),* })*) => {$(
        impl ser::$trait for Writer<'_> {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? item: &T) -> Result<()> {
                $(self.item($key)?;)?
                self.item(item)
            })*

            fn end(self) -> Result<()> {
                self.close()
            }
        }
    )*};
}

containers! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(key) }
    SerializeStructVariant { serialize_field(key) }
}
