//! The memory of a ring.

use super::header::Header;
use super::names::NameEntry;
use super::slot::Slot;
use super::{Ring, Shape};
use core::ptr::NonNull;

/// A header, `SLOTS` slots of 8 bytes and `NAMES` run-time names. All zeros is a valid value.
#[repr(C)]
pub struct Storage<const SLOTS: usize, const NAMES: usize, const OVERWRITES: bool = false> {
    header: Header,
    slots: [Slot; SLOTS],
    /// No writer touches it. It stops the drain's inner loop, which so needs no check of its own.
    end: Slot,
    names: [NameEntry; NAMES],
}

impl<const SLOTS: usize, const NAMES: usize, const OVERWRITES: bool>
    Storage<SLOTS, NAMES, OVERWRITES>
{
    /// A ring that has not started.
    #[cfg(not(loom))]
    pub const fn zeroed() -> Self {
        // SAFETY: every field is an atomic integer.
        unsafe { core::mem::zeroed() }
    }

    /// loom's atomics cannot be built in a constant.
    #[cfg(loom)]
    pub fn zeroed() -> Self {
        use core::array::from_fn;
        Self {
            header: Header::default(),
            slots: from_fn(|_| Slot::default()),
            end: Slot::default(),
            names: from_fn(|_| NameEntry::default()),
        }
    }

    /// The view that writers and the reader use.
    #[inline(always)]
    pub fn ring(&self) -> Ring<'_> {
        // The lap must fit above the index in the word of a hole.
        const { assert!(SLOTS.is_power_of_two() && SLOTS <= 1 << 22) };
        const { assert!(NAMES <= u16::MAX as usize, "a ring keeps at most 65,535 names") };
        let shape = Shape {
            slots_log2: SLOTS.ilog2() as u8,
            overwrites: OVERWRITES.into(),
            names: NAMES as u16,
        };
        // SAFETY: the pointer is to the whole of this storage, which has that shape.
        unsafe { Ring::new(NonNull::from_ref(self).cast(), shape) }
    }
}
