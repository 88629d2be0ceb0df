//! The drain: it hands the rings' pages to a writer, each in a frame. It never looks at a record.
//!
//! A page is sent once the ring's writers have moved on from it. So that a few records do not wait for ever, the
//! drain also has a periodic timer, whose period is called a *beat*. At each beat it sends what the open pages hold
//! so far.
//!
//! Only one frame is on its way out at a time. Its records are sent from their page, so the ring's tail must not
//! move until the writer has taken the frame's last byte.

#[cfg(feature = "async")]
mod asynchronous;
mod closing;
mod frame;
mod packet;
pub(crate) mod salvage;
#[cfg(feature = "names-in-stream")]
mod site_names;
#[cfg(all(feature = "async", feature = "embassy-0-10"))]
pub(crate) mod waking;

use crate::bind::calls;
use crate::ring::Ring;
use crate::ring::label::Label;
use closing::Closing;
use embedded_io::{Write, WriteReady};
use frame::Frame;
use packet::{Built, Urgency};
use tracecore_wire::metadata;

/// The drain's timer has 2^4 beats a second. At each, records are sent even if their page is not full.
const BEATS_PER_SECOND_LOG2: u32 = 4;
/// In ticks: 1/16 s at 16 MHz. With 0, each poll would be a beat, and a preempted writer's record would be given up at once.
const BEAT_AT_AN_UNKNOWN_RATE: u32 = 1 << 20;
/// Once in so many beats, the drain records the time on its own core and has every ring's setup sent again. So the
/// host can tell a quiet target from a dead one, and a host that attaches late can start to decode.
const BEATS_PER_MARK: u32 = 8;

/// What a call to [`Drain::poll`] leaves to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Progress {
    /// Nothing is due. A few records may wait for their page to fill, for up to 1/16 s.
    Idle,
    /// A packet went out, and there may be more.
    Sent,
    /// The writer is not ready for the rest of a packet.
    Blocked,
    /// The next record is unfinished, because its writer was preempted. If it stays so for
    /// about 1/8 s, or the ring is filling, the drain counts it as lost and goes on.
    Stalled,
}

/// The one reader of the rings. It runs at low priority, and sends each page from where it lies.
///
/// It sends nothing from a flight recorder: see [`dump`](crate::post_mortem::dump).
pub struct Drain {
    // These fields leave no padding. With any, moving a new drain would link `memcpy`.
    /// The low bits of the time of the last beat.
    last_beat: u32,
    beats: u32,
    /// The ring whose frame is going out.
    sending: u16,
    /// The ring that is served next.
    turn: u16,
    /// How many more rings, at their next turn, send their open page even though it is not full. A beat sets this
    /// to the number of rings, and so does a `wait_for_records` that is cancelled.
    eager_turns: u32,
    #[cfg(feature = "names-in-stream")]
    site_names: site_names::SiteNames,
    frame: Frame,
}

impl Drain {
    /// The drain; `None` if it was taken before. It may be taken before tracing starts.
    #[inline]
    pub fn take() -> Option<Self> {
        (!calls::drain_was_taken()).then(Self::new)
    }

    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self {
            frame: Frame::new(),
            last_beat: 0,
            beats: 0,
            sending: 0,
            turn: 0,
            eager_turns: 0,
            #[cfg(feature = "names-in-stream")]
            site_names: site_names::SiteNames::new(),
        }
    }

    /// Builds at most one packet and writes as much of it as `writer` is ready for. Never blocks.
    ///
    /// # Errors
    ///
    /// The writer's. Nothing is lost: the next call carries on at the same byte.
    pub fn poll<W: Write + WriteReady>(&mut self, writer: &mut W) -> Result<Progress, W::Error> {
        let progress = self.refill();
        while let Some(ring) = self.ring_being_sent() {
            let written =
                if writer.write_ready()? { writer.write(self.frame.unsent(ring))? } else { 0 };
            if written == 0 {
                return Ok(Progress::Blocked);
            }
            self.frame.consume(ring, written);
        }
        Ok(progress)
    }

    /// Like [`poll`](Self::poll) for any writer: it waits until the one packet is written.
    ///
    /// # Errors
    ///
    /// The writer's. Nothing is lost: the next call carries on at the same byte.
    pub fn send<W: Write>(&mut self, writer: &mut W) -> Result<Progress, W::Error> {
        let progress = self.refill();
        Ok(if self.write_frame(writer)? { progress } else { Progress::Blocked })
    }

    /// Sends all that is in the rings now, then the final counts, which close the run.
    ///
    /// It waits for the writer, but never for other contexts: what they record meanwhile does not
    /// prolong it, and an unfinished record that holds up others is counted as lost. Recording goes on
    /// afterwards, and a later `flush` closes the run again.
    ///
    /// # Errors
    ///
    /// The writer's. The run is not closed then.
    pub fn flush<W: Write>(&mut self, writer: &mut W) -> Result<(), W::Error> {
        let mut flush = Flush::begin();
        while self.write_frame(writer)? && flush.refill(self) {}
        writer.flush()
    }

    #[inline(always)]
    fn write_frame<W: Write>(&mut self, writer: &mut W) -> Result<bool, W::Error> {
        self.ring_being_sent().map_or(Ok(true), |ring| self.frame.write_to(ring, writer))
    }

    /// The ring whose frame is going out, or `None` if no frame is. The ring is looked up each time, since a kernel
    /// may move its rings in the middle of a frame.
    #[inline(always)]
    fn ring_being_sent(&self) -> Option<Ring<'static>> {
        let index = if calls::ring_count() == 1 { 0 } else { self.sending.into() };
        calls::ring(index).filter(|_| !self.frame.is_sent())
    }

    /// Builds the next packet, unless the last one is still going out.
    #[inline(never)]
    fn refill(&mut self) -> Progress {
        let now = calls::heartbeat() as u32;
        let Some(first) = calls::ring(0).filter(|ring| ring.is_ready() && !ring.overwrites())
        else {
            return Progress::Idle;
        };
        if !self.frame.is_sent() {
            return Progress::Sent;
        }
        let ring_count = calls::ring_count() as u16;
        let beat = match first.ticks_in_a_second_over(BEATS_PER_SECOND_LOG2) {
            0 => BEAT_AT_AN_UNKNOWN_RATE,
            ticks => ticks,
        };
        if now.wrapping_sub(self.last_beat) > beat {
            self.last_beat = now;
            self.beats = self.beats.wrapping_add(1);
            self.eager_turns = ring_count.into();
            if self.beats.is_multiple_of(BEATS_PER_MARK) {
                calls::mark_time();
                calls::rings().for_each(Ring::describe_again);
            }
        }
        #[cfg(feature = "names-in-stream")]
        if self.site_names.refill(&mut self.frame, first) {
            self.sending = 0;
            return Progress::Sent;
        }
        let mut progress = Progress::Idle;
        for _ in 0..ring_count {
            self.sending = if ring_count == 1 { 0 } else { self.turn };
            let urgency = if self.eager_turns == 0 { Urgency::Usual } else { Urgency::Beat };
            let built = match calls::ring(self.sending.into()) {
                Some(ring)
                    if ring.is_ready() && (urgency == Urgency::Beat || ring.backlog() != 0) =>
                {
                    packet::build(&mut self.frame, ring, urgency)
                }
                _ => Built::Nothing,
            };
            if built == Built::SetupOrNames {
                return Progress::Sent;
            }
            self.turn = if self.sending + 1 < ring_count { self.sending + 1 } else { 0 };
            self.eager_turns = self.eager_turns.saturating_sub(1);
            if built == Built::Records {
                #[cfg(feature = "names-in-stream")]
                self.site_names.count_packet();
                return Progress::Sent;
            }
            if built == Built::Stalled {
                progress = Progress::Stalled;
            }
        }
        progress
    }
}

/// How far a flush has come.
struct Flush {
    ring: u16,
    closing: Closing,
    #[cfg(feature = "names-in-stream")]
    site_names: site_names::SiteNames,
}

impl Flush {
    #[inline(always)]
    fn begin() -> Self {
        // Check that the clock is still running, and with a paired clock record how much time its counter has
        // missed.
        calls::heartbeat();
        calls::pair_clocks();
        // Mark where the flush begins. The caller's loop stands still until the flush is over, and without this
        // record the host would report that loop as having stopped.
        calls::write(Label::metadata(metadata::FLUSH), &[]);
        Self {
            ring: 0,
            closing: Closing::new(Urgency::Flush),
            // The whole table goes out once more, for a host that attached late.
            #[cfg(feature = "names-in-stream")]
            site_names: site_names::SiteNames::new(),
        }
    }

    /// Puts the next packet in the drain's frame. False when there is none.
    #[inline]
    fn refill(&mut self, drain: &mut Drain) -> bool {
        let is_drained = |ring: &Ring| ring.is_ready() && !ring.overwrites();
        while let Some(ring) = calls::ring(self.ring.into()).filter(is_drained) {
            drain.sending = self.ring;
            #[cfg(feature = "names-in-stream")]
            if self.site_names.refill_in_a_hurry(&mut drain.frame, ring) {
                drain.site_names = self.site_names;
                return true;
            }
            if self.closing.refill(&mut drain.frame, ring) {
                return true;
            }
            self.ring += 1;
            self.closing = Closing::new(Urgency::Flush);
        }
        false
    }
}
