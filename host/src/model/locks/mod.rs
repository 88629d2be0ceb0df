//! Who holds each lock and who waits for it, and what follows from that: circles, inversions and orders.

pub(crate) mod deadlocks;
pub(crate) mod holders;
pub(crate) mod inversions;
pub(super) mod nestings;
pub(super) mod spins;
