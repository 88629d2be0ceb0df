//! What Zephyr's events mean, by their names. Any other event is an instant with its fields.

use super::fields::Datum;
use super::layout::{EventClass, Layout, place};
use super::stream::Item;
use crate::read::Settings;
use crate::read::native::Elf;
use crate::read::rtos::Rtos;
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, CoreId, NameId, SiteId};
use crate::trace::event::{GapCause, Interrupt, Kind, Nanos, ObjectChange, Reason};
use crate::trace::warning::Code;
use rustc_hash::{FxHashMap, FxHashSet};

/// `-EAGAIN`, which a call returns when its time is up.
const TIMED_OUT: i64 = -11;

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Plain,
    Named,
    SwitchedIn,
    SwitchedOut,
    Ready,
    /// The thread that it names stops.
    Stops(Reason),
    Ends,
    Renamed,
    InterruptEnter,
    InterruptExit,
    Idle,
    /// The running thread is about to block.
    Blocks(Reason),
    /// It has returned from a call that may block.
    Returns,
    Gives,
    Puts,
    Takes,
    Resets,
    Locks,
    Unlocks,
    Timer {
        is_begin: bool,
    },
    Function {
        is_begin: bool,
    },
}

fn meaning(name: &str) -> Meaning {
    use Meaning::*;
    match name {
        "named_event" => Named,
        "thread_switched_in" | "sched_switched_in" => SwitchedIn,
        "thread_switched_out" => SwitchedOut,
        "thread_ready" | "thread_sched_ready" => Ready,
        "thread_pending" | "thread_sched_pend" => Stops(Reason::Event),
        "thread_suspend" | "thread_sched_suspend" => Stops(Reason::Suspended),
        "thread_abort" | "thread_sched_abort" => Ends,
        "thread_create" | "thread_name_set" | "thread_info" => Renamed,
        "isr_enter" => InterruptEnter,
        "isr_exit" | "isr_exit_to_scheduler" => InterruptExit,
        "idle" => Idle,
        "k_sleep_enter" | "thread_sleep_enter" | "thread_msleep_enter" | "thread_usleep_enter" => {
            Blocks(Reason::Delay)
        }
        "mutex_lock_blocking" => Blocks(Reason::Mutex),
        "semaphore_take_blocking" | "msgq_get_blocking" => Blocks(Reason::Receive),
        "msgq_put_blocking" | "msgq_put_front_blocking" => Blocks(Reason::Send),
        "semaphore_give_enter" => Gives,
        "msgq_put_exit" | "msgq_put_front_exit" => Puts,
        "semaphore_take_exit" | "msgq_get_exit" => Takes,
        "semaphore_reset" | "msgq_purge" => Resets,
        "mutex_lock_exit" => Locks,
        // A waiter may have it before this call returns.
        "mutex_unlock_enter" => Unlocks,
        "timer_expiry_enter" | "timer_expiry_exit" => Timer { is_begin: name.ends_with("enter") },
        _ if name.starts_with("func_entry") || name.starts_with("func_exit") => {
            Function { is_begin: name.starts_with("func_entry") }
        }
        _ if name.ends_with("_blocking") => Blocks(Reason::Event),
        _ if name.ends_with("_exit") => Returns,
        _ => Plain,
    }
}

/// What the events of one class mean, and in which of their fields what is.
struct Class {
    meaning: Meaning,
    site: SiteId,
    /// `None` for a field that is no argument.
    labels: Vec<Option<NameId>>,
    /// The thread, object or function that it is about.
    subject: Option<usize>,
    thread: Option<usize>,
    name: Option<usize>,
    result: Option<usize>,
    cpu: Option<usize>,
    /// It says that a thread leaves or stops, and no more.
    only_names_a_thread: bool,
}

impl Class {
    fn new(class: &EventClass, is_zephyr: bool, catalog: &mut Catalog) -> Self {
        let any = |names: &[&str]| names.iter().find_map(|name| place(&class.fields, name));
        let meaning = if is_zephyr { meaning(&class.name) } else { Meaning::Plain };
        let label =
            |index| (class.time != Some(index)).then(|| catalog.name(&class.fields[index].name));
        Self {
            meaning,
            labels: (0..class.fields.len()).map(label).collect(),
            site: catalog.site(&class.name, "event"),
            subject: any(&["callee", "id", "event_id", "thread_id"]),
            thread: any(&["thread_id"]),
            name: any(&["thread_name", "name"]),
            result: any(&["ret"]),
            cpu: any(&["cpu"]).filter(|_| is_zephyr),
            only_names_a_thread: matches!(meaning, Meaning::SwitchedOut | Meaning::Stops(_))
                && class.fields.iter().all(|field| ["thread_id", "name"].contains(&&*field.name)),
        }
    }
}

pub(super) struct Converter {
    pub(super) rtos: Rtos,
    pub(super) origin: Option<Nanos>,
    pub(super) dropped: u64,
    classes: Vec<Class>,
    device: Option<u32>,
    /// The number of the latest event's core, and that core.
    cpu: u32,
    core: Option<CoreId>,
    elves: Vec<Elf>,
    functions: FxHashMap<u64, SiteId>,
    objects: FxHashSet<u64>,
    /// Each mutex's holder, and how often that has locked it.
    holders: FxHashMap<u64, (Option<u64>, u32)>,
}

impl Converter {
    /// Unless its events say, a stream is of the core with its own `number`.
    pub(super) fn new(
        layout: &Layout,
        settings: &Settings,
        number: u32,
        catalog: &mut Catalog,
    ) -> Self {
        let is_zephyr = layout.events.iter().any(|class| {
            matches!(meaning(&class.name), Meaning::SwitchedIn | Meaning::Function { .. })
        });
        Self {
            rtos: Rtos::default(),
            origin: None,
            dropped: 0,
            classes: layout
                .events
                .iter()
                .map(|class| Class::new(class, is_zephyr, catalog))
                .collect(),
            device: settings.device,
            cpu: number,
            core: None,
            elves: settings.elves.clone(),
            functions: FxHashMap::default(),
            objects: FxHashSet::default(),
            holders: FxHashMap::default(),
        }
    }

    pub(super) fn convert(&mut self, item: Item, catalog: &mut Catalog) {
        let (index, time, cpu, data) = match item {
            Item::Event { class, time, cpu, data } => (class, time, cpu, data),
            Item::Loss(count) => {
                self.dropped = self.dropped.saturating_add(count);
                return self
                    .lose(if count > 0 { GapCause::Dropped } else { GapCause::InTransit }, count);
            }
        };
        let class = &self.classes[index];
        let cpu = class.cpu.map(|place| data[place].number() as u32).or(cpu).unwrap_or(self.cpu);
        let core = self
            .core
            .filter(|_| cpu == self.cpu)
            .unwrap_or_else(|| catalog.core(self.device, cpu, false));
        self.cpu = cpu;
        self.core = Some(core);
        let (meaning, time) = (class.meaning, time - *self.origin.get_or_insert(time));
        if meaning == Meaning::SwitchedOut {
            self.check_runs(class.thread.map(|place| data[place].number()), catalog);
        }
        self.rtos.go_to(core, time);
        if meaning == Meaning::Plain || self.follow(index, data, catalog).is_none() {
            let class = &self.classes[index];
            // The timeline shows which thread runs, so that one's id and name would add nothing.
            let args = match class.thread {
                Some(place)
                    if class.only_names_a_thread
                        && self.rtos.running() == Some(data[place].number()) =>
                {
                    Args::default()
                }
                _ => arguments(class.labels.iter().copied(), data),
            };
            self.rtos.emit_with(Kind::Instant(class.site), args);
        }
    }

    fn lose(&mut self, cause: GapCause, count: u64) {
        self.holders.clear();
        self.core.inspect(|&core| self.rtos.lose(core, cause, count));
    }

    fn check_runs(&mut self, thread: Option<u64>, catalog: &mut Catalog) {
        if self.rtos.running().zip(thread).is_some_and(|(running, thread)| running != thread) {
            catalog.warnings.add(Code::MISSING_HOOK, || {
                "events are missing: a thread left a core that another had. Enlarge CONFIG_TRACING_BUFFER_SIZE, or use a faster backend".into()
            });
            self.lose(GapCause::MissingHook, 0);
        }
    }

    /// `None` if it is still to be shown as an instant.
    fn follow(&mut self, index: usize, data: &[Datum], catalog: &mut Catalog) -> Option<()> {
        let (class, rtos) = (&self.classes[index], &mut self.rtos);
        let number = |place: Option<usize>| Some(data[place?].number());
        let thread = number(class.thread).filter(|&thread| thread != 0);
        let name = class.name.and_then(|place| match data[place] {
            Datum::Text(text) => {
                str::from_utf8(text).ok().filter(|name| !["", "unknown"].contains(name))
            }
            _ => None,
        });
        if let (Some(thread), Some(name), false) =
            (thread, name, matches!(class.meaning, Meaning::Ends | Meaning::SwitchedOut))
        {
            rtos.name(thread, name, catalog);
        }
        match class.meaning {
            Meaning::SwitchedIn => {
                rtos.switch(thread?);
                // Its own event comes only when it puts the core to sleep, if it does.
                if name.is_some_and(|name| name.split(' ').next() == Some("idle")) {
                    rtos.begin_idling();
                }
            }
            Meaning::Ready => rtos.wake(thread?),
            Meaning::Stops(reason) => {
                let has_left = rtos.suspend(thread?, reason);
                if !has_left {
                    return None;
                }
            }
            Meaning::Ends => rtos.end(thread?),
            Meaning::InterruptEnter => rtos.enter(Interrupt::Named(catalog.name("interrupt"))),
            Meaning::InterruptExit => rtos.exit(),
            Meaning::Idle => rtos.begin_idling(),
            Meaning::Named => {
                let labels = class.labels.iter().enumerate();
                let labels =
                    labels.map(|(place, label)| label.filter(|_| Some(place) != class.name));
                rtos.emit_with(
                    Kind::Instant(catalog.site(name?, "named")),
                    arguments(labels, data),
                );
            }
            Meaning::Function { is_begin } => {
                thread
                    .filter(|&thread| rtos.running() != Some(thread))
                    .inspect(|&thread| rtos.switch(thread));
                let site = self.function(number(class.subject)?, catalog);
                self.rtos.emit(if is_begin { Kind::Begin(site) } else { Kind::End(site) });
            }
            Meaning::Timer { is_begin } => {
                rtos.emit(Kind::TimerCallback { timer: number(class.subject)?, is_begin })
            }
            Meaning::Plain | Meaning::SwitchedOut | Meaning::Renamed => return None,
            _ => self.follow_call(
                index,
                number(class.subject),
                number(class.result).unwrap_or(0) as i64,
                catalog,
            )?,
        }
        Some(())
    }

    fn follow_call(
        &mut self,
        index: usize,
        object: Option<u64>,
        result: i64,
        catalog: &mut Catalog,
    ) -> Option<()> {
        let (Class { meaning, site, .. }, rtos) = (&self.classes[index], &mut self.rtos);
        match *meaning {
            Meaning::Blocks(reason) => rtos.expect_wait(reason, object.unwrap_or(0)),
            Meaning::Returns | Meaning::Puts | Meaning::Takes | Meaning::Locks => {
                rtos.cancel_wait()
            }
            _ => {}
        }
        let object = object.filter(|_| *meaning != Meaning::Returns)?;
        // Most are defined statically, so only a call shows what kind of object it is.
        if catalog.site_name(*site).starts_with("semaphore") && self.objects.insert(object) {
            let name = catalog.name(&format!("semaphore {object:#x}"));
            rtos.emit(Kind::ObjectName { object, name, is_repeat: false });
        }
        let kind = match (*meaning, result) {
            (Meaning::Gives | Meaning::Puts, 0) => {
                Kind::Queue { queue: object, is_send: true, level: None }
            }
            (Meaning::Puts, _) => Kind::Object(ObjectChange::FailedSend, object),
            (Meaning::Takes, 0) => Kind::Queue { queue: object, is_send: false, level: None },
            (Meaning::Takes | Meaning::Locks, TIMED_OUT) => {
                Kind::Object(ObjectChange::Timeout, object)
            }
            (Meaning::Resets, _) => Kind::Object(ObjectChange::Reset, object),
            (Meaning::Locks, 0) => {
                let held = self.holders.entry(object).or_default();
                let count = if held.0 == rtos.running() { held.1.saturating_add(1) } else { 1 };
                *held = (rtos.running(), count);
                if count > 1 {
                    return None;
                }
                Kind::Mutex { mutex: object, is_lock: true }
            }
            (Meaning::Unlocks, _) => {
                let (_, count) =
                    self.holders.get_mut(&object).filter(|held| held.0 == rtos.running())?;
                *count = count.checked_sub(1)?;
                if *count > 0 {
                    return None;
                }
                Kind::Mutex { mutex: object, is_lock: false }
            }
            _ => return None,
        };
        rtos.emit(kind);
        Some(())
    }

    fn function(&mut self, address: u64, catalog: &mut Catalog) -> SiteId {
        *self.functions.entry(address).or_insert_with(|| {
            let name = self.elves.iter().find_map(|elf| elf.function_at(address));
            catalog.site(&name.unwrap_or_else(|| format!("{address:#x}")), "function")
        })
    }
}

#[inline(always)]
fn arguments(labels: impl Iterator<Item = Option<NameId>>, data: &[Datum]) -> Args {
    let mut args = Args::default();
    for (label, datum) in labels.zip(data) {
        label.inspect(|&label| args.push(label, datum.to_value()));
    }
    args
}
