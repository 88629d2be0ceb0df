//! SysTick running free, over several of its wraps.
#![no_std]
#![no_main]

use mps2::{Interrupt, Timer, Uart, interrupt};
use tracecore::clock::cortex_m::SysTick;

tracecore::recorder! { clock: SysTick::new(mps2::HZ as u64), bytes: 4096 }

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::enable(Interrupt::TIMER0, 1);
    Timer::TIMER0.start(mps2::HZ / 1000);
    on_target::run(&mut Uart::open(), mps2::spend, || Timer::TIMER0.stop());
    mps2::exit(0)
}

#[interrupt]
fn TIMER0() {
    Timer::TIMER0.acknowledge();
    on_target::on_tick();
}
