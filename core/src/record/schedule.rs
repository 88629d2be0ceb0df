//! Records only some iterations of a loop.

use super::run::running_ring;
use crate::bind::calls;
use tracecore_wire::Context;

/// Samples a loop that is too fast for the link: skip, and then wait, warm up and record in turn.
///
/// ```
/// # use tracecore::clock::{Rate, Scripted};
/// # static CLOCK: Scripted = Scripted::new(Rate::hz(1));
/// # tracecore::recorder! { clock: &CLOCK, bytes: 512 }
/// # fn main() {
/// let mut schedule = tracecore::Schedule::record(4).skip(1000).wait(95).warm_up(1);
/// for _ in 0..2000 {
///     schedule.step();
///     let _span = tracecore::span!("control");
/// }
/// # }
/// ```
///
/// While it skips or waits, no context of this core records, and no event counts as lost. A warm-up
/// is recorded, so that caches are filled and the host knows what is running, but is left out of
/// every result. The host shows all of that time as unknown.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Schedule {
    skip: u32,
    wait: u32,
    warm_up: u32,
    record: u32,
    cycles_left: Option<u32>,
    /// How many iterations of this cycle have begun.
    position: u64,
}

impl Schedule {
    /// Records so many iterations in each cycle.
    pub const fn record(iterations: u32) -> Self {
        Self { skip: 0, wait: 0, warm_up: 0, record: iterations, cycles_left: None, position: 0 }
    }

    /// Leaves out so many iterations before the first cycle.
    #[must_use]
    pub const fn skip(self, iterations: u32) -> Self {
        Self { skip: iterations, ..self }
    }

    /// Leaves out so many iterations at the start of each cycle.
    #[must_use]
    pub const fn wait(self, iterations: u32) -> Self {
        Self { wait: iterations, ..self }
    }

    /// Warms up for so many iterations after each wait.
    #[must_use]
    pub const fn warm_up(self, iterations: u32) -> Self {
        Self { warm_up: iterations, ..self }
    }

    /// Records nothing more after so many cycles. With 0, as by default, there is no end.
    #[must_use]
    pub const fn repeat(self, cycles: u32) -> Self {
        Self { cycles_left: if cycles == 0 { None } else { Some(cycles) }, ..self }
    }

    /// Begins an iteration.
    ///
    /// # Context
    ///
    /// Any, after [`start`](crate::start). It steers the running core, which has one schedule at a time.
    pub fn step(&mut self) {
        let phase = self.next_phase();
        let _pinned = calls::pin();
        let Some(ring) = running_ring() else { return };
        if ring.scheduled_phase() != phase {
            ring.set_phase(phase);
            ring.request_checkpoint();
            calls::mark_time();
        }
    }

    /// Counts one iteration, and returns its phase: `Context::PAUSED`, `Context::WARMING_UP`, or 0 for one that is
    /// recorded.
    fn next_phase(&mut self) -> u32 {
        if self.skip > 0 || self.cycles_left == Some(0) {
            self.skip = self.skip.saturating_sub(1);
            return Context::PAUSED;
        }
        let (position, first) = (self.position, u64::from(self.wait) + u64::from(self.warm_up));
        self.position += 1;
        if self.position >= first + u64::from(self.record) {
            self.position = 0;
            self.cycles_left = self.cycles_left.map(|left| left - 1);
        }
        if position < self.wait.into() || self.record == 0 {
            Context::PAUSED
        } else if position < first {
            Context::WARMING_UP
        } else {
            0
        }
    }
}
