//! The spans of futures that have yielded. They are on no stack until their next poll, which may be another context's.

use super::contexts::{ContextId, Contexts};
use super::machine::Machine;
use super::rows::{Rows, Setting};
use super::spans::OpenSpan;
use crate::trace::catalog::{CoreId, SiteId};
use crate::trace::event::Nanos;
use rustc_hash::FxHashMap;

/// Identifies a future: its span's site, and the number that pairs a yield with the next poll.
pub(super) type Future = (SiteId, u64);

/// The context that last polled a future, and the spans that were open in it, innermost first.
pub(super) type Suspended = (ContextId, Vec<OpenSpan>);

#[derive(Clone, Default)]
pub(super) struct Futures(FxHashMap<Future, Suspended>);

impl Futures {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn suspend(
        &mut self,
        future: Future,
        own: Suspended,
        time: Nanos,
        contexts: &Contexts,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        // An id comes twice if a future was leaked, and another took its place.
        if let Some(leaked) = self.0.insert(future, own) {
            report(leaked, time, contexts, machine, rows);
        }
    }

    pub(super) fn resume(&mut self, future: Future) -> Option<Vec<OpenSpan>> {
        self.0.remove(&future).map(|(_, spans)| spans)
    }

    /// For each context, the spans of the futures that it last polled, outermost first.
    pub(super) fn spans_by_context(&self) -> FxHashMap<ContextId, Vec<SiteId>> {
        let spans = self
            .0
            .values()
            .flat_map(|(id, spans)| spans.iter().map(|span| (*id, span.enclosing())));
        let mut spans: Vec<_> = spans.collect();
        spans.sort_by_key(|(_, span)| (span.begin, span.start.serial));
        let mut by_context = FxHashMap::<_, Vec<_>>::default();
        spans.into_iter().for_each(|(id, span)| by_context.entry(id).or_default().push(span.site));
        by_context
    }

    /// Ends as incomplete the spans of the futures last polled on `core`, or of all futures for `None`.
    pub(super) fn cut(
        &mut self,
        core: Option<CoreId>,
        time: Nanos,
        contexts: &Contexts,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let is_cut = |id: ContextId| core.is_none_or(|core| contexts[id].core == core);
        for (_, own) in self.0.extract_if(|_, (id, _)| is_cut(*id)) {
            report(own, time, contexts, machine, rows);
        }
    }
}

fn report(
    (id, spans): Suspended,
    time: Nanos,
    contexts: &Contexts,
    machine: &Machine,
    rows: &mut Rows,
) {
    for span in spans {
        contexts[id].report_cut_span(span, time, Setting::default(), machine, rows);
    }
}
