//! Compare-and-swap for cores and memories that have no such instruction. It is not lock-free.
//!
//! It masks interrupts round a whole short path, or round one load, compare and store, and marks the `Section` as
//! open meanwhile. Masking does not stop an NMI. One that finds the section open must leave the ring alone, since
//! the interrupted store would overwrite its change. So its event is counted as lost.

use super::{Section, Word};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

// `own_core` masks the interrupts of the running core, by PRIMASK where it can. On a chip with two cores, such as
// the RP2040, `critical_section` takes a spinlock as well. The short paths have no need of that, since only a
// ring's own core writes records to it.
core::cfg_select! {
    any(armv6m, all(cortex_m, feature = "critical-section-single-core")) => { pub(super) use super::primask as own_core; }
    _ => { pub(super) use critical_section as own_core; }
}

/// Runs `work` in a critical section that excludes the other cores as well as this core's handlers.
#[inline(always)]
fn exclusively<T>(work: impl FnOnce() -> T) -> T {
    // With this feature, `critical_section::with` itself records that interrupts go off. That record would move the
    // head just before each swap of the head, so the swap would fail at every try. Use PRIMASK directly.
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

    /// Compare-and-swap. It fails only if the word differs.
    ///
    /// An NMI may call this while the section is open, and leaves it open. If the interrupted swap is of the same
    /// word, its store may then overwrite the NMI's change. Where that matters, callers check `is_interrupted`
    /// first.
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

    /// The one swap of an [`attempt`](Self::attempt). Interrupts have been masked since the head was loaded, so it
    /// cannot have changed, and a plain store is enough.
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
