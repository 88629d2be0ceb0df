//! The end of a run: up to when each core is known, and what was still going on.
//!
//! A core that hangs records nothing, so its trace simply stops. Only something outside the trace
//! can say for how long: a freeze, which marks the time, or the clock of a host that was watching.

use super::RunState;
use crate::model::contexts::ContextId;
use crate::model::cores::{CoreState, Cores};
use crate::model::rows::{Activity, Running};
use crate::model::task::Edge;
use crate::model::view::{ClosedRun, OpenEnd, View};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Nanos, limited};
use crate::trace::facts::{DRAIN_PATIENCE, RunFacts};
use crate::trace::objects::Objects;
use std::ops::Range;

/// The most that going to sleep and waking again takes, in cycles and in time. If no sleep reads longer than that,
/// the counter must have stood still in sleep.
const WAKING_CYCLES: f64 = 200.0;
const WAKING_TIME: Nanos = 15_000;
/// A counter that is faster than this is not the cycle counter of a small core, so `WAKING_CYCLES` does not apply.
const FASTEST_CORE_HZ: f64 = 800e6;
/// A drain that is polled sends something twice a second, even with nothing to tell.
const LONGEST_QUIET_DRAIN: Nanos = 1_000_000_000;

/// What was known of a run's end before all that was open was cut off.
pub(in crate::model) struct RunEnding {
    begin: Nanos,
    end: Nanos,
    open_end: Option<OpenEnd>,
    /// The ids of the contexts that are yet to be cut off.
    contexts: Range<u32>,
}

impl RunState {
    /// Stand-in facts, for ending a copy of a run that is still going on. `None` if no run has begun.
    pub(in crate::model) fn facts_so_far(&self) -> Option<RunFacts> {
        let cores = self.machine.cores.iter().filter(|state| state.latest.is_some());
        self.begin.map(|_| RunFacts {
            cores: cores.map(|state| state.id).collect(),
            ..RunFacts::default()
        })
    }

    /// Begins to end the run: takes the census, and makes the last rows of the cores, the queues and the spinlocks.
    pub(in crate::model) fn begin_ending(
        &mut self,
        facts: &RunFacts,
        catalog: &Catalog,
    ) -> RunEnding {
        self.extend_by_silence(facts);
        let (begin, open_end) = (self.begin.unwrap_or(0), self.open_end(facts));
        let end = self.machine.cores.iter().filter_map(|state| state.latest).max().unwrap_or(begin);
        self.take_final_census(end.min(self.rows.window.to));
        facts
            .cores
            .iter()
            .chain(&facts.silent)
            .for_each(|&core| self.machine.add_core(core, catalog));
        self.end_runnings(facts, begin, end);
        self.check_handlers_have_ended();
        let Self { machine, contexts, rows, .. } = self;
        self.messages.cut(machine, rows);
        for state in machine.cores.iter() {
            self.spins.cut(state.id, state.latest.unwrap_or(end), contexts, machine, rows);
        }
        RunEnding { begin, end, open_end, contexts: 0..contexts.count() }
    }

    /// Cuts off what the remaining contexts have open, until the batch of rows is full. Returns false when all are
    /// done.
    pub(in crate::model) fn cut_more(&mut self, ending: &mut RunEnding) -> bool {
        let Self { machine, contexts, rows, .. } = self;
        while !rows.are_many() {
            let Some(id) = ending.contexts.next().map(ContextId) else {
                self.futures.cut(None, ending.end, contexts, machine, rows);
                return false;
            };
            let known_until = machine.cores[contexts[id].core].latest.unwrap_or(ending.end);
            contexts[id].cut(known_until, true, machine, rows);
        }
        true
    }

    /// Calls `finish` with all that is known of the run.
    pub(in crate::model) fn close(
        &mut self,
        ending: RunEnding,
        facts: &RunFacts,
        catalog: &Catalog,
        [objects, objects_at_end]: [&Objects; 2],
        finish: impl FnOnce(&View, &ClosedRun),
    ) {
        let (RunEnding { begin, end, open_end, .. }, window) = (ending, self.rows.window);
        self.set_watched_until(facts, begin, end);
        let lacks_start = facts.before_capture > 0 || facts.overwritten > 0;
        let standings = std::mem::take(&mut self.census.by_device).into_values().flatten();
        let deadlocks = self.deadlocks.standing(&self.contexts).to_vec();
        let (losses, cores) = (&self.losses, &self.machine.cores);
        let closed = ClosedRun {
            facts,
            deadlocks: &deadlocks,
            standings: &standings.collect::<Vec<_>>(),
            objects_at_end,
            begin: window.clip(begin),
            end: window.clip(end),
            has_gap: losses.is_any_in_window || (lacks_start && window.from < begin),
            gap_count: losses.count,
            has_whole_past: !(losses.is_any_in_window
                || losses.is_any_before_window_ends
                || lacks_start),
            has_skew: self.has_skew,
            unseen_ns: if facts.clock_faults.cores_disagree { most_unseen(cores) } else { 0 },
            stops_in_sleep: facts.clock_faults.stops_in_sleep
                || cores.iter().any(|state| idles_in_no_time(state, facts)),
            clock_is_stuck: begin == end && facts.events > 1,
            has_unwatched_waits: self.inversions.has_too_many,
            open_end: open_end.filter(|_| window.to >= end),
        };
        finish(&self.view_and_rows(catalog, objects).0, &closed);
    }

    /// Sets for each core up to when a lack of events proves that nothing happened. That ends when the final flush
    /// begins, since tasks may be waiting for the flush. It also ends when another core's capture does, since a task
    /// may have moved to that core.
    fn set_watched_until(&mut self, facts: &RunFacts, begin: Nanos, end: Nanos) {
        let is_flushed = facts.closed && !facts.is_hosted;
        let before_flush = |flushed_at: Option<Nanos>, last: Nanos| {
            flushed_at.filter(|_| is_flushed).unwrap_or(last - facts.flush_margin_ns)
        };
        let flushed_at = self.machine.cores.iter().filter_map(|state| state.flushed_at).max();
        let for_all =
            self.machine.gaps.forget_ends().unwrap_or(end).min(before_flush(flushed_at, end));
        for state in self.machine.cores.iter_mut() {
            let latest = state.latest.unwrap_or(begin);
            state.watched_until = match facts.clock_faults.cores_disagree {
                true => before_flush(state.flushed_at, latest),
                false => latest.min(for_all),
            };
        }
    }

    fn end_runnings(&mut self, facts: &RunFacts, begin: Nanos, end: Nanos) {
        // If the counters are not aligned, `end` may be by another core's counter, and then says nothing of this
        // core.
        let is_aligned = !facts.clock_faults.cores_disagree;
        for &core in facts.silent.iter().filter(|_| is_aligned) {
            let latest = &mut self.machine.cores[core].latest;
            *latest = latest.map(|latest| latest.max(end - DRAIN_PATIENCE));
        }
        for &core in &facts.cores {
            let state = &mut self.machine.cores[core];
            self.losses.is_any_in_window |=
                state.loss_since.is_some_and(|since| since <= self.rows.window.to);
            // Only a closing packet says that nothing happened after a core's last event.
            let known_until =
                if state.closed && is_aligned { end } else { state.latest.unwrap_or(begin) };
            // Count masked time only up to the final flush. That may take long, and is not the program's own doing.
            let masked_until =
                state.flushed_at.filter(|_| state.closed).or(state.latest).unwrap_or(begin);
            state.masking.end(core, Edge::unseen(masked_until), &mut self.rows);
            state.latest = Some(known_until);
            self.make_activity_unknown(core, known_until);
            self.end_running(core, end);
            // In a live capture, another core may have turned out to begin earlier.
            let (begin, end) =
                (self.rows.window.clip(begin), self.machine.cores[core].earliest.unwrap_or(begin));
            self.report_running(Running {
                core,
                activity: Activity::Unknown,
                begin,
                end,
                idler: None,
                is_user: false,
            });
        }
    }

    /// If the host read the rings itself and found nothing new for a time, each core went on as it was. This moves
    /// each core's latest time forward by that silence, so that a hang gets its length.
    fn extend_by_silence(&mut self, facts: &RunFacts) {
        if self.has_fault || !facts.watch.is_some_and(|watch| watch.reads_rings) {
            return;
        }
        for state in self.machine.cores.iter_mut() {
            // If the counter stops in sleep, no other sleep of the run has a length either.
            if !(facts.clock_faults.stops_in_sleep && state.is_asleep()) {
                let later = |latest| limited(i128::from(latest) + i128::from(facts.silent_ns));
                state.latest = state.latest.map(later);
            }
        }
    }

    fn open_end(&self, facts: &RunFacts) -> Option<OpenEnd> {
        if self.has_fault {
            return None;
        } else if facts.was_still_recording {
            return self
                .machine
                .cores
                .iter()
                .find_map(|state| self.at_work(state))
                .map(OpenEnd::InWork);
        }
        let longest_sleep = self.machine.cores.iter().map(|state| state.sleeps.longest).max()?;
        let is_unusual = facts.silent_ns > LONGEST_QUIET_DRAIN.max(2 * longest_sleep);
        (is_unusual && !facts.closed).then_some(OpenEnd::FellSilent(facts.silent_ns))
    }

    /// The context that the core is busy with, if any. A main loop that never idles is always running, so it counts
    /// only while it has a span open.
    fn at_work(&self, state: &CoreState) -> Option<ContextId> {
        let id = state.present_activity().context()?;
        let is_at_work = !state.frames.is_empty()
            || state.sleeps.count > 0
            || self.contexts[id].is_task()
            || self.contexts[id].spans.depth() > 0;
        is_at_work.then_some(self.contexts[id].row)
    }
}

/// The difference between the longest and the shortest of the cores' traces, each measured by its own counter. A core
/// may have run on for that long after its last event.
fn most_unseen(cores: &Cores) -> u64 {
    let lengths = || cores.iter().filter_map(|state| Some(state.latest? - state.first?));
    lengths().max().zip(lengths().min()).map_or(0, |(longest, shortest)| longest.abs_diff(shortest))
}

/// Whether no sleep of the core lasted longer than going to sleep and waking does.
fn idles_in_no_time(state: &CoreState, facts: &RunFacts) -> bool {
    let Some(counter) = facts.counter.as_ref().filter(|_| !facts.is_hosted) else { return false };
    let waking = ((WAKING_CYCLES * 1e9 / counter.hz) as Nanos).min(WAKING_TIME);
    let longest_in_no_time = if counter.hz > FASTEST_CORE_HZ { 0 } else { waking };
    state.sleeps.are_enough_to_judge()
        && state.sleeps.longest <= longest_in_no_time
        && facts.uncertainty_ns.is_none()
}
