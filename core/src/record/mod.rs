//! What an application calls to record.

pub(crate) mod argument;
pub(crate) mod context;
#[cfg(feature = "defmt-logger")]
mod defmt_logger;
pub(crate) mod domain;
pub(crate) mod flow;
pub(crate) mod run;
pub(crate) mod span;
pub(crate) mod structured;
