//! Tracks which task and which handlers each core runs, for the importers of other RTOS recorders (Zephyr's CTF and
//! SystemView). Their events say neither how deeply handlers nest nor which task ran first.
//!
//! Only a later event shows that a handler's exit was lost. So all events since the entry of a handler that is still
//! running are held back. If the exit turns out to be lost, that core's held entries, exits and switches are
//! rewritten as gaps. Otherwise the handler would seem to have run all that time.

use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Event, GapCause, Interrupt, Kind, Nanos, Reason, TimeLimit};
use crate::trace::facts::Untold;
use crate::trace::warning::Code;
use rustc_hash::FxHashMap;

/// No more events than this are held back for one handler.
const MAX_HELD: usize = 4096;
/// A handler may run the scheduler once for each task that it wakes. More switches than this inside one handler are
/// taken to mean that its exit was lost.
const MAX_SWITCHES_IN_HANDLER: u8 = 4;
const MAX_NESTING: usize = 32;

/// What a task blocks on.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub(super) reason: Reason,
    pub(super) object: u64,
    pub(super) limit: TimeLimit,
}

#[derive(Default)]
struct Cpu {
    core: CoreId,
    latest: Nanos,
    /// The running task, or 0 for none. `None` until a switch has shown which task runs.
    running: Option<u64>,
    /// The handlers that are running, the innermost last.
    handlers: Vec<Interrupt>,
    /// The index of the outermost handler's entry among all events of the run, released ones included.
    entry: usize,
    /// How many switches there have been since that entry.
    switches_since_entry: u8,
    is_idle: bool,
    /// What the running task is about to block on. The task goes on recording events until it leaves the core, so the
    /// wait is emitted only at the switch.
    wait: Option<Wait>,
    /// The running task is in a call that cannot block, so it can leave only by being preempted.
    is_in_quick_call: bool,
}

#[derive(Default)]
pub(super) struct Rtos {
    /// Which kinds of event the recording lacks: blocking, wake-ups, or the edges of handlers.
    pub(super) untold: Untold,
    /// The events that have not been released yet.
    events: Vec<Event>,
    /// How many events have been released, and so came before `events`.
    released: usize,
    cpus: Vec<Cpu>,
    /// The index in `cpus` of the core that the next events belong to.
    current: usize,
    names: FxHashMap<u64, NameId>,
    /// The object that each blocked task waits for. It is kept only if the recording has no wake-up events, so that
    /// they can be inferred.
    blocked: FxHashMap<u64, u64>,
}

impl Rtos {
    /// Moves to `ready` the events that nothing can change any more.
    pub(super) fn release(&mut self, ready: &mut Vec<Event>) {
        let held = self.cpus.iter().filter_map(|cpu| self.held_from(cpu)).min();
        let count = held.unwrap_or(self.events.len());
        self.released += count;
        if ready.is_empty() {
            // Nearly all events are ready, so copy out the few held ones and swap the vectors.
            ready.extend(self.events.drain(count..));
            std::mem::swap(ready, &mut self.events);
        } else {
            ready.extend(self.events.drain(..count));
        }
    }

    /// The run is over. Returns its cores, and moves the rest of its events to `ready`.
    pub(super) fn finish(&mut self, ready: &mut Vec<Event>) -> Vec<CoreId> {
        let run = std::mem::replace(self, Self { untold: self.untold, ..Self::default() });
        ready.extend(run.events);
        run.cpus.iter().map(|cpu| cpu.core).collect()
    }

    /// The index in `events` of the entry of `cpu`'s outermost running handler. `None` if no handler is running, or
    /// its entry is no longer held back.
    fn held_from(&self, cpu: &Cpu) -> Option<usize> {
        let place = cpu.entry.checked_sub(self.released).filter(|_| !cpu.handlers.is_empty())?;
        (self.events.len() - place <= MAX_HELD).then_some(place)
    }

    /// Makes the events that follow happen on `core` at `time`, or at the core's latest time if that is later.
    #[inline(always)]
    pub(super) fn go_to(&mut self, core: CoreId, time: Nanos) {
        self.choose(core, time);
        self.cpu().latest = self.cpu().latest.max(time);
    }

    #[inline(always)]
    fn choose(&mut self, core: CoreId, time: Nanos) {
        self.current = self.cpus.iter().position(|cpu| cpu.core == core).unwrap_or_else(|| {
            self.cpus.push(Cpu { core, latest: time, ..Cpu::default() });
            self.cpus.len() - 1
        });
    }

    fn cpu(&mut self) -> &mut Cpu {
        &mut self.cpus[self.current]
    }

    pub(super) fn running(&self) -> Option<u64> {
        self.cpus.get(self.current)?.running
    }

    pub(super) fn running_on(&self, core: CoreId) -> Option<u64> {
        self.cpus.iter().find(|cpu| cpu.core == core)?.running
    }

    pub(super) fn is_named(&self, task: u64) -> bool {
        self.names.contains_key(&task)
    }

    #[inline(always)]
    pub(super) fn emit(&mut self, kind: Kind) {
        self.emit_with(kind, Args::default());
    }

    #[inline(always)]
    pub(super) fn emit_with(&mut self, kind: Kind, args: Args) {
        let Cpu { core, latest: time, .. } = *self.cpu();
        self.events.push(Event { time, core, kind, args });
    }

    pub(super) fn enter(&mut self, interrupt: Interrupt, catalog: &mut Catalog) {
        let handlers = &self.cpu().handlers;
        // A numbered handler cannot preempt itself, so a second entry means that an exit was lost. Handlers with no
        // number all share one name, so a repeat among them proves nothing.
        let is_inside_itself =
            matches!(interrupt, Interrupt::Numbered(_)) && handlers.contains(&interrupt);
        if is_inside_itself || handlers.len() == MAX_NESTING {
            self.lose_exit(catalog);
        }
        let number = self.released + self.events.len();
        let cpu = self.cpu();
        if cpu.handlers.is_empty() {
            cpu.entry = number;
            cpu.switches_since_entry = 0;
        }
        cpu.handlers.push(interrupt);
        let depth = cpu.handlers.len() as u8;
        self.emit(Kind::Enter { interrupt, depth, priority: None });
    }

    /// Returns false if no handler is known to be running.
    pub(super) fn exit(&mut self) -> bool {
        let handlers = &mut self.cpu().handlers;
        let (was_running, depth) = (handlers.pop().is_some(), handlers.len() as u8);
        if was_running {
            self.emit(Kind::Exit { depth });
        }
        was_running
    }

    /// Some handler has ended unseen, so it is not known what the core ran since the outermost began.
    #[cold]
    fn lose_exit(&mut self, catalog: &mut Catalog) {
        catalog.warnings.add(Code::MISSING_HOOK, || {
            "events are missing: a handler never ended. Check that each handler records its exit, and enlarge the recorder's buffer".into()
        });
        let core = self.cpu().core;
        let Some(place) = self.held_from(&self.cpus[self.current]) else {
            return self.lose(core, GapCause::MissingHook, 0);
        };
        for event in self.events[place..].iter_mut().filter(|event| event.core == core) {
            use Kind::*;
            if let Enter { .. } | Exit { .. } | TaskSwitch { .. } | TaskLeave | Idle(_) = event.kind
            {
                event.kind = Gap { cause: GapCause::MissingHook, events: 0 };
            }
        }
        self.forget_what_runs();
    }

    pub(super) fn switch(&mut self, task: u64, catalog: &mut Catalog) {
        self.hand_over(task, Kind::TaskSwitch { task, is_now: false }, catalog);
    }

    /// The running task leaves the core, and no other task has been switched in yet.
    pub(super) fn leave(&mut self, catalog: &mut Catalog) {
        self.name(0, "scheduler", catalog);
        self.hand_over(0, Kind::TaskLeave, catalog);
    }

    fn hand_over(&mut self, task: u64, switch: Kind, catalog: &mut Catalog) {
        let cpu = self.cpu();
        if !cpu.handlers.is_empty() {
            cpu.switches_since_entry += 1;
            if cpu.switches_since_entry > MAX_SWITCHES_IN_HANDLER {
                self.lose_exit(catalog);
            }
        }
        let cpu = self.cpu();
        let was_idle = std::mem::take(&mut cpu.is_idle);
        let old = cpu.running.replace(task);
        if old != Some(task) {
            let (wait, is_preempted) = (cpu.wait.take(), std::mem::take(&mut cpu.is_in_quick_call));
            let (lacks_blocking, lacks_wake_ups) =
                (self.untold.blocking.is_some(), self.untold.wake_ups.is_some());
            if let Some(Wait { reason, object, limit }) = wait {
                self.emit(Kind::TaskWait(reason, object, limit));
                self.blocked.extend(old.filter(|_| lacks_wake_ups).map(|old| (old, object)));
            } else if lacks_blocking && lacks_wake_ups && !is_preempted && !was_idle {
                self.emit(Kind::TaskMayBlock);
            }
            if self.unblock(task) {
                self.emit(Kind::TaskWasWoken(task));
            }
        }
        self.emit(switch);
    }

    fn unblock(&mut self, task: u64) -> bool {
        !self.blocked.is_empty() && self.blocked.remove(&task).is_some()
    }

    pub(super) fn begin_idling(&mut self) {
        if std::mem::replace(&mut self.cpu().is_idle, true) {
            self.emit(Kind::Idle(false));
        }
        self.emit(Kind::Idle(true));
    }

    /// Notes that the running task is about to block. If several events say so, the first is kept, since it names the
    /// object.
    pub(super) fn expect_wait(&mut self, wait: Wait) {
        let cpu = self.cpu();
        if cpu.handlers.is_empty() && cpu.running.is_some_and(|task| task != 0) {
            cpu.wait.get_or_insert(wait);
        }
    }

    /// The running task is in a call that cannot block, but may wake a task that preempts it.
    pub(super) fn begin_quick_call(&mut self) {
        let cpu = self.cpu();
        cpu.is_in_quick_call |= cpu.handlers.is_empty();
    }

    pub(super) fn end_call(&mut self) {
        let cpu = self.cpu();
        if cpu.handlers.is_empty() {
            cpu.wait = None;
            cpu.is_in_quick_call = false;
        }
    }

    pub(super) fn wake(&mut self, task: u64) {
        self.forget_wait(task);
        if self.untold.handlers.is_some() {
            self.emit(Kind::TaskWaking { task, is_hidden: true });
        }
        self.emit(Kind::TaskReady(task));
    }

    /// Call it when `object` has been given or unlocked. If the recording has no wake-up events and exactly one task
    /// waits for `object`, this wakes that task. With several waiters it wakes none, since the kernel chooses among
    /// them by priorities that the trace may not have.
    pub(super) fn wake_waiter(&mut self, object: u64) {
        let mut waiters = self.blocked.iter().filter(|(_, own)| **own == object);
        if let (Some((&task, _)), None) = (waiters.next(), waiters.next()) {
            self.wake(task);
        }
    }

    fn forget_wait(&mut self, task: u64) {
        self.unblock(task);
        self.cpus
            .iter_mut()
            .filter(|cpu| cpu.running == Some(task))
            .for_each(|cpu| cpu.wait = None);
    }

    /// Stops `task`, and returns true. If `task` is still running on a core, this only notes the wait for its next
    /// switch, and returns false.
    pub(super) fn suspend(&mut self, task: u64, reason: Reason) -> bool {
        if let Some(cpu) = self.cpus.iter_mut().find(|cpu| cpu.running == Some(task)) {
            cpu.wait.get_or_insert(Wait { reason, object: 0, limit: TimeLimit::Unknown });
            return false;
        }
        self.emit(Kind::TaskStop { task, is_end: false });
        self.blocked.extend(self.untold.wake_ups.map(|_| (task, 0)));
        true
    }

    pub(super) fn end(&mut self, task: u64) {
        self.names.remove(&task);
        self.forget_wait(task);
        self.emit(Kind::TaskStop { task, is_end: true });
    }

    pub(super) fn name(&mut self, task: u64, name: &str, catalog: &mut Catalog) {
        if self.names.get(&task).is_none_or(|&known| catalog[known] != *name) {
            let name = catalog.name(name);
            self.names.insert(task, name);
            self.emit(Kind::TaskName { task, name, is_repeat: false });
        }
    }

    /// Emits a gap after the latest event of `core`, and forgets what that core was running.
    pub(super) fn lose(&mut self, core: CoreId, cause: GapCause, events: u64) {
        self.choose(core, 0);
        self.forget_what_runs();
        self.emit(Kind::Gap { cause, events });
    }

    fn forget_what_runs(&mut self) {
        self.blocked.clear();
        let cpu = self.cpu();
        *cpu = Cpu { core: cpu.core, latest: cpu.latest, ..Cpu::default() };
    }
}
