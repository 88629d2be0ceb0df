//! The table of a run's contexts: its tasks, threads and interrupt handlers.
//!
//! Rows refer to a context by its `ContextId`, so no context is ever removed. A task that is renamed moves to another
//! context, which lets earlier rows keep the earlier name. A handler that is entered again before it has exited gets
//! an extra context for that activation, which is reported under the first.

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

/// Identifies one task or handler from its creation to its end. Unlike a `ContextId`, it survives a renaming, and it
/// changes when a new task reuses the id of one that has ended.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Life(u32);

/// What makes two contexts the same. A task may move between cores; the others may not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Key {
    Main(CoreId),
    /// A thread in another tool's trace. Each such thread has a `CoreId` to itself.
    Thread(CoreId),
    /// A device, and the task's id on that device.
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
            // A `CoreId` stands for a core or for a thread, never both, so these two cannot collide.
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
    /// The nesting depth that the recorder gave in the entry event. It skips a number if an outer handler was
    /// interrupted before it had recorded its own entry.
    pub(super) depth: u8,
    pub(super) context: ContextId,
}

/// A task under one name, or an activation of a handler.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) key: Key,
    pub(crate) life: Life,
    /// The context that rows name for this one. That is itself, except for the extra context of a handler that was
    /// entered again before it had exited, which is reported as the handler's first context.
    pub(crate) row: ContextId,
    /// Whether this is such an extra context. Its spans need not nest with those of the handler's first context.
    pub(super) is_reentry: bool,
    /// The name, if this is a task that has been given one.
    name: Option<NameId>,
    /// The handlers and polls that were on top of this task when it was switched out. They return with it.
    pub(super) parked: Vec<Frame>,
    /// The task in whose `parked` list this handler or poll is.
    pub(super) parked_with: Option<ContextId>,
    /// For a handler: whether it is on any stack.
    is_in_use: bool,
    is_listed_as_active: bool,
    /// Whether this context has really been on `core`. If not, `core` is only where an event first mentioned it.
    pub(super) has_core: bool,
    /// The task has ended. This is cleared when a new task reuses its id.
    pub(super) has_ended: bool,
    /// How many tasks had its id before this one.
    generation: u32,
    /// How many tasks have been reported as this context.
    pub(crate) tasks: u32,
    /// The task was named while it was preempted. If a wake-up comes before it runs again, the name was really that
    /// of a new task with the same id, and the old task's end is missing from the trace.
    pub(super) was_named_while_runnable: bool,
    /// Where it last ran.
    pub(crate) core: CoreId,
    /// How long it ran before `running_since`.
    ran: Nanos,
    running_since: Option<Nanos>,
    /// Its run time at its latest sign of progress: the end of a span, a counter's value, or a send or a receive.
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

    /// Notes that the context is now on the stack of `core`, though something else may be running on top of it.
    pub(super) fn arrive_on(&mut self, core: CoreId) {
        if !self.is_running() {
            self.core = core;
            self.has_core = true;
        }
    }

    /// Whether the task can take `name` without moving to another context. That is so if the name is unchanged, or is
    /// the task's first, which also applies to the time before it was given.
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

    /// Whether this is a task with an id, switched or polled. Only those may move between cores.
    pub(crate) fn is_task(&self) -> bool {
        matches!(self.key, Key::Task(..))
    }

    /// The core that reports list this context under. A handler stays under the core that it was entered on, even if
    /// a task is switched out inside the handler and finishes it on another core.
    pub(crate) fn home(&self) -> CoreId {
        match self.key {
            Key::Interrupt(core, _) => core,
            _ => self.core,
        }
    }

    /// Whether this is an interrupt handler, in the kernel or in firmware. An interrupt that a framework calls a
    /// task, as RTIC does, is not counted.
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

/// The fields that stay with a `ContextId` when `rename` swaps two contexts, so that old rows keep their meaning.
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
    /// The contexts that a task id had under earlier names. A name that comes back reuses its context, so a task that
    /// alternates between two names does not grow the table.
    former: FxHashMap<(PackedKey, Option<NameId>), ContextId>,
    /// For each handler that has been entered again before it had exited: its extra contexts that are free for reuse.
    spare: FxHashMap<ContextId, Vec<ContextId>>,
    /// The contexts that may have something open. List 0 holds those with no core yet, and list n + 1 those of core
    /// n. A gap cuts off only these, so its cost depends on the events since the previous gap and not on the number
    /// of tasks.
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

    /// Removes and returns the active contexts that may belong to `core`, or all of them for `None`.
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

    /// Notes that `id` has left its stack. If it is a handler's extra context, it becomes free for reuse.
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

    /// Gives the task in `old` a name, and returns the context that now holds the task and all that it has open. If
    /// the task in `old` had ended, this begins a new task with the same id.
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

        // Swap the two contexts, so that `new` has all that was open. Then give each id its own `Label` back.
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

    /// The context that now holds the task which was once in `id`, however often it has been renamed since.
    pub(crate) fn successor(&self, id: ContextId) -> ContextId {
        self.get(self[id].key).filter(|&own| self[own].life == self[id].life).unwrap_or(id)
    }

    /// Whether `id` is the current context of a task that has not ended.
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
