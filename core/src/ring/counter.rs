//! A 64-bit count in two 32-bit words, which any context may read or add to.
//!
//! The second word counts the halves that the first has passed, so its lowest bit repeats the
//! first's highest. Where those differ, a carry is still to come, and a reader adds it for itself.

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
        // In this order, the halves can only be behind.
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
