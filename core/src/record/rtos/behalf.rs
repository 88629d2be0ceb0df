//! Hooks for a kernel that completes a blocked task's call on its behalf, before that task runs again.
//!
//! ThreadX, for example, hands a mutex to its next owner inside the previous owner's unlock. Each hook writes two
//! records: `ON_BEHALF` names the task, and the host gives the ordinary record after it to that task.

use super::{mutex_lock, queue_receive, queue_send, wait_timed_out};
use crate::record::class::Class;
use crate::record::context::record_id_of;
use crate::record::heap::allocated;
use tracecore_wire::code;

/// Records that `mutex` is handed to `task`, which holds it from now on. Record that task's wake-up first.
#[inline]
pub fn mutex_lock_for(mutex: u64, task: u64) {
    record_id_of(Class::Locks, code::ON_BEHALF, 0, task);
    mutex_lock(mutex);
}

/// As [`queue_send`], for the item with which `task` has been waiting.
#[inline]
pub fn queue_send_for(queue: u64, level: u32, task: u64) {
    record_id_of(Class::Queues, code::ON_BEHALF, 0, task);
    queue_send(queue, level);
}

/// As [`queue_receive`], for an item that goes straight to `task`.
#[inline]
pub fn queue_receive_for(queue: u64, level: u32, task: u64) {
    record_id_of(Class::Queues, code::ON_BEHALF, 0, task);
    queue_receive(queue, level);
}

/// As [`wait_timed_out`], for a wait of `task`. Record that task's wake-up first.
#[inline]
pub fn wait_timed_out_for(object: u64, task: u64) {
    record_id_of(Class::Scheduler, code::ON_BEHALF, 0, task);
    wait_timed_out(object);
}

/// As [`allocated`], for the block that `task` has been waiting for. An address of 0 says that its time ran out.
#[inline]
pub fn allocated_for(address: usize, size: usize, task: u64) {
    record_id_of(Class::Heap, code::ON_BEHALF, 0, task);
    allocated(address, size, 0);
}
