//! The same on each chip: two tasks that deadlock, a healthy pair beside them, and a drain that polls a UART.

use embassy_executor::Spawner;
use embassy_time::{Duration, Ticker, Timer, with_timeout};
use tracecore::embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex as Raw;
use tracecore::embassy_sync::channel::Channel;
use tracecore::embassy_sync::mutex::Mutex;
use tracecore::embassy_sync::signal::Signal;
use tracecore::embedded_io::{Write, WriteReady};
use tracecore::{Drain, Progress};

static BUS: Mutex<Raw, u32> = Mutex::new(0);
static FLASH: Mutex<Raw, u32> = Mutex::new(0);
static UPDATE: Signal<Raw, ()> = Signal::new();
static SAMPLES: Channel<Raw, u32, 2> = Channel::new();

/// Makes three samples each 10 ms, 30 times. The update comes with the tenth round.
pub async fn run(spawner: Spawner, mut uart: impl Write + WriteReady) -> ! {
    let mut drain = Drain::take().unwrap();
    spawner.spawn(logger().unwrap());
    spawner.spawn(updater().unwrap());
    spawner.spawn(display().unwrap());
    spawner.spawn(filter().unwrap());
    let mut ticker = Ticker::every(Duration::from_millis(10));
    for round in 1..=30 {
        ticker.next().await;
        for sample in 0..3 {
            SAMPLES.send(sample).await;
        }
        if round == 10 {
            UPDATE.signal(());
        }
        while let Ok(Progress::Sent | Progress::Blocked) = drain.poll(&mut uart) {}
    }
    Timer::after_millis(1).await;
    drain.flush(&mut uart).ok();
    // Dropping the UART would switch it off.
    core::future::pending().await
}

/// It holds the bus for all but a moment of each 7 ms.
#[embassy_executor::task]
async fn logger() {
    loop {
        let _bus = BUS.lock().await;
        Timer::after_millis(7).await;
        *FLASH.lock().await += 1;
    }
}

#[embassy_executor::task]
async fn updater() {
    UPDATE.wait().await;
    let _flash = FLASH.lock().await;
    *BUS.lock().await += 1;
}

/// A bystander. For 1 ms it and `updater` wake each other, since the mutex has room for one waker.
#[embassy_executor::task]
async fn display() {
    Timer::after_millis(155).await;
    with_timeout(Duration::from_millis(1), BUS.lock()).await.ok();
}

#[embassy_executor::task]
async fn filter() {
    loop {
        SAMPLES.receive().await;
    }
}
