//! Reads the packets of format 2. This code is frozen: stored files depend on it, and no target writes that format
//! any more. `docs/old-formats.md` says how it differs from today's.

use super::packet::{Header, Packet, Records};
use tracecore_wire::{Body, Id, Operand, Values, code, edge};

/// The kind of metadata that holds a [`ClockPair`](super::ticked::ClockPair).
pub(super) const CLOCK_PAIR: u32 = 4;

/// A bit of a header's context: the core has recorded something, so the header's time and context are valid.
const KNOWN: u32 = 0x40;
/// A record's stamp was the counter's value, modulo this.
const STAMPS: u64 = 1 << 26;

/// The length of a frame without its checksum, if its packet has `length` bytes.
pub(super) fn covered_bytes(length: u8) -> usize {
    (3 + usize::from(length)).next_multiple_of(4)
}

pub(super) fn parse(packet: &[u8]) -> Option<Packet<'_>> {
    let (fields, bytes) = postcard::take_from_bytes(packet).ok()?;
    let (version, run, core, sequence, generation, events, dropped, ticks, context, task): (
        _,
        _,
        _,
        _,
        _,
        _,
        _,
        _,
        u32,
        _,
    ) = fields;
    let header = Header {
        version,
        run,
        core,
        sequence,
        generation,
        events,
        dropped,
        ticks,
        context: context & !KNOWN,
        task,
        is_timed: context & KNOWN != 0,
        continues_frame: false,
    };
    let reader = Reader { ticks, stamp: 0, ids: [task; 2] };
    Some(Packet { header, records: Records::of_format_2(bytes, reader) })
}

/// The state that carries over from one record to the next, since times and ids are stored as differences.
#[derive(Clone, Copy)]
pub(super) struct Reader {
    ticks: u64,
    stamp: u64,
    /// The ids of the latest task and the latest object. A record stores its id as the difference from one of them.
    ids: [u64; 2],
}

impl Reader {
    /// Call it before the first record, for a counter of this `period`.
    pub(super) fn set_period(&mut self, period: u64) {
        self.stamp = self.ticks.checked_rem(period).unwrap_or(self.ticks) % STAMPS;
    }

    /// Takes a record off `bytes`, and returns it with its absolute ticks.
    #[inline]
    pub(super) fn take<'a>(&mut self, bytes: &mut &'a [u8]) -> Option<(u64, Body<'a>)> {
        let (head, elapsed): (u32, u32) = take(bytes)?;
        let (site, code, detail) = (head >> 2, head >> 2 & 31, head >> 7);
        let body = match head & 3 {
            edge @ (edge::BEGIN | edge::END) => Body::Site { site, edge, values: Values::None },
            2 => match take::<u8>(bytes)? {
                what if what & 0x40 != 0 => Body::Handler { site, depth: what & 15 },
                what => {
                    let values = match what >> 2 {
                        0 => Values::None,
                        1 => Values::Many(take(bytes)?),
                        kind => Values::Number { kind, bits: take(bytes)? },
                    };
                    Body::Site { site, edge: u32::from(what & 3), values }
                }
            },
            _ => Body::System { code, detail, operand: self.operand(code, bytes)? },
        };
        self.ticks = self.ticks.wrapping_add(elapsed.into());
        self.stamp += u64::from(elapsed);
        // The recorder never let the stamp wrap inside a packet. So a step that seems to wrap it is really a step
        // back of the counter, stored modulo `STAMPS`.
        if self.stamp >= STAMPS {
            self.ticks = self.ticks.wrapping_sub(STAMPS);
            self.stamp %= STAMPS;
        }
        Some((self.ticks, body))
    }

    fn operand<'a>(&mut self, code: u32, bytes: &mut &'a [u8]) -> Option<Operand<'a>> {
        Some(match code {
            ..code::EXIT => Operand::Number(take::<u32>(bytes)?.into()),
            code::EXIT..code::TASK_SWITCH => Operand::Number(0),
            code::TASK_SWITCH..code::MESSAGE => {
                let latest = &mut self.ids[usize::from(code >= code::WAIT)];
                *latest = latest.wrapping_add_signed(take(bytes)?);
                Operand::Id(Id::whole(*latest))
            }
            _ => Operand::Bytes(take(bytes)?),
        })
    }
}

#[inline(always)]
fn take<'a, T: serde::Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

/// Appends a record to `packet` in the syntax of format 2, for the upgrade from format 1. `ids` are the latest task
/// and object, as a [`Reader`] keeps them.
pub(super) fn put(packet: Vec<u8>, ids: &mut [u64; 2], ticks: u32, body: Body) -> Option<Vec<u8>> {
    let at_site = |site: u32, what: u32| (site << 2 | 2, ticks, what as u8);
    match body {
        Body::Site { site, edge, values: Values::Many(bytes) } => {
            postcard::to_extend(&(at_site(site, 1 << 2 | edge), bytes), packet)
        }
        // Apart from records with values, format 1 had only the bare beginning and end of a span at a site.
        Body::Site { site, edge, .. } => postcard::to_extend(&(site << 2 | edge, ticks), packet),
        Body::Checkpoint(_) => return None,
        Body::Handler { site, depth } => {
            postcard::to_extend(&at_site(site, 0x40 | u32::from(depth)), packet)
        }
        Body::System { code, detail, operand } => {
            let start = (detail << 7 | code << 2 | 3, ticks);
            match operand {
                Operand::Number(number) if code < code::EXIT => {
                    postcard::to_extend(&(start, number), packet)
                }
                Operand::Number(_) => postcard::to_extend(&start, packet),
                Operand::Id(Id { bits, .. }) => {
                    let latest = std::mem::replace(&mut ids[usize::from(code >= code::WAIT)], bits);
                    postcard::to_extend(&(start, bits.wrapping_sub(latest) as i64), packet)
                }
                Operand::Bytes(bytes) => postcard::to_extend(&(start, bytes), packet),
            }
        }
    }
    .ok()
}
