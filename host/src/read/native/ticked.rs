//! What `Stream` hands to the `Timekeeper`: a packet's events with their times still in ticks, and notes on how to
//! convert those.

use crate::trace::catalog::CoreId;
use crate::trace::event::{Event, Nanos};
use crate::trace::facts::RunFacts;
use tracecore_wire::metadata::{Setup, SlowPair};

#[derive(Default)]
pub(super) struct Ticked {
    /// Each event's `time`, and the `lead` of a stage, still hold the counter's ticks.
    pub(super) events: Vec<Event>,
    /// Each note, with how many of `events` come before it.
    pub(super) notes: Vec<(usize, Note)>,
}

/// Something that the timekeeper must act on between two events.
pub(super) enum Note {
    /// How to read this core's ticks from here on.
    Setup {
        core: CoreId,
        setup: Setup,
        began_earlier: bool,
    },
    /// This core has recorded events, but none of them has arrived with a time.
    Unseen(CoreId),
    Pair {
        core: CoreId,
        pair: ClockPair,
        ticks: u64,
    },
    Line(ConsoleLine),
    RunEnd(Box<RunFacts>),
}

/// A *clock pair*: a reading of the reference clock, taken just after the core's own counter read `count`. It relates
/// the two clocks. This is also the payload of a pair in format 2.
#[derive(Clone, Copy, serde::Deserialize)]
pub(super) struct ClockPair {
    /// The counter's own value, counting up. Whole periods make no difference.
    pub(super) count: u64,
    /// How many of the core's ticks after `count` the reading of the reference was finished.
    pub(super) width: u32,
    /// The reference's ticks since the run started, modulo its period.
    pub(super) elapsed: u64,
    /// The reference's period. 0 stands for 2^64.
    pub(super) period: u64,
    /// The reference counts so many ticks in `rate_seconds`.
    pub(super) rate_ticks: u64,
    pub(super) rate_seconds: u32,
    /// How many whole periods `elapsed` leaves out, if the target counted them.
    pub(super) wraps: Option<u64>,
}

impl ClockPair {
    pub(super) fn new(SlowPair { elapsed, count, width }: SlowPair, setup: &Setup) -> Self {
        let period = setup.reference_period;
        Self {
            count,
            width,
            elapsed: elapsed.checked_rem(period).unwrap_or(elapsed),
            period,
            rate_ticks: setup.reference_ticks,
            rate_seconds: setup.reference_seconds,
            wraps: elapsed.checked_div(period),
        }
    }
}

/// A line of console text that came on the same link as the packets.
pub(super) struct ConsoleLine {
    pub(super) text: String,
    /// When its end reached the host.
    pub(super) arrival: Option<Nanos>,
    /// When its first byte reached the host. That is much earlier for a prompt, whose line ends only once someone has
    /// answered.
    pub(super) began: Option<Nanos>,
    /// Whether to show the line among the events. It is false for the text in and round a memory dump, which only the
    /// boot log reads.
    pub(super) is_shown: bool,
}

impl Ticked {
    pub(super) fn note(&mut self, note: Note) {
        self.notes.push((self.events.len(), note));
    }
}
