//! Finds how much of each stack has never been used, a few words at a time.
//!
//! The words are atomic only so that they can be shared. One context at a time uses them.

use crate::record::context::record_message;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tracecore_wire::message::{self, StackLeft};

const MAX_STACKS: usize = 32;
const WORDS_A_CHECK: usize = 16;
/// A figure that has not changed is recorded again in one of so many rounds, for a host that attaches late.
const ROUNDS_TO_REPEAT: usize = 16;

struct Watched {
    task: AtomicUsize,
    /// 0 in a free entry.
    bottom: AtomicUsize,
    bytes: AtomicUsize,
    /// The words from the bottom that were last seen unused.
    unused: AtomicUsize,
}

struct Watch {
    stacks: [Watched; MAX_STACKS],
    /// No entry from this one on has been used.
    count: AtomicUsize,
    fill: AtomicUsize,
    round: AtomicUsize,
    /// The entry that is being checked, and how many of its words have been.
    current: AtomicUsize,
    checked: AtomicUsize,
}

// SAFETY: it is atomic integers.
static WATCH: Watch = unsafe { core::mem::zeroed() };

/// Records that `left` of the `size` bytes of a task's stack have never been used.
#[inline]
pub fn stack_left(task: u64, left: u32, size: u32) {
    record_message(message::STACK_LEFT, &StackLeft { task, left: Some(left), size });
}

/// Lets [`check_stacks`] watch a stack that grows down, and that was filled with the byte `fill`.
///
/// It watches up to 32, all with the same `fill`. The host is told of any more.
///
/// # Safety
///
/// `stack` can be read until [`unwatch_stack`]. No two of these three functions run at once.
pub unsafe fn watch_stack(task: usize, stack: Range<usize>, fill: u8) {
    let bottom = stack.start.next_multiple_of(4);
    let bytes = stack.end.saturating_sub(bottom);
    let mut entries = WATCH.stacks.iter().enumerate();
    let Some((place, free)) = entries.find(|(_, own)| own.bottom.load(Relaxed) == 0) else {
        let unwatched = StackLeft { task: task as u64, left: None, size: bytes as u32 };
        return record_message(message::STACK_LEFT, &unwatched);
    };
    free.task.store(task, Relaxed);
    free.bottom.store(bottom, Relaxed);
    free.bytes.store(bytes, Relaxed);
    free.unused.store(usize::MAX, Relaxed);
    WATCH.count.store(WATCH.count.load(Relaxed).max(place + 1), Relaxed);
    WATCH.fill.store(u32::from_ne_bytes([fill; 4]) as usize, Relaxed);
    WATCH.checked.store(0, Relaxed);
}

/// Stops watching the stack of `task`.
///
/// # Safety
///
/// As for [`watch_stack`].
pub unsafe fn unwatch_stack(task: usize) {
    for own in WATCH.stacks.iter().filter(|own| own.task.load(Relaxed) == task) {
        own.bottom.store(0, Relaxed);
    }
}

/// Reads the next 16 words of the watched stacks, and records what it learns.
///
/// Call it often, and not in the switch: before a task blocks, or while idling.
///
/// # Safety
///
/// As for [`watch_stack`].
pub unsafe fn check_stacks() {
    let (current, checked) = (WATCH.current.load(Relaxed), WATCH.checked.load(Relaxed));
    let Some(stack) = WATCH.stacks.get(current).filter(|own| own.bottom.load(Relaxed) != 0) else {
        return go_to_next();
    };
    let (bottom, bytes) = (stack.bottom.load(Relaxed) as *const u32, stack.bytes.load(Relaxed));
    let (known, fill) = (stack.unused.load(Relaxed), WATCH.fill.load(Relaxed) as u32);
    let end = known.min(bytes / 4);
    // SAFETY: the word is inside the stack, for which the caller of `watch_stack` vouched.
    let is_used =
        |&word: &usize| word >= end || unsafe { bottom.add(word).read_volatile() } != fill;
    let Some(unused) = (checked..checked + WORDS_A_CHECK).find(is_used) else {
        return WATCH.checked.store(checked + WORDS_A_CHECK, Relaxed);
    };
    if unused != known || WATCH.round.load(Relaxed).is_multiple_of(ROUNDS_TO_REPEAT) {
        stack.unused.store(unused, Relaxed);
        stack_left(stack.task.load(Relaxed) as u64, 4 * unused as u32, bytes as u32);
    }
    go_to_next();
}

fn go_to_next() {
    let mut next = WATCH.current.load(Relaxed) + 1;
    if next >= WATCH.count.load(Relaxed) {
        next = 0;
        WATCH.round.store(WATCH.round.load(Relaxed).wrapping_add(1), Relaxed);
    }
    WATCH.current.store(next, Relaxed);
    WATCH.checked.store(0, Relaxed);
}
