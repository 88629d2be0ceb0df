//! What is wrong with a run. `docs/findings.md` states each rule.

use serde::Serialize;

/// Every code, the worst first.
pub(crate) const FINDING_CODES: [&str; 10] = [
    "fault",
    "deadlock",
    "stuck",
    "starved",
    "stopped",
    "missed_cycle",
    "priority_inversion",
    "queue_overflow",
    "heap_leak",
    "stack_low",
];

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name, such as `deadlock`.
    pub code: &'static str,
    /// A sentence with the names and the figures. Its wording may change.
    pub message: String,
    /// The `--from` that shows it.
    pub from_ns: i64,
    /// The `--to` that goes with it.
    pub to_ns: i64,
    /// False if the message says "possibly".
    pub certain: bool,
}
