//! Ticks to nanoseconds, and each core's events into one order.

mod align;
mod core_clock;
mod devices;
mod merge;
mod timebase;

pub(crate) use devices::{Alignment, Devices};

use crate::trace::catalog::{Catalog, CoreId, entry};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::facts::RunFacts;
use crate::trace::warning::Code;
use core_clock::CoreClock;
use merge::Merge;

/// A boot log may be long, and only its end is kept for the run that follows it.
const MAX_UNPLACED: usize = 4096;
/// Over all cores, so many events may wait for a clock pair.
const MAX_UNALIGNED: usize = 200_000;

#[derive(Default)]
pub(crate) struct Timekeeper {
    cores: Vec<CoreClock>,
    merge: Merge,
    aligned: Vec<Event>,
    reference_ticks: u64,
    /// Console lines take the place and time of the event before them, or of a run's first.
    latest_core: Option<CoreId>,
    unplaced: Vec<Event>,
}

impl Timekeeper {
    /// With `max_lag`, a silent core holds up the others for only so long.
    pub(crate) fn new(max_lag: Option<Nanos>) -> Self {
        Self { merge: Merge::new(max_lag), ..Self::default() }
    }

    /// Moves the events of `raw` that are ready to `timed`.
    pub(crate) fn convert(
        &mut self,
        raw: &mut Vec<Event>,
        catalog: &mut Catalog,
        timed: &mut Vec<Event>,
    ) {
        if timed.is_empty() && self.stamp_in_place(raw, catalog) {
            return std::mem::swap(raw, timed);
        }
        for mut event in raw.drain(..) {
            let clock = entry(&mut self.cores, event.core.0);
            match &mut event.kind {
                Kind::Setup(setup) => {
                    clock.set_up(setup);
                    self.merge.expect_cores(setup.cores.into());
                    timed.push(event);
                }
                Kind::ClockPair(pair) => {
                    clock.pair(
                        pair,
                        event.time as u64,
                        &mut self.reference_ticks,
                        &mut self.aligned,
                    );
                    self.merge_aligned(timed);
                }
                Kind::Console(_) => {
                    if self.unplaced.len() == MAX_UNPLACED {
                        self.unplaced.drain(..MAX_UNPLACED / 2);
                    }
                    self.unplaced.push(event);
                    self.place_console_lines(timed);
                }
                Kind::RunEnd(facts) => {
                    self.end_run(facts, catalog, timed);
                    timed.push(event);
                }
                _ => {
                    clock.stamp(&mut event, catalog);
                    self.latest_core = Some(event.core);
                    self.pass_on(event, timed);
                    if !self.unplaced.is_empty() {
                        self.place_console_lines(timed);
                    }
                }
            }
        }
    }

    /// Most packets of a lone core hold nothing that must wait, so their events need not move.
    fn stamp_in_place(&mut self, events: &mut [Event], catalog: &mut Catalog) -> bool {
        let Some(core) = self.latest_core else { return false };
        let clock = &mut self.cores[core.0 as usize];
        let is_plain = |event: &Event| {
            use Kind::*;
            event.core == core
                && !matches!(event.kind, Setup(_) | ClockPair(_) | Console(_) | RunEnd(_))
        };
        let can =
            self.merge.is_needless() && clock.aligner.is_none() && events.iter().all(is_plain);
        if can {
            events.iter_mut().for_each(|event| clock.stamp(event, catalog));
        }
        can
    }

    #[inline(always)]
    fn pass_on(&mut self, event: Event, timed: &mut Vec<Event>) {
        let core_count = self.cores.len();
        let Some(aligner) = &mut self.cores[event.core.0 as usize].aligner else {
            return self.merge.push(event, timed);
        };
        aligner.hold(event);
        if aligner.held() * core_count > MAX_UNALIGNED {
            aligner.release(&mut self.aligned);
            self.merge_aligned(timed);
        }
    }

    fn merge_aligned(&mut self, timed: &mut Vec<Event>) {
        for mut event in self.aligned.drain(..) {
            // Events that went on without their pair may have overshot it.
            let latest = &mut self.cores[event.core.0 as usize].latest_aligned;
            event.time = *latest.insert(latest.map_or(event.time, |latest| latest.max(event.time)));
            self.merge.push(event, timed);
        }
    }

    fn place_console_lines(&mut self, timed: &mut Vec<Event>) {
        let Some(core) = self.latest_core else { return };
        let time = self.cores[core.0 as usize].latest();
        for line in std::mem::take(&mut self.unplaced) {
            self.pass_on(Event { time, core, ..line }, timed);
        }
    }

    fn end_run(&mut self, facts: &mut RunFacts, catalog: &mut Catalog, timed: &mut Vec<Event>) {
        let mut uncertainties = Vec::new();
        for aligner in self.cores.iter_mut().filter_map(|clock| clock.aligner.as_mut()) {
            aligner.release(&mut self.aligned);
            uncertainties.push(aligner.has_pairs().then_some(aligner.uncertainty.ceil() as u64));
            if let Some(drift) = aligner.wrong_rate {
                catalog.warnings.add(Code::CLOCK_RATE, || {
                    format!(
                        "the reference counted {:.3} times what the clock did, and times were scaled to it. \
                         Check both rates, and that all sleep is inside `tracecore::idle`",
                        1.0 + drift
                    )
                });
            }
        }
        // Between two cores, the errors of both add up.
        uncertainties.sort_unstable();
        facts.uncertainty_ns = match uncertainties[..] {
            [] | [None, ..] => None,
            _ => Some(
                uncertainties
                    .iter()
                    .rev()
                    .take(2)
                    .flatten()
                    .fold(0, |sum, &own| own.saturating_add(sum)),
            ),
        };
        self.merge_aligned(timed);
        self.merge.release_all(timed);
        if self.merge.has_misordered {
            catalog.warnings.add(Code::MERGE_OVERFLOW, || {
                "one core's events came long after the others', so times between cores are wrong. \
                 Drain every core about as often"
                    .into()
            });
        }
        *self = Self::new(self.merge.max_lag);
    }
}
