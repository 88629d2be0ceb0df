//! Reading records. One reader owns the tail.

use super::head::Head;
use super::slot::{BYTES_PER_SLOT, Label, STEP, Slot, form};
use super::{Checkpoint, Ring, SLOTS_OFFSET};
use bytemuck::{Pod, Zeroable};
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::compiler_fence;
use tracecore_wire::MAX_PAYLOAD;

/// What the reader knows at the tail. It lives in the ring, so that another reader can carry on.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct Cursor {
    /// Stored first. If it is not the ring's tail, the reader was stopped half-way.
    pub(crate) tail: u32,
    pub(crate) at: Checkpoint,
    /// The second word of the slot that stands for `at.ticks`, without its lap.
    pub(crate) stamp: u32,
    pub(crate) sequence: u32,
    pub(crate) events: u64,
    /// At how many beats the record at the tail has been found unfinished.
    pub(crate) stalled_beats: u32,
}

/// A copy of one record.
pub(crate) struct Record {
    pub(crate) label: Label,
    /// Its second word, without the lap.
    pub(crate) stamp: u32,
    /// The position of the record after it.
    pub(crate) next: u32,
    /// What follows its first slot, with a byte to spare.
    bytes: [u8; 1 + MAX_PAYLOAD + 1],
}

impl Record {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { label: Label::PADDING, stamp: 0, next: 0, bytes: [0; _] }
    }

    /// Empty unless its label has a length.
    #[inline(always)]
    pub(crate) fn payload(&self) -> &[u8] {
        let [length, bytes @ ..] = &self.bytes;
        let length = if self.label.has_length() { *length } else { 0 };
        bytes.get(..length.into()).unwrap_or_default()
    }

    /// Its id, or in the low half its number.
    #[inline(always)]
    pub(crate) fn id(&self) -> u64 {
        let [a, b, c, d, e, f, g, h, ..] = self.bytes;
        let id = u64::from_le_bytes([a, b, c, d, e, f, g, h]);
        if self.label.is_wide() { id } else { ((id << 16) as i64 >> 16) as u64 }
    }
}

impl Ring<'_> {
    #[inline(always)]
    pub(crate) fn tail(self) -> u32 {
        self.header().tail.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn head(self) -> u32 {
        Head(self.header().head.load(Relaxed)).position()
    }

    /// The positions that have been reserved and not read.
    #[inline(always)]
    pub(crate) fn backlog(self) -> u32 {
        self.head().wrapping_sub(self.tail())
    }

    #[inline(always)]
    pub(crate) fn cursor(self) -> Cursor {
        self.header().cursor.load()
    }

    /// The cursor with which to begin a packet. In `place`, since a move would link `memcpy`.
    #[inline]
    pub(crate) fn load_cursor(self, place: &mut MaybeUninit<Cursor>) -> &mut Cursor {
        let cursor = self.header().cursor.load_into(place);
        cursor.tail = self.tail();
        cursor
    }

    /// Hands the slots before the cursor's tail back to the writers.
    #[inline]
    pub(crate) fn release(self, cursor: &Cursor) {
        self.header().cursor.store(cursor);
        compiler_fence(Release);
        self.header().tail.store(cursor.tail, Release);
    }

    /// The label and the second word at `position`, if both were written in its lap.
    #[inline(always)]
    pub(crate) fn read_slot(self, position: u32) -> Option<(Label, u32)> {
        self.slot(position).read(self.lap(position))
    }

    /// The slot at `position`, and its lap. One that is unfinished in any lap follows the last.
    #[inline(always)]
    pub(crate) fn run_of_slots(self, position: u32) -> (*const Slot, u32) {
        // SAFETY: a storage has that slot, and the pointer may reach it.
        unsafe {
            let first = self.start.byte_add(SLOTS_OFFSET).cast::<Slot>();
            // Each time, since this may be a ring from a dump or from an earlier boot.
            let [even, odd] = &first.add(self.slots().len()).as_ref().0;
            even.store(0, Relaxed);
            odd.store(1, Relaxed);
            (first.add(self.index(position)).as_ptr(), self.lap(position))
        }
    }

    /// Fills `record` with the one at `position`. False unless all of it is there.
    #[inline(never)]
    pub(crate) fn read_record(self, mut position: u32, record: &mut Record) -> bool {
        let Some((label, stamp)) = self.read_slot(position) else { return false };
        let mut wanted = match label.form() {
            form::MORE => return false,
            form::ID | form::RUNS if label.is_wide() => size_of::<u64>(),
            _ if label.form() < form::ID || label == Label::PADDING => 0,
            _ => 1,
        };
        let mut copied = 0;
        loop {
            position = position.wrapping_add(STEP);
            if copied >= wanted {
                break;
            }
            let bytes = self.slot(position).read_more(self.lap(position));
            let place = record.bytes.get_mut(copied..).and_then(<[u8]>::first_chunk_mut::<7>);
            let (Some([first, second]), Some(place)) = (bytes, place) else { return false };
            // A word at a time. The next write covers each one's last byte.
            place[..4].copy_from_slice(&first.to_le_bytes());
            place[3..].copy_from_slice(&second.to_le_bytes());
            copied += BYTES_PER_SLOT;
            if label.has_length() {
                wanted = 1 + usize::from(record.bytes[0]);
            }
        }
        record.label = label;
        record.stamp = stamp;
        record.next = position;
        true
    }
}
