//! thumbv7em-none-eabi
#![no_std]

use cortex_m::asm::wfi;
use cortex_m::peripheral::{NVIC, SCB};
use cortex_m_rt::{ExceptionFrame, exception};
use embassy_time::{Duration, Timer, with_timeout};
use embedded_io::{Write, WriteReady};
use mps2::{CLOCK, Interrupt};
use tracecore::post_mortem::{self, Fault, PreviousRun};
use tracecore::sink::Staging;
use tracecore::{Drain, Progress, Schedule};

// README.md: fn on_timer

// docs/post-mortem.md: fn HardFault

pub fn next_boot<W: Write>(mut uart: W) -> Result<(), W::Error> {
    // docs/post-mortem.md: PreviousRun::find
    Ok(())
}

pub fn schedule() {
    // docs/recording.md: Schedule::record
}

pub fn rtt() {
    // docs/capture.md: Rtt::find
}

pub trait Fifo {
    fn fill_fifo(&mut self, bytes: &[u8]) -> usize;
}

pub fn staging(mut drain: Drain, mut uart: impl Fifo) {
    // docs/capture.md: Staging::new
}

pub async fn send_trace(mut drain: Drain, mut uart: impl embedded_io_async::Write) {
    // docs/capture.md: wait_for_records
}
