//! The systems that have one bug each.

pub const SYSTEMS: &[crate::System] = &[
    ("async_busy_wait", async_busy_wait::start),
    ("async_blocking_delay", async_blocking_delay::start),
    ("async_lost_signal", async_lost_signal::start),
    ("async_deadlock", async_deadlock::start),
    ("async_urgent_polling", async_urgent_polling::start),
    ("async_overrun", async_overrun::start),
    ("async_panic", async_panic::start),
];

/// A driver polls a busy flag without yielding, and one day the flag stays set.
mod async_busy_wait {
    use crate::inputs::{blink, is_after, sleep, work};

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(e_paper().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn e_paper() {
        loop {
            sleep(30, 50).await;
            work(400, 600);
            while is_after(1100) {
                work(200, 200);
            }
        }
    }
}

/// A sensor's driver uses a blocking delay, which keeps a fast loop from its executor.
mod async_blocking_delay {
    use crate::inputs::{every, sleep, work};

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(humidity().unwrap());
        spawner.spawn(dimmer().unwrap());
    }

    #[embassy_executor::task]
    async fn humidity() {
        loop {
            sleep(500, 600).await;
            work(250_000, 250_000);
        }
    }

    #[embassy_executor::task]
    async fn dimmer() {
        let mut ticker = every(5);
        loop {
            ticker.next().await;
            work(80, 120);
        }
    }
}

/// A server's error path sends no reply, so its client waits for a signal that never comes.
mod async_lost_signal {
    use crate::inputs::{blink, is_after, sleep, work};
    use crate::{Channel, Signal};

    static REQUESTS: Channel<(), 2> = Channel::new();
    static REPLY: Signal = Signal::new();

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(modem().unwrap());
        spawner.spawn(cloud().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn modem() {
        loop {
            REQUESTS.receive().await;
            sleep(3, 10).await;
            let has_failed = is_after(900);
            if !has_failed {
                REPLY.signal(());
            }
        }
    }

    #[embassy_executor::task]
    async fn cloud() {
        loop {
            sleep(15, 25).await;
            let _span = tracecore::span!("at command");
            work(150, 250);
            REQUESTS.send(()).await;
            REPLY.wait().await;
        }
    }
}

/// A backup takes two async mutexes in the opposite order from the recorder.
mod async_deadlock {
    use crate::Mutex;
    use crate::inputs::{blink, sleep, work};

    static BUS: Mutex = Mutex::new(());
    static INDEX: Mutex = Mutex::new(());

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(recorder().unwrap());
        spawner.spawn(backup().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn recorder() {
        loop {
            sleep(18, 22).await;
            let _bus = BUS.lock().await;
            let _index = INDEX.lock().await;
            work(300, 500);
        }
    }

    #[embassy_executor::task]
    async fn backup() {
        sleep(1000, 1050).await;
        let _index = INDEX.lock().await;
        sleep(30, 40).await;
        let _bus = BUS.lock().await;
        work(2000, 3000);
    }
}

/// A task polls by yielding in the urgent executor, so the thread executor never runs again.
mod async_urgent_polling {
    use crate::inputs::{blink, is_after, sleep, work};

    pub fn start(spawner: embassy_executor::Spawner) {
        crate::urgent_executor().spawn(homing().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn homing() {
        loop {
            sleep(20, 30).await;
            work(200, 300);
            while is_after(1400) {
                work(300, 400);
                embassy_futures::yield_now().await;
            }
        }
    }
}

/// A loop saves its state to flash in mid-cycle, and then misses its deadline.
mod async_overrun {
    use crate::inputs::{blink, every, is_after, one_in, sleep, work};
    use core::time::Duration;

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(heater().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn heater() {
        let mut ticker = every(10);
        loop {
            ticker.next().await;
            let _cycle = tracecore::rtos::cycle(Duration::from_millis(10));
            work(600, 800);
            if is_after(700) && one_in(20) {
                sleep(20, 30).await;
            }
        }
    }
}

/// A packet's length byte is trusted, and a corrupt one is beyond the buffer.
mod async_panic {
    use crate::inputs::{between, blink, is_after, transfer, work};

    pub fn start(spawner: embassy_executor::Spawner) {
        spawner.spawn(receiver().unwrap());
        spawner.spawn(blink().unwrap());
    }

    #[embassy_executor::task]
    async fn receiver() {
        let buffer = [0u8; 64];
        loop {
            transfer(10_000, 40_000).await;
            let length = between(8, if is_after(1300) { 255 } else { 64 });
            core::hint::black_box(&buffer[..length as usize]);
            work(200, 600);
        }
    }
}
