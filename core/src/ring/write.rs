//! The general path: one attempt at any record. Unlike a short path it takes bytes, moves the time
//! on to another slice, and makes the checks that a guarded page asks for.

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

    /// The count, upwards; `None` if the caller has been moved to another core.
    ///
    /// A move after that is harmless. The count is this core's, from a time when the caller ran
    /// on it, and if the core has recorded anything since then, the caller's swap fails.
    fn count(&self) -> Option<u64>;

    /// Whether another core may read the ring, or finish a record in it.
    fn has_other_cores(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    /// From `try_write_slices`, it may also mean that nothing had to be.
    Written,
    /// It was left out, or has been counted as lost.
    NotWritten,
    /// Another writer has come first, or the caller now runs on another core. It must try again.
    Again,
    NeedsCheckpoint,
}

/// A record that has no stamp yet. It gets the bytes that postcard gives a
/// [`Record`](tracecore_wire::Record), and the example `every-record` holds it to them.
pub struct Draft<'a> {
    label: Label,
    width: u16,
    /// Its number or its id.
    operand: u64,
    payload: Option<&'a [u8]>,
}

impl<'a> Draft<'a> {
    /// For a code that has bytes.
    #[inline(always)]
    pub(crate) fn with_payload(label: Label, payload: &'a [u8]) -> Self {
        Self { label, width: 0, operand: 0, payload: Some(payload) }
    }

    /// For any other. An id takes at least a pointer's size, so that it needs no earlier one.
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
                // The length comes first, so each halfword holds the end of one pair and the start of the next.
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
        // These come first, since a full or paused ring sends every event this way.
        match page.control().slice.load(Relaxed) {
            NO_SLICE if self.is_still_full(clock, head, label) => {
                return self.turn_away(head, label);
            }
            NO_SLICE => return Outcome::NeedsCheckpoint,
            slice if slice & GUARDED != 0 && self.leaves_out(label) => return Outcome::NotWritten,
            _ => {}
        }
        let needed = SLICES_HALFWORDS + draft.halfwords();
        // A ring that has not started has no room, so its clock is not read.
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

    /// Moves `page` on from the slice `old` to `new`.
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
        // It is a swap, so that a request for a checkpoint is not undone.
        self.swap_if(&page.control().slice, old, new);
    }

    /// Whether a record with `label` is neither to be recorded nor counted.
    #[inline(always)]
    pub(super) fn leaves_out(self, label: Label) -> bool {
        (self.is_frozen() && !label.is_last_words()) || (label.is_event() && self.is_paused())
    }
}
