//! What the linker joins: tracepoints in any crate to the application's one recorder, and the sites into one table.
//!
//! A library's tracepoint cannot know the application's clock or the size of its rings. So it calls a symbol that
//! `calls` declares. The application's `recorder!`, in `declare`, defines each symbol as an instance of a generic
//! function from `recorder`, `starting` or `timeline`.
//!
//! The linker matches only names. So each symbol's signature in `calls` must be the same as in `declare`, and for
//! the short paths as in `arch/thumb2.rs`. The compiler does not check that.

pub(crate) mod calls;
mod declare;
pub(crate) mod memory;
pub mod recorder;
pub(crate) mod sharing;
pub(crate) mod sites;
pub mod starting;
pub mod timeline;
