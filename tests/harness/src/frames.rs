//! Takes captures apart and puts them together, by the specification and not by the decoder.

use tracecore::wire::PacketHeader;

/// The frames of an undamaged capture.
pub fn split(mut capture: &[u8]) -> Vec<&[u8]> {
    let mut frames = Vec::new();
    while let [0xF7, 0xC1, length, ..] = capture {
        frames.extend(capture.split_off(..usize::from(*length) + 7));
    }
    assert!(capture.is_empty(), "the capture holds more than frames");
    frames
}

/// The packet inside `frame`.
pub fn packet(frame: &[u8]) -> &[u8] {
    &frame[3..frame.len() - 4]
}

/// The header of the packet in `frame`, and its records.
pub fn parse(frame: &[u8]) -> (PacketHeader, &[u8]) {
    postcard::take_from_bytes(packet(frame)).unwrap()
}

/// `packet` in a frame.
pub fn seal(packet: &[u8]) -> Vec<u8> {
    let covered = [&[packet.len() as u8], packet].concat();
    [&[0xF7, 0xC1], &covered[..], &crc32fast::hash(&covered).to_le_bytes()].concat()
}

/// The inverse of [`parse`].
pub fn build(header: &PacketHeader, records: &[u8]) -> Vec<u8> {
    seal(&[&postcard::to_allocvec(header).unwrap(), records].concat())
}

/// `capture` less the packets that hold only site texts.
pub fn without_site_names(capture: &[u8]) -> Vec<u8> {
    const SITE_TEXT_HEAD: u8 = 18 << 2 | 3;
    split(capture)
        .into_iter()
        .filter(|frame| parse(frame).1.first() != Some(&SITE_TEXT_HEAD))
        .flatten()
        .copied()
        .collect()
}

/// This test program's identity.
pub fn identity() -> [u8; 4] {
    use object::{Object, ObjectSection};
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let elf = object::File::parse(&*program).unwrap();
    crc32fast::hash(elf.section_by_name("tracecore_sites").unwrap().data().unwrap()).to_le_bytes()
}
