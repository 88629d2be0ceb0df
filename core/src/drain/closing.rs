//! The packets that close a run: for each core its backlog, its names and its final counts.

use super::Drain;
use super::frame::Frame;
use super::packet::Packet;
use crate::link::calls;
use crate::ring::Ring;
use crate::ring::read::Cursor;
use crate::ring::slot::STEP;
use crate::wire::{Close, Context, code};
use bytemuck::Zeroable;

pub(super) struct Closing {
    ring: usize,
    /// Where this ring's head stood when its turn came. Later records do not prolong the flush.
    end: Option<u32>,
    /// Whether the time of closing has been put in this ring, after its backlog made room.
    marked: bool,
    next_name: usize,
}

impl Closing {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { ring: 0, end: None, marked: false, next_name: 0 }
    }

    /// Puts the next packet in the drain's frame. False when there is none.
    #[inline(never)]
    pub(super) fn refill(&mut self, drain: &mut Drain) -> bool {
        let Some(ring) = calls::ring(self.ring).filter(|ring| ring.is_ready() && !ring.overwrites)
        else {
            return false;
        };
        #[cfg(feature = "names-in-stream")]
        if self.ring == 0
            && drain.site_names.refill_to_close(&mut drain.frame, ring, self.end.is_none())
        {
            self.end.get_or_insert(ring.head());
            return true;
        }
        let backlog = loop {
            let backlog = self.end.get_or_insert(ring.head()).wrapping_sub(ring.tail()) as i32;
            if backlog > 0 && Packet::send_records(&mut drain.frame, ring) {
                return true;
            }
            if self.marked {
                break backlog.max(0) as u32;
            }
            if calls::current_ring().is_some_and(|own| core::ptr::eq(own.header, ring.header)) {
                calls::mark_time();
            }
            (self.marked, self.end) = (true, None);
        };

        if closing_packet(
            &mut drain.frame,
            ring,
            &mut self.next_name,
            Close { overwritten: 0, stalled_slots: backlog / STEP },
        ) {
            *self = Self { ring: self.ring + 1, ..Self::new() };
        }
        true
    }
}

/// Fills `frame` with the names from `next_name` on. Returns whether the final counts fitted too.
#[inline(always)]
pub(crate) fn closing_packet(
    frame: &mut Frame,
    ring: Ring,
    next_name: &mut usize,
    close: Close,
) -> bool {
    let cursor = &mut Cursor::zeroed();
    ring.load_cursor(cursor);
    cursor.at.dropped = ring.dropped();
    if ring.has_unreported_loss() {
        cursor.at.context |= Context::AFTER_GAP;
    }
    let mut packet = Packet::begin(frame, ring, cursor);
    packet.describe();
    while *next_name < ring.names.len() && packet.repeat_name(*next_name) {
        *next_name += 1;
    }
    let is_closed = *next_name == ring.names.len()
        && packet.add_metadata(code::CLOSE, bytemuck::bytes_of(&close));
    packet.finish();
    is_closed
}
