//! The cycles of a periodic task: one round of its loop each, with a deadline.
//!
//! Without these hooks, a task's response time ends when it first blocks. Inside a cycle, a wait does not end it.

use crate::record::class::Class;
use crate::record::context::record_message;
use core::time::Duration;
use tracecore_wire::message;

/// A cycle that is under way, from [`cycle`]. Dropping it records the end.
#[must_use = "the cycle ends when this is dropped: write `let _cycle = cycle(..)`"]
pub struct Cycle(());

/// Begins a cycle of the running task's loop, which must end within `deadline`.
///
/// Call it first after the loop's sleep, and drop the result before the next sleep. If the scheduler has recorded a
/// wake-up of the task since the previous cycle, the time counts from that wake-up.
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

/// For a kernel's "delay until": the running task has finished its cycle in time, and is about to sleep.
#[inline]
pub fn cycle_met() {
    record_edge(message::Cycle::MET, 0);
}

/// For a kernel's "delay until": the running task is late. Its next cycle of `period` is due already, so it does not
/// sleep.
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
