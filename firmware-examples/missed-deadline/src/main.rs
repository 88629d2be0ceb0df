//! A 1 kHz control loop that takes 0.4 ms, and misses its deadline once. An instruction takes 8 ns.
//!
//! A radio interrupts for 60 us in every seventh step. In step 317 it does so twelve times.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use mps2::{Interrupt, Timer, Uart, interrupt};
use tracecore::{Drain, span};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

const INSTRUCTIONS_PER_US: u32 = 125;
const STEPS: u32 = if cfg!(feature = "slower") { 700 } else { 500 };
const FILTER_US: u32 = if cfg!(feature = "slower") { 275 } else { 250 };
const BURST: u32 = if cfg!(feature = "healthy") { 1 } else { 12 };

static PACKETS_LEFT: AtomicU32 = AtomicU32::new(0);

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut uart = Uart::open();
    mps2::start_clock();
    tracecore::start();
    tracecore::measure_overhead!();
    let mut drain = Drain::take().unwrap();
    mps2::enable(Interrupt::DUALTIMER, 1);
    mps2::enable(Interrupt::TIMER0, 2);
    Timer::TIMER0.start(mps2::HZ / 1000);

    for step in 0..STEPS {
        // The radio is done by now, so only the timer wakes the core.
        tracecore::idle(cortex_m::asm::wfi);
        let packets = if step == 317 { BURST } else { u32::from(step % 7 == 0) };
        if packets > 0 {
            PACKETS_LEFT.store(packets, Relaxed);
            Timer::DUALTIMER.start(mps2::HZ / 1_000_000 * 70);
        }
        control(step);
        let Ok(_) = drain.poll(&mut uart);
    }
    Timer::TIMER0.stop();
    let Ok(()) = drain.flush(&mut uart);
    mps2::exit(0)
}

fn control(step: u32) {
    let _span = span!("control", step);
    read_sensors();
    filter();
    mps2::spend(50 * INSTRUCTIONS_PER_US);
}

#[tracecore::instrument]
fn read_sensors() {
    mps2::spend(100 * INSTRUCTIONS_PER_US);
}

#[tracecore::instrument]
fn filter() {
    mps2::spend(FILTER_US * INSTRUCTIONS_PER_US);
}

#[interrupt]
fn TIMER0() {
    let _interrupt = tracecore::interrupt!("TICK");
    Timer::TIMER0.acknowledge();
}

#[interrupt]
fn DUALTIMER() {
    let _interrupt = tracecore::interrupt!("RADIO");
    Timer::DUALTIMER.acknowledge();
    if PACKETS_LEFT.fetch_sub(1, Relaxed) == 1 {
        Timer::DUALTIMER.stop();
    }
    mps2::spend(60 * INSTRUCTIONS_PER_US);
}
