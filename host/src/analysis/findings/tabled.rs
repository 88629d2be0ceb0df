//! The findings that need no rows, only the run's finished figures: a fault, a queue's overflow and a low stack.

use super::{Found, blind_spots, classes_off, put_in_order};
use crate::analysis::summary::{Crash, Finding, Queue, Run, Stack};
use crate::model::view::{ClosedRun, View};
use crate::trace::units::{counted, grouped, signed_duration};

/// A stack is low if what is left is under both a tenth of its size and `LOW_STACK` bytes, or under `VERY_LOW_STACK`.
const LOW_STACK: u32 = 512;
const VERY_LOW_STACK: u32 = 32;

/// Adds this module's findings to those of the analyses, puts them all in order, and notes the blind spots.
pub(in crate::analysis) fn conclude(view: &View, closed: &ClosedRun, run: &mut Run) {
    run.findings.extend(run.fault.as_ref().map(fault));
    let overflows = run.queues.iter().filter_map(overflow);
    let found: Vec<_> = overflows.chain(run.stacks.iter().filter_map(low_stack)).collect();
    found.into_iter().for_each(|found| found.add_to(run));
    classes_off::withhold(run);
    put_in_order(&mut run.findings);
    blind_spots::note(view, closed, run);
}

fn fault(crash: &Crash) -> Finding {
    let address = crash.address.map_or(String::new(), |address| format!(" (address {address:#x})"));
    // A log does not say which core or task it was.
    let has_place = crash.lines.is_empty() && (crash.pc.is_some() || crash.file.is_some());
    let place =
        if has_place { format!(" on {} in {}", crash.core, crash.context) } else { String::new() };
    let from = crash.last_events.first().map_or(crash.ts_ns, |first| first.ts_ns.min(crash.ts_ns));
    let time = if crash.is_timed {
        format!(", at {}", signed_duration(crash.ts_ns))
    } else {
        String::new()
    };
    let message = format!("FAULT: {}{address}{time}{place}", crash.cause);
    let found = Found::new("fault", &crash.context, [from, crash.ts_ns], String::new());
    Found { time: crash.ts_ns, ..found }.worded(&message)
}

fn overflow(queue: &Queue) -> Option<Found> {
    // To give a binary semaphore that is given already is an ordinary way to signal.
    let may_be_binary = match queue.capacity {
        Some(capacity) => capacity == 1 && queue.kind == "semaphore",
        None => queue.peak.map_or(queue.kind == "semaphore", |peak| peak <= 1),
    };
    let last = queue.last_failure_ns.filter(|_| !may_be_binary && queue.sends_given_up > 0)?;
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
    let found = Found::new("queue_overflow", &queue.name, [queue.worst_ns, last], details);
    Some(found.harmless_if("those items may be dropped, or were sent again later"))
}

fn low_stack(stack: &Stack) -> Option<Found> {
    let left = stack.left_bytes?;
    let is_low = left < VERY_LOW_STACK
        || (left < LOW_STACK && stack.size_bytes.is_some_and(|size| left < size / 10));
    let size =
        stack.size_bytes.map_or(String::new(), |size| format!(" of {}", grouped(size.into())));
    let details = format!("{} has {left}{size} bytes of its stack left", stack.name);
    let found = Found::new("stack_low", &stack.name, [stack.ts_ns; 2], details);
    // A stack with nothing left has almost surely overflowed, so that finding is certain.
    is_low.then(|| if left == 0 { found } else { found.harmless_if("that was its deepest path") })
}
