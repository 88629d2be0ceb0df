//! The one event type. Every reader gives these, and they know nothing of any format.

use super::args::Args;
use super::catalog::{CoreId, FrameId, NameId, SiteId};
use super::class::Class;
use super::facts::RunFacts;
use serde::{Deserialize, Serialize};

/// Nanoseconds since the run started.
pub(crate) type Nanos = i64;

/// Keeps sums and differences of times inside 64 bits. It is 73 years.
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
// The tag is then a byte of its own, which is quicker to match. Fields lie in this order, so small ones come first.
#[repr(u8)]
pub(crate) enum Kind {
    Begin(SiteId),
    End(SiteId),
    /// The span is a future that yields. The number pairs it with its `Resume`.
    Suspend(SiteId, u64),
    Resume(SiteId, u64),
    Instant(SiteId),
    Counter(SiteId),
    /// Afterwards, `depth` handlers are running.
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
    /// Unless it takes effect now, it does so once the running handlers have ended.
    TaskSwitch {
        task: u64,
        is_now: bool,
    },
    TaskReady(u64),
    /// The running task blocks, on this object if there is one.
    TaskWait(Reason, u64, TimeLimit),
    /// The running task's next wait for a notification stands for this wait.
    AnnouncedWait(Reason, u64),
    TaskNotify(u64),
    /// An edge of a cycle of the running task's loop.
    Cycle(CycleEdge),
    /// `None` if the stack cannot be watched. A `size` of 0 is not known.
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
    /// `read::relabel` makes it a span with the timer's name.
    TimerCallback {
        timer: u64,
        is_begin: bool,
    },
    /// An address of 0 is a failure.
    Allocate {
        caller: Option<FrameId>,
        address: u64,
        size: u64,
    },
    Free(u64),
    Sample {
        /// The innermost handler is the sampler's own, and the sample is of what that interrupted.
        is_in_sampler: bool,
        /// It fell due while interrupts were off, and `frame` is the caller that had masked them.
        is_late: bool,
        frame: FrameId,
        pc: u64,
    },
    /// Of the running task's own program. `read::relabel` makes it a `Sample`, by that task's image.
    UserSample(u64),
    /// The running task goes to user mode, or leaves it.
    UserMode(bool),
    /// The core masks its interrupts, for this caller.
    InterruptsOff(FrameId),
    /// They come on again: exactly at `address` when a trap returns there, and else beside it.
    InterruptsOn {
        address: u64,
        is_exact: bool,
    },
    /// Of the next lock that the running context takes.
    LockCaller(FrameId),
    /// The running context's next take of a mutex, use of a queue or timeout is that of this task.
    OnBehalf(u64),
    /// As `TaskReady`, for a task that an interrupt starts and that has only this name.
    NamedTaskReady(NameId),
    /// Firmware has emulated so many reads of a counter since it last told of any.
    EmulatedReads {
        count: u32,
        nanos: u64,
    },
    StageBegin(Box<NewStage>),
    StageEnd,
    Log(Box<String>),
    Fault(Box<Fault>),
    Trigger,
    /// From a later release: it is counted, and otherwise skipped.
    Unknown,

    // The rest tell of the trace, and are not counted as events.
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
    /// The running task leaves the core, and no other takes it.
    TaskLeave,
    /// The running task is about to leave the core, and its source cannot tell whether it blocks or is preempted.
    TaskMayBlock,
    /// The task is about to run, so its wait is over. Its source does not tell when it was woken.
    TaskWasWoken(u64),
    /// The next `TaskReady` of this task, on any core, is the doing of what runs here now. With
    /// `is_hidden`, that is or may be a handler which is not traced.
    TaskWaking {
        is_hidden: bool,
        task: u64,
    },
    /// The core's records have this class from here on, or lack it.
    ClassSwitched {
        class: Class,
        is_on: bool,
    },
    /// What an object is that was made before the capture began, or statically.
    ObjectIs(u64, ObjectKind),
    /// An open span's end is missing, and nothing later shows that it was open.
    Cut(SiteId),
    /// The firmware begins to close the run, and may do nothing else meanwhile.
    Flush,
    /// The core does nothing more until the run ends.
    Close,
    /// A repeat is for a host that attached late, and says nothing of when the name was given.
    TaskName {
        task: u64,
        name: NameId,
        is_repeat: bool,
    },
    /// The program that the task runs in user mode. A repeat is as for a name.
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
    /// The static variable in which an object lies. It names one that has no name of its own.
    ObjectSymbol(u64, NameId),
    /// A line of text that shared the link. It has no time or core of its own.
    Console {
        line: Box<String>,
        /// If false, the line has no time of its own, and the event's time only keeps it in order.
        is_timed: bool,
    },
    /// It comes before any core's events, where that can be known, and has no time.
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

    /// The id of the task that it names.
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

    /// The id of the queue, lock or other object that it names.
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

    /// Whether the target counts it as an event.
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
    /// A switch, a wake-up or another change to the task that it names.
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
    /// It tells of the trace, and is no event of the target's.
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
    /// It began so many nanoseconds before its event.
    pub(crate) lead: Option<u64>,
    pub(crate) doubts: StageDoubts,
}

/// What is not known of a boot stage.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StageDoubts {
    pub(crate) length: Certainty,
    /// The gap before it may be longer than the times say.
    pub(crate) follows_unknown_gap: bool,
    /// It waits for a person.
    pub(crate) is_prompt: bool,
    /// It does not count in the boot's time, which ends at init.
    pub(crate) is_after_init: bool,
}

/// What a time says of the true one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Certainty {
    /// One clock measured it.
    #[default]
    Exact,
    /// It rests on when lines arrived at the host, or on the times of the lines next to its edges.
    About,
    /// Its end was not seen.
    AtLeast,
    /// Something else may have run in it too.
    AtMost,
}

/// What must be known of a core to read its events.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Traits {
    /// It has its own counter, and nothing aligns that with the others.
    pub(crate) is_unaligned: bool,
    /// Its earliest events are missing.
    pub(crate) began_earlier: bool,
}

/// An interrupt's number, and who gave it that.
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
    /// It is a task, which only its name identifies.
    Task(NameId),
    Numbered(Number),
    /// Firmware beneath the kernel handles it.
    Firmware(NameId),
    /// Its entry was lost.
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

/// Each number is a deadline in nanoseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum CycleEdge {
    Begin(u64),
    End,
    /// By the kernel's clock it has ended in time, and the next begins at the task's wake-up.
    Met,
    /// By the kernel's clock it has ended late, and the next begins at once.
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
    /// With its capacity, which is 0 if it has none.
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

/// Where a core is in its schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    #[default]
    Recording,
    WarmingUp,
    Paused,
    /// It records, but the host cannot place its times beside those of other cores.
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
    /// The core slept, and no clock pair says for how long.
    Unmeasured,
    /// The capture ends before the drain had sent this core's last events.
    Unsent,
    /// Of several devices, this one's run is over.
    Ended,
}

impl GapCause {
    /// Whether events that were wanted are missing.
    pub(crate) fn is_loss(self) -> bool {
        !matches!(self, Self::Scheduled | Self::Unmeasured | Self::Unsent | Self::Ended)
    }

    /// Whether it is only the end of what the capture holds.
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
    /// Those lines have no time, so the event has only that of some line before.
    pub(crate) is_untimed: bool,
}
