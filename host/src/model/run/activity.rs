//! Divides each core's time into segments (`Running` rows), in each of which the core runs one context, idles, or is
//! unknown. A core's segments must follow each other with no hole and no overlap.

use super::RunState;
use crate::model::awakenings::Doing;
use crate::model::contexts::Key;
use crate::model::rows::{Activity, Running};
use crate::trace::catalog::CoreId;
use crate::trace::event::Nanos;

impl RunState {
    /// Ends the core's current segment, if the core is now doing something else.
    #[inline(always)]
    pub(super) fn refresh_activity(&mut self, core: CoreId, time: Nanos) {
        let state = &self.machine.cores[core];
        let activity = match state.present_activity() {
            // Between one thread and the next, a lane belongs to none.
            Activity::Running(id)
                if state.is_lane && matches!(self.contexts[id].key, Key::Main(_)) =>
            {
                Activity::Unknown
            }
            activity => activity,
        };
        if activity != state.activity {
            self.change_activity(core, time, activity);
        }
    }

    pub(super) fn make_activity_unknown(&mut self, core: CoreId, time: Nanos) {
        if self.machine.cores[core].activity != Activity::Unknown {
            self.change_activity(core, time, Activity::Unknown);
        }
    }

    fn change_activity(&mut self, core: CoreId, time: Nanos, activity: Activity) {
        self.end_running(core, time);
        let turn = [self.machine.cores[core].activity, activity].map(|own| self.doing(own));
        self.machine.cores[core].wakefulness.follow(core, turn, time, &mut self.rows);
        if let Activity::Running(id) = self.machine.cores[core].turn_to(activity, time) {
            self.contexts[id].give_up_core(core, activity, time, &self.rows);
        }
        if let Activity::Running(id) = activity {
            let context = &mut self.contexts[id];
            let runnable_since = context.take_over_core(core, time, &self.machine, &mut self.rows);
            if context.state.is_nested {
                self.machine.cores[core].sleeps.note_poll(runnable_since);
            }
            self.contexts.note_active(id);
        }
    }

    #[inline(always)]
    fn doing(&self, activity: Activity) -> Doing {
        match activity {
            Activity::Running(id) if self.contexts[id].is_started_by_interrupt() => {
                Doing::Handler(self.contexts[id].row)
            }
            Activity::Running(_) => Doing::OtherWork,
            Activity::Idle => Doing::Idling,
            Activity::Unknown => Doing::Unknown,
        }
    }

    /// Gives a row to what the core has done up to `time`.
    #[inline(always)]
    pub(super) fn end_running(&mut self, core: CoreId, time: Nanos) {
        let (state, window) = (&mut self.machine.cores[core], self.rows.window);
        let end = window.clip(time);
        let begin = state
            .since
            .replace(end)
            .unwrap_or_else(|| *state.earliest.insert(window.clip(self.begin.unwrap_or(time))));
        let activity = match state.activity {
            Activity::Running(id) => Activity::Running(self.contexts[id].row),
            other => other,
        };
        let is_user = state
            .activity
            .context()
            .is_some_and(|id| self.contexts[id].state.is_in_user_mode == Some(true));
        let idler = state.idler.filter(|_| activity == Activity::Idle);
        self.report_running(Running { core, activity, begin, end, idler, is_user });
    }

    #[inline(always)]
    pub(super) fn report_running(&mut self, running: Running) {
        if running.begin >= running.end {
            return;
        }
        let place = self.rows.next_place();
        self.rows.runnings.push(place, running);
        if running.activity == Activity::Idle {
            self.machine.cores.note_idling(running.core, running.begin, running.end);
        } else if self.inversions.is_watching() {
            self.inversions.follow(&running, &self.machine.holders, &mut self.contexts);
        }
    }
}
