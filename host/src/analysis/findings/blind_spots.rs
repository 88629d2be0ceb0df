//! Lists a run's *blind spots*: the findings that it could not have shown, however wrong the firmware was, because
//! the capture lacks the events for them.
//!
//! Without this, a budget that forbids deadlocks would be met by a capture that records no locks at all.

use crate::analysis::summary::{ContextLoad, Run};
use crate::model::contexts::ContextId;
use crate::model::view::{ClosedRun, View};
use crate::trace::subject::SubjectKind;
use crate::trace::text::shortened;

pub(super) fn note(view: &View, closed: &ClosedRun, run: &mut Run) {
    // Polled tasks share one stack, and have no priorities.
    let is_switched = |own: &&ContextLoad| {
        let context = &view.contexts[ContextId(own.index)];
        context.is_task() && !context.state.is_nested
    };
    let mut switched = run.contexts.iter().filter(is_switched);
    let has_locks = run.locks.iter().any(|lock| lock.count > 0);
    // A port that reports waits reports its mutexes too, so with no lock events the firmware has no locks. An
    // imported trace may simply not record them.
    let has_lock_hooks = view.reports_blocking && run.locks.is_empty() && run.imported.is_none();
    let lacks_locks = !has_locks && !has_lock_hooks;
    let has_wake_ups = view.reports_blocking || run.timing.iter().any(|own| own.latency.is_some());
    let has_handlers = run.contexts.iter().any(|own| own.kind == SubjectKind::Interrupt);
    let no_priority = switched.clone().find(|own| own.priority.is_none()).map(|own| &own.name);
    let watched: rustc_hash::FxHashSet<_> =
        run.stacks.iter().filter(|own| own.left_bytes.is_some()).map(|own| &own.name).collect();
    let unwatched = run.stacks.iter().find(|own| own.left_bytes.is_none()).map(|own| &own.name);
    let no_stack =
        unwatched.or(switched.find(|own| !watched.contains(&own.name)).map(|own| &own.name));

    let lacks = |applies: bool, what: &str| applies.then(|| format!("the capture has no {what}"));
    let lacks_of = |task: Option<&String>, what: &str| {
        task.map(|name| format!("the capture has no {what} of {}", shortened(name, 48)))
    };
    let locks = lacks(lacks_locks, "`mutex_lock` or `spin_lock`");
    let waits = lacks(!view.reports_blocking, "`task_wait`");
    let work = lacks(run.timing.is_empty(), "span, task or handler");
    let heap = lacks(run.heap.is_none(), "allocation");
    let is_heap_partial = run.heap.as_ref().is_some_and(|heap| !heap.complete);
    let sleep = lacks(closed.stops_in_sleep, "length of any sleep");
    let untold = closed.facts.untold;
    let some_wake_ups = lacks(untold.wake_ups.is_some(), "event for most wake-ups");
    let some_waits = lacks(untold.blocking.is_some(), "event for most waits");
    let all = [
        ("deadlock", locks.clone()),
        ("lock_order", locks.clone()),
        ("stuck", work.clone()),
        ("stopped", work.or(sleep.clone())),
        (
            "hung",
            lacks(!has_wake_ups, "`task_wait` or `task_ready`")
                .or(sleep.clone())
                .or(some_waits.clone().and(some_wake_ups.clone())),
        ),
        ("starved", lacks(!has_wake_ups, "`task_ready`").or(some_wake_ups)),
        (
            "missed_cycle",
            lacks(!view.contexts.iter().any(|own| own.state.has_cycles()), "`cycle` of any loop"),
        ),
        (
            "priority_inversion",
            waits.or(some_waits).or(locks).or(lacks_of(no_priority, "priority")),
        ),
        ("queue_overflow", lacks(run.queues.is_empty(), "`queue_send`")),
        ("heap_leak", heap.clone().or(lacks(is_heap_partial, "whole record of the heap"))),
        ("out_of_memory", heap),
        ("interrupt_storm", lacks(!has_handlers, "traced handler").or(sleep)),
        (
            "stack_low",
            lacks(run.stacks.is_empty(), "`stack_left`")
                .or(lacks_of(no_stack, "figure for the stack")),
        ),
    ];
    for (code, lack) in all {
        lack.into_iter().for_each(|lack| run.note_blind_spot(code, lack));
    }
}
