//! A driver for the board's two-wire controller, which leaves each edge to software.

use embedded_hal::i2c::{Error, ErrorKind, ErrorType, I2c, NoAcknowledgeSource, Operation};
use mps2::Register;

// SAFETY: these only set, clear and read the two lines.
const RAISE: Register = unsafe { Register::at(0x4002_A000) };
// SAFETY: as above.
const LOWER: Register = unsafe { Register::at(0x4002_A004) };
const CLOCK: u32 = 1;
const DATA: u32 = 2;

pub struct TwoWire(());

/// Nobody acknowledged this byte of a transfer. The address is byte 0.
#[derive(Debug, PartialEq)]
pub struct NoAnswer {
    pub byte: usize,
}

impl TwoWire {
    pub fn new() -> Self {
        RAISE.write(CLOCK | DATA);
        Self(())
    }

    fn run(&mut self, address: u8, operations: &mut [Operation]) -> Result<(), NoAnswer> {
        let is_read = |operation: &Operation| matches!(operation, Operation::Read(_));
        for alike in operations.chunk_by_mut(|a, b| is_read(a) == is_read(b)) {
            condition([RAISE, LOWER]);
            send(address << 1 | u8::from(is_read(&alike[0])), 0)?;
            let last = alike.len() - 1;
            for (position, operation) in alike.iter_mut().enumerate() {
                match operation {
                    Operation::Write(bytes) => {
                        bytes.iter().zip(1..).try_for_each(|(&byte, index)| send(byte, index))?
                    }
                    Operation::Read(bytes) => {
                        for index in 0..bytes.len() {
                            bytes[index] =
                                (0..8).fold(0, |byte, _| byte << 1 | u8::from(bit(true)));
                            bit(position == last && index + 1 == bytes.len());
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// A start or a stop: the data line changes while the clock is high.
fn condition([before, after]: [Register; 2]) {
    LOWER.write(CLOCK);
    before.write(DATA);
    RAISE.write(CLOCK);
    after.write(DATA);
}

/// Clocks one bit out, at 1 MHz, and returns what the line held.
fn bit(is_high: bool) -> bool {
    LOWER.write(CLOCK);
    if is_high { RAISE } else { LOWER }.write(DATA);
    RAISE.write(CLOCK);
    mps2::spend(1000);
    RAISE.read() & DATA != 0
}

fn send(value: u8, byte: usize) -> Result<(), NoAnswer> {
    (0..8).rev().for_each(|place| _ = bit(value >> place & 1 == 1));
    if bit(true) { Err(NoAnswer { byte }) } else { Ok(()) }
}

impl Error for NoAnswer {
    fn kind(&self) -> ErrorKind {
        let source =
            if self.byte == 0 { NoAcknowledgeSource::Address } else { NoAcknowledgeSource::Data };
        ErrorKind::NoAcknowledge(source)
    }
}

impl ErrorType for TwoWire {
    type Error = NoAnswer;
}

impl I2c for TwoWire {
    fn transaction(&mut self, address: u8, operations: &mut [Operation]) -> Result<(), NoAnswer> {
        let result = self.run(address, operations);
        condition([LOWER, RAISE]);
        result
    }
}
