//! The figures of locks, queues, counters, the heap, the stacks and masked interrupts, as budgets and comparisons name them.

use super::kind::BudgetKind;
use crate::analysis::summary::{InterruptsOff, Run};
use serde::Serialize;

/// The name under which all maskings of interrupts count together.
pub(super) const ANY_CALLER: &str = "by any caller";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unit {
    #[serde(rename = "ns")]
    Time,
    Count,
    /// A fraction, where 1 is 100%.
    Share,
    /// Any number, of any sign.
    Value,
}

pub(super) struct Figure<'a> {
    pub(super) kind: BudgetKind,
    pub(super) name: &'a str,
    /// The budget's key that limits it.
    pub(super) key: &'static str,
    pub(super) value: f64,
    /// How far a time may be off.
    pub(super) uncertainty_ns: u64,
}

/// The unit of the figure that `key` limits. `None` if `kind` is not one of this module's kinds.
pub(super) fn unit(kind: BudgetKind, key: &str) -> Option<Unit> {
    match (kind, key) {
        (BudgetKind::Lock | BudgetKind::Queue, "max_wait" | "max_hold") => Some(Unit::Time),
        (BudgetKind::Lock | BudgetKind::Queue | BudgetKind::Stack | BudgetKind::Heap, _) => {
            Some(Unit::Count)
        }
        (BudgetKind::InterruptsOff, _) => Some(Unit::Time),
        (BudgetKind::Counter, _) => Some(Unit::Value),
        _ => None,
    }
}

pub(super) fn of(run: &Run) -> Vec<Figure<'_>> {
    let mut figures = Vec::new();
    for lock in &run.locks {
        let (kind, name, uncertainty_ns) = (BudgetKind::Lock, &*lock.name, lock.uncertainty_ns);
        let wait = lock.max_wait_ns.max(lock.unfinished_wait_ns);
        let hold = lock.max_hold_ns.max(lock.unfinished_hold_ns);
        for (key, nanos) in [("max_wait", wait), ("max_hold", hold)] {
            figures.push(Figure { kind, name, key, value: nanos as f64, uncertainty_ns });
        }
    }
    for queue in &run.queues {
        if let Some((wait, uncertainty_ns)) = queue.wait.as_ref().zip(queue.wait_uncertainty_ns) {
            let (kind, value) = (BudgetKind::Queue, wait.max_ns.max(wait.unfinished_ns) as f64);
            figures.push(Figure {
                kind,
                name: &queue.name,
                key: "max_wait",
                value,
                uncertainty_ns,
            });
        }
    }
    let mut add =
        |kind, name, key, value| figures.push(Figure { kind, name, key, value, uncertainty_ns: 0 });
    for lock in &run.locks {
        add(BudgetKind::Lock, lock.name.as_str(), "max_contended", lock.contended as f64);
        add(BudgetKind::Lock, &lock.name, "max_timeouts", lock.timeouts as f64);
    }
    if let Some(longest) = run.interrupts_off.iter().map(InterruptsOff::longest_ns).max() {
        add(BudgetKind::InterruptsOff, ANY_CALLER, "max", longest as f64);
    }
    for own in &run.interrupts_off {
        add(BudgetKind::InterruptsOff, &own.name, "max", own.longest_ns() as f64);
    }
    for queue in &run.queues {
        if let Some(peak) = queue.peak {
            add(BudgetKind::Queue, &queue.name, "max_level", peak.into());
        }
        add(BudgetKind::Queue, &queue.name, "max_failed_sends", queue.failed_sends as f64);
        add(BudgetKind::Queue, &queue.name, "max_timeouts", queue.timeouts as f64);
    }
    for counter in &run.counters {
        add(BudgetKind::Counter, &counter.name, "min", counter.min.as_f64().unwrap_or(0.0));
        add(BudgetKind::Counter, &counter.name, "max", counter.max.as_f64().unwrap_or(0.0));
    }
    for stack in &run.stacks {
        if let Some(left) = stack.left_bytes {
            add(BudgetKind::Stack, &stack.name, "min_left", left.into());
        }
    }
    if let Some(heap) = &run.heap {
        add(
            BudgetKind::Heap,
            "",
            "max_failed",
            heap.users.iter().map(|user| user.failed as f64).sum(),
        );
        // If a free was lost, these figures would be too high, and could fail a budget wrongly.
        if heap.complete {
            add(BudgetKind::Heap, "", "max_peak", heap.peak_bytes as f64);
            add(BudgetKind::Heap, "", "max_live", heap.live_bytes as f64);
        }
    }
    figures
}

pub(super) fn is_minimum(key: &str) -> bool {
    key == "min" || key.starts_with("min_")
}
