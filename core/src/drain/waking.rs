//! Lets the drain's task sleep until a page is full.
//!
//! The code that records cannot wake the task: an event may come from an NMI, and a waker may run code that is not
//! safe there. So Embassy's trace hooks call `wake_if_due` instead. They run after each poll and when an executor
//! has nothing to do, and any waker may be called at those points.

use super::Drain;
use crate::arch::{Word, swap_unwatched};
use crate::bind::calls;
use core::cell::UnsafeCell;
use core::future::poll_fn;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::fence;
use core::task::{Poll, Waker};

const EMPTY: u32 = 0;
const HOLDS_WAKER: u32 = 1;
/// One context is putting a waker in, or taking it out. Any other that finds this state gives up, and does not
/// wait.
const IN_USE: u32 = 2;

struct Sleeper {
    state: Word,
    waker: UnsafeCell<Option<Waker>>,
}

// SAFETY: only the context that has swapped the state to `IN_USE` touches the waker.
unsafe impl Sync for Sleeper {}

static SLEEPER: Sleeper = Sleeper { state: Word::new(EMPTY), waker: UnsafeCell::new(None) };

impl Sleeper {
    /// Puts `new` in place of the waker, if the state is `expected`. Returns the waker that was there.
    fn exchange(&self, expected: u32, new: Option<Waker>) -> Result<Option<Waker>, ()> {
        if !swap_unwatched(&self.state, expected, IN_USE) {
            return Err(());
        }
        fence(Acquire);
        let state = if new.is_some() { HOLDS_WAKER } else { EMPTY };
        // SAFETY: the swap above has succeeded.
        let old = unsafe { self.waker.get().replace(new) };
        self.state.store(state, Release);
        Ok(old)
    }

    fn keep(&self, waker: &Waker) {
        let state = self.state.load(Relaxed);
        // If the state is `IN_USE`, another context is taking this task's earlier waker, and will wake the task. We
        // may have preempted that context, so to wait for it could deadlock.
        if state != IN_USE {
            let _ = self.exchange(state, Some(waker.clone()));
        }
    }
}

impl Drain {
    /// Waits until a page of records is full (features `async` and `embassy-0-10`).
    ///
    /// An executor checks for a full page after each poll and before it sleeps, so an idle program is never woken
    /// just to check. Give this call a time limit: once it has been cancelled, the drain also sends pages that are
    /// not full.
    pub async fn wait_for_records(&mut self) {
        // Set `eager_turns` now, and restore it only if the wait completes. If the caller's time limit cancels this
        // future, it stays set, and the next packets take whatever the rings hold. The drain cannot tell by its own
        // clock that those records are old, since that clock may stop in sleep.
        let eager_turns = core::mem::replace(&mut self.eager_turns, calls::ring_count() as u32);
        // It always yields once, so that a loop round it cannot keep the core.
        let mut has_yielded = false;
        poll_fn(|context| {
            if core::mem::replace(&mut has_yielded, true) && is_packet_due() {
                return Poll::Ready(());
            }
            SLEEPER.keep(context.waker());
            Poll::Pending
        })
        .await;
        self.eager_turns = eager_turns;
    }
}

/// Wakes the drain's task if it is waiting and a page is full. Call it only where any waker may be called.
#[inline]
pub(crate) fn wake_if_due() {
    if SLEEPER.state.load(Relaxed) == HOLDS_WAKER
        && is_packet_due()
        && let Ok(Some(waker)) = SLEEPER.exchange(HOLDS_WAKER, None)
    {
        waker.wake();
    }
}

fn is_packet_due() -> bool {
    calls::rings().any(|ring| !ring.overwrites() && ring.is_ready() && ring.backlog() != 0)
}
