//! What the linker joins: tracepoints in any crate to the application's one recorder, and the
//! sites into one table.

pub(crate) mod calls;
mod declare;
pub(crate) mod memory;
pub mod recorder;
pub(crate) mod sites;
#[cfg(all(cortex_m_mainline, not(feature = "masking")))]
pub mod thumb2;
