//! Traces SPI buses and devices. Each span carries the number of bytes that were clocked.

use super::{Traced, forward};
use embedded_hal::spi::{Error, ErrorKind, ErrorType, Operation};

impl<T: ErrorType> ErrorType for Traced<T> {
    type Error = T::Error;
}

forward! {
    spi::SpiBus<Word: Copy>;
    fn read(words: &mut [Word]) => size_of_val(words), None;
    fn write(words: &[Word]) => size_of_val(words), None;
    fn transfer(read: &mut [Word], write: &[Word]) => longer(read, write), None;
    fn transfer_in_place(words: &mut [Word]) => size_of_val(words), None;
    fn flush() => 0, None;
}

forward! {
    spi::SpiDevice<Word: Copy>;
    fn transaction(operations: &mut [Operation<'_, Word>]) => length(operations), None;
    fn read(words: &mut [Word]) => size_of_val(words), None;
    fn write(words: &[Word]) => size_of_val(words), None;
    fn transfer(read: &mut [Word], write: &[Word]) => longer(read, write), None;
    fn transfer_in_place(words: &mut [Word]) => size_of_val(words), None;
}

fn longer<Word>(read: &[Word], write: &[Word]) -> usize {
    size_of_val(read).max(size_of_val(write))
}

fn length<Word>(operations: &[Operation<Word>]) -> usize {
    let length = |operation: &Operation<Word>| match operation {
        Operation::Read(words) | Operation::TransferInPlace(words) => size_of_val(*words),
        Operation::Write(words) => size_of_val(*words),
        Operation::Transfer(read, write) => longer(read, write),
        Operation::DelayNs(_) => 0,
    };
    operations.iter().map(length).sum()
}

fn describe(error: &impl Error) -> &'static str {
    match error.kind() {
        ErrorKind::Overrun => "overrun",
        ErrorKind::ModeFault => "mode fault",
        ErrorKind::FrameFormat => "frame format",
        ErrorKind::ChipSelectFault => "chip select fault",
        _ => "other",
    }
}
