//! Turns slots into the records of a packet. A test holds it to the bytes that postcard gives.
//!
//! [`Burst`] takes the common records, as many in a row as it can. This takes any, one at a time.

use super::frame::{Frame, PACKET_END};
use crate::ring::Ring;
use crate::ring::burst::{Burst, LONGEST, zigzag};
use crate::ring::read::{Cursor, Record};
use crate::ring::slot::{Label, STAMP_SHIFT, STEP, Slot, form};
use tracecore_wire::{Context, class, edge};

/// The longest head, ticks and operand, but for a payload.
pub(super) const PREAMBLE_BYTES: usize = 4 + 4 + 10;

/// Why no more records were copied.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    /// The packet is full, or a checkpoint or a hole comes next.
    Boundary,
    Unfinished,
}

/// Copies the records from the cursor's tail, and none from `end` on.
#[inline(always)]
pub(super) fn copy_records(frame: &mut Frame, ring: Ring, cursor: &mut Cursor, end: u32) -> Stop {
    let (context, first_stamp) = (cursor.at.context, cursor.stamp);
    let burst = &mut Burst::new(cursor.at.task, context);
    let stop = loop {
        copy_burst(frame, ring, end, burst, cursor);
        if cursor.tail == end || !frame.has_room(PREAMBLE_BYTES) {
            break Stop::Boundary;
        }
        if let Err(stop) = copy_record(frame, ring, burst, cursor) {
            break stop;
        }
    };
    cursor.at.task = burst.task;
    cursor.at.context = context & !(Context::DEPTH | Context::IDLE)
        | burst.depth.min(Context::DEPTH)
        | if burst.idle == 0 { 0 } else { Context::IDLE };
    // No checkpoint came between, so all these stamps lie in one slice of time, and a smaller one
    // is a step back.
    let elapsed = (cursor.stamp >> STAMP_SHIFT).wrapping_sub(first_stamp >> STAMP_SHIFT) as i32;
    cursor.at.ticks = cursor.at.ticks.wrapping_add_signed(elapsed.into());
    stop
}

#[inline(always)]
fn copy_burst(frame: &mut Frame, ring: Ring, end: u32, burst: &mut Burst, cursor: &mut Cursor) {
    let (bytes, (first, lap)) = (frame.bytes().as_mut_ptr(), ring.run_of_slots(cursor.tail));
    // Each slot gives at least a byte, so this also keeps it out of a hole.
    let before_end = frame.length + (end.wrapping_sub(cursor.tail) / STEP) as usize;
    burst.output = bytes.wrapping_add(frame.length);
    burst.output_limit = bytes.wrapping_add(before_end.min(PACKET_END - LONGEST));
    burst.slot = first;
    burst.lap = lap;
    burst.previous = cursor.stamp.wrapping_add(lap);
    burst.continuations = 0;
    if burst.has_native_ids() {
        // SAFETY: the limit leaves room for its longest record, and the ring ends the slots so.
        unsafe { crate::ring::burst::copy_burst(burst) };
    }
    let taken = ((burst.slot.addr() - first.addr()) / size_of::<Slot>()) as u32;
    frame.length = burst.output.addr() - bytes.addr();
    cursor.events = cursor.events.wrapping_add((taken - burst.continuations).into());
    cursor.tail = cursor.tail.wrapping_add(taken * STEP);
    cursor.stamp = burst.previous.wrapping_sub(lap);
}

#[inline(never)]
fn copy_record(
    frame: &mut Frame,
    ring: Ring,
    burst: &mut Burst,
    cursor: &mut Cursor,
) -> Result<(), Stop> {
    let record = &mut Record::new();
    if !ring.read_record(cursor.tail, record) {
        return Err(Stop::Unfinished);
    }
    let label = record.label;
    if label == Label::CHECKPOINT || !frame.has_room(PREAMBLE_BYTES + record.payload().len()) {
        return Err(Stop::Boundary);
    }
    cursor.tail = record.next;
    if label == Label::PADDING {
        return Ok(());
    }
    let ticks = record.stamp.wrapping_sub(cursor.stamp) >> STAMP_SHIFT;
    let Fields { head, operands, count } = fields(record, burst);
    let varints = [head.into(), ticks.into(), operands[0], operands[1]];
    frame.put_varints(varints.get(..2 + count).unwrap_or_default());
    frame.put_bytes(record.payload());
    cursor.events = cursor.events.wrapping_add(label.is_event().into());
    cursor.stamp = record.stamp;
    Ok(())
}

/// The varints of a record, but for its ticks.
struct Fields {
    head: u32,
    operands: [u64; 2],
    /// How many of those it has.
    count: usize,
}

/// It also follows the running context.
#[inline(always)]
fn fields(record: &Record, burst: &mut Burst) -> Fields {
    let label = record.label;
    let (tag, detail) = (label.0.wrapping_sub(burst.first_site) >> 12, label.0 >> 8 & 15);
    let length = record.payload().len() as u64;
    let mut fields = Fields {
        head: tag & !3 | class::SITE,
        operands: [(detail << 2 | tag & 3).into(), length],
        count: 2,
    };
    match label.form() {
        form::SITE if tag & 3 == edge::COUNTER => {
            burst.depth = detail + 1;
            fields.operands[0] = (u32::from(class::HANDLER) | detail).into();
            fields.count = 1;
        }
        form::SITE => {
            fields.head = tag;
            fields.count = usize::from(tag & 3 == edge::INSTANT);
        }
        form::SITE_NUMBER => fields.operands[1] = (record.id() as u32).into(),
        form::INTERRUPT => {
            burst.depth = detail + 1;
            fields.head = label.0 >> 12 & 15 | detail << 7;
            fields.operands[0] = (label.0 >> 16).into();
            fields.count = 1;
        }
        form::BARE => {
            burst.follow_bare(label.head());
            fields.head = label.head();
            fields.count = 0;
        }
        form::ID | form::RUNS => {
            let (head, id) = (label.head(), record.id());
            let latest = &mut burst.ids[Burst::kind_of_id(head)];
            fields.head = head;
            fields.operands[0] = zigzag(id.wrapping_sub(*latest) as i64);
            fields.count = 1;
            *latest = id;
            if label.form() == form::RUNS {
                burst.follow_task(head, id);
            }
        }
        form::LONG if !label.is_of_site() => {
            fields.head = label.head();
            fields.operands[0] = length;
            fields.count = 1;
        }
        _ => {}
    }
    fields
}
