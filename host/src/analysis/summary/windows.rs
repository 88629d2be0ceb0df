//! The figures of each window.

use serde::Serialize;

/// A run, cut into windows of one length.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Windows {
    /// The first and the last may be shorter.
    pub length_ns: u64,
    /// How many there are.
    pub count: u64,
    /// The whole window with the highest load or, where no load is known, the most time in spans.
    pub busiest: Option<WindowFigures>,
    /// From here to the end, load, span count and mean span time each stay within a tenth. `None` if they never do.
    pub steady_from_ns: Option<i64>,
    /// From the first, up to about 50,000 rows. The CSV has them all.
    pub list: Vec<WindowFigures>,
}

/// One window. A span counts in the one where it ends.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is as in a run")]
pub struct WindowFigures {
    pub start_ns: i64,
    pub duration_ns: u64,
    pub cores: Vec<WindowCore>,
    pub spans: Vec<WindowSpan>,
    pub measures: Vec<WindowMeasure>,
}

/// The values of a counter, a lock, a queue, the heap or a stack in one window.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is what its name says")]
pub struct WindowMeasure {
    /// `counter`, `lock_wait_ns`, `lock_hold_ns`, `queue_level`, `failed_sends`, `allocated_bytes` or `stack_left_bytes`.
    pub kind: &'static str,
    pub name: String,
    pub count: u64,
    pub sum: f64,
    pub min: f64,
    pub max: f64,
}

/// A [`CoreLoad`](super::CoreLoad) in one window.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is as in a run")]
pub struct WindowCore {
    pub name: String,
    pub busy_ns: u64,
    pub idle_ns: u64,
    pub unknown_ns: u64,
}

/// The [`SpanStatistics`](super::SpanStatistics) of one window.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is as in a run")]
pub struct WindowSpan {
    pub name: String,
    pub count: u64,
    pub total_ns: u64,
    pub min_ns: u64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
}
