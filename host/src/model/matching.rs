//! Matches each span's end to its beginning.

use super::contexts::ContextId;
use super::observer::{ClosedSpan, Observer};
use super::run::Model;
use super::spans::OpenSpan;
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, CoreId, NameId, SiteId};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::warning::Code;

const MAX_DEPTH: usize = 1024;
const MAX_SUSPENDED: usize = 65_536;

impl<O: Observer> Model<O> {
    #[inline(always)]
    pub(super) fn begin_span(
        &mut self,
        id: ContextId,
        site: SiteId,
        begin: &mut Event,
        catalog: &mut Catalog,
    ) {
        if self.run.contexts[id].spans.open().len() >= MAX_DEPTH {
            warn_of_depth(catalog);
            self.cut_spans(id, begin.time, catalog);
        }
        let place = (begin.core, self.run.core(begin.core).events);
        let context = &mut self.run.contexts[id];
        // By skewed clocks, a span that moved to another core can end before it begins. This
        // beginning must not then be matched with a later end.
        if context.spans.orphan.take().is_some_and(|(own, core)| own == site && core != begin.core)
        {
            return;
        }
        // It shares its row with another activation of its handler, whose spans need not nest with it.
        let (floats, args) = (context.row != id, std::mem::take(&mut begin.args));
        let run_time = context.run_time(self.window.clip(begin.time));
        let shown = begin.kind.site().unwrap_or(site);
        let span =
            OpenSpan { floats, ends_at: site, ..OpenSpan::new(shown, args, begin.time, place) };
        context.spans.push(span, run_time);
    }

    /// Shows it under a name with its value, if it has the one that spans are split by.
    pub(super) fn begin_grouped_span(
        &mut self,
        id: ContextId,
        site: SiteId,
        begin: &mut Event,
        catalog: &mut Catalog,
    ) {
        let is_wanted = |label: NameId| Some(&catalog[label]) == self.group_by.as_deref();
        if let Some((label, value)) =
            begin.args.as_slice().iter().find(|(label, _)| is_wanted(*label))
        {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let name = format!("{} {}={value}", catalog.site_name(site), &catalog[*label]);
            begin.kind = Kind::Begin(catalog.group(site, &name));
        }
        self.show(begin, Some(id), catalog);
        self.begin_span(id, site, begin, catalog);
    }

    #[inline(always)]
    pub(super) fn end_span(&mut self, id: ContextId, site: SiteId, end: &Event, catalog: &Catalog) {
        let (context, time) = (&mut self.run.contexts[id], end.time);
        if let Some(position) = context.spans.find(site, stated_beginning(end)) {
            let span = context.spans.take(position, context.run_time(self.window.clip(time)));
            self.report(id, &span, time, Some(end), catalog);
        } else if !context.spans.redeem_cut(site) {
            context.spans.orphan = Some((site, end.core));
            let span = self.unseen_beginning(site, end);
            self.report(id, &span, time, Some(end), catalog);
        }
    }

    /// Ends one span as incomplete.
    pub(super) fn cut_span(&mut self, id: ContextId, site: SiteId, cut: &Event, catalog: &Catalog) {
        let context = &mut self.run.contexts[id];
        if let Some(position) = context.spans.find(site, stated_beginning(cut)) {
            let span = context.spans.take(position, context.run_time(self.window.clip(cut.time)));
            self.report(id, &span, cut.time, None, catalog);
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
            self.cut_suspended(None, time, catalog);
        }
        let context = &mut self.run.contexts[id];
        let Some(position) = context.spans.find(site, None) else { return };
        let run_time = context.run_time(self.window.clip(time));
        let inside = (position..context.spans.open().len()).rev();
        let mut spans: Vec<_> =
            inside.map(|position| context.spans.take(position, run_time)).collect();
        spans.iter_mut().for_each(|span| span.floats = true);
        // An id comes twice if a future was leaked, and another took its place.
        if let Some((id, leaked)) = self.run.suspended.insert((site, future), (id, spans)) {
            leaked.iter().for_each(|span| self.report(id, span, time, None, catalog));
        }
    }

    pub(super) fn resume(&mut self, id: ContextId, site: SiteId, future: u64, event: &Event) {
        let (context, time) = (&mut self.run.contexts[id], event.time);
        let run_time = context.run_time(self.window.clip(time));
        if let Some((_, spans)) = self.run.suspended.remove(&(site, future)) {
            spans.into_iter().rev().for_each(|span| context.spans.push(span, run_time));
        } else {
            let span = self.unseen_beginning(site, event);
            self.run.contexts[id].spans.push(span, run_time);
        }
    }

    fn unseen_beginning(&self, site: SiteId, event: &Event) -> OpenSpan {
        let serial = self.run.cores[event.core.0 as usize].events;
        let mut span = OpenSpan::new(site, Args::default(), event.time, (event.core, serial));
        span.partial = true;
        span
    }

    /// Ends the context's open spans as incomplete.
    pub(super) fn cut_spans(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        self.run.contexts[id].spans.forget_cuts();
        for position in (0..self.run.contexts[id].spans.open().len()).rev() {
            let context = &mut self.run.contexts[id];
            let span = context.spans.take(position, context.run_time(self.window.clip(time)));
            context.spans.remember_cut(span.ends_at);
            self.report(id, &span, time, None, catalog);
        }
    }

    /// Those that last ran on `core`, or all.
    pub(super) fn cut_suspended(&mut self, core: Option<CoreId>, time: Nanos, catalog: &Catalog) {
        let contexts = &self.run.contexts;
        let is_cut = |id: ContextId| core.is_none_or(|core| contexts[id].core == core);
        let cut: Vec<_> = self.run.suspended.extract_if(|_, (id, _)| is_cut(*id)).collect();
        for (_, (id, spans)) in cut {
            spans.iter().for_each(|span| self.report(id, span, time, None, catalog));
        }
    }

    #[inline(always)]
    fn report(
        &mut self,
        context: ContextId,
        span: &OpenSpan,
        time: Nanos,
        end_event: Option<&Event>,
        catalog: &Catalog,
    ) {
        let Some((begin, end, is_inside)) = self.window.cut(span.begin, time) else { return };
        let stated = end_event.and_then(|event| event.args.stated()?.times);
        let (enclosing, complete) = (
            self.run.contexts[context].spans.open(),
            end_event.is_some_and(|event| event.core == span.core || !self.run.cores_disagree)
                && is_inside
                && !span.partial
                && stated.is_none_or(|stated| stated.complete),
        );
        let readings = end_event
            .filter(|event| event.core == span.core)
            .map_or(&[][..], |event| event.args.readings());
        let closed = ClosedSpan {
            end_event,
            readings,
            span,
            context: self.run.contexts[context].row,
            enclosing,
            begin,
            end,
            net: stated.map_or(span.net(), |stated| stated.net),
            own: stated.map_or(span.own, |stated| stated.own),
            events: self.run.cores[span.core.0 as usize].events - span.serial,
            spans_sleep: self.run.cores[span.core.0 as usize].sleeps.is_any_since(span.serial),
            complete,
        };
        self.observer.span(&self.run.view(catalog, self.window), &closed);
    }
}

#[inline(always)]
fn stated_beginning(end: &Event) -> Option<Nanos> {
    end.args.stated().map(|stated| end.time - stated.length)
}

fn warn_of_depth(catalog: &mut Catalog) {
    catalog.warnings.add(Code::TOO_DEEP, || {
        format!(
            "more than {MAX_DEPTH} spans were open in one context, or {MAX_SUSPENDED} suspended, and were \
             cut off. Look for a span that never ends"
        )
    });
}
