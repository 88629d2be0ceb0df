//! What is wrong with a run. `docs/findings.md` states each rule.

use serde::Serialize;

/// Every code, the worst first.
pub(crate) const FINDING_CODES: [&str; 14] = [
    "fault",
    "deadlock",
    "out_of_memory",
    "stuck",
    "interrupt_storm",
    "starved",
    "stopped",
    "hung",
    "missed_cycle",
    "priority_inversion",
    "lock_order",
    "queue_overflow",
    "heap_leak",
    "stack_low",
];

/// A finding that a run could not have shown.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BlindSpot {
    /// As in a [`Finding`].
    pub code: &'static str,
    /// What is missing, for people.
    pub reason: String,
}

/// One thing that is wrong, or is worth a look.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name, such as `deadlock`.
    pub code: &'static str,
    /// A sentence with the names and the figures. Its wording may change.
    pub message: String,
    /// The tasks, handlers, locks or queues that it is about, as a budget's `allow` names them.
    pub subjects: Vec<String>,
    /// The `--from` that shows it.
    pub from_ns: i64,
    /// The `--to` that goes with it.
    pub to_ns: i64,
    /// Whether the trace proves a fault. Otherwise it is a suspicion.
    pub certain: bool,
    /// Whether lost events or the clock may have made it up.
    #[serde(skip)]
    pub(crate) may_be_invented: bool,
    /// The time that its sentence gives.
    #[serde(skip)]
    pub(crate) ts_ns: i64,
    /// The tasks that its sentence names beside the subjects, such as a lock's holder.
    #[serde(skip)]
    pub(crate) others: Vec<String>,
}
