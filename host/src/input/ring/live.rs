//! Drains a ring whose writers go on, by way of a copy that is brought up to date for each round.

use super::follower::{Follower, records};
use super::packets::Packets;
use super::pages::{Pages, Unread, word};
use std::ops::Range;
use tracecore_wire::ring::{HEADER_BYTES, Position, header, page};

/// The setup and the names repeat once in so many packets.
const DESCRIBE_EVERY: u32 = 16;
/// An unfinished record is abandoned once the target has recorded for a second over this.
const PATIENCE_IN_A_SECOND: u64 = 16;

/// The signature, the version and the sizes.
const SHAPE: Range<usize> = header::SIGNATURE..header::CORE;

/// What the reader remembers from one round to the next.
#[derive(Default)]
pub(crate) struct Progress {
    /// The setup that it last sent, with the sequence number at that time.
    described: Option<(Vec<u8>, u32)>,
}

impl Pages {
    /// The bytes that draining changes, in the order in which to write them back.
    pub(crate) const CHANGED: [Range<usize>; 2] =
        [header::SEQUENCE..header::SEQUENCE + 4, header::TAIL..header::TAIL + 4];

    /// Whether a header that was read later belongs to the same boot, and no one has drained since.
    pub(crate) fn is_same_run(earlier: &[u8; HEADER_BYTES], later: &[u8; HEADER_BYTES]) -> bool {
        let [old, new] = [earlier, later].map(|own| Position(word(own, header::HEAD).unwrap_or(0)));
        let same = |range: Range<usize>| earlier[range.clone()] == later[range];
        let has_gone_on = match new.pages_after(old) {
            0 => new.room() <= old.room(),
            pages => pages < 1 << 16,
        };
        same(SHAPE) && Self::CHANGED.into_iter().all(same) && has_gone_on
    }

    /// Takes a newer header. Returns the bytes that a round would read now: the unread pages and the
    /// names. `None` if it is no longer this ring's, or is nonsense.
    pub(crate) fn refresh(
        &mut self,
        header: &[u8; HEADER_BYTES],
        is_last: bool,
    ) -> Option<Vec<Range<usize>>> {
        if self.bytes[SHAPE] != header[SHAPE] {
            return None;
        }
        self.bytes[..HEADER_BYTES].copy_from_slice(header);
        let (head, tail) = (self.head(), self.tail());
        if head.pages_after(tail) >= self.shape.pages() {
            return None;
        }
        if head == tail && !is_last {
            return Some(Vec::new());
        }
        let (first, last, names) =
            (self.page_range(tail), self.page_range(head), self.names_range());
        // The end of the head's page has no records yet.
        let end = last
            .end
            .saturating_sub(2 * head.room())
            .max(last.start + page::RECORDS)
            .next_multiple_of(4);
        Some(if first.start <= last.start {
            vec![first.start..end, names]
        } else {
            vec![first.start..names.end, HEADER_BYTES..end]
        })
    }

    /// Adds frames for the whole records, and moves the copy's tail past them. The last round
    /// waits for no unfinished record, and closes this core's run.
    pub(crate) fn drain(&mut self, progress: &mut Progress, is_last: bool, frames: &mut Vec<u8>) {
        let (head, mut tail) = (self.head(), self.tail());
        if head == tail && !is_last {
            return;
        }
        while self.unread(tail).is_none() && !tail.shares_page_with(head) {
            tail = self.start_after(tail, 1);
        }
        let sequence = self.word(header::SEQUENCE);
        let mut packets = Packets::new(self, sequence, self.events_before(tail), frames);
        let (setup, mut restates) = (self.setup().payload().to_vec(), progress.described.is_none());
        let is_described = |(sent, then): &(Vec<u8>, u32)| {
            *sent == setup && sequence.wrapping_sub(*then) < DESCRIBE_EVERY
        };
        if !progress.described.as_ref().is_some_and(is_described) {
            packets.describe();
            progress.described = Some((setup, sequence));
        }
        loop {
            let is_open = tail.shares_page_with(head);
            if let Some(Unread { mut committed, reserved }) = self.unread(tail) {
                // What was recorded after the header was read may be only partly in the copy.
                if is_open && committed.room() < head.room() {
                    committed = head;
                }
                if !self.is_sound(committed) {
                    committed = tail;
                }
                let offset = self.records_before(tail).len();
                packets.skip_to(self.events_before(tail));
                packets.add_page(
                    self.records_before(committed),
                    offset,
                    std::mem::take(&mut restates),
                );
                tail = committed;
                if is_open || (reserved != committed && !is_last && self.may_wait_for(tail)) {
                    break;
                }
                packets.abandon(committed, reserved);
                packets.send();
            } else if is_open {
                break;
            }
            tail = self.start_after(tail, 1);
        }
        packets.send();
        if is_last {
            packets.close(0, false);
        }
        let sequence = packets.header.sequence;
        for (range, word) in Self::CHANGED.into_iter().zip([sequence, tail.0]) {
            self.bytes[range].copy_from_slice(&word.to_le_bytes());
        }
    }

    /// Whether the record at `tail` may yet be finished. Only the target's own progress tells: the
    /// host's clock runs on while the core is halted, or emulated slowly.
    fn may_wait_for(&self, tail: Position) -> bool {
        let backlog = self.head().pages_after(tail);
        let mut times =
            (1..=backlog as i32).flat_map(|page| self.times_in(self.start_after(tail, page)));
        let first = times.next().unwrap_or(0);
        let waited = times.last().unwrap_or(first).saturating_sub(first);
        let setup = self.setup();
        let ticks_in_a_second = setup.rate_ticks / u64::from(setup.rate_seconds.max(1));
        let is_filling = backlog + 1 >= self.shape.pages() / 4 * 3;
        !is_filling
            && (ticks_in_a_second == 0 || waited <= ticks_in_a_second / PATIENCE_IN_A_SECOND)
    }

    /// The ticks of each whole record in the page at `start`.
    fn times_in(&self, start: Position) -> impl Iterator<Item = u64> {
        let mut end = self.unread(start).map_or(start, |unread| unread.committed);
        if end.shares_page_with(self.head()) && end.room() < self.head().room() {
            end = self.head();
        }
        records(self.records_before(end)).scan(Follower::default(), |follower, (record, _)| {
            match Follower::at(&record) {
                Some(restarted) => *follower = restarted,
                None => _ = follower.pass(record),
            }
            Some(follower.state.ticks)
        })
    }
}
