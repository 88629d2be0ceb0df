//! The fuzz targets of the input drivers: arbitrary bytes as a URI, as a gdb stub's replies, and as a target's RAM.

use super::gdb::Stub;
use super::memory::{Memory, Plan, Poller};
use super::{Target, Uri};
use crate::error::{Result, fail};
use std::io::{self, Read, Write};
use std::time::Duration;

/// Parses the input as a URI and checks its parameters, without opening anything.
pub(crate) fn uri(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let uri = Uri::parse((*text).as_ref());
    assert!(uri.to_string() == text || text == "-");
    let Ok(driver) = super::driver(&uri.driver) else { return false };
    uri.check_parameters(driver.parameters).is_ok() & Plan::new(&uri, &Target::default()).is_ok()
}

struct Replies<'a>(&'a [u8]);

impl Read for Replies<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes)
    }
}

impl Write for Replies<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Plays the input back as a stub's replies. Each line becomes a packet with a correct checksum, except that a line
/// which begins with `!` is sent raw.
pub(crate) fn gdb(input: &[u8]) -> bool {
    let frame = |line: &[u8]| match line {
        [b'!', raw @ ..] => raw.to_vec(),
        _ => {
            let sum = line.iter().copied().fold(0, u8::wrapping_add);
            [b"+$", line, format!("#{sum:02x}").as_bytes()].concat()
        }
    };
    let replies: Vec<_> = input.split(|&byte| byte == b'\n').flat_map(frame).collect();
    let Ok(mut stub) = Stub::greet(Replies(&replies)) else { return false };
    stub.read(u64::MAX - 100, &mut [0; 120]).is_ok()
        & stub.write(RAM, &[0; 4]).is_ok()
        & stub.reset_and_halt().is_ok()
}

const RAM: u64 = 0x1000;

struct Ram(Vec<u8>);

impl Ram {
    fn part(&mut self, address: u64, length: usize) -> Result<&mut [u8]> {
        let rest = self.0.get_mut(address.wrapping_sub(RAM) as usize..);
        let Some(part) = rest.and_then(|rest| rest.get_mut(..length)) else { fail!("no memory") };
        Ok(part)
    }
}

impl Memory for Ram {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.part(address, bytes.len()).map(|part| bytes.copy_from_slice(part))
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.part(address, bytes.len()).map(|part| part.copy_from_slice(bytes))
    }

    fn reset_and_halt(&mut self) -> Result<()> {
        Ok(())
    }

    fn run_for(&mut self, _: Duration) -> Result<bool> {
        Ok(true)
    }
}

/// What a probe would capture from this RAM.
pub(crate) fn poll(ram: &[u8]) -> Result<Vec<u8>> {
    let uri = Uri::parse(format!("gdb:?ram={RAM:#x}..{:#x}", RAM + ram.len() as u64).as_ref());
    let plan = Plan::new(&uri, &Target::default())?;
    let (mut source, mut bytes) = (Poller::start(Ram(ram.into()), plan)?, Vec::new());
    if source.read(&mut bytes)? {
        source.finish(&mut bytes);
    }
    Ok(bytes)
}
