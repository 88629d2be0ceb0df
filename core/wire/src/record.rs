//! A record: its head, the ticks since the record before, and what the head says will follow.
//!
//! A derived enum would spend a byte on its variant, and a third more on the commonest records.
//! So the variant shares the head's varint with the site or the code, and serde sees a tuple.

use crate::{class, code, edge, values};
use core::fmt;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The most bytes that a record carries: with their length, they fill 18 ring slots.
pub const MAX_PAYLOAD: usize = 107;

/// One record of a packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record<'a> {
    /// Since the record before, or since the header, modulo 2^26.
    pub ticks: u32,
    /// What happened.
    pub body: Body<'a>,
}

/// What a record tells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body<'a> {
    /// A tracepoint was passed.
    Site {
        /// Its index in the table of sites.
        site: u32,
        /// An [`edge`].
        edge: u32,
        /// What it carries.
        values: Values<'a>,
    },
    /// The handler begins that a site names.
    Handler {
        /// Its index in the table of sites.
        site: u32,
        /// How many handlers and polls run beneath it, up to 15.
        depth: u8,
    },
    /// Anything that has no site.
    System {
        /// A [`code`].
        code: u32,
        /// Its meaning depends on the code.
        detail: u32,
        /// Its variant depends on the code.
        operand: Operand<'a>,
    },
}

/// What a tracepoint carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values<'a> {
    /// Nothing.
    None,
    /// One [`Value`](crate::Value) after another.
    Many(&'a [u8]),
    /// One number.
    Number {
        /// One of [`values`], from 2 to 15.
        kind: u8,
        /// As that kind describes.
        bits: u64,
    },
}

/// What a system record carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand<'a> {
    /// For the codes 0 to 2.
    Number(u32),
    /// For 3 to 7.
    None,
    /// For 8 to 29: a difference, which [`Ids`](crate::Ids) turns into an id.
    Id(i64),
    /// For 30 and 31.
    Bytes(&'a [u8]),
}

/// The head of a system record. It takes one byte if `detail` is 0.
#[inline(always)]
pub const fn system_head(code: u32, detail: u32) -> u32 {
    detail << 7 | code << 2 | class::SYSTEM
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ticks = self.ticks;
        match self.body {
            Body::Site { site, edge: edge @ (edge::BEGIN | edge::END), values: Values::None } => {
                (site << 2 | edge, ticks).serialize(serializer)
            }
            Body::Site { site, edge, values } => {
                let start = |kind: u8| (site << 2 | class::SITE, ticks, kind << 2 | edge as u8);
                match values {
                    Values::None => start(values::NONE).serialize(serializer),
                    Values::Many(bytes) => (start(values::MANY), bytes).serialize(serializer),
                    Values::Number { kind, bits } => (start(kind), bits).serialize(serializer),
                }
            }
            Body::Handler { site, depth } => {
                (site << 2 | class::SITE, ticks, class::HANDLER | depth).serialize(serializer)
            }
            Body::System { code, detail, operand } => {
                let start = (system_head(code, detail), ticks);
                match operand {
                    Operand::Number(number) => (start, number).serialize(serializer),
                    Operand::None => start.serialize(serializer),
                    Operand::Id(difference) => (start, difference).serialize(serializer),
                    Operand::Bytes(bytes) => (start, bytes).serialize(serializer),
                }
            }
        }
    }
}

impl<'de> Deserialize<'de> for Record<'de> {
    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const MOST_FIELDS: usize = 4;
        deserializer.deserialize_tuple(MOST_FIELDS, RecordVisitor)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a record")
    }

    #[inline(always)]
    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Record<'de>, A::Error> {
        let head: u32 = next(&mut fields)?;
        let ticks = next(&mut fields)?;
        let body = match head & 3 {
            class::SYSTEM => system_body(head, &mut fields)?,
            class::SITE => site_body(head >> 2, &mut fields)?,
            edge => Body::Site { site: head >> 2, edge, values: Values::None },
        };
        Ok(Record { ticks, body })
    }
}

#[inline(always)]
fn site_body<'de, A: SeqAccess<'de>>(site: u32, fields: &mut A) -> Result<Body<'de>, A::Error> {
    let what: u8 = next(fields)?;
    if what & class::HANDLER != 0 {
        return Ok(Body::Handler { site, depth: what & 15 });
    }
    let values = match what >> 2 {
        values::NONE => Values::None,
        values::MANY => Values::Many(next(fields)?),
        kind => Values::Number { kind, bits: next(fields)? },
    };
    Ok(Body::Site { site, edge: u32::from(what & 3), values })
}

#[inline(always)]
fn system_body<'de, A: SeqAccess<'de>>(head: u32, fields: &mut A) -> Result<Body<'de>, A::Error> {
    let code = head >> 2 & 31;
    let operand = match code {
        ..code::EXIT => Operand::Number(next(fields)?),
        code::EXIT..code::TASK_SWITCH => Operand::None,
        code::TASK_SWITCH..code::MESSAGE => Operand::Id(next(fields)?),
        _ => Operand::Bytes(next(fields)?),
    };
    Ok(Body::System { code, detail: head >> 7, operand })
}

#[inline(always)]
fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(fields: &mut A) -> Result<T, A::Error> {
    fields.next_element()?.ok_or_else(|| A::Error::custom("a record is cut short"))
}
