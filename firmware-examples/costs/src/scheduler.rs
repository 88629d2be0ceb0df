//! Measures a recorder on a scheduler's workload.

use crate::kernel::{Hooks, Kernel, Tracecore, Untraced};
use crate::{Memory, Stopwatch, report};
use embedded_io::Write;
use tracecore::{Drain, Progress};

/// So many rounds fill about half a ring of 4 KiB.
const ROUNDS_PER_BATCH: usize = 16;
const BATCHES: usize = if cfg!(feature = "short") { 12 } else { 48 };

pub struct Scheduler<Now, Pause> {
    pub kernel: Kernel,
    pub stopwatch: Stopwatch<Now>,
    /// The time between two events.
    pub pause: Pause,
}

impl<Now: Fn() -> u32, Pause: Fn() + Copy> Scheduler<Now, Pause> {
    /// How many a run records.
    pub fn events(&self) -> u32 {
        (BATCHES * ROUNDS_PER_BATCH) as u32 * self.kernel.events_per_round()
    }

    /// The mean cost of an event where it happens. `between` follows each batch, and is not counted.
    pub fn record<H: Hooks>(&self, mut between: impl FnMut()) -> f32 {
        let mut ticks = 0;
        for batch in 0..BATCHES {
            ticks += i64::from(self.batch::<H>(batch)) - i64::from(self.batch::<Untraced>(batch));
            between();
        }
        self.per_event(ticks)
    }

    /// Reports tracecore's figures, with the drain polled after each batch until it is idle.
    /// `next_core` follows that.
    pub fn measure(&self, link: &mut impl Write, mut next_core: impl FnMut()) {
        tracecore::start();
        let (mut drain, mut memory) = (Drain::take().unwrap(), Memory::default());
        let mut ticks = 0;
        let record = self.record::<Tracecore>(|| {
            ticks += self.ticks(|| while drain.poll(&mut memory) == Ok(Progress::Sent) {});
            next_core();
        });
        ticks += self.ticks(|| drain.flush(&mut memory).unwrap());
        let bytes = memory.send(link) as f32 / self.events() as f32;

        let names = match self.kernel.heap {
            None => ["scheduler_record", "scheduler_record_and_drain", "scheduler_wire_bytes"],
            Some(_) => {
                ["many_tasks_record", "many_tasks_record_and_drain", "many_tasks_wire_bytes"]
            }
        };
        let figures = [record, record + self.per_event(ticks.into()), bytes];
        for (name, figure) in names.into_iter().zip(figures) {
            report(link, name, figure);
        }
        report(link, "events", self.events() as f32);
    }

    #[inline(never)]
    fn batch<H: Hooks>(&self, batch: usize) -> u32 {
        let first = batch * ROUNDS_PER_BATCH;
        self.ticks(|| {
            for round in first..first + ROUNDS_PER_BATCH {
                self.kernel.round::<H>(round, self.pause);
            }
        })
    }

    #[inline(always)]
    fn ticks(&self, work: impl FnOnce()) -> u32 {
        let before = (self.stopwatch.now)();
        work();
        (self.stopwatch.now)().wrapping_sub(before)
    }

    fn per_event(&self, ticks: i64) -> f32 {
        ticks as f32 * self.stopwatch.per_tick / self.events() as f32
    }
}
