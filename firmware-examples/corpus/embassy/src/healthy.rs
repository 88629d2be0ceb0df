//! The systems that have no bug.

pub const SYSTEMS: &[crate::System] = &[
    ("async_control", async_control::start),
    ("async_pipeline", async_pipeline::start),
    ("async_shell", async_shell::start),
    ("async_retries", async_retries::start),
    ("async_shared_bus", async_shared_bus::start),
    ("async_connections", async_connections::start),
    ("async_cruncher", async_cruncher::start),
    ("async_advertising", async_advertising::start),
];

/// A control loop with a deadline preempts a user interface that draws without yielding.
mod async_control {
    use crate::inputs::{blink, every, sleep, work};
    use core::time::Duration;

    pub fn start(spawner: embassy_executor::Spawner) {
        crate::urgent_executor().spawn(control().unwrap());
        spawner.spawn(draw().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn control() {
        let mut ticker = every(5);
        loop {
            ticker.next().await;
            let _cycle = tracecore::rtos::cycle(Duration::from_millis(5));
            work(500, 650);
        }
    }

    #[embassy_executor::task]
    async fn draw() {
        loop {
            work(5000, 9000);
            sleep(30, 35).await;
        }
    }
}

/// Readings come by DMA, and go through a channel to a task that stores them in batches.
mod async_pipeline {
    use crate::Channel;
    use crate::inputs::{between, every, sleep, transfer, work};

    static READINGS: Channel<u32, 8> = Channel::new();

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(sample().unwrap());
        spawner.spawn(store().unwrap());
    }

    #[embassy_executor::task]
    async fn sample() {
        let mut ticker = every(10);
        loop {
            ticker.next().await;
            transfer(700, 900).await;
            work(100, 160);
            READINGS.send(between(0, 4095)).await;
        }
    }

    #[embassy_executor::task]
    async fn store() {
        loop {
            for _ in 0..16 {
                READINGS.receive().await;
                work(30, 50);
            }
            let _span = tracecore::span!("write page");
            sleep(8, 40).await;
        }
    }
}

/// A shell has its span open while it waits for a line, and its user pauses for long.
mod async_shell {
    use crate::inputs::{between, blink, transfer, work};

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(shell().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn shell() {
        loop {
            for _ in 0..between(5, 8) {
                line(10_000, 40_000).await;
            }
            line(800_000, 1_000_000).await;
        }
    }

    async fn line(least: u32, most: u32) {
        let _span = tracecore::span!("line");
        transfer(least, most).await;
        work(300, 3000);
    }
}

/// A radio waits for each acknowledgement with a time limit, and backs off when none comes.
mod async_retries {
    use crate::inputs::{DEVICE, blink, one_in, sleep, start_transfer, work};
    use embassy_time::{Duration, with_timeout};

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(uplink().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn uplink() {
        loop {
            sleep(30, 50).await;
            let _span = tracecore::span!("deliver");
            for pause in [10, 20, 40, 80, 160] {
                work(400, 600);
                if !one_in(4) {
                    start_transfer(3000, 9000);
                }
                if with_timeout(Duration::from_millis(15), DEVICE.wait()).await.is_ok() {
                    break;
                }
                sleep(pause, pause + 5).await;
            }
        }
    }
}

/// Three drivers share an SPI bus, and hold its mutex across their transfers.
mod async_shared_bus {
    use crate::Mutex;
    use crate::inputs::{every, transfer, work};

    static BUS: Mutex = Mutex::new(());

    pub fn start(spawner: embassy_executor::Spawner) {
        for period in [10, 27, 95] {
            spawner.spawn(driver(period).unwrap());
        }
    }

    #[embassy_executor::task(pool_size = 3)]
    async fn driver(period: u64) {
        let mut ticker = every(period);
        loop {
            ticker.next().await;
            let _bus = BUS.lock().await;
            let _span = tracecore::span!("transaction");
            transfer(400, 2000).await;
            work(100, 250);
        }
    }
}

/// Each connection gets a task from a pool, and is refused when the pool has none left.
mod async_connections {
    use crate::inputs::{between, sleep, work};
    use embassy_executor::Spawner;

    pub fn start(spawner: Spawner) {
        spawner.spawn(listen(spawner).unwrap());
    }

    #[embassy_executor::task]
    async fn listen(spawner: Spawner) {
        loop {
            sleep(10, 60).await;
            if let Ok(task) = connection() {
                spawner.spawn(task);
            }
        }
    }

    #[embassy_executor::task(pool_size = 3)]
    async fn connection() {
        for _ in 0..between(1, 5) {
            sleep(5, 40).await;
            let _span = tracecore::span!("serve");
            work(600, 1800);
        }
    }
}

/// A long computation yields after each step, so the executor is never idle and all tasks run.
mod async_cruncher {
    use crate::inputs::{blink, work};

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(classify().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn classify() {
        loop {
            let _span = tracecore::span!("inference");
            for _ in 0..40 {
                work(1500, 2500);
                embassy_futures::yield_now().await;
            }
        }
    }
}

/// A beacon advertises until it is paired with, and then only keeps the connection up.
mod async_advertising {
    use crate::Signal;
    use crate::inputs::{every, sleep, transfer, work};
    use embassy_futures::select::select;

    static PAIRED: Signal = Signal::new();

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(advertise().unwrap());
        spawner.spawn(link().unwrap());
    }

    #[embassy_executor::task]
    async fn advertise() {
        let broadcast = async {
            loop {
                work(200, 260);
                sleep(20, 30).await;
            }
        };
        select(broadcast, PAIRED.wait()).await;
    }

    #[embassy_executor::task]
    async fn link() {
        sleep(700, 900).await;
        PAIRED.signal(());
        tracecore::instant!("exchange keys");
        work(55_000, 60_000);
        let mut ticker = every(45);
        loop {
            ticker.next().await;
            transfer(500, 1500).await;
            work(150, 400);
        }
    }
}
