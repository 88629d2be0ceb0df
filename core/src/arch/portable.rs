//! Any other architecture, and the code that loom checks.

use super::Word;
use core::sync::atomic::Ordering::Acquire;

pub(crate) const IS_SHORT_OF_FLASH: bool = false;

#[inline(always)]
pub(crate) fn load_in_order(word: &Word) -> u32 {
    word.load(Acquire)
}

#[cfg(not(masking))]
#[inline(always)]
pub(super) fn compare_exchange(word: &Word, old: u32, new: u32) -> bool {
    use core::sync::atomic::Ordering::{AcqRel, Relaxed};
    word.compare_exchange(old, new, AcqRel, Relaxed).is_ok()
}
