//! What the model tells the analyses and the outputs.

use super::contexts::{ContextId, Contexts, Key};
pub(crate) use super::cores::Activity;
use super::cores::CoreState;
pub(crate) use super::life::Condition;
use super::run::Gaps;
use super::spans::OpenSpan;
use crate::trace::args::Reading;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, LATEST, Nanos};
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
    pub(super) gaps: &'a Gaps,
}

impl View<'_> {
    /// A number that is the same at two moments only if no gap between them can hide what a task
    /// of `core` did. `None` inside such a gap.
    #[inline(always)]
    pub(crate) fn gap_mark(&self, core: CoreId) -> Option<u64> {
        self.gaps.mark(core, self.cores[core.0 as usize].gaps)
    }

    /// The same for one context. Only its own core's gaps can hide a handler.
    pub(crate) fn gap_mark_of(&self, id: ContextId) -> Option<u64> {
        match self.contexts[id].key {
            Key::Interrupt(core, _) | Key::Main(core) => Some(self.cores[core.0 as usize].gaps),
            Key::Task(..) => self.gap_mark(self.contexts[id].core),
        }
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
    /// Both of its edges were seen, inside the window and with no gap between them.
    pub(crate) complete: bool,
}

/// One activation of a task or an interrupt, clipped to the window.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub(crate) context: ContextId,
    /// When it became ready, or else when it began to run.
    pub(crate) release: Nanos,
    pub(crate) end: Nanos,
    /// How long it ran.
    pub(crate) net: Nanos,
    /// The part of that in which no span was open.
    pub(crate) own: Nanos,
    pub(crate) complete: bool,
}

/// A stretch of time in one condition, clipped to the window.
#[derive(Clone, Copy)]
pub(crate) struct Spell {
    pub(crate) context: ContextId,
    pub(crate) condition: Condition,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    pub(crate) complete: bool,
}

/// A run that is over.
pub(crate) struct ClosedRun<'a> {
    pub(crate) facts: &'a RunFacts,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    /// Whether events are missing inside the window.
    pub(crate) has_gap: bool,
    /// Whether a task seemed to run on two cores at once.
    pub(crate) has_skew: bool,
    /// Whether several events all have one time.
    pub(crate) clock_is_stuck: bool,
}

/// Sees only what lies inside the window.
#[allow(unused_variables, reason = "the names document the defaults")]
pub(crate) trait Observer {
    /// `context` is the one that recorded the event.
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {}
    fn segment(&mut self, view: &View, segment: Segment) {}
    fn span(&mut self, view: &View, span: &ClosedSpan) {}
    /// The context has the core again. It comes after the segment of what had it before.
    fn takeover(&mut self, view: &View, context: ContextId) {}
    fn job(&mut self, view: &View, job: Job) {}
    fn spell(&mut self, view: &View, spell: Spell) {}
    fn run(&mut self, view: &View, run: &ClosedRun) {}
}
