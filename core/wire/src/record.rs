//! A record: its [`label`], the clock's low 16 bits, and what the label says will follow.
//!
//! The serde traits are implemented by hand, because a derived enum would spend a byte on its variant. Here the
//! label says which variant it is, and serde sees only a tuple of fields. Every record is a whole number of
//! halfwords.

use crate::{Checkpoint, Id, code, edge, label, values};
use core::fmt;
use serde::de::{Error, SeqAccess, Visitor};
use serde::ser::SerializeTuple;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The most bytes that a record carries.
pub const MAX_PAYLOAD: usize = 107;
/// A record has so many low bits of the clock's count.
pub const STAMP_BITS: u32 = 16;

/// One record of a packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record<'a> {
    /// The low bits of the clock's count. A [`code::SLICES`] record has its number of slices here instead.
    pub stamp: u16,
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
    /// A handler begins, and a site gives its name.
    Handler {
        /// Its index in the table of sites.
        site: u32,
        /// How many handlers and polls run beneath it, up to 15.
        depth: u8,
    },
    /// The state of the core.
    Checkpoint(Checkpoint),
    /// Anything else that has no site.
    System {
        /// A [`code`].
        code: u32,
        /// Its meaning depends on the code.
        detail: u32,
        /// Its variant depends on the code.
        operand: Operand<'a>,
    },
}

impl Body<'_> {
    /// Whether it counts among the events of a core.
    #[inline(always)]
    pub fn is_event(&self) -> bool {
        !matches!(
            self,
            Self::Checkpoint(_)
                | Self::System { code: code::METADATA | code::SLICES | code::PAIR, .. }
        )
    }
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
    /// It is 0 for a code that has no use for one.
    Number(u64),
    /// For a code that [has an id](code::has_id).
    Id(Id),
    /// For a message or metadata.
    Bytes(&'a [u8]),
}

/// A record's fields as they lie in a packet.
#[derive(Default)]
struct Fields<'a> {
    label: u16,
    stamp: u16,
    /// Only for a code that [has a subject](code::has_subject).
    subject: u16,
    operand: u64,
    /// Only for a code that [has bytes](code::has_bytes).
    bytes: &'a [u8],
}

impl<'a> Fields<'a> {
    fn of(record: &Record<'a>) -> Self {
        let plain = Self { stamp: record.stamp, ..Self::default() };
        let coded = |code, detail: u32, operand| Self {
            label: label::with_code(code, detail as u8)
                | label::width_for(operand) << label::WIDTH_SHIFT,
            operand,
            ..plain
        };
        let at_site = |code, tag: u32, what: u8, operand| Self {
            subject: tag as u16,
            ..coded(code, u32::from(what) << 4 | tag >> 16, operand)
        };
        let is_short = |tag: u32| tag < label::FIRST_WITH_CODE.into();
        match record.body {
            Body::Site { site, edge, values } => match (site << 2 | edge, values) {
                (tag, Values::None) if is_short(tag) && edge != edge::HANDLER => {
                    Self { label: tag as u16, ..plain }
                }
                (tag, Values::None) => at_site(code::SITE, tag, values::NONE, 0),
                (tag, Values::Number { kind, bits }) => at_site(code::SITE, tag, kind, bits),
                (tag, Values::Many(bytes)) => {
                    Self { bytes, ..at_site(code::SITE_VALUES, tag, 0, 0) }
                }
            },
            Body::Handler { site, depth } => match site << 2 | edge::HANDLER {
                tag if is_short(tag) && depth == 0 => Self { label: tag as u16, ..plain },
                tag => at_site(code::HANDLER, tag, depth, 0),
            },
            Body::Checkpoint(checkpoint) => {
                let widths = checkpoint.numbers().map(label::width_for);
                coded(
                    code::CHECKPOINT,
                    widths.iter().rfold(0, |all, &own| all << 2 | u32::from(own)),
                    0,
                )
            }
            Body::System { code, detail, operand } => match operand {
                Operand::Number(number @ ..256) if code < code::EXIT && detail == 0 => {
                    coded(code, number as u32, 0)
                }
                Operand::Number(number) if code < code::EXIT => Self {
                    subject: number as u16,
                    ..coded(code::NESTED_INTERRUPT, detail << 4 | code, 0)
                },
                Operand::Number(number) => coded(code, detail, number),
                Operand::Id(Id { bits, width }) => Self {
                    label: label::with_code(code, detail as u8) | width << label::WIDTH_SHIFT,
                    operand: bits,
                    ..plain
                },
                Operand::Bytes(bytes) => Self { bytes, ..coded(code, detail, 0) },
            },
        }
    }

    #[inline(always)]
    fn width(&self) -> u16 {
        if self.label < label::FIRST_WITH_CODE { 0 } else { self.label >> label::WIDTH_SHIFT & 3 }
    }

    #[inline(always)]
    fn body(&self) -> Body<'a> {
        let (code, detail) = (label::code(self.label), u32::from(self.label as u8));
        let (tag, what) = ((detail & 15) << 16 | u32::from(self.subject), self.label as u8 >> 4);
        let at_site = |tag: u32, values| Body::Site { site: tag >> 2, edge: tag & 3, values };
        let system = |code, detail, operand| Body::System { code, detail, operand };
        if self.label < label::FIRST_WITH_CODE {
            return match u32::from(self.label) {
                tag if tag & 3 == edge::HANDLER => Body::Handler { site: tag >> 2, depth: 0 },
                tag => at_site(tag, Values::None),
            };
        }
        match code {
            ..code::EXIT => system(code, 0, Operand::Number(detail.into())),
            code::MESSAGE | code::METADATA => system(code, detail, Operand::Bytes(self.bytes)),
            code::SITE_VALUES => at_site(tag, Values::Many(self.bytes)),
            code::SITE if what == values::NONE => at_site(tag, Values::None),
            code::SITE => at_site(tag, Values::Number { kind: what, bits: self.operand }),
            code::HANDLER => Body::Handler { site: tag >> 2, depth: what },
            code::NESTED_INTERRUPT => system(
                (detail & 15) % code::EXIT,
                what.into(),
                Operand::Number(self.subject.into()),
            ),
            _ if code::has_id(code) => {
                system(code, detail, Operand::Id(Id { bits: self.operand, width: self.width() }))
            }
            _ => system(code, detail, Operand::Number(self.operand)),
        }
    }
}

/// Postcard would make a varint of a bare `u16`.
#[derive(Serialize, Deserialize)]
struct Halfword(#[serde(with = "postcard::fixint::le")] u16);

/// An upper bound on the tuple's length: the label, the stamp, and five numbers of four halfwords, which are the
/// operand and a checkpoint's four.
const MOST_FIELDS: usize = 22;

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = Fields::of(self);
        let (code, mut tuple) =
            (label::code(fields.label), serializer.serialize_tuple(MOST_FIELDS)?);
        tuple.serialize_element(&Halfword(fields.label))?;
        tuple.serialize_element(&Halfword(fields.stamp))?;
        if code::has_subject(code) {
            tuple.serialize_element(&Halfword(fields.subject))?;
        }
        put_number(&mut tuple, fields.operand, fields.width())?;
        if let Body::Checkpoint(checkpoint) = self.body {
            for number in checkpoint.numbers() {
                put_number(&mut tuple, number, label::width_for(number))?;
            }
        }
        if code::has_bytes(code) {
            tuple.serialize_element(fields.bytes)?;
            if fields.bytes.len().is_multiple_of(2) {
                tuple.serialize_element(&0u8)?;
            }
        }
        tuple.end()
    }
}

fn put_number<T: SerializeTuple>(tuple: &mut T, number: u64, width: u16) -> Result<(), T::Error> {
    let halfword = |index| Halfword((number >> (16 * index)) as u16);
    (0..label::halfwords(width)).try_for_each(|index| tuple.serialize_element(&halfword(index)))
}

impl<'de> Deserialize<'de> for Record<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple(MOST_FIELDS, RecordVisitor)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a record")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, tuple: A) -> Result<Record<'de>, A::Error> {
        Record::read(&mut Tuple(tuple)).ok_or_else(|| A::Error::custom("a record is malformed"))
    }
}

impl<'a> Record<'a> {
    /// The record that `bytes` begin with, and the rest. It gives what postcard does, in half the time.
    #[inline(always)]
    pub fn take(mut bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        Some((Self::read(&mut bytes)?, bytes))
    }

    #[inline(always)]
    fn read(source: &mut impl Source<'a>) -> Option<Self> {
        let (label, stamp) = (source.halfword()?, source.halfword()?);
        let (code, mut fields) = (label::code(label), Fields { label, stamp, ..Fields::default() });
        if label < label::FIRST_WITH_CODE {
            return Some(Record { stamp, body: fields.body() });
        }
        if code::has_subject(code) {
            fields.subject = source.halfword()?;
        }
        fields.operand = source.number(fields.width())?;
        if code == code::CHECKPOINT {
            let mut numbers = [0; 4];
            for (index, number) in numbers.iter_mut().enumerate() {
                *number = source.number(label >> (2 * index) & 3)?;
            }
            return Some(Record { stamp, body: Body::Checkpoint(Checkpoint::of_numbers(numbers)) });
        }
        if code::has_bytes(code) {
            // The length must take one byte, or the record would not be whole halfwords.
            fields.bytes = source.bytes().filter(|bytes| bytes.len() <= i8::MAX as usize)?;
            if fields.bytes.len().is_multiple_of(2) {
                source.byte()?;
            }
        }
        Some(Record { stamp, body: fields.body() })
    }
}

/// Where a record's fields come from.
trait Source<'a> {
    fn byte(&mut self) -> Option<u8>;
    fn halfword(&mut self) -> Option<u16>;
    /// Reads a length, and then so many bytes.
    fn bytes(&mut self) -> Option<&'a [u8]>;

    #[inline(always)]
    fn number(&mut self, width: u16) -> Option<u64> {
        let mut next = |shift: u32| Some(u64::from(self.halfword()?) << shift);
        Some(match width {
            0 => 0,
            1 => next(0)?,
            2 => next(0)? | next(16)?,
            _ => next(0)? | next(16)? | next(32)? | next(48)?,
        })
    }
}

struct Tuple<A>(A);

impl<'de, A: SeqAccess<'de>> Source<'de> for Tuple<A> {
    fn byte(&mut self) -> Option<u8> {
        self.0.next_element().ok()?
    }

    fn halfword(&mut self) -> Option<u16> {
        self.0.next_element().ok()?.map(|Halfword(own)| own)
    }

    fn bytes(&mut self) -> Option<&'de [u8]> {
        self.0.next_element().ok()?
    }
}

impl<'a> Source<'a> for &'a [u8] {
    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.split_off_first().copied()
    }

    #[inline(always)]
    fn halfword(&mut self) -> Option<u16> {
        let (first, rest) = self.split_first_chunk()?;
        *self = rest;
        Some(u16::from_le_bytes(*first))
    }

    #[inline(always)]
    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.byte()?;
        self.split_off(..length.into())
    }
}
