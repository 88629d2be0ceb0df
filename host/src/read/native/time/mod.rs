//! Converts each event's ticks to nanoseconds, and merges the cores' events into one time order.
//!
//! `core_clock` converts by the core's own counter. A core may have a *paired* clock: a fine counter that can stop in
//! sleep or differ between cores, and a coarse *reference* that all cores share. Such a core records *clock pairs*,
//! which are readings of both, and `align` uses those to move its events onto the reference's time. `merge` then
//! orders all cores' events, and `verdict` says at the end of a run how far to trust the times.
//!
//! Within a run, a core's times never go back.

mod align;
mod backlog;
mod core_clock;
mod merge;
mod pairs;
mod pauses;
mod silences;
mod timebase;
mod verdict;

use super::ticked::{Note, Ticked};
use crate::error::Result;
use crate::trace::catalog::{Catalog, CoreId, entry};
use crate::trace::event::{Event, Kind, Nanos, Traits};
use crate::trace::facts::RunFacts;
use crate::trace::warning::Code;
use core_clock::CoreClock;
use merge::Merge;
use tracecore_wire::metadata::Setup;

/// At most this many console lines wait for a run's first event. A boot log may be long, so only its end is kept.
const MAX_UNPLACED: usize = 4096;
/// Over all cores, so many events may wait for a clock pair.
const MAX_UNALIGNED: usize = 200_000;

/// How long after its counter's zero the run began. It is 0 for a counter of less than 64 bits, which may have
/// wrapped any number of times before the run.
pub(super) fn counter_origin(setup: &Setup) -> Nanos {
    let timebase = timebase::Timebase::new(setup);
    if setup.period == 0 { -timebase.nanos(0).min(0) } else { 0 }
}

#[derive(Default)]
pub(super) struct Timekeeper {
    cores: Vec<CoreClock>,
    merge: Merge,
    aligned: Vec<Event>,
    reference_ticks: u64,
    /// The core of the latest event. A console line takes that event's core and time.
    latest_core: Option<CoreId>,
    /// Console lines that came before the run's first event, and wait to take its core and time.
    unplaced: Vec<String>,
    /// The facts of a run that has ended, kept until its last events have been released.
    ended: Option<Box<RunFacts>>,
}

impl Timekeeper {
    /// With `max_lag`, a silent core holds up the others for only so long.
    pub(super) fn new(max_lag: Option<Nanos>) -> Self {
        Self { merge: Merge::new(max_lag), ..Self::default() }
    }

    /// Moves some of the events that have been waiting into `timed`, which must be empty. Returns false if none is
    /// ready.
    pub(super) fn release(
        &mut self,
        catalog: &mut Catalog,
        timed: &mut Vec<Event>,
    ) -> Result<bool> {
        self.merge.release(self.ended.is_some(), timed)?;
        if self.merge.is_empty()
            && let Some(facts) = self.ended.take()
        {
            if self.merge.has_misordered {
                catalog.warnings.add(Code::OUT_OF_ORDER, || {
                    "one core's events came long after the others', so times between cores may be \
                     wrong. Save the capture with `tracehost record`, and decode the file"
                        .into()
                });
            }
            timed.push(Event::new(0, CoreId(0), Kind::RunEnd(facts)));
            *self = Self::new(self.merge.max_lag);
        }
        Ok(!timed.is_empty())
    }

    /// Converts and removes everything in `ticked`. Events that need not wait go to `timed`, which must be empty. The
    /// others come out of `release` later.
    pub(super) fn convert(
        &mut self,
        ticked: &mut Ticked,
        catalog: &mut Catalog,
        timed: &mut Vec<Event>,
    ) -> Result<()> {
        if ticked.notes.is_empty() && self.stamp_in_place(&mut ticked.events, catalog) {
            std::mem::swap(&mut ticked.events, timed);
            return Ok(());
        }
        let (mut events, mut taken) = (ticked.events.drain(..), 0);
        for (position, note) in ticked.notes.drain(..) {
            events
                .by_ref()
                .take(position - taken)
                .try_for_each(|event| self.stamp(event, catalog))?;
            taken = position;
            self.take_note(note, catalog, timed)?;
        }
        events.try_for_each(|event| self.stamp(event, catalog))
    }

    /// The fast path: with one core and no paired clock, there is nothing to merge or to align, so the times are
    /// converted in place. Returns false, having done nothing, if it does not apply.
    fn stamp_in_place(&mut self, events: &mut [Event], catalog: &mut Catalog) -> bool {
        let Some(core) = self.latest_core else { return false };
        let clock = &mut self.cores[core.0 as usize];
        let is_its_packet = events.first().is_some_and(|first| first.core == core);
        let can = self.merge.is_needless() && clock.aligner.is_none() && is_its_packet;
        if can {
            events.iter_mut().for_each(|event| clock.stamp(event, catalog));
        }
        can
    }

    #[inline(always)]
    fn stamp(&mut self, mut event: Event, catalog: &mut Catalog) -> Result<()> {
        entry(&mut self.cores, event.core.0).stamp(&mut event, catalog);
        self.latest_core = Some(event.core);
        self.pass_on(event)?;
        if self.unplaced.is_empty() { Ok(()) } else { self.place_console_lines() }
    }

    fn take_note(
        &mut self,
        note: Note,
        catalog: &mut Catalog,
        timed: &mut Vec<Event>,
    ) -> Result<()> {
        match note {
            Note::Setup { core, setup, began_earlier } => {
                let restart = self.cores.iter().filter_map(|clock| clock.restart).max();
                entry(&mut self.cores, core.0).set_up(&setup, restart, &mut self.aligned);
                self.merge_aligned()?;
                self.merge.expect_cores(setup.cores.into());
                let is_unaligned =
                    setup.flags & (Setup::PER_CORE | Setup::PAIRED) == Setup::PER_CORE;
                let traits = Traits { is_unaligned, began_earlier };
                timed.push(Event::new(0, core, Kind::Introduction(traits)));
                Ok(())
            }
            Note::Unseen(core) => {
                let traits = Traits { is_unaligned: false, began_earlier: true };
                timed.push(Event::new(0, core, Kind::Introduction(traits)));
                Ok(())
            }
            Note::Pair { core, pair, ticks } => {
                let clock = entry(&mut self.cores, core.0);
                clock.pair(&pair, ticks, &mut self.reference_ticks, &mut self.aligned);
                self.merge_aligned()
            }
            Note::Line(line) => {
                if self.unplaced.len() == MAX_UNPLACED {
                    self.unplaced.drain(..MAX_UNPLACED / 2);
                }
                self.unplaced.push(line.text);
                self.place_console_lines()
            }
            Note::RunEnd(mut facts) => {
                self.finish_aligning(catalog)?;
                verdict::judge_clocks(&mut self.cores, &mut facts, catalog);
                self.ended = Some(facts);
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn pass_on(&mut self, event: Event) -> Result<()> {
        let core_count = self.cores.len();
        let clock = &mut self.cores[event.core.0 as usize];
        let Some(aligner) = clock.aligner.as_mut().filter(|_| clock.is_paired) else {
            let time = clock.note_merged(event.time);
            return self.merge.push(Event { time, ..event });
        };
        aligner.hold(event);
        if aligner.held() * core_count > MAX_UNALIGNED {
            aligner.release_all(&mut self.aligned);
            self.merge_aligned()?;
        }
        Ok(())
    }

    fn merge_aligned(&mut self) -> Result<()> {
        for mut event in self.aligned.drain(..) {
            event.time = self.cores[event.core.0 as usize].note_merged(event.time);
            self.merge.push(event)?;
        }
        Ok(())
    }

    fn place_console_lines(&mut self) -> Result<()> {
        let Some(core) = self.latest_core else { return Ok(()) };
        let time = self.cores[core.0 as usize].latest();
        let mut lines = std::mem::take(&mut self.unplaced).into_iter();
        lines.try_for_each(|line| {
            self.pass_on(Event::new(
                time,
                core,
                Kind::Console { line: Box::new(line), is_timed: false },
            ))
        })
    }

    fn finish_aligning(&mut self, catalog: &mut Catalog) -> Result<()> {
        let restart = self.cores.iter().filter_map(|clock| clock.restart).max();
        if self.cores.iter().any(|clock| clock.has_missed(restart)) {
            catalog.warnings.add(Code::CLOCK_BACKWARDS, || {
                "the counter started again between two stages, and one core's events came before that \
                 was known. Flush before other cores start"
                    .into()
            });
        }
        for aligner in self.cores.iter_mut().filter_map(|clock| clock.aligner.as_mut()) {
            aligner.release_all(&mut self.aligned);
        }
        self.merge_aligned()
    }
}
