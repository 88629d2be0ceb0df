//! The result of decoding, as `--format json` writes it. Times are integer nanoseconds.

use super::statistics::{Moments, Statistics};
use super::strip::Strip;
use crate::trace::warning::Warning;
use serde::Serialize;

/// All that a capture holds, in figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of this layout. Fields are added without changing it.
    pub schema: u32,
    /// One for each boot.
    pub runs: Vec<Run>,
    /// The gravest first.
    pub warnings: Vec<Warning>,
    /// Whether loss, damage or a dead clock leaves the figures in doubt.
    pub inconclusive: bool,
}

/// One boot.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// Its first fault or panic.
    pub fault: Option<Crash>,
    /// Where its rings were, if it comes from memory: `offset 0x1a0` or `address 0x20000000`.
    pub found_at: Vec<String>,
    /// When a flight recorder's trigger was pulled.
    pub trigger_ns: Option<i64>,
    /// Where the window begins, counted from the start of the run.
    pub start_ns: i64,
    /// The length of the window.
    pub duration_ns: u64,
    /// The events decoded in the window.
    pub events: u64,
    /// Whether the final counts arrived. If not, each figure of `loss` is a lower bound.
    pub closed: bool,
    /// Over the whole run, whatever the window.
    pub loss: Loss,
    /// `None` if the input does not say, or there are several devices.
    pub clock: Option<Clock>,
    /// For live devices that were aligned by arrival time: the most by which one's delay varied.
    /// A link's constant delay cannot be seen, and is not in it.
    pub device_uncertainty_ns: Option<u64>,
    /// In the order of their numbers.
    pub cores: Vec<CoreLoad>,
    /// The longest-running first.
    pub contexts: Vec<ContextLoad>,
    /// The largest total first.
    pub spans: Vec<SpanStatistics>,
    /// For each interrupt and task that was activated, and then for each span.
    pub timing: Vec<Timing>,
    /// The wrapped SPI and I2C buses, by name.
    pub buses: Vec<BusLoad>,
    /// By the effect's name.
    pub flows: Vec<FlowStatistics>,
    /// The boot waterfall, in the order of their starts.
    pub stages: Vec<Stage>,
    /// How many lines of text shared the link.
    pub console_lines: u64,
    /// The last of those lines.
    pub console: Vec<String>,
}

/// Events that are missing, by cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Loss {
    /// The ring was full.
    pub dropped: u64,
    /// A flight recorder wrote newer events over them.
    pub overwritten: u64,
    /// They were sent but did not arrive, or were sent before the capture began.
    pub in_transit: u64,
    /// Frames that failed their check. Their events are part of `in_transit`.
    pub damaged_frames: u64,
}

/// The counter that stamped the events.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Clock {
    /// What the firmware calls it.
    pub name: String,
    /// Its latest rate.
    pub hz: f64,
    /// After how many ticks it wraps; `None` for 2^64.
    pub period: Option<u64>,
    /// Why a hosted program chose it.
    pub reason: Option<String>,
    /// How far the times of two cores may be apart, or of one from its reference, if clock pairs aligned them.
    pub uncertainty_ns: Option<u64>,
}

/// Busy, idle and unknown add up to the run's duration exactly.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CoreLoad {
    /// Such as `core 0`.
    pub name: String,
    /// In a task or an interrupt.
    pub busy_ns: u64,
    /// Idle, with no interrupt running.
    pub idle_ns: u64,
    /// In a gap, or outside what the capture holds of this core.
    pub unknown_ns: u64,
    /// The first and the last time at which it is known what the core did.
    pub covers_ns: Option<[i64; 2]>,
    #[serde(skip)]
    pub(crate) idle_strip: Strip,
    #[serde(skip)]
    pub(crate) unknown_strip: Strip,
}

/// The time that one task or interrupt had on one core.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContextLoad {
    /// Code outside any task is `main`.
    pub name: String,
    /// `task`, `interrupt`, `thread`, or `unknown` for one whose entry was not recorded.
    pub kind: &'static str,
    /// Its latest own priority, if the firmware gave one.
    pub priority: Option<u8>,
    /// The name of the core.
    pub core: String,
    /// Without the time of what preempted it.
    pub run_ns: u64,
    /// For a thread, whose `run_ns` is not known and reads 0: how long it lived and was not idle.
    pub wall_ns: Option<u64>,
    #[serde(skip)]
    pub(crate) strip: Strip,
}

/// All spans of one name. Only complete ones are in the times, which are 0 if there is none.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SpanStatistics {
    /// As in the source.
    pub name: String,
    /// Complete instances.
    pub count: u64,
    /// Instances that a gap, the capture's edge or the window's edge cut.
    pub incomplete: u64,
    /// Summed wall time.
    pub total_ns: u64,
    /// `net_ns`, less the spans inside.
    pub self_ns: u64,
    /// `total_ns`, less the time in which the span's context was preempted, blocked or idle.
    pub net_ns: u64,
    /// The shortest wall time.
    pub min_ns: u64,
    /// The median by nearest rank, to within 0.05%.
    pub p50_ns: u64,
    /// The 99th percentile by nearest rank, to within 0.05%.
    pub p99_ns: u64,
    /// The longest wall time.
    pub max_ns: u64,
    /// The hardware counters that the firmware selected.
    pub counters: Vec<HardwareCount>,
    /// Instructions a cycle, if both were counted.
    pub ipc: Option<f64>,
}

impl SpanStatistics {
    /// In the order of every table's columns.
    pub(crate) fn times(&self) -> [u64; 7] {
        [
            self.total_ns,
            self.self_ns,
            self.net_ns,
            self.min_ns,
            self.p50_ns,
            self.p99_ns,
            self.max_ns,
        ]
    }
}

/// How regularly and how promptly one span, task or interrupt ran.
///
/// An activation of a task lasts from its wake-up until it blocks on anything but a mutex, or
/// until its poll ends.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timing {
    /// As in `spans` or `contexts`.
    pub name: String,
    /// `span`, or a context's kind.
    pub kind: &'static str,
    /// Where a task or an interrupt last ran.
    pub core: Option<String>,
    /// As in `contexts`.
    pub priority: Option<u8>,
    /// From one beginning or wake-up to the next.
    pub period: Option<Spread>,
    /// The longest period less the shortest.
    pub jitter_ns: Option<u64>,
    /// From being woken to running.
    pub latency: Option<Distribution>,
    /// From the beginning or the wake-up to the end.
    pub response: Option<Distribution>,
    /// The part of the response time in which it ran.
    pub execution: Option<Spread>,
    /// Each time that it was blocked on a mutex.
    pub mutex_wait: Option<Spread>,
    #[serde(skip)]
    pub(crate) execution_moments: Moments,
}

/// A set of durations. Only the mean is rounded.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is what its name says")]
pub struct Spread {
    pub count: u64,
    pub min_ns: u64,
    pub mean_ns: u64,
    pub max_ns: u64,
}

/// A [`Spread`] with percentiles, which are by nearest rank and to within 0.05%.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is what its name says")]
pub struct Distribution {
    pub count: u64,
    pub min_ns: u64,
    pub mean_ns: u64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    /// The most that an incomplete instance is known to have taken. It is in no other figure.
    pub unfinished_ns: u64,
    #[serde(skip)]
    pub(crate) statistics: Statistics,
}

/// The use of one bus.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BusLoad {
    /// As its wrapper was named.
    pub name: String,
    /// Complete ones.
    pub transactions: u64,
    /// Those of them that failed.
    pub errors: u64,
    /// In those that did not fail.
    pub bytes: u64,
    /// The time in which any transaction was under way.
    pub busy_ns: u64,
    /// That, as a share from 0 to 1 of the time that is known.
    pub utilisation: f64,
}

/// What one hardware counter gained during the spans of one name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HardwareCount {
    /// Such as `cycles`.
    pub name: String,
    /// How many complete spans it was read for.
    pub spans: u64,
    /// `None` if it is not available.
    pub total: Option<u64>,
}

/// The latencies from causes to the effects of one name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlowStatistics {
    /// The effect's.
    pub name: String,
    /// Flows with both ends in the window.
    pub count: u64,
    /// An effect that seems to precede its cause counts as 0.
    pub min_ns: u64,
    /// The median.
    pub p50_ns: u64,
    /// The longest.
    pub max_ns: u64,
    /// The most by which an effect seems to precede its cause.
    pub early_ns: u64,
}

/// One stage of a boot, on one core.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// As the firmware gave it.
    pub name: String,
    /// The name of the core.
    pub core: String,
    /// Counted from the start of the run.
    pub start_ns: i64,
    /// Until its end, the core's next stage, or the end of the window.
    pub duration_ns: u64,
    /// Since the core's stage before it ended, or the run started.
    pub gap_before_ns: u64,
    /// False if its end was not seen, or events were lost during it.
    pub complete: bool,
}

/// A fault or a panic, and what was going on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Crash {
    /// Counted from the start of the run.
    pub ts_ns: i64,
    /// The name of the core.
    pub core: String,
    /// The task or interrupt that was running.
    pub context: String,
    /// In words. For a panic, `panic: ` and its message.
    pub cause: String,
    /// The program counter; `None` for a panic.
    pub pc: Option<u64>,
    /// The address that was accessed, or RISC-V's `mtval`.
    pub address: Option<u64>,
    /// From the ELF.
    pub function: Option<String>,
    /// From the ELF's debug information, or from the panic.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// The spans whose beginning is in the capture.
    pub open_spans: Vec<OpenSpans>,
    /// The oldest first.
    pub last_events: Vec<LastEvent>,
}

/// The spans that were open in one context.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OpenSpans {
    /// The name of the core on which it last ran.
    pub core: String,
    /// The name of the task or interrupt.
    pub context: String,
    /// The outermost first.
    pub spans: Vec<String>,
}

/// One of the events just before a fault.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LastEvent {
    /// Counted from the start of the run.
    pub ts_ns: i64,
    /// The name of the core.
    pub core: String,
    /// The name of the task or interrupt.
    pub context: String,
    /// As in `jsonl`.
    pub kind: &'static str,
    /// Its name and its values.
    pub text: String,
}
