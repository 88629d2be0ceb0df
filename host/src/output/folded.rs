//! Folded stacks for a flame graph: `context;span;span nanoseconds`. They add up to the busy time.

use super::{Output, Sink};
use crate::analysis::summary::Summary;
use crate::model::contexts::ContextId;
use crate::model::observer::{Activity, ClosedRun, ClosedSpan, Observer, Segment, View};
use crate::trace::catalog::NameId;
use crate::trace::text::printable;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub(super) struct Folded {
    sink: Sink,
    /// This run's, since a task's name may come late.
    stacks: FxHashMap<(ContextId, Vec<NameId>), i64>,
    totals: BTreeMap<String, i64>,
}

impl Folded {
    pub(super) fn new(sink: Sink) -> Self {
        Self { sink, stacks: FxHashMap::default(), totals: BTreeMap::new() }
    }

    fn add(&mut self, context: ContextId, path: Vec<NameId>, nanos: i64) {
        let total = self.stacks.entry((context, path)).or_default();
        *total = total.saturating_add(nanos);
    }
}

impl Observer for Folded {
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
            let context = view.contexts.name(context, view.catalog);
            let names = [&*context].into_iter().chain(path.iter().map(|&name| &view.catalog[name]));
            let frames: Vec<_> = names.map(|name| printable(name).replace(';', ",")).collect();
            let total = self.totals.entry(frames.join(";")).or_default();
            *total = total.saturating_add(nanos);
        }
    }
}

impl Output for Folded {
    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.sink)
    }

    fn finish(&mut self, _: &Summary) {
        for (stack, nanos) in self.totals.iter().filter(|(_, nanos)| **nanos > 0) {
            writeln!(self.sink, "{stack} {nanos}");
        }
    }
}
