//! Stands in for the world outside: numbers that the seed decides, work, and one device.

use crate::Signal;
use crate::time_driver::TICKS_PER_MICROSECOND;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use embassy_time::{Duration, Instant, Ticker, Timer};
use mps2::interrupt;

/// The device's interrupt signals this.
pub static DEVICE: Signal = Signal::new();

/// A number from `least` to `most`, which is included.
pub fn between(least: u32, most: u32) -> u32 {
    static STEPS: AtomicU32 = AtomicU32::new(0);
    let bits = STEPS.fetch_add(0x9E37_79B9, Relaxed).wrapping_add(mps2::jumper());
    let bits = (bits ^ bits >> 16).wrapping_mul(0x85EB_CA6B);
    let bits = (bits ^ bits >> 13).wrapping_mul(0xC2B2_AE35);
    least + (bits ^ bits >> 16) % (most - least + 1)
}

pub fn one_in(count: u32) -> bool {
    between(1, count) == 1
}

pub fn is_after(milliseconds: u64) -> bool {
    Instant::now().as_millis() >= milliseconds
}

/// Computes for a time between these two, in microseconds.
#[inline(never)]
pub fn work(least: u32, most: u32) {
    // A round is 8 instructions of 128 ns each. Most are `nop`, which costs the emulator nothing.
    // SAFETY: it only counts down a register.
    unsafe {
        core::arch::asm!(
            "2:", ".rept 6", "nop", ".endr", "subs {0}, #1", "bgt 2b",
            inout(reg) between(least, most) => _,
            options(nomem, nostack),
        );
    }
}

/// Sleeps for a time between these two, in milliseconds.
pub async fn sleep(least: u32, most: u32) {
    Timer::after_micros(between(least * 1000, most * 1000).into()).await;
}

pub fn every(milliseconds: u64) -> Ticker {
    Ticker::every(Duration::from_millis(milliseconds))
}

/// Has the device interrupt once, after a time between these two, in microseconds.
pub fn start_transfer(least: u32, most: u32) {
    DEVICE.reset();
    mps2::Timer::TIMER0.start(between(least, most) * TICKS_PER_MICROSECOND);
}

/// Starts a transfer, and waits for its interrupt.
pub async fn transfer(least: u32, most: u32) {
    start_transfer(least, most);
    DEVICE.wait().await;
}

#[interrupt]
fn TIMER0() {
    mps2::Timer::TIMER0.stop();
    DEVICE.signal(());
}

/// The light that most firmware blinks beside its real work.
#[embassy_executor::task]
pub async fn blink() {
    let mut ticker = every(50);
    loop {
        ticker.next().await;
        work(15, 25);
    }
}
