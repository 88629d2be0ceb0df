//! A sink for the UARTs of Embassy's HALs. It uses the blocking trait of `embedded-hal` 0.2, which is the only
//! blocking trait that they all implement.

use embedded_hal_02::blocking::serial;
use embedded_io::{ErrorKind, ErrorType, Write, WriteReady};

/// How many bytes one `poll` writes. They take 0.7 ms at 115,200 baud.
const BYTES_IN_A_POLL: usize = 8;

/// Lets a UART of `embassy-nrf`, `embassy-stm32` or `embassy-rp`, blocking or async, serve `poll`, `send`, `flush`
/// and `dump` (feature `uart`). Unless it is a buffered one, it needs no interrupt.
///
/// Such a UART cannot say whether it has room. So each `poll` waits for up to 8 bytes to go out, and then returns.
pub struct Uart<T> {
    uart: T,
    turn: Turn,
}

/// Limits each `Drain::poll` to one short write. `poll` calls `write_ready` before each write, and the other ways
/// to drain never do. So a write that follows `write_ready` is cut short, and the next `write_ready` answers false,
/// which ends that poll.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    NotAsked,
    Asked,
    /// The poll that is under way has had its bytes.
    Over,
}

impl<T> Uart<T> {
    /// `uart` is a whole UART, or its sending half.
    pub const fn new(uart: T) -> Self {
        Self { uart, turn: Turn::NotAsked }
    }

    /// Gives it back.
    pub fn into_inner(self) -> T {
        self.uart
    }
}

impl<T> ErrorType for Uart<T> {
    type Error = ErrorKind;
}

impl<T> WriteReady for Uart<T> {
    fn write_ready(&mut self) -> Result<bool, ErrorKind> {
        self.turn = if self.turn == Turn::Over { Turn::NotAsked } else { Turn::Asked };
        Ok(self.turn == Turn::Asked)
    }
}

impl<T: serial::Write<u8>> Write for Uart<T> {
    fn write(&mut self, mut bytes: &[u8]) -> Result<usize, ErrorKind> {
        if self.turn == Turn::Asked {
            bytes = bytes.get(..BYTES_IN_A_POLL).unwrap_or(bytes);
            self.turn = Turn::Over;
        }
        self.uart.bwrite_all(bytes).map(|()| bytes.len()).map_err(|_| ErrorKind::Other)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        self.uart.bflush().map_err(|_| ErrorKind::Other)
    }
}
