//! The open spans of one context.
//!
//! Net and self times are read off the context's run time, a clock that stands still while the
//! context is preempted, blocked or idle.

use crate::trace::args::Args;
use crate::trace::catalog::{CoreId, SiteId};
use crate::trace::event::Nanos;
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub(crate) struct OpenSpan {
    pub(crate) site: SiteId,
    /// The site that its end has. It differs if `--group-by` has put the span in a group.
    pub(super) ends_at: SiteId,
    pub(crate) args: Args,
    /// Where it began.
    pub(crate) core: CoreId,
    /// Its beginning's number among that core's events.
    pub(crate) serial: u64,
    /// Not clipped to the window.
    pub(crate) begin: Nanos,
    /// Net time in which no later span was open.
    pub(crate) own: Nanos,
    /// It outlived its parent or was suspended, so it may overlap others without nesting.
    pub(crate) floats: bool,
    /// Its true beginning was not seen.
    pub(crate) partial: bool,
    /// Its net time less the context's run time; while off the stack, its net time.
    pub(super) net_offset: Nanos,
}

impl OpenSpan {
    #[inline(always)]
    pub(super) fn new(
        site: SiteId,
        args: Args,
        begin: Nanos,
        (core, serial): (CoreId, u64),
    ) -> Self {
        Self {
            site,
            ends_at: site,
            args,
            core,
            serial,
            begin,
            own: 0,
            floats: false,
            partial: false,
            net_offset: 0,
        }
    }

    /// For a span that is not on a stack.
    pub(super) fn net(&self) -> Nanos {
        self.net_offset
    }
}

#[derive(Clone, Default)]
pub(super) struct SpanStack {
    open: Vec<OpenSpan>,
    /// The run time up to which self time has been charged.
    charged: Nanos,
    /// The part of that in which no span was open.
    outside: Nanos,
    /// Spans that a gap cut off. Their ends may still come, and are no new incomplete spans.
    cut: FxHashMap<SiteId, u32>,
    /// The latest end that had no beginning, and its core.
    pub(super) orphan: Option<(SiteId, CoreId)>,
}

impl SpanStack {
    pub(super) fn open(&self) -> &[OpenSpan] {
        &self.open
    }

    #[inline(always)]
    pub(super) fn push(&mut self, mut span: OpenSpan, run_time: Nanos) {
        self.charge(run_time);
        span.net_offset -= run_time;
        // Unlike `push`, this builds it in its place. A copy would wait for the stores.
        self.open.extend(std::iter::once_with(|| span));
    }

    /// The position of the innermost span of `site` that began at `begin`, or at any time.
    #[inline(always)]
    pub(super) fn find(&self, site: SiteId, begin: Option<Nanos>) -> Option<usize> {
        self.open
            .iter()
            .rposition(|span| span.ends_at == site && begin.is_none_or(|own| own == span.begin))
    }

    /// Takes the span at `position`. Those above it stay open, and no longer nest.
    #[inline(always)]
    pub(super) fn take(&mut self, position: usize, run_time: Nanos) -> OpenSpan {
        let is_innermost = position + 1 == self.open.len();
        let mut span = match self.open.pop_if(|_| is_innermost) {
            // It is charged after it has moved, or the move would wait for that store.
            Some(mut span) => {
                span.own += run_time - std::mem::replace(&mut self.charged, run_time);
                span
            }
            None => {
                self.charge(run_time);
                self.open[position + 1..].iter_mut().for_each(|span| span.floats = true);
                self.open.remove(position)
            }
        };
        span.net_offset += run_time;
        span
    }

    /// The part of `run_time` in which no span was open.
    pub(super) fn outside(&self, run_time: Nanos) -> Nanos {
        self.outside + if self.open.is_empty() { run_time - self.charged } else { 0 }
    }

    pub(super) fn remember_cut(&mut self, site: SiteId) {
        *self.cut.entry(site).or_default() += 1;
    }

    /// Whether an end at `site` belongs to a span that was cut off.
    pub(super) fn redeem_cut(&mut self, site: SiteId) -> bool {
        self.cut.get_mut(&site).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    /// Only the latest gap's spans can still be open.
    pub(super) fn forget_cuts(&mut self) {
        self.cut.clear();
    }

    #[inline(always)]
    fn charge(&mut self, run_time: Nanos) {
        let own = self.open.last_mut().map_or(&mut self.outside, |innermost| &mut innermost.own);
        *own += run_time - self.charged;
        self.charged = run_time;
    }
}
