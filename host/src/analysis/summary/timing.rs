//! Periods, latencies and response times, and the worst instances.

use crate::analysis::statistics::{Moments, Statistics};
use crate::trace::subject::SubjectKind;
use crate::trace::text::{matches, with_id};
use serde::Serialize;

/// How regularly and how promptly one span, task or interrupt ran.
///
/// An activation of a task lasts from its wake-up until it blocks on anything but a mutex, or
/// until its poll ends. If it records the cycles of its loop, each is one activation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timing {
    /// As in `spans` or `contexts`.
    pub name: String,
    /// A span, or its context's kind.
    pub kind: SubjectKind,
    /// As in `contexts`.
    pub id: Option<u64>,
    /// As in `contexts`; 1 for a span.
    pub tasks: u32,
    /// Where a task or an interrupt last ran.
    pub core: Option<String>,
    /// As in `contexts`.
    pub priority: Option<u8>,
    /// From one beginning or wake-up to the next.
    pub period: Option<Spread>,
    /// The longest time with no beginning or wake-up that is not in `period`, as at the end of a run.
    pub unfinished_period_ns: u64,
    /// The longest period less the shortest.
    pub jitter_ns: Option<u64>,
    /// From being woken to running.
    pub latency: Option<Distribution>,
    /// From the beginning or the wake-up to the end.
    pub response: Option<Distribution>,
    /// The part of the response time in which it ran.
    pub execution: Option<Spread>,
    /// The most that an incomplete instance is known to have run.
    pub unfinished_execution_ns: u64,
    /// Periods through a sleep in which the clock stood still. They are not in `period`.
    pub unmeasured_periods: u64,
    /// The same for instances, which count as incomplete.
    pub unmeasured_instances: u64,
    /// How far a response time may be off, if a paired clock's reference measured a sleep in one.
    pub uncertainty_ns: u64,
    /// The same for a period. The jitter may be off by twice that.
    pub period_uncertainty_ns: u64,
    /// The cycles of its loop that ended late.
    pub missed_cycles: u64,
    /// Each time that it was blocked on a mutex.
    pub mutex_wait: Option<Spread>,
    /// The most that an incomplete wait for a mutex is known to have lasted.
    pub unfinished_mutex_wait_ns: u64,
    /// With [`Options::explain`](crate::Options::explain): the three longest instances. Only the first may be incomplete.
    pub worst: Vec<Instance>,
    /// How much longer than is known an unfinished instance may have taken. `None` if nothing bounds that.
    #[serde(skip)]
    pub(crate) unseen_ns: Option<u64>,
    /// The same for the unfinished period.
    #[serde(skip)]
    pub(crate) unseen_period_ns: Option<u64>,
    /// Whether a task also ran after wake-ups that its source does not tell of.
    #[serde(skip)]
    pub(crate) has_untold_instances: bool,
    #[serde(skip)]
    pub(crate) is_regular: bool,
    /// The id of the context in which a span last began.
    #[serde(skip)]
    pub(crate) last_context: Option<u32>,
    /// A span's name id, or a context's id.
    #[serde(skip)]
    pub(crate) index: u32,
    /// How many events were recorded inside a span's complete instances.
    #[serde(skip)]
    pub(crate) events: u64,
    #[serde(skip)]
    pub(crate) net: Moments,
    /// The execution time less the spans inside.
    #[serde(skip)]
    pub(crate) own: Moments,
}

impl Timing {
    /// Whether `pattern` matches its name or, for a task, its name with its id.
    pub(crate) fn is_called(&self, pattern: &str) -> bool {
        let id = self.id.filter(|_| self.kind == SubjectKind::Task && pattern.contains('#'));
        matches(pattern, &self.name)
            || id.is_some_and(|id| matches(pattern, &with_id(&self.name, id)))
    }
}

/// One span or activation, and where its time went.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Instance {
    /// Counted from the start of the run.
    pub start_ns: i64,
    /// Its wall time.
    pub duration_ns: u64,
    /// False if it was cut off, and so took at least that long.
    pub complete: bool,
    /// The name of the core.
    pub core: String,
    /// The name of the task or interrupt.
    pub context: String,
    /// The `--from` that opens this moment.
    pub from: String,
    /// The `--to` that goes with it.
    pub to: String,
    /// They add up to `duration_ns` exactly.
    pub parts: Vec<Part>,
    /// Where the samples in its own code fell, the most first.
    pub functions: Vec<OwnFunction>,
    /// The model's number for its context.
    #[serde(skip)]
    pub(crate) context_index: u32,
}

/// The samples of one function, in an instance's own code.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OwnFunction {
    /// As in the run's `profile`.
    pub name: String,
    /// `file:line` of its most sampled line.
    pub source: Option<String>,
    /// How many there are.
    pub samples: u64,
}

/// A share of an instance's time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Part {
    /// Where the time went.
    pub kind: PartKind,
    /// For a child: the span's name, or empty for spans that cross an edge of the instance. For time off the core:
    /// the task or interrupt that ran instead. For a wait: what it was blocked on, if that is known.
    pub name: String,
    /// The length of this part. For a child span, that leaves out the time in which the span was preempted.
    pub ns: u64,
    /// How many spans or stretches it is made of.
    pub count: u64,
    /// For a wait, what ended it. `None` if nothing did, or that is not known.
    pub ended_by: Option<WakerKind>,
    /// The name of that task or interrupt.
    pub waker: Option<String>,
    /// If a task ended it: where that task's time went meanwhile, in the order in which each part began.
    /// They add up to `ns` exactly. If a gap hides what ended it, the only one says that.
    pub chain: Vec<Part>,
}

impl Part {
    pub(crate) fn new(kind: PartKind, name: &str, ns: u64, count: u64) -> Self {
        Self { kind, name: name.into(), ns, count, ended_by: None, waker: None, chain: Vec::new() }
    }
}

/// What ends a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WakerKind {
    /// Another task.
    Task,
    /// An interrupt's handler.
    Interrupt,
    /// The wait was a delay, or its time ran out.
    Timeout,
}

/// Where a share of an instance's or a stage's time went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PartKind {
    /// Its own code.
    Own,
    /// A span inside it.
    Child,
    /// A task or an interrupt that took its core.
    Preempted,
    /// It was blocked or spun for a lock, or it was off its core and nothing is known to have kept it off.
    Waiting,
    /// A stage inside another.
    Stage,
    /// The spans and stages of a stage that are too many to list, or what a chain did not follow.
    Rest,
    /// What no span of a stage covers.
    Outside,
    /// A task or an interrupt that ran after the instance's task was woken, and before that task got the core. An
    /// empty name means that none did.
    Behind,
    /// Events are missing, so the chain ends here.
    Gap,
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
