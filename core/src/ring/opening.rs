//! Whether a page has room, and which page comes next.
//!
//! A writer may be preempted for a long time between its swap and its commit. When it resumes, it stores into the
//! room that it reserved, and would overwrite newer records if the page had been reused. So such a page is
//! *spared*: later laps skip it until that writer has committed. A writer that was killed never will, so only a few
//! pages are spared at a time, or the ring could lose all its pages.

use super::Ring;
use super::checkpoint::CHECKPOINT_HALFWORDS;
use super::label::Label;
use crate::arch::{self, Word, fence};
use core::sync::atomic::Ordering::{Relaxed, Release};
use tracecore_wire::ring::Position;

/// The most pages that are spared at a time. A small ring spares fewer: a quarter of its pages.
pub(super) const MOST_SPARED: usize = 3;

/// The halfwords that the last free page keeps back for a fault or a panic: a checkpoint, and a record with a
/// payload of 57 bytes. The pages in the loom tests are too small to keep anything back.
const KEPT_BACK: usize = if cfg!(loom) { 0 } else { CHECKPOINT_HALFWORDS + 31 };

/// Whether `size` halfwords of records fit at `position`. `free` is the number of free pages after that page. If it
/// is 0, the room that is kept back may be used only if `label`, the last record's, is a fault or a panic.
#[inline(always)]
pub(super) fn fits(position: Position, free: i32, size: usize, label: Label) -> bool {
    let keeps_back = free == 0 && !label.is_last_words();
    size + if keeps_back { KEPT_BACK } else { 0 } <= position.room()
}

impl Ring<'_> {
    /// How many pages after the page of `position` may be written, because the reader is done with them. In a
    /// flight recorder, that is all the others.
    #[inline(always)]
    pub(super) fn free_pages_after(self, position: Position) -> i32 {
        let unread = if self.overwrites() { 0 } else { position.pages_after(self.tail()) };
        (self.pages() - 1).wrapping_sub(unread) as i32
    }

    /// Readies the next page that is not spared, and returns its start. The caller then swaps the head from `head`
    /// into that page. `None` if the ring is full.
    ///
    /// On entry, `free` is the number of free pages after the head's page. On return, it is the number after the
    /// new page.
    ///
    /// Several writers may be opening the same page at once. Each makes all the stores itself before its swap, so
    /// none has to wait for another that has been preempted.
    #[inline(always)]
    pub(super) fn open_page(
        self,
        head: Position,
        free: &mut i32,
        label: Label,
    ) -> Option<Position> {
        let old = self.page(head).control();
        self.store_while_head_is(head, &old.end, head.0);
        let mut start = head;
        loop {
            start = Position::start_of(start.0.wrapping_add(1), self.shape);
            *free -= i32::from(!self.overwrites());
            if *free < 0 {
                return None;
            }
            // After a fault or a panic no preempted writer will resume, so no page needs to be spared.
            if label.is_last_words() || !self.spare_if_unfinished(head, start) {
                break;
            }
        }
        let events_before = old.events_before.load(Relaxed);
        let halves = self.header().event_halves.load(Relaxed);
        // Carry into the upper part of the count of events, in the way that `counter.rs` describes.
        if (halves ^ events_before >> 31) & 1 != 0 {
            self.store_while_head_is(head, &self.header().event_halves, halves.wrapping_add(1));
        }
        let events = events_before.wrapping_add(head.events());
        self.store_while_head_is(head, &self.page(start).control().events_before, events);
        // A reader that sees the head in the new page must see those stores.
        fence(Release);
        Some(start)
    }

    /// Stores `value` in `word`, unless the head has moved on from `head`.
    ///
    /// A plain store would not do. The caller could be preempted just before it, while other writers go on, and
    /// would then overwrite a newer value with its stale one.
    #[inline(never)]
    fn store_while_head_is(self, head: Position, word: &Word, value: u32) {
        loop {
            let old = arch::load_in_order(word);
            if self.head() != head || self.swap_if(word, old, value) {
                return;
            }
        }
    }

    /// Whether the page at `start` must be skipped, since a writer of an earlier lap may yet store to it. An
    /// unfinished page that is met for the first time goes on the list of spared pages.
    #[inline(always)]
    fn spare_if_unfinished(self, head: Position, start: Position) -> bool {
        let (page, header) = (self.page(start), self.header());
        let end = page.end();
        // A page whose last record is committed needs no sparing. Nor can a page stay spared once the 17-bit page
        // numbers have wrapped to its old number: the reader would take its old records for this lap's.
        if page.commit() == end || start.shares_page_with(end) {
            return false;
        }
        let count = (self.pages() as usize / 4).clamp(1, MOST_SPARED);
        // Look for this page in the list, and choose an entry in case it is not there. The best is one whose page
        // no longer needs sparing. If there is none, take the oldest, and assume that its writer was killed.
        let (mut place, mut greatest_age) = (&header.spared[0], 0);
        for entry in header.spared.get(..count).unwrap_or_default() {
            let theirs = Position(entry.load(Relaxed));
            if theirs == end {
                return true;
            }
            let is_needed =
                self.page(theirs).end() == theirs && self.page(theirs).commit() != theirs;
            let age = if is_needed { start.pages_after(theirs) } else { u32::MAX };
            if age > greatest_age {
                (place, greatest_age) = (entry, age);
            }
        }
        // The page is not in the list. If it was left more than a lap ago, it was listed once and has lost its
        // entry to another page, so it is reused now.
        let is_new = start.pages_after(end) == self.pages();
        if is_new {
            self.store_while_head_is(head, place, end.0);
        }
        is_new
    }
}
