//! Gives a run's tasks, handlers and objects the names that the ELF has for them, each before its first event.

use super::sites::SiteTable;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Interrupt, Kind, Number, Numbering};
use rustc_hash::FxHashSet;

/// Once this many tasks or objects have been seen, no more are looked up. This bounds the memory.
const MAX_SEEN: usize = 100_000;

#[derive(Default)]
pub(super) struct Naming {
    tasks: FxHashSet<u64>,
    handlers: FxHashSet<u16>,
    objects: FxHashSet<u64>,
    has_named_executor: bool,
}

impl Naming {
    /// If the event `kind` is the first about some task, handler or object, calls `emit` with an event that names it.
    #[inline(always)]
    pub(super) fn introduce(
        &mut self,
        kind: &Kind,
        sites: &SiteTable,
        catalog: &mut Catalog,
        mut emit: impl FnMut(Kind),
    ) {
        let Some(elf) = sites.elf() else { return };
        // The code outside any task is usually shown as `main`. With Embassy a task has that name, so that code is
        // called `executor`.
        if elf.symbols.has_main() && !std::mem::replace(&mut self.has_named_executor, true) {
            emit(Kind::TaskName { task: 0, name: catalog.name("executor"), is_repeat: false });
        }
        if let Some(name) = self.name(kind, sites, catalog) {
            emit(name);
        }
    }

    #[inline(always)]
    fn name(&mut self, kind: &Kind, sites: &SiteTable, catalog: &mut Catalog) -> Option<Kind> {
        match *kind {
            Kind::TaskEnter { task, .. } | Kind::TaskReady(task)
                if sites.elf().is_some_and(|elf| elf.symbols.has_tasks())
                    && self.tasks.len() < MAX_SEEN
                    && self.tasks.insert(task) =>
            {
                // Only Embassy's tasks are named from the ELF. Other schedulers send their tasks' names in the
                // stream.
                let name = sites.elf()?.symbols.task(task)?;
                sites.addresses.same_build(catalog)?;
                Some(Kind::TaskName { task, name: catalog.name(&name), is_repeat: false })
            }
            Kind::Enter {
                interrupt: Interrupt::Numbered(own @ Number(Numbering::CortexM, number)),
                ..
            } if self.handlers.insert(number) => {
                let name = sites.addresses.same_build(catalog)?.symbols.handler(number.into())?;
                Some(Kind::InterruptName(own, catalog.name(&name)))
            }
            _ => {
                let is_new =
                    |object: &u64| self.objects.len() < MAX_SEEN && self.objects.insert(*object);
                let object = kind.object().filter(is_new)?;
                Some(Kind::ObjectSymbol(object, catalog.name(&sites.addresses.variable(object)?)))
            }
        }
    }
}
