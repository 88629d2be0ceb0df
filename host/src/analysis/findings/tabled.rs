//! The findings that follow from a run's figures and from the model's last word.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::{Crash, FINDING_CODES, Finding, Queue, Run, Stack};
use crate::model::observer::{ClosedRun, Deadlock, DeadlockLink, Observer, View};
use crate::trace::units::{counted, grouped, signed_duration};

/// A stack is low under a tenth of its size and this many bytes, or under the second figure in any case.
const LOW_STACK: u32 = 512;
const VERY_LOW_STACK: u32 = 32;
/// How long before a deadlock its view begins, unless a wait began earlier.
const LEAD: i64 = 5_000_000;

/// It is the last in the list, and puts all findings in order.
#[derive(Clone, Default)]
pub(in crate::analysis) struct FromTables;

impl Observer for FromTables {}

impl Analysis for FromTables {
    fn finish(self, view: &View, closed: &ClosedRun, run: &mut Run) {
        run.findings.extend(run.fault.as_ref().map(fault));
        let deadlocks = closed.deadlocks.iter().filter(|own| own.time <= view.window.to);
        let found: Vec<_> = (deadlocks.map(|own| deadlock(view, closed, own)))
            .chain(run.queues.iter().filter_map(overflow))
            .chain(run.stacks.iter().filter_map(low_stack))
            .collect();
        found.into_iter().for_each(|found| found.add_to(run));
        run.findings.sort_by_key(|own| {
            (FINDING_CODES.iter().position(|code| *code == own.code), own.from_ns)
        });
    }
}

fn fault(crash: &Crash) -> Finding {
    let address = crash.address.map_or(String::new(), |address| format!(" (address {address:#x})"));
    // A log's panic has no place.
    let has_place = crash.pc.is_some() || crash.file.is_some();
    let place =
        if has_place { format!(" on {} in {}", crash.core, crash.context) } else { String::new() };
    let from = crash.last_events.first().map_or(crash.ts_ns, |first| first.ts_ns.min(crash.ts_ns));
    let message =
        format!("FAULT: {}{address}, at {}{place}", crash.cause, signed_duration(crash.ts_ns));
    Found::new("fault", from, crash.ts_ns, String::new()).worded(&message)
}

fn deadlock(view: &View, closed: &ClosedRun, deadlock: &Deadlock) -> Found {
    let sentence = |link: &DeadlockLink| {
        let core = view.contexts[link.context].core;
        let [holds, wants] = [link.holds, link.waits_for]
            .map(|lock| view.contexts.names.object(core, lock, "lock", view.catalog));
        let name = view.contexts.name(link.context, view.catalog);
        match deadlock.links.len() {
            1 if view.contexts[link.context].is_handler() => {
                format!("{name} waits for {wants}, which is held beneath it")
            }
            _ => format!("{name} holds {holds} and waits for {wants}"),
        }
    };
    let details = deadlock.links.iter().map(sentence).collect::<Vec<_>>().join("; ");
    let is_certain = !deadlock.follows_broken_one
        && !view.gaps.has_loss_since(deadlock.time)
        && closed.is_in_order();
    Found {
        time: deadlock.time,
        is_certain,
        ..Found::new("deadlock", deadlock.time - LEAD, deadlock.time, details)
    }
}

fn overflow(queue: &Queue) -> Option<Found> {
    // To give a binary semaphore that is given already is an ordinary way to signal.
    let may_be_binary = match queue.capacity {
        Some(capacity) => capacity == 1 && queue.kind == "semaphore",
        None => queue.peak <= 1,
    };
    let last = queue.last_failure_ns.filter(|_| !may_be_binary)?;
    let senders = queue.users.iter().filter(|user| user.failed_sends > 0 && !user.name.is_empty());
    let senders: Vec<_> = senders.take(3).map(|user| user.name.as_str()).collect();
    let senders =
        if senders.is_empty() { String::new() } else { format!(" from {}", senders.join(", ")) };
    let capacity = queue
        .capacity
        .map_or(String::new(), |capacity| format!(", which holds {}", grouped(capacity.into())));
    let details = format!(
        "{}{senders} found no room in {}{capacity}",
        counted(queue.failed_sends, "send"),
        queue.name
    );
    Some(Found::new("queue_overflow", queue.worst_ns, last, details))
}

fn low_stack(stack: &Stack) -> Option<Found> {
    let left = stack.left_bytes?;
    let is_low = left < VERY_LOW_STACK
        || (left < LOW_STACK && stack.size_bytes.is_some_and(|size| left < size / 10));
    let size =
        stack.size_bytes.map_or(String::new(), |size| format!(" of {}", grouped(size.into())));
    let details = format!("{} has {left}{size} bytes of its stack left", stack.name);
    is_low.then(|| Found::new("stack_low", stack.ts_ns, stack.ts_ns, details))
}
