//! What tasks and interrupts are called now.

use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Interrupt, Nanos, Number, Numbering};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

#[derive(Clone)]
pub(super) struct GivenName {
    pub(super) name: Option<NameId>,
    /// Where and when it was given.
    pub(super) core: CoreId,
    pub(super) time: Nanos,
}

/// Each goes by its device and its id.
#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(super) tasks: FxHashMap<(u32, u64), GivenName>,
    pub(super) interrupts: FxHashMap<(u32, Number), NameId>,
}

impl Names {
    pub(crate) fn task<'a>(&self, core: CoreId, task: u64, catalog: &'a Catalog) -> Cow<'a, str> {
        let given = self.tasks.get(&(catalog[core].device, task));
        name_of_task(given.and_then(|given| given.name), core, task, catalog)
    }

    pub(super) fn interrupt<'a>(
        &self,
        core: CoreId,
        interrupt: Interrupt,
        catalog: &'a Catalog,
    ) -> Cow<'a, str> {
        match interrupt {
            Interrupt::Named(name) | Interrupt::Task(name) => catalog[name].into(),
            Interrupt::Numbered(number) => {
                match self.interrupts.get(&(catalog[core].device, number)) {
                    Some(&name) => catalog[name].into(),
                    None => standard_name(number),
                }
            }
            Interrupt::Unknown => "unknown context".into(),
        }
    }
}

pub(super) fn name_of_task(
    name: Option<NameId>,
    core: CoreId,
    task: u64,
    catalog: &Catalog,
) -> Cow<'_, str> {
    match (name, task) {
        (Some(name), _) => catalog[name].into(),
        (_, 0) if catalog[core].is_lane => "other threads".into(),
        (_, 0) => "main".into(),
        (_, ..0x1_0000) => format!("task {task}").into(),
        _ => format!("task {task:#x}").into(),
    }
}

/// What the architecture calls an interrupt.
fn standard_name(Number(numbering, number): Number) -> Cow<'static, str> {
    match (numbering, number) {
        (Numbering::CortexM, 2) => "NMI".into(),
        (Numbering::CortexM, 15) => "SysTick".into(),
        (Numbering::CortexM, 16..) => format!("IRQ {}", number - 16).into(),
        (Numbering::RiscV, 1) => "SupervisorSoft".into(),
        (Numbering::RiscV, 3) => "MachineSoft".into(),
        (Numbering::RiscV, 5) => "SupervisorTimer".into(),
        (Numbering::RiscV, 7) => "MachineTimer".into(),
        (Numbering::RiscV, 9) => "SupervisorExternal".into(),
        (Numbering::RiscV, 11) => "MachineExternal".into(),
        _ => format!("interrupt {number}").into(),
    }
}
