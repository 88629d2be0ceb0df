//! Follows each task from ready to running to blocked, and so finds its activations.
//!
//! An activation of a handler or of a polled task lasts from its entry to its exit. That of a
//! switched task lasts until it blocks on anything but a mutex. If the scheduler does not tell of
//! blocking, the task's next wake-up shows that it ended when it last ran. A cycle outlasts all of those.

use super::contexts::{ContextId, Key};
use super::observer::{Activation, Activity, Interval, Observer, Takeover};
use super::run::Model;
use super::task_state::{Condition, Cycle, Edge, Moment, OpenActivation, OpenInterval, Period};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange, Reason};

/// So many mutexes can be held by one task. The oldest of more is cut off.
const MAX_HELD: usize = 64;
/// A core may still idle for so long after a wake-up, until its scheduler next looks.
pub(crate) const WAKING: Nanos = 1_000_000;

impl<O: Observer> Model<O> {
    /// `running` is the context that recorded the event.
    pub(super) fn follow_scheduler(
        &mut self,
        event: &Event,
        running: ContextId,
        catalog: &mut Catalog,
    ) {
        let Event { core, time, .. } = *event;
        match event.kind {
            Kind::TaskReady(task) => {
                let id = self.find_task(core, task, catalog);
                self.check_id_was_free(id, catalog);
                self.run.contexts[id].state.woken_on = Some(core);
                if let Some((Reason::Mutex, mutex, _)) = self.run.contexts[id].state.blocked_on() {
                    self.run.holders.note_heir(
                        (catalog[core].device, mutex),
                        id,
                        &self.run.contexts,
                    );
                }
                self.wake(id, time, catalog);
                self.expose(id, time, catalog);
            }
            Kind::TaskWait(reason, object, limit) => {
                self.run.reports_blocking = true;
                if let Some(id) = self.waiting_task(event, catalog) {
                    let announced = self.run.contexts[id].state.announced.take();
                    let (reason, object) = announced
                        .filter(|_| reason == Reason::Notification)
                        .unwrap_or((reason, object));
                    self.run.contexts[id].state.note_wait((reason, object), limit, time);
                    self.block(id, Some(Condition::Blocked(reason, object)), time, catalog);
                    if reason == Reason::Mutex {
                        let mutex = (catalog[core].device, object);
                        let holder = self.run.holders.of_mutex_or_heir(mutex, &self.run.contexts);
                        self.run.contexts[id].state.blocked_behind = holder.map(|holder| holder.0);
                    }
                    if object != 0 {
                        self.look_for_deadlock(id, time, catalog);
                    }
                }
            }
            Kind::AnnouncedWait(reason, object) => {
                self.run.contexts[running].state.announced = Some((reason, object))
            }
            // The wait that it announced was not needed, or is over.
            Kind::Queue { queue, is_send, level } => {
                self.run.contexts[running].state.announced = None;
                let (queue, user) = ((catalog[core].device, queue), self.run.contexts[running].row);
                match is_send {
                    true => self.run.holders.note_send(queue, user, level),
                    false => self.run.holders.note_receive(queue, user, level),
                }
            }
            Kind::Object(change, object) => {
                self.run.contexts[running].state.announced = None;
                if change == ObjectChange::Timeout {
                    let id = self.holder(running, core);
                    self.run.contexts[id].state.note_timeout(object);
                }
            }
            Kind::Cycle(edge) => {
                let id = self.holder(running, core);
                self.follow_cycle(event, edge, id, catalog);
            }
            Kind::Spin(step, lock) => self.follow_spin(event, step, lock, running, catalog),
            // A polled task's activation goes on to its exit, and its name is that of its future.
            Kind::TaskStop { task, is_end } => {
                let id = self.find_task(core, task, catalog);
                if self.run.contexts[id].state.is_nested {
                    self.run.contexts[id].state.has_returned = is_end;
                } else {
                    self.stop(id, is_end, time, catalog);
                }
            }
            Kind::TaskPriority { task, priority, is_inherited } => {
                let id = self.find_task(core, task, catalog);
                let inherits = |own| matches!(own, Condition::Inherits(_));
                self.end_intervals(id, inherits, Edge::seen(time), catalog);
                let state = &mut self.run.contexts[id].state;
                if is_inherited {
                    state.others.push(OpenInterval {
                        condition: Condition::Inherits(priority),
                        since: time,
                    });
                } else {
                    state.priority = Some(priority);
                }
            }
            Kind::Mutex { mutex, is_lock } => {
                let (id, condition) = (self.holder(running, core), Condition::Holds(mutex));
                let end = Edge { time, was_seen: !is_lock };
                self.end_intervals(id, |own| own == condition, end, catalog);
                if is_lock {
                    let locker = self.run.contexts[id].key;
                    self.run.holders.note_lock((catalog[core].device, mutex), locker);
                    let others = &mut self.run.contexts[id].state.others;
                    others.push(OpenInterval { condition, since: time });
                    if others.len() > MAX_HELD {
                        let oldest = others.remove(0);
                        self.report_interval(id, oldest, end, catalog);
                    }
                }
            }
            _ => {}
        }
    }

    /// The scheduler starts now. What was made before could not have run, so that time is no latency.
    pub(super) fn start_scheduler(&mut self, time: Nanos) {
        let has_run = self.run.reports_blocking
            || self.run.gaps.has_had_any()
            || self.run.cores.iter().any(|own| own.sleeps.count > 0);
        for id in (0..self.run.contexts.count()).map(ContextId).filter(|_| !has_run) {
            let state = &mut self.run.contexts[id].state;
            // A kernel gives a task its priority as it makes it.
            if state.is_ready() && state.priority.is_some() && !state.is_nested {
                state.waiting = Some(OpenInterval { condition: Condition::Ready, since: time });
                state.runnable_since = Some(time);
            }
        }
    }

    /// A switch has gone to `id`, so it is not blocked, whatever was said before.
    #[inline(always)]
    pub(super) fn switch_to(
        &mut self,
        id: ContextId,
        is_now: bool,
        time: Nanos,
        catalog: &Catalog,
    ) {
        if self.run.contexts[id].state.may_have_blocked {
            self.end_untold_absence(id, catalog);
        }
        let state = &mut self.run.contexts[id].state;
        state.is_deadlocked = false;
        if state.is_blocked() {
            state.last_release = None;
            self.end_wait(id, Edge::unseen(time), catalog);
        } else if is_now && state.is_ready() && !state.is_nested {
            // It has the core, though it may first finish a trap of its own.
            self.start(id, self.run.contexts[id].core, time, catalog);
        }
    }

    /// The task comes back, and nothing said why it left or that it was woken.
    /// If it had blocked, its activation ended then. If nothing proves that, the activation is incomplete.
    #[cold]
    fn end_untold_absence(&mut self, id: ContextId, catalog: &Catalog) {
        let had_blocked = self.has_core_idled_without(id);
        let state = &mut self.run.contexts[id].state;
        state.may_have_blocked = false;
        state.has_untold_wake_ups = true;
        state.last_release = None;
        let time = state.last_ran;
        self.end_activation(id, Edge { time, was_seen: had_blocked }, catalog);
    }

    /// The task is about to run, so its wait ends now. Its latency and its period are not known.
    pub(super) fn end_untold_wait(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        let state = &mut self.run.contexts[id].state;
        if state.is_blocked() {
            state.has_untold_wake_ups = true;
            state.last_release = None;
            self.end_wait(id, Edge::seen(time), catalog);
        }
    }

    /// A core that idles has no ready task, so this proves that the task had blocked when it last ran.
    fn has_core_idled_without(&self, id: ContextId) -> bool {
        let context = &self.run.contexts[id];
        let sleeps = &self.run.cores[context.core.0 as usize].sleeps;
        !context.is_running() && sleeps.has_one_begun_since(context.state.last_ran)
    }

    #[inline(always)]
    pub(super) fn give_up_core(
        &mut self,
        id: ContextId,
        core: CoreId,
        next: Activity,
        time: Nanos,
    ) {
        let state = &mut self.run.contexts[id].state;
        state.last_ran = time;
        state.last_ran_on = Some(core);
        if state.waiting.is_none() && state.runnable_since.is_some() {
            state.runnable_since = next.context().map(|_| time);
        }
    }

    #[inline(always)]
    pub(super) fn take_over_core(
        &mut self,
        id: ContextId,
        core: CoreId,
        time: Nanos,
        catalog: &Catalog,
    ) {
        let state = &mut self.run.contexts[id].state;
        let runnable_since = state.runnable_since.unwrap_or(time);
        let has_moved = state.last_ran_on.is_some_and(|last| last != core);
        if !state.is_blocked() {
            state.runnable_since = Some(time);
        }
        if state.is_nested {
            self.run.core(core).sleeps.note_poll(runnable_since);
        } else if state.is_ready() {
            self.start(id, core, time, catalog);
        }
        let takeover = Takeover { context: id, core, time, runnable_since, has_moved };
        self.observer.takeover(&self.run.view(catalog, self.window), takeover);
    }

    /// Ends all that is known of the context's state.
    pub(super) fn cut_state(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        self.observer.cut(&self.run.view(catalog, self.window), id, time);
        // Unless a scheduler would have said so, it may have blocked when it last ran.
        let context = &self.run.contexts[id];
        let is_known = context.state.is_nested
            || context.is_running()
            || (self.run.reports_blocking && !context.state.may_have_blocked);
        let active_until = if is_known { time } else { context.state.last_ran };
        // A loop that waits for what it never has in a cycle may be waiting to be switched on again.
        let left_loop_at = self.run.contexts[id].state.unusual_wait.take().map(|(time, _)| time);
        self.end_activation(id, Edge::unseen(left_loop_at.unwrap_or(active_until)), catalog);
        if catalog.has_import && self.was_woken_for_another_core(id) {
            self.run.contexts[id].state.waiting = None;
        }
        self.end_wait(id, Edge::unseen(time), catalog);
        self.end_intervals(id, |_| true, Edge::unseen(time), catalog);
        let state = &mut self.run.contexts[id].state;
        state.runnable_since = None;
        state.was_cut = true;
        if state.has_cycles() {
            state.cycle = Cycle::Lost;
        }
    }

    /// The input holds one core, and that has idled since the task became ready. So it ran on a core that is not there.
    fn was_woken_for_another_core(&self, id: ContextId) -> bool {
        let ([core], Some(since)) =
            (&self.run.cores[..], self.run.contexts[id].state.ready_since())
        else {
            return false;
        };
        core.sleeps.has_one_begun_since(since + WAKING)
    }

    /// Whether it may have been woken, or begun an activation, unseen.
    fn has_lost_track_of(&self, id: ContextId) -> bool {
        let state = &self.run.contexts[id].state;
        state.was_cut || self.run.gaps.is_anywhere_since(state.last_started.unwrap_or(Nanos::MIN))
    }

    fn wake(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        self.run.contexts[id].state.is_deadlocked = false;
        // Some ports tell of one kind of wait, and not of another.
        let had_blocked = std::mem::take(&mut self.run.contexts[id].state.may_have_blocked)
            || (catalog.has_import && self.has_core_idled_without(id));
        let context = &self.run.contexts[id];
        let (core, state) = (context.core, &context.state);
        let is_current = self.run.cores[core.0 as usize].task == Some(id);
        let may_be_resuming = match state.waiting.map(|wait| wait.condition) {
            Some(Condition::Ready) => return,
            Some(condition) => matches!(condition, Condition::Blocked(Reason::Mutex, _)),
            None if state.is_nested => false,
            // A scheduler also says this of a task that only changes its priority.
            None if is_current
                || (state.activation.is_some() && self.run.reports_blocking && !had_blocked) =>
            {
                return;
            }
            None if state.is_in_cycle() => false,
            None => {
                self.end_activation(id, Edge::seen(state.last_ran), catalog);
                self.has_lost_track_of(id)
            }
        };
        self.end_wait(id, Edge::seen(time), catalog);
        if is_current {
            self.run.core(core).blocked_since = None;
        }
        let context = &mut self.run.contexts[id];
        context.state.waiting = Some(OpenInterval { condition: Condition::Ready, since: time });
        context.state.may_be_resuming = may_be_resuming;
        if !(context.state.is_nested && context.state.activation.is_some()) {
            context.state.runnable_since = Some(time);
        }
        // It was woken before it gave up the core.
        if context.is_running() && !context.state.is_nested {
            self.start(id, core, time, catalog);
        }
    }

    /// It runs, after a wake-up or an entry.
    #[inline(always)]
    pub(super) fn start(&mut self, id: ContextId, core: CoreId, time: Nanos, catalog: &Catalog) {
        let context = &mut self.run.contexts[id];
        if self.run.cores_disagree
            && context.state.is_ready()
            && context.state.woken_on != Some(core)
        {
            // Its wake-up has another counter's time, which says nothing here.
            context.state.waiting = None;
            context.state.was_cut = true;
        }
        let context = &self.run.contexts[id];
        let ready_since = context.state.ready_since();
        if context.state.activation.is_none() && !context.is_unknown() {
            let state = &context.state;
            let was_seen = match ready_since {
                Some(_) => state.is_nested || !state.may_be_resuming,
                None => !context.is_task() || !self.has_lost_track_of(id),
            };
            let release = Edge { time: ready_since.unwrap_or(time), was_seen };
            let ran_before = context.run_time(self.window.clip(time));
            let outside_before = context.spans.outside(ran_before);
            let start = self.run.view(catalog, self.window).moment(core);
            let period = self.note_release(context.row, release, time, start);
            let activation = OpenActivation { start, release, period, ran_before, outside_before };
            self.run.contexts[id].state.activation = Some(activation);
        }
        self.end_wait(id, Edge { time, was_seen: ready_since.is_some() }, catalog);
    }

    /// Returns the time since the release before, if nothing is missing between them.
    #[inline(always)]
    fn note_release(
        &mut self,
        row: ContextId,
        release: Edge,
        now: Nanos,
        start: Moment,
    ) -> Option<Period> {
        let (context, gaps) = (&mut self.run.contexts[row], &self.run.gaps);
        // A task's first activation is its start-up, which is at no particular time.
        let is_start_up =
            context.state.last_started.replace(now).is_none() && !context.is_handler();
        let was_cut = std::mem::take(&mut context.state.was_cut) && context.is_task();
        let is_usable = release.was_seen && !is_start_up && release.time >= self.window.from;
        let (earlier, earlier_start) = std::mem::replace(
            &mut context.state.last_release,
            is_usable.then_some((release.time, start)),
        )?;
        let is_hidden = match context.key {
            Key::Task(..) => gaps.hides_task_since(context.core, earlier),
            Key::Main(core) | Key::Thread(core) | Key::Interrupt(core, _) => {
                gaps.is_on_core_since(core, earlier)
            }
        };
        let sleeps = &self.run.cores[start.core.0 as usize].sleeps;
        let spans_sleep =
            earlier_start.core != start.core || sleeps.is_any_since(earlier_start.serial);
        (is_usable && !is_hidden && !was_cut)
            .then_some(Period { length: release.time - earlier, spans_sleep })
    }

    /// A task that ends on its own core keeps its spans until it leaves. They are then cut off.
    fn stop(&mut self, id: ContextId, is_end: bool, time: Nanos, catalog: &Catalog) {
        let suspended = Condition::Blocked(Reason::Suspended, 0);
        self.block(id, (!is_end).then_some(suspended), time, catalog);
        let context = &mut self.run.contexts[id];
        context.has_ended = is_end && context.is_task();
        if is_end && !self.run.is_held(id) {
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
        let state = &mut self.run.contexts[id].state;
        state.is_deadlocked = false;
        let goes_on = match condition {
            Some(Condition::Blocked(Reason::Suspended, _)) | None => false,
            Some(Condition::Blocked(Reason::Mutex, _)) => true,
            Some(_) => state.is_in_cycle(),
        };
        if !goes_on {
            self.end_activation(id, Edge::seen(time), catalog);
        }
        self.end_wait(id, Edge::unseen(time), catalog);
        let state = &mut self.run.contexts[id].state;
        state.waiting = condition.map(|condition| OpenInterval { condition, since: time });
        state.runnable_since = None;
    }

    #[inline(always)]
    pub(super) fn end_activation(&mut self, id: ContextId, edge: Edge, catalog: &Catalog) {
        self.report_activation(id, edge, None, catalog);
    }

    /// `missed` is its deadline, if the kernel says that it was late.
    #[inline(always)]
    pub(super) fn report_activation(
        &mut self,
        id: ContextId,
        edge: Edge,
        missed: Option<u64>,
        catalog: &Catalog,
    ) {
        let context = &mut self.run.contexts[id];
        let Some(open) = context.state.activation.take() else { return };
        let Some((release, end, is_whole)) = self.window.cut(open.release.time, edge.time) else {
            return;
        };
        let net = context.run_time(end) - open.ran_before;
        let (context, view) = (&self.run.contexts[id], self.run.view(catalog, self.window));
        let overrun = match context.state.cycle {
            Cycle::Within(deadline) => deadline.filter(|&own| (end - release) as u64 > own),
            _ => None,
        };
        let activation = Activation {
            missed_deadline: missed.or(overrun),
            spans_sleep: view.has_slept_since(open.start, context.core),
            context: context.row,
            release,
            end,
            period: open.period,
            net,
            own: context.spans.outside(open.ran_before + net) - open.outside_before,
            complete: open.release.was_seen && edge.was_seen && is_whole,
        };
        self.observer.activation(&view, activation);
    }

    #[inline(always)]
    fn end_wait(&mut self, id: ContextId, end: Edge, catalog: &Catalog) {
        if let Some(wait) = self.run.contexts[id].state.waiting.take() {
            self.report_interval(id, wait, end, catalog);
        }
    }

    pub(super) fn end_intervals(
        &mut self,
        id: ContextId,
        ends: impl Fn(Condition) -> bool,
        end: Edge,
        catalog: &Catalog,
    ) {
        while let others = &mut self.run.contexts[id].state.others
            && let Some(position) = others.iter().position(|own| ends(own.condition))
        {
            let open = others.remove(position);
            self.report_interval(id, open, end, catalog);
        }
    }

    fn report_interval(
        &mut self,
        context: ContextId,
        open: OpenInterval,
        edge: Edge,
        catalog: &Catalog,
    ) {
        let Some((begin, end, is_whole)) = self.window.cut(open.since, edge.time) else { return };
        let complete = edge.was_seen && is_whole;
        let is_for_mutex = matches!(open.condition, Condition::Blocked(Reason::Mutex, _));
        let behind = self.run.contexts[context].blocked_behind().filter(|_| is_for_mutex);
        let interval =
            Interval { context, condition: open.condition, begin, end, complete, behind };
        self.observer.interval(&self.run.view(catalog, self.window), interval);
    }
}
