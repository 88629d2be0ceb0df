//! The tables of locks, queues, counters, the heap and the stacks.

use super::table::{Fit, NONE, Row, Table, figure, longest, or_none, text};
use crate::analysis::summary::{
    Counter, HeapUse, Lock, LockCaller, LockUsage, LockWaiter, Queue, Run, Stack,
};
use crate::trace::text::with_id;
use crate::trace::units::{duration, grouped, percent};
use std::cmp::Reverse;

/// The cell for a count, with `NONE` for zero, so that an optional column disappears when all its counts are zero.
pub(super) fn unless_zero(count: u64) -> String {
    if count == 0 { NONE.into() } else { grouped(count) }
}

pub(super) fn locks(run: &Run, fit: Fit) -> Table {
    let who = |waiter: &LockWaiter| match &waiter.behind {
        Some(holder) => format!("{} behind {}", fit.name(&waiter.name), fit.name(holder)),
        None => fit.name(&waiter.name),
    };
    let row = |lock: &Lock| {
        let cells = [
            fit.name(&lock.name),
            lock.kind.into(),
            grouped(lock.count),
            grouped(lock.contended),
            unless_zero(lock.timeouts),
            duration(lock.wait_ns),
            longest(Some(lock.max_wait_ns).filter(|_| lock.contended > 0), lock.unfinished_wait_ns),
            duration(lock.hold_ns),
            longest(Some(lock.max_hold_ns), lock.unfinished_hold_ns),
            or_none(lock.waiters.first().map(who)),
        ];
        Row { moment: lock.worst_ns, ..Row::of(cells).about(&lock.name) }
    };
    let columns = [
        text("Lock", "All locks of one name"),
        text("Kind", "A task sleeps for a mutex, and runs on for a spinlock"),
        figure("Taken", "How often"),
        figure("Contended", "How often it was waited for"),
        figure("Timeouts", "Waits whose time ran out").optional(),
        figure("Wait", "The sum of the complete waits"),
        figure("max", "The longest wait. > marks one whose end was not seen"),
        figure("Hold", "The sum of the complete holds"),
        figure("max", "The longest hold. > marks one whose end was not seen"),
        text("Longest wait", "Who waited, and who held the lock").optional(),
    ];
    Table::new("locks", "Locks", columns).with_rows(&run.locks, fit.rows, row)
}

pub(super) fn lock_callers(run: &Run, fit: Fit) -> Table {
    let callers = run.locks.iter().flat_map(|lock| lock.callers.iter().map(move |own| (lock, own)));
    let part = |(lock, own): (&Lock, &LockCaller)| {
        let caller = with_line(&own.name, own.source.as_deref());
        (vec![fit.name(&lock.name), fit.long_name(&caller)], own.usage.clone())
    };
    let columns = [
        text("Lock", "All locks of one name"),
        text("Taken by", "The function that took it, and the line"),
    ];
    parts_of_locks(
        Table::new("lock-callers", "Locks by caller", columns),
        callers.map(part).collect(),
        fit,
    )
}

/// A row for each lock that shares its name with others. The table is empty unless the reader asked for all rows.
pub(super) fn lock_instances(run: &Run, fit: Fit) -> Table {
    let locks = run.locks.iter().filter(|_| fit.shows_each);
    let parts = locks.flat_map(|lock| {
        lock.instances
            .iter()
            .map(|own| (vec![with_id(&fit.name(&lock.name), own.id)], own.usage.clone()))
    });
    let columns = [text("Each lock", "One of several that have its name, by its id")];
    parts_of_locks(Table::new("lock-instances", "Locks of one name", columns), parts.collect(), fit)
}

/// Completes a table that breaks the use of locks down, by caller or by single lock. Each of `parts` is a row's leading
/// cells and its figures. `table` must already have the columns for those leading cells.
fn parts_of_locks(mut table: Table, mut parts: Vec<(Vec<String>, LockUsage)>, fit: Fit) -> Table {
    parts.sort_by_key(|(_, usage)| Reverse((usage.wait_ns, usage.hold_ns)));
    table.columns.extend([
        figure("Taken", "How often"),
        figure("Contended", "How often it was waited for"),
        figure("Wait", "The sum of the complete waits"),
        figure("max", "The longest wait. > marks one whose end was not seen"),
        figure("Hold", "The sum of the complete holds"),
        figure("max", "The longest hold. > marks one whose end was not seen"),
    ]);
    let row = |(names, usage): &(Vec<String>, LockUsage)| {
        let figures = [
            grouped(usage.count),
            grouped(usage.contended),
            duration(usage.wait_ns),
            longest(
                Some(usage.max_wait_ns).filter(|_| usage.contended > 0),
                usage.unfinished_wait_ns,
            ),
            duration(usage.hold_ns),
            longest(Some(usage.max_hold_ns), usage.unfinished_hold_ns),
        ];
        Row { moment: usage.worst_ns, ..Row::of([&names[..], &figures].concat()).about(&names[0]) }
    };
    table.with_rows(&parts, fit.rows, row)
}

/// `function (file:line)`, without the file's folder.
fn with_line(function: &str, source: Option<&str>) -> String {
    let line = source.and_then(|source| source.rsplit('/').next());
    line.map_or(function.into(), |line| format!("{function} ({line})"))
}

pub(super) fn queues(run: &Run, fit: Fit) -> Table {
    let row = |queue: &Queue| {
        let wait = queue.wait.as_ref();
        let cells = [
            fit.name(&queue.name),
            queue.kind.into(),
            or_none(queue.capacity.map(|capacity| grouped(capacity.into()))),
            or_none(queue.peak.map(|peak| grouped(peak.into()))),
            grouped(queue.sends),
            grouped(queue.receives),
            grouped(queue.failed_sends),
            grouped(queue.timeouts),
            or_none(wait.filter(|own| own.count > 0).map(|own| duration(own.p50_ns))),
            wait.map_or(NONE.into(), |own| {
                longest((own.count > 0).then_some(own.max_ns), own.unfinished_ns)
            }),
        ];
        Row { moment: Some([queue.worst_ns; 2]), ..Row::of(cells).about(&queue.name) }
    };
    let columns = [
        text("Queue", "All of one name"),
        text("Kind", "A queue, a semaphore, a stream buffer or an event group"),
        figure("Capacity", "In items, or for a stream buffer in bytes").optional(),
        figure("Peak", "Its highest level").optional(),
        figure("Sends", "For an event group, how often bits were set"),
        figure("Receives", "How often something was taken out"),
        figure("Failed sends", "Those that found no room"),
        figure("Timeouts", "Waits whose time ran out"),
        figure("Wait p50", "The median time from an item's sending to its receiving").optional(),
        figure("max", "The longest. > marks one that was not seen to be received").optional(),
    ];
    Table::new("queues", "Queues", columns).with_rows(&run.queues, fit.rows, row)
}

pub(super) fn counters(run: &Run, fit: Fit) -> Table {
    let row = |own: &Counter| {
        Row::of([
            fit.name(&own.name),
            grouped(own.count),
            own.min.to_string(),
            own.max.to_string(),
            own.last.to_string(),
        ])
    };
    let columns = [
        text("Counter", "All of one name"),
        figure("Count", "How many values were recorded"),
        figure("Min", "The least"),
        figure("Max", "The most"),
        figure("Last", "The latest"),
    ];
    Table::new("counters", "Counters", columns).with_rows(&run.counters, fit.rows, row)
}

pub(super) fn heap(run: &Run, fit: Fit) -> Table {
    let columns = [
        text("Heap use by", "The task or interrupt"),
        text("Caller", "The function that called the allocator, or else the innermost span")
            .optional(),
        figure("Allocations", "Those that succeeded"),
        figure("Failed", "Those that did not").optional(),
        figure("Bytes", "Of all its allocations"),
        figure("Live blocks", "Not yet freed at the end"),
        figure("Live bytes", "In those"),
    ];
    let table = Table::new("heap", "Heap", columns);
    let Some(heap) = &run.heap else { return table };
    let known = |count| if heap.complete { grouped(count) } else { "unknown".into() };
    let row = |user: &HeapUse| {
        let caller = with_line(&user.caller, user.source.as_deref());
        Row::of([
            fit.name(&user.context),
            if caller.is_empty() { NONE.into() } else { fit.long_name(&caller) },
            grouped(user.allocations),
            unless_zero(user.failed),
            grouped(user.bytes),
            known(user.live_blocks),
            known(user.live_bytes),
        ])
    };
    let note = match heap.complete {
        true => format!(
            "Of what the capture saw allocated, {} bytes are live, and at most {} were.",
            grouped(heap.live_bytes),
            grouped(heap.peak_bytes)
        ),
        false => "Events are missing, so it is not known what is live.".into(),
    };
    table.with_rows(&heap.users, fit.rows, row).with_notes([note])
}

pub(super) fn stacks(run: &Run, fit: Fit) -> Table {
    let row = |stack: &Stack| {
        let [size, left] = [stack.size_bytes, stack.left_bytes].map(|bytes| bytes.map(u64::from));
        let used = size.zip(left).map(|(size, left)| percent(size.saturating_sub(left), size));
        let cells = [
            fit.name(&stack.name),
            or_none(size.map(grouped)),
            left.map_or("not watched".into(), grouped),
            or_none(used),
        ];
        Row { moment: Some([stack.ts_ns; 2]), ..Row::of(cells).about(&stack.name) }
    };
    let columns = [
        text("Stack of", "Of the tasks of one name, the fullest"),
        figure("Size", "In bytes").optional(),
        figure("Left", "The bytes that had never been used, when it was last checked"),
        figure("Used", "The rest, as a share of its size").optional(),
    ];
    Table::new("stacks", "Stacks", columns).with_rows(&run.stacks, fit.rows, row)
}
