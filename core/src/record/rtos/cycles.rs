//! The cycles of a task's loop. A wait inside one does not end the task's response time.

use crate::record::class::Class;
use crate::record::context::record_message;
use core::time::Duration;
use tracecore_wire::message;

/// A cycle that is under way, from [`cycle`]. Dropping it records the end.
#[must_use = "the cycle ends when this is dropped: write `let _cycle = cycle(..)`"]
pub struct Cycle(());

/// Begins a cycle of the running task's loop, which must end within `deadline`.
///
/// Call it first after the loop's sleep, and drop the result before the next. The time counts from
/// the task's wake-up, if a scheduler has told of one since the cycle before.
#[inline]
pub fn cycle(deadline: Duration) -> Cycle {
    record_edge(message::Cycle::BEGIN, deadline.as_nanos() as u64);
    Cycle(())
}

impl Drop for Cycle {
    #[inline]
    fn drop(&mut self) {
        record_edge(message::Cycle::END, 0);
    }
}

/// For a kernel's "delay until": the running task has asked in time, and is about to sleep.
#[inline]
pub fn cycle_met() {
    record_edge(message::Cycle::MET, 0);
}

/// For a kernel's "delay until": its next cycle of `period` was due already, so it does not sleep.
#[inline]
pub fn cycle_missed(period: Duration) {
    record_edge(message::Cycle::MISSED, period.as_nanos() as u64);
}

#[inline]
pub(crate) fn record_edge(edge: u8, deadline_ns: u64) {
    if Class::Scheduler.is_enabled() {
        record_message(message::CYCLE, &message::Cycle { edge, deadline_ns });
    }
}
