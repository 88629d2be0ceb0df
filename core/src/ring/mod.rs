//! One core's ring: many writers that preempt each other, and one reader.
//!
//! A writer loads the head, checks for room, reads the clock and swaps the head, so ring order is
//! time order. Then it fills its slots. Every word carries the lap that it was written in, so a
//! reader knows a finished record without any barrier, and nobody clears a slot. No writer waits
//! for another, and the reader gives up on a record that stays unfinished: see [`holes`].
//!
//! No other folder touches a ring's header.

pub(crate) mod burst;
mod context;
mod counter;
mod head;
mod header;
mod holes;
#[cfg(all(feature = "std", not(loom)))]
pub(crate) mod image;
mod loss;
pub(crate) mod names;
mod overwrite;
pub(crate) mod read;
mod setup;
mod short;
pub(crate) mod slot;
mod storage;
pub(crate) mod switches;
mod words;
mod write;

#[cfg(all(test, loom))]
mod loom_tests;

pub(crate) use context::Checkpoint;
pub(crate) use header::Reader;
#[cfg(all(cortex_m_mainline, not(masking)))]
pub use header::layout;
pub use storage::Storage;
pub(crate) use write::{Outcome, OwnClock};

use bytemuck::{Pod, Zeroable};
use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::slice;
use header::Header;
use names::NameEntry;
use slot::{STEP, Slot};

/// What is kept back for a fault: a full checkpoint, and ten slots.
const RESERVE: u32 = 17 * STEP;

/// A view of one ring: its header, and after that its slots and its names.
///
/// It is two scalars, so the compiler carries a recorder's constants even into functions that it
/// does not inline.
#[derive(Clone, Copy)]
pub struct Ring<'a> {
    start: NonNull<Header>,
    /// A [`Shape`].
    shape: u32,
    memory: PhantomData<&'a Header>,
}

// SAFETY: it is a shared reference to atomics.
unsafe impl Send for Ring<'_> {}
// SAFETY: as above.
unsafe impl Sync for Ring<'_> {}

/// The sizes of a ring.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Shape {
    slots_log2: u8,
    overwrites: u8,
    names: u16,
}

const SLOTS_OFFSET: usize = size_of::<Header>().next_multiple_of(align_of::<Slot>());

impl<'a> Ring<'a> {
    /// # Safety
    ///
    /// For all of `'a`, a [`Storage`] of this shape is at `start`, which may reach all of it.
    #[inline(always)]
    unsafe fn new(start: NonNull<Header>, shape: Shape) -> Self {
        Self { start, shape: bytemuck::must_cast(shape), memory: PhantomData }
    }

    /// The same ring. A static's address then stays in a register, and is not worked out anew.
    #[inline(always)]
    pub(crate) fn in_a_register(self) -> Self {
        let address = crate::arch::opaque(self.start.as_ptr().expose_provenance());
        // SAFETY: it is the same address.
        let start = unsafe { NonNull::new_unchecked(ptr::with_exposed_provenance_mut(address)) };
        Self { start, ..self }
    }

    #[inline(always)]
    fn shape(self) -> Shape {
        bytemuck::must_cast(self.shape)
    }

    #[inline(always)]
    fn header(self) -> &'a Header {
        // SAFETY: the caller of `new` vouched for it.
        unsafe { self.start.as_ref() }
    }

    #[inline(always)]
    fn slots(self) -> &'a [Slot] {
        // SAFETY: as for the header.
        unsafe {
            let first = self.start.byte_add(SLOTS_OFFSET).cast().as_ptr();
            slice::from_raw_parts(first, 1 << (self.shape().slots_log2 % 32))
        }
    }

    #[inline(always)]
    fn names(self) -> &'a [NameEntry] {
        // SAFETY: as for the header.
        unsafe {
            let first =
                self.start.byte_add(SLOTS_OFFSET + size_of_val(self.slots()) + size_of::<Slot>());
            slice::from_raw_parts(first.cast().as_ptr(), self.shape().names.into())
        }
    }

    /// Whether a full ring loses its oldest records, not the newest.
    #[inline(always)]
    pub(crate) fn overwrites(self) -> bool {
        self.shape().overwrites != 0
    }

    /// The distance in positions from a slot to itself in the next lap.
    #[inline(always)]
    pub(crate) fn capacity(self) -> u32 {
        self.slots().len() as u32 * STEP
    }

    /// How far ahead of the tail writers may go.
    #[inline(always)]
    pub(crate) fn usable(self) -> u32 {
        // loom's rings are too small to keep anything back.
        self.capacity() - if cfg!(loom) { 0 } else { RESERVE }
    }

    /// Whether both are views of one ring.
    #[inline(always)]
    pub(crate) fn is(self, other: Ring) -> bool {
        self.start == other.start
    }

    #[inline(always)]
    fn index(self, position: u32) -> usize {
        (position / STEP) as usize & (self.slots().len() - 1)
    }

    #[inline(always)]
    fn slot(self, position: u32) -> &'a Slot {
        let index = self.index(position);
        // SAFETY: the length is not zero, which `Storage` asserts, so the masked index is below it.
        // Indexing would bring the panic machinery into builds where the length is not a constant.
        unsafe { self.slots().get_unchecked(index) }
    }

    /// What a writer adds to each word at `position`. Only its low bits tell one lap from another,
    /// but cutting off the rest would cost every event an instruction.
    #[inline(always)]
    fn lap(self, position: u32) -> u32 {
        position >> ((u32::from(self.shape().slots_log2) + STEP.ilog2()) % 32)
    }
}
