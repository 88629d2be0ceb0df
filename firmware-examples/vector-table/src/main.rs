//! Handlers that know nothing of tracing: first all are traced, and then a chosen one.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use cortex_m::peripheral::{NVIC, SCB};
use cortex_m_rt::exception;
use mps2::{Interrupt, Uart, interrupt};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

/// What the handlers that depend on their entry frame found in `lr`.
static EXCEPTION_RETURN: AtomicU32 = AtomicU32::new(0);

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    mps2::enable(Interrupt::SOFTWARE0, 2);
    mps2::enable(Interrupt::SOFTWARE1, 1);
    raise_each();

    tracecore::interrupts::trace_only(&[Interrupt::SOFTWARE1 as i16]).unwrap();
    raise_each();

    let mut drain = tracecore::Drain::take().unwrap();
    let Ok(()) = drain.flush(&mut Uart::open());
    mps2::exit(0)
}

fn raise_each() {
    NVIC::pend(Interrupt::SOFTWARE0);
    SCB::set_pendst();
    EXCEPTION_RETURN.store(0, Relaxed);
    SCB::set_pendsv();
    cortex_m::asm::isb();
    assert_eq!(EXCEPTION_RETURN.load(Relaxed), 0xFFFF_FFF9, "PendSV was not entered by the core");
}

#[interrupt]
fn SOFTWARE0() {
    mps2::spend(20_000);
    NVIC::pend(Interrupt::SOFTWARE1);
    cortex_m::asm::isb();
}

#[interrupt]
fn SOFTWARE1() {
    mps2::spend(40_000);
}

#[exception]
fn SysTick() {
    mps2::spend(10_000);
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn PendSV() {
    core::arch::naked_asm!("ldr r0, ={}", "str lr, [r0]", "bx lr", sym EXCEPTION_RETURN)
}
