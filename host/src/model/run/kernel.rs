//! Follows the events that only a kernel records: a task going to user mode and back, and a core masking its
//! interrupts.

use super::RunState;
use crate::model::rows::Activity;
use crate::model::task::Edge;
use crate::trace::catalog::{Catalog, CoreId, FrameId};
use crate::trace::event::Event;

const NO_UNMASKING: &str = "interrupts went off that were off already. Call `interrupts_off` only if they \
    were on, and `interrupts_on` wherever they come on, also before a trap returns";

impl RunState {
    pub(super) fn change_mode(&mut self, &Event { core, time, .. }: &Event, is_user: bool) {
        let state = &mut self.machine.cores[core];
        if is_user {
            state.masking.end(core, Edge::seen(time), &mut self.rows);
        }
        let Some(task) = state.task.filter(|_| !state.is_disregarded) else { return };
        // After a gap the mode is unknown, but this change shows that the task was in the other mode until now.
        self.contexts[task].state.is_in_user_mode.get_or_insert(!is_user);
        if state.activity == Activity::Running(task) {
            self.end_running(core, time);
        }
        self.contexts[task].state.is_in_user_mode = Some(is_user);
    }

    pub(super) fn mask_interrupts(&mut self, core: CoreId, caller: FrameId) {
        // Interrupts are off already. The earlier masked interval is dropped, since nothing says when it ended.
        if self.machine.cores[core].masking.is_off() {
            self.warn_of_missing_hook(NO_UNMASKING);
        }
        if !self.machine.cores[core].is_disregarded {
            self.machine.cores[core].masking.begin(caller);
        }
    }

    /// The recording of traps has been switched on or off, so no task's mode is known. If it is now off, the open
    /// traps are cut off too, since their ends will not be recorded.
    pub(super) fn forget_traps(&mut self, event: &Event, is_on: bool, catalog: &Catalog) {
        let device = self.machine.cores[event.core].device;
        self.end_running(event.core, event.time);
        for id in self.contexts.ids() {
            let (context, cores) = (&mut self.contexts[id], &self.machine.cores);
            // What runs on another core is left to that core's own event.
            if cores[context.core].device != device
                || (context.core != event.core && cores[context.core].holds(id))
            {
                continue;
            }
            context.state.is_in_user_mode = None;
            let traps: Vec<_> = context
                .open_spans()
                .filter(|&site| !is_on && catalog[site].role.is_trap())
                .collect();
            for site in traps.into_iter().rev() {
                context.cut_span(catalog[site].whole, event, &self.machine, &mut self.rows);
            }
        }
    }
}
