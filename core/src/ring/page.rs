//! One page: a few words that say how far it is filled, and then its records.
//!
//! A flight recorder may be read after a reset, which loses any stores that were still in a cache. Parts of a page
//! then still hold records from an earlier lap, which would pass for new ones. So a flight recorder's page also
//! keeps a checksum of its halfwords, by which the reader notices that.

use super::label::Label;
use crate::arch::{Half, Native, Word};
use core::marker::PhantomData;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use tracecore_wire::ring::{Position, Shape};

/// A flag in a page's `slice`. No count of the clock has a slice with this bit, so every short path fails on such a
/// page. Each record then takes the general path, which checks whether the ring is paused, frozen or nearly full.
pub(super) const GUARDED: u32 = 1 << 31;

/// The words at the start of each page.
#[derive(Default)]
#[repr(C, align(8))]
pub(super) struct Control {
    /// The position after the last whole record. The writer that has reserved stores it, with Release.
    pub(super) commit: Word,
    /// The slice of time of the page's last record, perhaps with `GUARDED`. The writer that has reserved stores it.
    /// Anyone may store `NO_SLICE`, which makes the next record bring a checkpoint.
    pub(super) slice: Word,
    /// Where the head stood when it left this page. The writer that opens the next page swaps it.
    pub(super) end: Word,
    /// The low bits of the count of events in all earlier pages. The writer that opens this page swaps it.
    pub(super) events_before: Word,
    /// The latest task id and the latest object id in this page, as [`tracecore_wire::Ids`] has them. A short path
    /// leaves out the upper halfwords of an id if they are the same as here. The writer that has reserved stores
    /// them.
    pub(super) ids: [LatestId; 2],
}

/// The low bits of an id, as many as a pointer has. The alignment pads it to 8 bytes, so that a page has the same
/// layout on 32 and 64 bits.
#[derive(Default)]
#[repr(C, align(8))]
pub(super) struct LatestId(Native);

#[derive(Clone, Copy)]
pub(super) struct Page<'a> {
    start: NonNull<Control>,
    shape: Shape,
    memory: PhantomData<&'a Control>,
}

impl<'a> Page<'a> {
    /// The size of a page in bytes. It equals `shape.page_bytes()`, except under loom, whose atomics are larger.
    #[inline(always)]
    pub(super) const fn size(shape: Shape) -> usize {
        size_of::<Control>() + (shape.halfwords() + shape.overwrites() as usize) * size_of::<Half>()
    }

    /// # Safety
    ///
    /// For all of `'a`, a page of a ring of this `shape` is at `start`.
    #[inline(always)]
    pub(super) unsafe fn new(start: NonNull<Control>, shape: Shape) -> Self {
        Self { start, shape, memory: PhantomData }
    }

    #[inline(always)]
    pub(super) fn control(self) -> &'a Control {
        // SAFETY: the caller of `new` guarantees that a page, which begins with these words, is at `start`.
        unsafe { self.start.as_ref() }
    }

    #[inline(always)]
    pub(super) fn commit(self) -> Position {
        Position(self.control().commit.load(Acquire))
    }

    #[inline(always)]
    pub(super) fn end(self) -> Position {
        Position(self.control().end.load(Relaxed))
    }

    /// The latest id of the kind, task or object, that a record with `label` carries. `label` must have an id.
    #[inline(always)]
    pub(super) fn latest_id(self, label: Label) -> &'a Native {
        &self.control().ids[usize::from(label.is_of_object())].0
    }

    #[inline(always)]
    pub(super) fn set_latest_ids(self, id: usize) {
        let [task, object] = &self.control().ids;
        task.0.store(id, Relaxed);
        object.0.store(id, Relaxed);
    }

    /// The address of the halfword at `position`. It lies outside the page if `position` is corrupt and claims more
    /// room than a page has.
    #[inline(always)]
    pub(super) fn halfword_at(self, position: Position) -> *const Half {
        let end = self.start.as_ptr().wrapping_byte_add(Self::size(self.shape));
        end.cast::<Half>().wrapping_sub(position.room())
    }

    /// The checksum, which only a flight recorder's page has: the low bits of `events_before`, plus every halfword
    /// of the records. The writer that has reserved stores it.
    #[inline(always)]
    pub(super) fn sum(self) -> Option<&'a Half> {
        // SAFETY: a page has at least one halfword after its control words.
        self.shape.overwrites().then_some(unsafe { self.start.add(1).cast().as_ref() })
    }

    /// A pen for the caller that has reserved the room at `position`.
    #[inline(always)]
    pub(super) fn pen(self, position: Position) -> Pen<'a> {
        Pen {
            next: self.halfword_at(position),
            sum: self.sum().map_or(0, |sum| sum.load(Relaxed)),
            page: self,
        }
    }
}

/// A write cursor. It stores one halfword after another in reserved room, and adds each to the page's checksum.
pub(super) struct Pen<'a> {
    next: *const Half,
    pub(super) sum: u16,
    pub(super) page: Page<'a>,
}

impl Pen<'_> {
    /// # Safety
    ///
    /// The reservation has room for one more.
    #[inline(always)]
    pub(super) unsafe fn put(&mut self, halfword: u16) {
        self.sum = self.sum.wrapping_add(halfword);
        // SAFETY: the caller's.
        unsafe {
            (*self.next).store(halfword, Relaxed);
            self.next = self.next.add(1);
        }
    }

    /// Stores so many of the low `halfwords` of `number`.
    ///
    /// # Safety
    ///
    /// The reservation has room for them.
    #[inline(always)]
    pub(super) unsafe fn put_number(&mut self, mut number: u64, halfwords: usize) {
        for _ in 0..halfwords {
            // SAFETY: the caller's.
            unsafe { self.put(number as u16) };
            number >>= 16;
        }
    }

    /// Stores the new checksum in the page, if it has one. Call it before the commit.
    #[inline(always)]
    pub(super) fn finish(self) {
        if let Some(sum) = self.page.sum() {
            sum.store(self.sum, Relaxed);
        }
    }
}
