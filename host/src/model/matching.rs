//! Matches each span's end to its beginning.

use super::Model;
use super::contexts::ContextId;
use super::observer::{Activity, ClosedSpan, Observer, View};
use super::spans::OpenSpan;
use crate::trace::catalog::{Catalog, CoreId, SiteId};
use crate::trace::event::{Args, Nanos};
use crate::trace::warning::Code;

const MAX_DEPTH: usize = 1024;
const MAX_SUSPENDED: usize = 65_536;

impl<O: Observer> Model<O> {
    #[inline(always)]
    pub(super) fn begin_span(
        &mut self,
        id: ContextId,
        core: CoreId,
        span: OpenSpan,
        catalog: &mut Catalog,
    ) {
        if self.run.cores[core.0 as usize].activity == Activity::Idle {
            catalog.warnings.add(Code::WORK_WHILE_IDLE, || {
                "spans began while a core was idle, so its load reads too low. \
                 Put `tracecore::interrupt!` at the top of each handler"
                    .into()
            });
        }
        if self.run.contexts[id].spans.open().len() >= MAX_DEPTH {
            warn_of_depth(catalog);
            self.cut_spans(id, span.begin, catalog);
        }
        let context = &mut self.run.contexts[id];
        let run_time = context.run_time(self.window.clip(span.begin));
        context.spans.push(span, run_time);
    }

    #[inline(always)]
    pub(super) fn end_span(&mut self, id: ContextId, site: SiteId, time: Nanos, catalog: &Catalog) {
        let context = &mut self.run.contexts[id];
        if let Some(position) = context.spans.find(site) {
            let span = context.spans.take(position, context.run_time(self.window.clip(time)));
            self.report(id, &span, time, true, catalog);
        } else if !context.spans.redeem_cut(site) && self.window.contains(time) {
            self.observer.orphan_end(
                View { catalog, contexts: &self.run.contexts, window: self.window },
                site,
            );
        }
    }

    pub(super) fn suspend(
        &mut self,
        id: ContextId,
        site: SiteId,
        future: u64,
        time: Nanos,
        catalog: &mut Catalog,
    ) {
        if self.run.suspended.len() >= MAX_SUSPENDED {
            warn_of_depth(catalog);
            self.cut_suspended(time, catalog);
        }
        let context = &mut self.run.contexts[id];
        let Some(position) = context.spans.find(site) else { return };
        let run_time = context.run_time(self.window.clip(time));
        let inside = (position..context.spans.open().len()).rev();
        let mut spans: Vec<_> =
            inside.map(|position| context.spans.take(position, run_time)).collect();
        spans.iter_mut().for_each(|span| span.floats = true);
        // An id comes twice if a future was leaked, and another took its place.
        if let Some((id, leaked)) = self.run.suspended.insert((site, future), (id, spans)) {
            leaked.iter().for_each(|span| self.report(id, span, time, false, catalog));
        }
    }

    pub(super) fn resume(&mut self, id: ContextId, site: SiteId, future: u64, time: Nanos) {
        let context = &mut self.run.contexts[id];
        let run_time = context.run_time(self.window.clip(time));
        if let Some((_, spans)) = self.run.suspended.remove(&(site, future)) {
            spans.into_iter().rev().for_each(|span| context.spans.push(span, run_time));
        } else {
            let mut span = OpenSpan::new(site, Args::default(), time);
            span.partial = true;
            context.spans.push(span, run_time);
        }
    }

    /// Ends the context's open spans as incomplete.
    pub(super) fn cut_spans(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        self.run.contexts[id].spans.forget_cuts();
        for position in (0..self.run.contexts[id].spans.open().len()).rev() {
            let context = &mut self.run.contexts[id];
            let span = context.spans.take(position, context.run_time(self.window.clip(time)));
            context.spans.remember_cut(span.site);
            self.report(id, &span, time, false, catalog);
        }
    }

    pub(super) fn cut_suspended(&mut self, time: Nanos, catalog: &Catalog) {
        for (id, spans) in std::mem::take(&mut self.run.suspended).into_values() {
            spans.iter().for_each(|span| self.report(id, span, time, false, catalog));
        }
    }

    #[inline(always)]
    fn report(
        &mut self,
        context: ContextId,
        span: &OpenSpan,
        time: Nanos,
        has_end: bool,
        catalog: &Catalog,
    ) {
        let (begin, end) = (self.window.clip(span.begin), self.window.clip(time.max(span.begin)));
        let is_inside = (begin, end) == (span.begin, time);
        if !is_inside && begin == end && !self.window.contains(span.begin) {
            return;
        }
        let contexts = &self.run.contexts;
        let (enclosing, complete) =
            (contexts[context].spans.open(), has_end && is_inside && !span.partial);
        let closed = ClosedSpan { span, context, enclosing, begin, end, net: span.net(), complete };
        self.observer.span(View { catalog, contexts, window: self.window }, &closed);
    }
}

fn warn_of_depth(catalog: &mut Catalog) {
    catalog.warnings.add(Code::TOO_DEEP, || {
        format!(
            "more than {MAX_DEPTH} spans were open in one context, or {MAX_SUSPENDED} suspended, and were \
             cut off. Look for a span that never ends"
        )
    });
}
