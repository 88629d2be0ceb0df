//! The last events before a crash. `docs/post-mortem.md` is the guide.
//!
//! With `mode: overwrite` in [`recorder!`](crate::recorder), each ring keeps its newest events and
//! needs no drain. With `memory: no_init`, it also lives through a reset.

pub(crate) mod fault;
mod previous;

pub use fault::{Fault, record_fault, record_panic};
pub use previous::{NoPreviousRun, PreviousRun};

use crate::bind::calls;
use crate::drain::salvage;
use crate::record::run::running_ring;
use crate::ring::label::Label;
use embedded_io::Write;
use tracecore_wire::message;

/// Stops every ring of a flight recorder, so that nothing more is overwritten.
///
/// It first puts the present time in the running core's ring, so a freeze from a watchdog tells how long a hang
/// lasted. Later events are neither recorded nor counted, except a fault or a panic. A recorder without
/// `mode: overwrite` goes on recording: there this only adds the time and calls `write_back`.
///
/// # Context
///
/// Any.
pub fn freeze() {
    calls::mark_time();
    calls::freeze();
}

/// Marks a trigger on the timeline, and [freezes](freeze) after `events` more on this core.
///
/// Only the first trigger counts.
///
/// # Context
///
/// Any.
pub fn trigger(events: u32) {
    let _pinned = calls::pin();
    if running_ring().is_some_and(|ring| ring.trigger(events)) {
        calls::write(Label::message(message::TRIGGER), &[]);
    }
}

/// A guard that pulls the [`trigger`] if it is dropped too late.
#[must_use = "the time is checked when this is dropped"]
pub struct Deadline {
    begun: Option<u64>,
    ticks: u64,
    events: u32,
}

impl Deadline {
    /// Allows `ticks` of the recorder's clock from now. After an overrun, `events` more are recorded.
    ///
    /// One that is made before [`start`](crate::start) never fires. [`ticks_in`](crate::ticks_in)
    /// gives the ticks for a clock whose rate is found at run time.
    pub fn new(ticks: u64, events: u32) -> Self {
        Self { begun: now(), ticks, events }
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        if self.begun.zip(now()).is_some_and(|(begun, now)| now.saturating_sub(begun) > self.ticks)
        {
            trigger(self.events);
        }
    }
}

/// The time in absolute ticks. `None` before tracing starts, on a core with no ring, and in an NMI that has
/// interrupted the ring's masked section.
pub(crate) fn now() -> Option<u64> {
    running_ring().filter(|ring| !ring.is_inside_masked_section()).map(|_| calls::heartbeat())
}

/// [Freezes](freeze), and writes all that the rings hold. It steps over an unfinished record.
///
/// It needs no [`Drain`](crate::Drain) and no interrupt, so with a polling writer it works in a fault handler. It
/// takes over as the rings' reader, so no drain may run afterwards. It takes about 600 bytes of stack.
///
/// # Errors
///
/// The writer's.
pub fn dump<W: Write>(writer: &mut W) -> Result<(), W::Error> {
    freeze();
    salvage::write_all(calls::rings(), writer)
}
