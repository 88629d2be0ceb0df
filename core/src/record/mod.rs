//! What an application calls to record.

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
