//! What tracecore costs on the scheduler's workload, in Rocket's cycles.
#![no_std]
#![no_main]

use rocket::board::{Serial, power_off};

// Half of the data cache.
tracecore::recorder! { clock: rocket::clock::CLOCK, bytes: 8192 }

rocket::entry!(main);

extern "C" fn main() -> ! {
    rocket::scheduler().measure(&mut Serial, || ());
    power_off()
}
