//! The port for cores and memories with no compare-and-swap. It is not lock-free.
//!
//! It masks interrupts round one load, compare and store. An NMI that lands just there finds the
//! section open and must leave the word alone, so its event is dropped and counted.

use super::{Section, Word};
use core::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

pub(crate) const MASKS: bool = true;

#[inline(always)]
pub(crate) fn acquire(word: &Word) -> u32 {
    word.load(Acquire)
}

/// With `MAY_NEST`, an NMI may swap while the section is open, and leaves it open. If both swap one word, its own
/// change can be undone.
#[inline(always)]
pub(crate) fn swap_if<const MAY_NEST: bool>(section: &Section, word: &Word, old: u32, new: u32) -> bool {
    critical_section::with(|_| {
        let was_open = if MAY_NEST { section.open.load(Relaxed) } else { 0 };
        section.open.store(1, Relaxed);
        compiler_fence(SeqCst);
        let unchanged = word.load(Relaxed) == old;
        if unchanged {
            word.store(new, Relaxed);
        }
        compiler_fence(SeqCst);
        section.open.store(was_open, Relaxed);
        unchanged
    })
}
