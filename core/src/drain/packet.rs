//! Builds one packet: a header from the ring's cursor, what is due to repeat, then records.

use super::frame::{EDGE_BYTES, Frame, PACKET_END};
use crate::clock::epoch::STAMP_BITS;
use crate::ring::Ring;
use crate::ring::read::Cursor;
use crate::ring::slot::{Label, STEP};
use crate::wire::{Context, Setup, VERSION, change, class, code};
use crate::wire::{FRAME_PREFIX_BYTES, MAX_PAYLOAD};
use bytemuck::Zeroable;
use core::sync::atomic::Ordering::Relaxed;

/// The setup repeats once in so many packets.
const SETUP_EVERY: u32 = 16;
/// One run-time name repeats once in so many packets.
const NAME_EVERY: u32 = 4;

/// The longest head, time and detail of a record.
const PREAMBLE_BYTES: usize = EDGE_BYTES + 2;

/// With every field at its longest.
const HEADER_BYTES: usize = 58;
// A record that fitted no packet would hold up the ring for good.
const _: () =
    assert!(FRAME_PREFIX_BYTES + HEADER_BYTES + PREAMBLE_BYTES + MAX_PAYLOAD <= PACKET_END);

const STAMP_MASK: u32 = (1 << STAMP_BITS) - 1;
const TAG_MASK: u32 = (1 << 20) - 1;

pub(crate) struct Packet<'a> {
    frame: &'a mut Frame,
    /// Where in the frame the next byte goes.
    end: usize,
    ring: Ring<'a>,
    cursor: &'a mut Cursor,
}

impl<'a> Packet<'a> {
    /// Fills `frame` with the records at the tail of `ring`. False if the first is unfinished.
    #[inline]
    pub(crate) fn send_records(frame: &mut Frame, ring: Ring) -> bool {
        let cursor = &mut Cursor::zeroed();
        // Not `load_cursor`: with the tail stored later, each packet takes fewer instructions.
        ring.header.cursor.load_into(cursor);
        let tail = ring.tail();
        let Some((label, stamp)) = ring.read_slot(tail) else { return false };
        let mut describe = cursor.sequence.is_multiple_of(SETUP_EVERY);
        cursor.tail = tail;
        if label.has_payload() {
            let (generation, gap) = (cursor.at.generation, cursor.at.context & Context::AFTER_GAP);
            let is_checkpoint = label == Label::system(code::CHECKPOINT);
            let bytes =
                if is_checkpoint { bytemuck::bytes_of_mut(&mut cursor.at) } else { &mut [] };
            let Some(next) = ring.read_payload(tail, bytes) else { return false };
            if is_checkpoint {
                cursor.at.context |= gap;
                (cursor.tail, cursor.stamp) = (next, stamp);
                // On a quiet line there is room to spare, and sixteen packets take long.
                describe |= next == ring.head() || generation != cursor.at.generation;
            }
        }
        let mut packet = Packet::begin(frame, ring, cursor);
        if describe {
            packet.describe();
        } else if packet.cursor.sequence % NAME_EVERY == 1 {
            let turn = (packet.cursor.sequence / NAME_EVERY) as usize;
            packet.repeat_name(turn.checked_rem(ring.names.len()).unwrap_or(0));
        }
        packet.write_records();
        packet.finish();
        true
    }

    /// Writes the fields of a [`PacketHeader`](crate::wire::PacketHeader).
    #[inline(always)]
    pub(super) fn begin(frame: &'a mut Frame, ring: Ring<'a>, cursor: &'a mut Cursor) -> Self {
        let Cursor { at, sequence, events, .. } = *cursor;
        let (run, core) = (ring.header.run.load(Relaxed), ring.header.core.load(Relaxed));
        let fields = [
            VERSION.into(),
            run.into(),
            core.into(),
            sequence.into(),
            at.generation.into(),
            events,
            at.dropped.into(),
            at.ticks,
            (at.context & Context::ALL).into(),
            at.task,
        ];
        let end = frame.put_varints(FRAME_PREFIX_BYTES, &fields);
        cursor.at.context &= !Context::AFTER_GAP;
        Self { frame, end, ring, cursor }
    }

    #[inline(always)]
    pub(super) fn describe(&mut self) {
        let setup = &mut Setup::zeroed();
        self.ring.load_setup(setup);
        self.add_metadata(code::SETUP, bytemuck::bytes_of(setup));
    }

    /// False if the name does not fit.
    #[inline(always)]
    pub(super) fn repeat_name(&mut self, index: usize) -> bool {
        let name = self.ring.names.get(index).and_then(|entry| entry.read());
        name.is_none_or(|name| self.add_metadata(code::NAME, name.payload()))
    }

    /// False if it does not fit.
    #[inline(always)]
    pub(super) fn add_metadata(&mut self, code: u32, payload: &[u8]) -> bool {
        let length = payload.len();
        let varints = [code << 2 | class::SYSTEM, 0, length as u32];
        let Some(start) = preamble(self.frame, self.end, varints, length) else { return false };
        self.end = self.frame.put_bytes(start, payload);
        true
    }

    #[inline(always)]
    pub(super) fn finish(self) {
        self.frame.seal(self.end);
        self.cursor.sequence = self.cursor.sequence.wrapping_add(1);
        self.ring.release(self.cursor);
    }

    /// Copies records until the packet is full, one is unfinished, or a checkpoint begins the next.
    #[inline(always)]
    fn write_records(&mut self) {
        let mut place = Place { end: self.end, tail: self.cursor.tail, stamp: self.cursor.stamp };
        let (site_base, mut events) = (self.cursor.at.context >> 12, 0u32);
        loop {
            if !cfg!(built_for_size) {
                let before = place.tail;
                place.write_edges(self.frame, self.ring, site_base);
                events += place.tail.wrapping_sub(before) / STEP;
            }
            self.end = place.end;
            let Some((label, stamp)) = self.ring.read_slot(place.tail) else { break };
            let (tag, delta) = place.tag_and_delta(label, stamp, site_base);
            let Some(tail) = self.write_record(place.tail, label, tag, delta) else { break };
            place = Place { end: self.end, tail, stamp };
            events += u32::from(label.is_event());
        }
        // No checkpoint came between, so all these stamps lie in one slice of time, and a smaller one
        // is a step back.
        let elapsed = place.stamp.wrapping_sub(self.cursor.stamp) as i32;
        self.cursor.at.ticks = self.cursor.at.ticks.wrapping_add_signed(elapsed.into());
        self.cursor.events = self.cursor.events.wrapping_add(events.into());
        (self.cursor.tail, self.cursor.stamp) = (place.tail, place.stamp);
    }

    /// Writes any record, and follows the running context. Returns the next position.
    #[inline(always)]
    fn write_record(&mut self, position: u32, label: Label, tag: u32, delta: u32) -> Option<u32> {
        if label.is_bare_edge() {
            self.end = self.frame.put_edge(self.end, tag, delta)?;
            return Some(position.wrapping_add(STEP));
        }
        let length = if label.has_payload() { self.ring.payload_length(position)? } else { 0 };
        let (operand, mut context) = (label.operand(), self.cursor.at.context);
        let (head, detail) = if let Some(depth) = label.depth() {
            context = context & !Context::DEPTH | depth;
            if operand & 3 == change::IDLE {
                context =
                    context & !Context::IDLE | if operand >> 2 == 0 { 0 } else { Context::IDLE };
            }
            let operand = if operand & 3 == change::ENTER_SITE { tag } else { operand };
            (code::CONTEXT << 2 | class::SYSTEM, operand << 4 | depth)
        } else if !label.is_system() {
            (tag & !3 | class::SITE, (length as u32) << 2 | tag & 3)
        } else if operand == code::CHECKPOINT {
            return None;
        } else {
            (operand << 2 | class::SYSTEM, length as u32)
        };
        let start = preamble(self.frame, self.end, [head, delta, detail], length)?;
        let payload = self.frame.bytes.get_mut(start..start + length)?;
        let next = if label.has_payload() {
            self.ring.read_payload(position, payload)?
        } else {
            position.wrapping_add(STEP)
        };
        if label == Label::system(code::TASK_SWITCH) {
            self.cursor.at.task =
                payload.iter().rfold(0, |task, &byte| task << 8 | u64::from(byte));
            context &= !Context::IDLE;
        } else if let ([depth, ..], true) = (payload, label == Label::system(code::TASK_ENTER)) {
            context = context & !Context::DEPTH | u32::from(*depth);
        }
        (self.end, self.cursor.at.context) = (start + length, context);
        Some(next)
    }
}

/// How far the copying has come, in the frame, in the ring and in time.
struct Place {
    end: usize,
    tail: u32,
    stamp: u32,
}

impl Place {
    /// A loop for the commonest records alone, small enough to stay in registers.
    #[inline(never)]
    fn write_edges(&mut self, frame: &mut Frame, ring: Ring, site_base: u32) {
        let (slots, lap) = ring.rest_of_lap(self.tail);
        let mut place = Self { ..*self };
        for slot in slots {
            let Some((label, stamp)) = slot.read(lap).filter(|(label, _)| label.is_bare_edge())
            else {
                break;
            };
            let (tag, delta) = place.tag_and_delta(label, stamp, site_base);
            let Some(end) = frame.put_edge(place.end, tag, delta) else { break };
            place = Self { end, tail: place.tail.wrapping_add(STEP), stamp };
        }
        *self = place;
    }

    #[inline(always)]
    fn tag_and_delta(&self, label: Label, stamp: u32, site_base: u32) -> (u32, u32) {
        (
            label.operand().wrapping_sub(site_base) & TAG_MASK,
            stamp.wrapping_sub(self.stamp) & STAMP_MASK,
        )
    }
}

/// Writes a record's head, time and detail at `at`. Returns where its payload goes, if that fits.
#[inline]
fn preamble(frame: &mut Frame, at: usize, varints: [u32; 3], length: usize) -> Option<usize> {
    (at + PREAMBLE_BYTES + length <= PACKET_END)
        .then(|| varints.iter().fold(at, |at, &varint| frame.put_short_varint(at, varint)))
}
