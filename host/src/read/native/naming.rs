//! Gives a run's tasks, handlers and objects the names that the ELF has for them, each before its first event.

use super::sites::SiteTable;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Interrupt, Kind, Number, Numbering};
use rustc_hash::FxHashSet;

/// Past this many, no more are looked up.
const MAX_SEEN: usize = 100_000;

#[derive(Default)]
pub(super) struct Naming {
    tasks: FxHashSet<u64>,
    handlers: FxHashSet<u16>,
    objects: FxHashSet<u64>,
    has_named_executor: bool,
}

impl Naming {
    /// Calls `emit` with the name of what `kind` is about, if that is new.
    #[inline(always)]
    pub(super) fn introduce(
        &mut self,
        kind: &Kind,
        sites: &SiteTable,
        catalog: &mut Catalog,
        mut emit: impl FnMut(Kind),
    ) {
        let Some(elf) = sites.elf() else { return };
        // Embassy's `main` is a task, so the code outside any task needs another name.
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
                // Other schedulers send their tasks' names, and need no ELF.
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
