//! Measures a recorder in instructions: the mean over a loop of calls, less the empty loop.
//!
//! Each result is a line `metric value` on the UART.
#![no_std]

use core::convert::Infallible;
use embedded_io::{ErrorType, Write, WriteReady};
use mps2::Uart;
use tracecore::clock::Clock;

/// When an instruction takes a nanosecond.
pub const INSTRUCTIONS_PER_TICK: u32 = 1_000_000_000 / mps2::HZ;
/// How often each loop runs. Rounding to a tick then errs by at most 0.02 instructions.
pub const CALLS: u32 = 4000;

/// The instructions that `work` takes, rounded to a tick.
#[inline(always)]
pub fn instructions(work: impl FnOnce()) -> u32 {
    let before = mps2::CLOCK.read() as u32;
    work();
    before.wrapping_sub(mps2::CLOCK.read() as u32) * INSTRUCTIONS_PER_TICK
}

/// The mean instructions of one `call`, which gets the loop's counter.
pub fn mean(call: impl Fn(u32)) -> f32 {
    let now = || !mps2::CLOCK.read() as u32;
    costs::Stopwatch { now, per_tick: INSTRUCTIONS_PER_TICK as f32, calls: CALLS }.mean(call)
}

/// Waits so that events come about 1,000 ticks apart.
pub fn pause() {
    mps2::spend(1000 * INSTRUCTIONS_PER_TICK);
}

pub fn report(metric: &str, value: f32) {
    costs::report(&mut Uart::open(), metric, value);
}

/// Where framed bytes end up: in RAM, with no transport.
pub struct Memory {
    bytes: [u8; 64 << 10],
    length: usize,
}

impl Memory {
    /// Passes the bytes on to the host, which checks that they hold every event. Returns their number.
    pub fn send(&mut self) -> usize {
        let Ok(()) = Uart::open().write_all(&self.bytes[..self.length]);
        core::mem::take(&mut self.length)
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self { bytes: [0; 64 << 10], length: 0 }
    }
}

impl ErrorType for Memory {
    type Error = Infallible;
}

impl WriteReady for Memory {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok(true)
    }
}

impl Write for Memory {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        self.bytes[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
