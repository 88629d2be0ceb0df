//! The end of a run: up to when each core is known, and what was still going on.

use super::contexts::ContextId;
use super::cores::CoreState;
use super::observer::{Activity, ClosedRun, Observer, Segment};
use super::run::Model;
use crate::trace::catalog::{Catalog, CoreId, entry};
use crate::trace::event::Nanos;
use crate::trace::facts::{DRAIN_PATIENCE, RunFacts};

/// Going to sleep and waking takes a core no more cycles than this, and no longer.
const WAKING_CYCLES: f64 = 200.0;
const WAKING_TIME: Nanos = 15_000;
/// A counter that is faster than this is no small core's.
const FASTEST_CORE_HZ: f64 = 800e6;

impl<O: Observer> Model<O> {
    /// Tells `observer` what it would be told if the run ended now, and returns it. `None` between runs.
    pub(crate) fn as_if_ended<P: Observer>(&self, observer: P, catalog: &mut Catalog) -> Option<P> {
        self.run.begin?;
        let cores =
            (0..).map(CoreId).zip(&self.run.cores).filter(|(_, state)| state.latest.is_some());
        let facts =
            RunFacts { cores: cores.map(|(core, _)| core).collect(), ..RunFacts::default() };
        let (mut copy, warnings) = (self.fork(observer), catalog.warnings.clone());
        copy.end_run(&facts, catalog);
        catalog.warnings = warnings;
        Some(copy.observer)
    }

    pub(super) fn end_run(&mut self, facts: &RunFacts, catalog: &mut Catalog) {
        self.run.extend_by_silence(facts);
        let (begin, open_end) = (self.run.begin.unwrap_or(0), self.run.open_end(facts));
        let end = self.run.cores.iter().filter_map(|state| state.latest).max().unwrap_or(begin);
        self.end_segments(facts, begin, end, catalog);
        self.check_handlers_have_ended(catalog);
        self.run.drop_broken_deadlocks();
        for core in (0..self.run.cores.len() as u32).map(CoreId) {
            let known_until = self.run.core(core).latest.unwrap_or(end);
            self.cut_spins(core, known_until, catalog);
        }
        for id in (0..self.run.contexts.count()).map(ContextId) {
            let known_until = self.run.core(self.run.contexts[id].core).latest.unwrap_or(end);
            self.cut_spans(id, known_until, catalog);
            self.cut_state(id, known_until, catalog);
        }
        self.cut_suspended(None, end, catalog);

        let mut run = std::mem::take(&mut self.run);
        self.most_contexts = self.most_contexts.max(run.contexts.count());
        // What waits for a flush has not stopped, and what has moved to a core that is no longer heard may go on.
        let is_flushed = facts.closed && !facts.is_hosted;
        let flushed_at = run.cores.iter().filter_map(|state| state.flushed_at).max();
        let watched_until =
            flushed_at.filter(|_| is_flushed).unwrap_or(end - facts.flush_margin_ns);
        let watched_until = run.gaps.forget_ends().unwrap_or(end).min(watched_until);
        for state in &mut run.cores {
            let latest = state.latest.unwrap_or(begin);
            state.watched_until = match facts.clock_faults.cores_disagree {
                true => state
                    .flushed_at
                    .filter(|_| is_flushed)
                    .unwrap_or(latest - facts.flush_margin_ns),
                false => latest.min(watched_until),
            };
        }
        let lacks_start = facts.before_capture > 0 || facts.overwritten > 0;
        let closed = ClosedRun {
            facts,
            deadlocks: &run.deadlocks,
            begin: self.window.clip(begin),
            end: self.window.clip(end),
            has_gap: run.has_gap || (lacks_start && self.window.from < begin),
            gap_count: run.gap_count,
            has_whole_past: !(run.has_gap || run.has_gap_so_far || lacks_start),
            has_skew: run.has_skew,
            unseen_ns: if facts.clock_faults.cores_disagree { most_unseen(&run.cores) } else { 0 },
            stops_in_sleep: facts.clock_faults.stops_in_sleep
                || run.cores.iter().any(|state| idles_in_no_time(state, facts)),
            clock_is_stuck: begin == end && facts.events > 1,
            open_end: open_end.filter(|_| self.window.to >= end),
        };
        self.observer.run(&run.view(catalog, self.window), &closed);
    }

    fn end_segments(&mut self, facts: &RunFacts, begin: Nanos, end: Nanos, catalog: &Catalog) {
        // Otherwise `end` is by another core's counter, and says nothing of this one.
        let is_aligned = !facts.clock_faults.cores_disagree;
        for &core in facts.silent.iter().filter(|_| is_aligned) {
            let latest = &mut entry(&mut self.run.cores, core.0).latest;
            *latest = latest.map(|latest| latest.max(end - DRAIN_PATIENCE));
        }
        for &core in &facts.cores {
            let state = entry(&mut self.run.cores, core.0);
            self.run.has_gap |= state.loss_since.is_some_and(|since| since <= self.window.to);
            // Only a closing packet says that nothing happened after a core's last event.
            let known_until =
                if state.closed && is_aligned { end } else { state.latest.unwrap_or(begin) };
            state.latest = Some(known_until);
            self.set_activity(core, known_until, Activity::Unknown, catalog);
            self.close_segment(core, end, catalog);
            // In a live capture, another core may have turned out to begin earlier.
            let (begin, end) =
                (self.window.clip(begin), self.run.core(core).earliest.unwrap_or(begin));
            self.report_segment(Segment { core, activity: Activity::Unknown, begin, end }, catalog);
        }
    }
}

/// How much shorter one core's events may be than the run, each by its own counter.
fn most_unseen(cores: &[CoreState]) -> u64 {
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
