//! `crash` on a Cortex-M4.
#![no_std]
#![no_main]

use cortex_m_rt::{ExceptionFrame, entry, exception};
use tracecore::post_mortem::{Fault, record_fault};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 2048, mode: overwrite, memory: no_init }

#[entry]
fn main() -> ! {
    mps2::start_clock();
    crash::run(&mut mps2::Uart::open(), 0x7000_0000);
    mps2::exit(0)
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    record_fault(Fault::cortex_m(frame.pc()));
    cortex_m::peripheral::SCB::sys_reset()
}
