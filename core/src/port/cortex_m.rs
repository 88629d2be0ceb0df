//! Cortex-M: the portable port, less what one core does not need.
//!
//! Only its own core writes to a ring, and a core sees its own accesses in order, so there are no
//! barriers. A drain on another core is safe too: Arm never makes a store visible before the
//! branch on the drain's limit that leads to it.

use super::{Section, Word};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

pub(crate) const MASKS: bool = false;

#[inline(always)]
pub(crate) fn acquire(word: &Word) -> u32 {
    let value = word.load(Relaxed);
    compiler_fence(SeqCst);
    value
}

#[inline(always)]
pub(crate) fn swap_if<const MAY_NEST: bool>(_: &Section, word: &Word, old: u32, new: u32) -> bool {
    compiler_fence(SeqCst);
    let swapped = word.compare_exchange(old, new, Relaxed, Relaxed).is_ok();
    compiler_fence(SeqCst);
    swapped
}
