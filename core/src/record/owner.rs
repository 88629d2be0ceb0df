//! Tells apart the contexts that can be inside a defmt message or a callback at the same time.

use crate::bind::calls;

/// A number from 1 to 2^31 - 1. A task keeps its own when it moves to another core.
#[derive(Clone, Copy)]
pub(super) struct Owner(pub(super) u32);

/// The context belongs to a core: it is a handler, a poll or the core's first task.
const OF_CORE: u32 = 1 << 30;

impl Owner {
    pub(super) fn of_task(task: u64) -> Self {
        let high = ((task >> 30) as u32).wrapping_mul(0x9E37_79B1);
        Self(((task as u32 ^ high) % OF_CORE).max(1))
    }

    /// The caller's.
    pub(super) fn running() -> Self {
        loop {
            let Some(ring) = calls::current_ring() else { return Self(OF_CORE) };
            let owner = match (ring.depth(), ring.task()) {
                (0, task @ 1..) => Self::of_task(task),
                (depth, _) => Self(OF_CORE | (ring.core() & 0xFFFF) << 8 | depth),
            };
            core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
            // If the caller was moved meanwhile, that was the task that took its place.
            if calls::current_ring().is_some_and(|now| now.is(ring)) {
                return owner;
            }
        }
    }
}
