//! What tasks and interrupts are called now.

use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Interrupt, Nanos, Number, Numbering};
use crate::trace::text::with_id;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

#[derive(Clone)]
pub(super) struct GivenName {
    pub(super) name: Option<NameId>,
    /// Where and when it was given.
    pub(super) core: CoreId,
    pub(super) time: Nanos,
}

/// The names of tasks and interrupts, keyed by device and by the id or number on that device.
#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(super) tasks: FxHashMap<(u32, u64), GivenName>,
    pub(super) interrupts: FxHashMap<(u32, Number), NameId>,
    /// By device and name: the one task that has had it, or `None` once several have.
    bearers: FxHashMap<(u32, NameId), Option<u64>>,
}

impl Names {
    pub(super) fn name_task(&mut self, (device, task): (u32, u64), given: GivenName) {
        if let Some(name) = given.name.filter(|_| task != 0) {
            self.bearers.entry((device, name)).or_insert(Some(task)).take_if(|own| *own != task);
        }
        self.tasks.insert((device, task), given);
    }

    pub(super) fn is_shared(&self, device: u32, name: Option<NameId>) -> bool {
        name.is_some_and(|name| self.bearers.get(&(device, name)) == Some(&None))
    }

    /// The task's name, with its id if another task has had that name too.
    pub(crate) fn label<'a>(&self, core: CoreId, task: u64, catalog: &'a Catalog) -> Cow<'a, str> {
        let (device, name) = (catalog[core].device, self.task(core, task, catalog));
        let given = self.tasks.get(&(device, task)).and_then(|given| given.name);
        if self.is_shared(device, given) { with_id(&name, task).into() } else { name }
    }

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
            Interrupt::Named(name) | Interrupt::Task(name) | Interrupt::Firmware(name) => {
                catalog[name].into()
            }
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
