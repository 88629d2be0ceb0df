//! The reader's side of a ring: finding the records to send, and giving their room back to the writers.
//!
//! There is only one reader at a time. It owns the *tail*, which is the position up to which records have been
//! sent. It reads records in place, so it must not move the tail past them until they have gone out.

use super::Ring;
use crate::arch;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use tracecore_wire::ring::{Position, long_count};

/// What follows the tail in its page.
pub(crate) struct Unread {
    /// The end of the whole records.
    pub(crate) committed: Position,
    /// The end of all that has been reserved. If it is further, the last record is unfinished.
    pub(crate) reserved: Position,
}

impl<'a> Ring<'a> {
    #[inline(always)]
    pub(crate) fn head(self) -> Position {
        Position(arch::load_in_order(&self.header().head))
    }

    #[inline(always)]
    pub(crate) fn tail(self) -> Position {
        Position(self.header().tail.load(Acquire))
    }

    /// How many pages the head is ahead of the tail. It is 0 while the tail is in the page that is being filled.
    #[inline(always)]
    pub(crate) fn backlog(self) -> u32 {
        self.head().pages_after(self.tail())
    }

    /// Moves the tail past each page that the writers have moved on from and that has nothing unread. Returns what
    /// there is to read in the page where the tail stops.
    #[inline(never)]
    pub(crate) fn advance_to_unread(self) -> Unread {
        loop {
            let (tail, head) = (self.tail(), Position(self.header().head.load(Acquire)));
            let (page, is_open) = (self.page(tail), head.shares_page_with(tail));
            let reserved = if is_open { head } else { page.end() };
            // A page that the writers skipped in this lap still has the `end` of an earlier lap. That has another
            // page number than the tail, so the tail moves past the page.
            if is_open || (reserved.shares_page_with(tail) && reserved.room() < tail.room()) {
                let commit = page.commit();
                let has_more = commit.shares_page_with(tail) && commit.room() < tail.room();
                return Unread { committed: if has_more { commit } else { tail }, reserved };
            }
            self.header().stalled_beats.store(0, Relaxed);
            self.move_tail(Position::start_of(tail.0.wrapping_add(1), self.shape));
        }
    }

    /// So many `halfwords` of records from the tail on, in place. They must have been committed.
    #[inline(always)]
    pub(crate) fn records_at_tail(self, halfwords: usize) -> &'a [u16] {
        let tail = Position(self.header().tail.load(Relaxed));
        // A ring that an earlier boot left may be corrupt, so check that the tail lies inside the page.
        let count =
            if tail.room() <= self.shape.halfwords() { halfwords.min(tail.room()) } else { 0 };
        // SAFETY: they lie in the page, and writers leave committed records alone until the tail has passed.
        unsafe { core::slice::from_raw_parts(self.page(tail).halfword_at(tail).cast(), count) }
    }

    /// Whether the checksum of the tail's page matches its records up to `end`. The tail must be at the start of
    /// the page. Always true unless the ring is a flight recorder, since other rings keep no checksum.
    #[inline(always)]
    pub(crate) fn has_right_sum(self, end: Position) -> bool {
        let page = self.page(self.tail());
        let Some(sum) = page.sum() else { return true };
        let records = self.records_at_tail(self.tail().room().saturating_sub(end.room()));
        let first = page.control().events_before.load(Relaxed) as u16;
        sum.load(Relaxed) == records.iter().copied().fold(first, u16::wrapping_add)
    }

    /// How many events come before the tail.
    #[inline(always)]
    pub(crate) fn events_before_tail(self) -> u64 {
        let tail = self.tail();
        let low = self.page(tail).control().events_before.load(Relaxed).wrapping_add(tail.events());
        long_count(low, self.header().event_halves.load(Relaxed))
    }

    /// The number of the next packet.
    #[inline(always)]
    pub(crate) fn sequence(self) -> u32 {
        self.header().sequence.load(Relaxed)
    }

    /// Notes that a packet has gone out: counts it, and moves the tail to `end`, so that the writers may reuse the
    /// room before that.
    #[inline(always)]
    pub(crate) fn release(self, end: Position) {
        self.move_tail(end);
        self.header().sequence.store(self.sequence().wrapping_add(1), Relaxed);
    }

    /// Adds `beats` to the number of the drain's beats, of about 1/16 s each, for which the record at the tail has
    /// stayed unfinished. Returns the new total.
    #[inline(always)]
    pub(crate) fn count_stalled_beats(self, beats: u8) -> u8 {
        let sum = self.header().stalled_beats.load(Relaxed).wrapping_add(beats);
        self.header().stalled_beats.store(sum, Relaxed);
        sum
    }

    /// For a ring whose writers have stopped: puts the tail at the oldest record that can be read.
    pub(crate) fn rewind(self) {
        let head = self.head();
        let start_of = |back: u32| Position::start_of(head.0.wrapping_sub(back), self.shape);
        if self.overwrites() {
            // The oldest page is the next that the head would enter. A writer that was stopped as it opened that
            // page has already stored a newer `events_before` there, which does not match the records. Skip the
            // page then.
            let before = |position| self.page(position).control().events_before.load(Relaxed);
            let oldest = start_of(self.pages() - 1);
            let is_claimed = before(oldest).wrapping_sub(before(head)) as i32 > 0;
            self.move_tail(start_of(self.pages() - 1 - u32::from(is_claimed)));
            self.header().sequence.store(0, Relaxed);
        } else if self.backlog() >= self.pages() {
            // No working ring has such a backlog, so the tail is corrupt. Send no records.
            self.move_tail(head);
        }
        self.describe_again();
    }

    #[inline(always)]
    fn move_tail(self, position: Position) {
        self.header().tail.store(position.0, Release);
    }
}
