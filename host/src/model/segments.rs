//! Cuts each core's time into segments, each with one activity.

use super::contexts::Key;
use super::cores::CoreState;
use super::observer::{Activity, Observer, Segment};
use super::run::Model;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::Nanos;

impl<O: Observer> Model<O> {
    /// Ends the core's segment if it has turned to something else.
    #[inline(always)]
    pub(super) fn refresh_activity(&mut self, core: CoreId, time: Nanos, catalog: &Catalog) {
        let mut activity = self.run.core(core).present_activity();
        // Between one thread and the next, a lane belongs to none.
        if let Activity::Running(id) = activity
            && matches!(self.run.contexts[id].key, Key::Main(_))
            && catalog[core].is_lane
        {
            activity = Activity::Unknown;
        }
        self.set_activity(core, time, activity, catalog);
    }

    #[inline(always)]
    pub(super) fn set_activity(
        &mut self,
        core: CoreId,
        time: Nanos,
        activity: Activity,
        catalog: &Catalog,
    ) {
        if activity == self.run.core(core).activity {
            return;
        }
        self.close_segment(core, time, catalog);
        let ended = std::mem::replace(&mut self.run.core(core).activity, activity);
        if ended == Activity::Idle || activity == Activity::Idle {
            let CoreState { sleeps, events, idler, task, .. } = self.run.core(core);
            match sleeps.latest {
                Some((_, since)) if ended == Activity::Idle => {
                    sleeps.longest = sleeps.longest.max(time - since)
                }
                _ => {
                    *idler = *task;
                    sleeps.begin(*events, time);
                }
            }
        }
        if let Activity::Running(context) = ended {
            self.run.contexts[context].pause(core, self.window.clip(time));
            self.give_up_core(context, core, activity, time);
        }
        if let Activity::Running(context) = activity {
            self.run.contexts[context].resume(core, self.window.clip(time));
            self.run.contexts.note_active(context);
            self.take_over_core(context, core, time, catalog);
        }
    }

    #[inline(always)]
    pub(super) fn close_segment(&mut self, core: CoreId, time: Nanos, catalog: &Catalog) {
        let (state, end) = (&mut self.run.cores[core.0 as usize], self.window.clip(time));
        let begin = state.since.replace(end).unwrap_or_else(|| {
            *state.earliest.insert(self.window.clip(self.run.begin.unwrap_or(time)))
        });
        let activity = match state.activity {
            Activity::Running(id) => Activity::Running(self.run.contexts[id].row),
            other => other,
        };
        self.report_segment(Segment { core, activity, begin, end }, catalog);
    }

    #[inline(always)]
    pub(super) fn report_segment(&mut self, segment: Segment, catalog: &Catalog) {
        if segment.begin < segment.end {
            self.observer.segment(&self.run.view(catalog, self.window), segment);
        }
    }
}
