//! A 64-bit count in two 32-bit words, which any context may read or add to.
//!
//! The second word counts the halves that the first has passed, so its lowest bit repeats the
//! first's highest. Where those differ, a carry is still to come, and a reader adds it for itself.

use super::Ring;
use crate::arch::{self, Word};
use core::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
#[repr(C)]
pub(super) struct Counter {
    pub(super) low: Word,
    halves: Word,
}

impl Counter {
    #[inline(never)]
    pub(super) fn get(&self) -> u64 {
        let (halves, low) = self.load();
        u64::from(carried(halves, low) >> 1) << 32 | u64::from(low)
    }

    /// Something must call this at least once in 2^31 additions.
    #[inline(always)]
    pub(super) fn carry(&self, swap_if: impl Fn(&Word, u32, u32) -> bool) {
        let (halves, low) = self.load();
        if carried(halves, low) != halves {
            swap_if(&self.halves, halves, halves.wrapping_add(1));
        }
    }

    #[inline(always)]
    pub(super) fn increment(&self, swap_if: impl Fn(&Word, u32, u32) -> bool) {
        loop {
            let low = self.low.load(Relaxed);
            if swap_if(&self.low, low, low.wrapping_add(1)) {
                return self.carry(swap_if);
            }
        }
    }

    /// In this order, the halves can only be behind.
    #[inline(always)]
    fn load(&self) -> (u32, u32) {
        (arch::load_in_order(&self.halves), self.low.load(Relaxed))
    }
}

#[inline(always)]
fn carried(halves: u32, low: u32) -> u32 {
    halves.wrapping_add((halves ^ low >> 31) & 1)
}

impl Ring<'_> {
    #[inline(always)]
    pub(super) fn increment(self, counter: &Counter) {
        counter.increment(|word, old, new| self.swap_if(word, old, new));
    }
}
