//! The buffer in which one frame is built and from which it is sent.

use crate::wire::{CRC_BYTES, FRAME_PREFIX_BYTES, MARKER, crc32};

/// With the ring's header, this is all the RAM that tracing needs beside the slots.
const CAPACITY: usize = 181;
/// Where a packet must end.
pub(super) const PACKET_END: usize = CAPACITY - CRC_BYTES;
/// The longest head and time of a record: varints of 20 and 26 bits.
pub(super) const EDGE_BYTES: usize = 7;

pub(crate) struct Frame {
    pub(super) bytes: [u8; CAPACITY],
    length: u8,
    sent: u8,
}

impl Frame {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { bytes: [0; CAPACITY], length: 0, sent: 0 }
    }

    /// Returns where the next byte goes. The caller keeps that place, so that it stays in a register.
    #[inline(always)]
    fn put(&mut self, at: usize, byte: u8) -> usize {
        if let Some(place) = self.bytes.get_mut(at) {
            *place = byte;
        }
        at + 1
    }

    #[inline(never)]
    pub(super) fn put_bytes(&mut self, at: usize, bytes: &[u8]) -> usize {
        bytes.iter().fold(at, |at, &byte| self.put(at, byte))
    }

    /// The same bytes as postcard gives, without its detour through a buffer.
    #[inline(never)]
    pub(super) fn put_varints(&mut self, mut at: usize, values: &[u64]) -> usize {
        for mut value in values.iter().copied() {
            while value >= 0x80 {
                at = self.put(at, value as u8 | 0x80);
                value >>= 7;
            }
            at = self.put(at, value as u8);
        }
        at
    }

    /// The same for at most 28 bits, unrolled for speed.
    #[cfg_attr(not(built_for_size), inline(always))]
    pub(super) fn put_short_varint(&mut self, mut at: usize, mut value: u32) -> usize {
        if cfg!(built_for_size) {
            return self.put_varints(at, &[value.into()]);
        }
        for _ in 0..3 {
            if value < 0x80 {
                return self.put(at, value as u8);
            }
            at = self.put(at, value as u8 | 0x80);
            value >>= 7;
        }
        self.put(at, value as u8)
    }

    /// `None` if it does not fit. It may try the CRC's place, so that packets fill up.
    #[inline(always)]
    pub(super) fn put_edge(&mut self, at: usize, tag: u32, delta: u32) -> Option<usize> {
        if at > CAPACITY - EDGE_BYTES {
            return None;
        }
        let at = self.put_short_varint(at, tag);
        Some(self.put_short_varint(at, delta)).filter(|&end| end <= PACKET_END)
    }

    /// Makes a frame of the packet that ends at `end`.
    #[inline(always)]
    pub(super) fn seal(&mut self, end: usize) {
        let length = (end - FRAME_PREFIX_BYTES) as u8;
        [self.bytes[0], self.bytes[1]] = MARKER;
        self.bytes[MARKER.len()] = length;
        let crc = crc32(self.bytes.get(MARKER.len()..end).unwrap_or_default());
        (self.length, self.sent) = (self.put_bytes(end, &crc.to_le_bytes()) as u8, 0);
    }

    #[inline(always)]
    pub(crate) fn unsent(&self) -> &[u8] {
        self.bytes.get(self.sent.into()..self.length.into()).unwrap_or_default()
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
        self.sent += count.min(self.unsent().len()) as u8;
    }
}
