//! The open spans of one context, and how each end is matched to its beginning.
//!
//! Net and self times are read off the context's run time, a clock that stands still while the
//! context is preempted, blocked or idle.

use super::contexts::Context;
use super::cores::CoreState;
use super::machine::Machine;
use super::rows::{Enclosing, Moment, Rows, Setting, Span};
use crate::trace::args::Args;
use crate::trace::catalog::{CoreId, NameId, SiteId};
use crate::trace::event::{Event, Nanos};
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub(super) struct OpenSpan {
    site: SiteId,
    /// The site that the span's end event will have. It differs from `site` for a trap, and if `--group-by` has put
    /// the span in a group.
    ends_at: SiteId,
    args: Args,
    start: Moment,
    begin: Nanos,
    /// Net time in which no later span was open.
    own: Nanos,
    /// On a stack, the net time so far is `net_offset` plus the context's run time, so no update is needed as time
    /// passes. Off the stack (ended or suspended), this is the net time itself.
    net_offset: Nanos,
    // These two mean the same as in `Span`.
    floats: bool,
    partial: bool,
}

impl OpenSpan {
    #[inline]
    fn new(site: SiteId, begin: Nanos, start: Moment) -> Self {
        Self {
            site,
            ends_at: site,
            args: Args::None,
            start,
            begin,
            own: 0,
            net_offset: 0,
            floats: false,
            partial: false,
        }
    }

    pub(super) fn enclosing(&self) -> Enclosing {
        let Self { site, start, begin, floats, .. } = *self;
        Enclosing { site, start, begin, floats }
    }

    /// A stand-in for a span whose end or resumption was seen, but not its beginning.
    fn with_unseen_beginning(site: SiteId, time: Nanos, core: &CoreState) -> Self {
        Self { partial: true, ..Self::new(site, time, core.moment()) }
    }
}

#[derive(Clone, Default)]
pub(super) struct SpanStack {
    open: Vec<OpenSpan>,
    /// The run time up to which self time has been charged.
    charged: Nanos,
    /// The part of that in which no span was open.
    outside: Nanos,
    /// How many spans of each site the latest gap cut off. Their end events may still come. Those must be ignored, or
    /// each span would be reported as incomplete twice.
    cut: FxHashMap<SiteId, u32>,
    /// The latest end that had no beginning, and its core.
    orphan: Option<(SiteId, CoreId)>,
}

impl SpanStack {
    #[inline]
    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    /// Outermost first.
    pub(super) fn enclosing(&self) -> impl ExactSizeIterator<Item = Enclosing> {
        self.open.iter().map(OpenSpan::enclosing)
    }

    /// The part of `run_time` in which no span was open.
    #[inline]
    pub(super) fn outside(&self, run_time: Nanos) -> Nanos {
        self.outside + if self.open.is_empty() { run_time - self.charged } else { 0 }
    }

    #[inline(always)]
    fn push(&mut self, run_time: Nanos, span: OpenSpan) {
        self.charge(run_time);
        // A first push would make room for four, and there may be very many tasks.
        if self.open.capacity() == 0 {
            self.open.reserve_exact(1);
        }
        self.open.push(OpenSpan { net_offset: span.net_offset - run_time, ..span });
    }

    /// The position of the innermost open span that `end` can belong to. If an imported `end` states the span's
    /// length, the beginning must match too.
    #[inline]
    fn find(&self, site: SiteId, end: &Event) -> Option<usize> {
        let begin = end.args.stated().map(|stated| end.time - stated.length);
        self.open
            .iter()
            .rposition(|span| span.ends_at == site && begin.is_none_or(|own| own == span.begin))
    }

    /// Takes the span at `position`. Those above it stay open, and no longer nest.
    fn take(&mut self, position: usize, run_time: Nanos) -> OpenSpan {
        self.charge(run_time);
        self.open[position + 1..].iter_mut().for_each(|span| span.floats = true);
        let span = self.open.remove(position);
        OpenSpan { net_offset: span.net_offset + run_time, ..span }
    }

    /// As `take`, for the innermost span, which has been popped. Nearly every span ends so.
    #[inline(always)]
    fn close_innermost(&mut self, span: OpenSpan, run_time: Nanos) -> OpenSpan {
        let own = span.own + run_time - std::mem::replace(&mut self.charged, run_time);
        OpenSpan { own, net_offset: span.net_offset + run_time, ..span }
    }

    /// Takes the span for an `end` that the fast path did not match, or makes a stand-in if there is none. Returns
    /// `None` if a gap cut the span off, since it then has its row already.
    #[inline(never)]
    fn take_unusual(
        &mut self,
        site: SiteId,
        end: &Event,
        run_time: Nanos,
        core: &CoreState,
    ) -> Option<OpenSpan> {
        match self.find(site, end) {
            Some(position) => Some(self.take(position, run_time)),
            None if self.redeem_cut(site) => None,
            None => {
                self.orphan = Some((site, end.core));
                Some(OpenSpan::with_unseen_beginning(site, end.time, core))
            }
        }
    }

    /// Whether an end at `site` belongs to a span that a gap cut off. If so, that span is crossed off the list.
    fn redeem_cut(&mut self, site: SiteId) -> bool {
        self.cut.get_mut(&site).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    #[inline]
    fn charge(&mut self, run_time: Nanos) {
        let own = self.open.last_mut().map_or(&mut self.outside, |innermost| &mut innermost.own);
        *own += run_time - self.charged;
        self.charged = run_time;
    }
}

impl Context {
    /// Stores a snapshot of the context's open spans and of its activation's release time, for a row to refer to.
    #[inline(never)]
    pub(super) fn setting(&self, rows: &mut Rows) -> Setting {
        rows.keep_setting(self.spans.enclosing(), self.state.release())
    }

    #[inline]
    pub(super) fn setting_if_detailed(&self, rows: &mut Rows) -> Setting {
        if rows.is_detailed { self.setting(rows) } else { Setting::default() }
    }

    #[inline(always)]
    pub(super) fn begin_span(
        &mut self,
        [site, ends_at]: [SiteId; 2],
        begin: &Event,
        start: Moment,
        may_be_skewed: bool,
        rows: &Rows,
    ) {
        // If the cores' clocks are skewed, a span that moved between cores can arrive as: end A on core 1, begin A on
        // core 0. The end has been reported already, so drop this beginning. Otherwise it would stay open and be
        // matched with some later end.
        let orphan = self.spans.orphan.take().filter(|_| may_be_skewed);
        if orphan.is_some_and(|(own, core)| own == ends_at && core != begin.core) {
            return;
        }
        let (run_time, floats) = (self.run_time(rows.window.clip(begin.time)), self.is_reentry);
        self.spans.push(
            run_time,
            OpenSpan {
                floats,
                ends_at,
                args: begin.args.clone(),
                ..OpenSpan::new(site, begin.time, start)
            },
        );
    }

    #[inline(always)]
    pub(super) fn end_span(
        &mut self,
        site: SiteId,
        end: &Event,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let run_time = self.run_time(rows.window.clip(end.time));
        let span = match self
            .spans
            .open
            .pop_if(|innermost| innermost.ends_at == site && end.args.stated().is_none())
        {
            Some(innermost) => self.spans.close_innermost(innermost, run_time),
            None if let Some(span) =
                self.spans.take_unusual(site, end, run_time, &machine.cores[end.core]) =>
            {
                span
            }
            None => return,
        };
        if span.begin <= rows.window.to {
            self.ran_at_progress = run_time;
        }
        let setting = self.setting_if_detailed(rows);
        self.report_span(span, end.time, Some(end), setting, machine, rows);
    }

    /// Ends one span as incomplete.
    pub(super) fn cut_span(
        &mut self,
        site: SiteId,
        cut: &Event,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        if let Some(position) = self.spans.find(site, cut) {
            let span = self.spans.take(position, self.run_time(rows.window.clip(cut.time)));
            let setting = self.setting_if_detailed(rows);
            self.report_cut_span(span, cut.time, setting, machine, rows);
        }
    }

    /// Ends all open spans as incomplete.
    pub(super) fn cut_spans(&mut self, time: Nanos, machine: &Machine, rows: &mut Rows) {
        self.spans.cut.clear();
        // The rows share one snapshot of the stack. With a copy for each, n open spans would take memory in n
        // squared.
        let (run_time, whole) =
            (self.run_time(rows.window.clip(time)), self.setting_if_detailed(rows));
        for position in (0..self.spans.depth()).rev() {
            let span = self.spans.take(position, run_time);
            *self.spans.cut.entry(span.ends_at).or_default() += 1;
            let setting = rows.shorten_setting(whole, position as u32);
            self.report_cut_span(span, time, setting, machine, rows);
        }
    }

    /// Removes and returns the span of a future that yields, with the spans inside it, innermost first.
    pub(super) fn suspend_spans(
        &mut self,
        site: SiteId,
        event: &Event,
        rows: &Rows,
    ) -> Option<Vec<OpenSpan>> {
        let run_time = self.run_time(rows.window.clip(event.time));
        let inside = (self.spans.find(site, event)?..self.spans.depth()).rev();
        Some(
            inside
                .map(|position| OpenSpan { floats: true, ..self.spans.take(position, run_time) })
                .collect(),
        )
    }

    /// Puts a future's spans back on the stack as it is polled again. `spans` is `None` if it was not seen to yield.
    pub(super) fn resume_spans(
        &mut self,
        site: SiteId,
        spans: Option<Vec<OpenSpan>>,
        time: Nanos,
        core: &CoreState,
        rows: &Rows,
    ) {
        let run_time = self.run_time(rows.window.clip(time));
        let spans =
            spans.unwrap_or_else(|| vec![OpenSpan::with_unseen_beginning(site, time, core)]);
        spans.into_iter().rev().for_each(|span| self.spans.push(run_time, span));
    }

    pub(super) fn report_cut_span(
        &self,
        span: OpenSpan,
        time: Nanos,
        setting: Setting,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        // A missing hook opens a gap in the past, so `time` may be earlier than time already charged to this span.
        // Without the clamp, its net time could exceed its length.
        let net = span.net_offset.clamp(0, (time - span.begin).max(0));
        let span = OpenSpan { net_offset: net, own: span.own.clamp(0, net), ..span };
        self.report_span(span, time, None, setting, machine, rows);
    }

    #[inline(always)]
    fn report_span(
        &self,
        span: OpenSpan,
        time: Nanos,
        end_event: Option<&Event>,
        setting: Setting,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let Some((begin, end, is_inside)) = rows.window.cut(span.begin, time) else { return };
        let stated = end_event.and_then(|event| event.args.stated()?.times);
        let ended_on = end_event.map(|event| event.core);
        let end_args = end_event.map_or(Args::NONE, |event| &event.args);
        let complete = ended_on
            .is_some_and(|core| core == span.start.core || !machine.cores_disagree)
            && is_inside
            && !span.partial
            && stated.is_none_or(|stated| stated.complete)
            && (end_args.is_empty() || !end_args.has(NameId::DROPPED));
        let args = if span.args.is_empty() && end_args.is_empty() {
            0
        } else {
            rows.keep_args([span.args, end_args.clone()])
        };
        let (core, place) = (&machine.cores[span.start.core], rows.next_place());
        rows.spans.push(
            place,
            Span {
                site: span.site,
                start: span.start,
                context: self.row,
                last_core: self.core,
                unclipped_begin: span.begin,
                begin,
                end,
                net: stated.map_or(span.net_offset, |stated| stated.net),
                own: stated.map_or(span.own, |stated| stated.own),
                ran_without_progress: if ended_on.is_some() {
                    0
                } else {
                    self.run_time(end) - self.ran_at_progress
                },
                events: core.events - span.start.serial,
                args,
                depth: self.spans.depth() as u32,
                setting,
                ended_on,
                floats: span.floats,
                partial: span.partial,
                spans_sleep: core.has_slept_since(span.start),
                complete,
            },
        );
    }
}
