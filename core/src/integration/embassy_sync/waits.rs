//! Records which mutex, channel or signal an Embassy task waits for when its poll ends.
//!
//! A future that is pending does not block its task: another branch of a `select` may go on. So the wait is
//! only noted, and is recorded when the poll ends, unless that future has been dropped by then.

use crate::bind::calls;
use core::future::poll_fn;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::task::{Context, Poll};

const CORES: usize = 2;
const DEPTHS: usize = 8;

/// Why a task waits. A *note* is one word: the object's address, with the reason in its low two bits. Those bits are
/// free because each object holds a waker, and so is aligned to at least 4.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    Mutex = 1,
    Receive = 2,
    Send = 3,
}

const REASON: usize = 3;
const NOTHING: usize = 0;
/// The note of a task that waits for more than one object. Its reason is 0, which is recorded as `Wait::Event`.
const SEVERAL: usize = !REASON;

/// A note for each poll that can be under way, by core and by nesting depth. Only that poll uses it, so nothing
/// races. A poll on a further core, or nested deeper, has its wait left out.
static NOTES: [[AtomicUsize; DEPTHS]; CORES] =
    [const { [const { AtomicUsize::new(NOTHING) }; DEPTHS] }; CORES];

fn own_note() -> Option<&'static AtomicUsize> {
    let ring = calls::current_ring().filter(|_| cfg!(feature = "embassy-0-10"))?;
    NOTES.get(ring.core() as usize)?.get(ring.depth() as usize)
}

/// Holds one future's note, and withdraws it when that future finishes or is dropped.
struct Waiter(usize);

impl Waiter {
    fn note(&self) {
        if let Some(note) = own_note() {
            let is_alone = [NOTHING, self.0].contains(&note.load(Relaxed));
            note.store(if is_alone { self.0 } else { SEVERAL }, Relaxed);
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        own_note()
            .filter(|note| note.load(Relaxed) == self.0)
            .inspect(|note| note.store(NOTHING, Relaxed));
    }
}

/// Calls `poll` until it is ready, as a wait for `object`.
pub(super) async fn wait_for<T>(
    reason: Reason,
    object: usize,
    mut poll: impl FnMut(&mut Context) -> Poll<T>,
) -> T {
    let waiter = Waiter(object | reason as usize);
    poll_fn(|context| {
        let result = poll(context);
        if result.is_pending() {
            waiter.note();
        }
        result
    })
    .await
}

/// Records the wait that the running task has noted, if any, and clears the note. Call it as the poll ends, before
/// `task_exit` changes the depth by which the note is found.
#[cfg(feature = "embassy-0-10")]
pub(in crate::integration) fn record_noted() {
    use crate::rtos::{self, Wait};
    let Some(own) = own_note() else { return };
    let note = own.load(Relaxed);
    own.store(NOTHING, Relaxed);
    let object = (note & !REASON) as u64;
    rtos::task_wait(match note & REASON {
        _ if note == NOTHING => return,
        reason if reason == Reason::Mutex as usize => Wait::Mutex(object),
        reason if reason == Reason::Receive as usize => Wait::Receive(object),
        reason if reason == Reason::Send as usize => Wait::Send(object),
        _ => Wait::Event,
    });
}
