//! A frame is a prefix with a check in it, and then a packet: its header and its records.
//!
//! ```text
//! | marker 2 | length 1 | version 1 | check 4 | header | padding | records |
//! ```
//!
//! The sizes are in bytes. The marker may also occur inside a packet, since nothing is escaped: a reader tells a
//! real frame from a chance marker by the check. The check comes before the packet, so that the records can be sent
//! from where they were written, with nothing after them.

/// Neither byte occurs in UTF-8, so console text on the same line never looks like a frame.
pub const MARKER: [u8; 2] = [0xF7, 0xC1];
/// All that comes before the packet.
pub const PREFIX_BYTES: usize = 8;
/// The length counts a packet's halfwords in one byte.
pub const MAX_PACKET_BYTES: usize = 2 * u8::MAX as usize;

/// In the text-safe encoding, this comes before each piece of the stream, which is in base64.
pub const TEXT_OPENING: &str = "~tc~";
/// In the text-safe encoding, this comes after each piece.
pub const TEXT_CLOSING: &str = "~";

/// The hash of a packet's `records`, with that of its padded `header` as the seed.
///
/// xxHash32 needs no table, and a fifth of the instructions of a CRC that has one.
pub fn check(header: &[u8], records: &[u8]) -> u32 {
    xxhash_rust::xxh32::xxh32(records, xxh32(header))
}

/// xxHash32 with a seed of 0. A build's identity is this hash of its table of sites.
pub fn xxh32(bytes: &[u8]) -> u32 {
    xxhash_rust::xxh32::xxh32(bytes, 0)
}
