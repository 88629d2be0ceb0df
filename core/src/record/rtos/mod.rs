//! The hooks that a scheduler can call in addition to [`task_switch`](crate::task_switch) and
//! [`task_ready`](crate::task_ready): polls, waits, priorities, objects, cycles, stacks and traps.
//!
//! An *object* is a queue, a lock or the like. Its id is any number, such as its address.
//!
//! # Context
//!
//! Any. Most calls take 4 to 8 bytes of the ring, or 12 for an id whose upper half differs from the one before.
//! A name takes up to 42.

mod behalf;
pub(crate) mod cycles;
mod objects;
mod stacks;
pub(crate) mod traps;

pub use behalf::{
    allocated_for, mutex_lock_for, queue_receive_for, queue_send_for, wait_timed_out_for,
};
pub use cycles::{Cycle, cycle, cycle_met, cycle_missed};
pub use objects::{
    ObjectKind, mutex_lock, mutex_lock_from, mutex_unlock, name_object, object_deleted,
    object_made, object_signalled, queue_receive, queue_reset, queue_send, send_failed, spin_lock,
    spin_lock_from, spin_unlock, spin_wait, timer_callback_begin, timer_callback_end,
    wait_timed_out,
};
pub use stacks::{check_stacks, stack_left, unwatch_stack, watch_stack};
pub use traps::{
    enter_kernel, enter_user, exception_enter, exception_exit, name_image, system_call_enter,
    system_call_exit,
};

use super::class::Class;
use super::context::{
    change_context, enter_unrecorded, exit, forget_name, record_id, record_id_of,
};
#[cfg(any(feature = "callbacks", feature = "defmt-logger"))]
use super::owner::Owner;
use crate::bind::calls;
use crate::ring::label::Label;
use tracecore_wire::metadata::Name;
use tracecore_wire::{code, wait};

/// Records that `task` begins to run on top of whatever is running, as a future does when it is
/// polled. Pair it with [`task_exit`].
#[inline]
pub fn task_enter(task: u64) {
    if Class::Scheduler.is_enabled() {
        change_context(|ring| {
            let beneath = ring.map_or(0, |ring| ring.deepen());
            record_id(code::TASK_POLL, beneath as u8, task);
        });
    } else if !Class::Scheduler.is_compiled_out() {
        enter_unrecorded();
    }
}

/// Records that the task of the latest [`task_enter`] gives the core back.
#[inline]
pub fn task_exit() {
    exit(Class::Scheduler);
}

/// What a task waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Wait {
    /// Anything that has no variant here.
    Event,
    /// As `Event`, but on this object, so that the host can name it.
    EventOf(u64),
    /// A [notification](task_notify).
    Notification,
    /// A time.
    Delay,
    /// An item in this queue.
    Receive(u64),
    /// Room in this queue.
    Send(u64),
    /// This mutex. The host counts the wait as part of the task's response time.
    Mutex(u64),
}

/// Records that the running task blocks, until its next [`task_ready`](crate::task_ready).
#[inline]
pub fn task_wait(wait: Wait) {
    record_wait(wait, 0);
}

/// As [`task_wait`], for a wait that has a time limit. Tasks that wait for each other in a circle are not deadlocked
/// if one of those waits has a limit.
#[inline]
pub fn task_wait_with_limit(wait: Wait) {
    record_wait(wait, wait::WITH_LIMIT);
}

/// As [`task_wait`], for a wait that has no time limit. If tasks wait for each other in a circle and no wait has a
/// limit, the host reports a deadlock at once.
#[inline]
pub fn task_wait_for_ever(wait: Wait) {
    record_wait(wait, wait::FOR_EVER);
}

#[inline]
pub(crate) fn record_wait(wait: Wait, limit: u8) {
    if !Class::Scheduler.is_enabled() {
        return;
    }
    let sleep = |reason: u8| calls::labelled(Label::system(code::SLEEP, reason | limit));
    let wait_for = |reason: u8, object| record_id(code::WAIT, reason | limit, object);
    match wait {
        Wait::Event => sleep(wait::EVENT),
        Wait::EventOf(object) => wait_for(wait::EVENT, object),
        Wait::Notification => sleep(wait::NOTIFICATION),
        Wait::Delay => sleep(wait::DELAY),
        Wait::Receive(queue) => wait_for(wait::RECEIVE, queue),
        Wait::Send(queue) => wait_for(wait::SEND, queue),
        Wait::Mutex(mutex) => wait_for(wait::MUTEX, mutex),
    }
}

/// Records that `task` does not run again until its next [`task_ready`](crate::task_ready).
#[inline]
pub fn task_suspend(task: u64) {
    record_id_of(Class::Scheduler, code::TASK_SUSPEND, 0, task);
}

/// Records that `task` is over. Its id may then be given to another.
///
/// If it was killed inside a defmt message or a callback, this frees what it held there.
#[inline]
pub fn task_end(task: u64) {
    record_id_of(Class::Scheduler, code::TASK_END, 0, task);
    // The ring keeps a fixed number of names to repeat. Free this task's, or short-lived tasks would use them all
    // up.
    forget_name(Name::TASK, task);
    traps::forget_image(task);
    #[cfg(feature = "callbacks")]
    super::callbacks::release(Owner::of_task(task));
    #[cfg(feature = "defmt-logger")]
    super::defmt_logger::release(Owner::of_task(task));
}

/// Records the task's base priority, which also ends any that it inherited. Either high or low numbers may mean
/// urgent.
#[inline]
pub fn task_priority(task: u64, priority: u8) {
    record_id_of(Class::Scheduler, code::TASK_PRIORITY, priority, task);
}

/// Records that `task` has inherited `priority` from a task that waits for a mutex which it holds.
#[inline]
pub fn task_inherit(task: u64, priority: u8) {
    record_id_of(Class::Scheduler, code::TASK_INHERIT, priority, task);
}

/// Records that `task` is sent a notification. If that wakes it, record that too.
#[inline]
pub fn task_notify(task: u64) {
    record_id_of(Class::Scheduler, code::TASK_NOTIFY, 0, task);
}
