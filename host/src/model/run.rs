//! What the model knows of the run that is under way.

use super::contexts::{ContextId, Contexts};
use super::cores::CoreState;
use super::spans::OpenSpan;
use crate::trace::catalog::{CoreId, SiteId};
use crate::trace::event::{Event, GapCause, Nanos};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct RunState {
    pub(super) cores: Vec<CoreState>,
    pub(super) contexts: Contexts,
    /// Futures that have yielded, each with the spans that were open inside it, innermost first.
    pub(super) suspended: FxHashMap<(SiteId, u64), (ContextId, Vec<OpenSpan>)>,
    pub(super) gaps: Gaps,
    pub(super) switching: Switching,
    pub(super) begin: Option<Nanos>,
    /// Whether events are missing inside the window.
    pub(super) has_gap: bool,
    pub(super) has_skew: bool,
    /// Whether the scheduler tells when a task blocks.
    pub(super) reports_blocking: bool,
    /// Each core has its own counter, and nothing aligns them.
    pub(super) cores_disagree: bool,
}

/// When a switch takes effect that is made inside a handler, and does not say.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    #[default]
    NotSeen,
    Deferred,
    AtOnce,
}

#[derive(Default)]
pub(super) struct Switching {
    pub(super) style: Style,
    /// The first such switch and the events since, while its style has not shown.
    pub(super) held: Vec<Event>,
    /// How many handlers have begun on its core since then, and not ended.
    pub(super) nested_while_held: u32,
    pub(super) ignores_depth: bool,
}

pub(super) struct OpenGap {
    pub(super) core: CoreId,
    pub(super) is_loss: bool,
}

#[derive(Default)]
pub(crate) struct Gaps {
    pub(super) open: Vec<OpenGap>,
    /// Of any cause, on all cores.
    pub(super) count: u64,
    losses: u64,
    /// Whether a task has been seen on two cores.
    pub(super) do_tasks_move: bool,
}

impl Gaps {
    pub(super) fn open(&mut self, core: CoreId, cause: GapCause) {
        self.count += 1;
        self.losses += u64::from(cause.is_loss());
        match self.open.iter_mut().find(|gap| gap.core == core) {
            Some(gap) => gap.is_loss |= cause.is_loss(),
            None => self.open.push(OpenGap { core, is_loss: cause.is_loss() }),
        }
    }

    /// From here on, the core's gap is a schedule's.
    pub(super) fn pause(&mut self, core: CoreId) {
        self.open.iter_mut().filter(|gap| gap.core == core).for_each(|gap| gap.is_loss = false);
    }

    pub(super) fn close(&mut self, core: CoreId) {
        self.open.retain(|gap| gap.core != core);
    }

    /// A number that is the same at two moments only if a task of `core`, which has had `own_gaps`,
    /// cannot have done anything unseen between them. `None` if it may be doing so now.
    #[inline(always)]
    pub(super) fn mark(&self, core: CoreId, own_gaps: u64) -> Option<u64> {
        if self.count == 0 {
            return Some(0);
        }
        if self.open.iter().any(|gap| gap.is_loss || self.do_tasks_move) {
            return None;
        }
        if self.do_tasks_move || self.count == self.losses {
            return Some(self.count);
        }
        // What has been on two cores may have been on the one that paused.
        let place = if own_gaps == 0 { 0 } else { u64::from(core.0) + 1 };
        Some((self.losses + own_gaps) | place << 48)
    }
}
