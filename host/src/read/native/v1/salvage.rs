//! Turns a ring of version 1 into the frames that its own firmware would have sent for it.

use super::ring::{Form, Record, Ring, STEP, word};
use crate::trace::bytes::little_endian;

const TASK_SWITCH: u32 = 1;
const TASK_ENTER: u32 = 9;
const METADATA: u32 = 16;
const SETUP: u32 = 16;
const NAME: u32 = 17;
const CLOSE: u32 = 19;
const CHECKPOINT: u32 = 31;

// The bits of a packet's context.
const DEPTH: u32 = 0x0F;
const IDLE: u32 = 0x10;
const AFTER_GAP: u32 = 0x20;

const FULL_CHECKPOINT_BYTES: usize = 28;
/// A full checkpoint takes more slots than this, and even a short one takes this many. So fewer unreadable slots
/// cannot have been a checkpoint, and the time after them is still known.
const SHORT_CHECKPOINT: u32 = 3 * STEP;

/// The size at which the firmware ended a packet. Which name a packet repeats depends on its sequence number, so
/// packets must end exactly where the firmware's did.
const PACKET_BYTES: usize = 174;
/// What the firmware allowed for a record's head, time and detail.
const PREAMBLE_BYTES: usize = 9;

/// The state of the firmware's drain at the ring's tail, which is the next record to send.
#[derive(Clone, Copy, Default)]
struct Cursor {
    tail: u32,
    ticks: u64,
    task: u64,
    dropped: u32,
    generation: u32,
    /// The context's bits. Bits 12 to 31 hold the low bits of the first site's address.
    context: u32,
    stamp: u32,
    sequence: u32,
    events: u64,
}

impl Cursor {
    fn stored(ring: &Ring) -> Self {
        let mut cursor = Self {
            tail: ring.word(word::CURSOR),
            stamp: ring.word(word::CURSOR + 8),
            sequence: ring.word(word::CURSOR + 9),
            events: little_endian(ring.words(word::CURSOR + 10, 2)),
            ..Self::default()
        };
        cursor.restate(ring.words(word::CURSOR + 1, 7));
        cursor
    }

    /// Takes the time from a checkpoint's payload. A full checkpoint also gives the task, the count of dropped
    /// events, the generation and the context.
    fn restate(&mut self, checkpoint: &[u8]) {
        let field = |start: usize, length| checkpoint.get(start..start + length).map(little_endian);
        self.ticks = field(0, 8).unwrap_or(self.ticks);
        self.task = field(8, 8).unwrap_or(self.task);
        self.dropped = field(16, 4).map_or(self.dropped, |dropped| dropped as u32);
        self.generation = field(20, 4).map_or(self.generation, |generation| generation as u32);
        if let Some(context) = field(24, 4) {
            self.context = context as u32 | self.context & AFTER_GAP;
        }
    }

    fn follow(&mut self, record: &Record) {
        match (record.form, record.system_code(), &record.payload[..]) {
            (Form::Context, ..) => {
                self.context = self.context & !DEPTH | record.aux;
                if record.operand & 3 == 3 {
                    let idle = if record.operand >> 2 == 0 { 0 } else { IDLE };
                    self.context = self.context & !IDLE | idle;
                }
            }
            (_, Some(TASK_SWITCH), task) => {
                self.task = little_endian(task);
                self.context &= !IDLE;
            }
            (_, Some(TASK_ENTER), &[depth, ..]) => {
                self.context = self.context & !DEPTH | u32::from(depth);
            }
            _ => {}
        }
        let is_event = record.system_code().is_none_or(|code| code & METADATA == 0);
        let elapsed = record.stamp.wrapping_sub(self.stamp) as i32;
        self.events = self.events.wrapping_add(is_event.into());
        self.ticks = self.ticks.wrapping_add_signed(elapsed.into());
        self.stamp = record.stamp;
        self.tail = record.next;
    }
}

struct Salvage<'a> {
    ring: &'a Ring,
    cursor: Cursor,
    packet: Vec<u8>,
    frames: &'a mut Vec<u8>,
}

impl Ring {
    /// Appends to `frames` every record of the ring that can be trusted, even if the target was stopped in the middle
    /// of writing one.
    pub(in crate::read::native) fn salvage(&self, frames: &mut Vec<u8>) {
        let (head, mut cursor) = (self.head(), Cursor::stored(self));
        if self.overwrites {
            let tail = self.next_checkpoint(head.wrapping_sub(self.capacity()));
            let context = if tail != self.capacity() && tail != head { AFTER_GAP } else { 0 };
            cursor = Cursor { tail, context, ..Cursor::default() };
        } else if head.wrapping_sub(self.tail()) > self.capacity() {
            cursor.tail = head;
        } else if cursor.tail != self.tail() {
            // The cursor and the tail disagree, so the target was stopped while the drain stored its cursor. The
            // cursor's state cannot be trusted, and reading resumes at a checkpoint.
            cursor.tail = self.next_checkpoint(cursor.tail);
        }
        let mut salvage = Salvage { ring: self, cursor, packet: Vec::new(), frames };
        while head.wrapping_sub(salvage.cursor.tail) as i32 > 0 {
            match self.record(salvage.cursor.tail) {
                Some(first) => salvage.send_records(&first),
                None => salvage.step_over(),
            }
        }
        salvage.close();
    }

    /// The position of the first record from `start` on that is `wanted`, or else the head.
    fn find(&self, start: u32, wanted: impl Fn(&Record) -> bool) -> u32 {
        let distance = self.head().wrapping_sub(start);
        let slots = if distance <= self.capacity() { distance / STEP } else { 0 };
        (0..slots)
            .map(|slot| start.wrapping_add(slot * STEP))
            .find(|&position| self.record(position).is_some_and(|record| wanted(&record)))
            .unwrap_or(self.head())
    }

    fn next_checkpoint(&self, start: u32) -> u32 {
        self.find(start, |record| {
            record.system_code() == Some(CHECKPOINT)
                && record.payload.len() == FULL_CHECKPOINT_BYTES
        })
    }
}

impl Salvage<'_> {
    /// Skips the unreadable slots at the tail. They are unfinished, or stale because they never left a cache.
    fn step_over(&mut self) {
        let mut next = self.ring.find(self.cursor.tail.wrapping_add(STEP), |_| true);
        if next.wrapping_sub(self.cursor.tail) >= SHORT_CHECKPOINT && next != self.ring.head() {
            next = self.ring.next_checkpoint(next);
            self.cursor.context |= AFTER_GAP;
        }
        self.cursor.tail = next;
    }

    fn send_records(&mut self, first: &Record) {
        let Cursor { sequence, generation, .. } = self.cursor;
        let mut describes = sequence.is_multiple_of(16);
        if first.system_code() == Some(CHECKPOINT) {
            self.cursor.restate(&first.payload);
            self.cursor.tail = first.next;
            self.cursor.stamp = first.stamp;
            describes |= first.next == self.ring.head() || generation != self.cursor.generation;
        }
        self.begin();
        if describes {
            self.add_metadata(SETUP, self.ring.setup());
        } else if sequence % 4 == 1 {
            self.add_name((sequence as usize / 4).checked_rem(self.ring.names).unwrap_or(0));
        }
        while let Some(record) = self.ring.record(self.cursor.tail) {
            if record.system_code() == Some(CHECKPOINT) || !self.add_record(&record) {
                break;
            }
            self.cursor.follow(&record);
        }
        self.finish();
    }

    fn close(&mut self) {
        let ring = self.ring;
        let recorded =
            if ring.overwrites { little_endian(ring.words(word::RECORDED, 2)) } else { 0 };
        let overwritten = recorded.saturating_sub(self.cursor.events);
        let close = [&overwritten.to_le_bytes()[..], &[0; 4]].concat();
        self.cursor.dropped = ring.word(word::DROPPED).wrapping_add(ring.word(word::REFUSED));
        let (mut next_name, mut is_closed) = (0, false);
        while !is_closed {
            // This bit of the head tells of a loss that no checkpoint has reported.
            if ring.word(word::HEAD) & 1 == 1 {
                self.cursor.context |= AFTER_GAP;
            }
            self.begin();
            self.add_metadata(SETUP, ring.setup());
            while next_name < ring.names && self.add_name(next_name) {
                next_name += 1;
            }
            is_closed = next_name == ring.names && self.add_metadata(CLOSE, &close);
            self.finish();
        }
    }

    fn begin(&mut self) {
        let Cursor { sequence, generation, events, dropped, ticks, context, task, .. } =
            self.cursor;
        let (run, core) = (self.ring.word(word::RUN), self.ring.word(word::CORE));
        self.put(&(1u8, run, core, sequence, generation, events, dropped, ticks));
        self.put(&(context & 0xFFF, task));
        self.cursor.context &= !AFTER_GAP;
    }

    /// Adds `record` to the packet. Returns false if it does not fit, as `add_name` and `add_metadata` do too.
    fn add_record(&mut self, record: &Record) -> bool {
        let tag = record.operand.wrapping_sub(self.cursor.context >> 12) % (1 << 20);
        let ticks = record.stamp.wrapping_sub(self.cursor.stamp) % (1 << 26);
        let length = record.payload.len() as u32;
        let (head, detail) = match (record.form, record.system_code()) {
            (Form::Bare, _) if tag & 2 == 0 => {
                let before = self.packet.len();
                self.put(&(tag, ticks));
                let fits = before <= PACKET_BYTES - 3 && self.packet.len() <= PACKET_BYTES;
                if !fits {
                    self.packet.truncate(before);
                }
                return fits;
            }
            (Form::Context, _) if record.operand & 3 == 0 => (3, tag << 4 | record.aux),
            (Form::Context, _) => (3, record.operand << 4 | record.aux),
            (_, Some(code)) => (code << 2 | 3, length),
            (_, None) => (tag & !3 | 2, length << 2 | tag & 3),
        };
        self.add([head, ticks, detail], &record.payload)
    }

    fn add_name(&mut self, index: usize) -> bool {
        self.ring.name(index).is_none_or(|name| self.add_metadata(NAME, name))
    }

    fn add_metadata(&mut self, code: u32, payload: &[u8]) -> bool {
        self.add([code << 2 | 3, 0, payload.len() as u32], payload)
    }

    fn add(&mut self, varints: [u32; 3], payload: &[u8]) -> bool {
        let fits = self.packet.len() + PREAMBLE_BYTES + payload.len() <= PACKET_BYTES;
        if fits {
            self.put(&varints);
            self.packet.extend(payload);
        }
        fits
    }

    fn put(&mut self, fields: &impl serde::Serialize) {
        self.packet = postcard::to_extend(fields, std::mem::take(&mut self.packet))
            .expect("a vector has room for numbers");
    }

    fn finish(&mut self) {
        let covered = [&[self.packet.len() as u8], &self.packet[..]].concat();
        self.frames.extend([0xF7, 0xC1]);
        self.frames.extend(&covered);
        self.frames.extend(super::packet::check(&covered).to_le_bytes());
        self.packet.clear();
        self.cursor.sequence = self.cursor.sequence.wrapping_add(1);
    }
}
