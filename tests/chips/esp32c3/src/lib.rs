//! The HAL's UARTs have what the drain needs, as they are.
#![no_std]

use esp_hal::uart::UartTx;
use esp_hal::{Async, Blocking};
use tracecore::{Drain, post_mortem::dump};

/// Every way in which a trace goes out.
pub fn send(
    mut drain: Drain,
    mut blocking: UartTx<'_, Blocking>,
    mut asynchronous: UartTx<'_, Async>,
) {
    drain.poll(&mut blocking).ok();
    drain.flush(&mut blocking).ok();
    dump(&mut blocking).ok();
    drain.poll(&mut asynchronous).ok();
    drain.flush(&mut asynchronous).ok();
    dump(&mut asynchronous).ok();
}
