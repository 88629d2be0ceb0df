//! Finds each stack's high-water mark, a few words at a time so that no call takes long.
//!
//! The kernel fills a new stack with one byte. `check_stacks` scans up from the bottom for the first word that no
//! longer has that fill, and carries on where the previous call stopped.
//!
//! The callers promise that one context at a time uses the state. It is atomic only so that it can be in a static.

use crate::record::context::record_message;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tracecore_wire::message::{self, StackLeft};

const MAX_STACKS: usize = 32;
const WORDS_A_CHECK: usize = 16;
/// A stack's figure is recorded when it changes, and also once in this many rounds, for a host that attaches late. A
/// round is one scan of every watched stack.
const ROUNDS_TO_REPEAT: usize = 16;

struct Watched {
    task: AtomicUsize,
    /// The stack's lowest address, aligned to 4. It is 0 in a free entry.
    bottom: AtomicUsize,
    bytes: AtomicUsize,
    /// How many words at the bottom were unused in the last scan, or `usize::MAX` before the first. It can only
    /// fall, so the next scan stops there.
    unused: AtomicUsize,
}

struct Watch {
    stacks: [Watched; MAX_STACKS],
    /// How many entries have ever been used. A round covers only those.
    count: AtomicUsize,
    fill: AtomicUsize,
    round: AtomicUsize,
    /// The index of the stack that is being scanned. `checked` is how many of its words the scan has passed.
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
/// It watches up to 32 stacks, which must all have the same `fill`. The host is told of any stack beyond those.
///
/// # Safety
///
/// `stack` can be read until [`unwatch_stack`]. No two calls of `watch_stack`, `unwatch_stack` and `check_stacks`
/// run at once.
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
/// Call it often, such as before a task blocks or while idling. Keep it out of the task switch, which it would slow.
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
    // SAFETY: the word is inside the stack, which the caller of `watch_stack` promised is readable.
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
