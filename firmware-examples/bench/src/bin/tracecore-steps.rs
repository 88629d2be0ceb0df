//! Takes each path through the recorder and the drain, for the host to follow step by step.
#![no_std]
#![no_main]

use tracecore::{Drain, instant, interrupt, span};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 512 }

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut uart = mps2::Uart::open();
    mps2::start_clock();
    tracecore::start();
    let mut drain = Drain::take().unwrap();
    for _ in 0..2 {
        // Enough to overflow the ring.
        for value in 0..12u32 {
            let _interrupt = interrupt!("handler");
            let _span = span!("edge");
            instant!("value", value);
            instant!("values", value, text = "text");
        }
        let Ok(()) = drain.flush(&mut uart);
    }
    mps2::exit(0)
}
