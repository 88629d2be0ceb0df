//! Follows the naming of tasks. A name applies from the time when it is given. A task that is renamed, or a new task
//! that reuses an id under another name, continues in another context, so that earlier rows keep the earlier name.

use super::RunState;
use crate::model::contexts::{ContextId, Key};
use crate::model::names::GivenName;
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Event, Kind, Nanos};

impl RunState {
    /// Whether `event` may change what anything is called, the boot stage included.
    pub(in crate::model) fn may_rename(&self, event: &Event, catalog: &Catalog) -> bool {
        use Kind::*;
        match event.kind {
            TaskName { .. }
            | InterruptName(..)
            | ObjectName { .. }
            | ObjectIs(..)
            | ObjectSymbol(..)
            | StageBegin(_)
            | StageEnd => true,
            TaskSwitch { task, .. }
            | TaskReady(task)
            | TaskStop { task, .. }
            | TaskPriority { task, .. }
            | TaskWasWoken(task)
            | State { task, .. } => {
                let key = Key::Task(catalog[event.core].device, task);
                self.contexts.has_any_ended
                    && self.contexts.get(key).is_some_and(|id| self.contexts[id].has_ended)
            }
            _ => false,
        }
    }

    /// Gives `task` a name. `is_repeat` means that the drain sent the name again from a ring's table of names, for a
    /// host that attached late. That table may be older or newer than the events around this one.
    pub(super) fn name_task(
        &mut self,
        event: &Event,
        task: u64,
        name: Option<NameId>,
        is_repeat: bool,
    ) {
        let Event { core, time, .. } = *event;
        let key = (self.machine.cores[core].device, task);
        // A repeat replaces a known name only if it comes from the core that gave that name, and that core has had a
        // gap since, in which a renaming may have been lost.
        let stands = |given: &GivenName| {
            given.core != core || !self.machine.gaps.is_on_core_since(core, given.time)
        };
        if is_repeat && self.contexts.names.tasks.get(&key).is_some_and(stands) {
            return;
        }
        let old =
            self.contexts.get(Key::task(&self.machine.cores[core], task)).filter(|_| task != 0);
        // A task that has ended but is still on its core keeps its name. The repeat may be that of the id's next
        // task.
        if is_repeat && old.is_some_and(|id| self.contexts[id].has_ended && self.is_on_a_core(id)) {
            return;
        }
        self.contexts.names.name_task(key, GivenName { name, core, time });
        let Some(old) = old else { return };
        // If the cores' counters disagree, this name may have been sorted before the end of the id's previous task.
        self.has_skew |=
            self.machine.cores_disagree && !is_repeat && self.contexts[old].core != core;
        let id = self.rename(old, name, time);
        let is_preempted = self.contexts[id].state.is_at_work() && !self.is_on_a_core(id);
        let context = &mut self.contexts[id];
        context.was_named_while_runnable =
            !is_repeat && self.machine.reports_blocking && is_preempted && !context.state.is_nested;
    }

    /// The context of the task that has this id now. If the previous task with the id has ended and left its core,
    /// this begins a new task with no name.
    #[inline]
    pub(super) fn find_task(&mut self, core: CoreId, task: u64) -> ContextId {
        let id = self.contexts.find(Key::task(&self.machine.cores[core], task), core);
        if !self.contexts[id].has_ended || self.is_on_a_core(id) {
            return id;
        }
        if let Some(given) =
            self.contexts.names.tasks.get_mut(&(self.machine.cores[core].device, task))
        {
            given.name = None;
        }
        self.contexts.rename(id, None)
    }

    fn rename(&mut self, old: ContextId, name: Option<NameId>, time: Nanos) -> ContextId {
        let context = &self.contexts[old];
        let core = context.core;
        if context.is_running() && !context.takes_name_in_place(name) {
            let latest = &mut self.machine.cores[core].latest;
            let now = *latest.insert(latest.map_or(time, |latest| latest.max(time)));
            self.end_running(core, now);
        }
        let new = self.contexts.rename(old, name);
        if new != old {
            self.machine.cores[core].replace(old, new);
            self.nestings.replace(old, new);
            self.spins.replace(old, new);
            self.inversions.replace(old, new);
            self.deadlocks.replace(old, new);
        }
        new
    }
}
