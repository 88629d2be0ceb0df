//! A name holds from a time. A task that is renamed, or whose id comes back under another name,
//! goes on as another context, so each moment keeps the name that it had.

use super::Model;
use super::contexts::{ContextId, GivenName, Key};
use super::observer::Observer;
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::Event;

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
        let core = event.core;
        let gaps = self.run.cores[core.0 as usize].gaps;
        let key = (catalog[core].device, task);
        // Only its own core's table can know better, and only if that core has lost events since.
        let stands = |given: &GivenName| given.core != core || given.gaps == gaps;
        if is_repeat && self.run.contexts.task_names.get(&key).is_some_and(stands) {
            return;
        }
        let name = (!catalog[name].is_empty()).then_some(name);
        self.run.contexts.task_names.insert(key, GivenName { name, core, gaps });
        let id = self.run.contexts.get(Key::task(core, task, catalog));
        if let Some(id) = id.filter(|_| task != 0) {
            self.rename(id, name, event, catalog);
        }
    }

    /// The task that has this id now. If the last one with it has ended, its name has too.
    #[inline]
    pub(super) fn find_task(&mut self, core: CoreId, task: u64, catalog: &Catalog) -> ContextId {
        let id = self.run.contexts.find(Key::task(core, task, catalog), core);
        let context = &self.run.contexts[id];
        if !context.has_ended || self.run.cores[context.core.0 as usize].holds(id) {
            return id;
        }
        if let Some(given) = self.run.contexts.task_names.get_mut(&(catalog[core].device, task)) {
            given.name = None;
        }
        self.run.contexts.rename(id, None)
    }

    fn rename(&mut self, old: ContextId, name: Option<NameId>, event: &Event, catalog: &Catalog) {
        let context = &self.run.contexts[old];
        let core = context.core;
        if context.is_running() && !context.takes_name_in_place(name) {
            let now = event.time.max(self.run.cores[core.0 as usize].latest.unwrap_or(event.time));
            self.run.cores[core.0 as usize].latest = Some(now);
            self.close_segment(core, now, catalog);
        }
        let new = self.run.contexts.rename(old, name);
        self.run.cores.iter_mut().for_each(|state| state.replace(old, new));
    }
}
