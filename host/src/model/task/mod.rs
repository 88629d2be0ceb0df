//! The state of one task or handler, beside its spans: from ready to running to blocked, and so its activations.
//!
//! An activation of a handler or of a polled task lasts from its entry to its exit. That of a
//! switched task lasts until it blocks on anything but a mutex. If the scheduler does not tell of
//! blocking, the task's next wake-up shows that it ended when it last ran. A cycle outlasts all of those.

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
/// A task remembers so many objects of each of its lists.
const MAX_REMEMBERED: usize = 8;

/// Where a task is in the loop whose cycles it records.
#[derive(Clone, Copy, Default, PartialEq)]
enum Cycle {
    #[default]
    Never,
    Between,
    /// With its deadline, unless the kernel judges it.
    Within(Option<u64>),
    /// A gap has hidden where it is.
    Lost,
}

#[derive(Clone, Copy)]
pub(super) struct OpenInterval {
    pub(super) condition: Condition,
    pub(super) since: Nanos,
    /// As in its row.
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
    /// Otherwise it lasted at least until then.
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
    /// From the release before it.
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
    /// That one's release, if a period may be measured from it.
    last_release: Option<(Nanos, Moment)>,
}

/// A task was still blocked when a gap or the run's end cut off what was known of it.
#[derive(Clone, Copy)]
pub(crate) struct CutWait {
    pub(crate) reason: Reason,
    pub(crate) object: u64,
    /// These two are not clipped to the window.
    pub(crate) begin: Nanos,
    pub(crate) end: Nanos,
}

#[derive(Clone, Default)]
pub(crate) struct TaskState {
    /// Its own, not one that it inherited.
    pub(crate) priority: Option<u8>,
    /// It runs from an entry to an exit.
    pub(crate) is_nested: bool,
    /// Whether it is a future that has completed, and has not been polled since.
    pub(crate) has_returned: bool,
    /// Whether it is in user mode. `None` until it says, and after a gap.
    pub(super) is_in_user_mode: Option<bool>,
    /// Of the lock that it takes next.
    pub(super) lock_caller: Option<FrameId>,
    /// The task whose call it completes next.
    pub(super) on_behalf_of: Option<u64>,
    last_ran: Nanos,
    last_ran_on: Option<CoreId>,

    // Its activations.
    activation: Option<OpenActivation>,
    pub(super) releases: Releases,
    /// Whether it has been cut off since its latest release.
    was_cut: bool,
    cycle: Cycle,
    /// The length of its latest cycle and sleep together.
    cycle_period: Option<Nanos>,
    /// What it has waited for in the middle of cycles that went on afterwards.
    usual_waits: Vec<(Reason, u64)>,
    /// When it first waited for anything else in the present cycle, and for what. It may have left its loop then.
    unusual_wait: Option<(Nanos, (Reason, u64))>,

    // Its waits.
    /// Ready or blocked.
    waiting: Option<OpenInterval>,
    /// Since when only other contexts have kept it from running.
    runnable_since: Option<Nanos>,
    /// The core that last woke it.
    woken_on: Option<CoreId>,
    latest_wake_up: Option<WakeUp>,
    /// Whether it may yet say that this wake-up was a timeout.
    pub(super) may_have_timed_out: bool,
    /// Its wait for a core has just ended, and the core has yet to turn to it.
    has_just_started: bool,
    /// When it was switched to or entered, if that was seen.
    pub(super) on_core_since: Option<Nanos>,
    /// Its wake-up may only have ended a wait for a mutex, in an activation that began unseen.
    may_be_resuming: bool,
    /// What its next wait for a notification stands for.
    pub(super) announced: Option<(Reason, u64)>,
    /// Who held the mutex, when it last blocked on one.
    pub(super) blocked_behind: Option<ContextId>,
    /// Its present wait, if that is for a lock and so may become a priority inversion.
    pub(super) watched_wait: Option<Box<WatchedWait>>,
    /// It has not been woken since it became part of a circle of waits.
    pub(super) is_deadlocked: bool,
    /// Of its latest wait.
    pub(super) time_limit: TimeLimit,
    /// The objects on which a wait of its has timed out. Such a wait will do so again.
    timed_out_on: Vec<u64>,
    pub(crate) has_blocked: bool,
    /// It last left its core with no word of whether it blocked.
    pub(super) may_have_blocked: bool,
    /// It has been woken with no event to say when, or may have been. Its figures then leave out some instances.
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
    /// Returns the wake-up that this shows to have been a timeout.
    pub(super) fn note_timeout(&mut self, object: u64) -> Option<WakeUp> {
        remember(&mut self.timed_out_on, object);
        let is_its_wait = |own: &WakeUp| own.awaited.is_some_and(|(_, own)| own == object);
        let may_have_timed_out = std::mem::take(&mut self.may_have_timed_out);
        self.latest_wake_up.filter(|own| may_have_timed_out && is_its_wait(own))
    }

    /// It is about to block. `limit` is what the hook says.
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

    /// The present cycle has ended. Unless the task had left its loop, its waits were part of it.
    fn learn_usual_wait(&mut self) {
        if let Some((_, wait)) = self.unusual_wait.take().filter(|_| self.activation.is_some()) {
            remember(&mut self.usual_waits, wait);
        }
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

    /// Then no wait ends its activation.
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
