//! Reads a whole copy of a ring once, as from a crash dump, and closes its run.
//!
//! A writer may have been stopped at any instruction, and parts of the copy may be stale or missing. A page that
//! fails its check is left out, and its events count as lost.

use super::follower::fit_together;
use super::packets::Packets;
use super::pages::{MISSING, Pages, Unread};
use tracecore_wire::metadata;
use tracecore_wire::ring::{Position, header};

/// The value of the header's `events_left` once the ring has stopped recording.
const FROZEN: u32 = 1;

impl Pages {
    /// `is_partial` if some of the copy was never filled in.
    pub(super) fn salvage(&self, is_partial: bool, frames: &mut Vec<u8>) {
        self.copy_out(is_partial, true, frames);
    }

    /// Like `salvage`, for a flight recorder that went on recording while it was copied. The header must have been
    /// copied last. An unfinished record is not reported as abandoned, since its writer still runs.
    pub(crate) fn snapshot(&self, frames: &mut Vec<u8>) {
        self.copy_out(false, false, frames);
    }

    fn copy_out(&self, is_partial: bool, has_stopped: bool, frames: &mut Vec<u8>) {
        let first = self.first_unread();
        let mut pages = (0..=self.head().pages_after(first) as i32)
            .map(|page| if page == 0 { first } else { self.start_after(first, page) })
            .filter_map(|from| Some((from, self.unread(from)?)))
            .filter(|(from, _)| {
                !is_partial || self.events_before_page(*from).to_le_bytes() != [MISSING; 4]
            })
            .peekable();
        let events = pages.peek().map_or(0, |&(from, _)| self.events_before(from));
        let (sequence, overwritten) =
            if self.overwrites() { (0, events) } else { (self.word(header::SEQUENCE), 0) };
        let mut packets = Packets::new(self, sequence, events - overwritten, frames);
        if overwritten > 0 {
            packets.add_metadata(metadata::OVERWRITTEN, &[]);
        }
        packets.describe();
        for (from, Unread { mut committed, reserved }) in pages {
            let events_before = |position| self.events_before(position).saturating_sub(overwritten);
            // A writer may have been stopped between finishing a record and committing it. The page's checksum then
            // matches only with that record included, so the record is whole and can be kept.
            if self.overwrites() && !self.is_sound(committed) && self.is_sound(reserved) {
                committed = reserved;
            }
            let all = self.records_before(committed);
            let known = if is_partial { before_any_missing(all) } else { all };
            packets.skip_to(events_before(from));
            if if known.len() == all.len() {
                self.is_sound(committed)
            } else {
                fit_together(known, None)
            } {
                packets.add_page(known, self.records_before(from).len(), true);
            }
            packets.skip_to(events_before(committed));
            if has_stopped {
                packets.abandon(committed, reserved);
            }
            packets.send();
        }
        packets.close(overwritten, self.word(header::EVENTS_LEFT) != FROZEN);
    }

    fn first_unread(&self) -> Position {
        let (head, pages) = (self.head(), self.shape.pages());
        if !self.overwrites() {
            return if head.pages_after(self.tail()) < pages { self.tail() } else { head };
        }
        // A writer may have been stopped while it reopened the oldest page, before it moved the head. That page's
        // count of events is then ahead of the head's page, and the page is skipped.
        let oldest = self.start_after(head, 1 - pages as i32);
        let ahead = self.events_before_page(oldest).wrapping_sub(self.events_before_page(head));
        self.start_after(oldest, (ahead as i32 > 0).into())
    }
}

fn before_any_missing(page: &[u8]) -> &[u8] {
    let length = memchr::memmem::find(page, &[MISSING; 4]).unwrap_or(page.len());
    let missing_at_end = page[..length].iter().rev().take_while(|&&byte| byte == MISSING).count();
    &page[..length - missing_at_end]
}
