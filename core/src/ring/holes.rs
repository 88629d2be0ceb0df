//! The slots of abandoned records.
//!
//! A writer that is starved or killed in mid-record would hold up the reader for good, so the
//! reader steps over its slots. But that writer may resume at any time, and its plain stores would
//! then land on newer records. So the slots become a *hole*: in each later lap, writers pad up to
//! it and go on after it, and the reader does the same. When the reader comes round and finds that
//! the writer has finished, the slots are used again.
//!
//! Only the reader changes a hole, when its tail is there and before it releases that place. Every
//! writer has then passed the hole in this lap, and none can reach it in the next.

use super::Ring;
use super::slot::{LAP_MASK, STEP, form};
use core::sync::atomic::Ordering::Relaxed;

pub(super) const MAX_HOLES: usize = 4;

/// A hole's word has its number of slots in these bits, and above them twice its position.
/// That is more than any one writer reserves.
const SLOTS: u32 = 31;

/// The first hole from some position on, as a hole's word that counts from that position.
#[derive(Clone, Copy)]
pub(crate) struct Hole(u32);

impl Hole {
    pub(super) const NONE: Self = Self(u32::MAX);

    /// More than any ring's capacity if there is none.
    #[inline(always)]
    pub(crate) fn distance(self) -> u32 {
        (self.0 & !SLOTS) >> 1
    }

    #[inline(always)]
    pub(super) fn size(self) -> u32 {
        (self.0 & SLOTS) * STEP
    }
}

impl Ring<'_> {
    #[inline]
    pub(crate) fn next_hole(self, position: u32) -> Hole {
        let [a, b, c, d] = &self.header().holes;
        let any = a.load(Relaxed) | b.load(Relaxed) | c.load(Relaxed) | d.load(Relaxed);
        if self.overwrites() || any == 0 { Hole::NONE } else { self.search_holes(position) }
    }

    #[cold]
    #[inline(never)]
    fn search_holes(self, position: u32) -> Hole {
        let mut nearest = Hole::NONE;
        for entry in &self.header().holes {
            let word = entry.load(Relaxed);
            if word != 0 {
                nearest.0 = nearest.0.min(self.seen_from(position, word).0);
            }
        }
        nearest
    }

    #[inline(always)]
    fn seen_from(self, position: u32, word: u32) -> Hole {
        Hole(word.wrapping_sub(position << 1) & (2 * self.capacity() - 1))
    }

    /// Returns the position after the hole at the reader's `tail`, and frees its slots if that is safe.
    ///
    /// If there are too many holes, it takes this one for that of a writer that was killed. It is
    /// never the newest, since the reader meets that last.
    #[cold]
    #[inline(never)]
    pub(crate) fn pass_hole(self, tail: u32) -> u32 {
        let (mut found, mut count) = (&self.header().holes[0], 0);
        for entry in &self.header().holes {
            let word = entry.load(Relaxed);
            if word != 0 {
                count += 1;
                if self.seen_from(tail, word).distance() == 0 {
                    found = entry;
                }
            }
        }
        let hole = Hole(found.load(Relaxed));
        let (mut is_finished, mut offset) = (true, 0);
        let next = tail.wrapping_add(hole.size());
        while offset != hole.size() {
            let own = hole.distance().wrapping_add(offset);
            for word in self.slot(own).load() {
                is_finished &= word.wrapping_sub(self.lap(own)) & LAP_MASK == 0;
                // In the next lap, it would pass for part of a finished record.
                if word.wrapping_sub(self.lap(tail.wrapping_add(offset))) & LAP_MASK == 1 {
                    return next;
                }
            }
            offset += STEP;
        }
        // One entry stays free, and the longest record must still fit between two holes.
        if is_finished || count > (MAX_HOLES - 1).min(self.slots().len() / 64) {
            found.store(0, Relaxed);
        }
        next
    }

    /// Makes a hole of the unfinished record at the reader's `tail`. Returns the position after it.
    #[inline(always)]
    pub(crate) fn abandon(self, tail: u32) -> u32 {
        let most = self.backlog().min(self.next_hole(tail).distance()).min(SLOTS * STEP);
        let mut size = STEP;
        while size < most {
            match self.read_slot(tail.wrapping_add(size)) {
                Some((label, _)) if label.form() != form::MORE => break,
                _ => size += STEP,
            }
        }
        for entry in &self.header().holes {
            if entry.load(Relaxed) == 0 {
                entry.store((tail << 1) | (size / STEP), Relaxed);
                break;
            }
        }
        tail.wrapping_add(size)
    }

    /// After a fault no writer resumes, and the last words need the room.
    pub(super) fn forget_holes_ahead(self) {
        for entry in &self.header().holes {
            if self.seen_from(self.tail(), entry.load(Relaxed)).distance() >= self.backlog() {
                entry.store(0, Relaxed);
            }
        }
    }
}
