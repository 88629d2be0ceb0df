//! Reads all that can be trusted from a ring whose writers have stopped, wherever they stopped.

use super::closing::closing_packet;
use super::frame::Frame;
use super::packet::{Patience, send_records};
use crate::ring::read::{Cursor, Record};
use crate::ring::slot::{Label, STEP, size_with_payload};
use crate::ring::{Checkpoint, Ring};
use bytemuck::Zeroable;
use embedded_io::Write;
use tracecore_wire::Context;

/// Fewer unreadable slots than this cannot have been a checkpoint, so the time after them is known.
const SHORT_CHECKPOINT: u32 = size_with_payload(size_of::<u64>());

/// The packets of one ring, one at a time.
pub(super) struct Salvage<'a> {
    ring: Ring<'a>,
    head: u32,
    next_name: usize,
    is_closed: bool,
}

impl<'a> Salvage<'a> {
    pub(super) fn new(ring: Ring<'a>) -> Self {
        let salvage = Self { ring, head: ring.head(), next_name: 0, is_closed: false };
        let (oldest, cursor) = (salvage.head.wrapping_sub(ring.capacity()), ring.cursor());
        if ring.overwrites() {
            let mut first = Cursor { tail: salvage.find_checkpoint(oldest), ..Cursor::zeroed() };
            // A ring begins at its second lap.
            if first.tail != ring.capacity() && first.tail != salvage.head {
                first.at.context = Context::AFTER_GAP;
            }
            ring.release(&first);
        } else if salvage.head.wrapping_sub(ring.tail()) > ring.capacity() {
            ring.release(&Cursor { tail: salvage.head, ..cursor });
        } else if cursor.tail != ring.tail() {
            // The drain was stopped as it stored its cursor.
            ring.release(&Cursor { tail: salvage.find_checkpoint(cursor.tail), ..cursor });
        }
        salvage
    }

    /// False when there are no more.
    pub(super) fn refill(&mut self, frame: &mut Frame) -> bool {
        let ring = self.ring;
        while self.head.wrapping_sub(ring.tail()) as i32 > 0 {
            let tail = ring.tail();
            if (ring.next_hole(tail).distance() == 0 || self.record_at(tail).is_some())
                && send_records(frame, ring, Patience::Full)
                && ring.tail() != tail
            {
                return true;
            }
            self.step_over(tail);
        }
        if self.is_closed {
            return false;
        }
        let overwritten = if ring.overwrites() {
            ring.recorded().saturating_sub(ring.cursor().events)
        } else {
            0
        };
        let is_open_ended = !ring.was_told_to_freeze();
        self.is_closed =
            closing_packet(frame, ring, &mut self.next_name, overwritten, is_open_ended);
        true
    }

    /// What is at `tail` is unfinished, or stale because it never left a cache.
    fn step_over(&self, tail: u32) {
        let (mut cursor, after) = (self.ring.cursor(), tail.wrapping_add(STEP));
        let mut next = self
            .positions(after)
            .find(|&position| {
                self.ring.next_hole(position).distance() == 0 || self.record_at(position).is_some()
            })
            .unwrap_or(self.head);
        if next.wrapping_sub(tail) >= SHORT_CHECKPOINT && next != self.head {
            next = self.find_checkpoint(next);
            cursor.at.context |= Context::AFTER_GAP;
        }
        self.ring.release(&Cursor { tail: next, ..cursor });
    }

    /// The next full checkpoint, or else the head.
    fn find_checkpoint(&self, from: u32) -> u32 {
        let is_checkpoint = |&position: &u32| {
            self.record_at(position) == Some((Label::CHECKPOINT, size_of::<Checkpoint>()))
        };
        self.positions(from).find(is_checkpoint).unwrap_or(self.head)
    }

    fn positions(&self, from: u32) -> impl Iterator<Item = u32> + use<> {
        let count = Some(self.head.wrapping_sub(from))
            .filter(|&distance| distance <= self.ring.capacity())
            .unwrap_or(0)
            / STEP;
        (0..count).map(move |index| from.wrapping_add(index * STEP))
    }

    /// The label and the payload's length, if a whole record begins at `position`.
    fn record_at(&self, position: u32) -> Option<(Label, usize)> {
        let record = &mut Record::new();
        self.ring.read_record(position, record).then(|| (record.label, record.payload().len()))
    }
}

/// Writes every ring, with the site names after the first if the firmware has them.
pub(crate) fn write_all<W: Write>(
    rings: impl Iterator<Item = Ring<'static>>,
    writer: &mut W,
) -> Result<(), W::Error> {
    let mut frame = Frame::new();
    #[cfg(feature = "names-in-stream")]
    let mut names = super::site_names::SiteNames::new();
    for ring in rings.filter(|ring| ring.is_ready()) {
        let mut salvage = Salvage::new(ring);
        #[cfg(feature = "names-in-stream")]
        while names.refill_to_close(&mut frame, ring, false) && frame.write_to(writer)? {}
        while salvage.refill(&mut frame) && frame.write_to(writer)? {}
    }
    writer.flush()
}
