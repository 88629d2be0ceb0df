//! Drains a ring while the target goes on writing to it.
//!
//! In each round, `refresh` takes the ring's new header and says which bytes to copy from the target. `drain` then
//! makes frames from the copy, and the caller writes the bytes of `CHANGED` back. Pages are copied later than the
//! header, so nothing past the head in that header may be read.

use super::follower::{Follower, records};
use super::packets::Packets;
use super::pages::{Pages, Unread, word};
use std::ops::Range;
use tracecore_wire::ring::{HEADER_BYTES, Position, header, page};

/// The setup and the names repeat once in so many packets.
const DESCRIBE_EVERY: u32 = 16;
/// An unfinished record is abandoned once the target has gone on recording for 1/16 s.
const PATIENCE_IN_A_SECOND: u64 = 16;

/// The signature, the version and the sizes.
const SHAPE: Range<usize> = header::SIGNATURE..header::CORE;

/// What the reader remembers from one round to the next.
#[derive(Default)]
pub(crate) struct Progress {
    /// The setup that was last sent, and the packet sequence number at that time.
    described: Option<(Vec<u8>, u32)>,
}

impl Pages {
    /// The bytes that draining changes, in the order in which to write them back.
    pub(crate) const CHANGED: [Range<usize>; 2] =
        [header::SEQUENCE..header::SEQUENCE + 4, header::TAIL..header::TAIL + 4];

    /// Whether two readings of a header are of the same boot, with no other reader in between: the ring's identity,
    /// tail and sequence number are unchanged, and its head has not gone back.
    pub(crate) fn is_same_run(earlier: &[u8; HEADER_BYTES], later: &[u8; HEADER_BYTES]) -> bool {
        let [old, new] = [earlier, later].map(|own| Position(word(own, header::HEAD).unwrap_or(0)));
        let same = |range: Range<usize>| earlier[range.clone()] == later[range];
        let has_gone_on = match new.pages_after(old) {
            0 => new.room() <= old.room(),
            pages => pages < 1 << 16,
        };
        same(SHAPE.start..header::SETUP) && Self::CHANGED.into_iter().all(same) && has_gone_on
    }

    /// Stores a newer header in the copy. Returns the byte ranges that the caller must now copy from the target: the
    /// unread pages and the names. Returns `None` if the header is no longer this ring's, or if its head is more than
    /// a lap ahead of its tail.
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

    /// Whether to go on waiting for the unfinished record at `tail`, whose writer may only have been preempted.
    ///
    /// The wait ends when the ring is three quarters full, or when the later records span more than 1/16 s. The
    /// host's clock cannot be used for this: it runs on while the core is halted, or is emulated slowly.
    fn may_wait_for(&self, tail: Position) -> bool {
        let backlog = self.head().pages_after(tail);
        if backlog + 1 >= self.shape.pages() / 4 * 3 {
            return false;
        }
        let mut times =
            (1..=backlog as i32).flat_map(|page| self.times_in(self.start_after(tail, page)));
        let first = times.next().unwrap_or(0);
        let waited = times.last().unwrap_or(first).saturating_sub(first);
        let setup = self.setup();
        let ticks_in_a_second = setup.rate_ticks / u64::from(setup.rate_seconds.max(1));
        ticks_in_a_second == 0 || waited <= ticks_in_a_second / PATIENCE_IN_A_SECOND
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

#[cfg(test)]
mod tests {
    use super::*;
    use tracecore_wire::metadata::Setup;
    use tracecore_wire::ring::{SIGNATURE, Shape, VERSION};
    use tracecore_wire::{Body, Checkpoint, Record};

    const SHAPE: Shape = Shape::new(16, 240, 0, false);
    const TICKS_IN_A_SECOND: u64 = 16_000;

    fn store(ring: &mut Pages, offset: usize, word: u32) {
        ring.bytes[offset..][..4].copy_from_slice(&word.to_le_bytes());
    }

    /// A ring whose first page ends in an unfinished event. Each page has a checkpoint at one of `times`.
    fn with_parked_writer(times: &[u64]) -> Pages {
        let mut start = [0; HEADER_BYTES];
        let identity = [&SIGNATURE[..], &VERSION.to_le_bytes(), &SHAPE.0.to_le_bytes()].concat();
        start[super::SHAPE].copy_from_slice(&identity);
        let setup = Setup { rate_ticks: TICKS_IN_A_SECOND, rate_seconds: 1, ..Setup::default() };
        start[header::SETUP..header::CLOCK_CHECK].copy_from_slice(bytemuck::bytes_of(&setup));
        let mut ring = Pages::new(&start).unwrap();
        store(&mut ring, header::TAIL, Position::start_of(0, SHAPE).0);
        for (number, &ticks) in (0..).zip(times) {
            let first = Position::start_of(number, SHAPE);
            let offset = ring.page_range(first).start;
            let body = Body::Checkpoint(Checkpoint { ticks, generation: 1, ..Default::default() });
            let place = &mut ring.bytes[offset + page::RECORDS..];
            let record = postcard::to_slice(&Record { stamp: ticks as u16, body }, place).unwrap();
            let commit = first.0 - Position::step(record.len() / 2, 0);
            let end = if number == 0 { commit - Position::step(2, 1) } else { commit };
            store(&mut ring, offset + page::COMMIT, commit);
            store(&mut ring, offset + page::END, end);
            store(&mut ring, offset + page::EVENTS_BEFORE, number.min(1));
            store(&mut ring, header::HEAD, end);
        }
        ring
    }

    fn gives_up(times: &[u64]) -> bool {
        let (mut ring, mut progress) = (with_parked_writer(times), Progress::default());
        (0..100).for_each(|_| ring.drain(&mut progress, false, &mut Vec::new()));
        ring.tail().page() != 0
    }

    #[test]
    fn a_parked_writer_is_judged_by_the_targets_progress_however_often_the_host_looks() {
        assert!(!gives_up(&[5]));
        assert!(!gives_up(&[5, 50_000, 50_900]));
        assert!(gives_up(&[5, 50_000, 51_100]));
        // The ring is filling.
        assert!(!gives_up(&[5; 11]) && gives_up(&[5; 12]));
    }

    #[test]
    fn a_head_that_is_more_than_a_lap_from_the_tail_is_refused() {
        let mut ring = with_parked_writer(&[5, 6]);
        let mut later: [u8; HEADER_BYTES] = ring.bytes[..HEADER_BYTES].try_into().unwrap();
        assert!(ring.refresh(&later, false).is_some());
        later[header::HEAD] = 16;
        assert!(ring.refresh(&later, false).is_none());
    }
}
