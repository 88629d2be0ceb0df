//! What one core is running: a task or idling, and the handlers and polls on top of that.

use super::awakenings::Wakefulness;
use super::contexts::{ContextId, Frame};
use super::masking::Masking;
use super::rows::{Activity, Moment};
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::Nanos;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

/// This many sleeps are enough to judge whether the core's counter stops in sleep.
const ENOUGH_SLEEPS: usize = 3;
/// Idling must last this long to prove that no task was ready. A shorter time may be only an executor checking its
/// queue, or the core passing from one handler to the next.
const LEAST_IDLING: Nanos = 50_000;

/// A core's periods of idling, here called sleeps. The core's counter may stand still in them.
#[derive(Clone, Default)]
pub(crate) struct Sleeps {
    pub(super) count: u64,
    /// When the latest sleep began.
    latest: Option<Nanos>,
    /// Events of this core whose serial number is below this came before the latest sleep.
    pub(super) awake_from: u64,
    /// The end of the latest sleep that was long enough to prove that no task was ready.
    pub(super) proven_until: Option<Nanos>,
    pub(super) longest: Nanos,
    /// When the first few real sleeps began. An executor that reports idling while one of its tasks is ready does not
    /// really sleep, so `note_poll` removes such sleeps from this list.
    true_ones: SmallVec<[Nanos; ENOUGH_SLEEPS]>,
}

impl Sleeps {
    fn begin(&mut self, events: u64, time: Nanos) {
        self.count += 1;
        self.latest = Some(time);
        self.awake_from = events + 1;
        if self.true_ones.len() < ENOUGH_SLEEPS {
            self.true_ones.push(time);
        }
    }

    /// A task that has been ready since `time` is now polled, so any idling that began after `time` was no real
    /// sleep.
    pub(super) fn note_poll(&mut self, time: Nanos) {
        self.true_ones.retain(|began| *began <= time);
    }

    pub(super) fn are_enough_to_judge(&self) -> bool {
        self.true_ones.len() == ENOUGH_SLEEPS
    }

    #[inline]
    pub(crate) fn has_one_begun_since(&self, time: Nanos) -> bool {
        self.latest >= Some(time)
    }
}

#[derive(Clone, Default)]
pub(crate) struct CoreState {
    // Copied from the core's entry in the catalog.
    pub(crate) id: CoreId,
    pub(super) device: u32,
    pub(super) is_lane: bool,
    pub(super) is_thread: bool,

    /// The current task. `None` until an event says what the core runs, and again in a gap.
    pub(crate) task: Option<ContextId>,
    /// The current task may have blocked unseen: a gap may hide the event, or the source does not report blocking.
    pub(super) task_may_be_blocked: bool,
    pub(super) idle: bool,
    /// The task that was current when the core last began to idle.
    pub(crate) idler: Option<ContextId>,
    /// The handlers and polls on top of its task, innermost last.
    pub(super) frames: Vec<Frame>,
    pub(crate) closed: bool,
    /// How many counted events the core has had. This is also the serial number of the latest.
    pub(crate) events: u64,
    /// During a warm-up, which only fills the caches, the core's counted events get no rows.
    pub(super) is_warming_up: bool,
    /// Whether the core's events must not be used to tell what runs. That is so in a warm-up, and while the host
    /// cannot place the core's times beside those of other cores.
    pub(super) is_disregarded: bool,
    /// The time of its latest event.
    pub(crate) latest: Option<Nanos>,
    /// Up to this time, the lack of an event on this core proves that nothing happened. Set at the end of the run.
    pub(crate) watched_until: Nanos,
    /// The time of its first event that is no tracepoint.
    pub(super) first: Option<Nanos>,
    /// When it began its latest flush.
    pub(super) flushed_at: Option<Nanos>,
    /// Where its first row begins.
    pub(super) earliest: Option<Nanos>,
    /// When the core began to lose events, if it is still in that gap.
    pub(super) loss_since: Option<Nanos>,
    /// A span that begins while the core is thought to idle shows that the core is busy. This holds how many spans
    /// the task had open before that one, and the core idles again when the count falls back to it. With the events
    /// idle, begin A, end A, it is `Some(0)` while A is open, and only A's time counts as busy.
    pub(super) runs_until_depth: Option<usize>,

    /// Whether the recording of interrupt events is switched off. An event that comes while the core idles, or after
    /// its task has blocked, may then come from an unseen handler, and so is no sign of a missing hook.
    pub(super) hides_handlers: bool,

    pub(crate) sleeps: Sleeps,
    pub(super) wakefulness: Wakefulness,
    pub(super) masking: Masking,
    /// The boot stage that it is in.
    pub(crate) stage: Option<NameId>,

    // What the next events must show. If they do not, the firmware lacks a hook.
    /// When the current task blocked. The task must be switched out or woken before it records anything more.
    pub(super) blocked_since: Option<Nanos>,
    /// The length of `frames` at a deferred switch made inside a handler. That handler must exit before any task can
    /// block.
    pub(super) switched_at_depth: Option<usize>,
    pub(super) awaits_idle_end: bool,
    /// A task switch is missing from the trace, so what runs stays unknown until the next switch.
    pub(super) awaits_switch: bool,
    /// The first exit with no entry is allowed, since a handler may have started the recorder. A second is an error.
    pub(super) has_had_stray_exit: bool,
    /// How many exit events are still to come for handlers that have been popped already. If B interrupts A after A
    /// has left the recorder's depth count but before A's exit is recorded, the events are: enter A at depth 1, enter
    /// B at depth 1, exit, exit. B's entry pops A, and the last exit must then be skipped.
    pub(super) late_exits: u8,
    /// What `events` was at its latest switch.
    pub(super) switched_at_event: u64,

    // The segment under way: what the core is doing, and since when.
    pub(crate) activity: Activity,
    pub(crate) since: Option<Nanos>,
}

impl CoreState {
    /// Identifies the core's latest event.
    #[inline]
    pub(super) fn moment(&self) -> Moment {
        Moment { core: self.id, serial: self.events }
    }

    /// Whether it has slept since `earlier`. If that was on another core, it may have.
    #[inline]
    pub(super) fn has_slept_since(&self, earlier: Moment) -> bool {
        earlier.core != self.id || earlier.serial < self.sleeps.awake_from
    }

    /// Sets the core's activity, and returns the previous one.
    #[inline]
    pub(super) fn turn_to(&mut self, activity: Activity, time: Nanos) -> Activity {
        if activity == Activity::Idle {
            self.idler = self.task;
            self.sleeps.begin(self.events, time);
        } else if let (Activity::Idle, Some(since)) = (self.activity, self.sleeps.latest) {
            self.sleeps.longest = self.sleeps.longest.max(time - since);
        }
        std::mem::replace(&mut self.activity, activity)
    }

    /// The context that an event on this core belongs to.
    #[inline]
    pub(super) fn context(&self) -> Option<ContextId> {
        let innermost = self.frames.last().map(|frame| frame.context).or(self.task);
        innermost.filter(|_| !self.is_disregarded)
    }

    /// As `context`, but `None` if the task has blocked or the core is thought to idle.
    #[inline]
    pub(super) fn context_at_work(&self) -> Option<ContextId> {
        self.context().filter(|_| {
            self.blocked_since.is_none() && !self.idle && self.runs_until_depth.is_none()
        })
    }

    /// What the innermost handler or poll runs on top of.
    pub(super) fn context_beneath(&self) -> Option<ContextId> {
        self.frames.iter().rev().nth(1).map(|frame| frame.context).or(self.task)
    }

    #[inline]
    pub(super) fn present_activity(&self) -> Activity {
        match self.context() {
            None => Activity::Unknown,
            Some(_) if self.is_asleep() => Activity::Idle,
            Some(context) => Activity::Running(context),
        }
    }

    #[inline]
    pub(super) fn is_asleep(&self) -> bool {
        self.idle && self.frames.is_empty() && self.runs_until_depth.is_none()
    }

    /// Whether what it records now comes from an idle hook, or from a handler that is not traced.
    #[inline]
    pub(super) fn records_while_idle(&self) -> bool {
        self.idle && self.frames.is_empty()
    }

    /// Whether `id` is its task or is on top of that, and so can be on no other core.
    pub(super) fn holds(&self, id: ContextId) -> bool {
        self.task == Some(id) || self.frames.iter().any(|frame| frame.context == id)
    }

    #[inline]
    pub(super) fn push(&mut self, depth: u8, context: ContextId) {
        self.frames.push(Frame { depth, context });
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<ContextId> {
        if self.switched_at_depth == Some(self.frames.len()) {
            self.switched_at_depth = None;
        }
        self.frames.pop().map(|frame| frame.context)
    }

    pub(super) fn note_switch(&mut self) {
        self.idle = false;
        self.runs_until_depth = None;
        self.blocked_since = None;
        self.awaits_idle_end = false;
        self.awaits_switch = false;
        self.switched_at_event = self.events;
    }

    pub(super) fn forget_what_runs(&mut self) {
        self.task = None;
        self.runs_until_depth = None;
        self.frames.clear();
        self.late_exits = 0;
        self.blocked_since = None;
        self.switched_at_depth = None;
        self.awaits_idle_end = false;
    }

    /// Points the core at `new` in place of `old`, after a task has been renamed and so has a new context.
    pub(super) fn replace(&mut self, old: ContextId, new: ContextId) {
        let on_top = self.frames.iter_mut().map(|frame| &mut frame.context);
        for id in self.task.iter_mut().chain(on_top).filter(|id| **id == old) {
            *id = new;
        }
        if self.activity == Activity::Running(old) {
            self.activity = Activity::Running(new);
        }
    }
}

/// The state of every core, indexed by core id.
#[derive(Clone, Default)]
pub(crate) struct Cores {
    all: Vec<CoreState>,
    /// The latest of all cores' [`Sleeps::proven_until`].
    pub(super) idled_until: Option<Nanos>,
}

impl Cores {
    /// Adds `last`, and those before it that have had no event yet.
    pub(super) fn add_up_to(&mut self, last: CoreId, catalog: &Catalog) {
        for id in (self.all.len() as u32..=last.0).map(CoreId) {
            let (device, is_lane, is_thread) =
                (catalog[id].device, catalog[id].is_lane, catalog[id].thread.is_some());
            self.all.push(CoreState { id, device, is_lane, is_thread, ..CoreState::default() });
        }
    }

    pub(super) fn note_idling(&mut self, core: CoreId, begin: Nanos, end: Nanos) {
        if end - begin >= LEAST_IDLING {
            self[core].sleeps.proven_until = Some(end);
            self.idled_until = self.idled_until.max(Some(end));
        }
    }

    #[inline]
    pub(super) fn get(&self, core: CoreId) -> Option<&CoreState> {
        self.all.get(core.0 as usize)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, core: CoreId) -> Option<&mut CoreState> {
        self.all.get_mut(core.0 as usize)
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = CoreId> + use<> {
        (0..self.all.len() as u32).map(CoreId)
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, CoreState> {
        self.all.iter()
    }

    pub(super) fn iter_mut(&mut self) -> std::slice::IterMut<'_, CoreState> {
        self.all.iter_mut()
    }
}

impl Index<CoreId> for Cores {
    type Output = CoreState;

    #[inline]
    fn index(&self, core: CoreId) -> &CoreState {
        &self.all[core.0 as usize]
    }
}

impl IndexMut<CoreId> for Cores {
    #[inline]
    fn index_mut(&mut self, core: CoreId) -> &mut CoreState {
        &mut self.all[core.0 as usize]
    }
}
