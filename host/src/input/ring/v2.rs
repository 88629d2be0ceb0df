//! Turns a ring of version 2 into the frames that its own firmware would have sent for it.
//!
//! Stored dumps depend on this code, and no target writes that format any more, so its output must not change.
//! `docs/old-formats.md` describes the layout.

use super::pages::{version_of, word};
use tracecore_wire::ring::long_count;
use tracecore_wire::{Context, code, frame, metadata};

const HEADER_BYTES: usize = 256;
const SLOT_BYTES: usize = 8;
const NAME_BYTES: usize = 40;
/// How much a position grows for each slot.
const STEP: u32 = 16;

// The words of the header.
const HEAD: usize = 0;
const TAIL: usize = 3;
const EVENTS_LEFT: usize = 5;
const SHAPE: usize = 11;
const CORE: usize = 12;
const RUN: usize = 13;
const SETUP: usize = 14;
const RECORDED: usize = 31;
const DROPPED: usize = 33;
const REFUSED: usize = 35;
const REFUSALS_MARKED: usize = 37;
const RINGLESS: usize = 38;
const CURSOR: usize = 45;
const HOLES: usize = 59;
const CLOCK_CHECK: usize = 63;

// The forms of a slot.
const SITE: u32 = 0;
const MORE: u32 = 1;
const INTERRUPT: u32 = 2;
const BARE: u32 = 3;
const ID: u32 = 4;
const RUNS: u32 = 5;
const SITE_NUMBER: u32 = 6;
const LONG: u32 = 7;

const PADDING: u32 = LONG << 5;
const CHECKPOINT: u32 = system_head(code::METADATA, 15) << 8 | LONG << 5;
const FULL_CHECKPOINT_BYTES: usize = 32;
/// The length of the shortest checkpoint. A shorter run of unreadable slots cannot have hidden a checkpoint, so the
/// records after it still have known times.
const SHORT_CHECKPOINT: u32 = 3 * STEP;
const MAX_PAYLOAD: usize = 107;

/// Which names a packet repeats depends on its sequence number, so packets must end where the firmware's did.
const PACKET_BYTES: usize = 253;
/// What the firmware allowed for a record's head, time and operand.
const PREAMBLE_BYTES: usize = 18;

const fn system_head(code: u32, detail: u32) -> u32 {
    detail << 7 | code << 2 | 3
}

pub(crate) struct Ring {
    pub(super) bytes: Vec<u8>,
    slots: u32,
    names: usize,
    overwrites: bool,
}

/// A whole record.
struct Record {
    /// Its first word, without the lap.
    label: u32,
    stamp: u32,
    /// Its id or its number.
    number: u64,
    payload: Vec<u8>,
    /// The position of the record after it.
    next: u32,
}

/// The state of the ring's reader at the tail: the time, the running task and the counts for the next packet.
#[derive(Clone, Copy, Default)]
struct Cursor {
    tail: u32,
    ticks: u64,
    task: u64,
    dropped: u64,
    generation: u32,
    /// The checkpoint's context word. Bits 12 and up hold the low bits of the first site's address.
    context: u32,
    stamp: u32,
    sequence: u32,
    events: u64,
}

impl Cursor {
    /// Takes the time from a checkpoint's payload. A full checkpoint also has the task, loss, generation and context.
    fn restate(&mut self, checkpoint: &[u8]) {
        let long = |start: usize| {
            Some(
                u64::from(word(checkpoint, start)?) | u64::from(word(checkpoint, start + 4)?) << 32,
            )
        };
        self.ticks = long(0).unwrap_or(self.ticks);
        self.task = long(8).unwrap_or(self.task);
        self.dropped = long(16).map_or(self.dropped, |dropped| dropped << 16 >> 16);
        self.generation = word(checkpoint, 24).unwrap_or(self.generation);
        self.context =
            word(checkpoint, 28).unwrap_or(self.context) | self.context & Context::AFTER_GAP;
    }

    fn set_depth(&mut self, depth: u32) {
        self.context = self.context & !Context::DEPTH | depth.min(Context::DEPTH);
    }

    /// Notes what runs after a system record.
    fn follow(&mut self, head: u32, id: u64) {
        let detail = head >> 7;
        match head >> 2 & 31 {
            ..code::EXIT | code::TASK_POLL => self.set_depth(detail + 1),
            code::EXIT => self.set_depth(detail),
            code::IDLE_BEGIN => self.context |= Context::IDLE,
            code::IDLE_END => self.context &= !Context::IDLE,
            code::TASK_SWITCH => {
                self.task = id;
                self.context &= !(Context::IDLE | if detail == 1 { Context::DEPTH } else { 0 });
            }
            _ => {}
        }
    }
}

impl Ring {
    /// A ring that begins with `start`, if that is of version 2.
    pub(super) fn new(start: &[u8]) -> Option<Self> {
        let [slots_log2, overwrites, names @ ..] = word(start, 4 * SHAPE)?.to_le_bytes();
        if version_of(start)? != 2 || !(6..=22).contains(&slots_log2) {
            return None;
        }
        let (slots, names) = (1 << slots_log2, usize::from(u16::from_le_bytes(names)));
        let mut bytes = start[..start.len().min(HEADER_BYTES)].to_vec();
        bytes.resize(HEADER_BYTES, 0);
        // Fill each slot with two words of different laps, so that a slot which the dump lacks is never read as a
        // record.
        bytes.extend([1, 0, 0, 0, 0, 0, 0, 0].repeat(slots as usize + 1));
        bytes.resize(bytes.len() + names * NAME_BYTES, 0);
        Some(Self { bytes, slots, names, overwrites: overwrites != 0 })
    }

    pub(super) fn salvage(&self, frames: &mut Vec<u8>) {
        let (head, mut cursor) = (self.head(), self.cursor());
        if self.overwrites {
            let tail = self.next_checkpoint(head.wrapping_sub(self.capacity()));
            // Positions started at `capacity`, not at 0. A tail that is still there means that nothing was
            // overwritten.
            let context =
                if tail != self.capacity() && tail != head { Context::AFTER_GAP } else { 0 };
            cursor = Cursor { tail, context, ..Cursor::default() };
        } else if head.wrapping_sub(self.word(TAIL)) > self.capacity() {
            cursor.tail = head;
        } else if cursor.tail != self.word(TAIL) {
            // The drain was stopped as it stored its cursor.
            cursor.tail = self.next_checkpoint(cursor.tail);
        }
        let mut salvage = Salvage { ring: self, cursor, ids: [0; 2], packet: Vec::new(), frames };
        while head.wrapping_sub(salvage.cursor.tail) as i32 > 0 {
            let tail = salvage.cursor.tail;
            if self.hole_at(tail).is_some() || self.record(tail).is_some() {
                salvage.send_records();
            } else {
                salvage.step_over();
            }
        }
        salvage.close();
    }

    fn word(&self, index: usize) -> u32 {
        word(&self.bytes, 4 * index).unwrap_or(0)
    }

    fn count(&self, index: usize) -> u64 {
        long_count(self.word(index), self.word(index + 1))
    }

    fn capacity(&self) -> u32 {
        self.slots * STEP
    }

    fn head(&self) -> u32 {
        self.word(HEAD) << 1 & !(STEP - 1)
    }

    fn cursor(&self) -> Cursor {
        let mut cursor = Cursor {
            tail: self.word(CURSOR),
            stamp: self.word(CURSOR + 9) >> 6,
            sequence: self.word(CURSOR + 10),
            events: u64::from(self.word(CURSOR + 11)) | u64::from(self.word(CURSOR + 12)) << 32,
            ..Cursor::default()
        };
        cursor.restate(&self.bytes[4 * (CURSOR + 1)..][..FULL_CHECKPOINT_BYTES]);
        cursor
    }

    /// The size of the hole that begins at `position`, in any lap. A hole is a run of slots that holds no record.
    fn hole_at(&self, position: u32) -> Option<u32> {
        let is_here = |hole: &u32| {
            (hole & !31).wrapping_sub(position << 1).is_multiple_of(2 * self.capacity())
        };
        let mut holes =
            (HOLES..HOLES + 4).map(|index| self.word(index)).filter(|hole| hole & 31 != 0);
        holes.find(is_here).filter(|_| !self.overwrites).map(|hole| (hole & 31) * STEP)
    }

    /// Both words at `position` without their lap, if they were written in that lap.
    fn slot(&self, position: u32) -> Option<[u32; 2]> {
        let index = (HEADER_BYTES + (position / STEP % self.slots) as usize * SLOT_BYTES) / 4;
        let words = [index, index + 1]
            .map(|index| self.word(index).wrapping_sub(position / self.capacity()));
        ((words[0] | words[1]) & 31 == 0).then_some(words)
    }

    fn record(&self, position: u32) -> Option<Record> {
        let [label, second] = self.slot(position)?;
        let (form, is_wide) = (label >> 5 & 7, label >> 31 == 1);
        let has_length = form == LONG && label & 0x100 != 0;
        let mut wanted = match form {
            MORE => return None,
            ID | RUNS if is_wide => 8,
            _ if form < ID || label == PADDING => 0,
            _ => 1,
        };
        let (mut bytes, mut next) = (Vec::new(), position.wrapping_add(STEP));
        while bytes.len() < wanted {
            let words =
                self.slot(next).filter(|words| words.iter().all(|word| word >> 5 & 7 == MORE))?;
            bytes.extend(words.into_iter().flat_map(|word| word.to_le_bytes().into_iter().skip(1)));
            next = next.wrapping_add(STEP);
            if has_length {
                wanted = 1 + Some(usize::from(bytes[0])).filter(|&length| length <= MAX_PAYLOAD)?;
            }
        }
        let payload = if has_length { bytes[1..wanted].to_vec() } else { Vec::new() };
        bytes.resize(8, 0);
        let number = crate::trace::bytes::little_endian(&bytes);
        let number = if is_wide { number } else { ((number << 16) as i64 >> 16) as u64 };
        Some(Record { label, stamp: second >> 6, number, payload, next })
    }

    /// The first position from `start` on that is `wanted`, or else the head.
    fn find(&self, start: u32, wanted: impl Fn(u32) -> bool) -> u32 {
        let distance = self.head().wrapping_sub(start);
        let slots = if distance <= self.capacity() { distance / STEP } else { 0 };
        let mut positions = (0..slots).map(|slot| start.wrapping_add(slot * STEP));
        positions.find(|&position| wanted(position)).unwrap_or(self.head())
    }

    fn next_checkpoint(&self, start: u32) -> u32 {
        let is_full =
            |own: Record| own.label == CHECKPOINT && own.payload.len() == FULL_CHECKPOINT_BYTES;
        self.find(start, |position| self.record(position).is_some_and(is_full))
    }

    /// The payload of a name record, if that entry holds a whole name.
    fn name(&self, index: usize) -> Option<&[u8]> {
        let start = HEADER_BYTES + (self.slots as usize + 1) * SLOT_BYTES + index * NAME_BYTES;
        let (revision, name) = self.bytes.get(start..start + NAME_BYTES)?.split_at(4);
        let padding = name[9..].iter().rev().take_while(|&&byte| byte == 0).count();
        (revision[0] % 2 == 0 && name[..9] != [0; 9]).then(|| &name[..name.len() - padding])
    }
}

struct Salvage<'a> {
    ring: &'a Ring,
    cursor: Cursor,
    /// The latest task id and object id in the packet. The next of each is written as a difference from these.
    ids: [u64; 2],
    packet: Vec<u8>,
    frames: &'a mut Vec<u8>,
}

impl Salvage<'_> {
    /// Skips the unreadable record at the tail, which is unfinished, or stale because it never left a cache.
    fn step_over(&mut self) {
        let (ring, tail) = (self.ring, self.cursor.tail);
        let is_readable = |at| ring.hole_at(at).is_some() || ring.record(at).is_some();
        let mut next = ring.find(tail.wrapping_add(STEP), is_readable);
        if next.wrapping_sub(tail) >= SHORT_CHECKPOINT && next != ring.head() {
            next = ring.next_checkpoint(next);
            self.cursor.context |= Context::AFTER_GAP;
        }
        self.cursor.tail = next;
    }

    fn send_records(&mut self) {
        let (ring, Cursor { tail, sequence, generation, .. }) = (self.ring, self.cursor);
        let mut describes = sequence.is_multiple_of(16);
        if let Some(size) = ring.hole_at(tail) {
            self.cursor.tail = tail.wrapping_add(size);
        } else if let Some(first) = ring.record(tail).filter(|first| first.label == CHECKPOINT) {
            self.cursor.restate(&first.payload);
            self.cursor.tail = first.next;
            self.cursor.stamp = first.stamp;
            describes |= first.next == ring.head() || generation != self.cursor.generation;
        }
        self.begin();
        if describes {
            self.describe();
        } else if sequence % 4 == 1 {
            self.add_name((sequence as usize / 4).checked_rem(ring.names).unwrap_or(0));
        }
        while ring.hole_at(self.cursor.tail).is_none()
            && let Some(record) = ring.record(self.cursor.tail)
            && record.label != CHECKPOINT
            && self.packet.len() + PREAMBLE_BYTES + record.payload.len() <= PACKET_BYTES
        {
            self.cursor.tail = record.next;
            if record.label != PADDING {
                self.add_record(&record);
            }
        }
        self.finish();
    }

    fn close(&mut self) {
        let ring = self.ring;
        let recorded = if ring.overwrites { ring.count(RECORDED) } else { 0 };
        let close =
            [&recorded.saturating_sub(self.cursor.events).to_le_bytes()[..], &[0; 4]].concat();
        self.cursor.dropped = ring.count(DROPPED).wrapping_add(ring.count(REFUSED)) << 16 >> 16;
        let has_unreported_loss =
            ring.word(HEAD) & 1 == 1 || ring.word(REFUSED) != ring.word(REFUSALS_MARKED);
        let (mut next_name, mut is_closed) = (0, false);
        while !is_closed {
            if has_unreported_loss {
                self.cursor.context |= Context::AFTER_GAP;
            }
            self.begin();
            self.describe();
            if ring.word(EVENTS_LEFT) != 1 {
                self.add_metadata(metadata::NOT_FROZEN, &[]);
            }
            while next_name < ring.names && self.add_name(next_name) {
                next_name += 1;
            }
            is_closed = next_name == ring.names && self.add_metadata(metadata::CLOSE, &close);
            self.finish();
        }
    }

    fn begin(&mut self) {
        let Cursor { sequence, generation, events, dropped, ticks, context, task, .. } =
            self.cursor;
        let (run, core) = (self.ring.word(RUN), self.ring.word(CORE));
        self.put(&(
            2u8,
            run,
            core,
            sequence,
            generation,
            events,
            dropped,
            ticks,
            context & 0xFFF,
            task,
        ));
        self.ids = [task; 2];
        self.cursor.context &= !Context::AFTER_GAP;
    }

    fn describe(&mut self) {
        let ring = self.ring;
        self.add_metadata(metadata::SETUP, &ring.bytes[4 * SETUP..4 * RECORDED]);
        if ring.word(CLOCK_CHECK) != 0 {
            self.add_metadata(metadata::CLOCK_CHECK, &ring.word(CLOCK_CHECK).to_le_bytes());
        }
        if ring.count(RINGLESS) != 0 {
            let (events, core) =
                (ring.count(RINGLESS).to_le_bytes(), ring.word(RINGLESS + 2).to_le_bytes());
            self.add_metadata(metadata::RINGLESS, &[&events[..], &core].concat());
        }
    }

    fn add_record(&mut self, record: &Record) {
        let Record { label, stamp, number, ref payload, .. } = *record;
        let tag = label.wrapping_sub(self.cursor.context & !0xFFF) >> 12;
        let (detail, head) = (label >> 8 & 15, label << 1 >> 9);
        let ticks = stamp.wrapping_sub(self.cursor.stamp) % (1 << 26);
        let at_site = (tag & !3 | 2, ticks, (detail << 2 | tag & 3) as u8);
        match label >> 5 & 7 {
            SITE if tag & 3 == 3 => {
                self.put(&(at_site.0, ticks, 0x40 | detail as u8));
                self.cursor.set_depth(detail + 1);
            }
            SITE if tag & 3 == 2 => self.put(&at_site),
            SITE => self.put(&(tag, ticks)),
            SITE_NUMBER => self.put(&(at_site, number as u32)),
            INTERRUPT => {
                self.put(&(label >> 12 & 15 | detail << 7, ticks, label >> 16));
                self.cursor.set_depth(detail + 1);
            }
            BARE => {
                self.put(&(head, ticks));
                self.cursor.follow(head, 0);
            }
            ID | RUNS => {
                let latest = std::mem::replace(&mut self.ids[head as usize >> 6 & 1], number);
                self.put(&(head, ticks, number.wrapping_sub(latest) as i64));
                self.cursor.follow(head, number);
            }
            _ if label & 0x200 == 0 => self.put(&(at_site, &payload[..])),
            _ => self.put(&(head, ticks, &payload[..])),
        }
        let is_event = label & 0x7FFF != system_head(code::METADATA, 0) << 8 | LONG << 5;
        self.cursor.events = self.cursor.events.wrapping_add(is_event.into());
        self.cursor.ticks =
            self.cursor.ticks.wrapping_add_signed(i64::from(stamp) - i64::from(self.cursor.stamp));
        self.cursor.stamp = stamp;
    }

    /// Adds the name at `index`, if there is one. Like `add_metadata`, returns false if the packet has no room for
    /// it.
    fn add_name(&mut self, index: usize) -> bool {
        self.ring.name(index).is_none_or(|name| self.add_metadata(metadata::NAME_REPEATED, name))
    }

    fn add_metadata(&mut self, kind: u32, payload: &[u8]) -> bool {
        let fits = self.packet.len() + 4 + payload.len() <= PACKET_BYTES;
        if fits {
            self.put(&(system_head(code::METADATA, kind), 0u8, payload));
        }
        fits
    }

    fn put(&mut self, fields: &impl serde::Serialize) {
        self.packet = postcard::to_extend(fields, std::mem::take(&mut self.packet))
            .expect("a vector has room for numbers");
    }

    fn finish(&mut self) {
        let mut covered =
            [&frame::MARKER[..], &[self.packet.len() as u8], &self.packet[..]].concat();
        covered.resize(covered.len().next_multiple_of(4), 0);
        self.frames.extend(&covered);
        self.frames.extend(frame::xxh32(&covered).to_le_bytes());
        self.packet.clear();
        self.cursor.sequence = self.cursor.sequence.wrapping_add(1);
    }
}
