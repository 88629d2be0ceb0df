//! Keeps the longest instances of each span, task and interrupt, and where their time went.

use super::history::{History, Wait};
use super::profile::own_functions;
use super::summary::{Instance, Part, PartKind, Run};
use crate::model::contexts::ContextId;
use crate::model::describe::interval_name;
use crate::model::observer::{
    Activation, ClosedSpan, Condition, Interval, Observer, Segment, Takeover, View,
};
use crate::model::spans::OpenSpan;
use crate::trace::catalog::{CoreId, FrameId, NameId, entry};
use crate::trace::event::{Event, Kind, Nanos};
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
    waits: Vec<Wait>,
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
    /// By the core and the serial of each open span.
    spans: FxHashMap<(CoreId, u64), Ledger>,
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
    /// Adds what `context` is still in the middle of at `end`, and so has not told of.
    fn note_unfinished(&mut self, view: &View, id: ContextId, end: Nanos) {
        let context = &view.contexts[id];
        if let Some((reason, object, begin)) = context.state.blocked_on() {
            let condition = Condition::Blocked(reason, object);
            self.note_block(Interval {
                context: id,
                condition,
                begin,
                end,
                complete: false,
                behind: None,
            });
        } else if let Some(begin) = context.state.runnable_since().filter(|_| !context.is_running())
        {
            self.waits.push(Wait { waiter: id, core: context.core, has_moved: false, begin, end });
        }
    }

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
    fn note_wait(&mut self, view: &View, ledger: &mut Ledger, is_span: bool, wait: Wait) {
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
            self.history.explain(view, wait, |runner, nanos| {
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

    fn ledger(&mut self, span: &OpenSpan) -> &mut Ledger {
        self.spans.entry((span.core, span.serial)).or_default()
    }
}

impl Observer for Blame {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        let (&Kind::Sample { frame, .. }, Some(context)) = (&event.kind, context) else { return };
        let ledger = match view.contexts[context].open_spans().last() {
            Some(innermost) => self.ledger(innermost),
            None if view.contexts[context].state.release().is_some() => {
                entry(&mut self.activations, context.0)
            }
            None => return,
        };
        *ledger.samples.entry(frame).or_default() += 1;
    }

    fn segment(&mut self, view: &View, segment: Segment) {
        if !view.catalog[segment.core].is_lane {
            self.explainer.history.add(view, segment);
            self.explainer.segments += 1;
        }
    }

    fn interval(&mut self, view: &View, interval: Interval) {
        let context = &view.contexts[interval.context];
        if let Condition::SpinsFor(_) = interval.condition {
            match context.open_spans().last() {
                Some(innermost) => self.ledger(innermost).note_spin(interval),
                None => entry(&mut self.activations, interval.context.0).note_spin(interval),
            }
        }
        if !matches!(interval.condition, Condition::Blocked(..)) {
            return;
        }
        if context.state.release().is_some_and(|release| release <= interval.begin) {
            entry(&mut self.activations, interval.context.0).note_block(interval);
        }
        context.open_spans().iter().for_each(|span| self.ledger(span).note_block(interval));
    }

    fn takeover(&mut self, view: &View, takeover: Takeover) {
        let Takeover { context: waiter, core, time, runnable_since, has_moved } = takeover;
        if runnable_since >= time {
            return;
        }
        let wait = Wait { waiter, core, has_moved, begin: runnable_since, end: time };
        let context = &view.contexts[waiter];
        if context.state.release().is_some() {
            let ledger = entry(&mut self.activations, context.row.0);
            self.explainer.note_wait(view, ledger, false, wait);
        }
        for span in context.open_spans() {
            let ledger = self.spans.entry((span.core, span.serial)).or_default();
            self.explainer.note_wait(view, ledger, true, wait);
        }
    }

    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        let (span, name) = (closed.span, view.catalog[closed.span.site].name);
        let mut ledger = self.spans.remove(&(span.core, span.serial)).unwrap_or_default();
        let &ClosedSpan { context, begin, end, net, own, complete: is_complete, .. } = closed;
        if closed.end_event.is_none() {
            ledger.note_unfinished(view, context, end);
        } else if !is_complete {
            return;
        }
        let parent = closed.enclosing.last().filter(|parent| parent.begin <= span.begin);
        parent.into_iter().for_each(|parent| self.ledger(parent).add(Subject::Span(name), net));
        let release = view.contexts[context].state.release();
        if release.is_some_and(|release| {
            release <= begin && parent.is_none_or(|parent| parent.begin < release)
        }) {
            entry(&mut self.activations, context.0).add(Subject::Span(name), net);
        }
        let kept = Kept { context, core: span.core, begin, end, net, own, is_complete, ledger };
        self.keep(view, Subject::Span(name), kept);
    }

    fn activation(&mut self, view: &View, activation: Activation) {
        let Activation { context, release: begin, end, net, own, complete, .. } = activation;
        let ledger = std::mem::take(entry(&mut self.activations, context.0));
        let core = view.contexts[context].core;
        let kept = Kept { context, core, begin, end, net, own, is_complete: complete, ledger };
        self.keep(view, Subject::Context(context), kept);
    }

    fn cut(&mut self, view: &View, context: ContextId, time: Nanos) {
        if view.contexts[context].state.release().is_some() {
            let row = view.contexts[context].row;
            entry(&mut self.activations, row.0).note_unfinished(view, context, time);
        }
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
            Subject::Context(other) => others.push(part(
                PartKind::Preempted,
                &view.contexts.name(other, view.catalog),
                nanos,
                count,
            )),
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
        context: view.contexts.name(kept.context, view.catalog).into(),
        from: typed((kept.begin - margin).max(0)),
        to: typed(kept.end + margin),
        parts: parts.collect(),
        functions: own_functions(view.catalog, kept.ledger.samples.clone()),
    }
}
