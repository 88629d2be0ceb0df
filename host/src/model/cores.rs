//! What one core is running: a task or idling, and the handlers and polls on top of that.

use super::contexts::{ContextId, Frame};
use crate::trace::catalog::NameId;
use crate::trace::event::Nanos;
use smallvec::SmallVec;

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

/// So many show how a counter behaves in sleep.
const ENOUGH_SLEEPS: usize = 3;

/// A core's stretches of idling, in which its counter may stand still.
#[derive(Clone, Default)]
pub(crate) struct Sleeps {
    pub(super) count: u64,
    /// The core's count of events when the latest began, and its time.
    pub(super) latest: Option<(u64, Nanos)>,
    pub(super) longest: Nanos,
    /// When the first few began, of those in which no polled task was ready. An executor does not really sleep in the others.
    true_ones: SmallVec<[Nanos; ENOUGH_SLEEPS]>,
}

impl Sleeps {
    #[inline(always)]
    pub(super) fn begin(&mut self, events: u64, time: Nanos) {
        self.count += 1;
        self.latest = Some((events, time));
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

    #[inline(always)]
    pub(crate) fn has_one_begun_since(&self, time: Nanos) -> bool {
        self.latest.is_some_and(|(_, began)| began >= time)
    }

    /// Whether there has been one since the core's event of this number.
    #[inline(always)]
    pub(crate) fn is_any_since(&self, serial: u64) -> bool {
        self.latest.is_some_and(|(events, _)| events >= serial)
    }
}

#[derive(Clone, Default)]
pub(crate) struct CoreState {
    /// `None` before the first state and in a gap.
    pub(crate) task: Option<ContextId>,
    /// A gap may hide that its task has just blocked, or the source does not tell of that.
    pub(super) task_may_be_blocked: bool,
    pub(super) idle: bool,
    /// The task that it had when it last began to idle.
    pub(crate) idler: Option<ContextId>,
    /// Innermost last.
    pub(super) handlers: Vec<Frame>,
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
    /// The time of its first event.
    pub(super) first: Option<Nanos>,
    /// When it began its latest flush.
    pub(super) flushed_at: Option<Nanos>,
    /// Where its first segment begins.
    pub(super) earliest: Option<Nanos>,
    /// When the loss that it is in began.
    pub(super) loss_since: Option<Nanos>,
    /// It is known to run only because of a span, and so until its task has this few open.
    pub(super) runs_until_depth: Option<usize>,

    /// Whether the class of interrupts is off. An event that comes while the core idles, or after its
    /// task has blocked, may then be a handler's, and so shows no missing hook.
    pub(super) hides_handlers: bool,

    pub(crate) sleeps: Sleeps,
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

    // The segment that is under way.
    pub(crate) activity: Activity,
    pub(crate) since: Option<Nanos>,
}

impl CoreState {
    /// The context that an event on this core belongs to.
    #[inline(always)]
    pub(super) fn context(&self) -> Option<ContextId> {
        let innermost = self.handlers.last().map(|frame| frame.context).or(self.task);
        innermost.filter(|_| !self.is_disregarded)
    }

    /// What the innermost handler or poll runs on top of.
    pub(super) fn context_beneath(&self) -> Option<ContextId> {
        self.handlers.iter().rev().nth(1).map(|frame| frame.context).or(self.task)
    }

    #[inline(always)]
    pub(super) fn present_activity(&self) -> Activity {
        match self.context() {
            None => Activity::Unknown,
            Some(_) if self.is_asleep() => Activity::Idle,
            Some(context) => Activity::Running(context),
        }
    }

    #[inline(always)]
    pub(super) fn is_asleep(&self) -> bool {
        self.idle && self.handlers.is_empty() && self.runs_until_depth.is_none()
    }

    /// Whether what it records now comes from an idle hook, or from a handler that is not traced.
    pub(crate) fn records_while_idle(&self) -> bool {
        self.idle && self.handlers.is_empty()
    }

    /// Whether `id` is its task or is on top of that, and so can be on no other core.
    pub(super) fn holds(&self, id: ContextId) -> bool {
        self.task == Some(id) || self.handlers.iter().any(|frame| frame.context == id)
    }

    #[inline(always)]
    pub(super) fn push(&mut self, depth: u8, context: ContextId) {
        self.handlers.push(Frame { depth, context });
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<ContextId> {
        if self.switched_at_depth == Some(self.handlers.len()) {
            self.switched_at_depth = None;
        }
        self.handlers.pop().map(|frame| frame.context)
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
        self.handlers.clear();
        self.late_exits = 0;
        self.blocked_since = None;
        self.switched_at_depth = None;
        self.awaits_idle_end = false;
    }

    /// A task has become another context, by its name.
    pub(super) fn replace(&mut self, old: ContextId, new: ContextId) {
        let on_top = self.handlers.iter_mut().map(|frame| &mut frame.context);
        for id in self.task.iter_mut().chain(on_top).filter(|id| **id == old) {
            *id = new;
        }
        if self.activity == Activity::Running(old) {
            self.activity = Activity::Running(new);
        }
    }
}
