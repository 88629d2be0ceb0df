//! Records of one core that share a header, whatever their format. No meaning is attached yet.

use super::v2;
use crate::input::ring::Follower;
use tracecore_wire::{Body, MAX_SITES, Operand, code};

/// The state of a core just before a packet's first record.
#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    /// The format's.
    pub(super) version: u8,
    pub(super) run: u32,
    pub(super) core: u32,
    /// It counts the core's frames.
    pub(super) sequence: u32,
    /// Whether an earlier packet came in the same frame.
    pub(super) continues_frame: bool,
    pub(super) events: u64,
    pub(super) dropped: u64,
    /// If not, the rest means nothing, and the records have no time.
    pub(super) is_timed: bool,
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

    /// Older formats need the counter's period to tell a step back.
    pub(super) fn set_period(&mut self, period: u64) {
        if let Syntax::Format2(reader) = &mut self.syntax {
            reader.set_period(period);
        }
    }

    /// Whether every byte has been understood.
    pub(super) fn are_finished(&self) -> bool {
        self.bytes.is_empty()
    }

    pub(super) fn metadata(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.filter_map(as_metadata)
    }

    /// What comes before the first event, as site texts and repeated setups do.
    pub(super) fn leading_metadata(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.map_while(as_metadata)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = (u64, Body<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let mut rest = self.bytes;
        let (ticks, body) = match &mut self.syntax {
            Syntax::Format2(reader) => reader.take(&mut rest)?,
            Syntax::Newest(follower) => loop {
                let (record, after) = postcard::take_from_bytes(rest).ok()?;
                rest = after;
                match follower.pass(record) {
                    Body::System { code: code::SLICES, .. } => self.bytes = rest,
                    body => break (follower.state.ticks, body),
                }
            },
        };
        if let Body::Site { site, .. } | Body::Handler { site, .. } = body
            && site >= MAX_SITES as u32
        {
            return None;
        }
        self.bytes = rest;
        Some((ticks, body))
    }
}
