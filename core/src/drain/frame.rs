//! The frame that is on its way out. Its prefix and its packet header are in a small buffer. Its records are either
//! the drain's own, which follow in that buffer, or the ring's, which are sent from their page with no copy.
//!
//! A packet never has both kinds of record, since `seal` hashes only one.

use crate::check::xxh32;
use crate::ring::Ring;
use crate::ring::label::Label;
use tracecore_wire::frame::{MARKER, MAX_PACKET_BYTES, PREFIX_BYTES};
use tracecore_wire::ring::Position;
use tracecore_wire::{PacketHeader, VERSION, metadata};

/// The smaller size holds the prefix, a header, and all that `packet::describe` adds. Site texts use a whole
/// packet.
const BUFFER_BYTES: usize =
    if cfg!(feature = "names-in-stream") { PREFIX_BYTES + MAX_PACKET_BYTES } else { 160 };

pub(super) struct Frame {
    /// How many bytes of the buffer are in use; 0 if there is no frame.
    length: usize,
    /// Where the packet's header ends.
    header_end: usize,
    /// How many halfwords of records, from the ring's tail on, follow the buffer.
    in_page: usize,
    /// Where the tail will be once the frame is sent.
    next_tail: Position,
    /// How many bytes of this frame the writer has taken.
    sent: usize,
    /// How many bytes all earlier frames took, wrapping. It serves only to align records in the stream.
    stream_length: usize,
    /// How many events a flight recorder has overwritten. They are subtracted from each packet header's count of
    /// earlier events, so that the oldest page starts at 0 and the host sees no lost packets.
    pub(super) overwritten: u64,
    buffer: [u16; BUFFER_BYTES / 2],
}

impl Frame {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            length: 0,
            header_end: 0,
            in_page: 0,
            next_tail: Position(0),
            sent: 0,
            stream_length: 0,
            overwritten: 0,
            buffer: [0; _],
        }
    }

    /// Writes the [`PacketHeader`] of the next packet of `ring`.
    #[inline(never)]
    pub(super) fn begin(&mut self, ring: Ring) {
        let events = ring.events_before_tail().wrapping_sub(self.overwritten);
        let fields = [ring.run().into(), ring.core().into(), ring.sequence().into(), events];
        let (bytes, mut length) = (self.bytes(), PREFIX_BYTES);
        // These are postcard's varints. Its own serialiser would be a tenth of the recorder's flash.
        for &(mut field) in &fields {
            // A header is far shorter than 128 bytes, so `% 128` changes nothing. It lets the compiler drop the
            // bounds check.
            while field >= 0x80 {
                bytes[length % 128] = field as u8 | 0x80;
                length += 1;
                field >>= 7;
            }
            bytes[length % 128] = field as u8;
            length += 1;
        }
        if let Some(padding) = bytes.get_mut(length..).and_then(<[u8]>::first_chunk_mut) {
            *padding = [PacketHeader::PADDING; 4];
        }
        self.length = length.next_multiple_of(2);
        self.header_end = self.length;
        self.next_tail = ring.tail();
        self.in_page = 0;
        self.sent = 0;
    }

    /// Adds a record of the drain's own, which has no time. False if it does not fit.
    #[inline(never)]
    pub(super) fn add_metadata(&mut self, kind: u32, payload: &[u8]) -> bool {
        let start = self.length;
        let Some(([low, high, stamp @ .., length], rest)) = self
            .bytes()
            .get_mut(start..start + 6 + (payload.len() & !1))
            .and_then(<[u8]>::split_first_chunk_mut::<5>)
        else {
            return false;
        };
        [*low, *high] = Label::metadata(kind | metadata::UNTIMED).with_width(0).to_le_bytes();
        (*stamp, *length) = ([0; 2], payload.len() as u8);
        // This loop also writes the padding, so the compiler does not turn it into a call of `memcpy`, which would
        // be a fifth of the recorder's flash.
        for (index, place) in rest.iter_mut().enumerate() {
            *place = payload.get(index).copied().unwrap_or(0);
        }
        self.length += 6 + (payload.len() & !1);
        true
    }

    /// Makes the ring's records up to `end` the packet's only ones.
    #[inline(always)]
    pub(super) fn add_records_until(&mut self, end: Position) {
        let tail = core::mem::replace(&mut self.next_tail, end);
        self.in_page = tail.room().wrapping_sub(end.room());
        // A sink copies several times as fast if the records have the same alignment in the stream as in their
        // page, since it can then copy whole words. If the two differ modulo 4, take in two more bytes of the
        // padding that `begin` has written after the header.
        self.length += (self.stream_length.wrapping_add(self.length) ^ (2 * tail.room())) & 2;
        self.header_end = self.length;
    }

    /// Makes this packet move the tail to `end` without sending the records before that, which are unfinished or
    /// damaged. Its only record is `notice`, if there is one, which tells the host how many events were lost.
    #[inline(always)]
    pub(super) fn skip_until(&mut self, end: Position, notice: Option<Label>) {
        self.next_tail = end;
        let start = self.length / 2;
        if let (Some(notice), Some([label, stamp, ..])) = (notice, self.buffer.get_mut(start..)) {
            (*label, *stamp) = (notice.with_width(0), 0);
            self.length += 4;
        }
    }

    /// Drops the frame if nothing has been added since [`begin`](Self::begin), and returns whether it did.
    #[inline(always)]
    pub(super) fn discard_if_empty(&mut self) -> bool {
        if self.length == self.header_end {
            self.length = 0;
        }
        self.length == 0
    }

    /// Finishes the frame by filling in its prefix: the marker, the length, the version and the check.
    #[inline(never)]
    pub(super) fn seal(&mut self, ring: Ring) {
        let (in_page, header_end, end) = (self.in_page, self.header_end / 2, self.length / 2);
        let buffer = &mut self.buffer;
        let header = buffer.get(PREFIX_BYTES / 2..header_end).unwrap_or_default();
        let own = buffer.get(header_end..end).unwrap_or_default();
        let records = if in_page == 0 { own } else { ring.records_at_tail(in_page) };
        let (halfwords, check) = (header.len() + records.len(), xxh32(records, xxh32(header, 0)));
        buffer[0] = u16::from_le_bytes(MARKER);
        buffer[1] = u16::from_le_bytes([halfwords as u8, VERSION]);
        [buffer[2], buffer[3]] = [check as u16, (check >> 16) as u16];
    }

    #[inline(always)]
    pub(super) fn is_sent(&self) -> bool {
        self.length == 0
    }

    /// The next bytes to send. They are the rest of the buffer, or the rest of the records.
    #[inline(always)]
    pub(super) fn unsent<'a>(&'a self, ring: Ring<'a>) -> &'a [u8] {
        let Self { sent, length, in_page, .. } = *self;
        let unsent = match sent.checked_sub(length) {
            None => bytemuck::must_cast_slice(&self.buffer).get(sent..length),
            Some(offset) => bytemuck::must_cast_slice(ring.records_at_tail(in_page)).get(offset..),
        };
        unsent.unwrap_or_default()
    }

    /// So many more bytes have been sent. After the last, the writers get the records' room back.
    #[inline(always)]
    pub(super) fn consume(&mut self, ring: Ring, count: usize) {
        self.sent = self.sent.saturating_add(count);
        if self.sent >= self.length + 2 * self.in_page {
            self.stream_length = self.stream_length.wrapping_add(self.sent);
            self.length = 0;
            ring.release(self.next_tail);
        }
    }

    /// Waits for `writer` to take what is unsent. False if it takes nothing.
    pub(super) fn write_to<W: embedded_io::Write>(
        &mut self,
        ring: Ring,
        writer: &mut W,
    ) -> Result<bool, W::Error> {
        while !self.is_sent() {
            match writer.write(self.unsent(ring))? {
                0 => return Ok(false),
                written => self.consume(ring, written),
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn bytes(&mut self) -> &mut [u8; BUFFER_BYTES] {
        bytemuck::must_cast_mut(&mut self.buffer)
    }
}
