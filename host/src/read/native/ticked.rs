//! One packet's worth of events, before their times are known.

use crate::trace::catalog::CoreId;
use crate::trace::event::{Event, Nanos};
use crate::trace::facts::RunFacts;
use tracecore_wire::metadata::{Setup, SlowPair};

#[derive(Default)]
pub(super) struct Ticked {
    /// Each one's time, and a stage's lead, are still the counter's.
    pub(super) events: Vec<Event>,
    /// Each with how many of the events come before it.
    pub(super) notes: Vec<(usize, Note)>,
}

/// What is for the timekeeper alone.
pub(super) enum Note {
    /// How to read this core's ticks from here on.
    Setup {
        core: CoreId,
        setup: Setup,
        began_earlier: bool,
    },
    /// This core has recorded events, and none of them has come.
    Unseen(CoreId),
    Pair {
        core: CoreId,
        pair: ClockPair,
        ticks: u64,
    },
    Line(ConsoleLine),
    RunEnd(Box<RunFacts>),
}

/// A reading of a paired clock's reference, made just after the core's own counter read `count`.
/// It is also the payload of a pair in format 2.
#[derive(Clone, Copy, serde::Deserialize)]
pub(super) struct ClockPair {
    /// The counter's own value, counting up. Whole periods make no difference.
    pub(super) count: u64,
    /// How many ticks later the reading was over.
    pub(super) width: u32,
    /// The reference's ticks since the run started, modulo its period.
    pub(super) elapsed: u64,
    /// The reference's; 0 stands for 2^64.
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

/// A line of text that shared the link.
pub(super) struct ConsoleLine {
    pub(super) text: String,
    /// When its end reached the host.
    pub(super) arrival: Option<Nanos>,
    /// When its first byte did. That is earlier for a prompt, whose line ends when someone has answered.
    pub(super) began: Option<Nanos>,
    /// The text in and round a dump is not, unless it tells of a boot.
    pub(super) is_shown: bool,
}

impl Ticked {
    pub(super) fn note(&mut self, note: Note) {
        self.notes.push((self.events.len(), note));
    }
}
