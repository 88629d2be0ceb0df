//! What the begin or the end of a span costs, in Rocket's cycles.
#![no_std]
#![no_main]

use rocket::board::{Serial, power_off};

// Half of the data cache.
tracecore::recorder! { clock: rocket::clock::CLOCK, bytes: 8192 }

rocket::entry!(main);

extern "C" fn main() -> ! {
    tracecore::start();
    let mut drain = tracecore::Drain::take().unwrap();
    let edges = rocket::measure_span_edge(
        || drop(tracecore::span!("edge")),
        || drain.flush(&mut Serial).unwrap(),
    );
    costs::report(&mut Serial, "events", edges as f32);
    power_off()
}
