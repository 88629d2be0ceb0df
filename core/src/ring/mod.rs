//! One core's ring buffer: many writers that preempt each other, and one reader.
//!
//! The ring is a circle of pages, and a page holds records just as they go on the wire. A writer loads the *head*,
//! reads the clock, and reserves room by a compare-and-swap of the head, or *swap* for short. It then stores its
//! record, and *commits* it by copying the new head into the page. The reader sends the records from the *tail* up
//! to a page's commit, and moves the tail past them.
//!
//! # What must stay true
//!
//! - A writer reads the clock after it has loaded the head and before it swaps the head. If another writer comes in
//!   between, the swap fails. So ring order is time order.
//! - A writer that finds the head ahead of the page's commit has preempted another in mid-record. It does not wait,
//!   but opens the next page. So a page has at most one unfinished record, which is its last, and whoever has
//!   reserved room in a page has that page to itself until it commits.
//! - Every page begins with a checkpoint, so that the host can decode it without the pages before it.
//! - No other folder touches a ring's header, but for the assembly in `arch/`.
//!
//! # Terms
//!
//! - A *checkpoint* is a record with the absolute time, the running task and the count of dropped events.
//! - A record holds only the low 16 bits of the clock's count. The bits above those are the *slice*, and a page
//!   remembers the slice of its last record. An *era* is a run of slices that is shorter than half of the clock's
//!   period, and each new era needs a checkpoint. See `clock::epoch`.
//! - The *short paths* (`short.rs`) are the fast paths for the common records. The *general path* (`write.rs` and
//!   `checkpoint.rs`) is the slow path, which can write any record.
//! - A *lap* is one round of the head through all the pages.
//! - A *flight recorder* is a ring that overwrites its oldest page, where another ring would drop new events.
//! - The *last words* are the record of a fault or a panic, which must get in even if the ring is full or frozen.
//! - Where there is no compare-and-swap instruction, a swap runs with interrupts masked. That is the *masked
//!   section*, which only an NMI can interrupt. See `arch::Section`.

mod checkpoint;
mod context;
mod counter;
pub(crate) mod header;
pub(crate) mod label;
mod loss;
pub(crate) mod names;
mod opening;
mod overwrite;
mod page;
pub(crate) mod read;
mod setup;
mod short;
mod storage;
pub(crate) mod switches;
mod time;
mod words;
mod write;

#[cfg(all(test, loom))]
mod loom_tests;

pub use checkpoint::Next;
pub(crate) use header::Reader;
pub use storage::{Storage, halfwords_in_a_page, pages_in};
pub use write::Draft;
pub(crate) use write::{Outcome, OwnClock};

use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::slice;
use header::Header;
use names::NameEntry;
use page::Page;
use tracecore_wire::ring::{Position, Shape};

/// A view of one ring: its header, and after that its pages and its names.
///
/// It is only an address and a `Shape`, both of which fit in registers. So the compiler can propagate a recorder's
/// constant values even into functions that it does not inline.
#[derive(Clone, Copy)]
pub struct Ring<'a> {
    start: NonNull<Header>,
    shape: Shape,
    memory: PhantomData<&'a Header>,
}

// SAFETY: it is a shared reference to atomics.
unsafe impl Send for Ring<'_> {}
// SAFETY: as above.
unsafe impl Sync for Ring<'_> {}

impl<'a> Ring<'a> {
    /// # Safety
    ///
    /// For all of `'a`, a [`Storage`] of this shape is at `start`, which may reach all of it.
    #[inline(always)]
    unsafe fn new(start: NonNull<Header>, shape: Shape) -> Self {
        Self { start, shape, memory: PhantomData }
    }

    /// The same ring, with its address hidden from the optimiser. The address then stays in a register, where the
    /// compiler would otherwise spend instructions on loading a static's address again for each access.
    #[inline(always)]
    pub(crate) fn in_a_register(self) -> Self {
        let address = crate::arch::opaque(self.start.as_ptr().expose_provenance());
        // SAFETY: it is the same address.
        let start = unsafe { NonNull::new_unchecked(ptr::with_exposed_provenance_mut(address)) };
        Self { start, ..self }
    }

    /// Whether a full ring loses its oldest records, not the newest.
    #[inline(always)]
    pub(crate) fn overwrites(self) -> bool {
        self.shape.overwrites()
    }

    #[inline(always)]
    pub(crate) fn pages(self) -> u32 {
        self.shape.pages()
    }

    /// Whether `self` and `other` are views of the same ring.
    #[inline(always)]
    pub(crate) fn is(self, other: Ring) -> bool {
        self.start == other.start
    }

    #[inline(always)]
    fn header(self) -> &'a Header {
        // SAFETY: the caller of `new` guarantees that a `Storage`, which begins with a header, is at `start`.
        unsafe { self.start.as_ref() }
    }

    /// The page that `position` lies in.
    #[inline(always)]
    fn page(self, position: Position) -> Page<'a> {
        let index = position.0 & (self.pages() - 1);
        // SAFETY: the masked index is below the number of pages.
        unsafe { Page::new(self.after_pages(index).cast(), self.shape) }
    }

    #[inline(always)]
    fn names(self) -> &'a [NameEntry] {
        // SAFETY: the names follow the last page.
        unsafe {
            slice::from_raw_parts(
                self.after_pages(self.pages()).cast().as_ptr(),
                self.shape.names(),
            )
        }
    }

    /// # Safety
    ///
    /// The ring has at least `count` pages.
    #[inline(always)]
    unsafe fn after_pages(self, count: u32) -> NonNull<Header> {
        // SAFETY: `new` requires the whole storage to be at `start`, and our caller that it has so many pages.
        unsafe { self.start.add(1).byte_add(count as usize * Page::size(self.shape)) }
    }
}
