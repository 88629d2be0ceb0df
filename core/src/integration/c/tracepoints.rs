//! The functions that the C header's tracepoint macros call. The macros have already checked that the domain is
//! enabled.

use super::text;
use crate::bind::sites::Site;
use crate::record::argument::Payload;
use crate::record::named;
use crate::record::span::{
    record, record_many, record_one, span_edge, span_edge_many, span_edge_one,
};
use core::ffi::{c_char, c_int};
use tracecore_wire::{Value, edge, message};

/// The header's `tracecore_value`.
#[repr(C)]
struct CValue {
    kind: c_int,
    bits: u64,
}

export! {
    fn tracecore_edge_(tag: usize) { span_edge(tag as u32) }
    fn tracecore_begin_value_(site: &'static Site, value: i64) { span_edge_one(site.tag(edge::BEGIN), &value) }
    fn tracecore_instant_(site: &'static Site) { record(site.tag(edge::INSTANT)) }
    fn tracecore_instant_value_(site: &'static Site, value: i64) { record_one(site.tag(edge::INSTANT), &value) }
    fn tracecore_counter_(site: &'static Site, value: i64) { record_one(site.tag(edge::COUNTER), &value) }
    fn tracecore_counter_float_(site: &'static Site, value: f32) { record_one(site.tag(edge::COUNTER), &value) }
    fn tracecore_begin_values_(site: &'static Site, values: *const CValue, count: usize) {
        // SAFETY: the header's macros pass an array and its length.
        span_edge_many(site.tag(edge::BEGIN), |payload| unsafe { encode(values, count, payload) })
    }
    fn tracecore_instant_values_(site: &'static Site, values: *const CValue, count: usize) {
        // SAFETY: as above.
        record_many(site.tag(edge::INSTANT), |payload| unsafe { encode(values, count, payload) })
    }

    fn tracecore_named_begin(name: *const c_char) {
        // SAFETY: the header asks for a string.
        named::record_edge(message::NAMED_BEGIN, unsafe { text(name) })
    }
    fn tracecore_named_end(name: *const c_char) {
        // SAFETY: as above.
        named::record_edge(message::NAMED_END, unsafe { text(name) })
    }
}

/// # Safety
///
/// There are `count` values, and each text among them is a string or null.
unsafe fn encode(values: *const CValue, count: usize, payload: &mut Payload) {
    // SAFETY: the caller's.
    for &CValue { kind, bits } in unsafe { core::slice::from_raw_parts(values, count) } {
        // Numbered as the header's `TRACECORE_SIGNED_` and the rest.
        let value = match kind {
            0 => Value::I64(bits as i64),
            1 => Value::U64(bits),
            2 => Value::F32(f32::from_bits(bits as u32)),
            3 => Value::F64(f64::from_bits(bits)),
            4 => Value::Bool(bits != 0),
            5 => {
                // SAFETY: the caller's.
                payload.push_text(unsafe { text(bits as usize as *const c_char) });
                continue;
            }
            6 => Value::Address(bits),
            7 => Value::FlowStart(bits),
            _ => Value::FlowEnd(bits),
        };
        payload.push(value);
    }
}
