//! Follows each task from ready to running to blocked, and so finds its activations.
//!
//! An activation of a handler or of a polled task lasts from its entry to its exit. That of a
//! switched task lasts until it blocks on anything but a mutex. If the scheduler does not tell of
//! blocking, the task's next wake-up shows that it ended when it last ran.

use super::Model;
use super::contexts::{ContextId, Key};
use super::observer::{Condition, Job, Observer, Spell};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, Interrupt, Kind, Nanos, Reason};

/// So many mutexes can be held by one task. The oldest of more is cut off.
const MAX_HELD: usize = 64;

#[derive(Default)]
pub(crate) struct Life {
    /// Its own, not one that it inherited.
    pub(crate) priority: Option<u8>,
    /// Since when only other contexts have kept it from running.
    pub(crate) runnable_since: Option<Nanos>,
    /// Ready or blocked, and since when.
    waiting: Option<(Condition, Nanos)>,
    /// An inherited priority and the mutexes that it holds, each with since when.
    others: Vec<(Condition, Nanos)>,
    job: Option<OpenJob>,
    /// It runs from an entry to an exit.
    pub(super) is_nested: bool,
    last_ran: Nanos,
}

struct OpenJob {
    release: Nanos,
    /// The context's run time when it began.
    ran_before: Nanos,
    outside_before: Nanos,
}

impl Life {
    pub(crate) fn is_ready(&self) -> bool {
        matches!(self.waiting, Some((Condition::Ready, _)))
    }

    /// When the activation that is under way was released.
    pub(crate) fn release(&self) -> Option<Nanos> {
        self.job.as_ref().map(|job| job.release)
    }

    pub(crate) fn is_active(&self) -> bool {
        self.job.is_some()
    }

    fn is_blocked(&self) -> bool {
        self.waiting.is_some() && !self.is_ready()
    }
}

impl<O: Observer> Model<O> {
    /// `running` is the context that recorded the event.
    pub(super) fn follow_scheduler(
        &mut self,
        event: &Event,
        running: ContextId,
        catalog: &Catalog,
    ) {
        let (core, time) = (event.core, event.time);
        let mut find = |task| self.run.contexts.find(Key::task(core, task, catalog), core);
        match event.kind {
            Kind::TaskReady(task) => {
                let id = find(task);
                self.wake(id, time, catalog);
            }
            Kind::TaskWait(reason, object) => {
                self.run.reports_blocking = true;
                self.block(running, Some(Condition::Blocked(reason, object)), time, catalog);
            }
            Kind::TaskStop { task, is_end } => {
                let (id, suspended) = (find(task), Condition::Blocked(Reason::Suspended, 0));
                // A polled task's activation goes on to its exit.
                if !self.run.contexts[id].life.is_nested {
                    self.block(id, (!is_end).then_some(suspended), time, catalog);
                }
            }
            Kind::TaskPriority { task, priority, is_inherited } => {
                let id = find(task);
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

    /// Puts a handler or a polled task on top of what the core runs.
    #[inline(always)]
    pub(super) fn enter(
        &mut self,
        key: Key,
        depth: u8,
        event: &Event,
        catalog: &Catalog,
    ) -> ContextId {
        self.unwind_to(event.core, depth.saturating_sub(1), (event.time, false), catalog);
        let id = self.run.contexts.find(key, event.core);
        let state = &mut self.run.cores[event.core.0 as usize];
        state.handlers.push((depth, id));
        self.run.contexts[id].life.is_nested = true;
        if !state.is_warming_up {
            self.start(id, event.time, catalog);
        }
        id
    }

    /// Ends what is deeper than `depth`. `was_seen` is false if an exit is missing.
    pub(super) fn unwind_to(
        &mut self,
        core: CoreId,
        depth: u8,
        (time, was_seen): (Nanos, bool),
        catalog: &Catalog,
    ) {
        while let Some((_, id)) =
            self.run.cores[core.0 as usize].handlers.pop_if(|(own, _)| *own > depth)
        {
            self.end_job(id, (time, was_seen), catalog);
            let life = &mut self.run.contexts[id].life;
            life.runnable_since.take_if(|_| life.waiting.is_none());
        }
    }

    /// A switch has gone to `id`, so it is not blocked, whatever was said before.
    pub(super) fn switch_to(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        if self.run.contexts[id].life.is_blocked() {
            self.end_wait(id, (time, false), catalog);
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
        context.life.waiting = Some((Condition::Ready, time));
        if !(context.life.is_nested && context.life.is_active()) {
            context.life.runnable_since = Some(time);
        }
        // It was woken before it gave up the core.
        if context.is_running() && !context.life.is_nested {
            self.start(id, time, catalog);
        }
    }

    fn start(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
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
    fn end_job(&mut self, id: ContextId, (time, was_seen): (Nanos, bool), catalog: &Catalog) {
        let context = &mut self.run.contexts[id];
        let Some(OpenJob { release, ran_before, outside_before }) = context.life.job.take() else {
            return;
        };
        let Some((release, end, is_whole)) = self.window.cut(release, time) else { return };
        let net = context.run_time(end) - ran_before;
        let own = context.spans.outside(ran_before + net) - outside_before;
        let job = Job { context: id, release, end, net, own, complete: was_seen && is_whole };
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
