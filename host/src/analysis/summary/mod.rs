//! The result of decoding, as `--format json` writes it. Times are integer nanoseconds.

mod boot;
mod crash;
mod findings;
mod kernel;
mod profile;
mod resources;
mod timing;
mod waits;
mod windows;

pub use boot::{Accumulated, Boot, Certainty, Silence, Stage};
pub use crash::{Crash, LastEvent, OpenSpans};
pub(crate) use findings::FINDING_CODES;
pub use findings::{BlindSpot, Finding};
pub use kernel::{FirmwareTrap, InterruptsOff, Trap};
pub use profile::Function;
pub(crate) use profile::{Flame, share_error};
pub use resources::{
    Counter, Heap, HeapUse, Lock, LockCaller, LockInstance, LockUsage, LockWaiter, Queue,
    QueueRoute, QueueUser, Stack,
};
pub use timing::{Distribution, Instance, OwnFunction, Part, PartKind, Spread, Timing, WakerKind};
pub use waits::{Await, State, TaskAtEnd, WakeUpCause, Waking};
pub use windows::{WindowCore, WindowFigures, WindowMeasure, WindowSpan, Windows};

use super::statistics::Moments;
use super::strip::Strip;
use crate::trace::class::Class;
use crate::trace::subject::SubjectKind;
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
    /// The kind and the name of everything that the firmware is known to have, whether or not it ran.
    #[serde(skip)]
    pub(crate) declared: Vec<(SubjectKind, String)>,
}

/// One boot.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// What is wrong with it and then what is worth a look, each with the worst first.
    pub findings: Vec<Finding>,
    /// The findings that it could not have shown.
    pub blind_spots: Vec<BlindSpot>,
    /// The classes of event that the firmware had switched off, for all of the run or a part.
    pub classes_off: Vec<Class>,
    /// Its first fault or panic.
    pub fault: Option<Crash>,
    /// Where its rings were, if it comes from memory: `offset 0x1a0` or `address 0x20000000`.
    pub found_at: Vec<String>,
    /// When a flight recorder's trigger was pulled.
    pub trigger_ns: Option<i64>,
    /// Where the window begins, counted from the start of the run.
    pub start_ns: i64,
    /// The format, if the trace is another tool's.
    pub imported: Option<&'static str>,
    /// For such a trace, its own time at the start of the run.
    pub origin_ns: Option<i64>,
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
    /// The time in which any of those spans was open, on any core.
    pub covered_ns: u64,
    /// `None` if the cost of an event is not known.
    pub overhead: Option<Overhead>,
    /// With [`Options::window_ns`](crate::Options::window_ns).
    pub windows: Option<Windows>,
    /// For each interrupt and task that was activated, and then for each span.
    pub timing: Vec<Timing>,
    /// Who woke whom, the most often first.
    pub wakers: Vec<Waking>,
    /// What woke the cores from sleep, the most often first. Empty if the clock stops in sleep.
    pub wake_ups: Vec<WakeUpCause>,
    /// Each task at the end of the window, those that may be in trouble first.
    pub at_end: Vec<TaskAtEnd>,
    /// What is needed to fill in `awaits`, if the Embassy tasks in `at_end` have none.
    pub awaits_need: Option<&'static str>,
    /// Whether a user is likely to ask for `at_end`: the run was cut short, by the window or otherwise.
    #[serde(skip)]
    pub(crate) is_cut_short: bool,
    /// The wake-ups that `wakers` had no room for.
    #[serde(skip)]
    pub(crate) wakings_left_out: u64,
    /// The most time in the kernel first.
    pub system_calls: Vec<Trap>,
    /// In the same order.
    pub exceptions: Vec<Trap>,
    /// The longest `max_ns` first.
    pub interrupts_off: Vec<InterruptsOff>,
    /// The largest total first.
    pub firmware: Vec<FirmwareTrap>,
    /// The wrapped SPI and I2C buses, by name.
    pub buses: Vec<BusLoad>,
    /// By the effect's name.
    pub flows: Vec<FlowStatistics>,
    /// The longest total wait first.
    pub locks: Vec<Lock>,
    /// Those with failed sends first, and then the busiest.
    pub queues: Vec<Queue>,
    /// By name.
    pub counters: Vec<Counter>,
    /// `None` if nothing was allocated.
    pub heap: Option<Heap>,
    /// The fullest first.
    pub stacks: Vec<Stack>,
    /// How many samples there are.
    pub samples: u64,
    /// The most own samples first.
    pub profile: Vec<Function>,
    #[serde(skip)]
    pub(crate) flames: Vec<Flame>,
    /// The boot waterfall, in the order of their starts.
    pub stages: Vec<Stage>,
    /// `None` if there is no stage.
    pub boot: Option<Boot>,
    /// How many lines of text shared the link.
    pub console_lines: u64,
    /// The last of those lines.
    pub console: Vec<String>,
    #[serde(skip)]
    pub(crate) identity: Option<u32>,
    /// How often the devices that were merged into this run restarted.
    #[serde(skip)]
    pub(crate) restarts: u64,
    /// If the cores' counters disagree: for how long one may have run before or after its events.
    #[serde(skip)]
    pub(crate) unseen_ns: u64,
    #[serde(skip)]
    pub(crate) is_c: bool,
    #[serde(skip)]
    pub(crate) has_too_many_flows: bool,
    /// What an analysis gave up on, because there was too much of it.
    #[serde(skip)]
    pub(crate) left_out: Vec<String>,
    /// Whether any span's name was given at run time.
    #[serde(skip)]
    pub(crate) has_run_time_spans: bool,
}

impl Run {
    /// Whether it ends in a crash, a deadlock or a hang.
    pub(crate) fn is_stalled(&self) -> bool {
        let is_stall = |code| ["fault", "deadlock", "stuck", "stopped", "hung"].contains(&code);
        self.findings.iter().any(|finding| is_stall(finding.code))
            || self.at_end.iter().any(|task| task.has_lost_waker)
    }

    /// Whether the run tells user mode from kernel mode, for all of its length.
    pub(crate) fn tells_modes(&self) -> bool {
        self.cores.iter().any(|core| core.user_ns > 0) && !self.classes_off.contains(&Class::Traps)
    }

    /// The longest time for which any one core is known to have been busy or idle.
    pub(crate) fn known_ns(&self) -> u64 {
        self.cores.iter().map(|core| core.busy_ns + core.idle_ns).max().unwrap_or(0)
    }

    pub(crate) fn note_blind_spot(&mut self, code: &'static str, reason: String) {
        self.blind_spots.push(BlindSpot { code, reason });
    }
}

/// Events that are missing, by cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Loss {
    /// The ring was full, or they were abandoned.
    pub dropped: u64,
    /// The part of `dropped` whose writers were starved or killed in mid-record.
    pub abandoned: u64,
    /// They happened on a core that has no ring.
    pub ringless: u64,
    /// A flight recorder wrote newer events over them.
    pub overwritten: u64,
    /// They were sent but did not arrive, or were sent before the capture began.
    pub in_transit: u64,
    /// Frames that failed their check. Their events are part of `in_transit`.
    pub damaged_frames: u64,
    /// The places where events are missing, whether or not their number is known.
    pub gaps: u64,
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
    /// Why the recorder chose it, if it had a choice.
    pub reason: Option<String>,
    /// What one reading of it took when the recorder started, if it is fine enough to tell.
    pub reading_ns: Option<f64>,
    /// How far the times of two cores may be apart, or of one from its reference, if clock pairs aligned them.
    pub uncertainty_ns: Option<u64>,
    /// How far a time that lasted through a sleep may be off. 0 unless a reference measured the sleeps.
    pub sleep_uncertainty_ns: u64,
}

impl Clock {
    /// How far any time may be off because the counter is coarse. Up to a microsecond, that is not counted.
    pub(crate) fn coarseness_ns(&self) -> f64 {
        Some(1e9 / self.hz).filter(|&tick| tick > 1000.0 && tick.is_finite()).unwrap_or(0.0)
    }
}

/// Busy, idle and unknown add up to the run's duration exactly.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CoreLoad {
    /// Such as `core 0`.
    pub name: String,
    /// In a task or an interrupt.
    pub busy_ns: u64,
    /// The part of that which is known to have been in user mode.
    pub user_ns: u64,
    /// The part that firmware beneath the kernel took. Emulated reads of a counter are not in it.
    pub firmware_ns: u64,
    /// Idle, with no interrupt running.
    pub idle_ns: u64,
    /// In a gap, or outside what the capture holds of this core.
    pub unknown_ns: u64,
    /// The first and the last time at which it is known what the core did.
    pub covers_ns: Option<[i64; 2]>,
    /// How often it woke from sleep. `None` if it never idled, or the clock stops in sleep.
    pub wake_ups: Option<u64>,
    /// How often the core idled. With a coarse clock, each of those times may be off by a tick.
    #[serde(skip)]
    pub(crate) idle_stretches: u64,
    #[serde(skip)]
    pub(crate) idle_strip: Strip,
    #[serde(skip)]
    pub(crate) unknown_strip: Strip,
}

impl CoreLoad {
    /// Its load in each tenth of what the capture holds of it, in millionths. Their spread is the load's noise.
    pub(crate) fn loads_by_tenth(&self) -> Moments {
        let [begin, end] = self.covers_ns.unwrap_or_default();
        let [idle, unknown] =
            [&self.idle_strip, &self.unknown_strip].map(|own| own.shares(begin, end, 10));
        let mut loads = Moments::default();
        for (idle, unknown) in idle.into_iter().zip(unknown).filter(|(_, unknown)| *unknown < 0.5) {
            loads.add(((1.0 - idle / (1.0 - unknown)) * 1e6) as u64);
        }
        loads
    }
}

/// The time that one task or interrupt had on one core.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContextLoad {
    /// Code outside any task is `main`.
    pub name: String,
    /// The task's id or the interrupt's number, which tells those of one name apart.
    pub id: Option<u64>,
    /// How many tasks have had this id and this name, one after the other.
    pub tasks: u32,
    /// Any but a span.
    pub kind: SubjectKind,
    /// Its latest own priority, if the firmware gave one.
    pub priority: Option<u8>,
    /// The name of the core.
    pub core: String,
    /// Without the time of what preempted it.
    pub run_ns: u64,
    /// The part of that which is known to have been in user mode.
    pub user_ns: u64,
    /// For a thread, whose `run_ns` is not known and reads 0: how long it lived and was not idle.
    pub wall_ns: Option<u64>,
    /// The model's number for it.
    #[serde(skip)]
    pub(crate) index: u32,
    /// When the context ran, on all cores together. Only one of a context's rows has this, and the others' are empty.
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
    /// Instances that a gap, their task's end, the capture's edge or the window's edge cut.
    pub incomplete: u64,
    /// The longest of those lasted at least so long.
    pub longest_incomplete_ns: u64,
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
    /// The estimated part of `total_ns` that recording took.
    pub overhead_ns: Option<u64>,
    /// The hardware counters that the firmware selected.
    pub counters: Vec<HardwareCount>,
    /// Instructions a cycle, if both were counted.
    pub ipc: Option<f64>,
    /// Whether they are system calls or exceptions, which have tables of their own.
    #[serde(skip)]
    pub(crate) is_trap: bool,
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

/// An estimate of what recording cost. Events with values cost more, and the drain is not in it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overhead {
    /// As `measure_overhead!` measured it, or as it was given.
    pub event_ns: f64,
    /// Of all cores' known time, from 0 to 1.
    pub share: f64,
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
    /// `busy_ns` as a share, from 0 to 1, of the time that is known.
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
    /// The longest that a cause is known to have gone without its effect.
    pub unanswered_ns: u64,
    /// Flows that are left out of the latencies, since no single clock saw both ends and all the time between.
    pub unmeasured: u64,
    /// How far each latency may be off, where different counters saw its ends.
    pub uncertainty_ns: u64,
    /// The beginning and the end of the longest.
    pub worst_ns: Option<[i64; 2]>,
    /// Whether one was never answered, and the clocks do not say for how long.
    #[serde(skip)]
    pub(crate) is_unbounded: bool,
}
