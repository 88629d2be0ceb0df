//! The STM32L072's recipe with a drain to a UART, for the flash that this takes.
#![no_std]
#![no_main]

use embassy_executor::Spawner;
use embassy_stm32::usart::UartTx;
use embassy_time::{Duration, Ticker};
use tracecore::embedded_io::Write;
use tracecore::{Drain, Progress};
use {defmt_rtt as _, panic_probe as _};

tracecore::recorder! { clock: tracecore::clock::EmbassyTime, bytes: 8192 }

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let chip = embassy_stm32::init(Default::default());
    let Ok(mut uart) = UartTx::new_blocking(chip.USART2, chip.PA2, Default::default()) else {
        return;
    };
    // This keeps the UART's code in the untraced build too.
    let _ = uart.write(b"boot\n");
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    let Some(mut drain) = Drain::take() else { return };
    let mut ticker = Ticker::every(Duration::from_millis(10));
    for step in 0u32.. {
        ticker.next().await;
        let span = tracecore::span!("step", step);
        defmt::info!("step {}", step);
        drop(span);
        while let Ok(Progress::Sent) = drain.send(&mut uart) {}
    }
}
