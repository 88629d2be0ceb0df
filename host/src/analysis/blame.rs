//! Keeps the longest instances of each span, task and interrupt, and where their time went.

use super::history::History;
use super::profile::own_functions;
use super::summary::{Instance, Part, PartKind, Run};
use crate::model::contexts::ContextId;
use crate::model::describe::interval_name;
use crate::model::rows::{
    Activation, Condition, EventRow, Interval, Moment, Preemption, Row, Rows, Setting, Span,
};
use crate::model::view::View;
use crate::trace::catalog::{CoreId, FrameId, NameId, entry};
use crate::trace::event::{Kind, Nanos};
use crate::trace::subject::SubjectKind;
use crate::trace::text::matches;
use crate::trace::units::typed;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const KEPT: usize = 3;
/// The time of any more is still in an instance, but has no name.
const MAX_ENTRIES: usize = 256;
/// So many waits of one instance are left unexplained, until it turns out to be among the longest.
const MAX_WAITS: usize = 32;
/// Explaining may look at so many segments, and at a few more for each that the run has. So it
/// takes time by the run's length, however many tasks wait behind each other.
const FIRST_CREDIT: u64 = 1 << 20;
const CREDIT_PER_SEGMENT: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Span(NameId),
    Context(ContextId),
}

/// What has taken an instance's time so far: spans inside it, and other contexts.
#[derive(Default)]
struct Ledger {
    /// Each with its time and how often.
    entries: Vec<(Subject, Nanos, u64)>,
    waits: Vec<Preemption>,
    longest_block: Option<Interval>,
    /// The part of its own code in which it spun for a lock, and the longest of those spins.
    spun: Nanos,
    longest_spin: Option<Interval>,
    /// Those in its own code.
    samples: FxHashMap<FrameId, u64>,
}

struct Kept {
    context: ContextId,
    core: CoreId,
    begin: Nanos,
    end: Nanos,
    net: Nanos,
    own: Nanos,
    is_complete: bool,
    ledger: Ledger,
}

/// Turns waits into names, as far as its credit goes.
#[derive(Default)]
struct Explainer {
    history: History,
    segments: u64,
    /// By spans, and by contexts. Those are many, and must not use up the few spans' credit.
    looked_at: [u64; 2],
}

#[derive(Default)]
pub(crate) struct Blame {
    explainer: Explainer,
    /// By the start of each open span.
    spans: FxHashMap<Moment, Ledger>,
    /// By context id, for the activation that is under way.
    activations: Vec<Ledger>,
    /// The longest first.
    worst: FxHashMap<Subject, Vec<Kept>>,
    /// The longest of those that did not end.
    unfinished: FxHashMap<Subject, Kept>,
}

impl Kept {
    fn length(&self) -> Nanos {
        self.end - self.begin
    }
}

impl Ledger {
    fn add(&mut self, subject: Subject, nanos: Nanos) {
        let has_room = self.entries.len() < MAX_ENTRIES;
        match self.entries.iter_mut().find(|(own, ..)| *own == subject) {
            Some((_, total, times)) => {
                *total += nanos;
                *times += 1;
            }
            None if has_room => self.entries.push((subject, nanos, 1)),
            None => {}
        }
    }

    fn note_spin(&mut self, spin: Interval) {
        let length = |own: Interval| own.end - own.begin;
        self.spun += length(spin);
        if self.longest_spin.map(length) < Some(length(spin)) {
            self.longest_spin = Some(spin);
        }
    }

    fn note_block(&mut self, block: Interval) {
        let length = |own: Interval| own.end - own.begin;
        if self.longest_block.map(length) < Some(length(block)) {
            self.longest_block = Some(block);
        }
    }
}

impl Explainer {
    fn note_wait(&mut self, view: &View, ledger: &mut Ledger, is_span: bool, wait: Preemption) {
        ledger.waits.push(wait);
        if ledger.waits.len() == MAX_WAITS {
            self.explain(view, ledger, is_span);
        }
    }

    fn explain(&mut self, view: &View, ledger: &mut Ledger, is_span: bool) {
        let credit = FIRST_CREDIT + CREDIT_PER_SEGMENT * self.segments;
        let looked_at = &mut self.looked_at[usize::from(is_span)];
        for wait in std::mem::take(&mut ledger.waits) {
            if *looked_at >= credit {
                return;
            }
            self.history.explain(view, &wait, |runner, nanos| {
                ledger.add(Subject::Context(runner), nanos);
                // Finding an entry takes longer, the more there are.
                *looked_at += 1 + ledger.entries.len() as u64 / 16;
                *looked_at < credit
            });
        }
    }
}

impl Blame {
    /// Gives each of the run's timings whose name one of `patterns` matches its worst instances.
    pub(crate) fn finish_run(&mut self, view: &View, patterns: &[String], run: &mut Run) {
        let Self { mut worst, mut unfinished, .. } = std::mem::take(self);
        for timing in &mut run.timing {
            let subject = if timing.kind == SubjectKind::Span {
                Subject::Span(NameId(timing.index))
            } else {
                Subject::Context(ContextId(timing.index))
            };
            let mut kept = worst.remove(&subject).unwrap_or_default();
            let longest = kept.first().map_or(0, Kept::length);
            if let Some(open) = unfinished.remove(&subject).filter(|open| open.length() > longest) {
                kept.insert(0, open);
                kept.truncate(KEPT);
            }
            if patterns.iter().any(|pattern| matches(pattern, &timing.name)) {
                timing.worst = kept.iter().map(|kept| instance(view, kept)).collect();
            }
        }
    }

    fn keep(&mut self, view: &View, subject: Subject, mut kept: Kept) {
        if !kept.is_complete {
            if self.unfinished.get(&subject).map_or(0, Kept::length) < kept.length() {
                self.explainer.explain(view, &mut kept.ledger, matches!(subject, Subject::Span(_)));
                self.unfinished.insert(subject, kept);
            }
            return;
        }
        let worst = self.worst.entry(subject).or_default();
        let rank = worst.partition_point(|other| other.length() >= kept.length());
        if rank < KEPT {
            self.explainer.explain(view, &mut kept.ledger, matches!(subject, Subject::Span(_)));
            worst.truncate(KEPT - 1);
            worst.reserve_exact(1);
            worst.insert(rank, kept);
        }
    }

    /// Rows must be detailed.
    pub(crate) fn take(&mut self, view: &View, rows: &Rows) {
        for running in rows.runnings.iter().filter(|own| !view.catalog[own.core].is_lane) {
            self.explainer.history.add(view, running);
            self.explainer.segments += 1;
        }
        for row in rows.in_order() {
            match row {
                Row::Event(row) => self.add_sample(rows, row),
                Row::Interval(interval) => self.add_interval(rows, interval),
                Row::Preemption(preemption) => self.add_preemption(view, rows, preemption),
                Row::Span(span) => self.end_span(view, rows, span),
                Row::Activation(activation) => self.end_activation(view, activation),
                Row::Running(_) => {}
            }
        }
    }

    /// That of the instance whose own code ran in `setting`.
    fn innermost(
        &mut self,
        rows: &Rows,
        context: ContextId,
        setting: Setting,
    ) -> Option<&mut Ledger> {
        match rows.open_spans(setting).last() {
            Some(span) => Some(self.spans.entry(span.start).or_default()),
            None => rows.release(setting).map(|_| entry(&mut self.activations, context.0)),
        }
    }

    fn add_sample(&mut self, rows: &Rows, row: EventRow) {
        if let (&Kind::Sample { frame, .. }, Some(context)) = (&row.event.kind, row.seen.context)
            && let Some(ledger) = self.innermost(rows, context, row.seen.setting)
        {
            *ledger.samples.entry(frame).or_default() += 1;
        }
    }

    fn add_interval(&mut self, rows: &Rows, interval: &Interval) {
        let Interval { context, setting, .. } = *interval;
        match interval.condition {
            Condition::SpinsFor(_) if let Some(ledger) = self.innermost(rows, context, setting) => {
                ledger.note_spin(*interval)
            }
            Condition::Blocked(..) => {
                if rows.release(setting).is_some_and(|release| release <= interval.begin) {
                    entry(&mut self.activations, context.0).note_block(*interval);
                }
                for span in rows.open_spans(setting) {
                    self.spans.entry(span.start).or_default().note_block(*interval);
                }
            }
            _ => {}
        }
    }

    fn add_preemption(&mut self, view: &View, rows: &Rows, preemption: &Preemption) {
        if rows.release(preemption.setting).is_some() {
            let ledger = entry(&mut self.activations, preemption.context.0);
            self.explainer.note_wait(view, ledger, false, *preemption);
        }
        for span in rows.open_spans(preemption.setting) {
            self.explainer.note_wait(
                view,
                self.spans.entry(span.start).or_default(),
                true,
                *preemption,
            );
        }
    }

    fn end_span(&mut self, view: &View, rows: &Rows, span: &Span) {
        let Span { context, begin, end, net, own, complete: is_complete, .. } = *span;
        let (subject, ledger) = (
            Subject::Span(view.catalog[span.site].name),
            self.spans.remove(&span.start).unwrap_or_default(),
        );
        if span.ended_on.is_some() && !is_complete {
            return;
        }
        let parent = rows
            .open_spans(span.setting)
            .last()
            .filter(|parent| parent.begin <= span.unclipped_begin);
        parent.inspect(|parent| self.spans.entry(parent.start).or_default().add(subject, net));
        let is_outermost_in =
            |release| release <= begin && parent.is_none_or(|parent| parent.begin < release);
        if rows.release(span.setting).is_some_and(is_outermost_in) {
            entry(&mut self.activations, context.0).add(subject, net);
        }
        self.keep(
            view,
            subject,
            Kept { context, core: span.start.core, begin, end, net, own, is_complete, ledger },
        );
    }

    fn end_activation(&mut self, view: &View, activation: &Activation) {
        let Activation {
            context, core, release: begin, end, net, own, complete: is_complete, ..
        } = *activation;
        let ledger = std::mem::take(entry(&mut self.activations, context.0));
        self.keep(
            view,
            Subject::Context(context),
            Kept { context, core, begin, end, net, own, is_complete, ledger },
        );
    }
}

fn instance(view: &View, kept: &Kept) -> Instance {
    let part = |kind, name: &str, nanos: Nanos, count| Part {
        kind,
        name: name.into(),
        // A damaged capture can make a time negative.
        ns: nanos.max(0) as u64,
        count,
    };
    let (mut children, mut others) = (Vec::new(), Vec::new());
    for &(subject, nanos, count) in &kept.ledger.entries {
        match subject {
            Subject::Span(name) => {
                children.push(part(PartKind::Child, &view.catalog[name], nanos, count))
            }
            Subject::Context(other) => {
                others.push(part(PartKind::Preempted, &view.name(other), nanos, count))
            }
        }
    }
    // Spans that overlap this one's edge, and skewed cores, can name more time than there was.
    let unnamed = |parts: &mut Vec<Part>, total: Nanos| {
        parts.sort_by_key(|part| Reverse(part.ns));
        let named: Nanos = parts.iter().map(|part| part.ns as Nanos).sum();
        parts.retain(|_| named <= total);
        if named <= total { total - named } else { total }
    };
    let (wall, cause) =
        (kept.end - kept.begin, kept.ledger.longest_block.map(|block| interval_name(view, &block)));
    let net = kept.net.clamp(0, wall);
    let own = kept.own.clamp(0, net);
    let (overlapping, waiting) =
        (unnamed(&mut children, net - own), unnamed(&mut others, wall - net));
    let spun = kept.ledger.spun.clamp(0, own);
    let spin = kept.ledger.longest_spin.filter(|_| spun > 0);
    let spin = spin.map(|spin| part(PartKind::Waiting, &interval_name(view, &spin), spun, 1));
    let parts = [part(PartKind::Own, "", own - spun, 1)].into_iter().chain(spin).chain(children);
    let parts = parts.chain((overlapping > 0).then(|| part(PartKind::Child, "", overlapping, 1)));
    let parts = parts.chain(others).chain(
        (waiting > 0).then(|| part(PartKind::Waiting, &cause.unwrap_or_default(), waiting, 1)),
    );
    let margin = wall / 10 + 1;
    Instance {
        start_ns: kept.begin,
        duration_ns: wall as u64,
        complete: kept.is_complete,
        core: view.catalog[kept.core].name.clone(),
        context: view.name(kept.context).into(),
        from: typed((kept.begin - margin).max(0)),
        to: typed(kept.end + margin),
        parts: parts.collect(),
        functions: own_functions(view.catalog, kept.ledger.samples.clone()),
    }
}
