//! Turns the rings into framed packets and hands them to a writer.

#[cfg(feature = "async")]
mod asynchronous;
mod closing;
mod encoder;
mod frame;
#[cfg(all(feature = "std", not(loom)))]
mod image;
mod packet;
pub(crate) mod salvage;
#[cfg(feature = "names-in-stream")]
mod site_names;
#[cfg(all(feature = "async", feature = "embassy-0-10"))]
pub(crate) mod waking;

use crate::bind::calls;
use crate::ring::Ring;
use crate::ring::slot::STEP;
use closing::Closing;
use embedded_io::{Write, WriteReady};
use frame::Frame;
use packet::Patience;

/// Slots that about fill a packet. Fewer wait for more, since each packet has a header to pay for.
const BATCH: u32 = 88 * STEP;
/// A beat is a sixteenth of a second. At each, even a few records are sent.
const BEATS_PER_SECOND_LOG2: u32 = 4;
/// So often, a quiet core says that it is still there, and how to read its packets.
const BEATS_PER_MARK: u32 = 8;

/// What a call to [`Drain::poll`] leaves to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Progress {
    /// Nothing is due. A few records may wait for a fuller packet, for up to 1/16 s.
    Idle,
    /// A packet went out, and there may be more.
    Sent,
    /// The writer is not ready for the rest of a packet.
    Blocked,
    /// The next record is unfinished, because its writer was preempted. If it stays so for
    /// about 1/8 s, or the ring is filling, the drain counts it as lost and goes on.
    Stalled,
}

/// The one reader of the rings. It holds one packet, and runs at low priority.
///
/// It sends nothing from a flight recorder: see [`dump`](crate::post_mortem::dump).
pub struct Drain {
    frame: Frame,
    /// The low bits of the time of the last beat.
    last_beat: u32,
    beats: u32,
    /// The ring that is served next.
    turn: u16,
    /// How many more turns send whatever their ring holds, because of a beat or a cancelled wait.
    eager_turns: u16,
    #[cfg(feature = "names-in-stream")]
    site_names: site_names::SiteNames,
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
        while !self.frame.is_sent() {
            let written =
                if writer.write_ready()? { writer.write(self.frame.unsent())? } else { 0 };
            if written == 0 {
                return Ok(Progress::Blocked);
            }
            self.frame.consume(written);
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
        Ok(if self.frame.write_to(writer)? { progress } else { Progress::Blocked })
    }

    /// Sends all that is in the rings now, then the final counts, which close the run.
    ///
    /// It waits for the writer, but never for other contexts: what they record meanwhile does not
    /// prolong it, and a record that one has left unfinished is counted as lost. Recording goes on
    /// afterwards, and a later `flush` closes the run again.
    ///
    /// # Errors
    ///
    /// The writer's. The run is not closed then.
    pub fn flush<W: Write>(&mut self, writer: &mut W) -> Result<(), W::Error> {
        let mut closing = Closing::new();
        while self.frame.write_to(writer)? && closing.refill(self) {}
        writer.flush()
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
        if now.wrapping_sub(self.last_beat) > first.ticks_in_a_second_over(BEATS_PER_SECOND_LOG2) {
            self.last_beat = now;
            self.beats = self.beats.wrapping_add(1);
            self.eager_turns = ring_count;
            if self.beats.is_multiple_of(BEATS_PER_MARK) {
                calls::mark_time();
            }
        }
        #[cfg(feature = "names-in-stream")]
        if self.site_names.refill(&mut self.frame, first) {
            return Progress::Sent;
        }
        let mut progress = Progress::Idle;
        for _ in 0..ring_count {
            let ring = calls::ring(self.turn.into());
            self.turn = if self.turn + 1 < ring_count { self.turn + 1 } else { 0 };
            let eager = self.eager_turns != 0;
            self.eager_turns = self.eager_turns.saturating_sub(1);
            let Some(ring) = ring.filter(|&ring| is_due(ring, eager)) else { continue };
            let patience = if eager { Patience::Beat } else { Patience::Full };
            if packet::send_records(&mut self.frame, ring, patience) {
                #[cfg(feature = "names-in-stream")]
                self.site_names.count_packet();
                return Progress::Sent;
            }
            progress = Progress::Stalled;
        }
        progress
    }
}

#[inline(always)]
fn is_due(ring: Ring, eager: bool) -> bool {
    let worthwhile = if eager { STEP } else { BATCH.min(ring.capacity() / 2) };
    ring.backlog() >= worthwhile && ring.is_ready()
}
