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

/// The bits that one step of the CRC takes. The table has 64 bytes for four, and 1 KiB for eight.
const STEP_BITS: u32 = if cfg!(built_for_size) { 4 } else { 8 };

static TABLE: [u32; 1 << STEP_BITS] = {
    let mut table = [0; 1 << STEP_BITS];
    let mut index = 0;
    while index < table.len() {
        let mut crc = index as u32;
        let mut bit = 0;
        while bit < STEP_BITS {
            crc = (crc >> 1) ^ if crc & 1 == 1 { 0xEDB8_8320 } else { 0 };
            bit += 1;
        }
        table[index] = crc;
        index += 1;
    }
    table
};

/// The CRC-32 of zlib and Ethernet. The `crc` crate has no table as small as 64 bytes.
#[inline(never)]
pub fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, bits: u32| {
        (0..bits / STEP_BITS)
            .fold(crc, |crc, _| crc >> STEP_BITS ^ TABLE[crc as usize % TABLE.len()])
    };
    let (words, rest) = if cfg!(built_for_size) { (&[][..], bytes) } else { bytes.as_chunks() };
    let crc = words.iter().fold(!0, |crc, &word| shift(crc ^ u32::from_le_bytes(word), 32));
    !rest.iter().fold(crc, |crc, &byte| shift(crc ^ u32::from(byte), 8))
}
