//! The model, and what it knows of the run that is under way.

use super::contexts::{ContextId, Contexts};
use super::cores::CoreState;
use super::gaps::Gaps;
use super::holders::Holders;
use super::observer::{Deadlock, Observer, View, Window};
use super::spans::OpenSpan;
use super::spins::Spins;
use super::style::{Lookahead, Style};
use crate::trace::catalog::{Catalog, CoreId, SiteId};
use crate::trace::event::{Event, Nanos};
use rustc_hash::FxHashMap;

pub(crate) struct Model<O> {
    pub(crate) observer: O,
    pub(super) window: Window,
    /// The label of the value by which spans are split.
    pub(super) group_by: Option<String>,
    pub(super) run: RunState,
    /// Of the runs that are over.
    pub(super) most_contexts: u32,
}

#[derive(Clone, Default)]
pub(super) struct RunState {
    pub(super) cores: Vec<CoreState>,
    pub(super) contexts: Contexts,
    /// Futures that have yielded, each with the spans that were open inside it, innermost first.
    pub(super) suspended: FxHashMap<(SiteId, u64), (ContextId, Vec<OpenSpan>)>,
    pub(super) gaps: Gaps,
    pub(super) holders: Holders,
    pub(super) spins: Spins,
    /// Some may have been broken since.
    pub(super) deadlocks: Vec<Deadlock>,
    pub(super) has_broken_deadlock: bool,
    /// No task can run before it.
    pub(super) first_switch: Option<Nanos>,
    pub(super) style: Style,
    /// Otherwise `lookahead` found it out.
    pub(super) declares_style: bool,
    pub(super) lookahead: Lookahead,
    /// The recorder counts depths for a core, so they are wrong once a stack has left one.
    pub(super) ignores_depth: bool,
    pub(super) begin: Option<Nanos>,
    /// Whether events are missing inside the window.
    pub(super) has_gap: bool,
    /// In how many places events are missing, in the whole run.
    pub(super) gap_count: u64,
    /// Whether any are missing before its end.
    pub(super) has_gap_so_far: bool,
    pub(super) has_skew: bool,
    pub(super) has_fault: bool,
    /// Whether the scheduler tells when a task blocks.
    pub(super) reports_blocking: bool,
    /// Each core has its own counter, and nothing aligns them.
    pub(super) cores_disagree: bool,
}

impl RunState {
    #[inline(always)]
    pub(super) fn core(&mut self, core: CoreId) -> &mut CoreState {
        &mut self.cores[core.0 as usize]
    }

    /// Whether `id` is on a core's stack.
    pub(super) fn is_held(&self, id: ContextId) -> bool {
        self.cores[self.contexts[id].core.0 as usize].holds(id)
    }

    #[inline(always)]
    pub(super) fn view<'a>(&'a self, catalog: &'a Catalog, window: Window) -> View<'a> {
        View {
            catalog,
            contexts: &self.contexts,
            cores: &self.cores,
            window,
            gaps: &self.gaps,
            holders: &self.holders,
            first_switch: self.first_switch,
            reports_blocking: self.reports_blocking,
            cores_disagree: self.cores_disagree,
            begin: self.begin.unwrap_or(0),
        }
    }
}

impl<O: Observer> Model<O> {
    pub(crate) fn new(observer: O, window: Window, group_by: Option<String>) -> Self {
        Self { observer, window, group_by, run: RunState::default(), most_contexts: 0 }
    }

    /// A copy that tells `observer`.
    pub(super) fn fork<P>(&self, observer: P) -> Model<P> {
        Model {
            observer,
            window: self.window,
            group_by: None,
            run: self.run.clone(),
            most_contexts: 0,
        }
    }

    /// In any one run so far.
    pub(crate) fn most_contexts(&self) -> usize {
        self.most_contexts.max(self.run.contexts.count()) as usize
    }

    #[inline(always)]
    pub(super) fn show(&mut self, event: &Event, context: Option<ContextId>, catalog: &Catalog) {
        if self.window.contains(event.time) {
            let context = context.map(|id| self.run.contexts[id].row);
            self.observer.event(&self.run.view(catalog, self.window), event, context);
        } else if event.time < self.window.from {
            let context = context.map(|id| self.run.contexts[id].row);
            self.observer.event_before_window(&self.run.view(catalog, self.window), event, context);
        }
    }
}
