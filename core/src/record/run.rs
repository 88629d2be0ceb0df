//! Starting a run and keeping its time.

use crate::link::calls;

/// Starts the clock and the rings. Tracepoints do nothing before it.
///
/// # Context
///
/// Call it once, on one core, when the clock can be read. Further calls do nothing.
#[inline]
pub fn start() {
    calls::start();
}

/// Lets the recorder see the clock, so that it misses no wrap.
///
/// On each core, something must see a clock that wraps at least once every half period. Any event
/// does, recorded or dropped, and so does [`Drain::poll`](crate::Drain::poll). Firmware that can
/// be silent for longer calls this from a periodic interrupt. The host cannot detect a missed wrap.
///
/// # Context
///
/// Any. It takes no room in the ring, so it works while the ring is full.
#[inline]
pub fn heartbeat() {
    calls::heartbeat();
}
