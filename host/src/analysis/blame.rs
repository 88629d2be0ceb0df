//! Keeps the longest instances of each span, task and interrupt, and where their time went.

use super::summary::{Instance, Part, Run};
use crate::model::contexts::ContextId;
use crate::model::describe::spell_name;
use crate::model::observer::{
    Activity, ClosedSpan, Condition, Job, Observer, Segment, Spell, View,
};
use crate::model::spans::OpenSpan;
use crate::trace::catalog::{CoreId, NameId, entry};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::text::matches;
use crate::trace::units::typed;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const KEPT: usize = 3;
/// The time of any more is still in an instance, but has no name.
const MAX_ENTRIES: usize = 256;
/// Each segment is charged to so many waiting contexts, among the run's first so many.
const MAX_WAITING: usize = 64;
const MAX_FOLLOWED: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Span(NameId),
    Context(ContextId),
}

/// What has taken an instance's time so far: spans inside it, and other contexts.
#[derive(Clone, Default)]
struct Ledger {
    /// Each with its time and how often.
    entries: Vec<(Subject, Nanos, u64)>,
    longest_block: Option<Spell>,
}

struct Kept {
    context: ContextId,
    core: CoreId,
    begin: Nanos,
    end: Nanos,
    net: Nanos,
    own: Nanos,
    ledger: Ledger,
}

#[derive(Default)]
pub(crate) struct Blame {
    /// By the core and the serial of each open span.
    spans: FxHashMap<(CoreId, u64), Ledger>,
    /// By context id: its activation's, and what has happened since it last ran.
    contexts: Vec<(Ledger, Ledger)>,
    /// The longest first.
    worst: FxHashMap<Subject, Vec<Kept>>,
}

impl Ledger {
    fn add(&mut self, subject: Subject, nanos: Nanos, count: u64) {
        let has_room = self.entries.len() < MAX_ENTRIES;
        match self.entries.iter_mut().find(|(own, ..)| *own == subject) {
            Some((_, total, times)) => (*total, *times) = (*total + nanos, *times + count),
            None => self.entries.extend(has_room.then_some((subject, nanos, count))),
        }
    }

    fn note_block(&mut self, block: Spell) {
        if self
            .longest_block
            .is_none_or(|longest| longest.end - longest.begin < block.end - block.begin)
        {
            self.longest_block = Some(block);
        }
    }

    fn absorb(&mut self, other: &Self) {
        other.entries.iter().for_each(|&(subject, nanos, count)| self.add(subject, nanos, count));
        other.longest_block.into_iter().for_each(|block| self.note_block(block));
    }
}

impl Blame {
    /// Gives each of the run's timings whose name one of `patterns` matches its worst instances.
    pub(crate) fn finish_run(&mut self, view: &View, patterns: &[String], run: &mut Run) {
        let mut worst = std::mem::take(self).worst;
        for timing in run
            .timing
            .iter_mut()
            .filter(|own| patterns.iter().any(|pattern| matches(pattern, &own.name)))
        {
            let subject = if timing.kind == "span" {
                Subject::Span(NameId(timing.id))
            } else {
                Subject::Context(ContextId(timing.id))
            };
            timing.worst =
                worst.remove(&subject).iter().flatten().map(|kept| instance(view, kept)).collect();
        }
    }

    fn keep(&mut self, subject: Subject, kept: Kept) {
        let worst = self.worst.entry(subject).or_default();
        let rank = worst.partition_point(|other| other.end - other.begin >= kept.end - kept.begin);
        if rank < KEPT {
            worst.truncate(KEPT - 1);
            worst.insert(rank, kept);
        }
    }

    fn ledger(&mut self, span: &OpenSpan) -> &mut Ledger {
        self.spans.entry((span.core, span.serial)).or_default()
    }
}

impl Observer for Blame {
    fn event(&mut self, _: &View, event: &Event, _: Option<ContextId>) {
        if matches!(event.kind, Kind::Gap { .. }) {
            self.contexts.iter_mut().for_each(|(_, meanwhile)| *meanwhile = Ledger::default());
        }
    }

    fn segment(&mut self, view: &View, Segment { core, activity, begin, end }: Segment) {
        let (Activity::Running(runner), false) = (activity, view.catalog[core].is_lane) else {
            return;
        };
        let waiting_since = |id: ContextId| {
            let context = &view.contexts[id];
            let is_waiting = id != runner && context.core == core && !context.is_running();
            Some((id, context.life.runnable_since.filter(|&since| is_waiting && since < end)?))
        };
        let ids = (0..view.contexts.count().min(MAX_FOLLOWED)).map(ContextId);
        for (id, since) in ids.filter_map(waiting_since).take(MAX_WAITING) {
            let (_, meanwhile) = entry(&mut self.contexts, id.0);
            meanwhile.add(Subject::Context(runner), end - since.max(begin), 1);
        }
    }

    fn spell(&mut self, _: &View, spell: Spell) {
        if matches!(spell.condition, Condition::Blocked(..)) {
            entry(&mut self.contexts, spell.context.0).1.note_block(spell);
        }
    }

    fn takeover(&mut self, view: &View, id: ContextId) {
        let (job, meanwhile) = entry(&mut self.contexts, id.0);
        if meanwhile.entries.is_empty() && meanwhile.longest_block.is_none() {
            return;
        }
        let (meanwhile, context) = (std::mem::take(meanwhile), &view.contexts[id]);
        if let Some(release) = context.life.release() {
            let longest_block = meanwhile.longest_block.filter(|block| block.begin >= release);
            job.absorb(&Ledger { longest_block, ..meanwhile.clone() });
        }
        context.open_spans().iter().for_each(|span| self.ledger(span).absorb(&meanwhile));
    }

    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        let (span, name) = (closed.span, view.catalog[closed.span.site].name);
        let ledger = self.spans.remove(&(span.core, span.serial)).unwrap_or_default();
        let &ClosedSpan { context, begin, end, net, own, complete: true, .. } = closed else {
            return;
        };
        let parent = closed.enclosing.last().filter(|parent| parent.begin <= span.begin);
        parent.into_iter().for_each(|parent| self.ledger(parent).add(Subject::Span(name), net, 1));
        let release = view.contexts[context].life.release();
        if release.is_some_and(|release| {
            release <= begin && parent.is_none_or(|parent| parent.begin < release)
        }) {
            entry(&mut self.contexts, context.0).0.add(Subject::Span(name), net, 1);
        }
        self.keep(
            Subject::Span(name),
            Kept { context, core: span.core, begin, end, net, own, ledger },
        );
    }

    fn job(&mut self, view: &View, Job { context, release: begin, end, net, own, complete }: Job) {
        let (ledger, _) = std::mem::take(entry(&mut self.contexts, context.0));
        if complete {
            let core = view.contexts[context].core;
            self.keep(
                Subject::Context(context),
                Kept { context, core, begin, end, net, own, ledger },
            );
        }
    }
}

fn instance(view: &View, kept: &Kept) -> Instance {
    let part = |kind, name: &str, nanos: Nanos, count| Part {
        kind,
        name: name.into(),
        ns: nanos as u64,
        count,
    };
    let (mut children, mut others) = (Vec::new(), Vec::new());
    for &(subject, nanos, count) in &kept.ledger.entries {
        match subject {
            Subject::Span(name) => children.push(part("child", &view.catalog[name], nanos, count)),
            Subject::Context(other) => others.push(part(
                "preempted",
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
        (kept.end - kept.begin, kept.ledger.longest_block.map(|block| spell_name(view, &block)));
    let net = kept.net.clamp(0, wall);
    let own = kept.own.clamp(0, net);
    let (overlapping, waiting) =
        (unnamed(&mut children, net - own), unnamed(&mut others, wall - net));
    let parts = [part("own", "", own, 1)].into_iter().chain(children);
    let parts = parts.chain((overlapping > 0).then(|| part("child", "", overlapping, 1)));
    let parts = parts
        .chain(others)
        .chain((waiting > 0).then(|| part("waiting", &cause.unwrap_or_default(), waiting, 1)));
    let margin = wall / 10 + 1;
    Instance {
        start_ns: kept.begin,
        duration_ns: wall as u64,
        core: view.catalog[kept.core].name.clone(),
        context: view.contexts.name(kept.context, view.catalog).into(),
        from: typed((kept.begin - margin).max(0)),
        to: typed(kept.end + margin),
        parts: parts.collect(),
    }
}
