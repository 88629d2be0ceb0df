//! The portable port, and the one that loom checks.

use super::{Section, Word};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

pub(crate) const MASKS: bool = false;

#[inline(always)]
pub(crate) fn acquire(word: &Word) -> u32 {
    word.load(Acquire)
}

#[inline(always)]
pub(crate) fn swap_if<const MAY_NEST: bool>(_: &Section, word: &Word, old: u32, new: u32) -> bool {
    word.compare_exchange(old, new, AcqRel, Relaxed).is_ok()
}
