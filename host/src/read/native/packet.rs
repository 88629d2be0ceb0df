//! The one form that packets of every format version are brought into: a header, and an iterator over one core's
//! records. `cores` gives the records their meaning.

use super::v2;
use crate::input::ring::Follower;
use tracecore_wire::{Body, MAX_SITES, Operand, Record, code};

/// The state of a core just before a packet's first record.
#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    /// The version of the format that the packet came in.
    pub(super) version: u8,
    pub(super) run: u32,
    pub(super) core: u32,
    /// The number of the packet's frame among this core's frames.
    pub(super) sequence: u32,
    /// Whether an earlier packet came in the same frame.
    pub(super) continues_frame: bool,
    /// How many events the core has sent before this packet.
    pub(super) events: u64,
    /// How many events the core has dropped so far.
    pub(super) dropped: u64,
    /// Whether the packet's time is known. If not, the fields below mean nothing, and the records have no time.
    pub(super) is_timed: bool,
    /// The generation of the setup that says how to read these ticks and sites.
    pub(super) generation: u32,
    pub(super) ticks: u64,
    /// The bits of [`Context`](tracecore_wire::Context).
    pub(super) context: u32,
    pub(super) task: u64,
}

pub(super) struct Packet<'a> {
    pub(super) header: Header,
    pub(super) records: Records<'a>,
}

/// How to read the next record.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Format2(v2::Reader),
    Newest(Follower),
}

/// Yields each record with its absolute ticks and its whole id, and stops at one that is malformed.
#[derive(Clone)]
pub(super) struct Records<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) syntax: Syntax,
}

/// The kind and the payload of a record of metadata.
fn as_metadata((_, body): (u64, Body<'_>)) -> Option<(u32, &[u8])> {
    match body {
        Body::System { code: code::METADATA, detail, operand: Operand::Bytes(payload) } => {
            Some((detail, payload))
        }
        _ => None,
    }
}

impl<'a> Records<'a> {
    pub(super) fn of_format_2(bytes: &'a [u8], reader: v2::Reader) -> Self {
        Self { bytes, syntax: Syntax::Format2(reader) }
    }

    /// Gives the reader of formats 1 and 2 the counter's period, which it needs to recognise a step back in time.
    pub(super) fn set_period(&mut self, period: u64) {
        if let Syntax::Format2(reader) = &mut self.syntax {
            reader.set_period(period);
        }
    }

    /// Calls `take` for each record, and leaves in `bytes` whatever cannot be read. Each format has a loop of its
    /// own, so that the loop's state stays in registers.
    #[inline(always)]
    pub(super) fn pass_all(&mut self, mut take: impl FnMut(u64, Body<'a>)) {
        let Syntax::Newest(mut follower) = self.syntax else {
            return self.for_each(|(ticks, body)| take(ticks, body));
        };
        let mut bytes = self.bytes;
        while let Some((ticks, body)) = next_of_newest(&mut follower, &mut bytes) {
            take(ticks, body);
        }
        self.bytes = bytes;
    }

    /// Whether every byte has been understood.
    pub(super) fn are_finished(&self) -> bool {
        self.bytes.is_empty()
    }

    pub(super) fn metadata(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.filter_map(as_metadata)
    }

    /// The records of metadata at the packet's start, which is where site texts and repeated setups are.
    pub(super) fn leading_metadata(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.map_while(as_metadata)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = (u64, Body<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let reader = match &mut self.syntax {
            Syntax::Newest(follower) => return next_of_newest(follower, &mut self.bytes),
            Syntax::Format2(reader) => reader,
        };
        let mut rest = self.bytes;
        let record = reader.take(&mut rest).filter(|(_, body)| has_possible_site(body))?;
        self.bytes = rest;
        Some(record)
    }
}

#[inline(always)]
fn next_of_newest<'a>(follower: &mut Follower, bytes: &mut &'a [u8]) -> Option<(u64, Body<'a>)> {
    loop {
        let (record, rest) =
            Record::take(bytes).filter(|(record, _)| has_possible_site(&record.body))?;
        *bytes = rest;
        match follower.pass(record) {
            Body::System { code: code::SLICES, .. } => {}
            body => return Some((follower.state.ticks, body)),
        }
    }
}

#[inline(always)]
fn has_possible_site(body: &Body) -> bool {
    !matches!(*body, Body::Site { site, .. } | Body::Handler { site, .. } if site >= MAX_SITES as u32)
}
