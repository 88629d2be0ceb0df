//! Two functions that use `critical_section::with`, and know nothing of tracing. One keeps a timer's interrupt waiting.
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

    for round in 0..100 {
        push_sample();
        if round % 25 == 0 {
            erase_page();
        }
        let Ok(_) = drain.poll(&mut uart);
        tracecore::idle(cortex_m::asm::wfi);
    }
    Timer::TIMER0.stop();
    let Ok(()) = drain.flush(&mut uart);
    mps2::exit(0)
}

fn push_sample() {
    critical_section::with(|_| mps2::spend(1000));
}

/// Nests one critical section in another. Only the outer one masks interrupts, so only that is recorded.
fn erase_page() {
    critical_section::with(|_| {
        mps2::spend(99_000);
        push_sample();
    });
}

#[interrupt]
fn TIMER0() {
    let _interrupt = tracecore::interrupt!("TIMER0");
    Timer::TIMER0.acknowledge();
}
