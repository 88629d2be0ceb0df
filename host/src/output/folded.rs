//! Folded stacks for a flame graph: `context;span;span nanoseconds`. They add up to the busy time.
//!
//! A capture with samples gives `context;span;function;function samples` instead.

use super::{Output, Sink};
use crate::analysis::summary::Summary;
use crate::model::contexts::ContextId;
use crate::model::rows::{Activity, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{FrameId, NameId};
use crate::trace::event::{Kind, Topics};
use crate::trace::text::printable;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

type Spans = SmallVec<[NameId; 4]>;

pub(super) struct Folded {
    sink: Sink,
    /// The current run's times. They are kept by id until the run ends, since a task's name may arrive late.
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
    let context = view.name(context);
    let names = [&*context].into_iter().chain(path.iter().map(|&name| &view.catalog[name]));
    let frames: Vec<_> = names.map(|name| printable(name).replace(';', ",")).collect();
    let total = totals.entry(frames.join(";")).or_default();
    *total = total.saturating_add(amount);
}

impl Output for Folded {
    fn take(&mut self, view: &View, rows: &Rows) {
        for row in rows.events_of(Topics::SAMPLE) {
            if let (&Kind::Sample { frame, .. }, Some(context)) =
                (&row.event.kind, row.seen.context)
            {
                let spans = rows
                    .open_spans(row.seen.setting)
                    .iter()
                    .map(|span| view.catalog[span.site].name);
                *self.samples.entry((context, spans.collect(), frame)).or_default() += 1;
            }
        }
        for running in rows.runnings.iter() {
            if let Activity::Running(context) = running.activity {
                self.add(context, Vec::new(), running.end - running.begin);
            }
        }
        for span in rows.spans.iter() {
            let outer = rows
                .open_spans(span.setting)
                .iter()
                .filter(|outer| outer.begin <= span.unclipped_begin);
            let path = outer
                .map(|outer| outer.site)
                .chain([span.site])
                .map(|site| view.catalog[site].name);
            self.add(span.context, path.collect(), span.own);
            self.add(span.context, Vec::new(), -span.own);
        }
    }

    fn end_run(&mut self, view: &View, _: &ClosedRun) {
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
