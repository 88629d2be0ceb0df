//! One program with and without its tracing code, for a test to compare the binaries.
#![no_std]
#![no_main]

use core::hint::black_box;

#[cfg(feature = "recorder")]
tracecore::recorder! { clock: mps2::CLOCK, bytes: 512 }

#[cfg(feature = "tracepoints")]
static MOTOR: tracecore::Domain = tracecore::Domain::new();

#[cfg_attr(feature = "tracepoints", tracecore::instrument(domain: MOTOR))]
#[inline(never)]
fn step(speed: u32) -> u32 {
    #[cfg(feature = "tracepoints")]
    let _span = {
        tracecore::instant!(domain: MOTOR, "values", speed, text = "text");
        tracecore::counter!(domain: MOTOR, "speed", speed);
        tracecore::span!(domain: MOTOR, "inner", speed)
    };
    black_box(speed) / 3
}

#[cortex_m_rt::entry]
fn main() -> ! {
    #[cfg(feature = "recorder")]
    {
        use tracecore::post_mortem::{Fault, PreviousRun, record_fault};
        if PreviousRun::find().is_ok() {
            mps2::exit(1);
        }
        tracecore::start();
        tracecore::boot::stage("main");
        drop(tracecore::interrupt!("handler"));
        tracecore::task_switch(1);
        tracecore::idle(|| ());
        tracecore::boot::hand_off();
        record_fault(Fault::other(1, 0));
    }
    mps2::exit(step(black_box(2)) as i32)
}
