//! Removes the findings and the rows that would mislead because the firmware switched a class of events off, and
//! notes the blind spots that this leaves.

use crate::analysis::summary::Run;
use crate::trace::class::Class;

/// The findings whose rules read events of `class`.
fn findings_that_need(class: Class) -> &'static [&'static str] {
    match class {
        Class::Scheduler => &[
            "deadlock",
            "stuck",
            "starved",
            "stopped",
            "hung",
            "missed_cycle",
            "priority_inversion",
            "lock_order",
        ],
        Class::Interrupts => &["stuck", "stopped", "interrupt_storm"],
        Class::Queues => &["deadlock", "stuck", "hung", "queue_overflow"],
        Class::Locks => &["deadlock", "stuck", "priority_inversion", "lock_order"],
        Class::Spinlocks => &["deadlock", "lock_order"],
        Class::Heap => &["heap_leak", "out_of_memory"],
        Class::Samples | Class::Traps | Class::InterruptsOff | Class::Callers | Class::Firmware => {
            &[]
        }
    }
}

pub(super) fn withhold(run: &mut Run) {
    for class in run.classes_off.clone() {
        for code in findings_that_need(class) {
            run.note_blind_spot(code, format!("the class `{}` was switched off", class.name()));
        }
    }
    // Waits and timeouts belong to the scheduler's class, and so are still recorded. On their own they would give a
    // lock or a queue a row whose other figures read as 0.
    if run.classes_off.contains(&Class::Locks) {
        run.locks.retain(|lock| lock.count > 0);
    }
    if run.classes_off.contains(&Class::Queues) {
        run.queues.retain(|queue| queue.sends > 0 || queue.receives > 0 || queue.failed_sends > 0);
        // Without queue events, a task that takes item after item with no wait would seem to make no progress.
        run.findings.retain(|own| !["stuck", "hung"].contains(&own.code));
    }
    if run.classes_off.contains(&Class::Scheduler) {
        // All of a core's tasks seem to be one, which never blocks.
        let needs_tasks = findings_that_need(Class::Scheduler);
        run.findings.retain(|own| own.certain || !needs_tasks.contains(&own.code));
    }
}
