//! Takes captures apart and puts them together, by the specification and not by the decoder.

use tracecore_wire::{Body, PacketHeader, Record, code, metadata};
use xxhash_rust::xxh32::xxh32;

/// The frames of an undamaged capture.
pub fn split(mut capture: &[u8]) -> Vec<&[u8]> {
    let mut frames = Vec::new();
    while let [0xF7, 0xC1, length, ..] = capture {
        frames.extend(capture.split_off(..(usize::from(*length) + 3).next_multiple_of(4) + 4));
    }
    assert!(capture.is_empty(), "the capture holds more than frames");
    frames
}

/// The packet inside `frame`.
pub fn packet(frame: &[u8]) -> &[u8] {
    &frame[3..][..frame[2].into()]
}

/// The header of the packet in `frame`, and its records.
pub fn parse(frame: &[u8]) -> (PacketHeader, &[u8]) {
    postcard::take_from_bytes(packet(frame)).unwrap()
}

/// The records that [`parse`] gave, as postcard reads them.
pub fn records(mut bytes: &[u8]) -> Vec<Record<'_>> {
    let mut records = Vec::new();
    while !bytes.is_empty() {
        let (record, rest) = postcard::take_from_bytes(bytes).unwrap();
        records.push(record);
        bytes = rest;
    }
    records
}

/// `packet` in a frame.
pub fn seal(packet: &[u8]) -> Vec<u8> {
    let mut frame = [&[0xF7, 0xC1, packet.len() as u8], packet].concat();
    frame.resize(frame.len().next_multiple_of(4), 0);
    frame.extend(xxh32(&frame, 0).to_le_bytes());
    frame
}

/// The inverse of [`parse`].
pub fn build(header: &PacketHeader, records: &[u8]) -> Vec<u8> {
    seal(&[&postcard::to_allocvec(header).unwrap(), records].concat())
}

/// `capture` less the packets that hold only site texts.
pub fn without_site_names(capture: &[u8]) -> Vec<u8> {
    let is_site_text = |record: &Record| {
        matches!(
            record.body,
            Body::System { code: code::METADATA, detail: metadata::SITE_TEXT, .. }
        )
    };
    split(capture)
        .into_iter()
        .filter(|frame| {
            !postcard::from_bytes(parse(frame).1).is_ok_and(|first| is_site_text(&first))
        })
        .flatten()
        .copied()
        .collect()
}

/// `capture` less the record that a flush begins with.
pub fn without_flush(capture: &[u8]) -> Vec<u8> {
    let is_flush = |record: &Record| {
        matches!(record.body, Body::System { code: code::METADATA, detail: metadata::FLUSH, .. })
    };
    let rebuilt = |frame| {
        let (header, bytes) = parse(frame);
        let kept = records(bytes).into_iter().filter(|record| !is_flush(record));
        let bytes = kept.flat_map(|record| postcard::to_allocvec(&record).unwrap());
        build(&header, &bytes.collect::<Vec<_>>())
    };
    split(capture).into_iter().flat_map(rebuilt).collect()
}

/// `capture` with no packet seeming to be missing, after [`without_site_names`].
pub fn renumbered(capture: &[u8]) -> Vec<u8> {
    let mut counts = std::collections::HashMap::new();
    let renumber = |frame| {
        let (header, records) = parse(frame);
        let count = counts.entry(header.core).or_insert(0);
        let sequence = std::mem::replace(count, *count + 1);
        build(&PacketHeader { sequence, ..header }, records)
    };
    split(capture).into_iter().flat_map(renumber).collect()
}

/// This test program's identity.
pub fn identity() -> [u8; 4] {
    use object::{Object, ObjectSection};
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let elf = object::File::parse(&*program).unwrap();
    xxh32(elf.section_by_name("tracecore_sites").unwrap().data().unwrap(), 0).to_le_bytes()
}
