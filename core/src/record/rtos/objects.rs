//! Hooks for a kernel's objects: queues, semaphores, event groups, locks and software timers.

use crate::record::class::Class;
use crate::record::context::{forget_name, record_id, record_id_of, record_message, record_name};
use tracecore_wire::message::{self, HighLevel, ObjectMade};
use tracecore_wire::metadata::Name;
use tracecore_wire::{code, mishap};

/// What an object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
#[allow(missing_docs, reason = "each is what its name says")]
pub enum ObjectKind {
    Queue = ObjectMade::QUEUE,
    Mutex = ObjectMade::MUTEX,
    Semaphore = ObjectMade::SEMAPHORE,
    Spinlock = ObjectMade::SPINLOCK,
    EventGroup = ObjectMade::EVENT_GROUP,
    StreamBuffer = ObjectMade::STREAM_BUFFER,
    Timer = ObjectMade::TIMER,
}

/// Records that `object` has been created. Name it after this call. `capacity` is 0 if it has no limit.
#[inline]
pub fn object_made(object: u64, kind: ObjectKind, capacity: u32) {
    record_message(message::OBJECT_MADE, &ObjectMade { object, kind: kind as u8, capacity });
}

/// Records that `object` is gone. Its id may then be given to another.
#[inline]
pub fn object_deleted(object: u64) {
    record_id(code::OBJECT_MISHAP, mishap::DELETED, object);
    // Otherwise the drain would go on repeating this name, and the host would give it to the next object with this
    // id.
    forget_name(Name::OBJECT, object);
}

/// Names an object, as [`name_task`](crate::name_task) names a task.
#[inline]
pub fn name_object(object: u64, name: &str) {
    record_name(Name::OBJECT, object, name.as_bytes());
}

/// Records that an item went into `queue`, which now holds `level`.
#[inline]
pub fn queue_send(queue: u64, level: u32) {
    record_level(code::QUEUE_SEND, queue, level);
}

/// As [`queue_send`], for an item that was taken out.
#[inline]
pub fn queue_receive(queue: u64, level: u32) {
    record_level(code::QUEUE_RECEIVE, queue, level);
}

/// Records a send or a receive. A level below 255 fits in the record's label, and a higher one takes a longer
/// message.
#[inline(always)]
fn record_level(code: u32, queue: u64, level: u32) {
    #[cold]
    #[inline(never)]
    fn record_high_level(queue: u64, level: u32, is_send: bool) {
        record_message(message::HIGH_LEVEL, &HighLevel { queue, level, is_send });
    }

    if !Class::Queues.is_enabled() {
        return;
    }
    if level < u8::MAX.into() {
        record_id(code, level as u8, queue);
    } else {
        record_high_level(queue, level, code == code::QUEUE_SEND);
    }
}

/// Records that an item found no room in `queue`, and was not sent.
#[inline]
pub fn send_failed(queue: u64) {
    record_id_of(Class::Queues, code::OBJECT_MISHAP, mishap::FAILED_SEND, queue);
}

/// Records that `queue` was emptied.
#[inline]
pub fn queue_reset(queue: u64) {
    record_id_of(Class::Queues, code::OBJECT_MISHAP, mishap::RESET, queue);
}

/// Records that the running task has waited for `object` until its time ran out.
#[inline]
pub fn wait_timed_out(object: u64) {
    record_id_of(Class::Scheduler, code::OBJECT_MISHAP, mishap::TIMEOUT, object);
}

/// Records that bits of the event group `object` are set.
#[inline]
pub fn object_signalled(object: u64) {
    record_id_of(Class::Queues, code::OBJECT_SIGNAL, 0, object);
}

/// Records that the running task has taken `mutex`.
#[inline]
pub fn mutex_lock(mutex: u64) {
    record_id_of(Class::Locks, code::MUTEX_LOCK, 0, mutex);
}

/// As [`mutex_lock`], and the host charges this hold, and the wait before it, to `caller`.
///
/// `caller` is a return address, or what [`caller`](crate::caller) gives. It takes one more record.
#[inline]
pub fn mutex_lock_from(mutex: u64, caller: usize) {
    record_lock_from(Class::Locks, code::MUTEX_LOCK, mutex, caller);
}

/// As [`spin_lock`], with a `caller` as for [`mutex_lock_from`].
#[inline]
pub fn spin_lock_from(lock: u64, caller: usize) {
    record_lock_from(Class::Spinlocks, code::SPIN_LOCK, lock, caller);
}

#[inline(always)]
fn record_lock_from(class: Class, code: u32, lock: u64, caller: usize) {
    if class.is_enabled() {
        record_id_of(Class::Callers, code::LOCK_CALLER, 0, caller as u64);
        record_id(code, 0, lock);
    }
}

/// Records that `mutex` is free again.
#[inline]
pub fn mutex_unlock(mutex: u64) {
    record_id_of(Class::Locks, code::MUTEX_UNLOCK, 0, mutex);
}

/// Records that the first try for `lock` has failed, and the core begins to spin. It counts as running.
#[inline]
pub fn spin_wait(lock: u64) {
    record_id_of(Class::Spinlocks, code::SPIN_WAIT, 0, lock);
}

/// Records that the core has taken the spinlock `lock`. Call it just after that.
#[inline]
pub fn spin_lock(lock: u64) {
    record_id_of(Class::Spinlocks, code::SPIN_LOCK, 0, lock);
}

/// Records that the core gives `lock` back. Call it just before that.
#[inline]
pub fn spin_unlock(lock: u64) {
    record_id_of(Class::Spinlocks, code::SPIN_UNLOCK, 0, lock);
}

/// Records that the callback of the software timer `timer` begins. It is a span with the timer's name.
#[inline]
pub fn timer_callback_begin(timer: u64) {
    record_id(code::TIMER_CALLBACK, 0, timer);
}

/// Records that the callback of `timer` ends.
#[inline]
pub fn timer_callback_end(timer: u64) {
    record_id(code::TIMER_CALLBACK, 1, timer);
}
