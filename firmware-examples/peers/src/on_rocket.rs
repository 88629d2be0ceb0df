//! The workloads on Rocket's RTL, in cycles.

use crate::Peer;
use costs::kernel::Hooks;
use costs::report;
use embedded_io::Write;
use rocket::board::{CORE_HZ, Serial, power_off};

/// The rate of the peers' clock.
pub const HZ: u32 = CORE_HZ as u32;
/// The address that the ids of tasks and queues start from. The peers keep an id's low 32 bits.
pub const RAM: u32 = rocket::KERNEL_DATA as u32;

/// Defines the program that measures `$peer`.
#[macro_export]
macro_rules! main {
    ($peer:ty) => {
        rocket::entry!(main);

        extern "C" fn main() -> ! {
            $crate::run::<$peer>()
        }
    };
}

/// Reports what `H` costs on the scheduler's workload, and returns the number of events.
pub fn schedule<H: Hooks>(has_heap: bool) -> u32 {
    assert!(!has_heap, "the workload with many tasks does not run here");
    let scheduler = rocket::scheduler();
    report(&mut Serial, "scheduler_record", scheduler.record::<H>(|| ()));
    scheduler.events()
}

/// Runs the scheduler's workload, and then the span's.
pub fn run<P: Peer>() -> ! {
    P::start();
    let span = || {
        P::edge(0);
        P::edge(1);
    };
    let events = P::schedule(false) + rocket::measure_span_edge(span, || ());
    report(&mut Serial, "events", events as f32);
    let Ok(()) = Serial.write_all(b"\n");
    P::finish(|trace| {
        let Ok(()) = Serial.write_all(trace);
    });
    power_off()
}
