//! What Zephyr's events mean, by their names.

use crate::read::ctf::fields::Datum;
use crate::read::ctf::layout::{EventClass, Layout, place};
use crate::trace::catalog::{Catalog, NameId, SiteId};
use crate::trace::event::{ObjectKind, Reason};

/// These calls record a `_blocking` event when they hand something to a blocked thread. Despite that name, the caller
/// does not block.
const ONLY_WAKING: [&str; 3] = ["_insert_blocking", "_push_blocking", "_signal_blocking"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Plain,
    Named,
    SwitchedIn,
    SwitchedOut,
    Ready,
    /// The thread that the event names stops being ready.
    Stops(Reason),
    Ends,
    Created,
    Renamed,
    InterruptEnter,
    InterruptExit,
    Idle,
    /// The running thread is about to block.
    Blocks(Reason),
    /// The running thread is in a call that wakes another thread, and does not block itself.
    Wakes,
    /// The running thread has returned from a call that may block.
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
        "thread_create" => Created,
        "thread_name_set" | "thread_info" => Renamed,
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
        // The unlock is taken at the call's entry, since a waiter may get the mutex before the call returns.
        "mutex_unlock_enter" => Unlocks,
        "timer_expiry_enter" | "timer_expiry_exit" => Timer { is_begin: name.ends_with("enter") },
        _ if name.starts_with("func_entry") || name.starts_with("func_exit") => {
            Function { is_begin: name.starts_with("func_entry") }
        }
        _ if ONLY_WAKING.iter().any(|end| name.ends_with(end)) => Wakes,
        _ if name.ends_with("_blocking") => Blocks(Reason::Event),
        _ if name.ends_with("_exit") => Returns,
        _ => Plain,
    }
}

/// What the events of one class mean, and which field holds what. Each `usize` is an index into the event's fields.
pub(super) struct Class {
    pub(super) meaning: Meaning,
    pub(super) site: SiteId,
    /// The label of each field as an argument. `None` for the timestamp, which is no argument.
    pub(super) labels: Vec<Option<NameId>>,
    /// The field with the thread, object or function that the event is about.
    pub(super) subject: Option<usize>,
    pub(super) thread: Option<usize>,
    pub(super) name: Option<usize>,
    pub(super) result: Option<usize>,
    pub(super) timeout: Option<usize>,
    pub(super) cpu: Option<usize>,
    /// The kind of the subject, by the event's name. Most objects are defined statically, so no event tells of their
    /// creation, and only a call on them shows their kind.
    pub(super) object_kind: Option<ObjectKind>,
    /// Whether the event says that a thread leaves or stops, and has no fields but that thread's id and name.
    pub(super) only_names_a_thread: bool,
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
            timeout: any(&["timeout"]),
            object_kind: match class.name.split('_').next() {
                Some("semaphore") => Some(ObjectKind::Semaphore),
                Some("mutex") => Some(ObjectKind::Mutex),
                Some("msgq" | "queue" | "fifo" | "lifo") => Some(ObjectKind::Queue),
                Some("timer") => Some(ObjectKind::Timer),
                _ => None,
            },
            cpu: any(&["cpu"]).filter(|_| is_zephyr),
            only_names_a_thread: matches!(meaning, Meaning::SwitchedOut | Meaning::Stops(_))
                && class.fields.iter().all(|field| ["thread_id", "name"].contains(&&*field.name)),
        }
    }

    #[inline(always)]
    pub(super) fn thread(&self, data: &[Datum]) -> Option<u64> {
        Some(data[self.thread?].number()).filter(|&thread| thread != 0)
    }

    #[inline(always)]
    pub(super) fn name<'a>(&self, data: &[Datum<'a>]) -> Option<&'a str> {
        let Datum::Text(text) = data[self.name?] else { return None };
        str::from_utf8(text).ok().filter(|name| !["", "unknown"].contains(name))
    }
}

/// The class of each of the layout's events. Unless some are Zephyr's, none has a meaning.
pub(super) fn classes(layout: &Layout, catalog: &mut Catalog) -> Vec<Class> {
    let is_zephyr = layout.events.iter().any(|class| {
        matches!(meaning(&class.name), Meaning::SwitchedIn | Meaning::Function { .. })
    });
    layout.events.iter().map(|class| Class::new(class, is_zephyr, catalog)).collect()
}

/// Zephyr calls its idle thread `idle`, or with several cores `idle 01` and so on.
pub(super) fn is_idle_thread(name: &str) -> bool {
    name.strip_prefix("idle")
        .is_some_and(|core| core.trim_start().bytes().all(|byte| byte.is_ascii_digit()))
}
