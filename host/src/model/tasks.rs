//! Follows each task from ready to running to blocked, and so finds its activations.
//!
//! An activation of a handler or of a polled task lasts from its entry to its exit. That of a
//! switched task lasts until it blocks on anything but a mutex. If the scheduler does not tell of
//! blocking, the task's next wake-up shows that it ended when it last ran.

use super::Model;
use super::contexts::{ContextId, Key};
use super::life::{Condition, OpenJob};
use super::observer::{Job, Observer, Spell};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Interrupt, Kind, Nanos, Reason};

/// So many mutexes can be held by one task. The oldest of more is cut off.
const MAX_HELD: usize = 64;

impl<O: Observer> Model<O> {
    /// `running` is the context that recorded the event.
    pub(super) fn follow_scheduler(
        &mut self,
        event: &Event,
        running: ContextId,
        catalog: &mut Catalog,
    ) {
        let (core, time) = (event.core, event.time);
        match event.kind {
            Kind::TaskReady(task) => {
                let id = self.find_task(core, task, catalog);
                self.wake(id, time, catalog);
                self.expose(id, time, catalog);
            }
            Kind::TaskWait(reason, object) => {
                self.run.reports_blocking = true;
                if let Some(id) = self.waiting_task(event, catalog) {
                    self.block(id, Some(Condition::Blocked(reason, object)), time, catalog);
                }
            }
            // A polled task's activation goes on to its exit, and its name is that of its future.
            Kind::TaskStop { task, is_end } => {
                let id = self.find_task(core, task, catalog);
                if !self.run.contexts[id].life.is_nested {
                    self.stop(id, is_end, time, catalog);
                }
            }
            Kind::TaskPriority { task, priority, is_inherited } => {
                let id = self.find_task(core, task, catalog);
                self.end_spells(
                    id,
                    |own| matches!(own, Condition::Inherits(_)),
                    (time, true),
                    catalog,
                );
                let life = &mut self.run.contexts[id].life;
                if is_inherited {
                    life.others.push((Condition::Inherits(priority), time));
                } else {
                    life.priority = Some(priority);
                }
            }
            Kind::Mutex { mutex, is_lock } => {
                // Inside a trap that is the task's own, the task is the holder.
                let task = self.run.cores[core.0 as usize].task;
                let is_handler = self.run.contexts[running].kind(catalog) == "interrupt";
                let running = task
                    .filter(|_| is_handler && self.run.switching.ignores_depth)
                    .unwrap_or(running);
                let (held, others) =
                    (Condition::Holds(mutex), &self.run.contexts[running].life.others);
                let oldest =
                    others.first().filter(|_| others.len() > MAX_HELD).map(|(oldest, _)| *oldest);
                self.end_spells(
                    running,
                    |own| own == held || Some(own) == oldest,
                    (time, !is_lock),
                    catalog,
                );
                self.run.contexts[running].life.others.extend(is_lock.then_some((held, time)));
            }
            _ => {}
        }
    }

    /// A switch has gone to `id`, so it is not blocked, whatever was said before.
    pub(super) fn switch_to(
        &mut self,
        id: ContextId,
        is_now: bool,
        time: Nanos,
        catalog: &Catalog,
    ) {
        let life = &self.run.contexts[id].life;
        if life.is_blocked() {
            self.end_wait(id, (time, false), catalog);
        } else if is_now && life.is_ready() && !life.is_nested {
            // It has the core, though it may first finish a trap of its own.
            self.start(id, time, catalog);
        }
    }

    /// The core passes from `old` to `new`.
    #[inline]
    pub(super) fn hand_over(
        &mut self,
        old: Option<ContextId>,
        new: Option<ContextId>,
        time: Nanos,
        catalog: &Catalog,
    ) {
        if let Some(id) = old {
            let life = &mut self.run.contexts[id].life;
            life.last_ran = time;
            life.runnable_since.take_if(|_| new.is_none() && life.waiting.is_none());
        }
        let Some(id) = new else { return };
        let life = &mut self.run.contexts[id].life;
        if life.waiting.is_none() {
            life.runnable_since.get_or_insert(time);
        } else if life.is_ready() && !life.is_nested {
            self.start(id, time, catalog);
        }
        self.observer.takeover(&self.run.view(catalog, self.window), id);
    }

    /// Ends all that is known of the context's state.
    pub(super) fn cut_life(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        // Unless a scheduler would have said so, it may have blocked when it last ran.
        let context = &self.run.contexts[id];
        let is_known = context.life.is_nested || context.is_running() || self.run.reports_blocking;
        self.end_job(id, (if is_known { time } else { context.life.last_ran }, false), catalog);
        self.end_wait(id, (time, false), catalog);
        self.end_spells(id, |_| true, (time, false), catalog);
        self.run.contexts[id].life.runnable_since = None;
    }

    fn wake(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        let context = &self.run.contexts[id];
        let life = &context.life;
        if life.waiting.is_none() && !life.is_nested {
            // A scheduler also says this of a task that only changes its priority.
            let is_current = self.run.cores[context.core.0 as usize].task == Some(id);
            if is_current || (life.is_active() && self.run.reports_blocking) {
                return;
            }
            self.end_job(id, (life.last_ran, true), catalog);
        } else if life.is_ready() {
            return;
        }
        self.end_wait(id, (time, true), catalog);
        let context = &mut self.run.contexts[id];
        let state = &mut self.run.cores[context.core.0 as usize];
        if state.task == Some(id) {
            state.blocked_since = None;
        }
        context.life.waiting = Some((Condition::Ready, time));
        if !(context.life.is_nested && context.life.is_active()) {
            context.life.runnable_since = Some(time);
        }
        // It was woken before it gave up the core.
        if context.is_running() && !context.life.is_nested {
            self.start(id, time, catalog);
        }
    }

    pub(super) fn start(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        let context = &mut self.run.contexts[id];
        let ran_before = context.run_time(self.window.clip(time));
        let ready = context.life.waiting.filter(|_| context.life.is_ready());
        if !matches!(context.key, Key::Interrupt(_, Interrupt::Unknown)) {
            let release = ready.map_or(time, |(_, since)| since);
            let outside_before = context.spans.outside(ran_before);
            context.life.job.get_or_insert(OpenJob { release, ran_before, outside_before });
        }
        self.end_wait(id, (time, ready.is_some()), catalog);
    }

    /// A task that ends on its own core keeps its spans until it leaves. They are then cut off.
    fn stop(&mut self, id: ContextId, is_end: bool, time: Nanos, catalog: &Catalog) {
        let suspended = Condition::Blocked(Reason::Suspended, 0);
        self.block(id, (!is_end).then_some(suspended), time, catalog);
        let context = &mut self.run.contexts[id];
        context.has_ended = is_end && matches!(context.key, Key::Task(..));
        if is_end && !self.run.cores[context.core.0 as usize].holds(id) {
            self.cut(id, time, catalog);
        }
    }

    /// With no `condition`, the task is over.
    fn block(
        &mut self,
        id: ContextId,
        condition: Option<Condition>,
        time: Nanos,
        catalog: &Catalog,
    ) {
        if !matches!(condition, Some(Condition::Blocked(Reason::Mutex, _))) {
            self.end_job(id, (time, true), catalog);
        }
        self.end_wait(id, (time, false), catalog);
        let life = &mut self.run.contexts[id].life;
        (life.waiting, life.runnable_since) = (condition.map(|condition| (condition, time)), None);
    }

    #[inline(always)]
    pub(super) fn end_job(
        &mut self,
        id: ContextId,
        (time, was_seen): (Nanos, bool),
        catalog: &Catalog,
    ) {
        let context = &mut self.run.contexts[id];
        let Some(OpenJob { release, ran_before, outside_before }) = context.life.job.take() else {
            return;
        };
        let Some((release, end, is_whole)) = self.window.cut(release, time) else { return };
        let net = context.run_time(end) - ran_before;
        let own = context.spans.outside(ran_before + net) - outside_before;
        let job =
            Job { context: context.row, release, end, net, own, complete: was_seen && is_whole };
        self.observer.job(&self.run.view(catalog, self.window), job);
    }

    #[inline]
    fn end_wait(&mut self, id: ContextId, end: (Nanos, bool), catalog: &Catalog) {
        if let Some(spell) = self.run.contexts[id].life.waiting.take() {
            self.report_spell(id, spell, end, catalog);
        }
    }

    fn end_spells(
        &mut self,
        id: ContextId,
        ends: impl Fn(Condition) -> bool,
        end: (Nanos, bool),
        catalog: &Catalog,
    ) {
        let others = &mut self.run.contexts[id].life.others;
        for spell in others.extract_if(.., |(own, _)| ends(*own)).collect::<Vec<_>>() {
            self.report_spell(id, spell, end, catalog);
        }
    }

    fn report_spell(
        &mut self,
        context: ContextId,
        (condition, since): (Condition, Nanos),
        (time, was_seen): (Nanos, bool),
        catalog: &Catalog,
    ) {
        let Some((begin, end, is_whole)) = self.window.cut(since, time) else { return };
        let spell = Spell { context, condition, begin, end, complete: was_seen && is_whole };
        self.observer.spell(&self.run.view(catalog, self.window), spell);
    }
}
