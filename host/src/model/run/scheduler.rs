//! Follows a scheduler's events other than task switches: wake-ups, waits, priorities, queues and locks.

use super::RunState;
use crate::model::contexts::{ContextId, Key};
use crate::model::locks::inversions::WatchedWait;
use crate::model::locks::nestings::Nestings;
use crate::model::rows::{Condition, LockSort, Waker};
use crate::model::style::Style;
use crate::model::task::Edge;
use crate::trace::catalog::CoreId;
use crate::trace::event::{
    Event, Interrupt, Kind, ObjectChange, ObjectKind, Reason, SpinStep, TimeLimit,
};
use crate::trace::objects::Place;

impl RunState {
    /// `running` is the context that recorded the event. Most events are ignored if that is unknown, as in a gap.
    pub(super) fn follow_scheduler(&mut self, event: &Event, running: Option<ContextId>) {
        let Event { core, time, .. } = *event;
        let device = self.machine.cores[core].device;
        match (&event.kind, running) {
            (&Kind::TaskReady(task), Some(running)) => self.wake(task, running, event),
            (&Kind::NamedTaskReady(name), Some(running)) => {
                let id = self.contexts.find(Key::Interrupt(core, Interrupt::Task(name)), core);
                let waker = self.waker(running, event);
                self.contexts[id].wake(event, waker, false, &self.machine, &mut self.rows);
                self.contexts.note_active(id);
            }
            (&Kind::TaskWaking { task, is_hidden }, _) => {
                let waker = running.filter(|_| !is_hidden).and_then(|id| self.waker(id, event));
                self.wakings.insert((device, task), waker);
            }
            (&Kind::ObjectIs(object, kind), _) => {
                self.messages.replace((device, object), Some(kind))
            }
            (&Kind::TaskWait(reason, object, limit), Some(_)) => {
                self.wait((reason, object), limit, event)
            }
            (&Kind::AnnouncedWait(reason, object), Some(id)) => {
                self.contexts[id].state.announced = Some((reason, object))
            }
            (Kind::TaskMayBlock, _) => {
                let state = &mut self.machine.cores[core];
                state.task_may_be_blocked = true;
                state.task.inspect(|&id| self.contexts[id].state.may_have_blocked = true);
            }
            (&Kind::TaskWasWoken(task), _) => {
                let id = self.find_task(core, task);
                self.contexts[id].end_untold_wait(time, &self.machine, &mut self.rows);
            }
            (&Kind::TaskStop { task, is_end }, Some(_)) => self.stop(task, is_end, event),
            (&Kind::TaskPriority { task, priority, is_inherited }, Some(_)) => {
                let id = self.find_task(core, task);
                self.contexts[id].set_priority(
                    priority,
                    is_inherited,
                    time,
                    &self.machine,
                    &mut self.rows,
                );
            }
            (&Kind::Cycle(edge), Some(running)) => {
                let id = self.actor(running, core);
                self.contexts[id].follow_cycle(edge, event, &self.machine, &mut self.rows);
            }
            (&Kind::Queue { queue, is_send, level }, Some(id)) => {
                self.use_queue((device, queue), is_send, level, id, event)
            }
            (&Kind::Object(change, object), _) => {
                self.change_object((device, object), change, running, core)
            }
            (&Kind::Mutex { mutex, is_lock: true }, Some(running)) => {
                let id = self.actor(running, core);
                // A context that an interrupt starts cannot block, so no order of its locks can lead to a deadlock.
                if !self.contexts[id].is_started_by_interrupt() {
                    self.nestings.take(
                        id,
                        ((device, mutex), LockSort::Mutex),
                        event,
                        &self.machine.holders,
                        &self.contexts,
                        &mut self.rows,
                    );
                }
                self.machine.holders.note_lock((device, mutex), self.contexts[id].key);
                let caller = self.contexts[running].state.lock_caller.take();
                self.contexts[id].lock(mutex, caller, time, &self.machine, &mut self.rows);
            }
            (&Kind::Mutex { mutex, is_lock: false }, Some(running)) => {
                let (id, is_its_hold) =
                    (self.actor(running, core), |own| own == Condition::Holds(mutex));
                self.contexts[id].end_holds(
                    is_its_hold,
                    Edge::seen(time),
                    &self.machine,
                    &mut self.rows,
                );
            }
            (&Kind::LockCaller(caller), Some(id)) => {
                self.contexts[id].state.lock_caller = Some(caller)
            }
            (&Kind::Spin(step, lock), Some(id)) => {
                if step == SpinStep::Lock {
                    Nestings::take_spinlock(
                        self.contexts[id].row,
                        lock,
                        event,
                        &self.spins,
                        &mut self.rows,
                    );
                }
                self.spins.follow(
                    (step, (device, lock)),
                    id,
                    event,
                    &mut self.contexts,
                    &self.machine,
                    &mut self.rows,
                );
                if step == SpinStep::Wait {
                    self.deadlocks.look_after_spin(time, &self.spins, &mut self.contexts);
                }
            }
            _ => {}
        }
    }

    /// The context that a mutex, cycle or timeout event belongs to, given that `running` recorded it. In a kernel
    /// that switches inside its traps, the handler may be a system call, so the event belongs to the task beneath it.
    fn actor(&self, running: ContextId, core: CoreId) -> ContextId {
        let context = &self.contexts[running];
        let is_trap = self.style == Style::AtOnce && (context.is_handler() || context.is_unknown());
        self.machine.cores[core].task.filter(|_| is_trap).unwrap_or(running)
    }

    /// `running` as the waker of a task. `None` if the wake-up may really come from a handler that is not traced.
    #[inline]
    fn waker(&self, running: ContextId, &Event { core, time, .. }: &Event) -> Option<Waker> {
        let (state, context) = (&self.machine.cores[core], &self.contexts[running]);
        let is_in_doubt =
            state.records_while_idle() || state.hides_handlers || context.is_unknown();
        (!is_in_doubt).then_some(Waker { context: context.row, life: context.life, core, time })
    }

    fn wake(&mut self, task: u64, running: ContextId, event: &Event) {
        let Event { core, time, .. } = *event;
        let announced = match self.wakings.is_empty() {
            true => None,
            false => self.wakings.remove(&(self.machine.cores[core].device, task)),
        };
        let waker = announced.unwrap_or_else(|| self.waker(running, event));
        let id = self.find_task(core, task);
        self.check_id_was_free(id);
        if let Some((Reason::Mutex, mutex, _)) = self.contexts[id].state.blocked_on() {
            let mutex = (self.machine.cores[core].device, mutex);
            self.machine.holders.note_heir(mutex, id, &self.contexts);
        }
        let own_core = self.contexts[id].core;
        let is_current = self.machine.cores[own_core].task == Some(id);
        if self.contexts[id].wake(event, waker, is_current, &self.machine, &mut self.rows)
            && is_current
        {
            self.machine.cores[own_core].blocked_since = None;
        }
        self.cut_if_a_gap_may_hide(id, time);
    }

    fn wait(&mut self, told: (Reason, u64), limit: TimeLimit, event: &Event) {
        self.machine.reports_blocking = true;
        let Some(id) = self.waiting_task(event) else { return };
        // A future records its wait only as its poll ends. If it has been woken during that poll, the wait is over
        // already.
        if self.contexts[id].state.is_nested && self.contexts[id].state.is_ready() {
            return;
        }
        let (reason, object) =
            self.contexts[id].wait(told, limit, event.time, &self.machine, &mut self.rows);
        let (state, holders) = (&self.machine.cores[event.core], &self.machine.holders);
        let place = (state.device, object);
        if reason == Reason::Mutex {
            self.contexts[id].state.blocked_behind =
                holders.of_mutex_or_heir(place, &self.contexts);
        }
        if object != 0 {
            self.deadlocks.look_after_block(
                id,
                state.device,
                event.time,
                holders,
                &mut self.contexts,
            );
        }
        // Polled tasks have no priorities to invert.
        if matches!(told.0, Reason::Mutex | Reason::Receive)
            && state.task == Some(id)
            && self.rows.window.contains(event.time)
        {
            let wait = WatchedWait::new(place, reason == Reason::Receive, event.time);
            self.inversions.watch(id, wait, holders, &mut self.contexts);
        }
    }

    fn stop(&mut self, task: u64, is_end: bool, &Event { core, time, .. }: &Event) {
        let id = self.find_task(core, task);
        // A polled task's future has completed. The activation still lasts until the poll's exit, and the task keeps
        // its name, which is that of the future.
        if self.contexts[id].state.is_nested {
            self.contexts[id].state.has_returned = is_end;
            return;
        }
        self.contexts[id].stop(is_end, time, &self.machine, &mut self.rows);
        self.contexts.has_any_ended |= is_end;
        // A task that ends on its own core keeps its spans until it leaves. They are then cut off.
        if is_end && !self.is_on_a_core(id) {
            self.cut(id, time);
        }
    }

    fn use_queue(
        &mut self,
        queue: Place,
        is_send: bool,
        level: Option<u32>,
        running: ContextId,
        event: &Event,
    ) {
        // The operation has succeeded, so any wait that the task announced was not needed, or is over.
        self.contexts[running].state.announced = None;
        self.contexts[running].state.may_have_timed_out = false;
        self.note_progress(running, event.time);
        self.messages.follow(event, self.contexts[running].row, &self.machine, &mut self.rows);
        let (user, holders) = (self.contexts[running].row, &mut self.machine.holders);
        if is_send {
            return holders.note_send(queue, user, level, &self.contexts);
        }
        holders.note_receive(queue, user, level);
        if level == Some(0) && holders.of_semaphore(queue, &self.contexts).is_some() {
            self.nestings.take(
                user,
                (queue, LockSort::Semaphore),
                event,
                holders,
                &self.contexts,
                &mut self.rows,
            );
        }
    }

    fn change_object(
        &mut self,
        object: Place,
        change: ObjectChange,
        running: Option<ContextId>,
        core: CoreId,
    ) {
        running.inspect(|&id| self.contexts[id].state.announced = None);
        match (change, running) {
            (ObjectChange::Timeout, Some(running)) => {
                let id = self.actor(running, core);
                let wake_up = self.contexts[id].state.note_timeout(object.1);
                if let Some(wake_up) = wake_up.filter(|own| self.rows.window.contains(own.time)) {
                    let place = self.rows.next_place();
                    self.rows.timeouts.push(place, wake_up);
                }
            }
            (ObjectChange::Made(kind, _), _) => self.replace_object(object, Some(kind)),
            (ObjectChange::Deleted, _) => self.replace_object(object, None),
            (ObjectChange::Reset, _) => self.messages.empty(object),
            _ => {}
        }
    }

    /// Forgets `object`: it was deleted (`None`), or an object of `kind` now has its id.
    fn replace_object(&mut self, object: Place, kind: Option<ObjectKind>) {
        self.machine.holders.replace(object, kind);
        self.messages.replace(object, kind);
    }
}
