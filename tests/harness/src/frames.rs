//! Takes captures apart and puts them together, by the specification and not by the decoder.

use tracecore_wire::{Body, Checkpoint, Operand, PacketHeader, Record, code, metadata};
use xxhash_rust::xxh32::xxh32;

/// The frames of an undamaged capture.
pub fn split(mut capture: &[u8]) -> Vec<&[u8]> {
    let mut frames = Vec::new();
    while let [0xF7, 0xC1, halfwords, ..] = capture {
        frames.extend(capture.split_off(..8 + 2 * usize::from(*halfwords)));
    }
    assert!(capture.is_empty(), "the capture holds more than frames");
    frames
}

/// The packet inside `frame`.
pub fn packet(frame: &[u8]) -> &[u8] {
    &frame[8..]
}

/// The header of the packet in `frame`, and its records.
pub fn parse(frame: &[u8]) -> (PacketHeader, &[u8]) {
    let (header, rest) = postcard::take_from_bytes(packet(frame)).unwrap();
    let records = &rest[rest.len() % 2..];
    (header, records.strip_prefix(&[0xFF; 2]).unwrap_or(records))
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

/// The kind and the payload of each record of metadata in `frame`.
pub fn metadata(frame: &[u8]) -> Vec<(u32, &[u8])> {
    let as_metadata = |record| match record {
        Record {
            body: Body::System { code: code::METADATA, detail, operand: Operand::Bytes(bytes) },
            ..
        } => Some((detail & !metadata::UNTIMED, bytes)),
        _ => None,
    };
    records(parse(frame).1).into_iter().filter_map(as_metadata).collect()
}

/// Whether `frame` has metadata of this `kind`.
pub fn has(frame: &[u8], kind: u32) -> bool {
    metadata(frame).iter().any(|(own, _)| *own == kind)
}

/// The checkpoints in `frame`.
pub fn checkpoints(frame: &[u8]) -> Vec<Checkpoint> {
    let as_checkpoint =
        |record: Record| if let Body::Checkpoint(own) = record.body { Some(own) } else { None };
    records(parse(frame).1).into_iter().filter_map(as_checkpoint).collect()
}

/// How many events `frame` holds.
pub fn events(frame: &[u8]) -> u64 {
    records(parse(frame).1).iter().filter(|record| record.body.is_event()).count() as u64
}

/// A record of metadata, as the reader of a ring makes it.
pub fn untimed(kind: u32, payload: &[u8]) -> Vec<u8> {
    let (detail, operand) = (kind | metadata::UNTIMED, Operand::Bytes(payload));
    encoded(0, Body::System { code: code::METADATA, detail, operand })
}

/// A record's bytes.
pub fn encoded(stamp: u16, body: Body) -> Vec<u8> {
    postcard::to_allocvec(&Record { stamp, body }).unwrap()
}

/// `packet` in a frame of this `version`. It is padded to whole halfwords, and may be nonsense.
pub fn seal_as(version: u8, packet: &[u8]) -> Vec<u8> {
    let mut packet = packet[..packet.len().min(510)].to_vec();
    packet.resize(packet.len().next_multiple_of(2), 0);
    let mut ends = (1..).zip(&packet).filter(|(_, byte)| **byte < 0x80).map(|(end, _)| end);
    let end = ends.nth(3).unwrap_or(0usize).next_multiple_of(2);
    let (header, records) =
        packet.split_at(end + if packet[end..].starts_with(&[0xFF; 2]) { 2 } else { 0 });
    let check = xxh32(records, xxh32(header, 0));
    [&[0xF7, 0xC1, (packet.len() / 2) as u8, version], &check.to_le_bytes(), &packet[..]].concat()
}

/// `packet` in a frame.
pub fn seal(packet: &[u8]) -> Vec<u8> {
    seal_as(3, packet)
}

/// The inverse of [`parse`].
pub fn build(header: &PacketHeader, records: &[u8]) -> Vec<u8> {
    let mut packet = postcard::to_allocvec(header).unwrap();
    packet.resize(packet.len().next_multiple_of(2), 0xFF);
    assert!(packet.len() + records.len() <= 510, "too long for a frame");
    seal(&[&packet, records].concat())
}

/// `capture` as if the packets that hold only site texts had never been sent.
pub fn without_site_names(capture: &[u8]) -> Vec<u8> {
    let mut removed = std::collections::HashMap::new();
    let keep = |frame| {
        let (header, records) = parse(frame);
        let count = removed.entry((header.run, header.core)).or_insert(0);
        if header.sequence == 0 {
            *count = 0;
        }
        let is_names = records.starts_with(&untimed(metadata::SITE_TEXT, &[])[..2]);
        *count += u32::from(is_names);
        (!is_names)
            .then(|| build(&PacketHeader { sequence: header.sequence - *count, ..header }, records))
    };
    split(capture).into_iter().filter_map(keep).flatten().collect()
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

/// This test program's identity.
pub fn identity() -> [u8; 4] {
    use object::{Object, ObjectSection};
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let elf = object::File::parse(&*program).unwrap();
    xxh32(elf.section_by_name("tracecore_sites").unwrap().data().unwrap(), 0).to_le_bytes()
}
