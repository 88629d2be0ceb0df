//! A load that is known by construction, when an instruction takes a nanosecond.
//!
//! An interrupt spends 100,000 instructions each millisecond. Every fourth millisecond a job
//! spends 1,200,000, and so is preempted once. That is 10% and 30%; the rest is sleep.
#![no_std]
#![no_main]

use mps2::{Interrupt, Timer, Uart, interrupt};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut uart = Uart::open();
    mps2::start_clock();
    tracecore::start();
    let mut drain = tracecore::Drain::take().unwrap();
    mps2::enable(Interrupt::TIMER0, 1);
    Timer::TIMER0.start(mps2::HZ / 1000);

    for _ in 0..50 {
        job();
        let Ok(_) = drain.poll(&mut uart);
        (0..3).for_each(|_| tracecore::idle(cortex_m::asm::wfi));
    }
    Timer::TIMER0.stop();
    let Ok(()) = drain.flush(&mut uart);
    mps2::exit(0)
}

#[tracecore::instrument]
fn job() {
    mps2::spend(1_200_000);
}

#[interrupt]
fn TIMER0() {
    let _interrupt = tracecore::interrupt!("TIMER0");
    Timer::TIMER0.acknowledge();
    mps2::spend(100_000);
}
