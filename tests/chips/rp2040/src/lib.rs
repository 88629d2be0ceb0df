//! The HAL's UARTs have what the drain needs.
#![no_std]

use embassy_rp::uart::{Async, Blocking, UartTx};
use tracecore::sink::Uart;
use tracecore::{Drain, post_mortem::dump};

/// Every way in which a trace goes out.
pub fn send(mut drain: Drain, blocking: UartTx<'_, Blocking>, asynchronous: UartTx<'_, Async>) {
    let (mut blocking, mut asynchronous) = (Uart::new(blocking), Uart::new(asynchronous));
    drain.poll(&mut blocking).ok();
    drain.flush(&mut blocking).ok();
    dump(&mut blocking).ok();
    drain.poll(&mut asynchronous).ok();
    drain.flush(&mut asynchronous).ok();
    dump(&mut asynchronous).ok();
}
