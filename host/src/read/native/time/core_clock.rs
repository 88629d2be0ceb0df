//! One core's ticks, to times that never go back.

use super::align::{Aligner, Pair};
use super::timebase::Timebase;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::warning::Code;
use tracecore_wire::metadata::{ClockPair, Setup};

#[derive(Default)]
pub(super) struct CoreClock {
    timebase: Timebase,
    period: u64,
    latest: Option<Nanos>,
    /// Only for a paired clock.
    pub(super) aligner: Option<Box<Aligner>>,
    /// The reference's ticks at the latest pair, with its wraps counted.
    reference_ticks: Option<u64>,
    pub(super) latest_aligned: Option<Nanos>,
}

impl CoreClock {
    pub(super) fn set_up(&mut self, setup: &Setup) {
        (self.timebase, self.period) = (Timebase::new(setup), setup.period);
        if setup.flags & Setup::PAIRED != 0 {
            self.aligner.get_or_insert_default().stops_in_sleep =
                setup.flags & Setup::STOPS_IN_SLEEP != 0;
        }
    }

    /// Converts the event's ticks by this core's counter alone.
    #[inline(always)]
    pub(super) fn stamp(&mut self, event: &mut Event, catalog: &mut Catalog) {
        let ticks = event.time as u64;
        let time = self.timebase.nanos(ticks);
        if let Kind::StageBegin { lead: Some(lead), .. } = &mut event.kind {
            *lead = (time - self.timebase.nanos(self.latest_at(ticks, *lead))).max(0) as u64;
        }
        if self.latest.is_some_and(|latest| time < latest) {
            catalog.warnings.add(Code::CLOCK_BACKWARDS, || {
                "the clock went backwards, so time stands still until it catches up. \
                 Check that nothing writes to the counter, and its period and direction"
                    .into()
            });
        }
        event.time = *self.latest.insert(self.latest.map_or(time, |latest| latest.max(time)));
    }

    pub(super) fn latest(&self) -> Nanos {
        self.latest.unwrap_or(0)
    }

    /// `recorded` is the pair's own time in ticks, and `elsewhere` another core's latest reference ticks.
    pub(super) fn pair(
        &mut self,
        pair: &ClockPair,
        recorded: u64,
        elsewhere: &mut u64,
        aligned: &mut Vec<Event>,
    ) {
        let wraps = match (pair.period, self.reference_ticks) {
            (0, _) => 0,
            (period, Some(earlier)) => earlier.saturating_sub(pair.elapsed).div_ceil(period),
            (period, None) => {
                elsewhere.saturating_add(period / 2).saturating_sub(pair.elapsed) / period
            }
        };
        *elsewhere = *self
            .reference_ticks
            .insert(pair.elapsed.wrapping_add(wraps.wrapping_mul(pair.period)));

        let reference = Setup {
            rate_ticks: pair.rate_ticks,
            rate_seconds: pair.rate_seconds,
            ..Setup::default()
        };
        let ticks = self.latest_at(recorded, pair.count);
        let (before, after) = (
            self.timebase.nanos(ticks),
            self.timebase.nanos(ticks.wrapping_add(pair.width.into())),
        );
        let (tick, half_width) =
            (f64::from(pair.rate_seconds) * 1e9 / pair.rate_ticks as f64, (after - before) / 2);
        if let Some(aligner) = self.aligner.as_mut().filter(|_| tick.is_normal()) {
            let reference = Timebase::new(&reference).nanos(*elsewhere);
            aligner.pair(
                Pair { own: before + half_width, reference, tick, error: tick + half_width as f64 },
                aligned,
            );
        }
    }

    /// The absolute ticks at which the counter last read `count`, up to `ticks`.
    fn latest_at(&self, ticks: u64, count: u64) -> u64 {
        let since = ticks.wrapping_sub(count);
        ticks.wrapping_sub(since.checked_rem(self.period).unwrap_or(since))
    }
}
