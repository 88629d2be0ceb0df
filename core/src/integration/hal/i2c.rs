//! Traces I2C buses. Each span carries the device's address, and the number of bytes written and read without it.

use super::{Traced, forward};
use embedded_hal::i2c::{AddressMode, Error, ErrorKind, ErrorType, NoAcknowledgeSource, Operation};

/// Seven bits or ten.
pub trait Address: AddressMode + Copy + Into<u16> {}

impl Address for u8 {}
impl Address for u16 {}

impl<T: ErrorType> ErrorType for Traced<T> {
    type Error = T::Error;
}

forward! {
    i2c::I2c<A: Address>;
    fn transaction(address: A, operations: &mut [Operation<'_>]) => length(operations), Some(address.into());
    fn read(address: A, read: &mut [u8]) => read.len(), Some(address.into());
    fn write(address: A, write: &[u8]) => write.len(), Some(address.into());
    fn write_read(address: A, write: &[u8], read: &mut [u8]) => write.len() + read.len(), Some(address.into());
}

fn length(operations: &[Operation]) -> usize {
    let length = |operation: &Operation| match operation {
        Operation::Read(bytes) => bytes.len(),
        Operation::Write(bytes) => bytes.len(),
    };
    operations.iter().map(length).sum()
}

fn describe(error: &impl Error) -> &'static str {
    match error.kind() {
        ErrorKind::Bus => "bus error",
        ErrorKind::ArbitrationLoss => "arbitration lost",
        ErrorKind::NoAcknowledge(NoAcknowledgeSource::Address) => "address not acknowledged",
        ErrorKind::NoAcknowledge(NoAcknowledgeSource::Data) => "data not acknowledged",
        ErrorKind::NoAcknowledge(NoAcknowledgeSource::Unknown) => "not acknowledged",
        ErrorKind::Overrun => "overrun",
        _ => "other",
    }
}
