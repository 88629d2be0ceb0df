//! A channel whose use is traced. It has no `dyn_sender` or `dyn_receiver`, whose items would go unseen.

use super::id_of;
use super::queue::Queue;
use super::waits::{Reason, wait_for};
use crate::rtos;
use core::fmt;
use core::task::{Context, Poll};
use embassy_sync::blocking_mutex::raw::RawMutex;
use embassy_sync::channel;
pub use embassy_sync::channel::{TryReceiveError, TrySendError};

/// As [embassy-sync's `Channel`](channel::Channel), and it records each send and receive.
#[repr(C)]
pub struct Channel<M: RawMutex, T, const N: usize> {
    inner: channel::Channel<M, T, N>,
    queue: Queue<M>,
}

#[allow(missing_docs, clippy::missing_errors_doc, reason = "each is as in embassy-sync")]
impl<M: RawMutex, T, const N: usize> Channel<M, T, N> {
    pub const fn new() -> Self {
        Self { inner: channel::Channel::new(), queue: Queue::new() }
    }

    pub fn sender(&self) -> Sender<'_, M, T, N> {
        Sender(self)
    }

    pub fn receiver(&self) -> Receiver<'_, M, T, N> {
        Receiver(self)
    }

    pub fn send(&self, message: T) -> impl Future<Output = ()> + Unpin {
        let mut unsent = Some(message);
        wait_for(Reason::Send, id_of(self), move |context| {
            self.change(|id| {
                if let Some(Err(TrySendError::Full(message))) =
                    unsent.take().map(|own| self.put(id, own))
                {
                    unsent = Some(message);
                    // The channel is full, and stays so while we hold the lock. So this call registers the waker and
                    // returns `Pending`.
                    return self.inner.poll_ready_to_send(context);
                }
                Poll::Ready(())
            })
        })
    }

    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.change(|id| self.put(id, message).inspect_err(|_| rtos::send_failed(id)))
    }

    pub fn receive(&self) -> impl Future<Output = T> + Unpin {
        wait_for(Reason::Receive, id_of(self), |context| self.poll_receive(context))
    }

    pub fn poll_receive(&self, context: &mut Context) -> Poll<T> {
        self.change(|id| self.inner.poll_receive(context).map(|message| self.taken(id, message)))
    }

    pub fn try_receive(&self) -> Result<T, TryReceiveError> {
        self.change(|id| self.inner.try_receive().map(|message| self.taken(id, message)))
    }

    pub fn ready_to_receive(&self) -> impl Future<Output = ()> + Unpin {
        wait_for(Reason::Receive, id_of(self), |context| self.inner.poll_ready_to_receive(context))
    }

    pub fn poll_ready_to_send(&self, context: &mut Context) -> Poll<()> {
        self.inner.poll_ready_to_send(context)
    }

    pub fn poll_ready_to_receive(&self, context: &mut Context) -> Poll<()> {
        self.inner.poll_ready_to_receive(context)
    }

    pub fn try_peek(&self) -> Result<T, TryReceiveError>
    where
        T: Clone,
    {
        self.inner.try_peek()
    }

    pub fn clear(&self) {
        self.change(|id| {
            rtos::queue_reset(id);
            self.inner.clear();
        });
    }

    pub const fn capacity(&self) -> usize {
        N
    }

    pub fn free_capacity(&self) -> usize {
        self.inner.free_capacity()
    }

    pub fn len(&self) -> usize {
        self.inner.len()
    }

    pub fn is_empty(&self) -> bool {
        self.inner.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.inner.is_full()
    }

    fn change<R>(&self, change: impl FnOnce(u64) -> R) -> R {
        self.queue.change(id_of(self), N, change)
    }

    fn put(&self, id: u64, message: T) -> Result<(), TrySendError<T>> {
        self.inner.try_send(message).inspect(|()| rtos::queue_send(id, self.len() as u32))
    }

    fn taken(&self, id: u64, message: T) -> T {
        rtos::queue_receive(id, self.len() as u32);
        message
    }
}

impl<M: RawMutex, T, const N: usize> Default for Channel<M, T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: RawMutex, T, const N: usize> fmt::Debug for Channel<M, T, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Channel").finish_non_exhaustive()
    }
}

/// The sending end of a [`Channel`], which has all its methods.
pub struct Sender<'a, M: RawMutex, T, const N: usize>(&'a Channel<M, T, N>);

/// The receiving end of a `Channel`, which has all its methods.
pub struct Receiver<'a, M: RawMutex, T, const N: usize>(&'a Channel<M, T, N>);

macro_rules! ends {
    ($($end:ident),*) => {$(
        impl<M: RawMutex, T, const N: usize> Clone for $end<'_, M, T, N> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<M: RawMutex, T, const N: usize> Copy for $end<'_, M, T, N> {}

        impl<M: RawMutex, T, const N: usize> fmt::Debug for $end<'_, M, T, N> {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl<M: RawMutex, T, const N: usize> core::ops::Deref for $end<'_, M, T, N> {
            type Target = Channel<M, T, N>;

            fn deref(&self) -> &Self::Target {
                self.0
            }
        }
    )*};
}

ends!(Sender, Receiver);
