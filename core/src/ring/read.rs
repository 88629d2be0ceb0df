//! Reading records. One reader owns the tail.

use super::Ring;
use super::header::{Checkpoint, FLAGS};
use super::slot::{BYTES_PER_SLOT, LAP_BITS, LAP_MASK, Label, PAYLOAD_SHIFT, STEP};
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

/// Room for a length byte and the longest payload.
pub(crate) type PayloadBuffer = [[u8; BYTES_PER_SLOT]; (MAX_PAYLOAD + 1) / BYTES_PER_SLOT];

impl Ring<'_> {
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

    /// Hands the slots before `tail` back to the writers.
    #[inline(always)]
    pub(crate) fn release(self, tail: u32, cursor: &Cursor) {
        self.header.cursor.store(Cursor { tail, ..*cursor });
        compiler_fence(Release);
        self.header.limit.store(tail.wrapping_add(self.usable()), Release);
    }

    /// The label and the second word at `position`, if both were written in its lap.
    #[inline(always)]
    pub(crate) fn read_slot(self, position: u32) -> Option<(Label, u32)> {
        let (slot, lap) = (self.slot(position), self.lap(position));
        let (first, second) = (slot.0[0].load(Relaxed) ^ lap, slot.0[1].load(Relaxed) ^ lap);
        ((first | second) & LAP_MASK == 0).then_some((Label(first), second >> LAP_BITS))
    }

    /// The payload of the record at `position`, if all of it is there.
    #[inline]
    pub(crate) fn read_payload(
        self,
        mut position: u32,
        buffer: &mut PayloadBuffer,
    ) -> Option<&[u8]> {
        let mut length = 0;
        for (index, bytes) in buffer.iter_mut().enumerate() {
            position = position.wrapping_add(STEP);
            let (label, second) = self.read_slot(position).filter(|(label, _)| label.is_more())?;
            let ([_, a, b, c], [d, e, f, _]) =
                (label.0.to_le_bytes(), (second >> PAYLOAD_SHIFT).to_le_bytes());
            *bytes = [a, b, c, d, e, f];
            if index == 0 {
                length = usize::from(a);
            }
            if length < (index + 1) * BYTES_PER_SLOT {
                break;
            }
        }
        buffer.as_flattened().get(1..length + 1)
    }
}
