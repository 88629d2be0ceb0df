//! Rewrites a packet of version 1 as one of version 2.

use crate::read::native::v2;
use crate::trace::bytes::little_endian;
use tracecore_wire::{Body, Id, MAX_SITES, Operand, Values, code, message, metadata, wait};

/// The check of a frame of version 1.
pub(in crate::read::native) fn check(bytes: &[u8]) -> u32 {
    crc32fast::hash(bytes)
}

/// Rewrites `packet` in the syntax of format 2. `None` if its header is malformed. The version in the header stays 1,
/// so that later steps know that `dropped` wraps at 2^32.
pub(in crate::read::native) fn upgrade(packet: &[u8]) -> Option<Vec<u8>> {
    let mut fields = Fields(packet);
    let (version, run, core, sequence, generation, events): (u8, u32, u32, u32, u32, u64) =
        fields.take()?;
    let (dropped, ticks, context, task): (u32, u64, u32, u64) = fields.take()?;
    let header = (version, run, core, sequence, generation, events, dropped, ticks, context, task);
    let mut upgraded = postcard::to_extend(&header, Vec::new()).ok()?;
    let (mut ids, mut scratch) = ([task; 2], Vec::new());
    let mut may_repeat = sequence % 4 == 1;
    let is_closing = is_closing(fields.0);
    while !fields.0.is_empty() {
        let Some((ticks, mut body)) = record(&mut fields, &mut scratch) else {
            // Append half a varint, so that the new packet is malformed at the same place and is counted as damaged.
            upgraded.push(0x80);
            break;
        };
        // Format 1 did not mark a name as a repeat. But it repeated names only in a closing packet, and at the start
        // of every fourth packet.
        if let Body::System { code: code::METADATA, detail: detail @ metadata::NAME, .. } =
            &mut body
            && (is_closing || (may_repeat && ticks == 0))
        {
            *detail = metadata::NAME_REPEATED;
        }
        may_repeat = false;
        upgraded = v2::put(upgraded, &mut ids, ticks, body)?;
    }
    Some(upgraded)
}

/// Whether `records` are those of a closing packet: a setup (code 16), and then only names (17) and the close (19),
/// with no time between them.
fn is_closing(records: &[u8]) -> bool {
    let (mut fields, mut expected) = (Fields(records), &[16, 16]);
    while let Some((head, 0u32, _)) = fields.take::<(u32, u32, &[u8])>() {
        if head & 3 != 3 || !expected.contains(&(head >> 2)) {
            return false;
        }
        if fields.0.is_empty() {
            return true;
        }
        expected = &[17, 19];
    }
    false
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take<T: serde::Deserialize<'a>>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(self.0).ok()?;
        self.0 = rest;
        Some(value)
    }
}

fn record<'a: 'b, 'b>(
    fields: &mut Fields<'a>,
    scratch: &'b mut Vec<u8>,
) -> Option<(u32, Body<'b>)> {
    let (head, ticks): (u32, u32) = fields.take()?;
    let index = Some(head >> 2).filter(|&index| index < MAX_SITES as u32)?;
    let body = match (head & 3, index) {
        (edge @ (0 | 1), site) => Body::Site { site, edge, values: Values::None },
        (2, site) => {
            let detail: u32 = fields.take()?;
            let values = fields.0.split_off(..detail as usize >> 2)?;
            Body::Site { site, edge: detail & 3, values: Values::Many(values) }
        }
        (_, 0) => change_of_context(fields.take()?)?,
        (_, CLOCK_PAIR) => {
            // Format 1's pair had no count of the reference's wraps. The first added zero encodes that as `None`.
            *scratch = [fields.take()?, &[0, 0][..]].concat();
            bytes(code::METADATA, v2::CLOCK_PAIR, scratch)
        }
        (_, SETUP) => {
            // Format 1's setup had only the low half of the anchor, so the high half is added as zeros.
            *scratch = [fields.take()?, &[0; 4][..]].concat();
            bytes(code::METADATA, metadata::SETUP, scratch)
        }
        (_, old_code) => system(old_code, fields.take()?),
    };
    Some((ticks, body))
}

const SETUP: u32 = 16;
const CLOCK_PAIR: u32 = 20;

fn change_of_context(detail: u32) -> Option<Body<'static>> {
    let operand = Some(detail >> 6).filter(|&operand| operand < MAX_SITES as u32)?;
    // Format 1 gave the depth after a handler's entry. Later formats give the depth beneath the handler.
    let depth = detail & 15;
    let beneath = depth.saturating_sub(1);
    let bare = |code, detail| Body::System { code, detail, operand: Operand::Number(0) };
    Some(match detail >> 4 & 3 {
        0 => Body::Handler { site: operand, depth: beneath as u8 },
        1 if operand & 3 == 3 => return None,
        1 => Body::System {
            code: operand & 3,
            detail: beneath,
            operand: Operand::Number((operand >> 2).into()),
        },
        2 => bare(code::EXIT, depth),
        _ if operand == 0 => bare(code::IDLE_END, 0),
        _ => bare(code::IDLE_BEGIN, 0),
    })
}

fn system(old_code: u32, payload: &[u8]) -> Body<'_> {
    let with_id = |code, detail: u8, id: &[u8]| Body::System {
        code,
        detail: detail.into(),
        operand: Operand::Id(Id::whole(little_endian(id))),
    };
    let event = |kind| bytes(code::MESSAGE, kind, payload);
    let about_the_trace = |kind| bytes(code::METADATA, kind, payload);
    match (old_code, payload) {
        (1, task) => with_id(code::TASK_SWITCH, 0, task),
        (2, task) => with_id(code::TASK_READY, 0, task),
        (3, _) => event(message::STAGE_BEGIN),
        (4, _) => event(message::STAGE_END),
        (5, _) => event(message::LOG),
        (6, _) => event(message::FAULT),
        (7, _) => event(message::PANIC),
        (8, _) => event(message::TRIGGER),
        (9, [depth, task @ ..]) => with_id(code::TASK_POLL, (depth & 15).saturating_sub(1), task),
        (10, [1, object @ ..]) => with_id(code::WAIT, wait::DELAY, object),
        (10, [2, queue @ ..]) => with_id(code::WAIT, wait::RECEIVE, queue),
        (10, [3, queue @ ..]) => with_id(code::WAIT, wait::SEND, queue),
        (10, [4, mutex @ ..]) => with_id(code::WAIT, wait::MUTEX, mutex),
        (10, [_, object @ ..]) => with_id(code::WAIT, wait::EVENT, object),
        (11, [1, task @ ..]) => with_id(code::TASK_END, 0, task),
        (11, [_, task @ ..]) => with_id(code::TASK_SUSPEND, 0, task),
        (12, [priority, task @ ..]) => with_id(code::TASK_PRIORITY, *priority, task),
        (13, [priority, task @ ..]) => with_id(code::TASK_INHERIT, *priority, task),
        (14, [level, queue @ ..]) => with_id(code::QUEUE_SEND, *level, queue),
        (15, [level, queue @ ..]) => with_id(code::QUEUE_RECEIVE, *level, queue),
        (32, [1, mutex @ ..]) => with_id(code::MUTEX_LOCK, 0, mutex),
        (32, [_, mutex @ ..]) => with_id(code::MUTEX_UNLOCK, 0, mutex),
        (17, _) => about_the_trace(metadata::NAME),
        (18, _) => about_the_trace(metadata::SITE_TEXT),
        (19, _) => about_the_trace(metadata::CLOSE),
        (21, _) => about_the_trace(metadata::CLOCK_REASON),
        // No release wrote any other code. Such a record stays unknown, and counts as an event unless bit 4 of its
        // code marks it as metadata.
        _ if old_code & 16 == 0 => event(UNKNOWN_KINDS + old_code),
        _ => about_the_trace(UNKNOWN_KINDS + old_code),
    }
}

const UNKNOWN_KINDS: u32 = 1000;

fn bytes(code: u32, kind: u32, payload: &[u8]) -> Body<'_> {
    Body::System { code, detail: kind, operand: Operand::Bytes(payload) }
}
