//! Packs the records of one ring into frames, and adds the metadata records that the firmware's drain would add.

use super::follower::{Follower, records};
use super::pages::Pages;
use tracecore_wire::frame::{self, MARKER, MAX_PACKET_BYTES};
use tracecore_wire::metadata::{self, Close, Ringless};
use tracecore_wire::ring::{Position, header};
use tracecore_wire::{Body, Operand, PacketHeader, Record, VERSION, code};

/// The size of a packet's header with every field at its longest, including padding.
const LONGEST_PACKET_HEADER: usize = 26;

pub(super) struct Packets<'a> {
    ring: &'a Pages,
    /// The header of the packet that is being filled.
    pub(super) header: PacketHeader,
    records: Vec<u8>,
    /// How many of `records` are events.
    events: u64,
    frames: &'a mut Vec<u8>,
}

impl<'a> Packets<'a> {
    /// The first packet has this `sequence`, and comes after so many `events`.
    pub(super) fn new(
        ring: &'a Pages,
        sequence: u32,
        events: u64,
        frames: &'a mut Vec<u8>,
    ) -> Self {
        let (run, core) = (ring.word(header::RUN), ring.word(header::CORE));
        let header = PacketHeader { run, core, sequence, events };
        Self { ring, header, records: Vec::new(), events: 0, frames }
    }

    /// Says that `events` events precede the next record. If that is more than have been added, a new packet begins
    /// with the higher count, and the decoder reports the difference as lost.
    pub(super) fn skip_to(&mut self, events: u64) {
        if events > self.header.events.saturating_add(self.events) {
            self.send();
            self.header.events = events;
        }
    }

    /// Adds the records of `page` from byte `offset` on, which must be the start of a record. With `restates`, it
    /// makes sure that a checkpoint comes first, so that the records can be decoded without those before `offset`.
    pub(super) fn add_page(&mut self, page: &[u8], offset: usize, mut restates: bool) {
        let (mut follower, mut start) = (Follower::default(), 0);
        for (record, rest) in records(page) {
            let is_wanted = start >= offset;
            start = page.len() - rest.len();
            if let Some(restarted) = Follower::at(&record) {
                follower = restarted;
                restates &= !is_wanted;
                if is_wanted {
                    self.add(record);
                }
                continue;
            }
            if is_wanted && std::mem::take(&mut restates) {
                self.add_checkpoint(&follower);
            }
            let body = follower.pass(record);
            follower.follow(&body);
            if is_wanted {
                // A partial id may refer to a record before `offset`, which this packet lacks. So send the id in
                // full.
                self.add(if offset == 0 { record } else { Record { body, ..record } });
            }
        }
        if restates && offset > 0 {
            self.add_checkpoint(&follower);
        }
    }

    /// Gives up on the unfinished record between these two positions.
    pub(super) fn abandon(&mut self, committed: Position, reserved: Position) {
        let events = reserved.events().saturating_sub(committed.events());
        if events > 0 {
            let body =
                Body::System { code: code::ABANDONED, detail: events, operand: Operand::Number(0) };
            self.add(Record { stamp: 0, body });
            self.events += u64::from(events) - 1;
        }
    }

    /// Sends the setup, the names and the other metadata that a decoder needs, in packets of their own.
    pub(super) fn describe(&mut self) {
        let ring = self.ring;
        self.send();
        self.add_metadata(metadata::SETUP, ring.setup().payload());
        if ring.word(header::CLOCK_CHECK) != 0 {
            self.add_metadata(metadata::CLOCK_CHECK, &ring.word(header::CLOCK_CHECK).to_le_bytes());
        }
        let events = ring.count(header::RINGLESS);
        if events != 0 {
            let ringless = Ringless { events, core: ring.word(header::RINGLESS_CORE) };
            self.add_metadata(metadata::RINGLESS, bytemuck::bytes_of(&ringless));
        }
        ring.names().for_each(|name| self.add_metadata(metadata::NAME_REPEATED, name));
        self.send();
    }

    /// Ends this core's run. `overwritten` is the number of events that a flight recorder has lost.
    /// `may_have_gone_on` says that the ring was not frozen, so the run may have lasted beyond its last event.
    pub(super) fn close(&mut self, overwritten: u64, may_have_gone_on: bool) {
        self.describe();
        let dropped =
            self.ring.count(header::DROPPED).wrapping_add(self.ring.count(header::REFUSED));
        self.add_metadata(metadata::DROPPED, &dropped.to_le_bytes());
        if may_have_gone_on {
            self.add_metadata(metadata::NOT_FROZEN, &[]);
        }
        self.add_metadata(
            metadata::CLOSE,
            bytemuck::bytes_of(&Close { overwritten, stalled_slots: 0 }),
        );
        self.send();
    }

    pub(super) fn add_metadata(&mut self, kind: u32, payload: &[u8]) {
        let (detail, operand) = (kind | metadata::UNTIMED, Operand::Bytes(payload));
        self.add(Record { stamp: 0, body: Body::System { code: code::METADATA, detail, operand } });
    }

    /// Makes a frame of what has been added, if there is anything.
    pub(super) fn send(&mut self) {
        if self.records.is_empty() {
            return;
        }
        let mut header = encoded(&self.header);
        header.resize(header.len().next_multiple_of(2), PacketHeader::PADDING);
        self.frames.extend(MARKER);
        self.frames.extend([((header.len() + self.records.len()) / 2) as u8, VERSION]);
        self.frames.extend(frame::check(&header, &self.records).to_le_bytes());
        self.frames.extend(header);
        self.frames.append(&mut self.records);
        self.header.sequence = self.header.sequence.wrapping_add(1);
        self.header.events = self.header.events.wrapping_add(std::mem::take(&mut self.events));
    }

    fn add_checkpoint(&mut self, follower: &Follower) {
        self.add(Record { stamp: follower.stamp, body: Body::Checkpoint(follower.state) });
    }

    fn add(&mut self, record: Record) {
        let bytes = encoded(&record);
        if LONGEST_PACKET_HEADER + self.records.len() + bytes.len() > MAX_PACKET_BYTES {
            self.send();
        }
        self.records.extend(bytes);
        self.events += u64::from(record.body.is_event());
    }
}

fn encoded(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::new()).expect("a vector has room for a record")
}
