//! Reads the values of fields, which need not lie on whole bytes.

use super::layout::{Field, Integer, Length, Shape};
use serde_json::Value;

#[derive(Clone)]
pub(super) enum Datum<'a> {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'a [u8]),
    List(Vec<Datum<'a>>),
}

impl Datum<'_> {
    /// The value of an integer, in two's complement if it is negative. Any other datum gives 0.
    #[inline(always)]
    pub(super) fn number(&self) -> u64 {
        match *self {
            Self::Unsigned(number) => number,
            Self::Signed(number) => number as u64,
            _ => 0,
        }
    }

    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::Unsigned(number) => (*number).into(),
            Self::Signed(number) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::Text(text) => String::from_utf8_lossy(text).into(),
            Self::List(list) => list.iter().map(Self::to_value).collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) bytes: &'a [u8],
    /// The offset in `bytes` of the next field, in bits.
    pub(super) position: u64,
    /// The offset in `bytes` of the packet's start, in bits. Alignment counts from there. If the packet began before
    /// `bytes`, this is a negative number that has wrapped.
    pub(super) base: u64,
    pub(super) is_big_endian: bool,
}

impl<'a> Cursor<'a> {
    /// Reads `fields` into `data`, replacing what was there. `None` if the bytes end first.
    #[inline(always)]
    pub(super) fn read(&mut self, fields: &[Field], data: &mut Vec<Datum<'a>>) -> Option<()> {
        data.clear();
        for field in fields {
            self.align(field);
            // Most fields are unsigned integers. `once_with` builds their datum directly in the vector, since a copy
            // by way of the stack stalls the processor.
            match &field.shape {
                Shape::Integer(integer) if !integer.is_signed => {
                    let bits = self.bits(integer)?;
                    data.extend(std::iter::once_with(|| Datum::Unsigned(bits)));
                }
                _ => data.push(self.other(field, data)?),
            }
        }
        Some(())
    }

    #[inline(always)]
    fn align(&mut self, field: &Field) {
        self.position += self.base.wrapping_sub(self.position) & (field.alignment - 1);
    }

    fn other(&mut self, field: &Field, earlier: &[Datum]) -> Option<Datum<'a>> {
        let rest = self.bytes.get((self.position / 8) as usize..)?;
        match &field.shape {
            Shape::Integer(integer) => self.integer(integer),
            Shape::Float(float) => self.bits(float).map(|bits| {
                Datum::Float(if float.bits == 32 {
                    f32::from_bits(bits as u32).into()
                } else {
                    f64::from_bits(bits)
                })
            }),
            Shape::Text => {
                let text = &rest[..memchr::memchr(0, rest)?];
                self.position += 8 * (text.len() as u64 + 1);
                Some(Datum::Text(text))
            }
            Shape::Array(element, length) => {
                let count = match *length {
                    Length::Fixed(count) => count,
                    Length::Earlier(back) => {
                        earlier.get(earlier.len().checked_sub(back)?)?.number()
                    }
                };
                if matches!(element.shape, Shape::Integer(Integer { is_letter: true, .. })) {
                    let letters = rest.get(..count.try_into().ok()?)?;
                    self.position += 8 * count;
                    return letters.split(|&letter| letter == 0).next().map(Datum::Text);
                }
                // Refuse an element that takes no bits. Otherwise a few bytes of input could claim an array of any
                // length, and use up all memory.
                let next = |_| {
                    self.align(element);
                    let before = self.position;
                    self.other(element, earlier).filter(|_| self.position > before)
                };
                (0..count).map(next).collect::<Option<_>>().map(Datum::List)
            }
        }
    }

    #[inline(always)]
    fn integer(&mut self, integer: &Integer) -> Option<Datum<'a>> {
        let (bits, unused) = (self.bits(integer)?, 64 - integer.bits);
        Some(if integer.is_signed {
            Datum::Signed((bits << unused) as i64 >> unused)
        } else {
            Datum::Unsigned(bits)
        })
    }

    #[inline(always)]
    fn bits(&mut self, integer: &Integer) -> Option<u64> {
        let (lead, end) = ((self.position % 8) as u32, self.position + u64::from(integer.bits));
        let rest = self
            .bytes
            .get((self.position / 8) as usize..)
            .filter(|_| end <= 8 * self.bytes.len() as u64)?;
        let window = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
        self.position = end;
        let bits = match integer.is_big_endian.unwrap_or(self.is_big_endian) {
            true => u128::from_be_bytes(window) >> (128 - lead - integer.bits),
            false => u128::from_le_bytes(window) >> lead,
        };
        Some(bits as u64 & u64::MAX >> (64 - integer.bits))
    }
}
