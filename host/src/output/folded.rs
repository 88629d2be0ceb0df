//! Folded stacks for a flame graph: `context;span;span nanoseconds`. They add up to the busy time.
//!
//! A capture with samples gives `context;span;function;function samples` instead.

use super::{Output, Sink};
use crate::analysis::summary::Summary;
use crate::model::contexts::ContextId;
use crate::model::observer::{Activity, ClosedRun, ClosedSpan, Observer, Segment, View};
use crate::trace::catalog::{FrameId, NameId};
use crate::trace::event::{Event, Kind};
use crate::trace::text::printable;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

type Spans = SmallVec<[NameId; 4]>;

pub(super) struct Folded {
    sink: Sink,
    /// This run's, since a task's name may come late.
    stacks: FxHashMap<(ContextId, Vec<NameId>), i64>,
    samples: FxHashMap<(ContextId, Spans, FrameId), i64>,
    totals: BTreeMap<String, i64>,
    sample_totals: BTreeMap<String, i64>,
}

impl Folded {
    pub(super) fn new(sink: Sink) -> Self {
        Self {
            sink,
            stacks: FxHashMap::default(),
            samples: FxHashMap::default(),
            totals: BTreeMap::new(),
            sample_totals: BTreeMap::new(),
        }
    }

    fn add(&mut self, context: ContextId, path: Vec<NameId>, nanos: i64) {
        let total = self.stacks.entry((context, path)).or_default();
        *total = total.saturating_add(nanos);
    }
}

fn add_line(
    totals: &mut BTreeMap<String, i64>,
    view: &View,
    context: ContextId,
    path: &[NameId],
    amount: i64,
) {
    let context = view.contexts.name(context, view.catalog);
    let names = [&*context].into_iter().chain(path.iter().map(|&name| &view.catalog[name]));
    let frames: Vec<_> = names.map(|name| printable(name).replace(';', ",")).collect();
    let total = totals.entry(frames.join(";")).or_default();
    *total = total.saturating_add(amount);
}

impl Observer for Folded {
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        if let (&Kind::Sample { frame, .. }, Some(context)) = (&event.kind, context) {
            let spans =
                view.contexts[context].open_spans().iter().map(|span| view.catalog[span.site].name);
            *self.samples.entry((context, spans.collect(), frame)).or_default() += 1;
        }
    }

    fn segment(&mut self, _: &View, segment: Segment) {
        if let Activity::Running(context) = segment.activity {
            self.add(context, Vec::new(), segment.end - segment.begin);
        }
    }

    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        let outer = closed.enclosing.iter().filter(|outer| outer.begin <= closed.span.begin);
        let path = outer.chain([closed.span]).map(|span| view.catalog[span.site].name).collect();
        self.add(closed.context, path, closed.own);
        self.add(closed.context, Vec::new(), -closed.own);
    }

    fn run(&mut self, view: &View, _: &ClosedRun) {
        for ((context, path), nanos) in self.stacks.drain() {
            add_line(&mut self.totals, view, context, &path, nanos);
        }
        for ((context, spans, frame), count) in self.samples.drain() {
            let mut path: Vec<_> = view.catalog.call_stack(frame).map(|own| own.function).collect();
            path.extend(spans.iter().rev());
            path.reverse();
            add_line(&mut self.sample_totals, view, context, &path, count);
        }
    }
}

impl Output for Folded {
    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.sink)
    }

    fn finish(&mut self, _: &Summary) {
        let totals = if self.sample_totals.is_empty() { &self.totals } else { &self.sample_totals };
        for (stack, nanos) in totals.iter().filter(|(_, nanos)| **nanos > 0) {
            writeln!(self.sink, "{stack} {nanos}");
        }
    }
}
