//! A driver for the PL022, with its output wired to its input.

use embedded_hal::spi::{Error, ErrorKind, ErrorType, SpiBus};
use mps2::Register;

// SAFETY: these are the registers of the first PL022, which has no access to memory.
const REGISTERS: [Register; 4] = unsafe {
    [
        Register::at(0x4002_0000),
        Register::at(0x4002_0004),
        Register::at(0x4002_0008),
        Register::at(0x4002_000C),
    ]
};
const FORMAT: Register = REGISTERS[0];
const CONTROL: Register = REGISTERS[1];
const DATA: Register = REGISTERS[2];
const STATUS: Register = REGISTERS[3];

pub struct Pl022(());

/// Nothing came back for `word`.
#[derive(Debug, PartialEq)]
pub struct Silent {
    pub word: u8,
}

impl Pl022 {
    pub fn in_loopback() -> Self {
        FORMAT.write(7);
        CONTROL.write(0b11);
        Self(())
    }

    pub fn disable(&mut self) {
        CONTROL.write(0);
    }

    fn exchange(&mut self, word: u8) -> Result<u8, Silent> {
        DATA.write(word.into());
        // QEMU takes no time, so this stands for a word at 8 MHz.
        mps2::spend(1000);
        if STATUS.read() & 0b100 == 0 { Err(Silent { word }) } else { Ok(DATA.read() as u8) }
    }
}

impl Error for Silent {
    fn kind(&self) -> ErrorKind {
        ErrorKind::ModeFault
    }
}

impl ErrorType for Pl022 {
    type Error = Silent;
}

impl SpiBus for Pl022 {
    fn transfer(&mut self, read: &mut [u8], write: &[u8]) -> Result<(), Silent> {
        for index in 0..read.len().max(write.len()) {
            let word = self.exchange(write.get(index).copied().unwrap_or(0))?;
            read.get_mut(index).into_iter().for_each(|place| *place = word);
        }
        Ok(())
    }

    fn read(&mut self, words: &mut [u8]) -> Result<(), Silent> {
        self.transfer(words, &[])
    }

    fn write(&mut self, words: &[u8]) -> Result<(), Silent> {
        self.transfer(&mut [], words)
    }

    fn transfer_in_place(&mut self, words: &mut [u8]) -> Result<(), Silent> {
        words.iter_mut().try_for_each(|word| self.exchange(*word).map(|answer| *word = answer))
    }

    fn flush(&mut self) -> Result<(), Silent> {
        Ok(())
    }
}

/// Each call yields once, as one that waits for DMA does.
macro_rules! yielding {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        async fn $method(&mut self, $($argument: $type),*) -> Result<(), Silent> {
            embassy_futures::yield_now().await;
            SpiBus::$method(self, $($argument),*)
        }
    )*};
}

impl embedded_hal_async::spi::SpiBus for Pl022 {
    yielding! {
        transfer(read: &mut [u8], write: &[u8]);
        read(words: &mut [u8]);
        write(words: &[u8]);
        transfer_in_place(words: &mut [u8]);
        flush();
    }
}
