//! Tracing a program under an operating system (feature `std`).
//!
//! [`trace_to_file!`](crate::trace_to_file) does it all. The OS may preempt a thread unseen, so
//! the host reports wall times and no CPU load.

mod clock;
mod lanes;
mod session;
#[doc(hidden)]
pub mod survey;

#[doc(hidden)]
pub use lanes::Hosted;
pub use session::flush;
#[doc(hidden)]
pub use session::start;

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
/// at exit and at each panic. Write it once in a program, in place of [`recorder!`](crate::recorder).
///
/// A thread's first event takes a ring of 4 MiB, which goes to another thread when it ends. Only
/// that event allocates.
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
