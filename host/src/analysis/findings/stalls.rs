//! Finds contexts that make no progress: a task that can run but gets no core (`starved`), work that never finishes
//! or a wait for a mutex that never ends (`stuck`), any other endless wait (`hung`), and a loop that has `stopped`.
//! Deadlocks are reported from here too.
//!
//! Each of the four may be intended, so each is only a suspicion. A context gets at most one of them, and none if it
//! is reported in a deadlock, so that the report names the cause and not what follows from it.

use super::waits::Waits;
use super::{FEWEST_INSTANCES, Found, LONG, MOST_LIKE_FINDINGS, deadlocks, is_far_longer};
use crate::analysis::contract::Analysis;
use crate::analysis::summary::{Run, Timing};
use crate::model::CutWait;
use crate::model::contexts::ContextId;
use crate::model::describe::cause;
use crate::model::rows::{Activation, Either, Preemption, Rows, Running, Span, interleave};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{NameId, entry};
use crate::trace::event::{Nanos, Reason};
use crate::trace::subject::SubjectKind;
use crate::trace::units::{counted, duration};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// If too few instances show what is usual, work must have run for this long to count as stuck.
const LONG_WITH_NO_PAST: Nanos = 500_000_000;
/// How many periods it takes to establish a loop: for a task that records its cycles or is polled, and for a span
/// that merely recurs regularly.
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

#[derive(Clone, Default)]
pub(in crate::analysis) struct Stalls {
    /// Each task's longest time without a core.
    starved: BTreeMap<ContextId, Stretch>,
    /// Each context's long-running work that was still open when it was last cut off, innermost first.
    unfinished: BTreeMap<ContextId, Vec<Unfinished>>,
    waits: Waits,
    /// By context id: for how long a core idled while this was its current task.
    idled: Vec<Nanos>,
}

impl Stalls {
    fn note_starving(
        &mut self,
        view: &View,
        &Preemption { context, core, begin, end, proven_from, .. }: &Preemption,
    ) {
        let may_starve =
            end - begin >= LONG && view.contexts[context].is_task() && !view.catalog[core].is_lane;
        let Some(begin) = proven_from.filter(|_| may_starve) else { return };
        let stretch = Stretch { begin, end: view.window.clip(end) };
        let longest = self.starved.entry(context).or_insert(stretch);
        if stretch.end - stretch.begin > longest.end - longest.begin {
            *longest = stretch;
        }
    }

    fn note_unfinished(&mut self, view: &View, context: ContextId, own: Unfinished) {
        // Skip a thread on a lane: its operating system may have kept it waiting for all of that time.
        if !view.catalog[view.contexts[context].core].is_lane {
            let known = self.unfinished.entry(context).or_default();
            known.retain(|other| other.time.end == own.time.end);
            known.push(own);
        }
    }
}

/// What the rules need of a run that is over.
struct Judge<'a> {
    view: &'a View<'a>,
    closed: &'a ClosedRun<'a>,
    run: &'a Run,
    idled: &'a [Nanos],
    /// The run's timings, keyed by whether each is a span's, and by its `Timing::index`.
    timings: FxHashMap<(bool, u32), &'a Timing>,
    /// The contexts that were cut off after running for long.
    cut_off_while_running: BTreeSet<ContextId>,
}

impl Judge<'_> {
    fn name(&self, context: ContextId) -> String {
        self.view.label(context).into()
    }

    /// `time` up to where the trace stops proving anything of `context`, as at the final flush. `None` unless `time`
    /// lasts until then and the task is still alive.
    fn still_going(&self, context: ContextId, time: Stretch) -> Option<Stretch> {
        let end = self.view.watched_until(context);
        let is_last = time.end >= end
            && time.begin < self.view.window.to
            && self.view.contexts.is_alive(context);
        is_last.then_some(Stretch { end, ..time })
    }

    /// The idle task is the one that never blocks, and mostly idles when it has the core.
    fn is_idle_task(&self, id: ContextId) -> bool {
        let context = &self.view.contexts[id];
        let idled = self.idled.get(id.0 as usize).copied().unwrap_or(0);
        let ran = context.run_time(self.closed.end);
        if context.state.has_blocked {
            false
        } else if ran > 0 || idled > 0 {
            idled > ran
        } else {
            // A task that never had a core has shown no behaviour, so go by its name: `idle`, with any digits after
            // it.
            let name = self.view.name(id);
            name.trim_end_matches(|own: char| own.is_ascii_digit()).eq_ignore_ascii_case("idle")
        }
    }

    /// The `starved` findings, the longest first. Only the first few say who had the core, since that takes a search,
    /// and the rest are merged into one line anyway.
    fn starved(&self, all: &BTreeMap<ContextId, Stretch>) -> Vec<(ContextId, Found)> {
        let watched = |(&id, time): (&ContextId, &Stretch)| {
            (id, Stretch { end: time.end.min(self.view.watched_until(id)), ..*time })
        };
        let is_starved = |(id, time): &(ContextId, Stretch)| {
            time.end - time.begin >= LONG && !self.is_idle_task(*id)
        };
        let mut starved: Vec<_> = all.iter().map(watched).filter(is_starved).collect();
        starved.sort_by_key(|(_, time)| time.begin - time.end);
        let found = |(rank, (id, time)): (usize, (ContextId, Stretch))| {
            let (name, length) = (self.name(id), duration((time.end - time.begin) as u64));
            let mut details = format!("{name} could run for {length} and had no core");
            if rank < MOST_LIKE_FINDINGS {
                let busiest = self.busiest(id, time).filter(|other| *other != name);
                details.extend(busiest.map(|other| format!(", mostly behind {other}")));
            }
            let found = Found::new("starved", name, [time.begin, time.end], details);
            (id, found.harmless_if("its work can wait so long"))
        };
        starved.into_iter().enumerate().map(found).collect()
    }

    /// The context that ran for most of `time`, on the core of `starved`.
    fn busiest(&self, starved: ContextId, time: Stretch) -> Option<String> {
        let core = &self.view.catalog[self.view.contexts[starved].core].name;
        let mut contexts = self.run.contexts.iter().filter(|own| own.core == *core);
        let busiest = contexts.find(|own| own.strip.shares(time.begin, time.end, 1)[0] > 0.5);
        busiest.map(|own| self.name(ContextId(own.index)))
    }

    fn stuck_running(&self, context: ContextId, own: &Unfinished) -> Option<Found> {
        let time = self.still_going(context, own.time)?;
        let ran = own.ran - (own.time.end - time.end);
        let timing =
            self.timings.get(&(own.span.is_some(), own.span.map_or(context.0, |name| name.0)));
        let usual = timing.and_then(|timing| timing.execution.as_ref());
        let has_past = usual.is_some_and(|usual| usual.count >= FEWEST_INSTANCES);
        // A main loop runs for ever, and so does an idle task in a port that does not trace idling.
        let runner = &self.view.contexts[context];
        let may_run_for_ever =
            !(runner.is_task() || runner.is_handler()) || self.is_idle_task(context);
        let is_long = is_far_longer(ran, usual.map_or(0, |usual| usual.max_ns as Nanos));
        if !is_long || (!has_past && (ran < LONG_WITH_NO_PAST || may_run_for_ever)) {
            return None;
        }
        let name = self.name(context);
        let mut details = format!("{name} has run for {}", duration(ran as u64));
        details.extend(own.span.map(|span| format!(" in {}", &self.view.catalog[span])));
        details += " and has finished nothing";
        let past = |longest| format!("; it never needed more than {} before", duration(longest));
        details.extend(usual.map(|usual| past(usual.max_ns)));
        let found = Found::new("stuck", name, [time.begin, time.end], details);
        Some(found.harmless_if("this is a long job"))
    }

    fn stopped(&self, timing: &Timing, context: ContextId, wait: Option<CutWait>) -> Option<Found> {
        let (is_span, own) = (timing.kind == SubjectKind::Span, &self.view.contexts[context]);
        let is_polled = !is_span && own.is_task() && own.state.is_nested && !own.state.has_cycles();
        let is_loop = match wait.map(|wait| wait.reason) {
            // The task will wake by itself, or has been suspended on purpose.
            Some(Reason::Delay | Reason::Suspended) => false,
            // The span's task is blocked, and may only be waiting for the next piece of work.
            Some(_) if is_span => false,
            _ if is_span => {
                timing.is_regular && !own.is_handler() && !self.view.catalog[own.core].is_lane
            }
            _ => own.state.has_cycles() || is_polled,
        };
        let period = timing
            .period
            .as_ref()
            .filter(|period| period.count >= if is_span { FEWEST_SPANS } else { FEWEST_CYCLES })?;
        let silence = timing.unfinished_period_ns as Nanos;
        let is_over = !self.view.contexts.is_alive(context) || own.state.has_returned;
        // A task whose poll has not ended is still at work, and has not stopped.
        let is_being_polled = is_polled && self.cut_off_while_running.contains(&context);
        if !is_loop
            || !is_far_longer(silence, period.max_ns as Nanos)
            || is_over
            || is_being_polled
            || self.closed.stops_in_sleep
        {
            return None;
        }
        let end = self.view.window.clip(self.view.watched_until(context));
        let name = if is_span { timing.name.clone() } else { self.name(context) };
        let times = [end - silence, end];
        let mut details = format!(
            "{name} ran every {} for {}, and then not for {}",
            duration(period.mean_ns),
            counted(period.count, "period"),
            duration(silence as u64),
        );
        let blocked_on = wait.map(|wait| cause(self.view, own.core, wait.reason, wait.object));
        details.extend(blocked_on.map(|object| format!("; it is blocked on {object}")));
        // An executor does not say what a task awaits, so the silence of an irregular polled task is reported as a
        // wait.
        Some(match is_polled && !timing.is_regular {
            true => {
                Found::new("hung", name, times, details).harmless_if("it only has nothing to do")
            }
            false => Found::new("stopped", name, times, details).harmless_if("it was switched off"),
        })
    }
}

impl Analysis for Stalls {
    fn take(&mut self, view: &View, rows: &Rows) {
        self.waits.take(view, rows);
        rows.preemptions.iter().for_each(|preemption| self.note_starving(view, preemption));
        for &Running { idler, begin, end, .. } in rows.runnings.iter() {
            idler.inspect(|task| *entry(&mut self.idled, task.0) += end - begin);
        }
        let cut_off = rows.spans.placed().iter().filter(|(_, span)| span.ended_on.is_none());
        let cut_off = cut_off.map(|(place, span)| (*place, span));
        interleave(
            cut_off,
            &rows.activations,
            #[inline(always)]
            |row| match row {
                Either::First(&Span {
                    context,
                    site,
                    begin,
                    end,
                    net,
                    ran_without_progress,
                    ..
                }) if net >= LONG => {
                    let span = Some(view.catalog[site].name);
                    self.note_unfinished(
                        view,
                        context,
                        Unfinished {
                            span,
                            time: Stretch { begin, end },
                            ran: net.min(ran_without_progress),
                        },
                    )
                }
                Either::Second(&Activation {
                    context,
                    release: begin,
                    end,
                    net,
                    ran_without_progress,
                    complete: false,
                    ..
                }) if net >= LONG => self.note_unfinished(
                    view,
                    context,
                    Unfinished {
                        span: None,
                        time: Stretch { begin, end },
                        ran: net.min(ran_without_progress),
                    },
                ),
                _ => {}
            },
        );
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        let timings = run
            .timing
            .iter()
            .map(|own| ((own.kind == SubjectKind::Span, own.index), own))
            .collect();
        let cut_off_while_running = self.unfinished.keys().copied().collect();
        let judge = Judge { view, closed, run, idled: &self.idled, timings, cut_off_while_running };
        let (mut named, mut all) = (BTreeSet::new(), Vec::new());
        for deadlock in closed.deadlocks {
            if let Some(found) = deadlocks::judge(view, closed, deadlock) {
                named.extend(deadlock.links.iter().map(|link| link.context));
                all.push(found);
            }
        }
        let running = self.unfinished.iter().filter_map(|(&context, unfinished)| {
            Some((context, unfinished.iter().find_map(|own| judge.stuck_running(context, own))?))
        });
        let usual = run.locks.iter().map(|own| (own.name.as_str(), own.max_hold_ns)).collect();
        let stopped = run.timing.iter().filter_map(|timing| {
            let is_span = timing.kind == SubjectKind::Span;
            let context = ContextId(if is_span { timing.last_context? } else { timing.index });
            let wait = view.contexts[context].state.latest_cut_wait;
            let wait = wait.filter(|wait| {
                judge.still_going(context, Stretch { begin: wait.begin, end: wait.end }).is_some()
            });
            Some((context, judge.stopped(timing, context, wait)?))
        });
        let stalls = running
            .chain(self.waits.stuck_on_locks(view, &usual))
            .chain(judge.starved(&self.starved))
            .chain(stopped)
            .chain(self.waits.hung(view, &run.queues));
        for (_, found) in stalls.filter(|(context, _)| named.insert(*context)) {
            let condition = "the cores' counters put its events out of order";
            all.push(found.unreliable_if(!closed.is_in_order(), condition));
        }
        let has_long_run = self.unfinished.iter().any(|(&context, all)| {
            all.iter().any(|own| judge.still_going(context, own.time).is_some())
        });
        all.into_iter().for_each(|found| found.add_to(run));
        if view.window.from != Nanos::MIN {
            let has_long_wait = self.waits.has_long_one_with_no_past(view);
            let codes =
                [("stuck", has_long_run), ("hung", has_long_wait), ("stopped", has_long_wait)];
            for (code, _) in codes.into_iter().filter(|(_, applies)| *applies) {
                run.note_blind_spot(
                    code,
                    "--from leaves out the past that shows what is usual".into(),
                );
            }
        }
    }
}
