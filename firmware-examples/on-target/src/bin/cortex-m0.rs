//! The masking port, with a SysTick that belongs to someone else.
#![no_std]
#![no_main]

use core::arch::asm;
use tracecore::clock::cortex_m::SharedSysTick;

const TICK_HZ: u32 = 1000;
const CLOCK: SharedSysTick = SharedSysTick::new(microbit::HZ, TICK_HZ);

tracecore::recorder! { clock: CLOCK, bytes: 4096 }

#[cortex_m_rt::entry]
fn main() -> ! {
    microbit::start_ticking(TICK_HZ);
    let spend = |count: u32| {
        #[cfg(feature = "tickless")]
        microbit::start_ticking(TICK_HZ / 10);
        // SAFETY: it only counts down a register.
        unsafe { asm!("2: subs {0}, #2", "bgt 2b", inout(reg) count => _) }
    };
    // SAFETY: nothing needs an interrupt afterwards.
    on_target::run(&mut microbit::Uart::open(), spend, || unsafe { asm!("cpsid i") });
    microbit::exit(0)
}

#[cortex_m_rt::exception]
fn SysTick() {
    CLOCK.tick();
    on_target::on_tick();
}
