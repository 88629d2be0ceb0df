//! The one switch between ways of changing a shared word. Every port defines the same names:
//!
//! - `acquire(word)`: a load that later accesses cannot overtake.
//! - `swap_if::<MAY_NEST>(section, word, old, new)`: compare-and-swap. It fails only if the word
//!   differs. Without `MAY_NEST`, the caller knows that it has not interrupted another.
//! - `MASKS`: whether `swap_if` is a masked section that an NMI can land in.

use core::sync::atomic::Ordering::Relaxed;
#[cfg(not(loom))]
pub(crate) use core::sync::atomic::{AtomicU8 as Byte, AtomicU32 as Word};
#[cfg(loom)]
pub(crate) use loom::sync::atomic::{AtomicU8 as Byte, AtomicU32 as Word};

core::cfg_select! {
    any(feature = "masking", not(target_has_atomic = "32")) => {
        mod masking;
        pub(crate) use masking::*;
    }
    cortex_m => {
        mod cortex_m;
        pub(crate) use cortex_m::*;
    }
    _ => {
        mod atomic;
        pub(crate) use atomic::*;
    }
}

/// Lets an NMI see that it has landed inside the masking port's `swap_if`.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Section {
    /// Written by `swap_if`, with interrupts masked.
    pub(crate) open: Byte,
}

impl Section {
    /// Whether this context has interrupted a swap. Another core's swap does not count.
    #[inline(always)]
    pub(crate) fn is_interrupted(&self) -> bool {
        core::cfg_select! {
            any(feature = "masking", not(target_has_atomic = "32")) => {
                critical_section::with(|_| self.open.load(Relaxed) != 0)
            }
            _ => false,
        }
    }
}

/// [`swap_if`] outside a ring, where nothing asks whether it has interrupted one.
#[cfg(feature = "callbacks")]
#[inline(always)]
pub(crate) fn swap_unwatched(word: &Word, old: u32, new: u32) -> bool {
    swap_if::<false>(&Section::default(), word, old, new)
}

/// Something that is handed out once.
#[derive(Default)]
pub(crate) struct Claim {
    section: Section,
    is_taken: Word,
}

impl Claim {
    /// True for the first caller alone.
    #[inline]
    pub(crate) fn take(&self) -> bool {
        !self.section.is_interrupted() && swap_if::<false>(&self.section, &self.is_taken, 0, 1)
    }

    #[inline]
    pub(crate) fn is_taken(&self) -> bool {
        self.is_taken.load(Relaxed) != 0
    }
}

/// Declares a static [`Claim`]. loom's atomics cannot be built in a constant.
macro_rules! claim {
    ($name:ident) => {
        #[cfg(not(loom))]
        // SAFETY: it is atomic integers.
        static $name: $crate::port::Claim = unsafe { core::mem::zeroed() };
        #[cfg(loom)]
        loom::lazy_static! { static ref $name: $crate::port::Claim = Default::default(); }
    };
}
pub(crate) use claim;
