//! Typed values. They describe themselves, so they decode without an ELF and in generic code.

use serde::{Deserialize, Serialize};

/// One value in a payload. Variants are only ever appended: their order is the format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value<'a> {
    /// Four fixed bytes, which the recorder stores with no encoding step.
    U32(#[serde(with = "postcard::fixint::le")] u32),
    I32(#[serde(with = "postcard::fixint::le")] i32),
    F32(f32),
    Bool(bool),
    U64(u64),
    I64(i64),
    F64(f64),
    Text(&'a [u8]),
    /// What follows did not fit the record; text just before it was cut short.
    Truncated,
    Null,
    /// Values follow, up to the matching `End`.
    List,
    /// Keys and values follow in turn, up to the matching `End`.
    Map,
    End,
    /// On an end: the span is a future that yields, not one that finishes.
    Suspend(u64),
    /// On a begin: the future that yielded with this id is polled again.
    Resume(u64),
    FlowStart(u64),
    FlowEnd(u64),
    /// On an edge of a span: a hardware counter's number and its count, if it is available.
    Hardware(u8, Option<u64>),
    /// On an end: how a transaction failed.
    Error(&'a [u8]),
    /// On an end: the id that the span's subscribers were given.
    Correlation(u32),
}

impl Value<'_> {
    pub const U32_TAG: u8 = 0;
    pub const I32_TAG: u8 = 1;
    pub const F32_TAG: u8 = 2;
    pub const BOOL_TAG: u8 = 3;
}
