//! Explains slow instances. An *instance* is one span or one activation. For each span name, task and interrupt, this
//! keeps the longest instances, and says where their time went.
//!
//! Each open instance has a `Ledger` of its child spans and its preemptions. Finding out who ran during a preemption
//! (`history.rs`) or whom a wait was for (`chains.rs`) is costly, so it is put off until the instance turns out to be
//! among the longest, or has many preemptions pending.
//!
//! The parts of an instance must add up to its length exactly. When a limit here is reached, time loses its name but
//! is still counted.

mod chains;
mod history;
mod instance;
mod timelines;

use super::summary::Run;
use crate::model::contexts::{ContextId, Life};
use crate::model::rows::{
    Activation, Condition, EventRow, Interval, Moment, Preemption, Row, Rows, Setting, Span,
};
use crate::model::view::View;
use crate::trace::catalog::{CoreId, FrameId, NameId};
use crate::trace::event::{Kind, Nanos};
use crate::trace::subject::SubjectKind;
use crate::trace::text::matches;
use chains::{Chain, Follower, Scope};
use history::{History, KeptOff};
use instance::instance;
use rustc_hash::FxHashMap;
use timelines::{Timelines, WaitEnd};

const KEPT: usize = 3;
/// A ledger names at most this many takers. Any further time is reported without a name.
const MAX_ENTRIES: usize = 256;
/// Once an instance has this many unexplained preemptions, they are explained at once, to bound its ledger's memory.
const MAX_PENDING: usize = 32;
/// The budget of work, called *credit*: explaining may look at this many segments, plus the amounts below for each
/// segment of the run. That keeps its time linear in the run's length, however many tasks wait behind each other.
const FIRST_CREDIT: u64 = 1 << 20;
const CREDIT_PER_SEGMENT: u64 = 1;
const CHAIN_CREDIT_PER_SEGMENT: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Span(NameId),
    Context(ContextId),
}

/// What takes a part of an instance's time.
#[derive(Clone, Copy, PartialEq)]
enum Taker {
    Span(NameId),
    /// A context that took the instance's core.
    Preempter(ContextId),
    /// A context that ran after the instance's task had been woken, and before that task got the core.
    Ahead(ContextId),
    /// The instance's task had been woken, and nothing else is known to have run.
    NoOne,
}

/// What has taken an instance's time so far: spans inside it, and other contexts.
#[derive(Default)]
struct Ledger {
    /// Each taker, with its total time and how often it took any.
    entries: Vec<(Taker, Nanos, u64)>,
    /// The preemptions that are not among the entries yet.
    pending: Vec<KeptOff>,
    longest_block: Option<Interval>,
    /// The part of the instance's own time in which it spun for a lock. `longest_spin` is the longest of those spins.
    spun: Nanos,
    longest_spin: Option<Interval>,
    /// The samples that fell in the instance's own code, outside any child span.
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
    /// The instance's waits, and who ended them. This is filled in only if the instance is among the longest.
    chain: Chain,
}

/// Finds out who ran during preemptions and who ended waits, for as long as its credit lasts.
#[derive(Default)]
struct Explainer {
    history: History,
    timelines: Timelines,
    segments: u64,
    /// The credit used on preemptions: first for activations, and then for spans. The two are kept apart so that a
    /// run with many tasks does not leave its spans unexplained.
    looked_at: [u64; 2],
    /// The credit used on chains of waits, divided in the same way.
    followed: [u64; 2],
}

#[derive(Default)]
pub(crate) struct Blame {
    /// The patterns for the names that are to be explained.
    patterns: Vec<String>,
    explainer: Explainer,
    /// The ledger of each open span, by its begin event.
    spans: FxHashMap<Moment, Ledger>,
    /// The release time and the ledger of each open activation. The key is a `Life` and not a `ContextId`, since a
    /// task may be renamed during an activation.
    activations: FxHashMap<Life, (Nanos, Ledger)>,
    /// The longest complete instances of each subject, the longest first.
    worst: FxHashMap<Subject, Vec<Kept>>,
    /// The longest incomplete instance of each subject.
    unfinished: FxHashMap<Subject, Kept>,
}

impl Kept {
    fn length(&self) -> Nanos {
        self.end - self.begin
    }
}

impl Ledger {
    fn add(&mut self, taker: Taker, nanos: Nanos) {
        let has_room = self.entries.len() < MAX_ENTRIES;
        match self.entries.iter_mut().find(|(own, ..)| *own == taker) {
            Some((_, total, times)) => {
                *total += nanos;
                *times += 1;
            }
            None if has_room => self.entries.push((taker, nanos, 1)),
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
    fn note_preemption(
        &mut self,
        view: &View,
        ledger: &mut Ledger,
        is_span: bool,
        wait: Preemption,
    ) {
        ledger.pending.push(KeptOff::of(&wait));
        if ledger.pending.len() == MAX_PENDING {
            self.explain(view, ledger, is_span);
        }
    }

    fn explain(&mut self, view: &View, ledger: &mut Ledger, is_span: bool) {
        let credit = FIRST_CREDIT + CREDIT_PER_SEGMENT * self.segments;
        let looked_at = &mut self.looked_at[usize::from(is_span)];
        for wait in std::mem::take(&mut ledger.pending) {
            if *looked_at >= credit {
                return;
            }
            let mut left = view.window.clip(wait.end) - view.window.clip(wait.begin);
            self.history.explain(view, &wait, |runner, nanos| {
                left -= nanos;
                let taker = if wait.was_ready { Taker::Ahead } else { Taker::Preempter };
                ledger.add(taker(runner), nanos);
                // Finding an entry takes longer, the more there are.
                *looked_at += 1 + ledger.entries.len() as u64 / 16;
                *looked_at < credit
            });
            if wait.was_ready && left > 0 && *looked_at < credit {
                ledger.add(Taker::NoOne, left);
            }
        }
    }

    /// Names all the time of an instance that has turned out to be among the longest.
    fn complete(&mut self, view: &View, subject: Subject, scope: Scope, kept: &mut Kept) {
        let is_span = matches!(subject, Subject::Span(_));
        if scope == Scope::Waits {
            self.explain(view, &mut kept.ledger, is_span);
        } else {
            kept.ledger.entries.retain(|(taker, ..)| matches!(taker, Taker::Span(_)));
        }
        if kept.net < kept.length() {
            let Self { history, timelines, followed, segments, .. } = self;
            let followed = &mut followed[usize::from(is_span)];
            let allowed = FIRST_CREDIT + CHAIN_CREDIT_PER_SEGMENT * *segments;
            let mut follower =
                Follower { view, history, timelines, credit: allowed - *followed, links: 0 };
            kept.chain = follower.chain(kept.context, [kept.begin, kept.end], scope);
            *followed = allowed - follower.credit;
        }
    }
}

impl Blame {
    pub(crate) fn new(patterns: Vec<String>) -> Self {
        Self { patterns, ..Self::default() }
    }

    /// Gives each of the run's timings that a pattern matches its worst instances.
    pub(crate) fn finish_run(&mut self, view: &View, run: &mut Run) {
        let next = Self::new(self.patterns.clone());
        let Self { mut worst, mut unfinished, .. } = std::mem::replace(self, next);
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
            if self.patterns.iter().any(|pattern| timing.is_called(pattern)) {
                timing.worst = kept.iter().map(|kept| instance(view, kept)).collect();
            }
        }
    }

    fn keep(&mut self, view: &View, subject: Subject, scope: Scope, mut kept: Kept) {
        if !kept.is_complete {
            if self.unfinished.get(&subject).map_or(0, Kept::length) < kept.length() {
                self.explainer.complete(view, subject, scope, &mut kept);
                self.unfinished.insert(subject, kept);
            }
            return;
        }
        let worst = self.worst.entry(subject).or_default();
        let rank = worst.partition_point(|other| other.length() >= kept.length());
        if rank < KEPT {
            self.explainer.complete(view, subject, scope, &mut kept);
            worst.truncate(KEPT - 1);
            worst.reserve_exact(1);
            worst.insert(rank, kept);
        }
    }

    /// Takes a batch of rows, which must be detailed: otherwise short preemptions have no rows.
    pub(crate) fn take(&mut self, view: &View, rows: &Rows) {
        for running in rows.runnings.iter().filter(|own| !view.catalog[own.core].is_lane) {
            self.explainer.history.add(view, running);
            self.explainer.segments += 1;
        }
        self.explainer.timelines.add_stretches(view, rows);
        for row in rows.in_order() {
            match row {
                Row::Event(row) => self.add_sample(view, rows, row),
                Row::Interval(interval) => self.add_interval(view, rows, interval),
                Row::WakeUp(own) => self.explainer.timelines.add_wake_up(view, own),
                Row::Timeout(own) => {
                    self.explainer.timelines.set_wait_end(view, own, WaitEnd::Timeout)
                }
                Row::Preemption(preemption) => self.add_preemption(view, rows, preemption),
                Row::Span(span) => self.end_span(view, rows, span),
                Row::Activation(activation) => self.end_activation(view, activation),
                Row::Running(_) | Row::Masked(_) => {}
            }
        }
    }

    /// The ledger of the innermost span that is open in `setting`, or else that of the activation.
    fn innermost(
        &mut self,
        view: &View,
        rows: &Rows,
        context: ContextId,
        setting: Setting,
    ) -> Option<&mut Ledger> {
        match rows.open_spans(setting).last() {
            Some(span) => Some(self.spans.entry(span.start).or_default()),
            None => rows
                .release(setting)
                .map(|own| ledger_of(&mut self.activations, view, context, own)),
        }
    }

    fn add_sample(&mut self, view: &View, rows: &Rows, row: EventRow) {
        if let (&Kind::Sample { frame, .. }, Some(context)) = (&row.event.kind, row.seen.context)
            && let Some(ledger) = self.innermost(view, rows, context, row.seen.setting)
        {
            *ledger.samples.entry(frame).or_default() += 1;
        }
    }

    fn add_interval(&mut self, view: &View, rows: &Rows, interval: &Interval) {
        self.explainer.timelines.add_block(view, interval);
        let Interval { context, setting, .. } = *interval;
        match interval.condition {
            Condition::SpinsFor(_)
                if let Some(ledger) = self.innermost(view, rows, context, setting) =>
            {
                ledger.note_spin(*interval)
            }
            Condition::Blocked(..) => {
                if let Some(release) = rows.release(setting).filter(|&own| own <= interval.begin) {
                    ledger_of(&mut self.activations, view, context, release).note_block(*interval);
                }
                for span in rows.open_spans(setting) {
                    self.spans.entry(span.start).or_default().note_block(*interval);
                }
            }
            _ => {}
        }
    }

    fn add_preemption(&mut self, view: &View, rows: &Rows, preemption: &Preemption) {
        // An instance outside the window gets no row, so nothing would ever free its ledger.
        if preemption.end < view.window.from || preemption.begin > view.window.to {
            return;
        }
        if let Some(release) = rows.release(preemption.setting) {
            let ledger = ledger_of(&mut self.activations, view, preemption.context, release);
            self.explainer.note_preemption(view, ledger, false, *preemption);
        }
        for span in rows.open_spans(preemption.setting) {
            self.explainer.note_preemption(
                view,
                self.spans.entry(span.start).or_default(),
                true,
                *preemption,
            );
        }
    }

    fn end_span(&mut self, view: &View, rows: &Rows, span: &Span) {
        let Span { context, begin, end, net, own, complete: is_complete, .. } = *span;
        let name = view.catalog[span.site].name;
        let ledger = self.spans.remove(&span.start).unwrap_or_default();
        if span.ended_on.is_some() && !is_complete {
            return;
        }
        let parent = rows
            .open_spans(span.setting)
            .last()
            .filter(|parent| parent.begin <= span.unclipped_begin);
        parent.inspect(|parent| {
            self.spans.entry(parent.start).or_default().add(Taker::Span(name), net)
        });
        let is_outermost_in = |&release: &Nanos| {
            release <= begin && parent.is_none_or(|parent| parent.begin < release)
        };
        if let Some(release) = rows.release(span.setting).filter(is_outermost_in) {
            ledger_of(&mut self.activations, view, context, release).add(Taker::Span(name), net);
        }
        // Only spans that match a pattern are kept. Activations are all kept, since a task may get its name later.
        if self.patterns.iter().any(|pattern| matches(pattern, &view.catalog[name])) {
            // A suspended future is on no stack, so its ledger has missed what kept its task from running.
            let may_have_yielded = span.floats && view.contexts[context].is_task();
            let scope = if may_have_yielded { Scope::OffCore } else { Scope::Waits };
            let (core, chain) = (span.start.core, Chain::default());
            let kept = Kept { context, core, begin, end, net, own, is_complete, ledger, chain };
            self.keep(view, Subject::Span(name), scope, kept);
        }
    }

    fn end_activation(&mut self, view: &View, activation: &Activation) {
        let Activation {
            context, core, release: begin, end, net, own, complete: is_complete, ..
        } = *activation;
        let ledger = std::mem::take(ledger_of(&mut self.activations, view, context, begin));
        self.activations.remove(&view.contexts[context].life);
        let chain = Chain::default();
        let kept = Kept { context, core, begin, end, net, own, is_complete, ledger, chain };
        self.keep(view, Subject::Context(context), Scope::Waits, kept);
    }
}

/// The ledger of the activation with this `release`. The model may drop an activation without giving it a row, as it
/// does with a loop's start-up. A ledger with another release is left from such an activation, and so is emptied.
fn ledger_of<'a>(
    activations: &'a mut FxHashMap<Life, (Nanos, Ledger)>,
    view: &View,
    context: ContextId,
    release: Nanos,
) -> &'a mut Ledger {
    let (own, ledger) = activations.entry(view.contexts[context].life).or_default();
    let release = view.window.clip(release);
    if std::mem::replace(own, release) != release {
        *ledger = Ledger::default();
    }
    ledger
}
