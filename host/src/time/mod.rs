//! Ticks to nanoseconds, and each core's events into one order.

mod merge;
mod timebase;

use crate::trace::catalog::{Catalog, CoreId, entry};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::warning::Code;
use merge::Merge;
use timebase::Timebase;

#[derive(Default)]
struct CoreClock {
    timebase: Timebase,
    latest: Option<Nanos>,
}

#[derive(Default)]
pub(crate) struct Timekeeper {
    cores: Vec<CoreClock>,
    merge: Merge,
    /// Console lines take the place and time of the event before them, or of a run's first.
    latest_core: Option<CoreId>,
    unplaced: Vec<Event>,
}

/// A boot log may be long, and only its end is kept for the run that follows it.
const MAX_UNPLACED: usize = 4096;

impl Timekeeper {
    /// Moves the events of `raw` that are ready to `timed`.
    pub(crate) fn convert(
        &mut self,
        raw: &mut Vec<Event>,
        catalog: &mut Catalog,
        timed: &mut Vec<Event>,
    ) {
        for mut event in raw.drain(..) {
            match &event.kind {
                Kind::Setup(setup) => {
                    entry(&mut self.cores, event.core.0).timebase = Timebase::new(setup);
                    self.merge.expect_cores(setup.cores.into());
                }
                Kind::Console(_) => {
                    if self.unplaced.len() == MAX_UNPLACED {
                        self.unplaced.drain(..MAX_UNPLACED / 2);
                    }
                    self.unplaced.push(event);
                    self.place_console_lines(timed);
                }
                Kind::RunEnd(_) => {
                    self.merge.release_all(timed);
                    timed.push(event);
                    *self = Self::default();
                }
                _ => {
                    event.time =
                        entry(&mut self.cores, event.core.0).stamp(event.time as u64, catalog);
                    self.latest_core = Some(event.core);
                    self.merge.push(event, timed);
                    if !self.unplaced.is_empty() {
                        self.place_console_lines(timed);
                    }
                }
            }
        }
    }

    fn place_console_lines(&mut self, timed: &mut Vec<Event>) {
        let Some(core) = self.latest_core else { return };
        let time = self.cores[core.0 as usize].latest.unwrap_or(0);
        for line in self.unplaced.drain(..) {
            self.merge.push(Event { time, core, ..line }, timed);
        }
    }
}

impl CoreClock {
    #[inline(always)]
    fn stamp(&mut self, ticks: u64, catalog: &mut Catalog) -> Nanos {
        let time = self.timebase.nanos(ticks);
        match self.latest {
            Some(latest) if time < latest => {
                catalog.warnings.add(Code::CLOCK_BACKWARDS, || {
                    "the clock went backwards, so time stands still until it catches up. \
                     Check that nothing writes to the counter, and its period and direction"
                        .into()
                });
                latest
            }
            _ => *self.latest.insert(time),
        }
    }
}
