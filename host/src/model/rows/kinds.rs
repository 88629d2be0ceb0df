//! The row types of the model's tables. Their times are clipped to the window, unless a comment says otherwise.
//!
//! Two fields recur. `complete` is false if an end was not seen or the window cut the row, whose length is then only
//! a lower bound. `spans_sleep` says that the core slept meanwhile, which matters if its counter stops in sleep.

use crate::model::contexts::{ContextId, Life};
use crate::trace::catalog::{CoreId, FrameId, SiteId};
use crate::trace::event::{Event, Nanos, Reason, Topics};
use crate::trace::objects::Place;
use smallvec::SmallVec;

/// Identifies an event by its core and its serial number on that core. A span is identified by its begin event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Moment {
    pub(crate) core: CoreId,
    pub(crate) serial: u64,
}

/// A handle to a snapshot of a context's open spans and of its activation's release time. [`Rows`](super::Rows) looks
/// it up, and it is valid only within its batch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting(pub(super) u32);

/// A span that was open.
#[derive(Clone, Copy)]
pub(crate) struct Enclosing {
    pub(crate) site: SiteId,
    pub(crate) start: Moment,
    /// Not clipped.
    pub(crate) begin: Nanos,
    /// As in [`Span`].
    pub(crate) floats: bool,
}

/// What the model has worked out about an event. It refers to the event by index, so the event is not copied.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    /// Its place among the events of the batch.
    pub(in crate::model) index: u32,
    pub(crate) topic: Topics,
    /// Whether its core idled, so that it comes from an idle hook or from a handler that is not traced.
    pub(crate) is_in_sleep: bool,
    /// The context that recorded the event.
    pub(crate) context: Option<ContextId>,
    /// Its number among its core's events.
    pub(crate) serial: u64,
    /// Events of this core whose serial number is below this came before the core's latest sleep.
    pub(in crate::model) awake_from: u64,
    /// Only for a sample or an allocation.
    pub(crate) setting: Setting,
}

#[derive(Clone, Copy)]
pub(crate) struct EventRow<'a> {
    pub(crate) event: &'a Event,
    pub(crate) seen: &'a Seen,
}

impl EventRow<'_> {
    #[inline]
    pub(crate) fn moment(&self) -> Moment {
        Moment { core: self.event.core, serial: self.seen.serial }
    }

    /// Whether its core has slept since `earlier`. If that was on another core, it may have.
    #[inline]
    pub(crate) fn has_slept_since(&self, earlier: Moment) -> bool {
        earlier.core != self.event.core || earlier.serial < self.seen.awake_from
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Activity {
    Running(ContextId),
    Idle,
    #[default]
    Unknown,
}

impl Activity {
    pub(crate) fn context(self) -> Option<ContextId> {
        match self {
            Self::Running(context) => Some(context),
            _ => None,
        }
    }
}

/// A segment: a time in which one core does one thing. A core's rows follow each other with no hole or overlap.
#[derive(Clone, Copy)]
pub(crate) struct Running {
    pub(crate) core: CoreId,
    pub(crate) activity: Activity,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    /// For idling: the task that the core had when that began.
    pub(crate) idler: Option<ContextId>,
    /// Whether a task ran in user mode.
    pub(crate) is_user: bool,
}

/// A stretch in which a core was awake with its interrupts off.
#[derive(Clone, Copy)]
pub(crate) struct Masked {
    pub(crate) core: CoreId,
    pub(crate) caller: FrameId,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    pub(crate) complete: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) site: SiteId,
    pub(crate) start: Moment,
    pub(crate) context: ContextId,
    /// Where its context last ran.
    pub(crate) last_core: CoreId,
    pub(crate) unclipped_begin: Nanos,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    /// How long its context ran while it was open.
    pub(crate) net: Nanos,
    /// The part of that in which no later span was open.
    pub(crate) own: Nanos,
    /// How long the context had run since it last ended a span, recorded a counter or used a queue. For a span, this
    /// is 0 unless the span was cut off.
    pub(crate) ran_without_progress: Nanos,
    /// The events on its core after its beginning, up to and including its end.
    pub(crate) events: u64,
    /// For [`Rows::args`](super::Rows::args). 0 if neither of its edges has any.
    pub(in crate::model) args: u32,
    /// How many spans were still open in its context.
    pub(crate) depth: u32,
    /// Only in detailed rows.
    pub(crate) setting: Setting,
    /// The core of its end. `None` if it was cut off.
    pub(crate) ended_on: Option<CoreId>,
    /// It outlived its parent or was suspended, so it may overlap others without nesting.
    pub(crate) floats: bool,
    /// Its true beginning was not seen.
    pub(crate) partial: bool,
    /// Whether its core slept while it was open.
    pub(crate) spans_sleep: bool,
    /// Both of its edges were seen, inside the window and with no gap between them. It is no future
    /// that was dropped unfinished.
    pub(crate) complete: bool,
}

/// From one release to the next.
#[derive(Clone, Copy)]
pub(crate) struct Period {
    pub(crate) length: Nanos,
    pub(crate) spans_sleep: bool,
}

/// One activation of a task or an interrupt.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub(crate) context: ContextId,
    /// Where it last ran.
    pub(crate) core: CoreId,
    /// When it became ready, or else when it began to run.
    pub(crate) release: Nanos,
    pub(crate) end: Nanos,
    /// If it is a cycle that ended late: how long it was allowed.
    pub(crate) missed_deadline: Option<u64>,
    /// From the release before it, if nothing is missing between them.
    pub(crate) period: Option<Period>,
    /// How long it ran.
    pub(crate) net: Nanos,
    /// The part of that in which no span was open.
    pub(crate) own: Nanos,
    /// As in [`Span`].
    pub(crate) ran_without_progress: Nanos,
    /// Whether its core slept meanwhile.
    pub(crate) spans_sleep: bool,
    pub(crate) complete: bool,
}

/// What a task can be in the middle of, beside running.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Condition {
    /// Woken, and waiting for a core.
    Ready,
    Blocked(Reason, u64),
    Inherits(u8),
    Holds(u64),
    /// It is running all the while.
    SpinsFor(u64),
    HoldsSpinlock(u64),
}

/// A stretch of time in one condition.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub(crate) context: ContextId,
    /// Where that last ran.
    pub(crate) core: CoreId,
    pub(crate) condition: Condition,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    pub(crate) complete: bool,
    /// A gap hides how it went on.
    pub(crate) ends_in_gap: bool,
    /// Whether its core began a sleep meanwhile.
    pub(crate) spans_sleep: bool,
    /// For a wait for a lock: the context that held the lock when the wait began.
    pub(crate) behind: Option<ContextId>,
    /// A polled task that is woken and finds its mutex still taken goes on with the same wait. The row is then a
    /// further piece of that wait, and has here when the first piece began and when the previous one ended.
    pub(crate) continues: Option<[Nanos; 2]>,
    /// For a hold, and for a spin that ended in one: the call that took the lock, if that was recorded.
    pub(crate) caller: Option<FrameId>,
    /// For a task that was blocked or spun: what it was in the middle of, and the first mutex that it held.
    pub(crate) setting: Setting,
    pub(crate) held_mutex: Option<u64>,
}

/// A stretch in which a context could have run, and others did. Its times are not clipped.
#[derive(Clone, Copy)]
pub(crate) struct Preemption {
    pub(crate) context: ContextId,
    /// The core that it then got, or else the one that it last had.
    pub(crate) core: CoreId,
    /// Whether it had last run on another core. If so, it was not tied to `core`, and any core could have run it.
    pub(crate) has_moved: bool,
    /// The context had been woken and had not run since, so this is a wait to start, and no true preemption.
    pub(crate) was_ready: bool,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    /// Since when the trace proves that it could run. `None` if it may have blocked with no event to say so.
    pub(crate) proven_from: Option<Nanos>,
    /// Only in detailed rows.
    pub(crate) setting: Setting,
}

/// The task or the handler that recorded a wake-up.
#[derive(Clone, Copy)]
pub(crate) struct Waker {
    pub(crate) context: ContextId,
    pub(crate) life: Life,
    pub(crate) core: CoreId,
    pub(crate) time: Nanos,
}

/// A task was woken. The row comes when the task then runs, or is cut off.
#[derive(Clone, Copy)]
pub(crate) struct WakeUp {
    pub(crate) task: ContextId,
    /// Where it then ran, or else where it last did.
    pub(crate) core: CoreId,
    /// Who woke the task. `None` if that may have been a handler which is not traced, or whose entry was lost.
    pub(crate) waker: Option<Waker>,
    /// `None` if the scheduler did not say what it waited for, as an executor does not.
    pub(crate) awaited: Option<(Reason, u64)>,
    /// When the task began to wait, or `-LATEST` if it had never run. `None` if a gap hides that.
    pub(crate) waited_since: Option<Nanos>,
    pub(crate) time: Nanos,
    /// When it began to run, if that was seen inside the window.
    pub(crate) started: Option<Nanos>,
}

/// An item's stay in a queue.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub(crate) queue: u64,
    /// Where it was sent.
    pub(crate) core: CoreId,
    pub(crate) sender: ContextId,
    /// `None` if it is still there at the end of the run.
    pub(crate) receiver: Option<ContextId>,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    pub(crate) complete: bool,
    /// Whether the sender's core began a sleep meanwhile.
    pub(crate) spans_sleep: bool,
}

/// A core's time awake, from the end of one sleep to the beginning of the next.
#[derive(Clone, Copy)]
pub(crate) struct Awakening {
    pub(crate) core: CoreId,
    /// The handler that ended the sleep.
    pub(crate) cause: Option<ContextId>,
    /// The length of that sleep, if its beginning was seen.
    pub(crate) slept: Option<Nanos>,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
}

/// A wait for a lock, in which a task of a priority between the waiter's and the holder's kept the holder from running.
#[derive(Clone, Copy)]
pub(crate) struct Inversion {
    pub(crate) waiter: ContextId,
    pub(crate) lock: Place,
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
    /// For how long the holder was kept from running.
    pub(crate) inverted: Nanos,
    /// The holder and the task that kept it from running, in the longest single part of `inverted`.
    pub(crate) culprits: [ContextId; 2],
    /// Whether other tasks did so too.
    pub(crate) has_other_culprits: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LockSort {
    Mutex,
    Semaphore,
    Spinlock,
}

/// A lock was taken while others were held.
#[derive(Clone)]
pub(crate) struct Nesting {
    pub(crate) context: ContextId,
    pub(crate) core: CoreId,
    pub(crate) time: Nanos,
    pub(crate) lock: u64,
    pub(crate) sort: LockSort,
    /// The locks that were held already, in the order in which they were taken.
    pub(crate) held: SmallVec<[u64; 2]>,
}
