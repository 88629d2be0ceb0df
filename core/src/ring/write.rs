//! The general path, or slow path: one attempt at writing any record.
//!
//! Unlike a short path, it can write a payload of bytes, and the `SLICES` record that moves the page on to another
//! slice of time. On a `GUARDED` page it also checks whether the ring is paused, frozen or nearly full. It never
//! opens a page: it returns `NeedsCheckpoint`, and the caller goes on to `write_checkpoint`.

use super::Ring;
use super::label::Label;
use super::opening::fits;
use super::page::{GUARDED, Page, Pen};
use crate::arch;
use crate::clock::ClockSpec;
use crate::clock::epoch::Slicing;
use core::sync::atomic::Ordering::{Relaxed, Release};
use tracecore_wire::ring::{NO_SLICE, Position};
use tracecore_wire::{code, label};

/// The size of the record that moves the time on to another slice.
pub(super) const SLICES_HALFWORDS: usize = 2;

/// The clock of the core that a ring belongs to.
pub(crate) trait OwnClock {
    fn spec(&self) -> ClockSpec;

    /// The clock's count, inverted if the hardware counts down. `None` if the scheduler has moved the caller to
    /// another core.
    ///
    /// A move after this call is harmless. The count is this core's, from a time when the caller ran on it, and if
    /// the core has recorded anything since then, the caller's swap fails.
    fn count(&self) -> Option<u64>;

    /// Whether another core may read the ring, or finish a record in it.
    fn has_other_cores(&self) -> bool;
}

/// The result of one attempt to write a record.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    /// The record is in the ring. From `try_write_slices`, it may also mean that no record was needed.
    Written,
    /// The record was left out on purpose, as in a pause, or found no room. A lost event has been counted.
    NotWritten,
    /// Another writer has come first, or the caller now runs on another core. It must try again.
    Again,
    /// A checkpoint must come first, perhaps in a new page. The caller must go on to `write_checkpoint`.
    NeedsCheckpoint,
}

/// A record that is about to be written, and has no stamp yet.
///
/// It must be stored as the same bytes that postcard gives a [`Record`](tracecore_wire::Record). The example
/// `every-record` checks that.
pub struct Draft<'a> {
    label: Label,
    width: u16,
    /// Its number or its id.
    operand: u64,
    payload: Option<&'a [u8]>,
}

impl<'a> Draft<'a> {
    /// A record whose code carries bytes, such as a message or metadata.
    #[inline(always)]
    pub(crate) fn with_payload(label: Label, payload: &'a [u8]) -> Self {
        Self { label, width: 0, operand: 0, payload: Some(payload) }
    }

    /// A record whose code carries a number, an id or nothing. An id is stored with at least a pointer's size, so
    /// that it takes no upper bits from the id before it.
    #[inline(always)]
    pub(crate) fn with_operand(label: Label, operand: u64) -> Self {
        let least = if label.has_id() { usize::MAX as u64 } else { 0 };
        Self { label, width: label::width_for(operand | least), operand, payload: None }
    }

    #[inline(always)]
    pub(crate) fn label(&self) -> Label {
        self.label
    }

    #[inline(never)]
    pub(super) fn halfwords(&self) -> usize {
        let bytes = self.payload.map_or(0, |payload| payload.len() / 2 + 1);
        2 + usize::from(self.label.has_subject()) + label::halfwords(self.width) + bytes
    }

    /// # Safety
    ///
    /// The reservation of `pen` has room for it.
    #[inline(never)]
    pub(super) unsafe fn put<'p>(&self, mut pen: Pen<'p>, stamp: u16) -> Pen<'p> {
        // SAFETY: the caller's. Each part is one that `halfwords` counts.
        unsafe {
            pen.put(self.label.with_width(self.width));
            pen.put(stamp);
            if self.label.has_subject() {
                pen.put(self.label.subject());
            }
            pen.put_number(self.operand, label::halfwords(self.width));
            if let Some(mut rest) = self.payload {
                // A length byte comes first, which shifts the payload by one: the bytes `a b c d` are stored as the
                // halfwords `(4, a) (b, c) (d, 0)`.
                let mut low = rest.len() as u8;
                while let &[high, next, ref after @ ..] = rest {
                    pen.put(u16::from_le_bytes([low, high]));
                    (low, rest) = (next, after);
                }
                pen.put(u16::from_le_bytes([low, rest.first().copied().unwrap_or(0)]));
            }
        }
        if self.label.has_id() {
            pen.page.latest_id(self.label).store(self.operand as usize, Relaxed);
        }
        pen
    }
}

impl Ring<'_> {
    #[inline(always)]
    pub(crate) fn write(self, clock: &impl OwnClock, draft: &Draft) -> Outcome {
        let label = draft.label;
        if self.is_inside_masked_section() {
            return self.refuse(label);
        }
        let head = self.head();
        let (page, slicing) = (self.page(head), Slicing::of(&clock.spec()));
        // These checks come first to keep them cheap, since a full or paused ring sends every event this way.
        match page.control().slice.load(Relaxed) {
            NO_SLICE if self.is_still_full(clock, head, label) => {
                return self.turn_away(head, label);
            }
            NO_SLICE => return Outcome::NeedsCheckpoint,
            slice if slice & GUARDED != 0 && self.leaves_out(label) => return Outcome::NotWritten,
            _ => {}
        }
        let needed = SLICES_HALFWORDS + draft.halfwords();
        // A ring that has not started is all zeros, so its head has no room. This check therefore also keeps us
        // from reading a clock that has not been started.
        if page.commit() != head || needed > head.room() {
            return Outcome::NeedsCheckpoint;
        }
        let Some(count) = clock.count() else { return Outcome::Again };
        arch::after_the_clock();
        let (so_far, slice) = (arch::load_in_order(&page.control().slice), slicing.slice(count));
        if !slicing.is_one_era(so_far & !GUARDED, slice)
            || (so_far & GUARDED != 0 && !fits(head, self.free_pages_after(head), needed, label))
        {
            return Outcome::NeedsCheckpoint;
        }
        let is_new_slice = slice != so_far & !GUARDED;
        let size = if is_new_slice { needed } else { needed - SLICES_HALFWORDS };
        let end = head.0 - Position::step(size, label.is_event().into());
        if !self.swap_if(&self.header().head, head.0, end) {
            return Outcome::Again;
        }

        let mut pen = page.pen(head);
        // SAFETY: the swap has reserved room for each of these.
        unsafe {
            if is_new_slice {
                self.put_slices(&mut pen, page, so_far, slice | so_far & GUARDED);
            }
            pen = draft.put(pen, count as u16);
        }
        pen.finish();
        page.control().commit.store(end, Release);
        self.note_written(label)
    }

    /// The last step for a record that has been committed.
    #[inline(always)]
    pub(super) fn note_written(self, label: Label) -> Outcome {
        if self.overwrites() && label.is_event() {
            self.count_down_to_freeze();
        }
        Outcome::Written
    }

    /// Writes the record that moves `page` on from the slice `old` to `new`, and stores `new` in the page.
    ///
    /// # Safety
    ///
    /// The reservation of `pen` has room for [`SLICES_HALFWORDS`].
    #[inline(always)]
    pub(super) unsafe fn put_slices(self, pen: &mut Pen, page: Page, old: u32, new: u32) {
        // SAFETY: the caller's.
        unsafe {
            pen.put(Label::system(code::SLICES, 0).with_width(0));
            pen.put(new.wrapping_sub(old) as u16);
        }
        // `request_checkpoint` may have stored `NO_SLICE` meanwhile, and a plain store would undo that request.
        self.swap_if(&page.control().slice, old, new);
    }

    /// Whether a freeze or a pause leaves out a record with `label`. Such a record is not counted as lost.
    #[inline(always)]
    pub(super) fn leaves_out(self, label: Label) -> bool {
        (self.is_frozen() && !label.is_last_words()) || (label.is_event() && self.is_paused())
    }
}
