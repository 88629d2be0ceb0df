//! The documented task that sends the trace by a UART. For 0.3 s an interrupt comes at 1 kHz and
//! wakes no task, which would overflow the ring several times. Then the program has nothing to do.
#![no_std]
#![no_main]

use embassy_executor::Spawner;
use embassy_nrf::interrupt::InterruptExt;
use embassy_nrf::uarte::{self, UarteTx};
use embassy_nrf::{bind_interrupts, interrupt, peripherals};
use embassy_time::{Duration, Timer, with_timeout};
use nrf52840_variants::{CLOCK, advance_timer, start, start_timer};
use tracecore::Progress;

tracecore::recorder! { clock: CLOCK, bytes: 4096 }

bind_interrupts!(struct Interrupts { UARTE0 => uarte::InterruptHandler<peripherals::UARTE0>; });

const PERIOD_US: u32 = 1000;

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    let chip = start();
    let uart = UarteTx::new(chip.UARTE0, Interrupts, chip.P0_06, Default::default());
    spawner.spawn(send_trace(uart).unwrap());
    start_timer(PERIOD_US);
    Timer::after_micros(300_500).await;
    interrupt::TIMER0.disable();
}

#[embassy_executor::task]
async fn send_trace(mut uart: UarteTx<'static>) {
    let mut drain = tracecore::Drain::take().unwrap();
    loop {
        match drain.send_async(&mut uart).await {
            Ok(Progress::Sent) => {}
            Ok(Progress::Idle) => {
                let _ = with_timeout(Duration::from_secs(2), drain.wait_for_records()).await;
            }
            _ => Timer::after_millis(10).await,
        }
    }
}

#[interrupt]
fn TIMER0() {
    advance_timer(PERIOD_US);
}
