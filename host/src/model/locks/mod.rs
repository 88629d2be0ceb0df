//! Follows who holds each lock and who waits for it, and from that finds deadlocks, priority inversions and the order
//! in which locks are taken.

pub(crate) mod deadlocks;
pub(crate) mod holders;
pub(crate) mod inversions;
pub(super) mod nestings;
pub(super) mod spins;
