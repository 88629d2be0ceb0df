//! The workloads on QEMU's Cortex-M4, in instructions.

use crate::{EDGE_IDS, Peer};
use bench::{CALLS, mean, pause, report};
use core::hint::black_box;
use costs::kernel::Hooks;
use embedded_io::Write;

/// The rate of the peers' clock.
pub const HZ: u32 = mps2::HZ;
/// The address that the ids of tasks and queues start from.
pub const RAM: u32 = 0x2000_0000;

/// Defines the program that measures `$peer`.
#[macro_export]
macro_rules! main {
    ($peer:ty) => {
        #[cortex_m_rt::entry]
        fn main() -> ! {
            $crate::run::<$peer>()
        }
    };
}

/// Reports what `H` costs on a scheduler's workload, and returns the number of events.
pub fn schedule<H: Hooks>(has_heap: bool) -> u32 {
    let scheduler = bench::scheduler(has_heap);
    report("record", scheduler.record::<H>(|| ()));
    scheduler.events()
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
