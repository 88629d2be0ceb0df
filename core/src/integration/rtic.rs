//! The run-time support for `#[trace_rtic]`: a wrapper for each software task's future, which records its wake-ups
//! and polls, and a guard that records each lock of a shared resource.

use crate::bind::calls;
use crate::bind::sites::Site;
use crate::{Class, Interrupt, rtos};
use core::mem::ManuallyDrop;
use core::pin::Pin;
use core::ptr::{from_ref, null_mut};
use core::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, Ordering::Relaxed};
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};
use tracecore_wire::edge;

/// The state of one software task, in a static. The task's future gets a waker that points here in place of RTIC's.
/// That waker records each wake-up, and then calls RTIC's.
pub struct Task {
    /// The tag to record at a wake-up: the task's site with the edge `INSTANT`, which the host reads as "ready".
    ready: AtomicU32,
    /// The two parts of RTIC's waker, `data` and `table`. That waker owns nothing and is the same in every poll, so
    /// it can be kept without a clone and never needs dropping.
    data: AtomicPtr<()>,
    table: AtomicPtr<RawWakerVTable>,
}

static TABLE: RawWakerVTable =
    RawWakerVTable::new(|task| RawWaker::new(task, &TABLE), wake, wake, |_| {});

unsafe fn wake(task: *const ()) {
    // SAFETY: `poll` makes each such waker from a static, after it has stored both parts.
    unsafe {
        let task = &*task.cast::<Task>();
        task.record_wake_up();
        ManuallyDrop::new(Waker::new(task.data.load(Relaxed), &*task.table.load(Relaxed)))
            .wake_by_ref();
    }
}

impl Task {
    /// For the static.
    #[expect(clippy::new_without_default, reason = "only the macro makes one")]
    pub const fn new() -> Self {
        Self {
            ready: AtomicU32::new(0),
            data: AtomicPtr::new(null_mut()),
            table: AtomicPtr::new(null_mut()),
        }
    }

    /// Records that the task is ready, and wraps its future `body`. RTIC makes a task's future when a spawn
    /// succeeds, just before it pends the dispatcher, so this is the moment of the spawn.
    pub fn spawn<F: Future>(&'static self, site: &'static Site, body: F) -> impl Future + use<F> {
        self.ready.store(site.tag(edge::INSTANT), Relaxed);
        self.record_wake_up();
        Spawned { task: self, site, body }
    }

    fn record_wake_up(&self) {
        if Class::Scheduler.is_enabled() && Class::Interrupts.is_enabled() {
            calls::site(self.ready.load(Relaxed));
        }
    }
}

/// A software task's future, which records each poll. It is written by hand because an `async` block would need room
/// for `body` twice.
struct Spawned<F> {
    task: &'static Task,
    site: &'static Site,
    body: F,
}

impl<F: Future> Future for Spawned<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<F::Output> {
        let (task, _running) = (self.task, Interrupt::enter(Some(self.site)));
        task.data.store(context.waker().data().cast_mut(), Relaxed);
        task.table.store(from_ref(context.waker().vtable()).cast_mut(), Relaxed);
        // SAFETY: the table's functions take a static `Task`, and `body` is never moved.
        let (waker, body) = unsafe {
            (Waker::new(from_ref(task).cast(), &TABLE), self.map_unchecked_mut(|own| &mut own.body))
        };
        body.poll(&mut Context::from_waker(&waker))
    }
}

/// Records a shared resource as locked, until this is dropped.
pub struct Hold(&'static AtomicU8);

impl Hold {
    /// `resource` is a static that has the resource's name, and its address is the lock's id. It is an atomic so
    /// that it goes in RAM, which is where the host looks for the symbols that name objects.
    #[inline]
    pub fn begin(resource: &'static AtomicU8) -> Self {
        rtos::mutex_lock(from_ref(resource).addr() as u64);
        Self(resource)
    }
}

impl Drop for Hold {
    #[inline]
    fn drop(&mut self) {
        rtos::mutex_unlock(from_ref(self.0).addr() as u64);
    }
}
