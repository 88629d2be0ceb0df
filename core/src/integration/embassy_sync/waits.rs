//! Records which mutex, channel or signal an Embassy task waits for when its poll ends.
//!
//! A future that is pending does not block its task: another branch of a `select` may go on. So the wait is
//! only noted, and is recorded when the poll ends, unless that future has been dropped by then.

use crate::bind::calls;
use core::pin::Pin;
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

#[cfg(feature = "embassy-0-10")]
const REASON: usize = 3;
const NOTHING: usize = 0;

/// Room for two notes tells a task that waits for one object from a task that waits for several.
type Notes = [AtomicUsize; 2];

/// The notes of each poll that can be under way, by core and by nesting depth. Only that poll uses them, so nothing
/// races. A poll on a further core, or nested deeper, has its wait left out.
static NOTES: [[Notes; DEPTHS]; CORES] =
    [const { [const { [const { AtomicUsize::new(NOTHING) }; 2] }; DEPTHS] }; CORES];

fn own_notes() -> Option<&'static Notes> {
    let ring = calls::current_ring().filter(|_| cfg!(feature = "embassy-0-10"))?;
    NOTES.get(ring.core() as usize)?.get(ring.depth() as usize)
}

/// Puts `new` in the place of the first of the running poll's notes that is `old`.
fn replace_note(old: usize, new: usize) {
    let found = own_notes().into_iter().flatten().find(|note| note.load(Relaxed) == old);
    found.inspect(|note| note.store(new, Relaxed));
}

/// A future that notes its wait each time that it is pending, and withdraws the note when it is dropped.
struct Waiting<F> {
    note: usize,
    poll: F,
}

/// Nothing in it is pinned, as with the futures of embassy-sync.
impl<F> Unpin for Waiting<F> {}

impl<T, F: FnMut(&mut Context) -> Poll<T>> Future for Waiting<F> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<T> {
        let result = (self.poll)(context);
        // A future may be polled twice in one poll of its task, and must still leave only one note.
        replace_note(self.note, NOTHING);
        if result.is_pending() {
            replace_note(NOTHING, self.note);
        }
        result
    }
}

impl<F> Drop for Waiting<F> {
    fn drop(&mut self) {
        replace_note(self.note, NOTHING);
    }
}

/// Calls `poll` until it is ready, as a wait for `object`.
pub(super) fn wait_for<T>(
    reason: Reason,
    object: usize,
    poll: impl FnMut(&mut Context) -> Poll<T>,
) -> impl Future<Output = T> + Unpin {
    Waiting { note: object | reason as usize, poll }
}

/// Records the wait that the running task has noted, if any, and clears its notes. Call it as the poll ends, before
/// `task_exit` changes the depth by which they are found.
#[cfg(feature = "embassy-0-10")]
pub(in crate::integration) fn record_noted() {
    use crate::rtos::{self, Wait};
    let Some(own) = own_notes() else { return };
    let notes = own.each_ref().map(|note| note.load(Relaxed));
    own.iter().for_each(|note| note.store(NOTHING, Relaxed));
    let note = match notes {
        [NOTHING, NOTHING] => return,
        [note, NOTHING] | [NOTHING, note] => note,
        _ => return rtos::task_wait(Wait::Event),
    };
    let object = (note & !REASON) as u64;
    rtos::task_wait(match note & REASON {
        reason if reason == Reason::Mutex as usize => Wait::Mutex(object),
        reason if reason == Reason::Receive as usize => Wait::Receive(object),
        _ => Wait::Send(object),
    });
}
