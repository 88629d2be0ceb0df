//! The one switch between ways of changing a shared word. Every port defines the same names:
//!
//! - `acquire(word)`: a load that later accesses cannot overtake.
//! - `swap_if(section, word, old, new)`: compare-and-swap. It fails only if the word differs.
//! - `MASKS`: whether `swap_if` is a masked section that an NMI can land in.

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

#[cfg(all(feature = "hal", feature = "callbacks"))]
impl Section {
    pub(crate) const fn new() -> Self {
        Self { open: Byte::new(0) }
    }
}
