//! A panic while a streaming ring is full, dumped as text with interrupts off.
#![no_std]
#![no_main]

use tracecore::post_mortem::{dump, record_panic};
use tracecore::sink::TextSafe;

tracecore::recorder! { clock: mps2::CLOCK, bytes: 1024 }

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    for sample in 0..1000u32 {
        tracecore::instant!("sample", sample);
    }
    panic!("sensor {} is gone", core::hint::black_box(3));
}

#[panic_handler]
fn on_panic(panic: &core::panic::PanicInfo) -> ! {
    cortex_m::interrupt::disable();
    record_panic(panic);
    let Ok(()) = dump(&mut TextSafe::new(mps2::Uart::open()));
    mps2::exit(0)
}
