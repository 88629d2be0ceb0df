//! Where a context's activations begin and end, and what becomes of it as it gets a core and loses one.

use super::{Cycle, Edge, LONG, OpenActivation, WAKING};
use crate::model::contexts::{Context, Key};
use crate::model::machine::Machine;
use crate::model::rows::{Activation, Activity, Period, Preemption, Rows};
use crate::trace::catalog::CoreId;
use crate::trace::event::Nanos;

impl Context {
    /// A handler or a poll begins.
    #[inline]
    pub(in crate::model) fn enter(
        &mut self,
        core: CoreId,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        self.state.is_nested = true;
        self.state.has_returned = false;
        self.state.on_core_since = Some(time);
        self.start(core, time, machine, rows);
    }

    #[inline]
    pub(in crate::model) fn exit(&mut self, end: Edge, machine: &Machine, rows: &mut Rows) {
        if !self.state.is_in_cycle() {
            self.end_activation(end, machine, rows);
        }
        if self.state.waiting.is_none() {
            self.state.runnable_since = None;
            self.state.forget_earlier_wait();
        }
    }

    /// `core` stops running this context, and turns to `next`.
    #[inline]
    pub(in crate::model) fn give_up_core(
        &mut self,
        core: CoreId,
        next: Activity,
        time: Nanos,
        rows: &Rows,
    ) {
        self.pause(core, rows.window.clip(time));
        let state = &mut self.state;
        state.last_ran = time;
        state.last_ran_on = Some(core);
        if state.waiting.is_none() && state.runnable_since.is_some() {
            state.runnable_since = next.context().map(|_| time);
        }
    }

    /// `core` starts or resumes running this context. Returns the time since which the context was runnable.
    #[inline]
    pub(in crate::model) fn take_over_core(
        &mut self,
        core: CoreId,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) -> Nanos {
        self.resume(core, rows.window.clip(time));
        let runnable_since = self.state.runnable_since.unwrap_or(time);
        if !self.state.is_blocked() {
            self.state.runnable_since = Some(time);
        }
        if !self.state.is_nested && self.state.is_ready() {
            self.state.has_just_started = true;
            self.start(core, time, machine, rows);
        }
        if is_worth_a_row(time - runnable_since, rows) {
            let has_moved = self.state.last_ran_on.is_some_and(|last| last != core);
            self.report_preemption([runnable_since, time], has_moved, machine, rows);
        }
        self.state.has_just_started = false;
        runnable_since
    }

    fn report_preemption(
        &self,
        [begin, end]: [Nanos; 2],
        has_moved: bool,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        // Unless the scheduler reports blocking, only a wake-up proves that the task was runnable while off its core.
        let is_known = machine.reports_blocking
            || self.state.is_ready()
            || self.state.release() == Some(begin);
        let first = rows.window.clip(begin.max(machine.first_switch.unwrap_or(begin)));
        // A core idles only when no task is ready. If one idled meanwhile, this task had in fact blocked or ended,
        // with no event to say so, and the preemption is not proved.
        let idled_until = match machine.gaps.do_tasks_move {
            true => machine.cores.idled_until,
            false => machine.cores[self.core].sleeps.proven_until,
        };
        let proven_from = (is_known && idled_until <= Some(first + WAKING)).then_some(first);
        let (context, core, setting) = (self.row, self.core, self.setting_if_detailed(rows));
        let is_in_poll = self.state.is_nested && self.state.activation.is_some();
        let was_ready = self.state.has_just_started || (self.state.is_ready() && !is_in_poll);
        let place = rows.next_place();
        rows.preemptions.push(
            place,
            Preemption { context, core, has_moved, was_ready, begin, end, proven_from, setting },
        );
    }

    /// Ends all that the context has open, as incomplete. The wait is ended before the spans, so that the wait's row
    /// can still list the spans that were open.
    pub(in crate::model) fn cut(
        &mut self,
        time: Nanos,
        has_lost_spans: bool,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let runnable_since = self.state.runnable_since.take().filter(|_| !self.is_running());
        if let Some(since) = runnable_since.filter(|since| is_worth_a_row(time - since, rows)) {
            self.report_preemption([since, time], false, machine, rows);
        }
        self.cut_wait(time, machine, rows);
        if has_lost_spans {
            self.cut_spans(time, machine, rows);
        }
        // If the scheduler does not report blocking, a task that is off its core may have blocked when it last ran.
        let is_known = self.state.is_nested
            || self.is_running()
            || (machine.reports_blocking && !self.state.may_have_blocked);
        let active_until = if is_known { time } else { self.state.last_ran };
        // A wait that no earlier cycle had suggests that the task left its loop there.
        let left_loop_at = self.state.unusual_wait.take().map(|(time, _)| time);
        self.end_activation(Edge::unseen(left_loop_at.unwrap_or(active_until)), machine, rows);
        self.end_holds(|_| true, Edge::unseen(time), machine, rows);
        self.state.on_core_since = None;
        self.state.is_in_user_mode = None;
        self.state.lock_caller = None;
        self.state.on_behalf_of = None;
        self.state.earlier_wait = None;
        self.state.was_cut = true;
        if self.state.has_cycles() {
            self.state.cycle = Cycle::Lost;
        }
    }

    /// Whether it may have been woken, or begun an activation, unseen.
    pub(super) fn has_been_lost_track_of(&self, machine: &Machine) -> bool {
        self.state.was_cut
            || machine
                .gaps
                .is_anywhere_since(self.state.releases.last_started.unwrap_or(Nanos::MIN))
    }

    /// The context begins to run after a wake-up or an entry. Ends its wait, and opens an activation if none is open.
    pub(super) fn start(&mut self, core: CoreId, time: Nanos, machine: &Machine, rows: &mut Rows) {
        if machine.cores_disagree && self.state.is_ready() && self.state.woken_on != Some(core) {
            // The wake-up was stamped by another core's unaligned counter, so no latency can be measured from it.
            self.state.waiting = None;
            self.state.was_cut = true;
        }
        let ready_since = self.state.ready_since();
        self.state.has_just_started |= ready_since.is_some() && !self.is_running();
        if self.state.activation.is_none() && !self.is_unknown() {
            let was_seen = match ready_since {
                Some(_) => self.state.is_nested || !self.state.may_be_resuming,
                None => !self.is_task() || !self.has_been_lost_track_of(machine),
            };
            let release = Edge { time: ready_since.unwrap_or(time), was_seen };
            let ran_before = self.run_time(rows.window.clip(time));
            self.state.activation = Some(OpenActivation {
                start: machine.cores[core].moment(),
                release,
                period: self.note_release(release, core, time, machine, rows),
                ran_before,
                outside_before: self.spans.outside(ran_before),
            });
        }
        self.end_wait(Edge { time, was_seen: ready_since.is_some() }, machine, rows);
    }

    /// Returns the time since the release before, if nothing is missing between them.
    #[inline]
    fn note_release(
        &mut self,
        release: Edge,
        core: CoreId,
        now: Nanos,
        machine: &Machine,
        rows: &Rows,
    ) -> Option<Period> {
        // A task's first activation is its start-up, which is at no particular time.
        let is_start_up =
            self.state.releases.last_started.replace(now).is_none() && !self.is_handler();
        let was_cut = std::mem::take(&mut self.state.was_cut) && self.is_task();
        let is_usable = release.was_seen && !is_start_up && release.time >= rows.window.from;
        let own = is_usable.then_some((release.time, machine.cores[core].moment()));
        let (earlier, earlier_start) =
            std::mem::replace(&mut self.state.releases.last_release, own)?;
        let is_hidden = match self.key {
            Key::Task(..) => machine.gaps.hides_task_since(self.core, earlier),
            Key::Main(core) | Key::Thread(core) | Key::Interrupt(core, _) => {
                machine.gaps.is_on_core_since(core, earlier)
            }
        };
        let spans_sleep = machine.cores[core].has_slept_since(earlier_start);
        (is_usable && !is_hidden && !was_cut)
            .then_some(Period { length: release.time - earlier, spans_sleep })
    }

    #[inline]
    pub(in crate::model) fn end_activation(
        &mut self,
        edge: Edge,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        self.report_activation(edge, None, machine, rows);
    }

    /// Ends the open activation, and gives it a row. `missed` is the deadline, if the kernel says that it was missed.
    pub(super) fn report_activation(
        &mut self,
        edge: Edge,
        missed: Option<u64>,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let Some(open) = self.state.activation.take() else { return };
        let Some((release, end, is_whole)) = rows.window.cut(open.release.time, edge.time) else {
            return;
        };
        let overrun = match self.state.cycle {
            Cycle::Within(deadline) => deadline.filter(|&own| (end - release) as u64 > own),
            _ => None,
        };
        let (run_time, place) = (self.run_time(end), rows.next_place());
        rows.activations.push(
            place,
            Activation {
                context: self.row,
                core: self.core,
                release,
                end,
                missed_deadline: missed.or(overrun),
                period: open.period,
                net: run_time - open.ran_before,
                own: self.spans.outside(run_time) - open.outside_before,
                ran_without_progress: run_time - self.ran_at_progress,
                spans_sleep: machine.cores[self.core].has_slept_since(open.start),
                complete: open.release.was_seen && edge.was_seen && is_whole,
            },
        );
    }
}

/// A summary looks only at preemptions that are long enough for a finding.
#[inline]
fn is_worth_a_row(preempted_for: Nanos, rows: &Rows) -> bool {
    preempted_for >= if rows.is_detailed { 1 } else { LONG }
}
