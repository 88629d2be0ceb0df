//! `defmt` messages from a thread and from nested interrupts. Each level is preempted by the
//! next in the very middle of its message, and the innermost handler is not even traced.
#![no_std]
#![no_main]

use cortex_m::peripheral::NVIC;
use mps2::{Interrupt, Uart, interrupt};
use tracecore::span;

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

/// Formatting it raises the interrupt.
struct Raise(Interrupt);

impl defmt::Format for Raise {
    fn format(&self, formatter: defmt::Formatter) {
        NVIC::pend(self.0);
        cortex_m::asm::isb();
        defmt::write!(formatter, "interrupt {=u8}", self.0 as u8);
    }
}

/// Formatting it takes the logger a second time, for no message.
struct Flushing(u64);

impl defmt::Format for Flushing {
    fn format(&self, formatter: defmt::Formatter) {
        defmt::flush();
        defmt::write!(formatter, "{=u64:#x}", self.0);
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut uart = Uart::open();
    mps2::start_clock();
    tracecore::start();
    let mut drain = tracecore::Drain::take().unwrap();
    mps2::enable(Interrupt::SOFTWARE0, 3);
    mps2::enable(Interrupt::SOFTWARE1, 2);
    mps2::enable(Interrupt::TIMER0, 1);

    for round in 0..20u32 {
        let _span = span!("round");
        defmt::info!(
            "round {} raises {} and goes on to {}",
            round,
            Raise(Interrupt::SOFTWARE0),
            round + 1
        );
        let Ok(_) = drain.poll(&mut uart);
    }
    defmt::println!("too long: {=[u8]}", [7; 200]);
    defmt::flush();
    for task in [0x8000_0000, 0x1_0000_0001] {
        tracecore::task_switch(task);
        defmt::println!("in task {}", Flushing(task));
    }
    let Ok(()) = drain.flush(&mut uart);
    mps2::exit(0)
}

#[interrupt]
fn SOFTWARE0() {
    let _interrupt = tracecore::interrupt!("outer");
    let _span = span!("handling");
    defmt::warn!("outer raises {} at {=f32} V", Raise(Interrupt::SOFTWARE1), 3.3);
}

#[interrupt]
fn SOFTWARE1() {
    let _interrupt = tracecore::interrupt!("inner");
    defmt::error!("inner raises {}, {=str}", Raise(Interrupt::TIMER0), "unbroken");
}

#[interrupt]
fn TIMER0() {
    defmt::info!("not traced");
}
