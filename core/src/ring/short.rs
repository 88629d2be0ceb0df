//! The short paths: one attempt at a record of one or two slots.
//!
//! They ask only whether the head is below the limit, and whether the count lies in the slice of
//! time that the ring has announced. The general path has put all else into that limit: the room,
//! the end of the lap, the next hole and a flight recorder's next checkpoint.

use super::slot::{Label, STEP, Slot, form};
use super::{OwnClock, Ring};
use crate::arch;
use crate::clock::epoch::{self, Slicing};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

impl Ring<'_> {
    /// Writes a record of one slot, or returns false.
    #[inline(always)]
    pub(crate) fn try_write(self, clock: &impl OwnClock, label: Label) -> bool {
        self.header().section.attempt(
            #[inline(always)]
            || self.try_fill(clock, label, None),
        )
    }

    /// Writes a record with the low six bytes of `number`, or returns false.
    #[inline(always)]
    pub(crate) fn try_write_number(self, clock: &impl OwnClock, label: Label, number: u64) -> bool {
        self.header().section.attempt(
            #[inline(always)]
            || self.try_fill(clock, label, Some(number)),
        )
    }

    #[inline(always)]
    fn try_fill(self, clock: &impl OwnClock, label: Label, number: Option<u64>) -> bool {
        let header = self.header();
        let head = arch::load_in_order(&header.head);
        // A ring that has not started has a limit of 0, so its clock is not read.
        if head >= arch::load_in_order(&header.limit) {
            return false;
        }
        let Some(count) = clock.count() else { return false };
        // The epoch is read second: if it is still current now, it was when the clock was read.
        compiler_fence(SeqCst);
        if !Slicing::of(&clock.spec()).is_announced(arch::load_in_order(&header.epoch), count) {
            return false;
        }
        let size = if number.is_some() { 2 * STEP } else { STEP };
        // An open head is half its position.
        if !header.section.commit(&header.head, head, head + size / 2) {
            return false;
        }

        let (position, index_bits) = (head << 1, u32::from(self.shape().slots_log2));
        let lap = head >> (index_bits + 3);
        // The head counts bytes of slots, so its low bits are the first slot's offset.
        let above = usize::BITS - index_bits - 3;
        let offset = arch::opaque((head as i32 as usize) << above) >> above;
        // Only under loom has a slot another size.
        let offset = offset * (size_of::<Slot>() / 8);
        if self.overwrites() {
            self.count_short_event();
        }
        let store = |slot: usize, word: usize, value: u32| {
            // SAFETY: the limit keeps both slots inside one lap, and so inside the slice.
            let word = &unsafe { &*self.slots().as_ptr().byte_add(offset).add(slot) }.0[word];
            // With interrupts masked, no other writer can have lapped this one.
            if self.overwrites() && !arch::MASKS {
                self.store_unless_lapped(word, position, value);
            } else {
                word.store(value, Relaxed);
            }
        };
        store(0, 0, label.0.wrapping_add(lap));
        store(0, 1, (epoch::stamp(count) as u32).wrapping_add(lap));
        if let Some(number) = number {
            let mark = arch::opaque((lap + form::MORE) as usize) as u32;
            store(1, 0, ((number as u32) << 8).wrapping_add(mark));
            store(1, 1, (((number >> 24) as u32) << 8).wrapping_add(mark));
        }
        true
    }

    /// Until the general path next sets the limit.
    #[inline(always)]
    pub(super) fn stop_short_paths(self) {
        self.header().limit.store(0, Relaxed);
    }
}
