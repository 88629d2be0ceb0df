//! Tracing a program under an operating system (feature `std`).
//!
//! [`trace_to_file!`](crate::trace_to_file) is all that a program needs: it gives each thread a ring, and starts a
//! thread that drains the rings to a file. The OS may preempt a thread without the recorder's knowing, so the host
//! reports wall times and no CPU load.

#[doc(hidden)]
pub mod survey;

#[cfg(not(inert))]
mod clock;
#[cfg(not(inert))]
mod lanes;
#[cfg(not(inert))]
mod memory;
#[cfg(not(inert))]
mod output;
#[cfg_attr(inert, path = "inert.rs")]
mod session;

pub use session::flush;
#[doc(hidden)]
pub use session::{Hosted, start};

/// Declares the recorder and starts tracing every thread to the file at a path.
///
/// ```no_run
/// fn main() -> std::io::Result<()> {
///     tracecore::trace_to_file!("app.trace")?;
///     let _span = tracecore::span!("work");
///     Ok(())
/// }
/// ```
///
/// It chooses a clock that is known to be readable, and starts a drain thread. The run is closed
/// at exit and at each panic. The rings are a mapped file beside the trace, so `tracehost` also finds
/// the last events of a program that was killed. A forked child, or a second program on the same
/// path, writes to the path with its process id after it. Write it once in a program, in place of [`recorder!`](crate::recorder).
///
/// A thread's first event takes a ring of 4 MiB, and is the only one of its events that allocates. When the thread
/// ends, a later thread can reuse the ring.
///
/// # Errors
///
/// If the file cannot be created, tracing has started already, or the [`Drain`](crate::Drain) is taken.
#[macro_export]
macro_rules! trace_to_file {
    ($path:expr $(,)?) => {{
        $crate::__bind!($crate::hosted::Hosted);
        $crate::__bind_short_paths!($crate::hosted::Hosted);
        $crate::hosted::start(::core::convert::AsRef::as_ref(&$path))
    }};
}
