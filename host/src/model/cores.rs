//! What one core is running: a task or idling, and the handlers and polls on top of that.

use super::awakenings::Wakefulness;
use super::contexts::{ContextId, Frame};
use super::masking::Masking;
use super::rows::{Activity, Moment};
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::Nanos;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

/// So many show how a counter behaves in sleep.
const ENOUGH_SLEEPS: usize = 3;
/// A shorter stretch of idling may be only an executor's look round, or the way from one handler to the next.
const LEAST_IDLING: Nanos = 50_000;

/// A core's stretches of idling, in which its counter may stand still.
#[derive(Clone, Default)]
pub(crate) struct Sleeps {
    pub(super) count: u64,
    /// When the latest began.
    latest: Option<Nanos>,
    /// The core's events with lower numbers than this came before the latest.
    pub(super) awake_from: u64,
    /// When the latest ended that was long enough to prove that no task was ready.
    pub(super) proven_until: Option<Nanos>,
    pub(super) longest: Nanos,
    /// When the first few began, of those in which no polled task was ready. An executor does not really sleep in the others.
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

    /// A task that has been ready since `time` is now polled.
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
    // As in the catalog.
    pub(crate) id: CoreId,
    pub(super) device: u32,
    pub(super) is_lane: bool,
    pub(super) is_thread: bool,

    /// `None` before the first state and in a gap.
    pub(crate) task: Option<ContextId>,
    /// A gap may hide that its task has just blocked, or the source does not tell of that.
    pub(super) task_may_be_blocked: bool,
    pub(super) idle: bool,
    /// The task that it had when it last began to idle.
    pub(crate) idler: Option<ContextId>,
    /// The handlers and polls on top of its task, innermost last.
    pub(super) frames: Vec<Frame>,
    pub(crate) closed: bool,
    /// How many events it has had.
    pub(crate) events: u64,
    /// Meanwhile it is followed, but nothing is shown or counted.
    pub(super) is_warming_up: bool,
    /// Whether its events say nothing of what runs: in a warm-up, and where they have no place beside other cores'.
    pub(super) is_disregarded: bool,
    /// The time of its latest event.
    pub(crate) latest: Option<Nanos>,
    /// Up to when it is known what it did not do. It is set at the end of the run.
    pub(crate) watched_until: Nanos,
    /// The time of its first event that is no tracepoint.
    pub(super) first: Option<Nanos>,
    /// When it began its latest flush.
    pub(super) flushed_at: Option<Nanos>,
    /// Where its first row begins.
    pub(super) earliest: Option<Nanos>,
    /// When the loss that it is in began.
    pub(super) loss_since: Option<Nanos>,
    /// A span that begins while the core idles shows that it is at work. It idles again
    /// when the number of its task's open spans falls to this.
    pub(super) runs_until_depth: Option<usize>,

    /// Whether the class of interrupts is off. An event that comes while the core idles, or after its
    /// task has blocked, may then be a handler's, and so shows no missing hook.
    pub(super) hides_handlers: bool,

    pub(crate) sleeps: Sleeps,
    pub(super) wakefulness: Wakefulness,
    pub(super) masking: Masking,
    /// The boot stage that it is in.
    pub(crate) stage: Option<NameId>,

    // What must happen next, if no hook is missing.
    /// Its task has blocked, and must leave or be woken before it records again.
    pub(super) blocked_since: Option<Nanos>,
    /// So many handlers were running at a deferred switch, and the innermost must end.
    pub(super) switched_at_depth: Option<usize>,
    pub(super) awaits_idle_end: bool,
    /// A switch was not traced, so only the next one can say what runs.
    pub(super) awaits_switch: bool,
    /// One exit with no entry is that of the handler which started the recorder.
    pub(super) has_had_stray_exit: bool,
    /// Exits that were preempted before they were recorded. The next entry's depth told of them.
    pub(super) late_exits: u8,
    /// What `events` was at its latest switch.
    pub(super) switched_at_event: u64,

    // The stretch of its time that is under way.
    pub(crate) activity: Activity,
    pub(crate) since: Option<Nanos>,
}

impl CoreState {
    /// Its latest event.
    #[inline]
    pub(super) fn moment(&self) -> Moment {
        Moment { core: self.id, serial: self.events }
    }

    /// Whether it has slept since `earlier`. If that was on another core, it may have.
    #[inline]
    pub(super) fn has_slept_since(&self, earlier: Moment) -> bool {
        earlier.core != self.id || earlier.serial < self.sleeps.awake_from
    }

    /// Returns what it did before.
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

    /// The same, unless anything casts doubt on it: its task has blocked, or it is thought to idle.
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

    /// A task has become another context, by its name.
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

/// By core id.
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
