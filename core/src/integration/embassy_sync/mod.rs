//! The crate `embassy-sync` 0.8, with a traced `Mutex`, `Channel` and `Signal` (feature `embassy-sync`).
//!
//! Write `use tracecore::embassy_sync::…` in place of `use embassy_sync::…`. Everything but those three types is
//! re-exported unchanged. A mutex, channel or signal that is a static has the static's name in the trace. With the
//! feature `embassy-0-10`, a task's waits for them are recorded too.

pub use ::embassy_sync::*;

pub mod channel;
pub mod mutex;
mod queue;
pub mod signal;
pub(super) mod waits;

/// An object's id in the trace is its address, by which the host finds the name of a static.
fn id_of<T: ?Sized>(object: &T) -> usize {
    core::ptr::from_ref(object).addr()
}
