//! Gives a run's tasks and handlers the names that the ELF has for them, each before its first event.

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
}

impl Naming {
    /// The name of what `kind` is about, if that is new.
    #[inline(always)]
    pub(super) fn introduce(
        &mut self,
        kind: &Kind,
        sites: &SiteTable,
        catalog: &mut Catalog,
    ) -> Option<Kind> {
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
            _ => None,
        }
    }
}
