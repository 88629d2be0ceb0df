//! Takes each path through the masking port, for the host to follow step by step.
#![no_std]
#![no_main]

use core::hint::black_box;
use tracecore::clock::cortex_m::SysTick;
use tracecore::{Drain, instant, span};

const CLOCK: SysTick = SysTick::new(microbit::HZ as u64);

#[cfg(not(feature = "two-cores"))]
tracecore::recorder! { clock: CLOCK, bytes: 512 }
#[cfg(feature = "two-cores")]
tracecore::recorder! { clock: CLOCK, cores: 2, core: running_core, bytes: 512 }

#[cfg(feature = "two-cores")]
fn running_core() -> usize {
    black_box(0)
}

#[cortex_m_rt::entry]
fn main() -> ! {
    tracecore::start();
    let mut drain = Drain::take().unwrap();
    let kinds: [fn(); 3] = [
        || drop(span!("edge")),
        || tracecore::task_switch(black_box(1)),
        || instant!("text", text = black_box("as long as a task's name or a path")),
    ];
    // Each kind overflows the ring, so that its next record must bring a full checkpoint.
    for record in kinds {
        (0..40).for_each(|_| record());
        let Ok(()) = drain.flush(&mut microbit::Uart::open());
        record();
    }
    microbit::exit(0)
}
