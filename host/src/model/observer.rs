//! What the model tells the analyses and the outputs.

use super::contexts::{ContextId, Contexts};
use super::spans::OpenSpan;
use crate::trace::catalog::{Catalog, CoreId, SiteId};
use crate::trace::event::{Event, Nanos, Reading, RunFacts};

/// The stretch of a run that the user asked for.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) from: Nanos,
    pub(crate) to: Nanos,
}

impl Window {
    #[inline(always)]
    pub(crate) fn clip(self, time: Nanos) -> Nanos {
        time.max(self.from).min(self.to)
    }

    #[inline(always)]
    pub(crate) fn contains(self, time: Nanos) -> bool {
        self.from <= time && time <= self.to
    }
}

/// What ids stand for.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) contexts: &'a Contexts,
    pub(crate) window: Window,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Activity {
    Running(ContextId),
    Idle,
    #[default]
    Unknown,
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
    /// The hardware counters at its end, if that was on the core where it began.
    pub(crate) readings: &'a [Reading],
    /// Both of its edges were seen, inside the window and with no gap between them.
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
    fn event(&mut self, view: View, event: &Event, context: Option<ContextId>) {}
    fn segment(&mut self, view: View, segment: Segment) {}
    fn span(&mut self, view: View, span: &ClosedSpan) {}
    /// An end whose beginning is missing, and which no incomplete span accounts for.
    fn orphan_end(&mut self, view: View, site: SiteId) {}
    fn run(&mut self, view: View, run: &ClosedRun) {}
}
