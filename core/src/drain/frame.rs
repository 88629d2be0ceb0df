//! The buffer in which one frame is built and from which it is sent.

use crate::wire::{CRC_BYTES, FRAME_PREFIX_BYTES, MARKER, crc32};
use postcard::ser_flavors::Flavor;

/// With the ring's header, this is all the RAM that tracing needs beside the slots.
pub(super) const CAPACITY: usize = 184;

pub(crate) struct Frame {
    bytes: [u8; CAPACITY],
    length: usize,
    sent: usize,
}

impl Frame {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { bytes: [0; CAPACITY], length: 0, sent: 0 }
    }

    #[inline(always)]
    pub(super) fn begin(&mut self) {
        self.length = FRAME_PREFIX_BYTES;
        self.sent = 0;
    }

    /// How many more bytes the packet can take.
    #[inline(always)]
    pub(super) fn room(&self) -> usize {
        (CAPACITY - CRC_BYTES).wrapping_sub(self.length)
    }

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        if let Some(next) = self.bytes.get_mut(self.length) {
            *next = byte;
            self.length += 1;
        }
    }

    #[inline(never)]
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.push(byte));
    }

    /// The same bytes as postcard gives a `u32`, without its detour through a buffer.
    #[inline(always)]
    pub(super) fn push_varint(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline(always)]
    pub(super) fn seal(&mut self) {
        self.bytes[..MARKER.len()].copy_from_slice(&MARKER);
        self.bytes[MARKER.len()] = (self.length - FRAME_PREFIX_BYTES) as u8;
        let crc = crc32(self.bytes.get(MARKER.len()..self.length).unwrap_or_default());
        self.extend(&crc.to_le_bytes());
    }

    #[inline(always)]
    pub(crate) fn unsent(&self) -> &[u8] {
        self.bytes.get(self.sent..self.length).unwrap_or_default()
    }

    /// Waits for `writer` to take what is unsent. False if it takes nothing.
    pub(super) fn write_to<W: embedded_io::Write>(
        &mut self,
        writer: &mut W,
    ) -> Result<bool, W::Error> {
        while !self.unsent().is_empty() {
            match writer.write(self.unsent())? {
                0 => return Ok(false),
                written => self.consume(written),
            }
        }
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn consume(&mut self, count: usize) {
        self.sent = self.sent.saturating_add(count);
    }
}

impl Flavor for &mut Frame {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.extend(bytes);
        Ok(())
    }

    #[inline(always)]
    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
