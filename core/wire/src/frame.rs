//! A frame is the marker, a length byte, a packet, zeros up to a whole number of words, and a
//! check of all that. Whole words are hashed and copied several times as fast as odd bytes.
//!
//! The check alone tells a frame from chance, so nothing is stuffed and framing costs no work a byte.

/// Neither byte occurs in UTF-8, so console text on the same line never looks like a frame.
pub const MARKER: [u8; 2] = [0xF7, 0xC1];
/// The marker and the length.
pub const PREFIX_BYTES: usize = MARKER.len() + 1;
/// The [`check`], which is little-endian.
pub const CHECK_BYTES: usize = 4;

/// The text-safe encoding has a piece of the stream after this, in base64.
pub const TEXT_OPENING: &str = "~tc~";
/// It ends that piece.
pub const TEXT_CLOSING: &str = "~";

/// The length of a frame but for its check, if its packet has `length` bytes.
pub const fn covered_bytes(length: u8) -> usize {
    (PREFIX_BYTES + length as usize).next_multiple_of(4)
}

/// xxHash32 with a seed of 0. It needs no table, and a fifth of the instructions of a CRC that has one.
pub fn check(bytes: &[u8]) -> u32 {
    xxhash_rust::xxh32::xxh32(bytes, 0)
}
