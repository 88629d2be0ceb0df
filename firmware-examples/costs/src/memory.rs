//! A sink that costs only a copy.

use core::convert::Infallible;
use embedded_io::{ErrorType, Write, WriteReady};

/// Where framed bytes end up: in RAM, with no transport.
pub struct Memory {
    bytes: [u8; 64 << 10],
    length: usize,
}

impl Memory {
    /// Passes the bytes on to the host, which checks that they hold every event. Returns their number.
    pub fn send(&mut self, link: &mut impl Write) -> usize {
        link.write_all(&self.bytes[..self.length]).unwrap();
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
