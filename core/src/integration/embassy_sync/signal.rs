//! A signal whose use is traced, as a queue that holds one item.

use super::id_of;
use super::queue::Queue;
use super::waits::{Reason, wait_for};
use crate::rtos;
use core::pin::pin;
use embassy_sync::blocking_mutex::raw::RawMutex;
use embassy_sync::signal;

/// As [embassy-sync's `Signal`](signal::Signal), and it records each value that is signalled and taken.
#[repr(C)]
pub struct Signal<M: RawMutex, T> {
    inner: signal::Signal<M, T>,
    queue: Queue<M>,
}

#[allow(missing_docs, reason = "each is as in embassy-sync")]
impl<M: RawMutex, T> Signal<M, T> {
    pub const fn new() -> Self {
        Self { inner: signal::Signal::new(), queue: Queue::new() }
    }

    pub fn signal(&self, value: T) {
        self.change(|id| {
            rtos::queue_send(id, 1);
            self.inner.signal(value);
        });
    }

    pub fn reset(&self) {
        self.change(|id| {
            rtos::queue_reset(id);
            self.inner.reset();
        });
    }

    pub fn wait(&self) -> impl Future<Output = T> + Unpin + '_ {
        wait_for(Reason::Receive, id_of(self), |context| {
            self.change(|id| {
                let result = pin!(self.inner.wait()).poll(context);
                if result.is_ready() {
                    rtos::queue_receive(id, 0);
                }
                result
            })
        })
    }

    pub fn try_take(&self) -> Option<T> {
        self.change(|id| self.inner.try_take().inspect(|_| rtos::queue_receive(id, 0)))
    }

    pub fn signaled(&self) -> bool {
        self.inner.signaled()
    }

    fn change<R>(&self, change: impl FnOnce(u64) -> R) -> R {
        self.queue.change(id_of(self), 1, change)
    }
}

impl<M: RawMutex, T> Default for Signal<M, T> {
    fn default() -> Self {
        Self::new()
    }
}
