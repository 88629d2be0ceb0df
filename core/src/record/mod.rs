//! What an application calls to record: spans and their values, tasks and interrupts, kernel objects, and run-time
//! switches.
//!
//! These modules turn each call into a record and pass it to `bind::calls`, which reaches the application's recorder
//! at link time. Unless its doc says otherwise, a function here may be called from any context, so it must not
//! block, allocate or panic.

pub(crate) mod argument;
#[cfg(feature = "callbacks")]
pub mod callbacks;
pub(crate) mod class;
pub(crate) mod context;
#[cfg(feature = "counters")]
pub mod counters;
#[cfg(feature = "defmt-logger")]
mod defmt_logger;
pub(crate) mod domain;
pub(crate) mod flow;
pub mod heap;
pub(crate) mod interrupts_off;
pub(crate) mod named;
#[cfg(any(feature = "callbacks", feature = "defmt-logger"))]
mod owner;
pub mod profile;
pub mod rtos;
pub(crate) mod run;
pub(crate) mod schedule;
pub(crate) mod span;
pub(crate) mod structured;
