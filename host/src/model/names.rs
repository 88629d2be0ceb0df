//! What tasks, interrupts and objects are called now.

use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Interrupt, Nanos, Number, Numbering, ObjectKind};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

#[derive(Clone)]
pub(super) struct GivenName {
    pub(super) name: Option<NameId>,
    /// Where and when it was given.
    pub(super) core: CoreId,
    pub(super) time: Nanos,
}

/// What is known of a queue, a lock or the like.
#[derive(Clone, Copy, Default)]
pub(crate) struct Object {
    pub(super) name: Option<NameId>,
    /// Both are known only if it was made inside the capture.
    pub(crate) kind: Option<ObjectKind>,
    pub(crate) capacity: Option<u32>,
    /// Its id has been another's, whose name some core may still repeat.
    pub(super) follows_another: bool,
}

/// Each goes by its device and its id.
#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(super) tasks: FxHashMap<(u32, u64), GivenName>,
    pub(super) interrupts: FxHashMap<(u32, Number), NameId>,
    pub(super) objects: FxHashMap<(u32, u64), Object>,
}

impl Names {
    pub(crate) fn task<'a>(&self, core: CoreId, task: u64, catalog: &'a Catalog) -> Cow<'a, str> {
        let given = self.tasks.get(&(catalog[core].device, task));
        name_of_task(given.and_then(|given| given.name), core, task, catalog)
    }

    pub(crate) fn about(&self, core: CoreId, object: u64, catalog: &Catalog) -> Object {
        self.objects.get(&(catalog[core].device, object)).copied().unwrap_or_default()
    }

    /// `kind` is what to call one that has no name, unless its kind is known.
    pub(crate) fn object<'a>(
        &self,
        core: CoreId,
        object: u64,
        kind: &str,
        catalog: &'a Catalog,
    ) -> Cow<'a, str> {
        let known = self.about(core, object, catalog);
        match known.name {
            Some(name) => catalog[name].into(),
            None => format!("{} {object:#x}", known.kind.map_or(kind, |own| own.name())).into(),
        }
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
