//! The scheduling state of one task or handler (ready, running or blocked), and the activations that follow from it.
//! An *activation* is one turn of work, and its *release* is when the context became ready for it.
//!
//! Where an activation ends depends on the context:
//!
//! - That of a handler or of a polled (async) task lasts from its entry to its exit.
//! - That of a switched task lasts until the task blocks on anything but a mutex.
//! - If the scheduler does not report blocking, the task's next wake-up shows that the activation ended when the task
//!   last ran.
//! - A task that records the cycles of its loop has one activation for each cycle, whatever it waits for inside.
//!
//! A context has at most one activation and one wait open at a time.

mod activations;
mod cycles;
mod holds;
mod waits;

use super::contexts::ContextId;
use super::locks::inversions::WatchedWait;
use super::rows::{Condition, Moment, Period, WakeUp};
use crate::trace::catalog::{CoreId, FrameId};
use crate::trace::event::{Nanos, Reason, TimeLimit};

/// No shorter wait, run or silence is a finding.
pub(crate) const LONG: Nanos = 100_000_000;
/// A core may still idle for so long after a wake-up, until its scheduler next looks.
const WAKING: Nanos = 1_000_000;
/// The most entries that a task keeps in `usual_waits`, and in `timed_out_on`.
const MAX_REMEMBERED: usize = 8;

/// Where a task is in the loop whose cycles it records.
#[derive(Clone, Copy, Default, PartialEq)]
enum Cycle {
    #[default]
    Never,
    Between,
    /// Inside a cycle, with its deadline. `None` if the kernel itself reports whether the cycle was late.
    Within(Option<u64>),
    /// A gap has hidden where it is.
    Lost,
}

#[derive(Clone, Copy)]
pub(super) struct OpenInterval {
    pub(super) condition: Condition,
    pub(super) since: Nanos,
    /// The same as `Interval::caller`.
    pub(super) caller: Option<FrameId>,
}

impl OpenInterval {
    #[inline]
    fn new(condition: Condition, since: Nanos) -> Self {
        Self { condition, since, caller: None }
    }
}

/// Where an interval ends.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) time: Nanos,
    /// Whether the edge itself was seen. If not, the interval is only known to have lasted until `time`.
    pub(super) was_seen: bool,
}

impl Edge {
    pub(super) fn seen(time: Nanos) -> Self {
        Self { time, was_seen: true }
    }

    pub(super) fn unseen(time: Nanos) -> Self {
        Self { time, was_seen: false }
    }
}

#[derive(Clone)]
struct OpenActivation {
    start: Moment,
    release: Edge,
    /// The time from the previous release to this one.
    period: Option<Period>,
    /// The context's run time when it began.
    ran_before: Nanos,
    outside_before: Nanos,
}

/// What the next period is measured from. All activations of one handler share it.
#[derive(Clone, Copy, Default)]
pub(super) struct Releases {
    /// When the latest activation began to run.
    last_started: Option<Nanos>,
    /// The release of that activation, or `None` if no period may be measured from it.
    last_release: Option<(Nanos, Moment)>,
}

/// A task was still blocked when a gap or the run's end cut off what was known of it.
#[derive(Clone, Copy)]
pub(crate) struct CutWait {
    pub(crate) reason: Reason,
    pub(crate) object: u64,
    /// `begin` and `end` are not clipped to the window.
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
}

/// A polled task's wait for a mutex, which a wake-up has ended. If the poll that follows only blocks on that mutex
/// again, the wait goes on. Two tasks that wait for one of Embassy's mutexes wake each other like this without end.
#[derive(Clone, Copy)]
struct EarlierWait {
    mutex: u64,
    /// When the first of the pieces began, and when the latest ended.
    times: [Nanos; 2],
}

#[derive(Clone, Default)]
pub(crate) struct TaskState {
    /// The base priority, never an inherited one.
    pub(crate) priority: Option<u8>,
    /// Whether this is a handler or a polled task, which runs on top of another context from an entry to an exit.
    pub(crate) is_nested: bool,
    /// Whether it is a future that has completed, and has not been polled since.
    pub(crate) has_returned: bool,
    /// Whether it is in user mode. `None` until it says, and after a gap.
    pub(super) is_in_user_mode: Option<bool>,
    /// The call site of the lock that this context takes next, from a `LockCaller` event.
    pub(super) lock_caller: Option<FrameId>,
    /// The task to which this context's next mutex lock, queue operation or timeout belongs, from an `OnBehalf`
    /// event.
    pub(super) on_behalf_of: Option<u64>,
    last_ran: Nanos,
    last_ran_on: Option<CoreId>,

    // Its activations.
    activation: Option<OpenActivation>,
    pub(super) releases: Releases,
    /// Whether a gap has cut off what was known of this context since its latest release.
    was_cut: bool,
    cycle: Cycle,
    /// The longest period seen so far between the releases of two cycles.
    cycle_period: Option<Nanos>,
    /// What it has waited for in the middle of cycles that went on afterwards.
    usual_waits: Vec<(Reason, u64)>,
    /// The time and the cause of the current cycle's first wait that is not in `usual_waits`. The task may have left
    /// its loop there, so a cycle that never ends is counted only up to that time.
    unusual_wait: Option<(Nanos, (Reason, u64))>,

    // Its waits.
    /// The wait under way: ready and waiting for a core, or blocked.
    waiting: Option<OpenInterval>,
    /// Since when the context could have run, had others not had the core. `None` if it is not known to be runnable.
    runnable_since: Option<Nanos>,
    /// The core that last woke it.
    woken_on: Option<CoreId>,
    latest_wake_up: Option<WakeUp>,
    /// Whether a `Timeout` event may still show that `latest_wake_up` was a timeout. A task records that only once it
    /// runs. Taking a mutex or using a queue first shows that the wait succeeded.
    pub(super) may_have_timed_out: bool,
    /// Its wait for a core has just ended, and the core has yet to turn to it.
    has_just_started: bool,
    /// When it was switched to or entered, if that was seen.
    pub(super) on_core_since: Option<Nanos>,
    /// The latest wake-up may be no release: it may only have ended a wait for a mutex, in the middle of an
    /// activation whose beginning was not seen.
    may_be_resuming: bool,
    /// What the task's next wait for a notification is really a wait for, from an `AnnouncedWait` event.
    pub(super) announced: Option<(Reason, u64)>,
    earlier_wait: Option<EarlierWait>,
    /// Who held the mutex, when it last blocked on one.
    pub(super) blocked_behind: Option<ContextId>,
    /// Its present wait, if that is for a lock and so may become a priority inversion.
    pub(super) watched_wait: Option<Box<WatchedWait>>,
    /// The task is part of a cycle of waits, and has not been woken since that cycle closed.
    pub(super) is_deadlocked: bool,
    /// Whether the latest wait has a timeout.
    pub(super) time_limit: TimeLimit,
    /// The objects on which this task has timed out before. If the hook does not say, a later wait for one of them is
    /// taken to have a timeout too.
    timed_out_on: Vec<u64>,
    pub(crate) has_blocked: bool,
    /// It last left its core with no word of whether it blocked.
    pub(super) may_have_blocked: bool,
    /// The task was woken, or may have been, with no event to say when. Its figures then leave out some activations.
    pub(crate) has_untold_wake_ups: bool,
    pub(crate) latest_cut_wait: Option<CutWait>,

    /// An inherited priority, and the mutexes that it holds.
    held: Vec<OpenInterval>,
}

fn remember<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.drain(..list.len().saturating_sub(MAX_REMEMBERED - 1));
        list.push(item);
    }
}

impl TaskState {
    /// Notes that a wait for `object` has timed out. Returns the wake-up that ended this wait, if it is known.
    pub(super) fn note_timeout(&mut self, object: u64) -> Option<WakeUp> {
        remember(&mut self.timed_out_on, object);
        let is_its_wait = |own: &WakeUp| own.awaited.is_some_and(|(_, own)| own == object);
        let may_have_timed_out = std::mem::take(&mut self.may_have_timed_out);
        self.latest_wake_up.filter(|own| may_have_timed_out && is_its_wait(own))
    }

    /// Notes that the task is about to block. `limit` is what the kernel's hook says about a timeout.
    fn note_wait(&mut self, wait: (Reason, u64), limit: TimeLimit, time: Nanos) {
        let (reason, object) = wait;
        let has_timed_out = limit == TimeLimit::Unknown && self.timed_out_on.contains(&object);
        self.time_limit = if has_timed_out { TimeLimit::Present } else { limit };
        self.has_blocked = true;
        let is_in_mid_cycle = self.cycle == Cycle::Within(None) && self.activation.is_some();
        if is_in_mid_cycle && reason != Reason::Mutex && !self.usual_waits.contains(&wait) {
            self.unusual_wait.get_or_insert((time, wait));
        }
    }

    /// Called as a cycle ends. The task has stayed in its loop, so the cycle's unusual wait now counts as a usual
    /// one.
    fn learn_usual_wait(&mut self) {
        if let Some((_, wait)) = self.unusual_wait.take().filter(|_| self.activation.is_some()) {
            remember(&mut self.usual_waits, wait);
        }
    }

    /// Call this when the task has made progress, as by taking a mutex. Its next wait is then a new one and no
    /// further piece of the last, and it is in no deadlock.
    #[inline]
    fn forget_earlier_wait(&mut self) {
        if self.earlier_wait.take().is_some() {
            self.is_deadlocked = false;
        }
    }

    /// The times of the earlier pieces, if `condition` continues a wait.
    fn earlier_pieces(&self, condition: Option<Condition>) -> Option<[Nanos; 2]> {
        let is_same =
            |own: &EarlierWait| condition == Some(Condition::Blocked(Reason::Mutex, own.mutex));
        self.earlier_wait.filter(is_same).map(|own| own.times)
    }

    pub(crate) fn held_mutexes(&self) -> impl Iterator<Item = u64> {
        self.held.iter().filter_map(|own| match own.condition {
            Condition::Holds(mutex) => Some(mutex),
            _ => None,
        })
    }

    #[inline]
    pub(super) fn ready_since(&self) -> Option<Nanos> {
        self.waiting.filter(|wait| wait.condition == Condition::Ready).map(|wait| wait.since)
    }

    #[inline]
    pub(crate) fn is_ready(&self) -> bool {
        self.ready_since().is_some()
    }

    pub(crate) fn runnable_since(&self) -> Option<Nanos> {
        self.runnable_since
    }

    /// What it waits for, and since when.
    pub(crate) fn blocked_on(&self) -> Option<(Reason, u64, Nanos)> {
        match self.waiting? {
            OpenInterval { condition: Condition::Blocked(reason, object), since, .. } => {
                Some((reason, object, since))
            }
            _ => None,
        }
    }

    pub(crate) fn holds(&self, mutex: u64) -> bool {
        self.held.iter().any(|own| own.condition == Condition::Holds(mutex))
    }

    pub(crate) fn inherits(&self) -> bool {
        self.held.iter().any(|own| matches!(own.condition, Condition::Inherits(_)))
    }

    /// Whether the task is inside a cycle, or may be. If so, blocking does not end its activation.
    fn is_in_cycle(&self) -> bool {
        matches!(self.cycle, Cycle::Within(_) | Cycle::Lost)
    }

    pub(crate) fn has_cycles(&self) -> bool {
        self.cycle != Cycle::Never
    }

    #[inline]
    fn is_blocked(&self) -> bool {
        self.waiting.is_some() && !self.is_ready()
    }

    /// Whether it is in an activation and has neither blocked nor been woken, as when it is preempted.
    pub(super) fn is_at_work(&self) -> bool {
        self.activation.is_some() && self.waiting.is_none()
    }

    /// Whether it is a future that was last seen to yield, so that it waits to be woken.
    pub(super) fn has_yielded(&self) -> bool {
        self.is_nested && self.waiting.is_none() && !self.was_cut
    }

    pub(super) fn last_ran(&self) -> Nanos {
        self.last_ran
    }

    /// When the activation that is under way was released.
    pub(crate) fn release(&self) -> Option<Nanos> {
        self.activation.as_ref().map(|activation| activation.release.time)
    }
}
