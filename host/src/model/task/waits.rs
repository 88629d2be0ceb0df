//! How a task blocks, is woken and is switched to, also where the source does not tell all of that.

use super::{CutWait, EarlierWait, Edge, OpenInterval, WAKING};
use crate::model::contexts::{Context, ContextId};
use crate::model::machine::Machine;
use crate::model::rows::{Condition, Interval, Rows, Setting, WakeUp, Waker};
use crate::trace::event::{Event, LATEST, Nanos, Reason, TimeLimit};

impl Context {
    /// The task blocks. Returns what it waits for: `told`, unless that is a notification which an earlier
    /// `AnnouncedWait` event has explained.
    pub(in crate::model) fn wait(
        &mut self,
        told: (Reason, u64),
        limit: TimeLimit,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) -> (Reason, u64) {
        let announced = self.state.announced.take().filter(|_| told.0 == Reason::Notification);
        let (reason, object) = announced.unwrap_or(told);
        self.state.note_wait((reason, object), limit, time);
        self.block(Some(Condition::Blocked(reason, object)), time, machine, rows);
        (reason, object)
    }

    /// The task ends if `is_end` is set, and is suspended otherwise.
    pub(in crate::model) fn stop(
        &mut self,
        is_end: bool,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        self.block(
            (!is_end).then_some(Condition::Blocked(Reason::Suspended, 0)),
            time,
            machine,
            rows,
        );
        self.has_ended = is_end && self.is_task();
    }

    /// With no `condition`, the task is over.
    fn block(
        &mut self,
        condition: Option<Condition>,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        if self.state.earlier_pieces(condition).is_some() {
            // A poll that only finds the mutex still taken is no turn of the task's loop.
            self.state.releases.last_release = None;
            self.state.activation.iter_mut().for_each(|open| open.period = None);
        } else {
            self.state.earlier_wait = None;
            self.state.is_deadlocked = false;
        }
        let goes_on = match condition {
            Some(Condition::Blocked(Reason::Suspended, _)) | None => false,
            Some(Condition::Blocked(Reason::Mutex, _)) => true,
            Some(_) => self.state.is_in_cycle(),
        };
        if !goes_on {
            self.end_activation(Edge::seen(time), machine, rows);
        }
        self.end_wait(Edge::unseen(time), machine, rows);
        self.state.waiting = condition.map(|condition| OpenInterval::new(condition, time));
        self.state.runnable_since = None;
    }

    /// Handles an event that says that the task is ready. Returns false if that is no wake-up, because the task was
    /// ready or at work already. `is_current` is whether the task is the current task of its core.
    pub(in crate::model) fn wake(
        &mut self,
        &Event { core, time, .. }: &Event,
        waker: Option<Waker>,
        is_current: bool,
        machine: &Machine,
        rows: &mut Rows,
    ) -> bool {
        self.state.woken_on = Some(core);
        let awaited_mutex = (self.state.blocked_on())
            .filter(|&(reason, ..)| self.state.is_nested && reason == Reason::Mutex);
        // For a polled task that waited for a mutex, only its next poll shows whether the wait is over.
        self.state.is_deadlocked &= awaited_mutex.is_some() || self.state.earlier_wait.is_some();
        let had_blocked = std::mem::take(&mut self.state.may_have_blocked)
            || (machine.may_omit_events && self.has_core_idled_without_it(machine));
        let state = &self.state;
        let is_known_to_be_at_work =
            state.activation.is_some() && machine.reports_blocking && !had_blocked;
        let may_be_resuming = match state.waiting.map(|wait| wait.condition) {
            Some(Condition::Ready) => return false,
            Some(condition) => matches!(condition, Condition::Blocked(Reason::Mutex, _)),
            None if state.is_nested => false,
            // A scheduler also reports "ready" for a task that only changes its priority.
            None if is_current || is_known_to_be_at_work => return false,
            None if state.is_in_cycle() => false,
            None => {
                self.end_activation(Edge::seen(state.last_ran), machine, rows);
                self.has_been_lost_track_of(machine)
            }
        };
        let wake_up = self.wake_up(waker, time, machine);
        self.end_wait(Edge::seen(time), machine, rows);
        if let Some((_, mutex, since)) = awaited_mutex {
            let first = self.state.earlier_wait.map_or(since, |own| own.times[0]);
            self.state.earlier_wait = Some(EarlierWait { mutex, times: [first, time] });
        }
        self.state.latest_wake_up = Some(wake_up);
        self.state.may_have_timed_out = true;
        self.state.waiting = Some(OpenInterval::new(Condition::Ready, time));
        self.state.may_be_resuming = may_be_resuming;
        if !(self.state.is_nested && self.state.activation.is_some()) {
            self.state.runnable_since = Some(time);
        }
        // The task was woken before it had been switched out, so it starts again at once.
        if self.is_running() && !self.state.is_nested {
            self.start(self.core, time, machine, rows);
        }
        true
    }

    /// Builds the wake-up's row. `report_wake_up` later fills in when and on which core the task started.
    #[inline]
    fn wake_up(&self, waker: Option<Waker>, time: Nanos, machine: &Machine) -> WakeUp {
        let (awaited, waited_since) = match self.state.blocked_on() {
            Some((reason, object, since)) => (Some((reason, object)), Some(since)),
            None if self.state.is_nested && self.state.activation.is_some() => (None, Some(time)),
            None if self.has_been_lost_track_of(machine) => (None, None),
            None if self.state.last_ran_on.is_none() => (None, Some(-LATEST)),
            None => (None, Some(self.state.last_ran)),
        };
        let (task, core) = (self.row, self.core);
        WakeUp { task, core, waker, awaited, waited_since, time, started: None }
    }

    /// Gives the latest wake-up its row, now that the task's wait for a core is over.
    #[inline]
    fn report_wake_up(&self, since: Nanos, end: Edge, rows: &mut Rows) {
        let Some(own) = self.state.latest_wake_up else { return };
        if rows.window.contains(own.time) {
            // A task that was made before the scheduler started could not have run at once.
            let is_measured = end.was_seen && since == own.time && end.time <= rows.window.to;
            let (started, place) = (is_measured.then_some(end.time), rows.next_place());
            rows.wake_ups.push(place, WakeUp { core: self.core, started, ..own });
        }
    }

    /// The scheduler starts now. A task that was made before could not have run, so that time is no latency.
    pub(in crate::model) fn note_start_of_scheduler(&mut self, time: Nanos) {
        let state = &mut self.state;
        // A kernel gives a task its priority as it makes it.
        if state.is_ready() && state.priority.is_some() && !state.is_nested {
            state.waiting = Some(OpenInterval::new(Condition::Ready, time));
            state.runnable_since = Some(time);
        }
    }

    /// The scheduler has switched to this task, so the task is not blocked, whatever earlier events said.
    #[inline]
    pub(in crate::model) fn switch_to(
        &mut self,
        is_now: bool,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        if self.state.may_have_blocked {
            self.end_untold_absence(machine, rows);
        }
        self.state.is_deadlocked = false;
        self.state.on_core_since = Some(time);
        if self.state.is_blocked() {
            self.state.releases.last_release = None;
            self.end_wait(Edge::unseen(time), machine, rows);
        } else if is_now && self.state.is_ready() && !self.state.is_nested {
            // The task has the core, though it may first finish the trap in which it was switched out.
            self.start(self.core, time, machine, rows);
        }
    }

    /// The task has left its core and may have blocked. It stays runnable only if a wake-up has made it ready.
    pub(in crate::model) fn doubt_that_it_can_run(&mut self) {
        self.state.runnable_since = self.state.ready_since();
    }

    /// The task is switched in again, and no event said why it left or that it was woken. Its activation is ended at
    /// the time when it last ran. That end counts as seen only if its core idled meanwhile, which proves that the
    /// task had blocked.
    #[cold]
    fn end_untold_absence(&mut self, machine: &Machine, rows: &mut Rows) {
        let end =
            Edge { time: self.state.last_ran, was_seen: self.has_core_idled_without_it(machine) };
        self.state.may_have_blocked = false;
        self.state.has_untold_wake_ups = true;
        self.state.releases.last_release = None;
        self.end_activation(end, machine, rows);
    }

    /// The task is about to run, but the source does not say when it was woken. Its wait ends now, and neither its
    /// latency nor its period is measured.
    pub(in crate::model) fn end_untold_wait(
        &mut self,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        if self.state.is_blocked() {
            self.state.has_untold_wake_ups = true;
            self.state.releases.last_release = None;
            self.end_wait(Edge::seen(time), machine, rows);
        }
    }

    /// Whether the task's core has idled since the task last ran. A core idles only when no task is ready, so that
    /// proves that the task had blocked.
    fn has_core_idled_without_it(&self, machine: &Machine) -> bool {
        !self.is_running()
            && machine.cores[self.core].sleeps.has_one_begun_since(self.state.last_ran)
    }

    pub(super) fn cut_wait(&mut self, time: Nanos, machine: &Machine, rows: &mut Rows) {
        if let Some((reason, object, begin)) = self.state.blocked_on() {
            self.state.latest_cut_wait = Some(CutWait { reason, object, begin, end: time });
        }
        // If an import has only one core, and that core has idled since the task became ready, the task must have run
        // on a core that was not recorded. Drop the wait, which would otherwise look like starvation.
        if let Some(since) = self.state.ready_since()
            && machine.may_omit_events
            && machine.cores.len() == 1
            && machine.cores[self.core].sleeps.has_one_begun_since(since + WAKING)
        {
            self.state.waiting = None;
        }
        self.end_wait(Edge::unseen(time), machine, rows);
    }

    #[inline]
    pub(super) fn end_wait(&mut self, end: Edge, machine: &Machine, rows: &mut Rows) {
        let Some(wait) = self.state.waiting.take() else { return };
        if wait.condition == Condition::Ready {
            self.report_wake_up(wait.since, end, rows);
        }
        let is_for_mutex = matches!(wait.condition, Condition::Blocked(Reason::Mutex, _));
        self.report_interval(
            wait,
            end,
            self.state.blocked_behind.filter(|_| is_for_mutex),
            machine,
            rows,
        );
        if let Some(watched) = self.state.watched_wait.take() {
            rows.inversions.extend(watched.end(
                self.row,
                rows.window.clip(end.time),
                &machine.holders,
            ));
        }
    }

    /// Gives a wait or a hold its row. For a wait for a lock, `behind` is the context that held the lock.
    pub(in crate::model) fn report_interval(
        &self,
        OpenInterval { condition, since, caller }: OpenInterval,
        edge: Edge,
        behind: Option<ContextId>,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let Some((begin, end, is_whole)) = rows.window.cut(since, edge.time) else { return };
        let is_held_up = matches!(condition, Condition::Blocked(..) | Condition::SpinsFor(_));
        let setting = if is_held_up { self.setting(rows) } else { Setting::default() };
        let earlier = self.state.earlier_pieces(Some(condition));
        let is_whole = is_whole && earlier.is_none_or(|[first, _]| first >= rows.window.from);
        let continues = earlier.filter(|&[_, end]| end >= rows.window.from);
        let place = rows.next_place();
        let table = if is_held_up || condition == Condition::Ready {
            &mut rows.waits
        } else {
            &mut rows.holds
        };
        table.push(
            place,
            Interval {
                context: self.row,
                core: self.core,
                condition,
                begin,
                end,
                complete: edge.was_seen && is_whole,
                ends_in_gap: !edge.was_seen && machine.gaps.is_any_open_in_mid_run(),
                spans_sleep: machine.cores[self.core].sleeps.has_one_begun_since(begin),
                continues: continues.map(|times| times.map(|time| rows.window.clip(time))),
                behind,
                caller,
                setting,
                held_mutex: self.state.held_mutexes().next(),
            },
        );
    }
}
