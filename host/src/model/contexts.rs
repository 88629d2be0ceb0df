//! The tasks and interrupts of one run.

use super::cores::CoreState;
use super::names::{Names, name_of_task};
use super::spans::SpanStack;
use super::task::TaskState;
use crate::trace::catalog::{Catalog, CoreId, NameId, SiteId, entry};
use crate::trace::event::{Interrupt, Nanos, Number};
use crate::trace::subject::SubjectKind;
use crate::trace::text::with_id;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ContextId(pub(crate) u32);

/// One task or handler from its making to its end, under all the names that it has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Life(u32);

/// What makes two contexts the same. A task may move between cores; the others may not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Key {
    Main(CoreId),
    /// Of another tool's trace. It is a place of its own.
    Thread(CoreId),
    /// A device, and an id on it.
    Task(u32, u64),
    Interrupt(CoreId, Interrupt),
}

type PackedKey = (u64, u64);

impl Key {
    #[inline]
    pub(super) fn task(core: &CoreState, task: u64) -> Self {
        if task == 0 { Self::Main(core.id) } else { Self::Task(core.device, task) }
    }

    /// Two words hash and compare in registers, which an enum does not.
    #[inline]
    fn packed(self) -> PackedKey {
        let (variant, place, id): (u64, u32, u64) = match self {
            // A place is a core or a thread, and never both.
            Self::Main(core) | Self::Thread(core) => (0, core.0, 0),
            Self::Task(device, task) => (1, device, task),
            Self::Interrupt(core, Interrupt::Named(name)) => (2, core.0, name.0.into()),
            Self::Interrupt(core, Interrupt::Task(name)) => (3, core.0, name.0.into()),
            Self::Interrupt(core, Interrupt::Unknown) => (4, core.0, 0),
            Self::Interrupt(core, Interrupt::Firmware(name)) => (5, core.0, name.0.into()),
            Self::Interrupt(core, Interrupt::Numbered(Number(numbering, number))) => {
                (6 + numbering as u64, core.0, number.into())
            }
        };
        (variant << 32 | u64::from(place), id)
    }
}

/// A handler or a poll on a stack.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// The recorder's depth. It skips a number if an outer handler has not yet recorded its entry.
    pub(super) depth: u8,
    pub(super) context: ContextId,
}

/// A task under one name, or an activation of a handler.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) key: Key,
    pub(crate) life: Life,
    /// The context that it is reported as: itself, unless it is a handler that has begun again before it ended.
    pub(crate) row: ContextId,
    /// Whether it is such an activation, whose spans need not nest with those of the first.
    pub(super) is_reentry: bool,
    /// A task's.
    name: Option<NameId>,
    /// Its handlers and polls, while it is off its core.
    pub(super) parked: Vec<Frame>,
    /// The task among whose `parked` it is.
    pub(super) parked_with: Option<ContextId>,
    /// For a handler: whether it is on any stack.
    is_in_use: bool,
    is_listed_as_active: bool,
    /// Whether `core` is one that it has been given, and not only the one that told of it.
    pub(super) has_core: bool,
    /// Until its id is given to another task.
    pub(super) has_ended: bool,
    /// How many tasks had its id before this one.
    generation: u32,
    /// How many tasks have been reported as this context.
    pub(crate) tasks: u32,
    /// It was given a name when it was off its core and could run.
    pub(super) was_named_while_runnable: bool,
    /// Where it last ran.
    pub(crate) core: CoreId,
    /// How long it ran before `running_since`.
    ran: Nanos,
    running_since: Option<Nanos>,
    /// How long it had run when it last finished a span, gave out a result or took in new work.
    pub(super) ran_at_progress: Nanos,
    pub(super) spans: SpanStack,
    pub(crate) state: TaskState,
}

impl Context {
    /// A clock that moves only while this context runs.
    #[inline]
    pub(crate) fn run_time(&self, now: Nanos) -> Nanos {
        self.ran + self.running_since.map_or(0, |since| (now - since).max(0))
    }

    #[inline]
    pub(super) fn resume(&mut self, core: CoreId, now: Nanos) {
        self.ran = self.run_time(now);
        self.running_since = Some(now);
        self.core = core;
        self.has_core = true;
    }

    /// Does nothing if, by a skewed clock, another core has resumed it already.
    #[inline]
    pub(super) fn pause(&mut self, core: CoreId, now: Nanos) {
        if core == self.core {
            self.ran = self.run_time(now);
            self.running_since = None;
        }
    }

    /// It is on that core's stack, though something may still run on top.
    pub(super) fn arrive_on(&mut self, core: CoreId) {
        if !self.is_running() {
            self.core = core;
            self.has_core = true;
        }
    }

    /// A first name also holds for the time before it came.
    pub(super) fn takes_name_in_place(&self, name: Option<NameId>) -> bool {
        self.name == name || (self.name.is_none() && !self.has_ended && self.tasks == 1)
    }

    /// The sites of its open spans, outermost first.
    pub(crate) fn open_spans(&self) -> impl ExactSizeIterator<Item = SiteId> {
        self.spans.enclosing().map(|span| span.site)
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    /// Whether it may move between cores.
    pub(crate) fn is_task(&self) -> bool {
        matches!(self.key, Key::Task(..))
    }

    /// The core that it is listed under. A handler keeps its own, though a task may take one activation to another.
    pub(crate) fn home(&self) -> CoreId {
        match self.key {
            Key::Interrupt(core, _) => core,
            _ => self.core,
        }
    }

    /// Whether it may not sleep. A handler that a framework calls a task is not counted.
    pub(crate) fn is_handler(&self) -> bool {
        matches!(self.key, Key::Interrupt(_, Interrupt::Named(_) | Interrupt::Numbered(_)))
            || self.is_firmware()
    }

    pub(crate) fn is_firmware(&self) -> bool {
        matches!(self.key, Key::Interrupt(_, Interrupt::Firmware(_)))
    }

    /// Whether an interrupt starts it, be it called a handler or a task.
    pub(crate) fn is_started_by_interrupt(&self) -> bool {
        matches!(self.key, Key::Interrupt(..)) && !self.is_unknown()
    }

    pub(super) fn is_unknown(&self) -> bool {
        matches!(self.key, Key::Interrupt(_, Interrupt::Unknown))
    }

    /// The number by which the firmware knows it, if it has one.
    pub(crate) fn own_id(&self) -> Option<u64> {
        match self.key {
            Key::Main(_) => Some(0),
            Key::Task(_, task) => Some(task),
            Key::Interrupt(_, Interrupt::Numbered(Number(_, number))) => Some(number.into()),
            Key::Thread(_) | Key::Interrupt(..) => None,
        }
    }

    pub(crate) fn kind(&self, catalog: &Catalog) -> SubjectKind {
        if self.is_unknown() {
            SubjectKind::Unknown
        } else if self.is_firmware() {
            SubjectKind::Firmware
        } else if self.is_handler() {
            SubjectKind::Interrupt
        } else if catalog[self.core].is_lane {
            SubjectKind::Thread
        } else {
            SubjectKind::Task
        }
    }
}

/// What stays with a context's id when its task goes on under another name.
struct Label {
    row: ContextId,
    name: Option<NameId>,
    priority: Option<u8>,
    generation: u32,
    tasks: u32,
    is_listed_as_active: bool,
}

impl Label {
    fn of(context: &Context) -> Self {
        let Context { row, name, generation, tasks, is_listed_as_active, .. } = *context;
        Self { row, name, priority: context.state.priority, generation, tasks, is_listed_as_active }
    }

    fn put_on(&self, context: &mut Context) {
        context.row = self.row;
        context.name = self.name;
        context.state.priority = self.priority;
        context.generation = self.generation;
        context.tasks = self.tasks;
        context.is_listed_as_active = self.is_listed_as_active;
    }
}

#[derive(Clone, Default)]
pub(crate) struct Contexts {
    all: Vec<Context>,
    ids: FxHashMap<PackedKey, ContextId>,
    /// The contexts that an id had under other names. They are used again, so their number stays bounded.
    former: FxHashMap<(PackedKey, Option<NameId>), ContextId>,
    /// For each handler that has been on two stacks at once, its further activations that are free.
    spare: FxHashMap<ContextId, Vec<ContextId>>,
    /// Those that may have something open: the ones with no core yet, and then each core's.
    /// A gap looks at no others, so it costs no more than the events since the last one.
    active: Vec<Vec<ContextId>>,
    /// How many lives have begun.
    lives: u32,
    /// Whether any task has ended, so that its id may come again.
    pub(super) has_any_ended: bool,
    pub(crate) names: Names,
}

impl Contexts {
    #[inline(always)]
    pub(super) fn get(&self, key: Key) -> Option<ContextId> {
        self.ids.get(&key.packed()).copied()
    }

    #[inline(always)]
    pub(super) fn find(&mut self, key: Key, core: CoreId) -> ContextId {
        let id = self.get(key).unwrap_or_else(|| self.introduce(key, core));
        self.note_active(id);
        id
    }

    #[inline]
    pub(super) fn note_active(&mut self, id: ContextId) {
        if !self[id].is_listed_as_active {
            self.list_as_active(id);
        }
    }

    fn list_as_active(&mut self, id: ContextId) {
        self[id].is_listed_as_active = true;
        let list = if self[id].has_core { self[id].core.0 + 1 } else { 0 };
        entry(&mut self.active, list).push(id);
    }

    /// The active contexts that may belong to `core`, or all. None of them is listed afterwards.
    pub(super) fn take_active(&mut self, core: Option<CoreId>) -> Vec<ContextId> {
        let is_wanted = |list: u32| list == 0 || core.is_none_or(|core| list == core.0 + 1);
        let lists = (0..).zip(&mut self.active).filter(|(list, _)| is_wanted(*list));
        let mut active: Vec<_> = lists.flat_map(|(_, ids)| ids.drain(..)).collect();
        active.iter().for_each(|&id| self[id].is_listed_as_active = false);
        active.sort_unstable();
        active
    }

    /// The context for one more run of a handler or a poll. Each activation has its own spans and times.
    #[inline]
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
        self[id].is_reentry = true;
        self.note_active(id);
        id
    }

    /// It is on no stack any more.
    #[inline]
    pub(super) fn release(&mut self, id: ContextId) {
        let row = self[id].row;
        if std::mem::take(&mut self[id].is_in_use) && row != id {
            self.spare.entry(row).or_default().push(id);
        }
    }

    /// Keeps `frames` with `task` until it has a core again.
    pub(super) fn park(&mut self, task: ContextId, frames: Vec<Frame>) {
        frames.iter().for_each(|frame| self[frame.context].parked_with = Some(task));
        self[task].parked = frames;
    }

    pub(super) fn unpark(&mut self, task: ContextId) -> Vec<Frame> {
        let frames = std::mem::take(&mut self[task].parked);
        frames.iter().for_each(|frame| self[frame.context].parked_with = None);
        frames
    }

    /// Returns the context that the task goes on as, with all that it has open.
    pub(super) fn rename(&mut self, old: ContextId, name: Option<NameId>) -> ContextId {
        let (key, core) = (self[old].key, self[old].core);
        let earlier = self.former.remove(&(key.packed(), name));
        let is_in_place =
            self[old].name == name || (earlier.is_none() && self[old].takes_name_in_place(name));
        let left = Label::of(&self[old]);
        if std::mem::take(&mut self[old].has_ended) {
            self[old].state = TaskState::default();
            self[old].has_core = false;
            self[old].generation += 1;
            self[old].life = self.begin_life();
            self[old].tasks += u32::from(is_in_place);
        }
        if is_in_place {
            self[old].name = name;
            return old;
        }
        let new = earlier.unwrap_or_else(|| self.add(key, core));
        self.former.insert((key.packed(), left.name), old);
        self.ids.insert(key.packed(), new);

        // The two change places, so that the new one has all that was open.
        let mut taken = Label { name, ..Label::of(&self[new]) };
        taken.tasks += u32::from(earlier.is_some() && taken.generation != self[old].generation);
        self.all.swap(old.0 as usize, new.0 as usize);
        taken.generation = self[new].generation;
        taken.priority = self[new].state.priority;
        left.put_on(&mut self[old]);
        taken.put_on(&mut self[new]);
        self[old].core = core;
        self[old].life = self[new].life;
        let frames = self.unpark(new);
        self.park(new, frames);
        if let Some(thread) = self[new].parked_with {
            let frames = self[thread].parked.iter_mut();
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
            self[id].name = self.names.tasks.get(&(device, task)).and_then(|given| given.name);
        }
        id
    }

    fn begin_life(&mut self) -> Life {
        self.lives = self.lives.wrapping_add(1);
        Life(self.lives)
    }

    fn add(&mut self, key: Key, core: CoreId) -> ContextId {
        let (id, life) = (ContextId(self.count()), self.begin_life());
        self.all.push(Context {
            key,
            life,
            row: id,
            is_reentry: false,
            name: None,
            parked: Vec::new(),
            parked_with: None,
            is_in_use: false,
            is_listed_as_active: false,
            has_core: !matches!(key, Key::Task(..)),
            has_ended: false,
            generation: 0,
            tasks: 1,
            was_named_while_runnable: false,
            core,
            ran: 0,
            running_since: None,
            ran_at_progress: 0,
            spans: SpanStack::default(),
            state: TaskState::default(),
        });
        id
    }

    /// The context that the task of `id` goes on as, whatever it has been called since.
    pub(crate) fn successor(&self, id: ContextId) -> ContextId {
        self.get(self[id].key).filter(|&own| self[own].life == self[id].life).unwrap_or(id)
    }

    /// Whether its task goes on under this name.
    pub(crate) fn is_alive(&self, id: ContextId) -> bool {
        !self[id].has_ended && self.get(self[id].key) == Some(id)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = ContextId> + use<> {
        (0..self.count()).map(ContextId)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Context> {
        self.all.iter()
    }

    pub(crate) fn count(&self) -> u32 {
        self.all.len() as u32
    }

    pub(crate) fn name<'a>(&self, id: ContextId, catalog: &'a Catalog) -> Cow<'a, str> {
        match self[id].key {
            Key::Main(core) => self.names.task(core, 0, catalog),
            Key::Thread(core) => name_of_task(catalog[core].thread, core, 0, catalog),
            Key::Task(_, task) => name_of_task(self[id].name, self[id].core, task, catalog),
            Key::Interrupt(core, interrupt) => self.names.interrupt(core, interrupt, catalog),
        }
    }

    /// Its name, with its id if another task has had that name too.
    pub(crate) fn label<'a>(&self, id: ContextId, catalog: &'a Catalog) -> Cow<'a, str> {
        let name = self.name(id, catalog);
        match self[id].key {
            Key::Task(device, task) if self.names.is_shared(device, self[id].name) => {
                with_id(&name, task).into()
            }
            _ => name,
        }
    }
}

impl Index<ContextId> for Contexts {
    type Output = Context;

    #[inline]
    fn index(&self, id: ContextId) -> &Context {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<ContextId> for Contexts {
    #[inline]
    fn index_mut(&mut self, id: ContextId) -> &mut Context {
        &mut self.all[id.0 as usize]
    }
}
