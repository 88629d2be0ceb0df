//! Builds one packet: a header from the ring's cursor, what is due to repeat, then records.

use super::encoder::{PREAMBLE_BYTES, Stop, copy_records};
use super::frame::{Frame, PACKET_END, copy_bytes};
use crate::ring::Ring;
use crate::ring::read::{Cursor, Record};
use crate::ring::slot::Label;
use core::mem::MaybeUninit;
use tracecore_wire::frame::PREFIX_BYTES;
use tracecore_wire::metadata;
use tracecore_wire::{Context, MAX_PAYLOAD, VERSION, code, system_head};

/// The setup repeats once in so many packets.
const SETUP_EVERY: u32 = 16;
/// One run-time name repeats once in so many packets.
const NAME_EVERY: u32 = 4;
/// An unfinished record is abandoned at its second beat, so after at least one beat's time.
const BEATS_TO_ABANDON: u32 = 2;

/// With every field at its longest.
const HEADER_BYTES: usize = 63;
// A record that fitted no packet would hold up the ring for good.
const _: () = assert!(PREFIX_BYTES + HEADER_BYTES + PREAMBLE_BYTES + MAX_PAYLOAD <= PACKET_END);

/// How long the reader will wait for an unfinished record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    /// Until the ring is three quarters full. Waiting longer would lose more than that record.
    Full,
    /// The same, and another beat has passed.
    Beat,
    None,
}

/// Fills `frame` with the records at the tail of `ring`, which is not its head. False if the first
/// is unfinished, and may yet be finished.
#[inline(never)]
pub(super) fn send_records(frame: &mut Frame, ring: Ring, patience: Patience) -> bool {
    let mut place = MaybeUninit::uninit();
    let cursor = ring.load_cursor(&mut place);
    let (tail, mut describes) = (cursor.tail, cursor.sequence.is_multiple_of(SETUP_EVERY));
    let mut before_hole = ring.next_hole(tail).distance();
    if before_hole == 0 {
        cursor.tail = ring.pass_hole(tail);
    } else if let Some((Label::CHECKPOINT, _)) = ring.read_slot(tail) {
        describes |= take_checkpoint(ring, cursor);
    }
    if cursor.tail != tail {
        before_hole = ring.next_hole(cursor.tail).distance();
    }

    begin(frame, ring, cursor);
    if describes {
        describe(frame, ring);
    } else if cursor.sequence % NAME_EVERY == 1 {
        let turn = (cursor.sequence / NAME_EVERY) as usize;
        repeat_name(frame, ring, turn.checked_rem(ring.name_count()).unwrap_or(0));
    }
    let stop = copy_records(frame, ring, cursor, cursor.tail.wrapping_add(before_hole));
    if stop == Stop::Unfinished && cursor.tail == tail {
        cursor.stalled_beats += u32::from(patience == Patience::Beat);
        if patience != Patience::None
            && cursor.stalled_beats < BEATS_TO_ABANDON
            && ring.backlog() < ring.usable() / 4 * 3
        {
            frame.discard();
            ring.release(cursor);
            return false;
        }
        frame.put_varints(&[system_head(code::ABANDONED, 0).into(), 0]);
        cursor.events = cursor.events.wrapping_add(1);
        cursor.tail = ring.abandon(tail);
    }
    cursor.stalled_beats = 0;
    finish(frame, ring, cursor);
    true
}

/// Moves the cursor past the checkpoint at its tail, if that is finished. Returns whether the
/// packet should repeat the setup.
#[inline(never)]
fn take_checkpoint(ring: Ring, cursor: &mut Cursor) -> bool {
    let record = &mut Record::new();
    if !ring.read_record(cursor.tail, record) {
        return false;
    }
    let (generation, gap) = (cursor.at.generation, cursor.at.context & Context::AFTER_GAP);
    copy_bytes(record.payload(), bytemuck::bytes_of_mut(&mut cursor.at));
    cursor.at.context |= gap;
    cursor.tail = record.next;
    cursor.stamp = record.stamp;
    // On a quiet line there is room to spare, and sixteen packets take long.
    cursor.tail == ring.head() || generation != cursor.at.generation
}

/// Writes the fields of a [`PacketHeader`](tracecore_wire::PacketHeader).
#[inline]
pub(super) fn begin(frame: &mut Frame, ring: Ring, cursor: &Cursor) {
    let classes = u32::from(cursor.at.classes) << Context::CLASSES_OFF_SHIFT;
    frame.begin();
    frame.put_varints(&[
        VERSION.into(),
        ring.run().into(),
        ring.core().into(),
        cursor.sequence.into(),
        cursor.at.generation.into(),
        cursor.events,
        cursor.at.dropped(),
        cursor.at.ticks,
        (cursor.at.context & Context::ALL | classes).into(),
        cursor.at.task,
    ]);
}

#[inline(never)]
pub(super) fn describe(frame: &mut Frame, ring: Ring) {
    let mut place = MaybeUninit::uninit();
    let setup = ring.load_setup(&mut place);
    add_metadata(frame, metadata::SETUP, bytemuck::bytes_of(setup));
    let check = ring.clock_check();
    if check.0 != 0 {
        add_metadata(frame, metadata::CLOCK_CHECK, bytemuck::bytes_of(&check));
    }
    let ringless = ring.ringless();
    if ringless.events != 0 {
        add_metadata(frame, metadata::RINGLESS, bytemuck::bytes_of(&ringless));
    }
}

/// False if the name does not fit.
#[inline(always)]
pub(super) fn repeat_name(frame: &mut Frame, ring: Ring, index: usize) -> bool {
    ring.name(index).is_none_or(|name| add_metadata(frame, metadata::NAME_REPEATED, name.payload()))
}

/// False if it does not fit.
#[inline(never)]
pub(super) fn add_metadata(frame: &mut Frame, kind: u32, payload: &[u8]) -> bool {
    let fits = frame.has_room(4 + payload.len());
    if fits {
        frame.put_varints(&[system_head(code::METADATA, kind).into(), 0, payload.len() as u64]);
        frame.put_bytes(payload);
    }
    fits
}

#[inline]
pub(super) fn finish(frame: &mut Frame, ring: Ring, cursor: &mut Cursor) {
    frame.seal();
    cursor.at.context &= !Context::AFTER_GAP;
    cursor.sequence = cursor.sequence.wrapping_add(1);
    ring.release(cursor);
}
