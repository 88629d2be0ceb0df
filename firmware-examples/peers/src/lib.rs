//! Gives other recorders the workloads that `bench` gives ours.
//!
//! A run sends lines `metric value` on the UART, then an empty line, then the peer's trace.
#![no_std]

pub mod rtt;

use bench::{CALLS, mean, pause, report};
use core::hint::black_box;
use embedded_io::Write;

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

/// Runs the workload that the jumper chooses.
pub fn run<P: Peer>() -> ! {
    mps2::start_clock();
    P::start();
    if cfg!(feature = "size") {
        loop {
            span_with_value::<P>(black_box(0));
        }
    }
    let events = match mps2::jumper() {
        0 => cost::<P>(),
        1 => wire::<P>(),
        2 => steps::<P>(),
        workload => P::schedule(workload == 4),
    };
    report("events", events as f32);
    let mut uart = mps2::Uart::open();
    let Ok(()) = uart.write_all(b"\n");
    P::finish(|trace| {
        let Ok(()) = uart.write_all(trace);
    });
    mps2::exit(0)
}

fn cost<P: Peer>() -> u32 {
    let span = mean(|_| {
        P::edge(0);
        P::edge(1);
    });
    report("record_span_edge", span / 2.0);
    report("record_value", mean(P::value));
    3 * CALLS
}

fn wire<P: Peer>() -> u32 {
    const EDGES: u32 = 100 * EDGE_IDS;
    for edge in 0..EDGES {
        P::edge(edge % EDGE_IDS);
        pause();
    }
    EDGES
}

/// Short enough to follow step by step, and long enough to fill one of barectf's packets.
fn steps<P: Peer>() -> u32 {
    const SPANS: u32 = 64;
    (0..SPANS).for_each(span_with_value::<P>);
    3 * SPANS
}

fn span_with_value<P: Peer>(value: u32) {
    P::edge(0);
    P::value(value);
    P::edge(1);
}
