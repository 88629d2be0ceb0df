//! The crate `embassy-sync` 0.8, with a traced `Mutex`, `Channel` and `Signal` (feature `embassy-sync`).
//!
//! Write `use tracecore::embassy_sync::…` in place of `use embassy_sync::…`. All else here is that crate's own.
//! One that is a static has that name in the trace. With the feature `embassy-0-10`, a task's waits for them are recorded too.

pub use ::embassy_sync::*;

pub mod channel;
pub mod mutex;
mod queue;
pub mod signal;
pub(super) mod waits;

/// Its address.
fn id_of<T: ?Sized>(object: &T) -> usize {
    core::ptr::from_ref(object).addr()
}
