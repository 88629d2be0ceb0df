//! Builds one packet: a header from the ring's cursor, what is due to repeat, then records.

use super::frame::{CAPACITY, Frame};
use crate::clock::epoch::STAMP_BITS;
use crate::ring::Ring;
use crate::ring::header::Checkpoint;
use crate::ring::read::{Cursor, PayloadBuffer};
use crate::ring::slot::{Label, STEP, size_with_payload};
use crate::wire::{CRC_BYTES, FRAME_PREFIX_BYTES, MAX_PAYLOAD};
use crate::wire::{Context, PacketHeader, VERSION, change, class, code};
use bytemuck::Zeroable;
use core::sync::atomic::Ordering::Relaxed;

/// The setup repeats once in so many packets.
const SETUP_EVERY: u32 = 16;
/// One run-time name repeats once in so many packets.
const NAME_EVERY: u32 = 4;

/// The longest head and time of a record: varints of 20 and 26 bits.
const EDGE_BYTES: usize = 7;
/// The same with a length, or with a change of context.
const PREAMBLE_BYTES: usize = EDGE_BYTES + 2;

/// With every field at its longest.
const HEADER_BYTES: usize = 56;
// A record that fitted no packet would hold up the ring for good.
const _: () = assert!(
    FRAME_PREFIX_BYTES + HEADER_BYTES + PREAMBLE_BYTES + MAX_PAYLOAD + CRC_BYTES <= CAPACITY
);

const STAMP_MASK: u32 = (1 << STAMP_BITS) - 1;
const TAG_MASK: u32 = (1 << 20) - 1;

pub(crate) struct Packet<'a> {
    frame: &'a mut Frame,
    ring: Ring<'a>,
    pub(super) cursor: Cursor,
    tail: u32,
}

impl<'a> Packet<'a> {
    /// Fills `frame` with the records at the tail of `ring`. False if the first is unfinished.
    #[inline(never)]
    pub(crate) fn send_records(frame: &'a mut Frame, ring: Ring<'a>) -> bool {
        let mut packet = Self::at_tail(frame, ring);
        let mut buffer = PayloadBuffer::zeroed();
        let Some((label, stamp)) = ring.read_slot(packet.tail) else { return false };
        let mut describe = packet.cursor.sequence.is_multiple_of(SETUP_EVERY);
        if label.has_payload() {
            let Some(payload) = ring.read_payload(packet.tail, &mut buffer) else { return false };
            if label == Label::system(code::CHECKPOINT) {
                let Checkpoint { generation, context, .. } = packet.cursor.at;
                overlay(bytemuck::bytes_of_mut(&mut packet.cursor.at), payload);
                packet.cursor.at.context |= context & Context::AFTER_GAP;
                packet.cursor.stamp = stamp;
                packet.tail = packet.tail.wrapping_add(size_with_payload(payload.len()));
                // On a quiet line there is room to spare, and sixteen packets take long.
                describe |= packet.tail == ring.head() || generation != packet.cursor.at.generation;
            }
        }
        packet.write_header();
        if describe {
            packet.describe();
        } else if packet.cursor.sequence % NAME_EVERY == 1 {
            let turn = (packet.cursor.sequence / NAME_EVERY) as usize;
            packet.repeat_name(turn.checked_rem(ring.names.len()).unwrap_or(0));
        }
        packet.write_records(&mut buffer);
        packet.finish();
        true
    }

    #[inline(always)]
    pub(super) fn at_tail(frame: &'a mut Frame, ring: Ring<'a>) -> Self {
        Self { frame, ring, cursor: ring.cursor(), tail: ring.tail() }
    }

    pub(super) fn write_header(&mut self) {
        let Cursor { at, sequence, events, .. } = self.cursor;
        let header = PacketHeader {
            version: VERSION,
            run: self.ring.header.run.load(Relaxed),
            core: self.ring.header.core.load(Relaxed),
            sequence,
            generation: at.generation,
            events,
            dropped: at.dropped,
            ticks: at.ticks,
            context: at.context & Context::ALL,
            task: at.task,
        };
        self.frame.begin();
        // A frame takes any byte, and the longest header leaves room for a setup.
        let _ = postcard::serialize_with_flavor(&header, &mut *self.frame);
        self.cursor.at.context &= !Context::AFTER_GAP;
    }

    pub(super) fn describe(&mut self) {
        self.add_metadata(code::SETUP, bytemuck::bytes_of(&self.ring.setup()));
    }

    /// False if the name does not fit.
    #[inline(always)]
    pub(super) fn repeat_name(&mut self, index: usize) -> bool {
        let name = self.ring.names.get(index).and_then(|entry| entry.read());
        name.is_none_or(|name| self.add_metadata(code::NAME, name.payload()))
    }

    /// False if it does not fit.
    pub(super) fn add_metadata(&mut self, code: u32, payload: &[u8]) -> bool {
        self.add(code << 2 | class::SYSTEM, 0, payload.len() as u32, payload)
    }

    pub(super) fn finish(&mut self) {
        self.frame.seal();
        self.cursor.sequence = self.cursor.sequence.wrapping_add(1);
        self.ring.release(self.tail, &self.cursor);
    }

    /// Copies records until the packet is full, one is unfinished, or a checkpoint begins the next.
    #[inline(always)]
    fn write_records(&mut self, buffer: &mut PayloadBuffer) {
        let (ring, site_base) = (self.ring, self.cursor.at.context >> 12);
        let (mut tail, mut last_stamp, mut events) = (self.tail, self.cursor.stamp, 0u32);
        while self.frame.room() >= EDGE_BYTES {
            let Some((label, stamp)) = ring.read_slot(tail) else { break };
            let tag = label.operand().wrapping_sub(site_base) & TAG_MASK;
            let delta = stamp.wrapping_sub(last_stamp) & STAMP_MASK;
            if label.is_bare_edge() {
                self.frame.push_varint(tag);
                self.frame.push_varint(delta);
                tail = tail.wrapping_add(STEP);
                events += 1;
            } else {
                let Some(size) = self.write_uncommon(tail, label, tag, delta, buffer) else {
                    break;
                };
                tail = tail.wrapping_add(size);
                events += u32::from(label.is_event());
            }
            last_stamp = stamp;
        }
        // No checkpoint came between, so all these stamps lie in one slice of time.
        let elapsed = last_stamp.wrapping_sub(self.cursor.stamp) & STAMP_MASK;
        self.cursor.at.ticks = self.cursor.at.ticks.wrapping_add(elapsed.into());
        self.cursor.events += u64::from(events);
        (self.tail, self.cursor.stamp) = (tail, last_stamp);
    }

    /// Writes any record but a bare edge, and follows the running context. Returns its size in the ring.
    #[inline(never)]
    fn write_uncommon(
        &mut self,
        position: u32,
        label: Label,
        tag: u32,
        delta: u32,
        buffer: &mut PayloadBuffer,
    ) -> Option<u32> {
        let (payload, size) = if label.has_payload() {
            let payload = self.ring.read_payload(position, buffer)?;
            (payload, size_with_payload(payload.len()))
        } else {
            (&[][..], STEP)
        };
        let (operand, length) = (label.operand(), payload.len() as u32);
        let mut context = self.cursor.at.context;
        let (head, detail) = if let Some(depth) = label.depth() {
            context = context & !Context::DEPTH | depth;
            if operand & 3 == change::IDLE {
                context =
                    context & !Context::IDLE | if operand >> 2 == 0 { 0 } else { Context::IDLE };
            }
            let operand = if operand & 3 == change::ENTER_SITE { tag } else { operand };
            (code::CONTEXT << 2 | class::SYSTEM, operand << 4 | depth)
        } else if !label.is_system() {
            (tag & !3 | class::SITE, length << 2 | tag & 3)
        } else if operand == code::CHECKPOINT {
            return None;
        } else {
            (operand << 2 | class::SYSTEM, length)
        };
        self.add(head, delta, detail, payload).then_some(())?;
        if label == Label::system(code::TASK_SWITCH) {
            let mut task = [0; 8];
            overlay(&mut task, payload);
            self.cursor.at.task = u64::from_le_bytes(task);
            context &= !Context::IDLE;
        } else if let ([depth, ..], true) = (payload, label == Label::system(code::TASK_ENTER)) {
            context = context & !Context::DEPTH | u32::from(*depth);
        }
        self.cursor.at.context = context;
        Some(size)
    }

    #[inline(never)]
    fn add(&mut self, head: u32, delta: u32, detail: u32, payload: &[u8]) -> bool {
        let fits = self.frame.room() >= PREAMBLE_BYTES + payload.len();
        if fits {
            [head, delta, detail].iter().for_each(|&varint| self.frame.push_varint(varint));
            self.frame.extend(payload);
        }
        fits
    }
}

/// Copies `source` over the start of `destination`.
#[inline]
fn overlay(destination: &mut [u8], source: &[u8]) {
    destination.iter_mut().zip(source).for_each(|(old, new)| *old = *new);
}
