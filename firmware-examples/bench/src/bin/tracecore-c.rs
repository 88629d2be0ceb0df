//! The cost of a span from C, and of tracing an interrupt through the vector table.
#![no_std]
#![no_main]

use bench::{Memory, mean, report};
use cortex_m::peripheral::NVIC;
use mps2::{Interrupt, interrupt};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 128 << 10 }

unsafe extern "C" {
    safe fn span_from_c();
    safe fn nothing_from_c();
}

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    let (mut drain, mut memory) = (tracecore::Drain::take().unwrap(), Memory::default());
    let mut measured = |metric, value| {
        let Ok(()) = drain.flush(&mut memory);
        memory.send(&mut mps2::Uart::open());
        report(metric, value);
    };
    measured(
        "record_span_edge_from_c",
        (mean(|_| span_from_c()) - mean(|_| nothing_from_c())) / 2.0,
    );

    mps2::enable(Interrupt::SOFTWARE0, 1);
    let untraced = mean(raise);
    tracecore::interrupts::trace_all().unwrap();
    measured("record_interrupt", mean(raise) - untraced);
    report("events", (4 * bench::CALLS) as f32);
    mps2::exit(0)
}

fn raise(_: u32) {
    NVIC::pend(Interrupt::SOFTWARE0);
    cortex_m::asm::isb();
}

#[interrupt]
fn SOFTWARE0() {}
