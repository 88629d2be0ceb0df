//! The tasks and interrupts of one run.

use super::spans::{OpenSpan, SpanStack};
use super::tasks::Life;
use crate::trace::catalog::{Catalog, CoreId, NameId};
use crate::trace::event::{Interrupt, Nanos};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::{Index, IndexMut};
use tracecore_wire::code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ContextId(pub(crate) u32);

/// What makes two contexts the same. A task may move between cores; the others may not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Main(CoreId),
    /// A device, and an id on it.
    Task(u32, u64),
    Interrupt(CoreId, Interrupt),
}

impl Key {
    pub(super) fn task(core: CoreId, task: u64, catalog: &Catalog) -> Self {
        if task == 0 { Self::Main(core) } else { Self::Task(catalog[core].device, task) }
    }

    /// Two words hash and compare in registers, which an enum does not.
    #[inline(always)]
    fn packed(self) -> (u64, u64) {
        let (variant, place, id): (u64, u32, u64) = match self {
            Self::Main(core) => (0, core.0, 0),
            Self::Task(device, task) => (1, device, task),
            Self::Interrupt(core, Interrupt::Named(name)) => (2, core.0, name.0.into()),
            Self::Interrupt(core, Interrupt::Task(name)) => (3, core.0, name.0.into()),
            Self::Interrupt(core, Interrupt::Numbered(number)) => (4, core.0, number.into()),
            Self::Interrupt(core, Interrupt::Unknown) => (5, core.0, 0),
        };
        (variant << 32 | u64::from(place), id)
    }
}

pub(crate) struct Context {
    pub(crate) key: Key,
    /// Where it last ran.
    pub(crate) core: CoreId,
    /// How long it ran before `running_since`.
    ran: Nanos,
    running_since: Option<Nanos>,
    pub(super) spans: SpanStack,
    pub(crate) life: Life,
}

impl Context {
    /// A clock that moves only while this context runs.
    #[inline(always)]
    pub(super) fn run_time(&self, now: Nanos) -> Nanos {
        self.ran + self.running_since.map_or(0, |since| (now - since).max(0))
    }

    pub(super) fn resume(&mut self, core: CoreId, now: Nanos) {
        self.pause(self.core, now);
        (self.core, self.running_since) = (core, Some(now));
    }

    /// Does nothing if, by a skewed clock, another core has resumed it already.
    pub(super) fn pause(&mut self, core: CoreId, now: Nanos) {
        if core == self.core {
            (self.ran, self.running_since) = (self.run_time(now), None);
        }
    }

    pub(crate) fn open_spans(&self) -> &[OpenSpan] {
        self.spans.open()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    /// As the summary has it.
    pub(crate) fn kind(&self, catalog: &Catalog) -> &'static str {
        match self.key {
            Key::Interrupt(_, Interrupt::Unknown) => "unknown",
            Key::Interrupt(_, Interrupt::Named(_) | Interrupt::Numbered(_)) => "interrupt",
            _ if catalog[self.core].is_lane => "thread",
            _ => "task",
        }
    }
}

#[derive(Default)]
pub(crate) struct Contexts {
    all: Vec<Context>,
    ids: FxHashMap<(u64, u64), ContextId>,
    /// By device and id.
    pub(super) task_names: FxHashMap<(u32, u64), NameId>,
    pub(super) interrupt_names: FxHashMap<(u32, u32), NameId>,
    pub(super) object_names: FxHashMap<(u32, u64), NameId>,
}

impl Contexts {
    #[inline(always)]
    pub(super) fn find(&mut self, key: Key, core: CoreId) -> ContextId {
        self.ids.get(&key.packed()).copied().unwrap_or_else(|| self.add(key, core))
    }

    #[cold]
    fn add(&mut self, key: Key, core: CoreId) -> ContextId {
        let id = ContextId(self.count());
        self.ids.insert(key.packed(), id);
        self.all.push(Context {
            key,
            core,
            ran: 0,
            running_since: None,
            spans: SpanStack::default(),
            life: Life::default(),
        });
        id
    }

    pub(super) fn is_vacant_lane(&self, id: ContextId, catalog: &Catalog) -> bool {
        matches!(self[id].key, Key::Main(core) if catalog[core].is_lane)
    }

    /// Each context that has any, with its open spans, outermost first.
    pub(crate) fn open_spans(&self) -> impl Iterator<Item = (ContextId, &[OpenSpan])> {
        (0..)
            .map(ContextId)
            .zip(self.all.iter().map(|context| context.spans.open()))
            .filter(|(_, spans)| !spans.is_empty())
    }

    pub(crate) fn count(&self) -> u32 {
        self.all.len() as u32
    }

    pub(crate) fn name<'a>(&self, id: ContextId, catalog: &'a Catalog) -> Cow<'a, str> {
        match self[id].key {
            Key::Main(core) => self.task_name(core, 0, catalog),
            Key::Task(_, task) => self.task_name(self[id].core, task, catalog),
            Key::Interrupt(core, interrupt) => self.interrupt_name(core, interrupt, catalog),
        }
    }

    pub(crate) fn task_name<'a>(
        &self,
        core: CoreId,
        task: u64,
        catalog: &'a Catalog,
    ) -> Cow<'a, str> {
        match (self.task_names.get(&(catalog[core].device, task)), task) {
            (Some(&name), _) => catalog[name].into(),
            (_, 0) if catalog[core].is_lane => "other threads".into(),
            (_, 0) => "main".into(),
            (_, ..0x1_0000) => format!("task {task}").into(),
            _ => format!("task {task:#x}").into(),
        }
    }

    /// `kind` is what to call one that has no name.
    pub(crate) fn object_name<'a>(
        &self,
        core: CoreId,
        object: u64,
        kind: &str,
        catalog: &'a Catalog,
    ) -> Cow<'a, str> {
        match self.object_names.get(&(catalog[core].device, object)) {
            Some(&name) => catalog[name].into(),
            None => format!("{kind} {object:#x}").into(),
        }
    }

    fn interrupt_name<'a>(
        &self,
        core: CoreId,
        interrupt: Interrupt,
        catalog: &'a Catalog,
    ) -> Cow<'a, str> {
        match interrupt {
            Interrupt::Named(name) | Interrupt::Task(name) => catalog[name].into(),
            Interrupt::Numbered(number) => {
                match self.interrupt_names.get(&(catalog[core].device, number)) {
                    Some(&name) => catalog[name].into(),
                    None => standard_name(number >> 2, number & 3),
                }
            }
            Interrupt::Unknown => "unknown context".into(),
        }
    }
}

/// What the architecture calls an interrupt.
fn standard_name(number: u32, numbering: u32) -> Cow<'static, str> {
    match (numbering, number) {
        (code::INTERRUPT_CORTEX_M, 2) => "NMI".into(),
        (code::INTERRUPT_CORTEX_M, 15) => "SysTick".into(),
        (code::INTERRUPT_CORTEX_M, 16..) => format!("IRQ {}", number - 16).into(),
        (code::INTERRUPT_RISCV, 1) => "SupervisorSoft".into(),
        (code::INTERRUPT_RISCV, 3) => "MachineSoft".into(),
        (code::INTERRUPT_RISCV, 5) => "SupervisorTimer".into(),
        (code::INTERRUPT_RISCV, 7) => "MachineTimer".into(),
        (code::INTERRUPT_RISCV, 9) => "SupervisorExternal".into(),
        (code::INTERRUPT_RISCV, 11) => "MachineExternal".into(),
        _ => format!("interrupt {number}").into(),
    }
}

impl Index<ContextId> for Contexts {
    type Output = Context;

    fn index(&self, id: ContextId) -> &Context {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<ContextId> for Contexts {
    fn index_mut(&mut self, id: ContextId) -> &mut Context {
        &mut self.all[id.0 as usize]
    }
}
