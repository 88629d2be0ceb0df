//! Writers for the [`Drain`](crate::Drain).
//!
//! Any `embedded_io::Write` will do as well. `docs/capture.md` compares the transports.

#[cfg(feature = "rtt")]
mod rtt;
#[cfg(feature = "staging")]
mod staging;
#[cfg(feature = "text-safe")]
mod text_safe;
#[cfg(feature = "uart")]
mod uart;

#[cfg(feature = "rtt")]
pub use rtt::Rtt;
#[cfg(feature = "staging")]
pub use staging::{Staged, Staging, StagingWriter};
#[cfg(feature = "text-safe")]
pub use text_safe::TextSafe;
#[cfg(feature = "uart")]
pub use uart::Uart;

/// A sink stayed full for as long as a write may wait. Only `send` and `flush` can meet this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct TimedOut;

impl core::fmt::Display for TimedOut {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.write_str("nothing is reading the trace")
    }
}

impl core::error::Error for TimedOut {}

impl embedded_io::Error for TimedOut {
    fn kind(&self) -> embedded_io::ErrorKind {
        embedded_io::ErrorKind::TimedOut
    }
}

/// Calls `attempt` until it returns `Some`. It gives up after ten million tries, about a second on a 100 MHz core.
#[cfg(any(feature = "rtt", feature = "staging"))]
fn patiently<T>(mut attempt: impl FnMut() -> Option<T>) -> Result<T, TimedOut> {
    (0..10_000_000).find_map(|_| attempt()).ok_or(TimedOut)
}
