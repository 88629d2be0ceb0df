//! Reads one task's future out of memory, down through those that it awaits.
//!
//! The compiler makes an enum of each async body, with a variant for each `.await`. That variant
//! has the line, the locals that live across it, and the future that is awaited, as `__awaitee`.

use super::types::{Member, Type, Types};
use crate::read::native::places::{Places, short};
use crate::trace::awaits::{Await, Parked, Ram};
use crate::trace::bytes::little_endian;
use crate::trace::text::shortened;

/// Damaged types or memory could lead round in a circle. So one task's walk visits only so many
/// values, and follows only so many futures inside each other.
const MAX_VISITS: u32 = 20_000;
const MAX_DEPTH: u32 = 48;
/// Limits on the lists and names of one task. They let its description fit in one line of text in a capture.
const MAX_LISTED: usize = 16;
const NAME_WIDTH: usize = 100;

/// A value in the target's memory.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub(super) layout: &'a Type,
    pub(super) address: u64,
}

/// The target's memory, and what gives it a meaning.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a> {
    pub(super) types: &'a Types,
    pub(super) ram: &'a Ram,
    pub(super) places: &'a Places,
}

impl<'a> Memory<'a> {
    pub(super) fn number(self, value: Value) -> Option<u64> {
        let size = Some(value.layout.size).filter(|size| (1..=8).contains(size))?;
        self.ram.bytes(value.address, size).map(little_endian)
    }

    pub(super) fn field(self, value: Value, name: &str) -> Option<Value<'a>> {
        self.member(value, value.layout.members.iter().find(|own| own.name == name)?)
    }

    fn member(self, value: Value, member: &Member) -> Option<Value<'a>> {
        let address = value.address.checked_add(member.offset)?;
        Some(Value { layout: self.types.get(member.type_id)?, address })
    }

    fn pointee(self, pointer: Value) -> Option<Value<'a>> {
        let layout = self.types.get(pointer.layout.pointee?)?;
        Some(Value { layout, address: self.number(pointer)? })
    }

    /// The variant that an enum or an async body is in.
    fn variant(self, value: Value<'a>) -> Option<(&'a Member, Value<'a>)> {
        let tag = self.number(self.member(value, value.layout.tag.as_ref()?)?)?;
        let with = |wanted| value.layout.variants.iter().find(|(own, _)| *own == wanted);
        let (_, variant) = with(Some(tag)).or_else(|| with(None))?;
        Some((variant, self.member(value, variant)?))
    }

    /// The fields of a struct, or those of the variant that an enum is in.
    fn fields(self, value: Value<'a>) -> Vec<(&'a str, Value<'a>)> {
        let value = self.variant(value).map_or(value, |(_, variant)| variant);
        let field = |member: &'a Member| Some((member.name.as_str(), self.member(value, member)?));
        value.layout.members.iter().filter_map(field).collect()
    }

    fn is_future(self, layout: &Type) -> bool {
        let layout = layout.pointee.and_then(|id| self.types.get(id)).unwrap_or(layout);
        let name = stem(layout);
        ["{async_", "Select", "Join"].iter().any(|start| name.starts_with(start))
            || ["PollFn", "Pin", "MaybeDone", "Timer", "Pending"].contains(&name)
            || name.ends_with("Future")
    }
}

/// A type's name without its generic parameters.
fn stem(layout: &Type) -> &str {
    layout.name.split('<').next().unwrap_or_default()
}

pub(super) struct Walk<'a> {
    memory: Memory<'a>,
    visits: u32,
    parked: Parked,
}

/// How deep a walk is: inside how many futures, inside how many async functions, and whether inside one of several
/// branches of a `select` or a `join`.
#[derive(Clone, Copy, Default)]
struct Level {
    futures: u32,
    functions: u32,
    is_in_branch: bool,
}

impl<'a> Walk<'a> {
    /// Describes a task by its `future`: the chain of `.await`s, what the last waits for, and the mutexes that it
    /// holds.
    pub(super) fn describe(memory: Memory<'a>, future: Value<'a>) -> Parked {
        let mut walk = Self { memory, visits: 0, parked: Parked::default() };
        let on = walk.future(future, Level::default()).unwrap_or_default();
        // If the chain is too long, keep the task's own function and the innermost ones, which say the most.
        let excess = walk.parked.awaits.len().saturating_sub(MAX_LISTED);
        if excess > 0 {
            walk.parked.awaits.drain(1..=excess);
        }
        walk.parked.objects.truncate(MAX_LISTED);
        walk.parked.holds.truncate(MAX_LISTED);
        Parked { on: shortened(&on, 3 * NAME_WIDTH), ..walk.parked }
    }

    /// Follows `future` down, and describes what it waits for in the end. `None` if it has finished, or its memory is
    /// not in the dump.
    fn future(&mut self, future: Value<'a>, level: Level) -> Option<String> {
        self.visits += 1;
        let level = Level { futures: level.futures + 1, ..level };
        if self.visits > MAX_VISITS || level.futures > MAX_DEPTH {
            return None;
        } else if future.layout.pointee.is_some() {
            return self.future(self.memory.pointee(future)?, level);
        } else if future.layout.name.starts_with("{async_") {
            return self.async_body(future, level);
        }
        let fields = self.memory.fields(future).into_iter().map(|(_, field)| field);
        let inner: Vec<_> = fields.filter(|field| self.memory.is_future(field.layout)).collect();
        let name = stem(future.layout);
        match inner[..] {
            [] if name == "MaybeDone" => None,
            [] => Some(self.leaf(future)),
            [only] if ["Pin", "MaybeDone"].contains(&name) => self.future(only, level),
            _ => {
                // A timer beside a future is only a timeout, so it does not count as a second branch.
                let branches = inner.iter().filter(|own| stem(own.layout) != "Timer").count();
                let level = Level { is_in_branch: level.is_in_branch || branches > 1, ..level };
                let inner: Vec<_> =
                    inner.iter().filter_map(|&own| self.future(own, level)).collect();
                Some(format!("{name}({})", inner.join(", ")))
            }
        }
    }

    fn async_body(&mut self, body: Value<'a>, level: Level) -> Option<String> {
        let (variant, state) = self.memory.variant(body)?;
        if state.layout.name == "Unresumed" {
            return Some("its first poll".into());
        } else if !state.layout.name.starts_with("Suspend") {
            return None;
        }
        let [_, function] = body.layout.home.as_ref()?;
        let source = variant.source.as_ref();
        let line =
            source.map(|(file, line)| format!("{}:{line}", shortened(&short(file), NAME_WIDTH)));
        // The line to report is the innermost `.await` in the application's own code, outside any branch. The
        // application's files have relative paths, whereas Cargo gives the compiler a dependency's files by their
        // full paths.
        if source.is_some_and(|(file, _)| file.is_relative() || level.functions == 0)
            && !level.is_in_branch
        {
            self.parked.source.clone_from(&line);
        }
        let function = shortened(written_name(function), NAME_WIDTH);
        self.parked.awaits.push(Await { function, source: line, depth: level.functions });
        self.find_guards(state);
        let awaited = self.memory.field(state, "__awaitee")?;
        self.future(awaited, Level { functions: level.functions + 1, ..level })
    }

    /// Describes a future that awaits no other: its name, and the static that it points to, such as a channel.
    fn leaf(&mut self, future: Value<'a>) -> String {
        // `poll_fn` is named for the function that its closure is in, such as `signal::wait`.
        let closure = self.memory.field(future, "f").filter(|_| stem(future.layout) == "PollFn");
        let home = closure.and_then(|closure| closure.layout.home.as_ref());
        let name =
            home.map_or(stem(future.layout).into(), |[module, function]| {
                match written_name(function) {
                    task if task != function => format!("poll_fn in {task}"),
                    _ => format!("{module}::{function}"),
                }
            });
        let mut pointers =
            self.inside(future, |_, value| value.layout.pointee.is_some()).into_iter();
        let object = pointers.find_map(|pointer| {
            let mut target = self.memory.pointee(pointer)?;
            // A closure may have captured a reference to the reference, so follow one more pointer if there is one.
            target = self.memory.pointee(target).unwrap_or(target);
            self.memory.ram.bytes(target.address, 0)?;
            self.variable(target)
        });
        let Some(object) = object else { return name };
        self.parked.objects.push(object.clone());
        format!("{name} on {object}")
    }

    /// Lists the mutexes whose guards are among `locals`. A dropped guard's bytes may stay in the future, so a guard
    /// counts only if its mutex says that it is locked.
    fn find_guards(&mut self, locals: Value<'a>) {
        let is_guard =
            |value: Value| ["MutexGuard", "MappedMutexGuard"].contains(&stem(value.layout));
        for guard in self.inside(locals, |_, value| is_guard(value)) {
            // A plain guard points to the mutex. A mapped guard points only to the mutex's `state`, which is its
            // first field, and so has the mutex's address.
            let memory = self.memory;
            let mutex = memory.field(guard, "mutex").and_then(|own| memory.pointee(own));
            let state = match mutex {
                Some(mutex) => memory.field(mutex, "state"),
                None => memory.field(guard, "state").and_then(|own| memory.pointee(own)),
            };
            let Some(state) = state else { continue };
            let flags = self.inside(state, |name, _| name == "locked");
            let is_locked = flags.first().and_then(|&flag| memory.number(flag)) == Some(1);
            let name = self.variable(mutex.unwrap_or(state));
            self.parked
                .holds
                .extend(name.filter(|own| is_locked && !self.parked.holds.contains(own)));
        }
    }

    /// The fields of `value`, at any depth, for which `is_wanted` holds. It follows no pointer, and enters no async
    /// body.
    fn inside(
        &mut self,
        value: Value<'a>,
        is_wanted: impl Fn(&str, Value) -> bool,
    ) -> Vec<Value<'a>> {
        let (mut found, mut pending) = (Vec::new(), self.memory.fields(value));
        pending.reverse();
        while let Some((name, field)) = pending.pop().filter(|_| self.visits <= MAX_VISITS) {
            if is_wanted(name, field) {
                found.push(field);
            } else if !field.layout.name.starts_with("{async_") {
                let inner = self.memory.fields(field);
                self.visits += inner.len() as u32;
                pending.extend(inner.into_iter().rev());
            }
        }
        found
    }

    /// The name of the static that holds `value`. `None` if there is none, or if `value` is a task's own local, whose
    /// offset in the pool would tell a user nothing.
    fn variable(&self, value: Value) -> Option<String> {
        let name = self.memory.places.variable(value.address)?;
        (!name.contains("::POOL")).then(|| shortened(&name, NAME_WIDTH))
    }
}

/// Embassy's macro puts the body of `name` in a function called `__name_task_inner_function`.
fn written_name(function: &str) -> &str {
    match function.strip_prefix("__").and_then(|own| own.strip_suffix("_task_inner_function")) {
        Some("__embassy_main") => "main",
        name => name.unwrap_or(function),
    }
}
