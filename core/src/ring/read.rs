//! The reader's side. One reader owns the *tail*, which is the position up to which records have been sent.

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

    /// How many pages the writers have left, and the reader has not.
    #[inline(always)]
    pub(crate) fn backlog(self) -> u32 {
        self.head().pages_after(self.tail())
    }

    /// Moves the tail past each page that the writers have left and that has nothing unread.
    #[inline(never)]
    pub(crate) fn advance_to_unread(self) -> Unread {
        loop {
            let (tail, head) = (self.tail(), Position(self.header().head.load(Acquire)));
            let (page, is_open) = (self.page(tail), head.shares_page_with(tail));
            let reserved = if is_open { head } else { page.end() };
            // The end of a page that was spared in this lap is still that of an earlier one.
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
        // The ring of an earlier boot may hold nonsense.
        let count =
            if tail.room() <= self.shape.halfwords() { halfwords.min(tail.room()) } else { 0 };
        // SAFETY: they lie in the page, and writers leave committed records alone until the tail has passed.
        unsafe { core::slice::from_raw_parts(self.page(tail).halfword_at(tail).cast(), count) }
    }

    /// Whether a flight recorder's page, at whose start the tail is, has the sum of its records before `end`.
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

    /// A packet has gone out with the records before `end`, whose room the writers may now have again.
    #[inline(always)]
    pub(crate) fn release(self, end: Position) {
        self.move_tail(end);
        self.header().sequence.store(self.sequence().wrapping_add(1), Relaxed);
    }

    /// Adds `beats` to those at which the tail's record was found unfinished, and returns the sum.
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
            // A writer that was stopped as it opened the oldest page has already stored a newer count there.
            let before = |position| self.page(position).control().events_before.load(Relaxed);
            let oldest = start_of(self.pages() - 1);
            let is_claimed = before(oldest).wrapping_sub(before(head)) as i32 > 0;
            self.move_tail(start_of(self.pages() - 1 - u32::from(is_claimed)));
            self.header().sequence.store(0, Relaxed);
        } else if self.backlog() >= self.pages() {
            self.move_tail(head);
        }
        self.describe_again();
    }

    #[inline(always)]
    fn move_tail(self, position: Position) {
        self.header().tail.store(position.0, Release);
    }
}
