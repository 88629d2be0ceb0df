//! Gives the running task or handler a number, so that the defmt logger and the callbacks can keep state for each.
//!
//! Several contexts can be inside a defmt message or a callback at once, by preemption or on other cores, and bare
//! metal has no thread-local storage. A context must get the same number every time that it asks.

use crate::bind::calls;

/// A context's number, from 1 to 2^31 - 1. That leaves 0 to mean "nobody", and bit 31 free for a flag.
///
/// ```text
/// a task:        | 0 | 0 | a 30-bit hash of its id, never 0             |
/// anything else: | 0 | 1 | 0 (6 bits) | core (16 bits) | depth (8 bits) |
/// ```
///
/// A task's number does not depend on the core, so it stays the same when the task moves to another.
#[derive(Clone, Copy)]
pub(super) struct Owner(pub(super) u32);

/// Marks a context that is known by its core and nesting depth: a handler, a poll, or the core's task 0.
const OF_CORE: u32 = 1 << 30;

impl Owner {
    pub(super) fn of_task(task: u64) -> Self {
        let high = ((task >> 30) as u32).wrapping_mul(0x9E37_79B1);
        Self(((task as u32 ^ high) % OF_CORE).max(1))
    }

    /// The number of the context that calls this.
    pub(super) fn running() -> Self {
        loop {
            let Some(ring) = calls::current_ring() else { return Self(OF_CORE) };
            let owner = match (ring.depth(), ring.task()) {
                (0, task @ 1..) => Self::of_task(task),
                (depth, _) => Self(OF_CORE | (ring.core() & 0xFFFF) << 8 | depth),
            };
            core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
            // If the scheduler has moved the caller to another core meanwhile, `ring` may have shown the task that
            // took its place there, so look again.
            if calls::current_ring().is_some_and(|now| now.is(ring)) {
                return owner;
            }
        }
    }
}
