//! The packets that close a run: for each core its backlog, its names and its final counts.

use super::Drain;
use super::frame::Frame;
use super::packet::{self, Patience};
use crate::bind::calls;
use crate::ring::Ring;
use crate::ring::slot::Label;
use core::mem::MaybeUninit;
use tracecore_wire::Context;
use tracecore_wire::metadata::{self, Close};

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
        // These find out whether the clock is still running, and what it has missed.
        calls::heartbeat();
        calls::pair_clocks();
        // So that the host does not take a loop which waits for the flush for one that has stopped.
        calls::write(Label::metadata(metadata::FLUSH), &[]);
        Self::at(0)
    }

    #[inline(always)]
    fn at(ring: usize) -> Self {
        Self { ring, end: None, marked: false, next_name: 0 }
    }

    /// Puts the next packet in the drain's frame. False when there is none.
    #[inline(never)]
    pub(super) fn refill(&mut self, drain: &mut Drain) -> bool {
        let Some(ring) =
            calls::ring(self.ring).filter(|ring| ring.is_ready() && !ring.overwrites())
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
        loop {
            if self.end.get_or_insert(ring.head()).wrapping_sub(ring.tail()) as i32 > 0 {
                #[cfg(feature = "std")]
                if send_once_finished(&mut drain.frame, ring) {
                    return true;
                }
                return packet::send_records(&mut drain.frame, ring, Patience::None);
            }
            if self.marked {
                break;
            }
            if calls::current_ring().is_some_and(|own| own.is(ring)) {
                calls::mark_time();
            }
            self.marked = true;
            self.end = None;
        }
        if closing_packet(&mut drain.frame, ring, &mut self.next_name, 0, false) {
            *self = Self::at(self.ring + 1);
        }
        true
    }
}

/// Under an operating system, a thread that is in mid-record will soon go on. So a flush waits
/// for it, about as long as the drain would. False if it has not finished, or there is no such system.
/// It is not handed in, since a generic `refill` costs firmware over 200 bytes of flash.
#[cfg(feature = "std")]
fn send_once_finished(frame: &mut Frame, ring: Ring) -> bool {
    const PAUSE: core::time::Duration = core::time::Duration::from_micros(100);
    const MOST_PAUSES: u32 = 1000;
    if ring.setup().flags & metadata::Setup::HOSTED == 0 {
        return false;
    }
    for _ in 0..MOST_PAUSES {
        if packet::send_records(frame, ring, Patience::Full) {
            return true;
        }
        std::thread::sleep(PAUSE);
    }
    false
}

/// Fills `frame` with the names from `next_name` on. Returns whether the final counts fitted too.
/// `is_open_ended` if nothing says how long the run went on after its last event.
#[inline(always)]
pub(super) fn closing_packet(
    frame: &mut Frame,
    ring: Ring,
    next_name: &mut usize,
    overwritten: u64,
    is_open_ended: bool,
) -> bool {
    let mut place = MaybeUninit::uninit();
    let cursor = ring.load_cursor(&mut place);
    cursor.at.set_dropped(ring.dropped());
    if ring.has_unreported_loss() {
        cursor.at.context |= Context::AFTER_GAP;
    }
    packet::begin(frame, ring, cursor);
    packet::describe(frame, ring);
    if is_open_ended {
        packet::add_metadata(frame, metadata::NOT_FROZEN, &[]);
    }
    while *next_name < ring.name_count() && packet::repeat_name(frame, ring, *next_name) {
        *next_name += 1;
    }
    let close = Close { overwritten, stalled_slots: 0 };
    let is_closed = *next_name == ring.name_count()
        && packet::add_metadata(frame, metadata::CLOSE, bytemuck::bytes_of(&close));
    packet::finish(frame, ring, cursor);
    is_closed
}
