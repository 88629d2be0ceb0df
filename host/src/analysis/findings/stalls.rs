//! What does not get on: a task that has no core, one that does not finish, and a loop that has stopped.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::{Run, Timing};
use crate::model::contexts::ContextId;
use crate::model::describe::cause;
use crate::model::observer::{Activation, ClosedRun, ClosedSpan, Observer, Takeover, View};
use crate::trace::catalog::NameId;
use crate::trace::event::{Nanos, Reason};
use crate::trace::subject::SubjectKind;
use crate::trace::units::{counted, duration};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// Nothing shorter is a stall.
const LONG: Nanos = 100_000_000;
/// Nor is what takes less than so many times its longest before.
const TIMES_LONGER: u64 = 10;
/// So many instances show what is usual.
const FEWEST_INSTANCES: u64 = 10;
/// So many periods show a loop: one that records its cycles, and one that is only a regular span.
const FEWEST_CYCLES: u64 = 20;
const FEWEST_SPANS: u64 = 500;

#[derive(Clone, Copy)]
struct Stretch {
    begin: Nanos,
    end: Nanos,
}

/// A span or an activation that was cut off.
#[derive(Clone, Copy)]
struct Unfinished {
    /// `None` for an activation.
    span: Option<NameId>,
    time: Stretch,
    ran: Nanos,
}

/// A wait that was cut off.
#[derive(Clone, Copy)]
struct Blocked {
    reason: Reason,
    object: u64,
    behind: Option<ContextId>,
    time: Stretch,
}

#[derive(Clone, Default)]
pub(in crate::analysis) struct Stalls {
    /// Each task's longest time without a core.
    starved: BTreeMap<ContextId, Stretch>,
    /// Those of each context's latest cut that ran long, innermost first.
    unfinished: BTreeMap<ContextId, Vec<Unfinished>>,
    blocked: BTreeMap<ContextId, Blocked>,
}

impl Stalls {
    fn note_starving(&mut self, view: &View, id: ContextId, since: Nanos, end: Nanos) {
        let context = &view.contexts[id];
        // Unless the scheduler tells of blocking, only a wake-up shows that it could run.
        let is_known = view.reports_blocking
            || context.state.is_ready()
            || context.state.release() == Some(since);
        let begin = view.window.clip(since.max(view.first_switch.unwrap_or(since)));
        let stretch = Stretch { begin, end: view.window.clip(end) };
        if context.is_task() && is_known && !view.catalog[context.core].is_lane {
            let longest = self.starved.entry(id).or_insert(stretch);
            if stretch.end - stretch.begin > longest.end - longest.begin {
                *longest = stretch;
            }
        }
    }

    fn note_unfinished(&mut self, view: &View, context: ContextId, own: Unfinished) {
        // An operating system may have had a thread wait for all of that time.
        if own.ran >= LONG && !view.catalog[view.contexts[context].core].is_lane {
            let known = self.unfinished.entry(context).or_default();
            known.retain(|other| other.time.end == own.time.end);
            known.push(own);
        }
    }
}

impl Observer for Stalls {
    #[inline(always)]
    fn takeover(&mut self, view: &View, takeover: Takeover) {
        if takeover.time - takeover.runnable_since >= LONG {
            self.note_starving(view, takeover.context, takeover.runnable_since, takeover.time);
        }
    }

    #[inline(always)]
    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        if closed.end_event.is_none() {
            let (span, time) = (
                Some(view.catalog[closed.span.site].name),
                Stretch { begin: closed.begin, end: closed.end },
            );
            self.note_unfinished(view, closed.context, Unfinished { span, time, ran: closed.net });
        }
    }

    #[inline(always)]
    fn activation(&mut self, view: &View, activation: Activation) {
        if !activation.complete {
            let time = Stretch { begin: activation.release, end: activation.end };
            self.note_unfinished(
                view,
                activation.context,
                Unfinished { span: None, time, ran: activation.net },
            );
        }
    }

    fn cut(&mut self, view: &View, id: ContextId, time: Nanos) {
        let context = &view.contexts[id];
        if let Some(since) = context
            .state
            .runnable_since()
            .filter(|since| time - since >= LONG && !context.is_running())
        {
            self.note_starving(view, id, since, time);
        }
        if let Some((reason, object, begin)) = context.state.blocked_on() {
            let time = Stretch { begin, end: time };
            self.blocked
                .insert(id, Blocked { reason, object, behind: context.blocked_behind(), time });
        }
    }
}

/// What the rules need of a run that is over.
struct Judge<'a> {
    view: &'a View<'a>,
    closed: &'a ClosedRun<'a>,
    run: &'a Run,
    /// By whether it is a span's, and its index.
    timings: FxHashMap<(bool, u32), &'a Timing>,
}

impl Judge<'_> {
    fn name(&self, context: ContextId) -> String {
        self.view.contexts.name(context, self.view.catalog).into()
    }

    /// What comes later is the firmware's last flush.
    fn watched_until(&self, context: ContextId) -> Nanos {
        self.view.cores[self.view.contexts[context].core.0 as usize].watched_until
    }

    /// The part of `time` before the last flush, if it lasts to the end of the run.
    fn still_going(&self, context: ContextId, time: Stretch) -> Option<Stretch> {
        let end = self.watched_until(context);
        let is_last = time.end >= end
            && time.begin < self.view.window.to
            && self.view.contexts.is_alive(context);
        is_last.then_some(Stretch { end, ..time })
    }

    fn starved(&self, id: ContextId, time: Stretch) -> Option<Found> {
        let (name, end) = (self.name(id), time.end.min(self.watched_until(id)));
        let is_idle_task =
            self.view.contexts[id].state.has_idled || name.to_lowercase().contains("idle");
        if is_idle_task || end - time.begin < LONG {
            return None;
        }
        let shares = self
            .run
            .contexts
            .iter()
            .map(|own| (own.strip.shares(time.begin, end, 1)[0], &own.name));
        let busiest = shares
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|&(share, other)| share > 0.5 && *other != name);
        let behind = busiest.map_or(String::new(), |(_, other)| format!(", mostly behind {other}"));
        let details = format!(
            "{name} could run for {} and had no core{behind}",
            duration((end - time.begin) as u64)
        );
        Some(Found::new("starved", time.begin, end, details))
    }

    fn runs_on(&self, context: ContextId, own: &Unfinished) -> Option<Found> {
        let time = self.still_going(context, own.time)?;
        let ran = own.ran - (own.time.end - time.end);
        let timing =
            self.timings.get(&(own.span.is_some(), own.span.map_or(context.0, |name| name.0)))?;
        let usual = timing.execution.as_ref().filter(|usual| usual.count >= FEWEST_INSTANCES)?;
        if ran < LONG || (ran as u64) < usual.max_ns.saturating_mul(TIMES_LONGER) {
            return None;
        }
        let place =
            own.span.map_or(String::new(), |name| format!(" in {}", &self.view.catalog[name]));
        let details = format!(
            "{} has run for {}{place} and is not done; it never needed more than {} before",
            self.name(context),
            duration(ran as u64),
            duration(usual.max_ns)
        );
        Some(Found::new("stuck", time.begin, time.end, details))
    }

    fn waits_on(&self, context: ContextId, wait: &Blocked) -> Option<Found> {
        let time = self.still_going(context, wait.time).filter(|_| wait.reason == Reason::Mutex)?;
        let lock = cause(self.view, self.view.contexts[context].core, wait.reason, wait.object);
        let usual = self
            .run
            .locks
            .iter()
            .find(|own| own.name == lock)
            .map_or(0, |own| own.max_wait_ns.max(own.max_hold_ns));
        let waited = time.end - time.begin;
        if waited < LONG || (waited as u64) < usual.saturating_mul(TIMES_LONGER) {
            return None;
        }
        let holder =
            wait.behind.map_or(String::new(), |holder| format!(", behind {}", self.name(holder)));
        let details = format!(
            "{} has waited {} for {lock}{holder}",
            self.name(context),
            duration(waited as u64)
        );
        Some(Found::new("stuck", time.begin, time.end, details))
    }

    fn stopped(
        &self,
        timing: &Timing,
        context: ContextId,
        wait: Option<&Blocked>,
    ) -> Option<Found> {
        let (is_span, own) = (timing.kind == SubjectKind::Span, &self.view.contexts[context]);
        let is_loop = match wait.map(|wait| wait.reason) {
            Some(Reason::Suspended) => false,
            // A span may be the work that its task waits for.
            Some(_) if is_span => false,
            _ if is_span => {
                timing.is_regular && !own.is_handler() && !self.view.catalog[own.core].is_lane
            }
            _ => own.state.has_cycles(),
        };
        let period = timing
            .period
            .as_ref()
            .filter(|period| period.count >= if is_span { FEWEST_SPANS } else { FEWEST_CYCLES })?;
        let silence = timing.unfinished_period_ns;
        let is_long =
            silence >= LONG as u64 && silence >= period.max_ns.saturating_mul(TIMES_LONGER);
        if !is_loop
            || !is_long
            || !self.view.contexts.is_alive(context)
            || self.closed.stops_in_sleep
        {
            return None;
        }
        let end = self.view.window.clip(self.watched_until(context));
        let wait = wait.map(|wait| {
            format!("; it is blocked on {}", cause(self.view, own.core, wait.reason, wait.object))
        });
        let details = format!(
            "{} ran every {} for {}, and then not for {}{}",
            timing.name,
            duration(period.mean_ns),
            counted(period.count, "period"),
            duration(silence),
            wait.unwrap_or_default()
        );
        Some(Found {
            is_certain: !is_span,
            ..Found::new("stopped", end - silence as Nanos, end, details)
        })
    }
}

impl Analysis for Stalls {
    fn finish(self, view: &View, closed: &ClosedRun, run: &mut Run) {
        let timings = run
            .timing
            .iter()
            .map(|own| ((own.kind == SubjectKind::Span, own.index), own))
            .collect();
        let judge = Judge { view, closed, run, timings };
        // A context has one finding of these kinds: the cause, and not what follows from it.
        let mut named: BTreeSet<_> =
            closed.deadlocks.iter().flat_map(|own| &own.links).map(|link| link.context).collect();
        let mut all = Vec::new();
        let mut note =
            |context, found: Option<Found>| all.extend(found.filter(|_| named.insert(context)));
        for (&context, unfinished) in &self.unfinished {
            note(context, unfinished.iter().find_map(|own| judge.runs_on(context, own)));
        }
        self.blocked
            .iter()
            .for_each(|(&context, wait)| note(context, judge.waits_on(context, wait)));
        self.starved
            .iter()
            .for_each(|(&context, &time)| note(context, judge.starved(context, time)));
        for timing in &run.timing {
            let context = if timing.kind == SubjectKind::Span {
                timing.last_context
            } else {
                Some(timing.index)
            };
            if let Some(context) = context.map(ContextId) {
                let wait = self
                    .blocked
                    .get(&context)
                    .filter(|wait| judge.still_going(context, wait.time).is_some());
                note(context, judge.stopped(timing, context, wait));
            }
        }
        for mut found in all {
            found.is_certain &= closed.is_in_order();
            found.add_to(run);
        }
    }
}
