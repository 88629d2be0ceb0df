//! The swap for cores and memories with no compare-and-swap. It is not lock-free.
//!
//! It masks interrupts round a short path, or round one load, compare and store. An NMI that lands
//! just there finds the section open and must leave the ring alone, so its event is counted as lost.

use super::{Section, Word};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

// A chip with two such cores, as the RP2040, takes a spinlock in its critical section. Only its own
// core writes to a ring, so the short paths have no need of that.
core::cfg_select! {
    any(armv6m, all(cortex_m, feature = "critical-section-single-core")) => { pub(super) use super::primask as own_core; }
    _ => { pub(super) use critical_section as own_core; }
}

/// Keeps every core's handlers from running meanwhile.
#[inline(always)]
fn exclusively<T>(work: impl FnOnce() -> T) -> T {
    // That feature's critical section records, and would do so inside a record, again at every try.
    if cfg!(all(cortex_m, feature = "critical-section-single-core")) {
        // SAFETY: it is released below, and nothing between unwinds.
        let state = unsafe { own_core::acquire() };
        let result = work();
        // SAFETY: as above.
        unsafe { own_core::release(state) };
        return result;
    }
    critical_section::with(|_| work())
}

impl Section {
    /// Whether this context has interrupted a swap. Another core's swap does not count.
    #[inline(always)]
    pub(crate) fn is_interrupted(&self) -> bool {
        exclusively(|| self.is_open())
    }

    /// An NMI may swap while the section is open, and leaves it open. If both swap one word, the
    /// context beneath then undoes the NMI's change, so callers ask first where that matters.
    #[inline(never)]
    pub(crate) fn swap_if(&self, word: &Word, old: u32, new: u32) -> bool {
        exclusively(|| {
            let was_open = self.open.load(Relaxed);
            self.set_open(1);
            let is_unchanged = word.load(Relaxed) == old;
            if is_unchanged {
                word.store(new, Relaxed);
            }
            self.set_open(was_open);
            is_unchanged
        })
    }

    /// Runs a whole short path masked, so it never loses a race and leaves no unfinished record.
    #[inline(always)]
    pub(crate) fn attempt(&self, short_path: impl FnOnce() -> bool) -> bool {
        // SAFETY: it is released below, and nothing between returns or unwinds. A closure for
        // `critical_section::with` might not be inlined, and would then hide the ring's constants.
        let state = unsafe { own_core::acquire() };
        let mut is_written = false;
        if !self.is_open() {
            self.set_open(1);
            is_written = short_path();
            self.set_open(0);
        }
        // SAFETY: as above.
        unsafe { own_core::release(state) };
        is_written
    }

    /// The one swap of an [`attempt`](Self::attempt), in which nothing else has run.
    #[inline(always)]
    pub(crate) fn reserve(&self, word: &Word, _: u32, new: u32) -> bool {
        word.store(new, Relaxed);
        true
    }

    #[inline(always)]
    fn set_open(&self, open: u8) {
        compiler_fence(SeqCst);
        self.open.store(open, Relaxed);
        compiler_fence(SeqCst);
    }
}
