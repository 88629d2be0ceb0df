//! The syntax of a packet: its header and its records, with no meaning attached.

use tracecore::wire::{MAX_SITES, PacketHeader, class, code};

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

pub(super) enum Record<'a> {
    Site { index: u32, edge: u32, values: &'a [u8] },
    Context { change: u32, operand: u32, depth: u8 },
    System { code: u32, payload: &'a [u8] },
}

impl<'a> Record<'a> {
    fn metadata(self) -> Option<(u32, &'a [u8])> {
        match self {
            Self::System { code, payload } if code & code::METADATA != 0 => Some((code, payload)),
            _ => None,
        }
    }
}

/// Yields each record with the ticks since the one before, and stops at one that is malformed.
#[derive(Clone)]
pub(super) struct Records<'a>(pub(super) &'a [u8]);

impl<'a> Records<'a> {
    /// Whether every byte has been understood.
    pub(super) fn are_finished(&self) -> bool {
        self.0.is_empty()
    }

    /// All that is not an event.
    pub(super) fn metadata(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.filter_map(|(_, record)| record.metadata())
    }

    /// What comes before the first event, as site texts and repeated setups do.
    pub(super) fn leading_metadata(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        self.map_while(|(_, record)| record.metadata())
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = (u32, Record<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let mut rest = self.0;
        let (head, delta) = (varint(&mut rest)?, varint(&mut rest)?);
        let index = Some(head >> 2).filter(|&index| index < MAX_SITES as u32)?;
        let record = match head & 3 {
            edge @ (class::BEGIN | class::END) => Record::Site { index, edge, values: &[] },
            class::SITE => {
                let detail = varint(&mut rest)?;
                Record::Site {
                    index,
                    edge: detail & 3,
                    values: rest.split_off(..detail as usize >> 2)?,
                }
            }
            _ if index == code::CONTEXT => {
                let detail = varint(&mut rest)?;
                let operand = Some(detail >> 6).filter(|&operand| operand < MAX_SITES as u32)?;
                Record::Context { change: detail >> 4 & 3, operand, depth: detail as u8 & 15 }
            }
            _ => {
                let length = varint(&mut rest)?;
                Record::System { code: index, payload: rest.split_off(..length as usize)? }
            }
        };
        self.0 = rest;
        Some((delta, record))
    }
}

/// A postcard `u32`. This loop is most of the time that decoding takes, so it skips serde.
#[inline(always)]
fn varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.split_off_first()?;
        value |= u32::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// A fixed layout at the start of `payload`. A later release may have added to its end.
pub(super) fn fixed<T: bytemuck::Pod>(payload: &[u8]) -> Option<T> {
    payload.get(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
}
