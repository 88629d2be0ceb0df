//! The event type that every reader produces and the model consumes. Nothing here depends on an input format.
//!
//! Events are moved and copied by the million, so an `Event` must stay small: large payloads are boxed, and names are
//! indices into the catalog.

use super::args::Args;
use super::catalog::{CoreId, FrameId, NameId, SiteId};
use super::class::Class;
use super::facts::RunFacts;
use serde::{Deserialize, Serialize};

/// Nanoseconds since the run started.
pub(crate) type Nanos = i64;

/// The largest time, about 73 years. Times are clamped to it so that their sums and differences cannot overflow.
pub(crate) const LATEST: Nanos = (1 << 61) - 1;

#[inline(always)]
pub(crate) fn limited(nanos: i128) -> Nanos {
    nanos.clamp((-LATEST).into(), LATEST.into()) as Nanos
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Event {
    pub(crate) time: Nanos,
    pub(crate) core: CoreId,
    pub(crate) kind: Kind,
    pub(crate) args: Args,
}

const _: () = assert!(size_of::<Event>() <= 56);

impl Event {
    pub(crate) fn new(time: Nanos, core: CoreId, kind: Kind) -> Self {
        Self { time, core, kind, args: Args::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(clippy::box_collection, reason = "a thin pointer keeps every event small")]
// With `repr(u8)` the tag is a byte of its own, which is quicker to match. It also keeps fields in their written
// order, so put a variant's small fields first, or padding makes every event larger.
#[repr(u8)]
pub(crate) enum Kind {
    Begin(SiteId),
    End(SiteId),
    /// The span is that of a future, which now yields. The number pairs this event with its `Resume`.
    Suspend(SiteId, u64),
    Resume(SiteId, u64),
    Instant(SiteId),
    Counter(SiteId),
    /// An interrupt's handler begins. `depth` is the number of handlers that are running, including this one.
    Enter {
        interrupt: Interrupt,
        depth: u8,
        priority: Option<u8>,
    },
    /// The task runs on top of what was running, until an `Exit`.
    TaskEnter {
        task: u64,
        depth: u8,
    },
    Exit {
        depth: u8,
    },
    Idle(bool),
    /// The scheduler switches to `task`. Unless `is_now`, the switch takes effect when the running handlers have
    /// ended.
    TaskSwitch {
        task: u64,
        is_now: bool,
    },
    TaskReady(u64),
    /// The running task blocks. The number is the id of the object that it waits on, or 0 if there is none.
    TaskWait(Reason, u64, TimeLimit),
    /// Gives the true reason and object of the running task's next wait. If the task next blocks for a notification,
    /// that wait is reported with this reason and object instead.
    AnnouncedWait(Reason, u64),
    TaskNotify(u64),
    /// The running task begins or ends one round of its loop.
    Cycle(CycleEdge),
    /// How many bytes of a task's stack are unused. `left` is `None` if the stack cannot be watched, and `size` is 0
    /// if it is not known.
    StackLeft {
        size: u32,
        left: Option<u32>,
        task: u64,
    },
    TaskStop {
        task: u64,
        is_end: bool,
    },
    TaskPriority {
        task: u64,
        priority: u8,
        is_inherited: bool,
    },
    Queue {
        is_send: bool,
        level: Option<u32>,
        queue: u64,
    },
    Mutex {
        mutex: u64,
        is_lock: bool,
    },
    Spin(SpinStep, u64),
    Object(ObjectChange, u64),
    /// A software timer's callback begins or ends. `read::relabel` turns this into a span with the timer's name.
    TimerCallback {
        timer: u64,
        is_begin: bool,
    },
    /// A heap allocation. An `address` of 0 means that it failed.
    Allocate {
        caller: Option<FrameId>,
        address: u64,
        size: u64,
    },
    Free(u64),
    Sample {
        /// Whether the innermost handler is the sampler's own. The sample then belongs to the context that this
        /// handler interrupted.
        is_in_sampler: bool,
        /// Whether the sample fell due while interrupts were masked. `frame` is then the caller that masked them.
        is_late: bool,
        frame: FrameId,
        pc: u64,
    },
    /// A sample of the program counter in the running task's user program. `read::relabel` looks the address up in
    /// that program's ELF, and turns the event into a `Sample`.
    UserSample(u64),
    /// The running task goes to user mode, or leaves it.
    UserMode(bool),
    /// The core masks its interrupts. The frame is the code that asked for it.
    InterruptsOff(FrameId),
    /// The core unmasks its interrupts. With `is_exact`, a trap returns to `address` and unmasks them exactly there.
    /// Otherwise `address` is only near the instruction that does it.
    InterruptsOn {
        address: u64,
        is_exact: bool,
    },
    /// The code that takes the running context's next lock.
    LockCaller(FrameId),
    /// The running context acts for this task: its next mutex lock, queue operation or timeout is credited to the
    /// task.
    OnBehalf(u64),
    /// Like `TaskReady`, for a task that runs as an interrupt handler and has a name but no id.
    NamedTaskReady(NameId),
    /// Firmware beneath the kernel has emulated `count` reads of a counter since its last such event.
    EmulatedReads {
        count: u32,
        nanos: u64,
    },
    StageBegin(Box<NewStage>),
    StageEnd,
    Log(Box<String>),
    Fault(Box<Fault>),
    Trigger,
    /// A record of a later release of the recorder. It is counted, and otherwise skipped.
    Unknown,

    // The remaining kinds describe the trace itself. They do not count as events of the target.
    /// What the core is running at this time. It ends a gap.
    State {
        task: u64,
        depth: u8,
        idle: bool,
        phase: Phase,
    },
    /// From here to the next `State`, events are missing.
    Gap {
        cause: GapCause,
        events: u64,
    },
    /// The running task leaves the core, and no other task takes its place.
    TaskLeave,
    /// The running task is about to leave the core, and the input does not say whether it blocks or is preempted.
    TaskMayBlock,
    /// The task is about to run, so its wait is over. The input does not say when the task was woken.
    TaskWasWoken(u64),
    /// The context that runs on this core now is the waker of the task's next `TaskReady`, which may come on any
    /// core. With `is_hidden`, the true waker may be a handler that is not traced, so no waker is named.
    TaskWaking {
        is_hidden: bool,
        task: u64,
    },
    /// From here on, the core records this class of event, or no longer does.
    ClassSwitched {
        class: Class,
        is_on: bool,
    },
    /// Gives the kind of an object whose creation is not in the capture, because it is static or was made earlier.
    ObjectIs(u64, ObjectKind),
    /// Ends, as incomplete, an open span whose end is missing from the input. Otherwise it would stay open until the
    /// end of the run.
    Cut(SiteId),
    /// The firmware begins to close the run, and may do nothing else meanwhile.
    Flush,
    /// The core does nothing more until the run ends.
    Close,
    /// Names a task. `is_repeat` marks a copy that is sent again for a host that attached late, so the event's time
    /// is not when the task got the name.
    TaskName {
        task: u64,
        name: NameId,
        is_repeat: bool,
    },
    /// Names the program that the task runs in user mode. `is_repeat` is as in `TaskName`.
    ImageName {
        task: u64,
        name: NameId,
        is_repeat: bool,
    },
    InterruptName(Number, NameId),
    ObjectName {
        object: u64,
        name: NameId,
        is_repeat: bool,
    },
    /// The static variable in which an object lies. It serves as the object's name if the firmware gives none.
    ObjectSymbol(u64, NameId),
    /// A line of text that shared the link. It has no time or core of its own.
    Console {
        line: Box<String>,
        /// If false, the line has no time of its own, and the event's time only keeps it in order.
        is_timed: bool,
    },
    /// Describes the event's core. It has no time. Where the reader can, it sends this before the events of any core.
    Introduction(Traits),
    #[serde(skip)]
    RunEnd(Box<RunFacts>),
}

impl Kind {
    pub(crate) fn site(&self) -> Option<SiteId> {
        use Kind::*;
        match *self {
            Begin(site)
            | End(site)
            | Suspend(site, _)
            | Resume(site, _)
            | Instant(site)
            | Counter(site) => Some(site),
            _ => None,
        }
    }

    /// The id of the task that the event refers to.
    pub(crate) fn task(&self) -> Option<u64> {
        use Kind::*;
        match *self {
            TaskEnter { task, .. }
            | TaskSwitch { task, .. }
            | TaskReady(task)
            | TaskNotify(task)
            | TaskStop { task, .. }
            | TaskPriority { task, .. }
            | StackLeft { task, .. } => Some(task),
            _ => None,
        }
    }

    /// The id of the queue, lock or other object that the event refers to.
    #[inline]
    pub(crate) fn object(&self) -> Option<u64> {
        use Kind::*;
        match *self {
            TaskWait(_, object, _) | AnnouncedWait(_, object) => (object != 0).then_some(object),
            Queue { queue: object, .. }
            | Mutex { mutex: object, .. }
            | Spin(_, object)
            | Object(_, object)
            | TimerCallback { timer: object, .. } => Some(object),
            _ => None,
        }
    }

    /// Whether the target counts this kind as an event, unlike names, gaps and other facts about the trace.
    #[inline]
    pub(crate) fn is_counted(&self) -> bool {
        self.topic() != Topics::UNCOUNTED
    }

    #[inline]
    pub(crate) fn topic(&self) -> Topics {
        use Kind::*;
        match self {
            Begin(_) => Topics::BEGINNING,
            Instant(_) => Topics::INSTANT,
            Counter(_) => Topics::COUNTER,
            End(_) => Topics::END,
            Suspend(..) | Resume(..) => Topics::OTHER,
            TimerCallback { .. } => Topics::TIMER,
            Enter { .. } | TaskEnter { .. } | Exit { .. } | Idle(_) => Topics::OTHER,
            OnBehalf(_) | NamedTaskReady(_) => Topics::OTHER,
            TaskNotify(_) | Cycle(_) | Log(_) | Unknown => Topics::OTHER,
            TaskSwitch { .. } | TaskReady(_) | TaskStop { .. } | TaskPriority { .. } => {
                Topics::TASK
            }
            TaskWait(..) | AnnouncedWait(..) => Topics::WAIT,
            Queue { .. } => Topics::QUEUE,
            Mutex { .. } | Spin(..) | LockCaller(_) => Topics::LOCK,
            UserMode(_) => Topics::OTHER,
            InterruptsOff(_) | InterruptsOn { .. } => Topics::MASKING,
            EmulatedReads { .. } => Topics::EMULATION,
            Object(..) => Topics::OBJECT,
            Allocate { .. } | Free(_) | StackLeft { .. } => Topics::MEMORY,
            Sample { .. } | UserSample(_) => Topics::SAMPLE,
            StageBegin(_) | StageEnd | Fault(_) | Trigger => Topics::MILESTONE,
            State { .. } | Gap { .. } | ClassSwitched { .. } | Flush | Close => Topics::UNCOUNTED,
            TaskLeave | TaskMayBlock | TaskWasWoken(_) | Cut(_) => Topics::UNCOUNTED,
            TaskName { .. } | InterruptName(..) | ObjectName { .. } | ObjectIs(..) => {
                Topics::UNCOUNTED
            }
            TaskWaking { .. } | ObjectSymbol(..) | ImageName { .. } => Topics::UNCOUNTED,
            Console { .. } | Introduction(_) | RunEnd(_) => Topics::UNCOUNTED,
        }
    }
}

/// A set of topics. Each event has one, so that an analysis can ask for only those that it needs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Topics(u32);

impl Topics {
    pub(crate) const BEGINNING: Self = Self(1);
    pub(crate) const INSTANT: Self = Self(1 << 1);
    pub(crate) const COUNTER: Self = Self(1 << 2);
    /// A switch, a wake-up or another change to a task.
    pub(crate) const TASK: Self = Self(1 << 3);
    pub(crate) const WAIT: Self = Self(1 << 4);
    pub(crate) const QUEUE: Self = Self(1 << 5);
    pub(crate) const LOCK: Self = Self(1 << 6);
    pub(crate) const OBJECT: Self = Self(1 << 7);
    /// The heap and the stacks.
    pub(crate) const MEMORY: Self = Self(1 << 8);
    pub(crate) const SAMPLE: Self = Self(1 << 9);
    /// A boot stage, a fault or a trigger.
    pub(crate) const MILESTONE: Self = Self(1 << 10);
    pub(crate) const TIMER: Self = Self(1 << 11);
    pub(crate) const OTHER: Self = Self(1 << 12);
    /// The kinds that describe the trace itself, and are not events of the target.
    pub(crate) const UNCOUNTED: Self = Self(1 << 13);
    pub(crate) const END: Self = Self(1 << 14);
    /// The model adds this to the topic of an event that may start or end a flow.
    pub(crate) const FLOW: Self = Self(1 << 15);
    pub(crate) const MASKING: Self = Self(1 << 16);
    pub(crate) const EMULATION: Self = Self(1 << 17);
    pub(crate) const TRACEPOINTS: Self =
        Self(Self::BEGINNING.0 | Self::END.0 | Self::INSTANT.0 | Self::COUNTER.0);

    #[inline]
    pub(crate) fn has_any_of(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Topics {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A boot stage that begins.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct NewStage {
    pub(crate) name: NameId,
    /// How many nanoseconds before the event's time the stage began.
    pub(crate) lead: Option<u64>,
    pub(crate) doubts: StageDoubts,
}

/// What is not known of a boot stage.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StageDoubts {
    pub(crate) length: Certainty,
    /// Whether the gap before the stage may be longer than the times say.
    pub(crate) follows_unknown_gap: bool,
    /// Whether the stage waits for a person, as a boot loader's prompt does.
    pub(crate) is_prompt: bool,
    /// Whether the stage comes after init. The boot's time ends at init, so such a stage does not count in it.
    pub(crate) is_after_init: bool,
}

/// How a reported duration relates to the true one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Certainty {
    /// One clock measured it.
    #[default]
    Exact,
    /// An estimate, from when lines arrived at the host, or from the times of the lines nearest its start and end.
    About,
    /// A lower bound, since the end was not seen.
    AtLeast,
    /// An upper bound, since something else may also have run in that time.
    AtMost,
}

/// What must be known of a core to read its events.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Traits {
    /// Whether the core has its own counter, which nothing aligns with those of the other cores.
    pub(crate) is_unaligned: bool,
    /// Whether the core's earliest events are missing.
    pub(crate) began_earlier: bool,
}

/// An interrupt's number, with the numbering scheme that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Number(pub(crate) Numbering, pub(crate) u16);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Numbering {
    Application,
    CortexM,
    RiscV,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Interrupt {
    Named(NameId),
    /// A handler that counts as a task. It has a name but no task id.
    Task(NameId),
    Numbered(Number),
    /// A trap that firmware beneath the kernel handles, by the name of its cause.
    Firmware(NameId),
    /// A handler is known to be running, but the event of its entry was lost.
    Unknown,
}

/// Why a task is blocked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Reason {
    Event,
    Delay,
    Receive,
    Send,
    Mutex,
    Notification,
    Suspended,
}

/// Whether a wait ends by itself if nothing else ends it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum TimeLimit {
    /// The hook does not say.
    #[default]
    Unknown,
    Present,
    Absent,
}

/// The start or the end of one round of a task's loop. Each number is a deadline in nanoseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum CycleEdge {
    Begin(u64),
    End,
    /// The kernel says that the cycle ended in time. The next cycle begins when the task wakes up.
    Met,
    /// The kernel says that the cycle ended late. The next cycle begins at once.
    Missed(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum SpinStep {
    Wait,
    Lock,
    Unlock,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ObjectChange {
    /// The object is created. The number is its capacity, or 0 if it has none.
    Made(ObjectKind, u32),
    Deleted,
    Reset,
    FailedSend,
    Timeout,
    Signalled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ObjectKind {
    Queue,
    Mutex,
    Semaphore,
    Spinlock,
    EventGroup,
    StreamBuffer,
    Timer,
    /// From a later release.
    Other,
}

impl ObjectKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Mutex => "mutex",
            Self::Semaphore => "semaphore",
            Self::Spinlock => "spinlock",
            Self::EventGroup => "event group",
            Self::StreamBuffer => "stream buffer",
            Self::Timer => "timer",
            Self::Other => "object",
        }
    }
}

/// Where a core is in its recording schedule, which may switch recording on and off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    #[default]
    Recording,
    WarmingUp,
    Paused,
    /// The core records, but the host cannot align its times with those of the other cores.
    Unplaced,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum GapCause {
    Dropped,
    InTransit,
    Stalled,
    Abandoned,
    /// Events contradict each other.
    MissingHook,
    Scheduled,
    /// The scheduler's events or the handlers' were switched on or off, so what was running is not known.
    ClassSwitched,
    /// Time passed whose length is not known, as when a core slept with its counter stopped and no reference clock
    /// timed the sleep.
    Unmeasured,
    /// The capture ends before the drain had sent this core's last events.
    Unsent,
    /// In a merge of several devices, this device's run has ended.
    Ended,
}

impl GapCause {
    /// Whether events that were wanted are missing.
    pub(crate) fn is_loss(self) -> bool {
        !matches!(self, Self::Scheduled | Self::Unmeasured | Self::Unsent | Self::Ended)
    }

    /// Whether the gap only marks the end of what the capture holds for this core.
    pub(crate) fn is_end(self) -> bool {
        matches!(self, Self::Unsent | Self::Ended)
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Dropped => "dropped on the target",
            Self::InTransit => "lost in transit",
            Self::Stalled => "held up by an unfinished record",
            Self::Abandoned => "its writer did not finish it",
            Self::MissingHook => "a hook is missing",
            Self::Scheduled => "recording was paused",
            Self::ClassSwitched => "a class of event was switched",
            Self::Unmeasured => "a sleep of unknown length",
            Self::Unsent | Self::Ended => "its capture ended",
        }
    }
}

/// A fault or a panic.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub(crate) cause: String,
    pub(crate) pc: Option<u64>,
    pub(crate) address: Option<u64>,
    pub(crate) function: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
    /// What a console printed of it.
    pub(crate) lines: Vec<String>,
    /// Whether `lines` have no timestamps. The event's time is then that of an earlier line.
    pub(crate) is_untimed: bool,
}
