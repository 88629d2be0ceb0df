//! The layout of a ring of version 1, as it lies in a dump.
//!
//! A ring is a header, an array of 8-byte *slots*, and a table of names. A record takes one slot, and more if it has
//! a payload. Both words of a slot carry its *lap*, the number of times that the writers had gone round the ring,
//! modulo 64. A slot with any other lap than its position implies is stale or only half written.

use crate::trace::bytes::little_endian;

pub(in crate::read::native) const HEADER_BYTES: usize = 192;
const SLOT_BYTES: usize = 8;
const NAME_BYTES: usize = 40;
const MAX_PAYLOAD: usize = 107;

/// A position in the ring grows by this much for each slot. The low four bits of the head are flags.
pub(super) const STEP: u32 = 16;
/// The room, 16 slots, that the recorder kept free for the record of a fault.
const RESERVE: u32 = 16 * STEP;

/// The indices of the header's 32-bit words.
pub(super) mod word {
    pub(in super::super) const HEAD: usize = 0;
    pub(super) const LIMIT: usize = 1;
    pub(in super::super) const DROPPED: usize = 3;
    pub(in super::super) const REFUSED: usize = 4;
    pub(super) const VERSION: usize = 10;
    pub(super) const SHAPE: usize = 11;
    pub(in super::super) const CORE: usize = 12;
    pub(in super::super) const RUN: usize = 13;
    pub(super) const SETUP: usize = 14;
    pub(in super::super) const RECORDED: usize = 31;
    pub(in super::super) const CURSOR: usize = 36;
}

/// What a slot holds, from bits 6 and 7 of its first word.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Bare,
    WithPayload,
    Payload,
    Context,
}

/// A whole record.
pub(super) struct Record {
    pub(super) form: Form,
    /// In a change of context, the depth. In a record with a payload, 1 if it is a system record.
    pub(super) aux: u32,
    pub(super) operand: u32,
    pub(super) stamp: u32,
    pub(super) payload: Vec<u8>,
    /// The position of the record after it.
    pub(super) next: u32,
}

impl Record {
    pub(super) fn system_code(&self) -> Option<u32> {
        (self.form == Form::WithPayload && self.aux & 1 == 1).then_some(self.operand)
    }
}

/// A copy of one ring, to fill in as far as the dump goes.
pub(in crate::read::native) struct Ring {
    bytes: Vec<u8>,
    slots: usize,
    pub(super) names: usize,
    pub(super) overwrites: bool,
}

impl Ring {
    /// A ring that begins with `header`, if that is of version 1.
    pub(in crate::read::native) fn new(header: &[u8]) -> Option<Self> {
        let mut bytes = header.get(..HEADER_BYTES)?.to_vec();
        let version = little_endian(&bytes[4 * word::VERSION..][..4]);
        let shape = &bytes[4 * word::SHAPE..][..4];
        if version != 1 || !(6..=22).contains(&shape[0]) {
            return None;
        }
        let (slots, overwrites) = (1 << shape[0], shape[1] != 0);
        let names = little_endian(&shape[2..]) as usize;
        // Fill each slot with two words of different laps, so that a slot which the dump does not cover is never
        // taken for a record.
        bytes.extend([1, 0, 0, 0, 0, 0, 0, 0].repeat(slots));
        bytes.resize(bytes.len() + names * NAME_BYTES, 0);
        Some(Self { bytes, slots, names, overwrites })
    }

    pub(in crate::read::native) fn bytes(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// `count` words from word `first`.
    pub(super) fn words(&self, first: usize, count: usize) -> &[u8] {
        &self.bytes[4 * first..][..4 * count]
    }

    pub(super) fn word(&self, index: usize) -> u32 {
        little_endian(self.words(index, 1)) as u32
    }

    pub(super) fn setup(&self) -> &[u8] {
        self.words(word::SETUP, 16)
    }

    pub(super) fn capacity(&self) -> u32 {
        self.slots as u32 * STEP
    }

    pub(super) fn head(&self) -> u32 {
        self.word(word::HEAD) & !(STEP - 1)
    }

    pub(super) fn tail(&self) -> u32 {
        self.word(word::LIMIT).wrapping_sub(self.capacity() - RESERVE)
    }

    /// The entry `index` of the table of names, as the payload of a name record. `None` if the entry is empty, or was
    /// being written, which an odd revision shows.
    pub(super) fn name(&self, index: usize) -> Option<&[u8]> {
        let start = HEADER_BYTES + self.slots * SLOT_BYTES + index * NAME_BYTES;
        let (revision, name) = self.bytes.get(start..start + NAME_BYTES)?.split_at(4);
        let revision = little_endian(revision);
        let padding = name[9..].iter().rev().take_while(|&&byte| byte == 0).count();
        (revision != 0 && revision.is_multiple_of(2)).then(|| &name[..name.len() - padding])
    }

    /// The record that begins at `position`, if all of it was written in the right lap.
    pub(super) fn record(&self, position: u32) -> Option<Record> {
        let (form, first, second) = self.slot(position)?;
        let mut record = Record {
            form,
            aux: first >> 8 & 15,
            operand: first >> 12,
            stamp: second >> 6,
            payload: Vec::new(),
            next: position.wrapping_add(STEP),
        };
        if form != Form::WithPayload {
            return (form != Form::Payload).then_some(record);
        }
        // The first byte is the length of the rest.
        let mut bytes = Vec::<u8>::new();
        while bytes.first().is_none_or(|&length| bytes.len() <= usize::from(length)) {
            let (Form::Payload, first, second) = self.slot(record.next)? else { return None };
            bytes.extend(&first.to_le_bytes()[1..]);
            bytes.extend(&second.to_le_bytes()[1..]);
            record.next = record.next.wrapping_add(STEP);
        }
        record.payload = bytes[1..][..usize::from(bytes[0])].to_vec();
        (record.payload.len() <= MAX_PAYLOAD).then_some(record)
    }

    fn slot(&self, position: u32) -> Option<(Form, u32, u32)> {
        let number = (position.wrapping_add(STEP) / STEP) as usize;
        let lap = (number / self.slots % 64) as u32;
        let index = (HEADER_BYTES + number % self.slots * SLOT_BYTES) / 4;
        let (first, second) = (self.word(index), self.word(index + 1));
        let forms = [Form::Bare, Form::WithPayload, Form::Payload, Form::Context];
        let form = forms[first as usize >> 6 & 3];
        (first % 64 == lap && second % 64 == lap).then_some((form, first, second))
    }
}
