//! The syntax of a packet: its header and its records, with no meaning attached.

use tracecore_wire::{Body, MAX_SITES, Operand, PacketHeader, Record, code};

pub(super) struct Packet<'a> {
    pub(super) header: PacketHeader,
    pub(super) records: Records<'a>,
}

impl<'a> Packet<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = postcard::take_from_bytes(bytes).ok()?;
        Some(Self { header, records: Records(rest) })
    }
}

/// The kind and the payload of a record that is no event.
fn as_metadata(record: Record<'_>) -> Option<(u32, &[u8])> {
    match record.body {
        Body::System { code: code::METADATA, detail, operand: Operand::Bytes(payload) } => {
            Some((detail, payload))
        }
        _ => None,
    }
}

/// Yields each record, and stops at one that is malformed.
#[derive(Clone)]
pub(super) struct Records<'a>(pub(super) &'a [u8]);

impl<'a> Records<'a> {
    /// Whether every byte has been understood.
    pub(super) fn are_finished(&self) -> bool {
        self.0.is_empty()
    }

    /// All that is not an event.
    pub(super) fn metadata(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.filter_map(as_metadata)
    }

    /// What comes before the first event, as site texts and repeated setups do.
    pub(super) fn leading_metadata(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.map_while(as_metadata)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        let mut deserializer = postcard::Deserializer::from_bytes(self.0);
        let record: Record = serde::Deserialize::deserialize(&mut deserializer).ok()?;
        if let Body::Site { site, .. } | Body::Handler { site, .. } = record.body
            && site >= MAX_SITES as u32
        {
            return None;
        }
        self.0 = deserializer.finalize().ok()?;
        Some(record)
    }
}
