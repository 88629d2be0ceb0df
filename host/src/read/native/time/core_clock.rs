//! Converts one core's ticks to nanoseconds that never go back.
//!
//! It also handles a counter that starts again at a boot stage, corrects wraps that the target has miscounted, and
//! notes each *silence*, a time between two events, that is long enough to hide a wrap.

use super::align::Aligner;
use super::pairs::Pair;
use super::silences;
use super::timebase::Timebase;
use crate::read::native::ticked::ClockPair;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Kind, Nanos, limited};
use crate::trace::facts::WrapDoubt;
use crate::trace::warning::Code;
use tracecore_wire::metadata::Setup;

/// A counter that is read while it changes can seem to go back by up to this many ticks.
const SMALL_STEP: u64 = 16;

/// A counter that starts again at a boot stage. Its new zero is put where the stage before ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Restart {
    /// The generation of the new stage's first setup.
    generation: u32,
    offset: Nanos,
}

#[derive(Default)]
pub(super) struct CoreClock {
    generation: u32,
    /// The setup's generation at the end of the latest boot stage. `None` once the next stage has begun.
    left_stage_in: Option<u32>,
    pub(super) restart: Option<Restart>,
    follows_restart: bool,
    offset: Nanos,
    timebase: Timebase,
    period: u64,
    /// The target extends its counter by counting wraps, and that extended count itself wraps after this many ticks.
    /// 0 stands for 2^64.
    range: u64,
    /// What is added to the target's ticks, where it has miscounted its wraps.
    correction: u64,
    latest_ticks: u64,
    latest: Option<Nanos>,
    first: Option<Nanos>,
    /// The counter's period in nanoseconds, if it wraps.
    period_ns: Option<Nanos>,
    /// Steps between events of up to this many ticks take the fast path. A longer one may hide a wrap, or be a step
    /// back.
    usual_step: u64,
    /// The longest time between two events in which the counter may have wrapped unseen.
    longest_silence: Option<WrapDoubt>,
    /// The ticks at which the latest gap began. The step across a gap is already unknown time, so it does not count
    /// as a silence.
    gap_ticks: Option<u64>,
    /// Whether the firmware guarantees that no wrap goes unseen, as it does with a heartbeat.
    is_vouched: bool,
    /// Whether all cores read the same counter.
    is_shared: bool,
    /// Whether the present setup has a paired clock. A later boot stage may have another kind.
    pub(super) is_paired: bool,
    /// `None` unless the core's clock has been paired at some time.
    pub(super) aligner: Option<Box<Aligner>>,
    /// The reference's ticks at the latest pair, with its wraps counted.
    reference_ticks: Option<u64>,
    /// The first and the latest time that this core has passed to the merge.
    merged: Option<(Nanos, Nanos)>,
}

impl CoreClock {
    /// Switches to a new `setup`. `restart` is the latest restart of the counter that any core has seen. Events that
    /// the aligner must let go of are added to `aligned`.
    pub(super) fn set_up(
        &mut self,
        setup: &Setup,
        restart: Option<Restart>,
        aligned: &mut Vec<Event>,
    ) {
        let (is_paired, timebase) = (setup.flags & Setup::PAIRED != 0, Timebase::new(setup));
        // If only the rate has changed, the old and the new setup give the same time at the moment of the change. If
        // they do not, the counter itself has changed, and the old alignment no longer holds.
        let goes_on = is_paired == self.is_paired
            && (timebase.nanos(setup.since_ticks) == self.timebase.nanos(setup.since_ticks));
        if !goes_on && (is_paired || self.is_paired) {
            self.aligner.iter_mut().for_each(|aligner| aligner.forget_mapping(aligned));
            self.latest = None;
        }
        self.generation = setup.generation;
        if let Some(restart) = restart.filter(|restart| restart.generation <= setup.generation) {
            self.restart = Some(restart);
            self.offset = restart.offset;
        }
        self.timebase = timebase;
        self.period = setup.period;
        self.range = tracecore::__private::range_of_ticks(setup.period);
        self.period_ns = period_ns(setup.period, setup);
        self.usual_step = match self.period_ns {
            Some(period_ns) => {
                let trusted = silences::longest_trusted(period_ns) as f64 / period_ns as f64;
                // With a short period, `wrap_doubt` doubts the whole run anyway, so no step needs to be checked as a
                // silence.
                if trusted > 0.0 { (setup.period as f64 * trusted) as u64 } else { u64::MAX }
            }
            None => u64::MAX,
        }
        .min(setup.period.wrapping_sub(SMALL_STEP + 1));
        self.is_vouched |= setup.flags & Setup::WRAPS_VOUCHED != 0;
        self.is_shared = setup.flags & Setup::PER_CORE == 0;
        self.is_paired = is_paired;
        if is_paired {
            let aligner = self.aligner.get_or_insert_default();
            aligner.stops_in_sleep = setup.flags & Setup::STOPS_IN_SLEEP != 0;
            aligner.has_other_cores = setup.cores != 1;
        }
    }

    /// Converts the event's ticks by this core's counter alone.
    #[inline(always)]
    pub(super) fn stamp(&mut self, event: &mut Event, catalog: &mut Catalog) {
        let mut ticks = (event.time as u64).wrapping_add(self.correction);
        if ticks.wrapping_sub(self.latest_ticks) > self.usual_step || self.first.is_none() {
            ticks = self.take_long_step(ticks);
        }
        self.latest_ticks = ticks;
        let mut time = self.timebase.nanos(ticks) + self.offset;
        if let Some(latest) = self.latest.filter(|&latest| time < latest) {
            time = self.step_back(ticks, latest, catalog);
        }
        match event.kind {
            Kind::StageBegin(_) | Kind::StageEnd => self.follow_stage(&mut event.kind, ticks),
            Kind::Gap { .. } => self.gap_ticks = Some(ticks),
            _ => {}
        }
        event.time = *self.latest.insert(time);
    }

    /// The slow path for the first event and for an unusual step. It notes the silence, and returns `ticks`,
    /// corrected if the target has miscounted its wraps.
    #[cold]
    fn take_long_step(&mut self, mut ticks: u64) -> u64 {
        if ticks.wrapping_sub(self.latest_ticks) >= self.period.wrapping_sub(SMALL_STEP) {
            ticks = self.correct(ticks);
        }
        let time = self.timebase.nanos(ticks) + self.offset;
        self.first.get_or_insert(time);
        if let (Some(latest), Some(period_ns)) = (self.latest, self.period_ns)
            && self.gap_ticks != Some(self.latest_ticks)
        {
            let silence = WrapDoubt { period_ns, length_ns: time - latest };
            silences::note(&mut self.longest_silence, silence);
        }
        ticks
    }

    /// Returns the time at which to merge an event: `time`, or the core's latest if that is later. Events that were
    /// released before their clock pair came may have been placed too late, and a core's time must not go back.
    #[inline(always)]
    pub(super) fn note_merged(&mut self, time: Nanos) -> Nanos {
        let (_, latest) = self.merged.get_or_insert((time, time));
        *latest = time.max(*latest);
        *latest
    }

    /// The time from the core's first event to its latest.
    pub(super) fn time_recorded(&self) -> Nanos {
        match self.merged.filter(|_| self.aligner.is_some()) {
            Some((first, latest)) => latest - first,
            None => self.latest() - self.first.unwrap_or(0),
        }
    }

    /// The longest silence in which its counter, or its reference, may have wrapped unseen.
    pub(super) fn wrap_doubt(&mut self) -> Option<WrapDoubt> {
        let doubt = match &mut self.aligner {
            Some(aligner) if aligner.accuracy.uncertainty.is_some() => {
                aligner.checks.finish(self.period_ns)
            }
            _ => {
                let short = self.period_ns.filter(|&period| period < WrapDoubt::SHORT_PERIOD);
                let any_silence = short.map(|period_ns| WrapDoubt { period_ns, length_ns: 0 });
                self.longest_silence.or(any_silence)
            }
        };
        doubt.filter(|_| !self.is_vouched && self.first.is_some())
    }

    /// Whether this core read a counter that all cores share so often, all through a run of this length, that no wrap
    /// can have gone unseen on any core.
    pub(super) fn bounds_all(&self, run_length: Nanos) -> bool {
        let trusted = self.period_ns.map_or(-1, silences::longest_trusted);
        self.is_shared
            && self.aligner.is_none()
            && self.longest_silence.is_none()
            && run_length - self.time_recorded() <= trusted
    }

    /// The time for an event whose `ticks` would put it before `latest`. Just after a change of boot stage, the
    /// counter has started again, and time goes on from `latest`. Otherwise this warns, and time stands still.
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
        let Kind::StageBegin(stage) = kind else { return };
        stage.doubts.follows_unknown_gap = std::mem::take(&mut self.follows_restart);
        if let Some(lead) = &mut stage.lead {
            let since = self.timebase.nanos(self.latest_at(ticks, *lead));
            *lead = (self.timebase.nanos(ticks) - since).max(0) as u64;
        }
    }

    /// Whether this core has converted events of a later boot stage without knowing of that stage's `restart`. Their
    /// times are then wrong.
    pub(super) fn has_missed(&self, restart: Option<Restart>) -> bool {
        restart.is_some_and(|own| own.generation <= self.generation && self.restart != restart)
    }

    /// Undoes a wrap that the target has miscounted, for `ticks` that are about a period or more after the latest, or
    /// before them. It takes off a period that was wrongly added, or adds `range` where the extended count has
    /// wrapped.
    #[cold]
    fn correct(&mut self, ticks: u64) -> u64 {
        let (period, latest) = (self.period, self.latest_ticks);
        if self.latest.is_none() || period < 256 * SMALL_STEP {
            return ticks;
        }
        // The recorder of format 1 counted wraps by which quarter of its period the counter was in. It took a small
        // step back into the previous quarter for a step forward of almost a whole period.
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

    /// Converts a clock pair to nanoseconds, and passes it to the aligner. `recorded` is the time of the pair's
    /// record, in ticks. `elsewhere` is the reference's count at the latest pair of any core, which this updates. It
    /// shows how often the reference has wrapped, if this core's first pair does not say.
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
        if let Some(aligner) = self.aligner.as_mut().filter(|_| tick.is_normal() && self.is_paired)
        {
            let pair = Pair {
                own: before + half_width + self.offset,
                reference: Timebase::new(&reference).nanos(*elsewhere),
                tick,
                error: tick + half_width as f64,
                own_period: self.period_ns,
                reference_period: period_ns(pair.period, &reference),
            };
            aligner.pair(pair, aligned);
        }
    }

    /// How often the reference has wrapped. The target's own count, `counted`, wraps too, so this takes the value
    /// that is nearest to the previous pair's.
    fn unwrapped(&self, counted: u64, pair: &ClockPair) -> u64 {
        let range = tracecore::__private::range_of_ticks(pair.period) / pair.period;
        let behind = (self.reference_ticks.unwrap_or(0) / pair.period).saturating_sub(counted);
        counted.wrapping_add((behind + range / 2).checked_div(range).unwrap_or(0) * range)
    }

    /// The absolute ticks of the latest moment, no later than `ticks`, at which the hardware counter read `count`.
    fn latest_at(&self, ticks: u64, count: u64) -> u64 {
        let since = ticks.wrapping_sub(count);
        ticks.wrapping_sub(since.checked_rem(self.period).unwrap_or(since))
    }
}

/// How long `period` ticks take at the rate of `setup`. `None` if the counter never wraps, or if that is not known.
fn period_ns(period: u64, setup: &Setup) -> Option<Nanos> {
    let nanos = period as f64 * 1e9 * f64::from(setup.rate_seconds) / setup.rate_ticks as f64;
    (period > 1).then(|| limited(nanos as i128).max(1))
}
