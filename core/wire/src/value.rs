//! Typed values. They describe themselves, so they decode without an ELF and in generic code.

use serde::{Deserialize, Serialize};

/// One of a tracepoint's values. Variants are only ever appended: their order is the format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value<'a> {
    /// In four bytes.
    U32(#[serde(with = "postcard::fixint::le")] u32),
    /// In four bytes.
    I32(#[serde(with = "postcard::fixint::le")] i32),
    /// In four bytes.
    F32(f32),
    /// In one byte.
    Bool(bool),
    /// As a varint.
    U64(u64),
    /// As a zigzag varint.
    I64(i64),
    /// In eight bytes.
    F64(f64),
    /// It may be cut inside a character.
    Text(&'a [u8]),
    /// What follows did not fit the record; text just before it was cut short.
    Truncated,
    /// No value.
    Null,
    /// Values follow, up to the matching `End`.
    List,
    /// Keys and values follow in turn, up to the matching `End`.
    Map,
    /// It ends a list or a map.
    End,
    /// On an end: the span is a future that yields, not one that finishes.
    Suspend(u64),
    /// On a begin: the future that yielded with this id is polled again.
    Resume(u64),
    /// The cause of the flow with this id.
    FlowStart(u64),
    /// The effect of the flow with this id.
    FlowEnd(u64),
    /// On an edge of a span: a hardware counter's number and its count, if it is available.
    Hardware(u8, Option<u64>),
    /// On an end: how a transaction failed.
    Error(&'a [u8]),
    /// On an end: the id that the span's subscribers were given.
    Correlation(u32),
    /// An address in the program.
    Address(u64),
    /// On an end: the span is a future that was dropped before it had finished.
    Dropped,
}
