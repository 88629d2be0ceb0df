//! Cuts each frame's records at their checkpoints, and gives every part a header of its own. This is for format 3.
//!
//! A *checkpoint* is a record with the absolute time, the count of dropped events and what the core is running. Other
//! records have only the low bits of their time. So the records before a frame's first checkpoint are timed from the
//! end of the same core's previous frame. If that frame was lost, they have no time.

use super::packet::{Header, Packet, Records, Syntax};
use crate::input::ring::{Follower, records};
use rustc_hash::FxHashMap;
use tracecore_wire::{
    Body, Checkpoint, Context, Operand, PacketHeader, Record, VERSION, code, metadata,
};

/// The bits of a checkpoint's context that ordinary records change too: the depth of handlers, and idling.
const RUNNING: u32 = Context::DEPTH | Context::IDLE;

#[derive(Default)]
struct Core {
    /// The header that the core's next frame will have, if no frame is lost.
    expected: Option<PacketHeader>,
    /// The time and the context at the end of the core's latest frame. `None` if they are not known.
    follower: Option<Follower>,
    /// The count of dropped events in the core's latest checkpoint.
    dropped: u64,
    /// Whether records have been abandoned since that checkpoint: a writer began them and never finished.
    has_abandoned: bool,
    /// Whether a flight recorder has overwritten the events before the core's next checkpoint.
    is_after_overwritten: bool,
}

#[derive(Default)]
pub(super) struct Checkpoints {
    cores: FxHashMap<u32, Core>,
}

/// The header of a frame with the records `bytes`, without help from any earlier frame. It has a time only if the
/// first record is a checkpoint.
pub(super) fn own_header(frame: PacketHeader, bytes: &[u8]) -> Header {
    header(frame, records(bytes).next().and_then(|(first, _)| Follower::at(&first)))
}

fn header(frame: PacketHeader, follower: Option<Follower>) -> Header {
    let PacketHeader { run, core, sequence, events } = frame;
    let Checkpoint { ticks, task, dropped, generation, context } =
        follower.unwrap_or_default().state;
    Header {
        version: VERSION,
        run,
        core,
        sequence,
        continues_frame: false,
        events,
        dropped,
        is_timed: follower.is_some(),
        generation,
        ticks,
        context: context & !(Context::AFTER_GAP | Context::IS_THREAD | Context::HAS_SHORT_IDS),
        task,
    }
}

impl Checkpoints {
    pub(super) fn split<'a>(
        &mut self,
        mut frame: PacketHeader,
        bytes: &'a [u8],
    ) -> Vec<Packet<'a>> {
        let core = self.cores.entry(frame.core).or_default();
        if core.expected != Some(frame) {
            core.follower = None;
        }
        let begin = |frame, follower: Option<Follower>, bytes| Packet {
            header: header(frame, follower),
            records: Records { bytes, syntax: Syntax::Newest(follower.unwrap_or_default()) },
        };
        let (mut packets, mut packet) = (Vec::new(), begin(frame, core.follower, bytes));
        let mut unread = bytes;
        while let Some((checkpoint, rest)) =
            core.pass_to_checkpoint(&mut unread, &mut frame.events, &mut packet.header)
        {
            let is_after_gap = core.restart(checkpoint);
            let mut next = begin(frame, core.follower, rest);
            next.header.context |= if is_after_gap { Context::AFTER_GAP } else { 0 };
            if unread.len() < bytes.len() {
                packet.records.bytes =
                    &packet.records.bytes[..packet.records.bytes.len() - unread.len()];
                packets.push(packet);
            }
            next.header.continues_frame = !packets.is_empty();
            (packet, unread) = (next, rest);
        }
        packets.push(packet);
        frame.sequence = frame.sequence.wrapping_add(1);
        core.expected = unread.is_empty().then_some(frame);
        packets
    }
}

impl Core {
    /// Moves `unread` on to its next checkpoint, and returns that checkpoint with the bytes after it. The records
    /// that it passes are counted in `events`, and what they say about loss goes into `header`.
    #[inline(never)]
    fn pass_to_checkpoint<'a>(
        &mut self,
        unread: &mut &'a [u8],
        events: &mut u64,
        header: &mut Header,
    ) -> Option<(Follower, &'a [u8])> {
        // These are copies, so that they can stay in registers.
        let (mut follower, mut bytes, mut count) = (self.follower.unwrap_or_default(), *unread, 0);
        while let Some((record, rest)) = Record::take(bytes) {
            match record.body {
                Body::Checkpoint(_) => break,
                body @ Body::System { code: code::ABANDONED | code::METADATA, .. } => {
                    count += self.note(body, header)
                }
                body => count += u64::from(body.is_event()),
            }
            let body = follower.pass(record);
            follower.follow(&body);
            bytes = rest;
        }
        self.follower = self.follower.and(Some(follower));
        (*unread, *events) = (bytes, events.wrapping_add(count));
        let (record, rest) = Record::take(bytes)?;
        Some((Follower::at(&record)?, rest))
    }

    /// Goes on from `checkpoint`, and returns whether events are missing before it.
    fn restart(&mut self, mut checkpoint: Follower) -> bool {
        let new = &mut checkpoint.state;
        let is_after_gap = std::mem::take(&mut self.is_after_overwritten)
            | (std::mem::replace(&mut self.dropped, new.dropped) < new.dropped)
            | (new.context & Context::AFTER_GAP != 0);
        // A checkpoint may already show a change of task or depth whose own record is still to come. Taking it would
        // apply that change too early. So if nothing is missing, keep what the records so far say is running.
        if !std::mem::take(&mut self.has_abandoned)
            && !is_after_gap
            && let Some(Follower { state: old, .. }) = self.follower
            && (old.generation, old.context & !RUNNING) == (new.generation, new.context & !RUNNING)
        {
            new.context = old.context;
            if new.context & Context::IS_THREAD == 0 {
                new.task = old.task;
            }
        }
        self.follower = Some(checkpoint);
        is_after_gap
    }

    /// Takes what a record says of loss into its packet's `header`. Returns how many events it stands for.
    #[inline(always)]
    fn note(&mut self, body: Body, header: &mut Header) -> u64 {
        match body {
            Body::System { code: code::ABANDONED, detail, .. } => {
                self.has_abandoned = true;
                return detail.max(1).into();
            }
            Body::System { code: code::METADATA, detail, operand: Operand::Bytes(payload) } => {
                match (detail & !metadata::UNTIMED, payload.first_chunk()) {
                    (metadata::OVERWRITTEN, _) => self.is_after_overwritten = true,
                    (metadata::DROPPED, Some(&dropped)) => {
                        header.dropped = u64::from_le_bytes(dropped);
                        if header.dropped > self.dropped {
                            header.context |= Context::AFTER_GAP;
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        body.is_event().into()
    }
}
