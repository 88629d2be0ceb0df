//! What a scheduler can tell beside [`task_switch`](crate::task_switch) and
//! [`task_ready`](crate::task_ready): polls, waits, priorities, queues and mutexes.
//!
//! An *object* is a queue or a mutex. Its id is any number, such as its address.
//!
//! # Context
//!
//! Any. Most calls take 16 bytes of the ring, or 24 for an id above 32 bits. [`task_exit`] takes 8,
//! and a name up to 64.

use super::context::{interrupt_exit, move_depth, record_name};
use crate::link::calls;
use crate::ring::slot::{Label, Prefix};
use crate::wire::{code, subject, wait};

/// Records that `task` begins to run on top of whatever is running, as a future does when it is
/// polled. Pair it with [`task_exit`].
#[inline]
pub fn task_enter(task: u64) {
    if let Some(depth) = move_depth(1) {
        record(code::TASK_ENTER, depth as u8, task);
    }
}

/// Records that the task of the latest [`task_enter`] gives the core back.
#[inline]
pub fn task_exit() {
    interrupt_exit();
}

/// What a task waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Wait {
    /// A notification, or anything that has no variant here.
    Event,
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
    let (reason, object) = match wait {
        Wait::Event => (wait::EVENT, 0),
        Wait::Delay => (wait::DELAY, 0),
        Wait::Receive(queue) => (wait::RECEIVE, queue),
        Wait::Send(queue) => (wait::SEND, queue),
        Wait::Mutex(mutex) => (wait::MUTEX, mutex),
    };
    record(code::TASK_WAIT, reason, object);
}

/// Records that `task` does not run again until its next [`task_ready`](crate::task_ready).
#[inline]
pub fn task_suspend(task: u64) {
    record(code::TASK_STOP, 0, task);
}

/// Records that `task` is over. Its id may then be given to another.
#[inline]
pub fn task_end(task: u64) {
    record(code::TASK_STOP, 1, task);
}

/// Records the task's own priority, which also ends any that it inherited.
#[inline]
pub fn task_priority(task: u64, priority: u8) {
    record(code::TASK_PRIORITY, priority, task);
}

/// Records that `task` has the priority of one that waits for its mutex.
#[inline]
pub fn task_inherit(task: u64, priority: u8) {
    record(code::TASK_INHERIT, priority, task);
}

/// Records that an item went into `queue`, which now holds `level`. From 255 on, no level is shown.
#[inline]
pub fn queue_send(queue: u64, level: u32) {
    record(code::QUEUE_SEND, level.min(255) as u8, queue);
}

/// As [`queue_send`], for an item that was taken out.
#[inline]
pub fn queue_receive(queue: u64, level: u32) {
    record(code::QUEUE_RECEIVE, level.min(255) as u8, queue);
}

/// Records that the running task has taken `mutex`.
#[inline]
pub fn mutex_lock(mutex: u64) {
    record(code::MUTEX, 1, mutex);
}

/// Records that `mutex` is free again.
#[inline]
pub fn mutex_unlock(mutex: u64) {
    record(code::MUTEX, 0, mutex);
}

/// Names a queue or a mutex, as [`name_task`](crate::name_task) names a task.
#[inline]
pub fn name_object(object: u64, name: &str) {
    record_name(subject::OBJECT, object, name.as_bytes());
}

#[inline]
fn record(code: u32, detail: u8, id: u64) {
    let label = Label::system(code);
    match u32::try_from(id) {
        Ok(narrow) => calls::labelled_word(label, narrow, Prefix::new(5, detail)),
        Err(_) => {
            let mut payload = [detail; 9];
            payload[1..].copy_from_slice(&id.to_le_bytes());
            calls::write(label, &payload);
        }
    }
}
