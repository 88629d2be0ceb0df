//! Gives other recorders the workloads that `bench` and `rocket` give ours.
//!
//! A run sends lines `metric value` on the UART, then an empty line, then the peer's trace.
#![no_std]

// A feature chooses the board. Both modules define the same names.
#[cfg(feature = "mps2")]
mod on_mps2;
#[cfg(feature = "rocket")]
mod on_rocket;
pub mod rtt;

#[cfg(feature = "mps2")]
pub use on_mps2::{HZ, RAM, run, schedule};
#[cfg(feature = "rocket")]
pub use on_rocket::{HZ, RAM, run, schedule};

/// Those of 32 spans.
pub const EDGE_IDS: u32 = 64;

/// A recorder under test. Its buffer holds a whole run.
pub trait Peer {
    /// Makes it ready to record.
    fn start() {}
    /// Records an edge of span `id / 2`: the beginning if `id` is even.
    fn edge(id: u32);
    /// Records an event that carries `value`.
    fn value(value: u32);
    /// Runs a scheduler's workload, if it has records for that, and returns the number of events.
    fn schedule(_has_heap: bool) -> u32 {
        unimplemented!("it has no records for a scheduler")
    }
    /// Passes on all that it has recorded.
    fn finish(send: impl FnOnce(&[u8]));
}
