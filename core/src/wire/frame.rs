//! A frame is the marker, a length byte, a packet, and a CRC-32 of the length and the packet.
//!
//! The CRC alone tells a frame from chance, so nothing is stuffed and framing costs no work a byte.

/// Neither byte occurs in UTF-8, so console text on the same line never looks like a frame.
pub const MARKER: [u8; 2] = [0xF7, 0xC1];
pub const FRAME_PREFIX_BYTES: usize = MARKER.len() + 1;
pub const CRC_BYTES: usize = 4;

/// The text-safe encoding has a piece of the stream between these, in base64.
pub const TEXT_OPENING: &str = "~tc~";
pub const TEXT_CLOSING: &str = "~";

const NIBBLES: [u32; 16] = {
    let mut table = [0; 16];
    let mut nibble = 0;
    while nibble < 16 {
        let mut crc = nibble as u32;
        let mut bit = 0;
        while bit < 4 {
            crc = (crc >> 1) ^ if crc & 1 == 1 { 0xEDB8_8320 } else { 0 };
            bit += 1;
        }
        table[nibble] = crc;
        nibble += 1;
    }
    table
};

/// The CRC-32 of zlib and Ethernet.
///
/// The `crc` crate offers a 1 KiB table, half of the flash budget, or eight steps a byte.
/// This takes a 64-byte table and two steps a byte.
#[inline(never)]
pub fn crc32(bytes: &[u8]) -> u32 {
    let step = |crc: u32| (crc >> 4) ^ NIBBLES[crc as usize & 15];
    let byte = |crc: u32| step(step(crc));
    let (words, rest) = bytes.as_chunks::<4>();
    let mut crc = !0;
    for word in words {
        crc = byte(byte(byte(byte(crc ^ u32::from_le_bytes(*word)))));
    }
    !rest.iter().fold(crc, |crc, &next| byte(crc ^ u32::from(next)))
}
