//! Lets the drain's task sleep until a page is full.
//!
//! Recording cannot wake it, since a waker may do anything and an event may come from an NMI.
//! Embassy's hooks do. They run after each poll and when an executor has nothing to do, where a waker may be called.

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
/// One context is putting a waker in, or taking it out. No other waits for that.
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
        // Otherwise another context is taking this task's earlier waker, and will wake it. That
        // context may be the one that we have preempted, so we must not wait for it.
        if state != IN_USE {
            let _ = self.exchange(state, Some(waker.clone()));
        }
    }
}

impl Drain {
    /// Waits until a page of records is full (features `async` and `embassy-0-10`).
    ///
    /// An executor looks after each poll and before it sleeps, so an idle program is not woken for it.
    /// Give it a time limit: once it has been cancelled, the drain sends even a few records.
    pub async fn wait_for_records(&mut self) {
        // If the caller's time limit ends the wait, the next packets take whatever is there. The drain
        // cannot tell by its own clock that they are old, since that may stop in sleep.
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

/// Call it only where any waker may be called.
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
