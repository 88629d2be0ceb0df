//! Embassy, with a task that starves another. An instruction takes 16 ns.
//!
//! Each millisecond `control` spends 0.1 ms, in an interrupt executor. Every tenth, `hog` spends
//! 3 ms without yielding, and a millisecond into that `victim` is woken to spend 0.5 ms.
//! That is 10%, 30% and 5%. The victim waits for the hog's other 2.1 ms, and for three of `control`.
#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use embassy_executor::{InterruptExecutor, Spawner};
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use mps2::{Interrupt, Timer, Uart, interrupt};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 8192 }

const INSTRUCTIONS_PER_MS: u32 = 62_500;
const PERIODS: u32 = 40;

type Wake = Signal<CriticalSectionRawMutex, ()>;
static CONTROL: Wake = Signal::new();
static HOG: Wake = Signal::new();
static VICTIM: Wake = Signal::new();
static SEND: Wake = Signal::new();
static URGENT: InterruptExecutor = InterruptExecutor::new();

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    mps2::start_clock();
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    spawner.spawn(send_trace(Uart::open()).unwrap());

    spawner.spawn(hog().unwrap());
    spawner.spawn(victim().unwrap());
    mps2::enable(Interrupt::SOFTWARE0, 2);
    URGENT.start(Interrupt::SOFTWARE0).spawn(control().unwrap());
    mps2::enable(Interrupt::TIMER0, 1);
    Timer::TIMER0.start(mps2::HZ / 1000);
}

#[embassy_executor::task]
async fn send_trace(mut uart: Uart) {
    let mut drain = tracecore::Drain::take().unwrap();
    for _ in 0..PERIODS {
        SEND.wait().await;
        while drain.send(&mut uart) == Ok(tracecore::Progress::Sent) {}
    }
    Timer::TIMER0.stop();
    let Ok(()) = drain.flush(&mut uart);
    mps2::exit(0)
}

#[embassy_executor::task]
async fn control() {
    loop {
        CONTROL.wait().await;
        mps2::spend(INSTRUCTIONS_PER_MS / 10);
    }
}

#[embassy_executor::task]
async fn hog() {
    loop {
        HOG.wait().await;
        mps2::spend(3 * INSTRUCTIONS_PER_MS);
    }
}

#[embassy_executor::task]
async fn victim() {
    loop {
        let _span = tracecore::span!("request");
        VICTIM.wait().await;
        mps2::spend(INSTRUCTIONS_PER_MS / 2);
    }
}

#[interrupt]
fn TIMER0() {
    static MILLISECONDS: AtomicU32 = AtomicU32::new(0);
    Timer::TIMER0.acknowledge();
    CONTROL.signal(());
    match MILLISECONDS.fetch_add(1, Relaxed) % 10 {
        0 => HOG.signal(()),
        1 => VICTIM.signal(()),
        8 => SEND.signal(()),
        _ => {}
    }
}

#[interrupt]
fn SOFTWARE0() {
    // SAFETY: this is the interrupt that the executor was started on.
    unsafe { URGENT.on_interrupt() }
}
