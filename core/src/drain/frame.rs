//! The buffer in which one frame is built and from which it is sent.

use crate::check::check;
use crate::ring::burst::Output;
use tracecore_wire::frame::{CHECK_BYTES, MARKER, PREFIX_BYTES};

/// Where a packet must end, so that its length fits a byte and it needs no padding.
pub(super) const PACKET_END: usize = 256;

pub(super) struct Frame {
    words: [u32; (PACKET_END + CHECK_BYTES) / 4],
    /// While it is being built, where the next byte goes.
    pub(super) length: usize,
    sent: usize,
}

impl Frame {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { words: [0; _], length: 0, sent: 0 }
    }

    #[inline(always)]
    pub(super) fn begin(&mut self) {
        self.length = PREFIX_BYTES;
        self.sent = 0;
    }

    #[inline(always)]
    pub(super) fn bytes(&mut self) -> &mut [u8; PACKET_END + CHECK_BYTES] {
        bytemuck::must_cast_mut(&mut self.words)
    }

    /// Whether so many more bytes fit the packet.
    #[inline(always)]
    pub(super) fn has_room(&self, count: usize) -> bool {
        self.length + count <= PACKET_END
    }

    /// The caller has checked for room.
    #[inline(always)]
    pub(super) fn put_bytes(&mut self, bytes: &[u8]) {
        let start = self.length;
        self.length += bytes.len();
        copy_bytes(bytes, self.bytes().get_mut(start..).unwrap_or_default());
    }

    /// The same bytes as postcard gives, without its detour through a buffer.
    #[inline]
    pub(super) fn put_varints(&mut self, values: &[u64]) {
        let start = self.bytes().as_mut_ptr();
        let mut output = Output(start.wrapping_add(self.length));
        let last = start.wrapping_add(size_of_val(&self.words) - Output::LONGEST_VARINT);
        for &value in values {
            if output.0 > last {
                break;
            }
            // SAFETY: there is room for the longest.
            unsafe { output.long_varint(value) };
        }
        self.length = output.0.addr() - start.addr();
    }

    /// Sends nothing of what has been built.
    #[inline(always)]
    pub(super) fn discard(&mut self) {
        self.length = 0;
    }

    /// Makes a frame of the packet.
    #[inline(always)]
    pub(super) fn seal(&mut self) {
        let end = self.length.min(PACKET_END);
        let count = end.div_ceil(4);
        let bytes = self.bytes();
        [bytes[0], bytes[1]] = MARKER;
        bytes[MARKER.len()] = end.wrapping_sub(PREFIX_BYTES) as u8;
        [bytes[end], bytes[end + 1], bytes[end + 2]] = [0; 3];
        if let Some((covered, [place, ..])) = self.words.split_at_mut_checked(count) {
            *place = check(covered);
        }
        self.length = 4 * count + CHECK_BYTES;
    }

    #[inline(always)]
    pub(super) fn unsent(&self) -> &[u8] {
        bytemuck::bytes_of(&self.words).get(self.sent..self.length).unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn is_sent(&self) -> bool {
        self.sent >= self.length
    }

    /// Waits for `writer` to take what is unsent. False if it takes nothing.
    pub(super) fn write_to<W: embedded_io::Write>(
        &mut self,
        writer: &mut W,
    ) -> Result<bool, W::Error> {
        while !self.is_sent() {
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

/// As many as fit. Not `copy_from_slice`, since `memcpy` would be a fifth of the recorder's size.
#[inline(never)]
pub(super) fn copy_bytes(from: &[u8], to: &mut [u8]) {
    for (place, &byte) in to.iter_mut().zip(from) {
        // SAFETY: it is a reference. Being volatile keeps the compiler from calling `memcpy`.
        unsafe { core::ptr::write_volatile(place, byte) };
    }
}
