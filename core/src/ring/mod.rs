//! One core's ring: many writers that preempt each other, and one reader.
//!
//! The ring is a circle of pages, and a page holds records just as they go on the wire. A writer
//! loads the *head*, reads the clock, and reserves room by a compare-and-swap of the head, or *swap* for short. So ring order is time
//! order. It then stores its record, and *commits* it by copying the new head into the page.
//!
//! A writer that finds the head ahead of the page's commit has preempted another in mid-record.
//! It does not wait, but opens the next page. So a page has at most one unfinished record, which is
//! its last, and whoever has reserved room in a page has that page to itself until it commits.
//!
//! No other folder touches a ring's header, but for the assembly in `arch/`.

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
/// It is two scalars, so the compiler carries a recorder's constants even into functions that it
/// does not inline.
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

    /// The same ring. Its address then stays in a register, and is not worked out anew.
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

    /// Whether both are views of one ring.
    #[inline(always)]
    pub(crate) fn is(self, other: Ring) -> bool {
        self.start == other.start
    }

    #[inline(always)]
    fn header(self) -> &'a Header {
        // SAFETY: the caller of `new` vouched for it.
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
        // SAFETY: the caller's, and that of `new`.
        unsafe { self.start.add(1).byte_add(count as usize * Page::size(self.shape)) }
    }
}
