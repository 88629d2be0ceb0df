//! One packet's worth of events, before their times are known.

use crate::trace::catalog::CoreId;
use crate::trace::event::{Event, Nanos};
use crate::trace::facts::RunFacts;
use tracecore_wire::metadata::{ClockPair, Setup};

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
    Pair {
        core: CoreId,
        pair: ClockPair,
        ticks: u64,
    },
    Line(ConsoleLine),
    RunEnd(Box<RunFacts>),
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
