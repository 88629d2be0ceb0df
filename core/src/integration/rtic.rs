//! What `#[trace_rtic]` puts round a software task, and inside a lock.

use crate::bind::calls;
use crate::bind::sites::Site;
use crate::{Class, Interrupt, rtos};
use core::mem::ManuallyDrop;
use core::pin::Pin;
use core::ptr::{from_ref, null_mut};
use core::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, Ordering::Relaxed};
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};
use tracecore_wire::edge;

/// A software task's static. It stands in for RTIC's waker, and records each wake-up before it passes that on.
pub struct Task {
    /// The tag that says so.
    ready: AtomicU32,
    /// The parts of RTIC's waker, which owns nothing and is the same in every poll.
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

    /// RTIC makes a task's future when a spawn succeeds, just before it pends the dispatcher.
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

/// An `async` block in its place would need room for `body` twice.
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

/// The hold of a shared resource, until this is dropped.
pub struct Hold(&'static AtomicU8);

impl Hold {
    /// `resource` is a static with its name. Being an atomic puts it in RAM, where the host looks for the names of objects.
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
