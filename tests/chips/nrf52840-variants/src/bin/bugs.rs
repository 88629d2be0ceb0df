//! Three bugs that each leave a task parked for ever, beside a healthy loop and a timer.
//!
//! The tests find the line at which each task must be by the comment on it.
#![no_std]
#![no_main]

use core::future::poll_fn;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::task::Poll;
use embassy_executor::Spawner;
use embassy_nrf::interrupt;
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex as Raw;
use embassy_sync::mutex::{Mutex, MutexGuard};
use embassy_sync::signal::Signal;
use embassy_sync::waitqueue::AtomicWaker;
use nrf52840_variants::{CLOCK, advance_timer, start, start_timer, ticker};

tracecore::recorder! { clock: CLOCK, bytes: 16384, mode: overwrite }

/// The timer's interrupts come midway between two of the ticker's.
const FIRST_SAMPLE_US: u32 = 15_000;
const SAMPLE_US: u32 = 30_000;

static BUS: Mutex<Raw, u32> = Mutex::new(0);
static FLASH: Mutex<Raw, u32> = Mutex::new(0);
static CALIBRATED: Signal<Raw, u32> = Signal::new();
/// It has room for one waker, and two tasks use it.
static SAMPLE_WAKER: AtomicWaker = AtomicWaker::new();

/// The firmware's own counts of what has woken it.
#[unsafe(no_mangle)]
static SAMPLES: AtomicU32 = AtomicU32::new(0);
#[unsafe(no_mangle)]
static TICKS: AtomicU32 = AtomicU32::new(0);

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    start();
    start_timer(FIRST_SAMPLE_US);
    let mut ticker = ticker();
    spawner.spawn(logger().unwrap());
    spawner.spawn(updater().unwrap());
    spawner.spawn(sensor().unwrap());
    spawner.spawn(filter().unwrap());
    spawner.spawn(display().unwrap());
    [true, false].into_iter().for_each(|gives_back| spawner.spawn(tuner(gives_back).unwrap()));
    loop {
        ticker.next().await; // main
        TICKS.fetch_add(1, Relaxed);
    }
}

#[embassy_executor::task]
async fn logger() {
    let mut bus = MutexGuard::map(BUS.lock().await, |count| count);
    embassy_futures::yield_now().await;
    *bus += store().await;
}

async fn store() -> u32 {
    *FLASH.lock().await // logger
}

#[embassy_executor::task]
async fn updater() {
    let mut flash = FLASH.lock().await;
    embassy_futures::yield_now().await;
    *flash += *BUS.lock().await; // updater
}

#[embassy_executor::task]
async fn sensor() {
    loop {
        let offset = calibration().await;
        tracecore::counter!("offset", offset);
    }
}

async fn calibration() -> u32 {
    CALIBRATED.wait().await // sensor
}

#[embassy_executor::task]
async fn filter() {
    loop {
        next_sample().await; // filter
    }
}

/// It begins to wait after `filter` has, and so takes that task's place.
#[embassy_executor::task]
async fn display() {
    embassy_futures::yield_now().await;
    loop {
        next_sample().await; // display
    }
}

/// One of the two has dropped its guard, which still lies in its future.
#[embassy_executor::task(pool_size = 2)]
async fn tuner(gives_back: bool) {
    static GAIN: Mutex<Raw, u32> = Mutex::new(0);
    let mut gain = GAIN.lock().await;
    *gain += 1;
    if gives_back {
        drop(gain);
    }
    core::future::pending().await
}

fn next_sample() -> impl Future<Output = ()> {
    let seen = SAMPLES.load(Relaxed);
    poll_fn(move |context| {
        SAMPLE_WAKER.register(context.waker());
        if SAMPLES.load(Relaxed) == seen { Poll::Pending } else { Poll::Ready(()) }
    })
}

#[interrupt]
fn TIMER0() {
    advance_timer(SAMPLE_US);
    SAMPLES.fetch_add(1, Relaxed);
    SAMPLE_WAKER.wake();
}
