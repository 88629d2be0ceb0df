//! The first UART of either board, for sending.

use core::convert::Infallible;
use core::fmt::Arguments;
use embedded_io::{ErrorType, Write, WriteReady};

const NS16550: *mut u8 = 0x1000_0000 as _;
const SIFIVE: *mut u32 = 0x1001_0000 as _;

#[derive(Clone, Copy)]
pub enum Uart {
    Virt,
    SifiveU,
}

impl Uart {
    /// The UART of the board that `tree` describes.
    ///
    /// # Safety
    ///
    /// `tree` is the device tree that QEMU made.
    pub unsafe fn find(tree: *const u8) -> Self {
        // SAFETY: a tree's second word is its length.
        let tree = unsafe {
            core::slice::from_raw_parts(
                tree,
                u32::from_be(tree.cast::<u32>().add(1).read()) as usize,
            )
        };
        if tree.windows(12).any(|text| text == b"sifive,uart0") {
            Self::SifiveU
        } else {
            Self::Virt
        }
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
        // SAFETY: the status register of this board's UART.
        Ok(unsafe {
            match self {
                Self::Virt => NS16550.add(5).read_volatile() & 0x20 != 0,
                Self::SifiveU => SIFIVE.read_volatile() >> 31 == 0,
            }
        })
    }
}

impl Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        let Some(&byte) = bytes.first() else { return Ok(0) };
        self.flush()?;
        // SAFETY: the data register of this board's UART.
        unsafe {
            match self {
                Self::Virt => NS16550.write_volatile(byte),
                Self::SifiveU => SIFIVE.write_volatile(byte.into()),
            }
        }
        Ok(1)
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        while !self.write_ready()? {}
        Ok(())
    }
}
