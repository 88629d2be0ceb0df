//! The tasks and interrupts of one run.

use super::life::Life;
use super::spans::{OpenSpan, SpanStack};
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

/// A handler or a poll on a stack.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// As the recorder counted. One is missing if an entry is yet to be recorded.
    pub(super) depth: u8,
    pub(super) context: ContextId,
}

/// A task's present name.
pub(super) struct GivenName {
    pub(super) name: Option<NameId>,
    /// The core that gave it, and how many gaps that had had by then.
    pub(super) core: CoreId,
    pub(super) gaps: u64,
}

/// A task under one name, or an activation of a handler.
pub(crate) struct Context {
    pub(crate) key: Key,
    /// The context that it is reported as: itself, but for a further activation of a handler.
    pub(super) row: ContextId,
    /// A task's.
    name: Option<NameId>,
    /// Its handlers and polls, while it is off its core.
    pub(super) parked: Vec<Frame>,
    /// Whether it is among those of another.
    pub(super) is_parked: bool,
    /// For a handler: whether it is on any stack.
    is_in_use: bool,
    pub(super) is_listed_as_active: bool,
    pub(super) has_run: bool,
    /// Until its id is given to another task.
    pub(super) has_ended: bool,
    /// Whether an earlier task had this context too.
    is_reused: bool,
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
        self.has_run = true;
        (self.core, self.running_since) = (core, Some(now));
    }

    /// Does nothing if, by a skewed clock, another core has resumed it already.
    pub(super) fn pause(&mut self, core: CoreId, now: Nanos) {
        if core == self.core {
            (self.ran, self.running_since) = (self.run_time(now), None);
        }
    }

    /// A switch has gone to it, though a handler may still run on top.
    pub(super) fn arrive_on(&mut self, core: CoreId) {
        if !self.is_running() {
            self.core = core;
        }
    }

    /// A first name also holds for the time before it came.
    pub(super) fn takes_name_in_place(&self, name: Option<NameId>) -> bool {
        self.name == name || (self.name.is_none() && !self.has_ended && !self.is_reused)
    }

    pub(crate) fn open_spans(&self) -> &[OpenSpan] {
        self.spans.open()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    /// The number by which the firmware knows it, if it has one.
    pub(crate) fn own_id(&self) -> Option<u64> {
        match self.key {
            Key::Main(_) => Some(0),
            Key::Task(_, task) => Some(task),
            Key::Interrupt(_, Interrupt::Numbered(number)) => Some((number >> 2).into()),
            Key::Interrupt(..) => None,
        }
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
    /// The contexts that an id had under other names. They are used again, so their number stays bounded.
    former: FxHashMap<((u64, u64), Option<NameId>), ContextId>,
    /// For each handler that has been on two stacks at once, its further activations that are free.
    spare: FxHashMap<ContextId, Vec<ContextId>>,
    /// Those that may have something open.
    pub(super) active: Vec<ContextId>,
    /// By device and id.
    pub(super) task_names: FxHashMap<(u32, u64), GivenName>,
    pub(super) interrupt_names: FxHashMap<(u32, u32), NameId>,
    pub(super) object_names: FxHashMap<(u32, u64), NameId>,
}

impl Contexts {
    pub(super) fn get(&self, key: Key) -> Option<ContextId> {
        self.ids.get(&key.packed()).copied()
    }

    #[inline(always)]
    pub(super) fn find(&mut self, key: Key, core: CoreId) -> ContextId {
        let id = self.ids.get(&key.packed()).copied().unwrap_or_else(|| self.introduce(key, core));
        self.note_active(id);
        id
    }

    #[inline(always)]
    pub(super) fn note_active(&mut self, id: ContextId) {
        if !std::mem::replace(&mut self[id].is_listed_as_active, true) {
            self.active.push(id);
        }
    }

    /// The context for one more run of a handler or a poll. Each activation has its own spans and times.
    #[inline(always)]
    pub(super) fn activate(&mut self, key: Key, core: CoreId) -> ContextId {
        let mut id = self.find(key, core);
        if matches!(key, Key::Interrupt(..)) {
            if self[id].is_in_use {
                id = self.further_activation(id, core);
            }
            self[id].is_in_use = true;
        }
        id
    }

    #[cold]
    fn further_activation(&mut self, row: ContextId, core: CoreId) -> ContextId {
        let free = self.spare.get_mut(&row).and_then(Vec::pop);
        let id = free.unwrap_or_else(|| self.add(self[row].key, core));
        self[id].row = row;
        self.note_active(id);
        id
    }

    /// It is on no stack any more.
    #[inline(always)]
    pub(super) fn release(&mut self, id: ContextId) {
        let row = self[id].row;
        if std::mem::take(&mut self[id].is_in_use) && row != id {
            self.spare.entry(row).or_default().push(id);
        }
    }

    /// Returns the context that the task goes on as, with all that it has open.
    pub(super) fn rename(&mut self, old: ContextId, name: Option<NameId>) -> ContextId {
        let (key, core) = (self[old].key, self[old].core);
        let earlier = self.former.remove(&(key.packed(), name));
        let has_ended = std::mem::take(&mut self[old].has_ended);
        self[old].is_reused |= has_ended;
        if self[old].name == name || (earlier.is_none() && self[old].takes_name_in_place(name)) {
            self[old].name = name;
            return old;
        }
        let new = earlier.unwrap_or_else(|| self.add(key, core));
        self.former.insert((key.packed(), self[old].name), old);
        self.ids.insert(key.packed(), new);
        let indices = [old, new].map(|id| id.0 as usize);
        if let Ok([old, new]) = self.all.get_disjoint_mut(indices) {
            let priority = old.life.priority;
            (new.name, new.core, new.has_run) = (name, core, old.has_run && !has_ended);
            (new.ran, new.running_since) = (old.ran, old.running_since.take());
            new.spans = std::mem::take(&mut old.spans);
            new.life = std::mem::take(&mut old.life);
            new.parked = std::mem::take(&mut old.parked);
            new.is_parked = std::mem::take(&mut old.is_parked);
            new.life.priority = priority.filter(|_| !has_ended);
            old.life.priority = priority;
            old.is_reused = true;
        }
        // A poll may wait in a thread's stack.
        if self[new].is_parked {
            let frames = self.all.iter_mut().flat_map(|context| &mut context.parked);
            frames.filter(|frame| frame.context == old).for_each(|frame| frame.context = new);
        }
        self.note_active(new);
        new
    }

    #[cold]
    fn introduce(&mut self, key: Key, core: CoreId) -> ContextId {
        let id = self.add(key, core);
        self.ids.insert(key.packed(), id);
        if let Key::Task(device, task) = key {
            self[id].name = self.task_names.get(&(device, task)).and_then(|given| given.name);
        }
        id
    }

    fn add(&mut self, key: Key, core: CoreId) -> ContextId {
        let id = ContextId(self.count());
        self.all.push(Context {
            key,
            row: id,
            name: None,
            parked: Vec::new(),
            is_parked: false,
            is_in_use: false,
            is_listed_as_active: false,
            has_run: false,
            has_ended: false,
            is_reused: false,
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
            Key::Task(_, task) => name_of_task(self[id].name, self[id].core, task, catalog),
            Key::Interrupt(core, interrupt) => self.interrupt_name(core, interrupt, catalog),
        }
    }

    pub(crate) fn task_name<'a>(
        &self,
        core: CoreId,
        task: u64,
        catalog: &'a Catalog,
    ) -> Cow<'a, str> {
        let given = self.task_names.get(&(catalog[core].device, task));
        name_of_task(given.and_then(|given| given.name), core, task, catalog)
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

fn name_of_task(name: Option<NameId>, core: CoreId, task: u64, catalog: &Catalog) -> Cow<'_, str> {
    match (name, task) {
        (Some(name), _) => catalog[name].into(),
        (_, 0) if catalog[core].is_lane => "other threads".into(),
        (_, 0) => "main".into(),
        (_, ..0x1_0000) => format!("task {task}").into(),
        _ => format!("task {task:#x}").into(),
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
