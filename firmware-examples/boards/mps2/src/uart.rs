//! The first UART, for sending.

use crate::Register;
use core::convert::Infallible;
use core::fmt::Arguments;
use embedded_io::{ErrorType, Write, WriteReady};

const DATA: Register = Register(0x4000_4000);
const STATE: Register = Register(0x4000_4004);
const CONTROL: Register = Register(0x4000_4008);
const INTERRUPTS: Register = Register(0x4000_400C);
const DIVIDER: Register = Register(0x4000_4010);

pub struct Uart(());

impl Uart {
    pub fn open() -> Self {
        DIVIDER.write(16);
        CONTROL.write(1);
        Self(())
    }

    /// Raises `UART0_TX` each time that a byte has gone.
    pub fn interrupt_when_sent(self) {
        CONTROL.write(0b101);
    }

    /// For the handler of `UART0_TX`, which this acknowledges.
    pub fn resume() -> Self {
        INTERRUPTS.write(1);
        Self(())
    }

    /// Console text may share the line with a trace.
    pub fn print(&mut self, line: Arguments) {
        let _ = writeln!(self, "{line}");
    }
}

impl ErrorType for Uart {
    type Error = Infallible;
}

impl WriteReady for Uart {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok(STATE.read() & 1 == 0)
    }
}

impl Write for Uart {
    /// It holds one byte, so each write is a partial one.
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        let Some(&byte) = bytes.first() else { return Ok(0) };
        self.flush()?;
        DATA.write(byte.into());
        Ok(1)
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        while !self.write_ready()? {}
        Ok(())
    }
}
