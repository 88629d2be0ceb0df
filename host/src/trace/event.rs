//! The one event type.

use super::catalog::{CoreId, NameId, SiteId};
use tracecore::wire::{ClockPair, Setup};

/// Nanoseconds since the run started.
pub(crate) type Nanos = i64;

#[derive(Clone, Debug)]
pub(crate) struct Event {
    /// Raw ticks until the `time` stage, [`Nanos`] after it.
    pub(crate) time: i64,
    pub(crate) core: CoreId,
    pub(crate) kind: Kind,
    pub(crate) args: Args,
}

impl Event {
    pub(crate) fn new(time: i64, core: CoreId, kind: Kind) -> Self {
        Self { time, core, kind, args: Args::default() }
    }

    /// As `clone`, but inline for the commonest events.
    #[inline(always)]
    pub(crate) fn copy_to(&self, place: &mut Self) {
        let kind = match self.kind {
            _ if !self.args.is_empty() => return place.clone_from(self),
            Kind::Begin(site) => Kind::Begin(site),
            Kind::End(site) => Kind::End(site),
            Kind::Instant(site) => Kind::Instant(site),
            Kind::Enter { interrupt, depth, priority } => {
                Kind::Enter { interrupt, depth, priority }
            }
            Kind::Exit { depth } => Kind::Exit { depth },
            Kind::TaskSwitch(task) => Kind::TaskSwitch(task),
            _ => return place.clone_from(self),
        };
        if place.owns_memory() {
            return place.clone_from(self);
        }
        std::mem::forget(std::mem::replace(&mut place.kind, kind));
        (place.time, place.core) = (self.time, self.core);
    }

    /// As `drop`, but with no call for the events that own no memory, which are nearly all.
    #[inline(always)]
    pub(crate) fn discard(self) {
        if !self.owns_memory() {
            std::mem::forget(self);
        }
    }

    /// It may err towards true, and does so for any kind that is not listed.
    #[inline(always)]
    fn owns_memory(&self) -> bool {
        use Kind::*;
        !self.args.is_empty()
            || !matches!(
                self.kind,
                Begin(_)
                    | End(_)
                    | Instant(_)
                    | Enter { .. }
                    | TaskEnter { .. }
                    | Exit { .. }
                    | Idle(_)
                    | TaskSwitch(_)
                    | TaskReady(_)
            )
    }
}

#[derive(Clone, Debug)]
#[allow(clippy::box_collection, reason = "a thin pointer keeps every event small")]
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
    TaskSwitch(u64),
    TaskReady(u64),
    /// The running task blocks, on this object if there is one.
    TaskWait(Reason, u64),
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
        queue: u64,
        is_send: bool,
        level: Option<u8>,
    },
    Mutex {
        mutex: u64,
        is_lock: bool,
    },
    /// With a `lead`, it began earlier: at that count until the `time` stage, and then by so many nanoseconds.
    StageBegin {
        name: NameId,
        lead: Option<u64>,
    },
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
    /// The core does nothing more until the run ends.
    Close,
    TaskName(u64, NameId),
    InterruptName(u32, NameId),
    ObjectName(u64, NameId),
    /// A line of text that shared the link. It has no time or core of its own.
    Console(Box<String>),
    /// How to read this core's ticks from here on.
    Setup(Box<Setup>),
    ClockPair(Box<ClockPair>),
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

    /// Whether the target counts it as an event.
    pub(crate) fn is_counted(&self) -> bool {
        use Kind::*;
        !matches!(
            self,
            State { .. }
                | Gap { .. }
                | Close
                | TaskName(..)
                | InterruptName(..)
                | ObjectName(..)
                | Console(_)
                | Setup(_)
                | ClockPair(_)
                | RunEnd(_)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Interrupt {
    Named(NameId),
    /// It is a task, which only its name identifies.
    Task(NameId),
    /// The two low bits are a `numbering`.
    Numbered(u32),
    /// Its entry was lost.
    Unknown,
}

/// Why a task is blocked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reason {
    Event,
    Delay,
    Receive,
    Send,
    Mutex,
    Suspended,
}

/// Where a core is in its schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Recording,
    WarmingUp,
    Paused,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GapCause {
    Dropped,
    InTransit,
    Stalled,
    Scheduled,
    /// Of several devices, this one's run is over.
    Ended,
}

impl GapCause {
    /// Whether events that were wanted are missing.
    pub(crate) fn is_loss(self) -> bool {
        !matches!(self, Self::Scheduled | Self::Ended)
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Dropped => "dropped on the target",
            Self::InTransit => "lost in transit",
            Self::Stalled => "held up by an unfinished record",
            Self::Scheduled => "left out by a schedule",
            Self::Ended => "the device's run ended",
        }
    }
}

/// A fault or a panic.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fault {
    pub(crate) cause: String,
    pub(crate) pc: Option<u64>,
    pub(crate) address: Option<u64>,
    pub(crate) function: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

/// What is known of a run only when it has ended.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunFacts {
    pub(crate) cores: Vec<CoreId>,
    /// Where its rings were, if it comes from memory.
    pub(crate) found_at: Vec<String>,
    pub(crate) closed: bool,
    /// Decoded or lost in transit.
    pub(crate) events: u64,
    pub(crate) dropped: u64,
    pub(crate) overwritten: u64,
    pub(crate) in_transit: u64,
    /// The part of `in_transit` that was sent before the capture began.
    pub(crate) before_capture: u64,
    pub(crate) damaged_frames: u64,
    pub(crate) stalled_slots: u64,
    /// The format, if it is another tool's.
    pub(crate) imported: Option<&'static str>,
    /// That file's own time at the start.
    pub(crate) origin_ns: Option<i64>,
    /// Whether a schedule left part of it out.
    pub(crate) is_sampled: bool,
    /// The latest, with the flags of all.
    pub(crate) setup: Option<Setup>,
    pub(crate) clock_reason: Option<String>,
    /// How far two cores' times may be apart, if pairs aligned them.
    pub(crate) uncertainty_ns: Option<u64>,
    /// Whether it is made of several devices' runs.
    pub(crate) is_merged: bool,
    /// How much the delay of a device's bytes varied, if their arrival aligned the devices.
    pub(crate) device_uncertainty_ns: Option<u64>,
}

impl RunFacts {
    /// Adds one device's run to a merged one.
    pub(crate) fn absorb(&mut self, run: &Self) {
        self.cores.extend(&run.cores);
        self.found_at.extend_from_slice(&run.found_at);
        (self.closed, self.is_merged) = (self.closed && run.closed, true);
        self.is_sampled |= run.is_sampled;
        self.imported = self.imported.or(run.imported);
        let sums = [
            (&mut self.events, run.events),
            (&mut self.dropped, run.dropped),
            (&mut self.overwritten, run.overwritten),
            (&mut self.in_transit, run.in_transit),
            (&mut self.before_capture, run.before_capture),
            (&mut self.damaged_frames, run.damaged_frames),
            (&mut self.stalled_slots, run.stalled_slots),
        ];
        sums.into_iter().for_each(|(sum, own)| *sum = sum.saturating_add(own));
        // These flags call for a warning only where nothing makes up for them.
        let aligned =
            if run.uncertainty_ns.is_some() { Setup::PER_CORE | Setup::STOPS_IN_SLEEP } else { 0 };
        let harmless = aligned | if run.cores.len() == 1 { Setup::PER_CORE } else { 0 };
        self.setup.get_or_insert_default().flags |=
            run.setup.map_or(0, |setup| setup.flags) & !harmless;
    }

    /// Whether any setup had this flag.
    pub(crate) fn has(&self, flag: u16) -> bool {
        self.setup.is_some_and(|setup| setup.flags & flag != 0)
    }
}

/// A hardware counter's number and its count, if it is available.
pub(crate) type Reading = (u8, Option<u64>);

pub(crate) fn counter_name(number: u8) -> String {
    match number {
        0 => "cycles".into(),
        2 => "instructions".into(),
        3..=31 => format!("hpmcounter{number}"),
        32 => "cache_misses".into(),
        33 => "branch_misses".into(),
        34 => "page_faults".into(),
        35 => "cpu_time_ns".into(),
        _ => format!("counter{number}"),
    }
}

/// An event's labelled values. Most events have none, and then this is one null pointer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Args(Option<Box<ArgLists>>);

#[derive(Clone, Debug, Default)]
struct ArgLists {
    values: Vec<(NameId, serde_json::Value)>,
    readings: Vec<Reading>,
    stated: Option<Stated>,
}

/// What an export says of a span, on its end, in place of the preemption that it does not carry.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stated {
    pub(crate) net: Nanos,
    pub(crate) own: Nanos,
    pub(crate) complete: bool,
}

impl Args {
    pub(crate) const NONE: &'static Self = &Self(None);

    pub(crate) fn stating(stated: Stated) -> Self {
        Self(Some(Box::new(ArgLists { stated: Some(stated), ..ArgLists::default() })))
    }

    #[inline(always)]
    pub(crate) fn stated(&self) -> Option<Stated> {
        self.0.as_ref()?.stated
    }

    pub(crate) fn push(&mut self, label: NameId, value: serde_json::Value) {
        self.0.get_or_insert_default().values.push((label, value));
    }

    pub(crate) fn push_reading(&mut self, reading: Reading) {
        self.0.get_or_insert_default().readings.push(reading);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn as_slice(&self) -> &[(NameId, serde_json::Value)] {
        self.0.as_ref().map_or(&[], |lists| &lists.values)
    }

    pub(crate) fn readings(&self) -> &[Reading] {
        self.0.as_ref().map_or(&[], |lists| &lists.readings)
    }

    pub(crate) fn get(&self, label: NameId) -> Option<&serde_json::Value> {
        self.as_slice().iter().find(|(own, _)| *own == label).map(|(_, value)| value)
    }

    /// These, and then the values of `more`.
    pub(crate) fn joined(&self, more: &Self) -> Self {
        let mut all = self.clone();
        more.as_slice().iter().for_each(|(label, value)| all.push(*label, value.clone()));
        all
    }

    /// The flows that start or that end here.
    pub(crate) fn ids(&self, label: NameId) -> impl Iterator<Item = u64> {
        self.as_slice()
            .iter()
            .filter(move |(own, _)| *own == label)
            .filter_map(|(_, id)| id.as_u64())
    }
}
