//! What the ids in rows stand for, and what is known of a run when it is over.

use super::contexts::{ContextId, Contexts};
use super::cores::Cores;
use super::gaps::Gaps;
use super::locks::deadlocks::Deadlock;
use super::locks::holders::Holders;
use super::standings::Standing;
use super::window::Window;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::Nanos;
use crate::trace::facts::RunFacts;
use crate::trace::objects::Objects;
use std::borrow::Cow;

/// The lookup tables that come with each batch of rows. Names and gaps are as they were at every row of the batch,
/// since a batch ends wherever they change. The state of a core or a task is its state after the last row.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) contexts: &'a Contexts,
    pub(crate) objects: &'a Objects,
    pub(crate) cores: &'a Cores,
    pub(crate) gaps: &'a Gaps,
    pub(crate) holders: &'a Holders,
    pub(crate) window: Window,
    /// The time of the run's first event.
    pub(crate) begin: Nanos,
    /// Each core has its own counter, and nothing aligns them.
    pub(crate) cores_disagree: bool,
    /// Whether the scheduler tells when a task blocks.
    pub(crate) reports_blocking: bool,
}

impl<'a> View<'a> {
    pub(crate) fn name(&self, context: ContextId) -> Cow<'a, str> {
        self.contexts.name(context, self.catalog)
    }

    /// For people: its name, as `cc#17` if another task has had that name too.
    pub(crate) fn label(&self, context: ContextId) -> Cow<'a, str> {
        self.contexts.label(context, self.catalog)
    }

    /// The name of a queue, lock or other object. `kind` is the word to use if neither its name nor its kind is
    /// known.
    pub(crate) fn object(&self, core: CoreId, object: u64, kind: &str) -> Cow<'a, str> {
        self.objects.name(core, object, kind, self.catalog)
    }

    /// Up to when the lack of an event from `context` proves that it did nothing. Valid only at the end of the run.
    pub(crate) fn watched_until(&self, context: ContextId) -> Nanos {
        self.cores[self.contexts[context].core].watched_until
    }

    /// Something last happened at `time` on `core`. Returns for how long the trace proves that it did not happen
    /// again, which is 0 if a gap may hide a repeat. Valid only at the end of the run.
    pub(crate) fn silence_since(&self, time: Nanos, core: CoreId) -> Nanos {
        let until = self.window.clip(self.cores[core].watched_until);
        if self.gaps.hides_task_since(core, time) { 0 } else { (until - time).max(0) }
    }
}

/// Why a hang at the end of a run cannot be ruled out.
#[derive(Clone, Copy)]
pub(crate) enum OpenEnd {
    /// A memory dump was taken without freezing the recorder, and its last event left this context at work.
    InWork(ContextId),
    /// The host listened for this long after the last packet. The last events may still be on the target, unsent.
    FellSilent(Nanos),
}

/// A run that is over.
pub(crate) struct ClosedRun<'a> {
    pub(crate) facts: &'a RunFacts,
    /// The deadlocks that still stand at the end of the run.
    pub(crate) deadlocks: &'a [Deadlock],
    /// What each task was doing at the end of the window, and the objects as they were then.
    pub(crate) standings: &'a [Standing],
    pub(crate) objects_at_end: &'a Objects,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    /// Whether events are missing inside the window.
    pub(crate) has_gap: bool,
    /// In how many places events are missing, in the whole run.
    pub(crate) gap_count: u64,
    /// Whether no event is missing from the run's start to the window's end.
    pub(crate) has_whole_past: bool,
    /// Whether a task seemed to run on two cores at once, or went between counters that disagree.
    pub(crate) has_skew: bool,
    /// If the cores' counters disagree: for how long a core may have run on after its last event. Otherwise 0.
    pub(crate) unseen_ns: u64,
    /// Whether the counter stood still in sleep, as the firmware said or as the idling shows.
    pub(crate) stops_in_sleep: bool,
    /// Whether the run has several events, and all of them have the same time.
    pub(crate) clock_is_stuck: bool,
    /// Whether so many tasks waited for locks at once that some were not watched for an inversion.
    pub(crate) has_unwatched_waits: bool,
    /// Why a hang at the end cannot be ruled out. `None` if it can be, or if the window ends before the run does.
    pub(crate) open_end: Option<OpenEnd>,
}

impl ClosedRun<'_> {
    /// False if a task went between cores whose counters disagree, so that its events may be out of order.
    pub(crate) fn is_in_order(&self) -> bool {
        !(self.has_skew && self.facts.clock_faults.cores_disagree)
    }
}
