//! What the linker joins: tracepoints in any crate to the application's one recorder, and the
//! sites into one table.

pub(crate) mod calls;
mod declare;
pub(crate) mod memory;
pub mod recorder;
pub(crate) mod sharing;
pub(crate) mod sites;
pub mod starting;
pub mod timeline;
