//! One core's ticks, to times that never go back.

use super::align::{Aligner, Pair};
use super::timebase::Timebase;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Kind, Nanos, limited};
use crate::trace::warning::Code;
use tracecore_wire::metadata::{ClockPair, Setup};

/// A counter that is read while it changes can seem to go back by so many ticks.
const SMALL_STEP: u64 = 16;

/// A counter that starts again at a boot stage. Its new zero is put where the stage before ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Restart {
    /// The first setup of the new stage.
    generation: u32,
    offset: Nanos,
}

#[derive(Default)]
pub(super) struct CoreClock {
    generation: u32,
    /// The generation in which its latest stage ended, until the next begins.
    left_stage_in: Option<u32>,
    pub(super) restart: Option<Restart>,
    follows_restart: bool,
    offset: Nanos,
    timebase: Timebase,
    period: u64,
    /// The target's count of wraps comes round after so many ticks. 0 stands for 2^64.
    range: u64,
    /// What is added to the target's ticks, where it has miscounted its wraps.
    correction: u64,
    latest_ticks: u64,
    latest: Option<Nanos>,
    /// Only for a paired clock.
    pub(super) aligner: Option<Box<Aligner>>,
    /// The reference's ticks at the latest pair, with its wraps counted.
    reference_ticks: Option<u64>,
    pub(super) latest_aligned: Option<Nanos>,
}

impl CoreClock {
    /// `restart` is the latest that any core has seen.
    pub(super) fn set_up(&mut self, setup: &Setup, restart: Option<Restart>) {
        self.generation = setup.generation;
        if let Some(restart) = restart.filter(|restart| restart.generation <= setup.generation) {
            self.restart = Some(restart);
            self.offset = restart.offset;
        }
        self.timebase = Timebase::new(setup);
        self.period = setup.period;
        self.range = tracecore::__private::range_of_ticks(setup.period);
        if setup.flags & Setup::PAIRED != 0 {
            self.aligner.get_or_insert_default().stops_in_sleep =
                setup.flags & Setup::STOPS_IN_SLEEP != 0;
        }
    }

    /// Converts the event's ticks by this core's counter alone.
    #[inline(always)]
    pub(super) fn stamp(&mut self, event: &mut Event, catalog: &mut Catalog) {
        let mut ticks = (event.time as u64).wrapping_add(self.correction);
        if ticks.wrapping_sub(self.latest_ticks) >= self.period.wrapping_sub(SMALL_STEP) {
            ticks = self.correct(ticks);
        }
        self.latest_ticks = ticks;
        let mut time = self.timebase.nanos(ticks) + self.offset;
        if let Some(latest) = self.latest.filter(|&latest| time < latest) {
            time = self.step_back(ticks, latest, catalog);
        }
        if matches!(event.kind, Kind::StageBegin { .. } | Kind::StageEnd) {
            self.follow_stage(&mut event.kind, ticks);
        }
        event.time = *self.latest.insert(time);
    }

    /// The time for `ticks`, which are before `latest`.
    #[cold]
    fn step_back(&mut self, ticks: u64, latest: Nanos, catalog: &mut Catalog) -> Nanos {
        if self.left_stage_in.is_some_and(|earlier| earlier != self.generation) {
            self.left_stage_in = None;
            self.offset = limited((latest - self.timebase.nanos(0)).into());
            self.restart = Some(Restart { generation: self.generation, offset: self.offset });
            self.follows_restart = true;
            return latest.max(self.timebase.nanos(ticks) + self.offset);
        }
        catalog.warnings.add(Code::CLOCK_BACKWARDS, || {
            "the clock went backwards, so time stands still until it catches up. \
             Check that nothing writes to the counter, and its period and direction"
                .into()
        });
        latest
    }

    #[cold]
    fn follow_stage(&mut self, kind: &mut Kind, ticks: u64) {
        self.left_stage_in = matches!(kind, Kind::StageEnd).then_some(self.generation);
        let Kind::StageBegin { lead, doubts, .. } = kind else { return };
        doubts.follows_unknown_gap = std::mem::take(&mut self.follows_restart);
        if let Some(lead) = lead {
            let since = self.timebase.nanos(self.latest_at(ticks, *lead));
            *lead = (self.timebase.nanos(ticks) - since).max(0) as u64;
        }
    }

    /// Whether it has stamped events of a later stage as if the counter had not started again.
    pub(super) fn has_missed(&self, restart: Option<Restart>) -> bool {
        restart.is_some_and(|own| own.generation <= self.generation && self.restart != restart)
    }

    /// `ticks` are about a period after the latest, or more, or before them.
    #[cold]
    fn correct(&mut self, ticks: u64) -> u64 {
        let (period, latest) = (self.period, self.latest_ticks);
        if self.latest.is_none() || period < 256 * SMALL_STEP {
            return ticks;
        }
        // The recorder of format 1 took a small step back into the quarter before for a wrap.
        let quarter =
            |ticks: u64| (ticks % period) >> (period - 1).ilog2().saturating_sub(1).min(26);
        let change = if ticks.wrapping_sub(latest) < period && quarter(ticks) != quarter(latest) {
            period.wrapping_neg()
        } else if latest.saturating_sub(ticks) > self.range / 2 {
            self.range
        } else {
            0
        };
        self.correction = self.correction.wrapping_add(change);
        ticks.wrapping_add(change)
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
            _ if let Some(counted) = pair.wraps => self.unwrapped(counted, pair),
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
        let ticks = self.latest_at(recorded.wrapping_add(self.correction), pair.count);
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

    /// The reference's wraps, of which the target has counted `counted` until its count came round.
    fn unwrapped(&self, counted: u64, pair: &ClockPair) -> u64 {
        let range = tracecore::__private::range_of_ticks(pair.period) / pair.period;
        let behind = (self.reference_ticks.unwrap_or(0) / pair.period).saturating_sub(counted);
        counted.wrapping_add((behind + range / 2).checked_div(range).unwrap_or(0) * range)
    }

    /// The absolute ticks at which the counter last read `count`, up to `ticks`.
    fn latest_at(&self, ticks: u64, count: u64) -> u64 {
        let since = ticks.wrapping_sub(count);
        ticks.wrapping_sub(since.checked_rem(self.period).unwrap_or(since))
    }
}
