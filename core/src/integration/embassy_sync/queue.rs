//! What a channel and a signal have in common. To the host, each is a queue.

use crate::bind::calls;
use crate::rtos::{self, ObjectKind};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use embassy_sync::blocking_mutex::raw::RawMutex;

pub(super) struct Queue<M> {
    lock: M,
    is_announced: AtomicBool,
}

impl<M: RawMutex> Queue<M> {
    pub(super) const fn new() -> Self {
        Self { lock: M::INIT, is_announced: AtomicBool::new(false) }
    }

    /// Runs `change`, which changes the queue and records that, under a lock of the `RawMutex` type that the user
    /// chose. Without the lock, a receiver that a send wakes could record its receive before the send is recorded.
    pub(super) fn change<T>(&self, id: usize, capacity: usize, change: impl FnOnce(u64) -> T) -> T {
        self.lock.lock(|| {
            // A static is made at compile time, so its creation is recorded at its first use after tracing has
            // started.
            if !self.is_announced.load(Relaxed)
                && calls::current_ring().is_some_and(|ring| ring.is_ready())
            {
                self.is_announced.store(true, Relaxed);
                rtos::object_made(id as u64, ObjectKind::Queue, capacity as u32);
            }
            change(id as u64)
        })
    }
}
