//! Reading records. One reader owns the tail.

use super::Ring;
use super::header::{Checkpoint, FLAGS};
use super::slot::{BYTES_PER_SLOT, Label, PAYLOAD_SHIFT, STEP, Slot};
use crate::wire::MAX_PAYLOAD;
use bytemuck::{Pod, Zeroable};
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::compiler_fence;

/// What the reader knows at the tail. It lives in the ring, so that another reader can carry on.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct Cursor {
    /// Stored first. If it is not the ring's tail, the reader was stopped half-way.
    pub(crate) tail: u32,
    pub(crate) at: Checkpoint,
    /// The stamp that stands for `at.ticks`.
    pub(crate) stamp: u32,
    pub(crate) sequence: u32,
    pub(crate) events: u64,
}

impl<'a> Ring<'a> {
    #[inline(always)]
    pub(crate) fn tail(self) -> u32 {
        self.header.limit.load(Relaxed).wrapping_sub(self.usable())
    }

    #[inline(always)]
    pub(crate) fn head(self) -> u32 {
        self.header.head.load(Relaxed) & !FLAGS
    }

    #[inline(always)]
    pub(crate) fn cursor(self) -> Cursor {
        self.header.cursor.load()
    }

    /// The cursor with which to begin a packet. In place, since a move would link `memcpy`.
    #[inline(always)]
    pub(crate) fn load_cursor(self, cursor: &mut Cursor) {
        self.header.cursor.load_into(cursor);
        cursor.tail = self.tail();
    }

    /// Hands the slots before the cursor's tail back to the writers.
    #[inline(always)]
    pub(crate) fn release(self, cursor: &Cursor) {
        self.header.cursor.store(cursor);
        compiler_fence(Release);
        self.header.limit.store(cursor.tail.wrapping_add(self.usable()), Release);
    }

    /// The label and the second word at `position`, if both were written in its lap.
    #[inline(always)]
    pub(crate) fn read_slot(self, position: u32) -> Option<(Label, u32)> {
        self.slot(position).read(self.lap(position))
    }

    /// The slots from `position` to the end of the ring, and their lap.
    #[inline(always)]
    pub(crate) fn rest_of_lap(self, position: u32) -> (&'a [Slot], u32) {
        (self.slots.get(self.index(position)..).unwrap_or_default(), self.lap(position))
    }

    /// The length of the payload of the record at `position`, if its first slot is there.
    #[inline(always)]
    pub(crate) fn payload_length(self, position: u32) -> Option<usize> {
        let (label, _) = self.read_slot(position.wrapping_add(STEP))?;
        Some((label.0 >> 8) as u8 as usize)
    }

    /// Copies the payload of the record at `position` over the start of `bytes`, as far as that goes.
    /// Returns the next record's position, if all of this one is there.
    #[inline]
    pub(crate) fn read_payload(self, mut position: u32, bytes: &mut [u8]) -> Option<u32> {
        // The length itself comes before byte 0.
        let (mut index, mut length) = (usize::MAX, 0);
        loop {
            position = position.wrapping_add(STEP);
            let (label, second) = self.read_slot(position).filter(|(label, _)| label.is_more())?;
            let mut six = u64::from(label.0 >> 8) | u64::from(second >> PAYLOAD_SHIFT) << 24;
            for _ in 0..BYTES_PER_SLOT {
                if let Some(byte) = bytes.get_mut(index) {
                    *byte = six as u8;
                }
                if index == usize::MAX {
                    length = six as u8 as usize;
                }
                (index, six) = (index.wrapping_add(1), six >> 8);
                if index == length {
                    return (length <= MAX_PAYLOAD).then_some(position.wrapping_add(STEP));
                }
            }
        }
    }
}
