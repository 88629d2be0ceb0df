//! A name holds from a time. A task that is renamed, or whose id comes back under another name,
//! goes on as another context, so each moment keeps the name that it had.

use super::contexts::{ContextId, Key};
use super::names::GivenName;
use super::observer::Observer;
use super::run::Model;
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Event, Nanos};

impl<O: Observer> Model<O> {
    /// `is_repeat` if the drain took it from a ring's table, which may be older or newer than now.
    pub(super) fn name_task(
        &mut self,
        event: &Event,
        task: u64,
        name: NameId,
        is_repeat: bool,
        catalog: &Catalog,
    ) {
        let Event { core, time, .. } = *event;
        let key = (catalog[core].device, task);
        // Only its own core's table can know better, and only if that core has lost events since.
        let stands = |given: &GivenName| {
            given.core != core || !self.run.gaps.is_on_core_since(core, given.time)
        };
        if is_repeat && self.run.contexts.names.tasks.get(&key).is_some_and(stands) {
            return;
        }
        let old = self.run.contexts.get(Key::task(core, task, catalog)).filter(|_| task != 0);
        // It keeps its name for as long as it takes to leave.
        if is_repeat
            && old.is_some_and(|id| self.run.contexts[id].has_ended && self.run.is_held(id))
        {
            return;
        }
        let name = (!catalog[name].is_empty()).then_some(name);
        self.run.contexts.names.tasks.insert(key, GivenName { name, core, time });
        let Some(old) = old else { return };
        // By counters that disagree, it may have come before the last task with this id had ended.
        self.run.has_skew |=
            self.run.cores_disagree && !is_repeat && self.run.contexts[old].core != core;
        let id = self.rename(old, name, time, catalog);
        let is_preempted =
            self.run.contexts[id].state.activation.is_some() && !self.run.is_held(id);
        let context = &mut self.run.contexts[id];
        context.was_named_while_runnable = !is_repeat
            && self.run.reports_blocking
            && is_preempted
            && !context.state.is_nested
            && context.state.waiting.is_none();
    }

    /// The task that has this id now. If the last one with it has ended, its name has too.
    #[inline(always)]
    pub(super) fn find_task(&mut self, core: CoreId, task: u64, catalog: &Catalog) -> ContextId {
        let id = self.run.contexts.find(Key::task(core, task, catalog), core);
        if !self.run.contexts[id].has_ended || self.run.is_held(id) {
            return id;
        }
        if let Some(given) = self.run.contexts.names.tasks.get_mut(&(catalog[core].device, task)) {
            given.name = None;
        }
        self.run.contexts.rename(id, None)
    }

    fn rename(
        &mut self,
        old: ContextId,
        name: Option<NameId>,
        time: Nanos,
        catalog: &Catalog,
    ) -> ContextId {
        let context = &self.run.contexts[old];
        let core = context.core;
        if context.is_running() && !context.takes_name_in_place(name) {
            let latest = &mut self.run.core(core).latest;
            let now = *latest.insert(latest.map_or(time, |latest| latest.max(time)));
            self.close_segment(core, now, catalog);
        }
        let new = self.run.contexts.rename(old, name);
        self.run.core(core).replace(old, new);
        new
    }
}
