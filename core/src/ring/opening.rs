//! Whether a page has room, and which page comes next.
//!
//! A writer may be parked for long between its swap and its commit. When it resumes, it stores
//! into the page where it reserved. So such a page is *spared*: later laps skip it until that
//! writer has committed. A writer that was killed never will, so only a few pages are spared at a time.

use super::Ring;
use super::checkpoint::CHECKPOINT_HALFWORDS;
use super::label::Label;
use crate::arch::{self, Word, fence};
use core::sync::atomic::Ordering::{Relaxed, Release};
use tracecore_wire::ring::Position;

/// No more than a quarter of a ring's pages are spared, either.
pub(super) const MOST_SPARED: usize = 3;

/// What the last free page keeps back for a fault: a checkpoint, and a record with 57 bytes.
/// loom's pages are too small to keep anything back.
const KEPT_BACK: usize = if cfg!(loom) { 0 } else { CHECKPOINT_HALFWORDS + 31 };

/// Whether records of `size` fit at `position`, of which the last has `label`. So many pages are `free` after that one.
#[inline(always)]
pub(super) fn fits(position: Position, free: i32, size: usize, label: Label) -> bool {
    let keeps_back = free == 0 && !label.is_last_words();
    size + if keeps_back { KEPT_BACK } else { 0 } <= position.room()
}

impl Ring<'_> {
    /// How many pages after the one of `position` the reader is done with.
    #[inline(always)]
    pub(super) fn free_pages_after(self, position: Position) -> i32 {
        let unread = if self.overwrites() { 0 } else { position.pages_after(self.tail()) };
        (self.pages() - 1).wrapping_sub(unread) as i32
    }

    /// Readies the next page for the caller to swap the `head` to, and returns its start. `None` if the ring is full.
    /// `free` counts the free pages after the head's, and then those after the new one.
    ///
    /// Writers may race here. Each does all of it before its swap, so none depends on another to finish.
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
            // After a fault no writer resumes.
            if label.is_last_words() || !self.spare_if_unfinished(head, start) {
                break;
            }
        }
        let events_before = old.events_before.load(Relaxed);
        let halves = self.header().event_halves.load(Relaxed);
        if (halves ^ events_before >> 31) & 1 != 0 {
            self.store_while_head_is(head, &self.header().event_halves, halves.wrapping_add(1));
        }
        let events = events_before.wrapping_add(head.events());
        self.store_while_head_is(head, &self.page(start).control().events_before, events);
        // A reader that sees the head in the new page must see those stores.
        fence(Release);
        Some(start)
    }

    /// A plain store would do harm if the caller were parked just before it, and the head moved on.
    #[inline(never)]
    fn store_while_head_is(self, head: Position, word: &Word, value: u32) {
        loop {
            let old = arch::load_in_order(word);
            if self.head() != head || self.swap_if(word, old, value) {
                return;
            }
        }
    }

    /// Whether the page at `start` must be skipped, since a writer of an earlier lap may yet store to it.
    /// One that is met for the first time goes on the list of spared pages.
    #[inline(always)]
    fn spare_if_unfinished(self, head: Position, start: Position) -> bool {
        let (page, header) = (self.page(start), self.header());
        let end = page.end();
        // After 2^17 pages the numbers come round, and a reader would take the old records for new ones.
        if page.commit() == end || start.shares_page_with(end) {
            return false;
        }
        let count = (self.pages() as usize / 4).clamp(1, MOST_SPARED);
        // It takes an entry that is no longer needed. If all are, the oldest is taken for a killed writer's.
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
        // One that is older than a lap has lost its entry before.
        let is_new = start.pages_after(end) == self.pages();
        if is_new {
            self.store_while_head_is(head, place, end.0);
        }
        is_new
    }
}
