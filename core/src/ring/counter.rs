//! A 64-bit count in two 32-bit words, which any context may read or add to.
//!
//! The two words cannot be changed at once, so they overlap by one bit. `low` holds bits 0 to 31 of the count, and
//! `halves` holds the bits from 31 up:
//!
//! ```text
//! count       halves  low
//! 2^31 - 1    0       0x7FFF_FFFF
//! 2^31        0       0x8000_0000    the two copies of bit 31 differ, so a carry is pending
//! 2^31 + 1    1       0x8000_0001    the next increment has made the carry
//! ```
//!
//! A reader that sees a pending carry adds it for itself, so nobody waits for a writer that was preempted.

use super::Ring;
use crate::arch::{self, Word};
use core::sync::atomic::Ordering::Relaxed;
use tracecore_wire::ring::long_count;

#[derive(Default)]
#[repr(C)]
pub(super) struct Counter {
    low: Word,
    halves: Word,
}

impl Counter {
    #[inline]
    pub(super) fn get(&self) -> u64 {
        // Load `halves` first. If an increment comes in between, `halves` is then behind `low`, as with any pending
        // carry.
        let halves = arch::load_in_order(&self.halves);
        long_count(self.low.load(Relaxed), halves)
    }

    #[inline(always)]
    pub(super) fn increment(&self, swap_if: impl Fn(&Word, u32, u32) -> bool) {
        loop {
            let (halves, low) = (arch::load_in_order(&self.halves), self.low.load(Relaxed));
            if (halves ^ low >> 31) & 1 != 0 {
                swap_if(&self.halves, halves, halves.wrapping_add(1));
            }
            if swap_if(&self.low, low, low.wrapping_add(1)) {
                return;
            }
        }
    }
}

impl Ring<'_> {
    #[inline(always)]
    pub(super) fn increment(self, counter: &Counter) {
        counter.increment(|word, old, new| self.swap_if(word, old, new));
    }
}
