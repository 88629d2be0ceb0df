//! What the model tells the analyses and the outputs.

use super::contexts::{ContextId, Contexts};
pub(crate) use super::cores::Activity;
use super::cores::CoreState;
use super::gaps::Gaps;
use super::holders::Holders;
use super::spans::OpenSpan;
pub(crate) use super::task_state::Moment;
pub(crate) use super::task_state::{Condition, Period};
use crate::trace::args::Reading;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, LATEST, Nanos, Reason, TimeLimit};
use crate::trace::facts::RunFacts;

/// The stretch of a run that the user asked for.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) from: Nanos,
    pub(crate) to: Nanos,
}

impl Window {
    /// Its edges stay within the times that a run can have, so that differences fit.
    pub(crate) fn new(from: Option<Nanos>, to: Option<Nanos>) -> Self {
        let from = from.map_or(Nanos::MIN, |from| from.clamp(-LATEST, LATEST));
        Self { from, to: to.map_or(Nanos::MAX, |to| to.clamp(-LATEST, LATEST).max(from)) }
    }

    #[inline(always)]
    pub(crate) fn clip(self, time: Nanos) -> Nanos {
        time.max(self.from).min(self.to)
    }

    #[inline(always)]
    pub(crate) fn contains(self, time: Nanos) -> bool {
        self.from <= time && time <= self.to
    }

    /// The part of `begin..end` that is inside, and whether that is all of it.
    #[inline(always)]
    pub(super) fn cut(self, begin: Nanos, end: Nanos) -> Option<(Nanos, Nanos, bool)> {
        let (first, last) = (self.clip(begin), self.clip(end.max(begin)));
        let is_whole = (first, last) == (begin, end);
        (is_whole || first != last || self.contains(begin)).then_some((first, last, is_whole))
    }
}

/// What ids stand for.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) contexts: &'a Contexts,
    /// By core id.
    pub(crate) cores: &'a [CoreState],
    pub(crate) window: Window,
    /// The time of the run's first event.
    pub(crate) begin: Nanos,
    /// Each core has its own counter, and nothing aligns them.
    pub(crate) cores_disagree: bool,
    pub(crate) gaps: &'a Gaps,
    pub(crate) holders: &'a Holders,
    pub(crate) first_switch: Option<Nanos>,
    /// Whether the scheduler tells when a task blocks.
    pub(crate) reports_blocking: bool,
}

impl View<'_> {
    /// Whether the core of `moment` has slept since then. If that is not `core`, it may have.
    #[inline(always)]
    pub(crate) fn has_slept_since(&self, moment: Moment, core: CoreId) -> bool {
        moment.core != core || self.cores[core.0 as usize].sleeps.is_any_since(moment.serial)
    }

    /// The latest event of `core`.
    #[inline(always)]
    pub(crate) fn moment(&self, core: CoreId) -> Moment {
        Moment { core, serial: self.cores[core.0 as usize].events }
    }

    /// For how long after `time` it is known that something which last happened then, on `core`,
    /// did not happen again. Ask at the end of the run.
    pub(crate) fn silence_since(&self, time: Nanos, core: CoreId) -> Nanos {
        let until = self.window.clip(self.cores[core.0 as usize].watched_until);
        if self.gaps.hides_task_since(core, time) { 0 } else { (until - time).max(0) }
    }
}

/// A stretch of one core's time. A core's segments follow each other with no hole.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub(crate) core: CoreId,
    pub(crate) activity: Activity,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
}

/// A span that is over, clipped to the window.
pub(crate) struct ClosedSpan<'a> {
    pub(crate) span: &'a OpenSpan,
    pub(crate) context: ContextId,
    /// The spans that are still open in its context, outermost first.
    pub(crate) enclosing: &'a [OpenSpan],
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    /// How long its context ran while it was open.
    pub(crate) net: Nanos,
    /// The part of that in which no later span was open.
    pub(crate) own: Nanos,
    /// The events on its core from one of its edges to the other, counting one of them.
    pub(crate) events: u64,
    /// `None` if it was cut off.
    pub(crate) end_event: Option<&'a Event>,
    /// The hardware counters at its end, if that was on the core where it began.
    pub(crate) readings: &'a [Reading],
    /// Whether its core slept while it was open.
    pub(crate) spans_sleep: bool,
    /// Both of its edges were seen, inside the window and with no gap between them.
    pub(crate) complete: bool,
}

/// One activation of a task or an interrupt, clipped to the window.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub(crate) context: ContextId,
    /// When it became ready, or else when it began to run.
    pub(crate) release: Nanos,
    pub(crate) end: Nanos,
    /// If it is a cycle that ended late: how long it was allowed.
    pub(crate) missed_deadline: Option<u64>,
    /// From the release before it, if nothing is missing between them.
    pub(crate) period: Option<Period>,
    /// How long it ran.
    pub(crate) net: Nanos,
    /// The part of that in which no span was open.
    pub(crate) own: Nanos,
    /// Whether its core slept meanwhile.
    pub(crate) spans_sleep: bool,
    pub(crate) complete: bool,
}

/// A stretch of time in one condition, clipped to the window.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub(crate) context: ContextId,
    pub(crate) condition: Condition,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    pub(crate) complete: bool,
    /// For a wait for a lock: who held that when the wait began.
    pub(crate) behind: Option<ContextId>,
}

/// Contexts that each wait for the next one.
#[derive(Clone)]
pub(crate) struct Deadlock {
    pub(crate) time: Nanos,
    pub(crate) links: Vec<DeadlockLink>,
    /// An earlier one was broken, as by a timeout, so this one may be too.
    pub(crate) follows_broken_one: bool,
}

impl Deadlock {
    pub(crate) fn is_of_locks(&self) -> bool {
        self.links.iter().all(|link| link.is_for_lock)
    }
}

/// One of those contexts, and its wait.
#[derive(Clone, Copy)]
pub(crate) struct DeadlockLink {
    pub(crate) context: ContextId,
    pub(crate) reason: Reason,
    pub(crate) object: u64,
    /// Whether the next one holds the object as a lock. Otherwise it is only the one that has always served it.
    pub(crate) is_for_lock: bool,
    pub(crate) limit: TimeLimit,
}

/// A context has a core again.
#[derive(Clone, Copy)]
pub(crate) struct Takeover {
    pub(crate) context: ContextId,
    pub(crate) core: CoreId,
    pub(crate) time: Nanos,
    /// Since when only other contexts kept it from running.
    pub(crate) runnable_since: Nanos,
    /// Whether it last ran on another core.
    pub(crate) has_moved: bool,
}

/// Why a hang at the end of a run cannot be ruled out.
#[derive(Clone, Copy)]
pub(crate) enum OpenEnd {
    /// A dump ends while this context was at work, and was not frozen.
    InWork(ContextId),
    /// The host listened for so long after the last packet. Any last events are still on the target.
    FellSilent(Nanos),
}

/// A run that is over.
pub(crate) struct ClosedRun<'a> {
    pub(crate) facts: &'a RunFacts,
    /// Those that nothing has broken.
    pub(crate) deadlocks: &'a [Deadlock],
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    /// Whether events are missing inside the window.
    pub(crate) has_gap: bool,
    /// In how many places events are missing, in the whole run.
    pub(crate) gap_count: u64,
    /// Whether none is missing from the run's start to the window's end.
    pub(crate) has_whole_past: bool,
    /// Whether a task seemed to run on two cores at once, or went between counters that disagree.
    pub(crate) has_skew: bool,
    /// If the cores' counters disagree: for how long one may have run on after its last event.
    pub(crate) unseen_ns: u64,
    /// Whether the counter stood still in sleep, as the firmware said or as the idling shows.
    pub(crate) stops_in_sleep: bool,
    /// Whether several events all have one time.
    pub(crate) clock_is_stuck: bool,
    /// `None` too if the window ends before the run does.
    pub(crate) open_end: Option<OpenEnd>,
}

impl ClosedRun<'_> {
    /// False if a task went between cores whose counters disagree, so that its events may be out of order.
    pub(crate) fn is_in_order(&self) -> bool {
        !(self.has_skew && self.facts.clock_faults.cores_disagree)
    }
}

/// Sees only what lies inside the window.
#[allow(unused_variables, reason = "the names document the defaults")]
pub(crate) trait Observer {
    /// `context` is the one that recorded the event.
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {}
    /// For what is state, such as the heap, and so carries into the window.
    fn event_before_window(&mut self, view: &View, event: &Event, context: Option<ContextId>) {}
    fn segment(&mut self, view: &View, segment: Segment) {}
    fn span(&mut self, view: &View, span: &ClosedSpan) {}
    /// It comes after the segment of what had it before.
    fn takeover(&mut self, view: &View, takeover: Takeover) {}
    fn activation(&mut self, view: &View, activation: Activation) {}
    fn interval(&mut self, view: &View, interval: Interval) {}
    /// A gap, its task's end or the run's end is about to cut off what `context` has open, though not its spans.
    /// Like a takeover, it is told outside the window too.
    fn cut(&mut self, view: &View, context: ContextId, time: Nanos) {}
    fn run(&mut self, view: &View, run: &ClosedRun) {}
}
